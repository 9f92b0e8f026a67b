"""What ``DataFrame.to_hdf`` writes, in the fixed and in the table format. Nothing is ever unpickled."""

import pickletools
from collections.abc import Iterator
from itertools import count
from typing import Any

import h5py
import numpy as np

from heppr.columns import Array
from heppr.io.arrays import from_numpy
from heppr.io.hdf5_storage import Storage
from heppr.io.stored_arrays import StoredArray, Unreadable, side_by_side_as_fields

_PICKLED = "is pickled, and loading it could run code. Write the DataFrame with format='table'"
_PICKLED_NONE = "N."
_TIME = "holds dates or times"


def is_frame(node: Any) -> bool:
    """Whether a group holds a DataFrame."""
    return _text(node, "pandas_type") in ("frame", "frame_table")


def frame_arrays(group: Any, storage: Storage) -> Iterator[StoredArray | Unreadable]:
    """The columns of a DataFrame."""
    return _fixed(group, storage) if _text(group, "pandas_type") == "frame" else _table(group, storage)


def _fixed(group: Any, storage: Storage) -> Iterator[StoredArray | Unreadable]:
    for index in count():
        if (values := group.get(f"block{index}_values")) is None:
            return
        if (items := group.get(f"block{index}_items")) is None:
            raise NotImplementedError("the DataFrame's columns have several levels of names. Give each one name")
        if items.dtype.hasobject:
            raise NotImplementedError("the DataFrame's column names are pickled. Make them all text")
        names = [name.decode() for name in storage.rows(items, 0, len(items)).astype(bytes)]
        if "shape" in values.attrs:
            # In place of a block without entries pandas stores one dummy value.
            yield StoredArray("", np.dtype([(name, float) for name in names]), (0,), lambda *_: np.empty(0))
        elif values.ndim != 2 or _is_time(_text(values, "value_type")):
            yield from (Unreadable(name, _PICKLED if values.ndim != 2 else _TIME) for name in names)
        else:
            yield side_by_side_as_fields(_block(values, storage), names)


def _block(values: Any, storage: Storage) -> StoredArray:
    # PyTables stores booleans as bit fields, which h5py gives as integers.
    dtype = np.dtype(bool) if values.id.get_type().get_class() == h5py.h5t.BITFIELD else values.dtype
    step = values.chunks[0] if values.chunks else 1
    return StoredArray("", dtype, values.shape, lambda *entries: storage.rows(values, *entries).view(dtype), step)


def _table(group: Any, storage: Storage) -> Iterator[StoredArray | Unreadable]:
    table = group["table"]
    fields: dict[str, tuple[np.dtype[Any], int]] = {}
    # pandas writes a word in the place of a missing text: one for the table, or since version 3.1 one for the column.
    usual_mark = b"" if _text(group, "nan_rep") == _PICKLED_NONE else _text(group, "nan_rep").encode()
    missing_marks = {}
    for field in table.dtype.names:
        stored, offset = table.dtype.fields[field]
        names = _pickled_names(table.attrs[f"{field}_kind"]) if field != "index" else [field]
        kind = _text(table, "index_kind" if field == "index" else f"{field}_dtype")
        item = np.dtype(bool) if kind == "bool" else stored.base
        for position, name in enumerate(names):
            if _is_time(kind):
                yield Unreadable(name, _TIME)
            elif _text(table, f"{field}_meta") == "category":
                yield _categorical(name, table, field, group.get(f"meta/{field}/meta/table"), storage)
            else:
                fields[name] = item, offset + position * item.itemsize
                if item.kind == "S":
                    missing_marks[name] = _text(table, f"{field}_nan_rep").encode() or usual_mark
    formats, offsets = [item for item, _ in fields.values()], [offset for _, offset in fields.values()]
    record = np.dtype({"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": table.dtype.itemsize})

    def rows(start: int, stop: int) -> Array:
        records = storage.rows(table, start, stop).view(record)
        for name, mark in missing_marks.items():
            records[name][records[name] == mark] = b""
        return records

    yield StoredArray("", record, table.shape, rows, table.chunks[0])


def _categorical(name: str, table: Any, field: str, categories: Any, storage: Storage) -> StoredArray:
    values = np.empty(0) if categories is None else storage.rows(categories, 0, len(categories))["values"]
    labels = np.asarray(from_numpy(values))

    def rows(start: int, stop: int) -> Array:
        codes = storage.rows(table, start, stop)[field].ravel()
        return np.ma.masked_array(labels[codes] if len(labels) else np.zeros(len(codes)), codes < 0)

    return StoredArray(name, labels.dtype, table.shape, rows, table.chunks[0])


def _pickled_names(pickled: bytes) -> list[str]:
    """The texts and numbers in a pickled list, taken from its opcodes without running any."""
    opcodes = list(pickletools.genops(bytes(pickled)))
    if any(opcode.name in ("GLOBAL", "STACK_GLOBAL", "TUPLE", "GET") for opcode, _, _ in opcodes):
        raise NotImplementedError("the DataFrame's column names are pickled objects. Make them all plain text")
    return [str(value) for opcode, value, _ in opcodes if value is not None and opcode.stack_after]


def _text(node: Any, attribute: str) -> str:
    value = node.attrs.get(attribute)
    return value.decode(errors="replace") if isinstance(value, bytes) else value if isinstance(value, str) else ""


def _is_time(kind: str) -> bool:
    return kind.startswith(("date", "timedelta"))
