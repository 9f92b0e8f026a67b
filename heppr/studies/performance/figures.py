"""Which figures a binary job has of its scores alone, and the one against the threshold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.drawing import curves, distributions
from heppr.drawing.catalogue import (
    BINARY,
    ESSENTIAL,
    IF_ROOM,
    Kind,
    Sheet,
    by_background,
    for_each_signal,
    for_each_unit,
    kinds_for,
    points_wanted,
    with_panels,
)
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.histograms import bins_of, cuts_along, point_cuts, threshold_axis
from heppr.drawing.panel import Artists, Look
from heppr.drawing.series import Source, metric_title, single
from heppr.drawing.traces import purity_is_known
from heppr.results.comparison import comparison_of
from heppr.studies.performance.confusion_figure import chosen_point, confusion_matrix
from heppr.studies.performance.overview import summary

_MOST_PANELS = 4
_NEED_MIX = ("precision_recall", "yields", "yields_log", "confusion_matrix")
_all_kinds = kinds_for(
    BINARY,
    rejection=Kind("Background rejection 1/ε_b against signal efficiency", ratio=True, curves=True, rank=ESSENTIAL),
    roc=Kind("ROC curve, signal against background efficiency", rank=ESSENTIAL),
    background_rejection=Kind("ROC curve as TMVA draws it, 1 − ε_b against ε_s", rank=IF_ROOM),
    mistag=Kind("Mistag rate of each background against signal efficiency", curves=True),
    significance_improvement=Kind("Significance improvement (SIC) against signal efficiency", curves=True),
    precision_recall=Kind("Precision (purity) against recall", curves=True),
    summary=Kind("The main metrics", axes=False, titles=False, rank=IF_ROOM),
    rejection_by_background=Kind("Rejection 1/ε_b of one background", ratio=True, curves=True, rank=IF_ROOM),
    comparison=Kind(
        "Rejection 1/ε_b of each background, and its ratio to the reference", ratio=True, curves=True, rank=ESSENTIAL
    ),
    distribution=Kind("Normalised distribution of the score", rank=ESSENTIAL),
    distribution_log=Kind("Normalised distribution of the score, on a log axis"),
    yields=Kind("Stacked yields", rank=IF_ROOM),
    yields_log=Kind("Stacked yields, on a log axis"),
    thresholds=Kind("Efficiencies and purity against the threshold", curves=True, rank=IF_ROOM),
    confusion_matrix=Kind("Confusion matrix", axes=False, bands=False),
)


def kinds(config: Config) -> dict[str, Kind]:
    """Return the kinds of a binary job. With rates, there are none that weigh the signal against the background."""
    found = _all_kinds(config)
    if not config.has_rates:
        return found
    found = {name: kind for name, kind in found.items() if name not in _NEED_MIX}
    return found | {"thresholds": replace(found["thresholds"], caption="Efficiencies against the threshold")}


def kinds_of_signal_alone(config: Config) -> dict[str, Kind]:
    """Return the kinds that a job without a background has."""
    if not config.lacks_background:
        return {}
    shapes = {name: kinds(config)[name] for name in ("distribution", "distribution_log")}
    return shapes | {"thresholds": Kind("Signal efficiency against the threshold")}


def sheets_of_signal_alone(unit: Unit) -> Iterator[Sheet]:
    """Yield the figures of a score that has no background."""
    yield Sheet("distribution", (), partial(distributions.distribution, unit))
    yield Sheet("distribution_log", (), partial(distributions.distribution, unit, y_scale="log"))
    yield Sheet("thresholds", (), partial(thresholds, unit))


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw."""
    if analysis.hypotheses:
        found = [*for_each_signal(analysis, _together), *for_each_unit(analysis, _alone)]
        known = kinds(analysis.config)
        yield from (sheet for sheet in found if sheet.kind in known)


def _together(members: list[Unit]) -> Iterator[Sheet]:
    compared = any(comparison_of(unit) and not unit.discriminant.group for unit in members)
    yield Sheet("rejection", (), partial(curves.rejection, members), with_panels(compared))
    for kind in ("roc", "background_rejection", "significance_improvement", "precision_recall"):
        yield Sheet(kind, (), partial(getattr(curves, kind), members))
    yield Sheet("mistag", (), partial(curves.mistag, members), optional=True)
    rows = len({unit.discriminant.group or unit.name for unit in members})
    stretch = 0.9, 0.4 + 0.2 * rows
    yield Sheet("summary", (), partial(summary, members), stretch, optional=len(members) < 2, names_signal=True)
    for name, alone in by_background(members).items():
        yield Sheet("rejection_by_background", (name,), partial(curves.rejection, alone), with_panels(compared))
    if compared and (count := len(members[0].by_background)):
        yield Sheet(
            "comparison", (), partial(curves.comparison, members), with_panels(count), optional=count > _MOST_PANELS
        )


def _alone(unit: Unit) -> Iterator[Sheet]:
    for kind in ("distribution", "yields"):
        yield Sheet(kind, (), partial(getattr(distributions, kind), unit))
        yield Sheet(f"{kind}_log", (), partial(getattr(distributions, kind), unit, y_scale="log"))
    yield Sheet("thresholds", (), partial(thresholds, unit))
    if chosen_point(unit, points_wanted(unit.config, "confusion_matrix")):
        yield Sheet("confusion_matrix", (), partial(confusion_matrix, unit), (0.9, 0.8))


def thresholds(
    source: Source, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw both efficiencies and the purity against the threshold. The arguments are those of `distribution`."""
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    scan, bins = series.scan, bins_of(series, binning)
    cuts, x = cuts_along(scan, bins, [])
    place = scan.cuts(cuts)
    colors, title = {"signal_efficiency": 1, "background_efficiency": 0, "purity": 3}, "Efficiency or purity"
    if not scan.has_background:
        colors, title = {"signal_efficiency": 1}, "Efficiency"
    elif series.unit and not series.unit.analysis.has_mix:
        colors, title = {"signal_efficiency": 1, "background_efficiency": 0}, "Efficiency"
    for position, (metric, color) in enumerate(colors.items()):
        band = place.band(metric)
        if metric == "purity":
            band = band.only(purity_is_known(scan, cuts, band, frame.options.min_entries))
        look = Look.at(position, Look.at(color).color)
        frame.enter(frame.main.curve(metric, x, band, look), metric_title(metric, [series]))
    x_axis = threshold_axis(frame, series, bins, point_cuts(frame, series))
    values = frame.main.extent("y")[0]
    ends = (0 if values.min(initial=0) > -0.02 else None, 1.03 if values.max(initial=0) < 1.02 else None)
    return frame.finish(x_axis, Axis(title, ends, is_share=True))
