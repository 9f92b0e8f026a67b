"""Metrics of each class against the rest, and their averages."""

from collections.abc import Callable, Collection
from math import inf, isnan, nan
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Floats
from heppr.errors import DataError
from heppr.metrics.confusion import ConfusionMatrix, divide, sum_of_others
from heppr.ml.checks import check_choice, warn
from heppr.ml.labels import Predictions, check_positive, listed, positions

Cells = ConfusionMatrix[Floats]


def precision_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the purity, TP/(TP + FP).

    Parameters
    ----------
    labels
        The classes to report or to average over, in order. By default, all that occur, sorted.
    pos_label
        The signal class, for ``average="binary"``.
    average
        ``"binary"`` gives the value of `pos_label`, and None an array over the classes. ``"macro"`` is their mean,
        ``"weighted"`` their mean by true weight, and ``"micro"`` the metric of their summed cells.
    zero_division
        The value for a zero denominator: 0, 1, NaN (left out of means), or ``"warn"`` for 0 with a warning.

    Examples
    --------
    >>> precision_score(["b", "b", "c", "c"], ["b", "c", "c", "b"], pos_label="b", sample_weight=[3, 1, 1, 1])
    0.75
    """
    return _score("precision", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)


def recall_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the signal efficiency, TP/(TP + FN). The parameters are those of `precision_score`."""
    return _score("recall", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)


def specificity_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return the background rejection, TN/(TN + FP). The parameters are those of `precision_score`."""
    return _score("specificity", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)


def f1_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return 2TP/(2TP + FN + FP). The parameters are those of `precision_score`."""
    return _score("f1", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division)


def fbeta_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = "binary",
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> Any:
    """Return (1 + β²)TP/((1 + β²)TP + β²FN + FP). The other parameters are those of `precision_score`."""
    return _score("fbeta", y_true, y_pred, labels, pos_label, average, sample_weight, zero_division, _fbeta(beta))


def precision_recall_fscore_support(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    beta: float = 1.0,
    labels: ArrayLike | None = None,
    pos_label: Any = 1,
    average: str | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: ArrayLike | None = None,
    zero_division: str | float = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Return `precision_score`, `recall_score`, `fbeta_score` and each class's true weight, or None for an average."""
    cells = _chosen_cells(y_true, y_pred, labels, pos_label, average, sample_weight)
    precision, recall, fscore = (
        summarise(
            name, cells, average, 0 if zero_division == "warn" and name not in warn_for else zero_division, metric
        )
        for name, metric in {"precision": None, "recall": None, "f-score": _fbeta(beta)}.items()
    )
    support = (cells.tp + cells.fn).astype(np.int64 if sample_weight is None else np.float64)
    return precision, recall, fscore, None if average else support


def balanced_accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None, adjusted: bool = False
) -> float:
    """Return the mean efficiency of the true classes. If `adjusted`, it is rescaled so that chance gives 0."""
    entries = Predictions.read(sample_weight, y_true=y_true, y_pred=y_pred)
    recalls = count_cells(entries, entries.classes).recall
    if (undefined := np.isnan(recalls)).any():
        warn(f"Classes with no weight in y_true are left out: {listed(entries.classes[undefined])}.")
    score, chance = divide(np.nansum(recalls), np.sum(~undefined)), divide(1, np.sum(~undefined))
    return divide(score - chance, 1 - chance) if adjusted else score


def count_cells(entries: Predictions, classes: Array) -> Cells:
    """Return the four cells with each of some classes as the signal, in memory that is linear in their number."""
    true, predicted = entries.true.among(entries.classes), entries.predicted.among(entries.classes)
    wrong = true != predicted

    def right_and_wrong(codes: Array) -> Floats:
        cells = np.multiply(codes, 2, dtype=np.int64)
        cells += wrong
        # The last pair stays empty, and stands for every class that does not occur.
        return np.bincount(cells, entries.weights, 2 * len(entries.classes) + 2).reshape(-1, 2).T.astype(np.float64)

    (tp, fn), (_, fp) = right_and_wrong(true), right_and_wrong(predicted)
    chosen = positions(classes.tolist(), entries.classes)
    return ConfusionMatrix(tp=tp[chosen], fp=fp[chosen], fn=fn[chosen], tn=(sum_of_others(tp + fn) - fp)[chosen])


def summarise(
    name: str,
    cells: Cells,
    average: str | None,
    zero_division: str | float,
    metric: Callable[[Cells], Floats] | None = None,
) -> Any:
    """Return a metric of each class, or its average, with scikit-learn's rules for undefined values."""
    if zero_division not in ("warn", 0, 1) and not (isinstance(zero_division, float) and isnan(zero_division)):
        raise DataError(f"zero_division is 'warn', 0, 1 or NaN, not {zero_division!r}.")
    if average == "micro":
        cells = ConfusionMatrix(**{key: cell.sum(keepdims=True) for key, cell in vars(cells).items()})
    values = (metric or attrgetter(name))(cells)
    if (undefined := np.isnan(values)).any():
        if zero_division == "warn":
            warn(f"The {name} of a class has a zero denominator, and is set to 0. Choose a value with zero_division=.")
        values[undefined] = 0 if zero_division == "warn" else zero_division
    if average is None:
        return values
    if not (kept := ~np.isnan(values)).any():
        return nan
    support = (cells.tp + cells.fn)[kept]
    return float(np.average(values[kept], weights=support if average == "weighted" and support.sum() else None))


def _score(
    name: str,
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: ArrayLike | None,
    pos_label: Any,
    average: str | None,
    sample_weight: ArrayLike | None,
    zero_division: str | float,
    metric: Callable[[Cells], Floats] | None = None,
) -> Any:
    cells = _chosen_cells(y_true, y_pred, labels, pos_label, average, sample_weight)
    return summarise(name, cells, average, zero_division, metric)


def _fbeta(beta: float) -> Callable[[Cells], Floats]:
    if not (isinstance(beta, Real) and beta >= 0):
        raise DataError(f"beta is a number from 0 to infinity, not {beta!r}.")
    return lambda cells: cells.recall if beta == inf else cells.fbeta(beta)


def _chosen_cells(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: ArrayLike | None,
    pos_label: Any,
    average: str | None,
    sample_weight: ArrayLike | None,
) -> Cells:
    entries = Predictions.read(sample_weight, y_true=y_true, y_pred=y_pred)
    check_choice("average", average, "binary", "micro", "macro", "weighted", None)
    if average == "binary":
        if len(entries.classes) > 2:
            raise DataError(
                f"average='binary' needs two classes, and there are {len(entries.classes)}: {listed(entries.classes)}. "
                "Choose 'micro', 'macro', 'weighted' or None."
            )
        check_positive(pos_label, entries.classes)
    elif pos_label not in (None, 1):
        warn(f"pos_label is ignored with average={average!r}. For that class alone, give labels=[{pos_label!r}].")
    classes = np.array([pos_label]) if average == "binary" else entries.chosen(labels)
    return count_cells(entries, classes)
