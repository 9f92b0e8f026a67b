"""Histograms of a few thousand bins at most: plain ones, and those in rows, such as blocks of events."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, ClassVar, Self, TypeAlias

import boost_histogram as bh
import numpy as np

from heppr.binning.design import Presample
from heppr.binning.layout import Coarse, Layout
from heppr.columns import Array, Integers
from heppr.digest import digest
from heppr.expressions import Expression
from heppr.fill.kernels.adding import add_weights, new_histogram
from heppr.fill.kernels.locating import bins_between
from heppr.fill.requests import CHOSEN, Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.metrics.paired import BLOCKS

Edges: TypeAlias = tuple[float, ...] | Callable[[Presample], tuple[float, ...]]
"""Rising edges, or a frozen dataclass that chooses them from the outline of a layout."""

_of_edges = lru_cache(maxsize=256)(Coarse.of_edges)


@dataclass(frozen=True, kw_only=True, eq=False)
class CoarseRequest(Request):
    """A request whose bins are about `steps` of its axis's edges, or else lie between given `edges`.

    The last dimension of its arrays runs from the highest bin to that of NaN, and ``lowest`` has each bin's lower edge.
    """

    steps: int = 4096
    edges: Edges = ()
    bins: Coarse = field(default=None, metadata=CHOSEN)  # type: ignore[assignment]
    takes_fixed_edges: ClassVar[bool] = True
    """Whether thresholds and the edges of figures are among its own. Not for a test, whose result they would move."""

    def laid_out(self, *layouts: Layout) -> Self:
        if not self.edges:
            return replace(self, bins=layouts[0].coarse(self.steps, fixed=self.takes_fixed_edges))
        return replace(self, bins=_of_edges(self.edges(layouts[0].outline) if callable(self.edges) else self.edges))

    @property
    def bin_count(self) -> int:
        """The number of bins, or before it is laid out a guess."""
        if self.bins:
            return len(self.bins.edges)
        return 50 if callable(self.edges) else len(self.edges) or self.steps

    def located(self, selection: Selection) -> Array:
        """Return each entry's bin, counted from that of NaN."""
        return selection.binned(self.value, self.bins)

    def finished(self, record: Record) -> Record:
        return {name: values[..., ::-1] for name, values in record.items()} | {"lowest": self.bins.lowest}


@dataclass(frozen=True, kw_only=True, eq=False)
class Histogram(CoarseRequest):
    """Σw and Σw² of a variable, or of a score under a variation that moves entries."""

    @property
    def size(self) -> int:
        return 16 * self.bin_count

    def start(self) -> bh.Histogram[Any]:
        return new_histogram(self.bin_count, bh.storage.Weight())

    def fill(self, sums: bh.Histogram[Any], selection: Selection, weights: Weights) -> None:
        add_weights(sums, self.located(selection), weights.values)

    def record(self, sums: bh.Histogram[Any]) -> Record:
        return {"weights": sums.view()["value"], "squares": sums.view()["variance"]}


@dataclass(frozen=True, kw_only=True, eq=False)
class _Rows(CoarseRequest):
    """A coarse histogram in each of several rows."""

    @property
    @abstractmethod
    def _shape(self) -> tuple[int, int]: ...

    @property
    @abstractmethod
    def _divided_by(self) -> Hashable: ...

    @abstractmethod
    def _rows(self, selection: Selection) -> Integers: ...

    def fill(self, sums: bh.Histogram[Any], selection: Selection, weights: Weights) -> None:
        rows = selection.remember(
            (type(self), self._divided_by), lambda: self._rows(selection).astype(np.int32, copy=False)
        )
        cells = rows * np.int32(self.bin_count)
        cells += self.located(selection)
        add_weights(sums, cells, weights.values)


@dataclass(frozen=True, kw_only=True, eq=False)
class Slices(_Rows):
    """Rows are the underflow, bins and overflow of another variable, and then the entries where it is NaN.

    If `variable_edges` is a rule, the variable's own axis is the second of the request's.
    """

    variable: Expression
    variable_edges: Edges

    def laid_out(self, *layouts: Layout) -> Self:
        edges = self.variable_edges(layouts[1].outline) if callable(self.variable_edges) else self.variable_edges
        return replace(self, bins=layouts[0].coarse(self.steps, near_points=True), variable_edges=edges)

    @property
    def working_bins(self) -> str:
        return digest(self.bins.edges)

    @property
    def _row_edges(self) -> tuple[float, ...]:
        return (0.0,) * 11 if callable(self.variable_edges) else self.variable_edges

    @property
    def _shape(self) -> tuple[int, int]:
        return len(self._row_edges) + 2, self.bin_count

    @property
    def _divided_by(self) -> Hashable:
        return self.variable, self.variable_edges

    @property
    def size(self) -> int:
        return 16 * self._shape[0] * self._shape[1]

    def start(self) -> bh.Histogram[Any]:
        return new_histogram(self._shape[0] * self._shape[1], bh.storage.Weight())

    def _rows(self, selection: Selection) -> Array:
        return bins_between(selection.values(self.variable), self._row_edges)

    def record(self, sums: bh.Histogram[Any]) -> Record:
        view = sums.view()
        return {"weights": view["value"].reshape(self._shape), "squares": view["variance"].reshape(self._shape)}

    def finished(self, record: Record) -> Record:
        lasting = np.isin(self.bins.edges, self.bins.lasting)[::-1]
        return {**super().finished(record), "edges": np.array(self._row_edges), "lasting": lasting}


@dataclass(frozen=True, kw_only=True, eq=False)
class Blocks(_Rows):
    """Rows are blocks of events, by a hash of their `identity`, so that chunks and workers have no say in them."""

    identity: Expression | None = None
    steps: int = 1024
    takes_fixed_edges = False

    @property
    def _shape(self) -> tuple[int, int]:
        return BLOCKS, self.bin_count

    @property
    def _divided_by(self) -> Hashable:
        return self.identity

    @property
    def size(self) -> int:
        return 8 * BLOCKS * self.bin_count

    def start(self) -> bh.Histogram[Any]:
        return new_histogram(BLOCKS * self.bin_count, bh.storage.Double())

    def _rows(self, selection: Selection) -> Array:
        return selection.event_hashes(self.identity) >> (65 - BLOCKS.bit_length())

    def record(self, sums: bh.Histogram[Any]) -> Record:
        return {"weights": np.asarray(sums.view()).reshape(self._shape)}
