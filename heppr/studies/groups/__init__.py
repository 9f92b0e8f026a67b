"""How much does it depend on the training? Several trainings of one classifier, as their median and range."""

from __future__ import annotations

from heppr.studies import Answers, Figures, Study
from heppr.studies.groups import findings, tables
from heppr.studies.groups.results import (
    groups_of,
)


def _figures() -> Figures:
    from heppr.studies.groups import figures

    return Figures(kinds=figures.kinds, of_signal=figures.signal_sheets)


STUDY = Study(
    question="How much does it depend on the training?",
    is_asked=lambda config: any(item.group for item in config.discriminants),
    of_region=Answers(
        results=lambda analysis: {"groups": groups_of(analysis)},
        findings=findings.findings,
        tables=tables.tables,
        sections=tables.sections,
    ),
    figures=_figures,
)
