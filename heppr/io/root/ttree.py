"""A TTree as a table."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, cast

import numpy as np
import uproot

from heppr.columns import Array, Column
from heppr.errors import HepprError, InputError
from heppr.io.arrays import from_awkward
from heppr.io.column_buffer import ColumnBuffer, NumberBuffer, Take, cut_chunks
from heppr.io.root.basket_index import Baskets, cheap_edges
from heppr.io.root.baskets import decode, unpack
from heppr.io.root.branches import StoredColumn, column_types, find_column
from heppr.io.root.compression import Decompressor, block_starts
from heppr.io.root.wide_trees import TreeMetadata
from heppr.io.source import ByteSource
from heppr.io.table import Chunk, InputTable
from heppr.remember import cached_property

_ENTRIES_RESHUFFLED = 1 << 19
# uproot does not read a tree's index. Its class is named in the tree's record, after the tag for a new class.
_INDEX_CLASS = re.compile(rb"\xff{4}TTreeIndex\0")


class TTreeTable(InputTable):
    """Names are those of ``TTree::Draw``: a branch, a leaf, ``parent.branch`` and ``branch.leaf``."""

    def __init__(self, key: Any, source: ByteSource) -> None:
        self._metadata, self._tree_name, self._source = TreeMetadata(key), key.fName, source
        tree = self._metadata.tree
        self._entries = int(tree.member("fEntries"))
        if self._entries < 0:
            raise ValueError("the tree states a negative number of entries")
        # Geant4 writes trees of a version that has no weight.
        self.weight = float(tree.member("fWeight")) if tree.has_member("fWeight") else 1.0
        self.title = str(tree.member("fTitle"))
        self._columns: dict[str, StoredColumn | None] = {}

    @property
    def entries(self) -> int:
        return self._entries

    @property
    def order_problem(self) -> str | None:
        tree = self._metadata.tree
        if tree.member("@fBits") & _ENTRIES_RESHUFFLED:
            return "was written by several threads, which shuffled its entries (ROOT's kEntriesReshuffled)"
        if _INDEX_CLASS.search(tree.chunk.raw_data.tobytes()):
            return "has an index (TTreeIndex), by which ROOT matches its entries whatever their order"
        return None

    @cached_property
    def types(self) -> dict[str, str]:
        return column_types(self._metadata.branches())

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def boundaries(self, names: Sequence[str]) -> Sequence[int]:
        if not names:
            return range(self.entries + 1)
        return cheap_edges([self._starts(self._column(name)) for name in names], list(map(self.entry_bytes, names)))

    def entry_bytes(self, name: str) -> float:
        return self._column(name).baskets.entry_bytes

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        stop = self.entries if stop is None else stop
        decompressor = Decompressor(self._source, len(names), size)

        def open_column(column: StoredColumn) -> Take:
            if (layout := column.layout) is None:
                return ColumnBuffer(_through_uproot(column, start, stop, size, decompressor)).take
            pieces = decode(column.baskets, layout, start, stop, decompressor)
            if layout.is_number:
                return NumberBuffer(cast(Iterator[Array], pieces), layout.dtype).take
            return ColumnBuffer(pieces).take

        return cut_chunks({name: open_column(self._column(name)) for name in names}, start, stop, size)

    def _find(self, name: str) -> StoredColumn | None:
        """The column of this name. The tree's own name may come before it."""
        if name not in self._columns:
            column = find_column(name, self._metadata.branches(name))
            if column is None and name.startswith(prefix := f"{self._tree_name}."):
                column = self._find(name.removeprefix(prefix))
            self._columns[name] = column
        return self._columns[name]

    def _column(self, name: str) -> StoredColumn:
        """A column that is to be read, even in part. With too few or too many entries, any may be of another event."""
        if (column := self._find(name)) is None:
            raise KeyError(name)
        if (held := column.baskets.count_entries()) != self.entries:
            amount = f"only {held:,}" if held < self.entries else f"{held:,}"
            raise InputError(
                f"The branch {name!r} of {self._source} has {amount} entries, but its tree has {self.entries:,}, "
                "so it is not known which events they belong to. Fill it once for every entry."
            )
        return column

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
