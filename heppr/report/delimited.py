"""Tables as CSV, with every digit."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from math import isnan
from typing import cast

from pydantic_core import to_json

from heppr.metrics.intervals import Estimate
from heppr.report.table import Cell, Cut, Named, Table

PASSES = {"high": ">=", "low": "<="}


def to_csv(table: Table) -> str:
    """Return a table with one row of headings. An estimate takes three columns, and a cut two."""
    columns: dict[str, list[str]] = {}
    for column in table.filled:
        key, cells = column.key, [row.get(column.key) for row in table.rows]
        kinds = set(map(type, cells))
        if all(issubclass(kind, float) for kind in kinds):
            columns[key] = numbers(cast(list[float], cells))
        elif any(issubclass(kind, Estimate) for kind in kinds):
            estimates = [cell if isinstance(cell, Estimate) else Estimate(float("nan")) for cell in cells]
            columns |= bounded(key, *zip(*((each.value, each.low, each.high) for each in estimates), strict=True))
        elif Cut in kinds:
            cuts = [cell if isinstance(cell, Cut) and not isnan(cell.threshold) else None for cell in cells]
            columns[key] = [repr(float(cut.threshold)) if cut else "" for cut in cuts]
            columns["passes"] = [PASSES[cut.signal_is] if cut else "" for cut in cuts]
        else:
            columns[key] = [_field(cell) for cell in cells]
    return join_columns(columns, partial=bool(table.partial))


def numbers(values: Iterable[float]) -> list[str]:
    """Write numbers in full. One that is undefined or unbounded is left empty."""
    row = list(map(float, values))
    return rows_of_numbers([row])[0].split(",") if row else []


def rows_of_numbers(rows: list[list[float]]) -> list[str]:
    """Write rows of them, with commas. JSON's writer finds the shortest digits ten times as fast as `repr`."""
    return to_json(rows, inf_nan_mode="null").decode()[2:-2].replace("null", "").split("],[") if rows else []


def bounded_names(key: str) -> list[str]:
    """Name the columns of a value and its bounds, such as ``auc_low[QCD]`` for the key ``auc[QCD]``."""
    name, bracket, process = key.partition("[")
    return [name + suffix + bracket + process for suffix in ("", "_low", "_high")]


def bounded(key: str, value: Iterable[float], low: Iterable[float], high: Iterable[float]) -> dict[str, list[str]]:
    """Return those columns."""
    return dict(zip(bounded_names(key), map(numbers, (value, low, high)), strict=True))


def join_columns(columns: Mapping[str, Sequence[str]], *, partial: bool) -> str:
    """Return the text of a file. A comment would trip most readers, so a last column says that results are partial."""
    rows = zip(*columns.values(), strict=True)
    return write_rows([[*columns, *["partial"] * partial], *(((*row, "true") for row in rows) if partial else rows)])


def write_rows(rows: Iterable[Sequence[str]]) -> str:
    """Return lines of fields, quoted where they need it."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _field(cell: Cell) -> str:
    if isinstance(cell, float):
        return numbers([cell])[0]
    if not isinstance(cell, (str, Named)):
        return "" if cell is None else str(cell)
    text = cell if isinstance(cell, str) else cell.name
    # A spreadsheet would run it as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
