"""Picking the entries that pass a cut. Without entries nothing is compiled, so `heppr check` needs no numba."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from heppr.columns import Array, Booleans, Floats, Integers
from heppr.compiled import kernel
from heppr.fill.kernels import filled_up, read_only

_LISTS_AT_ONCE = 256
_ENTRIES_AT_ONCE = 1024
_FACTORS_AT_ONCE = 8


def passing_rows(passes: Booleans) -> Integers:
    """Return the positions at which a cut is true."""
    if not passes.any():
        return np.empty(0, np.int64)
    rows = np.empty(len(passes), np.int64)
    return rows[: _list_passing(read_only(passes), rows)]


@kernel
def _list_passing(passes: Booleans, rows: Integers) -> int:
    count = 0
    for row in range(len(passes)):
        # Every row is written, and the next overwrites it unless it passes. A branch would often be mispredicted.
        rows[np.uint64(count)] = row
        count += int(passes[row])
    return count


def pick_into(values: Array, rows: Integers | None, out: Array) -> None:
    """Copy the numbers at some rows, or all of them, to an array of floats that is wide enough for them."""
    if rows is None:
        out[:] = values
    elif len(rows) and values.dtype in (np.float32, np.float64) and values.flags.c_contiguous:
        _pick(read_only(values), rows, out)
    else:
        out[:] = values.take(rows)


@kernel
def _pick(values: Array, rows: Integers, out: Array) -> None:
    for place in range(len(rows)):
        out[place] = values[np.uint64(rows[place])]


def pick_items(content: Array, starts: Integers, items: Integers, table: Array, table_rows: Integers) -> None:
    """Copy some items of each list that begins at one of `starts`. Item ``items[i]`` goes to row ``table_rows[i]``."""
    _pick_items(read_only(content), starts, items, table, table_rows)


@kernel
def _pick_items(content: Array, starts: Integers, items: Integers, table: Array, table_rows: Integers) -> None:
    for first in range(0, len(starts), _LISTS_AT_ONCE):
        last = min(first + _LISTS_AT_ONCE, len(starts))
        for position in range(len(items)):
            item, row = items[position], np.uint64(table_rows[position])
            for place in range(first, last):
                table[row, np.uint64(place)] = content[np.uint64(starts[np.uint64(place)] + item)]


def product_of(factors: Sequence[Array]) -> Floats:
    """Multiply arrays of one length, from the first to the last, in double precision."""
    product, dtype = np.ones(len(factors[0])), float_type_for(factor.dtype for factor in factors)
    if not len(product):
        return product
    for start in range(0, len(factors), _FACTORS_AT_ONCE):
        group = [read_only(factor.astype(dtype, copy=False)) for factor in factors[start : start + _FACTORS_AT_ONCE]]
        _multiply(product, filled_up(group, _FACTORS_AT_ONCE), len(group))
    return product


@kernel
def _multiply(product: Floats, factors: tuple[Array, ...], count: int) -> None:
    for first in range(0, len(product), _ENTRIES_AT_ONCE):
        part = product[first : first + _ENTRIES_AT_ONCE]
        for position in range(count):
            factor = factors[position][first : first + _ENTRIES_AT_ONCE]
            for place in range(len(part)):
                part[place] *= factor[place]


def float_type_for(dtypes: Iterable[np.dtype[Any]]) -> type[np.floating[Any]]:
    """Return float32 if it holds all values of these types, and otherwise float64."""
    return np.float32 if all(np.can_cast(dtype, np.float32) for dtype in set(dtypes)) else np.float64


def hashed(numbers: Array) -> Array:
    """Return a hash of 64 bits for each integer."""
    hashes = numbers.astype(np.uint64)
    if len(hashes):
        _mix(hashes)
    return hashes


@kernel
def _mix(hashes: Array) -> None:
    shift = np.uint64(31)
    for place in range(len(hashes)):
        bits = hashes[place]
        bits = (bits ^ (bits >> shift)) * np.uint64(0xBF58476D1CE4E5B9)
        hashes[place] = (bits ^ (bits >> shift)) * np.uint64(0x94D049BB133111EB)
