"""Adding entries to the cells of a boost-histogram."""

from __future__ import annotations

from typing import Any

import boost_histogram as bh
import numpy as np

from heppr.columns import Array, Floats, Integers
from heppr.compiled import kernel
from heppr.fill.kernels import read_only

_PARTIAL_SUMS = 256
_LIMITS = np.iinfo(np.int64)


def new_histogram(slots: int, storage: Any) -> bh.Histogram[Any]:
    """Return a histogram that is filled with the numbers of its bins."""
    return bh.Histogram(bh.axis.Integer(0, slots, underflow=False, overflow=False), storage=storage)


def cells_of(histogram: bh.Histogram[Any]) -> Floats:
    """Return the memory of a histogram of floats, with a row for each bin."""
    attributes = vars(histogram)
    # A view is slow to make, and each chunk needs it.
    if "cells" not in attributes:
        view = np.asarray(histogram.view())
        attributes["cells"] = view.T if view.ndim == 2 else view.view(np.float64).reshape(len(view), -1)
    return attributes["cells"]


def add_weights(histogram: bh.Histogram[Any], slots: Array, weights: Floats) -> None:
    """Add w to each entry's bin. Where a bin has room for more, also add w², and then 1.

    As in boost-histogram, an entry outside the bins is left out.
    """
    _add_weights(cells_of(histogram), slots.astype(np.int32, copy=False), read_only(weights))


@kernel
def _add_weights(cells: Floats, slots: Array, weights: Floats) -> None:
    bins, width = cells.shape
    if len(slots) > bins:
        # Since the last chunk the cells have left the cache. They come back far faster in order than at random.
        for row in range(0, bins, 2):
            cells[row, 0] += 0.0
    for place in range(len(slots)):
        slot, weight = np.uint64(np.int64(slots[place])), weights[place]
        if slot < np.uint64(bins):
            cells[slot, 0] += weight
            if width > 1:
                cells[slot, 1] += weight * weight
            if width > 2:
                cells[slot, 2] += 1.0


def add_negative_weights(histogram: bh.Histogram[Any], slots: Array, weights: Floats) -> None:
    """Add |w| and 1 to the bin of each entry whose weight is negative."""
    _add_negative_weights(cells_of(histogram), slots, read_only(weights))


@kernel
def _add_negative_weights(cells: Floats, slots: Array, weights: Floats) -> None:
    for place in range(len(slots)):
        if weights[place] < 0:
            slot = np.uint64(slots[place])
            cells[slot, 0] -= weights[place]
            cells[slot, 1] += 1.0


def totals_of(weights: Floats) -> Floats:
    """Return Σw, Σw², the number of entries, and that of negative ones."""
    totals = np.zeros(4)
    _add_totals(read_only(weights), totals)
    return totals


@kernel
def _add_totals(weights: Floats, totals: Floats) -> None:
    # Many sums side by side are vectorised, and lose fewer digits than one.
    sums, squares, negative = np.zeros(_PARTIAL_SUMS), np.zeros(_PARTIAL_SUMS), 0
    for first in range(0, len(weights), _PARTIAL_SUMS):
        part = weights[first : first + _PARTIAL_SUMS]
        for place in range(len(part)):
            sums[place] += part[place]
            squares[place] += part[place] * part[place]
            negative += int(part[place] < 0)
    for place in range(_PARTIAL_SUMS):
        totals[0] += sums[place]
        totals[1] += squares[place]
    totals[2] += len(weights)
    totals[3] += negative


@kernel
def bits_of_any(keys: Integers) -> int:
    """Return the bits that are set in any of the keys."""
    bits = 0
    for place in range(len(keys)):
        bits |= keys[place]
    return bits


def no_extremes(bins: int) -> Integers:
    """Return the lowest and highest key of bins without entries, with a row for each bin."""
    return np.tile([_LIMITS.max, _LIMITS.min], (bins, 1))


@kernel
def widen_extremes(extremes: Integers, slots: Array, keys: Integers) -> None:
    """Take each entry's key into the lowest and highest of its bin."""
    for place in range(len(slots)):
        slot, key = np.uint64(slots[place]), keys[place]
        # Few entries are extreme, and memory that is only read need not be written back.
        if key < extremes[slot, 0]:
            extremes[slot, 0] = key
        if key > extremes[slot, 1]:
            extremes[slot, 1] = key
