"""The cells of one or two variables: what each sample has in them, and a factor for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from heppr.columns import Array, Floats, Integers
from heppr.digest import digest
from heppr.expressions import Expression
from heppr.fill.requests import Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.remember import cached_property

Edges = tuple[tuple[float, ...], ...]

_FEW_EDGES = 60


def shape_of(edges: Edges) -> tuple[int, ...]:
    """Return the cells along each variable: its underflow, bins and overflow, and then NaN."""
    return tuple(len(axis) + 2 for axis in edges)


def cells_of(columns: Sequence[Array], edges: Edges) -> Integers:
    """Return the flat number of each entry's cell."""
    cells = np.zeros(len(columns[0]), np.int64)
    for values, own, size in zip(columns, edges, shape_of(edges), strict=True):
        rows: Array = np.isnan(values).view(np.uint8) * np.uint8(size - 1)
        if len(own) > _FEW_EDGES:
            rows = np.where(rows, rows, np.searchsorted(own, values, side="right"))
        else:
            for edge in own:
                rows += (values >= edge).view(np.uint8)
        cells *= size
        cells += rows
    return cells


@dataclass(frozen=True, kw_only=True, eq=False)
class Spectrum(Request):
    """Σw and Σw² in each cell."""

    variables: tuple[Expression, ...]
    edges: Edges

    @property
    def size(self) -> int:
        return 16 * prod(shape_of(self.edges))

    def start(self) -> Floats:
        return np.zeros((2, prod(shape_of(self.edges))))

    def fill(self, sums: Floats, selection: Selection, weights: Weights) -> None:
        cells = cells_of([selection.values(variable) for variable in self.variables], self.edges)
        sums[0] += np.bincount(cells, weights.values, sums.shape[1])
        sums[1] += np.bincount(cells, np.square(weights.values), sums.shape[1])

    def record(self, sums: Floats) -> Record:
        return dict(zip(("weights", "squares"), sums.reshape(2, *shape_of(self.edges)), strict=True))


@dataclass(frozen=True, eq=False)
class Factors:
    """Provides the factor of each entry's cell."""

    edges: Edges
    values: Floats
    name: str = "reweight"

    @cached_property
    def fingerprint(self) -> str:
        """Text that changes with any edge or factor."""
        return digest(self.edges, self.values)

    def predict(self, columns: Sequence[Array], /) -> Array:
        """Look the factors up."""
        return self.values.take(cells_of(columns, self.edges))
