"""Tables cut to the page of a paper: one signal at a time, the columns that get quoted, and long ones in parts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby

from heppr.report.curves import safe_names
from heppr.report.rounding import Rounded
from heppr.report.table import Cell, Column, Named, Row, Shown, Table

# A plain article at \small: its text's width and the space between columns in points, and the rows that leave room
# for a caption and notes.
_WIDTH, GAP, _LINES = 345, 8, 32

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
_HEADINGS = ("signal", "discriminant", "prediction", "variable", "background", "variation", "group")


@dataclass(frozen=True)
class Part:
    """What one file holds: blocks of rows under their headings, once for each panel of columns."""

    name: str
    table: Table
    blocks: list[tuple[list[Shown], list[Row]]]
    panels: list[list[Column]]


def parts_of(table: Table) -> Iterator[Part]:
    """Yield the files of a table."""
    table = table.only(each.key for each in table.printed if each.key not in _UNQUOTED.get(table.name, ()))
    if table.columns[-1].key == "accuracy":
        # It comes last only where the classes are too imbalanced for it.
        table = replace(table, columns=table.columns[:-1])
    signals = [each for each in dict.fromkeys(row.get("signal") for row in table.rows) if isinstance(each, Named)]
    if table.printed[0].key != "signal":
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
            rows.setdefault((row["discriminant"], row["selection"]), dict(row))[key] = row["yield"]
    first = [column for column in table.columns if column.repeats]
    return replace(table, columns=[*first, *columns.values()], rows=list(rows.values()))


def _split(table: Table) -> Iterator[Part]:
    if any(column.key == "process" for column in table.columns):
        table = _cut_flow(table)
    columns = table.printed
    widths = {
        column.key: GAP + max(map(_width, (column.heading, column.detail, *cells)))
        for column, cells in zip(columns, zip(*table.shown, strict=True), strict=True)
    }
    names = [each for each in columns if each.repeats or each.key in ("from", "to", "category")] or columns[:1]
    # Names that hold for many rows take less room above them than beside them.
    foldable = _HEADINGS if sum(widths.values()) > _WIDTH else _HEADINGS[:1]
    folded = [column for column in names[:-1] if column.key in foldable]
    names = [column for column in names if column not in folded]
    panels = [list(names)]
    for column in columns:
        if column not in names and column not in folded:
            if panels[-1] != names and sum(widths[each.key] for each in (*panels[-1], column)) > _WIDTH + GAP:
                panels.append(list(names))
            panels[-1].append(column)
    room = max(_LINES // len(panels) - 3, 4)
    pages: list[list[tuple[list[Shown], list[Row]]]] = []
    used = room
    for heading, group in groupby(table.rows, lambda row: [each.show(row) for each in folded if row[each.key]]):
        rows = list(group)
        # A new block takes its heading's line and some space, and parts end where a name changes if they can.
        runs = [len(list(run)) for _, run in groupby(rows, lambda row: row.get(names[0].key))]
        extra = 1.5 * bool(folded) + 0.4 * sum(run > 1 for run in runs[1:])
        size = max(int(len(rows) * room / (len(rows) + extra + 1)), 1) if len(rows) + extra > room else len(rows)
        size -= size % runs[0] if runs[0] <= size < len(rows) else 0
        for start in range(0, len(rows), size):
            block = rows[start : start + size]
            if used + len(block) + extra > room:
                pages.append([])
                used = 0
            pages[-1].append((heading, block))
            used += len(block) + round(extra + 0.01)
    for number, blocks in enumerate(pages, 1):
        shown = replace(table, rows=[row for _, rows in blocks for row in rows])
        yield Part(table.name + f"-{number}" * (number > 1), shown, blocks, panels)


def _width(cell: Shown) -> float:
    """Estimate in points, from the sizes of Computer Modern's characters."""
    if not isinstance(cell, Rounded):
        return _text_width(cell.label or cell.name if isinstance(cell, Named) else cell)
    width = 4.63 * len(cell.value) - 2 * ("." in cell.value) + 3 * ("-" in cell.value) + 10 * bool(cell.relation)
    if len(cell.errors) == 1:
        width += 9.4 + 4.63 * len(cell.errors[0])
    elif cell.errors:
        width += 1.5 + 3.7 * max(map(len, cell.errors))
    return width + 42 * bool(cell.exponent or "e" in cell.value) + (_width(cell.limit) + 14 if cell.limit else 0)


@lru_cache(maxsize=4096)
def _text_width(text: str) -> float:
    text = re.sub(r"[${}^]", "", re.sub(r"\\[A-Za-z]+", "x", text))
    return sum(3.3 if each in " .,()[]fijlrt" else 7.4 if each.isupper() or each in "mw+−%" else 5 for each in text)
