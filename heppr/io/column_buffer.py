"""From the pieces in which a column is stored to the lengths in which it is wanted, with one copy."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np

from heppr.columns import Array, Column, Integers, Jagged
from heppr.io.arrays import float_type, from_numpy
from heppr.io.table import Chunk

Take: TypeAlias = Callable[[int], Column]
_Piece = TypeVar("_Piece")


class ColumnBuffer:
    """A column that is read from front to back, and holds one stored piece at a time."""

    def __init__(self, pieces: Iterable[Column], empty: Column | None = None) -> None:
        self._pieces = iter(pieces)
        self._piece: Column = np.empty(0) if empty is None else empty
        self._used = 0

    def take(self, count: int) -> Column:
        """The next ``count`` entries, in native byte order."""
        taken: list[Column] = []
        while count > (left := len(self._piece) - self._used):
            if left:
                taken.append(self._piece[self._used :] if self._used else self._piece)
            count -= left
            self._piece, self._used = _next(self._pieces), 0
        taken.append(self._piece[self._used : self._used + count])
        self._used += count
        return concatenate(taken)


class NumberBuffer:
    """The same for numbers of one known type. Each piece is copied as it comes, while it is still in the cache."""

    def __init__(self, pieces: Iterable[Array], dtype: np.dtype[Any]) -> None:
        self._pieces, self._dtype = iter(pieces), dtype.newbyteorder("=")
        self._piece: Array = np.empty(0, dtype)

    def take(self, count: int) -> Array:
        """The next ``count`` entries, in native byte order."""
        taken, filled, piece = np.empty(count, self._dtype), 0, self._piece
        while (end := filled + len(piece)) < count:
            taken[filled:end] = piece
            filled, piece = end, _next(self._pieces)
        taken[filled:], self._piece = piece[: count - filled], piece[count - filled :]
        return taken


def _next(pieces: Iterator[_Piece]) -> _Piece:
    if (piece := next(pieces, None)) is None:
        raise EOFError("a column has fewer entries than the file states")
    return piece


def concatenate(pieces: Sequence[Column]) -> Column:
    """Join columns end to end, in native byte order."""
    first = pieces[0]
    if isinstance(first, Jagged):
        lists = cast(Sequence[Jagged], pieces)
        offsets = first.offsets if len(lists) == 1 else offsets_of(np.concatenate([part.counts for part in lists]))
        return Jagged(offsets, concatenate([part.content for part in lists]), first.is_fixed)
    if len(pieces) > 1:
        arrays = cast(Sequence[Array], pieces)
        if len({array.dtype.kind for array in arrays}) > 1:
            # A missing value has made floats of one piece, and must not round the integers in another.
            arrays = [array.astype(float_type(array)) if array.dtype.kind in "iu" else array for array in arrays]
        return np.concatenate(arrays)
    return from_numpy(first)


def offsets_of(counts: Array) -> Integers:
    """The offsets of lists with these lengths. They never fall, which the compiled loops rely on."""
    if counts.min(initial=0) < 0:
        raise ValueError("a list has a negative length")
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def items(blocks: Iterable[Any], dtype: np.dtype[Any]) -> Iterator[Array]:
    """View blocks of bytes as arrays, even where an item straddles two blocks."""
    rest = b""
    for block in blocks:
        block = memoryview(block)
        if rest:
            missing = dtype.itemsize - len(rest)
            rest, block = rest + block[:missing], block[missing:]
            if len(rest) < dtype.itemsize:
                continue
            yield np.frombuffer(rest, dtype)
        count = len(block) // dtype.itemsize
        rest = bytes(block[count * dtype.itemsize :])
        yield np.frombuffer(block, dtype, count)


def cut_chunks(columns: Mapping[str, Take], start: int, stop: int, size: int) -> Iterator[Chunk]:
    """Advance columns side by side."""
    for first in range(start, stop, size):
        length = min(size, stop - first)
        lists: list[Jagged] = []
        yield Chunk(first, length, {name: _sharing_offsets(take(length), lists) for name, take in columns.items()})


def _sharing_offsets(column: Column, earlier: list[Jagged]) -> Column:
    """Give the columns of one collection one array of offsets, so that no formula has to compare them again."""
    if isinstance(column, Jagged):
        for other in earlier:
            if other.matches(column):
                return other.with_content(column.content, is_fixed=column.is_fixed)
        earlier.append(column)
    return column


def recut(batches: Iterable[Chunk], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
    """Cut consecutive batches of any lengths into chunks of ``size`` that run from ``start`` to ``stop``."""
    held: list[dict[str, Column]] = []
    position = start
    if start == stop:
        return

    def joined() -> Chunk:
        return Chunk(start, position - start, {name: concatenate([part[name] for part in held]) for name in held[0]})

    for batch in batches:
        while position < batch.start + batch.length:
            end = min(batch.start + batch.length, start + size, stop or start + size)
            held.append(
                {name: column[position - batch.start : end - batch.start] for name, column in batch.columns.items()}
            )
            position = end
            if end in (start + size, stop):
                yield joined()
                held, start = [], end
            if end == stop:
                return
    if stop is not None:
        raise EOFError("it has fewer entries than it states")
    if held:
        yield joined()


def side_by_side(*chunks: Chunk) -> Chunk:
    """Join the columns of the same entries."""
    columns = {name: column for chunk in chunks for name, column in chunk.columns.items()}
    return Chunk(chunks[0].start, chunks[0].length, columns)
