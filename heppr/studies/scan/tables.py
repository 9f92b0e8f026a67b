"""The table of a scan."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.report.columns import INVERSE, POINT, background_columns, identity, unit_rows
from heppr.report.table import LOW_STATISTICS, Column, Row, Table, csv_only
from heppr.studies.scan.results import Outcome, scan_of


def tables(analysis: Analysis) -> list[Table]:
    """Return each working point at each value, among which is the chosen one."""
    columns = [
        *identity(analysis),
        POINT,
        Column("parameter", "Parameter", repeats=True),
        Column("value", "Value"),
        Column("chosen"),
        Column.of("signal_efficiency"),
    ]
    for column in background_columns(analysis, INVERSE):
        columns += [column, *csv_only(column.remark)]
    note = "All values are tried on the same entries, so their differences are better known than the intervals suggest."
    return [Table("scan", "Scan of a parameter", columns, unit_rows(analysis, _rows), [note])]


def _rows(unit: Unit) -> Iterator[Row]:
    if not (scan := scan_of(unit)):
        return
    for point in scan.working_points:
        outcomes = {value: point.at(step) for step, value in enumerate(scan.values)} | {scan.value: point.chosen}
        for value, outcome in sorted(outcomes.items()):
            own: Row = {"working_point": point.name, "parameter": scan.name, "value": value}
            yield own | {"chosen": "chosen" if value == scan.value else ""} | _cells(outcome)


def _cells(outcome: Outcome) -> Row:
    cells: Row = {"signal_efficiency": outcome.signal_efficiency}
    for name, rejection in outcome.inverse_background_efficiency.items():
        cells[f"{INVERSE}[{name}]"] = rejection
        cells[f"remark[{name}]"] = LOW_STATISTICS if outcome.low_statistics[name] else ""
    return cells
