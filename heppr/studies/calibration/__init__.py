"""Is the score a probability? The signal's share of the entries, against what the score says that it is."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from math import isnan
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_of
from heppr.analysis.notices import Finding
from heppr.metrics.calibration_error import P_VALUE_FLOOR
from heppr.report.rounding import round_number
from heppr.report.words import evidence_of, p_text, subject_text
from heppr.studies import Answers, Figures, Study
from heppr.studies.calibration import tables
from heppr.studies.calibration.requests import request
from heppr.studies.calibration.results import calibration_of, losses_of
from heppr.studies.calibration.tables import mix_text


def _region_results(analysis: Analysis) -> Mapping[str, Any]:
    losses = losses_of(analysis)
    return {"calibration": (losses if analysis.config.classifiers else losses.get("")) or None}


def _p_values(analysis: Analysis) -> list[float]:
    return [found.ece.p_value for found in map(calibration_of, analysis.shown) if found]


def _findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield a sentence for each score, with the mix of classes that it holds for."""
    claims = claims_of(analysis.job, _p_values)
    for unit in analysis.shown:
        found = calibration_of(unit)
        if not found or isnan(found.ece.p_value):
            continue
        share, error, floor = (
            round_number(value, 2).text() for value in (found.signal_share, found.ece.value, found.ece.floor)
        )
        is_off = claims.is_significant(found.ece.p_value)
        verdict = "is not calibrated" if is_off else "shows no significant miscalibration"
        yield Finding(
            f"{subject_text(unit, starts=True)} {verdict} "
            f"{mix_text(analysis)} (a signal share of {share}): its calibration error is {error}, where noise alone "
            f"gives {floor} ({p_text(found.ece.p_value, claims, P_VALUE_FLOOR)}).",
            1 if is_off else 2,
            evidence=evidence_of(unit, "calibration", "calibration"),
        )


def _figures() -> Figures:
    from heppr.studies.calibration import figures

    return Figures(kinds=figures.kinds, of_unit=figures.unit_sheets)


STUDY = Study(
    question="Is the score a probability?",
    is_asked=lambda config: bool(config.calibration),
    request=request,
    of_unit=Answers(results=lambda unit: {"calibration": calibration_of(unit)}),
    of_region=Answers(results=_region_results, findings=_findings, tables=tables.tables, sections=tables.sections),
    figures=_figures,
)
