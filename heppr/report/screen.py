"""Fitting tables to a terminal. Columns and rows are left out whole, and a number is never cut."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from math import isnan
from textwrap import wrap
from typing import NamedTuple

from rich.cells import cell_len

from heppr.metrics.intervals import Estimate
from heppr.report.rounding import Rounded
from heppr.report.table import Cell, Named, Row, Shown, Table

_GAP = "  "
_LONGEST_NAME = 24
_FEWEST_ROWS, _MOST_ROWS = 4, 40
_BINDING_SPACE = re.compile(r"(?<=\d) (?=±|[+-]\d)|(?<=[±≥≤]) |(?<= [†‡]) ")
_NO_BREAK = "\N{NO-BREAK SPACE}"


class Line(NamedTuple):
    """A line of text, and its style in rich's words."""

    text: str
    style: str = ""


@dataclass(frozen=True)
class Section:
    """A table, and how to abridge it.

    Attributes
    ----------
    optional
        The columns that may be left out, the most wanted first.
    rank
        Rows of a lower rank are kept first, and those of equal rank together.
    bare
        The columns whose values are shown without their intervals, for want of room.
    whole
        Whether to leave the table out unless all of it fits.
    priority
        Sections of a lower number get all their rows first, and those of equal number grow in turns.
    spare
        Whether it only gets room that is left over. The others are sure of their best rows.
    heading, legend
        What it adds to the lines above all tables, and to those below them.
    is_shown
        If not, the terminal only says where to find the table.
    """

    table: Table
    optional: Sequence[str] = ()
    rank: Callable[[Row], tuple[float, ...]] = lambda row: ()
    bare: Sequence[str] = ()
    whole: bool = False
    priority: int = 0
    spare: bool = False
    heading: str = ""
    legend: str = ""
    is_shown: bool = True


def only_named(tables: dict[str, Table], *names: str) -> list[Section]:
    """Return sections that point to the tables of these names, if there are any, without showing them."""
    return [Section(tables[name], is_shown=False) for name in names if name in tables]


def value_of(cell: Cell) -> float:
    """Return what to sort an estimate by. One that is undefined is the lowest."""
    return cell.value if isinstance(cell, Estimate) and not isnan(cell.value) else float("-inf")


def highest_first(key: str) -> Callable[[Row], float]:
    """Return the `Table.best_first` of a table whose best row has the highest estimate under a key."""
    return lambda row: -value_of(row.get(key))


def lowest_first(key: str) -> Callable[[Row], float]:
    """Return the `Table.best_first` of a table whose best row has the lowest estimate under a key."""
    return lambda row: cell.value if isinstance(cell := row.get(key), Estimate) else float("inf")


def ranking(summary: Table) -> Callable[[Row], tuple[int, ...]]:
    """Rank each signal's discriminants as a table does, or else by AUC, so that abridging keeps the best ones."""
    ranks: dict[Cell, dict[Cell, int]] = {}
    for row in summary.rows:
        ranks.setdefault(row.get("signal"), {})
    for row in sorted(summary.rows, key=summary.best_first or highest_first("auc")):
        own = ranks[row.get("signal")]
        own[row.get("discriminant")] = len(own)
    order = {signal: position for position, signal in enumerate(ranks)}
    return lambda row: (ranks.get(row["signal"], {}).get(row.get("discriminant"), 0), order.get(row["signal"], 0))


def ranked(summary: Table, table: Table, needed: list[str], optional: list[str], bare: Sequence[str] = ()) -> Section:
    """Return the section of a table whose rows are of units, with its own `ranking` or else the summary's."""
    rank = ranking(table if table.best_first else summary)
    return Section(table.only(["signal", "against", "discriminant", *needed, *optional]), optional, rank, bare)


def ranked_if_any(tables: dict[str, Table], name: str, needed: list[str], optional: list[str]) -> list[Section]:
    """Return the `ranked` section of the table of that name, or nothing if there is no such table."""
    return [ranked(tables["summary"], tables[name], needed, optional)] if name in tables else []


def paragraph(text: str, width: int, style: str = "") -> list[Line]:
    """Wrap prose between its words. A number stays on one line with its errors, and a footnote's sign with its text."""
    lines = wrap(_BINDING_SPACE.sub(_NO_BREAK, text), width, break_long_words=False, break_on_hyphens=False)
    return [Line(line.replace(_NO_BREAK, " "), style) for line in lines]


def allot(sections: list[Section], height: int) -> list[list[Row]]:
    """Return the rows of each section that there is room for."""
    choices = [_choices(section) for section in sections]
    kept: list[list[Row]] = [[] for _ in sections]

    def grow(at: int) -> bool:
        nonlocal height
        if not choices[at]:
            return False
        cost = len(choices[at][0]) - len(kept[at]) + (0 if kept[at] else _overhead(sections[at].table))
        if cost > height:
            return False
        kept[at], height = choices[at].pop(0), height - cost
        return True

    order = sorted(range(len(sections)), key=lambda at: sections[at].priority)
    for at in order:
        if not sections[at].spare:
            grow(at)
    for _, group in groupby(order, lambda at: sections[at].priority):
        growing = list(group)
        while growing:
            growing = [at for at in growing if grow(at)]
    return kept


def lay_out(sections: list[Section], kept: list[list[Row]], width: int) -> tuple[list[Line], list[str]]:
    """Return the lines of those rows, and the names of the tables that are not shown in full."""
    lines: list[Line] = []
    left_out = []
    for section, rows in zip(sections, kept, strict=True):
        table = section.table
        body = _fitted(replace(section, table=replace(table, rows=rows)), width) if rows else []
        abridged = len(rows) < len(table.rows)
        if body:
            title = f"{table.title} ({len(rows)} of {len(table.rows)} rows)" if abridged else table.title
            lines += [Line(""), *paragraph(title, width, "bold"), *body]
        if abridged or not body:
            left_out.append(table.name)
    return lines, left_out


def _overhead(table: Table) -> int:
    """Count the lines above a table's rows: an empty one, the title and the headings."""
    return 2 + _heading_lines(table)


def _heading_lines(table: Table) -> int:
    return 2 if any(column.detail for column in table.printed) else 1


def _choices(section: Section) -> list[list[Row]]:
    """Return growing selections of a section's rows: the best rank row by row, and then a whole rank at a time."""
    rows = section.table.rows
    ranks = [section.rank(row) for row in rows]
    # One of two scores would save a line, and might hide the one that failed a check.
    if section.whole or len(rows) == len(set(ranks)) <= _FEWEST_ROWS:
        return [rows]
    order = sorted(range(len(rows)), key=ranks.__getitem__)
    ends = list(accumulate(len(list(group)) for _, group in groupby(order, ranks.__getitem__)))
    counts = [*range(min(ends[0], _FEWEST_ROWS), ends[0]), *ends]
    return [[rows[position] for position in sorted(order[:count])] for count in counts[:_MOST_ROWS]]


def _text(cell: Shown, bare: bool, labelled: bool) -> str:
    if isinstance(cell, Rounded):
        return (replace(cell, errors=()) if bare else cell).text("±{}", " {}{}")
    if not isinstance(cell, Named):
        return cell
    return _shortened(str(cell) if labelled else cell.name)


def _shortened(name: str) -> str:
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _labels_differ(cells: Sequence[Shown]) -> bool:
    """Whether the labels in a column tell its rows apart. Otherwise their names must."""
    named = {cell for cell in cells if isinstance(cell, Named)}
    return len({_shortened(str(cell)) for cell in named}) == len(named)


def _padded(text: str, size: int, *, on_the_left: bool) -> str:
    padding = " " * (size - cell_len(text))
    return padding + text if on_the_left else text + padding


def _fitted(section: Section, width: int) -> list[Line]:
    table = section.table
    headings = _heading_lines(table)
    columns: dict[str, list[str]] = {}
    for position, (column, right) in enumerate(zip(table.printed, table.numeric, strict=True)):
        # The names below it say what the first column is, and its heading would only widen it.
        heading = "" if column.key == "discriminant" else column.heading
        rounded = zip(table.rounded[column.key], table.repeated, strict=True)
        cells = (*(heading, column.detail)[:headings], *("" if position < same else cell for cell, same in rounded))
        labelled = _labels_differ(cells)
        texts = [_text(cell, column.key in section.bare, labelled) for cell in cells]
        if any(marks := [cell.mark if isinstance(cell, Rounded) else "" for cell in cells]):
            texts = [text + (mark or " ") for text, mark in zip(texts, marks, strict=True)]
        size = max(map(cell_len, texts))
        right = right or (section.whole and position > 0)
        columns[column.key] = [_padded(text, size, on_the_left=right) for text in texts]

    def too_wide() -> bool:
        return sum(cell_len(texts[0]) + len(_GAP) for texts in columns.values()) - len(_GAP) > width

    for key in reversed(section.optional):
        if too_wide():
            columns.pop(key, None)
    rows = list(zip(*columns.values(), strict=True))
    if too_wide():
        return [] if section.whole else _records(rows[:headings], rows[headings:], width)
    lines = [Line(_GAP.join(row).rstrip(), "cyan" if at < headings else "") for at, row in enumerate(rows)]
    return [line for line in lines if line.text]


def _records(headings: list[tuple[str, ...]], rows: list[tuple[str, ...]], width: int) -> list[Line]:
    """Write each row as running text, which breaks only between cells."""
    names = [" ".join(" ".join(parts).split()) for parts in zip(*headings, strict=True)]
    lines = []
    for row in rows:
        items = [f"{name} {cell.strip()}".strip() for name, cell in zip(names, row, strict=True) if cell.strip()]
        lines.append(_GAP + items[0] if row[0].isspace() else items[0])
        for item in items[1:]:
            if cell_len(lines[-1] + _GAP + item) > width:
                lines.append(_GAP)
            lines[-1] += _GAP + item
    return [Line(line) for line in lines]
