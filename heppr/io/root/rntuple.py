"""An RNTuple's columns."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, cast

import awkward as ak
import numpy as np
from uproot.const import RNTupleFieldRole as Role

from heppr.columns import Array, Column, Jagged
from heppr.io.arrays import from_awkward
from heppr.io.column_buffer import ColumnBuffer, Take, cut_chunks, offsets_of
from heppr.io.root.compression import Decompressor
from heppr.io.root.pages import Pages, element_type, is_plain, page_lists
from heppr.io.source import ByteSource
from heppr.io.table import Chunk, InputTable
from heppr.remember import cached_property

_OPTIONAL = ("std::optional<", "std::unique_ptr<")


class RNTupleTable(InputTable):
    """A column is a chain of fields from the top to a leaf, and is named by the record members on the way."""

    def __init__(self, ntuple: Any, source: ByteSource) -> None:
        self._ntuple = ntuple
        self._decompressor = Decompressor(source)
        self._fields = ntuple.field_records
        self._children = defaultdict(list)
        for index, field in enumerate(self._fields):
            self._children[None if field.parent_field_id == index else field.parent_field_id].append(index)
        self._stored = defaultdict(list)
        for record in ntuple.column_records:
            self._stored[record.field_id].append(record)
        for alias in ntuple.alias_column_records:
            self._stored[alias.field_id].append(ntuple.column_records[alias.physical_id])
        self._chains = dict(chain for top in self._children[None] for chain in self._walk((top,), ()))

    @property
    def entries(self) -> int:
        return int(self._ntuple.num_entries)

    @cached_property
    def types(self) -> dict[str, str]:
        return {name: self._type(chain) for name, chain in self._chains.items()}

    @cached_property
    def _page_lists(self) -> list[Any] | None:
        """Without them, uproot reads every column."""
        return page_lists(self._ntuple)

    def has(self, name: str) -> bool:
        return name in self._chains

    def boundaries(self, names: Sequence[str]) -> Sequence[int]:
        if not names or not self.entries:
            return range(self.entries + 1)
        edges = [cluster.num_first_entry for cluster in self._ntuple.cluster_summaries]
        chains = [self._checked_chain(name) for name in names]
        if all(map(self._is_plain, chains)):
            # A cluster can hold millions of entries, and its pages can be read by themselves.
            for chain in chains:
                records = [record for field in chain for record in self._stored[field]]
                if (pages := self._pages(records[0])).edges[-1] == self.entries:
                    return pages.boundaries()
        return [*edges, self.entries]

    def entry_bytes(self, name: str) -> float:
        if self._page_lists is None:
            return super().entry_bytes(name)
        records = [record for field in self._chains[name] for record in self._stored[field]]
        total = sum(self._pages(record).edges[-1] * max(record.nbits, 8) / 8 for record in records)
        return total / max(self.entries, 1)

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        stop = self.entries if stop is None else stop
        self._decompressor = Decompressor(self._decompressor.source, len(names), size)
        columns = {}
        for name in names:
            chain = self._checked_chain(name)
            if self._is_plain(chain):
                columns[name] = self._open(chain, start)
            else:
                columns[name] = ColumnBuffer(self._through_uproot(chain[-1], start)).take
        return cut_chunks(columns, start, stop, size)

    def _checked_chain(self, name: str) -> tuple[int, ...]:
        """The chain of a column that is to be read. Refuses it unless its elements add up to the number of entries."""
        chain = self._chains[name]
        depth = next(depth for depth, field in enumerate(chain) if self._stored[field])
        records = self._stored[chain[depth]]
        # A field that was added during writing is zero up to its first element.
        skipped = max(records[0].first_element_index, 0)
        inner = [record for field in chain[depth + 1 :] for record in self._stored[field]]
        if self._page_lists is None:
            adds_up = not skipped
        else:
            expected = self.entries * prod(self._fields[field].repetition or 1 for field in chain[: depth + 1])
            # A field may be stored in several ways, of which a cluster uses one. A way's first column counts.
            first_of_way = {record.repr_idx: record for record in reversed(records)}
            held = sum(self._pages(record).edges[-1] for record in first_of_way.values())
            if held == expected:
                # hadd writes those zeros out, but still states the first element, and uproot would shift all values.
                records[0].first_element_index = skipped = 0
            # uproot also shifts the values of an array that was added late.
            adds_up = skipped + held == expected and (expected == self.entries or not skipped)
        if not adds_up or any(record.first_element_index > 0 for record in inner):
            raise NotImplementedError(
                f"it is not known which entries the values of the field {name!r} belong to, as can happen if a field "
                "is added during writing. Write the RNTuple again, with RDataFrame's Snapshot"
            )
        return chain

    def _walk(self, chain: tuple[int, ...], names: tuple[str, ...]) -> Iterator[tuple[str, tuple[int, ...]]]:
        field = self._fields[chain[-1]]
        is_member = len(chain) == 1 or self._fields[chain[-2]].struct_role == Role.RECORD
        # A base class is stored as a member whose name starts with a colon.
        if is_member and not field.field_name.startswith(":"):
            names = (*names, field.field_name)
        if field.struct_role in (Role.LEAF, Role.COLLECTION, Role.RECORD):
            for child in self._children[chain[-1]]:
                yield from self._walk((*chain, child), names)
            if not self._children[chain[-1]] and self._stored[chain[-1]]:
                yield ".".join(names), chain

    def _type(self, chain: tuple[int, ...]) -> str:
        fields = [self._fields[index] for index in chain]
        depth = sum(
            bool(field.repetition)
            or (field.struct_role == Role.COLLECTION and not field.type_name.startswith(_OPTIONAL))
            for field in fields
        )
        is_text = fields[-1].type_name == "std::string"
        return ("string" if is_text else element_type(self._stored[chain[-1]][0]).name) + "[]" * depth

    def _is_plain(self, chain: tuple[int, ...]) -> bool:
        """Whether a column is numbers in lists, arrays and records, each stored in one way from the first entry on."""
        return self._page_lists is not None and not any(
            self._fields[field].type_name.startswith(_OPTIONAL)
            or len(self._stored[field]) > 1
            or not all(map(is_plain, self._stored[field]))
            for field in chain
        )

    def _pages(self, record: Any) -> Pages:
        return Pages(self._page_lists or [], record, self._decompressor)

    def _open(self, chain: tuple[int, ...], start: int) -> Take:
        """Start reading a field at its element ``start``."""
        field, inner = self._fields[chain[0]], chain[1:]
        if width := field.repetition:
            # A bitset has a width and no inner field.
            take = self._open(inner, start * width) if inner else self._elements(chain[0], start * width)
            return lambda count: Jagged(np.arange(count + 1) * width, take(count * width), is_fixed=True)
        if not inner:
            return self._elements(chain[0], start)
        if field.struct_role != Role.COLLECTION:
            return self._open(inner, start)
        lengths = self._elements(chain[0], start)
        content = self._open(inner, self._pages(self._stored[chain[0]][0]).items_before(start))

        def take_lists(count: int) -> Jagged:
            offsets = offsets_of(cast(Array, lengths(count)))
            return Jagged(offsets, content(int(offsets[-1])))

        return take_lists

    def _elements(self, field: int, start: int) -> Take:
        record = self._stored[field][0]
        return ColumnBuffer(self._pages(record).read(start), np.empty(0, element_type(record))).take

    def _through_uproot(self, leaf: int, start: int) -> Iterator[Column]:
        is_char = self._fields[leaf].type_name == "char"
        field = self._ntuple.all_fields[leaf]
        while field.is_anonymous:
            field = field.parent
        # uproot decodes whole clusters, however few entries are asked for.
        for cluster in self._ntuple.cluster_summaries:
            first, end = cluster.num_first_entry, cluster.num_first_entry + cluster.num_entries
            if end > start:
                array = field.array(entry_start=max(start, first), entry_stop=end)
                yield from_awkward(ak.values_astype(array, np.int8) if is_char else array)
