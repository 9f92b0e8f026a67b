"""Files on a server, through fsspec, as in uproot."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from typing import Any, TypeVar

import fsspec

from heppr.errors import BadFileError, InputError
from heppr.io.faults import needing
from heppr.io.source import Source

RETRY_PAUSES = (0.25, 1.0, 3.0)
TIMEOUT_SECONDS = 30
_BATCH_BYTES = 2 << 20
_BATCH_REQUESTS = 32
_LASTING_STATUSES = (401, 403, 404, 410)
_LASTING_WORDS = ("no such file", "permission denied", "auth failed", "invalid address", "operation expired")

Result = TypeVar("Result")


class RemoteSource(Source):
    """Asks for several ranges at once, to hide the latency, and tries again after a passing fault."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._whole: bytes | None = None
        self._system, self._name = _connect(path)
        size = self._retried(self._system.size, self._name)
        if size is None:
            raise BadFileError(f"The server of {path} does not state the file's size. Download the file.")
        self.size = size

    def fetch(self, offset: int, count: int) -> bytes:
        return next(self.fetch_each([(offset, count)]))

    def fetch_each(self, ranges: Iterable[tuple[int, int]]) -> Iterator[bytes]:
        batch: list[tuple[int, int]] = []
        for offset, count in ranges:
            self.check_range(offset, count)
            batch.append((offset, offset + count))
            if len(batch) == _BATCH_REQUESTS or sum(stop - start for start, stop in batch) >= _BATCH_BYTES:
                yield from self._retried(self._request, batch)
                batch = []
        if batch:
            yield from self._retried(self._request, batch)

    def _request(self, batch: list[tuple[int, int]]) -> list[bytes]:
        if self._whole is not None:
            return [self._whole[start:stop] for start, stop in batch]
        starts, stops = map(list, zip(*batch, strict=True))
        answers = self._system.cat_ranges([self._name] * len(batch), starts, stops)
        for (start, stop), answer in zip(batch, answers, strict=True):
            if isinstance(answer, Exception):
                raise answer
            if len(answer) == self.size:
                # A server that knows no ranges sends the whole file for each.
                self._whole = answer
                return self._request(batch)
            if len(answer) != stop - start:
                raise OSError(f"the server sent {len(answer):,} bytes in place of {stop - start:,}")
        return answers

    def _retried(self, request: Callable[[Any], Result], argument: object) -> Result:
        pauses = iter(RETRY_PAUSES)
        while True:
            try:
                return request(argument)
            except Exception as error:
                # fsspec calls every failure of its first HTTP request a missing file.
                cause = error.__cause__ or error
                is_missing = isinstance(cause, FileNotFoundError) or getattr(cause, "status", None) == 404
                is_lasting = getattr(cause, "status", None) in _LASTING_STATUSES
                is_lasting |= any(word in str(cause).lower() for word in _LASTING_WORDS)
                if is_missing or is_lasting or (pause := next(pauses, None)) is None:
                    reason = "the server has no such file" if is_missing else str(cause).strip() or type(cause).__name__
                    raise BadFileError(f"Cannot reach {self.path}: {reason.rstrip('.')}.") from error
                time.sleep(pause)


def _connect(url: str) -> tuple[Any, str]:
    protocol = url.partition("://")[0].lower()
    options: dict[str, Any] = {}
    if protocol in ("http", "https"):
        with needing("http", "aiohttp requests"):
            timeout = import_module("aiohttp").ClientTimeout(sock_connect=TIMEOUT_SECONDS, sock_read=TIMEOUT_SECONDS)
        options = {"client_kwargs": {"timeout": timeout, "trust_env": True}}
    elif protocol == "root":
        with needing("xrootd", "fsspec-xrootd"):
            import_module("fsspec_xrootd")
        options = {"timeout": TIMEOUT_SECONDS}
    elif protocol not in fsspec.available_protocols():
        raise InputError(f"{url} has the unknown protocol {protocol!r}. Use https://, http:// or root://.")
    return fsspec.core.url_to_fs(url, **options)
