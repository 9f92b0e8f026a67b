"""The ticks, labels and titles of finished axes, as a few plain lines and texts.

matplotlib makes five artists of every tick, and chooses and measures them all again each time that it draws.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.transforms import Bbox

from heppr.columns import Booleans, Floats
from heppr.drawing.pen import Guide


def _shown(ax: Axes) -> list[Axis]:
    return [axis for axis in (ax.xaxis, ax.yaxis) if ax.axison and axis.get_visible()]


def _in_view(axis: Axis, places: Floats) -> Booleans:
    low, high = sorted(axis.get_view_interval())
    return np.greater_equal(places, low - 1e-9 * abs(low)) & np.less_equal(places, high + 1e-9 * abs(high))


def _labels(axis: Axis) -> Iterator[Text]:
    places = axis.get_majorticklocs()
    texts = axis.get_major_formatter().format_ticks(list(places))
    ticks = axis.get_major_ticks(len(places))
    for tick, place, text, is_seen in zip(ticks, places, texts, _in_view(axis, places), strict=True):
        tick.update_position(place)
        for label in (tick.label1, tick.label2):
            if is_seen and label.get_visible():
                label.set_text(text)
                yield label


def _lines(axis: Axis) -> Iterator[Line2D]:
    """Yield one line for the major ticks of each side, one for their grid, and the same for the minor ones."""
    major = axis.get_majorticklocs(), axis.get_major_ticks(1)[0]
    minor = axis.get_minorticklocs(), axis.get_minor_ticks(1)[0]
    for every, tick in (major, minor):
        places = np.compress(_in_view(axis, every), every)
        for line, across in ((tick.gridline, [0, 1, np.nan]), (tick.tick1line, [0]), (tick.tick2line, [1])):
            if len(places) and line.get_visible():
                data = np.repeat(places, len(across)), np.tile(across, len(places))
                joined = Guide(*data[:: 1 if axis is axis.axes.xaxis else -1])
                joined.update_from(line)
                yield joined


def place_titles(axes: list[Axes], *, is_final: bool) -> list[Bbox]:
    """Fix the titles beyond the tick labels, with the y titles above one another, and return the boxes of both.

    Axes that are `is_final` no longer follow a change of their ranges or ticks.
    """
    labels = {axis: list(_labels(axis)) for ax in axes for axis in _shown(ax)}
    boxes = {
        axis: Bbox.union([axis.axes.bbox, *(label.get_window_extent() for label in labels[axis])]) for axis in labels
    }
    titled = [axis for axis in labels if axis.get_label_text()]
    left = min((boxes[axis].x0 for axis in titled if axis is axis.axes.yaxis), default=0)
    for axis in titled:
        ax, (x, y) = axis.axes, axis.label.get_position()
        corner = np.array([left, boxes[axis].y0]) - axis.labelpad * ax.figure.dpi / 72
        beside, below = ax.transAxes.inverted().transform(corner)
        axis.set_label_coords(*((x, below) if axis is ax.xaxis else (beside, y)))
    if is_final:
        for axis in labels:
            for artist in (*_lines(axis), *labels[axis], axis.label):
                axis.axes.add_artist(artist).set(zorder=axis.zorder, clip_on=False, in_layout=False)
            axis.set_visible(False)
    return [*boxes.values(), *(axis.label.get_window_extent() for axis in titled)]
