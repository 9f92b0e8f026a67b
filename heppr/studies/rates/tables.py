"""The table of the rates."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.report.columns import CUT, POINT, REMARK, identity, named, point_cells, unit_rows
from heppr.report.screen import Section, ranked_if_any
from heppr.report.table import Column, Row, Table
from heppr.results.performance import points_of

_NOTE = (
    "The rate's interval is for the printed cut. At a target rate, that of ε_s is widened to hold at exactly that "
    "rate too."
)


def tables(analysis: Analysis) -> list[Table]:
    """Return the rate and the signal efficiency of each working point."""
    columns = [
        *identity(analysis),
        POINT,
        CUT,
        Column.of("signal_efficiency"),
        Column("rate", "Rate [kHz]", remark="remark"),
        *(Column(f"rate[{process.name}]", "Rate [kHz]", named(process)) for process in analysis.background),
        REMARK,
    ]
    return [Table("rates", "Rates", columns, unit_rows(analysis, _rows), [_NOTE])]


def _rows(unit: Unit) -> Iterator[Row]:
    for position, result in enumerate(points_of(unit)):
        row = point_cells(result.name, result.point, unit.signal_is) | result.metrics
        for name, alone in unit.by_background.items():
            row[f"rate[{name}]"] = points_of(alone)[position].metrics["rate"]
        yield row


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of it."""
    return ranked_if_any(tables, "rates", ["working_point", "threshold", "signal_efficiency", "rate"], [])
