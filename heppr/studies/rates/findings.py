"""The rates in words."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.report.rounding import round_estimate
from heppr.report.words import evidence_of, subject_text
from heppr.results.performance import PointResult, points_of

_FEW = 3


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each score's first working points."""
    for unit in analysis.shown:
        parts = [_point_text(result) for result in points_of(unit) if result.point.exists]
        if parts:
            is_detail = unit.judgement.is_detail or analysis.is_auxiliary
            yield Finding(
                f"{subject_text(unit)} gives {'; '.join(parts[:_FEW])}.",
                3 if is_detail else 1,
                evidence=evidence_of(unit, "rates", "rate"),
            )


def _point_text(result: PointResult) -> str:
    efficiency, rate = (round_estimate(result.metrics[name]).text() for name in ("signal_efficiency", "rate"))
    doubt = " (low statistics)" if result.low_statistics else ""
    return f"ε_s = {efficiency} and {rate} kHz at {result.name!r}{doubt}"
