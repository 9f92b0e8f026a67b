"""The streamed sums of a regression."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from heppr.binning.layout import Layout
from heppr.columns import Floats
from heppr.expressions import Expression
from heppr.fill.requests import CHOSEN, DESCRIBES, Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.fill.subsample import Subsample, Widening
from heppr.metrics.jackknife import BLOCKS
from heppr.metrics.regression import FEATURES, event_products, feature_sums, quartile_widening

_MEND = "Regression needs finite values: remove such entries with a cut."


@dataclass(frozen=True, kw_only=True, eq=False)
class MomentSums(Request):
    """Σw·f and Σw²·f·fᵀ of the features of a residual and its target, which are its two axes."""

    target: Expression
    prediction: str = field(default="", metadata=DESCRIBES)
    pivots: tuple[float, float] = field(default=(0, 0), metadata=CHOSEN)

    def laid_out(self, *layouts: Layout) -> Self:
        return replace(self, pivots=(float(layouts[0].pivot), float(layouts[1].pivot)))

    def start(self) -> dict[str, Floats]:
        return {"sums": np.zeros(FEATURES), "products": np.zeros((FEATURES, FEATURES))}

    @property
    def batch_key(self) -> Hashable:
        return self.weight, self.target, self.pivots[1]

    def fill(self, sums: dict[str, Floats], selection: Selection, weights: Weights) -> None:
        self.fill_together([(self, sums)], selection, weights)

    @classmethod
    def fill_together(cls, filled: Sequence[tuple[Self, Any]], selection: Selection, weights: Weights) -> None:
        first = filled[0][0]
        target = selection.values(first.target)
        residuals = [(selection.values(request.value), request.pivots[0]) for request, _ in filled]
        with np.errstate(invalid="ignore"):
            found = feature_sums(residuals, (target, first.pivots[1]), weights.values)
        for (request, sums), (residual, _), own, products in zip(filled, residuals, *found, strict=True):
            if not np.isfinite(own).all():
                selection.require_finite(target, f"The target '{first.target}'", _MEND)
                selection.require_finite(residual, f"The prediction {request.prediction!r}", _MEND)
            sums["sums"] += own
            sums["products"] += products

    def record(self, sums: dict[str, Floats]) -> Record:
        return sums

    def finished(self, record: Record) -> Record:
        return {**record, "pivots": np.array(self.pivots)}


@dataclass(frozen=True, kw_only=True, eq=False)
class SpreadWidening(Widening):
    """By how much shared events widen the variances of a residual or a response.

    That of a residual has the target under `more`, and the same two axes as its `MomentSums`.
    """

    pivots: tuple[float, ...] = field(default=(), metadata=CHOSEN)

    def laid_out(self, *layouts: Layout) -> Self:
        return replace(self, pivots=tuple(float(layout.pivot) for layout in layouts))

    def finished(self, record: Record) -> Record:
        if not (found := dict(super().finished(record))):
            return found
        ordered = Subsample.finished(self, record)
        values, weights = ordered["values"], ordered["weights"]
        event = np.unique(ordered["events"], return_inverse=True)[1]
        found["quartiles"] = quartile_widening(values[0], weights, event)
        if self.more:
            residual, target = zip(values, self.pivots, strict=True)
            found["products"] = event_products(residual, target, weights, event)
        return found


@dataclass(frozen=True, kw_only=True, eq=False)
class BlockErrors(Request):
    """Σw, Σw·e² and Σw·|e| of a residual, in each block of events."""

    identity: Expression | None
    prediction: str = field(default="", metadata=DESCRIBES)

    def start(self) -> Floats:
        return np.zeros((3, BLOCKS))

    def fill(self, sums: Floats, selection: Selection, weights: Weights) -> None:
        error, blocks = np.abs(selection.values(self.value)), selection.event_blocks(self.identity, BLOCKS)
        selection.require_finite(error, f"The residual of {self.prediction!r}", _MEND)
        for row, power in zip(sums, (0, 2, 1), strict=True):
            row += np.bincount(blocks, weights.values * error**power, BLOCKS)

    def record(self, sums: Floats) -> Record:
        return {"sums": sums}


@dataclass(frozen=True, kw_only=True, eq=False)
class Centres(Request):
    """Σw and Σw·x of a variable in each of its bins."""

    variable: Expression
    variable_edges: tuple[float, ...]

    def start(self) -> Floats:
        return np.zeros((2, len(self.variable_edges) - 1))

    def fill(self, sums: Floats, selection: Selection, weights: Weights) -> None:
        values, edges = selection.values(self.variable), self.variable_edges
        inside = np.flatnonzero((values >= edges[0]) & (values < edges[-1]))
        values, own = values.take(inside), weights.values.take(inside)
        rows = np.searchsorted(edges[1:], values, side="right")
        sums += [np.bincount(rows, terms, len(edges) - 1) for terms in (own, own * values)]

    def record(self, sums: Floats) -> Record:
        return {"sums": sums}
