"""The figures of several classes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis
from heppr.config import Config
from heppr.errors import DataError
from heppr.metrics.confusion import divide
from heppr.plot.catalogue import Kind, Sheet
from heppr.plot.frame import Frame
from heppr.plot.matrices import draw_matrix
from heppr.plot.panel import Artists
from heppr.plot.series import process_label
from heppr.plot.text import (
    number,
    percent,
)
from heppr.studies.classes.results import Multiclass, classifiers_of
from heppr.studies.performance.curve_figures import rejection, roc
from heppr.studies.performance.distributions import distribution

_KINDS = {
    "confusion_matrix": Kind("Confusion matrix", axes=False, bands=False),
    "confusion_efficiency": Kind("Confusion matrix, normalised by true class", axes=False, bands=False),
    "confusion_purity": Kind("Confusion matrix, normalised by predicted class", axes=False, bands=False),
    "roc": Kind("ε_s against ε_b, each class against the rest"),
    "rejection": Kind("1/ε_b of each other class against ε_s", ratio=True, curves=True),
    "distribution_log": Kind("Normalised distribution of a class's score"),
}


def kinds(config: Config) -> dict[str, Kind]:
    """Return its kinds of figure."""
    return _KINDS if config.classes else {}


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw."""
    for name, each in classifiers_of(analysis).items():
        for sheet in _of_classifier(each):
            yield replace(sheet, subjects=(name, *sheet.subjects)) if name else sheet


def _of_classifier(source: Multiclass) -> Iterator[Sheet]:
    side = min(max(1, len(source.classes) / 9), 2.5)
    draw = partial(class_matrix, source)
    yield Sheet("confusion_matrix", (), draw, (side, side))
    yield Sheet("confusion_efficiency", (), partial(draw, normalize="true"), (side, side))
    yield Sheet("confusion_purity", (), partial(draw, normalize="predicted"), (side, side))
    if source.class_units:
        yield Sheet("roc", (), partial(roc, list(source.class_units.values())), note="Each class against the rest")
    for name, performance in source.class_units.items():
        if pairs := [pair for (own, _), pair in source.pair_units.items() if own == name]:
            yield Sheet("rejection", (name,), partial(rejection, pairs), note=r"$\mathcal{D} = p_s/(p_s + p_b)$")
        yield Sheet("distribution_log", (name,), partial(distribution, performance, y_scale="log"))


def class_matrix(
    source: Multiclass, *, ax: Axes | None = None, normalize: Literal["true", "predicted"] | None = None, **options: Any
) -> Artists:
    """Draw the confusion matrix of several classes.

    Parameters
    ----------
    source
        ``results.analysis.multiclass``.
    normalize
        ``true`` gives efficiencies, whose rows sum to one, and ``predicted`` purities, whose columns do.
    """
    if not isinstance(source, Multiclass) or normalize not in (None, "true", "predicted"):
        raise DataError("class_matrix takes results.analysis.multiclass, and normalize='true', 'predicted' or None.")
    frame = Frame.on(ax, options)
    rows = [process_label(each) for each in source.processes]
    sums, columns = source.confusion_matrix, rows
    if normalize is None:
        shades = np.sqrt(np.maximum(divide(sums, sums.max()), 0))
        cells = [[number(value, 3) for value in row] for row in sums]
        frame.note("Expected events" if source.analysis.normalised else "Sum of weights")
    else:
        shades = source.confusion_matrix_by_true if normalize == "true" else source.confusion_matrix_by_predicted
        digits = 3 if len(rows) <= 6 else 2
        cells = [["–" if np.isnan(each) else f"{each:z.{digits}f}".replace("-", "−") for each in row] for row in shades]
        frame.note(
            "Efficiency: share of each true class" if normalize == "true" else "Purity: share of each predicted class"
        )
    if source.unassigned.any():
        frame.note(
            f"No prediction (NaN): {percent(source.unassigned.sum() / (sums.sum() + source.unassigned.sum()))} of all"
        )
    return draw_matrix(frame, shades, cells, rows, columns, ("Predicted class", "True class"))
