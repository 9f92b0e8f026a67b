"""Whether two names stand for one table."""

from __future__ import annotations

import posixpath
from collections.abc import Hashable, Iterable, Sequence

from heppr.errors import InputError
from heppr.io.faults import blaming
from heppr.io.files import InputFile, status_of
from heppr.io.formats import ROOT, format_of, has_trees
from heppr.io.source import open_source
from heppr.io.urls import canonical, is_url
from heppr.remember import cached_property


def identity_of(file: InputFile) -> Hashable:
    """A key that is equal for one table under any two names. Friends do not count.

    It hashes as the file does, so a file is opened only to compare two spellings of a tree in it.
    """
    return _Identity(file)


def each_once(files: Iterable[InputFile]) -> list[InputFile]:
    """Each table under the first of its names."""
    return [identity.file for identity in dict.fromkeys(map(_Identity, files))]


def same_tables(a: Sequence[InputFile], b: Sequence[InputFile]) -> list[InputFile]:
    """Those of ``a`` that are in ``b`` too, under any name."""
    others = set(map(identity_of, b))
    return [file for file in a if identity_of(file) in others]


class _Identity:
    def __init__(self, file: InputFile) -> None:
        self.file = file
        self._place = _place_of(file)
        self._spelling = _plain(file.tree) if file.tree and has_trees(file) else None

    def __hash__(self) -> int:
        return hash(self._place)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Identity) or self._place != other._place:
            return False
        return self._spelling == other._spelling or self._tree == other._tree

    def __repr__(self) -> str:
        return f"identity_of({self.file})"

    @cached_property
    def _tree(self) -> Hashable:
        """Where the table is in its file. One that cannot be opened goes by its spelling, and fails when it is read."""
        try:
            with blaming(self.file.path):
                return _position(InputFile(self.file.path, self._spelling))
        except InputError:
            return self._spelling


def _place_of(file: InputFile) -> Hashable:
    if file.data is not None:
        return id(file.data)
    if is_url(file.path):
        return canonical(file.path)
    status = status_of(file.path)
    return (status.st_dev, status.st_ino) if status and status.st_ino else posixpath.normpath(file.path)


def _plain(tree: str) -> str:
    return posixpath.normpath(tree).strip("/") or "/"


def _position(file: InputFile) -> Hashable:
    """The address of a table's record, which is the same through any cycle number or link that leads to it."""
    name = file.tree
    if name is None:
        table = format_of(file).load().open_table(file)
        with table.resources:
            name = table.name
    if format_of(file) is ROOT:
        return ROOT.load().position_of(file.path, name) or name
    import h5py

    with open_source(file.path) as source, h5py.File(source, "r") as top:
        return int(h5py.h5o.get_info(top[name].id).addr)
