"""From the caller's choice of scheduler or executor to a runner."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from heppr.errors import ConfigError, HepprError
from heppr.fill.runners import Cluster, Pool, Runner, ThreadsInProcesses

_CONNECTION_TIMEOUT = 15


@contextmanager
def runner_for(workers: int, scheduler: str | None, executor: Any) -> Iterator[Runner]:
    """Give the runner, and close any connection that it needed."""
    if scheduler is None:
        yield ThreadsInProcesses(workers) if executor is None else _of_executor(executor, workers)
        return
    if executor is not None or not isinstance(scheduler, str):
        raise ConfigError("Give either a scheduler's address as scheduler=, or a client or executor as executor=.")
    try:
        from distributed import Client
    except ImportError:
        raise HepprError("A scheduler needs Dask: pip install distributed") from None
    try:
        client = Client(scheduler, timeout=_CONNECTION_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HepprError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from error
    with client:
        yield _of_executor(client, workers)


def _of_executor(executor: Any, workers: int) -> Runner:
    if isinstance(executor, type) or not hasattr(executor, "submit"):
        raise ConfigError(f"executor must be a running Dask client or concurrent.futures executor, not {executor!r}.")
    if not hasattr(executor, "nthreads"):
        try:
            executor.submit(int).cancel()
        except RuntimeError as error:
            raise ConfigError(f"The executor takes no tasks: {error}.") from error
        return Pool(executor, workers)
    if executor.status != "running":
        raise ConfigError(f"The Dask client is {executor.status}.")
    if not executor.nthreads():
        logging.getLogger(__name__).warning("The Dask scheduler has no workers yet. Waiting for one.")
    return Cluster(executor)
