"""Efficiencies and purity against the threshold."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.columns import Floats, Integers
from heppr.metrics.scan import CutScan
from heppr.metrics.thinning import thinned
from heppr.plot.drawn_bins import DrawnBins
from heppr.plot.frame import Axis, Frame
from heppr.plot.histograms import bins_of, mark_cuts, point_cuts, score_label
from heppr.plot.panel import Artists, Look
from heppr.plot.series import Series, Source, metric_title, single
from heppr.studies.performance.traces import purity_is_known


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
    side, label = "Lower" if series.scan.sign > 0 else "Upper", score_label(frame, series.label)
    title = f"{side} cut on {label if label not in ('', 'Discriminant') else 'the discriminant'}"
    return Axis(title, mark_cuts(frame, bins, cuts), bins.scale)


def thresholds(
    source: Source, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw both efficiencies and the purity against the threshold. The arguments are those of `distribution`."""
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    scan, bins = series.scan, bins_of(series, binning)
    cuts, x = cuts_along(scan, bins, [])
    place = scan.cuts(cuts)
    for position, (metric, color) in enumerate(
        {"signal_efficiency": 1, "background_efficiency": 0, "purity": 3}.items()
    ):
        band = place.band(metric)
        if metric == "purity":
            band = band.only(purity_is_known(scan, cuts, band, frame.options.min_entries))
        look = Look.at(position, Look.at(color).color)
        frame.enter(frame.main.curve(metric, x, band, look), metric_title(metric, [series]))
    x_axis = threshold_axis(frame, series, bins, point_cuts(frame, series))
    values = frame.main.extent("y")[0]
    ends = (0 if values.min(initial=0) > -0.02 else None, 1.03 if values.max(initial=0) < 1.02 else None)
    return frame.finish(x_axis, Axis("Efficiency or purity", ends, is_share=True))
