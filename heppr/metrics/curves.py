"""Areas under the ROC and precision-recall curves, from each class's weight in bins of falling score."""

from typing import Any

import numpy as np

from heppr.columns import Floats
from heppr.metrics.confusion import divide


def running_sum(values: Floats) -> Floats:
    """Return the sums of the first 0, 1, ... n values of the last dimension."""
    sums = np.empty((*values.shape[:-1], values.shape[-1] + 1))
    sums[..., 0] = 0
    np.cumsum(values, axis=-1, out=sums[..., 1:])
    return sums


def auc(signal: Floats, background: Floats) -> Any:
    """Return the weighted share of signal-background pairs in the right order, along the last dimension."""
    passing = np.cumsum(signal, axis=-1)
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
    signal = np.maximum(signal, 0)
    passing = signal + np.maximum(background, 0)
    return np.divide(signal, passing, out=np.ones_like(passing), where=passing > 0)


def average_precision(signal: Floats, background: Floats) -> float:
    """Return the purity after each bin, averaged over the signal."""
    return divide(dot(signal, floored_purity(np.cumsum(signal), np.cumsum(background))), signal.sum())


def auc_pr(signal: Floats, background: Floats) -> float:
    """Return the area under the precision-recall curve, with TP and FP linear between the cuts."""
    true, false = np.maximum(running_sum(signal), 0), np.maximum(running_sum(background), 0)
    purity, passing = floored_purity(true, false), true + false
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = np.diff(passing) / passing[:-1]
        # Across a bin the purity is a weighted mean of its two end values. This is the second one's mean share.
        share = (1 + growth) * (1 - np.log1p(growth) / growth) / growth
    share = np.select([passing[:-1] == 0, growth <= -1, np.abs(growth) < 1e-7], [1.0, 0.0, 0.5], share)
    return divide(dot(signal, purity[:-1] + share * np.diff(purity)), signal.sum())


def dot(first: Floats, second: Floats) -> Any:
    """Sum products over the last dimension. Unlike BLAS, einsum starts no threads, on whose number a sum depends."""
    return np.einsum("...i,...i->...", first, second)
