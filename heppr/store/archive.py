"""Records on disk: a NumPy archive of an index and one block of bytes, from which arrays are read when needed."""

from __future__ import annotations

import io
import os
import struct
import threading
import weakref
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from math import ceil, prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from pydantic_core import from_json, to_json

from heppr.columns import Array
from heppr.fill.requests import Record

Place = tuple[str, list[int], int, int]
"""An array's type, shape and offset, and how many of its elements are stored: all, or those that are not 0."""

DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, struct.error)
"""What opening a damaged archive raises."""

_SPARSE_FROM = 512
_HEADER = 128


class Archive:
    """An archive that was written by `write`. If it is `held` open, it stays readable when its file is replaced."""

    def __init__(self, path: Path, *, held: bool = True, verify: bool = True) -> None:
        self._path, self._lock = path, threading.Lock()
        self._file: io.FileIO | None = io.FileIO(path)
        weakref.finalize(self, self._file.close)
        with zipfile.ZipFile(self._file) as archive:
            with archive.open("index.npy") as member:
                self.index: dict[str, Any] = from_json(np.lib.format.read_array(member, allow_pickle=False).tobytes())
            if "data.npy" in archive.namelist():
                if verify and archive.testzip():
                    raise zipfile.BadZipFile("a checksum is wrong")
                start = archive.getinfo("data.npy").header_offset
                # A zip member's header has 30 bytes. The last four give the lengths of two texts that follow it.
                name_length, extra_length = struct.unpack("<HH", self._read(start + 26, 4))
                self._start = start + 30 + name_length + extra_length + _HEADER
        if not held:
            self._file.close()
            self._file = None

    def _read(self, offset: int, count: int) -> bytes:
        if self._file is None:
            with self._path.open("rb") as file:
                file.seek(offset)
                return file.read(count)
        if hasattr(os, "pread"):
            # The processes that draw share the file's position.
            return os.pread(self._file.fileno(), count, offset)
        with self._lock:
            self._file.seek(offset)
            return self._file.read(count)

    def array(self, place: Place) -> Array:
        """Read one array."""
        kind, shape, offset, count = place
        dtype, size = np.dtype(kind), prod(shape)
        values = np.frombuffer(self._read(self._start + offset, count * dtype.itemsize), dtype, count)
        if count == size:
            return values.reshape(shape)
        mask = np.frombuffer(self._read(self._start + offset + values.nbytes, _mask_bytes(size)), np.uint8)
        dense = np.zeros(size, dtype)
        dense[np.unpackbits(mask, count=size).view(bool)] = values
        return dense.reshape(shape)

    def record(self, places: dict[str, Place]) -> Record:
        """Return a record whose arrays take no memory until they are asked for."""
        return ArchivedRecord(self, places)


class ArchivedRecord(Mapping[str, Array]):
    """A record in an archive. A copy or a pickle of it is a plain dict."""

    def __init__(self, archive: Archive, places: dict[str, Place]) -> None:
        self._archive, self._places = archive, places

    def __getitem__(self, name: str) -> Array:
        return self._archive.array(self._places[name])

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def write(path: Path, index: Mapping[str, Any], records: Iterable[tuple[dict[str, Any], Record]]) -> None:
    """Write an index, to which ``records`` is added: each record's description, with the places of its ``arrays``."""
    records = list(records)
    described, offset = [], 0
    with zipfile.ZipFile(path, "w") as archive:
        # The header of a NumPy array states its length, so the places are worked out first.
        for description, record in records:
            places = {}
            for name in record:
                kind, shape, count = _extent(record, name)
                places[name] = kind, shape, offset, count
                offset += count * np.dtype(kind).itemsize
                if count < prod(shape):
                    offset += _mask_bytes(prod(shape))
            described.append(description | {"arrays": places})
        with archive.open(zipfile.ZipInfo("data.npy"), "w", force_zip64=True) as member:
            header = f"{{'descr': '|u1', 'fortran_order': False, 'shape': ({offset},), }}".ljust(_HEADER - 11) + "\n"
            member.write(np.lib.format.magic(1, 0) + struct.pack("<H", len(header)) + header.encode())
            for (_, record), description in zip(records, described, strict=True):
                for name, (*_, count) in description["arrays"].items():
                    _write_array(member, record[name], count)
        with archive.open(zipfile.ZipInfo("index.npy"), "w", force_zip64=True) as member:
            np.lib.format.write_array(member, np.frombuffer(to_json({**index, "records": described}), np.uint8))


def _write_array(file: IO[bytes], array: Array, count: int) -> None:
    """Write all its elements, or else the `count` that are not 0, followed by a mask of their places."""
    values = np.ascontiguousarray(array).ravel()
    if count == values.size:
        file.write(values.view(np.uint8).data)
        return
    is_filled = values != 0
    file.write(values[is_filled].view(np.uint8).data)
    file.write(np.packbits(is_filled).data)


def _mask_bytes(size: int) -> int:
    return ceil(size / 8)


def _extent(record: Record, name: str) -> tuple[str, list[int], int]:
    if isinstance(record, ArchivedRecord):
        kind, shape, _, count = record._places[name]
        return kind, shape, count
    values = np.asarray(record[name])
    count = values.size
    if count >= _SPARSE_FROM and values.dtype.kind in "fiu" and 2 * (filled := np.count_nonzero(values != 0)) < count:
        count = int(filled)
    return values.dtype.str, list(values.shape), count
