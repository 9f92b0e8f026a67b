"""How the entries of a branch are laid out in its baskets, for the branches whose baskets are decoded here."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import uproot

from heppr.columns import Array, Column
from heppr.io.arrays import from_numpy
from heppr.io.literals import retry_if_disturbed
from heppr.io.root.basket_index import Baskets, baskets_of
from heppr.io.root.packing import packing
from heppr.remember import cached_property

TEXT = np.dtype("S1")
_LEAF_TYPES = {
    "TLeafO": "?",
    "TLeafB": "i1",
    "TLeafS": ">i2",
    "TLeafI": ">i4",
    "TLeafG": ">i8",
    "TLeafL": ">i8",
    "TLeafF": ">f4",
    "TLeafD": ">f8",
}
_PACKED_LEAVES = ("TLeafD32", "TLeafF16")
_DIMENSION = re.compile(r"\[([^][,]+)\]")
_VECTOR_HEADER_BYTES = 10
_VECTOR = re.compile(r"vector<([\w ]+)>")
_ELEMENTS = {
    "bool": "?",
    "char": "i1",
    "unsigned char": "u1",
    "short": ">i2",
    "unsigned short": ">u2",
    "int": ">i4",
    "unsigned int": ">u4",
    "long": ">i8",
    "unsigned long": ">u8",
    "float": ">f4",
    "double": ">f8",
}
# ROOT's codes for the type of a class's member. An array adds 20 to its items' code, and a pointer to an array 40.
_DOUBLE32, _STATUS_BITS, _FLOAT16, _ARRAY, _POINTER = 9, 15, 19, 20, 40
# ROOT's codes for the branch of a split collection, and for the branches of its members.
_COLLECTIONS, _COLLECTION_MEMBERS = (3, 4), (31, 41)


class CountingLeaf(NamedTuple):
    """The leaf that holds the lengths of a branch's lists: its name, and a way to its baskets and layout."""

    name: str
    find: Callable[[], tuple[Baskets, BranchLayout] | None]


@dataclass(frozen=True)
class BranchLayout:
    """An entry is one item of ``dtype`` or, with ``header_bytes`` not None, a header and a list of them.

    Attributes
    ----------
    convert
        Makes values of stored items, if they differ.
    leaves
        For text and for a leaf list whose entries vary in size: all the branch's leaves, of which this is ``name``.
    """

    dtype: np.dtype[Any]
    header_bytes: int | None = None
    convert: Callable[[Array], Array] | None = None
    counter: CountingLeaf | None = None
    name: str = ""
    leaves: tuple[BranchLayout, ...] = ()

    @cached_property
    def is_flat(self) -> bool:
        """Whether all entries have one size."""
        return self.header_bytes is None and not self.leaves

    @cached_property
    def is_number(self) -> bool:
        """Whether an entry is one number, stored as it is."""
        return self.is_flat and self.convert is None and not self.dtype.shape

    @cached_property
    def kind(self) -> str:
        """The type of the column, as ``InputTable.types`` gives it."""
        if self.dtype == TEXT:
            return "string"
        empty = np.empty(0, self.dtype)
        empty = self.convert(empty) if self.convert else empty
        depth = empty.ndim - 1 if self.header_bytes is None else empty.ndim
        return empty.dtype.name + "[]" * depth

    def values(self, stored: Array) -> Column:
        """The column that stored items stand for."""
        values = self.convert(stored) if self.convert else stored
        return values if values.ndim == 1 else from_numpy(values)


def layouts_of(branch: Any) -> list[BranchLayout]:
    """A layout for each leaf of a branch, or none if the branch is left to uproot."""
    leaves = list(branch.member("fLeaves"))
    if not leaves or any(leaf.classname not in (*_LEAF_TYPES, *_PACKED_LEAVES, "TLeafC") for leaf in leaves):
        layout = _member_layout(branch, leaves[0]) if len(leaves) == 1 else None
        return [layout] if layout else []
    layouts = tuple(map(_leaf_layout, leaves))
    if len(layouts) == 1 and layouts[0].dtype != TEXT:
        return list(layouts)
    if any(layout.counter or layout.dtype == TEXT for layout in layouts):
        return [replace(layout, leaves=layouts) for layout in layouts]
    record = np.dtype([(str(index), layout.dtype) for index, layout in enumerate(layouts)])
    return [_field_layout(record, str(index), layout) for index, layout in enumerate(layouts)]


def interpretation_of(branch: Any) -> Any:
    """How uproot would read a branch. It parses the sizes of arrays as Python, and then keeps the answer."""
    return retry_if_disturbed(lambda: branch.interpretation)


def _vector_layout(class_name: str) -> BranchLayout | None:
    """The layout of a whole object, if it is a vector of numbers."""
    vector = _VECTOR.fullmatch(class_name)
    return (
        BranchLayout(np.dtype(_ELEMENTS[vector[1]]), _VECTOR_HEADER_BYTES)
        if vector and vector[1] in _ELEMENTS
        else None
    )


def _counter(branch: Any, name: str = "") -> CountingLeaf:
    return CountingLeaf(name, partial(_counting, branch, name))


def _counting(branch: Any, name: str) -> tuple[Baskets, BranchLayout] | None:
    if branch.member("fType", none_if_missing=True) in _COLLECTIONS:
        return baskets_of(branch), BranchLayout(np.dtype(">i4"))
    return next(((baskets_of(branch), layout) for layout in layouts_of(branch) if layout.name == name), None)


def _leaf_type(kind: str, is_unsigned: bool) -> np.dtype[Any]:
    """The stored type of one of ``_LEAF_TYPES``."""
    return np.dtype(_LEAF_TYPES[kind].replace("i", "u") if is_unsigned else _LEAF_TYPES[kind])


def _field_layout(record: np.dtype[Any], field: str, leaf: BranchLayout) -> BranchLayout:
    def convert(records: Array) -> Array:
        return leaf.convert(records[field]) if leaf.convert else records[field]

    return BranchLayout(record, convert=convert, name=leaf.name)


def _leaf_layout(leaf: Any) -> BranchLayout:
    name, title = leaf.member("fName"), leaf.member("fTitle")
    if leaf.classname == "TLeafC":
        return BranchLayout(TEXT, name=name)
    convert = None
    if leaf.classname in _PACKED_LEAVES:
        item, convert = packing(title, leaf.classname == "TLeafD32")
    else:
        item = _leaf_type(leaf.classname, leaf.member("fIsUnsigned"))
    dtype = np.dtype((item, _shape(leaf)))
    if (count := leaf.member("fLeafCount")) is None:
        if any(size.strip().isidentifier() for size in dimensions_of(leaf)):
            raise ValueError(f"the leaf that counts {title} is not found")
        return BranchLayout(dtype, None, convert, name=name)
    owner = count.parent
    while owner.is_instance("TLeaf"):
        owner = owner.parent
    return BranchLayout(dtype, 0, convert, _counter(owner, count.member("fName")), name)


def dimensions_of(leaf: Any) -> list[str]:
    """The sizes in a leaf's title. uproot lets a name hold brackets, as in ``mass [GeV]``, and those are none."""
    name, title = leaf.member("fName"), leaf.member("fTitle")
    if leaf.classname not in _LEAF_TYPES:
        return _DIMENSION.findall(title)
    # It names a counter after its list.
    return _DIMENSION.findall(title.removeprefix(name).replace(f"[n{name}]", "[n]"))


def _shape(leaf: Any) -> tuple[int, ...]:
    """The fixed dimensions. Some writers leave them out of the title, and only their product is sure."""
    length = int(leaf.member("fLen"))
    shape = tuple(int(size) for size in dimensions_of(leaf) if size.isdigit())
    if prod(shape) == max(length, 1):
        return shape
    return (length,) if length > 1 else ()


def _member_layout(branch: Any, leaf: Any) -> BranchLayout | None:
    """The layout of an object, or of a member of a split one."""
    # uproot would find the same for a vector, but only after parsing all the file's class descriptions.
    vector = _vector_layout(branch.member("fClassName", none_if_missing=True) or "")
    if vector and branch.member("fID") == -1:
        return vector
    code = leaf.member("fType", none_if_missing=True) or 0
    if code == _STATUS_BITS:
        raise NotImplementedError("a TObject's fBits take four or six bytes, and uproot always reads four")
    if code % _ARRAY in (_DOUBLE32, _FLOAT16) and 0 < code < _POINTER + _ARRAY:
        return _packed_member_layout(branch, code)
    content, header_bytes = interpretation_of(branch), None
    if type(content) is uproot.AsJagged:
        content, header_bytes = content.content, content.header_bytes
    if type(content) is not uproot.AsDtype or content.from_dtype.base.kind not in "biuf":
        return None
    if content.from_dtype.itemsize != content.to_dtype.itemsize:
        return None
    return BranchLayout(
        content.from_dtype, header_bytes, counter=None if header_bytes is None else _member_counter(branch)
    )


def _packed_member_layout(branch: Any, code: int) -> BranchLayout:
    # uproot's own `branch.streamer` goes by names, and misses the members of a collection within an object.
    description = branch.file.streamer_named(branch.member("fClassName"), branch.member("fClassVersion"))
    if description is None:
        raise NotImplementedError(f"the file does not say how {branch.name} is packed")
    member = description.elements[branch.member("fID")]
    item, convert = packing(member.title, code % _ARRAY == _DOUBLE32)
    shape = tuple(member.member("fMaxIndex")[: member.member("fArrayDim")].tolist())
    is_in_collection = branch.member("fType") in _COLLECTION_MEMBERS
    if code > _POINTER and (shape or is_in_collection):
        raise NotImplementedError(f"{branch.name} is a list of packed arrays")
    header_bytes = 0 if is_in_collection else None
    if code > _POINTER:
        header_bytes = 1
    return BranchLayout(np.dtype((item, shape)), header_bytes, convert, _member_counter(branch))


def _member_counter(branch: Any) -> CountingLeaf | None:
    if branch.member("fType", none_if_missing=True) not in _COLLECTION_MEMBERS:
        count = branch.member("fBranchCount", none_if_missing=True)
        return None if count is None else _counter(count)
    while not branch.top_level and branch.member("fType") not in _COLLECTIONS:
        branch = branch.parent
    return _counter(branch)
