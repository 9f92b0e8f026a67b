"""HDF5: a structured dataset, a group with a dataset for each column, or a DataFrame in pandas' fixed format."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from itertools import count
from typing import Any

import h5py
import numpy as np

from heppr.columns import Array
from heppr.io.faults import needing
from heppr.io.files import InputFile, is_url
from heppr.io.hdf5_storage import other_files
from heppr.io.source import open_source
from heppr.io.stored_arrays import ArrayTable, StoredArray
from heppr.io.table import Contents, Table, choose_tree


def open_table(file: InputFile) -> Table:
    """Open a dataset or a group."""
    with ExitStack() as resources:
        top = resources.enter_context(_opened(file.path))
        name = file.tree if file.tree and file.tree in top else choose_tree(file, _tables(top), "dataset or group")
        table = ArrayTable(file.path, list(_arrays(top[name])))
        table.name = name
        table.resources.push(resources.pop_all())
        return table


def list_contents(path: str) -> Contents:
    """The structured datasets, and the groups that hold plain ones."""
    with _opened(path) as top:
        return Contents(list(_tables(top)), [])


def dependencies(path: str) -> list[str]:
    """The files behind external links, virtual datasets and external storage."""
    with _opened(path) as top:
        return sorted(set(map(str, other_files(top, set()))) - {path})


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    # Whole stored chunks are read, so a cache of them would only cost memory.
    with open_source(path) as source, h5py.File(source if is_url(path) else path, "r", rdcc_nbytes=0) as top:
        yield top


def _tables(top: Any) -> list[str]:
    names: dict[str, None] = {}

    def visit(name: str, node: Any) -> None:
        if isinstance(node, h5py.Dataset) and node.shape:
            names[name if node.dtype.names else name.rpartition("/")[0] or "/"] = None

    top.visititems(visit)
    return list(names)


def _arrays(node: Any) -> Iterator[StoredArray]:
    if isinstance(node, h5py.Dataset):
        yield _array("" if node.dtype.names else node.name.rpartition("/")[2], node)
    elif node.attrs.get("pandas_type") in (b"frame", "frame"):
        for index in count():
            if (values := node.get(f"block{index}_values")) is None:
                break
            # Text is pickled, and stored with one dimension.
            if values.ndim == 2 and "shape" not in values.attrs:
                yield _pandas_block(node[f"block{index}_items"][:].astype(bytes), values)
    else:
        for name, child in node.items():
            if isinstance(child, h5py.Dataset) and child.shape:
                yield _array(name, child)


def _array(name: str, dataset: Any) -> StoredArray:
    def rows(start: int, stop: int) -> Array:
        _load_filters(dataset)
        return dataset[start:stop]

    return StoredArray(name, dataset.dtype, dataset.shape, rows, dataset.chunks[0] if dataset.chunks else 1)


def _pandas_block(names: Array, dataset: Any) -> StoredArray:
    block = _array("", dataset)
    record = np.dtype([(name.decode(), dataset.dtype) for name in names])
    return StoredArray(
        "", record, dataset.shape[:1], lambda *range_: block.rows(*range_).view(record)[:, 0], block.step
    )


def _load_filters(dataset: Any) -> None:
    properties = dataset.id.get_create_plist()
    if not all(h5py.h5z.filter_avail(properties.get_filter(index)[0]) for index in range(properties.get_nfilters())):
        with needing("hdf5", "hdf5plugin"):
            import_module("hdf5plugin")
