"""Sharing work between this process and some helper processes.

The helpers are started by loky. They are new interpreters, so the caller is not forked, and they do not import the
caller's script, so it needs no ``__main__`` guard. What is sent to them goes through cloudpickle, which also takes
lambdas and a notebook's functions.
"""

from __future__ import annotations

import gc
import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from queue import Empty, SimpleQueue
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# loky takes a process that grows by 300 MB to be leaking, and restarts it. Histograms can be larger.
_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15", "OPENBLAS_NUM_THREADS": "1"}

logger = logging.getLogger(__name__)

_function_of_this_helper: Callable[[Any], Any]


def share_work(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    helpers: int,
    make_function: Callable[[], Callable[[Item], Result]],
) -> Generator[tuple[Item, Result]]:
    """Yield each item with its result, in the order in which they are finished. Closing it ends the helpers.

    This process starts at once, and a helper joins in when it is ready, so short work never waits for one. If a helper
    fails or is killed, this process does its item, and so raises any error itself.

    Parameters
    ----------
    function
        What this process calls with an item.
    helpers
        The number of further processes.
    make_function
        Called once in each helper. It returns what the helper calls in place of `function`.
    """
    work = _Work[Item, Result](items)
    try:
        # Python does not let a daemon, such as a worker of multiprocessing.Pool, start processes.
        if helpers > 0 and not multiprocessing.current_process().daemon:
            work.start_helpers(helpers, make_function)
        for _ in items:
            yield work.next_result(function)
    finally:
        work.end_helpers()


class _Work(Generic[Item, Result]):
    """The items that wait, and those that helpers have taken. A thread for each helper hands it one at a time."""

    def __init__(self, items: Sequence[Item]) -> None:
        self._waiting: SimpleQueue[Item] = SimpleQueue()
        self._returned: SimpleQueue[tuple[Item, Future[Result]]] = SimpleQueue()
        self._executors: list[Any] = []
        self._threads: list[threading.Thread] = []
        self._is_over = False
        for item in items:
            self._waiting.put(item)

    def start_helpers(self, count: int, make_function: Callable[[], Callable[[Item], Result]]) -> None:
        import cloudpickle
        from loky import ProcessPoolExecutor

        pickled = cloudpickle.dumps(make_function)
        for _ in range(count):
            try:
                executor = ProcessPoolExecutor(1, initializer=_become_helper, env=_ENVIRONMENT)
                self._executors.append(executor)
                ready = executor.submit(_prepare, pickled)
            except (OSError, NotImplementedError) as error:
                self._go_on_without(error)
                return
            self._threads.append(threading.Thread(target=self._feed, args=(executor, ready), daemon=True))
            self._threads[-1].start()

    def next_result(self, function: Callable[[Item], Result]) -> tuple[Item, Result]:
        """Take a helper's result if one is there. Otherwise do a waiting item, or wait for a helper if none is left."""
        if self._returned.empty():
            try:
                item = self._waiting.get_nowait()
            except Empty:
                pass
            else:
                return item, function(item)
        item, future = self._returned.get()
        if (error := future.exception()) is None:
            return item, future.result()
        result = function(item)
        self._go_on_without(error)
        return item, result

    def end_helpers(self) -> None:
        self._is_over = True
        for executor in self._executors:
            executor.shutdown(kill_workers=True)
        for thread in self._threads:
            thread.join()

    def _feed(self, executor: Any, ready: Future[None]) -> None:
        if error := ready.exception():
            self._go_on_without(error)
        while error is None:
            try:
                item = self._waiting.get_nowait()
            except Empty:
                return
            try:
                future = executor.submit(_call, item)
            except RuntimeError as refusal:  # The helper has died, or has been ended.
                future = Future()
                future.set_exception(refusal)
            error = future.exception()
            self._returned.put((item, future))

    def _go_on_without(self, error: BaseException) -> None:
        if not self._is_over:
            reason = str(error).partition("\n")[0]
            logger.warning("Going on without a helper process that failed (%s: %s).", type(error).__name__, reason)


def _become_helper() -> None:
    # Ctrl-C reaches every process of a terminal. The parent answers it, and ends its helpers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    # Imports make many objects and little garbage.
    gc.set_threshold(2_000_000, 50, 50)


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _prepare(pickled: bytes) -> None:
    global _function_of_this_helper
    _function_of_this_helper = pickle.loads(pickled)()


def _call(item: Any) -> Any:
    return _function_of_this_helper(item)
