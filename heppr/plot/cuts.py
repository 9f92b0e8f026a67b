"""Figures against the threshold: efficiencies and purity, and the figure of merit."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.columns import Floats, Integers
from heppr.metrics.intervals import ONE_SIGMA, Band
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import FIGURES_OF_MERIT, GUARD, Merit
from heppr.plot.distributions import bins_of, mark_points
from heppr.plot.drawn_bins import DrawnBins
from heppr.plot.frame import Axis, Frame
from heppr.plot.panel import GREY, Artists, Look, exactly
from heppr.plot.series import Series, Source, metric_title, single
from heppr.plot.text import number, threshold
from heppr.plot.traces import only, purity_is_known, thinned


def _along(scan: CutScan, bins: DrawnBins, also: list[int]) -> tuple[Integers, Floats]:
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


def _threshold_axis(series: Series, bins: DrawnBins) -> Axis:
    passes = r"\geq" if series.scan.sign > 0 else r"\leq"
    owner = f"{series.label} threshold" if series.label else "Threshold"
    return Axis(rf"{owner} $t$ ($\mathcal{{D}} {passes} t$)", bins.ends, bins.scale)


def thresholds(
    source: Source, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw both efficiencies and the purity against the threshold. The arguments are those of `distribution`."""
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    scan, bins = series.scan, bins_of(series, binning)
    cuts, x = _along(scan, bins, [])
    place = scan.cuts(cuts)
    for position, (metric, color) in enumerate(
        {"signal_efficiency": 1, "background_efficiency": 0, "purity": 3}.items()
    ):
        band = place.band(metric)
        if metric == "purity":
            band = only(band, purity_is_known(scan, cuts, band, frame.options.min_entries))
        look = Look.at(position, Look.at(color).color)
        frame.enter(frame.main.curve(metric, x, band, look), metric_title(metric, [series]))
    x_axis = replace(_threshold_axis(series, bins), ends=mark_points(frame, series, bins, 1.0))
    values = frame.main.extent("y")[0]
    ends = (0 if values.min(initial=0) > -0.02 else None, 1.03 if values.max(initial=0) < 1.02 else None)
    return frame.finish(x_axis, Axis("Efficiency or purity", ends, is_share=True))


def figure_of_merit(
    source: Source,
    *,
    ax: Axes | None = None,
    label: str | None = None,
    color: Any = None,
    merit: str | None = None,
    background_uncertainty: float | None = None,
    binning: Any = None,
    **options: Any,
) -> Artists:
    """Draw a figure of merit against the threshold, with the best cut, the guard and any categories.

    `merit` and `background_uncertainty` are as for `CutScan.best_cut`, and default to those under ``optimize``. The
    other arguments are those of `distribution`.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label, color)
    optimize = series.performance.samples.config.optimize if series.performance and merit is None else None
    if background_uncertainty is None:
        background_uncertainty = optimize.background_uncertainty if optimize else 0.0
    function = Merit(optimize.figure_of_merit if optimize else merit or "asimov", background_uncertainty)
    scan, bins = series.scan, bins_of(series, binning)
    best = scan.best_cut(function.name, background_uncertainty=background_uncertainty)
    guard = int(np.argmax(scan.guarded)) if scan.guarded.any() else len(scan.guarded)
    cuts, x = _along(scan, bins, [best.cut, guard])
    place, squares = scan.cuts(cuts), scan.background.passing.squares[cuts]
    if function.name == "significance_improvement":
        band = place.band(function.name)
    else:
        bounds = place.propagated(lambda matrix: function(matrix, squares), ONE_SIGMA, (-np.inf, np.inf))
        band = Band(function(place.matrix, squares), *bounds)
    guarded, latex = scan.guarded[cuts], FIGURES_OF_MERIT[function.name].latex
    frame.main.curve(series.name, x, only(band, guarded), series.look.solid())
    top = np.nanmax(np.append(band.high[guarded & np.isfinite(band.high)], 0)) or 1.0
    beside = np.convolve(~guarded, [1, 1, 1])[1:-1] > 0 if len(cuts) else guarded
    noisy = np.where(
        beside & (scan.background.passing.effective[cuts] >= 1) & (band.value < 1.3 * top), band.value, np.nan
    )
    if len(np.unique(x[np.isfinite(noisy)])) > 1:
        thin = 0.5 * rcParams["lines.linewidth"]
        line = frame.main.curve("unguarded", x, exactly(noisy), Look(GREY), linewidth=thin)
        frame.keys[f"Under {GUARD} effective background entries"] = line
    if best.exists:
        marker = frame.main.points(
            "best cut", np.array([best.threshold]), exactly([best.merit.value]), Look("black", marker="*"),
            markersize=2 * rcParams["lines.markersize"], clip_on=not bins.ends[0] <= best.threshold <= bins.ends[1],
        )  # fmt: skip
        words = f"Best cut: ${latex}$ = {number(best.merit.value, zeros=True)} at $t$ = {threshold(best)}"
        frame.enter(marker, words + (", on the guard" if best.at_guard else ""))
    if optimize and series.judged and (categories := series.judged.categories) and len(categories.edges):
        for position, edge in enumerate(categories.edges):
            line = frame.main.guide(f"category {position + 1}", [edge, edge], [-top, top], (0, (4, 2)))
        combined = number(categories.significance, zeros=True)
        frame.enter(line, rf"{len(categories.edges) + 1} categories: $Z_\mathrm{{A}}$ = {combined}")
    if background_uncertainty:
        frame.note(f"Background uncertainty {number(100 * background_uncertainty)}%")
    lowest = 0 if frame.main.extent("y")[0].min(initial=0) >= 0 else None
    return frame.finish(_threshold_axis(series, bins), Axis(f"Figure of merit ${latex}$", (lowest, None)))
