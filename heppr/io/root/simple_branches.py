"""The commonest branch, one number for each entry, read from the tree's record in a twentieth of uproot's time."""

import struct
from collections.abc import Callable

import numpy as np

from heppr.io.root.baskets import Baskets
from heppr.io.root.layouts import LEAF_TYPES, Layout, leaf_type

NEW_CLASS = 0xFFFF_FFFF
HAS_LENGTH = 0x4000_0000
_VERSION = 13
_WORD = struct.Struct(">I")
_VERSIONED = struct.Struct(">Ih")
# fWriteBasket; then fMaxBaskets, fEntries and fTotBytes; then a leaf's fLen, fIsUnsigned and fLeafCount.
_WRITTEN = struct.Struct(">12xi8x")
_SIZES = struct.Struct(">4xI4xq8xq8x")
_LEAF = struct.Struct(">i9x?I")
# A length, a version, and a TObject that nothing refers to.
_BEFORE_NAME = 16


def branch_name(record: bytes, start: int) -> bytes:
    """The name of the TBranch that starts here. For an object of any other class the result means nothing."""
    name = _after_class(record, start) + _VERSIONED.size + _BEFORE_NAME
    return record[name + 1 : name + 1 + record[name]]


def simple_branch(record: bytes, start: int, class_at: Callable[[int], str]) -> tuple[Baskets, Layout] | None:
    """The branch that starts here, if it has one plain leaf and all its baskets have records of their own."""
    position = _after_class(record, start)
    if class_at(start) != "TBranch" or _VERSIONED.unpack_from(record, position)[1] != _VERSION:
        return None
    position = _after(record, _after(record, position + _VERSIONED.size))  # TNamed and TAttFill
    (written,) = _WRITTEN.unpack_from(record, position)
    position = _after(record, position + _WRITTEN.size)  # fIOFeatures
    capacity, entries, total_bytes = _SIZES.unpack_from(record, position)
    branches = position + _SIZES.size
    leaves = _after(record, branches)
    if _array_length(record, branches) or _array_length(record, leaves) != 1 or not 0 < written < capacity:
        return None
    if (dtype := _leaf_type(record, leaves + _BEFORE_NAME + 9, class_at)) is None:
        return None
    # After fBaskets come three arrays, each behind one byte.
    position = _after(record, _after(record, leaves))
    sizes = struct.unpack_from(f">{written}i", record, position + 1)
    edges = struct.unpack_from(f">{written + 1}q", record, position + 2 + 4 * capacity)
    positions = struct.unpack_from(f">{written}q", record, position + 3 + 12 * capacity)
    is_in_this_file = record[position + 3 + 20 * capacity] == 0
    if edges[-1] != entries or not all(positions) or not is_in_this_file:
        return None
    return Baskets(list(positions), list(sizes), list(edges), total_bytes / max(entries, 1)), Layout(dtype)


def _leaf_type(record: bytes, start: int, class_at: Callable[[int], str]) -> np.dtype[np.generic] | None:
    if not _WORD.unpack_from(record, start)[0] & HAS_LENGTH or (kind := class_at(start)) not in LEAF_TYPES:
        return None
    named = _after_class(record, start) + 2 * _VERSIONED.size
    members = _after(record, named)
    length, is_unsigned, counter = _LEAF.unpack_from(record, members)
    is_array = length != 1 or counter or b"[" in record[named + _BEFORE_NAME : members]
    return None if is_array else leaf_type(kind, is_unsigned)


def _array_length(record: bytes, start: int) -> int:
    """The length of a TObjArray without a name, or -1."""
    return -1 if record[start + _BEFORE_NAME] else int(_WORD.unpack_from(record, start + _BEFORE_NAME + 1)[0])


def _after_class(record: bytes, start: int) -> int:
    """Pass an object's length and its class, which is named in full only the first time."""
    is_new = _WORD.unpack_from(record, start + 4)[0] == NEW_CLASS
    return record.index(b"\0", start + 8) + 1 if is_new else start + 8


def _after(record: bytes, start: int) -> int:
    """Pass an object that starts with its length."""
    return start + 4 + (int(_WORD.unpack_from(record, start)[0]) & ~HAS_LENGTH)
