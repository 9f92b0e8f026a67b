"""The table of entries and yields."""

from collections.abc import Iterator
from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.report.columns import identity, named, unit_rows, yield_kind
from heppr.report.table import Cell, Column, Named, Row, Table
from heppr.results.observed import observed_of
from heppr.results.optimize import point_results
from heppr.store.processes import Tally
from heppr.studies.yields.results import process_yields

_NO_UNIT: Row = {"signal": "", "discriminant": ""}
_TALLY = [
    Column("entries", "Entries"),
    Column("effective_entries", "Effective", "entries", "Effective entries: (Σw)²/Σw²."),
    Column("negative_share", "Negative", "share", "Negative share: the fraction of entries with w < 0.", digits=2),
    Column("yield", "Yield"),
    Column("blind", "Blind"),
]


def tables(analysis: Analysis) -> list[Table]:
    """Return what each process holds before and after the cuts, and at each working point of a discriminant."""
    processes, found = {process.name: named(process) for process in analysis.processes}, process_yields(analysis)
    rows: list[Row] = [
        {**_NO_UNIT, "selection": selection, "process": processes[name], **_cells(getattr(yields, part))}
        for selection, part in (("before the cuts", "before_cuts"), ("after the cuts", "tally"))
        for name, yields in found.items()
    ]
    rows += _of_observed(analysis, processes)
    columns = [Column("selection", "Selection", repeats=True), Column("process", "Process"), *_TALLY]
    if analysis.hypotheses:
        rows += unit_rows(analysis, lambda unit: _at_points(unit, processes))
        columns = identity(analysis) + columns
    if analysis.config.observed:
        rows = [{"blind": "", **row} for row in rows]
    notes = [f"Yields are {yield_kind(analysis)}."]
    if any(found and found.blind for found in map(observed_of, analysis.job.regions.values())):
        notes.append("Blind data have no count. Where they are blind in part, compare the rows of the visible entries.")
    return [Table("yields", "Entries and yields", columns, rows, notes, for_papers=_column_per_process)]


def _at_points(unit: Unit, processes: dict[str, Named]) -> Iterator[Row]:
    for point in point_results(unit):
        for name, tally in point.processes.items():
            yield {"selection": point.name, "process": processes[name], **_cells(tally)}


def _column_per_process(table: Table) -> Table:
    """Give each process a column of yields."""
    rows: dict[tuple[Cell, Cell], Row] = {}
    keys: dict[Named, str] = {}
    for row in table.rows:
        if isinstance(process := row["process"], Named):
            keys[process] = f"yield[{process.name}]"
            rows.setdefault((row.get("discriminant"), row["selection"]), dict(row))[keys[process]] = row["yield"]
    first = [column for column in table.columns if column.repeats]
    return replace(
        table, columns=[*first, *(Column(key, process) for process, key in keys.items())], rows=list(rows.values())
    )


def _of_observed(analysis: Analysis, processes: dict[str, Named]) -> list[Row]:
    """Return the data's row, after the simulation of the same entries if some are hidden."""
    if (found := observed_of(analysis)) is None:
        return []
    is_in_part = found.blind and found.entries is not None
    cells = _NO_UNIT | {"selection": "visible entries" if is_in_part else "after the cuts"}
    rows = []
    if is_in_part:
        rows = [cells | {"process": processes[name]} | _cells(tally) for name, tally in found.processes.items()]
    samples = analysis.config.observed
    data: Row = {
        "process": Named(samples[0].name if len(samples) == 1 else "observed", "Data"),
        "blind": "in part" if is_in_part else "all" if found.blind else "no",
    }
    return [*rows, cells | data | {"entries": found.entries, "yield": found.weighted or found.entries}]


def _cells(tally: Tally) -> Row:
    counted: Row = {name: getattr(tally, name) for name in ("entries", "effective_entries", "negative_share")}
    return counted | {"yield": tally.expected}
