"""A figure that measures each text, and parses each formula, once for all figures.

matplotlib does both anew for every figure and every format. This is the only module that reaches into its renderers'
text, and without its effect figures are the same, only slower.
"""

import os
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.offsetbox import OffsetBox

_SETTINGS = [key for key in rcParams if key.startswith(("mathtext.", "font.", "text.", "pdf."))]


@lru_cache(maxsize=1)
def _memory(process: int, settings: str) -> dict[object, Any]:
    # What was parsed holds open font files, which a forked process must not share.
    return {}


def _remembered(function: Callable[..., Any], memory: dict[object, Any], *context: object) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        # Whether text is smoothed changes neither its size nor its glyphs.
        key = *context, *(each.copy() if isinstance(each, FontProperties) else each for each in arguments)
        key += (options.get("ismath"),)
        if key not in memory:
            memory[key] = function(*arguments, **options)
        return memory[key]

    return call


def remember_text(renderer: Any) -> Any:
    """Make a renderer use what others of its kind have measured and parsed, and return it."""
    # The renderer of a vector format is wrapped in one that can also draw pixels, and hands its calls on.
    parsing = renderer if hasattr(renderer, "mathtext_parser") else getattr(renderer, "_text2path", None)
    if parsing is not None and not isinstance(parsing.mathtext_parser, SimpleNamespace):
        memory = _memory(os.getpid(), repr([rcParams[key] for key in _SETTINGS]))
        measure = renderer.get_text_width_height_descent
        kind = type(measure.__self__), renderer.points_to_pixels(1)
        renderer.get_text_width_height_descent = _remembered(measure, memory, "size", kind)
        parsing.mathtext_parser = SimpleNamespace(parse=_remembered(parsing.mathtext_parser.parse, memory, kind))
    return renderer


class FinalFigure(Figure):
    """A figure that is not changed once it has been drawn."""

    def draw(self, renderer: Any) -> None:
        """Draw the figure."""
        # A legend asks each of its boxes for its size once for every box around it.
        holders = [each for ax in self.axes for each in (*ax.artists, ax.get_legend()) if each]
        for box in (box for each in holders for box in each.findobj(OffsetBox)):
            box.get_bbox = lru_cache(type(box).get_bbox.__get__(box))  # type: ignore[method-assign]
        super().draw(remember_text(renderer))
