"""Taking weights and cuts apart, so that what a variation leaves alone is computed once."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from heppr.expressions.builders import combine, number, value_of
from heppr.expressions.tree import Expression


def factors(expression: Expression) -> tuple[Expression, ...]:
    """Split a product. A quotient stays whole, unless multiplying by the reciprocal gives the very same number.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> factors(parse("a * (b / c) * (a / 4)"))
    (parse('a'), parse('b / c'), parse('a'), parse('0.25'))
    """

    def split(node: Expression) -> Sequence[Expression]:
        if node.operator == "/" and node.arguments[1].operator == "number":
            divisor = value_of(node.arguments[1])
            if abs(math.frexp(divisor)[0]) == 0.5 and math.isfinite(1 / divisor):
                return node.arguments[0], number(1 / divisor)
        return node.arguments if node.operator == "*" else ()

    return _leaves(expression, split)


def conjuncts(expression: Expression) -> tuple[Expression, ...]:
    """Split a cut at each ``&&``. Each part is a cut of its own: a number ``n``, true unless 0, becomes ``!(!n)``.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> conjuncts(parse("n && 20 < pt < 50"))
    (parse('!(!n)'), parse('20 < pt'), parse('pt < 50'))
    """
    parts = _leaves(expression, lambda node: node.arguments if node.operator in ("&&", "&") and node.is_boolean else ())
    return tuple(part if part.is_boolean or len(parts) == 1 else combine("!", combine("!", part)) for part in parts)


def _leaves(root: Expression, split: Callable[[Expression], Sequence[Expression]]) -> tuple[Expression, ...]:
    leaves, pending = [], [root]
    while pending:
        node = pending.pop()
        if parts := split(node):
            pending.extend(reversed(parts))
        else:
            leaves.append(node)
    return tuple(leaves)
