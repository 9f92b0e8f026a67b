"""Filling the requests of a job from pieces of files."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from math import ceil
from operator import attrgetter

import numpy as np

from heppr.errors import BadFileError, ConfigError
from heppr.fill.accumulators import ACCUMULATORS, Accumulator
from heppr.fill.pieces import Opener, Piece
from heppr.fill.requests import Key, Layout, Record, Request, merge_records
from heppr.fill.selection import Block, Selection, Weights

MEMORY_LIMIT = 8 << 30
"""The most that a job's histograms may take."""

_KEPT_BY_MALLOC = 60 << 20
_CHUNK_ENTRIES = 1 << 18  # several for each bin, since a histogram is brought into the cache once for each chunk


@dataclass(frozen=True)
class Job:
    """What a worker needs to know, apart from which pieces are its own."""

    requests: Mapping[Key, Request]
    layout: Layout
    skip_bad_files: bool = False

    def start(self, key: Key) -> Accumulator:
        """Make a request's empty accumulator."""
        return ACCUMULATORS[key.kind](key, self.requests[key], self.layout)

    def check_memory(self) -> None:
        """Refuse histograms that would not fit."""
        size = sum(self.start(key).size for key in self.requests)
        if size > MEMORY_LIMIT:
            raise ConfigError(
                f"The {len(self.requests):,} histograms of this job would take {size / 2**30:.0f} GB, and the limit is "
                f"{MEMORY_LIMIT >> 30} GB. There is one for each sample, discriminant, variation and versus variable: "
                "divide these between configurations."
            )


@dataclass
class Outcome:
    """The records of some pieces, the paths that added to them, and why others could not be read."""

    records: dict[Key, Record] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)
    bad: dict[str, str] = field(default_factory=dict)


def merge_outcomes(*outcomes: Outcome) -> Outcome:
    """Return the sum. The arguments stay as they are, so a scheduler may run this again."""
    merged = Outcome()
    for outcome in outcomes:
        for key, record in outcome.records.items():
            merge_records(merged.records.setdefault(key, {}), record)
        merged.used |= outcome.used
        merged.bad |= outcome.bad
    return merged


def weigh(block: Block, key: Key, request: Request, *, finite: bool = True) -> tuple[Selection, Weights]:
    """Select and weigh a block's entries for a request."""
    selection = block.select(request.cut, request.value)
    weights = selection.weights(request.weight)
    if finite and not weights.finite:
        what = f"The weight '{request.weight}' of {key.sample!r}"
        selection.require_finite(weights.values, what, "Mend the weight, or remove such entries with a cut.")
    return selection, weights


class Filling:
    """One pass over some pieces, which any number of threads work on together.

    A request's histograms exist only while its pieces are being read. Threads have copies of their own where a file has
    few requests, and share them where it has so many that they seldom meet.
    """

    def __init__(self, job: Job, pieces: Sequence[Piece], threads: int = 1) -> None:
        self.outcome = Outcome()
        self._job, self._threads = job, threads
        self._queue = iter(pieces)
        self._left = Counter(key for piece in pieces for key in piece.keys)
        self._open: dict[Key, dict[int, tuple[Accumulator, threading.Lock]]] = {}
        self._lock = threading.Lock()

    def work(self, thread: int, stop: threading.Event, done: Callable[[float], None]) -> None:
        """Read pieces until none is left or `stop` is set, and report the size of each."""
        # Once glibc has freed a block this large, it keeps twice as much for reuse, where it would otherwise hand each
        # basket's pages back to the kernel and fault them in again.
        np.empty(_KEPT_BY_MALLOC // 2, np.uint8)
        with closing(Opener()) as opener:
            while not stop.is_set():
                with self._lock:
                    piece = next(self._queue, None)
                if piece is None:
                    return
                try:
                    self._read(piece, opener, thread, stop)
                except BadFileError as error:
                    if not self._job.skip_bad_files:
                        raise
                    self.outcome.bad[piece.file.path] = str(error)
                self._finish(piece.keys)
                done(piece.size)

    def _read(self, piece: Piece, opener: Opener, thread: int, stop: threading.Event) -> None:
        requests = [self._job.requests[key] for key in piece.keys]
        copy = thread % min(self._threads, ceil(16 * self._threads / len(requests)))
        with self._lock:
            accumulators = [self._accumulator(key, copy) for key in sorted(piece.keys, key=attrgetter("score"))]
        columns = frozenset().union(*(request.columns for request in requests))
        for block in opener.blocks(piece, columns, _CHUNK_ENTRIES):
            if stop.is_set():
                return
            self.outcome.used.add(piece.file.path)
            for accumulator, lock in accumulators:
                selection, weights = weigh(
                    block, accumulator.key, accumulator.request, finite=accumulator.needs_finite_weights
                )
                if selection.length:
                    with lock:
                        accumulator.fill(selection, weights)

    def _accumulator(self, key: Key, copy: int) -> tuple[Accumulator, threading.Lock]:
        copies = self._open.setdefault(key, {})
        if copy not in copies:
            copies[copy] = self._job.start(key), threading.Lock()
        return copies[copy]

    def _finish(self, keys: Iterable[Key]) -> None:
        with self._lock:
            self._left.subtract(keys)
            finished = [key for key in keys if not self._left[key]]
        for key in finished:
            record = self.outcome.records[key] = {}
            for accumulator, _ in self._open.pop(key).values():
                merge_records(record, accumulator.record())


def fill_pieces(job: Job, pieces: Sequence[Piece]) -> Outcome:
    """Read some pieces in the calling thread. This is the task that an executor runs."""
    filling = Filling(job, pieces)
    filling.work(0, threading.Event(), lambda _: None)
    return filling.outcome
