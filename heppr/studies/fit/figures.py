"""The figures of a fit, and among them the ranked costs of the uncertainties."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from math import isfinite
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.analysis.analysis import Job
from heppr.columns import Floats
from heppr.drawing.catalogue import CLASSIFICATION, Kind, Sheet, kinds_for, with_panels
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.text import label_of, marked_up, number, wrapped
from heppr.errors import DataError
from heppr.metrics.likelihood.expected import Impact
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.results.fit.fits import Fit, best_fits, fits_of
from heppr.studies.fit.bins_figure import draw_fit

_MOST_ROWS = 12
_LABEL_WIDTH = 9
"""In font sizes."""


kinds = kinds_for(
    CLASSIFICATION,
    fitted_bins=Kind("The bins that are fitted", ratio=True, points=False),
    impacts=Kind("Impacts, or what each uncertainty costs", axes=False, bands=False, points=False),
)


def job_sheets(job: Job) -> Iterator[Sheet]:
    """Yield the figures of each fit. Only those of each signal's best are drawn by default."""
    best, several = best_fits(job), len(job.processes.signal) != 1
    for fit in fits_of(job):
        subjects = tuple(filter(None, [fit.signal.name if several else "", fit.judgement.score.name]))
        if fit.model.channels:
            stretch = 1.3 if len(fit.regions) > 2 else 1, with_panels(1)[1]
            yield Sheet("fitted_bins", subjects, partial(draw_fit, job, fit), stretch, optional=fit not in best)
        if rows := len(_known(fit)):
            stretch = 0.8, max(0.6, 0.35 + 0.075 * min(rows, _MOST_ROWS))
            yield Sheet("impacts", subjects, partial(impacts, fit), stretch, optional=fit not in best)


def _known(fit: Fit) -> list[Impact]:
    return [impact for impact in fit.result.costliest if isfinite(impact.limit_cost + impact.significance_cost)]


def impacts(fit: Fit, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw by how much each uncertainty raises the median limit and lowers the significance.

    On top is the costliest for the significance if that is at least 3, and otherwise for the limit.
    `fit` is ``results.analysis.fit[discriminant][signal]``.
    """
    if not isinstance(fit, Fit) or not (known := _known(fit)):
        raise DataError("Impacts are drawn of results.analysis.fit[discriminant][signal], if it has an uncertainty.")
    frame, drawn = Frame.on(ax, options), known[:_MOST_ROWS]
    places = -np.arange(len(drawn), dtype=float)
    costs = 100 * np.array([(impact.limit_cost, impact.significance_cost) for impact in drawn]).T
    widest = max(costs.max(), 0.1)
    limit, significance = (number(value, zeros=True) for value in (fit.result.limit[MEDIAN], fit.result.significance))
    labels = {"limit": r"Rise of the limit $\mu_{95}$", "significance": "Loss of significance $Z$"}
    for position, ((name, label), values) in enumerate(zip(labels.items(), costs, strict=True)):
        centres, look = places + (-0.19 if position else 0.19), Look.at(position)
        fill: dict[str, Any] = {"facecolor": "none", "hatch": "//////"} if position else {"facecolor": look.color}
        thin = 0.4 * rcParams["lines.linewidth"]
        bars = frame.ax.barh(centres, values, 0.34, edgecolor=look.color, linewidth=thin, **fill)
        frame.main.artists.areas[name] = bars
        # Unseen lines along each bar keep the text off it, and the legend away from where it would pass for a bar.
        x = np.tile(np.column_stack([0 * values, np.maximum(values, 0.3 * widest), np.nan * values]).ravel(), 3)
        heights = np.concatenate([centres - 0.17, centres, centres + 0.17])
        frame.main.curve(name, x, exactly(np.repeat(heights, 3) + 0 * x), look, visible=False)
        frame.enter(bars[0], label)
    frame.note(", ".join(filter(None, [label_of(fit.signal), label_of(fit.judgement.item)])), always=True)
    frame.note(rf"With all uncertainties: $\mu_{{95}}$ = {limit}, $Z$ = {significance}")
    if len(known) > len(drawn):
        frame.note(f"The largest {len(drawn)} of {len(known)}", always=True)
    x_axis = Axis("Change due to the uncertainty [%]", (0, 1.08 * widest))
    names = [marked_up(impact.name, fit.label_of(impact)) for impact in drawn]
    return frame.finish(x_axis, Axis("", (places[-1] - 0.6, 0.6)), partial(_name_rows, frame.ax, places, names))


def _name_rows(ax: Axes, places: Floats, names: list[str]) -> None:
    size = 0.8 * rcParams["font.size"]
    ax.set_yticks(places, [wrapped(ax, name, size, _LABEL_WIDTH * size / 0.8) for name in names], size=size)
    ax.yaxis.minorticks_off()
    ax.tick_params(axis="y", length=0)
