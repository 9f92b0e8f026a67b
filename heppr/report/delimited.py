"""Tables as plain columns and as CSV, with every digit."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import groupby, repeat
from math import isnan, nan
from types import NoneType
from typing import Any

from pydantic_core import to_json

from heppr.metrics.intervals import Estimate
from heppr.report.table import Cell, Cut, Named, Remark, Table

PASSES = {"high": ">=", "low": "<="}


def to_columns(table: Table) -> dict[str, list[Any]]:
    """Return the columns that the CSV has, as numbers and texts. A missing number is NaN."""
    order = table.csv_order(table.rows) if table.csv_order else range(len(table.rows))
    return {name: [_plain(cells[row]) for row in order] for name, cells in _columns(table).items()}


def _plain(cell: Cell) -> Any:
    if isinstance(cell, Cut):
        return float(cell.threshold)
    if isinstance(cell, Named):
        return cell.name
    return str(cell) if isinstance(cell, Remark) else cell


def _columns(table: Table) -> dict[str, list[Any]]:
    """Return the cells of each column. An estimate takes three columns, and a cut two."""
    columns: dict[str, list[Any]] = {}
    for column in table.filled:
        key, cells = column.key, table.cells(column.key)
        kinds = set(map(type, cells))
        if any(issubclass(kind, Estimate) for kind in kinds):
            estimates = [cell if isinstance(cell, Estimate) else Estimate(nan) for cell in cells]
            for name, part in zip(bounded_names(key), ("value", "low", "high"), strict=True):
                columns[name] = [float(getattr(estimate, part)) for estimate in estimates]
        elif Cut in kinds:
            cuts = columns[key] = [cell if isinstance(cell, Cut) else Cut(nan, "") for cell in cells]
            # All the cuts of a row pass the same side.
            sides = zip(cuts, columns.get("passes", repeat("")), strict=False)
            columns["passes"] = [side if isnan(cut.threshold) else PASSES[cut.signal_is] for cut, side in sides]
        elif NoneType in kinds and all(issubclass(kind, float | None) for kind in kinds):
            columns[key] = [nan if cell is None else cell for cell in cells]
        else:
            columns[key] = cells
    if table.partial:
        # A comment would trip most readers.
        columns["partial"] = ["true"] * len(table.rows)
    return columns


def to_csv(table: Table) -> str:
    """Return a table with one row of headings."""
    columns = _columns(table)
    for name, cells in columns.items():
        kinds = set(map(type, cells))
        if not all(issubclass(kind, float) for kind in kinds):
            columns[name] = list(map(_quoted if kinds <= {str, Named} else _field, cells))
    parts: list[list[str]] = []
    for is_float, neighbours in groupby(columns.values(), lambda cells: isinstance(cells[0], float)):
        run = list(neighbours)
        parts += [rows_of_numbers(list(zip(*run, strict=True)))] if is_float else run
    lines = list(map(",".join, zip(*parts, strict=True)))
    order = table.csv_order(table.rows) if table.csv_order else range(len(lines))
    return write_rows([list(columns)]) + "\n".join(map(lines.__getitem__, order)) + "\n"


def rows_of_numbers(rows: Sequence[Sequence[float]]) -> list[str]:
    """Write rows of numbers in full, with commas. One that is undefined or unbounded is left empty."""
    # JSON's writer finds the shortest digits ten times as fast as `repr`.
    return to_json(rows, inf_nan_mode="null").decode()[2:-2].replace("null", "").split("],[") if rows else []


def bounded_names(key: str) -> list[str]:
    """Name the columns of a value and its bounds, such as ``auc_low[QCD]`` for the key ``auc[QCD]``."""
    name, bracket, process = key.partition("[")
    return [name + suffix + bracket + process for suffix in ("", "_low", "_high")]


def write_rows(rows: Iterable[Sequence[str]]) -> str:
    """Return lines of fields, quoted where they need it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _field(cell: Cell) -> str:
    if isinstance(cell, Cut):
        return "" if isnan(cell.threshold) else repr(float(cell.threshold))
    if isinstance(cell, float):
        return rows_of_numbers([[float(cell)]])[0]
    if isinstance(cell, (str, Named, Remark)):
        return _quoted(cell)
    return "" if cell is None else str(cell)


@lru_cache(maxsize=4096)
def _quoted(cell: str | Named | Remark) -> str:
    text = cell.name if isinstance(cell, Named) else str(cell)
    if text.lstrip().startswith(("=", "+", "-", "@")):
        # A spreadsheet would run it as a formula.
        text = f"'{text}"
    return write_rows([[text]]).removesuffix("\n") if text else ""
