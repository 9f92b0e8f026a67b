"""A file's bytes, from the disk or from a server."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from heppr.errors import BadFileError
from heppr.io.urls import is_url, shown


class ByteSource(io.RawIOBase):
    """Reads by position, which also serves libraries as a file object."""

    path: str
    size: int
    _position = 0

    def fetch(self, offset: int, count: int) -> bytes:
        """Exactly ``count`` bytes."""
        raise NotImplementedError

    def fetch_each(self, ranges: Iterable[tuple[int, int]]) -> Iterator[bytes]:
        """The bytes of each offset and count in turn."""
        return (self.fetch(offset, count) for offset, count in ranges)

    def check_range(self, offset: int, count: int) -> None:
        """Refuse what a corrupt position or length asks for."""
        if offset < 0 or not 0 <= count <= self.size - offset:
            raise EOFError("a record lies beyond the end of the file")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = int(offset) + (0, self._position, self.size)[whence]
        return self._position

    def read(self, size: int = -1) -> bytes:
        left = self.size - self._position
        count = left if size < 0 else min(int(size), left)
        data = self.fetch(self._position, count) if count > 0 else b""
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        memoryview(buffer).cast("B")[: len(data)] = data
        return len(data)

    def __repr__(self) -> str:
        return shown(self.path)


class LocalSource(ByteSource):
    """A file on a mounted disk. It is not mapped, since mapped pages count against a batch slot's memory."""

    _file: io.FileIO | None = None

    def __init__(self, path: str) -> None:
        self.path = path
        if Path(path).is_fifo():
            raise BadFileError(f"{path} is a pipe, which cannot be read twice. Save its contents to a file.")
        self._file = io.FileIO(path)
        self.size = os.fstat(self._file.fileno()).st_size

    def fetch(self, offset: int, count: int) -> bytes:
        assert self._file is not None
        self.check_range(offset, count)
        if hasattr(os, "pread"):
            data = os.pread(self._file.fileno(), count, offset)
        else:
            self._file.seek(offset)
            data = self._file.read(count)
        if len(data) != count:
            raise EOFError("it was cut off while being read")
        return data

    def close(self) -> None:
        if self._file:
            self._file.close()
        super().close()


def open_source(path: str) -> ByteSource:
    """Open a path or a URL."""
    source: ByteSource
    if is_url(path):
        from heppr.io.remote import RemoteSource

        source = RemoteSource(path)
    else:
        source = LocalSource(path)
    if not source.size:
        source.close()
        raise BadFileError(f"{shown(path)} is empty: it has no bytes.")
    return source
