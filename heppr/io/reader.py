"""Reading any format: this checks names, joins friends, divides a file into parts, and turns faults into messages."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Self

from heppr.columns import Column, Jagged
from heppr.errors import InputError, suggest
from heppr.io.alignment import first_difference, shared_identity, tells_events_apart
from heppr.io.column_buffer import side_by_side
from heppr.io.faults import blaming
from heppr.io.files import InputFile
from heppr.io.formats import MEMORY, ROOT, format_of
from heppr.io.table import EVENT_ID, SCORES_TITLE, Chunk, InputTable
from heppr.io.urls import KeepingSecrets, shown

CHUNK_SIZE = 65_536
# Each column of a chunk costs the interpreter the same time, however short it is.
_BYTES_PER_COLUMN = 1 << 20
_LEAST_CHUNK_BYTES, _MOST_CHUNK_BYTES = 8 << 20, 24 << 20
_MOST_NAMED = 10


def open_input(file: InputFile) -> Reader:
    """Open a file and its friends.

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
        self._found: dict[str, bool] = {}
        with ExitStack() as resources:
            with self._blaming():
                self._table: InputTable = format_of(file).load().open_table(file)
            resources.enter_context(self._table.resources)
            self._boundaries = cache(self._table.boundaries)
            self._friends = {alias: resources.enter_context(Reader(friend)) for alias, friend in file.friends}
            self._identities = {alias: self._admit(alias, friend) for alias, friend in self._friends.items()}
            self._resources = resources.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __str__(self) -> str:
        return f"{shown(self.file.path)}:{self._table.name}" if self._table.name else shown(self.file.path)

    def close(self) -> None:
        """Release the file and its friends."""
        with self._blaming():
            self._resources.close()

    @property
    def entries(self) -> int:
        """The number of entries. For CSV this reads the file."""
        with self._blaming():
            return self._table.entries

    @property
    def weight(self) -> float:
        """The weight of the tree as a whole, from ``TTree::SetWeight``."""
        return self._table.weight

    @property
    def tree_name(self) -> str | None:
        """The name of the tree, in a format that has trees."""
        return self._table.name

    def may_identify(self, name: str) -> bool:
        """Whether it has a column that may be a copy of another table's event number.

        The ``event_id`` of ``heppr apply`` is computed, perhaps from several columns, so it need not equal any one.
        """
        return self.has(name) and (name, self._table.title) != (EVENT_ID, SCORES_TITLE)

    def has(self, name: str) -> bool:
        """Whether a column can be read."""
        return self._find(name) is not None

    def types(self) -> dict[str, str]:
        """Every readable column's type: a NumPy name or ``string``, with ``[]`` for each level of lists."""
        with self._blaming():
            types = dict(self._table.types)
        for alias, friend in self._friends.items():
            types |= {f"{alias}.{name}": kind for name, kind in friend.types().items()}
        return types

    def kinds(self, names: Collection[str]) -> dict[str, str]:
        """The types of just these columns, as in ``types``. A table without entries may lack some."""
        self._are_present(names)
        found = {name: place for name in names if (place := self._find(name))}
        kinds = {
            owner: owner._own_kinds([own for other, own in found.values() if other is owner])
            for owner in {owner for owner, _ in found.values()}
        }
        return {name: kinds[owner][own] for name, (owner, own) in found.items()}

    def chunks(self, names: Collection[str], part: int = 0, parts: int = 1, size: int = CHUNK_SIZE) -> Iterator[Chunk]:
        """Read one of ``parts`` consecutive ranges, ``size`` entries at a time, or fewer if the entries are large.

        Given the same names, the parts hold each entry exactly once. The arrays must not be written to.
        """
        if not self._are_present(names):
            return iter(())
        with self._blaming():
            boundaries = self._boundaries(tuple(sorted(self._by_friend(names)[None].values())))
        if boundaries is None:
            return iter(()) if part else self.between(names, 0, None, size)
        start, stop = (_nearest(boundaries, boundaries[-1] * edge // parts) for edge in (part, part + 1))
        return self.between(names, start, stop, size)

    def between(self, names: Collection[str], start: int, stop: int | None, size: int = CHUNK_SIZE) -> Iterator[Chunk]:
        """Read the entries from ``start`` up to ``stop`` or the end, whichever comes first, in chunks as ``chunks``."""
        if not self._are_present(names) or (stop is not None and stop <= start):
            return iter(())
        chunk_bytes = min(max(len(names) * _BYTES_PER_COLUMN, _LEAST_CHUNK_BYTES), _MOST_CHUNK_BYTES)
        size = max(1, min(size, int(chunk_bytes / max(self._entry_bytes(names), 1))))
        with self._blaming():
            is_stream = self._boundaries(()) is None
        if is_stream and not start and not self._friends:
            # To learn where such a file ends, it would have to be read once more.
            chunks = self._joined(names, 0, None, min(size, stop or size))
            return chunks if stop is None else _until(chunks, stop)
        stop = self.entries if stop is None else min(stop, self.entries)
        return self._joined(names, start, stop, size) if start < stop else iter(())

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        with KeepingSecrets(self.file.path), blaming(self.file.path):
            yield

    def _admit(self, alias: str, friend: Reader) -> dict[str, str]:
        """Refuse a friend that cannot be read entry by entry. Return the identity columns that the two share."""
        if friend.entries != self.entries:
            raise InputError(
                f"The friend {alias!r}, {friend}, has {friend.entries:,} entries, but {self} has "
                f"{self.entries:,}. A friend is matched entry by entry."
            )
        with self._blaming():
            shared = shared_identity(self._table.has, friend.may_identify, self.file.identity)
            own_problem = self._table.order_problem
        with friend._blaming():
            problem = friend._table.order_problem and f"{friend} {friend._table.order_problem}"
        # As in ROOT, a shuffled tree has no other tree for a friend either. Its own index does no harm.
        if not problem and own_problem and "kEntriesReshuffled" in own_problem and format_of(friend.file) is ROOT:
            problem = f"{self} {own_problem}"
        if problem and self.entries:
            comparable = self._own_kinds(list(shared)), friend.kinds(shared.values())
            checked = [name for name in shared if "[]" not in comparable[0][name] + comparable[1][shared[name]]]
            if not tells_events_apart(checked, self.file.identity):
                raise InputError(
                    f"The friend {alias!r} may not line up: {problem}. Friends are matched entry by entry, so store "
                    "the event number on both sides, where it is checked. `event_id` names it if its name is unusual."
                )
        return shared

    def _own_kinds(self, names: list[str]) -> dict[str, str]:
        with self._blaming():
            # These formats prepare every column to list its type, which can cost more than reading one entry.
            if names and format_of(self.file) in (ROOT, MEMORY) and self.entries:
                (first,) = self._table.read(names, 0, 1, 1)
                return {name: _kind_of(first.columns[name]) for name in names}
            return {name: self._table.types.get(name) or self._kind_by_reading(name) for name in names}

    def _kind_by_reading(self, name: str) -> str:
        """The type of a column that is not listed under this name, such as a member by its short name."""
        first = next(self.between([name], 0, 1), None)
        return _kind_of(first.columns[name]) if first else "float64"

    def _are_present(self, names: Collection[str]) -> bool:
        """Refuse missing columns, unless there are no entries either."""
        missing = [name for name in names if not self.has(name)]
        if missing and self.entries:
            raise self._lacking(missing)
        return not missing

    def _lacking(self, names: list[str]) -> InputError:
        known = self.types()
        hints = [suggest(name, known) for name in names[:_MOST_NAMED]]
        # A list of all the columns is given only once.
        lines = [
            f"has no column {name!r}.{'' if hint.startswith(' Choose') and hint in hints[:at] else hint}"
            for at, (name, hint) in enumerate(zip(names, hints, strict=False))
        ]
        if len(names) > _MOST_NAMED:
            lines.append(f"lacks {len(names) - _MOST_NAMED} more.")
        return InputError(f"{self} " + "\nIt also ".join(lines))

    def _find(self, name: str) -> tuple[Reader, str] | None:
        """The reader that holds a column, and the column's name there."""
        alias, own = self._route(name)
        if alias is not None:
            return self._friends[alias]._find(own)
        if name not in self._found:
            with self._blaming():
                self._found[name] = self._table.has(name)
        return (self, name) if self._found[name] else None

    def _route(self, name: str) -> tuple[str | None, str]:
        """The alias of the friend that gives a column, or None, and the column's name there."""
        for alias, friend in self._friends.items():
            if name.startswith(f"{alias}.") and friend.has(own := name[len(alias) + 1 :]):
                return alias, own
        return None, name

    def _by_friend(self, names: Collection[str]) -> dict[str | None, dict[str, str]]:
        routes: dict[str | None, dict[str, str]] = {None: {}}
        for name in names:
            alias, own = self._route(name)
            routes.setdefault(alias, {})[name] = own
        return routes

    def _entry_bytes(self, names: Collection[str]) -> float:
        places = list(filter(None, map(self._find, names)))
        with self._blaming():
            return sum(owner._table.entry_bytes(own) for owner, own in places)

    def _joined(self, names: Collection[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        """Read own and friends' columns side by side, with the identity columns of each friend that is read."""
        routes = self._by_friend(names)
        own = [*routes.pop(None), *(name for alias in routes for name in self._identities[str(alias)])]
        chunks = self._read(list(dict.fromkeys(own)), start, stop, size)
        if not routes:
            return chunks
        for alias, wanted in routes.items():
            assert alias is not None
            theirs = list(dict.fromkeys([*wanted.values(), *self._identities[alias].values()]))
            chunks = self._beside(chunks, alias, wanted, self._friends[alias]._joined(theirs, start, stop, size))
        return (Chunk(chunk.start, chunk.length, {name: chunk.columns[name] for name in names}) for chunk in chunks)

    def _beside(
        self, chunks: Iterator[Chunk], alias: str, wanted: dict[str, str], others: Iterator[Chunk]
    ) -> Iterator[Chunk]:
        for chunk, other in zip(chunks, others, strict=True):
            for ours, theirs in self._identities[alias].items():
                if (at := first_difference(chunk.columns[ours], other.columns[theirs])) is not None:
                    hint = "" if ours == theirs else f" If its {theirs!r} is something else, give `event_id`."
                    raise InputError(
                        f"The friend {alias!r}, {self._friends[alias]}, does not line up with {self}: they differ in "
                        f"{ours!r} at entry {chunk.start + at:,}. A friend must hold the same events in the same order."
                        + hint
                    )
            columns = {name: other.columns[own] for name, own in wanted.items()}
            yield side_by_side(chunk, Chunk(other.start, other.length, columns))

    def _read(self, names: list[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        with self._blaming():
            position = start
            for chunk in self._table.read(names, start, stop, size):
                if chunk.start != position or any(len(column) != chunk.length for column in chunk.columns.values()):
                    raise ValueError(f"its columns do not line up at entry {position:,}")
                position += chunk.length
                yield chunk
            if stop is not None and position != stop:
                raise ValueError(f"its entries end at {position:,}, not at {stop:,}")


def _until(chunks: Iterator[Chunk], stop: int) -> Iterator[Chunk]:
    for chunk in chunks:
        length = min(chunk.length, stop - chunk.start)
        yield Chunk(chunk.start, length, {name: column[:length] for name, column in chunk.columns.items()})
        if chunk.start + length == stop:
            return


def _kind_of(column: Column) -> str:
    if isinstance(column, Jagged):
        return _kind_of(column.content) + "[]"
    return "string" if column.dtype.kind in "OSTU" else column.dtype.name


def _nearest(boundaries: Sequence[int], entry: int) -> int:
    after = bisect_left(boundaries, entry)
    return int(min(boundaries[after], boundaries[max(after - 1, 0)], key=lambda edge: abs(edge - entry)))
