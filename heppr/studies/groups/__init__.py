"""How much does it depend on the training? Several trainings of one classifier, as their median and range."""

from __future__ import annotations

from collections.abc import Iterator
from math import isnan

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Evidence, Finding
from heppr.report.columns import named
from heppr.report.rounding import round_estimate
from heppr.studies import Answers, Figures, Study
from heppr.studies.groups import tables
from heppr.studies.groups.results import groups_of


def _findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each group's medians, with the range of 68% of trainings."""
    groups = [candidate for candidate in groups_of(analysis) if len(candidate.members) > 1]
    # Of a scan, the highest parameter says most, and the others are details.
    last = max((candidate.parameter for candidate in groups if candidate.parameter is not None), default=None)
    for group in groups:
        most = group.max_significance_improvement
        text = f"The {len(group.members)} trainings of {group.name}"
        text += "" if group.parameter is None else f" at {group.parameter:g}"
        text += f" for {named(group.units[0].signal[0])}" if len(analysis.signal) > 1 else ""
        text += f" have a median AUC of {round_estimate(group.auc)}"
        if not isnan(most.value):
            text += f" and a median maximum significance improvement of {round_estimate(most)}"
            text += ", which the background's statistics limit" if most.at_guard else ""
        text += ". The ranges would hold 68% of further trainings, judged on the same entries."
        is_main = group.parameter in (None, last) and not analysis.is_auxiliary
        evidence = Evidence("groups", ("group_improvement",), (group.units[0].signal[0].name,))
        yield Finding(text, 1 if is_main else 3, evidence=evidence)


def _figures() -> Figures:
    from heppr.studies.groups import figures

    return Figures(kinds=figures.kinds, of_signal=figures.signal_sheets)


STUDY = Study(
    question="How much does it depend on the training?",
    is_asked=lambda config: any(item.group for item in config.discriminants),
    of_region=Answers(
        results=lambda analysis: {"groups": groups_of(analysis)},
        findings=_findings,
        tables=tables.tables,
        sections=tables.sections,
    ),
    figures=_figures,
)
