"""A table that is stored in batches of entries: what Parquet and Feather have in common."""

from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from heppr.io.column_buffer import recut
from heppr.io.table import Chunk, Table


class BatchedTable(Table):
    """A format gives the `_edges` of its batches, and the position, path and type of each of its `_columns`."""

    _edges: list[int]
    _columns: dict[str, tuple[int, tuple[str, ...], str]]

    @property
    def entries(self) -> int:
        return self._edges[-1]

    @cached_property
    def types(self) -> dict[str, str]:
        return {name: kind for name, (_, _, kind) in self._columns.items()}

    def boundaries(self, names: Sequence[str]) -> Sequence[int]:
        return self._edges

    def read(self, names: Sequence[str], start: int, stop: int | None, size: int) -> Iterator[Chunk]:
        stop = self.entries if stop is None else stop
        batches = range(bisect_right(self._edges, start) - 1, bisect_left(self._edges, stop))
        return recut(self._batches(names, batches, size), start, stop, size)

    @abstractmethod
    def _batches(self, names: Sequence[str], batches: range, size: int, /) -> Iterator[Chunk]:
        """Yield the entries of some stored batches, in pieces of `size` where the format can divide one."""
