"""Whether a list of numbers in brackets is meant as positions.

RDataFrame reads such a list as a mask, and awkward as positions. Only the expression's text may settle which is meant:
the values of one block of events can look like a mask where those of the next do not.
"""

from __future__ import annotations

import re

from heppr.expressions.tree import Expression, walk

_NAME_OF_POSITIONS = re.compile("idx|index|indices", re.IGNORECASE)
_GIVE_POSITIONS = frozenset({"trunc", "argmax", "argmin"})


def reads_as_positions(expression: Expression) -> bool:
    """Whether the values come from a branch that is named as an index, from ``int``, or from ``argmax`` or ``argmin``.

    Examples
    --------
    >>> from heppr.expressions import parse
    >>> [reads_as_positions(parse(text)) for text in ("Jet_genJetIdx[good]", "int(match)", "Jet_jetId & 2")]
    [True, True, False]
    """
    return any(
        node.operator in _GIVE_POSITIONS or (node.operator == "name" and _NAME_OF_POSITIONS.search(node.label))
        for node in walk(expression, _sources)
    )


def _sources(node: Expression) -> tuple[Expression, ...]:
    """The arguments that, if they are positions, make the result positions too."""
    if node.operator in ("index", "Take"):
        return node.arguments[:1]
    if node.operator == "where":
        return node.arguments[1:]
    return node.arguments if node.operator in ("+", "-", "Alt$", "abs", "min", "max", "clip") else ()
