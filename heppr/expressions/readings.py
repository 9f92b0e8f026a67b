"""Text that reads as a formula, but could be the name of one branch."""

from __future__ import annotations

import re
from functools import lru_cache

from heppr.expressions.tree import KEYWORDS, PLAIN_NAME, Expression, shorten

_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|`(?:[^`]|``)+`""", re.DOTALL)
_TOKEN = re.compile(r"[\w.$]+|\S")
_WORD = re.compile(r"(?<![\w.])[^\W\d]")
_LONGEST_NAME = 15
"""In words and signs. It keeps the readings of a long formula in proportion to its length."""


def readings(text: str) -> list[str]:
    """List the spellings in an expression that could be one branch's name, and are not read as one.

    They are the whole text, and every run of words and signs without a space between them.

    Examples
    --------
    >>> readings("BDT-G > 0.5 && `a-b` < 1")
    ['BDT-G']
    >>> readings("log(pt/m)")
    ['log(pt/m)', 'pt/m']
    """
    return list(_readings(text))


@lru_cache(maxsize=4096)
def _readings(text: str) -> tuple[str, ...]:
    unquoted = _QUOTED.sub(" ", text)
    found = [text.strip()] if unquoted == text else []
    for run in unquoted.split():
        tokens = _TOKEN.findall(run)
        for start in range(len(tokens)):
            for stop in range(start + 2, min(start + _LONGEST_NAME, len(tokens)) + 1):
                spelling = "".join(tokens[start:stop])
                if re.fullmatch(r"\w.*[\w)\]]", spelling) and _is_balanced(spelling):
                    found.append(spelling)
    return tuple(candidate for candidate in dict.fromkeys(found) if _WORD.search(candidate) and not _is_name(candidate))


def _is_balanced(text: str) -> bool:
    return text.count("(") == text.count(")") and text.count("[") == text.count("]")


def _is_name(text: str) -> bool:
    return re.fullmatch(PLAIN_NAME, text) is not None and text not in KEYWORDS


def ambiguous_name(spelling: str, text: str = "") -> str:
    """Return the message for one of the `readings` of a text that a file turns out to hold as a branch.

    Examples
    --------
    >>> print(ambiguous_name("BDT-G"))  # doctest: +NORMALIZE_WHITESPACE
    'BDT-G' is a branch, but reads as a formula. For the branch, put it in backticks: "`BDT-G`".
    For the formula, bracket a part of it: (BDT)-G.
    """
    quoted = Expression("name", label=spelling)
    formula, bracketed = re.subn(rf"(?<![\w.:]){PLAIN_NAME}(?![\w.$:]|\s*\()", r"(\g<0>)", spelling, count=1)
    where = f"In '{shorten(text)}': " if text.strip() not in ("", spelling) else ""
    return (
        f'{where}{spelling!r} is a branch, but reads as a formula. For the branch, put it in backticks: "{quoted}".'
        f" For the formula, bracket a part of it: {formula if bracketed else f'({spelling})'}."
    )
