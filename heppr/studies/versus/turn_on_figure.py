"""The turn-on curves of a working point."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from math import isfinite
from typing import Any

from matplotlib.axes import Axes

from heppr.analysis.unit import Unit
from heppr.drawing.binned import Binned, draw_binned, note_outside
from heppr.drawing.catalogue import Sheet
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.panel import Artists
from heppr.drawing.series import Series, Sources, gather, metric_title, point_label
from heppr.drawing.text import label_of, typeset, unit_of
from heppr.errors import DataError, suggest
from heppr.report.rounding import round_estimate
from heppr.studies.versus.turn_on import SignalVersus, TurnOnCurve, turn_ons_of


def sheets(members: list[Unit]) -> Iterator[Sheet]:
    """Yield a figure of all scores of a signal, for each variable and working point."""
    wanted = getattr(members[0].config.plots.options.get("turn_on"), "working_points", None)
    points = dict.fromkeys(point.name for unit in members for point in unit.points if point.exists)
    for variable in turn_ons_of(members[0]):
        for point in points:
            if wanted is None or point in wanted:
                yield Sheet("turn_on", (variable, point), partial(turn_on, members, variable, point=point))


def _versus_of(series: Series, variable: str | None) -> SignalVersus:
    known = turn_ons_of(series.judged) if series.judged else {}
    if variable is None and len(known) == 1:
        return next(iter(known.values()))
    if variable not in known:
        raise DataError(f"Name a signal_only variable under versus.{suggest(variable or '', known)}")
    return known[variable]


def _label(series: Series, curve: TurnOnCurve, unit: str) -> str:
    half = curve.turn_on.half
    if not isfinite(half.value):
        return series.label
    return f"{series.label}: 50% at {typeset(round_estimate(half))} {unit}".rstrip()


def turn_on(
    sources: Sources,
    variable: str | None = None,
    *,
    point: str | None = None,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    **options: Any,
) -> Artists:
    """Draw the ε_s of one working point in bins of a ``signal_only`` variable. The arguments are as for `versus`."""
    frame = Frame.on(ax, options)
    series = gather(frame, sources, label, groups=False)
    curves = [(one, curve) for one in series for curve in _versus_of(one, variable).working_points]
    names = dict.fromkeys(curve.name for _, curve in curves)
    point = point or next(iter(names), "")
    if point not in names:
        raise DataError(f"There is no working point {point!r}.{suggest(point, names)}")
    versus = _versus_of(series[0], variable)
    unit = unit_of(label_of(versus.variable))
    drawn = [
        Binned(one.name, _label(one, curve, unit), one.look, curve.fixed.signal_efficiency)
        for one, curve in curves
        if curve.name == point
    ]
    x_axis = draw_binned(frame, versus.variable, drawn, None, "")
    for level in (0.5, 0.95):
        frame.main.guide(f"{level:.0%}", versus.edges[[0, -1]], [level, level])
    frame.subjects[-1] = named = point_label(point, series[0])
    frame.note(f"Working point {named}", bare=named)
    note_outside(frame, versus.outside)
    is_negative = frame.main.extent("y")[0].min(initial=0) < 0
    return frame.finish(
        x_axis, Axis(metric_title("signal_efficiency", series), (None if is_negative else 0, None), is_share=True)
    )
