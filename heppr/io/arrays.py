"""NumPy and awkward arrays as columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from heppr.columns import Array, Column, Jagged


def from_numpy(array: Array) -> Column:
    """Make lists of any further dimensions, and text of bytes."""
    if array.ndim > 1:
        rows, width = array.shape[:2]
        return Jagged(np.arange(rows + 1) * width, from_numpy(array.reshape(rows * width, *array.shape[2:])))
    if array.dtype.kind == "O":
        if (item := _variable_item(array.dtype)) is not None and item.kind != "S":
            return Jagged(np.cumsum([0, *map(len, array)]), from_numpy(np.concatenate([np.empty(0, item), *array])))
        array = array.astype(bytes)
    if array.dtype.kind == "S":
        return np.strings.decode(array, "utf-8", "replace")
    return np.require(array, array.dtype.newbyteorder("="), ["C", "A"])


def numpy_types(dtype: np.dtype[Any], depth: int = 0) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path of fields to each readable part of a dtype, and that part's type."""
    depth, dtype = depth + dtype.ndim, dtype.base
    for field in dtype.names or ():
        yield from (((field, *path), kind) for path, kind in numpy_types(dtype[field], depth))
    if (item := _variable_item(dtype)) is not None:
        yield from numpy_types(item, depth + (item.kind != "S"))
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
        is_text = present.dtype.kind == "U"
        filled = np.full(len(layout), "" if is_text else np.nan, present.dtype if present.dtype.kind in "fU" else float)
        filled[~missing] = present
        return filled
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
        yield from awkward_types(form.content, depth + form.is_list)
