"""Data in memory: a dict of arrays, a DataFrame, a structured array or an awkward array."""

from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from math import isnan
from typing import Any

import numpy as np

from heppr.columns import Array, Column, is_histogram
from heppr.errors import InputError
from heppr.io.arrays import awkward_types, from_awkward, from_numpy, has_wide_integers, numpy_types, why_unreadable
from heppr.io.files import InputFile
from heppr.io.table import Chunk, InputTable, refuse_tree
from heppr.remember import cached_property

_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")


class MemoryTable(InputTable):
    """Columns are converted a chunk at a time, and only those that are read."""

    def __init__(self, file: InputFile) -> None:
        refuse_tree(file)
        self._label = label = file.path
        named = named_columns(file.data, label)
        self._data = {str(name): _sized(values, str(name), label) for name, values in named}
        if len(self._data) != len(named):
            names = [str(name) for name, _ in named]
            raise InputError(f"Two columns of {label} are called {max(names, key=names.count)!r}. Rename one.")
        lengths = {len(values): name for name, values in reversed(self._data.items())}
        if len(lengths) > 1:
            listed = ", ".join(f"{name!r} has {length:,}" for length, name in reversed(lengths.items()))
            raise InputError(f"The columns of {label} differ in length: {listed}.")
        self._entries = next(iter(lengths), 0)
        self._unopened = dict(self._data)
        self._columns: dict[str, tuple[Any, str]] = {}
        self._unreadable: dict[str, str] = {}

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
        return name in self._columns or name in self._unreadable

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        stop = self.entries if stop is None else stop
        for name in filter(self.has, names):
            if name in self._unreadable:
                raise InputError(f"The column {name!r} of {self._label} {self._unreadable[name]}.")
        for first in range(start, stop, size):
            last = min(first + size, stop)
            yield Chunk(first, last - first, {name: _convert(self._columns[name][0][first:last]) for name in names})

    def _open(self, name: str) -> None:
        try:
            array = _as_array(self._unopened.pop(name))
        except (TypeError, ValueError, RuntimeError, OverflowError) as error:
            self._unreadable[name] = f"cannot be made an array: {str(error).partition(chr(10))[0].rstrip('.')}"
            return
        is_numpy = isinstance(array, np.ndarray)
        parts = list(numpy_types(array.dtype, array.ndim - 1) if is_numpy else awkward_types(array.layout.form))
        if not parts:
            self._unreadable[name] = why_unreadable(str(array.dtype if is_numpy else array.type.content))
        for path, kind in parts:
            part = array
            for field in path:
                part = part[field]
            self._columns[".".join((name, *path))] = part, kind


def named_columns(data: Any, label: str) -> list[tuple[Any, Any]]:
    """Return each column of a table in memory, after its name."""
    if isinstance(data, Mapping) or (hasattr(data, "iloc") and data.ndim == 2):
        return list(data.items())
    if hasattr(data, "collect") and not hasattr(data, "__len__"):
        raise InputError(f"Cannot read {label}, a {type(data).__name__}, before it is computed. Call its collect().")
    names = next((getattr(data, key) for key in ("fields", "column_names", "columns") if hasattr(type(data), key)), ())
    if not len(names) and _is_viewable(data):
        names = (array := np.asanyarray(data)).dtype.names or ()
        data = array if names else data
    if not len(names):
        raise InputError(
            f"There are no named columns in {label}, which is of the type {type(data).__name__}. "
            'Give a dict of arrays, such as {"score": values}, a DataFrame, or an awkward array of records.'
        )
    return [(name, data[name]) for name in names]


def _is_viewable(values: Any) -> bool:
    if any(hasattr(values, protocol) for protocol in _ARRAY_PROTOCOLS):
        return not hasattr(values, "layout") or not hasattr(values, "fields")
    try:
        memoryview(values).release()
    except TypeError:
        return False
    return True


def _sized(values: Any, name: str, label: str) -> Any:
    if is_histogram(values):
        raise InputError(f"The column {name!r} of {label} is a histogram. Give that as the sample's `data` itself.")
    if not hasattr(values, "__len__") and _is_viewable(values):
        values = np.asarray(values)
    if (
        isinstance(values, str | bytes | Mapping | Set)
        or not hasattr(values, "__len__")
        or not getattr(values, "ndim", 1)
    ):
        raise InputError(
            f"The column {name!r} of {label} is of the type {type(values).__name__}, "
            "not an array with a value for each entry."
        )
    return values


def _within(name: str, top: str) -> bool:
    return name == top or name.startswith(f"{top}.")


def _as_array(values: Any) -> Any:
    """A NumPy array, plain or masked, if that holds the values, and else an awkward array."""
    if hasattr(values, "layout") and hasattr(values, "fields"):
        return values
    if _is_viewable(values):
        array = values if np.ma.isMaskedArray(values) else np.asarray(values)
        # pandas, polars and Arrow make floats of integers among which one is missing.
        is_rounded = array.dtype.kind == "f" and _states_integers(values) and has_wide_integers(array)
        if array.dtype.kind not in "OT" and not is_rounded:
            return array
        if hasattr(values, "isna"):
            values = np.where(values.isna(), None, np.asarray(values.astype(object)))  # type: ignore[call-overload]
        elif is_rounded:
            values = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
        else:
            # Among objects, such as a DataFrame's texts, NaN marks a missing one.
            values = [None if _is_nan(value) else value for value in array.tolist()]
    if (integers := _as_integers(values)) is not None:
        return integers
    import awkward as ak

    lists = ak.from_iter(values)
    # Python's lists of one length are a matrix, as they are to NumPy.
    if lists.ndim > 1 and len(lists) > 1:
        with suppress(ValueError):
            return ak.to_numpy(lists, allow_missing=False)
    return lists


def _states_integers(values: Any) -> bool:
    kind = values.dtype if hasattr(values, "dtype") else getattr(values, "type", "")
    return any(word in str(kind).lower() for word in ("int", "categor"))


def _as_integers(values: Sequence[Any]) -> Array | None:
    """Python's integers, with None or NaN for a missing one. awkward would round them beside a NaN."""
    present = []
    for value in values:
        if isinstance(value, int | np.integer) and not isinstance(value, bool):
            present.append(True)
        elif value is None or _is_nan(value):
            present.append(False)
        else:
            return None
    if not any(present):
        return None
    filled = [int(value) if is_present else 0 for value, is_present in zip(values, present, strict=True)]
    return np.ma.masked_array(np.array(filled, np.uint64 if max(filled) >> 63 > 0 else np.int64), ~np.array(present))


def _is_nan(value: Any) -> bool:
    return isinstance(value, float) and isnan(value)


def _convert(array: Any) -> Column:
    return from_numpy(array) if isinstance(array, np.ndarray) else from_awkward(array)


open_table = MemoryTable
