"""One pass over the files: who has read what, so that each request is handed on as soon as it is finished."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from heppr import io
from heppr.fill.engine import Delivery, Workload
from heppr.fill.pieces import Readers, Share, divide
from heppr.fill.requests import Record, Request
from heppr.fill.runners import Runner
from heppr.workflow.inputs import Inputs
from heppr.workflow.journal import Journal, Unfinished


@dataclass
class Task:
    """A request to fill from some shares.

    Attributes
    ----------
    name
        Says what its sums are of, whatever the state of the files. None if they cannot be resumed.
    finish
        Takes the record of all entries, which is yet to be `finished`.
    spans
        What `record` holds so far: the state of each file, and a range of its entries.
    """

    request: Request
    shares: list[Share]
    name: str | None
    finish: Callable[[Record], None]
    record: Record | None = None
    spans: list[list[Any]] = field(default_factory=list)


class Pass:
    """Fills some tasks, going on from whatever the journal has of them."""

    def __init__(self, tasks: Mapping[str, Task], inputs: Inputs, journal: Journal) -> None:
        self._tasks, self._inputs, self._journal = dict(tasks), inputs, journal
        self._left: Counter[str] = Counter()
        self._bad: dict[str, str] = {}
        self._lock = threading.Lock()

    def run(self, runner: Runner, readers: Readers, skip: bool, progress: Callable[[float], None]) -> dict[str, str]:
        """Read what is left to read. Return why any files were bad; the tasks that read one stay unfinished."""
        pieces = divide({name: list(self._remaining(task)) for name, task in self._tasks.items()}, runner.workers)
        self._left.update(name for piece in pieces for name in piece.names)
        workload = Workload({name: task.request for name, task in self._tasks.items()}, skip)
        for name in [name for name in self._tasks if not self._left[name]]:
            self._finish(self._tasks.pop(name))
        total, finished = sum(piece.size for piece in pieces), 0.0

        def done(size: float) -> None:
            nonlocal finished
            with self._lock:
                finished += size
                progress(finished / total)

        self._journal.unfinished = self._unfinished
        progress(0)
        runner.fill(workload, pieces, readers, self._take, done)
        self._journal.unfinished = dict
        return self._bad

    def _state(self, share: Share) -> list[Any]:
        return [self._inputs.state(share.file), share.offset, share.factor]

    def _remaining(self, task: Task) -> Iterator[Share]:
        record, spans = self._journal.found_unfinished.pop(task.name or "", (None, []))
        if record is None:
            yield from task.shares
            return
        done: dict[tuple[Any, ...], list[list[int]]] = {tuple(self._state(share)): [] for share in task.shares}
        if all(tuple(span[:-2]) in done for span in spans):
            task.record, task.spans = dict(record), spans
            for span in spans:
                done[tuple(span[:-2])].append(span[-2:])
        for share in task.shares:
            ranges, start = sorted(done[tuple(self._state(share))]), share.start
            if not ranges:
                yield share
            elif io.is_splittable(share.file):
                end = (share.entries or 0) if share.stop is None else share.stop
                for first, last in [*ranges, [end, end]]:
                    if first > start:
                        yield replace(share, start=start, stop=first)
                    start = max(start, last)

    def _take(self, delivery: Delivery) -> None:
        self._bad |= delivery.bad
        for name, (record, spans) in delivery.records.items():
            with self._lock:
                task = self._tasks[name]
                task.record = record if task.record is None else task.request.merged(task.record, record)
                task.spans = [*task.spans, *([*self._state(span.share), span.start, span.stop] for span in spans)]
                self._left[name] -= len(spans)
                if self._left[name]:
                    continue
                del self._tasks[name]
            if self._is_sound(task):
                self._finish(task)
        self._journal.write_if_due()

    def _is_sound(self, task: Task) -> bool:
        return not self._bad or all(share.file.path not in self._bad for share in task.shares)

    def _finish(self, task: Task) -> None:
        request, record, task.record = task.request, task.record, None
        task.finish(request.record(request.start()) if record is None else record)

    def _unfinished(self) -> Unfinished:
        with self._lock:
            return {
                task.name: (task.record, task.spans)
                for task in self._tasks.values()
                if task.name and task.record is not None and self._is_sound(task)
            }
