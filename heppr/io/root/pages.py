"""An RNTuple's stored columns, decoded a page at a time: a whole cluster can take hundreds of megabytes."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import chain, groupby
from typing import Any

import numpy as np
import xxhash
from uproot import const

from heppr.columns import Array
from heppr.io.column_buffer import items
from heppr.io.root.compression import Decompressor, block_starts

_CHECKSUM_BYTES = 8
_CHAR_COLUMN = 2


def element_type(record: Any) -> np.dtype[Any]:
    """The type in which a stored column is given. One of offsets gives the lists' lengths."""
    if record.type in const.rntuple_index_types:
        return np.dtype(np.int64)
    if record.type in const.rntuple_custom_float_types:
        return np.dtype(np.float32)
    if record.type == _CHAR_COLUMN:
        # uproot takes it for unsigned.
        return np.dtype(np.int8)
    name = const.rntuple_col_num_to_dtype_dict[record.type]
    return np.dtype(bool if name == "bit" else name)


def is_plain(record: Any) -> bool:
    """Whether a stored column can be decoded here."""
    return record.type not in const.rntuple_custom_float_types and not record.first_element_index


def page_lists(ntuple: Any) -> list[Any] | None:
    """uproot's lists of pages, by cluster and column. They are undocumented, so this is None if their form changes."""
    clusters = getattr(ntuple, "page_link_list", None)
    if clusters is None or not all(hasattr(record, "idx") for record in ntuple.column_records):
        return None
    for column in chain.from_iterable(clusters):
        if not hasattr(column, "pages"):
            return None
        if column.pages:
            page = column.pages[0]
            is_known = all(hasattr(page, name) for name in ("num_elements", "has_checksum", "locator"))
            return clusters if is_known and hasattr(page.locator, "offset") else None
    return clusters


class Pages:
    """One stored column. Page ``i`` holds the elements ``edges[i]:edges[i + 1]``, counted over all clusters."""

    def __init__(self, clusters: list[Any], record: Any, decompressor: Decompressor) -> None:
        self._record, self._decompressor = record, decompressor
        self._is_index = record.type in const.rntuple_index_types
        self._is_split = record.type in const.rntuple_split_types
        self._dtype = np.dtype(f"<i{record.nbits // 8}") if self._is_index else element_type(record)
        self._pages: list[Any] = []
        self.edges = [0]
        self._cluster_starts: set[int] = set()
        for columns in clusters:
            self._cluster_starts.add(self.edges[-1])
            if record.idx >= len(columns):
                # The column was added after this cluster was written.
                continue
            for page in columns[record.idx].pages:
                if page.num_elements:
                    self._pages.append(page)
                    self.edges.append(self.edges[-1] + page.num_elements)

    def boundaries(self) -> list[int]:
        """The elements at which reading begins cheaply, and the end."""
        return block_starts(self.edges, self._dtype.itemsize)

    def read(self, start: int) -> Iterator[Array]:
        """The elements from ``start`` on, or for a column of offsets the lists' lengths."""
        return self._lengths(start) if self._is_index else self._elements(start)

    def items_before(self, element: int) -> int:
        """How many items the lists before this one hold. Offsets start again in each cluster."""
        ends = {element, *(start for start in self._cluster_starts if start < element)} - {0}
        return sum(self._element(end - 1) for end in ends)

    def _element(self, element: int) -> int:
        return next(int(piece[0]) for piece in self._elements(element) if len(piece))

    def _lengths(self, position: int) -> Iterator[Array]:
        previous = 0 if position in self._cluster_starts else self._element(position - 1)
        for ends in filter(len, self._elements(position)):
            lengths = np.diff(ends, prepend=np.int64(0 if position in self._cluster_starts else previous))
            if lengths.min() < 0:
                raise ValueError("a page of offsets is corrupt")
            previous, position = ends[-1], position + len(ends)
            yield lengths

    def _elements(self, start: int) -> Iterator[Array]:
        for can_stream, group in groupby(
            range(bisect_right(self.edges, start) - 1, len(self._pages)), self._can_stream
        ):
            indices = list(group)
            records = self._decompressor.source.fetch_each(map(self._range, indices))
            for index in indices:
                skip = max(start - self.edges[index], 0)
                if can_stream:
                    blocks = self._decompressor.stream(
                        *self._range(index), self._bytes(index), skip * self._dtype.itemsize
                    )
                    yield from items(blocks, self._dtype)
                else:
                    yield self._decode(index, next(records))[skip:]

    def _bytes(self, index: int) -> int:
        return (self._pages[index].num_elements * self._record.nbits + 7) // 8

    def _can_stream(self, index: int) -> bool:
        is_bytewise = self._record.nbits >= 8 and not self._is_split
        return (
            is_bytewise and not self._pages[index].has_checksum and self._bytes(index) > self._decompressor.whole_bytes
        )

    def _range(self, index: int) -> tuple[int, int]:
        page = self._pages[index]
        checksum_bytes = _CHECKSUM_BYTES if page.has_checksum else 0
        return page.locator.offset, page.locator.num_bytes + checksum_bytes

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
