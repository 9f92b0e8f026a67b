"""The table of what reweighting does to each process."""

from heppr.analysis.analysis import Job
from heppr.report.columns import named
from heppr.report.table import Column, Row, Table
from heppr.studies.reweight.results import reweighting_of

_COLUMNS = [
    Column("sum_of_weights", "Σw"),
    Column("effective_entries_before", "Effective", "before"),
    Column("effective_entries_after", "Effective", "after"),
    Column("largest_factor", "Largest", "factor"),
    Column("outside", "Outside", "share", "Outside, NaN: reweighted as bins of their own.", digits=3),
    Column("nan", "NaN", "share", digits=3),
    Column("uncovered_bins", printed=False),
    Column("uncovered", "Uncovered", "share", "Uncovered: of the target, where the process has no positive sum.", 3),
    Column("dropped_bins", printed=False),
    Column("dropped", "Dropped", "share", "Dropped: given the weight 0, where either sum is not positive.", 3),
    Column("negative_bins", printed=False),
]


def job_tables(job: Job) -> list[Table]:
    """Return a row for each process."""
    found = reweighting_of(job)
    assert found
    rows: list[Row] = [
        {"reweighted": named(process)}
        | {column.key: getattr(found.processes[process.name], column.key) for column in _COLUMNS}
        for process in job.processes.simulated
        if process.name in found.processes
    ]
    note = f"To the shape of {found.to} in {' and '.join(found.edges)}."
    return [Table("reweight", "Reweighting", [Column("reweighted", "Process"), *_COLUMNS], rows, [note])]
