"""An input's name, and what is known of it without opening it."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heppr.io.urls import is_url, shown

__all__ = ["InputFile", "is_url", "size", "status_of"]

_REMOTE_SIZE = 1 << 30


@dataclass(frozen=True, repr=False)
class InputFile:
    """One table of entries. Its ``str`` and ``repr`` hold no secret, but its ``path`` may.

    Attributes
    ----------
    path
        An absolute path or a URL; with ``data``, only a label.
    tree
        The tree, or the HDF5 dataset or group. None stands for the file's only one.
    friends
        Tables with the same entries, whose columns are read as ``alias.branch``.
    data
        A dict of arrays, a DataFrame or an awkward array to read in place of a file.
    identity
        Columns that identify an event, beyond those with the usual names. A friend that has them must agree in them.
    """

    path: str
    tree: str | None = None
    friends: tuple[tuple[str, InputFile], ...] = ()
    data: Any = field(default=None, compare=False)
    identity: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{shown(self.path)}:{self.tree}" if self.tree else shown(self.path)

    def __repr__(self) -> str:
        return f"InputFile({shown(self.path)!r}, {self.tree!r}, {self.friends!r}, identity={self.identity!r})"


def status_of(path: str) -> os.stat_result | None:
    """What the file system says of a file; None for a URL or a missing file."""
    try:
        return None if is_url(path) else Path(path).stat()
    except OSError:
        return None


def size(file: InputFile) -> int:
    """The bytes of a file or of data in memory: a guess for a URL, and 0 for a missing file."""
    if file.data is not None:
        columns = (
            file.data.items() if isinstance(file.data, Mapping) or hasattr(file.data, "iloc") else [("", file.data)]
        )
        return sum(int(getattr(column, "nbytes", 0)) for _, column in columns)
    if is_url(file.path):
        return _REMOTE_SIZE
    status = status_of(file.path)
    return status.st_size if status else 0
