"""Tables as CSV, with every digit."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from math import isfinite, isnan

from heppr.metrics.intervals import Estimate
from heppr.report.table import Cell, Cut, Named, Table

PASSES = {"high": ">=", "low": "<="}


def to_csv(table: Table) -> str:
    """Return a table with one row of headings. An estimate takes three columns, and a cut two."""
    columns: dict[str, list[str]] = {}
    for column in table.filled:
        key, cells = column.key, [row.get(column.key) for row in table.rows]
        if any(isinstance(cell, Estimate) for cell in cells):
            estimates = [cell if isinstance(cell, Estimate) else Estimate(float("nan")) for cell in cells]
            columns |= bounded(key, *zip(*((each.value, each.low, each.high) for each in estimates), strict=True))
        elif any(isinstance(cell, Cut) for cell in cells):
            cuts = [cell if isinstance(cell, Cut) and not isnan(cell.threshold) else None for cell in cells]
            columns[key] = [repr(float(cut.threshold)) if cut else "" for cut in cuts]
            columns["passes"] = [PASSES[cut.signal_is] if cut else "" for cut in cuts]
        else:
            columns[key] = [_field(cell) for cell in cells]
    return join_columns(columns, partial=bool(table.partial))


def numbers(values: Iterable[float]) -> list[str]:
    """Write numbers in full. One that is undefined or unbounded is left empty."""
    return [repr(float(value)) if isfinite(value) else "" for value in values]


def bounded(key: str, value: Iterable[float], low: Iterable[float], high: Iterable[float]) -> dict[str, list[str]]:
    """Return the columns of a value and its bounds, such as ``auc_low[QCD]`` for the key ``auc[QCD]``."""
    name, bracket, process = key.partition("[")
    parts = (("", value), ("_low", low), ("_high", high))
    return {name + suffix + bracket + process: numbers(values) for suffix, values in parts}


def join_columns(columns: Mapping[str, Sequence[str]], *, partial: bool) -> str:
    """Return the text of a file. A comment would trip most readers, so a last column says that results are partial."""
    rows = zip(*columns.values(), strict=True)
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*columns, *["partial"] * partial])
    writer.writerows(((*row, "true") for row in rows) if partial else rows)
    return text.getvalue()


def _field(cell: Cell) -> str:
    if isinstance(cell, float):
        return numbers([cell])[0]
    if not isinstance(cell, str | Named):
        return "" if cell is None else str(cell)
    text = cell if isinstance(cell, str) else cell.name
    # A spreadsheet would run it as a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
