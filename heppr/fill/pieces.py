"""Dividing files into pieces of work, and reading a piece as blocks."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from math import ceil
from typing import Any

from heppr import io
from heppr.expressions import CONSTANTS, Expression
from heppr.expressions import names as names_in
from heppr.fill.selection import Block
from heppr.fill.whole_events import EventEdges

_SMALLEST_PIECE = 2 << 20
_LARGEST_PIECE = 128 << 20
_PIECES_PER_WORKER = 16
_MOST_OPEN = 128
_ROWS_PEEKED = 256


@dataclass(frozen=True)
class Share:
    """A range of a file's entries, by default all.

    Attributes
    ----------
    entries
        How many the file has, where that was counted.
    offset
        The entries of the sample's earlier files, where ``Entry$`` needs them.
    factor
        Multiplies the weights, so that a file of which a little more or less is read keeps its part in the sample.
    """

    file: io.InputFile
    start: int = 0
    stop: int | None = None
    entries: int | None = None
    offset: int = 0
    factor: float = 1.0

    @property
    def is_whole(self) -> bool:
        """Whether it is all of the file."""
        return not self.start and self.stop is None

    @property
    def size(self) -> float:
        """Roughly its bytes."""
        stop = self.entries if self.stop is None else self.stop
        fraction = (stop - self.start) / self.entries if self.entries and stop else 1
        return max(io.size(self.file) * fraction, 1)


@dataclass(frozen=True)
class Piece:
    """One of the consecutive parts of a share, with the names of the requests that read it and its size in bytes."""

    share: Share
    names: tuple[str, ...] = ()
    part: int = 0
    parts: int = 1
    size: float = 0


def divide(shares: Mapping[str, Collection[Share]], workers: int) -> list[Piece]:
    """Cut the files into enough pieces to keep the workers busy, without opening any."""
    readers: dict[Share, list[str]] = {}
    for name, files in shares.items():
        for share in files:
            readers.setdefault(share, []).append(name)
    sizes = {share: share.size for share in readers}
    target = min(max(sum(sizes.values()) / (workers * _PIECES_PER_WORKER), _SMALLEST_PIECE), _LARGEST_PIECE)
    # Where there are files enough, each is opened by one worker alone.
    whole = len(readers) >= workers * _PIECES_PER_WORKER // 2
    pieces = []
    for share, listed in readers.items():
        size, names = sizes[share], tuple(listed)
        splits = size > min(target * (4 if whole else 1), _LARGEST_PIECE) and (share.is_whole or share.entries)
        parts = ceil(size / target) if splits and io.is_splittable(share.file) else 1
        pieces += [Piece(share, names, part, parts, size / parts) for part in range(parts)]
    return pieces


class Readers:
    """Open files, each lent to one thread at a time. Opening a wide tree costs more than reading a few branches.

    A copy for another process keeps no file open.
    """

    def __init__(self, most: int = _MOST_OPEN) -> None:
        self._most = most
        self._idle: dict[io.InputFile, list[io.Reader]] = {}
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Readers, (0,)

    @contextmanager
    def lend(self, file: io.InputFile) -> Iterator[io.Reader]:
        """Give an open reader, and keep it afterwards if there is room and nothing went wrong."""
        with self._lock:
            idle = self._idle.get(file)
            reader = idle.pop() if idle else None
        reader = reader or io.open_input(file)
        try:
            yield reader
        except BaseException:
            reader.close()
            raise
        with self._lock:
            if sum(len(readers) * (1 + len(own.friends)) for own, readers in self._idle.items()) < self._most:
                self._idle.setdefault(file, []).append(reader)
                return
        reader.close()

    def release(self, file: io.InputFile) -> None:
        """Close a file that is not needed again soon."""
        with self._lock:
            readers = self._idle.pop(file, [])
        for reader in readers:
            reader.close()

    def close(self) -> None:
        """Close every file, and keep none from now on."""
        self._most = 0
        for file in list(self._idle):
            self.release(file)


def present(reader: io.Reader, columns: Collection[str]) -> list[str]:
    """Return the names to read: all, but for constants such as ``pi`` that no branch replaces."""
    return sorted(name for name in columns if name not in CONSTANTS or reader.has(name))


def blocks_of(
    reader: io.Reader, piece: Piece, columns: Collection[str], size: int, event_ids: Collection[Expression] = ()
) -> Iterator[Block]:
    """Read the named columns of a piece. With `event_ids`, each block holds whole events."""
    share, names = piece.share, present(reader, columns)
    if event_ids:
        chunks = _whole_events(reader, piece, names, size, frozenset(event_ids))
    elif share.is_whole:
        chunks = reader.chunks(names, piece.part, piece.parts, size)
    else:
        chunks = reader.between(names, *_range_of(reader, piece), size)
    for chunk in chunks:
        block = Block(chunk, str(reader), reader.weight * share.factor, share.offset)
        yield block
        block.forget()


def _range_of(reader: io.Reader, piece: Piece) -> tuple[int, int | None]:
    share = piece.share
    if piece.parts == 1:
        return share.start, share.stop
    length = (reader.entries if share.stop is None else share.stop) - share.start
    start, stop = (share.start + length * edge // piece.parts for edge in (piece.part, piece.part + 1))
    return start, stop


def _whole_events(
    reader: io.Reader, piece: Piece, names: list[str], size: int, event_ids: frozenset[Expression]
) -> Iterator[io.Chunk]:
    """Read the events that begin in a piece's range, to their last row."""
    edges, (start, stop) = EventEdges(event_ids, piece.share.offset), _range_of(reader, piece)
    identifying = present(reader, frozenset().union(*map(names_in, event_ids)))

    def read_from(row: int) -> Iterator[io.Chunk]:
        return reader.between(identifying, row, None, _ROWS_PEEKED)

    start, stop = edges.first_from(start, read_from), stop and edges.first_from(stop, read_from)
    return edges.regrouped(reader.between(names, start, stop, size))
