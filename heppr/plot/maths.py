"""A figure that remembers typeset maths.

matplotlib parses each formula anew for every figure and every format, which is a third of the time of a gallery. This
is the only module that reaches into its renderers, and without its effect figures are the same, only slower.
"""

import os
from functools import lru_cache
from typing import Any

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

_SETTINGS = [key for key in rcParams if key.startswith(("mathtext.", "font.", "text."))]


@lru_cache(maxsize=1)
def _memory(process: int, settings: str) -> dict[object, Any]:
    # What was parsed holds open font files, which a forked process must not share.
    return {}


class _Parser:
    def __init__(self, parser: Any, kind: type) -> None:
        self.parser, self.kind = parser, kind
        self.memory = _memory(os.getpid(), repr([rcParams[key] for key in _SETTINGS]))

    def parse(self, text: str, dpi: float = 72, prop: FontProperties | None = None, **options: Any) -> Any:
        key = self.kind, text, dpi, prop and prop.copy(), *options.items()
        if key not in self.memory:
            self.memory[key] = self.parser.parse(text, dpi, prop, **options)
        return self.memory[key]


def remember_maths(renderer: Any) -> Any:
    """Make a renderer use what others of its kind have parsed, and return it."""
    owner = renderer if hasattr(renderer, "mathtext_parser") else getattr(renderer, "_text2path", None)
    if owner is not None and not isinstance(owner.mathtext_parser, _Parser):
        owner.mathtext_parser = _Parser(owner.mathtext_parser, type(owner))
    return renderer


class RememberingFigure(Figure):
    """A figure that has every renderer remember its maths."""

    def draw(self, renderer: Any) -> None:
        """Draw the figure."""
        super().draw(remember_maths(renderer))
