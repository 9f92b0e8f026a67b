"""Reading a tree that has several rows to an event, so that no event is divided between chunks or workers."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from heppr import io
from heppr.columns import Integers
from heppr.expressions import Evaluator, Expression
from heppr.expressions.candidates import event_numbers, starts_of_runs
from heppr.io.column_buffer import concatenate


@dataclass(frozen=True)
class EventEdges:
    """Finds where events begin in one file, which follows `offset` entries of its sample.

    Samples that share a file may have different `event_ids`, through their aliases. An edge is one for all of them.
    """

    event_ids: frozenset[Expression]
    offset: int = 0

    def first_from(self, row: int, read_from: Callable[[int], Iterable[io.Chunk]]) -> int:
        """Return the first row from this one on at which an event begins, or else the end of the file."""
        if row == 0:
            return 0
        first_event = next(self.regrouped(read_from(row - 1), first_edge=True), None)
        return first_event.start + first_event.length if first_event else row

    def regrouped(self, chunks: Iterable[io.Chunk], *, first_edge: bool = False) -> Iterator[io.Chunk]:
        """Yield the same rows, in chunks that end at their last edge, or else at their `first_edge`."""
        held = None
        for chunk in chunks:
            held = _joined(held, chunk) if held else chunk
            if len(edges := self._edges_inside(held)):
                edge = int(edges[0] if first_edge else edges[-1])
                yield _rows(held, 0, edge)
                held = _rows(held, edge, held.length)
        if held:
            yield held

    def _edges_inside(self, chunk: io.Chunk) -> Integers:
        evaluate = Evaluator(chunk.columns, chunk.length, chunk.start, self.offset)
        is_start = [starts_of_runs(event_numbers(evaluate, event_id)) for event_id in self.event_ids]
        return np.flatnonzero(np.logical_and.reduce(is_start))[1:]


def _joined(first: io.Chunk, second: io.Chunk) -> io.Chunk:
    columns = {name: concatenate([column, second.columns[name]]) for name, column in first.columns.items()}
    return io.Chunk(first.start, first.length + second.length, columns)


def _rows(chunk: io.Chunk, start: int, stop: int) -> io.Chunk:
    columns = {name: column[start:stop] for name, column in chunk.columns.items()}
    return io.Chunk(chunk.start + start, stop - start, columns)
