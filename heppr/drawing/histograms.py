"""What all figures of binned contents share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams

from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.config.plots import BinningConfig
from heppr.drawing.drawn_bins import DrawnBins, drawn_bins
from heppr.drawing.frame import Axis, Frame, validated
from heppr.drawing.panel import Artists, Look
from heppr.drawing.series import Series, point_label
from heppr.drawing.text import exact, real_efficiency
from heppr.metrics.categories import Categories
from heppr.metrics.intervals import Band


class NamedCounts(NamedTuple):
    """One histogram to draw, with its name among the artists and its label in the legend."""

    name: str
    label: str
    look: Look
    counts: Counts


def bins_of(series: Series, binning: Any) -> DrawnBins:
    """Return the bins of a score: as the call asks, or else as the configuration does."""
    performance, scan = series.performance, series.scan
    if binning is None and performance:
        binning = performance.config.plots.binning.get(performance.judgement.binning_name)
    binning = binning.tolist() if isinstance(binning, np.ndarray | np.generic) else binning
    binning = {"edges": binning} if isinstance(binning, list | tuple) else binning
    classes = [scan.signal.counts, scan.background.counts] if scan.has_background else [scan.signal.counts]
    return drawn_bins(scan.bins, classes, scan.sign, validated(BinningConfig, {} if binning is None else binning))


def mark_cuts(frame: Frame, bins: DrawnBins, cuts: Mapping[str, tuple[float, str]]) -> tuple[float, float]:
    """Draw a line for each name, at a threshold and with a label. Return the ends of an axis that shows them."""
    shown = {name: cut for name, cut in cuts.items() if bins.ends[0] <= cut[0] <= bins.ends[1]}
    for place in dict.fromkeys(place for place, _ in shown.values()):
        names = [name for name, cut in shown.items() if cut[0] == place]
        line = frame.main.cut_line(names[0], place, ", ".join(shown[name][1] for name in names))
        frame.main.artists.lines |= dict.fromkeys(names, line)
    return bins.ends_around([place for place, _ in shown.values()])


def point_cuts(frame: Frame, series: Series) -> dict[str, tuple[float, str]]:
    """Return the working points that the options name, or else all, for `mark_cuts`."""
    cuts = {}
    for named in series.points(frame.options.working_points):
        is_met = not (series.scan.is_discrete or real_efficiency(named, named.request.signal_efficiency))
        cuts[named.name] = named.threshold, point_label(named.name, series, is_met=is_met)
    return cuts


def category_cuts(categories: Categories) -> dict[str, tuple[float, str]]:
    """Return the boundaries between categories, for `mark_cuts`."""
    edges = zip(categories.edges.tolist(), categories.short_edges.tolist(), strict=True)
    return {f"category {at}": (edge, exact(short)) for at, (edge, short) in enumerate(edges, 1)}


def score_label(frame: Frame, label: str) -> str:
    """Return the label of the score along an axis, unless calls on it have shown several."""
    return label if len(set(filter(None, frame.subjects))) < 2 else "Discriminant"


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
    frame: Frame,
    series: Series,
    bins: DrawnBins,
    what: str,
    heights: list[Floats],
    *,
    marks: bool = True,
    categories: Categories | None = None,
) -> Artists:
    """Mark the categories or else the working points, say what lies outside the bins, and title the axes."""
    cuts = category_cuts(categories) if categories else point_cuts(frame, series)
    ends = mark_cuts(frame, bins, cuts if marks else {})
    if categories and cuts and marks:
        frame.note("Dashed: category edges")
    frame.note(bins.outside({"signal": series.scan.signal.counts, "background": series.scan.background.counts}))
    return frame.finish(
        Axis(score_label(frame, series.score_title), ends, bins.scale),
        contents_axis(frame, bins.per(what, series.label), heights),
    )


def draw_train_over_test(
    frame: Frame, bins: DrawnBins, *, test: NamedCounts, train: NamedCounts, ratio: tuple[str, Band] | None = None
) -> list[Floats]:
    """Draw a training set as points over the test set, each normalised to one, and return their heights.

    A `ratio`, with the name of its artist, goes into a panel below.
    """
    test_shape, train_shape, small = (
        bins.shape(test.counts),
        bins.shape(train.counts),
        0.7 * rcParams["lines.markersize"],
    )
    panels = frame.add_ratios(["Train / test"] if ratio else [])
    frame.enter(frame.main.steps(test.name, bins.edges, test_shape, test.look, filled=True), test.label)
    frame.enter(frame.main.points(train.name, bins.centres, train_shape, train.look, markersize=small), train.label)
    if ratio:
        panels[0].points(ratio[0], bins.centres, ratio[1], train.look, markersize=small)
    return [test_shape.value, train_shape.value]


def staggered(edges: Floats, position: int, count: int, scale: str | None) -> Floats:
    """Return places within the bins, apart for each of several series so that their error bars can be told apart."""
    if scale == "log" and edges[0] > 0:
        return np.exp(staggered(np.log(edges), position, count, None))
    return edges[:-1] + np.diff(edges) * (0.5 + min(0.08, 0.6 / count) * (position - (count - 1) / 2))
