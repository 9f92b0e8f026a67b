"""Describing a varied weight by how it differs from the nominal one, so that only the difference is computed."""

from collections import Counter
from functools import lru_cache

import numpy as np

from heppr.expressions import Expression, factors, number, product
from heppr.expressions.builders import value_of
from heppr.fill.kernels.varying import Replacements

_ONE = number(1)


@lru_cache(maxsize=64)
def replacements_of(
    nominal: tuple[Expression, ...], varied: tuple[Expression, ...]
) -> tuple[Replacements, tuple[Expression, ...]]:
    """Describe each varied weight, given the factors of the nominal one. Also return the other sources that they need.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> nominal = factors(parse("w * sf"))
    >>> found, others = replacements_of(nominal, (parse("w * (2 * sf - 1)"), parse("w * sf * pdf[3]")))
    >>> found.replaced, found.sources, found.scales, found.offsets, others
    (array([1, 2]), array([1, 2]), array([2., 1.]), array([-1.,  0.]), (parse('pdf[3]'),))
    """
    source_rows = {factor: row for row, factor in enumerate(nominal)}
    others: list[Expression] = []
    described = []
    for weight in varied:
        replaced, replacement = _difference(nominal, factors(weight))
        scale, source, offset = _as_line(replacement)
        if source is not None and source not in source_rows:
            source_rows[source] = len(nominal) + len(others)
            others.append(source)
        # A constant has a scale of 0, so any source will do.
        described.append((replaced, 0 if source is None else source_rows[source], scale, offset))
    return Replacements(*map(np.array, zip(*described, strict=True))), tuple(others)


def _difference(nominal: tuple[Expression, ...], varied: tuple[Expression, ...]) -> tuple[int, Expression]:
    """Return what is replaced, as in `Replacements`, and what takes its place."""
    removed = list((Counter(nominal) - Counter(varied)).elements())
    if len(removed) > 1:
        return len(nominal) + 1, product(*varied) or _ONE
    added = (Counter(varied) - Counter(nominal)).elements()
    return nominal.index(removed[0]) if removed else len(nominal), product(*added) or _ONE


def _as_line(expression: Expression) -> tuple[float, Expression | None, float]:
    """Write an expression as ``scale * source + offset``, with the same rounding. A constant has no source."""
    if expression.operator == "number":
        return 0.0, None, float(value_of(expression))
    scale, source, offset = 1.0, expression, 0.0
    if source.operator in ("+", "-"):
        left, right = source.arguments
        sign = 1.0 if source.operator == "+" else -1.0
        if right.operator == "number":
            source, offset = left, sign * value_of(right)
        elif left.operator == "number":
            scale, source, offset = sign, right, float(value_of(left))
    if source.operator == "*":
        left, right = source.arguments
        if left.operator == "number":
            scale, source = scale * value_of(left), right
        elif right.operator == "number":
            scale, source = scale * value_of(right), left
    return scale, source, offset
