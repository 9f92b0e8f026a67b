"""Where an HDF5 dataset's values are stored. The library gives a fill value, without a word, for any that are not."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from math import ceil, prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from heppr.columns import Array
from heppr.errors import BadFileError, InputError
from heppr.io.faults import blaming, needing
from heppr.io.source import LocalSource

_DEEPEST = 32


def other_files(node: Any, seen: set[tuple[Path, str]]) -> Iterator[Path]:
    """The files that a group's links or a dataset's values lie in, whether they exist or not."""
    if isinstance(node, h5py.Group):
        links: list[tuple[str, Any]] = []
        node.visititems_links(lambda name, link: links.append((name, link)))
        for name, link in links:
            if isinstance(link, h5py.ExternalLink):
                yield from _follow(_locate(link.filename, node, "HDF5_EXT_PREFIX"), link.path, seen)
            elif isinstance(link, h5py.SoftLink) and node.name != "/":
                yield from _follow(Path(node.file.filename), link.path, seen)
            elif isinstance(child := node.get(name), h5py.Dataset):
                yield from other_files(child, seen)
    elif isinstance(node, h5py.Dataset):
        for name, _, _ in node.external or ():
            yield _locate(name, node, "HDF5_EXTFILE_PREFIX")
        if node.is_virtual:
            for mapping in node.virtual_sources():
                yield from _follow(*_source_of(mapping, node), seen)


def _follow(path: Path, name: str, seen: set[tuple[Path, str]]) -> Iterator[Path]:
    if (path, name) not in seen:
        seen.add((path, name))
        yield path
        if h5py.is_hdf5(path):
            with h5py.File(path, "r") as top:
                yield from other_files(top.get(name), seen)


def _locate(name: str, node: Any, variable: str) -> Path:
    """The file that HDF5 opens for a name written in a node's file, or else the place where it is missed."""
    own, given = Path(node.file.filename).absolute(), Path(name)
    if given.is_absolute() and given.exists():
        return given
    prefixes = os.getenv(variable, "").replace("${ORIGIN}", str(own.parent)).split(os.pathsep)
    folders = [*map(Path, filter(None, prefixes)), own.parent, Path.cwd(), own.resolve().parent]
    candidates = (folder / (given.name if given.is_absolute() else given) for folder in folders)
    return next((path.absolute() for path in candidates if path.exists()), own.parent / given)


def _source_of(mapping: Any, dataset: Any) -> tuple[Path, str]:
    file, name = mapping.file_name.replace("%%", "%"), mapping.dset_name.replace("%%", "%")
    return Path(dataset.file.filename) if file == "." else _locate(file, dataset, "HDF5_VDS_PREFIX"), name


def is_remote(node: Any) -> bool:
    """Whether a node's file was opened from a server, so that no file beside it can be."""
    return bool(node.file.driver == "fileobj")


class Storage:
    """Reads the datasets of the file at ``path``, once it has seen that all their values are there."""

    def __init__(self, path: str, resources: ExitStack) -> None:
        self.path, self._resources = path, resources
        self._checked: set[Any] = set()
        self._sources: dict[Path, Any] = {}

    def rows(self, dataset: Any, start: int, stop: int) -> Array:
        """A range of a dataset's first dimension."""
        self._check(dataset)
        if dataset.external:
            return _external_rows(dataset, start, stop)
        if dataset.id.get_type().detect_class(h5py.h5t.BITFIELD) and not dataset.dtype.hasobject:
            return _unconverted_rows(dataset, start, stop)
        return dataset[start:stop]

    def _check(self, dataset: Any, depth: int = 0) -> None:
        if dataset in self._checked or not dataset.size:
            return
        if is_remote(dataset) and (dataset.is_virtual or dataset.external):
            raise InputError(f"{self.path} keeps {dataset.name} in other files. Copy them all to a disk.")
        _load_filters(dataset)
        if dataset.is_virtual:
            is_whole = self._check_sources(dataset, depth) >= dataset.size
        elif dataset.chunks:
            chunks = prod(ceil(size / step) for size, step in zip(dataset.shape, dataset.chunks, strict=True))
            is_whole = dataset.id.get_num_chunks() >= chunks
        else:
            is_whole = dataset.id.get_storage_size() > 0
        # A fill value such as NaN or -999 is the writer's own mark for what is missing.
        if not is_whole and (dataset.dtype.hasobject or not any(np.asarray(dataset.fillvalue).tobytes())):
            where = f"{dataset.name} in {dataset.file.filename}" if depth else dataset.name
            raise BadFileError(
                f"{self.path}: part of {where} was never written, and would read as zeros. "
                "Write it again, or cut the dataset to the entries that it holds."
            )
        self._checked.add(dataset)

    def _check_sources(self, dataset: Any, depth: int) -> int:
        """Check what a virtual dataset is made of, and count the values that it takes from there."""
        if depth > _DEEPEST:
            raise BadFileError(f"{self.path}: the virtual dataset {dataset.name} is its own source.")
        covered, irregular = dataset.id.get_space(), 0
        covered.select_none()
        for mapping in dataset.virtual_sources():
            target, (path, name) = mapping.vspace, _source_of(mapping, dataset)
            if target.get_select_type() == h5py.h5s.SEL_HYPERSLABS and target.is_regular_hyperslab():
                start, stride, count, block = target.get_regular_hyperslab()
                if h5py.h5s.UNLIMITED in (*count, *block):
                    raise NotImplementedError(f"{dataset.name} grows with its sources. List those under `files:`")
                covered.select_hyperslab(start, count, stride, block, h5py.h5s.SELECT_OR)
            else:
                irregular += target.get_select_npoints()
            origin = f"{self.path}: the virtual dataset {dataset.name} takes values from {path}"
            if not path.exists():
                raise BadFileError(f"{origin}, which does not exist.")
            if not isinstance(source := self._open(path).get(name), h5py.Dataset):
                raise BadFileError(f"{origin}, which has no dataset {name!r}.")
            if not _fits(mapping, source):
                raise BadFileError(f"{origin}, where {name!r} now has the shape {source.shape}. Make it again.")
            self._check(source, depth + 1)
        return int(covered.get_select_npoints() + irregular)

    def _open(self, path: Path) -> Any:
        # Sources stay open, since HDF5 takes one that it cannot open later, for any reason, as empty.
        if path not in self._sources:
            with blaming(str(path)):
                self._sources[path] = self._resources.enter_context(h5py.File(path, "r"))
        return self._sources[path]


def _fits(mapping: Any, source: Any) -> bool:
    if mapping.src_space.get_select_type() == h5py.h5s.SEL_ALL:
        return bool(source.size == mapping.vspace.get_select_npoints())
    if not mapping.vspace.get_select_npoints():
        return True
    _, last = mapping.src_space.get_select_bounds()
    return len(last) == source.ndim and all(index < size for index, size in zip(last, source.shape, strict=True))


def _external_rows(dataset: Any, start: int, stop: int) -> Array:
    """Read raw files here, since HDF5 seeks them in the working folder, and pads a short one with zeros."""
    row_bytes = dataset.dtype.itemsize * prod(dataset.shape[1:])
    first, last, parts = start * row_bytes, stop * row_bytes, []
    for name, offset, size in dataset.external:
        if (count := min(last, size) - max(first, 0)) > 0:
            path = str(_locate(name, dataset, "HDF5_EXTFILE_PREFIX"))
            with blaming(path), LocalSource(path) as source:
                parts.append(source.fetch(offset + max(first, 0), count))
        first, last = first - size, last - size
    return np.frombuffer(b"".join(parts), dataset.dtype).reshape(stop - start, *dataset.shape[1:])


def _unconverted_rows(dataset: Any, start: int, stop: int) -> Array:
    """Read the bytes as they are stored, since HDF5 cannot convert the bit fields that PyTables makes of booleans."""
    rows, chosen = np.empty((stop - start, *dataset.shape[1:]), dataset.dtype), dataset.id.get_space()
    chosen.select_hyperslab((start,) + (0,) * (dataset.ndim - 1), (stop - start, *dataset.shape[1:]))
    dataset.id.read(h5py.h5s.create_simple((stop - start, *dataset.shape[1:])), chosen, rows, dataset.id.get_type())
    return rows


def _load_filters(dataset: Any) -> None:
    properties = dataset.id.get_create_plist()
    for index in range(properties.get_nfilters()):
        code, _, _, name = properties.get_filter(index)
        if not h5py.h5z.filter_avail(code):
            with needing("hdf5", "hdf5plugin"):
                import_module("hdf5plugin")
        if not h5py.h5z.filter_avail(code):
            raise NotImplementedError(f"h5py lacks its compression, {name.decode(errors='replace') or code}")
