"""Opening a ROOT file with uproot, and finding its trees and histograms."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import uproot

from heppr.errors import BadFileError, InputError, suggest
from heppr.io.files import InputFile
from heppr.io.root.rntuple import RNTupleTable
from heppr.io.root.ttree import TTreeTable
from heppr.io.source import ByteSource, open_source
from heppr.io.table import FileContents, InputTable, StoredHistogram, choose_tree

_FOLDERS = ("TDirectory", "TDirectoryFile")
_TABLES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
_OTHER_FORMATS = {b"PAR1": ".parquet", b"ARROW1": ".feather", b"\x89HDF": ".h5", b"\x93NUMPY": ".npy"}
_HISTOGRAM = re.compile("TH1[CSILFD]")
_HEADER_BYTES = 100


def open_table(file: InputFile) -> InputTable:
    """Open a TTree or an RNTuple."""
    with ExitStack() as resources:
        source = resources.enter_context(open_source(file.path))
        top = _top_folder(source)
        name = (file.tree or "").strip("/")
        if not name or (key := _find_key(top, name)) is None:
            keys = dict(_walk(top))
            trees = [path for path, key in keys.items() if key.fClassName in _TABLES]
            name = choose_tree(file, trees or [path for path, key in keys.items() if key.fClassName == "TChain"])
            key = keys[name]
        if (kind := key.fClassName) == "TChain":
            raise InputError(
                f"{file.path}:{name} is a stored TChain, which only names other files. List those under `files:`."
            )
        if kind not in _TABLES:
            hint = "`heppr inspect` shows the file's trees."
            if _HISTOGRAM.fullmatch(kind):
                hint = f"For a stored histogram, give the sample as {{files: {file.path}, histogram: {name}}}."
            raise InputError(f"{file.path}:{name} is a {kind}, not a tree. {hint}")
        table = RNTupleTable(key.get(), source) if kind == "ROOT::RNTuple" else TTreeTable(key, source)
        table.name = name
        table.resources.push(resources.pop_all())
        return table


def list_contents(path: str) -> FileContents:
    """The trees and one-dimensional histograms, at their latest cycles."""
    with _opened(path) as top:
        return FileContents([name for name, key in _walk(top) if key.fClassName in _TABLES], _histograms(top))


def read_histogram(path: str, name: str) -> StoredHistogram:
    """Read a TH1. One without stored variances has Poisson ones, as in ROOT."""
    with _opened(path) as top:
        if (key := _find_key(top, name)) is None:
            known = _histograms(top)
            elsewhere = [other for other in known if PurePosixPath(other).name == PurePosixPath(name).name]
            hint = f" Did you mean {' or '.join(map(repr, elsewhere[:3]))}?" if elsewhere else suggest(name, known)
            raise InputError(f"{path} has no histogram {name!r}.{hint}")
        if not _HISTOGRAM.fullmatch(key.fClassName):
            raise InputError(f"{path}:{name} is a {key.fClassName}, not a one-dimensional histogram (TH1).")
        histogram = key.get()
        values = np.array(histogram.values(flow=True), np.float64)
        squares = np.array(histogram.member("fSumw2"), np.float64)
        edges = np.array(histogram.axis().edges(), np.float64)
        return StoredHistogram(edges, values, squares if len(squares) else abs(values), histogram.member("fEntries"))


def position_of(path: str, name: str) -> int | None:
    """Where an object's record is, whichever way its name is spelt."""
    with _opened(path) as top:
        key = _find_key(top, name)
        return None if key is None else key.fSeekKey


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    with open_source(path) as source:
        yield _top_folder(source)


def _top_folder(source: ByteSource) -> Any:
    """Open a file with uproot. Refuses one that uproot would read in part without a word."""
    header = source.read(_HEADER_BYTES)
    if not header.startswith(b"root"):
        if ending := next((ending for start, ending in _OTHER_FORMATS.items() if header.startswith(start)), None):
            raise InputError(f"{source.path} is not a ROOT file, and is read only if its name ends in {ending}.")
        raise BadFileError(
            f"{source.path} is not a ROOT file: it starts with {header[:12]!r}. "
            "Other formats are told by their endings, such as .parquet, .feather, .h5, .npz and .csv."
        )
    if len(header) < _HEADER_BYTES:
        raise BadFileError(f"{source.path} is cut off: it has only {source.size} bytes. Copy it again.")
    file = uproot.ReadOnlyFile(
        source,
        custom_classes=_own_classes(),
        object_cache=None,
        array_cache=None,
        use_threads=False,
        begin_chunk_size=min(source.size, 512),
    )
    if source.size < file.fEND:
        raise BadFileError(
            f"{source.path} is cut off: it has {source.size:,} of its {file.fEND:,} bytes. Copy it again."
        )
    # Closing writes the list of gaps. Bytes past the end are harmless only as what is left of deleted objects.
    if not file.fSeekFree or (source.size > file.fEND and _is_record(source, file.fEND)):
        raise BadFileError(
            f"{source.path} was not closed, so entries may be missing: the job that writes it crashed or still runs. "
            "Write it again, or recover it with `hadd`."
        )
    return file.root_directory


def _own_classes() -> dict[str, type]:
    """A copy of uproot's table of classes, for one file.

    For a version of a class that it does not know, uproot replaces its own model with one made from the file. In a
    shared table, a single damaged file would thus make sound ones unreadable.
    """
    classes = dict(uproot.classes)
    for name, model in classes.items():
        if issubclass(model, uproot.model.DispatchByVersion):
            bases = (_PassedOverIfUnknown, model) if name.startswith("TAtt") else (model,)
            classes[name] = type(model.__name__, bases, {"known_versions": dict(model.known_versions)})
    return classes


class _PassedOverIfUnknown:
    """For ROOT's drawing attributes, such as TAttMarker, which every tree has and new releases of ROOT change.

    To learn a new version, uproot would parse all of the file's class descriptions. That doubles the time to open it.
    """

    @classmethod
    def new_class(cls, file: Any, version: int) -> type:
        name, _ = uproot.model.classname_decode(cls.__name__)
        return type(uproot.model.classname_encode(name, version, unknown=True), (uproot.model.UnknownClassVersion,), {})


def _is_record(source: ByteSource, position: int) -> bool:
    """Whether a key starts here, which is told by its holding its own position."""
    source.seek(position)
    key = source.read(26).ljust(26, b"\0")
    length, version = struct.unpack_from(">ih", key)
    return length > 0 and struct.unpack_from(">q" if version > 1000 else ">i", key, 18)[0] == position


def _keys_in(folder: Any) -> list[Any]:
    """All keys of one of uproot's directories.

    Its public ``key`` takes a name such as ``pt/GeV`` for a path, so its private list is used while that exists.
    """
    if hasattr(folder, "_keys"):
        return folder._keys
    return [folder.key(name) for name in folder.keys(recursive=False) if "/" not in name]


def _latest_keys(folder: Any) -> dict[str, Any]:
    """The key of the latest cycle of every name in a directory."""
    latest: dict[str, Any] = {}
    for key in _keys_in(folder):
        if abs(key.fCycle) >= abs(latest.get(key.fName, key).fCycle):
            latest[key.fName] = key
    return latest


def _find_key(folder: Any, path: str) -> Any:
    """The key with this path, or None. Unless the path ends in a cycle, such as ``;1``, it is the latest."""
    path = path.lstrip("/")
    keys = {f"{key.fName};{abs(key.fCycle)}": key for key in _keys_in(folder)} | _latest_keys(folder)
    for name in (path, path.rstrip("/")):
        if name in keys:
            return keys[name]
    name, _, rest = path.partition("/")
    if name in keys and keys[name].fClassName in _FOLDERS:
        return _find_key(keys[name].get(), rest)
    return None


def _walk(folder: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The path and the latest key of everything in a directory and below it."""
    for name, key in _latest_keys(folder).items():
        yield prefix + name, key
        if key.fClassName in _FOLDERS:
            yield from _walk(key.get(), f"{prefix}{name}/")


def _histograms(top: Any) -> list[str]:
    return [name for name, key in _walk(top) if _HISTOGRAM.fullmatch(key.fClassName)]
