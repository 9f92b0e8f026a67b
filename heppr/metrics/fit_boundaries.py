"""Boundaries for a whole fit, found by moving one at a time in a quick approximation of its significance.

In the approximation each parameter adds to the background in proportion to its value. The bins' backgrounds then have
a Gaussian covariance, and trying a boundary needs only a matrix of the size of the categories.
"""

import numpy as np

from heppr.columns import Floats, Integers
from heppr.metrics.categories import HIGHEST_FLOOR, CutRanges, polished
from heppr.metrics.confusion import divide
from heppr.metrics.curves import running_sum
from heppr.metrics.likelihood.model import Channel, Model
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import Merit

NOTABLE_GAIN = 1.03
"""The factor on the significance for which boundaries are moved. Less is mostly the luck of the simulation."""
_CANDIDATES = 64
_BLUR = 1.5
"""The number of neighbouring candidates over which a relative shift is averaged, so that its noise attracts none."""
_FREE = 30
"""The relative uncertainty that stands for a free normalisation."""
_STEPS = 20


def candidate_cuts(scan: CutScan, allowed: Integers, merit: Merit) -> Integers:
    """Return some of the `allowed` rising cuts: in even steps of the signal, and of the background's logarithm."""
    effective, least = np.maximum.accumulate(scan.background.passing.effective), max(merit.min_entries, 1)
    by_background = np.searchsorted(effective, np.geomspace(least, max(effective[-1], least), _CANDIDATES // 2))
    by_signal = scan.signal.tightest_reaching(np.linspace(0, 1, _CANDIDATES // 2))
    cuts = allowed.take(np.searchsorted(allowed, np.append(by_background, by_signal)), mode="clip")
    return np.unique(cuts[cuts <= scan.bins.real])


def moved_bounds(scan: CutScan, model: Model, cuts: Integers, start: Integers, merit: Merit) -> Integers | None:
    """Return cuts that promise a notably higher significance than those of `start`, if there are any.

    The model's first channel is the scan's region, with a bin between each two `cuts`. Those include `start`.
    """
    path = np.searchsorted(cuts, start)
    # The asymptotic formula overrates a category with hardly any background, so none gets emptier than toys chose.
    emptiest = CutRanges(scan.signal, scan.background, cuts, merit).of_path(path)[1].min()
    ranges = _InWholeFit(scan, model, cuts, merit, min(emptiest, HIGHEST_FLOOR))
    best = polished(ranges, path)
    before, after = ranges.significance(np.column_stack([path, best]))
    return cuts[best] if after > NOTABLE_GAIN * before else None


class _InWholeFit(CutRanges):
    """The ranges of one region, whose significance allows for all parameters and for the other regions."""

    def __init__(self, scan: CutScan, model: Model, cuts: Integers, merit: Merit, floor: float) -> None:
        super().__init__(scan.signal, scan.background, cuts, merit, floor)
        own, *others = model.channels
        own_shifts, *other_shifts = (_shifts(model, channel) for channel in model.channels)

        # The other regions, taken as Gaussian, constrain the parameters and pull them towards imitating the signal.
        precision, pull, chi2 = np.eye(len(own_shifts)), np.zeros(len(own_shifts)), 0.0
        for channel, shifts in zip(others, other_shifts, strict=True):
            signal, weights = np.maximum(channel.signal.yields, 0), _inverse_variance(model, channel)
            precision += (shifts * weights) @ shifts.T
            pull += shifts @ (weights * signal)
            chi2 += weights @ signal**2
        root = np.linalg.cholesky(precision)
        pull = np.linalg.solve(root, pull)
        self._of_others = max(float(chi2 - pull @ pull), 0.0)

        falling = slice(None, None, -int(scan.sign))
        passing = running_sum(np.linalg.solve(root, _blurred(own_shifts, own.background))[:, falling])
        self._yields, self._pulled = running_sum(own.background[falling]), pull @ passing
        self._covariance = passing.T @ passing

    def significance(self, paths: Integers) -> Floats:
        allowed, sums = self.between(paths[:-1], paths[1:])
        valid = (allowed & (sums[1] > 0)).all(axis=0)
        kept, (signal, background, variance) = paths.T[valid], (values.T[valid] for values in sums)
        # This is 1, unless entries share events and so count for less.
        scale = background / np.diff(self._yields[kept])
        covariance = np.diff(np.diff(self._covariance[kept[:, :, None], kept[:, None]], axis=1), axis=2)
        covariance *= scale[:, :, None] * scale[:, None]
        covariance += variance[:, :, None] * np.eye(len(paths) - 1)
        pulled = np.maximum(background + scale * np.diff(self._pulled[kept]), background / 10)
        found = np.full(paths.shape[1], -np.inf)
        found[valid] = np.sqrt(self._of_others + _deviance(signal + background, pulled, covariance))
        return found


def _deviance(data: Floats, background: Floats, covariance: Floats) -> Floats:
    """Return, for each row, the lowest −2 ln λ of Poisson counts about a background with a Gaussian covariance.

    That is the highest value of 2 Σ (n ln(1 + r) − r b) − rᵀ C r, where r becomes each bin's relative excess over the
    fitted background. The function is concave, so Newton's method climbs it.
    """
    excess, identity = np.zeros_like(data), np.eye(data.shape[1])
    for _ in range(_STEPS):
        gradient = data / (1 + excess) - background - np.einsum("pij,pj->pi", covariance, excess)
        curvature = covariance + (data / (1 + excess) ** 2)[:, :, None] * identity
        step = np.linalg.solve(curvature, gradient[:, :, None])[:, :, 0]
        excess += np.maximum(step, -(1 + excess) / 2)
        if np.all(np.abs(step) <= 1e-2 * (1 + excess)):
            break
    penalty = np.einsum("pi,pij,pj->p", excess, covariance, excess)
    return np.maximum(2 * (data * np.log1p(excess) - excess * background).sum(axis=1) - penalty, 0)


def _shifts(model: Model, channel: Channel) -> Floats:
    """Return the change of each bin's background for one standard deviation of each of the model's parameters."""
    rows = {name: row for row, name in enumerate(model.uncertainties)}
    constrained, free = (np.zeros((len(names), len(channel.signal.yields))) for names in (rows, model.free))
    for template in channel.backgrounds:
        constrained[[rows[name] for name in template.variations]] += (template.shifts[:, 0] - template.shifts[:, 1]) / 2
        for factor in model.normalisations:
            if factor.scales(template.name, channel.name):
                low, high = factor.factors
                constrained[rows[factor.name]] += np.log(high / low) / 2 * template.yields
        if template.name in model.free:
            free[model.free.index(template.name)] += _FREE * template.yields
    return np.vstack([np.log1p(model.background_uncertainty) * channel.background, constrained, free])


def _inverse_variance(model: Model, channel: Channel) -> Floats:
    """Return the weight of each bin's count, which is 0 without background."""
    variance = channel.background + np.maximum(channel.signal.yields, 0) / 3
    if channel.clustering is not None:
        variance = variance * channel.clustering
    if model.simulation_uncertainty:
        variance = variance + channel.variance
    return np.where(channel.background > 0, divide(1.0, variance), 0)


def _blurred(shifts: Floats, background: Floats) -> Floats:
    """Return the shifts with each bin's relative change averaged over its neighbours."""
    places = np.arange(len(background))
    kernel = np.exp(-0.5 * np.square((places[:, None] - places) / _BLUR))
    near = background @ kernel
    return np.where(near > 0, divide(shifts @ kernel, near) * background, shifts)
