"""What Parquet and Feather have in common: tables that are stored in batches, and Arrow arrays as columns."""

from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import types

from heppr.columns import Array, Column, Jagged
from heppr.io.arrays import with_missing
from heppr.io.column_buffer import offsets_of, recut
from heppr.io.table import Chunk, InputTable
from heppr.remember import cached_property


class BatchedTable(InputTable):
    """A format gives the `_edges` of its batches, and the position, path and type of each of its `_columns`."""

    _edges: list[int]
    _columns: dict[str, tuple[int, tuple[str, ...], str]]

    @property
    def entries(self) -> int:
        return self._edges[-1]

    @cached_property
    def types(self) -> dict[str, str]:
        return {name: kind for name, (_, _, kind) in self._columns.items()}

    def boundaries(self, names: Sequence[str]) -> Sequence[int]:
        return self._edges

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        stop = self.entries if stop is None else stop
        batches = range(bisect_right(self._edges, start) - 1, bisect_left(self._edges, stop))
        return recut(self._batches(names, batches, size), start, stop, size)

    @abstractmethod
    def _batches(self, names: Sequence[str], batches: range, size: int, /) -> Iterator[Chunk]:
        """Yield the entries of some stored batches, in pieces of `size` where the format can divide one."""


def arrow_leaves(kind: Any, path: tuple[str, ...], depth: int = 0) -> Iterator[tuple[tuple[str, ...], str]]:
    """The path of fields to each leaf of a type, and the leaf's type, which is empty if it cannot be read."""
    if isinstance(kind, pa.BaseExtensionType):
        yield from arrow_leaves(kind.storage_type, path, depth)
    elif types.is_struct(kind):
        for field in kind:
            yield from arrow_leaves(field.type, (*path, field.name), depth)
    elif types.is_map(kind):
        yield from ((path, "") for part in (kind.key_type, kind.item_type) for _ in arrow_leaves(part, path))
    elif hasattr(kind, "value_type"):
        yield from arrow_leaves(kind.value_type, path, depth + (not types.is_dictionary(kind)))
    elif _is_text(kind):
        yield path, "string" + "[]" * depth
    else:
        dtype = _number_type(kind)
        yield path, "" if dtype is None else dtype.name + "[]" * depth


def from_arrow(array: Any, fields: tuple[str, ...] = ()) -> Column:
    """Convert one leaf of an array. A missing number becomes NaN, and a missing list or text is empty."""
    kind = array.type
    if isinstance(kind, pa.BaseExtensionType):
        return from_arrow(array.storage, fields)
    if types.is_struct(kind):
        return from_arrow(array.flatten()[kind.get_field_index(fields[0])], fields[1:])
    if types.is_dictionary(kind) and not _is_text(kind.value_type):
        return from_arrow(array.dictionary_decode())
    if types.is_dictionary(kind) or _is_text(kind):
        # Labels repeat, so only the distinct ones pass through Python.
        encoded = array.dictionary_encode()
        words = [
            word.decode(errors="replace") if isinstance(word, bytes) else word
            for word in encoded.dictionary.to_pylist()
        ]
        return np.array([*words, ""])[_numbers(encoded.indices.cast(pa.int64()), len(words))]
    if hasattr(kind, "value_type"):
        offsets = offsets_of(_numbers(array.value_lengths(), 0))
        return Jagged(offsets, from_arrow(array.flatten(), fields), is_fixed=hasattr(array.type, "list_size"))
    if types.is_null(kind) or types.is_decimal(kind):
        array = array.cast(pa.string()).cast(pa.float64())
    return _numbers(array)


def _numbers(array: Any, missing: int | None = None) -> Array:
    """View the buffers directly: pyarrow's own conversions import pandas, which takes longer than most reads."""
    dtype = _number_type(array.type)
    if not len(array):
        return np.empty(0, dtype)
    validity, data = array.buffers()
    values = (
        _bits(data, array)
        if types.is_boolean(array.type)
        else np.frombuffer(data, dtype, array.offset + len(array))[array.offset :]
    )
    if not array.null_count:
        return values
    present = _bits(validity, array)
    return with_missing(values, ~present) if missing is None else np.where(present, values, missing)


def _bits(buffer: Any, array: Any) -> Array:
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8), count=array.offset + len(array), bitorder="little")
    return bits[array.offset :].view(bool)


def _number_type(kind: Any) -> np.dtype[Any] | None:
    if types.is_boolean(kind):
        return np.dtype(bool)
    if types.is_null(kind) or types.is_decimal(kind):
        return np.dtype(np.float64)
    if types.is_floating(kind) or types.is_integer(kind):
        letter = "f" if types.is_floating(kind) else "i" if types.is_signed_integer(kind) else "u"
        return np.dtype(f"{letter}{kind.bit_width // 8}")
    return None


def _is_text(kind: Any) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())
