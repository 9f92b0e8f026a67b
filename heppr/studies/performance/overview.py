"""All discriminants side by side, on the main metrics."""

from __future__ import annotations

from math import ceil
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.analysis.unit import Unit
from heppr.drawing.frame import Axis, Frame, set_title, split
from heppr.drawing.panel import Artists, limit_style
from heppr.drawing.series import Series, Source, Sources, gather, point_label, real_efficiency, symbol_in
from heppr.drawing.text import LINE_SPACING, font_size, group_label, size_of, typeset, wrapped
from heppr.drawing.ticks import set_ticks
from heppr.metrics.ensemble import ensemble_auc, spread
from heppr.metrics.intervals import Estimate
from heppr.metrics.points import WorkingPoint
from heppr.report.rounding import round_estimate
from heppr.results.performance import most_improving

_INVERSE, _HIGHEST = "inverse_background_efficiency", "max_significance_improvement"

_FEW_ROWS = 4


def _of_members(metric: str, estimates: list[Estimate]) -> Estimate:
    """Return a score's estimate, or the median of a group with the range that holds 68% of its trainings."""
    if len(estimates) == 1:
        return estimates[0]
    values = np.array([[estimate.value] for estimate in estimates])
    if metric == _INVERSE:
        # As on its curve, the range is taken of the logarithms.
        logarithms = spread(np.log(np.where(values > 0, values, np.nan)))[0]
        return Estimate(float(np.median(values)), float(np.exp(logarithms.low)), float(np.exp(logarithms.high)))
    return spread(values)[0]


def _highest(source: Source) -> Estimate:
    return (most_improving(source) if isinstance(source, Unit) else source.max_significance_improvement).merit


def _columns(frame: Frame, series: list[Series]) -> dict[str, tuple[str, list[Estimate]]]:
    """Return each panel's title and its estimate for each series, by the name of the metric."""
    names, config = frame.options.working_points, series[0].config
    members = [one.each_member for one in series]
    owned = [{named.name for named in member.points(names)} for row in members for member in row]
    shared = [named for named in series[0].points(names) if all(named.name in own for own in owned)]
    cuts: list[list[WorkingPoint]]
    if shared:
        point = min(shared, key=lambda named: abs((named.request.signal_efficiency or 9) - 0.5))
        metric = "signal_efficiency" if point.request.background_efficiency is not None else _INVERSE
        where, asked = point_label(point.name, series[0]), point.request.signal_efficiency
        cuts = [[member.points([point.name])[0] for member in row] for row in members]
    else:
        metric, where, asked = _INVERSE, f"{symbol_in(config, 'signal_efficiency')} = 50%", 0.5
        cuts = [[member.scan.at(signal_efficiency=asked) for member in row] for row in members]
    reals = [
        (one.label or one.name, real_efficiency(row[0], asked, config)) for one, row in zip(series, cuts, strict=True)
    ]
    if missed := [f"{real} for {label}" for label, real in reals if real]:
        frame.note(f"The cut at {where} gives {', '.join(missed)}", always=True)
    titles = {
        "auc": "AUC",
        "average_precision": "Average precision",
        _HIGHEST: f"Highest {symbol_in(config, 'significance_improvement')}",
        metric: f"{symbol_in(config, metric)} at {where}",
    }
    scans = [[member.scan for member in row] for row in members]
    found = {
        "auc": [ensemble_auc(row) if len(row) > 1 else row[0].estimate("auc") for row in scans],
        "average_precision": [
            _of_members("", [member.estimate("average_precision") for member in row]) for row in scans
        ],
        _HIGHEST: [_of_members(_HIGHEST, list(map(_highest, one.members))) for one in series],
        metric: [_of_members(metric, [member.estimate(metric) for member in row]) for row in cuts],
    }
    if any(one.unit and not one.unit.analysis.has_mix for one in series):
        del found["average_precision"]
    return {
        name: (titles[name], estimates)
        for name, estimates in found.items()
        if any(np.isfinite([estimate.value, estimate.low]).any() for estimate in estimates)
    }


def _short(series: Series) -> str:
    item = series.unit.discriminant if series.unit else None
    if item and item.group and item.parameter is not None and len(series.members) > 1:
        return f"{group_label(item.group)}, {item.parameter:g}"
    return series.label or series.name


def summary(sources: Sources, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the AUC, average precision, highest ε_s/√ε_b and one working point of each source, in a panel each.

    The working point is the one nearest to a signal efficiency of 0.5. A group is one row.
    The arguments are those of `roc`.
    """
    frame = Frame.on(ax, options, without=["min_entries", "x_label", "y_label"])
    series = gather(frame, sources, None)
    columns, artists = _columns(frame, series), frame.main.artists
    frame.full_width = size_of(frame.ax)[0]
    size = font_size("legend.fontsize")
    # Two panels to a line keep the numbers readable at one column's width.
    firsts = split(frame.ax, [1] * ceil(len(columns) / 2), gap=3.6, share=False)
    lines_of = [split(first, [1] * min(2, len(columns) - 2 * at), across=True) for at, first in enumerate(firsts)]
    artists.axes, height = [panel for line in lines_of for panel in line], size_of(frame.ax)[1]
    for panel, (metric, (title, estimates)) in zip(artists.axes, columns.items(), strict=True):
        for row, (one, estimate) in enumerate(zip(series, estimates, strict=True)):
            name, color = f"{one.name} {metric}", one.look.color
            if np.isnan(estimate.value):
                arrow = limit_style(color)
                arrow["marker"] = [(y, x) for x, y in arrow["marker"]]
                (artists.lines[name],) = panel.plot([estimate.low], [row], **arrow)
                continue
            style = frame.pen.line(marker=one.look.marker, color=color, markersize=1.2 * rcParams["lines.markersize"])
            (artists.lines[name],) = panel.plot([estimate.value], [row], **style)
            if height / len(series) > 2.3 * size:
                words, place = typeset(round_estimate(estimate)), (estimate.value, row)
                panel.annotate(words, place, (0, 0.5 * size), textcoords="offset points", ha="center", size=0.85 * size)
            if frame.options.bands and np.isfinite([estimate.low, estimate.high]).all():
                bar: dict[str, Any] = frame.pen.line(color=color) | {"marker": ""}
                (artists.bands[name],) = panel.plot([estimate.low, estimate.high], [row, row], **bar)
        panel.margins(x=0.35)
        panel.grid(axis="y", color="0.88", linestyle="-", linewidth=0.4 * rcParams["lines.linewidth"])
        panel.set_axisbelow(True)
        panel.tick_params(axis="y", which="both", left=False, right=False, labelleft=panel in firsts)
        panel.tick_params(axis="x", labelsize=0.85 * font_size("xtick.labelsize"))
        set_ticks(panel.xaxis, size_of(panel)[0] / 0.85, clear=(True, True))
        set_title(panel, "x", title, scale=0.85, loc="center")
    # Many rows have room for one short line each.
    texts = [(one.median_label or one.name) if len(series) <= _FEW_ROWS else _short(one) for one in series]
    labels = [wrapped(frame.ax, text, size, 13 * size) for text in texts]
    lines = max(label.count("\n") + 1 for label in labels)
    size = min(size, height / (len(series) + 0.4) / (1.35 * lines))
    for first in firsts:
        first.set_yticks(range(len(series)), labels, linespacing=LINE_SPACING, size=size)
        first.set_yticks([], minor=True)
        first.set_ylim(len(series) - 0.45, -0.85)
    return frame.finish(Axis(""), Axis(""))
