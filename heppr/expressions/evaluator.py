"""Computing expressions on a block of events."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np

from heppr.columns import Array, Booleans, Column, Integers, Jagged
from heppr.errors import ExpressionError, suggest
from heppr.expressions.builders import check_is_column, value_of
from heppr.expressions.candidates import BEST, best_entries
from heppr.expressions.functions import CONSTANTS, FUNCTIONS, OPERATORS, OVER_LISTS, REDUCTIONS, ROOT_REDUCTIONS, flag
from heppr.expressions.lists import UnequalLists, Value, elementwise, first_difference, flatten, index, interleave, take
from heppr.expressions.operators import TEXT_KINDS, settled
from heppr.expressions.positions import reads_as_positions
from heppr.expressions.providers import Predictions, output_of, predict
from heppr.expressions.tree import COMPARISONS, POSITIONS, Expression, Provider, shorten, walk
from heppr.remember import cached_property

# A longer expression frees its partial results as it goes, or a sum of 500 terms would hold 500 arrays.
_STEPS_KEPT = 100
_ANY_OUTPUTS = 1 << 20
_TAKE_TEXT = COMPARISONS | {"Length$", "len", "present"}
_TEXT_MEND = 'Compare it with a quoted string, as in name == "Signal".'


class _Step(NamedTuple):
    node: Expression
    apply: Callable[..., Value] | None
    operands: tuple[Expression, ...]
    numeric: tuple[Expression, ...]
    """The operands that could turn out to be text, and must not."""
    spent: list[Expression]
    """The results that no later step needs."""


class _Failure(ExpressionError):
    """An error whose message already says which expression it is about."""


class Evaluator:
    """Evaluates expressions on one block of events, and each shared part of them once.

    Parameters
    ----------
    columns
        The values of the names. They are never changed.
    length
        The number of events.
    start
        The position of the first event in its file, which is its ``LocalEntry$``.
    offset
        The entries of the sample's earlier files. ``Entry$`` is ``LocalEntry$`` plus this.
    """

    def __init__(self, columns: Mapping[str, Column], length: int, start: int = 0, offset: int = 0) -> None:
        self._columns = columns
        self._length = length
        self._start = start
        self._offset = offset
        self._entries: Callable[[int], int] = lambda event: start + event
        self._values: dict[Expression, Value] = {}
        # In a subset, `_rows` says which entries of `_predictions[0]` it holds.
        self._predictions: list[Predictions] = [Predictions(length)]
        self._rows: Integers | None = None
        self._runs_models = True

    def __call__(self, expression: Expression) -> Column:
        """Return the values, in any type that holds them exactly. They are shared, so do not write to them."""
        value = self._value(expression)
        if isinstance(value, np.generic):
            return np.full(self._length, value, dtype=np.float64 if value.dtype.kind in "iuf" else None)
        return elementwise(settled, value) if flatten(value).dtype == np.longdouble else value

    def knows(self, expression: Expression) -> bool:
        """Return whether its values have been computed already."""
        return expression in self._values

    def outline(self, expression: Expression) -> Column:
        """Return a column with the lists that the expression has, if any. A model runs only if it shapes them."""
        if expression.has_model and not _may_mask_by_model(expression):
            return self._without_models(expression)
        return self(expression)

    @cached_property
    def _without_models(self) -> Evaluator:
        other = Evaluator(self._columns, self._length, self._start, self._offset)
        other._runs_models = False
        return other

    def selected(self, expression: Expression, places: Integers, objects: Jagged | None = None) -> Column:
        """Return the values of some events, or of some of the objects.

        Models see only those entries, and none twice. What holds no model is computed for all, and shared.
        """
        try:
            return self._at(expression, places, like=np.empty(self._length, bool) if objects is None else objects)
        except UnequalLists:
            raise _failure(expression, "Its lists and those of the cut have different lengths.") from None

    def _at(self, expression: Expression, places: Integers, *, like: Column) -> Column:
        def parts(node: Expression) -> tuple[Expression, ...]:
            whole = isinstance(like, Jagged) and node.operator in OVER_LISTS
            return _operands(node) if node.has_model and not whole and node not in self._values else ()

        subset = Evaluator({}, len(places))
        subset._entries, subset._runs_models = self._entries_of(places, like), self._runs_models
        if not isinstance(like, Jagged):
            subset._predictions, subset._rows = self._predictions, places if self._rows is None else self._rows[places]
        elif self._rows is None:
            subset._predictions, subset._rows = [self._predictions_for(like)], places
        nodes = walk(expression, parts)
        for node in [node for node in nodes if not parts(node)]:
            value = self._value(node)
            subset._values[node] = value if value is None else take(value, places, like=like)
        return subset(expression)

    def _predictions_for(self, objects: Jagged) -> Predictions:
        for predictions in self._predictions:
            if predictions.objects is not None and predictions.objects.matches(objects):
                return predictions
        self._predictions.append(Predictions(len(flatten(objects)), objects))
        return self._predictions[-1]

    def _predict(self, node: Expression, provider: Provider) -> Value:
        inputs = [self(argument) for argument in node.arguments]
        if not self._runs_models:
            return elementwise(lambda *columns: np.broadcast_to(0.0, (len(columns[0]), _ANY_OUTPUTS)), *inputs)
        if any(isinstance(values, Jagged) for values in inputs):
            return elementwise(partial(predict, provider), *inputs)
        rows = np.arange(self._length) if self._rows is None else self._rows
        return self._predictions[0].at(node, rows, *map(flatten, inputs))

    def _entries_of(self, places: Integers, like: Column) -> Callable[[int], int]:
        def entry(place: int) -> int:
            return self._entries(int(take(np.arange(self._length), places, like=like)[place]))

        return entry

    def _value(self, expression: Expression) -> Value:
        if expression not in self._values:
            check_is_column(expression)
            self._run(expression)
        return self._values[expression]

    def _choose(self, node: Expression) -> Column:
        index, options = self(node.arguments[0]), node.arguments[1:]
        numbers = flatten(index)
        places = [np.flatnonzero(numbers == position) for position in range(len(options))]
        if sum(map(len, places)) < len(numbers):
            stray = numbers[~np.isin(numbers, range(len(options)))][0]
            raise ExpressionError(
                f"The index '{shorten(node.arguments[0])}' is {float(stray):g} for some entries, but with"
                f" {len(options)} to choose from it must be a whole number from 0 to {len(options) - 1}."
            )
        parts = [self._at(option, own, like=index) for option, own in zip(options, places, strict=True)]
        return interleave(parts, places, like=index)

    def _run(self, expression: Expression) -> None:
        values = self._values
        steps = _plan(expression)
        # Below a value that is known, nothing need be computed, and a subset has nothing to compute it from.
        needed = {expression}
        for step in reversed(steps):
            if step.node in needed and step.node not in values:
                needed.update(step.operands)
        with np.errstate(all="ignore"):
            for node, apply, operands, numeric, spent in steps:
                if node in needed and node not in values:
                    try:
                        for operand in numeric:
                            if flatten(values[operand]).dtype.kind in TEXT_KINDS:
                                raise ExpressionError(f"{shorten(operand)} is text, not a number. {_TEXT_MEND}")
                        values[node] = apply(*[values[o] for o in operands]) if apply else self._compute(node)
                    except UnequalLists:
                        raise _failure(node, self._describe_unequal(operands)) from None
                    except _Failure:
                        raise
                    except ExpressionError as error:
                        raise _failure(node if node.arguments else expression, str(error)) from None
                # A subset has no columns from which to compute a freed value again.
                if self._columns:
                    for operand in spent:
                        values.pop(operand, None)

    def _compute(self, node: Expression) -> Value:
        if node.operator == "chosen":
            return self._choose(node)
        if node.operator == BEST:
            return best_entries(self, node)
        if node.provider is not None:
            return self._predict(node, node.provider)
        if node.operator == "name":
            if node.label in self._columns:
                return self._columns[node.label]
            if node.label in CONSTANTS:
                return np.float64(CONSTANTS[node.label])
            raise ExpressionError(f"There is no column {shorten(node.label)!r}.{suggest(node.label, self._columns)}")
        if node.operator in POSITIONS:
            first = self._start + (self._offset if node.operator == "Entry$" else 0)
            return np.arange(first, first + self._length)
        return _literal(node)

    def _describe_unequal(self, operands: Sequence[Expression]) -> str:
        mend = (
            "Objects are paired up one by one. Reduce one side with Sum$ or Max$, pick an object with [0], or give both"
            " sides the same mask."
        )
        lists = dict.fromkeys(operand for operand in operands if isinstance(self._values[operand], Jagged))
        for one, other in combinations(lists, 2):
            event = first_difference(self._values[one], self._values[other])
            if event is not None:
                pair = f"'{shorten(one)}' and '{shorten(other)}'"
                return f"{pair} are lists of different lengths in entry {self._entries(event)}. {mend}"
        return f"The list and its indices have different lengths. {mend}"


def as_cut(values: Array, expression: Expression) -> Booleans:
    """Turn the flat values of a cut into booleans. NaN fails.

    Raises
    ------
    ExpressionError
        For text, and for any number but 0 and 1, which ``TTree::Draw`` would take as a weight.
    """
    try:
        if values.dtype.kind in TEXT_KINDS:
            raise ExpressionError(f"A cut must be true or false, but this is text. {_TEXT_MEND}")
        return flag(values)
    except ExpressionError as error:
        raise _failure(expression, str(error)) from None


def _failure(node: Expression, message: str) -> ExpressionError:
    return _Failure(f"In '{shorten(node.arguments[0] if node.operator in ('flag', 'whole') else node)}': {message}")


@lru_cache(maxsize=4096)
def _literal(node: Expression) -> Value:
    if node.operator == "number":
        return np.array(value_of(node))[()]
    return np.str_(node.label) if node.operator == "text" else None


@lru_cache(maxsize=1024)
def _plan(expression: Expression) -> list[_Step]:
    steps = []
    for node in walk(expression, _eager_operands):
        operands = _eager_operands(node)
        steps.append(_Step(node, _function_of(node), operands, _must_not_be_text(node, operands), []))
    if len(steps) > _STEPS_KEPT:
        last_use = {operand: step for step in steps for operand in step.operands}
        for operand, step in last_use.items():
            if not operand.has_model:
                step.spent.append(operand)
    return steps


def _function_of(node: Expression) -> Callable[..., Value] | None:
    if node.operator == "output":
        return output_of
    if node.operator == "index":
        brackets = enumerate(node.arguments[1:])
        return partial(index, unclear={bracket for bracket, inside in brackets if not reads_as_positions(inside)})
    function = OPERATORS.get(node.operator) or FUNCTIONS.get(node.operator)
    return function.apply if function else None


def _must_not_be_text(node: Expression, operands: tuple[Expression, ...]) -> tuple[Expression, ...]:
    if node.operator in _TAKE_TEXT:
        return ()
    # A list of texts can be indexed, but only by numbers.
    numeric = operands[1:] if node.operator == "index" else operands
    return tuple(operand for operand in numeric if operand.operator in ("name", "text", "index"))


def _operands(node: Expression) -> tuple[Expression, ...]:
    """The arguments, and for some operators the look-ups inside them, whose missing elements they must know of."""
    if node.operator == BEST:
        # It compares an event's entries, so it is computed for the whole block, and never for a subset.
        return ()
    if node.operator == "Alt$":
        return node.arguments + tuple(part for part in _look_ups(node.arguments[0]) if part is not node.arguments[0])
    if node.operator in ROOT_REDUCTIONS:
        # As in ROOT, x[2] of a short list is no value at all, whereas x[i] is a NaN.
        fixed = [part for part in _look_ups(node.arguments[0]) if any(map(_is_fixed, part.arguments[1:]))]
        return node.arguments + tuple(Expression("present", part.arguments) for part in fixed)
    return node.arguments


def _is_fixed(position: Expression) -> bool:
    return position.operator in ("every", "number")


@lru_cache(maxsize=1024)
def _may_mask_by_model(expression: Expression) -> bool:
    positions = [position for node in walk(expression) if node.operator == "index" for position in node.arguments[1:]]
    return any(position.has_model and position.operator not in REDUCTIONS for position in positions)


def _eager_operands(node: Expression) -> tuple[Expression, ...]:
    return node.arguments[:1] if node.operator == "chosen" else _operands(node)


def _look_ups(primary: Expression) -> tuple[Expression, ...]:
    """The indexed parts of a value. In ``pt[0] > 25``, the comparison hides that the element is missing."""
    closed = OVER_LISTS | {"Alt$", "model", "chosen"}
    parts = walk(primary, lambda node: () if node.operator in closed else node.arguments)
    return tuple(node for node in parts if node.operator in ("index", "Take"))
