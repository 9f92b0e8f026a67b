"""A score in bins of a variable and in blocks of events at once, for paired comparisons within each bin."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import boost_histogram as bh
import numpy as np

from heppr.columns import Array
from heppr.expressions import Expression
from heppr.fill.coarse import CoarseRequest
from heppr.fill.kernels.adding import add_weights, new_histogram
from heppr.fill.kernels.locating import bins_between
from heppr.fill.requests import Record
from heppr.fill.selection import Selection, Weights

SLICED_BLOCKS = "sliced blocks"


@dataclass(frozen=True, kw_only=True, eq=False)
class SlicedBlocks(CoarseRequest):
    """Σw, and if asked Σw², by bin of the variable, by block of events and by bin of the value.

    The variable's bins are its underflow, those between its edges, its overflow and NaN. `blocks` is a power of two.
    """

    variable: Expression
    variable_edges: tuple[float, ...]
    blocks: int
    identity: Expression | None = None
    with_squares: bool = False
    takes_fixed_edges = False

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(self.variable_edges) + 2, self.blocks, self.bin_count

    @property
    def size(self) -> int:
        return 8 * (1 + self.with_squares) * int(np.prod(self._shape))

    def start(self) -> bh.Histogram[Any]:
        storage = bh.storage.Weight() if self.with_squares else bh.storage.Double()
        return new_histogram(int(np.prod(self._shape)), storage)

    def fill(self, sums: bh.Histogram[Any], selection: Selection, weights: Weights) -> None:
        def rows() -> Array:
            bins = bins_between(selection.values(self.variable), self.variable_edges)
            blocks = selection.event_hashes(self.identity) >> (65 - self.blocks.bit_length())
            return bins * np.int32(self.blocks) + blocks.astype(np.int32)

        divided_by = (SlicedBlocks, self.variable, self.variable_edges, self.blocks, self.identity)
        cells = selection.remember(divided_by, rows) * np.int32(self.bin_count)
        cells += self.located(selection)
        add_weights(sums, cells, weights.values)

    def record(self, sums: bh.Histogram[Any]) -> Record:
        view = sums.view()
        if self.with_squares:
            return {"weights": view["value"].reshape(self._shape), "squares": view["variance"].reshape(self._shape)}
        return {"weights": np.asarray(view).reshape(self._shape)}
