"""NumPy's npz archives, streamed: ``numpy.load`` would read each array whole. Nothing is ever unpickled."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cache
from math import prod
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from heppr.columns import Array
from heppr.io.files import InputFile
from heppr.io.source import open_source
from heppr.io.stored_arrays import ArrayTable, StoredArray
from heppr.io.table import Table


class NpzTable(ArrayTable):
    """A member's checksum covers all of it, so it is read in one part."""

    def boundaries(self, names: Sequence[str]) -> None:
        return None


def open_table(file: InputFile) -> Table:
    """Open an archive, whose arrays are the columns."""
    with ExitStack() as resources:
        archive = resources.enter_context(ZipFile(resources.enter_context(open_source(file.path))))
        members = [name for name in archive.namelist() if name.endswith(".npy")]
        arrays = [_array(name.removesuffix(".npy"), resources.enter_context(archive.open(name))) for name in members]
        table = NpzTable(file.path, [array for array in arrays if array.shape and not array.dtype.hasobject])
        table.resources.push(resources.pop_all())
        return table


def _array(name: str, member: IO[bytes]) -> StoredArray:
    read_header = npy.read_array_header_1_0 if npy.read_magic(member) == (1, 0) else npy.read_array_header_2_0
    shape, is_fortran, dtype = read_header(member)
    origin, row_bytes = member.tell(), dtype.itemsize * prod(shape[1:])

    @cache
    def whole() -> Array:
        member.seek(0)
        return npy.read_array(member)

    def rows(start: int, stop: int) -> Array:
        if is_fortran:
            return whole()[start:stop]
        member.seek(origin + start * row_bytes)
        return np.frombuffer(member.read((stop - start) * row_bytes), dtype).reshape(stop - start, *shape[1:])

    return StoredArray(name, dtype, shape, rows)
