"""Whatever a script passes for an array or a tensor, as NumPy arrays."""

from math import isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Floats, is_histogram
from heppr.errors import DataError

_EXACT_INTEGERS = 2**53
_KINDS = {"c": "complex numbers", "U": "text", "T": "text", "S": "bytes", "M": "dates", "m": "durations"}


def as_numpy(values: Any, name: str) -> Array:
    """Return an array of any shape and type. A tensor is taken off its graph and its device."""
    if type(values) is np.ndarray:
        return values
    if is_histogram(values):
        raise DataError(f"{name} is a histogram, not a value for each entry. `CutScan.from_histograms` takes those.")
    try:
        if callable(getattr(values, "detach", None)):
            values = values.detach()
            values = values.cpu() if hasattr(values, "cpu") else values
            # NumPy has no such type, and float32 holds each of its values.
            values = values.float() if "bfloat16" in str(getattr(values, "dtype", "")) else values
        if hasattr(values, "__dlpack__") and not hasattr(values, "__array__"):
            return np.from_dlpack(values)
        return np.asarray(values)
    except ValueError as error:
        raise DataError(f"{name} is jagged or has missing values. Flatten or fill it first.") from error
    except (TypeError, RuntimeError, BufferError) as error:
        raise DataError(f"NumPy cannot read {name}, which is of type {type(values).__name__}: {error}") from error


def as_real(array: Array, name: str) -> Array:
    """Refuse all but real numbers. They keep their type, since a copy can cost more than a metric."""
    if array.dtype.kind == "O":
        if odd := [value for value in array.flat if isinstance(value, str | bytes | complex | np.complexfloating)]:
            raise DataError(f"{name} must hold real numbers, and holds {odd[0]!r}.")
        try:
            return array.astype(np.float64)
        except OverflowError:
            raise DataError(f"{name} holds a number too large for double precision.") from None
        except (TypeError, ValueError):
            raise DataError(f"{name} must hold one real number for each entry, with none missing.") from None
    # The narrow floats of JAX and TensorFlow are of no kind that NumPy knows.
    if array.dtype.kind == "V" and "float" in array.dtype.name:
        return array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise DataError(f"{name} must hold real numbers, and holds {_KINDS.get(array.dtype.kind, 'records')}.")
    return array


def check_order_is_kept(given: Array, floats: Floats, name: str) -> None:
    """Refuse whole numbers that were rounded on their way to float64, since different ones could then tie."""
    if given.dtype.kind in "iuO" and given.dtype.itemsize == 8:
        large = np.abs(floats) >= _EXACT_INTEGERS
        for value, rounded in zip(given[large].tolist(), floats[large].tolist(), strict=True):
            if isinstance(value, int | np.integer) and int(value) != rounded:
                raise DataError(
                    f"{name} holds {value}, and whole numbers beyond 2⁵³ lose their order in double precision. "
                    "Subtract an offset first."
                )


def as_floats(values: ArrayLike, name: str, *, may_round: bool = False) -> Floats:
    """Return a one-dimensional float64 array. Masked values become NaN."""
    if type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind == "f":
        return values.astype(np.float64, copy=False)
    array = as_numpy(values, name)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if not array.ndim:
        what = "a single number" if array.dtype.kind in "biuf" else f"of type {type(values).__name__}"
        raise DataError(f"{name} must be an array with a number for each entry, and is {what}.")
    if array.ndim > 1:
        raise DataError(f"{name} must be one-dimensional, and has the shape {array.shape}.")
    floats = as_real(array, name).astype(np.float64, copy=False)
    if isinstance(values, np.ma.MaskedArray):
        floats = np.where(np.ma.getmaskarray(values).ravel(), np.nan, floats)
    if not may_round:
        check_order_is_kept(array, floats, name)
    return floats


def as_weights(values: ArrayLike | None, length: int, name: str) -> Floats | None:
    """Return one finite weight for each entry, or None for none. A single number is every entry's weight."""
    if values is None:
        return None
    if not isinstance(values, np.ma.MaskedArray):
        values = as_numpy(values, name)
    weights = as_floats(values if values.ndim else np.full(length, values), name, may_round=True)
    if len(weights) != length:
        raise DataError(f"{name} has {len(weights)} values for {length} entries.")
    if not isfinite(np.einsum("i->", weights)):
        if np.isfinite(weights).all():
            raise DataError(f"The sum of {name} is too large for double precision. Divide it by a constant.")
        position = int(np.argmin(np.isfinite(weights)))
        raise DataError(f"{name} is {weights[position]} at position {position}. Weights must be finite.")
    return weights
