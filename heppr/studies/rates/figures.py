"""The rate against the threshold, and the signal efficiency against the rate."""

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
from heppr.drawing.histograms import bins_of, cuts_along, point_cuts, threshold_axis
from heppr.drawing.panel import Artists
from heppr.drawing.series import Series, Source, Sources, gather, metric_title, point_label, single
from heppr.drawing.traces import first_supported, trace
from heppr.errors import DataError
from heppr.metrics.triggers import rate_band

_RATE = "Rate [kHz]"

kinds = kinds_for(
    BINARY,
    rate=Kind("Rate against the threshold", curves=True),
    rate_efficiency=Kind("Signal efficiency against the rate", curves=True),
)


def unit_sheets(unit: Unit) -> Iterator[Sheet]:
    """Yield the rate of one score."""
    yield Sheet("rate", (), partial(rate, unit))


def signal_sheets(members: list[Unit]) -> Iterator[Sheet]:
    """Yield the figure that shows all scores of a signal together."""
    yield Sheet("rate_efficiency", (), partial(rate_efficiency, members))


def _unit_of(series: Series) -> Unit:
    if not (series.unit and series.unit.config.has_rates):
        raise DataError("Rates are drawn of results.discriminant(name), of a job whose background has a rate.")
    return series.unit


def rate(
    source: Source, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the background's rate against the threshold. The arguments are those of `distribution`."""
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    unit, bins = _unit_of(series), bins_of(series, binning)
    cuts, thresholds = cuts_along(unit.scan, bins, [])
    band = rate_band(unit.scan.background, unit.removed_background, cuts)
    band = band.only((cuts >= first_supported(unit.scan, frame.options.min_entries)) & (band.value > 0))
    frame.enter(frame.main.curve(series.name, thresholds, band, series.look), series.label)
    marks, drawn = point_cuts(frame, series), thresholds[np.isfinite(band.value)]
    x_axis = threshold_axis(frame, series, bins, marks)
    if len(drawn) > 1 and not (binning or unit.judgement.binning_name in unit.config.plots.binning):
        # The signal's scores reach far beyond the last threshold that has a rate.
        places = [*drawn, *(place for place, _ in marks.values())]
        x_axis = replace(x_axis, ends=bins.ends_within(places))
    return frame.finish(x_axis, Axis(_RATE, scale="log"))


def rate_efficiency(
    sources: Sources,
    *,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    color: Any = None,
    linestyle: Any = None,
    **options: Any,
) -> Artists:
    """Draw ε_s against the background's rate, with a line at each target rate. The arguments are those of `roc`."""
    frame = Frame.on(ax, options)
    series = gather(frame, sources, label, color, linestyle, groups=False)
    targets: dict[float, tuple[str, str]] = {}
    for one in series:
        scan, removed = _unit_of(one).scan, _unit_of(one).removed_background
        curve = trace(scan, "background_efficiency", "signal_efficiency", frame.options.min_entries, removed)
        fewest = scan.fp[min(first_supported(scan, frame.options.min_entries), len(scan.bins))]
        rates = curve.x * scan.background.total
        shown = (rates > 0) & (rates >= fewest * (1 - 1e-9))
        draw = frame.main.points if curve.sparse else frame.main.curve
        frame.enter(draw(one.name, np.where(shown, rates, np.nan), curve.y.only(shown), one.look), one.label)
        for point in one.points(frame.options.working_points):
            if point.request.rate is not None and point.request.background is None:
                targets[point.request.rate] = point.name, point_label(point.name, one)
    for target, (name, text) in targets.items():
        frame.main.cut_line(name, target, text)
    efficiency = Axis(metric_title("signal_efficiency", series), (0, 1.03), is_share=True)
    return frame.finish(Axis(_RATE, scale="log"), efficiency)
