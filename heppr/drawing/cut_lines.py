"""Upright lines at cuts, each with its name at the top, clear of the data and of the other names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.text import Text

from heppr.columns import Floats
from heppr.drawing.pen import GREY, Guide
from heppr.drawing.text import font_size, size_of, width_of, wrapped

_SIDE = 0.035
_SHORTEST = 0.2


@dataclass(frozen=True)
class CutLine:
    """A line whose height is a fraction of the axes, and its name."""

    line: Line2D
    place: float
    label: str


def spread_out(places: Floats, widths: Floats) -> Floats:
    """Move rising centres within [0, 1] so that boxes of these widths lie side by side."""
    packed = np.cumsum(widths) - widths / 2
    # Halfway between pushing each to the right of its neighbour, and pushing each to the left.
    shifts = np.maximum.accumulate(places - packed) + np.minimum.accumulate((places - packed)[::-1])[::-1]
    return packed + np.clip(shifts / 2, _SIDE, 1 - _SIDE - widths.sum())


class CutLabels:
    """Where the names go, in fractions of the axes. They lie level, or stand upright if they are too many for that."""

    def __init__(self, ax: Axes, lines: Sequence[CutLine], covered: Floats) -> None:
        self.ax = ax
        width, height = size_of(ax)
        to_axes = ax.transData - ax.transAxes
        places = to_axes.transform([(line.place, ax.get_ylim()[1]) for line in lines])[:, 0]
        order = [at for at in np.argsort(places, kind="stable") if 0 <= places[at] <= 1]
        self.lines, self.places = [lines[at] for at in order], places[order]
        self.size = 0.88 * font_size("legend.fontsize")
        self.labels = [line.label for line in self.lines]
        lengths = np.array([width_of(ax, label, self.size) for label in self.labels])
        widths, room = (lengths + 0.7 * self.size) / width, 1 - 2 * _SIDE
        self.is_upright = bool(widths.sum() > 0.7 * room)
        self.height = 1.25 * self.size / height
        if self.is_upright:
            self.labels = [wrapped(ax, label, self.size, 0.3 * height) for label in self.labels]
            rows = np.array([label.count("\n") + 1 for label in self.labels])
            shrink = min(1, room * width / (1.35 * self.size * rows.sum()))
            self.size *= shrink
            widths, self.height = 1.35 * self.size * rows / width, min(0.3, shrink * lengths.max() / height)
        self.centres = spread_out(self.places, widths)
        self.gap = (0.9 if np.abs(self.centres - self.places).max(initial=0) > 0.005 else 0.2) * self.size / height
        lefts = np.minimum(self.centres - widths / 2, self.places)
        rights = np.maximum(self.centres + widths / 2, self.places)
        self.across = np.concatenate(
            [np.empty(0), *(np.linspace(*ends, 24) for ends in zip(lefts, rights, strict=True))]
        )
        x, _, high, _ = covered
        below = ((x[:, None] > lefts - 0.02) & (x[:, None] < rights + 0.02)).any(axis=1)
        self.top = high[below].max(initial=_SHORTEST) + 0.02

    def covered(self) -> Floats:
        """Return what the lines and the names cover, in the rows of `Panel.covered`."""
        names = np.broadcast_arrays(self.across, self.top, self.top, self.gap + self.height)
        return np.concatenate([names, np.broadcast_arrays(self.places, 0, self.top, 0)], axis=1)

    def draw(self, share: float, highest: float) -> list[Artist]:
        """End the lines above the data, which take that share of the height, and write the names below `highest`."""
        top, drawn = min(self.top * share, highest - self.gap - self.height), []
        for cut, label, place, centre in zip(self.lines, self.labels, self.places, self.centres, strict=True):
            cut.line.set_ydata([0, top])
            leader = Guide([place, centre], [top, top + 0.75 * self.gap], color=GREY, linewidth=cut.line.get_lw())
            name = Text(centre, top + self.gap, label, size=self.size, ha="center", va="bottom", color="0.2")
            name.set_rotation(90 if self.is_upright else 0)
            for artist in (leader, name):
                artist.set_transform(self.ax.transAxes)
                drawn.append(self.ax.add_artist(artist))
        return drawn
