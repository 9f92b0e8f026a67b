"""The functions that RDataFrame and awkward have for the one list of each event.

Unlike ``Sum$`` and its kin, they refuse a list of lists, on which those libraries would act along one dimension only.
"""

from __future__ import annotations

import numpy as np

from heppr.columns import Jagged
from heppr.errors import ExpressionError
from heppr.expressions import lists
from heppr.expressions.lists import Value, elementwise
from heppr.expressions.operators import Flat, as_float, blank, truth


def _checked(value: Value) -> Jagged:
    if not isinstance(value, Jagged):
        raise ExpressionError("This function acts on a list, but is given one value for each event.")
    if isinstance(value.content, Jagged):
        raise ExpressionError(
            "This function acts on one list, but is given a list of lists. Pick one with an index, such as [0]."
            " Sum$, Max$ and Min$ act on all values of an event."
        )
    return value


def total(value: Value) -> Flat:
    """``Sum``: 0 for an empty list."""
    return lists.reduce(np.add, _checked(value))


def mean(value: Value) -> Flat:
    """``Mean``: NaN for an empty list."""
    return total(value) / value.counts


def any_true(value: Value) -> Flat:
    """``Any``: false for an empty list."""
    return total(elementwise(truth, value)) > 0


def all_true(value: Value) -> Flat:
    """``All``: true for an empty list."""
    return total(elementwise(truth, value)) == value.counts


def extreme(operation: np.ufunc, value: Value) -> Flat:
    """``Max`` with `numpy.fmax`, and ``Min`` with `numpy.fmin`. They skip NaN, and are NaN for an empty list."""
    return blank(lists.reduce(operation, _checked(value)), value.counts == 0)


def position_of_extreme(operation: np.ufunc, value: Value) -> Flat:
    """``argmax`` and ``argmin``: where in its list `extreme` first stands, or NaN."""
    best = extreme(operation, value)
    places = np.flatnonzero(value.content == value.spread(best))
    found = ~np.isnan(best)
    starts = value.offsets[:-1][found]
    positions = np.full(len(value), np.nan)
    positions[found] = places[np.searchsorted(places, starts)] - starts
    return positions


def softmax(value: Value) -> Jagged:
    """Return exp(x) / Σ exp(x) over each list. The largest x is subtracted first, so that nothing overflows."""
    largest = extreme(np.fmax, value)
    powers = np.exp(as_float(value.content) - value.spread(as_float(largest)))
    return value.with_content(powers / value.spread(total(value.with_content(powers))))


def take(value: Value, positions: Value) -> Value:
    """``Take``: the objects at a list of positions, even if those look like a mask."""
    if not isinstance(positions, Jagged):
        raise ExpressionError("Take needs a list of positions. For the first objects, write them out: x[0] + x[1].")
    return lists.index_at(0, _checked(value), positions)
