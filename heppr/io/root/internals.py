"""Everything that leans on uproot's private parts. Nothing here changes uproot for other users in the process.

uproot builds every branch of a tree on opening it, which takes most of a second for NanoAOD. Here a branch is built
when it is asked for. The difficulty is that a stored branch points back into earlier ones, for the names of classes and
for the leaf that counts its elements. Such a pointer is a position in the tree's record, so it can be followed late.
"""

from __future__ import annotations

import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import uproot
from uproot.deserialization import read_object_any
from uproot.models.TObjArray import Model_TObjArray

from heppr.io.root.baskets import Baskets
from heppr.io.root.layouts import Layout
from heppr.io.root.simple_branches import HAS_LENGTH, NEW_CLASS, branch_name, simple_branch

_WORDS = struct.Struct(">II")
_KNOWN_CLASS = 0x8000_0000
_POINTER_SHIFT = 2


def lazy_tree(directory: Any, name: str) -> tuple[Any, BranchIndex]:
    """Read a tree without its branches, and give it with their index."""
    file = directory.file
    usual, file.custom_classes = file.custom_classes, {**uproot.classes, "TObjArray": _LazyArray}
    try:
        tree = directory[name]
    finally:
        file.custom_classes = usual
    return tree, tree.member("fBranches").index_of_branches


class _LazyArray(Model_TObjArray):  # type: ignore[misc]
    """Leaves a tree's own lists of branches and leaves unread. Any other array is read as usual."""

    @property
    def classname(self) -> str:
        return "TObjArray"

    @property
    def class_version(self) -> None:
        return None

    def read_members(self, chunk: Any, cursor: Any, context: dict[str, Any], file: Any) -> None:
        owners = context["breadcrumbs"]
        if len(owners) < 2 or owners[-2].classname != "TTree":
            super().read_members(chunk, cursor, context, file)
            return
        self._data: list[Any] = []
        end = self._cursor.index + self._num_bytes
        if "fBranches" not in owners[-2].members:
            uproot.models.TObject.Model_TObject.read(chunk, cursor, context, file, self._file, self._parent)
            cursor.string(chunk, context)
            count, _ = cursor.fields(chunk, _WORDS, context)
            self.index_of_branches = cursor._refs = BranchIndex(self, chunk, cursor, file, count)
        cursor.move_to(end)


class BranchIndex(dict[int, Any]):
    """Builds a tree's top-level branches on demand. To uproot it is the table of what each pointer points at."""

    def __init__(self, array: _LazyArray, chunk: Any, cursor: Any, file: Any, count: int) -> None:
        super().__init__(cursor.refs)
        self._array, self._chunk, self._file, self._origin = array, chunk, file, cursor.origin
        self._record = record = chunk.raw_data.tobytes()
        self._built: dict[int, Any] = {}
        self._starts: list[int] = []
        position = cursor.index
        for _ in range(count):
            length, _ = _WORDS.unpack_from(record, position)
            if length & HAS_LENGTH:
                self._starts.append(position)
                position += length & ~HAS_LENGTH
            position += 4
        self._end = position

    @property
    def built(self) -> int:
        """How many branches have been built so far."""
        return len(self._built)

    def branches(self) -> Iterator[Any]:
        """Every top-level branch."""
        return map(self._build, self._starts)

    def simple(self, name: str) -> tuple[Baskets, Layout] | None:
        """A top-level branch of one number for each entry, without building it."""
        start = self._by_name.get(name.encode())
        return None if start is None else simple_branch(self._record, start, self._class_at)

    @cached_property
    def _by_name(self) -> dict[bytes, int]:
        return {branch_name(self._record, start): start for start in reversed(self._starts)}

    def _class_at(self, start: int) -> str:
        _, tag = _WORDS.unpack_from(self._record, start)
        name = 4 + (start + 4 if tag == NEW_CLASS else tag - _KNOWN_CLASS - _POINTER_SHIFT + self._origin)
        return self._record[name : self._record.index(b"\0", name)].decode()

    def mentioning(self, name: str) -> Iterator[Any]:
        """The top-level branches whose stored form holds a name: as it is, with a closing dot, or with array sizes."""
        text = name.encode()
        first = self._record.find(text, self._starts[0], self._end) if self._starts else -1
        last = self._record.rfind(text, first, self._end) + len(text) + 1 if first >= 0 else 0
        for clue in (_stored(text), _stored(text + b"."), text + b"[") if last else ():
            position = max(first - len(clue), self._starts[0])
            while (position := self._record.find(clue, position + 1, last)) >= 0:
                whole = self._record[position : position + self._record[position - 1]]
                if not clue.endswith(b"[") or (whole.startswith(clue) and whole.endswith(b"]")):
                    yield self._build(self._starts[bisect_right(self._starts, position) - 1])

    def _build(self, start: int) -> Any:
        if start not in self._built:
            self._built[start] = None
            cursor = uproot.source.cursor.Cursor(start, self._origin, self)
            array = self._array
            branch = read_object_any(self._chunk, cursor, {"breadcrumbs": ()}, self._file, array._file, array._parent)
            self._built[start] = branch
            array._data.append(branch)
        return self._built[start]

    def __contains__(self, pointer: Any) -> bool:
        position = pointer - _POINTER_SHIFT + self._origin
        if not super().__contains__(pointer) and self._starts and self._starts[0] <= position < self._end:
            if _WORDS.unpack_from(self._record, position)[0] == NEW_CLASS:
                name = self._record[position + 4 : self._record.index(b"\0", position + 4)]
                self[pointer] = self._file.class_named(name.decode())
            else:
                self._build(self._starts[bisect_right(self._starts, position) - 1])
        return super().__contains__(pointer)


def _stored(text: bytes) -> bytes:
    """A string as ROOT stores it, after its length."""
    return (bytes([len(text)]) if len(text) < 255 else b"\xff" + len(text).to_bytes(4)) + text
