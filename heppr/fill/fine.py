"""The fine histogram of a score, on which every nominal result rests."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Self

import boost_histogram as bh
import numpy as np

from heppr.binning.axis import FineAxis
from heppr.binning.keys import to_keys, to_scores
from heppr.binning.layout import Layout
from heppr.columns import Array, Floats, Integers
from heppr.fill.kernels import adding
from heppr.fill.kernels.locating import locate
from heppr.fill.requests import CHOSEN, Record, Request
from heppr.fill.selection import Selection, Weights

SUMS = ("weights", "squares", "entries", "negative", "negative_entries")
FEW_ENTRIES = 24_000
"""Up to so many, summing the entries themselves costs less than a histogram with a cell for each bin."""

_ENTRIES = ("entry_keys", "entry_weights")
"""The parts of a record that list the entries themselves, which it has only while they are few."""
_TYPICAL_SLOTS = 100_000
_LIMITS = np.iinfo(np.int64)


@dataclass
class _Sums:
    few: list[tuple[Integers, Floats | None]] | None = field(default_factory=list)
    """The keys and weights of the entries, for as long as they are few."""
    unweighted: bh.Histogram[Any] | None = None
    """The number of entries that have no weight."""
    weighted: bh.Histogram[Any] | None = None
    """Σw, Σw² and the number of the others."""
    negative: bh.Histogram[Any] | None = None
    """Σ|w| and the number of those whose weight is negative."""
    extremes: Integers | None = None
    """Each bin's lowest and highest key, if the axis tracks them."""
    bits: int = 0
    """Otherwise, the bits that are set in any key."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Fine(Request):
    """The score on its fine axis. The record holds only the bins that have entries, so a small sample costs little.

    It also records either each bin's extreme keys or, more cheaply, which bits any key had, since that shows scores of
    single precision.
    """

    axis: FineAxis = field(default=None, metadata=CHOSEN)  # type: ignore[assignment]

    def laid_out(self, *layouts: Layout) -> Self:
        return replace(self, axis=layouts[0].axis)

    @property
    def size(self) -> int:
        return (self.axis.size if self.axis else _TYPICAL_SLOTS) * (8 if self.weight is None else 24)

    def start(self) -> _Sums:
        return _Sums()

    def fill(self, sums: _Sums, selection: Selection, weights: Weights) -> None:
        if sums.few is not None:
            if sum(len(keys) for keys, _ in sums.few) + selection.length <= FEW_ENTRIES:
                keys = to_keys(selection.values(self.value))
                sums.few.append((keys.copy(), None if weights.unit else weights.values.copy()))
                return
            few, sums.few = sums.few, None
            for keys, values in few:
                earlier = Weights(np.ones(len(keys)) if values is None else values, unit=values is None)
                self._add(sums, *locate(to_scores(keys), self.axis), earlier)
        self._add(sums, *selection.located(self.value, self.axis), weights)

    def _add(self, sums: _Sums, keys: Integers, slots: Array, weights: Weights) -> None:
        size = self.axis.size
        if weights.unit:
            if sums.unweighted is None:
                # A sample with a small share of the entries is one of many. Its cells start with one byte.
                storage = bh.storage.Unlimited() if len(slots) < size else bh.storage.Int64()
                sums.unweighted = adding.new_histogram(size, storage)
            sums.unweighted.fill(slots)
        else:
            if sums.weighted is None:
                sums.weighted = adding.new_histogram(size, bh.storage.MultiCell(3))
            adding.add_weights(sums.weighted, slots, weights.values)
        if weights.has_negative:
            if sums.negative is None:
                sums.negative = adding.new_histogram(size, bh.storage.MultiCell(2))
            adding.add_negative_weights(sums.negative, slots, weights.values)
        if self.axis.track:
            if sums.extremes is None:
                sums.extremes = adding.no_extremes(size)
            adding.widen_extremes(sums.extremes, slots, keys)
        else:
            sums.bits |= adding.bits_of_any(keys)

    def record(self, sums: _Sums) -> Record:
        """Return the slots that have entries, in rising order, and for these the `SUMS` that were filled."""
        if sums.few is not None:
            keys = np.concatenate([np.zeros(0, np.int64), *(keys for keys, _ in sums.few)])
            weights = np.concatenate([[], *(np.ones(len(keys)) if own is None else own for keys, own in sums.few)])
            return self.of_entries(dict(zip(_ENTRIES, (keys, weights), strict=True)))
        if sums.unweighted is None:
            assert sums.weighted is not None
            cells = adding.cells_of(sums.weighted)
        else:
            # With weights of 1, all three sums are the number of entries.
            cells = np.broadcast_to(np.asarray(sums.unweighted.view())[:, None], (self.axis.size, 3))
            if sums.weighted is not None:
                cells = cells + adding.cells_of(sums.weighted)
        columns = dict(zip(("weights", "squares", "entries"), cells.T, strict=True))
        slots = np.flatnonzero(columns["entries"] > 0)
        found = {name: column[slots].astype(np.float64, copy=False) for name, column in columns.items()}
        if sums.negative is not None:
            found["negative"], found["negative_entries"] = adding.cells_of(sums.negative).T[:, slots].copy()
        if sums.extremes is not None:
            found["lowest"], found["highest"] = sums.extremes.T[:, slots].copy()
        return found | {"slots": slots, "bits": np.array([sums.bits])}

    def entries_in(self, record: Record) -> Record | None:
        return {name: record[name] for name in _ENTRIES} if _ENTRIES[0] in record else None

    def of_entries(self, entries: Record) -> Record:
        """Return the `record` of a few entries, by sorting them into their slots."""
        keys, weights = (entries[name] for name in _ENTRIES)
        slots = self.axis.slots(keys)
        order = np.argsort(slots)
        slots, keys, weights = slots.take(order), keys.take(order), weights.take(order)
        starts = np.flatnonzero(np.diff(slots, prepend=-1))
        terms = {"weights": weights, "squares": weights * weights, "entries": np.ones(len(keys))}
        if (negative := weights < 0).any():
            terms |= {"negative": np.where(negative, -weights, 0), "negative_entries": negative.astype(np.float64)}
        found = {name: np.add.reduceat(values, starts) for name, values in terms.items()}
        if self.axis.track:
            found |= {"lowest": np.minimum.reduceat(keys, starts), "highest": np.maximum.reduceat(keys, starts)}
        bits = 0 if self.axis.track else np.bitwise_or.reduce(keys)
        return {**found, **entries, "slots": slots.take(starts).astype(np.int64), "bits": np.array([bits])}

    def merged(self, first: Record, second: Record) -> Record:
        """Add two records, which may have different slots. If together they have few entries, those stay listed."""
        few = self.entries_in(first), self.entries_in(second)
        if few[0] and few[1] and len(first[_ENTRIES[0]]) + len(second[_ENTRIES[0]]) <= FEW_ENTRIES:
            return self.of_entries({name: np.append(first[name], second[name]) for name in _ENTRIES})
        filled = np.zeros(self.axis.size, dtype=bool)
        filled[first["slots"]] = filled[second["slots"]] = True
        row_of_slot = np.cumsum(filled) - 1
        found = {"slots": np.flatnonzero(filled), "bits": first["bits"] | second["bits"]}
        rules = dict.fromkeys(SUMS, (np.add, 0.0)) | {
            "lowest": (np.minimum, _LIMITS.max),
            "highest": (np.maximum, _LIMITS.min),
        }
        for record in (first, second):
            rows = row_of_slot.take(record["slots"])
            for name in rules.keys() & record.keys():
                combine, neutral = rules[name]
                if name in found:
                    found[name][rows] = combine(found[name].take(rows), record[name])
                else:
                    found[name] = np.full(len(found["slots"]), neutral)
                    found[name][rows] = record[name]
        return found

    def finished(self, record: Record) -> Record:
        """Put the bins in falling order, and say by one bit for each bin of the axis which of them are there."""
        positions = self.axis.positions(record["slots"])
        order = np.argsort(positions, kind="stable")[::-1] if self.axis.rules.size else slice(None, None, -1)
        filled = np.zeros(len(self.axis.first_keys), dtype=bool)
        filled[len(filled) - 1 - positions] = True
        found = {name: record[name][order] for name in (*SUMS, "lowest", "highest") if name in record}
        if not len(self.axis.cells) and np.array_equal(found["highest"], self.axis.first_keys[positions[order]]):
            # Every bin holds just the score that starts it.
            found = {name: found[name] for name in SUMS if name in found} | {"exact": np.array(True)}
        for name in SUMS[1:3]:
            if np.array_equal(found[name][:8], found["weights"][:8]) and np.array_equal(found[name], found["weights"]):
                del found[name]
        if "squares" not in found:
            found["weights"] = _narrowed(found["weights"])
        counts = {name: _narrowed(found[name]) for name in ("entries", "negative_entries") if name in found}
        return found | counts | {"filled": np.packbits(filled), "bits": record["bits"]}


def _narrowed(values: Array) -> Array:
    """Return whole numbers in the narrowest type that holds them."""
    if not 0 <= values.min(initial=0) <= (most := values.max(initial=0)) < 2**32:
        return values
    narrow = values.astype(np.min_scalar_type(int(most)))
    return narrow if np.array_equal(narrow, values) else values
