"""Whatever a script passes for an array, as flat float64 numbers."""

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Floats
from heppr.errors import DataError


def as_floats(values: ArrayLike, name: str) -> Floats:
    """Return a one-dimensional float64 array. Masked values become NaN."""
    try:
        if isinstance(values, np.ma.MaskedArray):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        array = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise DataError(f"{name} must be a flat array of numbers; flatten a jagged one first ({error}).") from None
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise DataError(f"{name} must be one-dimensional, and has the shape {array.shape}.")
    return array


def as_weights(values: ArrayLike | None, length: int, name: str) -> Floats | None:
    """Return one finite weight for each entry, or None for none. A single number is every entry's weight."""
    if values is None:
        return None
    weights = as_floats(np.full(length, values) if np.isscalar(values) else values, name)
    if len(weights) != length:
        raise DataError(f"{name} has {len(weights)} values for {length} entries.")
    if not np.isfinite(weights).all():
        position = int(np.argmin(np.isfinite(weights)))
        raise DataError(f"{name} is {weights[position]} at position {position}. Weights must be finite.")
    return weights
