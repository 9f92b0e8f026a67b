"""Branches of plain numbers, or of lists of them, decoded straight from their baskets."""

from __future__ import annotations

import re
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import uproot

from heppr.columns import Array, Column, Jagged
from heppr.io.arrays import from_numpy
from heppr.io.root.compression import Decompressor
from heppr.io.tape import items

# A key starts with the stored size, the unpacked size and its own length.
# A basket's key ends with the number of entries and the place where they end.
_KEY_START = struct.Struct(">i2xi4xh")
_KEY_END = struct.Struct(">iix")
_VECTOR_HEADER_BYTES = 10
_VECTOR = re.compile(r"vector<([\w ]+)>")
_ELEMENTS = {
    "bool": "?",
    "char": "i1",
    "unsigned char": "u1",
    "short": ">i2",
    "unsigned short": ">u2",
    "int": ">i4",
    "unsigned int": ">u4",
    "long": ">i8",
    "unsigned long": ">u8",
    "float": ">f4",
    "double": ">f8",
}


@dataclass(frozen=True)
class Layout:
    """How an entry is stored: one item of ``dtype``, or with ``header_bytes`` not None, a header and a list of them."""

    dtype: np.dtype[Any]
    header_bytes: int | None = None


def plain_layout(branch: Any) -> Layout | None:
    """A branch's layout, if it is one that can be decoded here."""
    # uproot would find the same for a vector, but only after parsing all the file's class descriptions.
    vector = _VECTOR.fullmatch(branch.member("fClassName", none_if_missing=True) or "")
    if vector and vector[1] in _ELEMENTS and branch.member("fID") == -1 and not len(branch.branches):
        return Layout(np.dtype(_ELEMENTS[vector[1]]), _VECTOR_HEADER_BYTES)
    content, header_bytes = branch.interpretation, None
    if type(content) is uproot.AsJagged:
        content, header_bytes = content.content, content.header_bytes
    if type(content) is uproot.AsDtype and content.from_dtype.base.kind in "biuf":
        return Layout(content.from_dtype, header_bytes)
    return None


@dataclass(frozen=True)
class Baskets:
    """The baskets of a branch that have records of their own. Basket ``i`` holds entries ``edges[i]:edges[i + 1]``."""

    positions: list[int]
    sizes: list[int]
    edges: list[int]

    def covering(self, start: int, stop: int) -> range:
        """The baskets that hold any of these entries."""
        return range(bisect_right(self.edges, start) - 1, min(bisect_left(self.edges, stop), len(self.positions)))

    def length(self, index: int) -> int:
        """The number of entries in a basket."""
        return self.edges[index + 1] - self.edges[index]


def decode(
    baskets: Baskets, layout: Layout, start: int, stop: int, decompressor: Decompressor, limit: int
) -> Iterator[Column | range]:
    """The pieces of a branch from entry ``start`` on; a range stands for entries that are left to uproot."""
    dtype = layout.dtype

    def is_large(index: int) -> bool:
        return layout.header_bytes is None and baskets.length(index) * dtype.itemsize > limit

    for large, group in groupby(baskets.covering(start, stop), is_large):
        indices = list(group)
        if large:
            for index in indices:
                blocks = _stream(baskets, index, dtype.itemsize, start, decompressor, limit)
                yield from map(_shaped, items(blocks, dtype))
            continue
        records = decompressor.source.fetch_each((baskets.positions[i], baskets.sizes[i]) for i in indices)
        for index in indices:
            first, length = baskets.edges[index], baskets.length(index)
            piece = _decode(next(records), length, layout, decompressor)
            if piece is None:
                yield range(max(first, start), first + length)
            else:
                yield piece[start - first :] if start > first else piece
            del piece
    if stop > baskets.edges[-1]:
        yield range(max(baskets.edges[-1], start), stop)


def _key(record: bytes, stored: int, length: int) -> tuple[int, int, int]:
    """The bytes of a basket's key, of all that follows it when unpacked, and of the entries among that."""
    stated, unpacked, key_bytes = _KEY_START.unpack_from(record)
    if stated != stored or not _KEY_END.size < key_bytes <= len(record):
        raise ValueError("a basket's header is corrupt")
    entries, last = _KEY_END.unpack_from(record, key_bytes - _KEY_END.size)
    if entries != length:
        raise ValueError("a basket's header is corrupt")
    return key_bytes, unpacked, last - key_bytes


def _stream(
    baskets: Baskets, index: int, item_bytes: int, start: int, decompressor: Decompressor, limit: int
) -> Iterator[Any]:
    position, stored, length = baskets.positions[index], baskets.sizes[index], baskets.length(index)
    key_bytes, unpacked, data_bytes = _key(decompressor.source.fetch(position, min(stored, 4096)), stored, length)
    if data_bytes != length * item_bytes:
        raise ValueError("a basket's size does not fit its entries")
    skip = max(start - baskets.edges[index], 0) * item_bytes
    left = data_bytes - skip
    for block in decompressor.stream(position + key_bytes, stored - key_bytes, unpacked, skip, limit):
        # A table of offsets may follow the entries.
        yield memoryview(block)[: max(left, 0)]
        left -= len(block)
        del block


def _decode(record: bytes, length: int, layout: Layout, decompressor: Decompressor) -> Column | None:
    key_bytes, unpacked, data_bytes = _key(record, len(record), length)
    data = decompressor.whole(memoryview(record)[key_bytes:], unpacked)
    dtype, header_bytes = layout.dtype, layout.header_bytes
    if header_bytes is None:
        if data_bytes != length * dtype.itemsize:
            raise ValueError("a basket's size does not fit its entries")
        return _shaped(np.frombuffer(data, dtype, length))
    if unpacked < data_bytes + 4 * (length + 2):
        return None
    offsets = np.frombuffer(data, ">i4", length + 1, data_bytes + 4).astype(np.int64)
    if offsets[0] != key_bytes:
        return None
    offsets -= key_bytes
    offsets[-1] = data_bytes
    if (offsets[1:] - offsets[:-1]).min(initial=header_bytes) < header_bytes:
        raise ValueError("a basket's table of entries is corrupt")
    if header_bytes:
        data = _without_headers(data, offsets, header_bytes, dtype.itemsize)
        offsets -= np.arange(length + 1) * header_bytes
    offsets //= dtype.itemsize
    return Jagged(offsets, _shaped(np.frombuffer(data, dtype, offsets[-1])))


def _without_headers(data: Any, offsets: Array, header_bytes: int, item_bytes: int) -> Array:
    unit = 1 if header_bytes % 2 or item_bytes % 2 else 2
    units = np.frombuffer(data, f"u{unit}", offsets[-1] // unit)
    kept = np.ones(len(units), bool)
    starts = offsets[:-1] // unit
    for step in range(header_bytes // unit):
        kept[step:][starts] = False
    return units[kept]


def _shaped(array: Array) -> Column:
    return array if array.ndim == 1 else from_numpy(array)
