"""The rows of a table as HTML. They are too many for templates, so this escapes them itself."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from itertools import pairwise

from markupsafe import Markup

from heppr.report.rounding import Rounded
from heppr.report.table import Column, Named, Row, Shown, Table

# These columns are filtered by a menu of another name.
_CHOSEN_BY = {"classifier": "discriminant", "prediction": "discriminant"}
_INDEXED = re.compile(r"(ε(?=_[sb])|\bZ(?=_A)|\bp(?=_[oe])|\b[RP](?=_n))_(n−1|\w)\b")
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
    """Return the tags, such as ``signal:2``, by which the page's menus show or hide a row or a figure."""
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


def table_html(table: Table, choices: Sequence[Choice] = ()) -> str:
    """Return a table, with a body for each run of rows that a choice shows or hides together.

    Each row starts with all its names in one cell, which takes their place and stays in sight where the table scrolls.
    """
    naming = table.naming
    kinds = [' class="name"' for _ in naming]
    kinds += ["" if is_numeric else ' class="words"' for is_numeric in table.numeric[len(naming) :]]
    headings = "".join(map(_heading, table.printed, kinds))
    template = '<tr{}><th scope="row">{}</th>' + "".join(f"<td{kind}>{{}}</td>" for kind in kinds) + "</tr>\n"
    wanted = {choice.key for choice in choices}
    keys = [column.key for column in naming if _CHOSEN_BY.get(column.key, column.key) in wanted]
    subjects = list(zip(*map(table.cells, keys), strict=True))
    starts = [0, *(at for at in range(1, len(subjects)) if subjects[at] != subjects[at - 1])]
    # Without such bodies, a line marks where the first name changes.
    blocks = ["" for _ in table.rows]
    if not keys and any(table.repeated):
        blocks[1:] = ["" if same else ' class="block"' for same in table.repeated[1:]]
    in_full = zip(*(map(text_html, table.rounded[column.key]) for column in naming), strict=True)
    names = [" · ".join(filter(None, texts)) for texts in in_full]
    lines = list(map(template.format, blocks, names, *table.texts(text_html, set(starts)).values()))
    parts = [f'<table data-name="{escape(table.name)}"><thead><tr><th></th>{headings}</tr></thead>\n']
    for start, stop in pairwise([*starts, len(lines)]):
        of = belonging(choices, names_of(naming, table.rows[start]))
        parts += [f'<tbody data-of="{of}">', *lines[start:stop], "</tbody>"]
    return "".join(parts) + "</table>"


def _heading(column: Column, attributes: str) -> str:
    detail = f"<small>{text_html(column.detail)}</small>" if column.detail else ""
    return f"<th{attributes}>{text_html(column.heading)}{detail}</th>"


@lru_cache(maxsize=1 << 14)
def text_html(cell: Shown) -> str:
    """Return a number, or text with the indices of its symbols lowered."""
    if not isinstance(cell, Rounded):
        text = _INDEXED.sub(r"\1<sub>\2</sub>", escape(str(cell)))
        return _NUMBER.sub(r'<span class="whole">\g<0></span>', text)
    # A threshold keeps its hyphen and is selected whole, so that it can be pasted into code.
    if cell.relation in ("≥", "≤"):
        return f'{cell.relation} <span class="cut">{cell.value}</span>'
    text = cell.text(asymmetric=_ERRORS, power=" × 10<sup>{}</sup>".format).replace("-", "−")
    if cell.relation or cell.limit:
        text = text.replace("< ", "&lt; ")
    return f'{text}<sup class="mark">{cell.mark}</sup>' if cell.mark else text


def prose(text: str) -> Markup:
    """Return a sentence or a title for a template."""
    return Markup(text_html(text))
