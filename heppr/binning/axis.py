"""Axes over the keys of scores. Each gives every entry a slot in a histogram, and says which keys a slot holds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from heppr.binning.keys import INFINITY_KEY, distinct, to_keys
from heppr.columns import Array, Booleans, Floats, Integers
from heppr.digest import digest
from heppr.remember import cached_property

CELL_SHIFT = 48
CELL_STARTS = np.arange(-(1 << 15), 1 << 15, dtype=np.int64) << CELL_SHIFT
"""The first key of each cell. A cell is the keys that share their top 16 bits: a sixteenth of an octave."""

_LOWEST_KEY = -(1 << 63)
_LONG = 1000


@dataclass(frozen=True, eq=False)
class FineAxis:
    """A division of all keys into bins, of which the lowest holds the NaNs.

    A table gives each cell a base and a shift, and the slot is ``base + (key >> shift)``. A slot that is split hands
    its entries on to new slots by the same rule, so only those entries pay for the finer bins. An axis without a table
    finds its slots by bisection, which is slow but takes any edges.

    Attributes
    ----------
    starts
        The first key of each slot.
    splits
        For each slot, its column of `rules`, or -1 if it is a bin.
    rules
        The lowest key, highest key, shift and base of each split.
    track
        Whether fills record the extreme keys of each bin, which shows the bins that hold a single score.
    cells
        For each cell, 1 + log₂ of its number of slots, or 0 if it joins its neighbour. None make no table.
    """

    starts: Integers
    splits: Array
    rules: Integers = field(default_factory=lambda: np.zeros((4, 0), np.int64))
    track: bool = False
    cells: Array = field(default_factory=lambda: np.zeros(0, np.uint8))

    @classmethod
    def of_values(cls, keys: Integers) -> FineAxis:
        """Make one bin for each distinct score, given the scores' keys. The first two bins are for NaN and -inf."""
        starts = distinct(keys[keys >= -INFINITY_KEY], np.array([_LOWEST_KEY, -INFINITY_KEY]))
        return cls(starts, _unsplit(starts), track=True)

    @classmethod
    def of_cells(cls, parts: Floats) -> FineAxis:
        """Divide each cell into at least that many bins. A run of cells with no parts is one bin."""
        low, high = np.searchsorted(CELL_STARTS, [-INFINITY_KEY, INFINITY_KEY])
        cells, used = np.zeros(len(parts), np.uint8), low + np.flatnonzero(parts[low:high] > 0)
        cells[used] = 1 + np.ceil(np.log2(np.maximum(parts[used], 1)))
        cells[[low, high]] = 1
        starts = _starts_of(cells)
        return cls(starts, _unsplit(starts), cells=cells)

    @cached_property
    def table(self) -> tuple[Array, Array]:
        """The base and shift of each cell, in the order of their bits. The sum with a base wraps at 32 bits."""
        heads, counts, shift = _runs_of(self.cells)
        base = np.cumsum(counts) - counts - (CELL_STARTS[heads] >> shift)
        lengths = np.diff(heads, append=len(self.cells))
        bases, shifts = np.repeat(base.astype(np.int32), lengths), np.repeat(shift.astype(np.uint8), lengths)
        # A run that reaches across 0 has keys of both signs, which a shift by 63 tells apart.
        zero = len(self.cells) // 2
        if (last := np.searchsorted(heads, zero)) == len(heads) or heads[last] != zero:
            bases[zero : heads[last - 1] + lengths[last - 1]] -= 1
        return np.roll(bases, zero), np.roll(shifts, zero)

    def to_arrays(self) -> dict[str, Array]:
        """Return what `from_arrays` needs, which leaves out all that follows from `cells`."""
        kept = self.starts[self.size - self._added :] if len(self.cells) else self.starts
        split = np.flatnonzero(self.splits >= 0)
        slots = split[np.argsort(self.splits[split])]
        return {"cells": self.cells, "starts": kept, "split": slots, "rules": self.rules, "track": np.array(self.track)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> FineAxis:
        """Invert `to_arrays`."""
        cells = arrays["cells"]
        starts = np.append(_starts_of(cells), arrays["starts"]) if len(cells) else arrays["starts"]
        splits = np.full(len(starts), -1, np.int32)
        splits[arrays["split"]] = np.arange(len(arrays["split"]))
        return cls(starts, splits, arrays["rules"], bool(arrays["track"]), cells)

    @cached_property
    def fingerprint(self) -> str:
        """Text that is the same for equal axes only."""
        return digest(*self.to_arrays().values())

    @property
    def size(self) -> int:
        """The number of slots."""
        return len(self.starts)

    @property
    def order(self) -> Integers:
        """The slots that are bins, by rising key."""
        return self._order_with_splits if self.rules.size else np.arange(self.size)

    @cached_property
    def _order_with_splits(self) -> Integers:
        bins = np.flatnonzero(self.splits < 0)
        return bins[np.argsort(self.starts[bins], kind="stable")]

    def positions(self, slots: Integers) -> Integers:
        """Return the place of each slot among the bins, by rising key."""
        return self._positions.take(slots) if self.rules.size else slots

    @cached_property
    def _positions(self) -> Array:
        positions = np.zeros(self.size, np.int32)
        positions[self.order] = np.arange(len(self.order))
        return positions

    @cached_property
    def first_keys(self) -> Integers:
        """The first key of each bin, rising."""
        return self.starts[self.order] if self.rules.size else self.starts

    @property
    def limits(self) -> tuple[Integers, Integers]:
        """The first and last key of each bin, by rising key."""
        first = self.first_keys
        return first, np.minimum(np.append(first[1:] - 1, INFINITY_KEY), INFINITY_KEY)

    @cached_property
    def is_split(self) -> Array:
        """Whether each slot hands its entries on."""
        return self.splits >= 0

    def slots(self, keys: Integers) -> Array:
        """Look up each key's slot."""
        if not len(self.cells):
            # Bisection in a long table is far quicker for keys that come in order.
            order = np.argsort(keys) if self.size > _LONG else slice(None)
            slots = np.empty(len(keys), np.int64)
            slots[order] = np.searchsorted(self.first_starts, keys[order], side="right") - 1
        else:
            # Indices are in range by construction, and "wrap" is the mode that checks them fastest.
            cells = (keys.view(np.uint64) >> CELL_SHIFT).view(np.int64)
            slots, shifts = (column.take(cells, mode="wrap") for column in self.table)
            cells[:] = shifts
            slots += np.right_shift(keys, cells, out=cells).astype(np.int32)
        if self.rules.size:
            rows = self.is_split.take(slots, mode="wrap").nonzero()[0]
            while len(rows):
                low, high, shift, base = self.rules.take(self.splits.take(slots.take(rows)), axis=1)
                finer = base + (np.minimum(np.maximum(keys.take(rows), low), high) >> shift)
                slots[rows] = finer
                rows = rows.compress(self.is_split.take(finer))
        return slots

    @cached_property
    def first_starts(self) -> Integers:
        """The first key of each slot that no split has added, rising."""
        return self.starts[: self.size - self._added]

    @property
    def _added(self) -> int:
        low, high, shift, _ = self.rules
        return int(((high >> shift) - (low >> shift) + 1).sum())

    def split(self, low: Integers, high: Integers, parts: Floats) -> FineAxis:
        """Divide the keys from `low` to `high`, which lie in one bin, into at least `parts`. Bins must not repeat."""
        slots = self.order[np.searchsorted(self.first_keys, low, side="right") - 1]
        shift = np.floor(np.log2(np.maximum(key_width(low, high) / np.maximum(parts, 2), 1))).astype(np.int64)
        counts = (high >> shift) - (low >> shift) + 1
        first = np.cumsum(counts) - counts
        starts = (np.repeat(low >> shift, counts) + _ranks(counts)) << np.repeat(shift, counts)
        starts[first] = self.starts[slots]
        splits = np.append(self.splits, np.full(len(starts), -1, np.int32))
        splits[slots] = self.rules.shape[1] + np.arange(len(slots))
        rules = np.hstack([self.rules, [low, high, shift, self.size + first - (low >> shift)]])
        return replace(self, starts=np.append(self.starts, starts), splits=splits, rules=rules)

    def with_edges(self, scores: Floats) -> FineAxis:
        """Make each score the first of a bin, so that a cut at it is counted exactly."""
        axis, keys = self, distinct(to_keys(scores))
        while len(keys := keys[~_is_among(keys, axis.first_keys)]):
            # The middle one of each bin's keys goes first, which keeps the chain of splits short.
            _, first, counts = np.unique(np.searchsorted(axis.first_keys, keys), return_index=True, return_counts=True)
            chosen = keys[first + counts // 2]
            axis = axis.split(chosen - 1, chosen, np.full(len(chosen), 2.0))
        return axis


def _unsplit(starts: Integers) -> Array:
    return np.broadcast_to(np.int32(-1), starts.shape)


def _runs_of(cells: Array) -> tuple[Integers, Integers, Integers]:
    """Return the cells that start any slot, how many each starts, and its shift."""
    used = cells > 0
    heads = np.flatnonzero(used | np.append(True, used[:-1]))
    bits = np.maximum(cells[heads], 1).astype(np.int64) - 1
    return heads, 1 << bits, np.where(used[heads], CELL_SHIFT - bits, 63)


def _starts_of(cells: Array) -> Integers:
    heads, counts, shift = _runs_of(cells)
    return np.repeat(CELL_STARTS[heads], counts) + (_ranks(counts) << np.repeat(shift, counts))


def _is_among(keys: Integers, rising: Integers) -> Booleans:
    return rising.take(np.searchsorted(rising, keys), mode="clip") == keys


def key_width(low: Integers, high: Integers) -> Floats:
    """Count the keys from `low` to `high`, which can be more than an int64 holds."""
    return (high.view(np.uint64) - low.view(np.uint64)).astype(np.float64) + 1


def _ranks(counts: Integers) -> Integers:
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
