"""Text, and leaf lists whose entries vary in size, such as ``n/I:pt[n]/F``. All entries are walked at once."""

from collections.abc import Callable
from typing import Any

import numpy as np

from heppr.columns import Array, Column, Integers, Jagged
from heppr.io.arrays import from_numpy
from heppr.io.column_buffer import offsets_of
from heppr.io.root.layouts import TEXT, BranchLayout

_LONG_TEXT = 255


def decode_leaf(
    data: Array, offsets: Integers, wanted: BranchLayout, counts_of: Callable[[BranchLayout], Array]
) -> Column:
    """One leaf of the entries that lie between these offsets. ``counts_of`` reads a counter in another branch."""
    position, ends = offsets[:-1], offsets[1:]
    places: dict[str, tuple[BranchLayout, Integers, Any]] = {}
    for leaf in wanted.leaves:
        counts: Any = 1
        if leaf.dtype == TEXT:
            position, counts = _text_lengths(data, position, ends)
        elif leaf.counter and leaf.counter.name in places:
            counter, starts, _ = places[leaf.counter.name]
            counts = _items(data, starts, counter.dtype).astype(np.int64)
        elif leaf.counter:
            counts = counts_of(leaf).astype(np.int64)
        places[leaf.name] = leaf, position, counts
        position = position + counts * leaf.dtype.itemsize
        if np.any(counts < 0) or np.any(position > ends):
            break
    if len(places) < len(wanted.leaves) or not np.array_equal(position, ends):
        # ROOT writes such entries itself: for a struct with a counted array of the wrong size, or with empty text.
        raise NotImplementedError(f"the leaves of the branch that holds {wanted.name!r} do not fill its entries")
    _, starts, counts = places[wanted.name]
    if wanted.dtype == TEXT:
        return _text(data, starts, counts)
    if wanted.counter is None:
        return wanted.values(_items(data, starts, wanted.dtype))
    lists, size = offsets_of(counts), wanted.dtype.itemsize
    starts = np.repeat(starts - lists[:-1] * size, counts) + np.arange(lists[-1]) * size
    return Jagged(lists, wanted.values(_items(data, starts, wanted.dtype)))


def _items(data: Array, starts: Integers, dtype: np.dtype[Any]) -> Array:
    return np.frombuffer(data[starts[:, None] + np.arange(dtype.itemsize)], dtype)


def _text_lengths(data: Array, position: Integers, ends: Integers) -> tuple[Integers, Integers]:
    """Where each text starts, and its length. An empty one takes no bytes at all."""
    is_stored = position < ends
    lengths = np.zeros(len(position), np.int64)
    lengths[is_stored] = data[position[is_stored]]
    is_long = lengths == _LONG_TEXT
    lengths[is_long] = _items(data, position[is_long] + 1, np.dtype(">i4"))
    length_bytes = np.select([is_long, is_stored], [5, 1], 0)
    return position + length_bytes, lengths


def _text(data: Array, starts: Integers, lengths: Integers) -> Column:
    steps = np.arange(lengths.max(initial=1))
    is_letter = steps < lengths[:, None]
    letters = np.zeros(is_letter.shape, np.uint8)
    letters[is_letter] = data[(starts[:, None] + steps)[is_letter]]
    return from_numpy(letters.view(f"S{len(steps)}")[:, 0])
