"""What an expression means when it ranks entries."""

from __future__ import annotations

import math

from heppr.expressions.builders import combine, number, rebuild
from heppr.expressions.tree import Expression, walk


def as_score(expression: Expression) -> Expression:
    """Make the extreme of no objects NaN, where ROOT's 0 would be ranked among the real scores.

    Conditions and the inputs of models keep ROOT's 0, for which they were written and trained.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> as_score(parse("Max$(logit) * (Max$(pt) < 20)"))
    parse('where(Sum$(logit == logit), Max$(logit), 0 / 0) * (Max$(pt) < 20)')
    """
    rebuilt: dict[Expression, Expression] = {}
    for node in walk(expression, lambda node: node.arguments[_values_of(node)]):
        arguments, values = list(node.arguments), _values_of(node)
        arguments[values] = [rebuilt[argument] for argument in arguments[values]]
        result = rebuild(node, tuple(arguments))
        if (count := _candidates(node)) is not None:
            result = combine("where", count, result, number(math.nan))
        rebuilt[node] = result
    return rebuilt[expression]


def _values_of(node: Expression) -> slice:
    """The arguments whose values reach the score, unlike those that only steer it."""
    if node.is_boolean or node.operator in ("model", "Length$", "len"):
        return slice(0)
    if node.operator in ("where", "chosen"):
        return slice(1, None)
    return slice(1) if node.operator in ("index", "Take", "MaxIf$", "MinIf$") else slice(None)


def _candidates(node: Expression) -> Expression | None:
    """How many objects an extreme is taken over."""
    if node.operator not in ("Max$", "Min$", "MaxIf$", "MinIf$") or node.arguments[0].is_boolean:
        return None
    values, *condition = node.arguments
    exists = combine("==", values, values)
    return combine("Sum$", combine("&&", *condition, exists) if condition else exists)
