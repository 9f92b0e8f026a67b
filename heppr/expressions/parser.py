"""From text to an expression."""

from __future__ import annotations

import re
from functools import lru_cache

from heppr.expressions.tree import KEYWORDS, MAX_LENGTH, PLAIN_NAME, Expression


@lru_cache(maxsize=1024)
def parse(text: str) -> Expression:
    """Parse an expression, written as for ``TTree::Draw`` or as in Python.

    Raises
    ------
    ExpressionError
        With the text, the place of the mistake and its likely mend.

    Examples
    --------
    >>> parse("(np.sqrt(x**2 + y**2) < 1) & ~(n == 0)")
    parse('(sqrt(x^2 + y^2) < 1) & !(n == 0)')
    """
    # Many jobs name only branches, and need not wait for the parser to be imported and built.
    if len(text) <= MAX_LENGTH and re.fullmatch(PLAIN_NAME, text) and text not in KEYWORDS:
        return Expression("name", label=text)
    from heppr.expressions.grammar import read

    return read(text)
