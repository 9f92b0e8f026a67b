"""Branches of plain numbers, or of lists of them, decoded straight from their baskets."""

from __future__ import annotations

import re
import struct
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, cast

import numpy as np
import uproot

from heppr.columns import Array, Column, Jagged
from heppr.io.arrays import from_numpy
from heppr.io.root.compression import PIECE_BYTES, Decompressor
from heppr.io.tape import Tape, items, offsets_of

# A key starts with the stored size, the unpacked size and its own length.
# A basket's key ends with the number of entries and the place where they end.
_KEY_START = struct.Struct(">i2xi4xh")
_KEY_END = struct.Struct(">iix")
_LARGEST_UNDIVIDED = 64 << 20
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
    if type(content) is not uproot.AsDtype or content.from_dtype.base.kind not in "biuf":
        return None
    # A Double32_t is stored in four bytes and widened by uproot.
    return (
        Layout(content.from_dtype, header_bytes) if content.from_dtype.itemsize == content.to_dtype.itemsize else None
    )


@dataclass(frozen=True)
class Baskets:
    """The baskets of a branch that have records of their own. Basket ``i`` holds entries ``edges[i]:edges[i + 1]``.

    ``counter`` reads a range of the branch that has the lengths of this one's lists, if there is one.
    """

    positions: list[int]
    sizes: list[int]
    edges: list[int]
    layout: Layout
    entry_bytes: float
    counter: Callable[[int, int], Iterator[Column]] | None

    def covering(self, start: int, stop: int) -> range:
        """The baskets that hold any of these entries."""
        return range(bisect_right(self.edges, start) - 1, min(bisect_left(self.edges, stop), len(self.positions)))

    def length(self, index: int) -> int:
        """The number of entries in a basket."""
        return self.edges[index + 1] - self.edges[index]

    def is_large(self, index: int, limit: int) -> bool:
        """Whether a basket should be, and can be, decoded in pieces."""
        can_stream = self.layout.header_bytes is None or self.counter is not None
        return can_stream and self.length(index) * self.entry_bytes > limit


def cheap_edges(branches: Sequence[list[int]], entry_bytes: Sequence[float]) -> list[int]:
    """The entries at which to divide a tree, given the edges of each branch's baskets.

    A basket that straddles the division is unpacked twice. Within a cluster, branches often miss each other's edges by
    a few entries, so an edge that wastes much is kept only where there is no better one for a long way.
    """
    # The edges of the largest baskets include the clusters' edges, and waste least where there are no clusters.
    candidates = np.array(min(branches, key=len))
    waste = np.zeros(len(candidates))
    for own, size in zip(map(np.array, branches), entry_bytes, strict=True):
        after = np.searchsorted(own, candidates)
        waste += (own[after] != candidates) * (own[after] - own[after - 1]) * size
    cheap = candidates[waste <= PIECE_BYTES]
    gaps = cheap[np.searchsorted(cheap, candidates)] - cheap[np.searchsorted(cheap, candidates, side="right") - 1]
    return candidates[(gaps == 0) | (gaps * sum(entry_bytes) > _LARGEST_UNDIVIDED)].tolist()


def decode(baskets: Baskets, start: int, stop: int, decompressor: Decompressor) -> Iterator[Column | range]:
    """The pieces of a branch from entry ``start`` on; a range stands for entries that are left to uproot."""
    covering = baskets.covering(start, stop)
    for is_large, group in groupby(covering, lambda index: baskets.is_large(index, decompressor.whole_bytes)):
        indices = list(group)
        records = decompressor.source.fetch_each((baskets.positions[i], baskets.sizes[i]) for i in indices)
        for index in indices:
            first, length = baskets.edges[index], baskets.length(index)
            skip = max(start - first, 0)
            if is_large:
                yield from _stream(baskets, index, skip, decompressor)
            elif (piece := _decode(next(records), length, baskets.layout, decompressor)) is None:
                yield range(first + skip, first + length)
            else:
                yield piece[skip:] if skip else piece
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


def _stream(baskets: Baskets, index: int, skip: int, decompressor: Decompressor) -> Iterator[Column]:
    """A large basket in small pieces, without its first ``skip`` entries."""
    position, stored, length = baskets.positions[index], baskets.sizes[index], baskets.length(index)
    key_bytes, unpacked, data_bytes = _key(decompressor.source.fetch(position, min(stored, 4096)), stored, length)
    dtype = baskets.layout.dtype

    def blocks(skipped: int) -> Iterator[Any]:
        left, held = data_bytes - skipped, b""
        for block in decompressor.stream(position + key_bytes, stored - key_bytes, unpacked, skipped):
            # A table of offsets may follow the entries. It is unpacked only for the checksum at its end.
            if left > 0:
                yield held
                held = block[:left]
            left -= len(block)
        yield held

    if baskets.counter is None:
        _check_fit(data_bytes, length * dtype.itemsize)
        yield from map(_shaped, items(blocks(skip * dtype.itemsize), dtype))
        return
    # The table comes last, so the lists' lengths are taken from the branch that counts them.
    content = Tape(map(_shaped, items(blocks(0), dtype)), _shaped(np.empty(0, dtype)))
    counts = Tape(baskets.counter(baskets.edges[index], baskets.edges[index + 1]))
    step, total = max(length * PIECE_BYTES // max(data_bytes, PIECE_BYTES), 1), 0
    for first in range(0, length, step):
        offsets = offsets_of(cast(Array, counts.take(min(step, length - first))))
        total += int(offsets[-1])
        if first + step >= length:
            _check_fit(data_bytes, total * dtype.itemsize)
        yield Jagged(offsets, content.take(int(offsets[-1])))[min(max(skip - first, 0), step) :]


def _check_fit(found: int, expected: int) -> None:
    if found != expected:
        raise ValueError("a basket's size does not fit its entries")


def _decode(record: bytes, length: int, layout: Layout, decompressor: Decompressor) -> Column | None:
    key_bytes, unpacked, data_bytes = _key(record, len(record), length)
    data = decompressor.whole(memoryview(record)[key_bytes:], unpacked)
    dtype, header_bytes = layout.dtype, layout.header_bytes
    if header_bytes is None:
        _check_fit(data_bytes, length * dtype.itemsize)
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
