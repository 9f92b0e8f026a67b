"""Where the work runs: on this machine's threads, on any executor, or on a Dask cluster."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from itertools import islice
from math import ceil
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypeVar

from heppr.fill.engine import Filling, Job, Outcome, fill_pieces, merge_outcomes
from heppr.fill.pieces import Piece

T = TypeVar("T")
Done = Callable[[float], None]

_SLOT_VARIABLES = ("PYTHON_CPU_COUNT", "SLURM_CPUS_PER_TASK", "NSLOTS", "PBS_NUM_PPN", "NCPUS", "LSB_DJOB_NUMPROC")
_TASKS_PER_WORKER = 4
_LARGEST_TASK = 1 << 30
_MERGED_AT_ONCE = 8


def available_cores() -> int:
    """Count the cores that this process may use, given its affinity, its container and its batch slot."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    # HTCondor states the slot's size in the variable that elsewhere only limits linear algebra.
    variables = _SLOT_VARIABLES + (("OMP_NUM_THREADS",) if "_CONDOR_JOB_AD" in os.environ else ())
    limits += [int(value) for name in variables if (value := os.environ.get(name, "")).isdecimal()]
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        limits.append(ceil(int(quota) / int(period)))
    return max(min(limits), 1)


class Threads:
    """Threads of this process. Decompression, NumPy and boost-histogram all release the interpreter's lock."""

    def __init__(self, workers: int) -> None:
        self.workers = workers

    def map(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> list[T]:
        """Call a function with each tuple of arguments."""
        pool = ThreadPoolExecutor(self.workers)
        try:
            return list(pool.map(lambda arguments: function(*arguments), calls))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def fill(self, job: Job, pieces: Sequence[Piece], done: Done) -> Outcome:
        """Read all pieces."""
        threads = max(min(self.workers, len(pieces)), 1)
        filling, stop = Filling(job, pieces, threads), threading.Event()
        pool = ThreadPoolExecutor(threads)
        try:
            others = [pool.submit(filling.work, thread, stop, done) for thread in range(1, threads)]
            for future in others:
                future.add_done_callback(lambda finished: stop.set() if finished.exception() else None)
            # The calling thread works too, so that the memory it frees serves the analysis afterwards.
            filling.work(0, stop, done)
            for future in others:
                future.result()
        finally:
            stop.set()
            pool.shutdown(wait=False)
        return filling.outcome


class Pool:
    """Any `concurrent.futures` executor. Only a few tasks are out at a time, and each is merged as it arrives."""

    def __init__(self, executor: Executor, workers: int) -> None:
        self.executor, self.workers = executor, workers

    def map(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> list[T]:
        """Call a function with each tuple of arguments."""
        return list(self.executor.map(function, *zip(*calls, strict=True))) if calls else []

    def fill(self, job: Job, pieces: Sequence[Piece], done: Done) -> Outcome:
        """Read all pieces."""
        waiting, total = iter(batches(pieces, self.workers)), Outcome()
        running: dict[Future[Outcome], float] = {}
        try:
            while True:
                for batch in islice(waiting, 2 * self.workers - len(running)):
                    running[self.executor.submit(fill_pieces, job, batch)] = _size(batch)
                if not running:
                    return total
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    total = merge_outcomes(total, future.result())
                    done(running.pop(future))
        finally:
            for future in running:
                future.cancel()


class Cluster:
    """A Dask client. The workers merge their histograms in a tree, and only its root comes back.

    Tasks change nothing outside themselves, so one that is run again after a worker's death is counted once.
    """

    def __init__(self, client: Any) -> None:
        self.client = client
        self.workers = max(sum(client.nthreads().values()), 1)

    def map(self, function: Callable[..., T], calls: Sequence[tuple[Any, ...]]) -> list[T]:
        """Call a function with each tuple of arguments."""
        futures = [self.client.submit(_Opaque(_boxed, function, *call), pure=False) for call in calls]
        return [box.result for box in self.client.gather(futures)]

    def fill(self, job: Job, pieces: Sequence[Piece], done: Done) -> Outcome:
        """Read all pieces."""
        from distributed import as_completed

        # As a task's result, and unlike scattered data, the job outlives the workers that hold it.
        shared = self.client.submit(_Opaque(_same, job), pure=False)
        sizes, level = {}, []
        # A cluster that adapts to its load may have few workers yet.
        for batch in batches(pieces, max(self.workers, 8)):
            level.append(self.client.submit(_Opaque(fill_pieces, pieces=batch), shared, pure=False))
            sizes[level[-1].key] = _size(batch)
        arrivals = as_completed(level, loop=self.client.loop)
        while len(level) != 1:
            groups = [level[start : start + _MERGED_AT_ONCE] for start in range(0, len(level) or 1, _MERGED_AT_ONCE)]
            level = [self.client.submit(merge_outcomes, *group, pure=False) for group in groups]
        # A partial result stays on its worker for as long as anything here refers to it.
        groups = []
        try:
            for future in arrivals:
                if future.status == "error":
                    future.result()
                done(sizes[future.key])
            return level[0].result()
        finally:
            self.client.cancel(level)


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


def _same(job: Job) -> Job:
    return job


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
