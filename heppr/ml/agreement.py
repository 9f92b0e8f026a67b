"""The confusion matrix, and measures of the agreement of all classes at once."""

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Floats, is_number
from heppr.errors import DataError, warn
from heppr.metrics.arrays import as_numpy
from heppr.metrics.confusion import cohen_kappa, divide, matthews, rescaled
from heppr.ml.checks import check_choice, check_flags, total_weight
from heppr.ml.labels import LabelPairs, listed

_MOST_CLASSES = 10_000


def confusion_matrix(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    normalize: str | None = None,
) -> Array:
    """Return the weight of each true class (row) that is predicted as each class (column).

    Parameters
    ----------
    labels
        The classes to count, in order. By default, all that occur, sorted.
    normalize
        ``"true"`` divides by the sums of rows, ``"pred"`` by those of columns, and ``"all"`` by the total.

    Examples
    --------
    >>> confusion_matrix(["b", "b", "c"], ["b", "c", "c"]).tolist()
    [[1, 1], [0, 1]]
    """
    check_choice("normalize", normalize, "true", "pred", "all", None)
    matrix = _count(LabelPairs.read(sample_weight, y_true=y_true, y_pred=y_pred), labels)
    if len(matrix) == 1 and labels is None:
        warn("y_true and y_pred hold a single class, so the matrix has one cell. Name all classes with labels=.")
    if normalize is not None:
        sums = matrix.sum(axis={"true": 1, "pred": 0, "all": None}[normalize], keepdims=True)
        return np.nan_to_num(divide(matrix, sums))
    whole = sample_weight is None or as_numpy(sample_weight, "sample_weight").dtype.kind in "biu"
    # Beyond 2⁵³ the sums are rounded, and soon after they would wrap.
    return matrix.astype(np.int64) if whole and np.abs(matrix).sum() < 2**53 else matrix


def accuracy_score(
    y_true: ArrayLike, y_pred: ArrayLike, *, normalize: bool = True, sample_weight: ArrayLike | None = None
) -> float:
    """Return the share of the weight that is predicted right or, without `normalize`, that weight itself."""
    check_flags(normalize=normalize)
    entries = LabelPairs.read(sample_weight, y_true=y_true, y_pred=y_pred)
    right = entries.true.column == entries.predicted.column
    weight = float(np.count_nonzero(right) if entries.weights is None else (entries.weights * right).sum())
    return weight / total_weight(entries.weights, len(right)) if normalize else weight


def matthews_corrcoef(y_true: ArrayLike, y_pred: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Return the Matthews correlation of two or more classes.

    A confusion matrix with one non-zero cell gives +1 if that cell is correct and -1 if not, where scikit-learn gives
    0. Any other zero denominator gives 0.
    """
    return matthews(_count(LabelPairs.read(sample_weight, y_true=y_true, y_pred=y_pred), None))


def cohen_kappa_score(
    y1: ArrayLike,
    y2: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    weights: str | None = None,
    sample_weight: ArrayLike | None = None,
    replace_undefined_by: float = np.nan,
) -> float:
    """Return Cohen's (p_o − p_e)/(1 − p_e) of two sets of labels.

    Parameters
    ----------
    labels
        The classes to count, in order.
    weights
        ``"linear"`` or ``"quadratic"`` weighs a disagreement by the distance of its classes in that order.
    replace_undefined_by
        The result where chance alone would give full agreement.
    """
    check_choice("weights", weights, "linear", "quadratic", None)
    if not is_number(replace_undefined_by):
        raise DataError(f"replace_undefined_by is a number, not {replace_undefined_by!r}.")
    matrix = rescaled(_count(LabelPairs.read(sample_weight, y1=y1, y2=y2), labels))
    if weights is None:
        kappa = cohen_kappa(matrix)
    else:
        order = np.arange(len(matrix))
        penalty = np.abs(order[:, None] - order) ** (1 if weights == "linear" else 2)
        by_chance = (penalty * np.outer(matrix.sum(axis=1), matrix.sum(axis=0))).sum()
        kappa = 1 - divide((penalty * matrix).sum() * matrix.sum(), by_chance)
    if np.isnan(kappa):
        warn(f"Kappa is undefined where fewer than two classes are counted, and is set to {replace_undefined_by}.")
        return replace_undefined_by
    return kappa


def _count(entries: LabelPairs, labels: ArrayLike | None) -> Floats:
    classes = entries.chosen(labels)
    if labels is not None and not np.isin(classes, entries.true.classes).any():
        raise DataError(f"labels names none of the true classes, which are {listed(entries.true.classes)}.")
    if len(classes) > _MOST_CLASSES:
        raise DataError(
            f"There are {len(classes):,} classes, and a confusion matrix takes at most {_MOST_CLASSES:,}. "
            "Check that the arrays hold class labels, and not scores or event numbers."
        )
    # A last row and column take the entries of classes that were not chosen.
    size = len(classes) + 1
    cells = np.multiply(entries.true.among(classes), size, dtype=np.int64)
    cells += entries.predicted.among(classes)
    return np.bincount(cells, entries.weights, size**2).reshape(size, size)[:-1, :-1].astype(np.float64)
