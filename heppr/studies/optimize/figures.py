"""The figure of merit against the threshold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.analysis.unit import Unit
from heppr.drawing.catalogue import CLASSIFICATION, Kind, Sheet, kinds_for
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.histograms import bins_of, category_cuts, cuts_along, threshold_axis
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.pen import GREY
from heppr.drawing.series import Source, single
from heppr.drawing.text import exact, number, typeset
from heppr.metrics.few_events import FEW
from heppr.metrics.significance import FIGURES_OF_MERIT, Merit
from heppr.metrics.thinning import first_guarded
from heppr.report.rounding import round_estimate, round_number
from heppr.results.optimize import best_result, categories_of, merit_of

kinds = kinds_for(CLASSIFICATION, figure_of_merit=Kind("Figure of merit against the threshold", points=False))


def unit_sheets(unit: Unit) -> Iterator[Sheet]:
    """Yield the figure of a unit that has a best cut."""
    if best_result(unit):
        yield Sheet("figure_of_merit", (), partial(figure_of_merit, unit), names_signal=True)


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
    """Draw a figure of merit against the threshold, with the best cut and any categories.

    `merit` and `background_uncertainty` are as for `CutScan.best_cut`, and default to those under ``optimize``. The
    other arguments are those of `distribution`.
    """
    frame = Frame.on(ax, options, without=["working_points", "min_entries"])
    series = single(frame, source, label, color)
    optimize = series.first_unit.config.optimize if series.first_unit and merit is None else None
    function = merit_of(optimize) if optimize else Merit(merit or "asimov")
    if background_uncertainty is not None:
        function = replace(function, background_uncertainty=background_uncertainty)
    scan, bins = series.scan, bins_of(series, binning)
    best = scan.best_cut_for(function)
    cuts, x = cuts_along(scan, bins, [best.cut, first_guarded(scan, function.min_entries)])
    band, latex = scan.merit_band(function, cuts), function.latex
    guarded = scan.guarded_for(function.min_entries)[cuts]
    if scan.is_discrete:
        real = np.flatnonzero(scan.guarded_for(function.min_entries))
        frame.main.points(series.name, scan.thresholds[real], scan.merit_band(function, real), series.look)
    else:
        frame.main.curve(series.name, x, band.only(guarded), series.look.solid())
    top = np.nanmax(np.append(band.high[guarded & np.isfinite(band.high)], 0)) or 1.0
    beside = np.convolve(~guarded, [1, 1, 1])[1:-1] > 0 if len(cuts) else guarded
    noisy = np.where(
        beside & (scan.background.passing.effective[cuts] >= 1) & (band.value < 1.3 * top), band.value, np.nan
    )
    if frame.has_remarks and not scan.is_discrete and len(np.unique(x[np.isfinite(noisy)])) > 1:
        thin = 0.5 * rcParams["lines.linewidth"]
        line = frame.main.curve("unguarded", x, exactly(noisy), Look(GREY), linewidth=thin)
        frame.keys[f"Under {function.min_entries:g} effective background entries"] = line
    if best.exists:
        star = Look("black" if frame.series == 1 else series.look.color, marker="*")
        marker = frame.main.points(
            "best cut", np.array([best.threshold]), exactly([best.merit.value]), star,
            markersize=2 * rcParams["lines.markersize"], clip_on=not bins.ends[0] <= best.threshold <= bins.ends[1],
        )  # fmt: skip
        words = (
            f"Best cut at {exact(best.short_threshold)}: ${latex}$ = {typeset(round_estimate(best.merit), errors=True)}"
        )
        frame.enter(marker, words if frame.series == 1 else f"{series.label}. {words}".lstrip(". "))
        if best.at_guard:
            frame.note("The background's statistics limit the best cut")
        if FIGURES_OF_MERIT[function.name].is_fit and best.fp < FEW:
            frame.note("Few events: the median count moves in steps")
    marks = {}
    if optimize and series.unit and (categories := categories_of(series.unit)) and len(categories.edges):
        marks, combined = category_cuts(categories), typeset(round_number(categories.significance, 3))
        words = rf"{len(categories.edges) + 1} categories: $Z_\mathrm{{A}}$ = {combined}"
        frame.enter_style(words, color=GREY, linestyle=(0, (4, 2)), linewidth=0.6 * rcParams["lines.linewidth"])
    if function.background_uncertainty:
        frame.note(f"Background uncertainty {number(100 * function.background_uncertainty)}%", always=True)
    lowest = 0 if frame.main.extent("y")[0].min(initial=0) >= 0 else None
    return frame.finish(threshold_axis(frame, series, bins, marks), Axis(f"Figure of merit ${latex}$", (lowest, None)))
