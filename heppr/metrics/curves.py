"""Areas under the ROC and precision-recall curves, from each class's weight in bins of falling score."""

from typing import Any, NamedTuple

import numpy as np

from heppr.columns import Floats
from heppr.metrics.confusion import divide


def running_sum(values: Floats) -> Floats:
    """Return the sums of the first 0, 1, ... n values of the last dimension."""
    sums = np.empty((*values.shape[:-1], values.shape[-1] + 1))
    sums[..., 0] = 0
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def auc(signal: Floats, background: Floats, passing: Floats | None = None) -> Any:
    """Return the weighted share of signal-background pairs in the right order, along the last dimension.

    `passing` is the signal's cumulative sum, if that is at hand.
    """
    passing = np.cumsum(signal, axis=-1) if passing is None else passing
    pairs = dot(passing, background) - dot(signal, background) / 2
    return divide(pairs, passing[..., -1] * background.sum(axis=-1))


def partial_auc(signal: Floats, background: Floats, low: float, high: float) -> float:
    """Return the mean signal efficiency over a range of background efficiency."""
    efficiency = running_sum(background) / background.sum()
    inside = np.clip(efficiency, low, high)
    along = np.nan_to_num(divide((inside[1:] + inside[:-1]) / 2 - efficiency[:-1], np.diff(efficiency)))
    heights = (running_sum(signal)[:-1] + along * signal) / signal.sum()
    return float(dot(heights, np.diff(inside)) / (high - low))


def floored_purity(signal: Floats, background: Floats) -> Floats:
    """Return the purity of passing sums that are floored at 0, which signed weights cannot make diverge."""
    return purity_of(np.maximum(signal, 0), np.maximum(background, 0))


def purity_of(true: Floats, false: Floats) -> Floats:
    """Return the purity of sums that are not negative. It is 1 where nothing passes."""
    purity = true + false
    empty = purity == 0
    with np.errstate(invalid="ignore"):
        np.divide(true, purity, out=purity)
    purity[empty] = 1
    return purity


def average_precision(signal: Floats, background: Floats) -> float:
    """Return the purity after each bin, averaged over the signal."""
    return divide(dot(signal, floored_purity(np.cumsum(signal), np.cumsum(background))), signal.sum())


class PrecisionAreas(NamedTuple):
    """The two areas under the precision-recall curve."""

    average_precision: float
    auc_pr: float


def precision_areas(signal: Floats, true: Floats, false: Floats) -> PrecisionAreas:
    """Return the areas from the signal in each bin, and from what passes each cut, floored at 0."""
    passing = true + false
    with np.errstate(divide="ignore", invalid="ignore"):
        purity, growth = purity_of(true, false), np.diff(passing)
        growth /= passing[:-1]
        # Across a bin the purity is a weighted mean of its two end values. The first one's mean share is ½ − growth/6
        # to within 1e-7, but for the few bins that add much to what passes.
        large = np.flatnonzero(~(np.abs(growth, out=passing[1:]) < 1e-3))
        own = growth[large]
        share = np.where(own <= -1, 1, np.where(own < np.inf, 1 - (1 + own) * (1 - np.log1p(own) / own) / own, 0))
    growth[large] = 3 - 6 * share
    rises = np.subtract(purity[1:], purity[:-1], out=passing[1:])
    rises *= signal
    at_ends, total = dot(signal, purity[1:]), signal.sum()
    areas = at_ends, at_ends - rises.sum() / 2 + dot(rises, growth) / 6
    return PrecisionAreas(*divide(areas, total).tolist())


def dot(first: Floats, second: Floats) -> Any:
    """Sum products over the last dimension. Unlike BLAS, einsum starts no threads, on whose number a sum depends."""
    return np.einsum("...i,...i->...", first, second)
