"""Where the work runs: on this machine's threads and processes, on any executor, or on a Dask cluster."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from types import SimpleNamespace
from typing import Any, TypeVar

from heppr import io
from heppr.errors import HepprError
from heppr.expressions.tree import walk
from heppr.fill.engine import Delivery, FillPass, Workload, fill_pieces
from heppr.fill.pieces import Piece, Readers
from heppr.processes import share_work

T = TypeVar("T")
Done = Callable[[float], None]
Deliver = Callable[[Delivery], None]

_THREADS_PER_PROCESS = 4
_BYTES_WORTH_A_PROCESS = 512 << 20
_TASKS_PER_WORKER = 4
_LARGEST_TASK = 1 << 30
_SMALL_PIECE, _MANY_PIECES = 1 << 20, 50
_QUICK_PIECE, _TRIED_ALONE = 0.006, 16
_SECONDS_BETWEEN_DELIVERIES = 15.0
_SECONDS_BETWEEN_LOOKS = 2


class Threads:
    """Threads of this process. Decompression, NumPy and the kernels all release the interpreter's lock."""

    def __init__(self, workers: int) -> None:
        self.workers = workers

    def map(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> list[T]:
        """Call a function with each tuple of arguments."""
        if len(calls) < 2 or self.workers < 2:
            return [function(*arguments) for arguments in calls]
        pool = ThreadPoolExecutor(self.workers - 1)
        try:
            futures = [pool.submit(function, *arguments) for arguments in calls]
            # The calling thread takes whatever no other has begun, since each thread keeps the memory that it frees.
            own = {at: function(*calls[at]) for at, future in enumerate(futures) if future.cancel()}
            results = [own[at] if at in own else future.result() for at, future in enumerate(futures)]
            pool.shutdown()
            return results
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def fill(self, workload: Workload, pieces: Sequence[Piece], readers: Readers, deliver: Deliver, done: Done) -> None:
        """Read all pieces. Now and then, and if one fails, the sums so far are delivered, so that they can be kept."""
        threads = max(min(self.workers, len(pieces)), 1)
        filling, stop = FillPass(workload, pieces, readers, deliver, threads), threading.Event()
        pool = ThreadPoolExecutor(threads)
        try:
            if threads > 1 and _size(pieces) < _SMALL_PIECE * len(pieces) and len(pieces) > _MANY_PIECES:
                # A piece that takes so little time is all interpreter, and threads would only wait for each other.
                filling.work(0, stop, done, time.monotonic() + _TRIED_ALONE * _QUICK_PIECE)
                threads = 1 if len(pieces) - len(filling.queue) > _TRIED_ALONE else threads
            while filling.queue:
                until = time.monotonic() + _SECONDS_BETWEEN_DELIVERIES
                others = [pool.submit(filling.work, thread, stop, done, until) for thread in range(1, threads)]
                for future in others:
                    future.add_done_callback(lambda finished: stop.set() if finished.exception() else None)
                # The calling thread works too, so that the memory it frees serves the analysis afterwards.
                filling.work(0, stop, done, until)
                for future in others:
                    future.result()
                filling.flush()
        finally:
            stop.set()
            pool.shutdown(wait=False)
            filling.flush()


class ThreadsInProcesses(Threads):
    """A few threads in each of several processes, where there are many workers and much to read.

    A thread holds the interpreter's lock for up to a tenth of its time, so a dozen in one process would mostly wait.
    """

    def fill(self, workload: Workload, pieces: Sequence[Piece], readers: Readers, deliver: Deliver, done: Done) -> None:
        """Read all pieces. With several processes, the sums of each task are delivered when it ends."""
        processes = min(self.workers // _THREADS_PER_PROCESS, int(_size(pieces) / _BYTES_WORTH_A_PROCESS))
        if processes < 2 or not _can_leave_this_process(workload, pieces):
            super().fill(workload, pieces, readers, deliver, done)
            return
        tasks = [(_part_of(workload, batch), batch) for batch in batches(pieces, processes)]
        fill_task = partial(_fill_with_threads, self.workers // processes)
        with closing(share_work(fill_task, tasks, helpers=processes - 1, make_function=lambda: fill_task)) as finished:
            for (_, batch), deliveries in finished:
                for delivery in deliveries:
                    deliver(delivery)
                done(_size(batch))


def _can_leave_this_process(workload: Workload, pieces: Sequence[Piece]) -> bool:
    """Arrays, the functions that stand in for models, and the settings of remote file systems may exist only here."""
    with_models = {part for request in workload.requests.values() for part in request.expressions if part.has_model}
    providers = {node.provider for expression in with_models for node in walk(expression) if node.provider}
    if not all(provider.fingerprint for provider in providers):
        return False
    return all(_is_on_disk(piece.share.file) for piece in pieces)


def _is_on_disk(file: io.InputFile) -> bool:
    return file.data is None and not io.is_url(file.path) and all(_is_on_disk(friend) for _, friend in file.friends)


def _fill_with_threads(threads: int, task: tuple[Workload, list[Piece]]) -> list[Delivery]:
    deliveries: list[Delivery] = []
    with closing(Readers()) as readers:
        Threads(threads).fill(*task, readers, deliveries.append, lambda _: None)
    return deliveries


class Pool:
    """Any `concurrent.futures` executor. Only a few tasks are out at a time, and each is delivered as it arrives."""

    def __init__(self, executor: Executor, workers: int) -> None:
        self.executor, self.workers = executor, workers

    def map(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> list[T]:
        """Call a function with each tuple of arguments."""
        return list(self.executor.map(function, *zip(*calls, strict=True))) if calls else []

    def fill(self, workload: Workload, pieces: Sequence[Piece], readers: Readers, deliver: Deliver, done: Done) -> None:
        """Read all pieces."""
        waiting = iter(batches(pieces, self.workers))
        running: dict[Future[Delivery], float] = {}
        try:
            while True:
                for batch in islice(waiting, 2 * self.workers - len(running)):
                    running[self.executor.submit(fill_pieces, _part_of(workload, batch), batch)] = _size(batch)
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    deliver(future.result())
                    done(running.pop(future))
        finally:
            for future in running:
                future.cancel()


class Cluster:
    """A Dask client. Each task's sums are delivered as they arrive.

    Tasks change nothing outside themselves, so one that is run again after a worker's death is counted once.
    """

    def __init__(self, client: Any) -> None:
        self.client = client
        self.workers = max(sum(client.nthreads().values()), 1)

    def map(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> list[T]:
        """Call a function with each tuple of arguments."""
        futures = [self.client.submit(_Opaque(_boxed, function, *call), pure=False) for call in calls]
        positions = {future.key: position for position, future in enumerate(futures)}
        results = {positions[key]: box.result for key, box in self._arrivals(futures)}
        return [results[position] for position in range(len(calls))]

    def fill(self, workload: Workload, pieces: Sequence[Piece], readers: Readers, deliver: Deliver, done: Done) -> None:
        """Read all pieces."""
        # As a task's result, and unlike scattered data, the job outlives the workers that hold it.
        shared = self.client.submit(_Opaque(_same, workload), pure=False)
        # A cluster that adapts to its load may have few workers yet.
        tasks = batches(pieces, max(self.workers, 8))
        futures = [self.client.submit(_Opaque(fill_pieces, pieces=batch), shared, pure=False) for batch in tasks]
        sizes = {future.key: _size(batch) for future, batch in zip(futures, tasks, strict=True)}
        for key, delivery in self._arrivals(futures):
            deliver(delivery)
            done(sizes[key])

    def _arrivals(self, futures: list[Any]) -> Iterator[tuple[Any, Any]]:
        """Yield each task's key and result, and empty the list, so that no result stays on its worker."""
        from distributed import wait as wait_for
        from distributed.scheduler import KilledWorker

        idle = False
        try:
            while futures:
                with suppress(TimeoutError), self.client.as_current():
                    wait_for(futures, _SECONDS_BETWEEN_LOOKS, return_when=FIRST_COMPLETED)
                if self.client.status != "running":
                    raise ConnectionError
                arrived = [future for future in futures if future.done()]
                if not arrived:
                    was_idle, idle = idle, not self.client.nthreads()
                    if idle and not was_idle:
                        logging.getLogger(__name__).warning("The Dask scheduler has no workers. Waiting for one.")
                for future in arrived:
                    futures.remove(future)
                    yield future.key, future.result()
        except KilledWorker:
            raise HepprError("A task killed several Dask workers, perhaps for memory. Give each worker more.") from None
        except (OSError, CancelledError):
            raise HepprError("The Dask scheduler was lost. Run again to go on from what has been read.") from None
        finally:
            with suppress(Exception):
                self.client.cancel(futures)


def _part_of(workload: Workload, pieces: Sequence[Piece]) -> Workload:
    return replace(workload, requests={name: workload.requests[name] for piece in pieces for name in piece.names})


class _Opaque:
    """A call whose arguments Dask passes on as they are, without searching them for tasks."""

    def __init__(self, function: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
        self._function, self._arguments, self._keywords = function, arguments, keywords
        self.__name__ = function.__name__

    def __call__(self, *first: Any) -> Any:
        return self._function(*first, *self._arguments, **self._keywords)


def _boxed(function: Callable[..., Any], *arguments: Any) -> SimpleNamespace:
    # Dask would send a bare dict or tuple as msgpack, which loses the types inside it.
    return SimpleNamespace(result=function(*arguments))


def _same(workload: Workload) -> Workload:
    return workload


Runner = Threads | Pool | Cluster


def batches(pieces: Sequence[Piece], workers: int) -> list[list[Piece]]:
    """Join neighbouring pieces into tasks that are large beside the cost of sending their histograms."""
    target = min(_size(pieces) / (workers * _TASKS_PER_WORKER), _LARGEST_TASK)
    tasks: list[list[Piece]] = []
    size = target
    for piece in pieces:
        if size >= target:
            tasks.append([])
            size = 0
        tasks[-1].append(piece)
        size += piece.size
    return tasks


def _size(pieces: Iterable[Piece]) -> float:
    return sum(piece.size for piece in pieces)
