"""Tables cut to a page: one region and signal at a time, the columns that get quoted, and long ones in parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, islice

from heppr.report.names import safe_names
from heppr.report.rounding import Rounded
from heppr.report.table import Cell, Column, Named, Row, Shown, Table

# What a plain article holds at \small, in digits across and between columns, and in rows beside a caption and notes.
# This only says where to break: LaTeX measures the result.
_DIGITS, _GAP, _ROWS = 74, 1.7, 32

_UNQUOTED = {
    "summary": ("reading", "auc_pr", "mse"),
    "working_points": ("significance_improvement",),
    "backgrounds": ("threshold",),
    "classification": ("reading", "f1"),
    "best_cut": ("signal_efficiency", "inverse_background_efficiency"),
    "comparison": ("remark",),
    "overtraining": ("test_separation",),
    "versus": ("flat_threshold",),
    "classes": ("yield", "f1", "reading"),
}
_ALWAYS_HEADINGS = ("region", "signal")
_HEADINGS = (
    *_ALWAYS_HEADINGS,
    "classifier",
    "discriminant",
    "prediction",
    "variable",
    "background",
    "variation",
    "group",
)


@dataclass(frozen=True)
class Part:
    """What one file holds: some rows, once for each panel of columns."""

    table: Table
    headings: list[Column]
    """Columns of names that hold for many rows, and so stand above them."""
    panels: list[list[Column]]
    cells: list[dict[str, Shown]]
    """Each row's rounded cells, by the keys of their columns."""


def parts_of(table: Table) -> Iterator[Part]:
    """Yield the files of a table."""
    if table.printed[0].key != "region":
        yield from _by_signal(table, table.name)
        return
    regions = list(dict.fromkeys(row.get("region") for row in table.rows))
    names = safe_names(each.name if isinstance(each, Named) else str(each or "all") for each in regions)
    for region, name in zip(regions, names, strict=True):
        rows = [row for row in table.rows if row.get("region") == region]
        yield from _by_signal(replace(table, name=f"{table.name}_in_{name}", rows=rows), table.name)


def _by_signal(table: Table, kind: str) -> Iterator[Part]:
    table = table.only(each.key for each in table.printed if each.key not in _UNQUOTED.get(kind, ()))
    if table.columns[-1].key == "accuracy":
        # It comes last only where the classes are too imbalanced for it.
        table = replace(table, columns=table.columns[:-1])
    signals = [each for each in dict.fromkeys(row.get("signal") for row in table.rows) if isinstance(each, Named)]
    if next(each.key for each in table.printed if each.key != "region") != "signal" or not signals:
        yield from _split(table)
        return
    for signal, name in zip(signals, safe_names(each.name for each in signals), strict=True):
        others = set(signals) - {signal}
        rows = [row for row in table.rows if others.isdisjoint((row["signal"], row.get("process")))]
        yield from _split(replace(table, name=f"{table.name}_for_{name}", rows=rows))


def _cut_flow(table: Table) -> Table:
    """Give each process a column of yields."""
    rows: dict[tuple[Cell, Cell], Row] = {}
    columns: dict[Cell, Column] = {}
    for row in table.rows:
        if isinstance(process := row["process"], Named):
            key = columns.setdefault(process, Column(f"yield[{process.name}]", process)).key
            rows.setdefault((row.get("discriminant"), row["selection"]), dict(row))[key] = row["yield"]
    first = [column for column in table.columns if column.repeats]
    return replace(table, columns=[*first, *columns.values()], rows=list(rows.values()))


def _split(table: Table) -> Iterator[Part]:
    if {"selection", "process", "yield"} <= {column.key for column in table.columns}:
        table = _cut_flow(table)
    widths = {
        column: max(map(_digits, (column.heading, column.detail, *cells))) + _GAP
        for column, cells in zip(table.printed, zip(*table.rounded, strict=True), strict=True)
    }
    names = [each for each in widths if each.repeats or each.key in ("from", "to", "category")] or table.printed[:1]
    foldable = _HEADINGS if sum(widths.values()) > _DIGITS else _ALWAYS_HEADINGS
    headings = [column for column in names[:-1] if column.key in foldable]
    beside = [column for column in names if column not in headings]
    panels = [list(beside)]
    for column in [each for each in widths if each not in names]:
        if panels[-1] != beside and sum(widths[each] for each in (*panels[-1], column)) > _DIGITS + _GAP:
            panels.append(list(beside))
        panels[-1].append(column)
    keys = [column.key for column in table.printed]
    cells = (dict(zip(keys, row, strict=True)) for row in table.rounded)
    for number, rows in enumerate(_pages(table.rows, headings, beside[0], max(_ROWS // len(panels) - 3, 4)), 1):
        page = replace(table, name=table.name + f"-{number}" * (number > 1), rows=rows)
        yield Part(page, headings, panels, list(islice(cells, len(rows))))


def _pages(rows: list[Row], headings: list[Column], first: Column, room: int) -> list[list[Row]]:
    """Fill pages with the runs of rows that share their names, and divide only a run that is longer than a page."""
    pages: list[list[Row]] = [[]]
    used, heading_rows = 0.0, 1.5 * bool(headings)
    for _, block in groupby(rows, lambda row: [row.get(each.key) for each in headings]):
        used += heading_rows
        for _, same in groupby(block, lambda row: row.get(first.key)):
            run, size = list(same), int(room - heading_rows)
            for piece in (run[start : start + size] for start in range(0, len(run), size)):
                if pages[-1] and used + len(piece) > room:
                    pages.append([])
                    used = heading_rows
                pages[-1] += piece
                used += len(piece) + 0.4 * (len(piece) > 1)
    return pages


def _digits(cell: Shown) -> float:
    """Count the characters of a cell. Capitals are wider, and two errors stand one above the other."""
    if isinstance(cell, Rounded):
        return len(cell.text("±{}", "{}", " × 10^{}".format))
    return _letters(cell)


@lru_cache(maxsize=4096)
def _letters(cell: str | Named) -> float:
    text = cell.label or cell.name if isinstance(cell, Named) else cell
    text = re.sub(r"\\[A-Za-z]*([A-Za-z])|[${}^]", r"\1", text)
    return len(text) + 0.6 * sum(map(str.isupper, text))
