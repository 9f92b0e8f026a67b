"""Whether a score is calibrated, in words."""

from collections.abc import Iterator
from math import isnan

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_of
from heppr.analysis.notices import Finding
from heppr.metrics.calibration_error import P_VALUE_FLOOR
from heppr.report.rounding import round_number
from heppr.report.words import evidence_of, p_text, subject_text
from heppr.studies.calibration.results import calibration_of
from heppr.studies.calibration.tables import mix_text


def _p_values(analysis: Analysis) -> list[float]:
    return [found.ece.p_value for found in map(calibration_of, analysis.shown) if found]


def findings(analysis: Analysis) -> Iterator[Finding]:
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
