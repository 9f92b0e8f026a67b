"""The results, table and findings of a job without a background, which has only efficiencies."""

from collections.abc import Iterator, Mapping
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.analysis.unit import Unit
from heppr.report.columns import CUT, POINT, REMARK, identity, point_cells, unit_rows
from heppr.report.rounding import round_estimate
from heppr.report.screen import Section
from heppr.report.table import Column, Row, Table
from heppr.report.words import evidence_of, subject_text
from heppr.results.performance import points_of

_FEW = 3


def unit_results(unit: Unit) -> Mapping[str, Any]:
    """Return a unit's yield and working points."""
    points = [
        {name: getattr(result, name) for name in ("name", "threshold", "yields", "processes")} | result.metrics
        for result in points_of(unit)
    ]
    return {"signal_is": unit.signal_is, "signal_yield": unit.scan.signal.total, "working_points": points}


def tables(analysis: Analysis) -> list[Table]:
    """Return the efficiency of each working point."""
    columns = [*identity(analysis), POINT, CUT, Column.of("signal_efficiency"), REMARK]
    return [Table("working_points", "Working points", columns, unit_rows(analysis, _rows))]


def _rows(unit: Unit) -> Iterator[Row]:
    for result in points_of(unit):
        yield point_cells(result.name, result.point, unit.signal_is) | result.metrics


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows."""
    legend = "ε_s: the share of the selected signal that passes."
    return [Section(tables["working_points"], legend=legend)] if "working_points" in tables else []


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each score's first working points."""
    for unit in analysis.shown:
        parts = [
            f"ε_s = {round_estimate(result.metrics['signal_efficiency'])} at {result.name!r}"
            for result in points_of(unit)
            if result.point.exists
        ]
        if parts:
            text = f"{subject_text(unit)} gives {'; '.join(parts[:_FEW])}."
            yield Finding(
                text, 3 if analysis.is_auxiliary else 1, evidence=evidence_of(unit, "working_points", "thresholds")
            )
