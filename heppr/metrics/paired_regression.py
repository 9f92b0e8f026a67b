"""Two predictions of the same entries, compared by leaving out one block of events at a time.

Arrays of *replicas* have the value for all entries first, and then that without each block.
"""

from __future__ import annotations

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, jackknife_sigma, two_sided_p_value
from heppr.metrics.paired import student
from heppr.metrics.regression import NORMAL_IQR, quantiles, root_of

QUANTILE_BLOCKS = 32
"""A power of two. A quantile is not smooth, and needs larger blocks than a mean."""

_LEVELS = np.array([0.25, 0.5, 0.75])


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
    """Return the replicas of both, from weights by block and bin.

    A replica's quartile follows from its share below the whole's, and a smoothed slope. Its own quartile would jump
    from entry to entry, which makes the intervals of small samples a third too wide.
    """
    weights = blocks.sum(axis=0)
    whole = Counts(weights, weights)
    quartiles, real = quantiles(bins, whole, _LEVELS), slice(bins.real)
    low, high = bins.lowest[real, None], bins.highest[real, None]
    with np.errstate(all="ignore"):
        below = np.where(high > low, np.clip((quartiles - low) / (high - low), 0, 1), low < quartiles)
        shares = replicas(blocks[:, real] @ below) / replicas(blocks[:, real].sum(axis=1, keepdims=True))
        step = float(np.fmin(0.1, (2 * jackknife_sigma(shares[1:, 1])) ** (2 / 3)))
        slopes = divide(quantiles(bins, whole, _LEVELS + step) - quantiles(bins, whole, _LEVELS - step), 2 * step)
        first, median, third = (quartiles + (shares[0] - shares) * slopes).T
        return median, divide((third - first) / NORMAL_IQR, np.abs(median) if relative else 1.0)


def _reach(values: Floats) -> Floats:
    return student(len(values) - 1, ONE_SIGMA) * jackknife_sigma(values[1:])


def estimate(values: Floats, value: float | None = None) -> Estimate:
    """Return a number with the interval of its replicas. `value`, if given, replaces the first replica."""
    return Estimate.symmetric(values[0] if value is None else value, float(_reach(values)))


def p_value(differences: Floats, value: float) -> float:
    """Return the two-sided p-value of there being no difference."""
    return two_sided_p_value(value, float(jackknife_sigma(differences[1:])), len(differences) - 2)


def ratio(own: Floats, reference: Floats, value: Floats) -> Band:
    """Return ratios with the intervals of two sets of replicas, which are symmetric in the logarithm."""
    with np.errstate(all="ignore"):
        factor = np.exp(_reach(np.log(own / reference)))
        return Band(value, value / factor, value * factor)
