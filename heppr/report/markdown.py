"""Tables as Markdown, aligned so that they read as plain text too."""

import re
from functools import lru_cache
from itertools import repeat

from heppr.report.rounding import Rounded
from heppr.report.table import Shown, Table

# An underscore inside a word and a `<` before a space mean nothing to Markdown.
_MARKUP = re.compile(r"[\\`*\[\]|&~$#]|<(?! )|(?<![^\W_])_|_(?![^\W_])")


def to_markdown(table: Table) -> str:
    """Return a table under its title, with its notes."""
    columns = []
    for column, texts, right in zip(table.printed, table.texts(_text).values(), table.numeric, strict=True):
        heading = f"{_text(column.heading)} {_text(column.detail)}".strip()
        width = max(3, len(heading), *map(len, texts))
        rule = "-" * (width - 1) + (":" if right else "-")
        columns.append(map(str.rjust if right else str.ljust, [heading, rule, *texts], repeat(width)))
    lines = "| " + " |\n| ".join(map(" | ".join, zip(*columns, strict=True))) + " |"
    return "\n\n".join([f"### {_text(table.title)}", lines, *map(_text, table.footnotes)]) + "\n"


@lru_cache(maxsize=1 << 14)
def _text(cell: Shown) -> str:
    return cell.text() + cell.mark if isinstance(cell, Rounded) else _MARKUP.sub(r"\\\g<0>", str(cell))
