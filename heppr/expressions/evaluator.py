"""Computing expressions on a block of events."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

import numpy as np

from heppr.columns import Array, Booleans, Column, Jagged
from heppr.errors import ExpressionError, suggest
from heppr.expressions.builders import value_of
from heppr.expressions.functions import CONSTANTS, FUNCTIONS, OPERATORS, REDUCTIONS, flag
from heppr.expressions.lists import UnequalLists, Value, first_difference, flatten
from heppr.expressions.operators import TEXT_KINDS
from heppr.expressions.tree import COMPARISONS, Expression, shorten, walk

# A longer expression frees its partial results as it goes, or a sum of 500 terms would hold 500 arrays.
_STEPS_KEPT = 100
_TAKE_TEXT = COMPARISONS | {"Length$", "len"}
_TEXT_MEND = 'Compare it with a quoted string, as in name == "Signal".'


class _Step(NamedTuple):
    node: Expression
    apply: Callable[..., Value] | None
    operands: tuple[Expression, ...]
    numeric: tuple[Expression, ...]
    """The operands that could turn out to be text, and must not."""
    spent: list[Expression]
    """The results that no later step needs."""


class Evaluator:
    """Evaluates expressions on one block of events, and each shared part of them once.

    Parameters
    ----------
    columns
        The values of the names. They are never changed.
    length
        The number of events.
    first_entry
        The value of ``Entry$`` in the first event.
    """

    def __init__(self, columns: Mapping[str, Column], length: int, first_entry: int = 0) -> None:
        self._columns = columns
        self._length = length
        self._first_entry = first_entry
        self._values: dict[Expression, Value] = {}

    def __call__(self, expression: Expression) -> Column:
        """Return the values, in any type that holds them exactly. They are shared, so do not write to them."""
        if expression not in self._values:
            self._run(expression)
        value = self._values[expression]
        if isinstance(value, np.generic):
            return np.full(self._length, value, dtype=np.float64 if value.dtype.kind in "iuf" else None)
        return value

    def _run(self, expression: Expression) -> None:
        values = self._values
        with np.errstate(all="ignore"):
            for node, apply, operands, numeric, spent in _plan(expression):
                if node not in values:
                    try:
                        for operand in numeric:
                            if flatten(values[operand]).dtype.kind in TEXT_KINDS:
                                raise ExpressionError(f"{shorten(operand)} is text, not a number. {_TEXT_MEND}")
                        values[node] = apply(*[values[o] for o in operands]) if apply else self._leaf(node)
                    except UnequalLists:
                        raise _failure(node, self._describe_unequal(operands)) from None
                    except ExpressionError as error:
                        raise _failure(node if apply else expression, str(error)) from None
                for operand in spent:
                    del values[operand]

    def _leaf(self, node: Expression) -> Value:
        if node.operator == "name":
            if node.label in self._columns:
                return self._columns[node.label]
            if node.label in CONSTANTS:
                return np.float64(CONSTANTS[node.label])
            raise ExpressionError(f"There is no column {shorten(node.label)!r}.{suggest(node.label, self._columns)}")
        if node.operator == "Entry$":
            return np.arange(self._first_entry, self._first_entry + self._length)
        return _literal(node)

    def _describe_unequal(self, operands: Sequence[Expression]) -> str:
        mend = "Objects are paired up one by one. Reduce one side with Sum$ or Max$, or pick an object with [0]."
        lists = dict.fromkeys(operand for operand in operands if isinstance(self._values[operand], Jagged))
        for one, other in combinations(lists, 2):
            event = first_difference(self._values[one], self._values[other])
            if event is not None:
                pair = f"'{shorten(one)}' and '{shorten(other)}'"
                return f"{pair} are lists of different lengths in entry {self._first_entry + event}. {mend}"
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
    return ExpressionError(f"In '{shorten(node.arguments[0] if node.operator == 'flag' else node)}': {message}")


@lru_cache(maxsize=4096)
def _literal(node: Expression) -> Value:
    if node.operator == "number":
        return np.array(value_of(node))[()]
    return np.str_(node.label) if node.operator == "text" else None


@lru_cache(maxsize=1024)
def _plan(expression: Expression) -> list[_Step]:
    steps = []
    for node in walk(expression):
        function = OPERATORS.get(node.operator) or FUNCTIONS.get(node.operator)
        operands = node.arguments + (_indexed_parts(node.arguments[0]) if node.operator == "Alt$" else ())
        numeric = () if node.operator in _TAKE_TEXT else node.arguments[node.operator == "index" :]
        numeric = tuple(operand for operand in numeric if operand.operator in ("name", "text", "index"))
        steps.append(_Step(node, function.apply if function else None, operands, numeric, []))
    if len(steps) > _STEPS_KEPT:
        last_use = {operand: step for step in steps for operand in step.operands}
        for operand, step in last_use.items():
            step.spent.append(operand)
    return steps


def _indexed_parts(primary: Expression) -> tuple[Expression, ...]:
    """The look-ups that `Alt$` watches, since in ``Alt$(pt[0] > 25, 1)`` the comparison hides the missing value."""
    closed = REDUCTIONS | {"Alt$", "index"}
    parts = walk(primary, lambda node: () if node.operator in closed else node.arguments)
    return tuple(node for node in parts if node.operator == "index" and node is not primary)
