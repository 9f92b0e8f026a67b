"""A table made of stored NumPy arrays, plain or structured: what HDF5 and NumPy's files have in common."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any

import numpy as np

from heppr.columns import Array
from heppr.errors import InputError
from heppr.io.arrays import from_numpy, numpy_types, why_unreadable
from heppr.io.column_buffer import recut, side_by_side
from heppr.io.table import Chunk, InputTable
from heppr.remember import cached_property

_PIECE_BYTES = 2 << 20


@dataclass(frozen=True, eq=False)
class StoredArray:
    """``rows(start, stop)`` reads a range of entries, most cheaply in whole multiples of ``step``."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    rows: Callable[[int, int], Array]
    step: int = 1


@dataclass(frozen=True)
class Unreadable:
    """A column that is there but cannot be read. The ``reason`` follows its name in a sentence."""

    name: str
    reason: str
    error: type[InputError] = InputError


def side_by_side_as_fields(array: StoredArray, names: Sequence[str]) -> StoredArray:
    """Give each position in an array's second dimension a name."""
    record = np.dtype([(name, array.dtype, array.shape[2:]) for name in names])

    def rows(start: int, stop: int) -> Array:
        return np.frombuffer(np.ascontiguousarray(array.rows(start, stop)), record)

    return StoredArray("", record, array.shape[:1], rows, array.step)


class ArrayTable(InputTable):
    """The table's length is that of most of its arrays. Others, such as a list of class names, cannot be read."""

    def __init__(self, path: str, members: Sequence[StoredArray | Unreadable]) -> None:
        self._path = path
        self._unreadable = {member.name: member for member in members if isinstance(member, Unreadable)}
        arrays = [member for member in members if isinstance(member, StoredArray)]
        if not arrays:
            for name in self._unreadable:
                self._column(name)
        lengths = Counter(array.shape[0] for array in arrays)
        self._entries = max(lengths, key=lambda length: (lengths[length], length), default=0)
        self._columns = {
            ".".join(filter(None, (array.name, *fields))): (array, fields, kind)
            for array in arrays
            for fields, kind in numpy_types(array.dtype, len(array.shape) - 1)
        }
        for array in arrays:
            if array.name and not array.dtype.names and array.name not in self._columns:
                self._unreadable[array.name] = Unreadable(array.name, why_unreadable(str(array.dtype)))

    @property
    def entries(self) -> int:
        return self._entries

    @cached_property
    def types(self) -> dict[str, str]:
        return {name: kind for name, (_, _, kind) in self._columns.items()}

    def has(self, name: str) -> bool:
        return name in self._columns or name in self._unreadable

    def boundaries(self, names: Sequence[str]) -> Sequence[int] | None:
        step = max((self._column(name)[0].step for name in names), default=1)
        return range(self.entries + 1) if step == 1 else [*range(0, self.entries, step), self.entries]

    def entry_bytes(self, name: str) -> float:
        array, fields, _ = self._column(name)
        return _field(np.empty((1, *array.shape[1:]), array.dtype), fields).nbytes

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        stop = self.entries if stop is None else stop
        wanted: dict[StoredArray, dict[str, tuple[str, ...]]] = defaultdict(dict)
        for name in names:
            array, fields, _ = self._column(name)
            if array.shape[0] != self.entries:
                raise InputError(
                    f"The column {name!r} of {self._path} has {array.shape[0]:,} entries, "
                    f"but others have {self.entries:,}."
                )
            wanted[array][name] = fields
        if not wanted:
            return recut([Chunk(start, stop - start, {})], start, stop, size)
        streams = [
            recut(_batches(array, columns, start, stop, size), start, stop, size) for array, columns in wanted.items()
        ]
        return map(side_by_side, *streams)

    def _column(self, name: str) -> tuple[StoredArray, tuple[str, ...], str]:
        if fault := self._unreadable.get(name):
            raise fault.error(f"The column {name!r} of {self._path} {fault.reason}.")
        return self._columns[name]


def _batches(
    array: StoredArray, columns: dict[str, tuple[str, ...]], start: int, stop: int, size: int
) -> Iterator[Chunk]:
    row_bytes = max(array.dtype.itemsize * prod(array.shape[1:]), 1)
    step = max(min(size, _PIECE_BYTES // row_bytes) // array.step, 1) * array.step
    for first in range(start - start % array.step, stop, step):
        rows = array.rows(first, min(first + step, stop))
        yield Chunk(first, len(rows), {name: from_numpy(_field(rows, fields)) for name, fields in columns.items()})


def _field(rows: Array, fields: tuple[str, ...]) -> Array:
    for field in fields:
        rows = rows[field]
    return rows
