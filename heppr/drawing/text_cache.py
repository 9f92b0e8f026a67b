"""Measuring each text, and parsing each formula, once for all figures. That nearly halves the time to draw them.

matplotlib does both anew for every figure and every format. This module replaces two parts of its renderers, one of
them private. A renderer that lacks them is left as it is, and then draws the same figures more slowly.
"""

import os
from collections.abc import Callable
from functools import lru_cache
from types import SimpleNamespace
from typing import Any

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

_SETTINGS = [key for key in rcParams if key.startswith(("mathtext.", "font.", "text.", "pdf."))]


@lru_cache(maxsize=1)
def _memory(process: int, settings: str) -> dict[object, Any]:
    # What was parsed holds open font files, which must not be shared if the user forks this process.
    return {}


def _remembered(function: Callable[..., Any], memory: dict[object, Any], *context: object) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        # A font's properties can be changed later, so the key holds a copy.
        frozen = [value.copy() if isinstance(value, FontProperties) else value for value in arguments]
        # Whether text is smoothed changes neither its size nor its glyphs.
        named = [(name, value) for name, value in options.items() if name != "antialiased"]
        key = (*context, *frozen, *named)
        if key not in memory:
            memory[key] = function(*arguments, **options)
        return memory[key]

    return call


def _holder_of_parser(renderer: Any) -> Any:
    """Return the object that holds matplotlib's maths parser: a pixel renderer, or a part of a vector renderer."""
    for holder in (renderer, getattr(renderer, "_text2path", None)):
        if hasattr(holder, "mathtext_parser"):
            return holder
    return None


def remember_text(renderer: Any) -> Any:
    """Make a renderer use what others of its kind have measured and parsed, and return it."""
    holder = _holder_of_parser(renderer)
    if holder is None or isinstance(holder.mathtext_parser, SimpleNamespace):
        return renderer
    memory = _memory(os.getpid(), repr([rcParams[key] for key in _SETTINGS]))
    measure = renderer.get_text_width_height_descent
    # The renderer of a vector format is wrapped in one that can also draw pixels, and hands its calls on.
    kind = type(measure.__self__), renderer.points_to_pixels(1)
    renderer.get_text_width_height_descent = _remembered(measure, memory, "size", kind)
    holder.mathtext_parser = SimpleNamespace(parse=_remembered(holder.mathtext_parser.parse, memory, kind))
    return renderer


class RememberingFigure(Figure):
    """A figure that remembers its text in whichever format it is saved."""

    def draw(self, renderer: Any) -> None:
        """Draw the figure."""
        super().draw(remember_text(renderer))
