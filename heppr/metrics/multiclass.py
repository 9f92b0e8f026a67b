"""Metrics of a confusion matrix of several classes, whose rows are the true classes."""

from collections.abc import Callable, Sequence
from math import isnan
from typing import Any, Literal

import numpy as np

from heppr.columns import Floats, Integers
from heppr.metrics.confusion import ConfusionMatrix, divide, sum_of_others

Average = Literal["macro", "micro", "weighted"]
CellMetric = Callable[[ConfusionMatrix[Floats]], Floats]


def one_against_rest(matrix: Floats) -> ConfusionMatrix[Floats]:
    """Return the four cells with each class in turn as the signal. Further dimensions of the matrix follow."""
    own = np.arange(len(matrix))
    mistakes = matrix.copy()
    mistakes[own, own] = 0
    return cells_of_classes(tp=matrix[own, own], fn=mistakes.sum(axis=1), fp=mistakes.sum(axis=0))


def cells_of_classes(*, tp: Floats, fn: Floats, fp: Floats) -> ConfusionMatrix[Floats]:
    """Complete the cells of every class with its true negatives."""
    return ConfusionMatrix(tp=tp, fp=fp, fn=fn, tn=sum_of_others(tp + fn) - fp)


def of_classes(cells: ConfusionMatrix[Floats], positions: Sequence[int] | Integers) -> ConfusionMatrix[Floats]:
    """Return the cells of some classes."""
    return ConfusionMatrix(**{name: cell[np.asarray(positions)] for name, cell in vars(cells).items()})


def class_mean(values: Floats, weights: Floats | None = None) -> Any:
    """Return the mean over the first dimension. With no weights, or none in sum, each class counts the same."""
    if weights is None or not weights.sum(axis=0).any():
        weights = np.ones_like(values)
    return divide((values * weights).sum(axis=0), weights.sum(axis=0))


def averaged(
    cells: ConfusionMatrix[Floats],
    metric: CellMetric,
    average: Average,
    over: Sequence[int] | None = None,
    undefined: float = 0.0,
) -> Floats:
    """Average a metric over all classes or some. A class for which it is NaN counts as `undefined`.

    If that is NaN too, the class is left out, which needs cells of one dimension.

    Examples
    --------
    >>> cells = one_against_rest(np.array([[50.0, 51, 0], [20, 99, 0], [0, 0, 1000]]))
    >>> averaged(cells, lambda cells: cells.precision, "micro", over=[0, 1]) == 149 / 220
    True
    """
    cells = cells if over is None else of_classes(cells, over)
    if average == "micro":
        cells = ConfusionMatrix(**{name: cell.sum(axis=0, keepdims=True) for name, cell in vars(cells).items()})
    values, support = metric(cells), cells.tp + cells.fn
    missing = np.isnan(values)
    if isnan(undefined):
        values, support = values[~missing], support[~missing]
    else:
        values = np.where(missing, undefined, values)
    return class_mean(values, support if average == "weighted" else None)
