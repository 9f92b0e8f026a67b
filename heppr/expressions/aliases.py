"""Putting expressions in the place of names: aliases and variations."""

from __future__ import annotations

from collections.abc import Mapping
from graphlib import CycleError, TopologicalSorter

from heppr.errors import ExpressionError
from heppr.expressions.builders import check_is_column, rebuild
from heppr.expressions.tree import Expression, check_size, names, shorten, walk


def substitute(expression: Expression, replacements: Mapping[str, Expression]) -> Expression:
    """Replace names, in one step: a name inside a replacement is left as it is.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> substitute(parse("w * x"), {"w": parse("w + 1")})
    parse('(w + 1) * x')
    """
    if replacements.keys().isdisjoint(names(expression)):
        return expression
    used = names(expression) & replacements.keys()
    try:
        result = with_parts_replaced(expression, {Expression("name", label=name): replacements[name] for name in used})
        if expression.operator == "name":
            check_is_column(result)
        if result is not expression:
            check_size(length=result.length, nesting=result.nesting)
    except ExpressionError as error:
        raise ExpressionError(f"In '{shorten(expression)}', once its names are replaced: {error}") from None
    return result


def with_parts_replaced(expression: Expression, replacements: Mapping[Expression, Expression]) -> Expression:
    """Replace any parts of an expression, all at once.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> with_parts_replaced(parse("abs(x) - y"), {parse("abs(x)"): parse("y"), parse("y"): parse("abs(x)")})
    parse('y - abs(x)')
    """
    rebuilt: dict[Expression, Expression] = {}
    for node in walk(expression):
        if node in replacements:
            rebuilt[node] = replacements[node]
        else:
            rebuilt[node] = rebuild(node, tuple(rebuilt[argument] for argument in node.arguments))
    return rebuilt[expression]


def expand_aliases(aliases: Mapping[str, Expression]) -> dict[str, Expression]:
    """Write out aliases that use each other. Within an alias, its own name means the branch of that name.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> expand_aliases({"hard": parse("pt > 30"), "pt": parse("pt / 1000")})
    {'hard': parse('pt / 1000 > 30'), 'pt': parse('pt / 1000')}
    """
    uses = {
        alias: [name for name in sorted(names(body)) if name in aliases and name != alias]
        for alias, body in aliases.items()
    }
    try:
        order = list(TopologicalSorter(uses).static_order())
    except CycleError as error:
        cycle = shorten(" -> ".join(reversed(error.args[1])))
        raise ExpressionError(f"The aliases form a cycle: {cycle}. Define one of them from branches.") from None
    expanded: dict[str, Expression] = {}
    for alias in order:
        try:
            expanded[alias] = substitute(aliases[alias], expanded)
        except ExpressionError as error:
            raise ExpressionError(f"The alias {alias!r} cannot be expanded. {error}") from None
    return {alias: expanded[alias] for alias in aliases}
