"""What all figures of binned contents share."""

from __future__ import annotations

from itertools import groupby
from typing import Any

import numpy as np

from heppr.columns import Floats
from heppr.config.plots import Binning
from heppr.plot.drawn_bins import DrawnBins, drawn_bins
from heppr.plot.frame import Axis, Frame, validated
from heppr.plot.panel import Artists
from heppr.plot.series import Series
from heppr.plot.text import literal


def bins_of(series: Series, binning: Any) -> DrawnBins:
    """Return the bins of a score: as the call asks, or else as the configuration does."""
    performance, scan = series.performance, series.scan
    if binning is None and performance:
        name = performance.name if performance.is_discriminant else performance.signal[0].name
        binning = performance.config.plots.binning.get(name)
    classes = [scan.signal.counts, scan.background.counts]
    return drawn_bins(scan.bins, classes, scan.sign, validated(Binning, binning or {}))


def mark_points(frame: Frame, series: Series, bins: DrawnBins, top: float) -> tuple[float, float]:
    """Draw a line at each working point, and return the ends of an axis that shows them.

    Their names go in the legend, since thresholds can lie very close.
    """
    points = sorted(series.points(frame.options.working_points), key=lambda each: each.point.threshold)
    points = [each for each in points if bins.ends[0] <= each.point.threshold <= bins.ends[1]]
    for each in points:
        line = frame.main.guide(each.name, [each.point.threshold] * 2, [-abs(top), top], (0, (4, 2)))
    if points:
        alike = groupby(points, key=lambda each: each.point.threshold)
        names = ", ".join(" = ".join(literal(each.name) for each in group) for _, group in alike)
        frame.keys[f"Working point: {names}" if len(points) == 1 else f"Cuts from left: {names}"] = line
    return bins.ends_around([each.point.threshold for each in points])


def contents_axis(frame: Frame, title: str, heights: list[Floats]) -> Axis:
    """Return the axis of a histogram's contents, which starts at zero unless a bin is well below that."""
    values = np.concatenate(heights)
    if frame.options.y_scale == "log":
        positive = values[values > 0]
        return Axis(
            title,
            (max(min(positive.min() / 2, positive.max() / 30), positive.max() / 1e8) if len(positive) else None, None),
        )
    return Axis(title, (0 if values.min() >= -0.01 * values.max() else None, None))


def finish_distribution(
    frame: Frame, series: Series, bins: DrawnBins, what: str, heights: list[Floats], *, marks: bool = True
) -> Artists:
    """Mark the working points, say what lies outside the bins, and title the axes."""
    ends = mark_points(frame, series, bins, max(each.max() for each in heights)) if marks else bins.ends
    frame.note(bins.outside({"signal": series.scan.signal.counts, "background": series.scan.background.counts}))
    return frame.finish(
        Axis(series.score_title, ends, bins.scale), contents_axis(frame, bins.per(what, series.label), heights)
    )


def staggered(edges: Floats, position: int, count: int, scale: str | None) -> Floats:
    """Return places within the bins, apart for each of several series so that their error bars can be told apart."""
    if scale == "log" and edges[0] > 0:
        return np.exp(staggered(np.log(edges), position, count, None))
    return edges[:-1] + np.diff(edges) * (0.5 + min(0.08, 0.6 / count) * (position - (count - 1) / 2))
