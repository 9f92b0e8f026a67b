"""A TTree's branches, and the columns that they hold under the names that ``TTree::Draw`` takes."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

from heppr.errors import HepprError
from heppr.io.arrays import awkward_types
from heppr.io.root.basket_index import Baskets, baskets_of
from heppr.io.root.directory import Directory, Key
from heppr.io.root.layouts import Layout, dimensions_of, layouts_of
from heppr.io.root.tree_record import TreeRecord

_LOG = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredColumn:
    """A column is decoded by its ``layout``. Without one, it is these ``fields`` of what uproot reads."""

    baskets: Baskets
    kind: str
    layout: Layout | None = None
    fields: tuple[str, ...] = ()


class Branches:
    """Finds a column in the cheapest way that works.

    The common ones are read from the tree's ``record``. For any other, uproot builds the branches that may hold it.
    Should that fail, or the record be of an old version, plain uproot builds them all.
    """

    def __init__(self, directory: Directory, key: Key, stored: bytes) -> None:
        self._directory, self._key = directory, key
        self.record: TreeRecord | None = None
        self.builder: Any = None
        with self._or_plain_uproot():
            self.record = TreeRecord(stored, key)

    @cached_property
    def plain_tree(self) -> Any:
        """The tree as plain uproot reads it."""
        return self._directory.load(self._key)

    def types(self) -> dict[str, str]:
        """Every column's type, under its full name."""
        if record := self.record:
            with self._or_plain_uproot():
                return _types(self._build(record, start) for start in record.starts)
        return _types(self.plain_tree.branches)

    def find(self, name: str) -> StoredColumn | None:
        """The column of this name. The tree's own name may come before it."""
        column = self._find(name)
        if column is None and name.startswith(prefix := f"{self._key.name}."):
            return self.find(name.removeprefix(prefix))
        return column

    def _find(self, name: str) -> StoredColumn | None:
        if record := self.record:
            with self._or_plain_uproot():
                if simple := record.simple(name):
                    baskets, layout = simple
                    return StoredColumn(baskets, layout.kind, layout)
                parts = name.split(".")
                stems = (".".join(parts[:count]) for count in range(len(parts), 0, -1))
                starts = chain.from_iterable(map(record.mentioning, stems))
                return _search(name, (self._build(record, start) for start in starts))
        return _search(name, self.plain_tree.branches)

    def _build(self, record: TreeRecord, start: int) -> Any:
        if self.builder is None:
            from heppr.io.root.internals import lazy_branches

            self.builder = lazy_branches(self._directory, self._key, record)
        return self.builder.build(start)

    @contextmanager
    def _or_plain_uproot(self) -> Iterator[None]:
        try:
            yield
        except HepprError:
            raise
        except Exception:
            _LOG.debug("Reading %s with plain uproot", self._key.name, exc_info=True)
            self.record = None


def _types(tops: Iterable[Any]) -> dict[str, str]:
    types: dict[str, str] = {}
    for name, branch in chain.from_iterable(map(_holders, tops)):
        for path, column in _columns_of(branch):
            types.setdefault(".".join((name, *path)), column.kind)
    return types


def _search(name: str, tops: Iterable[Any]) -> StoredColumn | None:
    short_matches: dict[int, StoredColumn] = {}
    for full_name, branch in chain.from_iterable(map(_holders, tops)):
        own_name, leaves = _plain_name(branch), [leaf.member("fName") for leaf in branch.member("fLeaves")]
        if not (name.startswith((full_name, own_name)) or name in leaves):
            continue
        for position, (path, column) in enumerate(_columns_of(branch)):
            leaf = column.layout.name if column.layout else ""
            # A branch stands for its first leaf, and a leaf goes by its own name too.
            if name == ".".join((full_name, *path)) or (leaf and not position and name in (full_name, branch.name)):
                return column
            short_names = [
                ".".join((own_name, *path)),
                ".".join(path),
                *((leaf, f"{full_name}.{leaf}") if leaf else ()),
            ]
            if name in short_names:
                short_matches[id(branch)] = column
    # ROOT takes the first of several members that share a name, which is easily the wrong one.
    return short_matches.popitem()[1] if len(short_matches) == 1 else None


def _plain_name(branch: Any) -> str:
    """A branch's name without a closing dot, and without the size of its array."""
    name: str = branch.name.rstrip(".")
    stem = name.partition("[")[0]
    # A top-level branch of single numbers may well be called x[0].
    is_sized = not branch.top_level or (
        stem != name and any(each.member("fName") != name and dimensions_of(each) for each in branch.member("fLeaves"))
    )
    return stem if is_sized else name


def _holders(branch: Any, parent: str = "") -> Iterator[tuple[str, Any]]:
    """The branches under this one that hold data, each with a name that starts with its top-level branch's."""
    name = _plain_name(branch)
    if parent and not name.startswith(f"{parent}."):
        name = f"{parent}.{name}"
    if not len(branch.branches):
        yield name, branch
    for child in branch.branches:
        yield from _holders(child, parent or name)


def _columns_of(branch: Any) -> list[tuple[tuple[str, ...], StoredColumn]]:
    """A branch's columns, each with what follows the branch's name in its own."""
    baskets = baskets_of(branch)
    try:
        layouts = layouts_of(branch)
    except NotImplementedError:
        return []
    if layouts:
        return [((each.name,) * (len(layouts) > 1), StoredColumn(baskets, each.kind, each)) for each in layouts]
    try:
        form = branch.interpretation.awkward_form(branch.file)
    except Exception:
        # uproot has many ways to say that it cannot make an array of a class.
        return []
    return [(fields, StoredColumn(baskets, kind, None, fields)) for fields, kind in awkward_types(form)]
