"""The bytes of a file on a server. Failed requests are repeated, and a file that changes meanwhile is refused."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator
from email.utils import mktime_tz, parsedate_tz
from typing import TypeVar

from heppr.errors import BadFileError, HepprError, InputError
from heppr.io.servers import Version, connect
from heppr.io.source import ByteSource
from heppr.io.urls import is_pattern, shown, without_parts_of

RETRY_PAUSES = (0.25, 1.0, 3.0)
TIMEOUT_SECONDS = 15
LONGEST_WAIT_SECONDS = 120
_MOST_WAITS = 10
_BATCH_BYTES = 2 << 20
_BATCH_REQUESTS = 32
_LASTING_STATUSES = (400, 401, 403, 404, 410)
_LASTING_WORDS = ("no such file", "permission denied", "auth failed", "invalid address", "operation expired")

Result = TypeVar("Result")


def version_of(url: str) -> Version:
    """Ask a server for a file's size and its ETag or time."""
    return _retried(url, lambda: connect(url, TIMEOUT_SECONDS).version())


class RemoteSource(ByteSource):
    """Asks for several ranges at once, to hide the latency."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._whole: bytes | None = None
        self._server = _retried(path, lambda: connect(path, TIMEOUT_SECONDS))
        version = _retried(path, self._server.version)
        if version.size is None:
            raise BadFileError(f"The server of {shown(path)} does not state the file's size. Download the file.")
        self.size = version.size
        self._mark_by_host = {version.host: version.mark}

    def fetch(self, offset: int, count: int) -> bytes:
        return next(self.fetch_each([(offset, count)]))

    def fetch_each(self, ranges: Iterable[tuple[int, int]]) -> Iterator[bytes]:
        batch: list[tuple[int, int]] = []
        for offset, count in ranges:
            self.check_range(offset, count)
            batch.append((offset, offset + count))
            if len(batch) == _BATCH_REQUESTS or sum(stop - start for start, stop in batch) >= _BATCH_BYTES:
                yield from self._fetch_batch(batch)
                batch = []
        yield from self._fetch_batch(batch)

    def _fetch_batch(self, batch: list[tuple[int, int]]) -> list[bytes]:
        received = {(start, stop): b"" for start, stop in batch if start == stop}
        _retried(self.path, lambda: self._request([span for span in batch if span not in received], received))
        if self._whole is not None:
            return [self._whole[start:stop] for start, stop in batch]
        return [received[span] for span in batch]

    def _request(self, ranges: list[tuple[int, int]], received: dict[tuple[int, int], bytes]) -> None:
        """Add what arrives to ``received``, so that a busy server is not asked for it again, and raise any fault."""
        if self._whole is not None or not ranges:
            return
        faults: list[BaseException] = []
        for (start, stop), answer in zip(ranges, self._server.read(ranges), strict=True):
            if isinstance(answer, BaseException):
                faults.append(answer)
                continue
            self._check_unchanged(answer.version)
            if len(answer.data) == self.size:
                self._whole = answer.data
                return
            if len(answer.data) == stop - start:
                received[start, stop] = answer.data
            else:
                faults.append(OSError(f"the server sent {len(answer.data):,} bytes in place of {stop - start:,}"))
        if faults:
            raise max(faults, key=lambda fault: _asked_wait(fault) or 0)

    def _check_unchanged(self, version: Version) -> None:
        mark = self._mark_by_host.setdefault(version.host, version.mark)
        if version.size not in (None, self.size) or (mark and version.mark and mark != version.mark):
            # The file is sound, so skip_bad_files must not pass over it.
            raise InputError(f"{shown(self.path)} was replaced on its server while it was being read. Run again.")


def _retried(url: str, request: Callable[[], Result]) -> Result:
    pauses, waits, has_stalled = iter(RETRY_PAUSES), list[float](), False
    while True:
        try:
            return request()
        except (HepprError, ImportError, MemoryError):
            raise
        except Exception as error:
            reason, pause = _reason(error), None
            if (wait := _asked_wait(error)) is not None:
                waits.append(wait)
                reason += f", and it asks to wait {wait:.0f} s"
                pause = wait if sum(waits) <= LONGEST_WAIT_SECONDS and len(waits) <= _MOST_WAITS else None
            elif isinstance(error, TimeoutError):
                pause, has_stalled = None if has_stalled else 0, True
            elif not _is_lasting(error):
                pause = next(pauses, None)
        # Raised out here, the error has no link to the library's, which holds the whole URL.
        if pause is None and is_pattern(url):
            # skip_bad_files must not pass over all the files that the pattern stands for.
            raise InputError(
                f"Cannot reach {shown(url)}: {without_parts_of(url, reason)}. Wildcards in a URL are not expanded, "
                "so list the files one by one. `xrdfs SERVER ls FOLDER` shows those of an XRootD server."
            )
        if pause is None:
            raise BadFileError(f"Cannot reach {shown(url)}: {without_parts_of(url, reason)}.")
        time.sleep(pause)


def _is_lasting(error: Exception) -> bool:
    if isinstance(error, FileNotFoundError | PermissionError | ValueError):
        return True
    text = str(error).lower()
    return getattr(error, "status", None) in _LASTING_STATUSES or any(words in text for words in _LASTING_WORDS)


def _reason(error: Exception) -> str:
    status = getattr(error, "status", None)
    if isinstance(error, FileNotFoundError) or status == 404:
        return "the server has no such file"
    if isinstance(error, TimeoutError):
        return f"the server was silent for {TIMEOUT_SECONDS} s"
    if status:
        return f"{status} {getattr(error, 'message', '')}".strip()
    return str(error).strip().rstrip(".") or type(error).__name__


def _asked_wait(error: BaseException) -> float | None:
    """The seconds of a ``Retry-After`` header, which may also be a date."""
    text = (getattr(error, "headers", None) or {}).get("Retry-After", "").strip()
    if getattr(error, "status", None) in (401, 404, 410):
        return None
    if text.isdecimal():
        return float(text)
    date = parsedate_tz(text)
    return max(mktime_tz(date) - time.time(), 0) if date else None
