"""Whether a working point is flat in a variable, and whether it sculpts the background's spectrum."""

from collections.abc import Iterator
from dataclasses import replace
from math import isfinite

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import Claims, claims_of
from heppr.analysis.notices import Finding
from heppr.analysis.unit import Unit
from heppr.metrics.names import METRICS
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.profiles import flatness_findings, flatness_of
from heppr.report.rounding import round_estimate, round_number
from heppr.report.table import Named
from heppr.report.words import evidence_of, p_text, spoken_of, subject_text
from heppr.studies.versus.results import Versus, VersusPoint, versus_of


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Speak of each score and variable once: of sculpting at any working point, and of flatness at the first."""
    sculpting, flatness = claims_of(analysis.job, _sculpting_p_values), claims_of(analysis.job, _flatness_p_values)
    for unit, name, found in _with_variables(analysis):
        subject, variable = subject_text(unit), Named(name, found.variable.label)
        point, metric = found.points[0], _flat_metric(found.points[0])
        what = f"At {point.name!r}, the {METRICS[metric].symbol} of {subject}"
        spectra = evidence_of(unit, "sculpting", "sculpting", also=[name])
        # No figure has ε_b in bins, so the rejection shows it.
        kind = "versus_efficiency" if metric == "signal_efficiency" else "versus_rejection"
        in_bins = evidence_of(unit, "versus", kind, also=[name, point.name])
        own = [replace(finding, evidence=spectra) for finding in _sculpting(subject, found, variable, sculpting)]
        own += flatness_findings(what, point.fixed.by_metric[metric], flatness, in_bins)
        yield from (replace(finding, rank=3) if unit.judgement.is_detail else finding for finding in own)
    yield from _turn_ons(analysis)


def _with_variables(analysis: Analysis) -> Iterator[tuple[Unit, str, Versus]]:
    """Yield each score with each variable."""
    for unit in spoken_of(analysis):
        yield from ((unit, name, found) for name, found in versus_of(unit).items() if found.points)


def _flat_metric(point: VersusPoint) -> str:
    """Against one threshold, the efficiency that defines the point is the one that users expect to be flat."""
    return point.held if point.is_own else "signal_efficiency"


def _sculpting_p_values(analysis: Analysis) -> list[float]:
    return [point.jensen_shannon.p_value for _, _, found in _with_variables(analysis) for point in found.points]


def _flatness_p_values(analysis: Analysis) -> list[float]:
    points = [found.points[0] for _, _, found in _with_variables(analysis)]
    return [flatness_of(point.fixed.by_metric[_flat_metric(point)]).p_value for point in points]


def _sculpting(subject: str, found: Versus, variable: Named, claims: Claims) -> Iterator[Finding]:
    tested = [point for point in found.points if isfinite(point.jensen_shannon.p_value)]
    if not tested:
        return
    worst = min(tested, key=lambda point: (point.jensen_shannon.p_value, -point.jensen_shannon.value))
    divergence = worst.jensen_shannon
    numbers = (
        f"at {worst.name!r} the Jensen-Shannon divergence is {round_number(divergence.value, 3)}, where noise "
        f"gives {round_number(divergence.floor, 2)} ({p_text(divergence.p_value, claims, P_VALUE_FLOOR)})"
    )
    if claims.is_significant(divergence.p_value):
        yield Finding(f"Cuts on {subject} sculpt the background's spectrum in {variable}: {numbers}.", 1)
        return
    text = f"Cuts on {subject} show no significant sculpting in {variable}: {numbers}."
    if len(tested) < len(found.points):
        text += f" Only {len(tested)} of the {len(found.points)} working points could be tested."
    yield Finding(text, 2)


def _turn_ons(analysis: Analysis) -> Iterator[Finding]:
    """Say where each score's first working point turns on, in each ``signal_only`` variable."""
    for unit in analysis.shown:
        for name, found in versus_of(unit, signal_only=True).items():
            if not found.points:
                continue
            point = found.points[0]
            levels = {"50%": point.turn_on.half, "95%": point.turn_on.ninety_five}
            parts = [f"{level} at {round_estimate(at)}" for level, at in levels.items() if isfinite(at.value)]
            if parts:
                what = f"the ε_s of {subject_text(unit)} at {point.name!r}"
                text = f"Against {Named(name, found.variable.label)}, {what} first reaches {' and '.join(parts)}."
                evidence = evidence_of(unit, "turn_on", "turn_on", also=[name, point.name])
                yield Finding(text, 3 if unit.judgement.is_detail else 2, evidence=evidence)
