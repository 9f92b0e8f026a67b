"""Significances and limits from seeded toy experiments, for searches that rest on few events.

The test statistic is the likelihood ratio of the tested hypothesis, as fitted to Asimov data, to the true one. It is a
weighted sum of the counts, so no toy needs a fit. Each toy draws the uncertain parameters, as far as their constraints
and the well-filled bins leave them open, and then the counts of the sparse bins. What the well-filled bins say of the
signal is one normal number. So for one bin this is the method of `few_events`, and for many events the asymptotic one.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.metrics.few_events import LEAST_EXCLUDED
from heppr.metrics.likelihood.deviance import Deviance
from heppr.metrics.likelihood.minimise import minimise
from heppr.metrics.likelihood.sensitivity import BANDS, MEDIAN

_DRAWS, _REPEATS = 4000, 8
"""The draws of the parameters, and of the counts for each."""
_LEVELS = 200
_SEED = 20_110_727
_SPARSE = 10
_STEP, _MOST_STEPS = 1.4, 20
"""The ratio of one tested signal strength to the one before, and how many are tested at most."""
_QUANTILES = np.array([NormalDist().cdf(band) for band in BANDS])


def skews(deviance: Deviance, data: Floats, fitted: Floats) -> Floats:
    """Return what each bin adds to the skewness of the test statistic. For one bin of b events that is 1/√b."""
    signal, background, _ = deviance.at_best(fitted, data)
    excess = (signal + background) / data - 1
    parts = np.maximum(data * (excess - np.log1p(excess)), 0)
    return (parts / (parts.sum() or 1)) ** 1.5 / np.sqrt(deviance.background)


def sparse_bins(deviance: Deviance, skew: Floats) -> Booleans:
    """Return the bins whose counts are drawn: the nearly empty ones, and the one that skews the result most."""
    sparse = deviance.background < _SPARSE
    sparse[np.argmax(skew)] = True
    # A free factor has no constraint to be drawn from, so the bin that measures it best takes that part.
    for information in deviance.floating.T**2 / deviance.background:
        if information.max() > information[~sparse].sum() and sparse.sum() > 1:
            sparse[np.argmax(information)] = False
    return sparse


def significance_from_toys(deviance: Deviance, sparse: Booleans, imitation: Floats) -> float:
    """Return the median significance, given the parameters with which the background best imitates the signal."""
    from scipy.special import ndtri_exp

    log_p = _Experiments(deviance, sparse, 1.0).tails(imitation, np.array([0.5]), is_far=True).tested[0]
    return max(0.0, -float(ndtri_exp(min(log_p, 0))))


def limits_from_toys(deviance: Deviance, sparse: Booleans, asymptotic: Floats, fitted: Floats) -> Floats:
    """Return the limit at each band, given the asymptotic ones and their fitted parameters. Infinite if none exists."""
    known, least = np.isfinite(asymptotic), LEAST_EXCLUDED / deviance.signal.sum()
    strengths = max(least, 0.25 * asymptotic[known].min()) * _STEP ** np.arange(_MOST_STEPS)
    nearest = np.abs(np.log(strengths[:, None] / asymptotic[known])).argmin(axis=1)
    start = fitted[known][nearest]
    start[:, -1] = strengths
    held, errors = np.arange(deviance.size) == deviance.size - 1, deviance.errors
    fits = minimise(deviance, deviance.background, start, *(np.tile(row, (len(start), 1)) for row in (held, errors)))

    experiments, tested, exclusions = _Experiments(deviance, sparse, 0.0), [], []
    for parameters in fits.parameters[np.isfinite(fits.deviance)]:
        lower = experiments.tails(parameters, _QUANTILES[: MEDIAN + 1], is_far=True)
        upper = experiments.tails(parameters, _QUANTILES[MEDIAN + 1 :], is_far=False)
        log_cls = np.append(lower.tested - lower.true, upper.tested - upper.true)
        tested.append(np.log(parameters[-1]))
        # −ln CLs goes nearly as a power of the signal strength, so it is interpolated in the logarithms.
        exclusions.append(np.log(np.clip(-log_cls, 1e-3, 1e3) / LEAST_EXCLUDED))
        if (exclusions[-1][known] > 0).all():
            break
    if not tested:
        return np.full(len(BANDS), np.nan)
    rising = np.maximum.accumulate(exclusions).T
    found = np.exp([np.interp(0, band, tested, right=np.inf) for band in rising])
    return np.where(known, np.maximum.accumulate(found), asymptotic)


@dataclass(frozen=True, eq=False)
class _Tails:
    """The logarithm of the probability of an outcome that is at least so unlike the tested hypothesis, under each."""

    true: Floats
    tested: Floats


class _Experiments:
    """Toys of the nominal model with some true signal strength."""

    def __init__(self, deviance: Deviance, sparse: Booleans, strength: float) -> None:
        self._deviance, self._sparse = deviance, sparse
        self._data = deviance.background + strength * deviance.signal
        is_free = np.arange(deviance.size - 1) >= deviance.constrained
        truth = np.append(deviance.origin[:-1], strength)
        # Where nothing measures a free factor, it is drawn as if it were known to 100%.
        curvature = self._of_filled_bins(truth)[2] + np.diag(is_free)
        self._spread = np.linalg.inv(np.linalg.cholesky(curvature))

        rng = np.random.default_rng(_SEED)
        half = rng.standard_normal((_DRAWS // 2, sparse.sum() + len(curvature)))
        self._normals = np.concatenate([half, -half])
        self._filled = _even_normals(rng, _REPEATS * _DRAWS).reshape(_REPEATS, _DRAWS)
        means = self._means(truth, np.zeros(sparse.sum()), self._normals)
        self._counts = _even_counts(rng, means) if sparse.sum() == 1 else self._draw(means)

    def tails(self, fitted: Floats, quantiles: Floats, *, is_far: bool) -> _Tails:
        """Return the tails beyond some quantiles of the true outcomes, for the hypothesis with those parameters.

        Hardly any of its toys would land in a tail that `is_far`. They are then drawn near the truth, and weighted.
        """
        from scipy.special import logsumexp

        signal, background, pulls = (row[self._sparse] for row in self._deviance.at_best(fitted, self._data))
        ratios = (signal + background) / self._data[self._sparse]
        shift, information = self._split(fitted)
        from_filled = np.sqrt(information) * self._filled
        outcomes = self._counts @ np.log(ratios) + from_filled
        # Equal counts are a tie, which belongs to the tail.
        ends = np.quantile(outcomes, quantiles, method="inverted_cdf") + 1e-9

        shift = np.append(pulls, shift)
        if is_far:
            means = self._means(fitted, pulls, self._normals)
            drawn = self._draw(means / ratios) @ np.log(ratios) + from_filled
            of_parameters = -self._normals @ shift - (shift @ shift + information) / 2
            log_weights = drawn + (means / ratios - means).sum(axis=1) + of_parameters
        else:
            means = self._means(fitted, pulls, self._normals - shift)
            drawn = self._draw(means) @ np.log(ratios) + from_filled + information
            log_weights = np.zeros(drawn.shape)
        tested = [logsumexp(np.append(log_weights[drawn <= end], -np.inf)) for end in ends]
        return _Tails(np.log([np.mean(outcomes <= end) for end in ends]), np.array(tested) - np.log(outcomes.size))

    def _of_filled_bins(self, parameters: Floats) -> tuple[float, Floats, Floats]:
        """Expand the deviance of the constraints and the well-filled bins, at a fixed signal strength."""
        at = self._deviance(parameters[None], self._data, self._deviance.errors[None], ~self._sparse)
        return float(at.deviance[0]), at.gradient[0, :-1], at.curvature[0, :-1, :-1]

    def _split(self, fitted: Floats) -> tuple[Floats, float]:
        """Divide that deviance into the pulls that the sparse bins cause, and what the signal causes without them."""
        whole, gradient, _ = self._of_filled_bins(fitted)
        shift = self._spread @ gradient
        rest = whole - shift @ shift
        if rest > 1e-3:
            return shift, float(rest)
        # So little is the error of the expansion, and must not break the ties between equal counts.
        return shift * np.sqrt(max(whole, 0) / (shift @ shift or 1)), 0.0

    def _means(self, centre: Floats, pulls: Floats, normals: Floats) -> Floats:
        """Return what the sparse bins expect, for each draw of the parameters and statistical factors about these."""
        of_bins, of_parameters = np.split(normals, [len(pulls)], axis=1)
        parameters = np.tile(centre, (_DRAWS, 1))
        parameters[:, :-1] += of_parameters @ self._spread
        signal, background = self._deviance.yields(parameters, self._sparse)
        factors = np.maximum(1 + self._deviance.errors[self._sparse] * (pulls + of_bins), 0)
        return np.maximum(signal, 0) + np.maximum(background, 0) * factors

    @staticmethod
    def _draw(means: Floats) -> Floats:
        return np.random.default_rng(_SEED + 1).poisson(means, (_REPEATS, *means.shape)).astype(np.float64)


def _even_normals(rng: np.random.Generator, count: int) -> Floats:
    """Return the quantiles of a normal distribution in random order, which have less noise than random draws."""
    from scipy.special import ndtri

    return rng.permutation(ndtri((np.arange(count) + 0.5) / count))


def _even_counts(rng: np.random.Generator, means: Floats) -> Floats:
    """Do the same for the counts of a single bin, where noise could move a quantile by a whole event."""
    from scipy.special import gammaincc

    levels = np.quantile(means, (np.arange(_LEVELS) + 0.5) / _LEVELS)
    counts = np.arange(levels[-1] + 6 * np.sqrt(levels[-1]) + 6)
    at_most = gammaincc(counts[:, None] + 1, levels).mean(axis=1)
    shares = (np.arange(_REPEATS * _DRAWS) + 0.5) / (_REPEATS * _DRAWS)
    return rng.permutation(np.searchsorted(at_most, shares)).reshape(_REPEATS, _DRAWS, 1).astype(np.float64)
