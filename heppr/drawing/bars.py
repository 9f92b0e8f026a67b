"""A ranking as horizontal bars."""

from __future__ import annotations

import numpy as np
from matplotlib import rcParams

from heppr.drawing.frame import Frame
from heppr.drawing.panel import Artists
from heppr.drawing.pen import GREY
from heppr.drawing.text import LINE_SPACING, font_size, size_of, wrapped
from heppr.drawing.ticks import set_ticks
from heppr.metrics.intervals import Band

MOST_BARS = 30


def stretch_for(count: int) -> tuple[float, float]:
    """Return the size of the axes for so many bars, over the style's."""
    return 0.8, float(np.clip(min(count, MOST_BARS) / 12, 0.5, None))


def draw_bars(frame: Frame, labels: list[str], values: Band, title: str) -> Artists:
    """Draw the first few values from the top down, with their intervals."""
    ax, count = frame.ax, min(len(labels), MOST_BARS)
    width, height = size_of(ax)
    if count < len(labels):
        frame.note(f"The first {count} of {len(labels)}", always=True)
    rows = np.arange(count)
    value, low, high = values.value[:count], values.low[:count], values.high[:count]
    thin = 0.65 * rcParams["lines.linewidth"]
    frame.main.artists.lines["bars"] = ax.barh(rows, value, height=0.7, color="C0", alpha=0.6, linewidth=0)
    if frame.options.bands and (high > low).any():
        frame.main.artists.bands["bars"] = ax.hlines(rows, low, high, colors="black", linewidth=thin)
    least, most = (end(np.nan_to_num([0, *value, *low, *high])) for end in (np.min, np.max))
    if least < 0:
        ax.axvline(0, color=GREY, linewidth=thin)
    margin = 0.05 * (most - least) or 1
    ax.set(xlim=(least - margin if least < 0 else least, most + margin), ylim=(count - 0.4, -0.6))
    size = min(font_size("ytick.labelsize"), 0.7 * height / count)
    texts = [wrapped(ax, text, size, 0.8 * width) for text in labels[:count]]
    size = min(size, 0.72 * height / count / max(text.count("\n") + 1 for text in texts))
    ax.set_yticks(rows, texts, size=size, linespacing=LINE_SPACING)
    ax.yaxis.minorticks_off()
    ax.tick_params(axis="y", length=0)
    set_ticks(ax.xaxis, width)
    return frame.finish_full(title, "")
