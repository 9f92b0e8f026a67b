"""Telling what a variation does from the noise of the entries that it changes."""

from collections.abc import Sequence

import numpy as np

from heppr.columns import Floats, Integers
from heppr.metrics.confusion import divide
from heppr.metrics.curves import running_sum

_CLEAR = 3.5
"""A shift of so many standard deviations is real by itself, even among some dozens."""
_MARGIN = 1.5


def without_noise(shifts: Floats, variances: Floats, owners: Integers) -> Floats:
    """Shrink shifts, by variant and place, so that their squares add up to those of the real effects.

    A clear shift loses its own variance. The others are judged together, since many small effects can be clear in their
    sum: they keep the part of their squares that noise, with a margin of 1.5 of its standard deviations, cannot give.
    The directions of one variation have the same number in `owners`, and may well share their noise.

    Examples
    --------
    >>> without_noise(np.array([[5.0], [-1.0]]), np.ones((2, 1)), np.arange(2)).round(2).ravel() + 0
    array([4.9, 0. ])
    """
    squares = shifts**2
    is_clear = squares >= _CLEAR**2 * variances
    noise = np.zeros((owners.max() + 1, shifts.shape[1]))
    np.add.at(noise, owners, np.where(is_clear, 0, variances))
    chance = noise.sum(axis=0) + _MARGIN * np.sqrt(2 * np.square(noise).sum(axis=0))
    explained = np.where(
        is_clear, divide(variances, squares), divide(chance, np.where(is_clear, 0, squares).sum(axis=0))
    )
    return shifts * np.sqrt(np.fmax(1 - explained, 0))


def _shares(blocks: Floats) -> tuple[Floats, Floats]:
    """Return the efficiency at each cut, and each block's part of its fluctuation."""
    passing = running_sum(blocks)
    total = passing[:, -1].sum() or np.nan
    efficiency = passing.sum(axis=0) / total
    return efficiency, (passing - efficiency * passing[:, -1:]) / total


def _place(efficiency: Floats, targets: Floats) -> Floats:
    return np.interp(targets, np.maximum.accumulate(efficiency), np.arange(len(efficiency)))


def paired_variance(
    nominal: Sequence[Floats], varied: Sequence[Floats], targets: Floats, slopes: Floats, *, same_bins: bool
) -> Floats:
    """Return the variance of a shift of ε_b at some signal efficiencies, where dε_b/dε_s has those `slopes`.

    Each of the first two has the signal's and the background's weight by block of events and bin. They are compared at
    whole cuts, since interpolation would smooth away the noise of entries that move less than a bin.
    """
    sides = [[_shares(blocks) for blocks in side] for side in (nominal, varied)]
    before, after = (_place(side[0][0], targets) for side in sides)
    if not np.isfinite(after).all():
        return np.zeros(len(targets))
    start = np.floor(before)
    starts = start, start + np.round(after - before) if same_bins else np.round(after - (before - start))
    variances = []
    for step in (0, 1):
        parts = []
        for ((_, signal), (_, background)), first in zip(sides, starts, strict=True):
            cuts = np.clip(first + step, 0, signal.shape[1] - 1).astype(np.int64)
            parts.append(background[:, cuts] - slopes * signal[:, cuts])
        variances.append(np.square(parts[1] - parts[0]).sum(axis=0) / (1 - 1 / len(parts[0])))
    return variances[0] + (before - start) * (variances[1] - variances[0])


def roughness(changes: Floats, variances: Floats) -> float:
    """Return the scatter of a change from bin to bin, over what those variances give. A smooth effect hardly adds."""
    pulls = divide(changes, np.sqrt(variances))[variances > 0]
    return float(np.square(np.diff(pulls)).mean() / 2) if len(pulls) >= 10 else 1.0
