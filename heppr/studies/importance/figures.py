"""The figure of the inputs' importance."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis
from heppr.drawing.bars import draw_bars, stretch_for
from heppr.drawing.catalogue import BINARY, Kind, Sheet, kinds_for
from heppr.drawing.frame import Frame
from heppr.drawing.panel import Artists
from heppr.drawing.text import literal, markup
from heppr.errors import require_known
from heppr.metrics.intervals import Band
from heppr.studies.importance.results import importance_of
from heppr.studies.importance.tables import input_labels

kinds = kinds_for(BINARY, importance=Kind("AUC lost when an input is shuffled", axes=False, points=False))


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield a figure for each model."""
    for name, result in importance_of(analysis).items():
        yield Sheet("importance", (name,), partial(importance, analysis, name), stretch_for(len(result.losses)))


def importance(analysis: Analysis, model: str, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the AUC that a model of ``results.analysis`` loses when each of its inputs is shuffled."""
    require_known(model, importance_of(analysis), "importance of")
    frame, found = Frame.on(ax, options), importance_of(analysis)[model]
    words = f"Inputs of {model}" if found.through == model else f"Inputs of {model}, in {found.through}"
    frame.note(literal(words), bare=literal(model))
    labels = [markup(named.label) if named.label else literal(named.name) for named in input_labels(analysis, model)]
    return draw_bars(frame, labels, Band.of(found.losses.values()), "AUC lost when shuffled")
