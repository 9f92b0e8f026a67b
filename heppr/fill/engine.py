"""Filling the requests of a job from pieces of files."""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from functools import reduce
from math import ceil, inf
from typing import Any, NamedTuple

from heppr.errors import BadFileError
from heppr.expressions import Expression
from heppr.fill.pieces import Piece, Readers, Share, blocks_of
from heppr.fill.requests import Record, Request
from heppr.fill.selection import Block, Selection, Weights

_CHUNK_ENTRIES = 1 << 18  # several for each bin, since a histogram is brought into the cache once for each chunk
_BYTES_OF_A_THREAD = 24 << 20


@dataclass(frozen=True)
class Workload:
    """What a worker needs to know, apart from which pieces are its own. The requests have names of the caller's."""

    requests: Mapping[str, Request]
    skip_bad_files: bool = False


class Span(NamedTuple):
    """The entries that one piece turned out to be."""

    share: Share
    start: int
    stop: int


@dataclass
class Delivery:
    """By request, the record of some pieces and their spans; and by path, why others could not be read."""

    records: dict[str, tuple[Record, list[Span]]] = field(default_factory=dict)
    bad: dict[str, str] = field(default_factory=dict)


def weigh(block: Block, request: Request) -> tuple[Selection, Weights]:
    """Select and weigh a block's entries for a request."""
    selection = block.select(request.cut, request.value)
    weights = selection.weights(request.weight)
    if request.needs_finite_weights and not weights.has_finite_sum:
        what = f"The weight '{request.weight}' of {request.sample!r}"
        selection.require_finite(weights.values, what, "Mend the weight, or remove such entries with a cut.")
    return selection, weights


class _Open(NamedTuple):
    request: Request
    sums: Any
    lock: threading.Lock


class FillPass:
    """One pass over some pieces, which any number of threads work on together.

    A request's sums exist only while its pieces are being read, and then go to `deliver`. Threads have copies of their
    own where those are small, and share them where a file has so many that they seldom meet.
    """

    def __init__(
        self,
        workload: Workload,
        pieces: Sequence[Piece],
        readers: Readers,
        deliver: Callable[[Delivery], None],
        threads: int = 1,
    ) -> None:
        self.queue = deque(pieces)
        self._workload, self._readers, self._deliver, self._threads = workload, readers, deliver, threads
        self._left = Counter(name for piece in pieces for name in piece.names)
        self._left_of_file = Counter(piece.share.file for piece in pieces)
        self._open: dict[str, dict[int, _Open]] = {}
        self._spans: dict[str, list[Span]] = {}
        self._reading: Counter[str] = Counter()
        self._lock = threading.Lock()

    def work(self, thread: int, stop: threading.Event, done: Callable[[float], None], until: float = inf) -> None:
        """Read pieces until none is left, `stop` is set or that time has come, and report the size of each."""
        while not stop.is_set():
            with self._lock:
                if not self.queue:
                    return
                piece = self.queue.popleft()
                opened = self._begin(piece, thread)
            try:
                span = self._read(piece, opened, stop)
            except BadFileError as error:
                if not self._workload.skip_bad_files:
                    raise
                self._deliver(Delivery(bad={piece.share.file.path: str(error)}))
                span = Span(piece.share, 0, 0)
            if span is None:
                return
            self._end(piece, span)
            done(piece.size)
            if time.monotonic() > until:
                return

    def _begin(self, piece: Piece, thread: int) -> list[list[_Open]]:
        requests = [self._workload.requests[name] for name in piece.names]
        size = max(sum(request.size for request in requests), 1)
        # Each thread has a copy of the sums if one fits into its bytes. Otherwise some threads share a copy.
        copies = min(ceil(self._threads * _BYTES_OF_A_THREAD / size), self._threads)
        copy, opened = thread % max(copies, 1), []
        for name, request in zip(piece.names, requests, strict=True):
            if copy not in (own := self._open.setdefault(name, {})):
                own[copy] = _Open(request, request.start(), threading.Lock())
            opened.append(own[copy])
        self._reading.update(piece.names)
        by_cut: dict[Expression | None, list[_Open]] = {None: []}
        # Requests for one value follow each other, and find its bins only once.
        for item in sorted(opened, key=lambda item: str(item.request.value)):
            by_cut.setdefault(item.request.cut, []).append(item)
        return list(by_cut.values())

    def _read(self, piece: Piece, opened: list[list[_Open]], stop: threading.Event) -> Span | None:
        columns = frozenset().union(*(item.request.columns for group in opened for item in group))
        event_ids = frozenset().union(*(item.request.event_ids for group in opened for item in group))
        first = last = None
        with self._readers.lend(piece.share.file) as reader:
            for block in blocks_of(reader, piece, columns, _CHUNK_ENTRIES, event_ids):
                if stop.is_set():
                    return None
                first, last = block.chunk.start if first is None else first, block.chunk.start + block.chunk.length
                for group in opened:
                    _fill(block, group)
                    block.forget()
        return Span(piece.share, first or 0, last or 0)

    def _end(self, piece: Piece, span: Span) -> None:
        with self._lock:
            self._reading.subtract(piece.names)
            self._left.subtract(piece.names)
            self._left_of_file[piece.share.file] -= 1
            for name in piece.names:
                self._spans.setdefault(name, []).append(span)
            finished = [name for name in piece.names if not self._left[name]]
        if not self._left_of_file[piece.share.file]:
            self._readers.release(piece.share.file)
        self._hand_over(finished)

    def flush(self) -> None:
        """Deliver the sums so far, once the threads have paused. Those that hold part of a piece are of no use."""
        with self._lock:
            whole = [name for name in self._spans if not self._reading[name]]
        self._hand_over(whole)

    def _hand_over(self, names: Iterable[str]) -> None:
        for name in names:
            with self._lock:
                copies, spans = self._open.pop(name, {}), self._spans.pop(name, [])
            if copies:
                request = self._workload.requests[name]
                record = reduce(request.merged, (request.record(copy.sums) for copy in copies.values()))
                self._deliver(Delivery({name: (record, spans)}))


def _fill(block: Block, opened: list[_Open]) -> None:
    batches: dict[Hashable, list[_Open]] = {}
    for item in opened:
        request = item.request
        selection, weights = weigh(block, request)
        if not selection.length:
            continue
        if request.batch_key is None:
            with item.lock:
                request.fill(item.sums, selection, weights)
        else:
            batches.setdefault((type(request), selection, request.batch_key), []).append(item)
    for batch in batches.values():
        first = batch[0].request
        with ExitStack() as locks:
            for item in sorted(batch, key=lambda item: id(item.lock)):
                locks.enter_context(item.lock)
            first.fill_together([(item.request, item.sums) for item in batch], *weigh(block, first))


def fill_pieces(workload: Workload, pieces: Sequence[Piece]) -> Delivery:
    """Read some pieces in the calling thread. This is the task that an executor runs."""
    total = Delivery()

    def gather(delivery: Delivery) -> None:
        total.records |= delivery.records
        total.bad |= delivery.bad

    with closing(Readers(1)) as readers:
        FillPass(workload, pieces, readers, gather).work(0, threading.Event(), lambda _: None)
    return total
