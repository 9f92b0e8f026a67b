"""The table of the cut flow."""

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.blinding import has_blind_files
from heppr.report.columns import named, yield_kind
from heppr.report.screen import Section
from heppr.report.table import Cell, Column, Row, Table
from heppr.studies.cutflow.results import cutflow_of, processes_of
from heppr.studies.cutflow.steps import OWN

_COLUMNS = [
    Column("process", "Process", repeats=True),
    Column("cut", "Cut"),
    Column("origin", "Given in"),
    Column("entries", "Entries"),
    Column("yield", "Yield"),
    Column("efficiency", "Efficiency", meaning="Efficiency: relative to the row before."),
    Column("n_minus_1", "N−1", meaning="N−1: the cut's efficiency among the entries that pass all others."),
]


def tables(analysis: Analysis) -> list[Table]:
    """Return a row for each cut of each process."""
    rows: list[Row] = []
    for process in processes_of(analysis):
        for row in cutflow_of(analysis)[process.name]:
            cells: Row = {"process": named(process), "cut": row.name, "origin": row.origin}
            counts: Row = {"entries": row.entries, "yield": row.expected}
            rows.append(cells | counts | {"efficiency": row.efficiency, "n_minus_1": row.n_minus_1})
    return [Table("cutflow", "Cut flow", _COLUMNS, rows, list(_notes(analysis)))]


def _notes(analysis: Analysis) -> Iterator[str]:
    config = analysis.config
    yield f"Yields are {yield_kind(analysis)}."
    if any(row.origin == OWN for rows in cutflow_of(analysis).values() for row in rows):
        yield "A sample's own cuts say what the sample is: in other tables, “before the cuts” is after these."
    if config.best_candidate:
        yield "For the cuts above the best candidate, N−1 counts all candidates."
    if config.split:
        yield "From the test set on, yields are scaled up to the whole sample."
    if config.reweight:
        yield "The weights are those before the reweighting."
    if has_blind_files(config):
        yield "Counts that would tell of blind data are left out."


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows: the cut flows of as many processes as there is room for."""
    order: list[Cell] = [named(process) for process in processes_of(analysis)]
    optional, bare = ["n_minus_1", "origin", "entries"], ["yield", "efficiency", "n_minus_1"]
    return [Section(tables["cutflow"], optional, lambda row: (order.index(row["process"]),), bare, priority=1)]
