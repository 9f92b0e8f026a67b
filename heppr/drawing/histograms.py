"""Figures along a score or a variable: its bins, the cuts that are marked on it, and the axes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams

from heppr.binning.counts import Counts
from heppr.columns import Floats, Integers
from heppr.drawing.drawn_bins import DrawnBins, chosen_binning, drawn_bins
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.panel import Artists, Look
from heppr.drawing.series import Series, point_label, real_efficiency
from heppr.drawing.text import exact
from heppr.metrics.categories import Categories
from heppr.metrics.intervals import Band
from heppr.metrics.scan import CutScan
from heppr.metrics.thinning import thinned


class NamedCounts(NamedTuple):
    """One histogram to draw, with its name among the artists and its label in the legend."""

    name: str
    label: str
    look: Look
    counts: Counts


def bins_of(series: Series, binning: Any) -> DrawnBins:
    """Return the bins of a score: as the call asks, or else as the configuration does."""
    unit, scan = series.first_unit, series.scan
    configured = unit.config.plots.binning.get(unit.judgement.binning_name) if unit else None
    classes = [scan.signal.counts, scan.background.counts] if scan.has_background else [scan.signal.counts]
    return drawn_bins(scan.bins, classes, scan.sign, chosen_binning(binning, configured))


def _mark_cuts(frame: Frame, bins: DrawnBins, cuts: Mapping[str, tuple[float, str]]) -> tuple[float, float]:
    """Draw a line for each name, at a threshold and with a label. Return the ends of an axis that shows them."""
    shown = {name: cut for name, cut in cuts.items() if bins.ends[0] <= cut[0] <= bins.ends[1]}
    for place in dict.fromkeys(place for place, _ in shown.values()):
        names = [name for name, cut in shown.items() if cut[0] == place]
        line = frame.main.cut_line(names[0], place, ", ".join(shown[name][1] for name in names))
        frame.main.artists.lines |= dict.fromkeys(names, line)
    return bins.ends_around([place for place, _ in shown.values()])


def point_cuts(frame: Frame, series: Series) -> dict[str, tuple[float, str]]:
    """Return the working points that the options name, or else all, each with its threshold and label."""
    cuts = {}
    for named in series.points(frame.options.working_points):
        is_met = not (series.scan.is_discrete or real_efficiency(named, named.request.signal_efficiency, series.config))
        cuts[named.name] = named.threshold, point_label(named.name, series, is_met=is_met)
    return cuts


def category_cuts(categories: Categories) -> dict[str, tuple[float, str]]:
    """Return the boundaries between categories, each with its threshold and label."""
    edges = zip(categories.edges.tolist(), categories.short_edges.tolist(), strict=True)
    return {f"category {at}": (edge, exact(short)) for at, (edge, short) in enumerate(edges, 1)}


def _score_label(frame: Frame, label: str) -> str:
    """Return the label of the score along an axis, unless calls on it have shown several."""
    return label if len(set(filter(None, frame.subjects))) < 2 else "Discriminant"


def contents_axis(frame: Frame, title: str, heights: list[Floats]) -> Axis:
    """Return the axis of a histogram's contents, which starts at zero unless a bin is well below that."""
    values = np.concatenate(heights)
    if frame.options.y_scale == "log":
        positive = values[values > 0]
        lowest = max(min(positive.min() / 2, positive.max() / 30), positive.max() / 1e8) if len(positive) else None
        return Axis(title, (lowest, None))
    return Axis(title, (0 if values.min() >= -0.01 * values.max() else None, None))


def finish_histogram(frame: Frame, bins: DrawnBins, title: str, what: str, heights: list[Floats]) -> Artists:
    """Give a histogram its axes. `title` is that of the x axis, and `what` the bins hold, such as ``Events``."""
    return frame.finish(Axis(title, bins.ends, bins.scale), contents_axis(frame, bins.per(what, title), heights))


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
    ends = _mark_cuts(frame, bins, cuts if marks else {})
    if categories and cuts and marks:
        frame.note("Dashed: category edges")
    frame.note(bins.outside({"signal": series.scan.signal.counts, "background": series.scan.background.counts}))
    return frame.finish(
        Axis(_score_label(frame, series.score_title), ends, bins.scale),
        contents_axis(frame, bins.per(what, series.label), heights),
    )


def cuts_along(scan: CutScan, bins: DrawnBins, also: list[int]) -> tuple[Integers, Floats]:
    """Return cuts that follow the drawn range, and their thresholds. Where scores are few, the curve is a staircase."""
    fine = np.interp(np.arange(4 * len(bins.widths) + 1) / 4, np.arange(len(bins.edges)), bins.edges)
    cuts, moved = scan.bins.nearest_cuts(scan.sign * fine)
    own = np.union1d(thinned(scan), also).astype(np.int64)
    own = own[(own > 0) & (own <= scan.bins.real)]
    # Just above a bin's highest score, the cut before it holds.
    cuts = np.concatenate([cuts, own, own - 1])
    places = np.concatenate([moved, scan.bins.lowest[own - 1], scan.bins.highest[own - 1]])
    order = np.lexsort((cuts, -places))
    cuts, places = cuts[order], scan.sign * places[order]
    inside = (places >= bins.ends[0]) & (places <= bins.ends[1])
    return cuts[inside], places[inside]


def threshold_axis(frame: Frame, series: Series, bins: DrawnBins, cuts: Mapping[str, tuple[float, str]]) -> Axis:
    """Return the axis of a score's threshold, and mark some cuts on it."""
    side, label = "Lower" if series.scan.sign > 0 else "Upper", _score_label(frame, series.label)
    title = f"{side} cut on {label if label not in ('', 'Discriminant') else 'the discriminant'}"
    return Axis(title, _mark_cuts(frame, bins, cuts), bins.scale)


def draw_train_over_test(
    frame: Frame, bins: DrawnBins, *, test: NamedCounts, train: NamedCounts, ratio: tuple[str, Band] | None = None
) -> list[Floats]:
    """Draw a training set as points over the test set, each normalised to one, and return their heights.

    A `ratio`, with the name of its artist, goes into a panel below.
    """
    test_shape, train_shape = bins.shape(test.counts), bins.shape(train.counts)
    small = 0.7 * rcParams["lines.markersize"]
    panels = frame.add_ratios(["Train / test"] if ratio else [])
    frame.enter(frame.main.steps(test.name, bins.edges, test_shape, test.look, filled=True), test.label)
    frame.enter(frame.main.points(train.name, bins.centres, train_shape, train.look, markersize=small), train.label)
    if ratio:
        panels[0].points(ratio[0], bins.centres, ratio[1], train.look, markersize=small)
    return [test_shape.value, train_shape.value]
