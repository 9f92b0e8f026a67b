"""The significance improvement of groups of trainings: against ε_b, and its maximum against a parameter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.unit import Unit
from heppr.drawing.catalogue import BINARY, Kind, Sheet, kinds_for
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.series import Series, look_of, metric_title, symbol_in
from heppr.drawing.text import group_label, markup, parameter_text
from heppr.metrics.intervals import Band
from heppr.studies.groups.results import Group, groups_of

_IMPROVEMENT = "significance_improvement"


kinds = kinds_for(
    BINARY,
    group_improvement=Kind("Significance improvement of groups against ε_b", points=False),
    group_parameter=Kind("Maximum significance improvement of groups against the parameter", points=False),
)


def signal_sheets(members: list[Unit]) -> Iterator[Sheet]:
    """Yield the figures of a signal's groups."""
    groups = [group for group in groups_of(members[0].analysis) if group.signal == members[0].signal[0].name]
    drawn = [group for group in groups if np.isfinite(group.against_background.significance_improvement.value).any()]
    if drawn:
        yield Sheet("group_improvement", (), partial(group_improvement, drawn), names_signal=True)
    placed = [group for group in groups if group.parameter is not None]
    if len({group.parameter for group in placed}) > 1:
        yield Sheet("group_parameter", (), partial(group_parameter, placed), names_signal=True)


def _look(group: Group) -> Look:
    """Return one look for all values of a group's parameter."""
    items = [item.model_copy(update={"parameter": None}) for item in group.units[0].config.discriminants]
    return look_of(next(item for item in items if item.group == group.name), items)


def group_improvement(groups: Sequence[Group], *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the median ε_s/√ε_b of each of ``results.analysis.groups`` against ε_b, while enough background passes."""
    frame, series = Frame.on(ax, options), []
    for group in groups:
        # A group that is scanned in a parameter keeps its colour, and its values are told apart by their dashes.
        values = [other.parameter for other in groups if other.name == group.name]
        look, label, name = _look(group), group_label(group.name), group.name
        if len(values) > 1:
            look = replace(look, linestyle=Look.at(values.index(group.parameter)).linestyle)
            name = f"{name} {group.parameter}"
        series.append(Series(name, label, look, tuple(group.units)))
        curve = group.against_background
        band = curve.significance_improvement.only(~curve.low_statistics)
        line = frame.main.curve(name, curve.background_efficiency, band, look)
        if len(values) == 1:
            frame.enter(line, series[-1].median_label)
            continue
        if group.parameter == values[0]:
            frame.enter_style(series[-1].median_label, color=look.color)
        title = group.units[0].config.parameter_label or "Parameter"
        key = "No parameter" if group.parameter is None else parameter_text(title, group.parameter)
        frame.explain(key, look.linestyle)
    x = Axis(metric_title("background_efficiency", series), (None, 1), "log")
    return frame.finish(x, Axis(metric_title(_IMPROVEMENT, series), (0, None)))


def group_parameter(groups: Sequence[Group], *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the median maximum ε_s/√ε_b of ``results.analysis.groups`` against their ``parameter``."""
    frame = Frame.on(ax, options)
    lines: dict[str, list[Group]] = {}
    for group in groups:
        # Groups that each have one value, such as an injected signal, are the points of one line.
        is_scanned = sum(other.name == group.name for other in groups) > 1
        lines.setdefault(group.name if is_scanned else "", []).append(group)
    for name, own in lines.items():
        own.sort(key=lambda group: group.parameter or 0)
        look = _look(own[0]) if name else Look("black")
        x = np.array([group.parameter for group in own])
        y = Band.of(group.max_significance_improvement for group in own)
        frame.enter(frame.main.curve(name or "median", x, y, look, marker=look.marker), group_label(name) or "Median")
        if (stopped := np.array([group.max_significance_improvement.at_guard for group in own])).any():
            hollow: dict[str, Any] = {"markerfacecolor": "white"}
            frame.main.points(f"{name or 'median'} at guard", x[stopped], exactly(y.value[stopped]), look, **hollow)
            frame.explain("Low statistics", marker="o", **hollow)
    frame.explain_band("68% of trainings")
    x_axis = Axis(markup(groups[0].units[0].config.parameter_label or "Parameter"))
    return frame.finish(
        x_axis,
        Axis(f"Maximum significance improvement {symbol_in(groups[0].units[0].config, _IMPROVEMENT)}", (0, None)),
    )
