"""Checks of numbers, weights and options at the door of `heppr.ml`."""

from collections.abc import Sized

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Floats
from heppr.errors import DataError
from heppr.metrics.arrays import as_numpy, as_real, as_weights, check_order_is_kept


def check_choice(name: str, value: object, *choices: str | None) -> None:
    """Refuse an option that is none of its choices."""
    if not isinstance(value, str | None) or value not in choices:
        raise DataError(f"{name} is one of {', '.join(map(repr, choices))} here, not {value!r}.")


def check_flags(**flags: object) -> None:
    """Refuse a switch that is not true or false, such as ``"no"``, which would count as true."""
    for name, value in flags.items():
        if not (isinstance(value, int | np.integer | np.bool_) and value in (0, 1)):
            raise DataError(f"{name} is True or False, not {value!r}.")


def check_lengths(**arrays: Sized) -> None:
    """Refuse arrays of different lengths."""
    if len({len(array) for array in arrays.values()}) > 1:
        lengths = " and ".join(f"{name} has {len(array)}" for name, array in arrays.items())
        raise DataError(f"The numbers of entries differ: {lengths}.")


def as_array(values: ArrayLike, name: str) -> Array:
    """Return an array of one or two dimensions that is not empty. A single column loses its second dimension."""
    if isinstance(values, np.ma.MaskedArray) and values.dtype.names is None and np.ma.is_masked(values):
        raise DataError(f"{name} has masked or missing values. Fill them, or leave those entries out.")
    array = as_numpy(values, name)
    if array.ndim not in (1, 2):
        found = f"has the shape {array.shape}" if array.ndim else f"is of type {type(values).__name__}"
        raise DataError(f"{name} must be a dense array with one value or one row for each entry, and {found}.")
    if not array.size:
        raise DataError(f"{name} is empty.")
    return array[:, 0] if array.shape[1:] == (1,) else array


def as_numbers(values: ArrayLike, name: str, *, finite: bool = True) -> Array:
    """Return `as_array` of real numbers."""
    array = as_real(as_array(values, name), name)
    if finite and not np.isfinite(array).all():
        position = np.argwhere(~np.isfinite(array))[0]
        mend = " heppr.CutScan.from_arrays takes such scores." if name == "y_score" else ""
        raise DataError(f"{name} is {array[*position]} at position {position[0]}, and must be finite.{mend}")
    return array


def as_scores(values: ArrayLike, name: str) -> Array:
    """Return `as_numbers` whose order float64 keeps."""
    given = as_array(values, name)
    scores = as_numbers(given, name)
    if given.dtype.kind in "iuO":
        check_order_is_kept(given, scores.astype(np.float64), name)
    return scores


def as_column(values: ArrayLike, name: str) -> Array:
    """Return `as_numbers` in one dimension, whether or not they are finite."""
    array = as_numbers(values, name, finite=False)
    if array.ndim > 1:
        raise DataError(f"{name} must be one-dimensional, and has the shape {array.shape}.")
    return array


def as_sample_weight(values: ArrayLike | None, length: int) -> Floats | None:
    """Return finite weights of either sign that are not all zero, or None for none."""
    weights = as_weights(values, length, "sample_weight")
    if weights is not None and not weights[0] and not weights.any():
        raise DataError("sample_weight is zero for every entry.")
    return weights


def near_one(sums: Floats, size: float) -> Floats:
    """Scale huge or tiny sums by a power of two, so that their products neither overflow nor vanish."""
    return sums if 1e-30 < size < 1e30 else np.ldexp(sums.astype(np.float64), -np.frexp(size)[1])


def total_weight(weights: Array | None, length: int) -> float:
    """Return the denominator of a mean over the entries."""
    total = float(length if weights is None else np.einsum("i->", weights, dtype=np.float64, casting="unsafe"))
    if total == 0:
        raise DataError("sample_weight sums to zero, so a mean over the entries has no meaning.")
    return total
