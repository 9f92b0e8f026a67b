"""A digest of all that a figure tells its renderer to draw. Figures with the same commands have the same files."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import xxhash
from matplotlib.backend_bases import GraphicsContextBase, RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.text import Text
from matplotlib.transforms import BboxBase, Transform

_COMMANDS = [name for name in vars(RendererBase) if name.startswith("draw_")]


class Recording:
    """Listens to a renderer, which draws as before."""

    def __init__(self, renderer: RendererBase) -> None:
        self._hash = xxhash.xxh3_128()
        self._is_complete = True
        for name in _COMMANDS:
            setattr(renderer, name, partial(self._pass_on, name, getattr(renderer, name)))

    @property
    def digest(self) -> str:
        """The digest so far, or nothing if something was drawn that it does not cover."""
        return self._hash.hexdigest() if self._is_complete else ""

    def _pass_on(self, name: str, command: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        # An image arrives as pixels, and a PDF holds more of it than those.
        self._is_complete &= name != "draw_image"
        self._hash.update(repr([name, *map(self._plain, (*arguments, *options.items()))]).encode())
        return command(*arguments, **options)

    def _plain(self, value: Any) -> Any:
        """Return a value in a form whose text says all of it."""
        if value is None or isinstance(value, str | float | int):
            return value
        if isinstance(value, tuple | list):
            return list(map(self._plain, value))
        if isinstance(value, np.ndarray | np.generic):
            return value.shape, xxhash.xxh3_128_hexdigest(value.tobytes())
        if isinstance(value, Path):
            return self._plain((value.vertices, value.codes))
        if isinstance(value, BboxBase):
            return self._plain(value.get_points())
        if isinstance(value, Transform) and value.is_affine:
            return self._plain(value.get_matrix())
        if isinstance(value, FontProperties):
            return value.get_fontconfig_pattern(), value.get_math_fontfamily()
        if isinstance(value, GraphicsContextBase):
            return self._plain(_settings(value))
        # A text's words, font and place are arguments of their own.
        self._is_complete &= isinstance(value, Text)
        return None


def _settings(context: GraphicsContextBase) -> list[Any]:
    return [
        context.get_rgb(), context.get_alpha(), context.get_forced_alpha(), context.get_linewidth(),
        context.get_dashes(), context.get_capstyle(), context.get_joinstyle(), context.get_antialiased(),
        context.get_hatch(), context.get_hatch_color(), context.get_hatch_linewidth(), context.get_snap(),
        context.get_clip_rectangle(), context.get_clip_path(), context.get_sketch_params(), context.get_url(),
    ]  # fmt: skip
