"""What each kind of request does with the selected entries of a chunk."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from pathlib import PurePath
from typing import Any

import boost_histogram as bh
import numpy as np

from heppr.columns import Array, Integers
from heppr.fill.requests import Key, Kind, Layout, Record, Request, merge_records
from heppr.fill.selection import Selection, Weights
from heppr.metrics.paired import BLOCKS
from heppr.metrics.regression import FEATURES, features


class Accumulator(ABC):
    """Sums for one request. It allocates when it is first filled, and serves one thread at a time."""

    needs_finite_weights = True

    def __init__(self, key: Key, request: Request, layout: Layout) -> None:
        self.key, self.request, self.layout = key, request, layout

    @property
    def size(self) -> int:
        """Roughly the bytes that it takes."""
        return 0

    @abstractmethod
    def fill(self, selection: Selection, weights: Weights) -> None:
        """Add the selected entries."""

    @abstractmethod
    def record(self) -> Record:
        """Return the sums, with bins by rising key."""


def _histogram(slots: int, storage: Any) -> bh.Histogram[Any]:
    return bh.Histogram(bh.axis.Integer(0, slots, underflow=False, overflow=False), storage=storage)


def _fill(histogram: bh.Histogram[Any], slots: Integers, **values: Any) -> None:
    if len(slots) > histogram.size:
        # Decompression has pushed the bins out of the cache. One sweep brings them back far faster than random fills.
        np.asarray(histogram.view()).view(np.int64)[::8].max()
    histogram.fill(slots.astype(np.int32), **values)


class Score(Accumulator):
    """The fine histogram.

    It has plain counts for entries without a weight, and a profile of |w| for each sign of the others. At little more
    than the cost of a weighted fill, a profile gives the number of entries as well as Σw and Σw². It also records
    either each bin's extreme keys or, far more cheaply, which bits any key had, since that shows scores of single
    precision.
    """

    def __init__(self, key: Key, request: Request, layout: Layout) -> None:
        super().__init__(key, request, layout)
        self._axis = layout.axes[key.score]
        self._parts: dict[str, bh.Histogram[Any]] = {}
        self._extremes: Integers | None = None
        self._bits = np.zeros(1, np.int64)

    @property
    def size(self) -> int:
        return self._axis.size * (24 + 16 * self._axis.track)

    def fill(self, selection: Selection, weights: Weights) -> None:
        keys, slots = selection.located(self.request.value, self._axis)
        if weights.unit:
            _fill(self._part("unit"), slots)
        else:
            for name, (rows, values) in zip(("positive", "negative"), weights.by_sign, strict=False):
                _fill(self._part(name), slots if rows is None else slots.take(rows), sample=values)
        if not self._axis.track:
            self._bits |= np.bitwise_or.reduce(keys)
        else:
            if self._extremes is None:
                limits = np.iinfo(np.int64)
                self._extremes = np.repeat([[limits.max], [limits.min]], self._axis.size, axis=1)
            np.minimum.at(self._extremes[0], slots, keys)
            np.maximum.at(self._extremes[1], slots, keys)

    def _part(self, name: str) -> bh.Histogram[Any]:
        if name not in self._parts:
            self._parts[name] = _histogram(self._axis.size, bh.storage.Int64() if name == "unit" else bh.storage.Mean())
        return self._parts[name]

    def record(self) -> Record:
        order = self._axis.order
        record: Record = {"bits": self._bits}
        for name, histogram in (self._parts or {"unit": self._part("unit")}).items():
            cells = np.asarray(histogram.view())
            if name == "unit":
                sums = dict.fromkeys(("weights", "squares", "entries"), cells.take(order).astype(np.float64))
            else:
                entries, mean, deviations = cells.view(np.float64).reshape(-1, 3).take(order, axis=0).T
                weights = entries * mean
                sums = {"weights": weights, "squares": deviations + weights * mean, "entries": entries.copy()}
                if name == "negative":
                    sums |= {"weights": -weights, "negative": weights, "negative_entries": sums["entries"]}
            merge_records(record, sums)
        if self._extremes is not None:
            record["lowest"], record["highest"] = self._extremes.take(order, axis=1)
        return record


class _Rows(Accumulator):
    """A coarse histogram of the score in each of several rows."""

    _storage: Any

    def __init__(self, key: Key, request: Request, layout: Layout) -> None:
        super().__init__(key, request, layout)
        self._coarse = layout.coarse[key.kind, key.score]
        self._shape = (self._row_count(), len(self._coarse.edges))
        self._histogram: bh.Histogram[Any] | None = None

    @abstractmethod
    def _row_count(self) -> int: ...

    @abstractmethod
    def _rows(self, selection: Selection) -> Integers: ...

    @property
    def size(self) -> int:
        return 16 * self._shape[0] * self._shape[1]

    def _allocated(self) -> bh.Histogram[Any]:
        if self._histogram is None:
            self._histogram = _histogram(self._shape[0] * self._shape[1], self._storage)
        return self._histogram

    def fill(self, selection: Selection, weights: Weights) -> None:
        _, slots = selection.located(self.request.value, self._coarse.axis)
        rows = selection.remember(
            (self.key.kind, self.request.second, self.request.edges), lambda: self._rows(selection)
        )
        cells = self._coarse.of_slot.take(slots, mode="wrap")
        cells += rows * self._shape[1]
        _fill(self._allocated(), cells, weight=weights.values)


class Slices(_Rows):
    """Rows are the underflow, bins and overflow of another variable, and then the entries where it is NaN."""

    _storage = bh.storage.Weight()

    @property
    def _edges(self) -> Array:
        return np.array(self.request.edges) if self.request.edges else self.layout.edges

    def _row_count(self) -> int:
        return len(self._edges) + 2

    def _rows(self, selection: Selection) -> Integers:
        assert self.request.second is not None
        values = selection.values(self.request.second)
        # For the few edges that a figure has, comparing with each is several times faster than bisection.
        rows = np.isnan(values).view(np.uint8) * np.uint8(len(self._edges) + 1)
        for edge in self._edges:
            rows += (values >= edge).view(np.uint8)
        return rows.astype(np.int64)

    def record(self) -> Record:
        view = self._allocated().view()
        return {"weights": view["value"].reshape(self._shape), "squares": view["variance"].reshape(self._shape)}


class Blocks(_Rows):
    """Rows are blocks of events, by a hash of their identity, so that chunks and workers have no say in them."""

    _storage = bh.storage.Double()

    def _row_count(self) -> int:
        return BLOCKS

    def _rows(self, selection: Selection) -> Integers:
        block, identity = selection.block, self.request.second
        if identity is None:
            # The file's own name, unlike its path, is the same wherever the job runs.
            start = zlib.crc32(PurePath(block.origin).name.encode(errors="replace")) << 30
            numbers = selection.pick(selection.entry_numbers + start, self.request.value)
        else:
            numbers = selection.pick(block.evaluate(identity), identity)
            if numbers.dtype.kind not in "iu":
                numbers = (selection.values(identity) + 0.0).view(np.int64)
        mixed = numbers.astype(np.uint64)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
            mixed ^= mixed >> 31
            mixed *= np.uint64(multiplier)
        return (mixed >> (65 - BLOCKS.bit_length())).view(np.int64)

    def record(self) -> Record:
        return {"weights": np.asarray(self._allocated().view()).reshape(self._shape)}


class Moments(Accumulator):
    """Σw·f and Σw²·f·fᵀ of the features from which the regression metrics and their intervals follow."""

    def __init__(self, key: Key, request: Request, layout: Layout) -> None:
        super().__init__(key, request, layout)
        self._sums, self._products = np.zeros(FEATURES), np.zeros((FEATURES, FEATURES))

    def fill(self, selection: Selection, weights: Weights) -> None:
        assert self.request.second is not None
        residual, target = selection.values(self.request.value), selection.values(self.request.second)
        mend = "Regression needs finite values: remove such entries with a cut."
        selection.require_finite(target, f"The target '{self.request.second}'", mend)
        selection.require_finite(residual, f"The prediction {self.key.detail!r}", mend)
        weighted = features(residual, target, weights.values, self.layout.pivots[self.key.score])
        self._sums += weighted.sum(axis=1)
        self._products += weighted @ weighted.T

    def record(self) -> Record:
        return {"sums": self._sums, "products": self._products}


class Totals(Accumulator):
    """The sums of a histogram with one bin. A weight that is NaN before the cuts only makes that total unknown."""

    needs_finite_weights = False

    def __init__(self, key: Key, request: Request, layout: Layout) -> None:
        super().__init__(key, request, layout)
        self._sums = np.zeros(4)

    def fill(self, selection: Selection, weights: Weights) -> None:
        with np.errstate(invalid="ignore"):
            self._sums += weights.totals

    def record(self) -> Record:
        return dict(zip(("weights", "squares", "entries", "negative_entries"), self._sums[:, None], strict=True))


ACCUMULATORS: dict[Kind, type[Accumulator]] = {
    Kind.SCORE: Score,
    Kind.SLICES: Slices,
    Kind.BLOCKS: Blocks,
    Kind.MOMENTS: Moments,
    Kind.TOTALS: Totals,
}
