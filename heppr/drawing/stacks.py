"""Stacked processes, and the data over them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams

from heppr.analysis.analysis import Analysis
from heppr.columns import Floats
from heppr.config import Config
from heppr.drawing.frame import Frame
from heppr.drawing.panel import Look
from heppr.drawing.series import process_look
from heppr.drawing.text import label_of, number
from heppr.metrics.intervals import Band
from heppr.store.processes import Process

BLIND_COLOR = "#ececec"

_WIDEST_RATIO = 2.5
_MOST_LAYERS = 9
_OTHERS_COLOR = "#c8c0b0"


class Layer(NamedTuple):
    """One area of a stack, and its own height in each bin."""

    name: str
    label: str
    color: Any
    heights: Floats


def draw_layers(frame: Frame, edges: Floats, layers: Sequence[Layer]) -> list[tuple[Any, str]]:
    """Draw each layer on the one before. Return their entries for the legend, from the top down."""
    bottom, entries = np.zeros(len(edges) - 1), []
    for layer in layers:
        top = bottom + layer.heights
        entries.append((frame.main.area(layer.name, edges, bottom, top, layer.color), layer.label))
        bottom = top
    return entries[::-1]


def draw_stack(frame: Frame, analysis: Analysis, edges: Floats, rising: Sequence[tuple[Process, Floats]]) -> None:
    """Stack the heights of some processes, the first at the bottom. If there are too many, the lowest are joined."""
    layers = [
        Layer(process.name, label_of(process), process_look(process, analysis).color, heights)
        for process, heights in rising
        if heights.any()
    ]
    if (joined := len(layers) - _MOST_LAYERS + 1) > 1:
        total = np.sum([layer.heights for layer in layers[:joined]], axis=0)
        layers[:joined] = [Layer("others", f"{joined} others", _OTHERS_COLOR, total)]
    for entry in draw_layers(frame, edges, layers):
        frame.enter(*entry)


def draw_data(
    frame: Frame, config: Config, centres: Floats, heights: Band, ratios: Band, edges: Floats | None = None
) -> None:
    """Draw the observed points, and their ratios in the panel below. With `edges`, a bar spans each bin."""
    samples, size = config.observed, 0.7 * rcParams["lines.markersize"]
    look = Look(next((sample.color for sample in samples if sample.color), "black"))
    for panel, values in zip(frame.panels, (heights, ratios), strict=False):
        panel.points("observed", centres, values, look, edges=edges, markersize=size)
    label = label_of(samples[0]) if len(set(map(label_of, samples))) == 1 else "Data"
    frame.enter_style(label, color=look.color, marker="o", markersize=size, linestyle="none")


def draw_signal(frame: Frame, name: str, label: str, edges: Floats, heights: Band, look: Look, top: float) -> Floats:
    """Draw a signal over a stack, and return its drawn heights.

    On a linear axis it is multiplied by the largest power of ten that keeps it below `top`, and the legend says so.
    """
    peak, times = heights.value.max(), 1.0
    if frame.options.y_scale != "log" and 0 < peak < top:
        times = 10.0 ** int(np.log10(top / peak))
    line = frame.main.steps(name, edges, heights.times(times), look)
    frame.enter(line, f"{label} × {number(times)}" if times > 1 else label)
    return heights.value * times


def limit_ratios(frame: Frame, reach: float) -> None:
    """Let the ratio panel reach that far to either side of one, unless the user has given it a range."""
    frame.prefer(ratio_range=(max(1 - reach, 0), min(1 + reach, _WIDEST_RATIO)))
