"""Finds room for the label, the notes and the legend: on no curve, and on no other text.

The label and notes go in the upper left corner, or else in another, or else above the frame. If no free place is left
for the legend, the y axis is extended to make one. If that would squeeze the data too far, the legend goes below.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.legend import Legend
from matplotlib.offsetbox import AnchoredOffsetbox, OffsetBox
from matplotlib.transforms import Bbox, ScaledTranslation

from heppr.columns import Floats
from heppr.drawing.cut_lines import CutLabels
from heppr.drawing.heading import Heading, note_box, stacked
from heppr.drawing.panel import Panel
from heppr.drawing.text import LINE_SPACING, font_size, size_of, wrapped

_PLACES = ("upper right", "lower left", "lower right", "upper left", "center right", "center left")
_LABEL_PLACES = ("upper left", "lower left", "upper right", "lower right")
# The shares of the height that the data may be left with.
_SHARES = np.linspace(1, 0.5, 26)


def _legend_forms(entries: int) -> list[tuple[int, float]]:
    """Return the numbers of columns and the scales of the font to try, the best first."""
    if entries <= 3:
        return [(1, 1.0), (1, 0.85)]
    forms = [(1, 1.0), (2, 1.0), (1, 0.85), (2, 0.85)]
    return [*forms, (1, 0.75)] if entries > 8 else forms


def _corner_of(box: Bbox, place: str) -> tuple[float, float]:
    vertical, horizontal = place.split()
    return box.x0 if horizontal == "left" else box.x1, {"upper": box.y1, "lower": box.y0, "center": 0.5}[vertical]


class _RoomFor(Artist):
    """Tells a layout engine that an artist of other axes takes up room at these."""

    def __init__(self, artist: Artist) -> None:
        super().__init__()
        self.artist = artist
        self.set_clip_on(False)

    def get_window_extent(self, renderer: Any = None) -> Bbox:
        return self.artist.get_window_extent(renderer)


class Placement:
    """One arrangement of a figure's text. `added` holds what it put on the axes."""

    def __init__(self, panel: Panel, lowest: Axes, *, may_extend: bool, is_full: bool) -> None:
        self.ax, self.lowest = panel.ax, lowest
        self.size: Floats = np.array(size_of(self.ax))
        self.margin = np.divide(rcParams["xtick.major.size"] + 0.35 * rcParams["font.size"], self.size)
        self.covered: Floats = panel.covered()
        self.shares = _SHARES if may_extend else _SHARES[:1]
        """The shares of the height that the data can still be left with. With none, no text fits inside."""
        if is_full:
            self.shares = _SHARES[:0]
        self.taken: Bbox | None = None
        self.added: list[Artist] = []
        self.foreign: list[Bbox] = []
        self.cuts = CutLabels(self.ax, panel.cut_lines, self.covered) if panel.cut_lines else None
        if self.cuts:
            self.covered = np.concatenate([self.covered, self.cuts.covered()], axis=1)
            fits = self.shares * self.cuts.top + self.cuts.gap + self.cuts.height <= 1 - 0.8 * self.margin[1]
            self.shares = self.shares[fits] if fits.any() else self.shares[-1:]

    def avoid(self, artists: Iterable[Artist]) -> None:
        """Keep clear of what a script has put on the axes, such as its own legend or mplhep's label."""
        self.foreign += [artist.get_window_extent().transformed(self.ax.transAxes.inverted()) for artist in artists]

    def _measure(self, artist: Artist) -> Floats:
        artist.set_figure(self.ax.figure)
        return np.divide(artist.get_window_extent().size, self.ax.bbox.size)

    def _box(self, place: str, size: Floats) -> Bbox:
        (vertical, horizontal), (left, bottom) = place.split(), self.margin
        x = left if horizontal == "left" else 1 - left - size[0]
        y = {"lower": bottom, "center": (1 - size[1]) / 2, "upper": 1 - bottom - size[1]}[vertical]
        if self.taken and vertical == "upper" and Bbox.from_bounds(x, y, *size).padded(left, 0).overlaps(self.taken):
            y = self.taken.y0 - bottom / 2 - size[1]
        return Bbox.from_bounds(x, y, *size)

    def _free(self, box: Bbox) -> Floats:
        """Return the shares of the height at which the data leave a box free."""
        if min(box.x0, box.y0) < 0 or max(box.x1, box.y1) > 1 or (self.taken and box.overlaps(self.taken)):
            return self.shares[:0]
        if any(map(box.overlaps, self.foreign)):
            return self.shares[:0]
        near, x = box.padded(*(0.6 * self.margin)), self.covered[0]
        _, low, high, rise = self.covered[:, (x > near.x0) & (x < near.x1)]
        low, high = np.outer(self.shares, low), np.outer(self.shares, high) + rise
        return self.shares[~((low < near.y1) & (high > near.y0)).any(axis=1)]

    def _anchor(self, box: OffsetBox, corner: str, at: tuple[float, float], lift: float = 0) -> None:
        shift = ScaledTranslation(0, lift / 72, self.ax.figure.dpi_scale_trans)
        place: dict[str, Any] = {"bbox_to_anchor": at, "bbox_transform": self.ax.transAxes + shift}
        anchored = AnchoredOffsetbox(corner, child=box, pad=0, borderpad=0, frameon=False, **place)
        self.added.append(self.ax.add_artist(anchored))
        anchored.set_clip_on(False)

    def heading(self, heading: Heading, notes: list[str], width: float | None = None) -> None:
        """Place the label and the notes. Above the frame they may take `width` points."""
        width = width or self.size[0]
        room = width * (1 - 2 * self.margin[0])
        title, conditions = heading.title(self.ax, room), heading.conditions()
        boxes = [note_box(self.ax, note, room) for note in notes]
        if heading.inside:
            if self._put_inside(stacked([title, conditions, *boxes]), _LABEL_PLACES):
                return
            if boxes and self._put_inside(stacked([title, conditions]), _LABEL_PLACES):
                title = conditions = None
        if not self.taken and self._put_inside(stacked([*boxes]), ["upper left"]):
            boxes = []
        lift = 0.3 * rcParams["font.size"]
        if below := stacked([*boxes]):
            self._anchor(below, "lower left", (0, 1), lift)
            lift += self._measure(below)[1] * self.size[1] + lift
        is_too_wide = sum(self._measure(box)[0] + 0.02 for box in (title, conditions) if box) * self.size[0] > width
        if heading.inside or is_too_wide:
            title, conditions = stacked([title, conditions]), None
        if title:
            self._anchor(title, "lower left", (0, 1), lift)
        if conditions:
            self._anchor(conditions, "lower right", (width / self.size[0], 1), lift)

    def _put_inside(self, text: OffsetBox | None, corners: Iterable[str]) -> bool:
        """Put text in the first of some corners that can be freed, and return whether there was one."""
        if text is None:
            return False
        size = self._measure(text)
        for corner in corners:
            box = self._box(corner, size)
            if len(free := self._free(box)):
                self._anchor(text, corner, _corner_of(box, corner))
                self.shares, self.taken = free, box
                return True
        return False

    def keep_share(self, least: float) -> None:
        """Leave the data that share of the height, unless the label has already taken more."""
        self.shares = self.shares[self.shares >= min([least, *self.shares[:1]])]

    def legend(self, entries: list[tuple[Any, str]], place: str) -> Legend | None:
        """Place the legend where it is asked for, or where it leaves the data most room."""
        if place == "none" or not entries:
            return None
        size = font_size("legend.fontsize")
        handles = [handle for handle, _ in entries]
        labels = [wrapped(self.ax, label, size, 0.88 * self.size[0] - 3 * size) for _, label in entries]

        def build(columns: int, scale: float = 1.0) -> tuple[Legend, Floats]:
            legend = self.ax.legend(
                handles,
                labels,
                ncols=columns,
                fontsize=size * scale,
                loc="lower left",
                borderaxespad=0,
                borderpad=0.4 if rcParams["legend.frameon"] else 0,
            )
            for text in legend.get_texts():
                text.set_linespacing(LINE_SPACING)
            return legend, self._measure(legend)

        best: tuple[float, tuple[int, float], Bbox, str] | None = None
        places = _PLACES if place == "auto" else (place,)
        forms = [] if place == "below" else _legend_forms(len(entries))
        for columns, scale in forms:
            last = columns, scale
            legend, extent = build(*last)
            for corner in places:
                box = self._box(corner, extent)
                if len(free := self._free(box)) and (best is None or free[0] > best[0] + 0.05):
                    best = free[0], (columns, scale), box, corner
            if best and best[0] >= 0.8 * self.shares[0]:
                break
        if best is None and place not in ("auto", "below"):
            last = 1, 1.0
            legend, extent = build(*last)
            best = self.shares[0], last, self._box(place, extent), place
        if best:
            share, form, box, place = best
            legend = legend if form == last else build(*form)[0]
            self.shares = np.array([share])
            # Anchored at its own corner, it stays there if the axes are resized.
            legend.set_loc(place)  # type: ignore[arg-type]
            legend.set_bbox_to_anchor(_corner_of(box, place), self.ax.transAxes)
        else:
            labels = [wrapped(self.ax, label, 0.92 * size, 1.02 * self.size[0] - 2.6 * size) for _, label in entries]
            legend, extent = build(1, 0.92)
            if (columns := min(int(1 / (extent[0] + 0.03)), len(entries))) > 1:
                legend, _ = build(columns, 0.92)
            depth = self.lowest.bbox.y0 - (self.lowest.xaxis.get_tightbbox() or self.lowest.bbox).y0
            drop = ScaledTranslation(0, -depth / self.ax.figure.dpi - size / 144, self.ax.figure.dpi_scale_trans)
            legend.set_loc("upper left")
            legend.set_bbox_to_anchor((0, 0), self.lowest.transAxes + drop)
            # A layout engine would make room for it below its own axes, which is above the ratio panels.
            legend.set_in_layout(False)
            self.added.append(self.lowest.add_artist(_RoomFor(legend)))
        return legend

    def extend(self) -> None:
        """Extend the y axis as far as the text needs, and name the cuts."""
        if self.cuts:
            self.added += self.cuts.draw(self.shares[0], 1 - 0.8 * self.margin[1])
        if len(self.shares) and self.shares[0] < 1:
            scale = self.ax.yaxis.get_transform()
            low, high = scale.transform(np.array(self.ax.get_ylim()))
            top = scale.inverted().transform(np.array([low + (high - low) / self.shares[0]]))[0]
            self.ax.set_ylim(top=min(top, 1 - 1e-15) if self.ax.get_yscale() == "logit" else top)
