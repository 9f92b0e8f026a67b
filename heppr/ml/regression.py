"""Errors of a predicted quantity, in float64 whatever the type of the input."""

from collections.abc import Callable, Iterable, Iterator
from math import nan
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.binning.exact import blocks
from heppr.columns import Array, Floats
from heppr.errors import DataError, warn
from heppr.metrics.arrays import as_floats
from heppr.metrics.regression import per_spread, root_of
from heppr.ml.checks import as_column, as_numbers, check_choice, check_flags, check_lengths, near_one, total_weight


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
    return _combine(_Residuals(y_true, y_pred, sample_weight).error(np.square), multioutput)


def root_mean_squared_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """Return the root of each column's `mean_squared_error`, or NaN where negative weights make that negative."""
    squares = _Residuals(y_true, y_pred, sample_weight).error(np.square)
    if (squares < 0).any():
        warn("Negative weights make the mean squared error negative, so its root is NaN.")
    return _combine(root_of(squares), multioutput)


def mean_absolute_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    multioutput: str | ArrayLike = "uniform_average",
) -> Any:
    """Return the weighted mean of |ŷ − y|. `multioutput` is as in `mean_squared_error`."""
    return _combine(_Residuals(y_true, y_pred, sample_weight).error(np.abs), multioutput)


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
    residuals = _Residuals(y_true, y_pred, sample_weight)
    spread = residuals.spread(np.abs)
    if (spread <= 0).any():
        warn("y_true has no positive spread about its mean, so the relative absolute error is NaN.")
    return _combine(per_spread(residuals.error(np.abs), spread), multioutput)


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
    check_flags(force_finite=force_finite)
    residuals = _Residuals(y_true, y_pred, sample_weight)
    error, variance = residuals.error_and_variance()
    if len(residuals.true) < 2:
        warn("R² needs at least two entries, and is NaN.")
        return nan
    if (variance < 0).any():
        warn("Negative weights make the variance of y_true negative, so R² is NaN.")
    constant = np.where(error == 0, *((1, 0) if force_finite else (nan, -np.inf)))
    scores = np.where(variance == 0, constant, 1 - per_spread(error, variance))
    if isinstance(multioutput, str) and multioutput == "variance_weighted":
        multioutput = variance if variance.any() else "uniform_average"
    return _combine(scores, multioutput)


class _Residuals:
    """Targets and predictions, with a column for each output."""

    def __init__(self, y_true: ArrayLike, y_pred: ArrayLike, sample_weight: ArrayLike | None) -> None:
        true, predicted = as_numbers(y_true, "y_true", finite=False), as_numbers(y_pred, "y_pred", finite=False)
        if true.shape != predicted.shape:
            raise DataError(f"y_true has the shape {true.shape}, and y_pred {predicted.shape}.")
        self.true, self.predicted = true.reshape(len(true), -1), predicted.reshape(len(true), -1)
        self.weights = None if sample_weight is None else as_column(sample_weight, "sample_weight")
        if self.weights is not None:
            check_lengths(y_true=true, sample_weight=self.weights)
        self.total = total_weight(self.weights, len(true))
        if self.weights is not None and np.isfinite(self.total):
            size = abs(self.total)
            self.weights, self.total = near_one(self.weights, size), float(near_one(np.array(self.total), size))

    def error(self, size: np.ufunc) -> Floats:
        """Return the mean size of ŷ − y."""
        return self._means(lambda true, predicted: [size(np.subtract(true, predicted, out=true), out=true)])[0]

    def spread(self, size: np.ufunc) -> Floats:
        """Return the mean size of y − ȳ."""
        pivot = self._pivot()
        shift = self._means(lambda true, _: [true - pivot])[0, :, None]
        return self._means(lambda true, _: [size(true - pivot - shift)])[0]

    def error_and_variance(self) -> tuple[Floats, Floats]:
        """Return the mean squares of ŷ − y and of y − ȳ, in one pass unless that would cost digits."""
        pivot = self._pivot()

        def terms(true: Floats, predicted: Array) -> Iterator[Floats]:
            residual = true - predicted
            yield np.square(residual, out=residual)
            yield np.subtract(true, pivot, out=true)
            yield np.square(true, out=true)

        error, shift, square = self._means(terms)
        variance = square - shift**2
        return error, variance if (shift**2 <= 100 * variance).all() else self.spread(np.square)

    def _pivot(self) -> Floats:
        # Measured from one of its own values, a constant target has no spread at all, and an offset costs no digits.
        return self.true[0 if self.weights is None else int((self.weights != 0).argmax()), :, None].astype(np.float64)

    def _means(self, terms: Callable[[Floats, Array], Iterable[Floats]]) -> Floats:
        """Average some terms. They are formed from a row for each output, and may overwrite that of y."""
        parts = []
        with np.errstate(invalid="ignore"):
            for block in blocks(len(self.true)):
                rows = terms(self.true[block].T.astype(np.float64, order="C"), self.predicted[block].T)
                if self.weights is None:
                    parts.append([np.einsum("ij->i", row) for row in rows])
                else:
                    weights = self.weights[block].astype(np.float64, copy=False)
                    parts.append([np.einsum("ij,j->i", row, weights) for row in rows])
            sums = np.sum(parts, axis=0)
        # A value that is not finite shows in the sums, so only then is the input searched for one.
        if not np.isfinite(sums).all():
            for name, values in (("y_true", self.true), ("y_pred", self.predicted), ("sample_weight", self.weights)):
                if values is not None:
                    as_numbers(values, name)
        return sums / self.total


def _combine(values: Floats, multioutput: str | ArrayLike) -> Any:
    if isinstance(multioutput, str):
        check_choice("multioutput", multioutput, "raw_values", "uniform_average")
        return values if multioutput == "raw_values" else float(values.mean())
    shares = as_floats(multioutput, "multioutput", may_round=True)
    if len(shares) != len(values) or not shares.sum():
        raise DataError(f"multioutput needs one weight for each of the {len(values)} outputs, with a non-zero sum.")
    return float(np.average(values, weights=shares))
