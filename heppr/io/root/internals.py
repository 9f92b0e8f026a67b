"""Everything that leans on uproot's private parts. Nothing here changes uproot for other users in the process.

uproot builds every branch of a tree on opening it, which takes most of a second for NanoAOD. Here a branch is built
when it is asked for. The difficulty is that a stored branch points back into earlier ones, for the names of classes and
for the leaf that counts its elements. Such a pointer is a position in the tree's record, so it can be followed late.
"""

from __future__ import annotations

from typing import Any

import uproot
from uproot.deserialization import read_object_any
from uproot.models.TObjArray import Model_TObjArray

from heppr.io.root.directory import Directory, Key
from heppr.io.root.tree_record import NEW_CLASS, POINTER_SHIFT, TreeRecord


def lazy_branches(directory: Directory, key: Key, record: TreeRecord) -> BranchBuilder:
    """Read a tree without its branches, and give what builds them."""
    file = directory.in_uproot.file
    usual, file.custom_classes = file.custom_classes, {**uproot.classes, "TObjArray": _LazyArray}
    try:
        tree = directory.load(key)
    finally:
        file.custom_classes = usual
    return BranchBuilder(tree, record)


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
        self.context = chunk, cursor.origin, cursor.refs, file
        cursor.move_to(self._cursor.index + self._num_bytes)


class BranchBuilder(dict[int, Any]):
    """Builds a tree's top-level branches on demand. To uproot it is the table of what each pointer points at."""

    def __init__(self, tree: Any, record: TreeRecord) -> None:
        self._array, self._record = tree.member("fBranches"), record
        self._chunk, self._origin, known, self._file = self._array.context
        super().__init__(known)
        self.built: dict[int, Any] = {}

    def build(self, start: int) -> Any:
        """The branch that starts here in the tree's record."""
        if start not in self.built:
            self.built[start] = None
            cursor = uproot.source.cursor.Cursor(start, self._origin, self)
            array = self._array
            branch = read_object_any(self._chunk, cursor, {"breadcrumbs": ()}, self._file, array._file, array._parent)
            self.built[start] = branch
            array._data.append(branch)
        return self.built[start]

    def __contains__(self, pointer: Any) -> bool:
        record, position = self._record, pointer - POINTER_SHIFT + self._origin
        if not super().__contains__(pointer) and record.starts[0] <= position < record.end:
            if int.from_bytes(record.bytes[position : position + 4]) == NEW_CLASS:
                name = record.bytes[position + 4 : record.bytes.index(b"\0", position + 4)]
                self[pointer] = self._file.class_named(name.decode())
            else:
                self.build(record.branch_around(position))
        return super().__contains__(pointer)
