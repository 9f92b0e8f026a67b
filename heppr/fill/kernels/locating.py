"""Finding each entry's bin. Without numba, `to_keys` and `FineAxis.slots` do it for `heppr.ml` and for few values."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from heppr.binning.axis import FineAxis
from heppr.columns import Array, Floats, Integers
from heppr.compiled import kernel
from heppr.fill.kernels import read_only

# As in heppr.binning. They are repeated because numba would not notice a change in another file.
_CELL_SHIFT = 48
_INFINITY_KEY = 0x7FF0 << 48
_MAGNITUDE = (1 << 63) - 1

_ENTRIES_AT_ONCE = 256


def locate(values: Floats, axis: FineAxis) -> tuple[Integers, Array]:
    """Return each value's key, and its slot on an axis."""
    keys, slots = np.empty(len(values), np.int64), np.empty(len(values), np.int32)
    bits = read_only(values).view(np.int64)
    if len(axis.cells):
        _locate_by_table(bits, *axis.table, keys, slots)
    else:
        _locate_by_bisection(bits, read_only(axis.first_starts), keys, slots)
    if axis.rules.size:
        _follow_splits(keys, axis.is_split, read_only(axis.splits), read_only(axis.rules), slots)
    return keys, slots


@kernel
def _key_of(bits: int) -> int:
    magnitude = bits & _MAGNITUDE
    key = -magnitude if bits < 0 else magnitude
    return -_MAGNITUDE if magnitude > _INFINITY_KEY else key


@kernel
def _locate_by_table(bits: Integers, bases: Array, shifts: Array, keys: Integers, slots: Array) -> None:
    for place in range(len(bits)):
        keys[place] = _key_of(bits[place])
    for place in range(len(keys)):
        key = keys[place]
        cell = np.uint64(key) >> np.uint64(_CELL_SHIFT)
        slots[place] = bases[cell] + (key >> np.int64(shifts[cell]))


@kernel
def _locate_by_bisection(bits: Integers, starts: Integers, keys: Integers, slots: Array) -> None:
    for place in range(len(bits)):
        keys[place] = _key_of(bits[place])
        slots[place] = 0
    # Many entries take each step together, so that the processor waits for their look-ups at the same time.
    for first in range(0, len(keys), _ENTRIES_AT_ONCE):
        own_keys, own_slots = keys[first : first + _ENTRIES_AT_ONCE], slots[first : first + _ENTRIES_AT_ONCE]
        candidates = len(starts)
        while candidates > 1:
            half = candidates // 2
            for place in range(len(own_keys)):
                is_beyond = starts[np.uint64(own_slots[place] + half)] <= own_keys[place]
                own_slots[place] += half & -np.int64(is_beyond)
            candidates -= half


@kernel
def _follow_splits(keys: Integers, is_split: Array, splits: Array, rules: Integers, slots: Array) -> None:
    for place in range(len(keys)):
        while is_split[np.uint64(slots[place])]:
            rule = np.uint64(splits[np.uint64(slots[place])])
            low, high, shift, base = rules[0, rule], rules[1, rule], rules[2, rule], rules[3, rule]
            slots[place] = base + (min(max(keys[place], low), high) >> shift)


def coarse_bins(slots: Array, bin_of_slot: Array) -> Array:
    """Return the coarse bin of each slot."""
    bins = np.empty(len(slots), np.int32)
    _look_up(slots, bin_of_slot, bins)
    return bins


@kernel
def _look_up(slots: Array, bin_of_slot: Array, bins: Array) -> None:
    for place in range(len(slots)):
        bins[place] = bin_of_slot[np.uint64(slots[place])]


def bins_between(values: Floats, edges: Sequence[float]) -> Array:
    """Return each value's bin among a few rising edges: 0 is the underflow, and NaN comes after the overflow."""
    bins = np.empty(len(values), np.int32)
    _count_edges(read_only(values), np.array(edges, np.float64), bins)
    return bins


@kernel
def _count_edges(values: Floats, edges: Floats, bins: Array) -> None:
    for first in range(0, len(values), _ENTRIES_AT_ONCE):
        own_values, own_bins = values[first : first + _ENTRIES_AT_ONCE], bins[first : first + _ENTRIES_AT_ONCE]
        for place in range(len(own_values)):
            own_bins[place] = len(edges) + 1 if np.isnan(own_values[place]) else 0
        for edge in edges:
            for place in range(len(own_values)):
                own_bins[place] += np.int32(own_values[place] >= edge)
