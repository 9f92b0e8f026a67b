"""Errors of a predicted quantity, in float64 whatever the type of the input."""

from collections.abc import Callable
from math import nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.binning.exact import blocks
from heppr.columns import Array, Floats
from heppr.errors import DataError
from heppr.metrics.arrays import as_floats
from heppr.metrics.confusion import divide
from heppr.ml.checks import as_numbers, as_sample_weight, check_choice, total_weight, warn


def mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean of (ŷ − y)².

    Parameters
    ----------
    multioutput
        For targets in several columns: ``"uniform_average"``, a weight for each column, or ``"raw_values"`` for an
        array.

    Examples
    --------
    >>> mean_squared_error([1, 2], [2, 5], sample_weight=[3, 1])
    3.0
    """
    return _combine(_Sample(y_true, y_pred, sample_weight).error(np.square), multioutput)


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """Return the root of each column's `mean_squared_error`, or NaN where negative weights make that negative."""
    squares = _Sample(y_true, y_pred, sample_weight).error(np.square)
    if (squares < 0).any():
        warn("Negative weights make the mean squared error negative, so its root is NaN.")
    return _combine(np.sqrt(np.where(squares < 0, nan, squares)), multioutput)


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean of |ŷ − y|. `multioutput` is as in `mean_squared_error`."""
    return _combine(_Sample(y_true, y_pred, sample_weight).error(np.abs), multioutput)


def relative_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """Return Σw|ŷ − y| / Σw|y − ȳ|, which is below 1 for a prediction that beats the mean.

    It is NaN for a constant target. `multioutput` is as in `mean_squared_error`.

    Examples
    --------
    >>> relative_absolute_error([0, 4], [1, 4])
    0.25
    """
    sample = _Sample(y_true, y_pred, sample_weight)
    spread = sample.spread(np.abs)
    if (spread <= 0).any():
        warn("y_true has no positive spread about its mean, so the relative absolute error is NaN.")
    return _combine(divide(sample.error(np.abs), np.maximum(spread, 0)), multioutput)


def r2_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
    force_finite: bool = True,
) -> Any:
    """Return 1 − Σw(ŷ − y)² / Σw(y − ȳ)².

    Parameters
    ----------
    multioutput
        As in `mean_squared_error`, or ``"variance_weighted"``.
    force_finite
        For a constant target, give 1 for a perfect prediction and 0 for any other, in place of NaN and −inf.
    """
    sample = _Sample(y_true, y_pred, sample_weight)
    if len(sample.true) < 2:
        warn("R² needs at least two entries, and is NaN.")
        return nan
    error, variance = sample.error(np.square), sample.spread(np.square)
    if (variance < 0).any():
        warn("Negative weights make the variance of y_true negative, so R² is NaN.")
    constant = np.where(error == 0, *((1, 0) if force_finite else (nan, -np.inf)))
    scores = np.where(variance == 0, constant, 1 - divide(error, np.maximum(variance, 0)))
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = variance if variance.any() else "uniform_average"
    return _combine(scores, multioutput)


class _Sample:
    """Targets and predictions, with a column for each output."""

    def __init__(self, y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> None:
        true, predicted = as_numbers(y_true, "y_true"), as_numbers(y_pred, "y_pred")
        if true.shape != predicted.shape:
            raise DataError(f"y_true has the shape {true.shape}, and y_pred {predicted.shape}.")
        self.true, self.predicted = true.reshape(len(true), -1), predicted.reshape(len(true), -1)
        self.weights = as_sample_weight(sample_weight, len(true))
        self.total = total_weight(self.weights, len(true))

    def error(self, size: np.ufunc) -> Floats:
        """Return the mean size of ŷ − y."""
        return self._mean(lambda block: size(_difference(self.predicted[block], self.true[block])))

    def spread(self, size: np.ufunc) -> Floats:
        """Return the mean size of y − ȳ."""
        # Measured from one of its own values, a constant target has no spread at all, and an offset costs no digits.
        pivot = self.true[[0 if self.weights is None else int(self.weights.argmax())]]
        shift = self._mean(lambda block: _difference(self.true[block], pivot))[:, None]
        return self._mean(lambda block: size(_difference(self.true[block], pivot) - shift))

    def _mean(self, terms: Callable[[slice], Floats]) -> Floats:
        sums = np.zeros(self.true.shape[1])
        for block in blocks(len(self.true)):
            part = terms(block)
            sums += part.sum(axis=1) if self.weights is None else np.einsum("ij,j->i", part, self.weights[block])
        return sums / self.total


def _difference(first: Array, second: Array) -> Floats:
    """Subtract in float64, and return a row for each output."""
    return np.subtract(first.T, second.T, dtype=np.float64, order="C")


def _combine(values: Floats, multioutput: str | ArrayLike) -> Any:
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, "raw_values", "uniform_average")
        return values if multioutput == "raw_values" else float(values.mean())
    shares = as_floats(multioutput, "multioutput")
    if len(shares) != len(values) or not shares.sum():
        raise DataError(f"multioutput needs one weight for each of the {len(values)} outputs, with a non-zero sum.")
    return float(np.average(values, weights=shares))
