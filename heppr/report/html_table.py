"""The rows of a table as HTML. They are too many for a template's loops, so this escapes them itself."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from itertools import groupby, takewhile

from heppr.report.rounding import Rounded
from heppr.report.table import Column, Named, Row, Shown, Table, breaks_of, with_indices, without_repeats

# The columns that say what a row is of, by the choice that they answer to.
_CHOSEN_BY = {"classifier": "discriminant", "prediction": "discriminant"}
_NUMBER = re.compile(r"-?\d[\d.]*(?: ± [\d.]+| \+[\d.]+ -[\d.]+|e-\d+)")
_ERRORS = ' <span class="errors"><span>{}</span> <span>{}</span></span>'


@dataclass(frozen=True)
class Choice:
    """Something by which a reader narrows the report: ``region``, ``signal`` or ``discriminant``.

    `first` is the option that the report opens with, if not with all.
    """

    key: str
    title: str
    options: Sequence[Named]
    first: str | None = None


def belonging(choices: Sequence[Choice], names: Mapping[str, str]) -> str:
    """Return the words by which the page's script knows what something is of, such as ``signal:2``."""
    return " ".join(
        f"{choice.key}:{position}"
        for choice in choices
        for position, option in enumerate(choice.options)
        if option.name == names.get(choice.key)
    )


def names_of(naming: Sequence[Column], row: Row) -> dict[str, str]:
    """Return the names that a row has in some columns."""
    cells = {column.key: row.get(column.key) for column in naming}
    return {_CHOSEN_BY.get(key, key): cell.name for key, cell in cells.items() if isinstance(cell, Named)}


def naming_columns(table: Table) -> list[Column]:
    """Return the leading columns that say what a row is of."""
    first = table.rows[0]
    leading = takewhile(lambda column: column.repeats or isinstance(first.get(column.key), Named), table.printed)
    return list(leading) or table.printed[:1]


def table_html(table: Table, choices: Sequence[Choice] = ()) -> str:
    """Return a table, with a body for each run of rows that a choice shows or hides together.

    Each row starts with all its names in one cell, which takes their place and stays in sight where the table scrolls.
    """
    naming = naming_columns(table)
    count = len(naming)
    kinds = [' class="name"'] * count + ["" if right else ' class="words"' for right in table.numeric[count:]]
    headings = "".join(
        f"<th{kind}>{text_html(each.heading)}{f'<small>{text_html(each.detail)}</small>' * bool(each.detail)}</th>"
        for each, kind in zip(table.printed, kinds, strict=True)
    )
    template = '<tr{}><th scope="row">{}</th>' + "".join(f"<td{kind}>{{}}</td>" for kind in kinds) + "</tr>\n"
    wanted = {choice.key for choice in choices}
    keys = [each.key for each in naming if _CHOSEN_BY.get(each.key, each.key) in wanted]
    parts = [f'<table data-name="{escape(table.name)}"><thead><tr><th></th>{headings}</tr></thead>\n']
    for _, run in groupby(zip(table.rows, table.rounded, strict=True), lambda pair: [*map(pair[0].get, keys)]):
        rows, rounded = zip(*run, strict=True)
        shown = without_repeats(table.printed, rows, rounded)
        starts = breaks_of(shown) if not keys else ()
        parts.append(f'<tbody data-of="{belonging(choices, names_of(naming, rows[0]))}">')
        for position, (full, cells) in enumerate(zip(rounded, shown, strict=True)):
            names = " · ".join(filter(None, map(text_html, full[:count])))
            parts.append(template.format(' class="block"' * (position in starts), names, *map(text_html, cells)))
        parts.append("</tbody>")
    return "".join(parts) + "</table>"


def text_html(cell: Shown) -> str:
    """Return a number, or text with the indices of its symbols lowered."""
    if not isinstance(cell, Rounded):
        return _words(cell)
    # A threshold keeps its hyphen and is selected whole, so that it can be pasted into code.
    if cell.relation in ("≥", "≤"):
        return f'{cell.relation} <span class="cut">{cell.value}</span>'
    text = cell.text(asymmetric=_ERRORS, power=" × 10<sup>{}</sup>".format).replace("-", "−")
    if cell.relation or cell.limit:
        text = text.replace("< ", "&lt; ")
    return f'{text}<sup class="mark">{cell.mark}</sup>' if cell.mark else text


@lru_cache(maxsize=4096)
def _words(text: str | Named) -> str:
    return _NUMBER.sub(r'<span class="whole">\g<0></span>', with_indices(escape(str(text))))
