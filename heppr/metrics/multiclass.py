"""Metrics of a confusion matrix of several classes, whose rows are the true classes."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from heppr.columns import Floats
from heppr.metrics.confusion import ConfusionMatrix, divide

Average = Literal["macro", "micro", "weighted"]
CellMetric = Callable[[ConfusionMatrix[Floats]], Floats]


def one_against_rest(matrix: Floats) -> ConfusionMatrix[Floats]:
    """Return the four cells with each class in turn as the signal. Further dimensions of the matrix follow."""
    own = np.arange(len(matrix))
    mistakes = matrix.copy()
    mistakes[own, own] = 0
    tp, fn, fp = matrix[own, own], mistakes.sum(axis=1), mistakes.sum(axis=0)
    return ConfusionMatrix(tp=tp, fp=fp, fn=fn, tn=matrix.sum(axis=(0, 1)) - tp - fn - fp)


def averaged(
    cells: ConfusionMatrix[Floats], metric: CellMetric, average: Average, over: Sequence[int] | None = None
) -> Floats:
    """Average a metric over all classes or some. A class for which it is undefined counts as 0.

    Examples
    --------
    >>> cells = one_against_rest(np.array([[50.0, 51, 0], [20, 99, 0], [0, 0, 1000]]))
    >>> averaged(cells, lambda each: each.precision, "micro", over=[0, 1]) == 149 / 220
    True
    """
    chosen = {name: cell if over is None else cell[list(over)] for name, cell in vars(cells).items()}
    if average == "micro":
        return metric(ConfusionMatrix(**{name: cell.sum(axis=0) for name, cell in chosen.items()}))
    values = np.nan_to_num(metric(ConfusionMatrix(**chosen)))
    weights = chosen["tp"] + chosen["fn"] if average == "weighted" else np.ones_like(values)
    return divide((values * weights).sum(axis=0), weights.sum(axis=0))
