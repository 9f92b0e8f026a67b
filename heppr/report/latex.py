"""Tables as LaTeX that needs only booktabs, and compiles with pdflatex whatever the labels hold."""

import re
import unicodedata
from functools import lru_cache
from textwrap import wrap

from heppr.metrics.names import METRICS
from heppr.metrics.significance import FIGURES_OF_MERIT
from heppr.report.maths import GREEK, SIGNS, safe_maths
from heppr.report.rounding import MISSING, Rounded
from heppr.report.table import Named, Shown, Table

_KNOWN = {each.symbol: each.latex for each in METRICS.values()}
_KNOWN |= {each.symbol: each.latex for each in FIGURES_OF_MERIT.values()}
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
        rf"\b{each}\b" if each[0].isascii() and each[0].isalpha() else re.escape(each)
        for each in sorted(_MATHS | _TEXT, key=len, reverse=True)
    )
    + "|[^ -~]"
)
_NARROWEST_NOTE = 60


def to_latex(table: Table) -> str:
    """Return a ``tabular`` to put in a table of one's own. The title is a comment, and the notes are its last rows."""
    headings = [[column.heading for column in table.printed]]
    if any(column.detail for column in table.printed):
        headings.append([column.detail for column in table.printed])
    alignment = "".join("r" if right else "l" for right in table.numeric)
    lines = [
        f"% {escape(table.title)}. Needs \\usepackage{{booktabs}}.",
        r"{\renewcommand{\arraystretch}{1.25}%",
        f"\\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
    ]
    lines += [*map(_row, headings), r"\midrule"]
    for position, cells in enumerate(table.shown):
        lines += [r"\addlinespace"] * (position in table.breaks) + [_row(cells)]
    lines.append(r"\bottomrule")
    # Notes that were wider than the table would stretch its last column.
    width = 1.2 * sum(max(map(_length, cells)) + 2 for cells in zip(*headings, *table.shown, strict=True))
    for note in table.footnotes:
        for line in wrap(note, max(int(width), _NARROWEST_NOTE)):
            lines.append(rf"\multicolumn{{{len(alignment)}}}{{l}}{{\footnotesize {escape(line)}}} \\")
    return "\n".join([*lines, r"\end{tabular}}", ""])


def _length(cell: Shown) -> int:
    return len(cell.value) + len(cell.errors and cell.errors[0]) if isinstance(cell, Rounded) else len(str(cell))


def _row(cells: list[Shown] | list[str | Named]) -> str:
    return " & ".join(map(_cell, cells)) + r" \\"


def _cell(cell: Shown) -> str:
    if isinstance(cell, Named):
        return label(cell.label or cell.name) if cell.label != cell.name else escape(cell.name)
    if isinstance(cell, str):
        return escape(cell)
    if cell.value == MISSING:
        return "--"
    text = cell.text(r" \pm {}", "^{{{}}}_{{{}}}", lambda exponent: rf" \times 10^{{{exponent}}}")
    # Only a threshold, which is given as it would be typed, has an exponent or an infinity among its digits.
    text = re.sub(r"e([-+]\d+)", lambda match: rf" \times 10^{{{int(match[1])}}}", text).replace("inf", r"\infty")
    return (
        "$"
        + text.replace("≥", r"\geq").replace("≤", r"\leq")
        + "$"
        + (rf"\rlap{{$^{SIGNS[cell.mark]}$}}" if cell.mark else "")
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
    parts[1::2] = [f"${each}$" for each in maths]
    return "".join(parts)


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
