"""Drawing on a script's own axes, which may be small, and which its figure may still move."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from functools import wraps
from itertools import combinations
from typing import Any, TypeVar, cast

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.transforms import Bbox

from heppr.config.plots import FigureOptions
from heppr.drawing.frame import Frame, room_of, validated
from heppr.drawing.panel import Artists
from heppr.drawing.styles import LENGTHS
from heppr.drawing.text import font_size, size_of

rcParams: Any = matplotlib.rcParams  # some of its keys are put together here, which its annotations do not allow

# The width and height of a subplot with its titles, in font sizes: the least that will do, and what a style gives.
_LEAST_ROOM, _USUAL_ROOM = (27, 18), (31, 23)
_SMALLEST_FONT = 5.0
_SIDES = ("left", "right", "bottom", "top", "wspace", "hspace")

F = TypeVar("F", bound=Callable[..., Artists])


def on_own_axes(function: F) -> F:
    """Make a figure's function scale its text and lines to small axes, and leave none of its text cut off."""

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Artists:
        ax = keywords.get("ax")
        if ax is None:
            from matplotlib import pyplot

            ax = pyplot.gca()
        if not isinstance(ax, Axes):
            return function(*arguments, **keywords)
        figure = cast(Figure, ax.get_figure(root=True))
        if size := validated(FigureOptions, {"size": keywords.get("size")}).size:
            figure.set_size_inches(size)
        lengths = _scaled_lengths(ax)
        with matplotlib.rc_context(lengths):
            if lengths and not Frame.of(ax):
                _restyle(ax)
            artists = function(*arguments, **keywords)
        _settle(figure, ax)
        return artists

    return cast(F, call)


def _scaled_lengths(ax: Axes) -> dict[Any, float]:
    """Return smaller settings if those in force would leave the data no room, and otherwise none."""
    frame, font = Frame.of(ax), rcParams["font.size"]
    room = frame.room if frame else room_of(ax)
    if (room >= font * np.array(_LEAST_ROOM)).all() or font <= _SMALLEST_FONT:
        return {}
    scale = max((room / _USUAL_ROOM).min(), _SMALLEST_FONT) / font
    # A font size may be a word, such as "large", which follows font.size.
    return {key: scale * rcParams[key] for key in LENGTHS if isinstance(rcParams[key], float | int)}


def _restyle(ax: Axes) -> None:
    """Give axes the settings that are now in force, since they were made under others."""
    for name, axis in (("x", ax.xaxis), ("y", ax.yaxis)):
        axis.labelpad = rcParams["axes.labelpad"]
        for which in ("major", "minor"):
            lengths = {length: rcParams[f"{name}tick.{which}.{length}"] for length in ("size", "width", "pad")}
            axis.set_tick_params(which=which, labelsize=font_size(f"{name}tick.labelsize"), **lengths)
    for spine in ax.spines.values():
        spine.set_linewidth(rcParams["axes.linewidth"])


def _settle(figure: Figure, drawn_on: Axes) -> None:
    """Lay out the figure, and arrange the text again on the axes that were drawn on, and on any that have shrunk."""
    for _ in range(2):
        _lay_out(figure)
        is_settled = True
        for frame in filter(None, map(Frame.of, figure.axes)):
            change = np.divide(size_of(frame.ax), frame.arranged_size) - 1
            if change.min() < -0.04 or (frame.ax is drawn_on and change.max() > 0.1):
                with matplotlib.rc_context(_scaled_lengths(frame.ax)):
                    frame.rearrange()
                is_settled = False
        if is_settled:
            return
    _lay_out(figure)


def _lay_out(figure: Figure) -> None:
    """Run the figure's layout engine. Without one, make room for text that has none, unless the script set margins."""
    engine = figure.get_layout_engine()
    with warnings.catch_warnings():
        # Subplots that are still to be drawn on may not fit yet. If they never do, saving the figure says so.
        warnings.filterwarnings("ignore", "constrained_layout not applied|Tight layout not applied")
        if engine:
            engine.execute(figure)
        elif _has_free_margins(figure) and _is_crowded(figure):
            TightLayoutEngine(pad=3 / rcParams["font.size"]).execute(figure)
            figure._heppr_margins = _margins(figure)  # type: ignore[attr-defined]


def _margins(figure: Figure) -> list[float]:
    return [getattr(figure.subplotpars, side) for side in _SIDES]


def _has_free_margins(figure: Figure) -> bool:
    """Whether all axes are in one plain grid, whose margins are the style's or were last set here."""
    grids = {
        spec.get_topmost_subplotspec().get_gridspec() if spec else None
        for spec in map(Axes.get_subplotspec, figure.axes)
    }
    grid = grids.pop()
    if grids or figure.subfigs or not isinstance(grid, GridSpec) or grid.locally_modified_subplot_params():
        return False
    usual = [rcParams[f"figure.subplot.{side}"] for side in _SIDES]
    return _margins(figure) == getattr(figure, "_heppr_margins", usual)


def _is_crowded(figure: Figure) -> bool:
    """Whether the text of a subplot is cut off, or reaches into that of another."""
    cells: dict[Any, list[Any]] = {}
    for ax in figure.axes:
        if (spec := ax.get_subplotspec()) and (box := ax.get_tightbbox()):
            cells.setdefault(spec.get_topmost_subplotspec(), []).append(box)
    boxes = [Bbox.union(parts) for parts in cells.values()]
    is_cut_off = any(not figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    return is_cut_off or any(first.overlaps(second) for first, second in combinations(boxes, 2))
