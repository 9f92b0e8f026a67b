"""Tables as Markdown, aligned so that they read as plain text too."""

import re
from functools import lru_cache

from heppr.report.rounding import Rounded
from heppr.report.table import Named, Shown, Table

# An underscore inside a word and a `<` before a space mean nothing to Markdown.
_MARKUP = re.compile(r"[\\`*\[\]|&~$#]|<(?! )|(?<![^\W_])_|_(?![^\W_])")


def to_markdown(table: Table) -> str:
    """Return a table under its title, with its notes."""
    rows = [[f"{_text(column.heading)} {_text(column.detail)}".strip() for column in table.printed]]
    rows += [[_text(cell) for cell in cells] for cells in table.shown]
    widths = [max(3, *map(len, texts)) for texts in zip(*rows, strict=True)]
    layout = list(zip(widths, table.numeric, strict=True))
    rows.insert(1, ["-" * (width - 1) + (":" if right else "-") for width, right in layout])
    template = "| " + " | ".join(f"{{:{'>' if right else '<'}{width}}}" for width, right in layout) + " |"
    lines = "\n".join(template.format(*row) for row in rows)
    return "\n\n".join([f"### {_text(table.title)}", lines, *map(_text, table.footnotes)]) + "\n"


def _text(cell: Shown) -> str:
    return cell.text() + cell.mark if isinstance(cell, Rounded) else _escaped(cell)


@lru_cache(maxsize=4096)
def _escaped(text: str | Named) -> str:
    return _MARKUP.sub(r"\\\g<0>", str(text))
