"""How much does it depend on the training? Several trainings of one classifier, as their median and range."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.studies import Answers, Figures, Study
from heppr.studies.groups import findings, tables
from heppr.studies.groups.results import (
    groups_of,
)


def _region_results(analysis: Analysis) -> Mapping[str, Any]:
    return {"groups": groups_of(analysis)}


def _figures() -> Figures:
    from heppr.studies.groups import figures

    return Figures(kinds=figures.kinds, of_signal=figures.signal_sheets)


STUDY = Study(
    question="How much does it depend on the training?",
    is_asked=lambda config: any(item.group for item in config.discriminants),
    of_region=Answers(
        results=_region_results, findings=findings.findings, tables=tables.tables, sections=tables.sections
    ),
    figures=_figures,
)
