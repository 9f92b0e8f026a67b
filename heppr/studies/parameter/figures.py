"""Efficiency, significance and the limit against the parameter."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis, Job
from heppr.columns import Floats
from heppr.config import Config
from heppr.drawing.catalogue import BINARY, Kind, Sheet, kinds_for
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.pen import GREY
from heppr.drawing.series import look_of, point_label
from heppr.drawing.text import group_label, label_of, literal, markup
from heppr.errors import DataError, require_known
from heppr.metrics.intervals import Band
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.results.optimize import BEST_CUT, merit_of
from heppr.studies.parameter.results import Position, performances_of, reaches_of
from heppr.studies.parameter.series import series_of

_BANDS = (("95% expected", 0, 4, "#ffcc00"), ("68% expected", 1, 3, "#00b050"))
"""Each band's label, the positions of its ends in a limit, and its colour."""


kinds = kinds_for(
    BINARY,
    parameter_efficiency=Kind("Signal efficiency against the parameter", points=False),
    parameter_merit=Kind("The best cut's figure of merit against the parameter", points=False),
    parameter_significance=Kind("Expected significance against the parameter", bands=False, points=False),
    parameter_limit=Kind("Expected limit against the parameter", points=False),
)


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield the figures of a region. The fit's significance takes the place of the best cut's."""
    if any(len(curve) > 1 for curve in performances_of(analysis).values()):
        yield Sheet("parameter_efficiency", (), partial(parameter_efficiency, analysis), optional=analysis.is_control)
        if analysis.config.optimize and not analysis.is_control:
            has_fit = bool(reaches_of(analysis.job))
            yield Sheet("parameter_merit", (), partial(parameter_merit, analysis), optional=has_fit)


def job_sheets(job: Job) -> Iterator[Sheet]:
    """Yield the figures of the fit."""
    curves = reaches_of(job)
    names = [name for name, curve in curves.items() if sum(np.isfinite(place.limit[MEDIAN]) for place in curve) > 1]
    if names:
        yield Sheet("parameter_significance", (), partial(parameter_significance, job.main))
    for name in names:
        yield Sheet("parameter_limit", (name,) if len(curves) > 1 else (), partial(parameter_limit, job.main, name))


def parameter_efficiency(analysis: Analysis, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the efficiency of the selection, and that of a cut on the selected signal.

    The cut is the best one, or without ``optimize`` the first working point that does not fix the signal efficiency.
    """
    frame, curves = Frame.on(ax, options), _required(performances_of(analysis), "a `parameter`")
    free = [point.name for point in analysis.config.working_points if point.signal_efficiency is None]
    selections: list[list[tuple[float, float]]] = []
    for name, curve in curves.items():
        cut = next((point for point in (BEST_CUT, *free) if any(point in at.signal_efficiency for at in curve)), "")
        if passing := [place for place in curve if cut in place.signal_efficiency]:
            band = Band.of([place.signal_efficiency[cut] for place in passing])
            _draw(frame, analysis.job, name, _parameters(passing), band, f", {point_label(cut, analysis.config)}")
        if (selection := [(place.parameter, place.selection_efficiency) for place in curve]) not in selections:
            selections.append(selection)
            x, y = np.transpose(selection)
            line = frame.main.points(f"{name} selection", x, exactly(y), Look(GREY, marker="x"), linestyle=":")
            frame.keys["Selection, before the score"] = line
    return frame.finish(_x_axis(analysis.config), Axis("Signal efficiency", (0, None), is_share=True))


def parameter_merit(analysis: Analysis, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the figure of merit of the best cut."""
    optimize = None if analysis.is_control else analysis.config.optimize
    curves = _required(performances_of(analysis) if optimize else {}, "a `parameter` and `optimize`")
    assert optimize is not None
    frame, merit = Frame.on(ax, options), merit_of(optimize)
    for name, curve in curves.items():
        merits = Band.of(place.figure_of_merit for place in curve if place.figure_of_merit)
        _draw(frame, analysis.job, name, _parameters(curve), merits)
    return frame.finish(_x_axis(analysis.config), Axis(f"${merit.latex}$ of the best cut", (0, None)))


def parameter_significance(analysis: Analysis, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the discovery significance that the fit expects."""
    frame = Frame.on(ax, options)
    for name, curve in _required(reaches_of(analysis.job), "a `parameter` and a fit").items():
        _draw(frame, analysis.job, name, _parameters(curve), exactly([place.significance for place in curve]))
    return frame.finish(_x_axis(analysis.config), Axis("Expected significance $Z$", (0, None)))


def parameter_limit(analysis: Analysis, curve: str | None = None, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the expected limit on the signal strength with its bands, of the named curve or else the first."""
    curves = _required(reaches_of(analysis.job), "a `parameter` and a fit")
    name = next(iter(curves)) if curve is None else curve
    require_known(name, curves, "curve")
    frame, x = Frame.on(ax, options), _parameters(curves[name])
    limits = np.array([place.limit for place in curves[name]]).T
    median, shaded = limits[MEDIAN], []
    for label, low, high, color in _BANDS:
        if band := frame.main.band(label, x, Band(median, limits[low], limits[high]), color):
            band.set(facecolor=color)
            # Unseen outlines make the range hold the whole band.
            for side, values in (("low", limits[low]), ("high", limits[high])):
                frame.main.curve(f"{label} {side}", x, exactly(values), Look(color), visible=False)
            shaded.append((band, label))
    size = 0.6 * rcParams["lines.markersize"]
    line = frame.main.curve(name, x, exactly(median), Look("black", (0, (4, 1.5))), marker="o", markersize=size)
    for handle, label in [(line, "Median expected"), *reversed(shaded)]:
        frame.enter(handle, label)
    frame.main.guide("nominal signal", [x[0], x[-1]], [1, 1], "-")
    frame.note(_label(analysis.job, name), always=True)
    x_axis = replace(_x_axis(analysis.config), ends=(x[0], x[-1]))
    return frame.finish(x_axis, Axis(r"95% CL upper limit on $\mu$", scale="log"))


def _required(curves: dict[str, Any], what: str) -> dict[str, Any]:
    if not curves:
        raise DataError(f"This figure is drawn of results.analysis, for a configuration with {what}.")
    return curves


def _parameters(curve: Sequence[Position]) -> Floats:
    return np.array([place.parameter for place in curve], dtype=np.float64)


def _x_axis(config: Config) -> Axis:
    return Axis(markup(config.parameter_label or "Parameter"))


def _label(job: Job, name: str) -> str:
    item = series_of(job)[name][0].discriminant
    return label_of(item) if name == item.name else group_label(name) if name == item.group else literal(name)


def _draw(frame: Frame, job: Job, name: str, x: Floats, y: Band, suffix: str = "") -> None:
    """Draw a curve in the look of its first discriminant, unless another curve starts with that too."""
    looks = {key: look_of(places[0].discriminant, job.config.discriminants) for key, places in series_of(job).items()}
    is_distinct = len({look.color for look in looks.values()}) == len(looks)
    look = looks[name] if is_distinct else Look.at(list(looks).index(name))
    frame.enter(frame.main.points(name, x, y, look, linestyle=look.linestyle), _label(job, name) + suffix)
