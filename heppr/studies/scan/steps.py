"""Evaluating one formula at many values of its parameter."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from heppr.columns import Array, Floats
from heppr.expressions import Evaluator, Expression, names
from heppr.expressions.builders import rebuild
from heppr.expressions.functions import FUNCTIONS, OPERATORS, OVER_LISTS
from heppr.expressions.tree import walk
from heppr.fill.selection import Selection

Program = list[np.ufunc | str | float]

_BLOCK = 1 << 14  # the arrays of one step then stay in the cache
_ARITHMETIC: dict[str, np.ufunc] = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_ARITHMETIC |= {"negative": np.negative, "log": np.log, "exp": np.exp, "sqrt": np.sqrt}
_BY_ENTRY = (OPERATORS.keys() | FUNCTIONS.keys() | {"number", "name"}) - OVER_LISTS - {"Alt$"}


class Steps:
    """Expressions that differ in a constant. The parts that all of them have are computed once."""

    def __init__(self, expressions: Sequence[Expression]) -> None:
        self._expressions = expressions
        common = set.intersection(*(set(walk(expression)) for expression in expressions))
        self._common = {node for node in common if names(node) or node.uses_position}
        self._shared: dict[Expression, Expression] = {}
        self._own = [self._remainder(expression) for expression in expressions]
        self._is_by_entry = all(node.operator in _BY_ENTRY for remainder in self._own for node in walk(remainder))
        self._programs = [_program(remainder) for remainder in self._own]

    def _remainder(self, expression: Expression) -> Expression:
        """Return it with a name in place of each common part."""
        rebuilt: dict[Expression, Expression] = {}
        for node in walk(expression, lambda node: () if node in self._common else node.arguments):
            if node in self._common:
                rebuilt[node] = self._shared.setdefault(node, Expression("name", label=f"part {len(self._shared)}"))
            else:
                rebuilt[node] = rebuild(node, tuple(rebuilt[argument] for argument in node.arguments))
        return rebuilt[expression]

    def scores(self, selection: Selection, chosen: Sequence[int]) -> Iterator[tuple[int, slice, Floats]]:
        """Yield each of some steps with a range of the selected entries, and their scores."""
        if not self._is_by_entry:
            # The parameter is inside a sum over objects or a model's input, which need whole events.
            for step in chosen:
                yield step, slice(None), _of_events(selection, self._expressions[step])
            return
        shared = {name.label: _column(selection, part) for part, name in self._shared.items()}
        are_floats = all(values.dtype == np.float64 for values in shared.values())
        for start in range(0, selection.length, _BLOCK):
            rows = slice(start, min(start + _BLOCK, selection.length))
            columns = {name: values[rows] for name, values in shared.items()}
            for step in chosen:
                if are_floats and (program := self._programs[step]):
                    yield step, rows, _run(program, columns)
                else:
                    yield step, rows, np.asarray(Evaluator(columns, rows.stop - start)(self._own[step]), np.float64)


def _program(expression: Expression) -> Program:
    """Write plain arithmetic in postfix order, since the evaluator's checks would take longer than that does.

    Anything else gives an empty program.
    """
    program: Program = []
    pending = [expression]
    while pending:
        node = pending.pop()
        if node.operator == "name":
            program.append(node.label)
        elif not names(node):
            program.append(float(np.asarray(Evaluator({}, 1)(node))[0]))
        elif node.operator in _ARITHMETIC:
            program.append(_ARITHMETIC[node.operator])
            pending += node.arguments
        else:
            return []
    return program[::-1] if names(expression) else []


def _run(program: Program, columns: Mapping[str, Array]) -> Floats:
    """Each result overwrites an earlier one where it can, so that little memory is touched."""
    stack: list[tuple[Any, bool]] = []
    for item in program:
        if isinstance(item, np.ufunc):
            operands = stack[-item.nin :]
            spare = next((values for values, is_spare in operands if is_spare), None)
            stack[-item.nin :] = [(item(*(values for values, _ in operands), out=spare), True)]
        else:
            stack.append((columns[item] if isinstance(item, str) else item, False))
    return stack[0][0]


def _column(selection: Selection, part: Expression) -> Array:
    if part.has_model and not part.is_boolean:
        return selection.values(part)
    values = selection.pick(selection.block.evaluate(part), part)
    return values.astype(np.float64, copy=False) if values.dtype.kind == "f" else values


def _of_events(selection: Selection, expression: Expression) -> Floats:
    """The block's own evaluator would keep every step's partial results. Only it knows the entries' positions."""
    block = selection.block
    evaluate = block.evaluate if expression.uses_position else Evaluator(block.chunk.columns, block.chunk.length)
    return np.asarray(selection.pick(evaluate(expression), expression), np.float64)
