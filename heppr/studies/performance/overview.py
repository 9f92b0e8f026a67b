"""All discriminants side by side, on the main metrics."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.metrics.intervals import Estimate
from heppr.plot.frame import Axis, Frame, set_title, split
from heppr.plot.panel import Artists, limit_style
from heppr.plot.placement import size_of
from heppr.plot.series import Series, Sources, gather
from heppr.plot.text import LINE_SPACING, literal, number, real_efficiency, symbol, wrapped
from heppr.plot.ticks import points_of, set_ticks
from heppr.studies.performance.results import most_improving

_INVERSE = "inverse_background_efficiency"


def _columns(frame: Frame, series: list[Series]) -> dict[str, tuple[str, list[Estimate]]]:
    """Return each panel's title and its estimate for each series, by the name of the metric."""
    names = frame.options.working_points
    points = [{each.name: each.point for each in one.points(names)} for one in series]
    shared = [each for each in series[0].points(names) if all(each.name in own for own in points)]
    columns = {
        "auc": ("AUC", [one.scan.estimate("auc") for one in series]),
        "average_precision": ("Average precision", [one.scan.estimate("average_precision") for one in series]),
        "max_significance_improvement": (
            f"Highest {symbol('significance_improvement')}",
            [
                most_improving(one.performance).merit
                if one.performance
                else one.scan.max_significance_improvement.merit
                for one in series
            ],
        ),
    }
    if shared:
        point = min(shared, key=lambda each: abs((each.request.signal_efficiency or 9) - 0.5))
        metric = "signal_efficiency" if point.request.background_efficiency is not None else _INVERSE
        where, cuts = literal(point.name), [own[point.name] for own in points]
        asked = point.request.signal_efficiency
    else:
        metric, where, asked = _INVERSE, f"{symbol('signal_efficiency')} = 0.5", 0.5
        cuts = [one.scan.at(signal_efficiency=asked) for one in series]
    columns[metric] = f"{symbol(metric)} at {where}", [each.estimate(metric) for each in cuts]
    reals = [(one.label or one.name, real_efficiency(each, asked)) for one, each in zip(series, cuts, strict=True)]
    if missed := [f"{real} for {label}" for label, real in reals if real]:
        frame.note(f"The cut at {where} gives {', '.join(missed)}")
    return {
        name: (title, estimates)
        for name, (title, estimates) in columns.items()
        if any(np.isfinite([each.value, each.low]).any() for each in estimates)
    }


def summary(sources: Sources, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the AUC, average precision, highest ε_s/√ε_b and one working point of each source, in panels side by side.

    The working point is the one nearest to a signal efficiency of 0.5. The arguments are those of `roc`.
    """
    frame = Frame.on(ax, options)
    series = gather(frame, sources, None, groups=False)
    columns, artists = _columns(frame, series), frame.main.artists
    frame.full_width, height = size_of(frame.ax)
    size = points_of(rcParams["legend.fontsize"])
    artists.axes = split(frame.ax, [1] * len(columns), across=True)
    for panel, (metric, (title, estimates)) in zip(artists.axes, columns.items(), strict=True):
        for row, (one, each) in enumerate(zip(series, estimates, strict=True)):
            name, color = f"{one.name} {metric}", one.look.color
            if np.isnan(each.value):
                arrow = limit_style(color)
                arrow["marker"] = [(y, x) for x, y in arrow["marker"]]
                (artists.lines[name],) = panel.plot([each.low], [row], **arrow)
                continue
            (artists.lines[name],) = panel.plot(
                [each.value], [row], marker=one.look.marker, color=color, markersize=1.2 * rcParams["lines.markersize"]
            )
            if height / len(series) > 2.3 * size:
                words = number(each.value, 4 if metric == "auc" and each.value > 0.99 else 3, zeros=True)
                panel.annotate(
                    words, (each.value, row), (0, 0.5 * size), textcoords="offset points", ha="center", size=0.85 * size
                )
            if frame.options.bands and np.isfinite([each.low, each.high]).all():
                (artists.bands[name],) = panel.plot([each.low, each.high], [row, row], color=color)
        panel.margins(x=0.35)
        panel.grid(axis="y", color="0.88", linestyle="-", linewidth=0.4 * rcParams["lines.linewidth"])
        panel.set_axisbelow(True)
        panel.tick_params(axis="y", which="both", left=False, right=False, labelleft=panel is frame.ax)
        panel.tick_params(axis="x", labelsize=0.85 * points_of(rcParams["xtick.labelsize"]))
        set_ticks(panel.xaxis, size_of(panel)[0] / 0.85, clear=(True, True))
        set_title(panel, "x", title, scale=0.85, loc="center")
    labels = [wrapped(frame.ax, one.label or one.name, size, 13 * size) for one in series]
    lines = max(label.count("\n") + 1 for label in labels)
    frame.ax.set_yticks(
        range(len(series)),
        labels,
        linespacing=LINE_SPACING,
        size=min(size, height / (len(series) + 0.4) / (1.35 * lines)),
    )
    frame.ax.set_yticks([], minor=True)
    frame.ax.set_ylim(len(series) - 0.45, -0.85)
    return frame.finish(Axis(""), Axis(""))
