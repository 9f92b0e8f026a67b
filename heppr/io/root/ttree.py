"""A TTree as a table."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, cast

import numpy as np

from heppr.columns import Array, Column
from heppr.errors import HepprError, InputError
from heppr.io.arrays import from_awkward
from heppr.io.column_buffer import ColumnBuffer, NumberBuffer, Take, cut_chunks
from heppr.io.root.basket_index import Baskets, cheap_edges
from heppr.io.root.baskets import decode, unpack
from heppr.io.root.branches import Branches, StoredColumn
from heppr.io.root.compression import Decompressor, block_starts
from heppr.io.root.directory import Directory, Key
from heppr.io.table import Chunk, Table

_ENTRIES_RESHUFFLED = 1 << 19
# uproot does not read a tree's index. Its class is named in the tree's record, after the tag for a new class.
_INDEX_CLASS = re.compile(rb"\xff{4}TTreeIndex\0")


class TTreeTable(Table):
    """Names are those of ``TTree::Draw``: a branch, a leaf, ``parent.branch`` and ``branch.leaf``."""

    def __init__(self, directory: Directory, key: Key) -> None:
        self._stored = directory.record(key)
        self.branches = Branches(directory, key, self._stored)
        if record := self.branches.record:
            self._entries, self.weight, self._bits = record.entries, record.weight, record.bits
        else:
            tree = self.branches.plain_tree
            self._entries, self._bits = int(tree.member("fEntries")), tree.member("@fBits")
            # Geant4 writes trees of a version that has no weight.
            self.weight = float(tree.member("fWeight")) if tree.has_member("fWeight") else 1.0
        self._source = directory.source
        self._columns: dict[str, StoredColumn | None] = {}

    @property
    def entries(self) -> int:
        return self._entries

    @property
    def order_problem(self) -> str | None:
        if self._bits & _ENTRIES_RESHUFFLED:
            return "was written by several threads, which shuffled its entries (ROOT's kEntriesReshuffled)"
        if _INDEX_CLASS.search(self._stored):
            return "has an index (TTreeIndex), by which ROOT matches its entries whatever their order"
        return None

    @cached_property
    def types(self) -> dict[str, str]:
        return self.branches.types()

    def has(self, name: str) -> bool:
        if name not in self._columns:
            self._columns[name] = self.branches.find(name)
        return self._columns[name] is not None

    def boundaries(self, names: Sequence[str]) -> Sequence[int]:
        if not names:
            return range(self.entries + 1)
        return cheap_edges([self._starts(self._column(name)) for name in names], list(map(self.entry_bytes, names)))

    def entry_bytes(self, name: str) -> float:
        return self._column(name).baskets.entry_bytes

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        stop = self.entries if stop is None else stop
        decompressor = Decompressor(self._source, len(names), size)
        for name in names:
            self._require_whole(name)

        def open_column(column: StoredColumn) -> Take:
            if (layout := column.layout) is None:
                return ColumnBuffer(_through_uproot(column, start, stop, size, decompressor)).take
            pieces = decode(column.baskets, layout, start, stop, decompressor)
            if layout.is_number:
                return NumberBuffer(cast(Iterator[Array], pieces), layout.dtype).take
            return ColumnBuffer(pieces).take

        return cut_chunks({name: open_column(self._column(name)) for name in names}, start, stop, size)

    def _column(self, name: str) -> StoredColumn:
        if not self.has(name) or (column := self._columns[name]) is None:
            raise KeyError(name)
        return column

    def _require_whole(self, name: str) -> None:
        """Refuse a branch that lacks entries, even if those are not read: the others may be of the wrong events."""
        if (held := self._column(name).baskets.entries) < self.entries:
            raise InputError(
                f"The branch {name!r} of {self._source} has only {held:,} entries, but its tree has {self.entries:,}, "
                "so it is not known which events they belong to. Fill it for every entry."
            )

    def _starts(self, column: StoredColumn) -> list[int]:
        """The entries at which reading can begin without unpacking what is before, and the tree's end."""
        edges = [*(edge for edge in column.baskets.edges if edge < self.entries), self.entries]
        return block_starts(edges, column.layout.dtype.itemsize) if column.layout and column.layout.is_flat else edges


def _through_uproot(
    column: StoredColumn, start: int, stop: int, size: int, decompressor: Decompressor
) -> Iterator[Column]:
    baskets, branch = column.baskets, column.baskets.branch
    has_sizes = branch.has_member("fIOFeatures") and branch.member("fIOFeatures").member("fIOBits")
    while start < stop:
        # Whole baskets, so that none is decompressed twice.
        after = bisect_right(baskets.edges, start if has_sizes else start + size - 1)
        end = min(baskets.edges[after], stop) if after < len(baskets.edges) else stop
        try:
            if has_sizes and after < len(baskets.edges):
                array = _mended_basket(branch, after - 1)[start - baskets.edges[after - 1] :][: end - start]
            else:
                array = _entries(baskets, start, end)
        except (HepprError, MemoryError):
            raise
        except Exception as error:
            _check_sound(baskets, start, end, decompressor)
            raise InputError(
                f"uproot cannot read the branch {branch.name!r} of {decompressor.source}, a {branch.typename}. "
                "Its baskets show no damage. Write what you need of it to a plain branch."
            ) from error
        if len(array) != end - start:
            raise InputError(f"The branch {branch.name!r} of {decompressor.source} has fewer entries than its tree.")
        yield from_awkward(array[column.fields] if column.fields else array)
        start = end


def _entries(baskets: Baskets, start: int, stop: int) -> Any:
    import uproot

    padded = stop
    # For these uproot fails on a range that ends with a basket.
    while isinstance(baskets.branch.interpretation, uproot.AsStridedObjects) and padded in baskets.edges:
        padded += 1
    return baskets.branch.array(entry_start=start, entry_stop=padded)[: stop - start]


def _mended_basket(branch: Any, index: int) -> Any:
    """Read a basket written with ROOT's kGenerateOffsetMap, whose table of sizes uproot takes for one of offsets."""
    basket = branch.basket(index)
    if (offsets := basket.byte_offsets) is not None and offsets[0] < 0:
        offsets[:-1] = np.cumsum(offsets[:-1] - offsets[0])
    return basket.array()


def _check_sound(baskets: Baskets, start: int, stop: int, decompressor: Decompressor) -> None:
    """Raise if the baskets of these entries are corrupt."""
    for index in baskets.covering(start, stop):
        record = decompressor.source.fetch(baskets.positions[index], baskets.sizes[index])
        unpack(record, baskets.length(index), decompressor, with_offsets=False)
