"""The out-of-fold score by fold, alone and beside the score of a model that trained on the entry."""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

import boost_histogram as bh
import numpy as np

from heppr.columns import Array
from heppr.expressions import Expression
from heppr.fill.coarse import CoarseRequest
from heppr.fill.kernels.adding import add_weights, new_histogram
from heppr.fill.requests import Record
from heppr.fill.selection import Selection, Weights

_BLOCKS = 64


@dataclass(frozen=True, kw_only=True, eq=False)
class _OfFolds(CoarseRequest):
    index: Expression
    folds: int
    takes_fixed_edges = False

    def fold_of(self, selection: Selection) -> Array:
        """Return each entry's fold."""
        return selection.remember(("fold", self.index), lambda: selection.values(self.index).astype(np.int32))


@dataclass(frozen=True, kw_only=True, eq=False)
class ByFold(_OfFolds):
    """Σw and Σw², with a row for each fold."""

    @property
    def size(self) -> int:
        """The bytes of its sums: two floats, Σw and Σw², for each fold and bin."""
        return 2 * 8 * self.folds * self.bin_count

    def start(self) -> bh.Histogram[Any]:
        return new_histogram(self.folds * self.bin_count, bh.storage.Weight())

    def fill(self, sums: bh.Histogram[Any], selection: Selection, weights: Weights) -> None:
        add_weights(sums, self.fold_of(selection) * self.bin_count + self.located(selection), weights.values)

    def record(self, sums: bh.Histogram[Any]) -> Record:
        view = sums.view().reshape(self.folds, -1)
        return {"weights": view["value"], "squares": view["variance"]}


@dataclass(frozen=True, kw_only=True, eq=False)
class Paired(_OfFolds):
    """Σw by `value` and then by `trained`, each by block of events and by fold."""

    trained: Expression
    identity: Expression | None = None
    steps: int = 128

    @property
    def _shape(self) -> tuple[int, ...]:
        return 2, _BLOCKS, self.folds, self.bin_count

    @property
    def size(self) -> int:
        return 8 * prod(self._shape)

    def start(self) -> bh.Histogram[Any]:
        return new_histogram(prod(self._shape), bh.storage.Double())

    def fill(self, sums: bh.Histogram[Any], selection: Selection, weights: Weights) -> None:
        blocks = selection.event_blocks(self.identity, _BLOCKS)
        rows = (blocks * self.folds + self.fold_of(selection)) * self.bin_count
        trained = selection.binned(self.trained, self.bins)
        add_weights(sums, rows + self.located(selection), weights.values)
        add_weights(sums, rows + trained + prod(self._shape[1:]), weights.values)

    def record(self, sums: bh.Histogram[Any]) -> Record:
        return {"weights": np.asarray(sums.view()).reshape(self._shape)}
