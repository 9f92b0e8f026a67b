"""Reading a tree's metadata with uproot, but only for the branches that are used.

uproot builds every branch when it opens a tree, which takes half a second for NanoAOD. Here it is made to pass over the
list of branches, and to build one when it is asked for. A stored branch points back into earlier ones, for the names of
classes and for the leaf that counts its items. Such a pointer is a position in the tree's record, so it can be followed
late.

This leans on how uproot's deserialization works inside. It is therefore tried once on a tiny tree, and if that fails,
uproot builds all branches as usual. Nothing here changes uproot for other users in the process.
"""

from __future__ import annotations

import io
import logging
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache
from typing import Any

import uproot
from uproot.deserialization import DeserializationError

_LOG = logging.getLogger(__name__)

# Trees have this version or a later one since ROOT 5.28.
_OLDEST_TREE_VERSION = 19
_WORD = struct.Struct(">I")
# A list starts with its length in bytes, its version, a TObject, an empty name, its number of items and a lower bound.
_LIST_HEADER = struct.Struct(">I12xBI4x")
_HAS_LENGTH = 0x4000_0000
_NEW_CLASS = 0xFFFF_FFFF
_POINTER_SHIFT = 2


class TreeMetadata:
    """uproot's ``tree`` for a key, and that tree's top-level branches. The file must have its own table of classes."""

    def __init__(self, key: Any) -> None:
        self._key = key
        self.tree = _read_without_branches(key) if can_pass_over_branches() else key.get()

    def branches(self, name: str | None = None) -> list[Any]:
        """The top-level branches in their stored order. Given a name, some that cannot hold it are left out."""
        branches = self.tree.member("fBranches")
        if isinstance(branches, UnreadBranches):
            starts = branches.starts if name is None else branches.mentioning(name)
            try:
                return [branches.build(start) for start in starts]
            except DeserializationError:
                # Only for a whole tree does uproot try again with the file's own descriptions of its classes.
                self.tree = self._key.get()
        return list(self.tree.member("fBranches"))


@cache
def can_pass_over_branches() -> bool:
    """Whether the installed uproot builds a list branch by itself, together with its counter and no other branch."""
    stream = io.BytesIO()
    written = uproot.recreate(stream, compression=None)
    written.mktree("tree", {"unused": "float32", "items": "var * float32"})
    key = uproot.open(io.BytesIO(stream.getvalue()), custom_classes=dict(uproot.classes), use_threads=False).key("tree")
    try:
        branches = _read_without_branches(key).member("fBranches")
        items = branches.build(branches.starts[-1])
        works = items.count_branch.name == "nitems" and len(branches) == 2
    except (AttributeError, LookupError, TypeError, ValueError, DeserializationError):
        works = False
    if not works:
        _LOG.warning("With uproot %s, trees with many branches open slowly. Update heppr.", uproot.__version__)
    return works


def _read_without_branches(key: Any) -> Any:
    classes = key.file.custom_classes
    usual, classes["TObjArray"] = classes["TObjArray"], _ListReader
    try:
        return key.get()
    finally:
        classes["TObjArray"] = usual


class _ListReader:
    """Takes the place of uproot's model of a TObjArray, and leaves a tree's own lists of branches and leaves unread."""

    @staticmethod
    def read(chunk: Any, cursor: Any, context: dict[str, Any], file: Any, selffile: Any, parent: Any) -> Any:
        owner = context["breadcrumbs"][-1]
        if owner.classname == "TTree" and owner.class_version >= _OLDEST_TREE_VERSION:
            if isinstance(owner.member("fBranches", none_if_missing=True), UnreadBranches):
                # The list of leaves only points into the branches.
                cursor.skip_over(chunk, context)
                return []
            record = chunk.raw_data.tobytes()
            if not owner.has_member("fBranches") and (bounds := _item_bounds(record, cursor.index)):
                cursor.move_to(bounds[-1])
                return UnreadBranches(record, bounds, chunk, cursor, file, parent)
        return uproot.classes["TObjArray"].read(chunk, cursor, context, file, selffile, parent)


def _item_bounds(record: bytes, start: int) -> list[int] | None:
    """Where the items of a stored list start, and where the last ends. None unless all of them state their lengths."""
    list_bytes, name_bytes, count = _LIST_HEADER.unpack_from(record, start)
    end = start + _WORD.size + list_bytes - _HAS_LENGTH
    if name_bytes or not count or end > len(record):
        return None
    bounds = [start + _LIST_HEADER.size]
    while bounds[-1] < end:
        (item_bytes,) = _WORD.unpack_from(record, bounds[-1])
        if not item_bytes & _HAS_LENGTH:
            return None
        bounds.append(bounds[-1] + _WORD.size + item_bytes - _HAS_LENGTH)
    return bounds if bounds[-1] == end and len(bounds) == count + 1 else None


class UnreadBranches(list[Any]):
    """A tree's list of branches, in which uproot sees those that have been built so far."""

    def __init__(self, record: bytes, bounds: list[int], chunk: Any, cursor: Any, file: Any, tree: Any) -> None:
        self.starts, self._end = bounds[:-1], bounds[-1]
        self._record, self._chunk, self._origin, self._file, self._tree = record, chunk, cursor.origin, file, tree
        self._pointers = _Pointers(self)
        self._built: dict[int, Any] = {}

    def build(self, start: int) -> Any:
        """The branch that starts at this position in the tree's record."""
        if start not in self._built:
            # A pointer into the branch that is being built must not start to build it again.
            self._built[start] = None
            cursor = uproot.source.cursor.Cursor(start, self._origin, self._pointers)
            self._built[start] = uproot.deserialization.read_object_any(
                self._chunk, cursor, {"breadcrumbs": ()}, self._file, self._file, self._tree
            )
            self.append(self._built[start])
        return self._built[start]

    def mentioning(self, name: str) -> list[int]:
        """The starts of the branches whose stored form holds a name, or a part of it that ends before a dot."""
        parts = name.encode(errors="surrogateescape").split(b".")
        stems = [b".".join(parts[:count]) for count in range(1, len(parts) + 1)]
        return sorted({self._start_before(position) for stem in stems for position in self._places_of(stem)})

    def follow(self, pointer: int) -> None:
        """Make the class or object that a pointer points at known to uproot."""
        position = pointer - _POINTER_SHIFT + self._origin
        if not self.starts[0] <= position < self._end:
            return
        if _WORD.unpack_from(self._record, position)[0] == _NEW_CLASS:
            name = self._record[position + _WORD.size : self._record.index(b"\0", position + _WORD.size)]
            self._pointers[pointer] = self._file.class_named(name.decode())
        else:
            self.build(self._start_before(position))

    def _start_before(self, position: int) -> int:
        return self.starts[bisect_right(self.starts, position) - 1]

    def _places_of(self, name: bytes) -> Iterator[int]:
        """Where a name is stored as a whole string: as it is, with a closing dot, or with the sizes of an array."""
        record = self._record
        position = record.find(name, self.starts[0], self._end)
        while position >= 0:
            # A string follows its length, which takes four bytes from 255 on.
            length = record[position - 1] if len(name) < 255 else int.from_bytes(record[position - 4 : position])
            if length >= len(name):
                rest = record[position + len(name) : position + length]
                if rest in (b"", b".") or (rest.startswith(b"[") and rest.endswith(b"]")):
                    yield position
            position = record.find(name, position + 1, self._end)


class _Pointers(dict[int, Any]):
    """uproot's table of what the pointers in a record point at, filled when uproot asks whether it holds one."""

    def __init__(self, branches: UnreadBranches) -> None:
        self._branches = branches

    def __contains__(self, pointer: Any) -> bool:
        if not super().__contains__(pointer):
            self._branches.follow(int(pointer))
        return super().__contains__(pointer)
