"""Is the score a probability? The signal's share of the entries, against what the score says that it is."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.studies import Answers, Figures, Study
from heppr.studies.calibration import findings, tables
from heppr.studies.calibration.requests import request
from heppr.studies.calibration.results import calibration_of, losses_of


def _region_results(analysis: Analysis) -> Mapping[str, Any]:
    losses = losses_of(analysis)
    return {"calibration": (losses if analysis.config.classifiers else losses.get("")) or None}


def _figures() -> Figures:
    from heppr.studies.calibration import figures

    return Figures(kinds=figures.kinds, of_unit=figures.unit_sheets)


STUDY = Study(
    question="Is the score a probability?",
    is_asked=lambda config: bool(config.calibration),
    request=request,
    of_unit=Answers(results=lambda unit: {"calibration": calibration_of(unit)}),
    of_region=Answers(
        results=_region_results, findings=findings.findings, tables=tables.tables, sections=tables.sections
    ),
    figures=_figures,
)
