"""A TTree's branches, and the columns that they hold under the names that ``TTree::Draw`` takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from heppr.errors import HepprError
from heppr.io.arrays import awkward_types
from heppr.io.root.basket_index import Baskets, baskets_of
from heppr.io.root.layouts import BranchLayout, dimensions_of, interpretation_of, layouts_of


@dataclass(frozen=True)
class StoredColumn:
    """A column is decoded by its ``layout``. Without one, it is these ``fields`` of what uproot reads."""

    baskets: Baskets
    kind: str
    layout: BranchLayout | None = None
    fields: tuple[str, ...] = ()


def column_types(tops: Iterable[Any]) -> dict[str, str]:
    """The type of every column in these top-level branches, under its full name."""
    types: dict[str, str] = {}
    for name, branch in chain.from_iterable(map(_holders, tops)):
        for path, column in _columns_of(branch):
            types.setdefault(".".join((name, *path)), column.kind)
    return types


def find_column(name: str, tops: Iterable[Any]) -> StoredColumn | None:
    """The column in these top-level branches that has this full name, or else the only one with this short name."""
    short_matches: dict[int, StoredColumn] = {}
    for full_name, branch in chain.from_iterable(map(_holders, tops)):
        own_name, leaves = _plain_name(branch), [leaf.member("fName") for leaf in branch.member("fLeaves")]
        if not (name.startswith((full_name, own_name)) or name in leaves):
            continue
        for position, (path, column) in enumerate(_columns_of(branch)):
            full_names = [".".join((full_name, *path))]
            short_names = [".".join((own_name, *path)), ".".join(path)]
            if column.layout and column.layout.name:
                # A leaf goes by its own name too, and a branch stands for its first leaf.
                short_names += [column.layout.name, f"{full_name}.{column.layout.name}"]
                if position == 0:
                    full_names += [full_name, branch.name]
            if name in full_names:
                return column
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
        stem != name and any(leaf.member("fName") != name and dimensions_of(leaf) for leaf in branch.member("fLeaves"))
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
    if len(layouts) == 1:
        return [((), StoredColumn(baskets, layouts[0].kind, layouts[0]))]
    if layouts:
        return [((layout.name,), StoredColumn(baskets, layout.kind, layout)) for layout in layouts]
    try:
        form = interpretation_of(branch).awkward_form(branch.file)
    except (HepprError, MemoryError):
        raise
    except Exception:
        # uproot has many ways to say that it cannot make an array of a class.
        return []
    return [(fields, StoredColumn(baskets, kind, None, fields)) for fields, kind in awkward_types(form)]
