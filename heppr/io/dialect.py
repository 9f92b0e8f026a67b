"""What the top of a delimited file says about the rest: its separator, its header, and what each column holds."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from heppr.errors import BadFileError, InputError

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "<NA>")
_INTEGER = re.compile(r"[-+]?\d+")
# Wider than what can be read, so that "1,234.5" is refused as a number and not taken for text.
_NUMBER = re.compile(r"[-+−(]?(?:[.,]?\d[\d.,' \xa0\u202f]*(?:e[-+]?\d+)?[-)]?|nan|inf|infinity)", re.IGNORECASE)
_COULD_BE_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_UNIT = re.compile(r"-|%|\[.*\]|\(.*\)|a\.?u\.?|[kMGT]eV.*|(?:1/)?[fp]b\W*1?|rad|[mc]m|[np]s")
_TOP_ROWS = 200


@dataclass(frozen=True)
class Dialect:
    """``types`` has the columns' names in order. ``decimals`` has the decimal marks that it may use."""

    delimiter: str
    quote: str
    skipped_lines: int
    types: dict[str, str]
    decimals: str


def work_out(lines: list[str], label: str) -> Dialect:
    """Libraries' guesses are not taken, since they lose rows above a long one and round fractions after integers."""
    quote = "'" if any(re.search(r"(?:^|[,;\t|])'[^']*'(?:$|[,;\t|])", line) for line in lines[:_TOP_ROWS]) else '"'
    quote = '"' if any('"' in line for line in lines) else quote
    delimiter, width = _separator(lines[:_TOP_ROWS], quote)
    rows = _split(lines, delimiter, quote)
    # Some programs end each row of data with a separator, but not the header.
    is_padded = all(not row[-1] and any(map(_is_value, row)) for row in rows.values() if len(row) == width)
    width -= is_padded and any(len(row) == width - 1 and _is_word(row[-1]) for row in rows.values())
    rows = {end: row if any(row[width:]) else row[:width] for end, row in rows.items()}
    header = _header(rows, width, lines, label)
    skipped, names = header or (next(end for end in rows if not lines[end - 1].startswith("#")) - 1, [])
    names = [name or f"column{index}" for index, name in enumerate([*names, *[""] * (width - len(names))])]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The header of {label} has the name {repeated[0]!r} twice. Rename one of those columns.")
    body = [row for end, row in rows.items() if end > skipped and len(row) == width]
    columns = [[row[index] for row in body if row[index] not in MISSING] for index in range(width)]
    types = dict(zip(names, map(_type_of, columns), strict=True))
    numbers = [cell for cells, kind in zip(columns, types.values(), strict=True) if kind == "float64" for cell in cells]
    return Dialect(delimiter, quote, skipped, types, _decimal_marks(numbers, delimiter))


def reader_of(lines: Iterable[Any], delimiter: str, quote: str) -> Any:
    """Return Python's reader, for which the spaces that align columns are no cells."""
    if delimiter == " ":
        lines = (line and line.replace("\t", " ").strip(" \n") + "\n" for line in lines)
    return csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)


def _split(lines: list[str], delimiter: str, quote: str) -> dict[int, list[str]]:
    """The rows that are not blank, by the line on which they end. NumPy's ``# `` before a header is left out."""
    reader = reader_of((line.removeprefix("# ") + "\n" for line in lines), delimiter, quote)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return {end: cells for end, cells in rows if any(cells)}


def _separator(lines: list[str], quote: str) -> tuple[str, int]:
    """The separator that gives most rows the same number of cells, and that number.

    Decimal commas and the spaces in a text can do so too, so those separators come last.
    """
    best = (",", 1, 0)
    for delimiter in "\t;|, ":
        rows = [row for end, row in _split(lines, delimiter, quote).items() if not lines[end - 1].startswith("#")]
        widths = Counter(map(len, rows))
        # A title's width is no row of data's.
        with_values = dict.fromkeys(len(row) for row in rows if any(map(_is_value, row)))
        width = max(with_values or reversed(widths), key=widths.__getitem__, default=1)
        count = widths[width]
        if width > 1 and count > best[2] and (delimiter != " " or (with_values and 2 * best[2] <= count)):
            best = (delimiter, width, count)
    return best[:2]


def _header(rows: dict[int, list[str]], width: int, lines: list[str], label: str) -> tuple[int, list[str]] | None:
    """The header's line and names: of the rows above the data, the last with the most words. The others are titles."""
    if not rows:
        raise BadFileError(f"{label} is empty: it has no header and no entries.")
    full = {end: row for end, row in rows.items() if len(row) == width}
    comments = {end for end in rows if lines[end - 1].startswith("#")}
    is_numeric = [any(_is_value(row[index]) for row in list(full.values())[-_TOP_ROWS:]) for index in range(width)]
    candidates = []
    for end, row in rows.items():
        words = list(map(_is_word, row))
        # Names may be numbers, if a word above a column of numbers shows that the row is no data.
        is_named = any(word and numeric for word, numeric in zip(words, is_numeric, strict=False))
        if end in full and not any(is_numeric) and 2 * sum(words) >= width:
            return end, row
        if end not in comments and any(map(_is_value, row)) and not is_named and (end in full or not any(words)):
            break
        if end in full and any(words):
            candidates.append(end)
    else:
        end = len(lines) + 1
    if candidates:
        # A row whose words come again in their columns is data, with a word where a number belongs.
        data = [cells for at, cells in full.items() if at >= end and any(map(_is_value, cells))]
        below = {cell for cells in data for cell in enumerate(cells) if _is_word(cell[1])}
        if len(candidates) > 1 and 2 * sum(map(bool, map(_UNIT.fullmatch, rows[candidates[-1]]))) > width:
            return candidates[-1], rows[candidates[-2]]
        best = max(candidates, key=lambda at: (below.isdisjoint(enumerate(rows[at])), sum(map(_is_word, rows[at])), at))
        return best, rows[best]
    # pandas numbers the columns that have no names.
    numbered_columns = width if row[0] else width - 1
    is_numbered = list(filter(None, row)) == [str(index) for index in range(numbered_columns)]
    has_only_integers = all(_INTEGER.fullmatch(cell) for cells in full.values() for cell in cells)
    if is_numbered and (not row[0] or not has_only_integers):
        return end, row
    if is_numbered or end not in rows or any(at < end and at not in comments for at in rows):
        raise InputError(
            f"{label} has no header that can be told from its data or its title, such as line {min(rows)}. "
            f"Start the file with a line that gives each of its {width} columns a name that is not a number."
        )
    return None


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) or cell.lower() in ("true", "false")


def _is_word(cell: str) -> bool:
    return cell not in MISSING and not _is_value(cell)


def _type_of(cells: list[str]) -> str:
    if cells and all(cell.lower() in ("true", "false") for cell in cells):
        return "bool"
    if cells and all(map(_INTEGER.fullmatch, cells)):
        return "int64"
    # A stray word among numbers is a mistake to report, and does not make the column text.
    words = sum(not _NUMBER.fullmatch(cell) for cell in cells)
    return "string" if words and 2 * words >= len(cells) else "float64"


def _decimal_marks(numbers: list[str], delimiter: str) -> str:
    """A number with just one mark tells which it is, unless that could be grouping thousands."""
    for mark in ".,":
        if any(re.sub("[^.,]", "", cell) == mark and not _COULD_BE_GROUPED.fullmatch(cell) for cell in numbers):
            return mark
    return ".," if delimiter == ";" else "."
