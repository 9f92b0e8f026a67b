"""Inner loops that numba turns into machine code. numba is imported only when the first of them is called."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from functools import cache, update_wrapper
from pathlib import Path
from pickle import UnpicklingError
from threading import RLock
from typing import Any, TypeVar, cast

from heppr.remember import cached_property

F = TypeVar("F", bound=Callable[..., Any])

_lock = RLock()


def kernel(function: F) -> F:
    """Compile a function of arrays and numbers at its first call, and keep the machine code on disk.

    It runs without the interpreter's lock, so threads can call it at once. Division by zero gives inf or NaN, as in
    NumPy. Indices are not checked: the caller must make sure that they are in range.

    A kernel may use the kernels and constants of its own file only, since numba compiles it anew only when that file
    changes. Each new combination of argument types is compiled separately, so callers should use few.
    """
    return cast(F, _Kernel(function))


def kernel_in_any_order(function: F) -> F:
    """Make a `kernel` whose sums may be added in any order, so that the processor can add several terms at once.

    Their last digits then depend on the processor. NaN and infinity keep their meaning.
    """
    return cast(F, _Kernel(function, fastmath={"reassoc"}))


class _Kernel:
    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self._function, self._options = function, options
        self._imported_source = _source_state(function)
        self._dispatcher: Any = None

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self._compiled()(*arguments)
        except (OSError, EOFError, UnpicklingError):
            # The disk is full, or the stored code is damaged. That shows before the kernel starts.
            with suppress(OSError):
                # With nothing loaded, this only empties the stored index, so that the next run writes it anew.
                self._compile(on_disk=True).recompile()
            self._dispatcher = self._compile(on_disk=False)
            return self._dispatcher(*arguments)

    def __reduce__(self) -> str:
        """Pickle by name, like a plain function."""
        return self._function.__qualname__

    @cached_property
    def _inner(self) -> Any:
        """The form for other kernels to call. Its code is stored as a part of theirs."""
        return self._compile(on_disk=False)

    @property
    def _numba_type_(self) -> Any:
        """What numba asks for when it meets this object in another kernel."""
        return self._inner._numba_type_

    def _compiled(self) -> Any:
        with _lock:
            if self._dispatcher is None:
                self._dispatcher = self._compile(on_disk=True)
            return self._dispatcher

    def _compile(self, *, on_disk: bool) -> Any:
        import numba

        with _lock:
            _listen_for_compilations()
        # If heppr was upgraded since the import, numba would store the old code as that of the new file.
        on_disk = on_disk and _source_state(self._function) == self._imported_source
        try:
            return numba.njit(self._function, nogil=True, error_model="numpy", cache=on_disk, **self._options)
        except RuntimeError:
            # numba can write neither beside the source nor in the user's cache folder.
            _say_once(
                "heppr has no folder for compiled code, so each run compiles anew. Set NUMBA_CACHE_DIR to give it one."
            )
            return self._compile(on_disk=False)


def _source_state(function: Callable[..., Any]) -> tuple[int, int] | None:
    """Return the time and size of a function's file, if it has one."""
    with suppress(OSError):
        status = Path(function.__code__.co_filename).stat()
        return status.st_mtime_ns, status.st_size
    return None


@cache
def _listen_for_compilations() -> None:
    from numba.core import event

    class Announcer(event.Listener):
        def on_start(self, started: Any) -> None:
            if started.data["dispatcher"].py_func.__module__.startswith("heppr."):
                _say_once("Compiling inner loops that this job needs. That takes a few seconds, and they are kept.")

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


@cache
def _say_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)
