"""Metrics of predicted probabilities: the log loss, the Brier score and the calibration curve."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.binning.exact import blocks
from heppr.columns import Array, Floats
from heppr.errors import DataError, warn
from heppr.metrics.calibration import (
    bins_of_probabilities,
    log_losses,
    quantile_edges,
    reliability,
    squared_errors,
    squared_errors_of_one_class,
)
from heppr.ml.checks import as_numbers, as_sample_weight, check_choice, check_flags, check_lengths, total_weight
from heppr.ml.labels import LabelColumn, as_chosen, check_positive, column_classes, listed, signal_among

_MOST_BINS = 1_000_000


def log_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike | None = None,
    *,
    normalize: bool = True,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    y_pred: ArrayLike = "deprecated",
) -> float:
    """Return the mean of −ln p, where p is the probability that was given to the true class.

    Parameters
    ----------
    y_proba
        The probability of the greater of two labels, or a column for each class in sorted order. It is kept one
        epsilon of its own type away from 0 and 1.
    normalize
        If false, return the sum.
    labels
        All classes, where `y_true` lacks some.
    y_pred
        The name of `y_proba` before scikit-learn 1.9.

    Examples
    --------
    >>> round(log_loss([0, 1], [0.5, 0.5]), 4)
    0.6931
    """
    check_flags(normalize=normalize)
    if (y_proba is None) == isinstance(y_pred, str):
        raise DataError("Give the probabilities once, as y_proba.")
    true, given, weights = _read(y_true, y_pred if y_proba is None else y_proba, sample_weight, "y_proba")
    codes, epsilon, loss = _columns_of(true, given, labels), _epsilon(given), 0.0
    for block in blocks(len(true)):
        part, own = given[block].astype(np.float64), codes[block]
        chances = part[np.arange(len(own)), own] if part.ndim > 1 else np.abs((own == 0) - part)
        terms = log_losses(chances, epsilon)
        loss += float((terms if weights is None else terms * weights[block]).sum())
    return loss / total_weight(weights, len(true)) if normalize else loss


def brier_score_loss(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    scale_by_half: bool | str = "auto",
) -> float:
    """Return the mean squared difference between the probabilities and the truth.

    Parameters
    ----------
    y_proba
        The probability of `pos_label`, or a column for each class in sorted order.
    pos_label
        The signal class, for one column. By default 1, or else the greater of two numbers.
    labels
        All classes, where `y_true` lacks some.
    scale_by_half
        Halve the sum over the classes, so that it runs from 0 to 1. By default, this is done for two classes.

    Examples
    --------
    >>> brier_score_loss([0, 1], [0.5, 1.0])
    0.125
    """
    if not (isinstance(scale_by_half, str) and scale_by_half == "auto"):
        check_flags(scale_by_half=scale_by_half)
    true, given, weights = _read(y_true, y_proba, sample_weight, "y_proba")
    if pos_label is not None:
        check_positive(pos_label, true.classes)
    if given.ndim > 1:
        codes = _columns_of(true, given, labels)
    else:
        _require_two_classes(true, "y_proba")
        if labels is not None:
            as_chosen(labels, true)
        if pos_label is None and true.kind == "numbers" and true.classes.tolist() not in ([0], [-1]):
            pos_label = true.classes.tolist()[-1]
        codes = signal_among(true, pos_label)
    loss = 0.0
    for block in blocks(len(true)):
        part = given[block].astype(np.float64)
        if part.ndim > 1:
            terms = squared_errors(part, codes[block])
        else:
            terms = 2 * squared_errors_of_one_class(np.where(codes[block], part, 1 - part))
        loss += float((terms if weights is None else terms * weights[block]).sum())
    is_halved = given.shape[1:] in ((), (2,)) if scale_by_half == "auto" else scale_by_half
    return loss / total_weight(weights, len(true)) / (2 if is_halved else 1)


def calibration_curve(
    y_true: ArrayLike,
    y_prob: ArrayLike,
    *,
    pos_label: Any = None,
    n_bins: int = 5,
    strategy: str = "uniform",
    sample_weight: ArrayLike | None = None,
) -> tuple[Floats, Floats]:
    """Return the signal's share and the mean probability in bins of the probability.

    A bin holds its upper edge. One whose weights do not sum to more than 0 is left out.

    Parameters
    ----------
    pos_label
        The signal class. It may be left out for the labels 0 and 1, or -1 and 1.
    strategy
        ``"uniform"`` for bins of equal width, or ``"quantile"`` for bins of equal weight.

    Examples
    --------
    >>> calibration_curve([0, 0, 1, 1], [0.1, 0.7, 0.8, 0.9], n_bins=2)[0].round(2).tolist()
    [0.0, 0.67]
    """
    check_choice("strategy", strategy, "uniform", "quantile")
    if not (isinstance(n_bins, int | np.integer) and 1 <= n_bins <= _MOST_BINS):
        raise DataError(f"n_bins is a whole number from 1 to {_MOST_BINS:,}, not {n_bins!r}.")
    true, given, weights = _read(y_true, y_prob, sample_weight, "y_prob")
    if given.ndim > 1:
        raise DataError(f"y_prob has the shape {given.shape}. Give the signal's column, as in y_prob[:, 1].")
    _require_two_classes(true, "y_prob")
    is_signal, chances = signal_among(true, pos_label), given.astype(np.float64)
    edges = np.linspace(0, 1, n_bins + 1) if strategy == "uniform" else quantile_edges(chances, weights, n_bins)
    bins = bins_of_probabilities(chances, edges)
    weights = np.ones(len(true)) if weights is None else weights
    signal, total, probability = (
        np.bincount(bins, terms, n_bins).astype(np.float64)
        for terms in (np.where(is_signal, weights, 0), weights, weights * chances)
    )
    if (total < 0).any():
        warn("Bins whose weights sum to less than 0 are left out. Ask for fewer bins.")
    points = reliability(signal=signal, total=total, probability=probability)
    return points.observed[total > 0], points.predicted[total > 0]


def _read(
    y_true: ArrayLike, probabilities: ArrayLike, sample_weight: ArrayLike | None, name: str
) -> tuple[LabelColumn, Array, Floats | None]:
    """Check and return the classes, the probabilities and the weights."""
    true, given = LabelColumn(y_true, "y_true"), as_numbers(probabilities, name)
    check_lengths(y_true=true, **{name: given})
    weights = as_sample_weight(sample_weight, len(true))
    if given.min() < 0 or given.max() > 1:
        raise DataError(f"{name} must hold probabilities, and runs from {given.min():g} to {given.max():g}.")
    return true, given, weights


def _columns_of(true: LabelColumn, given: Array, labels: ArrayLike | None) -> Array:
    """Return the column of each entry's true class. A single column is the second of two."""
    classes = column_classes(true, labels, given.shape[1] if given.ndim > 1 else 2, "y_proba")
    if (classes[1:] < classes[:-1]).any():
        classes = np.sort(classes)
        warn(f"The columns of y_proba are taken in sorted order, {listed(classes)}, and not in that of labels.")
    if given.ndim > 1 and np.abs(np.einsum("ij->i", given, dtype=np.float64) - 1).max() > 1e-8 + _epsilon(given) ** 0.5:
        warn("The rows of y_proba do not sum to 1, as probabilities must.")
    return true.among(classes)


def _epsilon(given: Array) -> float:
    return float(np.finfo(given.dtype if given.dtype.kind == "f" else np.float64).eps)


def _require_two_classes(true: LabelColumn, name: str) -> None:
    if len(true.classes) > 2:
        raise DataError(
            f"y_true holds {listed(true.classes)}, and {name} is of one class. To judge that class against the rest, "
            "give y_true == label."
        )
