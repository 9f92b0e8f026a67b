"""NumPy and awkward arrays as columns."""

from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from heppr.columns import Array, Column, Jagged

_EXACT_IN_FLOAT64 = 2**53


def has_wide_integers(values: Array) -> bool:
    """Whether any value is too large for float64 to hold every integer of its size."""
    return values.itemsize >= 8 and bool(np.any((values >= _EXACT_IN_FLOAT64) | (values <= -_EXACT_IN_FLOAT64)))


def float_type(values: Array) -> type[np.floating[Any]]:
    """The type that holds both these integers and NaN. Expressions take a float wider than 8 bytes for integers."""
    if not has_wide_integers(values):
        return np.float64
    if np.finfo(np.longdouble).nmant < 63:
        raise NotImplementedError(
            "a column has missing values beside integers above 2⁵³, which this machine would round. Fill them in"
        )
    return np.longdouble


def with_missing(values: Array, missing: Array) -> Array:
    """Put NaN, or empty text, in the place of the missing values, and round no other."""
    if not missing.any():
        return values
    filled = values.astype(values.dtype if values.dtype.kind in "fU" else float_type(values[~missing]))
    filled[missing] = "" if values.dtype.kind == "U" else np.nan
    return filled


def why_unreadable(kind: str) -> str:
    """What to say, after a column's name, of a type that gives no column."""
    if "complex" in kind:
        return "holds complex numbers. Give their real part or their magnitude"
    if "union" in kind:
        return f"mixes values of several types ({kind})"
    return f"holds values of the type {kind}, not numbers, booleans or text"


def from_numpy(array: Array) -> Column:
    """Make lists of any further dimensions, text of bytes, and NaN of what is masked."""
    if array.ndim > 1:
        rows, width = array.shape[:2]
        content = from_numpy(array.reshape(rows * width, *array.shape[2:]))
        return Jagged(np.arange(rows + 1) * width, content, is_fixed=True)
    if type(array) is not np.ndarray and np.ma.isMaskedArray(array):
        return with_missing(cast(Array, from_numpy(np.ma.getdata(array))), np.ma.getmaskarray(array))
    if array.dtype.kind == "O":
        if (item := _variable_item(array.dtype)) is not None and item.kind != "S":
            return Jagged(np.cumsum([0, *map(len, array)]), from_numpy(np.concatenate([np.empty(0, item), *array])))
        array = array.astype(bytes)
    if array.dtype.kind == "S":
        letters = np.ascontiguousarray(array).view(np.uint8)
        # Decoding passes each value through Python, which ASCII does not need.
        if letters.max(initial=0) < 128:
            return letters.astype(np.uint32).view(f"U{array.itemsize}")
        return np.strings.decode(array, "utf-8", "replace")
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])


def numpy_types(dtype: np.dtype[Any], depth: int = 0) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path of fields to each readable part of a dtype, and that part's type."""
    depth, dtype = depth + dtype.ndim, dtype.base
    for field in dtype.names or ():
        yield from (((field, *path), kind) for path, kind in numpy_types(dtype[field], depth))
    if (item := _variable_item(dtype)) is not None:
        yield from numpy_types(item, depth if item.kind == "S" else depth + 1)
    if dtype.kind in "biufSU":
        yield (), ("string" if dtype.kind in "SU" else dtype.name) + "[]" * depth


def _variable_item(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """What an object holds, where h5py has noted it: text, or the items of a list of variable length."""
    item = dtype.metadata.get("vlen") if dtype.metadata else None
    return None if item is None else np.dtype(bytes if item is str else item)


def from_awkward(array: Any) -> Column:
    """Convert an array without records. A missing number becomes NaN, and a missing list or text is empty."""
    import awkward as ak

    layout = ak.to_layout(array)
    if layout.is_option or layout.is_indexed:
        present = from_awkward(layout.project())
        missing = np.asarray(ak.is_none(layout, axis=0))
        if not missing.any():
            return present
        if isinstance(present, Jagged):
            return Jagged(present.offsets[np.append(0, np.cumsum(~missing))], present.content)
        filled = np.zeros(len(layout), present.dtype)
        filled[~missing] = present
        return with_missing(filled, missing)
    if layout.is_list and layout.parameter("__array__") not in ("string", "bytestring"):
        layout = layout.to_ListOffsetArray64(True)
        offsets = np.asarray(layout.offsets)
        return Jagged(offsets, from_awkward(layout.content[: offsets[-1]]))
    return from_numpy(ak.to_numpy(layout))


def awkward_types(form: Any, depth: int = 0) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path of fields to each readable part of an awkward form, and that part's type."""
    if form.parameter("__array__") in ("string", "bytestring"):
        yield (), "string" + "[]" * depth
    elif form.is_numpy:
        if not form.primitive.startswith(("datetime", "timedelta")):
            yield from numpy_types(np.dtype(form.primitive), depth + len(form.inner_shape))
    elif form.is_unknown:
        yield (), "float64" + "[]" * depth
    elif form.is_record:
        for field, content in zip(form.fields, form.contents, strict=True):
            yield from (((field, *path), kind) for path, kind in awkward_types(content, depth))
    elif not form.is_union:
        yield from awkward_types(form.content, depth + 1 if form.is_list else depth)
