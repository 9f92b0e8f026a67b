"""The rows of a table as HTML. They are too many for templates, so this escapes them itself."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from itertools import pairwise

from markupsafe import Markup

from heppr.report.rounding import Rounded
from heppr.report.table import Column, Named, Row, Shown, Table, with_indices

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


def table_html(table: Table, choices: Sequence[Choice] = ()) -> str:
    """Return a table, with a body for each run of rows that a choice shows or hides together.

    Each row starts with all its names in one cell, which takes their place and stays in sight where the table scrolls.
    """
    naming = table.naming
    count = len(naming)
    kinds = [' class="name"'] * count + ["" if right else ' class="words"' for right in table.numeric[count:]]
    headings = "".join(
        f"<th{kind}>{text_html(each.heading)}{f'<small>{text_html(each.detail)}</small>' * bool(each.detail)}</th>"
        for each, kind in zip(table.printed, kinds, strict=True)
    )
    template = '<tr{}><th scope="row">{}</th>' + "".join(f"<td{kind}>{{}}</td>" for kind in kinds) + "</tr>\n"
    wanted = {choice.key for choice in choices}
    keys = [each.key for each in naming if _CHOSEN_BY.get(each.key, each.key) in wanted]
    subjects = list(zip(*map(table.cells, keys), strict=True))
    starts = [0, *(at for at in range(1, len(subjects)) if subjects[at] != subjects[at - 1])]
    # Without such bodies, a line marks where the first name changes.
    has_blocks = not keys and any(table.repeated)
    blocks = [' class="block"' * (has_blocks and at > 0 and not same) for at, same in enumerate(table.repeated)]
    in_full = zip(*(map(text_html, table.rounded[each.key]) for each in naming), strict=True)
    names = [" · ".join(filter(None, texts)) for texts in in_full]
    lines = list(map(template.format, blocks, names, *table.texts(text_html, set(starts)).values()))
    parts = [f'<table data-name="{escape(table.name)}"><thead><tr><th></th>{headings}</tr></thead>\n']
    for start, stop in pairwise([*starts, len(lines)]):
        of = belonging(choices, names_of(naming, table.rows[start]))
        parts += [f'<tbody data-of="{of}">', *lines[start:stop], "</tbody>"]
    return "".join(parts) + "</table>"


@lru_cache(maxsize=1 << 14)
def text_html(cell: Shown) -> str:
    """Return a number, or text with the indices of its symbols lowered."""
    if not isinstance(cell, Rounded):
        return _NUMBER.sub(r'<span class="whole">\g<0></span>', with_indices(escape(str(cell))))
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
