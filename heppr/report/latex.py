"""Text as LaTeX that compiles with pdflatex and no package, whatever it holds."""

import re
import unicodedata
from functools import lru_cache

from heppr.metrics.names import METRICS
from heppr.metrics.significance import FIGURES_OF_MERIT
from heppr.report.latex_maths import GREEK, SIGNS, safe_maths
from heppr.report.rounding import MISSING

_KNOWN = {metric.symbol: metric.latex for metric in METRICS.values()}
_KNOWN |= {merit.symbol: merit.latex for merit in FIGURES_OF_MERIT.values()}
_SYMBOLS = {symbol: latex for symbol, latex in _KNOWN.items() if not symbol.isascii() or "_" in symbol}
_SYMBOLS |= {
    "p_o": "p_o",
    "p_e": "p_e",
    "R_n−1": "R_{n-1}",
    "R_n": "R_n",
    "P_n": "P_n",
    "ŷ": r"\hat{y}",
    "ȳ": r"\bar{y}",
}
_MATHS = _SYMBOLS | GREEK | SIGNS | {"<": "<", ">": ">", "|": "|", "\\": r"\backslash"}
_TEXT = {character: "\\" + character for character in "#$%&_{}"} | {
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
    "`": r"\textasciigrave{}",
    # After the end of a row, these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
    "--": "-{}-{}",
    MISSING: "--",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "ł": r"\l{}",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_SPECIAL = re.compile(
    "|".join(
        rf"\b{special}\b" if special[0].isascii() and special[0].isalpha() else re.escape(special)
        for special in sorted(_MATHS | _TEXT, key=len, reverse=True)
    )
    + "|[^ -~]"
)


@lru_cache(maxsize=4096)
def label(text: str) -> str:
    r"""Set a label, with mathematics between dollars. If any of that is not plain and valid, all of it is text.

    Examples
    --------
    >>> print(label(r"$t\bar{t}$ & 5%"), label(r"$\input{x}$"))
    $t\bar{t}$ \& 5\% \$$\backslash$input\{x\}\$
    """
    parts = re.split(r"(?<!\\)\$", text)
    maths = [safe_maths(part) for part in parts[1::2]]
    if len(parts) % 2 == 0 or not all(maths):
        return escape(text)
    parts[::2] = [escape(part.replace(r"\$", "$")) for part in parts[::2]]
    parts[1::2] = [f"${formula}$" for formula in maths]
    return "".join(parts)


def with_symbols(text: str) -> str:
    """Set only the symbols as mathematics, for a reader such as HEPData that takes the rest as plain text."""
    marked = _SPECIAL.sub(lambda match: f"${_MATHS[match[0]]}$" if match[0] in _MATHS else match[0], text)
    return marked.replace("$$", " ")


@lru_cache(maxsize=4096)
def escape(text: str) -> str:
    """Set text as it stands, with Greek letters and signs as mathematics."""
    return _SPECIAL.sub(lambda match: _character(match[0]), re.sub(r"\s+", " ", text))


def _character(text: str) -> str:
    if text in _MATHS:
        return f"${_MATHS[text]}$"
    if text in _TEXT:
        return _TEXT[text]
    letter, *marks = list(unicodedata.normalize("NFD", text))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"(U+{ord(text):04X})"
