"""Sharing work between this process and some helper processes.

The helpers are started by loky. They are new interpreters, so the caller is not forked, and they do not import the
caller's script, so it needs no ``__main__`` guard. What is sent to them goes through cloudpickle, which also takes
lambdas and a notebook's functions.
"""

from __future__ import annotations

import logging
import multiprocessing
import os
import pickle
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import closing
from importlib import import_module
from queue import SimpleQueue
from typing import Any, TypeVar

from heppr.allocator import tune_own_process

Item = TypeVar("Item")
Result = TypeVar("Result")

# loky takes a process that grows by 300 MB to be leaking, and restarts it. Histograms can be larger.
_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15", "OPENBLAS_NUM_THREADS": "1"}

logger = logging.getLogger(__name__)

_function_of_this_helper: Callable[[Any], Any]


class Helpers:
    """Helper processes, which can be started before they are needed and can serve several times. Close it after use.

    Parameters
    ----------
    most
        How many there may be.
    modules
        What each imports as soon as it has started.
    """

    def __init__(self, most: int, modules: Sequence[str] = ()) -> None:
        # Python does not let a daemon, such as a worker of multiprocessing.Pool, start processes.
        self.most = 0 if multiprocessing.current_process().daemon else most
        self._modules = modules
        self._executors: list[Any] = []
        self._threads: list[threading.Thread] = []
        self._is_closed = False

    @property
    def started(self) -> int:
        """How many have been started."""
        return len(self._executors)

    def start(self, count: int) -> None:
        """Start helpers until there are so many, if that is allowed. This does not wait for them."""
        while self.started < min(count, self.most):
            from loky import ProcessPoolExecutor

            try:
                self._executors.append(ProcessPoolExecutor(1, initializer=_become_helper, env=_ENVIRONMENT))
                self._executors[-1].submit(_import, self._modules)
            except (OSError, NotImplementedError) as error:
                self.most = self.started
                self._go_on_without(error)

    def share(
        self,
        function: Callable[[Item], Result],
        items: Sequence[Item],
        *,
        helpers: int,
        make_function: Callable[[], Callable[[Item], Result]],
    ) -> Generator[tuple[Item, Result]]:
        """Yield each item with its result, in the order in which they are finished.

        This process starts at once, and a helper joins in when it is ready, so short work never waits for one. This
        process takes items from the front and the helpers from the back, since neighbours often need the same data.
        If a helper fails or is killed, this process does its item, and so raises any error itself.

        Parameters
        ----------
        function
            What this process calls with an item.
        helpers
            The number of further processes to use.
        make_function
            Called once in each helper. It returns what the helper calls in place of `function`.
        """
        waiting = deque(items)
        returned: SimpleQueue[tuple[Item, Future[Result]]] = SimpleQueue()
        self.start(helpers)
        try:
            if executors := self._executors[: max(helpers, 0)]:
                import cloudpickle

                pickled = cloudpickle.dumps(make_function)
                for executor in executors:
                    arguments = (executor, _submit(executor, _prepare, pickled), waiting, returned)
                    self._threads.append(threading.Thread(target=self._feed, args=arguments, daemon=True))
                    self._threads[-1].start()
            for _ in items:
                yield self._next_result(function, waiting, returned)
        finally:
            waiting.clear()

    def close(self) -> None:
        """End the helpers, whatever they are doing."""
        self._is_closed = True
        for executor in self._executors:
            executor.shutdown(kill_workers=True)
        for thread in self._threads:
            thread.join()

    def _next_result(
        self,
        function: Callable[[Item], Result],
        waiting: deque[Item],
        returned: SimpleQueue[tuple[Item, Future[Result]]],
    ) -> tuple[Item, Result]:
        """Take a helper's result if one is there. Otherwise do a waiting item, or wait for a helper if none is left."""
        if returned.empty():
            try:
                item = waiting.popleft()
            except IndexError:
                pass
            else:
                return item, function(item)
        item, future = returned.get()
        if (error := future.exception()) is None:
            return item, future.result()
        result = function(item)
        self._go_on_without(error)
        return item, result

    def _feed(
        self, executor: Any, ready: Future[None], waiting: deque[Item], returned: SimpleQueue[tuple[Item, Future[Any]]]
    ) -> None:
        """Hand one helper an item at a time, until none is left or one fails."""
        if error := ready.exception():
            self._go_on_without(error)
        while error is None:
            try:
                item = waiting.pop()
            except IndexError:
                return
            future = _submit(executor, _call, item)
            error = future.exception()
            returned.put((item, future))

    def _go_on_without(self, error: BaseException) -> None:
        if not self._is_closed:
            reason = str(error).partition("\n")[0]
            logger.warning("Going on without a helper process that failed (%s: %s).", type(error).__name__, reason)


def share_work(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    helpers: int,
    make_function: Callable[[], Callable[[Item], Result]],
) -> Generator[tuple[Item, Result]]:
    """Do `Helpers.share` with helpers that serve for nothing else. Closing it ends them."""
    with closing(Helpers(helpers)) as own:
        yield from own.share(function, items, helpers=helpers, make_function=make_function)


def _submit(executor: Any, function: Callable[[Any], Result], argument: Any) -> Future[Result]:
    future: Future[Result]
    try:
        future = executor.submit(function, argument)
    except (RuntimeError, OSError) as refusal:  # The helper has died, has been ended, or could not be started.
        future = Future()
        future.set_exception(refusal)
    return future


def _become_helper() -> None:
    # Ctrl-C reaches every process of a terminal. The parent answers it, and ends its helpers.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, args=(os.getppid(),), daemon=True).start()
    tune_own_process()


def _end_with_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _import(modules: Sequence[str]) -> None:
    for name in modules:
        import_module(name)


def _prepare(pickled: bytes) -> None:
    global _function_of_this_helper
    _function_of_this_helper = pickle.loads(pickled)()


def _call(item: Any) -> Any:
    return _function_of_this_helper(item)
