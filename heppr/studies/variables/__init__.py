"""What do the variables look like? Their shapes, their ranking and their correlations."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from heppr.analysis.analysis import Analysis, Processes
from heppr.analysis.notices import Evidence, Finding, listed
from heppr.analysis.plan import Plan, Selected
from heppr.analysis.variable_bins import add_axis, edges_of, value_of
from heppr.expressions import Expression, as_score, binary
from heppr.report.rounding import round_estimate, round_number
from heppr.report.screen import only_named
from heppr.report.table import Named
from heppr.report.words import label_among
from heppr.store import keys
from heppr.store.keys import Score
from heppr.studies import Answers, Figures, Study
from heppr.studies.variables import tables
from heppr.studies.variables.requests import Pairs, Shape, VariableWidening
from heppr.studies.variables.results import PAIRS, SHAPE, correlated_scores, correlations_of, ranking_of, variables_of

_NEARLY_THE_SAME = 0.9

_EVENT_ENTRIES = 5000


def _request(plan: Plan) -> None:
    config = plan.config
    for selected in plan.each(Processes(config).simulated):
        members = {}
        for variable in config.variables:
            axis, plain = add_axis(plan, variable, selected.region), selected.formulas(variable.expression)
            shape = selected.request(
                Shape, value_of(plan, variable, selected.sample), variable=plain, edges=edges_of(variable)
            )
            plan.add(selected.key(SHAPE, axis.score), shape, selected.source, axis)
            if config.is_classification:
                widening = shape.like(
                    VariableWidening, variable=plain, identity=selected.identity, limit=_EVENT_ENTRIES
                )
                plan.add(selected.key(keys.WIDENING, axis.score), widening, selected.source)
            members[variable.name] = variable.name, plain, shape.value
        for name, score in _scores(plan, selected).items():
            # A prediction of each event may be compared with a target of each jet.
            own = binary("-", score, selected.formulas(config.target)) if config.target else score
            members.setdefault(name, (name, score, own))
        entry = value_of(plan, config.variables[0], selected.sample)
        pairs = selected.request(Pairs, entry, members=tuple(members.values()))
        plan.add(selected.key(PAIRS, Score()), pairs, selected.source)


def _region_results(analysis: Analysis) -> Mapping[str, Any]:
    return {"variables": variables_of(analysis) or None, "correlations": correlations_of(analysis) or None}


def _scores(plan: Plan, selected: Selected) -> dict[str, Expression]:
    """Return a sample's scores as the user wrote them, whichever side their signal is on."""
    config, formulas, found = plan.config, selected.formulas, {}
    for name, judgement in correlated_scores(plan.judgements).items():
        if any(process.name == selected.sample.process for process in judgement.processes):
            is_low = judgement.item.signal_is == "low"
            found[name] = (
                formulas.score(judgement.item.model_copy(update={"signal_is": "high"}))
                if is_low
                else judgement.value(formulas)
            )
    if config.target:
        found[config.target] = as_score(formulas(config.target))
    return found | {prediction.name: formulas.score(prediction) for prediction in config.predictions}


def _findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield the variable that separates most, and the pair that is nearest to being one variable."""
    ranked = ranking_of(analysis)
    unranked = [label_among(analysis.config.variables, name) for name in variables_of(analysis) if name not in ranked]
    if unranked:
        text = f"There are too few entries to measure the separation of {listed(unranked)}."
        yield Finding(text, 3, evidence=Evidence("variables"))
    if ranked:
        name, best = next(iter(ranked.items()))
        numbers = f"separation {round_number(best.separation, 3)}, AUC {round_estimate(best.auc)}"
        of_class = f", for {label_among(analysis.processes, best.signal)} against the rest" if best.signal else ""
        label = label_among(analysis.config.variables, name)
        subject = "Of the variables with enough entries, the one" if unranked else "The variable"
        text = f"{subject} with the highest separation by itself is {label}: {numbers}{of_class}."
        yield Finding(text, 3, evidence=Evidence("variables", ("variable",), (name,)))
    count, pairs = len(analysis.config.variables), []
    for role, found in correlations_of(analysis).items():
        names = list(map(Named, found.names, found.labels))
        for (row, column), value in found.pairs().items():
            if column < count and abs(value) >= _NEARLY_THE_SAME and not found.low_statistics:
                pairs.append((value, f"{names[row]} and {names[column]}", role))
    if pairs:
        value, both, role = max(pairs, key=lambda pair: abs(pair[0]))
        text = f"{both} have a correlation of {round_number(value, 3)} in {label_among(analysis.processes, role)}."
        yield Finding(text, 3, evidence=Evidence("correlations", ("correlations",), (role,)))


def _figures() -> Figures:
    from heppr.studies.variables import figures

    return Figures(kinds=figures.kinds, of_region=figures.sheets)


STUDY = Study(
    question="What do the variables look like?",
    is_asked=lambda config: bool(config.variables) and not config.lacks_background,
    request=_request,
    of_region=Answers(
        results=_region_results,
        findings=_findings,
        tables=tables.tables,
        sections=lambda analysis, by_name: only_named(by_name, "variables"),
    ),
    figures=_figures,
)
