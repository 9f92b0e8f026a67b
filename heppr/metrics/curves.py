"""Areas under the ROC and precision-recall curves, from each class's weight in bins of falling score."""

from typing import Any

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.metrics.confusion import divide

_SMOOTH_BINS = 2000


def running_sum(values: Floats) -> Floats:
    """Return the sums of the first 0, 1, ... n values of the last dimension."""
    sums = np.empty((*values.shape[:-1], values.shape[-1] + 1))
    sums[..., 0] = 0
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def auc(signal: Floats, background: Floats) -> Any:
    """Return the weighted share of signal-background pairs in the right order, along the last dimension."""
    passing = np.cumsum(signal, axis=-1)
    pairs = _dot(passing, background) - _dot(signal, background) / 2
    return divide(pairs, passing[..., -1] * background.sum(axis=-1))


def auc_sigma(signal: Counts, background: Counts) -> float:
    """Return DeLong's standard deviation of the AUC."""
    return _sigma_of_influences((signal, _middles(background)), (background, _middles(signal)))


def partial_auc(signal: Floats, background: Floats, low: float, high: float) -> float:
    """Return the mean signal efficiency over a range of background efficiency."""
    efficiency = running_sum(background) / background.sum()
    inside = np.clip(efficiency, low, high)
    along = np.nan_to_num(divide((inside[1:] + inside[:-1]) / 2 - efficiency[:-1], np.diff(efficiency)))
    heights = (running_sum(signal)[:-1] + along * signal) / signal.sum()
    return float(_dot(heights, np.diff(inside)) / (high - low))


def partial_auc_sigma(signal: Counts, background: Counts, low: float, high: float) -> float:
    """Return the standard deviation of `partial_auc`."""
    reached = np.maximum.accumulate(running_sum(background.weights)) / background.weights.sum()
    ends = np.interp([low, high], reached, running_sum(signal.weights) / signal.weights.sum())
    return _sigma_of_influences(
        (signal, np.clip(_middles(background), low, high)),
        (background, np.clip(_middles(signal), ends[0] if low else -np.inf, ends[1])),
    ) / (high - low)


def floored_purity(signal: Floats, background: Floats) -> Floats:
    """Return the purity of passing sums that are floored at 0, which signed weights cannot make diverge."""
    signal = np.maximum(signal, 0)
    passing = signal + np.maximum(background, 0)
    return np.divide(signal, passing, out=np.ones_like(passing), where=passing > 0)


def average_precision(signal: Floats, background: Floats) -> float:
    """Return the purity after each bin, averaged over the signal."""
    return divide(_dot(signal, floored_purity(np.cumsum(signal), np.cumsum(background))), signal.sum())


def auc_pr(signal: Floats, background: Floats) -> float:
    """Return the area under the precision-recall curve, with TP and FP linear between the cuts."""
    true, false = np.maximum(running_sum(signal), 0), np.maximum(running_sum(background), 0)
    purity, passing = floored_purity(true, false), true + false
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = np.diff(passing) / passing[:-1]
        # Across a bin the purity is a weighted mean of its two end values. This is the second one's mean share.
        share = (1 + growth) * (1 - np.log1p(growth) / growth) / growth
    share = np.select([passing[:-1] == 0, growth <= -1, np.abs(growth) < 1e-7], [1.0, 0.0, 0.5], share)
    return divide(_dot(signal, purity[:-1] + share * np.diff(purity)), signal.sum())


def precision_area_sigma(signal: Counts, background: Counts, along: float) -> float:
    """Propagate Σw² to the signal's mean purity, taken that far along each bin: 1 for AP, and ½ for the area."""
    if (length := len(signal.weights)) > 4 * _SMOOTH_BINS:
        # The terms change slowly with the cut, except among the first few entries.
        bounds = np.union1d(np.geomspace(1, length, _SMOOTH_BINS).round(), np.linspace(0, length, _SMOOTH_BINS).round())
        signal, background = (
            Counts(each.weights, each.squares).merged(bounds.astype(np.int64)) for each in (signal, background)
        )
    true, false = (np.maximum(np.cumsum(each.weights) - (1 - along) * each.weights, 0) for each in (signal, background))
    purity = floored_purity(true, false)
    # Where signed weights nearly cancel, the floored purity stays bounded although its derivative does not.
    passing = np.maximum(true + false, along * np.sqrt(np.cumsum(signal.squares + background.squares)))
    leverage = np.nan_to_num(divide(signal.weights, passing))

    def over_looser_cuts(terms: Floats) -> Floats:
        return np.cumsum(terms[::-1])[::-1] - (1 - along) * terms

    total = signal.weights.sum()
    by_signal = purity - _dot(signal.weights, purity) / total + over_looser_cuts(leverage * (1 - purity))
    by_background = over_looser_cuts(leverage * purity)
    return float(np.sqrt(_dot(signal.squares, by_signal**2) + _dot(background.squares, by_background**2)) / total)


def _middles(counts: Counts) -> Floats:
    return (np.cumsum(counts.weights) - counts.weights / 2) / counts.weights.sum()


def _sigma_of_influences(*classes: tuple[Counts, Floats]) -> float:
    variance = 0.0
    for counts, influence in classes:
        whole = counts.summed()
        deviations = influence - _dot(counts.weights, influence) / whole.weights
        # Bessel's correction has no meaning below two effective entries.
        correction = 1 / (1 - 1 / max(float(whole.effective), 2))
        variance += correction * _dot(counts.squares, deviations**2) / whole.weights**2
    return float(np.sqrt(variance))


def _dot(first: Floats, second: Floats) -> Any:
    # Unlike BLAS, einsum starts no threads, and its sum does not depend on their number.
    return np.einsum("...i,...i->...", first, second)
