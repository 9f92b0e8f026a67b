"""Branches of numbers, lists of numbers and text, decoded straight from their baskets."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from itertools import groupby
from math import inf
from typing import Any, cast

import numpy as np

from heppr.columns import Array, Column, Jagged
from heppr.io.column_buffer import ColumnBuffer, items, offsets_of
from heppr.io.root.basket_index import Baskets
from heppr.io.root.compression import PIECE_BYTES, Decompressor
from heppr.io.root.layouts import BranchLayout
from heppr.io.root.leaf_lists import decode_leaf

# A key starts with the stored size, the unpacked size and its own length.
# A basket's key ends with the number of entries and the place where they end.
_KEY_START = struct.Struct(">i2xi4xh")
_KEY_END = struct.Struct(">iix")


def decode(
    baskets: Baskets, layout: BranchLayout, start: int, stop: int, decompressor: Decompressor
) -> Iterator[Column]:
    """The pieces of a branch from entry ``start`` on, at least as far as ``stop``."""
    can_stream = layout.is_flat or (layout.header_bytes == 0 and layout.counter is not None and not layout.leaves)

    edges = baskets.edges
    most_entries = decompressor.whole_bytes / max(baskets.entry_bytes, 1) if can_stream else inf
    for are_large, group in groupby(baskets.covering(start, stop), lambda i: edges[i + 1] - edges[i] > most_entries):
        indices = list(group)
        records = decompressor.source.fetch_each([(baskets.positions[i], baskets.sizes[i]) for i in indices])
        for index in indices:
            first, length = edges[index], edges[index + 1] - edges[index]
            if are_large:
                yield from _stream(baskets, layout, index, max(start - first, 0), decompressor)
                continue
            piece: Column
            if layout.is_number:
                # There are thousands of these in a file, so they take the shortest way.
                key_bytes, unpacked, data_bytes = _key(record := next(records), len(record), length)
                _check_fit(data_bytes, length * layout.dtype.itemsize)
                piece = np.frombuffer(
                    decompressor.whole(memoryview(record)[key_bytes:], unpacked), layout.dtype, length
                )
                del record
            else:
                data, table = unpack(next(records), length, decompressor, not layout.is_flat)
                piece = _decode(data, table, range(first, first + length), layout, decompressor)
            yield piece[start - first :] if start > first else piece
    if stop > edges[-1]:
        yield from _embedded(baskets, layout, start, decompressor)


def _embedded(baskets: Baskets, layout: BranchLayout, start: int, decompressor: Decompressor) -> Iterator[Column]:
    """The pieces from entry ``start`` on of the last baskets, which ROOT may store within the tree's own record."""
    first = baskets.edges[-1]
    for basket in baskets.branch.embedded_baskets:
        entries = range(first, first + basket.num_entries)
        table = None if basket.byte_offsets is None else basket.byte_offsets.astype(np.int64)
        skipped = min(max(start - first, 0), len(entries))
        yield _decode(basket.data, table, entries, layout, decompressor)[skipped:]
        first = entries.stop


def unpack(record: bytes, length: int, decompressor: Decompressor, with_offsets: bool) -> tuple[Array, Array | None]:
    """The bytes of a basket's entries, and the offsets of the entries among them if those are stored."""
    key_bytes, unpacked, data_bytes = _key(record, len(record), length)
    whole = decompressor.whole(memoryview(record)[key_bytes:], unpacked)
    data = np.frombuffer(whole, np.uint8, data_bytes)
    if not with_offsets or unpacked < data_bytes + 4 * (length + 1):
        return data, None
    offsets = np.empty(length + 1, np.int32)
    offsets[:-1], offsets[-1] = np.frombuffer(whole, ">i4", length, data_bytes + 4), data_bytes
    # With ROOT's kGenerateOffsetMap the table holds 0 and then the entries' sizes, if it is there at all.
    if offsets[0]:
        offsets[:-1] -= key_bytes
    else:
        offsets[:-1] = np.cumsum(offsets[:-1])
    return data, offsets


def _counts(layout: BranchLayout, entries: range, decompressor: Decompressor) -> ColumnBuffer:
    """The lengths of the lists in some entries, from the leaf that counts them."""
    if layout.counter is None or (counting := layout.counter.find()) is None:
        raise NotImplementedError("a basket has neither a table of its entries nor a leaf that counts their items")
    return ColumnBuffer(decode(*counting, entries.start, entries.stop, decompressor))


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
    baskets: Baskets, layout: BranchLayout, index: int, skip: int, decompressor: Decompressor
) -> Iterator[Column]:
    """A large basket in small pieces, without its first ``skip`` entries."""
    position, stored, length = baskets.positions[index], baskets.sizes[index], baskets.length(index)
    key_bytes, unpacked, data_bytes = _key(decompressor.source.fetch(position, min(stored, 4096)), stored, length)
    dtype = layout.dtype

    def blocks(skipped: int) -> Iterator[Any]:
        left, held = data_bytes - skipped, b""
        for block in decompressor.stream(position + key_bytes, stored - key_bytes, unpacked, skipped):
            # A table of offsets may follow the entries. It is unpacked only for the checksum at its end.
            if left > 0:
                yield held
                held = block[:left]
            left -= len(block)
        yield held

    if layout.is_flat:
        _check_fit(data_bytes, length * dtype.itemsize)
        yield from map(layout.values, items(blocks(skip * dtype.itemsize), dtype))
        return
    # The table comes last, so the lists' lengths are taken from the branch that counts them.
    content = ColumnBuffer(map(layout.values, items(blocks(0), dtype)), layout.values(np.empty(0, dtype)))
    counts = _counts(layout, range(baskets.edges[index], baskets.edges[index + 1]), decompressor)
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


def _decode(
    data: Array, offsets: Array | None, entries: range, layout: BranchLayout, decompressor: Decompressor
) -> Column:
    dtype, header_bytes, length = layout.dtype, layout.header_bytes or 0, len(entries)
    if layout.is_flat:
        _check_fit(len(data), length * dtype.itemsize)
        return layout.values(np.frombuffer(data, dtype, length))

    def counts_of(leaf: BranchLayout) -> Array:
        return cast(Array, _counts(leaf, entries, decompressor).take(length))

    if offsets is None:
        offsets = offsets_of(counts_of(layout).astype(np.int64) * dtype.itemsize + header_bytes)
        _check_fit(len(data), offsets[-1])
    if offsets[0] or offsets.min() < 0 or (offsets[1:] - header_bytes < offsets[:-1]).any():
        raise ValueError("a basket's table of entries is corrupt")
    if layout.leaves:
        return decode_leaf(data, offsets.astype(np.int64), layout, counts_of)
    if header_bytes:
        data = _without_headers(data, offsets, header_bytes, dtype.itemsize)
        offsets -= np.arange(length + 1) * header_bytes
    item_offsets = offsets // dtype.itemsize
    if not np.array_equal(item_offsets * dtype.itemsize, offsets):
        raise ValueError("a basket's lists do not hold whole items")
    return Jagged(item_offsets.astype(np.int64), layout.values(np.frombuffer(data, dtype, item_offsets[-1])))


def _without_headers(data: Any, offsets: Array, header_bytes: int, item_bytes: int) -> Array:
    unit = 1 if header_bytes % 2 or item_bytes % 2 else 2
    units = np.frombuffer(data, f"u{unit}", offsets[-1] // unit)
    kept = np.ones(len(units), bool)
    starts = offsets[:-1] // unit
    for step in range(header_bytes // unit):
        kept[step:][starts] = False
    return units[kept]
