"""What is compared with the data: each score and variable, and its bins, which only the simulation shapes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from heppr.analysis import variable_bins as variables
from heppr.analysis.analysis import Analysis, Processes
from heppr.analysis.blinding import conditions_of, single_tests
from heppr.analysis.formulas import Formulas, Value, formulas_of
from heppr.analysis.judgement import Judgement
from heppr.analysis.plan import Plan
from heppr.binning.design import Presample
from heppr.binning.drawn import round_edges
from heppr.binning.keys import to_scores
from heppr.columns import Floats
from heppr.config import Config, Sample, Variable
from heppr.config.plots import BinningConfig
from heppr.expressions import Expression, names
from heppr.fill.coarse import Edges
from heppr.results.observed import predicting
from heppr.store.keys import AxisKey, Score
from heppr.store.processes import Process


@dataclass(frozen=True)
class ScoreEdges:
    """The drawn edges of a score, from the outline of its oriented values.

    The last edge is the next number up, so that the last bin holds a score that saturates there.
    """

    sign: float
    scale: str
    bins: int | None
    given: tuple[float, ...]

    def __call__(self, outline: Presample) -> tuple[float, ...]:
        edges = self.given or self._automatic(self.sign * to_scores(outline.keys), np.abs(outline.weights))
        return (*edges[:-1], float(np.nextafter(edges[-1], np.inf)))

    def _automatic(self, values: Floats, shares: Floats) -> tuple[float, ...]:
        if self.scale == "linear":
            edges = round_edges(values, shares, self.bins)
            return edges[:-1] if not self.bins and values.max(initial=-np.inf) == edges[-2] else edges
        is_logit = self.scale == "logit"
        with np.errstate(divide="ignore", invalid="ignore"):
            spread = np.log(values) - (np.log1p(-values) if is_logit else 0)
        grown = np.exp(np.clip(round_edges(spread, shares, self.bins), -700, 36 if is_logit else 700))
        return tuple(np.unique(grown / (1 + grown) if is_logit else grown).tolist())


@dataclass(frozen=True)
class ComparedQuantity:
    """A score or a variable, with the processes that are drawn over the stack."""

    name: str
    score: Score
    signal: tuple[Process, ...]
    subject: Judgement | Variable
    binning: BinningConfig

    def value(self, plan: Plan, sample: Sample) -> Value:
        """Return it as the user wrote it, also where signal is low."""
        if isinstance(self.subject, Variable):
            return variables.value_of(plan, self.subject, sample)
        if self.subject.sign > 0:
            return self.subject.value
        return partial(Formulas.score, item=self.subject.item.model_copy(update={"signal_is": "high"}))

    def bins(self, plan: Plan, region: str) -> tuple[Edges, list[AxisKey]]:
        """Return its edges or their rule, and the axis that a rule takes them from."""
        if isinstance(self.subject, Variable):
            edges = variables.edges_of(self.subject)
            return edges, [variables.add_axis(plan, self.subject, region)] if callable(edges) else []
        rule = ScoreEdges(self.subject.sign, self.binning.scale, self.binning.bins, self.binning.chosen_edges())
        return rule, [AxisKey(self.score, region)]

    def edges(self, lowest: Floats) -> Floats:
        """Return the rising edges of a filled histogram."""
        edges = lowest[-3::-1].copy()
        if isinstance(self.subject, Judgement):
            edges[-1] = np.nextafter(edges[-1], -np.inf)
        return edges


def stacked(config: Config, processes: Processes) -> tuple[Process, ...]:
    """Return the processes whose sum is compared with the data, of which a stacked signal is the last."""
    chosen = config.agreement.stack_signal
    return predicting(processes) + tuple(signal for signal in processes.signal if chosen in (True, signal.name))


def compared_scores(config: Config, judgements: Sequence[Judgement]) -> dict[str, ComparedQuantity]:
    """Return each discriminant or class score, by name."""
    found: dict[str, ComparedQuantity] = {}
    variable_names = {variable.name for variable in config.variables}
    for judgement in judgements:
        if not judgement.is_pair:
            is_class, name = judgement.score.role == "class", str(judgement.score)
            if is_class and name in variable_names:
                name += " score"
            binning = config.plots.binning.get(judgement.binning_name) or BinningConfig()
            found[name] = ComparedQuantity(
                name, judgement.score, () if is_class else judgement.signal, judgement, binning
            )
    return found


def compared(config: Config, processes: Processes, judgements: Sequence[Judgement]) -> list[ComparedQuantity]:
    """Return each discriminant or class score, and then each variable."""
    found = compared_scores(config, judgements)
    for variable in config.variables:
        # A variable of a discriminant's name is that discriminant, and is shown once.
        if variable.name not in found or variable.edges or variable.bins:
            score = variables.score_of(variable)
            found[variable.name] = ComparedQuantity(variable.name, score, processes.signal, variable, BinningConfig())
    return list(found.values())


def is_blinded(analysis: Analysis, compared: ComparedQuantity) -> bool:
    """Return whether any test that hides a region's entries reads only columns that the quantity is made of."""
    formulas = formulas_of(analysis.config, analysis.processes[-1].samples[0].aliases, {})
    subject = compared.subject
    own = names(formulas(subject.expression) if isinstance(subject, Variable) else subject.value(formulas))
    tests = (test for condition in _conditions(analysis, formulas) for test in single_tests(condition))
    return any(names(test) and names(test) <= own for test in tests)


def _conditions(analysis: Analysis, formulas: Formulas) -> Iterator[Expression]:
    """Yield what hides entries of a region: any `blind`, and the cuts of another region that is all hidden."""
    config, sample = analysis.config, analysis.processes[-1].samples[0]
    own = conditions_of(config, analysis.region, sample)
    yield from (formulas.expanded(condition) for condition in own if condition is not None)
    for region in config.regions:
        further = [condition for condition in conditions_of(config, region.name, sample) if condition not in own]
        yield from (formulas.expanded(condition) for condition in further if condition is not None)
        if None in further:
            yield from map(formulas, region.cuts)
