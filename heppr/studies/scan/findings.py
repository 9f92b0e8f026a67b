"""What a scan says: the rejections at the chosen value, and what the highest of each would cost."""

from collections.abc import Iterator
from math import isfinite

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.analysis.unit import Unit
from heppr.metrics.intervals import Estimate
from heppr.report.rounding import round_estimate
from heppr.report.words import label_among, subject_text
from heppr.studies.scan.results import Outcome, ParameterScan, ScannedPoint, scan_of

_SAME_EFFICIENCY = 0.02


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Speak of each scan at its first signal efficiency where a background has enough entries."""
    for unit in analysis.shown:
        if not (scan := scan_of(unit)):
            continue
        # At a fixed threshold the signal moves too, so a higher rejection is no gain.
        points = [point for point in scan.working_points if point.request.signal_efficiency is not None]
        if point := next((point for point in points if _well_measured(point.chosen)), None):
            yield from _of_point(unit, scan, point)


def _well_measured(outcome: Outcome) -> list[str]:
    """Return the backgrounds of which enough entries pass."""
    rejections = outcome.inverse_background_efficiency
    return [name for name in rejections if isfinite(rejections[name].value) and not outcome.low_statistics[name]]


def _of_point(unit: Unit, scan: ParameterScan, point: ScannedPoint) -> Iterator[Finding]:
    subject = f"{subject_text(unit)} at {point.name!r}"
    rejections = [_rejection(unit, point.chosen, name) for name in point.inverse_background_efficiency]
    yield Finding(f"With {scan.name} = {scan.value:g}, {subject} rejects {' and '.join(rejections)}.", 3)
    for name in _well_measured(point.chosen):
        label, values = label_among(unit.background, name), point.inverse_background_efficiency[name].value
        is_few = np.array(point.low_statistics[name]) | ~np.isfinite(values)
        efficiency = point.signal_efficiency.value
        is_off = ~np.isclose(efficiency, point.chosen.signal_efficiency.value, rtol=_SAME_EFFICIENCY, atol=0)
        if (is_few | is_off).all():
            continue
        best = int(np.argmax(np.where(is_few | is_off, -np.inf, values)))
        text = f"In the scan of {subject}, the rejection of {label} is highest at {scan.name} = {scan.values[best]:.4g}"
        reasons = {f"too few entries of {label} pass": is_few & ~is_off, "no cut gives the same ε_s": is_off}
        skipped = [
            f"{_steps_text(scan, np.flatnonzero(steps).tolist())}, where {reason}"
            for reason, steps in reasons.items()
            if steps.any()
        ]
        if skipped:
            text += f", leaving out {', and '.join(skipped)}"
        changes = [_change(unit, point.chosen, point.at(best), other) for other in point.inverse_background_efficiency]
        yield Finding(f"{text}. There it rejects {' and '.join(changes)}.", 3)


def _rejection(unit: Unit, outcome: Outcome, name: str, change: str = "") -> str:
    text = f"{label_among(unit.background, name)} by {_size(outcome.inverse_background_efficiency[name])}"
    remarks = [change] if change else []
    if outcome.low_statistics[name]:
        remarks.append("low statistics")
    return f"{text} ({', '.join(remarks)})" if remarks else text


def _size(rejection: Estimate) -> str:
    rounded = round_estimate(rejection)
    return rounded.text() if rounded.relation or isfinite(rejection.value) else "an unknown factor"


def _change(unit: Unit, chosen: Outcome, other: Outcome, name: str) -> str:
    """Give a background's rejection at another step, and how far that is from the one at the chosen value."""
    before, after = (outcome.inverse_background_efficiency[name].value for outcome in (chosen, other))
    if not (0 < before < np.inf and 0 < after < np.inf):
        return _rejection(unit, other, name)
    percent = round(100 * (after / before - 1))
    change = f"{abs(percent)}% {'more' if percent > 0 else 'less'}" if percent else "about the same"
    return _rejection(unit, other, name, change)


def _steps_text(scan: ParameterScan, steps: list[int]) -> str:
    """Name some steps by their values, with each run of neighbours as a range."""
    runs = np.split(np.array(steps), np.flatnonzero(np.diff(steps) > 1) + 1)
    ranges = [" to ".join(dict.fromkeys(f"{scan.values[end]:.4g}" for end in (run[0], run[-1]))) for run in runs]
    return f"{len(steps)} of the {len(scan.values)} steps ({', '.join(ranges)})"
