"""An RNTuple's stored columns, decoded a page at a time: a whole cluster can take hundreds of megabytes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, groupby
from typing import Any, cast

import numpy as np
import xxhash
from uproot import const

from heppr.columns import Array
from heppr.io.root.compression import Decompressor
from heppr.io.tape import items

_CHECKSUM_BYTES = 8


def element_type(record: Any) -> np.dtype[Any]:
    """The type in which a stored column is given. One of offsets gives the lists' lengths."""
    if record.type in const.rntuple_index_types:
        return np.dtype(np.int64)
    if record.type in const.rntuple_custom_float_types:
        return np.dtype(np.float32)
    name = const.rntuple_col_num_to_dtype_dict[record.type]
    return np.dtype(bool if name == "bit" else name)


def is_plain(record: Any) -> bool:
    """Whether a stored column can be decoded here."""
    return record.type not in const.rntuple_custom_float_types and not record.first_element_index


class Pages:
    """One stored column. Page ``i`` holds the elements ``edges[i]:edges[i + 1]``, counted over all clusters."""

    def __init__(self, clusters: list[Any], record: Any, decompressor: Decompressor) -> None:
        self._record, self._decompressor = record, decompressor
        self._is_index = record.type in const.rntuple_index_types
        self._is_split = record.type in const.rntuple_split_types
        self._dtype = np.dtype(f"<i{record.nbits // 8}") if self._is_index else element_type(record)
        self._pages: list[Any] = []
        self._cluster_starts: set[int] = set()
        for columns in clusters:
            self._cluster_starts.add(len(self._pages))
            if record.idx < len(columns):
                self._pages += [page for page in columns[record.idx].pages if page.num_elements]
        self.edges = [0, *accumulate(page.num_elements for page in self._pages)]

    def read(self, start: int, limit: int) -> Iterator[Array]:
        """The elements from ``start`` on, or for a column of offsets the lists' lengths."""
        first = bisect_right(self.edges, start) - 1
        if self._is_index:
            yield from self._lengths(first, start - self.edges[first])
            return
        for large, group in groupby(range(first, len(self._pages)), lambda index: self._can_stream(index, limit)):
            indices = list(group)
            pages = None if large else self._decoded(indices)
            for index in indices:
                skip = max(start - self.edges[index], 0)
                if pages is None:
                    yield from items(self._stream(index, skip, limit), self._dtype)
                else:
                    yield next(pages)[skip:]

    def items_before(self, element: int) -> int:
        """How many items the lists before this one hold. Offsets start again in each cluster."""
        if not element:
            return 0
        last = bisect_right(self.edges, element - 1) - 1
        ends = [start - 1 for start in self._cluster_starts if 0 < start <= last]
        earlier = sum(int(page[-1]) for page in self._decoded(ends))
        return earlier + int(next(self._decoded([last]))[element - 1 - self.edges[last]])

    def _lengths(self, first: int, skip: int) -> Iterator[Array]:
        previous = 0 if first in self._cluster_starts else next(self._decoded([first - 1]))[-1]
        indices = list(range(first, len(self._pages)))
        for index, ends in zip(indices, self._decoded(indices), strict=True):
            lengths = np.diff(ends, prepend=0 if index in self._cluster_starts else previous).astype(
                np.int64, copy=False
            )
            if lengths.min() < 0:
                raise ValueError("a page of offsets is corrupt")
            previous = ends[-1]
            yield lengths[skip if index == first else 0 :]

    def _bytes(self, index: int) -> int:
        return cast(int, (self._pages[index].num_elements * self._record.nbits + 7) // 8)

    def _can_stream(self, index: int, limit: int) -> bool:
        is_bytewise = self._record.nbits >= 8 and not self._is_split
        return is_bytewise and not self._pages[index].has_checksum and self._bytes(index) > limit

    def _stream(self, index: int, skip: int, limit: int) -> Iterator[Any]:
        locator, skipped = self._pages[index].locator, skip * self._dtype.itemsize
        return self._decompressor.stream(locator.offset, locator.num_bytes, self._bytes(index), skipped, limit)

    def _decoded(self, indices: list[int]) -> Iterator[Array]:
        pages = (self._pages[index] for index in indices)
        ranges = ((page.locator.offset, page.locator.num_bytes + _CHECKSUM_BYTES * page.has_checksum) for page in pages)
        return map(self._decode, indices, self._decompressor.source.fetch_each(ranges))

    def _decode(self, index: int, record: bytes) -> Array:
        page, stored = self._pages[index], memoryview(record)
        if page.has_checksum:
            stored, checksum = stored[:-_CHECKSUM_BYTES], stored[-_CHECKSUM_BYTES:]
            if xxhash.xxh3_64_intdigest(stored) != int.from_bytes(checksum, "little"):
                raise ValueError("a page is corrupt (wrong checksum)")
        data = np.frombuffer(self._decompressor.whole(stored, self._bytes(index)), np.uint8)
        if self._record.nbits == 1:
            return np.unpackbits(data, count=page.num_elements, bitorder="little").view(bool)
        if not self._is_split:
            return data.view(self._dtype)
        # A split page holds every element's first byte, then every element's second, and so on.
        joined = np.empty((page.num_elements, self._dtype.itemsize), np.uint8)
        for position, plane in enumerate(data.reshape(self._dtype.itemsize, -1)):
            joined[:, position] = plane
        values = joined.ravel().view(self._dtype)
        if self._is_index:
            return np.cumsum(values, out=values)
        if self._record.type in const.rntuple_zigzag_types:
            return (values.view(f"<u{values.itemsize}") >> 1).view(self._dtype) ^ -(values & 1)
        return values
