"""Metrics of each class against the rest, and their averages."""

from collections.abc import Callable, Collection
from math import isnan
from numbers import Real
from operator import attrgetter
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Floats, is_number
from heppr.errors import DataError, warn
from heppr.metrics.confusion import ConfusionMatrix, divide
from heppr.metrics.multiclass import Average, averaged, cells_of_classes, of_classes
from heppr.ml.checks import check_choice, check_flags
from heppr.ml.labels import LabelPairs, check_label, check_positive, listed, positions

ClassCells = ConfusionMatrix[Floats]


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
    cells = _chosen_cells(y_true, y_pred, labels, pos_label, average, sample_weight)
    return summarise("precision", cells, average, zero_division)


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
    cells = _chosen_cells(y_true, y_pred, labels, pos_label, average, sample_weight)
    return summarise("recall", cells, average, zero_division)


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
    cells = _chosen_cells(y_true, y_pred, labels, pos_label, average, sample_weight)
    return summarise("specificity", cells, average, zero_division)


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
    cells = _chosen_cells(y_true, y_pred, labels, pos_label, average, sample_weight)
    return summarise("f1", cells, average, zero_division)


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
    cells = _chosen_cells(y_true, y_pred, labels, pos_label, average, sample_weight)
    return summarise("fbeta", cells, average, zero_division, _fbeta(beta))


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
    _check_zero_division(zero_division)
    if not isinstance(warn_for, list | tuple | set | frozenset | str):
        raise DataError(f"warn_for lists some of 'precision', 'recall' and 'f-score', and is not {warn_for!r}.")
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
    check_flags(adjusted=adjusted)
    entries = LabelPairs.read(sample_weight, y_true=y_true, y_pred=y_pred)
    cells = count_cells(entries, entries.classes)
    if (undefined := np.isnan(cells.recall)).any():
        warn(f"Classes with no weight in y_true are left out: {listed(entries.classes[undefined])}.")
    score, chance = summarise("recall", cells, "macro", np.nan), divide(1, np.sum(~undefined))
    return divide(score - chance, 1 - chance) if adjusted else score


def count_cells(entries: LabelPairs, classes: Array) -> ClassCells:
    """Return the four cells with each of some classes as the signal, in memory that is linear in their number."""
    true, predicted = entries.true.among(entries.classes), entries.predicted.among(entries.classes)
    wrong = true != predicted

    def right_and_wrong(codes: Array) -> Floats:
        cells = np.multiply(codes, 2, dtype=np.int64)
        cells += wrong
        # The last pair stays empty, and stands for every class that does not occur.
        return np.bincount(cells, entries.weights, 2 * len(entries.classes) + 2).reshape(-1, 2).T.astype(np.float64)

    (tp, fn), (_, fp) = right_and_wrong(true), right_and_wrong(predicted)
    return of_classes(cells_of_classes(tp=tp, fn=fn, fp=fp), positions(classes.tolist(), entries.classes))


def summarise(
    name: str,
    cells: ClassCells,
    average: str | None,
    zero_division: str | float,
    metric: Callable[[ClassCells], Floats] | None = None,
) -> Any:
    """Return a metric of each class, or its average, with scikit-learn's rules for undefined values."""
    _check_zero_division(zero_division)
    undefined, formula = 0.0 if zero_division == "warn" else float(zero_division), metric or attrgetter(name)

    def watched(cells: ClassCells) -> Floats:
        values = formula(cells)
        if zero_division == "warn" and np.isnan(values).any():
            warn(f"The {name} of a class has a zero denominator, and is set to 0. Choose a value with zero_division=.")
        return values

    if average is None:
        values = watched(cells)
        return np.where(np.isnan(values), undefined, values)
    return averaged(cells, watched, cast(Average, "macro" if average == "binary" else average), undefined=undefined)


def _check_zero_division(value: object) -> None:
    """Refuse all but scikit-learn's four choices."""
    if not (isinstance(value, str | Real) and (value in ("warn", 0, 1) or (isinstance(value, Real) and isnan(value)))):
        raise DataError(f"zero_division is 'warn', 0, 1 or NaN, not {value!r}.")


def _fbeta(beta: float) -> Callable[[ClassCells], Floats]:
    if not (is_number(beta) and beta >= 0):
        raise DataError(f"beta is a number from 0 to infinity, not {beta!r}.")
    # The square of a huge β would overflow, long after the purity has ceased to count.
    return lambda cells: cells.recall if beta > 1e50 else cells.fbeta(float(beta))


def _chosen_cells(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    labels: ArrayLike | None,
    pos_label: Any,
    average: str | None,
    sample_weight: ArrayLike | None,
) -> ClassCells:
    entries = LabelPairs.read(sample_weight, y_true=y_true, y_pred=y_pred)
    check_choice("average", average, "binary", "micro", "macro", "weighted", None)
    if pos_label is not None:
        check_label(pos_label)
    if average == "binary":
        if len(entries.classes) > 2:
            raise DataError(
                f"average='binary' needs two classes, and there are {len(entries.classes)}: {listed(entries.classes)}. "
                "Choose 'micro', 'macro', 'weighted' or None."
            )
        check_positive(pos_label, entries.classes)
    elif pos_label not in (None, 1):
        warn(f"pos_label is ignored with average={average!r}. For that class alone, give labels=[{pos_label!r}].")
    classes = entries.chosen(labels)
    return count_cells(entries, np.array([pos_label]) if average == "binary" else classes)
