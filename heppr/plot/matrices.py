"""Confusion matrices: of one cut, and of several classes."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from matplotlib import colormaps, rcParams
from matplotlib.axes import Axes
from matplotlib.colors import Normalize

from heppr.analysis.binary import Judged
from heppr.analysis.multiclass import Multiclass
from heppr.columns import Floats
from heppr.errors import DataError
from heppr.metrics.confusion import ConfusionMatrix, divide
from heppr.metrics.points import WorkingPoint
from heppr.plot.frame import Axis, Frame, checked, set_title
from heppr.plot.panel import Artists
from heppr.plot.placement import size_of
from heppr.plot.series import class_label, process_label, single
from heppr.plot.text import (
    LINE_SPACING,
    literal,
    markup,
    number,
    percent,
    real_efficiency,
    symbol,
    threshold,
    width_of,
    wrapped,
)
from heppr.plot.ticks import points_of

_MOST_WRITTEN = 20


def _draw(
    frame: Frame, shades: Floats, cells: list[list[str]], rows: list[str], columns: list[str], titles: tuple[str, str]
) -> Artists:
    ax, (width, height) = frame.ax, size_of(frame.ax)
    colors, norm = colormaps["Blues"], Normalize(0, 1.1)
    mesh = ax.pcolormesh(np.ma.masked_invalid(shades), cmap=colors, norm=norm, edgecolors="white", linewidth=0.5)
    frame.main.artists.lines["matrix"] = mesh
    ax.set(xlim=(0, len(columns)), ylim=(len(rows), 0))
    width, height = width / len(columns), height / len(rows)
    if len(rows) <= _MOST_WRITTEN:
        size, texts = points_of(rcParams["font.size"]), {text for row in cells for text in row}
        widest = max(width_of(ax, text, size) for text in texts)
        size = min(size, 0.86 * size * width / (widest or 1), 0.6 * height / (cells[0][0].count("\n") + 1))
        for (row, column), shade in np.ndenumerate(shades):
            color = "white" if shade > 0.62 else "black"
            ax.text(
                column + 0.5,
                row + 0.5,
                cells[row][column],
                ha="center",
                va="center",
                size=size,
                color=color,
                linespacing=1.4,
            )
    size = min(points_of(rcParams["xtick.labelsize"]), 0.6 * height, 0.6 * width)
    # Long labels take two smaller lines.
    longest = 9 * points_of(rcParams["xtick.labelsize"])
    if (widest := max(width_of(ax, text, size) for text in rows + columns)) > longest:
        size = min(0.85 * size, 0.8 * min(height, width) / 1.25 / min(np.ceil(1.3 * widest / longest), 4))
        rows, columns = ([wrapped(ax, text, size, longest) for text in each] for each in (rows, columns))
    upright = max(width_of(ax, text, size) for text in columns) > 0.92 * width
    ax.set_xticks(np.arange(len(columns)) + 0.5, columns, size=size, linespacing=LINE_SPACING, rotation=90 * upright)
    ax.set_yticks(np.arange(len(rows)) + 0.5, rows, size=size, linespacing=LINE_SPACING)
    ax.minorticks_off()
    ax.tick_params(length=0)
    for along, title, chosen in zip("xy", titles, (frame.options.x_label, frame.options.y_label), strict=True):
        set_title(ax, along, title if chosen is None else markup(chosen), loc="center")
    frame.full_width = size_of(ax)[0]
    return frame.finish(Axis(""), Axis(""))


def confusion_matrix(
    source: Judged | WorkingPoint | ConfusionMatrix[float],
    *,
    ax: Axes | None = None,
    label: str | None = None,
    **options: Any,
) -> Artists:
    """Draw the four cells of a cut, with their names in both fields.

    Parameters
    ----------
    source
        A working point or a `ConfusionMatrix`. Of ``results.discriminant(name)``, the first of the `working_points`
        option is drawn, or else the best cut, or else the working point nearest to a signal efficiency of 0.7.
    label
        Words above the matrix.
    """
    frame = Frame.on(ax, options)
    rows, words = ["Signal", "Background"], checked(label or "")
    cut: WorkingPoint | ConfusionMatrix[float]
    if isinstance(source, Judged):
        series = single(frame, source, label)
        chosen = chosen_point(source, frame.options.working_points)
        if chosen is None:
            raise DataError(f"{source.score!r} has no such working point to draw a confusion matrix of.")
        (name, cut), rows = chosen, [class_label(series, role) for role in ("signal", "background")]
        passes = r"\geq" if source.scan.sign > 0 else r"\leq"
        words = rf"{series.label}, {literal(name)}: $\mathcal{{D}} {passes}$ {threshold(chosen[1])}"
        request = next((each.request for each in source.points if each.name == name), None)
        if request and (real := real_efficiency(chosen[1], request.signal_efficiency)):
            words += f", which gives {real}"
    elif isinstance(source, WorkingPoint | ConfusionMatrix):
        cut = source
    else:
        raise DataError("A confusion matrix is drawn of a working point, such as scan.at(signal_efficiency=0.7).")
    sums = np.array([[cut.tp, cut.fn], [cut.fp, cut.tn]], dtype=np.float64)
    shares = divide(sums, sums.sum(axis=1, keepdims=True))
    names = [
        [("Selected signal", "TP", "signal_efficiency"), ("Lost signal", "FN", "false_negative_rate")],
        [("Selected background", "FP", "background_efficiency"), ("Rejected background", "TN", "background_rejection")],
    ]
    cells = [
        [
            f"{name}\n{short} = {number(sums[row, column], 4)}\n{symbol(metric)} = {percent(shares[row, column])}"
            for column, (name, short, metric) in enumerate(pair)
        ]
        for row, pair in enumerate(names)
    ]
    frame.note(words)
    return _draw(frame, shares, cells, rows, ["Passes", "Fails"], ("Outcome of the cut", "True class"))


def chosen_point(judged: Judged, names: tuple[str, ...] | None) -> tuple[str, WorkingPoint] | None:
    """Return the cut whose confusion matrix is drawn, with its name."""
    points = {each.name: each.point for each in judged.points if each.point.exists}
    if names is not None:
        return next(((name, points[name]) for name in names if name in points), None)
    if judged.best_cut and judged.best_cut.exists:
        return "best cut", judged.best_cut
    return min(points.items(), key=lambda item: abs(item[1].signal_efficiency - 0.7), default=None)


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
    rows = [process_label(each) for each in source.classes]
    sums, columns = source.matrix, rows
    if normalize is None:
        shades = np.sqrt(np.maximum(divide(sums, sums.max()), 0))
        cells = [[number(value, 3) for value in row] for row in sums]
        frame.note("Expected events" if source.samples.config.all_samples[0].normalised else "Sum of weights")
    else:
        shades = source.efficiencies if normalize == "true" else source.purities
        digits = 3 if len(rows) <= 6 else 2
        cells = [["–" if np.isnan(each) else f"{each:z.{digits}f}".replace("-", "−") for each in row] for row in shades]
        frame.note(
            "Efficiency: share of each true class" if normalize == "true" else "Purity: share of each predicted class"
        )
    if source.unassigned.any():
        frame.note(
            f"No prediction (NaN): {percent(source.unassigned.sum() / (sums.sum() + source.unassigned.sum()))} of all"
        )
    return _draw(frame, shades, cells, rows, columns, ("Predicted class", "True class"))
