"""The confusion matrix of one cut."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.unit import Unit
from heppr.drawing.frame import Frame, checked
from heppr.drawing.matrices import draw_matrix
from heppr.drawing.panel import Artists
from heppr.drawing.series import class_label, point_label, real_efficiency, require_points, single, symbol_in
from heppr.drawing.text import exact, typeset
from heppr.errors import DataError
from heppr.metrics.confusion import ConfusionMatrix, divide
from heppr.metrics.points import WorkingPoint
from heppr.report.rounding import round_estimate, round_number
from heppr.results.optimize import BEST_CUT, best_result


def confusion_matrix(
    source: Unit | WorkingPoint | ConfusionMatrix[float],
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
    frame = Frame.on(ax, options, without=["min_entries", "bands"])
    rows, words = ["Signal", "Background"], checked(label or "")
    cut: WorkingPoint | ConfusionMatrix[float]
    if isinstance(source, Unit):
        series = single(frame, source, label)
        chosen = chosen_point(source, frame.options.working_points)
        if chosen is None:
            raise DataError(f"{source.name!r} has no such working point to draw a confusion matrix of.")
        (name, cut), rows = chosen, [class_label(series, role) for role in ("signal", "background")]
        passes = "≥" if source.scan.sign > 0 else "≤"
        title = name.capitalize() if name == BEST_CUT else point_label(name, series)
        words = f"{title}: {series.label} {passes} {exact(chosen[1].short_threshold)}"
        request = next((named.request for named in source.points if named.name == name), None)
        if request and (real := real_efficiency(chosen[1], request.signal_efficiency, source.config)):
            words += f", which gives {real}"
    elif isinstance(source, WorkingPoint | ConfusionMatrix):
        require_points(frame, [])
        cut = source
    else:
        raise DataError("A confusion matrix is drawn of a working point, such as scan.at(signal_efficiency=0.7).")
    config = source.config if isinstance(source, Unit) else None
    sums = np.array([[cut.tp, cut.fn], [cut.fp, cut.tn]], dtype=np.float64)
    shares = divide(sums, sums.sum(axis=1, keepdims=True))
    names = [
        [("Selected signal", "TP", "signal_efficiency"), ("Lost signal", "FN", "false_negative_rate")],
        [("Selected background", "FP", "background_efficiency"), ("Rejected background", "TN", "background_rejection")],
    ]
    cells = [
        [
            f"{name}\n{short} = {_written(cut, short.lower())}\n{symbol_in(config, metric)} = {_written(cut, metric)}"
            for name, short, metric in row
        ]
        for row in names
    ]
    frame.note(words, always=True)
    return draw_matrix(frame, shares, cells, rows, ["Passes", "Fails"], ("Outcome of the cut", "True class"))


def _written(cut: WorkingPoint | ConfusionMatrix[float], metric: str) -> str:
    """Write a cell or a rate as the tables do."""
    if isinstance(cut, WorkingPoint) and metric not in ("tp", "fn", "fp", "tn"):
        return typeset(round_estimate(cut.estimate(metric)))
    return typeset(round_number(float(getattr(cut, metric))))


def chosen_point(unit: Unit, names: tuple[str, ...] | None) -> tuple[str, WorkingPoint] | None:
    """Return the cut whose confusion matrix is drawn, with its name."""
    points = {named.name: named for named in unit.points if named.exists}
    if names is not None:
        return next(((name, points[name]) for name in names if name in points), None)
    if (best := best_result(unit)) and best.result.point.exists:
        return best.result.name, best.result.point
    return min(points.items(), key=lambda item: abs(item[1].signal_efficiency - 0.7), default=None)
