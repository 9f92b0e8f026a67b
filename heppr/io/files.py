"""Naming inputs: from the user's patterns to files, and what is known of a file without opening it."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heppr.errors import InputError

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_WITH_TREE = re.compile(r"(.+\.(?:root|h5|hdf5|hdf|npz)(?:\.\d+|\?[^:]*)?):(?![\\/]{2})(.+)", re.IGNORECASE)
_REMOTE_SIZE = 1 << 30


@dataclass(frozen=True)
class InputFile:
    """One table of entries.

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
    """

    path: str
    tree: str | None = None
    friends: tuple[tuple[str, InputFile], ...] = ()
    data: Any = field(default=None, compare=False, repr=False)


def is_url(path: str) -> bool:
    """Whether a path names a protocol, as ``root://`` and ``https://`` do."""
    return _URL.match(path) is not None


def find_files(patterns: Sequence[str], base: Path, tree: str | None) -> list[InputFile]:
    """Expand paths, globs, URLs and ``file.root:tree``, keeping their order and each file once.

    Relative paths start at ``base``. A missing plain path is returned, and fails when it is opened.
    """
    found: dict[object, InputFile] = {}
    for pattern in patterns:
        where, name = _expand(pattern), tree
        if (parts := _WITH_TREE.fullmatch(where)) and not os.path.lexists(base / where):
            where, name = parts.groups()
        for path in [where] if is_url(where) else _matches(where, base):
            status = _status(path)
            identity = (status.st_dev, status.st_ino) if status and status.st_ino else path
            found.setdefault((identity, name), InputFile(path, name))
    return list(found.values())


def _expand(pattern: str) -> str:
    def value(variable: re.Match[str]) -> str:
        if variable[1] not in os.environ:
            raise InputError(f"The environment variable {variable[1]} in {pattern!r} is not set.")
        return os.environ[variable[1]]

    if "\0" in pattern:
        raise InputError(f"{pattern!r} holds a null character, which no path can.")
    expanded = re.sub(r"\$\{(\w+)\}", value, pattern).removeprefix("file://")
    return os.path.expanduser(expanded)  # noqa: PTH111 (pathlib would fold the slashes of a URL)


def _matches(pattern: str, base: Path) -> list[str]:
    base = base.absolute()
    if os.path.lexists(base / pattern) or glob.escape(pattern) == pattern:
        return [str(base / pattern)]
    # With root_dir, brackets in the base folder's own name are not read as a pattern.
    matches = [base / name for name in glob.glob(pattern, root_dir=base, recursive=True)]  # noqa: PTH207
    if files := sorted(str(path) for path in matches if not path.is_dir()):
        return files
    raise InputError(f"No file matches {str(base / pattern)!r}. Check the pattern, or remove it.")


def _status(path: str) -> os.stat_result | None:
    try:
        return None if is_url(path) else Path(path).stat()
    except OSError:
        return None


def stamp(file: InputFile) -> str | None:
    """Text that changes whenever the file or a friend does, or None if that cannot be told."""
    status = _status(file.path) if file.data is None else None
    friends = [stamp(friend) for _, friend in file.friends]
    if status is None or None in friends:
        return None
    return "+".join([f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}", *map(str, friends)])


def size(file: InputFile) -> int:
    """The bytes of a file or of data in memory: a guess for a URL, and 0 for a missing file."""
    if file.data is not None:
        columns = (
            file.data.items() if isinstance(file.data, Mapping) or hasattr(file.data, "iloc") else [("", file.data)]
        )
        return sum(int(getattr(column, "nbytes", 0)) for _, column in columns)
    if is_url(file.path):
        return _REMOTE_SIZE
    status = _status(file.path)
    return status.st_size if status else 0
