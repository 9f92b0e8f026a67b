"""Two predictions of the same entries, compared by leaving out one block of events at a time.

Arrays of *replicas* have the value for all entries first, and then that without each block.
"""

from __future__ import annotations

from math import nan

import numpy as np

from heppr.binning.counts import Bins
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.curves import running_sum
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, jackknife_sigma, two_sided_p_value
from heppr.metrics.paired import student
from heppr.metrics.regression import NORMAL_IQR, root_of

QUANTILE_BLOCKS = 32
"""A power of two. A quantile is not smooth, and needs larger blocks than a mean."""


def replicas(blocks: Floats) -> Floats:
    """Return the replicas of sums whose first dimension is the blocks."""
    whole = blocks.sum(axis=0, keepdims=True)
    return np.concatenate([whole, whole - blocks])


def mean_errors(sums: Floats) -> dict[str, Floats]:
    """Return the replicas of RMSE and MAE, from rows of Σw, Σw·e² and Σw·|e| by block."""
    weight, squared, absolute = replicas(sums.T).T
    weight = np.maximum(weight, 0)
    return {"rmse": root_of(divide(squared, weight)), "mae": divide(absolute, weight)}


def median_and_resolution(bins: Bins, blocks: Floats, *, relative: bool) -> tuple[Floats, Floats]:
    """Return the replicas of both, from weights by block, by any further dimensions, and by bin."""
    if not bins.real:
        return np.full((2, len(blocks) + 1, *blocks.shape[1:-1]), nan)  # type: ignore[return-value]
    real = slice(bins.real - 1, None, -1)
    below, found = running_sum(replicas(blocks[..., real])), []
    with np.errstate(all="ignore"):
        below /= np.where(below[..., -1:] > 0, below[..., -1:], nan)
        for level in (0.25, 0.5, 0.75):
            crossing = (below[..., 1:] >= level).argmax(axis=-1)
            start, stop = (np.take_along_axis(below, crossing[..., None] + step, axis=-1)[..., 0] for step in (0, 1))
            low, high = bins.lowest[real][crossing], bins.highest[real][crossing]
            found.append(low + (level - start) / (stop - start) * (high - low))
        return found[1], divide((found[2] - found[0]) / NORMAL_IQR, np.abs(found[1]) if relative else 1.0)


def _reach(values: Floats) -> Floats:
    return student(len(values) - 1, ONE_SIGMA) * jackknife_sigma(values[1:])


def estimate(values: Floats, value: float | None = None) -> Estimate:
    """Return a number with the interval of its replicas. Its `value` may be known better than they know it."""
    return Estimate.symmetric(values[0] if value is None else value, float(_reach(values)))


def p_value(differences: Floats, value: float) -> float:
    """Return the two-sided p-value of there being no difference."""
    return two_sided_p_value(value, float(jackknife_sigma(differences[1:])), len(differences) - 2)


def ratio(own: Floats, reference: Floats, value: Floats) -> Band:
    """Return ratios with the intervals of two sets of replicas, which are symmetric in the logarithm."""
    with np.errstate(all="ignore"):
        factor = np.exp(_reach(np.log(own / reference)))
        return Band(value, value / factor, value * factor)
