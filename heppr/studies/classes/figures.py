"""The figures of several classes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from heppr.analysis.analysis import Analysis
from heppr.columns import Floats
from heppr.drawing.catalogue import IF_ROOM, MULTICLASS, Kind, Sheet, kinds_for, rivals, with_panels
from heppr.drawing.curves import rejection, roc
from heppr.drawing.distributions import distribution
from heppr.drawing.frame import RATIO_TO, Axis, Frame, checked
from heppr.drawing.matrices import draw_matrix
from heppr.drawing.panel import Artists, Look
from heppr.drawing.profiles import ProfileLine, draw_profiles, note_outside, variable_axis
from heppr.drawing.series import class_title, symbol_in
from heppr.drawing.text import label_of, number, percent
from heppr.errors import DataError
from heppr.metrics.confusion import divide
from heppr.results.comparison import comparison_of
from heppr.store.processes import Process
from heppr.studies.classes.results import Multiclass, classifiers_of

kinds = kinds_for(
    MULTICLASS,
    confusion_matrix=Kind("Confusion matrix", axes=False, bands=False),
    confusion_efficiency=Kind("Confusion matrix, normalised by true class", axes=False, bands=False),
    confusion_purity=Kind("Confusion matrix, normalised by predicted class", axes=False, bands=False),
    roc=Kind("ROC curve of each class against the rest"),
    rejection=Kind("Rejection 1/ε_b of each other class against the efficiency", ratio=True, curves=True),
    rejection_by_classifier=Kind("Background rejection 1/ε_b of each classifier", ratio=True, curves=True),
    distribution_log=Kind("Normalised distribution of a class's score"),
    versus_accuracy=Kind("Accuracy in bins of a variable", ratio=True, points=False),
    versus_classes=Kind("Each class's efficiency in bins of a variable", points=False),
    versus_class=Kind(
        "A class's efficiency in bins of a variable, for each classifier", ratio=True, points=False, rank=IF_ROOM
    ),
)
_PAIR_SCORE = "Cut on $p_s/(p_s + p_b)$"
_MOST_PAIRS = 6


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw."""
    found = classifiers_of(analysis)
    for name, source in found.items():
        for sheet in _of_classifier(source):
            note = "\n".join(filter(None, [label_of(source.classifier), sheet.note]))
            yield replace(sheet, subjects=(*filter(None, [name]), *sheet.subjects), note=note)
    if len(found) > 1:
        yield from _of_rivals(analysis)
    sources = list(found.values())
    stretch = with_panels(len(found) > 1)
    for variable in sources[0].versus:
        yield Sheet("versus_accuracy", (variable,), partial(_versus, sources, variable, None), stretch)
        if len(found) == 1:
            continue
        for process in analysis.processes:
            if any(
                np.isfinite(source.versus[variable].signal_efficiency[process.name].value).any() for source in sources
            ):
                yield Sheet(
                    "versus_class", (variable, process.name), partial(_versus, sources, variable, process), stretch
                )


def _of_classifier(source: Multiclass) -> Iterator[Sheet]:
    side = min(max(1, len(source.classes) / 9), 2.5)
    draw = partial(class_matrix, source)
    yield Sheet("confusion_matrix", (), draw, (side, side))
    yield Sheet("confusion_efficiency", (), partial(draw, normalize="true"), (side, side))
    yield Sheet("confusion_purity", (), partial(draw, normalize="predicted"), (side, side))
    if source.class_units:
        yield Sheet("roc", (), partial(roc, list(source.class_units.values())), note="Each class against the rest")
    for name, unit in source.class_units.items():
        if pairs := [pair for (own, _), pair in source.pair_units.items() if own == name]:
            compared = any(map(comparison_of, pairs))
            yield Sheet("rejection", (name,), partial(rejection, pairs), with_panels(compared), note=_PAIR_SCORE)
        yield Sheet("distribution_log", (name,), partial(distribution, unit, y_scale="log"))
    for variable in source.versus:
        yield Sheet("versus_classes", (variable,), partial(_classes_versus, source, variable))


def _of_rivals(analysis: Analysis) -> Iterator[Sheet]:
    """Offer each class against the rest and each pair. The default is the pairs, or the classes if those are many."""
    shared = {names: members for names, members in rivals(analysis).items() if len(members) > 1}
    pairs = sum(len(names) > 1 for names in shared)
    prefers_pairs = pairs > 0 and (bool(analysis.config.against) or pairs <= _MOST_PAIRS)
    for names, members in shared.items():
        is_pair, stretch = len(names) > 1, with_panels(any(map(comparison_of, members)))
        note = _PAIR_SCORE if is_pair else "Against the rest"
        yield Sheet(
            "rejection_by_classifier", names, partial(rejection, members), stretch, note, is_pair != prefers_pairs
        )


def _versus(
    sources: Sequence[Multiclass], variable: str, process: Process | None, *, ax: Axes | None = None, **options: Any
) -> Artists:
    """Draw each classifier's accuracy, or its efficiency for one class, with the ratios to the reference."""
    frame, lines, config = Frame.on(ax, options), {}, sources[0].analysis.config
    for place, source in enumerate(sources):
        found, item = source.versus[variable], source.classifier
        profile = found.signal_efficiency[process.name] if process else found.accuracy
        lines[item.name] = ProfileLine(item.name or "accuracy", label_of(item), Look.at(place, item.color), profile)
    base = lines[config.reference or sources[0].classifier.name]
    axis = draw_profiles(frame, list(lines.values()), ratio_to=RATIO_TO + base.label, base=base)
    frame.note("The share that is predicted rightly" if process else "")
    note_outside(frame, [base.profile.bins])
    title = class_title("signal_efficiency", label_of(process), config) if process else "Accuracy"
    return frame.finish(axis, Axis(title, is_share=True))


def _classes_versus(source: Multiclass, variable: str, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the share of each class that is predicted rightly."""
    frame, found = Frame.on(ax, options), source.versus[variable]
    lines = [
        ProfileLine(process.name, label_of(process), Look.at(place, process.color), profile)
        for place, process in enumerate(source.processes)
        if np.isfinite((profile := found.signal_efficiency[process.name]).value).any()
    ]
    axis = draw_profiles(frame, lines) if lines else variable_axis(frame, [found.accuracy.bins])
    note_outside(frame, [found.accuracy.bins])
    title = f"Efficiency of the prediction {symbol_in(source.analysis.config, 'signal_efficiency')}"
    return frame.finish(axis, Axis(title, is_share=True))


def _as_matrix(source: Any) -> Floats:
    try:
        matrix = np.asarray(source)
    except ValueError:
        matrix = np.empty(0)
    if matrix.dtype.kind not in "iuf" or matrix.ndim != 2 or not 0 < len(matrix) == matrix.shape[1]:
        raise DataError("class_matrix takes results.analysis.multiclass, or a square array of real numbers.")
    return matrix.astype(np.float64)


def class_matrix(
    source: Multiclass | ArrayLike,
    *,
    ax: Axes | None = None,
    normalize: Literal["true", "predicted"] | None = None,
    labels: Sequence[str] | None = None,
    **options: Any,
) -> Artists:
    """Draw the confusion matrix of several classes.

    Parameters
    ----------
    source
        ``results.analysis.multiclass`` or one of ``results.analysis.classifiers``; or a square array whose rows are the
        true classes, such as that of `heppr.ml.confusion_matrix`.
    normalize
        ``true`` gives efficiencies, whose rows sum to one, and ``predicted`` purities, whose columns do.
    labels
        The classes' labels. Default: those of the configuration, or for an array their positions.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> artists = class_matrix([[3, 1], [0, 2]], normalize="true", labels=["b", "c"], ax=Figure().subplots())
    >>> artists.lines["matrix"].get_array().tolist()
    [[0.75, 0.25], [0.0, 1.0]]
    """
    if normalize not in (None, "true", "predicted"):
        raise DataError(f"normalize is 'true', 'predicted' or None, not {normalize!r}.")
    if isinstance(source, Multiclass):
        sums, unassigned = source.confusion_matrix, source.unassigned
        names = [label_of(process) for process in source.processes]
        content = "Expected events" if source.analysis.normalised else "Sum of weights"
    else:
        sums = _as_matrix(source)
        unassigned, names, content = np.zeros(len(sums)), [str(position) for position in range(len(sums))], ""
    if labels is not None:
        names = [checked(str(label), "labels") for label in np.atleast_1d(np.asarray(labels, dtype=object))]
        if len(names) != len(sums):
            raise DataError(f"labels: Give one for each of the {len(sums)} classes, not {len(names)}.")
    frame = Frame.on(ax, options, without=("working_points", "min_entries"))
    if normalize is None:
        shades = np.sqrt(np.maximum(divide(sums, sums[np.isfinite(sums)].max(initial=0)), 0))
        cells = [[number(value, 3) for value in row] for row in sums]
    else:
        shades = divide(sums, (sums.sum(axis=1) + unassigned)[:, None] if normalize == "true" else sums.sum(axis=0))
        digits = 3 if len(names) <= 6 else 2
        cells = [
            ["–" if np.isnan(share) else f"{share:z.{digits}f}".replace("-", "−") for share in row] for row in shades
        ]
        content = (
            "Efficiency: share of each true class" if normalize == "true" else "Purity: share of each predicted class"
        )
    frame.note(content, always=True)
    if unassigned.any():
        frame.note(f"No prediction (NaN): {percent(unassigned.sum() / (sums.sum() + unassigned.sum()))} of all")
    return draw_matrix(frame, shades, cells, names, names, ("Predicted class", "True class"))
