"""Figures of the variables: their shapes, their ranking and their correlations."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from heppr.analysis.analysis import Analysis
from heppr.binning.counts import Counts, total
from heppr.config import Config
from heppr.drawing.bars import draw_bars, stretch_for
from heppr.drawing.catalogue import Kind, Sheet
from heppr.drawing.drawn_bins import DrawnBins
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.histograms import contents_axis
from heppr.drawing.matrices import draw_matrix
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.series import process_look
from heppr.drawing.text import label_of, marked_up
from heppr.errors import DataError, require_known
from heppr.store.processes import Process
from heppr.studies.variables.results import Shapes, correlations_of, ranking_of, shapes_of, variables_of

_MOST_SIGNALS, _MOST_BACKGROUNDS = 4, 8
_MOST_WRITTEN, _MOST_LABELLED = 20, 60


def kinds(config: Config) -> dict[str, Kind]:
    """Return its kinds of figure."""
    ranking = Kind("Variables by separation", axes=False, bands=False, points=False)
    return ({"variable_ranking": ranking} if config.is_classification else {}) | {
        "variable": Kind("Shapes of a variable", points=False),
        "correlations": Kind("Linear correlations", axes=False, bands=False, points=False),
    }


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw. The variables that separate most come first."""
    ranked, variables = ranking_of(analysis), {item.name: item for item in analysis.config.variables}
    if len(ranked) > 1:
        yield Sheet("variable_ranking", (), partial(variable_ranking, analysis), stretch_for(len(ranked)))
    for name in dict.fromkeys([*ranked, *variables]):
        if name in ranked or shapes_of(analysis, variables[name]).counts:
            yield Sheet("variable", (name,), partial(variable, analysis, name))
    for role, matrix in correlations_of(analysis).items():
        if len(matrix.names) > 1:
            side = float(np.clip(len(matrix.names) / 10, 0.9, 2.5))
            # A matrix of two has one number, which the table gives.
            says_little = len(matrix.names) == 2 or matrix.low_statistics
            draw = partial(correlations, analysis, role)
            yield Sheet("correlations", (role,), draw, (side, side), optional=says_little)


def _curves(analysis: Analysis, shapes: Shapes) -> Iterator[tuple[str, str, Counts, Look, bool]]:
    """Yield the name, label, sums and look of each process, and whether it is filled. Too many are drawn as one."""
    sides: list[tuple[str, Sequence[Process], int]] = [("", analysis.processes, len(analysis.processes))]
    if analysis.signal:
        sides = [("signal", analysis.signal, _MOST_SIGNALS), ("background", analysis.background, _MOST_BACKGROUNDS)]
    for role, processes, most in sides:
        filled = [process for process in processes if process.name in shapes.counts]
        if len(filled) > most:
            counts = total(shapes.counts[process.name] for process in filled)
            yield role, f"All {len(filled)} {role}s", counts, Look.at(int(role == "signal")), role == "signal"
            continue
        for process in filled:
            look = process_look(process, analysis)
            label = role.capitalize() if label_of(process) == role else label_of(process)
            yield process.name, label, shapes.counts[process.name], look, role == "signal" and len(filled) == 1


def variable(analysis: Analysis, name: str, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw one of the `variables` of ``results.analysis`` for each process, normalised to one."""
    items = {item.name: item for item in analysis.config.variables}
    require_known(name, items, "variable")
    item = items[name]
    frame, shapes = Frame.on(ax, options), shapes_of(analysis, item)
    if not (curves := list(_curves(analysis, shapes))):
        raise DataError(f"No process has entries, so {name!r} has no shape.")
    bins, heights = DrawnBins(shapes.edges, shapes.cuts, len(curves[0][2].weights) - 1, "linear"), []
    for own, label, counts, look, filled in curves:
        shape = bins.shape(counts)
        frame.enter(frame.main.steps(own, bins.edges, shape, look.solid() if filled else look, filled=filled), label)
        heights.append(shape.value)
    frame.note(bins.outside({label: counts for _, label, counts, _, _ in curves}))
    title = bins.per("Fraction of entries", label_of(item) if item.label != item.expression else "")
    return frame.finish(Axis(label_of(item), bins.ends), contents_axis(frame, title, heights))


def variable_ranking(analysis: Analysis, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the separation of each of the `variables` of ``results.analysis``."""
    ranked, labels = ranking_of(analysis), {item.name: label_of(item) for item in analysis.config.variables}
    if not ranked:
        raise DataError("A ranking needs `variables`, and enough entries of signal and background or of classes.")
    title = "Separation of the best class" if analysis.config.classes else "Separation"
    values = exactly([power.separation for power in ranked.values()])
    frame = Frame.on(ax, options)
    if unranked := len(variables_of(analysis)) - len(ranked):
        frame.note(f"Too few entries to rank {unranked} more", always=True)
    return draw_bars(frame, [labels[name] for name in ranked], values, title)


def correlations(analysis: Analysis, of: str = "signal", *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the correlations in ``results.analysis`` of ``signal``, ``background``, a class or a regression's sample."""
    require_known(of, correlations_of(analysis), "matrix of correlations for")
    found, frame = correlations_of(analysis)[of], Frame.on(ax, options)
    names, matrix = found.names[:_MOST_LABELLED], found.matrix[:_MOST_LABELLED, :_MOST_LABELLED]
    labels = list(map(marked_up, names, found.labels))
    cells = [["–" if np.isnan(value) else str(round(100 * value)).replace("-", "−") for value in row] for row in matrix]
    scale = " [%]" if len(names) <= _MOST_WRITTEN else ", from −1 (blue) to +1 (red)"
    frame.note(f"{marked_up(of, found.label)}: linear correlation{scale}", always=True)
    if found.low_statistics:
        frame.note("Low statistics", always=True)
    if len(names) < len(found.names):
        frame.note(f"The first {len(names)} of {len(found.names)}", always=True)
    artists = draw_matrix(frame, np.abs(matrix), cells, labels, labels, ("", ""))
    artists.lines["matrix"].set(array=np.ma.masked_invalid(matrix), cmap="RdBu_r", norm=Normalize(-1.1, 1.1))
    return artists
