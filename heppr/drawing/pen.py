"""The line properties of one call, and the colours that it may use."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import cbook, rcParams
from matplotlib.colors import is_color_like, to_hex
from matplotlib.lines import Line2D

from heppr.errors import ConfigError

# Petroff's ten colours (arXiv:2107.02270), which stay apart for colour-blind readers.
COLORS = ("#3f90da", "#bd1f01", "#ffa90e", "#832db6", "#717581", "#e76300", "#a96b59", "#92dadd", "#b9ac70", "#94a4a2")
BACKGROUND_COLORS = (*(COLORS[place] for place in (0, 2, 9, 8, 7, 6, 5, 4)), "#d9c2e8")
SIGNAL_COLORS = (COLORS[1], COLORS[3], "#00592d", "#0b2559", "#e0189c")
GREY = "#666666"
HATCH = "/////"

LINE_PROPERTIES = (
    "color", "c", "linestyle", "ls", "linewidth", "lw", "alpha", "zorder", "dashes", "drawstyle", "ds", "gapcolor",
    "marker", "markersize", "ms", "markevery", "fillstyle", "markerfacecolor", "mfc", "markeredgecolor", "mec",
    "markeredgewidth", "mew", "solid_capstyle", "solid_joinstyle", "dash_capstyle", "dash_joinstyle", "antialiased",
    "aa", "rasterized", "path_effects", "clip_on", "visible", "gid",
)  # fmt: skip


class Guide(Line2D):
    """A line that shows no data."""


class _ChosenColor(str):
    """A colour that a pen has already chosen, which it does not replace again."""

    __slots__ = ()


def _colors(given: Any) -> list[str]:
    """Read one colour, or several."""
    listed = isinstance(given, Sequence | np.ndarray) and not isinstance(given, str) and np.iterable(given)
    colors = list(given) if listed and not is_color_like(given) else [given]
    if not colors or not all(map(is_color_like, colors)):
        raise ConfigError(f"color: {given!r} is not a colour, or a list of colours.")
    return [_hex(color) for color in colors]


def _hex(color: Any) -> str:
    return to_hex(color, keep_alpha=True).removesuffix("ff")


class Pen:
    """The colours and line properties that a call asks for. A panel applies them to all data that it draws.

    Parameters
    ----------
    taken
        The colours that are already on the axes.
    """

    def __init__(self, taken: Iterable[Any] = ()) -> None:
        self.properties: dict[str, Any] = {}
        self.colors: list[str] = []
        self.has_drawn = False
        self._taken = set(map(_hex, taken))
        self._given_out: dict[str, str] = {}

    def take(self, properties: Mapping[str, Any]) -> None:
        """Add matplotlib's properties of a line, under any of their names. None stands for the default."""
        for given, value in properties.items():
            if value is None:
                continue
            (name,) = cbook.normalize_kwargs({given: value}, Line2D)
            if name in self.properties or (name == "color" and self.colors):
                raise ConfigError(f"The {name} is given twice, under two of its names. Remove one.")
            if name == "color":
                self.colors = _colors(value)
                continue
            try:
                Line2D([], []).set(**{name: value})
            except (TypeError, ValueError, AttributeError):
                raise ConfigError(f"{given}: matplotlib does not take {value!r} as a line's {name}.") from None
            self.properties[name] = value

    def color(self, usual: Any) -> str:
        """Replace a default colour by the call's next one, or by a free one if it is in use. Black and grey stay."""
        if isinstance(usual, _ChosenColor):
            return usual
        if (own := _hex(usual)) in ("#000000", GREY):
            return own
        if own not in self._given_out:
            used = self._taken | set(self._given_out.values())
            if self.colors:
                chosen = self.colors[len(self._given_out) % len(self.colors)]
            else:
                cycle = (_hex(f"C{place}") for place in range(len(rcParams["axes.prop_cycle"])))
                chosen = next((color for color in cycle if color not in used), own) if own in used else own
            self._given_out[own] = _ChosenColor(chosen)
        return self._given_out[own]

    def colors_for(self, usual: Sequence[Any]) -> list[str]:
        """Return the colours of some series. A list in the call has one for each, also where they usually share one."""
        if len(self.colors) > 1:
            return [_ChosenColor(color) for color in self.colors]
        return [self.color(color) for color in usual]

    def line(self, **style: Any) -> dict[str, Any]:
        """Return the properties of a line of data, with the call's on top."""
        self.has_drawn = True
        return style | {"color": self.color(style["color"])} | self.properties

    @property
    def opacity(self) -> float:
        """The factor on the opacity of bands and areas."""
        return float(self.properties.get("alpha", 1))
