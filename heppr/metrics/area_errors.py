"""Standard deviations of the areas under a scan's curves, from how far an entry in each bin moves them."""

import numpy as np

from heppr.binning.keys import distinct
from heppr.columns import Floats, Integers
from heppr.metrics import events
from heppr.metrics.confusion import divide
from heppr.metrics.curves import dot, floored_purity
from heppr.metrics.tails import FEW, Tails

_SMOOTH_BINS = 500
_QUANTILES = np.linspace(0.005, 0.995, 100)


def auc_sigma(signal: Tails, background: Tails) -> float:
    """Return DeLong's standard deviation of the AUC. A very small class adds at least what a useless score would."""
    variance = 0.0
    for own, other in ((signal, background), (background, signal)):
        part = _variance_of_mean(own, other, other.passing.weight[1:] + other.passing.weight[:-1], other.total)
        part /= (2 * other.total) ** 2
        variance += max(part, 1 / (12 * own.effective)) if 0 < own.effective < FEW else part
    return float(np.sqrt(variance))


def partial_auc_sigma(signal: Tails, background: Tails, low: float, high: float) -> float:
    """Return the standard deviation of the mean signal efficiency over a range of background efficiency."""
    ends = np.interp([low, high], background.reached, signal.efficiency)
    variance = 0.0
    for own, other, limits in (
        (signal, background, (low, high)),
        (background, signal, (ends[0] if low else -np.inf, ends[1])),
    ):
        middles = np.clip((other.efficiency[1:] + other.efficiency[:-1]) / 2, *limits)
        inside = _QUANTILES * (limits[1] - max(limits[0], 0)) + max(limits[0], 0)
        variance += _variance_of_mean(own, other, middles, float(inside[len(inside) // 2]), inside)
    return float(np.sqrt(variance)) / (high - low)


def _variance_of_mean(own: Tails, other: Tails, values: Floats, unseen: float, over: Floats = _QUANTILES) -> float:
    """Return the variance of a class's mean of values, which it overwrites. An unseen entry has the value `unseen`."""
    mean = dot(own.counts.weights, values) / own.total
    values -= mean
    values *= values
    variance = dot(own.counts.squares, values) * _widening(own, other, over) + (own.unseen * (unseen - mean)) ** 2
    # Bessel's correction has no meaning below two effective entries.
    return float(variance / own.total**2 / (1 - 1 / max(own.effective, 2)))


def _widening(own: Tails, other: Tails, over: Floats = _QUANTILES) -> float:
    if own.widening is None:
        return 1.0
    cuts = np.minimum(other.tightest_reaching(over), len(own.counts.weights))
    return events.for_area(own.widening, own.efficiency[cuts])


def precision_area_sigmas(signal: Tails, background: Tails) -> Floats:
    """Propagate Σw² to the signal's mean purity: at each bin's end for AP, and at its middle for the area."""
    bounds = _smooth_bounds(signal, background)
    along = np.array([[1.0], [0.5]])
    sums = np.array([[tails.passing.weight[bounds], tails.passing.squares[bounds]] for tails in (signal, background)])
    weights, squares = np.diff(sums).transpose(1, 0, 2)
    if len(bounds) <= len(signal.counts.weights):
        # A joined bin's entries lie all along it, unless they have one score.
        along = np.where(np.diff(bounds) > 1, 0.5 + (along - 0.5) / np.diff(bounds), along)
    true, false = (np.maximum(sums[row, 0, 1:] - (1 - along) * weights[row], 0) for row in (0, 1))
    purity = floored_purity(true, false)
    # Where signed weights nearly cancel, the floored purity stays bounded although its derivative does not.
    passing = np.maximum(true + false, along * np.sqrt(sums[0, 1, 1:] + sums[1, 1, 1:]))
    leverage = np.divide(weights[0], passing, out=np.zeros(passing.shape), where=passing != 0)

    def over_looser_cuts(terms: Floats) -> Floats:
        return np.cumsum(terms[:, ::-1], axis=1)[:, ::-1] - (1 - along) * terms

    by_signal = purity - dot(weights[0], purity)[:, None] / signal.total + over_looser_cuts(leverage * (1 - purity))
    influences = by_signal, over_looser_cuts(leverage * purity)
    middle = min(int(np.argmax(sums[0, 0, 1:] >= signal.total / 2)), len(bounds) - 2)
    variance = np.zeros(2)
    for row, own in enumerate((signal, background)):
        influence = influences[row]
        if own.widening is not None:
            mean = dot(weights[row], influence)[:, None] / own.total
            shape, size = _widening(own, signal), events.for_total(own.widening)
            influence = (influence - mean) * np.sqrt(shape) + mean * np.sqrt(size)
        variance += dot(squares[row], influence**2) + (own.unseen * influence[:, middle]) ** 2
    return divide(np.sqrt(variance), signal.total)


_EVEN = np.linspace(0, 1, _SMOOTH_BINS)
_GEOMETRIC = np.geomspace(1e-7, 1, _SMOOTH_BINS // 2)


def _smooth_bounds(signal: Tails, background: Tails) -> Integers:
    """Return cuts between which the purity changes little: it is quick only among either class's first entries."""
    length = len(signal.counts.weights)
    if length <= 16 * _SMOOTH_BINS:
        return np.arange(length + 1)
    found = [signal.tightest_reaching(_EVEN), *(tails.tightest_reaching(_GEOMETRIC) for tails in (signal, background))]
    found += [signal.steps, background.steps, background.steps + 1, np.array([0, length])]
    return distinct(np.minimum(np.concatenate(found), length))
