"""How any matrix is drawn."""

from __future__ import annotations

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import Normalize

from heppr.columns import Floats
from heppr.drawing.frame import Frame
from heppr.drawing.panel import Artists
from heppr.drawing.text import LINE_SPACING, font_size, size_of, width_of, wrapped

_MOST_WRITTEN = 20


def draw_matrix(
    frame: Frame, shades: Floats, cells: list[list[str]], rows: list[str], columns: list[str], titles: tuple[str, str]
) -> Artists:
    """Draw shaded cells with their texts, and the labels of the rows and columns."""
    ax, (width, height) = frame.ax, size_of(frame.ax)
    colors, norm = colormaps["Blues"], Normalize(0, 1.1)
    mesh = ax.pcolormesh(np.ma.masked_invalid(shades), cmap=colors, norm=norm, edgecolors="white", linewidth=0.5)
    frame.main.artists.lines["matrix"] = mesh
    ax.set(xlim=(0, len(columns)), ylim=(len(rows), 0))
    width, height = width / len(columns), height / len(rows)
    if len(rows) <= _MOST_WRITTEN:
        size, texts = font_size("font.size"), {text for row in cells for text in row}
        widest = max(width_of(ax, text, size) for text in texts)
        size = min(size, 0.86 * size * width / (widest or 1), 0.6 * height / (cells[0][0].count("\n") + 1))
        for (row, column), shade in np.ndenumerate(shades):
            color = "white" if shade > 0.62 else "black"
            text = cells[row][column]
            ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=size, color=color, linespacing=1.4)
    size = min(font_size("xtick.labelsize"), 0.6 * height, 0.6 * width)
    # Long labels take two smaller lines.
    longest = 9 * font_size("xtick.labelsize")
    if (widest := max(width_of(ax, text, size) for text in rows + columns)) > longest:
        size = min(0.85 * size, 0.8 * min(height, width) / 1.25 / min(np.ceil(1.3 * widest / longest), 4))
        rows, columns = ([wrapped(ax, text, size, longest) for text in texts] for texts in (rows, columns))
    angle = 90 if max(width_of(ax, text, size) for text in columns) > 0.92 * width else 0
    ax.set_xticks(np.arange(len(columns)) + 0.5, columns, size=size, linespacing=LINE_SPACING, rotation=angle)
    ax.set_yticks(np.arange(len(rows)) + 0.5, rows, size=size, linespacing=LINE_SPACING)
    ax.minorticks_off()
    ax.tick_params(length=0)
    return frame.finish_full(*titles, loc="center")
