"""The statistics of a regression with each block of events left out, for comparisons on the same entries."""

from __future__ import annotations

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.jackknife import Jackknifed
from heppr.metrics.regression import NORMAL_IQR, quantiles, root_of

_LEVELS = np.array([0.25, 0.5, 0.75])


def _mean(sums: Floats) -> Floats:
    """Divide Σw·x by Σw, which are along the last dimension."""
    return divide(sums[..., 1], np.maximum(sums[..., 0], 0))


def mean_errors(sums: Floats) -> dict[str, Jackknifed]:
    """Return RMSE and MAE, from rows of Σw, Σw·e² and Σw·|e| by block."""
    return {
        "rmse": Jackknifed.of(lambda squared: root_of(_mean(squared)), sums[[0, 1]].T),
        "mae": Jackknifed.of(_mean, sums[[0, 2]].T),
    }


def median_and_resolution(bins: Bins, blocks: Floats, *, relative: bool) -> tuple[Floats, Floats]:
    """Return both with each block left out, from weights by block and bin.

    A replica's quartile follows from its share below the whole's, and a smoothed slope. Its own quartile would jump
    from entry to entry, which makes the intervals of small samples a third too wide.
    """
    weights = blocks.sum(axis=0)
    whole = Counts(weights, weights)
    quartiles, real = quantiles(bins, whole, _LEVELS), slice(bins.real)
    low, high = bins.lowest[real, None], bins.highest[real, None]
    with np.errstate(all="ignore"):
        below = np.where(high > low, np.clip((quartiles - low) / (high - low), 0, 1), low < quartiles)
        shares = Jackknifed.of(lambda sums: sums @ below / sums.sum(axis=-1, keepdims=True), blocks[:, real])
        step = float(np.fmin(0.1, (2 * shares.sigma[1]) ** (2 / 3)))
        slopes = divide(quantiles(bins, whole, _LEVELS + step) - quantiles(bins, whole, _LEVELS - step), 2 * step)
        first, median, third = (quartiles + (shares.value - shares.replicas) * slopes).T
        return median, divide((third - first) / NORMAL_IQR, np.abs(median) if relative else 1.0)
