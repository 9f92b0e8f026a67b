"""Records on disk: a NumPy archive of an index and one block of bytes, from which arrays are read when needed.

The entry ``index`` is JSON: ``format``, ``versions``, the resolved ``configuration``, the ``files`` with their stamps,
the samples that read observed files (``reads_observed``), and the ``records``. A record has a ``key`` (kind, sample,
score, region, variant and detail) and digests for reuse. Each of its ``arrays`` has a type, a shape, an offset in
``data``, the number of stored elements, and their compressed size or 0.

The entry ``data`` has the arrays' bytes. Equal arrays share an offset. If fewer elements are stored than the shape has,
they are those that are not 0, followed by `numpy.packbits` of their places. Compressed elements are one Zstandard frame
of every element's first byte, then every second byte, and so on.
"""

from __future__ import annotations

import io
import os
import pickle
import struct
import threading
import weakref
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import starmap
from math import ceil, prod
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import xxhash
import zstandard
from pydantic_core import from_json, to_json

from heppr.columns import Array
from heppr.fill.requests import Record

DAMAGE = (OSError, EOFError, ValueError, LookupError, TypeError, zipfile.BadZipFile, struct.error, zlib.error)
"""What opening a damaged archive raises."""

_SPARSE_FROM = 512
_PROBE = 512
_WORTHWHILE = 0.7
"""An array is compressed if that leaves at most this share of its bytes. Others are faster to read as they are."""
_NUMPY_HEADER = 128
_COPIED_AT_ONCE = 16 << 20


class Place(NamedTuple):
    """Where an array is, and how it is stored.

    Attributes
    ----------
    elements
        How many are stored: all, or those that are not 0, which a mask of their places then follows.
    compressed
        The bytes that those elements take once compressed, or 0 if they are not. Format 2 compressed nothing.
    """

    dtype: str
    shape: list[int]
    offset: int
    elements: int
    compressed: int = 0

    @property
    def value_bytes(self) -> int:
        """The bytes of the stored elements."""
        return self.compressed or self.elements * np.dtype(self.dtype).itemsize

    @property
    def end(self) -> int:
        """The offset after the elements and any mask."""
        size = prod(self.shape)
        return self.offset + self.value_bytes + (ceil(size / 8) if self.elements < size else 0)


class Archive:
    """An archive that was written by `write`. If it is `held` open, it stays readable when its file is replaced."""

    def __init__(self, path: Path, *, held: bool = True, verify: bool = True) -> None:
        self._path, self._lock = path, threading.Lock()
        self._file: io.FileIO | None = io.FileIO(path)
        weakref.finalize(self, self._file.close)
        with zipfile.ZipFile(self._file) as archive:
            with archive.open("index.npy") as member:
                self.index: dict[str, Any] = from_json(np.lib.format.read_array(member, allow_pickle=False).tobytes())
            # Format 2 had its bytes in a NumPy array, and format 1 has no such block.
            name, skipped = ("data", 0) if "data" in archive.namelist() else ("data.npy", _NUMPY_HEADER)
            if name in archive.namelist():
                if verify and archive.testzip():
                    raise zipfile.BadZipFile("a checksum is wrong")
                start = archive.getinfo(name).header_offset
                # A zip member's header has 30 bytes. The last four give the lengths of two texts that follow it.
                name_length, extra_length = struct.unpack("<HH", self._read(start + 26, 4))
                self._start = start + 30 + name_length + extra_length + skipped
        if not held:
            self._file.close()
            self._file = None

    def __getstate__(self) -> dict[str, Any]:
        # A copy reads the same file by its path, and has no index.
        return {"_path": self._path.absolute(), "_start": self._start, "_file": None}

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

    def stored_bytes(self, start: int, end: int) -> bytes:
        """Read between two offsets."""
        return self._read(self._start + start, end - start)

    def record(self, places: dict[str, list[Any]]) -> Record:
        """Return a record whose arrays take no memory until they are asked for."""
        return ArchivedRecord(self, places)


class ArchivedRecord(Mapping[str, Array]):
    """A record in an archive. A copy or a pickle of it is a plain dict."""

    def __init__(self, archive: Archive, places: dict[str, list[Any]]) -> None:
        self._archive, self._places = archive, places

    def __getitem__(self, name: str) -> Array:
        place = Place(*self._places[name])
        return _decoded(place, self._archive.stored_bytes(place.offset, place.end))

    def __contains__(self, name: object) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def pickled_with_places(value: object) -> bytes:
    """Pickle something for another process, with the places of its archived records and not their arrays.

    It serves only while the archives' files stay where they are.
    """

    class Pickler(pickle.Pickler):
        def reducer_override(self, item: object) -> Any:
            if isinstance(item, ArchivedRecord):
                return ArchivedRecord, (item._archive, item._places)
            return NotImplemented

    stream = io.BytesIO()
    Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()


def write(path: Path, index: Mapping[str, Any], records: Iterable[tuple[dict[str, Any], Record]]) -> None:
    """Write an index, to which ``records`` is added: each record's description, with the places of its ``arrays``.

    Equal arrays, such as the edges that many histograms share, are written once. Those of another archive are copied.
    """
    records, described = list(records), []
    offsets: dict[bytes, int] = {}
    compressor = zstandard.ZstdCompressor(level=1)
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open(zipfile.ZipInfo("data"), "w", force_zip64=True) as member:
            copied, end = _copy([record for _, record in records if isinstance(record, ArchivedRecord)], member)
            for description, record in records:
                places = {}
                for name in record:
                    if isinstance(record, ArchivedRecord):
                        place = Place(*record._places[name])
                        places[name] = place._replace(offset=copied[record._archive, place.offset])
                        continue
                    place, content = _encoded(np.asarray(record[name]), compressor)
                    digest = xxhash.xxh3_128_digest(content)
                    if digest not in offsets:
                        offsets[digest] = end
                        end += member.write(content)
                    places[name] = place._replace(offset=offsets[digest])
                described.append(description | {"arrays": places})
        text = io.BytesIO()
        np.lib.format.write_array(text, np.frombuffer(to_json({**index, "records": described}), np.uint8))
        archive.writestr(zipfile.ZipInfo("index.npy"), text.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=1)


def _copy(records: list[ArchivedRecord], target: IO[bytes]) -> tuple[dict[tuple[Archive, int], int], int]:
    """Copy the records' arrays. Return their new offsets by archive and old offset, and the bytes written.

    Neighbours are copied together, since a thread waits for the interpreter's lock after each read and write.
    """
    spans: dict[Archive, set[tuple[int, int]]] = {}
    for record in records:
        places = starmap(Place, record._places.values())
        spans.setdefault(record._archive, set()).update((place.offset, place.end) for place in places)
    offsets, written = {}, 0
    for source, own in spans.items():
        first = last = 0
        for start, end in sorted(own):
            if start != last or end - first > _COPIED_AT_ONCE:
                written += target.write(source.stored_bytes(first, last))
                first = start
            offsets[source, start], last = written + start - first, end
        written += target.write(source.stored_bytes(first, last))
    return offsets, written


def _encoded(array: Array, compressor: zstandard.ZstdCompressor) -> tuple[Place, bytes]:
    """Return how an array is stored, with an offset of 0, and its bytes."""
    values, mask = np.ascontiguousarray(array).ravel(), b""
    if values.size >= _SPARSE_FROM and values.dtype.kind in "fiu":
        is_filled = values != 0
        if 2 * np.count_nonzero(is_filled) < values.size:
            values, mask = values[is_filled], np.packbits(is_filled).tobytes()
    place = Place(array.dtype.str, list(array.shape), 0, values.size)
    # Some elements from the middle show whether compressing all of them is worth the time.
    probe = values[values.size // 2 :][:_PROBE]
    if values.nbytes >= _PROBE and len(compressor.compress(_by_byte(probe))) <= _WORTHWHILE * probe.nbytes:
        content = compressor.compress(_by_byte(values))
        return place._replace(compressed=len(content)), content + mask
    return place, values.tobytes() + mask


def _by_byte(values: Array) -> bytes:
    """Return every element's first byte, then every second byte, and so on. Those of similar numbers repeat."""
    return values.view(np.uint8).reshape(-1, values.itemsize).T.tobytes()


def _decoded(place: Place, content: bytes) -> Array:
    """Invert `_encoded`."""
    dtype, size = np.dtype(place.dtype), prod(place.shape)
    if place.compressed:
        planes = np.frombuffer(zstandard.decompress(content[: place.compressed]), np.uint8)
        values = planes.reshape(dtype.itemsize, -1).T.ravel().view(dtype)
    else:
        values = np.frombuffer(content, dtype, place.elements)
    if place.elements == size:
        return values.reshape(place.shape)
    mask = np.frombuffer(content, np.uint8, offset=place.value_bytes)
    dense = np.zeros(size, dtype)
    dense[np.unpackbits(mask, count=size).view(bool)] = values
    return dense.reshape(place.shape)
