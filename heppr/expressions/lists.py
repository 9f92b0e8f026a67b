"""What acts on the lists of an event: lining them up, indexing them and reducing them to one value."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from typing import Any, TypeAlias

import numpy as np

from heppr.columns import Column, Integers, Jagged, pick
from heppr.errors import ExpressionError
from heppr.expressions.operators import BOOLEAN_OR_MISSING, Flat, blank, float_type, not_flags, truth, where

Value: TypeAlias = Any
"""A column, or a numpy scalar for a constant."""

_NEUTRAL: dict[np.ufunc, float] = {np.add: 0.0, np.maximum: -np.inf, np.minimum: np.inf}
_MASK_OF_EVENTS = (
    "The condition in the brackets has one value for each event, so it cannot choose among objects. To select events,"
    " put it under 'cut'. To take it as the position 0 or 1, write x[int(condition)]."
)
_MISPLACED_MASK = "A mask must have a value for each object of the list before it. Give both the same dimensions."
_MASK_OR_POSITIONS = (
    "The brackets hold a list of numbers, which is a mask to RDataFrame, but positions to awkward and TTree::Draw."
    " For a mask, write x[good != 0]. For positions, write x[int(positions)]."
)


class UnequalLists(ExpressionError):
    """Lists that cannot be paired up. The evaluator, which knows their names, writes the message."""


def elementwise(function: Callable[..., Flat], *values: Value) -> Value:
    """Apply a function of flat values object by object, carrying per-event values to the objects."""
    for value in values:
        if isinstance(value, Jagged):
            return value.with_content(elementwise(function, *(_per_object(other, value) for other in values)))
    return function(*values)


def _per_object(value: Value, lists: Jagged) -> Value:
    if not isinstance(value, Jagged):
        return lists.spread(value) if value.ndim else value
    if not lists.matches(value):
        raise UnequalLists
    return value.content


def flatten(value: Value) -> Flat:
    """Return the innermost values."""
    while isinstance(value, Jagged):
        value = value.content
    return value


def _depth(value: Value) -> int:
    return 1 + _depth(value.content) if isinstance(value, Jagged) else 0


def whole(value: Value, dimensions: Value) -> Value:
    """Turn up to so many inner levels of lists into the dimensions of one array for each entry, for a model."""
    if _depth(value) > dimensions:
        return value.with_content(whole(value.content, dimensions))
    if not isinstance(value, Jagged):
        return value
    shortest, longest = (value.counts.min(), value.counts.max()) if len(value) else (0, 0)
    if shortest != longest:
        raise ExpressionError(
            f"The model takes it as an array of a fixed size, but its lists have from {shortest} to {longest} values."
            " Pad them to one length, or pick values with an index."
        )
    content = whole(value.content, dimensions)
    return content.reshape(len(value), longest, *content.shape[1:])


def index(value: Value, *positions: Value, unclear: Container[int] = ()) -> Value:
    """``x[i][j]``: each position selects along the next dimension, and ``None`` keeps that dimension whole.

    A mask uses up no dimension: the position after it selects among the objects that are left.
    `unclear` counts off the brackets, from 0, in which a list of numbers could be meant as a mask, and is refused.
    """
    level = skipped = 0
    for bracket, position in enumerate(positions):
        if _is_mask(position):
            if not skipped < _depth(position) <= _depth(value):
                raise ExpressionError(_MISPLACED_MASK if _depth(position) else _MASK_OF_EVENTS)
            value = _masked(value, position)
            level = skipped = 0
        elif _depth(value) <= level:
            raise ExpressionError("It has more indices than dimensions: only a list can be indexed. Drop the index.")
        elif position is None:
            level = skipped = level + 1
        elif bracket in unclear and _depth(position) > level:
            raise ExpressionError(_MASK_OR_POSITIONS)
        else:
            value = index_at(level, value, position)
            level = max(level, _depth(position))
    return value


def _is_mask(position: Value) -> bool:
    return position is not None and flatten(position).dtype in (np.bool_, BOOLEAN_OR_MISSING)


def _masked(value: Jagged, mask: Jagged) -> Jagged:
    if not value.matches(mask):
        raise UnequalLists
    if isinstance(mask.content, Jagged):
        assert isinstance(value.content, Jagged)
        return value.with_content(_masked(value.content, mask.content))
    # A file's own float16 column has the type of a mask too.
    if mask.content.dtype == BOOLEAN_OR_MISSING and len(not_flags(mask.content)):
        raise ExpressionError(_MASK_OR_POSITIONS)
    kept = np.flatnonzero(truth(mask.content))
    return Jagged(np.searchsorted(kept, value.offsets), _gather(value.content, kept, np.True_))


def present(value: Value, *positions: Value) -> Value:
    """Whether `index` finds its element, be that NaN. As in ROOT, a computed position always gives a value."""
    found = index(elementwise(_zeros_like, value), *positions)
    if all(position is None or _is_mask(position) or not flatten(position).ndim for position in positions):
        return elementwise(lambda zeros: zeros == 0, found)
    return elementwise(lambda zeros: np.ones(zeros.shape, bool), found)


def _zeros_like(values: Flat) -> Flat:
    return np.zeros(values.shape, np.float32)


def index_at(level: int, lists: Jagged, position: Value) -> Value:
    """Pick by position in the lists that lie `level` dimensions inside."""
    if level:
        assert isinstance(lists.content, Jagged)
        return lists.with_content(index_at(level - 1, lists.content, _per_object(position, lists)))

    def pick(start: Integers, count: Integers, place: Flat) -> Value:
        # Only a constant counts from the end. In a branch, -1 says that there is no match.
        if not place.ndim and place < 0:
            place = count + place
        found = (place >= 0) & (place < count)
        return _gather(lists.content, start + place.astype(np.int64), found)

    return elementwise(pick, lists.offsets[:-1], lists.counts, position)


def _gather(content: Value, places: Integers, found: Flat) -> Value:
    if not isinstance(content, Jagged):
        source = content if len(content) else np.zeros((1, *content.shape[1:]), content.dtype)
        return blank(source.take(places, axis=0, mode="clip"), ~found)
    places = np.where(found, places, 0)
    starts = content.offsets[places]
    counts = content.offsets[places + found] - starts
    offsets = np.concatenate(([0], np.cumsum(counts)))
    inner = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], counts)
    return Jagged(offsets, _gather(content.content, inner, np.True_))


def take(value: Value, places: Integers, *, like: Value) -> Value:
    """Return the value at some of the entries of `like`, which are its innermost values."""
    while isinstance(like, Jagged):
        value, like = _per_object(value, like), like.content
    if isinstance(value, Jagged):
        return _gather(value, places, np.True_)
    return pick(value, places) if value.ndim else value


def interleave(parts: Sequence[Column], places: Sequence[Integers], *, like: Value) -> Column:
    """Undo `take` for parts whose places cover the entries of `like`."""
    if isinstance(like, Jagged):
        return like.with_content(interleave(parts, places, like=like.content))
    if len(set(map(_depth, parts))) > 1:
        raise ExpressionError("Some of the choices have a value for each event, and others one for each object.")
    order = np.empty(len(like), np.int64)
    order[np.concatenate(places)] = np.arange(len(like))
    return _gather(_concatenate(parts), order, np.True_)


def _concatenate(parts: Sequence[Value]) -> Column:
    if not isinstance(parts[0], Jagged):
        return np.concatenate(parts)
    offsets = np.concatenate([[0], *(part.counts for part in parts)]).cumsum()
    return Jagged(offsets, _concatenate([part.content for part in parts]))


def _event_offsets(lists: Jagged) -> Integers:
    """Where each event's innermost values start."""
    offsets = lists.offsets
    while isinstance(lists.content, Jagged):
        lists = lists.content
        offsets = lists.offsets[offsets]
    return offsets


def reduce(operation: np.ufunc, value: Value) -> Flat:
    """Combine all the values of each event. An event without any gives 0, as in ROOT."""
    if not isinstance(value, Jagged):
        return value
    offsets = _event_offsets(value)
    filled = np.flatnonzero(offsets[1:] > offsets[:-1])
    result = np.zeros(len(value), float_type(flatten(value)))
    result[filled] = operation.reduceat(flatten(value), offsets[filled], dtype=result.dtype)
    return result


def reduce_if(operation: np.ufunc, value: Value, passes: Value) -> Flat:
    """Like `reduce`, over the values that pass."""
    neutral = np.float64(_NEUTRAL[operation])
    candidates = elementwise(where, passes, value, neutral)
    passing = elementwise(lambda passed, values: np.broadcast_to(passed, values.shape), passes, candidates)
    return np.where(reduce(np.add, passing), reduce(operation, candidates), 0.0)[()]


def count_all(value: Value) -> Flat:
    """``Length$``: the number of values in each event, over all dimensions."""
    return np.diff(_event_offsets(value)) if isinstance(value, Jagged) else np.int64(1)


def count_outer(value: Value) -> Flat:
    """``len``: the length of each event's list."""
    if not isinstance(value, Jagged):
        raise ExpressionError("Only a list has a length, and this is one value for each event.")
    return value.counts


def first_difference(one: Value, other: Value) -> int | None:
    """Find the first event in which both values are lists, but of different lengths."""
    if not (isinstance(one, Jagged) and isinstance(other, Jagged)):
        return None
    if not one.matches(other):
        return int(np.argmax(one.counts != other.counts))
    inner = first_difference(one.content, other.content)
    return None if inner is None else int(np.searchsorted(one.offsets, inner, side="right")) - 1
