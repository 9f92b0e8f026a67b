"""The best of an event's rows or objects, as a part of a cut."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from heppr.columns import Array, Booleans, Column, Floats, Integers, Jagged
from heppr.errors import DataError, ExpressionError
from heppr.expressions.builders import combine, number
from heppr.expressions.parts import conjuncts
from heppr.expressions.tree import Expression, shorten, walk
from heppr.remember import cached

if TYPE_CHECKING:
    from heppr.expressions.evaluator import Evaluator

BEST = "best_candidate"


def is_best(rank: Expression, *, among: Expression | None, event_id: Expression | None) -> Expression:
    """Return the test that an entry has the highest `rank` of its event's entries that pass the cut `among`.

    With an `event_id`, neighbouring rows of one value are one event, so a block must not end inside an event.
    """
    return combine(BEST, rank, among or number(1), *filter(None, [event_id]))


@cached
def event_ids_in(expression: Expression) -> frozenset[Expression]:
    """Return the `event_id` of each `is_best` in an expression."""
    return frozenset(identity for node in walk(expression) if node.operator == BEST for identity in node.arguments[2:])


def event_numbers(evaluate: Evaluator, event_id: Expression) -> Integers:
    """Return each row's event number. One from 2^63 on wraps around, and so stays distinct."""
    values = evaluate(event_id)
    if isinstance(values, Jagged) or values.dtype.kind not in "biuf":
        raise ExpressionError(f"The event_id '{shorten(event_id)}' must be one whole number for each row.")
    if values.dtype.kind != "f":
        return values.astype(np.int64, copy=False)
    is_whole = (np.abs(values) < 2.0**64) & (values == np.floor(values))
    if not is_whole.all():
        raise DataError(f"The event_id '{shorten(event_id)}' must be a whole number, but is {values[~is_whole][0]}.")
    sizes = np.abs(values).astype(np.uint64).view(np.int64)
    return np.where(values < 0, -sizes, sizes)


def starts_of_runs(values: Array) -> Booleans:
    """Mark the first value, and each that differs from the one before it."""
    is_start = np.ones(len(values), dtype=bool)
    is_start[1:] = values[1:] != values[:-1]
    return is_start


def best_entries(evaluate: Evaluator, node: Expression) -> Column:
    """Compute a node of `is_best` for a whole block. Models see only the entries that pass the rest of its cut."""
    rank, among, *event_id = node.arguments
    outlines = [evaluate.outline(rank), evaluate.outline(among)]
    objects = next((outline for outline in outlines if isinstance(outline, Jagged)), None)
    if objects is None and not event_id:
        raise ExpressionError(
            f"'{shorten(rank)}' has one value for each row. Give `event_id`, to say which rows belong to one event."
        )
    events = np.arange(len(outlines[0]))
    if event_id:
        events = np.cumsum(starts_of_runs(event_numbers(evaluate, event_id[0])))
    if objects is not None:
        if isinstance(objects.content, Jagged):
            raise ExpressionError("A list of lists has no best candidate. Pick one list with an index, such as [0].")
        events = objects.spread(events)

    def values_at(expression: Expression, places: Integers) -> Array:
        values = evaluate.selected(expression, places, objects)
        if isinstance(values, Jagged) or values.dtype.kind not in "biuf":
            raise ExpressionError(f"'{shorten(expression)}' must be one number for each candidate.")
        return values

    places = np.arange(len(events))
    for part in sorted(conjuncts(among), key=lambda part: part.has_model):
        places = places[values_at(combine("flag", part), places)]
    is_chosen = np.zeros(len(events), dtype=bool)
    if len(places):
        is_chosen[places[_first_highest(values_at(rank, places), events[places])]] = True
    return is_chosen if objects is None else objects.with_content(is_chosen)


def _first_highest(ranks: Floats, events: Integers) -> Integers:
    """Return the position of each event's highest rank. NaN is the lowest, and of equal ranks the first wins."""
    is_start = starts_of_runs(events)
    highest = np.fmax.reduceat(ranks, np.flatnonzero(is_start))[np.cumsum(is_start) - 1]
    tied = np.flatnonzero((ranks == highest) | np.isnan(highest))
    return tied[starts_of_runs(events[tied])]
