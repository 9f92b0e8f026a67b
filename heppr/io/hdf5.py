"""HDF5: a structured dataset, a group with a dataset for each column, or a DataFrame."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import h5py

from heppr.errors import BadFileError, InputError
from heppr.io.files import InputFile, is_url
from heppr.io.hdf5_pandas import frame_arrays, is_frame
from heppr.io.hdf5_storage import Storage, is_remote, other_files
from heppr.io.source import open_source
from heppr.io.stored_arrays import ArrayTable, StoredArray, Unreadable
from heppr.io.table import FileContents, InputTable, choose_tree


def open_table(file: InputFile) -> InputTable:
    """Open a dataset or a group."""
    with ExitStack() as resources:
        top = resources.enter_context(_opened(file.path))
        name = file.tree or ""
        if not name or (node := _descend(top, name, file.path)) is None:
            name = choose_tree(file, list(_tables(top)) or _broken_links(top), "dataset or group")
            node = _descend(top, name, file.path)
        storage = Storage(file.path, resources.enter_context(ExitStack()))
        table = ArrayTable(file.path, list(_arrays(node, name, storage)))
        table.name = name
        table.resources.push(resources.pop_all())
        return table


def list_contents(path: str) -> FileContents:
    """The structured datasets, and the groups that hold plain ones."""
    with _opened(path) as top:
        return FileContents(list(_tables(top)), [])


def dependencies(path: str) -> list[str]:
    """The files behind external links, virtual datasets and external storage."""
    with _opened(path) as top:
        return sorted(set(map(str, other_files(top, set()))) - {path})


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    # Whole stored chunks are read, so a cache of them would only cost memory.
    with open_source(path) as source, h5py.File(source if is_url(path) else path, "r", rdcc_nbytes=0) as top:
        yield top


def _child(group: Any, name: str) -> Any:
    """A group's member, or why the link of that name cannot be followed."""
    link = group.get(name, getlink=True)
    if isinstance(link, h5py.HardLink):
        return group[name]
    target = f"{link.filename}:{link.path}" if isinstance(link, h5py.ExternalLink) else link.path
    if isinstance(link, h5py.ExternalLink) and is_remote(group):
        return Unreadable(name, f"is a link to {target}. Copy both files to a disk")
    child = group.get(name)
    return Unreadable(name, f"is a link to {target}, which is gone", BadFileError) if child is None else child


def _descend(node: Any, name: str, path: str) -> Any:
    for part in filter(None, name.split("/")):
        if not isinstance(node, h5py.Group) or part not in list(node):
            return None
        if isinstance(node := _child(node, part), Unreadable):
            raise node.error(f"{part!r} in {path} {node.reason}.")
    return node


def _broken_links(top: Any) -> list[str]:
    return [name for name in top if isinstance(_child(top, name), Unreadable)][:1]


def _tables(group: Any, prefix: str = "", above: tuple[Any, ...] = ()) -> dict[str, None]:
    if is_frame(group):
        return {prefix.rstrip("/") or "/": None}
    names: dict[str, None] = {}
    for name in group:
        child = _child(group, name)
        # A table with a second name is listed once, under its own.
        is_alias = isinstance(group.get(name, getlink=True), h5py.SoftLink)
        if isinstance(child, h5py.Group) and not is_alias and child not in above:
            names |= _tables(child, f"{prefix}{name}/", (*above, group))
        elif isinstance(child, h5py.Dataset) and child.shape and not (is_alias and child.dtype.names):
            names[prefix + name if child.dtype.names else prefix.rstrip("/") or "/"] = None
    return names


def _arrays(node: Any, name: str, storage: Storage) -> Iterator[StoredArray | Unreadable]:
    if isinstance(node, h5py.Dataset):
        if not node.shape:
            raise InputError(f"{storage.path}:{name} is a single value, not a table.")
        yield _array("" if node.dtype.names else name.rstrip("/").rpartition("/")[2], node, storage)
    elif is_frame(node):
        yield from frame_arrays(node, storage)
    else:
        for member in node:
            if isinstance(child := _child(node, member), Unreadable):
                yield child
            elif isinstance(child, h5py.Dataset) and child.shape:
                yield _array(member, child, storage)


def _array(name: str, dataset: Any, storage: Storage) -> StoredArray:
    step = dataset.chunks[0] if dataset.chunks else 1
    return StoredArray(name, dataset.dtype, dataset.shape, partial(storage.rows, dataset), step)
