"""The work of a run that has not finished: kept on disk so that the next goes on from it, and so out of memory."""

from __future__ import annotations

import shutil
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from heppr.errors import OutputError
from heppr.fill.requests import Record
from heppr.store import archive, formats
from heppr.store.keys import Key
from heppr.store.records import Stored

FOLDER = ".heppr-work"

_UNFINISHED = "unfinished.npz"
_OBSERVED_MARK = "observed"
_SECONDS_BETWEEN_WRITES = 3.0
_MOST_HELD = 48 << 20

Unfinished = dict[str, tuple[Record, list[list[Any]]]]
"""By request: the sums over part of a sample, and the state of each file with the entries that they hold."""


def has_observed(output: Path) -> bool:
    """Return whether a folder holds unfinished work of a job with observed data."""
    return (output / FOLDER / _OBSERVED_MARK).exists()


def discard(output: Path) -> None:
    """Remove a folder's unfinished work."""
    shutil.rmtree(output / FOLDER, ignore_errors=True)


class Journal:
    """Saves finished records and partial sums, so that a run can resume. Without a folder it keeps nothing.

    Attributes
    ----------
    found, found_unfinished
        What earlier runs left.
    unfinished
        Asked for the sums that are being filled.
    """

    def __init__(self, output: Path | None, *, fresh: bool = False, has_observed: bool = False) -> None:
        self._has_observed = has_observed
        self._folder = output and output / FOLDER
        self._pending: list[tuple[Key, Stored]] = []
        self._held, self._due = 0, time.monotonic() + _SECONDS_BETWEEN_WRITES
        self._lock = threading.Lock()
        self.found: list[tuple[Key, Stored]] = []
        self.found_unfinished: Unfinished = {}
        self.unfinished: Callable[[], Unfinished] = dict
        if fresh:
            self.discard()
        paths = self._folder.glob("*.npz") if self._folder else ()
        for path in sorted(paths, key=lambda path: path.stat().st_mtime_ns):
            with suppress(*archive.DAMAGE):
                opened = archive.Archive(path, held=path.name == _UNFINISHED)
                if path.name != _UNFINISHED:
                    self.found += formats.stored_in(opened)
                    continue
                for entry in opened.index["records"]:
                    self.found_unfinished[entry["name"]] = opened.record(entry["arrays"]), entry["spans"]

    @property
    def has_folder(self) -> bool:
        """Whether records may go to the disk."""
        return self._folder is not None

    @property
    def is_in_a_pass(self) -> bool:
        """Whether a pass has begun and not ended."""
        return self.unfinished is not dict

    def add(self, key: Key, stored: Stored) -> None:
        """Note a finished record. Once it is written, it is read back only where it is needed."""
        if self._folder:
            with self._lock:
                self._pending.append((key, stored))
                self._held += sum(values.nbytes for values in stored.record.values())

    def write_if_due(self) -> None:
        """Write what is new, if enough time has passed or it takes much memory."""
        if time.monotonic() > self._due or self._held > _MOST_HELD:
            self.write()

    def write(self) -> None:
        """Write what is new."""
        with self._lock:
            start = time.monotonic()
            pending, unfinished = self._pending, self.unfinished() if self._folder else {}
            if pending:
                described = [(formats.describe(key, stored), stored.record) for key, stored in pending]
                opened = archive.Archive(self._write(f"{uuid4().hex}.npz", described), held=False, verify=False)
                for (_, stored), (_, written) in zip(pending, formats.stored_in(opened), strict=True):
                    stored.record = written.record
            if unfinished:
                self._write(
                    _UNFINISHED, [({"name": n, "spans": spans}, record) for n, (record, spans) in unfinished.items()]
                )
            self._pending, self._held, now = [], 0, time.monotonic()
            self._due = now + max(_SECONDS_BETWEEN_WRITES, min(10 * (now - start), 20))

    def keep(self) -> None:
        """Write what a failed run has finished, as far as another could use it."""
        self._pending = [(key, stored) for key, stored in self._pending if stored.fingerprint]
        if self.unfinished() or any(key.sample for key, _ in self._pending):
            with suppress(OutputError):
                self.write()

    def _write(self, name: str, records: list[tuple[dict[str, Any], Record]]) -> Path:
        assert self._folder is not None
        try:
            self._folder.mkdir(exist_ok=True)
            if self._has_observed:
                (self._folder / _OBSERVED_MARK).touch()
            archive.write(self._folder / "writing", {}, records)
            return (self._folder / "writing").replace(self._folder / name)
        except OSError as error:
            raise OutputError(
                f"Cannot write the output to {self._folder.parent}: {error.strerror or error}."
            ) from error

    def discard(self) -> None:
        """Remove all of it."""
        if self._folder:
            discard(self._folder.parent)
