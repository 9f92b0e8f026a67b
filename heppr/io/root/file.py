"""Opening a ROOT file, and finding its trees and histograms."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import PurePosixPath

import numpy as np

from heppr.errors import BadFileError, InputError, suggest
from heppr.io.files import InputFile
from heppr.io.root.directory import Directory
from heppr.io.root.ttree import TTreeTable
from heppr.io.source import Source, open_source
from heppr.io.table import Contents, StoredHistogram, Table, choose_tree

_TABLES = ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")
_OTHER_FORMATS = {b"PAR1": ".parquet", b"ARROW1": ".feather", b"\x89HDF": ".h5", b"\x93NUMPY": ".npy"}
_HISTOGRAM = re.compile("TH1[CSILFD]")


def open_table(file: InputFile) -> Table:
    """Open a TTree or an RNTuple."""
    with ExitStack() as resources:
        directory = resources.enter_context(_opened(file.path))
        name = (file.tree or "").strip("/")
        if not name or (key := directory.key(name)) is None:
            classes = directory.classes()
            trees = [path for path, kind in classes.items() if kind in _TABLES]
            name = choose_tree(file, trees or [path for path, kind in classes.items() if kind == "TChain"])
            key = directory.key(name)
        assert key is not None
        if (kind := key.kind) == "TChain":
            raise InputError(
                f"{file.path}:{name} is a stored TChain, which only names other files. List those under `files:`."
            )
        if kind not in _TABLES:
            hint = "`heppr inspect` shows the file's trees."
            if _HISTOGRAM.fullmatch(kind):
                hint = f"For a stored histogram, give the sample as {{files: {file.path}, histogram: {name}}}."
            raise InputError(f"{file.path}:{name} is a {kind}, not a tree. {hint}")
        table: Table
        if kind == "ROOT::RNTuple":
            from heppr.io.root.rntuple import RNTupleTable

            table = RNTupleTable(directory.load(key), directory.source)
        else:
            table = TTreeTable(directory, key)
        table.name = name
        table.resources.push(resources.pop_all())
        return table


def list_contents(path: str) -> Contents:
    """The trees and one-dimensional histograms, each at its latest cycle."""
    with _opened(path) as directory:
        classes = directory.classes()
    return Contents([name for name, kind in classes.items() if kind in _TABLES], _histograms(classes))


def read_histogram(path: str, name: str) -> StoredHistogram:
    """Read a TH1. One without stored variances has Poisson ones, as in ROOT."""
    with _opened(path) as directory:
        if (key := directory.key(name)) is None:
            known = _histograms(directory.classes())
            elsewhere = [other for other in known if PurePosixPath(other).name == PurePosixPath(name).name]
            hint = f" Did you mean {' or '.join(map(repr, elsewhere[:3]))}?" if elsewhere else suggest(name, known)
            raise InputError(f"{path} has no histogram {name!r}.{hint}")
        if not _HISTOGRAM.fullmatch(key.kind):
            raise InputError(f"{path}:{name} is a {key.kind}, not a one-dimensional histogram (TH1).")
        histogram = directory.load(key)
        values = np.array(histogram.values(flow=True), np.float64)
        squares = np.array(histogram.member("fSumw2"), np.float64)
        edges = np.array(histogram.axis().edges(), np.float64)
        return StoredHistogram(edges, values, squares if len(squares) else abs(values), histogram.member("fEntries"))


def position_of(path: str, name: str) -> int | None:
    """Where an object's record is, whichever way its name is spelt."""
    with _opened(path) as directory:
        return key.position if (key := directory.key(name)) else None


@contextmanager
def _opened(path: str) -> Iterator[Directory]:
    with open_source(path) as source:
        yield Directory(source, _top_folder(source))


def _top_folder(source: Source) -> int:
    """Where the top folder's record is. Refuses a file that would be read in part without a word."""
    header = source.read(64)
    if not header.startswith(b"root"):
        if ending := next((ending for start, ending in _OTHER_FORMATS.items() if header.startswith(start)), None):
            raise InputError(f"{source.path} is not a ROOT file, and is read only if its name ends in {ending}.")
        raise BadFileError(
            f"{source.path} is not a ROOT file: it starts with {header[:12]!r}. "
            "Other formats are told by their endings, such as .parquet, .feather, .h5, .npz and .csv."
        )
    if len(header) < 64:
        raise BadFileError(f"{source.path} is cut off: it has only {source.size} bytes. Copy it again.")
    is_large = int.from_bytes(header[4:8]) >= 1_000_000
    begin, end, gaps, name_bytes = struct.unpack_from(">iqq8xi" if is_large else ">iii8xi", header, 8)
    if source.size < end:
        raise BadFileError(f"{source.path} is cut off: it has {source.size:,} of its {end:,} bytes. Copy it again.")
    # Closing writes the list of gaps. Bytes past the end are harmless only as what is left of deleted objects.
    if not gaps or (source.size > end and _is_record(source, end)):
        raise BadFileError(
            f"{source.path} was not closed, so entries may be missing: the job that writes it crashed or still runs. "
            "Write it again, or recover it with `hadd`."
        )
    return begin + name_bytes


def _is_record(source: Source, position: int) -> bool:
    """Whether a key starts here, which is told by its holding its own position."""
    source.seek(position)
    key = source.read(26).ljust(26, b"\0")
    length, version = struct.unpack_from(">ih", key)
    return length > 0 and struct.unpack_from(">q" if version > 1000 else ">i", key, 18)[0] == position


def _histograms(classes: dict[str, str]) -> list[str]:
    return [name for name, kind in classes.items() if _HISTOGRAM.fullmatch(kind)]
