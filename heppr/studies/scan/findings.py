"""What a scan says: the rejections at the chosen value, and what the highest of each would cost."""

from collections.abc import Iterator
from math import isfinite

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.analysis.unit import Unit
from heppr.columns import Booleans
from heppr.metrics.intervals import Estimate
from heppr.report.rounding import round_estimate
from heppr.report.words import evidence_of, label_among, subject_text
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
            yield from _trade(unit, scan, point)
            yield from _of_point(unit, scan, point)


def _well_measured(outcome: Outcome) -> list[str]:
    """Return the backgrounds of which enough entries pass."""
    rejections = outcome.inverse_background_efficiency
    return [name for name in rejections if isfinite(rejections[name].value) and not outcome.low_statistics[name]]


def _is_at_same_efficiency(point: ScannedPoint) -> Booleans:
    """For each step, whether its cut keeps as much signal as that at the chosen value."""
    return np.isclose(point.signal_efficiency.value, point.chosen.signal_efficiency.value, _SAME_EFFICIENCY, atol=0)


def _trade(unit: Unit, scan: ParameterScan, point: ScannedPoint) -> Iterator[Finding]:
    """Say what happens to each rejection from the first step to the last, of those where all of them are known."""
    rejections = point.inverse_background_efficiency
    is_known = np.all([np.isfinite(band.value) for band in rejections.values()], axis=0)
    steps = np.flatnonzero(_is_at_same_efficiency(point) & is_known).tolist()
    if len(steps) < 2:
        return
    first, last = sorted((steps[0], steps[-1]), key=scan.values.__getitem__)
    labels = {name: label_among(unit.background, name) for name in rejections}
    rising = [name for name, band in rejections.items() if band.low[last] > band.high[first]]
    falling = [name for name, band in rejections.items() if band.high[last] < band.low[first]]
    text = f"For {subject_text(unit)} at {point.name!r}, "
    if rising and falling:
        gained, lost = (" and ".join(labels[name] for name in names) for names in (rising, falling))
        text += f"a higher {scan.name} trades rejection of {lost} for rejection of {gained}: "
    changes = []
    for name, band in rejections.items():
        is_few = point.low_statistics[name][first] or point.low_statistics[name][last]
        doubt = " (low statistics)" if is_few else ""
        changes.append(f"of {labels[name]} from {_size(band[first])} to {_size(band[last])}{doubt}")
    text += f"going from {scan.name} = {scan.values[first]:.4g} to {scan.values[last]:.4g} takes the rejection 1/ε_b "
    evidence = evidence_of(unit, "scan", "scan", "scan_rejection", also=[*rejections, point.name])
    yield Finding(f"{text}{', and that '.join(changes)}.", 3 if unit.analysis.is_auxiliary else 2, evidence=evidence)


def _of_point(unit: Unit, scan: ParameterScan, point: ScannedPoint) -> Iterator[Finding]:
    subject = f"{subject_text(unit)} at {point.name!r}"
    rejections = [_rejection(unit, point.chosen, name) for name in point.inverse_background_efficiency]
    yield Finding(
        f"With {scan.name} = {scan.value:g}, {subject} rejects {' and '.join(rejections)}, as factors 1/ε_b.",
        3,
        evidence=evidence_of(unit, "scan", "scan", also=[*point.inverse_background_efficiency, point.name]),
    )
    for name in _well_measured(point.chosen):
        label, values = label_among(unit.background, name), point.inverse_background_efficiency[name].value
        is_few = np.array(point.low_statistics[name]) | ~np.isfinite(values)
        is_off = ~_is_at_same_efficiency(point)
        if (is_few | is_off).all():
            continue
        best = int(np.argmax(np.where(is_few | is_off, -np.inf, values)))
        text = f"In the scan of {subject}, the rejection 1/ε_b of {label} is highest "
        text += f"at {scan.name} = {scan.values[best]:.4g}"
        reasons = {f"too few entries of {label} pass": is_few & ~is_off, "no cut gives the same ε_s": is_off}
        skipped = [
            f"{_steps_text(scan, np.flatnonzero(steps).tolist())}, where {reason}"
            for reason, steps in reasons.items()
            if steps.any()
        ]
        if skipped:
            text += f", leaving out {', and '.join(skipped)}"
        changes = [_change(unit, point.chosen, point.at(best), other) for other in point.inverse_background_efficiency]
        evidence = evidence_of(unit, "scan", "scan_rejection", also=[name])
        yield Finding(f"{text}. There it rejects {' and '.join(changes)}.", 3, evidence=evidence)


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
