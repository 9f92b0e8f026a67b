"""Reading any format: names are checked, friends joined, parts cut and faults worded here."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from functools import cache
from typing import Self

from heppr.errors import InputError, suggest
from heppr.io.faults import blaming
from heppr.io.files import InputFile
from heppr.io.formats import format_of
from heppr.io.table import Chunk, Table
from heppr.io.tape import side_by_side

CHUNK_SIZE = 65_536
_CHUNK_BYTES = 8 << 20
_MOST_NAMED = 10


def open_input(file: InputFile, wanted: Collection[str] | None = None) -> Reader:
    """Open a file and its friends.

    ``wanted``, the names that may be read, is only a hint: every format prepares a column when it is first asked for.

    Examples
    --------
    >>> with open_input(InputFile("scores", data={"bdt": [0.25, 0.5, 0.75]})) as reader:
    ...     [chunk.columns["bdt"].tolist() for chunk in reader.chunks(["bdt"], size=2)]
    [[0.25, 0.5], [0.75]]
    """
    return Reader(file)


class Reader:
    """An open input, for one thread at a time."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        with ExitStack() as resources:
            with blaming(file.path):
                self._table: Table = format_of(file).load().open_table(file)
            resources.enter_context(self._table.resources)
            self._boundaries = cache(self._table.boundaries)
            self._friends = {alias: resources.enter_context(Reader(friend)) for alias, friend in file.friends}
            for alias, friend in self._friends.items():
                if friend.entries != self.entries:
                    raise InputError(
                        f"The friend {alias!r}, {friend}, has {friend.entries:,} entries, but {self} has "
                        f"{self.entries:,}. Friends' files pair up in order, entry by entry."
                    )
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __str__(self) -> str:
        return f"{self.file.path}:{self._table.name}" if self._table.name else self.file.path

    def close(self) -> None:
        """Release the file and its friends."""
        with blaming(self.file.path):
            self._resources.close()

    @property
    def entries(self) -> int:
        """The number of entries. For CSV this reads the file."""
        with blaming(self.file.path):
            return self._table.entries

    @property
    def weight(self) -> float:
        """The weight of the tree as a whole, from ``TTree::SetWeight``."""
        return self._table.weight

    def has(self, name: str) -> bool:
        """Whether a column can be read."""
        return self._find(name) is not None

    def types(self) -> dict[str, str]:
        """Every readable column's type: a NumPy name or ``string``, with ``[]`` for each level of lists."""
        with blaming(self.file.path):
            types = dict(self._table.types)
        for alias, friend in self._friends.items():
            types |= {f"{alias}.{name}": kind for name, kind in friend.types().items()}
        return types

    def chunks(self, names: Collection[str], part: int = 0, parts: int = 1, size: int = CHUNK_SIZE) -> Iterator[Chunk]:
        """Read one of ``parts`` consecutive ranges, ``size`` entries at a time, or fewer if the entries are large.

        Given the same names, the parts hold each entry exactly once. The arrays must not be written to.
        """
        owners: dict[Reader, dict[str, str]] = {self: {}}
        missing = []
        for name in names:
            if found := self._find(name):
                owners.setdefault(found[0], {})[name] = found[1]
            else:
                missing.append(name)
        if missing and self.entries:
            raise self._lacking(missing)
        if missing:
            return iter(())
        with blaming(self.file.path):
            boundaries = self._boundaries(tuple(sorted(owners[self])))
            entry_bytes = sum(owner._table.entry_bytes(name) for owner, own in owners.items() for name in own.values())
        stop: int | None
        if boundaries is not None:
            start, stop = (_nearest(boundaries, boundaries[-1] * edge // parts) for edge in (part, part + 1))
        else:
            start, stop = 0, 0 if part else self.entries if self._friends else None
        if start == stop:
            return iter(())
        size = max(1, min(size, int(_CHUNK_BYTES / max(entry_bytes, 1))))
        streams = [owner._read(own, start, stop, size) for owner, own in owners.items()]
        return streams[0] if len(streams) == 1 else map(side_by_side, *streams)

    def _lacking(self, names: list[str]) -> InputError:
        known = self.types()
        hints = [suggest(name, known) for name in names[:_MOST_NAMED]]
        # A list of all the columns is given only once.
        lines = [
            f"has no column {name!r}.{'' if hint.startswith(' Choose') and hint in hints[:at] else hint}"
            for at, (name, hint) in enumerate(zip(names, hints, strict=False))
        ]
        lines += [f"lacks {len(names) - _MOST_NAMED} more."] * (len(names) > _MOST_NAMED)
        return InputError(f"{self} " + "\nIt also ".join(lines))

    def _find(self, name: str) -> tuple[Reader, str] | None:
        """The reader that holds a column, and the column's name there."""
        for alias, friend in self._friends.items():
            if name.startswith(f"{alias}.") and (found := friend._find(name[len(alias) + 1 :])):
                return found
        with blaming(self.file.path):
            return (self, name) if self._table.has(name) else None

    def _read(self, names: dict[str, str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        with blaming(self.file.path):
            for chunk in self._table.read(list(names.values()), start, stop, size):
                yield Chunk(chunk.start, chunk.length, {name: chunk.columns[own] for name, own in names.items()})


def _nearest(boundaries: Sequence[int], entry: int) -> int:
    after = bisect_left(boundaries, entry)
    return int(min(boundaries[after], boundaries[max(after - 1, 0)], key=lambda edge: abs(edge - entry)))
