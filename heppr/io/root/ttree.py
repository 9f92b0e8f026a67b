"""A TTree's columns."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain
from typing import Any

import uproot

from heppr.columns import Column
from heppr.io.arrays import awkward_types, from_awkward, numpy_types
from heppr.io.root.baskets import Baskets, Layout, cheap_edges, decode, plain_layout
from heppr.io.root.compression import Decompressor, block_starts
from heppr.io.root.internals import branch_index, stored_baskets
from heppr.io.source import Source
from heppr.io.table import Chunk, Table
from heppr.io.tape import Tape, cut_chunks

_ENTRIES_RESHUFFLED = 1 << 19
# uproot does not read a tree's index. Its class is named in the tree's record, after the tag for a new class.
_INDEX_CLASS = re.compile(rb"\xff{4}TTreeIndex\0")


@dataclass(frozen=True)
class _Column:
    branch: Any
    kind: str
    layout: Layout | None = None
    fields: tuple[str, ...] = ()

    @cached_property
    def edges(self) -> list[int]:
        return stored_baskets(self.branch)[2]

    def starts(self, entries: int) -> list[int]:
        """The entries at which reading can begin without unpacking what is before, and the tree's end."""
        edges = [*(edge for edge in self.edges if edge < entries), entries]
        if not self.layout or self.layout.header_bytes is not None:
            return edges
        return block_starts(edges, self.layout.dtype.itemsize)


class TTreeTable(Table):
    """Names are those of ``TTree::Draw``: a branch, ``parent.branch`` or ``branch.leaf``, and ``branch.member``."""

    def __init__(self, tree: Any, source: Source) -> None:
        self._entries = int(tree.member("fEntries"))
        self.weight = float(tree.member("fWeight"))
        self.order_problem = _order_problem(tree)
        self.index = branch_index(tree)
        self._source = source
        self._columns: dict[str, _Column | None] = {}

    @property
    def entries(self) -> int:
        return self._entries

    @cached_property
    def types(self) -> dict[str, str]:
        types: dict[str, str] = {}
        for top in self.index.branches():
            for name, branch in _leaves(top):
                for column in _columns_of(branch):
                    types.setdefault(".".join((name, *column.fields)), column.kind)
        return types

    def has(self, name: str) -> bool:
        if name not in self._columns:
            self._columns[name] = self._search(name)
        return self._columns[name] is not None

    def boundaries(self, names: Sequence[str]) -> Sequence[int]:
        if not names:
            return range(self.entries + 1)
        columns = [self._column(name) for name in names]
        starts = [column.starts(self.entries) for column in columns]
        return cheap_edges(starts, [_entry_bytes(column.branch) for column in columns])

    def entry_bytes(self, name: str) -> float:
        return _entry_bytes(self._column(name).branch)

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        assert stop is not None
        decompressor = Decompressor(self._source, len(names), size)
        tapes = {name: Tape(_pieces(self._column(name), start, stop, size, decompressor)).take for name in names}
        return cut_chunks(tapes, start, stop, size)

    def _column(self, name: str) -> _Column:
        column = self._columns[name]
        assert column is not None
        return column

    def _search(self, name: str) -> _Column | None:
        """Find a column, building only those branches whose stored form mentions it."""
        parts = name.split(".")
        prefixes = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
        short_matches: dict[int, _Column] = {}
        for top in chain.from_iterable(map(self.index.mentioning, prefixes)):
            for full_name, branch in _leaves(top):
                own_name = _plain_name(branch)
                if not (name.startswith((full_name, own_name)) or len(branch.member("fLeaves")) > 1):
                    continue
                for column in _columns_of(branch):
                    if name == ".".join((full_name, *column.fields)):
                        return column
                    if name in (".".join((own_name, *column.fields)), ".".join(column.fields)):
                        short_matches[id(branch)] = column
        # As in ROOT a member's own name will do, but here only if no other member shares it.
        return short_matches.popitem()[1] if len(short_matches) == 1 else None


def _order_problem(tree: Any) -> str | None:
    if tree.member("@fBits") & _ENTRIES_RESHUFFLED:
        return "was written by several threads, which shuffled its entries (ROOT's kEntriesReshuffled)"
    if _INDEX_CLASS.search(tree.chunk.raw_data):
        return "has an index (TTreeIndex), by which ROOT matches its entries whatever their order"
    return None


def _pieces(column: _Column, start: int, stop: int, size: int, decompressor: Decompressor) -> Iterator[Column]:
    if column.layout is None:
        yield from _through_uproot(column, start, stop, size)
        return
    counter = None
    count_branch = column.branch.count_branch if column.layout.header_bytes == 0 else None
    if count_branch is not None and (layout := plain_layout(count_branch)) and layout.header_bytes is None:
        counter = partial(_pieces, _Column(count_branch, "", layout), size=size, decompressor=decompressor)
    baskets = Baskets(*stored_baskets(column.branch), column.layout, _entry_bytes(column.branch), counter)
    for piece in decode(baskets, start, stop, decompressor):
        if isinstance(piece, range):
            yield from _through_uproot(column, piece.start, piece.stop, size)
        else:
            yield piece


def _through_uproot(column: _Column, start: int, stop: int, size: int) -> Iterator[Column]:
    edges = column.edges
    while start < stop:
        # Whole baskets, so that none is decompressed twice.
        after = bisect_right(edges, start + size - 1)
        end = min(edges[after], stop) if after < len(edges) else stop
        padded = end
        # For these uproot fails on a range that ends with a basket.
        while isinstance(column.branch.interpretation, uproot.AsStridedObjects) and padded in edges:
            padded += 1
        array = column.branch.array(entry_start=start, entry_stop=padded)[: end - start]
        if len(array) != end - start:
            raise EOFError(f"the branch {column.branch.name!r} has fewer entries than its tree")
        yield from_awkward(array[column.fields] if column.fields else array)
        start = end


def _entry_bytes(branch: Any) -> float:
    return branch.member("fTotBytes") / max(branch.member("fEntries"), 1)


def _plain_name(branch: Any) -> str:
    """A branch's name without a closing dot, and a member's without the size of its array."""
    name: str = branch.name.rstrip(".")
    return name if branch.top_level else name.partition("[")[0]


def _leaves(branch: Any, parent: str = "") -> Iterator[tuple[str, Any]]:
    """The branches under this one that hold data, each with a name that starts with its top-level branch's."""
    name = _plain_name(branch)
    if parent and not name.startswith(f"{parent}."):
        name = f"{parent}.{name}"
    if not len(branch.branches):
        yield name, branch
    for child in branch.branches:
        yield from _leaves(child, parent or name)


def _columns_of(branch: Any) -> list[_Column]:
    if layout := plain_layout(branch):
        return [_Column(branch, kind, layout) for _, kind in numpy_types(layout.dtype, layout.header_bytes is not None)]
    try:
        form = branch.interpretation.awkward_form(branch.file)
    except Exception:
        # uproot has many ways to say that it cannot make an array of a class.
        return []
    return [_Column(branch, kind, None, fields) for fields, kind in awkward_types(form)]
