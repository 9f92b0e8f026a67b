"""A TTree's own record, from which the commonest branches are read in a twentieth of uproot's time.

Those hold a number, a counted array or a vector of numbers in each entry. Of any other this tells only where it starts.
"""

from __future__ import annotations

import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache

from heppr.io.root.basket_index import Baskets
from heppr.io.root.directory import Key, text_at
from heppr.io.root.layouts import LEAF_TYPES, Counter, Layout, leaf_type, vector_layout

NEW_CLASS = 0xFFFF_FFFF
POINTER_SHIFT = 2
_KNOWN_CLASS = 0x8000_0000
_HAS_LENGTH = 0x4000_0000
# By the versions that are known here, whether they have fIOFeatures.
_TREE_VERSIONS = {19: False, 20: True}
_BRANCH_VERSIONS = {12: False, 13: True}
_ELEMENT_VERSION = 10
_WORD = struct.Struct(">I")
_WORDS = struct.Struct(">II")
_VERSIONED = struct.Struct(">4xh")
# A tree's fEntries, fWeight and fNClusterRange.
_TREE = struct.Struct(">q32xd16xI48x")
# A branch's fWriteBasket; then its fMaxBaskets, fEntries and fTotBytes; then a TBranchElement's fID.
_WRITTEN = struct.Struct(">12xi8x")
_SIZES = struct.Struct(">4xI4xq8xq8x")
_ELEMENT = struct.Struct(">6xi")
# A leaf's fLen, fIsUnsigned and fLeafCount.
_LEAF = struct.Struct(">i9x?I")
# A length, a version, and a TObject that nothing refers to.
_BEFORE_NAME = 16
_BEFORE_ITEMS = _BEFORE_NAME + 9


class TreeRecord:
    """Raises NotImplementedError for a version that is not known here."""

    def __init__(self, record: bytes, key: Key) -> None:
        self.bytes, self._origin = record, -key.key_bytes
        self._classes: dict[int, str] = {}
        # A TNtuple starts with its TTree.
        position = 0 if key.kind == "TTree" else _VERSIONED.size
        if (version := _VERSIONED.unpack_from(record, position)[0]) not in _TREE_VERSIONS:
            raise NotImplementedError(f"a TTree of version {version}")
        position += _VERSIONED.size
        self.bits: int = _WORD.unpack_from(record, position + _BEFORE_NAME - 4)[0]
        position = self._after(position, 4)  # TNamed, TAttLine, TAttFill and TAttMarker
        self.entries, self.weight, ranges = _TREE.unpack_from(record, position)
        position = self._after(position + _TREE.size + 2 * (1 + 8 * ranges), _TREE_VERSIONS[version])
        self.end, count = self._after(position), self._array_length(position)
        position += _BEFORE_ITEMS
        self.starts: list[int] = []
        for _ in range(count):
            (length,) = _WORD.unpack_from(record, position)
            if length & _HAS_LENGTH:
                self.starts.append(position)
                position += length - _HAS_LENGTH
            position += 4
        if position != self.end:
            raise ValueError("a tree's list of branches is corrupt")
        self._by_name = {self._name_at(start): start for start in reversed(self.starts)}

    def simple(self, name: str) -> tuple[Baskets, Layout] | None:
        """The top-level branch of this name, if it is of a common kind and its baskets have records of their own."""
        start = self._by_name.get(name.encode(errors="surrogateescape"))
        return None if start is None else self._simple_at(start)

    def mentioning(self, name: str) -> Iterator[int]:
        """The top-level branches whose stored form holds a name: as it is, with a closing dot, or with array sizes."""
        record, text = self.bytes, name.encode()
        first = record.find(text, self.starts[0], self.end) if self.starts else -1
        last = record.rfind(text, first, self.end) + len(text) + 1 if first >= 0 else 0
        for clue in (_stored(text), _stored(text + b"."), text + b"[") if last else ():
            position = max(first - len(clue), self.starts[0])
            while (position := record.find(clue, position + 1, last)) >= 0:
                whole = record[position : position + record[position - 1]]
                if not clue.endswith(b"[") or (whole.startswith(clue) and whole.endswith(b"]")):
                    yield self.branch_around(position)

    def branch_around(self, position: int) -> int:
        """The start of the top-level branch that is stored at this position."""
        return self.starts[bisect_right(self.starts, position) - 1]

    def _name_at(self, start: int) -> bytes:
        """For an object that is neither a TBranch nor a TBranchElement the result means nothing."""
        kind, position = self._class_at(start)
        position += _VERSIONED.size * (1 + (kind != "TBranch")) + _BEFORE_NAME
        return self.bytes[position + 1 : position + 1 + self.bytes[position]]

    def _simple_at(self, start: int) -> tuple[Baskets, Layout] | None:
        record, layout = self.bytes, None
        kind, position = self._class_at(start)
        if kind == "TBranchElement" and _VERSIONED.unpack_from(record, position)[0] == _ELEMENT_VERSION:
            position += _VERSIONED.size
            class_name, end = text_at(record, self._after(position))
            end = text_at(record, text_at(record, end)[1])[1]  # fParentName and fClonesName
            layout = vector_layout(class_name) if _ELEMENT.unpack_from(record, end)[0] == -1 else None
        (version,) = _VERSIONED.unpack_from(record, position)
        if (kind != "TBranch" and layout is None) or version not in _BRANCH_VERSIONS:
            return None
        position = self._after(position + _VERSIONED.size, 2)  # TNamed and TAttFill
        (written,) = _WRITTEN.unpack_from(record, position)
        position = self._after(position + _WRITTEN.size, _BRANCH_VERSIONS[version])
        capacity, entries, total_bytes = _SIZES.unpack_from(record, position)
        branches = position + _SIZES.size
        leaves = self._after(branches)
        if self._array_length(branches) or self._array_length(leaves) != 1 or not 0 <= written < capacity:
            return None
        if (layout := layout or self._leaf_at(leaves + _BEFORE_ITEMS, start)) is None:
            return None
        # After fBaskets come three arrays, each behind one byte.
        position = self._after(leaves, 2)
        sizes = struct.unpack_from(f">{written}i", record, position + 1)
        edges = struct.unpack_from(f">{written + 1}q", record, position + 2 + 4 * capacity)
        positions = struct.unpack_from(f">{written}q", record, position + 3 + 12 * capacity)
        is_in_this_file = record[position + 3 + 20 * capacity] == 0
        if edges[-1] != entries or not all(positions) or not is_in_this_file:
            return None
        return Baskets(list(positions), list(sizes), list(edges), total_bytes / max(entries, 1)), layout

    def _leaf_at(self, start: int, branch: int) -> Layout | None:
        if not _WORD.unpack_from(self.bytes, start)[0] & _HAS_LENGTH:
            return None
        kind, position = self._class_at(start)
        if kind not in LEAF_TYPES:
            return None
        named = position + 2 * _VERSIONED.size
        members = self._after(named)
        length, is_unsigned, pointer = _LEAF.unpack_from(self.bytes, members)
        if length != 1 or self.bytes.count(b"[", named + _BEFORE_NAME, members) != bool(pointer):
            return None
        number = _number_layout(kind, is_unsigned)
        if not pointer:
            return number
        counter = pointer - POINTER_SHIFT + self._origin
        counting = self._simple_at(self.branch_around(counter)) if self.starts[0] < counter < branch else None
        return Layout(number.dtype, 0, counter=Counter("", lambda: counting)) if counting else None

    def _class_at(self, start: int) -> tuple[str, int]:
        """An object's class, which is named in full only the first time, and where the object goes on."""
        _, tag = _WORDS.unpack_from(self.bytes, start)
        if tag == NEW_CLASS:
            end = self.bytes.index(b"\0", start + 8)
            return self.bytes[start + 8 : end].decode(), end + 1
        if tag not in self._classes:
            first = tag - _KNOWN_CLASS - POINTER_SHIFT + self._origin + 4
            self._classes[tag] = self.bytes[first : self.bytes.index(b"\0", first)].decode()
        return self._classes[tag], start + 8

    def _array_length(self, start: int) -> int:
        """The length of a TObjArray without a name, or -1."""
        return -1 if self.bytes[start + _BEFORE_NAME] else _WORD.unpack_from(self.bytes, start + _BEFORE_NAME + 1)[0]

    def _after(self, position: int, objects: int = 1) -> int:
        """Pass objects that start with their lengths."""
        for _ in range(objects):
            position += 4 + (_WORD.unpack_from(self.bytes, position)[0] & ~_HAS_LENGTH)
        return position


@cache
def _number_layout(kind: str, is_unsigned: bool) -> Layout:
    return Layout(leaf_type(kind, is_unsigned))


def _stored(text: bytes) -> bytes:
    """A string as ROOT stores it, after its length."""
    return (bytes([len(text)]) if len(text) < 255 else b"\xff" + len(text).to_bytes(4)) + text
