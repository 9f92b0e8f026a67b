"""A scan's rejections: against each other, and against the parameter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.drawing.catalogue import BINARY, Kind, Sheet, kinds_for, points_wanted
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.panel import Artists, Look, Panel, exactly
from heppr.drawing.series import Series, Sources, class_title, gather, metric_title, point_label, single
from heppr.drawing.text import label_of, number
from heppr.errors import DataError, require_known, suggest
from heppr.metrics.intervals import Band, Estimate
from heppr.studies.scan.results import INVERSE, ParameterScan, ScannedPoint, scan_of

kinds = kinds_for(
    BINARY,
    scan=Kind("One background's rejection 1/ε_b against another's, along the scan"),
    scan_rejection=Kind("Background rejection 1/ε_b against the scanned parameter"),
    scan_efficiency=Kind("Signal efficiency against the scanned parameter"),
)


def _drawn(unit: Unit, kind: str) -> list[ScannedPoint]:
    scan = scan_of(unit)
    return _named(scan, points_wanted(unit.config, kind)) if scan else []


def _named(scan: ParameterScan, names: Sequence[str] | None) -> list[ScannedPoint]:
    return [point for point in scan.working_points if names is None or point.name in names]


def signal_sheets(members: list[Unit]) -> Iterator[Sheet]:
    """Yield the figures that show all scores of a signal together."""
    having: dict[str, list[Unit]] = {}
    for unit in members:
        for point in _drawn(unit, "scan"):
            having.setdefault(point.name, []).append(unit)
    for pair in combinations(members[0].by_background, 2):
        for name, units in having.items():
            # A point that holds one of the two has no trade between them to show.
            is_held = any(request.name == name and request.background in pair for request in units[0].requests)
            yield Sheet("scan", (*pair, name), partial(scan, units, *pair, name), optional=is_held, names_signal=True)


def unit_sheets(unit: Unit) -> Iterator[Sheet]:
    """Yield the figures against the scanned parameter."""
    if points := _drawn(unit, "scan_rejection"):
        for name in points[0].inverse_background_efficiency:
            yield Sheet("scan_rejection", (name,), partial(scan_against_parameter, unit, name), names_signal=True)
    if any(scanned.request.signal_efficiency is None for scanned in _drawn(unit, "scan_efficiency")):
        yield Sheet("scan_efficiency", (), partial(scan_against_parameter, unit))


def _scan_of(series: Series, *backgrounds: str) -> ParameterScan:
    found = series.unit and scan_of(series.unit)
    if not series.unit or not found:
        raise DataError("This figure is drawn of a results.discriminant(name) that has a scan.")
    known = list(series.unit.by_background) or [series.unit.background[0].name]
    for name in backgrounds:
        if name not in known:
            raise DataError(f"There is no background {name!r} with entries.{suggest(name, known)}")
    return found


def _rejection_title(series: Series, name: str) -> str:
    assert series.unit
    process = next(background for background in series.unit.background if background.name == name)
    return class_title(INVERSE, label_of(process), series.unit.config)


def _mark(panel: Panel, name: str, x: float, y: Estimate, look: Look) -> None:
    size = 1.3 * rcParams["lines.markersize"]
    panel.points(f"{name} chosen", np.array([x]), Band.of([y]), replace(look, marker="o"), markersize=size)


def _swept(x: Band, y: Band) -> list[Floats]:
    """Return the area that the ellipse of both intervals sweeps out in each step of a curve, which may turn back."""
    from scipy.spatial import ConvexHull

    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)

    def around(band: Band, along: Floats) -> Floats:
        up, down = (band.high - band.value)[:, None], (band.value - band.low)[:, None]
        return band.value[:, None] + along * np.where(along > 0, up, down)

    with np.errstate(invalid="ignore"):
        ellipses = np.stack([around(x, np.cos(angles)), around(y, np.sin(angles))], axis=-1)
    steps = [corners for corners in map(np.vstack, pairwise(ellipses)) if np.isfinite(corners).all()]
    # QJ lets a step without any width through.
    return [corners[ConvexHull(corners, qhull_options="QJ").vertices] for corners in steps if np.ptp(corners, 0).all()]


def scan(
    sources: Sources, x: str, y: str, working_point: str, *, ax: Axes | None = None, label: Any = None, **options: Any
) -> Artists:
    """Draw the rejection of the background `y` against that of `x` along each scan, and mark the chosen value.

    The band holds the intervals of both. The other arguments are those of `roc`.
    """
    frame = Frame.on(ax, options)
    gathered, ranges = gather(frame, sources, label, groups=False), set()
    for series in gathered:
        found = _scan_of(series, x, y)
        points = {scanned.name: scanned for scanned in found.working_points}
        require_known(working_point, points, "working point")
        point = points[working_point]
        curves, chosen = point.inverse_background_efficiency, point.chosen.inverse_background_efficiency
        frame.main.region(series.name, _swept(curves[x], curves[y]), series.look.color)
        line = frame.main.curve(series.name, curves[x].value, exactly(curves[y].value), series.look)
        frame.enter(line, f"{series.label} (dot: {label_of(found)} = {number(found.value, 4)})")
        _mark(frame.main, series.name, chosen[x].value, chosen[y], series.look)
        if frame.options.bands and np.isfinite(ends := [chosen[x].low, chosen[x].high]).all():
            level, thin = exactly([chosen[y].value] * 2), 0.65 * rcParams["lines.linewidth"]
            frame.main.curve(f"{series.name} across", np.array(ends), level, series.look.solid(), linewidth=thin)
        start, square = exactly(curves[y].value[:1]), replace(series.look, marker="s")
        frame.main.points(f"{series.name} start", curves[x].value[:1], start, square, markerfacecolor="white")
        ranges.add(f"{label_of(found)} from {number(found.values[0], 4)} to {number(found.values[-1], 4)}")
    frame.explain("Chosen value", marker="o")
    frame.explain("Start of the scan", marker="s", markerfacecolor="white")
    words = ", ".join([point_label(working_point, gathered[0]), *(ranges if len(ranges) == 1 else ())])
    frame.note(f"Working point {words}", bare=words)
    return frame.finish(Axis(_rejection_title(gathered[0], x)), Axis(_rejection_title(gathered[0], y)))


def scan_against_parameter(
    source: Unit, background: str | None = None, *, ax: Axes | None = None, label: str | None = None, **options: Any
) -> Artists:
    """Draw a background's rejection at each working point against the parameter or, without one, the signal efficiency.

    The other arguments are those of `roc`.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    found = _scan_of(series, *filter(None, [background]))
    values, drawn = np.array(found.values), _named(found, frame.options.working_points)
    are_some_free = any(scanned.request.signal_efficiency is None for scanned in drawn)
    for position, point in enumerate(found.working_points):
        if point not in drawn:
            continue
        if not background and point.request.signal_efficiency is not None and are_some_free:
            continue
        look, band, chosen = Look.at(position), point.signal_efficiency, point.chosen.signal_efficiency
        if background:
            band = point.inverse_background_efficiency[background]
            chosen = point.chosen.inverse_background_efficiency[background]
        frame.enter(frame.main.curve(point.name, values, band, look), point_label(point.name, series))
        if (limits := np.isnan(band.value) & (band.low > 0)).any():
            frame.main.limits(point.name, values[limits], band.low[limits], look)
        _mark(frame.main, point.name, found.value, chosen, look)
    frame.explain(f"Chosen: {label_of(found)} = {number(found.value, 4)}", marker="o")
    across = Axis(f"{label_of(found)} of {series.label}")
    if background:
        return frame.finish(across, Axis(_rejection_title(series, background), scale="log"))
    return frame.finish(across, Axis(metric_title("signal_efficiency", [series]), is_share=True))
