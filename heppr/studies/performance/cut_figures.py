"""Efficiencies and purity against the threshold."""

from __future__ import annotations

from typing import Any

from matplotlib.axes import Axes

from heppr.drawing.frame import Axis, Frame
from heppr.drawing.histograms import bins_of, point_cuts
from heppr.drawing.panel import Artists, Look
from heppr.drawing.series import Source, metric_title, single
from heppr.drawing.threshold_axis import cuts_along, threshold_axis
from heppr.drawing.traces import purity_is_known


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
