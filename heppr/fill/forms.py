"""What formulas such as ``1.1 * sf_muon`` and ``1.1 * sf_jet`` have in common."""

from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from heppr.expressions import Expression
from heppr.expressions.tree import walk


class Form(NamedTuple):
    """An expression without its names, and those in the order in which it takes them."""

    steps: Hashable
    names: tuple[str, ...]


@lru_cache(maxsize=4096)
def form_of(expression: Expression) -> Form:
    """Take the names out of an expression.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> first, second, third = (form_of(parse(text)) for text in ("2 * a - b", "2 * c - a", "2 * a - a"))
    >>> first.steps == second.steps, first.steps == third.steps, second.names
    (True, False, ('c', 'a'))
    """
    places = {node: place for place, node in enumerate(walk(expression))}
    steps = tuple(
        (node.operator, "" if node.operator == "name" else node.label, *map(places.get, node.arguments))
        for node in places
    )
    return Form(steps, tuple(node.label for node in places if node.operator == "name"))
