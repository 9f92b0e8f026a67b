"""Histograms of a few thousand bins at most: plain ones, and those in rows, such as blocks of events."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from math import prod
from typing import Any, ClassVar, Self, TypeAlias

import boost_histogram as bh
import numpy as np

from heppr.binning.design import Presample
from heppr.binning.layout import Coarse, Layout
from heppr.columns import Array
from heppr.digest import digest
from heppr.expressions import Expression
from heppr.fill.kernels.adding import add_weights, new_histogram
from heppr.fill.kernels.locating import bins_between
from heppr.fill.requests import CHOSEN, Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.metrics.jackknife import BLOCKS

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
    """A coarse histogram in each of several rows: Σw, and if it is `with_squares` also Σw²."""

    with_squares: bool = field(default=False, metadata=CHOSEN)

    @property
    @abstractmethod
    def _row_shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def _rows(self, selection: Selection) -> Array: ...

    @property
    def _shape(self) -> tuple[int, ...]:
        return *self._row_shape, self.bin_count

    @property
    def size(self) -> int:
        return (16 if self.with_squares else 8) * prod(self._shape)

    def start(self) -> bh.Histogram[Any]:
        return new_histogram(prod(self._shape), bh.storage.Weight() if self.with_squares else bh.storage.Double())

    def fill(self, sums: bh.Histogram[Any], selection: Selection, weights: Weights) -> None:
        cells = self._rows(selection) * np.int32(self.bin_count)
        cells += self.located(selection)
        add_weights(sums, cells, weights.values)

    def record(self, sums: bh.Histogram[Any]) -> Record:
        view = sums.view()
        if self.with_squares:
            return {"weights": view["value"].reshape(self._shape), "squares": view["variance"].reshape(self._shape)}
        return {"weights": np.asarray(view).reshape(self._shape)}


@dataclass(frozen=True, kw_only=True, eq=False)
class Blocks(_Rows):
    """Rows are blocks of events, by a hash of their `identity`, so that chunks and workers have no say in them."""

    identity: Expression | None = None
    steps: int = 1024
    takes_fixed_edges = False

    @property
    def _row_shape(self) -> tuple[int, ...]:
        return (BLOCKS,)

    def _rows(self, selection: Selection) -> Array:
        return selection.event_blocks(self.identity, BLOCKS)


@dataclass(frozen=True, kw_only=True, eq=False)
class _ByVariable(_Rows):
    """Rows are the underflow, bins and overflow of another variable, and then the entries where it is NaN.

    If `variable_edges` is a rule, the variable's own axis is the second of the request's.
    """

    variable: Expression
    variable_edges: Edges

    def laid_out(self, *layouts: Layout) -> Self:
        edges = self.variable_edges(layouts[1].outline) if callable(self.variable_edges) else self.variable_edges
        return replace(super().laid_out(*layouts), variable_edges=edges)

    @property
    def _row_edges(self) -> tuple[float, ...]:
        """The variable's edges, or before a rule has chosen them a guess at their number."""
        return (0.0,) * 11 if callable(self.variable_edges) else self.variable_edges

    @property
    def _row_shape(self) -> tuple[int, ...]:
        return (len(self._row_edges) + 2,)

    def _rows(self, selection: Selection) -> Array:
        def locate() -> Array:
            return bins_between(selection.values(self.variable), self._row_edges).astype(np.int32, copy=False)

        return selection.remember(("slices", self.variable, self._row_edges), locate)


@dataclass(frozen=True, kw_only=True, eq=False)
class Slices(_ByVariable):
    """Σw and Σw² by bin of a variable and by bin of the value. Near working points, those are the fine bins."""

    with_squares: bool = field(default=True, metadata=CHOSEN)

    def laid_out(self, *layouts: Layout) -> Self:
        return replace(super().laid_out(*layouts), bins=layouts[0].coarse(self.steps, near_points=True))

    @property
    def working_bins(self) -> str:
        return digest(self.bins.edges)

    def finished(self, record: Record) -> Record:
        lasting = np.isin(self.bins.edges, self.bins.lasting)[::-1]
        return {**super().finished(record), "edges": np.array(self._row_edges), "lasting": lasting}

    def in_blocks(self, identity: Expression | None, blocks: int, **more: Any) -> SlicedBlocks:
        """Return a request for the same slices in blocks of events."""
        same = {"variable": self.variable, "variable_edges": self.variable_edges}
        request: SlicedBlocks = self.like(SlicedBlocks, identity=identity, blocks=blocks, **same, **more)
        return request


@dataclass(frozen=True, kw_only=True, eq=False)
class SlicedBlocks(_ByVariable):
    """Sums by bin of a variable, by block of events and by bin of the value, for paired comparisons in each bin."""

    identity: Expression | None
    blocks: int = field(metadata=CHOSEN)
    takes_fixed_edges = False

    @property
    def _row_shape(self) -> tuple[int, ...]:
        return *super()._row_shape, self.blocks

    def _rows(self, selection: Selection) -> Array:
        slices, blocks = super()._rows(selection), selection.event_blocks(self.identity, self.blocks)
        key = "sliced blocks", self.variable, self._row_edges, self.identity, self.blocks
        return selection.remember(key, lambda: slices * np.int32(self.blocks) + blocks)
