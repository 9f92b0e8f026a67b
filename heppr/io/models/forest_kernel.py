"""The compiled loops that add up a forest's trees.

To walk down a tree is slow, since each step waits for the one before. So a small tree is *swept*: every split is
tested for every entry. That is more tests, but they are on single bytes, and the processor makes 32 or 64 at once.

- An input becomes a byte, its *rank*: the number of cuts at or below it. An input with many cuts has several *groups*
  of cuts, and a rank in each.
- An entry's place in a tree is a byte too, its *slot*. It starts as 0, and stays the same when the entry goes left.
  Each split has its own new slot for the entries that go right. So in the end, each slot stands for one leaf.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from heppr.columns import Array
from heppr.compiled import kernel

CUTS_IN_GROUP = 240
"""A whole number of passes, and below the highest byte, which stands for a missing value."""
_CUTS_IN_PASS = 16
HIGHEST_BYTE = 255
TESTS_IN_PASS = 4
_BLOCK = 2048
"""So few entries keep their ranks, slots and sums in the processor's cache."""


class Sweeps(NamedTuple):
    """The small trees."""

    group_inputs: Array
    group_cuts: Array
    """A row for each group: its cuts in rising order, filled up with NaN."""
    starts: Array
    """Where each tree's tests start, and where the last one's end. A tree that is walked has none."""
    rows: Array
    """The row of ranks that a test reads. Group g has two: missing values are lowest in 2g, and highest in 2g + 1."""
    limits: Array
    """Entries with a higher rank go right."""
    old_slots: Array
    new_slots: Array
    values: Array
    """For each tree, the value of each slot's leaf."""


class Walks(NamedTuple):
    """The nodes of the large trees, one tree after the other, as in `Tree`."""

    roots: Array
    """For each tree its first node, or -1 if it is swept."""
    left: Array
    inputs: Array
    cuts: Array
    missing_goes_right: Array
    values: Array


@kernel
def add_trees(columns: Array, sweeps: Sweeps, walks: Walks, outputs: Array, sums: Array) -> None:
    """Add each tree to its row of `sums`. They are added in their order, so the rounding is that of the libraries."""
    ranks = np.empty((2 * len(sweeps.group_inputs), _BLOCK), np.uint8)
    slots = np.empty(_BLOCK, np.uint8)
    for start in range(0, columns.shape[1], _BLOCK):
        stop = min(start + _BLOCK, columns.shape[1])
        for group in range(len(sweeps.group_inputs)):
            values = columns[sweeps.group_inputs[group]][start:stop]
            _rank(values, sweeps.group_cuts[group], ranks[2 * group], ranks[2 * group + 1])
        for tree in range(len(outputs)):
            totals = sums[outputs[tree]][start:stop]
            if walks.roots[tree] < 0:
                _sweep(sweeps, tree, ranks, slots, totals)
            else:
                _walk(walks, tree, columns, start, totals)


@kernel
def _rank(values: Array, cuts: Array, missing_lowest: Array, missing_highest: Array) -> None:
    """Count the cuts at or below each value. The processor counts for many entries at once, which beats a search."""
    for entry in range(len(values)):
        missing_lowest[entry] = 0
    for first in range(0, CUTS_IN_GROUP, _CUTS_IN_PASS):
        if np.isnan(cuts[first]):
            break
        some_cuts = cuts[first:]
        for entry in range(len(values)):
            count = 0
            for index in range(_CUTS_IN_PASS):
                count += values[entry] >= some_cuts[index]
            missing_lowest[entry] += count
    for entry in range(len(values)):
        rank = missing_lowest[entry]
        missing_highest[entry] = HIGHEST_BYTE if np.isnan(values[entry]) else rank


@kernel
def _sweep(sweeps: Sweeps, tree: int, ranks: Array, slots: Array, totals: Array) -> None:
    for entry in range(len(totals)):
        slots[entry] = 0
    # With several tests in one pass, the slots are read and written less often.
    for first in range(sweeps.starts[tree], sweeps.starts[tree + 1], TESTS_IN_PASS):
        a, b, c, d = _test(sweeps, first), _test(sweeps, first + 1), _test(sweeps, first + 2), _test(sweeps, first + 3)
        for entry in range(len(totals)):
            slot = _moved(slots[entry], a, ranks[a[0], entry])
            slot = _moved(slot, b, ranks[b[0], entry])
            slot = _moved(slot, c, ranks[c[0], entry])
            slots[entry] = _moved(slot, d, ranks[d[0], entry])
    values = sweeps.values[tree]
    for entry in range(len(totals)):
        totals[entry] += values[slots[entry]]


@kernel
def _test(sweeps: Sweeps, index: int) -> tuple[int, int, int, int]:
    return sweeps.rows[index], sweeps.limits[index], sweeps.old_slots[index], sweeps.new_slots[index]


@kernel
def _moved(slot: int, test: tuple[int, int, int, int], rank: int) -> int:
    _, limit, old_slot, new_slot = test
    return new_slot if (slot == old_slot) & (rank > limit) else slot


@kernel
def _walk(walks: Walks, tree: int, columns: Array, start: int, totals: Array) -> None:
    """Move all entries down one level at a time, so that the processor can work on several while it waits for one."""
    nodes = np.empty(len(totals), np.uint32)
    moving = np.empty(len(totals), np.uint32)
    for entry in range(len(totals)):
        nodes[entry], moving[entry] = walks.roots[tree], entry
    count = len(totals)
    while count:
        still_moving = 0
        for entry in moving[:count]:
            node = nodes[entry]
            value = columns[walks.inputs[node], start + entry]
            goes_right = (value >= walks.cuts[node]) | (np.isnan(value) & walks.missing_goes_right[node])
            nodes[entry] = walks.left[node] + goes_right
            moving[still_moving] = entry
            still_moving += walks.left[nodes[entry]] >= 0
        count = still_moving
    for entry in range(len(totals)):
        totals[entry] += walks.values[nodes[entry]]
