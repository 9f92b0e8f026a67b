"""From the user's paths, globs and URLs to files."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from heppr.errors import InputError
from heppr.io.files import InputFile
from heppr.io.formats import has_trees
from heppr.io.identity import each_once
from heppr.io.urls import is_url, note_variable, shown

_ENDING_AND_TREE = re.compile(
    r"(.+\.(?:root|h5|hdf|np[yz]|parq|pq|feather|[ct]sv)[^/:]*):(?![\\/]{2})(.+)", re.IGNORECASE
)
_FILE_SCHEME = re.compile(r"file:(?://(?:localhost(?=/))?|(?=/))", re.IGNORECASE)


def find_files(patterns: Sequence[str], base: Path, tree: str | None) -> list[InputFile]:
    """Expand paths, globs, URLs and ``file.root:tree``, keeping their order and each table once.

    Relative paths start at ``base``. A missing plain path is returned, and fails when it is opened.
    """
    base, found = base.absolute(), []
    for pattern in patterns:
        where = _expand(pattern, base)
        where, own_tree = _split_url(where) if is_url(where) else _split_path(where, base)
        paths = [where] if is_url(where) else _matches(where, base)
        if not paths:
            raise InputError(f"No file matches {str(base / where)!r}. Check the pattern, or remove it.")
        files = [InputFile(path, own_tree or tree) for path in paths]
        if own_tree and (flat := next((file for file in files if not has_trees(file)), None)):
            raise InputError(f"{shown(flat.path)} holds one table and no trees. Remove ':{own_tree}'.")
        found += files
    return each_once(found)


def _expand(pattern: str, base: Path) -> str:
    def value(variable: re.Match[str]) -> str:
        if (text := os.environ.get(variable[1])) is None:
            raise InputError(f"The environment variable {variable[1]} in {shown(pattern)!r} is not set.")
        before, after = pattern[: variable.start()], pattern[variable.end() :]
        if is_url(os.path.expandvars(before)):
            # A token that was read from a file often ends with a line break.
            text = text.strip()
            if re.search(r"://[^/?]*$", before) and re.match(r"[^/?]*@", after):
                text = quote(text, safe="%:")
            note_variable(variable[1], text)
        return text

    if "\0" in pattern:
        raise InputError(f"{shown(pattern)!r} holds a null character, which no path can.")
    expanded = re.sub(r"\$\{(\w+)\}", value, pattern)
    if scheme := _FILE_SCHEME.match(expanded):
        path = expanded[scheme.end() :]
        expanded = path if os.path.lexists(base / path) else unquote(path)
    return os.path.expanduser(expanded)  # noqa: PTH111 (pathlib would fold the slashes of a URL)


def _split_url(url: str) -> tuple[str, str | None]:
    """The tree stands before the query, all of which belongs to the server."""
    server, path, query = re.split(r"(?<=[^:/])(/[^?]*|$)", url, maxsplit=1) if url[-1] != "/" else (url, "", "")
    parts = _ENDING_AND_TREE.fullmatch(path)
    return (server + parts[1] + query, parts[2]) if parts else (url, None)


def _split_path(path: str, base: Path) -> tuple[str, str | None]:
    if ":" not in path or os.path.lexists(base / path) or (_is_glob(path) and _matches(path, base)):
        return path, None
    if parts := _ENDING_AND_TREE.fullmatch(path):
        return parts[1], parts[2]
    file, _, tree = path.rpartition(":")
    return (file, tree or None) if any(Path(match).is_file() for match in _matches(file, base)) else (path, None)


def _is_glob(pattern: str) -> bool:
    return glob.escape(pattern) != pattern


def _matches(pattern: str, base: Path) -> list[str]:
    if os.path.lexists(base / pattern) or not _is_glob(pattern):
        return [str(base / pattern)]
    # With root_dir, brackets in the base folder's own name are not read as a pattern.
    matches = [base / name for name in glob.glob(pattern, root_dir=base, recursive=True)]  # noqa: PTH207
    return sorted(str(path) for path in matches if not path.is_dir())
