"""NumPy's npy and npz files, streamed: ``numpy.load`` would read each array whole. Nothing is ever unpickled."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from math import prod
from typing import IO, Any, cast
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from heppr.columns import Array
from heppr.errors import BadFileError, InputError
from heppr.io.files import InputFile
from heppr.io.literals import retry_if_disturbed
from heppr.io.source import ByteSource, open_source
from heppr.io.stored_arrays import ArrayTable, StoredArray, Unreadable, side_by_side_as_fields
from heppr.io.table import InputTable, refuse_tree

_PICKLED = "is pickled, and loading it could run code. Save it as numbers or as text of a fixed width"
# NumPy's own limit is passed by a structured array of a few hundred fields.
_LONGEST_HEADER = 1 << 20


class NpzTable(ArrayTable):
    """A member's checksum covers all of it, so it is read in one part."""

    def boundaries(self, names: Sequence[str]) -> None:
        return None


def open_table(file: InputFile) -> InputTable:
    """Open an archive, whose arrays are the columns, or one array, whose fields or second dimension are."""
    refuse_tree(file)
    with ExitStack() as resources:
        source = resources.enter_context(open_source(file.path))
        is_one_array = source.read(len(npy.MAGIC_PREFIX)) == npy.MAGIC_PREFIX
        source.seek(0)
        if is_one_array:
            table = ArrayTable(file.path, [_named(_array("", cast(IO[bytes], source)), source)])
        else:
            archive = resources.enter_context(ZipFile(source))
            members = [name for name in archive.namelist() if name.endswith(".npy")]
            arrays = [
                _array(name.removesuffix(".npy"), resources.enter_context(archive.open(name))) for name in members
            ]
            columns = [array for array in arrays if array.shape]
            table = NpzTable(
                file.path, [Unreadable(array.name, _PICKLED) if array.dtype.hasobject else array for array in columns]
            )
        table.resources.push(resources.pop_all())
        return table


def _named(array: StoredArray, source: ByteSource) -> StoredArray:
    if array.dtype.hasobject:
        raise InputError(f"{source.path} {_PICKLED}.")
    if not array.shape:
        raise InputError(f"{source.path} holds a single value, not one for each entry.")
    if source.size < source.tell() + array.dtype.itemsize * prod(array.shape):
        raise BadFileError(f"{source.path} is cut off. Copy it again.")
    if array.dtype.names:
        return array
    if len(array.shape) == 1:
        return replace(array, name="column0")
    return side_by_side_as_fields(array, [f"column{index}" for index in range(array.shape[1])])


def _read_header(member: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """Return an array's shape, whether it is in Fortran's order, and its type."""
    member.seek(0)
    version = npy.read_magic(member)
    read = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = read(member, max_header_size=_LONGEST_HEADER)
    if version == (3, 0) and dtype.names:
        # It differs from version 2 only in that its names are UTF-8.
        dtype.names = tuple(field.encode("latin-1").decode() for field in dtype.names)
    return shape, is_fortran, dtype


def _array(name: str, member: IO[bytes]) -> StoredArray:
    shape, is_fortran, dtype = retry_if_disturbed(lambda: _read_header(member))
    origin, row_bytes = member.tell(), dtype.itemsize * prod(shape[1:])

    @cache
    def whole() -> Array:
        member.seek(origin)
        return np.frombuffer(member.read(shape[0] * row_bytes), dtype).reshape(shape, order="F")

    def rows(start: int, stop: int) -> Array:
        if is_fortran:
            return whole()[start:stop]
        member.seek(origin + start * row_bytes)
        return np.frombuffer(member.read((stop - start) * row_bytes), dtype).reshape(stop - start, *shape[1:])

    return StoredArray(name, dtype, shape, rows)
