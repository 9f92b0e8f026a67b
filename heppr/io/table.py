"""What a format has to provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from heppr.columns import Column, Floats
from heppr.errors import InputError, suggest
from heppr.io.files import InputFile
from heppr.remember import cached_property

SCORES_TITLE = "Scores from heppr apply"
EVENT_ID = "event_id"
"""The branch of a tree with that title which holds the configuration's `event_id`."""


@dataclass(frozen=True)
class Chunk:
    """The columns of ``length`` consecutive entries, of which the first is entry ``start`` of its file."""

    start: int
    length: int
    columns: dict[str, Column]


@dataclass(frozen=True)
class FileContents:
    """The names in a file. A format with one unnamed table has the trees ``[None]``."""

    trees: list[str | None]
    histograms: list[str]


@dataclass(frozen=True)
class StoredHistogram:
    """A one-dimensional histogram. ``values`` and ``variances`` start with the underflow and end with the overflow."""

    edges: Floats
    values: Floats
    variances: Floats
    entries: float


class InputTable(ABC):
    """An open table in one format. It may raise anything: ``Reader`` makes the message, and checks the names."""

    weight = 1.0
    name: str | None = None
    title = ""

    @property
    @abstractmethod
    def entries(self) -> int:
        """The number of entries."""

    @property
    @abstractmethod
    def types(self) -> dict[str, str]:
        """Each readable column's type: a NumPy name or ``string``, with ``[]`` for each level of lists."""

    @abstractmethod
    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        """Give a range of entries in chunks of exactly ``size``, but for the last.

        Any range can be read, though one that starts at one of ``boundaries`` is cheapest. None is the end.
        """

    @property
    def order_problem(self) -> str | None:
        """Why the entries may not be in the order of another tree's, as words that follow the table's name."""
        return None

    def has(self, name: str) -> bool:
        """Whether a column can be read."""
        return name in self.types

    def boundaries(self, names: Sequence[str]) -> Sequence[int] | None:
        """The sorted entries, from 0 to the end, at which a read starts cheaply; None if the format cannot seek."""
        return range(self.entries + 1)

    def entry_bytes(self, name: str) -> float:
        """Roughly how much memory a column takes for each entry."""
        return 8

    @cached_property
    def resources(self) -> ExitStack:
        """What has to be closed with the table."""
        return ExitStack()


def refuse_tree(file: InputFile) -> None:
    """Refuse a ``tree`` for a format that holds one table, since two trees' names would give the same entries."""
    if file.tree is not None:
        raise InputError(
            f"There is no tree {file.tree!r} in {file.path}: only ROOT and HDF5 files have trees. "
            "Remove `tree`, or choose the entries with a cut."
        )


def choose_tree(file: InputFile, trees: Sequence[str], kind: str = "tree") -> str:
    """Return the tree that was asked for, or else the file's only one."""
    if file.tree is not None:
        if (name := file.tree.strip("/") or "/") in trees:
            return name
        raise InputError(f"{file.path} has no {kind} {file.tree!r}.{suggest(file.tree, trees)}")
    if len(trees) == 1:
        return trees[0]
    if not trees:
        raise InputError(f"{file.path} has no {kind}. `heppr inspect` shows what it holds.")
    listed = ", ".join(map(repr, trees[:12])) + (", ..." if len(trees) > 12 else "")
    raise InputError(f"{file.path} has more than one {kind}: {listed}. Choose one with `tree:`.")
