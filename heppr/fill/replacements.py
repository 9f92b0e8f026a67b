"""Describing a varied weight by how it differs from the nominal one, so that only the difference is computed."""

from collections import Counter
from collections.abc import Hashable
from functools import lru_cache
from math import isfinite
from typing import NamedTuple

import numpy as np

from heppr.columns import Floats, Integers
from heppr.expressions import Expression, factors, number, product
from heppr.expressions.builders import value_of
from heppr.fill.kernels.varying import Replacements

_ONE = number(1)
_DIGITS_COMPARED = 13


class Changes(NamedTuple):
    """How to find the change of a weight in each of its variations.

    Changes that are multiples of each other, such as those of ``w * (1 + x)`` and ``w * (1 - x)``, are filled once.

    Attributes
    ----------
    filled
        The changes to fill.
    others
        The sources that they need, beside the factors of the nominal weight.
    rows, multiples
        For each variation: which of `filled` it is a multiple of, and that multiple.
    """

    filled: Replacements
    others: tuple[Expression, ...]
    rows: Integers
    multiples: Floats


class _Replacement(NamedTuple):
    """One row of `Replacements`."""

    replaced: int
    source: int
    scale: float
    offset: float


@lru_cache(maxsize=64)
def changes_of(nominal: tuple[Expression, ...], varied: tuple[Expression, ...]) -> Changes:
    """Describe each varied weight, given the factors of the nominal one.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> varied = parse("w * (2 * sf - 1)"), parse("w * sf * (1 + x)"), parse("w * sf * (1 - x)")
    >>> filled, others, rows, multiples = changes_of(factors(parse("w * sf")), varied)
    >>> filled.replaced, filled.sources, filled.scales, filled.offsets, others
    (array([1, 2]), array([1, 2]), array([2., 1.]), array([-1.,  1.]), (parse('x'),))
    >>> rows, multiples
    (array([0, 1, 1]), array([ 1.,  1., -1.]))
    """
    sources = {factor: row for row, factor in enumerate(nominal)}
    others: list[Expression] = []
    filled: list[_Replacement] = []
    first_of_shape: dict[Hashable, tuple[int, float]] = {}
    rows, multiples = [], []
    for weight in varied:
        replaced, expression = _difference(nominal, factors(weight))
        scale, source, offset = _as_line(expression)
        if source is not None and source not in sources:
            sources[source] = len(nominal) + len(others)
            others.append(source)
        # A constant has a scale of 0, so any source will do.
        replacement = _Replacement(replaced, 0 if source is None else sources[source], scale, offset)
        shape, size = _shape_and_size(replacement, len(nominal))
        if shape not in first_of_shape:
            first_of_shape[shape] = len(filled), size
            filled.append(replacement)
        row, size_filled = first_of_shape[shape]
        rows.append(row)
        multiples.append(size / size_filled)
    columns = map(np.array, zip(*filled, strict=True))
    return Changes(Replacements(*columns), tuple(others), np.array(rows), np.array(multiples))


def _shape_and_size(replacement: _Replacement, nominal_factors: int) -> tuple[Hashable, float]:
    """Split a change into a size and a shape. Changes of the same shape are multiples of each other."""
    replaced, source, slope, constant = replacement
    # The change is proportional to ``slope * source + constant``, once what is replaced has been taken off.
    if replaced == nominal_factors:
        constant -= 1
    elif replaced == source < nominal_factors:
        slope -= 1
    else:
        return replacement, 1.0
    if not slope or not isfinite(slope):
        return replacement, 1.0
    return (replaced, source, f"{constant / slope + 0.0:.{_DIGITS_COMPARED}g}"), slope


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
