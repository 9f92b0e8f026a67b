"""Curves, bands, steps and points on one set of axes, which remembers what they cover."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from itertools import chain
from math import ceil
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex, to_rgba
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.path import Path
from matplotlib.patheffects import withStroke

from heppr.columns import Booleans, Floats
from heppr.drawing.cut_lines import CutLine
from heppr.drawing.pen import GREY, HATCH, Guide, Pen
from heppr.metrics.intervals import Band

_DASHES = ("-", (0, (4, 1.5)), (0, (5, 1.3, 1, 1.3)), (0, (1, 1.2)), (0, (8, 2)), (0, (3, 1, 1, 1, 1, 1)), (0, (2, 2)))
_MARKERS = "osD^vPX<>"
DOMAINS = {"linear": (-np.inf, np.inf), "log": (0, np.inf), "logit": (0, 1)}
"""The values that each scale of an axis can show lie between these."""


@dataclass(frozen=True)
class Look:
    """What tells one thing from the others, in colour and in grey."""

    color: Any
    linestyle: Any = "-"
    marker: str = "o"

    @classmethod
    def at(cls, position: int, color: Any = None) -> Look:
        """Return the look of the thing at a position in its list."""
        dashes, marker = _DASHES[position % len(_DASHES)], _MARKERS[position % len(_MARKERS)]
        return cls(color or to_hex(f"C{position}"), dashes, marker)

    def solid(self) -> Look:
        """Return it without its dashes."""
        return replace(self, linestyle="-")


@dataclass
class Artists:
    """What a function drew. The dictionaries are keyed by name: a discriminant's, a process's or a working point's.

    Attributes
    ----------
    axes
        The axes that were given, then any panels that were split off them.
    lines
        Curves, steps and points, as `Line2D`, and a matrix as its mesh. In a ratio panel the key ends in `` ratio``.
    bands
        Statistical bands and error bars. The key of a systematic band ends in `` systematic``.
    areas
        The layers of a stack.
    """

    axes: list[Axes]
    lines: dict[str, Any] = field(default_factory=dict)
    bands: dict[str, Any] = field(default_factory=dict)
    areas: dict[str, Any] = field(default_factory=dict)
    legend: Legend | None = None


@dataclass(frozen=True)
class _Footprint:
    x: Floats
    y: Band
    scales: bool
    """Whether an automatic range must hold it."""
    rise: float = 0
    """How far its symbol reaches above it, as a fraction of the axes."""


def exactly(values: Any) -> Band:
    """Return values without an uncertainty."""
    values = np.asarray(values, dtype=np.float64)
    return Band(values, values, values)


def _finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def _outliers(ratios: Floats) -> Booleans:
    """Return the few ratios that lie so far from the rest, and from one, that a range for them would hide the rest."""
    values = np.unique(ratios[~np.isnan(ratios)])
    spared = ceil(len(values) / 8) if len(values) > 2 else 0
    rest = np.append(values[spared : len(values) - spared], 1)
    reach = max(2 * np.ptp(rest), 2)
    return (ratios < rest.min() - reach) | (ratios > rest.max() + reach)


class Panel:
    """One set of axes. What is drawn is entered in `artists` under its name."""

    def __init__(self, ax: Axes, artists: Artists, suffix: str = "") -> None:
        self.ax, self.artists, self.suffix = ax, artists, suffix
        self.shapes: list[_Footprint] = []
        self.bands = True
        self.pen = Pen()
        self.cut_lines: list[CutLine] = []
        self._has_stack = False
        self.caption = ""
        """Words inside a ratio panel, for which its title has no room."""

    def _line(self, name: str, x: Floats, y: Floats, kind: type[Line2D] = Line2D, **style: Any) -> Line2D:
        line = self.artists.lines[name + self.suffix] = kind(x, _finite(y), **style)
        return self.ax.add_line(line)

    def band(self, name: str, x: Floats, y: Band, color: Any, *, hatch: str | None = None) -> Artist | None:
        """Draw an interval behind the lines: shaded, or hatched."""
        if not self.bands or not (y.high > y.low).any():
            return None
        # Signed weights can take a value beyond the bounds that its interval keeps to.
        color, y = self.pen.color(color), Band(y.value, np.minimum(y.low, y.value), np.maximum(y.high, y.value))
        # A hatched band that is thinner than its hatches is seen by its outline.
        width = 0.25 * rcParams["lines.linewidth"] if hatch and color != "#000000" else 0
        known = np.isfinite(y.value) & np.isfinite(y.low) & np.isfinite(y.high)
        tint = to_rgba(color, self.pen.opacity * (0.7 if hatch else 0.22))
        shade = {"facecolor": "none", "edgecolor": tint} if hatch else {"facecolor": tint}
        drawn = self.ax.fill_between(x, y.low, y.high, list(known), linewidth=width, hatch=hatch, zorder=1.5, **shade)
        self.artists.bands[name + self.suffix] = drawn
        self.shapes.append(_Footprint(x, y, scales=True))
        return drawn

    def hatched(self, name: str, edges: Floats, y: Band) -> Artist | None:
        """Draw the uncertainty of a stack, hatched in black."""
        return self.band(name, *outline(edges, y), "black", hatch=HATCH)

    def region(self, name: str, outlines: list[Floats], color: Any) -> None:
        """Shade all that some polygons cover, no darker where they overlap. Their corners must run anticlockwise."""
        if not self.bands or not outlines:
            return
        closed = [np.vstack([corners, corners[:1]]) for corners in outlines]
        path = Path.make_compound_path(*(Path(corners, closed=True) for corners in closed))
        tint = to_rgba(self.pen.color(color), self.pen.opacity * 0.22)
        drawn = PathCollection([path], facecolors=[tint], linewidths=0, zorder=1.5)
        self.artists.bands[name + self.suffix] = self.ax.add_collection(drawn, autolim=False)
        x, y = np.vstack([np.vstack([corners, [np.nan, np.nan]]) for corners in closed]).T
        self.shapes.append(_Footprint(x, exactly(y), scales=True))

    def curve(self, name: str, x: Floats, y: Band, look: Look, *, scales: bool = True, **style: Any) -> Line2D:
        """Draw a line over its band. NaN leaves a gap."""
        self.band(name, x, y, look.color)
        self.shapes.append(_Footprint(x, exactly(y.value), scales))
        return self._line(name, x, y.value, **self.pen.line(color=look.color, linestyle=look.linestyle, **style))

    def guide(self, name: str, x: Any, y: Any, linestyle: Any = (0, (1, 2)), *, scales: bool = False) -> Line2D:
        """Draw a thin grey line to compare with."""
        x, thin = np.asarray(x, float), 0.6 * rcParams["lines.linewidth"]
        self.shapes.append(_Footprint(x, exactly(y), scales))
        return self._line(
            name, x, np.asarray(y, float), Guide, color=GREY, linestyle=linestyle, linewidth=thin, zorder=1.8
        )

    def cut_line(self, name: str, place: float, label: str) -> Line2D:
        """Draw a line at a cut. It is given its height and its label when the figure is arranged."""
        style = {"color": GREY, "linestyle": (0, (4, 2)), "linewidth": 0.6 * rcParams["lines.linewidth"], "zorder": 1.8}
        line = self._line(
            name, np.full(2, place), np.array([0, 1]), Guide, transform=self.ax.get_xaxis_transform(), **style
        )
        self.cut_lines.append(CutLine(line, place, label))
        return line

    def steps(self, name: str, edges: Floats, y: Band, look: Look, *, filled: bool = False) -> Line2D:
        """Draw a histogram's outline over its band."""
        x, doubled = outline(edges, y)
        if filled:
            self.area(name, edges, np.zeros(len(y)), y.value, look.color, opacity=0.13)
        line = self.curve(
            name, x, doubled, look, linewidth=(1.1 if self._has_stack else 0.85) * rcParams["lines.linewidth"]
        )
        if self._has_stack and not line.get_path_effects():
            # A white edge sets it off against a layer of any colour.
            line.set_path_effects([withStroke(linewidth=1.7 * line.get_linewidth(), foreground="white")])
        return line

    def area(self, name: str, edges: Floats, bottom: Floats, top: Floats, color: Any, *, opacity: float = 1) -> Artist:
        """Fill between two histograms."""
        x, y = outline(edges, Band(top, bottom, top))
        self.shapes.append(_Footprint(x, Band(y.value, np.full(len(x), -np.inf), y.value), scales=False))
        self.shapes.append(_Footprint(x, exactly(y.value), scales=True))
        self._has_stack |= opacity == 1
        tint = to_rgba(self.pen.color(color), to_rgba(color)[3] * opacity * self.pen.opacity)
        drawn = self.artists.areas[name] = self.ax.fill_between(x, y.low, y.high, facecolor=tint, linewidth=0)
        return drawn

    def points(self, name: str, x: Floats, y: Band, look: Look, *, edges: Floats | None = None, **style: Any) -> Line2D:
        """Draw markers with error bars, and with bars across the bins between `edges`. A lower limit is an arrow."""
        value, look = _finite(y.value), replace(look, color=self.pen.color(look.color))
        bar: dict[str, Any] = {"colors": look.color, "linewidth": 0.65 * rcParams["lines.linewidth"]}
        bar |= {key: value for key, value in self.pen.properties.items() if key in ("linewidth", "alpha", "zorder")}
        shown, limit = ~np.isnan(value), np.isnan(value) & np.isfinite(y.low) & np.isinf(y.high) & (y.low > 0)
        if self.bands:
            high = np.where(np.isinf(y.high), value, y.high)
            bars = self.ax.vlines(x[shown], np.minimum(y.low, value)[shown], np.maximum(high, value)[shown], **bar)
            self.artists.bands[name + self.suffix] = bars
        if edges is not None:
            self.ax.hlines(value[shown], edges[:-1][shown], edges[1:][shown], **bar)
            self.shapes.append(_Footprint(*outline(edges, exactly(value)), scales=False))
        if limit.any():
            self.limits(name, x[limit], y.low[limit], look)
        gaps = np.tile([1, np.nan], len(x))
        covered = (y if self.bands else exactly(value)).map(lambda values: np.repeat(values, 2) * gaps)
        self.shapes.append(_Footprint(np.repeat(x, 2), covered, scales=True))
        if "linestyle" in style:
            self.shapes.append(_Footprint(x, exactly(value), scales=False))
        style = {"linestyle": "none", "marker": look.marker, "zorder": 2.2} | style
        return self._line(name, x, value, **self.pen.line(color=look.color, **style))

    def limits(self, name: str, x: Floats, y: Floats, look: Look) -> None:
        """Draw lower limits."""
        self._line(f"{name} limit", x, y, **limit_style(self.pen.color(look.color)))
        self.shapes += [_Footprint(x[[at]], exactly(y[[at]]), scales=True, rise=0.06) for at in range(len(x))]

    def extent(self, along: str, ends: tuple[float, float] = (-np.inf, np.inf)) -> tuple[Floats, Floats]:
        """Return the values that an automatic range must hold, and the ends of their intervals, on the axis's scale."""
        scale = getattr(self.ax, f"{along}axis")
        values, bounds = [np.empty(0)], [np.empty(0)]
        for shape in self.shapes:
            inside = shape.scales & (shape.x >= ends[0]) & (shape.x <= ends[1]) & np.isfinite(shape.y.value)
            if self.suffix and along == "y":
                inside &= ~_outliers(np.where(inside, shape.y.value, np.nan))
            values.append((shape.x if along == "x" else shape.y.value)[inside])
            if along == "y":
                bounds += [shape.y.low[inside], shape.y.high[inside]]
        least, most = DOMAINS.get(scale.get_scale(), DOMAINS["linear"])
        joined = np.concatenate(values), np.concatenate(bounds)
        first, second = (
            scale.get_transform().transform(numbers[(numbers > least) & (numbers < most)]) for numbers in joined
        )
        return first, second

    def arrowheads(self, x: Floats, *, is_up: bool, color: Any) -> Artist:
        """Draw arrowheads at the top or the bottom of the frame, for points that lie beyond it."""
        height, marker = (0.94, "^") if is_up else (0.06, "v")
        heads = Line2D(x, np.full(len(x), height), transform=self.ax.get_xaxis_transform(), zorder=2.3)
        # Their line has no width, where that of points has no style. So they are not taken for points.
        heads.set(linewidth=0, marker=marker, color=color, markerfacecolor="white")
        return self.ax.add_artist(heads)

    def mark_outside(self) -> list[Artist]:
        """Draw an arrowhead at the frame for each point above or below it."""
        (low, high), drawn = self.ax.get_ylim(), []
        for line in [line for line in self.ax.lines if line.get_linestyle() == "None"]:
            x, y = np.asarray(line.get_xydata()).T
            for outside, is_up in ((y > high, True), (y < low, False)):
                if outside.any():
                    drawn.append(self.arrowheads(x[outside], is_up=is_up, color=line.get_color()))
        return drawn

    def covered(self) -> Floats:
        """Return rows of x, the lowest and highest y that is drawn there, and `rise`, as fractions of the axes."""
        to_axes, found = self.ax.transData - self.ax.transAxes, [np.empty((4, 0))]
        for shape in self.shapes:
            with np.errstate(all="ignore"):
                x, low, high = (
                    to_axes.transform(np.column_stack([shape.x, np.clip(heights, -1e300, 1e300)]))[:, column]
                    for heights, column in ((np.ones(len(shape.x)) / 2, 0), (shape.y.low, 1), (shape.y.high, 1))
                )
            rows = np.clip([x, low, high, np.full(len(x), shape.rise)], -1, 2)
            rows[:, np.isnan(shape.y.value)] = np.nan
            # Points are added along each segment, so that a long one cannot cross a box unseen.
            parts = np.ceil(np.nan_to_num(np.abs(np.diff(rows)).max(axis=0, initial=0)) * 80).astype(int)
            segment = np.repeat(np.arange(len(parts)), parts)
            along = (np.arange(len(segment)) - np.repeat(np.cumsum(parts) - parts, parts)) / parts[segment]
            found += [rows, rows[:, segment] + along * np.diff(rows)[:, segment]]
        points = np.concatenate(found, axis=1)
        return points[:, ~np.isnan(points).any(axis=0)]


def is_empty(ax: Axes) -> bool:
    """Return whether nothing but guides can be seen on some axes.

    A line or a band needs a width: a curve with too few entries keeps only its end, which lies on the frame.
    """
    lines = [line for line in ax.lines if not isinstance(line, Guide)]
    shapes = chain(
        ((np.asarray(line.get_xydata()), 1 if line.get_marker() != "None" else 2) for line in lines),
        ((np.asarray(path.vertices), 2) for collection in ax.collections for path in collection.get_paths()),
    )
    is_seen = any(len(np.unique(points[np.isfinite(points).all(axis=1), 0])) >= least for points, least in shapes)
    return not (is_seen or ax.images or any(patch.get_clip_on() for patch in ax.patches))


def limit_style(color: Any, size: float = 4) -> dict[str, Any]:
    """Return how a lower limit is drawn: an arrow that rises from a bar."""
    arrow = [(-0.3, 0), (0.3, 0), (0, 0), (0, 1), (-0.22, 0.65), (0, 1), (0.22, 0.65), (0, 1), (0, 0), (-0.3, 0)]
    size *= rcParams["lines.markersize"]
    return {"color": color, "linestyle": "none", "marker": arrow, "markersize": size, "markerfacecolor": "none"}


def outline(edges: Floats, y: Band) -> tuple[Floats, Band]:
    """Return the corners of a histogram."""
    return np.repeat(edges, 2)[1:-1], y.map(lambda values: np.repeat(values, 2))
