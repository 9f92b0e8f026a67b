"""Data in memory: a dict of arrays, a DataFrame, a structured array or an awkward array."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from heppr.columns import Column
from heppr.errors import InputError
from heppr.io.arrays import awkward_types, from_awkward, from_numpy, numpy_types
from heppr.io.files import InputFile
from heppr.io.table import Chunk, Table


class MemoryTable(Table):
    """Columns are converted a chunk at a time, and only those that are read."""

    def __init__(self, file: InputFile) -> None:
        data = file.data
        if isinstance(data, Mapping) or (hasattr(data, "iloc") and data.ndim == 2):
            self._data = {str(name): values for name, values in data.items()}
            if len(self._data) != len(data.keys()):
                raise InputError(f"The data of {file.path} has two columns of one name.")
        elif fields := _field_names(data):
            self._data = {name: data[name] for name in fields}
        else:
            raise InputError(
                f"The data of {file.path} has no named columns. Give a dict of arrays, a DataFrame or an awkward array."
            )
        lengths: dict[int, str] = {}
        for name, values in self._data.items():
            if isinstance(values, str | bytes | Mapping) or not hasattr(values, "__len__") or _is_scalar(values):
                raise InputError(f"The column {name!r} of {file.path} is not an array with a value for each entry.")
            lengths.setdefault(len(values), name)
        if len(lengths) > 1:
            listed = ", ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
            raise InputError(f"The columns of {file.path} differ in length: {listed}.")
        self._entries = next(iter(lengths), 0)
        self._unopened = dict(self._data)
        self._columns: dict[str, tuple[Any, str]] = {}

    @property
    def entries(self) -> int:
        return self._entries

    @cached_property
    def types(self) -> dict[str, str]:
        for name in list(self._unopened):
            self._open(name)
        return {name: kind for top in self._data for name, (_, kind) in self._columns.items() if _within(name, top)}

    def has(self, name: str) -> bool:
        for top in [top for top in self._unopened if _within(name, top)]:
            self._open(top)
        return name in self._columns

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        assert stop is not None
        for first in range(start, stop, size):
            last = min(first + size, stop)
            yield Chunk(first, last - first, {name: _convert(self._columns[name][0][first:last]) for name in names})

    def _open(self, name: str) -> None:
        array = _as_array(self._unopened.pop(name))
        if array is None:
            return
        is_numpy = isinstance(array, np.ndarray)
        for path, kind in numpy_types(array.dtype, array.ndim - 1) if is_numpy else awkward_types(array.layout.form):
            part = array
            for field in path:
                part = part[field]
            self._columns[".".join((name, *path))] = part, kind


def _field_names(data: Any) -> Sequence[str] | None:
    if isinstance(data, np.ndarray):
        return data.dtype.names
    return next((getattr(data, key) for key in ("fields", "column_names", "columns") if hasattr(data, key)), None)


def _is_scalar(values: Any) -> bool:
    return getattr(values, "shape", None) == () if isinstance(values, np.ndarray) else False


def _within(name: str, top: str) -> bool:
    return name == top or name.startswith(f"{top}.")


def _as_array(values: Any) -> Any:
    """A plain NumPy array if that holds the values, else an awkward array; None if neither does."""
    if hasattr(values, "layout") and hasattr(values, "fields"):
        return values
    if hasattr(values, "__array__") and not np.ma.isMaskedArray(values):
        array = np.asarray(values)
        if array.dtype.kind not in "OT":
            return array
        values = values.to_numpy(dtype=object, na_value=None) if hasattr(values, "iloc") else array.astype(object)
    import awkward as ak

    try:
        return ak.from_numpy(values) if np.ma.isMaskedArray(values) else ak.from_iter(values)
    except (TypeError, ValueError):
        return None


def _convert(array: Any) -> Column:
    return from_numpy(array) if isinstance(array, np.ndarray) else from_awkward(array)


open_table = MemoryTable
