"""What is filled of the variables: each one's shape, and the sums of all pairs."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from heppr.binning.design import design_axis
from heppr.binning.keys import to_keys
from heppr.binning.layout import Coarse, Layout
from heppr.columns import Array, Floats
from heppr.digest import digest
from heppr.expressions import Expression, fingerprint, names
from heppr.fill.coarse import Edges, Histogram
from heppr.fill.requests import CHOSEN, Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.fill.subsample import Widening
from heppr.metrics.correlation import PairSums
from heppr.remember import cached, cached_property

_STEPS = 2048


@cached
def _bins_of(layout: Layout, given: Edges) -> tuple[Coarse, tuple[float, ...]]:
    """Return bins of about equal weight that also end at the drawn edges, and those edges."""
    outline = layout.outline
    edges = given(outline) if callable(given) else given
    # An axis finds a bin without bisection.
    axis = design_axis(signal=[outline], background=[], areas=False, focus=[], edges=edges)
    first = axis.first_keys
    holding = np.searchsorted(first, outline.quantiles(np.linspace(0, 1, _STEPS)), side="right") - 1
    # A value that many entries share gets a bin to itself.
    following = np.minimum(holding[1:][holding[1:] == holding[:-1]] + 1, len(first) - 1)
    keys = np.unique(np.concatenate([first[:2], first[holding], first[following], to_keys(np.array(edges))]))
    return Coarse(replace(axis, track=False), keys, keys), edges


@dataclass(frozen=True, kw_only=True, eq=False)
class Shape(Histogram):
    """A variable in bins that serve its AUC. ``cuts`` says how many of them lie above each of the ``edges``.

    `value` only says what an entry is, so that stored sums still serve a configuration with other scores.
    """

    variable: Expression
    value: Expression = field(metadata=CHOSEN)
    drawn: tuple[float, ...] = field(default=(), metadata=CHOSEN)

    def laid_out(self, *layouts: Layout) -> Self:
        bins, drawn = _bins_of(layouts[0], self.edges)
        return replace(self, bins=bins, drawn=drawn)

    @property
    def bin_count(self) -> int:
        return len(self.bins.edges) if self.bins else _STEPS

    def located(self, selection: Selection) -> Array:
        return selection.binned(self.variable, self.bins)

    def finished(self, record: Record) -> Record:
        edges = np.array(self.drawn, dtype=np.float64)
        cuts = self.bin_count - np.searchsorted(self.bins.edges, to_keys(edges))
        return {name: values[::-1] for name, values in record.items()} | {"edges": edges, "cuts": cuts}


@dataclass(frozen=True, kw_only=True, eq=False)
class VariableWidening(Widening):
    """The widening of `variable`, of which `value` is a copy for each entry."""

    variable: Expression
    value: Expression = field(metadata=CHOSEN)


@dataclass(frozen=True, kw_only=True, eq=False)
class Pairs(Request):
    """The `PairSums` of some columns, each of which has a name, an expression, and one that says what its entries are.

    A column of events is carried to the objects of its partner. Objects of different collections make no pairs.
    """

    value: Expression = field(metadata=CHOSEN)
    members: tuple[tuple[str, Expression, Expression], ...] = field(metadata=CHOSEN)

    @cached_property
    def expressions(self) -> tuple[Expression, ...]:
        """Those that have a value for each entry of `value`, which the members need not."""
        return tuple(expression for expression in (self.cut, self.weight, self.value) if expression is not None)

    @cached_property
    def columns(self) -> frozenset[str]:
        return frozenset().union(*map(names, self._all))

    @cached_property
    def uses_position(self) -> bool:
        return any(expression.uses_position for expression in self._all)

    @property
    def _all(self) -> list[Expression]:
        return [*self.expressions, *(entry for _, _, entry in self.members)]

    @property
    def rows(self) -> dict[str, str]:
        return {f"expression of {name!r}": digest(fingerprint(value)) for name, value, _ in self.members}

    @property
    def size(self) -> int:
        return 32 * len(self.members) ** 2

    def start(self) -> list[PairSums]:
        return [PairSums.empty(len(self.members))]

    def fill(self, sums: list[PairSums], selection: Selection, weights: Weights) -> None:
        selections = [selection.block.select(self.cut, entry) for _, _, entry in self.members]
        of_events = np.array([selected.objects is None for selected in selections])
        for one in dict.fromkeys(selections):
            own = np.array([selected is one for selected in selections])
            rows = np.flatnonzero(own | of_events)
            columns: list[Floats] = [one.values(self.members[row][1]) for row in rows]
            found = PairSums.of(columns, one.weights(self.weight).values)
            sums[0] += found.scaled(1.0 * (own[rows, None] | own[rows])).placed(rows, len(own))

    def record(self, sums: list[PairSums]) -> Record:
        return vars(sums[0])

    def merged(self, first: Record, second: Record) -> Record:
        return vars(PairSums(**first) + PairSums(**second))

    def finished(self, record: Record) -> Record:
        return {**record, "names": np.array([name for name, _, _ in self.members])}
