"""Dividing files into pieces of work, and reading a piece as blocks."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from math import ceil

from heppr import io
from heppr.expressions import CONSTANTS
from heppr.fill.requests import Key
from heppr.fill.selection import Block

_SMALLEST_PIECE = 2 << 20
_LARGEST_PIECE = 128 << 20
_PIECES_PER_WORKER = 16

Share = tuple[io.InputFile, int | None]
"""A file, and how many of its entries are read if not all."""


@dataclass(frozen=True)
class Piece:
    """One of the consecutive parts of a file, with the requests that read it and its size in bytes."""

    file: io.InputFile
    limit: int | None = None
    keys: tuple[Key, ...] = ()
    part: int = 0
    parts: int = 1
    size: float = 0


def divide(shares: Mapping[Key, Collection[Share]], workers: int) -> list[Piece]:
    """Cut the files into enough pieces to keep the workers busy, without opening any."""
    readers: dict[Share, list[Key]] = {}
    for key, files in shares.items():
        for share in files:
            readers.setdefault(share, []).append(key)
    sizes = {share: max(io.size(share[0]), 1) for share in readers}
    target = min(max(sum(sizes.values()) / (workers * _PIECES_PER_WORKER), _SMALLEST_PIECE), _LARGEST_PIECE)
    # Where there are files enough, each is opened by one worker alone.
    whole = len(readers) >= workers * _PIECES_PER_WORKER
    pieces = []
    for (file, limit), listed in readers.items():
        size, keys = sizes[file, limit], tuple(listed)
        splits = limit is None and size > target * (4 if whole else 1) and io.is_splittable(file)
        parts = ceil(size / target) if splits else 1
        pieces += [Piece(file, limit, keys, part, parts, size / parts) for part in range(parts)]
    return pieces


class Opener:
    """Reads pieces for one thread, and keeps the last file open for its next part."""

    def __init__(self) -> None:
        self._reader: io.Reader | None = None

    def blocks(self, piece: Piece, columns: Collection[str], size: int) -> Iterator[Block]:
        """Read the named columns of a piece."""
        if self._reader is None or self._reader.file != piece.file:
            self.close()
            self._reader = io.open_input(piece.file)
        reader = self._reader
        present = sorted(name for name in columns if name not in CONSTANTS or reader.has(name))
        for chunk in reader.chunks(present, piece.part, piece.parts, size):
            left = chunk.length if piece.limit is None else min(chunk.length, piece.limit - chunk.start)
            if left < chunk.length:
                chunk = io.Chunk(chunk.start, left, {name: column[:left] for name, column in chunk.columns.items()})
            block = Block(chunk, str(reader), reader.weight)
            yield block
            block.forget()
            if chunk.start + left == piece.limit:
                return

    def close(self) -> None:
        """Release the open file."""
        reader, self._reader = self._reader, None
        if reader is not None:
            reader.close()
