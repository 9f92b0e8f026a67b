"""Tables as LaTeX that needs only booktabs, and compiles with pdflatex whatever the labels hold."""

import re
import unicodedata
from dataclasses import replace
from functools import lru_cache
from itertools import groupby

from heppr.metrics.names import METRICS
from heppr.metrics.significance import FIGURES_OF_MERIT
from heppr.report.latex_layout import Part, parts_of
from heppr.report.maths import GREEK, SIGNS, safe_maths
from heppr.report.rounding import MISSING
from heppr.report.table import Column, Named, Shown, Table, breaks_of, without_repeats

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
_FIT = r"\ifdefined\resizebox\ifdim\wd0>\linewidth\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi\usebox0\par\medskip"


def latex_files(table: Table) -> dict[str, str]:
    """Return, by name, the files to put in tables of one's own. The title is a comment, and the notes come last."""
    return {
        part.table.name: "\n".join(
            [
                f"% {escape(table.title)}. Needs \\usepackage{{booktabs}}. With graphicx, it shrinks to fit.",
                r"\noindent\begin{minipage}{\linewidth}\centering",
                r"\renewcommand{\arraystretch}{1.25}\setlength{\tabcolsep}{4pt}",
                *(line for columns in part.panels for line in _tabular(part, columns)),
                r"\footnotesize\raggedright",
                *map(escape, part.table.footnotes),
                "\\end{minipage}\n",
            ]
        )
        for part in parts_of(table)
    }


def _tabular(part: Part, columns: list[Column]) -> list[str]:
    panel = replace(part.table, columns=columns)
    columns = panel.printed
    alignment = "".join("r" if right else "l" for right in panel.numeric)
    lines = [
        r"\leavevmode\sbox0{%",
        f"\\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        _row([each.heading for each in columns]),
    ]
    if any(column.detail for column in columns):
        lines.append(_row([column.detail for column in columns]))
    pairs = zip(panel.rows, part.cells, strict=True)
    for heading, run in groupby(pairs, lambda pair: [pair[1][each.key] for each in part.headings if pair[0][each.key]]):
        lines.append(r"\midrule")
        if heading:
            lines.append(rf"\multicolumn{{{len(columns)}}}{{@{{}}l}}{{\itshape {', '.join(map(_cell, heading))}}} \\")
        rows, rounded = zip(*run, strict=True)
        shown = without_repeats(columns, rows, [[cells[each.key] for each in columns] for cells in rounded])
        starts = breaks_of(shown)
        for position, cells in enumerate(shown):
            lines += [r"\addlinespace"] * (position in starts) + [_row(cells)]
    return [*lines, r"\bottomrule", r"\end{tabular}}%", _FIT]


def _row(cells: list[Shown] | list[str | Named]) -> str:
    return " & ".join(map(_cell, cells)) + r" \\"


def _cell(cell: Shown) -> str:
    if isinstance(cell, Named):
        return label(cell.label or cell.name) if cell.label != cell.name else escape(cell.name)
    if isinstance(cell, str):
        return escape(cell)
    if cell.value == MISSING:
        return "--"
    text = cell.text(r" \pm {}", "^{{{}}}_{{{}}}", _power)
    if cell.relation:
        # Only a threshold, which is given as it would be typed, has an exponent or an infinity among its digits.
        text = re.sub(r"e([-+]\d+)", lambda match: _power(int(match[1])), text).replace("inf", r"\infty")
        text = text.replace("≥", r"\geq").replace("≤", r"\leq")
    return rf"${text}$\rlap{{$^{SIGNS[cell.mark]}$}}" if cell.mark else f"${text}$"


def _power(exponent: int) -> str:
    return rf" \times 10^{{{exponent}}}"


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


def with_symbols(text: str) -> str:
    """Set only the symbols as mathematics, for a reader such as HEPData that takes the rest as plain text."""
    return _SPECIAL.sub(lambda match: f"${_MATHS[match[0]]}$" if match[0] in _MATHS else match[0], text).replace(
        "$$", " "
    )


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
