"""What the top of a delimited file says about the rest: its separator, its header, and what each column holds."""

from __future__ import annotations

import csv
import glob
import gzip
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode
from typing import Any

from heppr.errors import BadFileError, InputError

SAMPLE_ROWS = 2048
MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "<NA>")
_HEADER_WITHIN = 100
_INTEGER = re.compile(r"[-+]?\d+")
# Wider than what can be read, so that "1,234.5" is refused as a number and not taken for text.
_NUMBER = re.compile(r"[-+−]?(?:[.,]?\d[\d.,' \xa0\u202f]*(?:e[-+]?\d+)?|nan|inf|infinity)", re.IGNORECASE)
_SPACED_CELL = re.compile(r'(?:^# +)?(?:"[^"]*"|\S)+')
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


def is_spaced(path: str) -> bool:
    """Whether spaces part the columns: most lines of data have a number between them, and no other separator."""
    votes = 0
    for line in islice(_lines(path), SAMPLE_ROWS):
        cells = line.split()
        if line.startswith("#"):
            continue
        if re.search(r"[,;\t|]", line):
            votes -= 1
        elif any(map(_is_value, cells)):
            votes += 1 if len(cells) > 1 else -1
    return votes > 0


def with_tabs(path: str) -> Iterator[str]:
    """The same lines with a tab for each run of spaces, which DuckDB would take for so many empty cells."""
    for line in _lines(path):
        cells = _SPACED_CELL.findall(line) if '"' in line or "#" in line else line.split()
        yield "\t".join(cells) + "\n"


def _lines(path: str) -> Iterator[str]:
    with (gzip.open if _is_gzipped(path) else open)(path, "rt", encoding="utf-8-sig", newline="") as file:
        yield from file


def _is_gzipped(path: str) -> bool:
    return path.lower().endswith(".gz")


def work_out(path: str, label: str, connection: Any) -> Dialect:
    """DuckDB finds the separator and the quotes.

    Its choices of header and types are not taken, since they lose data without a word: it skips all rows above one that
    is too long, and rounds the fractions that follow a run of integers.
    """
    lines = list(islice(_lines(path), SAMPLE_ROWS))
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
    names[0] = re.sub("^# +", "", names[0])
    if repeated := [name for index, name in enumerate(names) if name in names[:index]]:
        raise InputError(f"The header of {label} has the name {repeated[0]!r} twice. Rename one of those columns.")
    body = [row for row in rows[header + 1 :] if len(row) >= len(names)]
    columns = [[row[index] for row in body if row[index] not in MISSING] for index in range(len(names))]
    types = dict(zip(names, map(_type_of, columns), strict=True))
    numbers = [cell for cells, kind in zip(columns, types.values(), strict=True) if kind == "float64" for cell in cells]
    return Dialect(_is_gzipped(path), delimiter, quote, header + 1, types, _decimal_mark(numbers, delimiter))


def _header_row(rows: list[list[str]], label: str) -> int:
    """The row with the most words, below any title. It must not look like data, and nor must a row above it."""
    top = rows[:_HEADER_WITHIN]
    values = [sum(map(_is_value, row)) for row in top]
    words = [sum(cell not in MISSING for cell in row) - count for row, count in zip(top, values, strict=True)]
    if not any(words) and not any(values):
        raise BadFileError(f"{label} is empty: it has no header.")
    width = mode(len(row) for row in reversed(rows) if row)
    ranks = [(not values[at] and len(top[at]) == width <= 2 * count, count) for at, count in enumerate(words)]
    header = ranks.index(max(ranks))
    # A title can have as many words as the header has names.
    for index in range(header + 1, len(top) if any(values[header:]) else 0):
        if values[index]:
            break
        header = index if ranks[index] == ranks[header] and len(top[index]) >= len(top[header]) else header
    names = top[header]
    below = [pair for row in rows[header + 1 :] if row != names for pair in zip(names, row, strict=False)]
    titles = [at for at in range(header) if any(top[at]) and not top[at][0].startswith("#")]
    # Names may be numbers, as pandas writes them, if a word above a column of numbers shows that the row is no data.
    is_named = not values[header] or any(_is_word(name) and _is_value(cell) for name, cell in below)
    recurs = titles and any(name == cell and _is_word(name) for name, cell in below)
    data = [at for at in titles if values[at] > words[at] or (values[at] and 2 * (values[at] + words[at]) > width + 1)]
    if data or recurs or not words[header] or not is_named:
        raise InputError(
            f"{label} has no header that can be told from its data, such as line {min([*data, header]) + 1}. "
            "Start the file with a line that gives each column a name that is not a number."
        )
    return header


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


def _decimal_mark(numbers: list[str], delimiter: str) -> str:
    for mark in ".,":
        other = "," if mark == "." else "."
        if any(
            cell.count(mark) == 1 and other not in cell and not _COULD_BE_GROUPED.fullmatch(cell) for cell in numbers
        ):
            return mark
    return "" if delimiter == ";" else "."
