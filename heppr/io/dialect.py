"""What the top of a delimited file says about the rest: its separator, its header, and what each column holds."""

from __future__ import annotations

import csv
import glob
import gzip
import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from heppr.errors import BadFileError, InputError

SAMPLE_ROWS = 2048
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "<NA>")
_HEADER_WITHIN = 100
_INTEGER = re.compile(r"[-+]?\d+")
# Wider than what can be read, so that "1,234.5" is refused as a number and not taken for text.
_NUMBER = re.compile(r"[-+−]?(?:[.,]?\d[\d.,' \xa0\u202f]*(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_COULD_BE_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(frozen=True)
class Dialect:
    """``types`` has the header's names in order. ``decimal`` is the decimal mark, or empty if either may be."""

    is_gzipped: bool
    delimiter: str
    quote: str
    skipped_rows: int
    types: dict[str, str]
    decimal: str


def work_out(path: str, label: str, connection: Any) -> Dialect:
    """DuckDB finds the separator and the quotes.

    Its choices of header and types are not taken, since they lose data without a word: it skips all rows above one that
    is too long, and rounds the fractions that follow a run of integers.
    """
    is_gzipped = path.lower().endswith(".gz")
    with (gzip.open if is_gzipped else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        lines = list(islice(file, SAMPLE_ROWS))
    literal = glob.escape(path).replace("'", "''")
    delimiter, quote = connection.execute(
        f"SELECT Delimiter, Quote FROM sniff_csv('{literal}', sample_size={SAMPLE_ROWS}, all_varchar=true, "
        "null_padding=true, strict_mode=false, comment='')"
    ).fetchone()
    for other in ";\t" if delimiter == "," else "":
        # It prefers the separator that gives most columns, which decimal commas do. A header has none of those.
        separated = [line for line in lines if other in line]
        if 2 * len(separated) > sum(not line.isspace() for line in lines) and any(
            "," not in line for line in separated
        ):
            delimiter = other
    quote = quote if quote == "'" else '"'
    reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True)
    rows = [[cell.strip() for cell in row] for row in reader]
    header = _header_row(rows, label)
    names = [name or f"column{index}" for index, name in enumerate(rows[header])]
    names[0] = names[0].removeprefix("# ")
    if repeated := [name for index, name in enumerate(names) if name in names[:index]]:
        raise InputError(f"The header of {label} has the name {repeated[0]!r} twice. Rename one of those columns.")
    body = [row for row in rows[header + 1 :] if len(row) >= len(names)]
    columns = [[row[index] for row in body if row[index] not in MISSING] for index in range(len(names))]
    types = dict(zip(names, map(_type_of, columns), strict=True))
    numbers = [cell for cells, kind in zip(columns, types.values(), strict=True) if kind == "float64" for cell in cells]
    return Dialect(is_gzipped, delimiter, quote, header + 1, types, _decimal_mark(numbers, delimiter))


def _header_row(rows: list[list[str]], label: str) -> int:
    """The row with the most words, below any title."""
    rows = rows[:_HEADER_WITHIN]
    numbers = [sum(bool(_NUMBER.fullmatch(cell)) for cell in row) for row in rows]
    words = [sum(cell not in MISSING for cell in row) - count for row, count in zip(rows, numbers, strict=True)]
    if not any(words) and not any(numbers):
        raise BadFileError(f"{label} is empty: it has no header.")
    header = words.index(max(words))
    # A title can have as many words as the header has names.
    for index in range(header + 1, len(rows) if any(numbers[header:]) else 0):
        if numbers[index]:
            break
        header = index if words[index] == words[header] and len(rows[index]) >= len(rows[header]) else header
    if not words[header] or any(numbers[index] > words[index] for index in range(header)):
        raise InputError(f"{label} has no header above its numbers. Add a first line that names the columns.")
    return header


def _type_of(cells: list[str]) -> str:
    if cells and all(cell.lower() in ("true", "false") for cell in cells):
        return "bool"
    if cells and all(map(_INTEGER.fullmatch, cells)):
        return "int64"
    # A stray word among numbers is a mistake to report, and does not make the column text.
    words = sum(not _NUMBER.fullmatch(cell) for cell in cells)
    return "string" if words and 2 * words >= len(cells) else "float64"


def _decimal_mark(numbers: list[str], delimiter: str) -> str:
    for mark in ".,":
        other = "," if mark == "." else "."
        if any(
            cell.count(mark) == 1 and other not in cell and not _COULD_BE_GROUPED.fullmatch(cell) for cell in numbers
        ):
            return mark
    return "" if delimiter == ";" else "."
