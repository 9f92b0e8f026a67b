"""The cross-entropy of predicted probabilities."""

import numpy as np
from numpy.typing import ArrayLike

from heppr.binning.exact import blocks
from heppr.errors import DataError
from heppr.ml.checks import as_numbers, as_sample_weight, check_flags, check_lengths, total_weight, warn
from heppr.ml.labels import LabelColumn, column_classes, listed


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
    true, given = LabelColumn(y_true, "y_true"), as_numbers(y_pred if y_proba is None else y_proba, "y_proba")
    check_lengths(y_true=true, y_proba=given)
    weights = as_sample_weight(sample_weight, len(true))
    if given.min() < 0 or given.max() > 1:
        raise DataError(f"y_proba must hold probabilities, and runs from {given.min():g} to {given.max():g}.")
    classes = column_classes(true, labels, given.shape[1] if given.ndim > 1 else 2, "y_proba")
    if (classes[1:] < classes[:-1]).any():
        classes = np.sort(classes)
        warn(f"The columns of y_proba are taken in sorted order, {listed(classes)}, and not in that of labels.")
    epsilon = float(np.finfo(given.dtype if given.dtype.kind == "f" else np.float64).eps)
    if given.ndim > 1 and np.abs(np.einsum("ij->i", given, dtype=np.float64) - 1).max() > 1e-8 + epsilon**0.5:
        warn("The rows of y_proba do not sum to 1, as probabilities must.")
    codes, loss = true.among(classes), 0.0
    for block in blocks(len(true)):
        part, own = given[block].astype(np.float64), codes[block]
        chances = part[np.arange(len(own)), own] if part.ndim > 1 else np.abs((own == 0) - part)
        terms = np.log(np.clip(chances, epsilon, 1 - epsilon))
        loss -= float((terms if weights is None else terms * weights[block]).sum())
    return loss / total_weight(weights, len(true)) if normalize else loss
