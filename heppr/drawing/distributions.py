"""The distribution of a score: normalised, and as stacked yields."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.drawing.frame import Frame
from heppr.drawing.histograms import NamedCounts, bins_of, finish_distribution
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.series import Series, Source, class_label, process_look, single
from heppr.drawing.stacks import Layer, draw_layers, draw_signal
from heppr.drawing.text import label_of
from heppr.results.optimize import categories_of
from heppr.results.variation_bands import varied_band, varied_bins

_MOST_PROCESSES = 9
_MOST_BANDS = 5


def _classes(series: Series) -> list[NamedCounts]:
    """Return the histograms of the signal, and of each background unless they are too many."""
    unit, scan = series.first_unit, series.scan
    found = []
    for place, role in ((1, "signal"), (0, "background")):
        processes = getattr(unit, role, ())
        if unit and len(processes) <= _MOST_PROCESSES:
            for process in processes:
                label = label_of(process) if len(processes) > 1 else class_label(series, role)
                found.append(NamedCounts(process.name, label, process_look(process, unit), unit.counts([process])))
        else:
            found.append(NamedCounts(role, role.capitalize(), Look.at(place), getattr(scan, role).counts))
    return found


def distribution(
    source: Source, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the score of the signal and of each background, each normalised to one, with the working points.

    Parameters
    ----------
    source
        A `CutScan` or ``results.discriminant(name)``.
    label
        The score's name in the axis title, and in the legend if the axes show several.
    binning
        As under ``plots.binning``: a number of bins, or a dict with ``bins``, ``range``, ``edges`` and ``scale``.
    ax, **options
        As for `roc`.
    """
    frame = Frame.on(ax, options, without=["min_entries"])
    series = single(frame, source, label)
    bins, classes, heights = bins_of(series, binning), _classes(series), []
    for place, (name, text, look, counts) in enumerate(classes):
        if counts.weights.sum() > 0:
            shape = bins.shape(counts)
            if place and len(classes) > _MOST_BANDS:
                # So many bands, and drops to empty bins, would hide the lines.
                shape = exactly(np.where((shape.value > 0) | (frame.options.y_scale != "log"), shape.value, np.nan))
            look = replace(look, linestyle=Look.at(place).linestyle)
            frame.enter(frame.main.steps(name, bins.edges, shape, look, filled=not place), text)
            heights.append(np.nan_to_num(shape.value))
    return finish_distribution(frame, series, bins, "Fraction of entries", heights)


def yields(
    source: Source, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the stacked backgrounds with their uncertainty, and the signal. The arguments are those of `distribution`.

    The band includes the variations. The lines are at the optimised categories, or else at the working points.
    On a linear axis a signal that would not be seen is multiplied by a power of ten, which the legend gives.
    """
    frame = Frame.on(ax, options, without=["min_entries"])
    series = single(frame, source, label)
    bins, classes = bins_of(series, binning), _classes(series)
    signals = len(series.first_unit.signal) if series.first_unit else 1
    signals = signals if signals <= _MOST_PROCESSES else 1
    factor = 1.0 if bins.even else 1 / bins.widths
    backgrounds = sorted(classes[signals:], key=lambda sample: sample.counts.weights.sum())
    layers = [
        Layer(name, text, look.color, bins.heights(counts, factor).value) for name, text, look, counts in backgrounds
    ]
    entries, heights = draw_layers(frame, bins.edges, layers), []
    unit, stack = series.first_unit, bins.heights(series.scan.background.counts, factor)
    band_label = "Stat. uncertainty"
    if unit and unit.config.variations:
        band_label = "Stat. and syst. uncertainty"
        stack = varied_band(unit, factor * varied_bins(unit, bins.edges, bins.cuts), (stack.high - stack.value) ** 2)
    for name, text, look, counts in classes[:signals]:
        own = bins.heights(counts, factor)
        heights.append(draw_signal(frame, name, text, bins.edges, own, look.solid(), stack.value.max()))
    for entry in entries:
        frame.enter(*entry)
    frame.enter(frame.main.hatched("background", bins.edges, stack), band_label)
    categories = categories_of(unit) if unit and frame.options.working_points is None else None
    title = "Expected events" if unit and unit.analysis.normalised else "Sum of weights"
    return finish_distribution(frame, series, bins, title, [stack.value, *heights], categories=categories)
