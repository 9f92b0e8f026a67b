"""The table of a scan."""

from heppr.analysis.analysis import Analysis
from heppr.report.columns import INVERSE, POINT, identity, named, shown
from heppr.report.table import LOW_STATISTICS, Column, Row, Table
from heppr.studies.scan.results import Outcome, scan_of

ELSEWHERE = ("scan",)


def tables(analysis: Analysis) -> list[Table]:
    """Return each working point at each value, among which is the chosen one."""
    rows = []
    for cells, unit in shown(analysis):
        if not (scan := scan_of(unit)):
            continue
        for point in scan.working_points:
            outcomes = {value: point.at(step) for step, value in enumerate(scan.values)} | {scan.value: point.chosen}
            for value, outcome in sorted(outcomes.items()):
                own: Row = {"working_point": point.name, "parameter": scan.name, "value": value}
                rows.append(cells | own | {"chosen": "chosen" if value == scan.value else ""} | _cells(outcome))
    columns = [
        *identity(analysis),
        POINT,
        Column("parameter", "Parameter", repeats=True),
        Column("value", "Value"),
        Column("chosen"),
        Column.of("signal_efficiency"),
    ]
    for process in analysis.background:
        remark = f"remark[{process.name}]"
        columns.append(Column.of(INVERSE, named(process), key=f"{INVERSE}[{process.name}]", remark=remark))
        columns.append(Column(remark, printed=False))
    note = "All values are tried on the same entries, so their differences are better known than the intervals suggest."
    return [Table("scan", "Scan of a parameter", columns, rows, [note])]


def _cells(outcome: Outcome) -> Row:
    cells: Row = {"signal_efficiency": outcome.signal_efficiency}
    for name, rejection in outcome.inverse_background_efficiency.items():
        cells[f"{INVERSE}[{name}]"] = rejection
        cells[f"remark[{name}]"] = LOW_STATISTICS if outcome.low_statistics[name] else ""
    return cells
