"""The axis of a variable, and the edges in which it is drawn."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from heppr.analysis.analysis import Processes
from heppr.analysis.formulas import Formulas, Value
from heppr.analysis.plan import AxisSpec, Plan
from heppr.binning.design import Presample
from heppr.binning.drawn import round_edges
from heppr.binning.keys import to_scores
from heppr.config import Sample, Variable
from heppr.expressions import Expression, binary, call
from heppr.fill.coarse import Edges
from heppr.fill.requests import CHOSEN, Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.remember import cached
from heppr.store.keys import AxisKey, Score

OUTLINE = "outline"


@dataclass(frozen=True)
class RoundEdges:
    """Round edges over the bulk of an outline: `bins` of them, or else as many as suit its entries."""

    bins: int | None = None

    def __call__(self, outline: Presample) -> tuple[float, ...]:
        return round_edges(to_scores(outline.keys), np.abs(outline.weights), self.bins)


@dataclass(frozen=True, kw_only=True, eq=False)
class Outline(Request):
    """Fills nothing. Its presample is what the edges of `variable` are chosen from."""

    variable: Expression
    value: Expression = field(metadata=CHOSEN)

    def start(self) -> None:
        return None

    def fill(self, sums: None, selection: Selection, weights: Weights) -> None:
        pass

    def record(self, sums: None) -> Record:
        return {}


def score_of(variable: Variable) -> Score:
    """Return the name under which a variable's sums are kept."""
    return Score("variable", variable.name)


def edges_of(variable: Variable) -> Edges:
    """Return the given edges, or the rule that chooses them from the variable's axis."""
    return variable.edges or RoundEdges(variable.bins)


def value_of(plan: Plan, variable: Variable, sample: Sample) -> Value:
    """Return a variable for each of a sample's entries. Where those are objects, each has its event's value."""
    counted = plan.counted.get(sample.name) or plan.counted[plan.config.all_samples[0].name]
    return partial(for_each_entry, text=variable.expression, entry=counted[min(counted)])


def for_each_entry(formulas: Formulas, text: str, entry: Value) -> Expression:
    """Return an expression with a value for each of another's entries."""
    return call("where", _condition_on(formulas, entry), formulas(text), formulas(text))


@cached
def _condition_on(formulas: Formulas, entry: Value) -> Expression:
    """Return a condition that has as many values as `entry`. A score is slow to expand, and every variable needs it."""
    return binary("==", entry(formulas), entry(formulas))


def add_axis(plan: Plan, variable: Variable, region: str) -> AxisKey:
    """Return a variable's axis, having added it if it is new. Only simulation shapes it."""
    axis = AxisKey(score_of(variable), region)
    if axis not in plan.axes:
        processes = Processes(plan.config)
        signal = frozenset(
            sample.name for process in processes.signal or processes.simulated for sample in process.samples
        )
        # Only the layout's outline is used, so it needs no fine bins.
        plan.axes[axis] = AxisSpec(signal, areas=False, values=(0.0,))
        for sample in plan.config.all_samples:
            selected = plan.selected(sample, region)
            plain = selected.formulas(variable.expression)
            request = selected.request(Outline, value_of(plan, variable, sample), variable=plain)
            plan.add(selected.key(OUTLINE, axis.score), request, selected.source, axis, shapes=True)
    return axis
