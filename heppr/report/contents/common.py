"""Columns, rows and notes that the tables of all workflows share."""

from collections.abc import Iterator, Sequence
from math import isfinite

from heppr.analysis.analysis import Analysis
from heppr.analysis.binary import Judged
from heppr.analysis.samples import Process, Tally
from heppr.metrics.points import WorkingPoint
from heppr.report.table import LOW_STATISTICS, Column, Cut, Named, Row, Table

_LONGEST_LIST = 60

IMBALANCED = 10

POINT = Column("working_point", "Point", repeats=True)
CUT = Column("threshold", "Cut")
REMARK = Column("remark", printed=False)
TALLY = [
    Column("entries", "Entries"),
    Column("effective_entries", "Effective", "entries", "Effective entries: (Σw)²/Σw²."),
    Column("negative_share", "Negative", "share", "Negative share: the fraction of entries with w < 0.", digits=2),
    Column("yield", "Yield"),
]


def headline(analysis: Analysis, *, labelled: bool = False) -> str:
    """Say in a few words what was judged."""

    def listed(processes: Sequence[Process], plural: str) -> str:
        names = [each.label if labelled else each.name for each in processes]
        text = ", ".join(names)
        return text if len(text) <= _LONGEST_LIST or len(names) == 1 else f"{len(names)} {plural}"

    if analysis.multiclass:
        return "Classification of " + listed(analysis.processes, "classes")
    if analysis.regression:
        return f"Regression of {analysis.config.target}"
    return f"{listed(analysis.signal, 'signals')} against {listed(analysis.background, 'backgrounds')}"


def partial_note(analysis: Analysis) -> str:
    """Return what every output says if not all entries were read, and otherwise nothing."""
    if not analysis.partial:
        return ""
    limit = analysis.histograms.max_entries
    return (
        f"Partial results: at most {limit:,} entries of each sample were read. Yields are scaled to the whole sample."
    )


def yield_kind(analysis: Analysis) -> str:
    """Say what a sum of weights is."""
    return "expected yields" if analysis.normalised else "sums of weights, not normalised"


def imbalance_note(analysis: Analysis) -> str:
    """Return why accuracy comes last, if it does."""
    if analysis.imbalance < IMBALANCED:
        return ""
    return f"The classes are imbalanced, {analysis.imbalance:,.0f} to 1, so accuracy says little."


def named(process: Process) -> Named:
    """Return a process's name and label."""
    return Named(process.name, process.label)


def hypotheses(analysis: Analysis) -> Iterator[tuple[Row, Judged]]:
    """Yield each discriminant for each signal, after the cells that name the two."""
    for members in analysis.hypotheses.values():
        for judged in members:
            discriminant = Named(judged.discriminant.name, judged.discriminant.label)
            yield {"signal": named(judged.signal[0]), "discriminant": discriminant}, judged


def identity(analysis: Analysis) -> list[Column]:
    """Return the columns for the cells of `hypotheses`. A lone signal is not printed in every row."""
    return [
        Column("signal", "Signal", printed=len(analysis.signal) > 1, repeats=True),
        Column("discriminant", "Discriminant", repeats=True),
    ]


def point_cells(name: str, point: WorkingPoint, signal_is: str) -> Row:
    """Return a working point's name, cut and remark."""
    remark = LOW_STATISTICS if point.low_statistics else "" if point.exists else "no such cut"
    return {"working_point": name, "threshold": Cut(point.short_threshold, signal_is), "remark": remark}


def tally_cells(tally: Tally) -> Row:
    """Return the cells of the columns `TALLY`."""
    return {
        "entries": int(tally.entries) if isfinite(tally.entries) else None,
        "effective_entries": tally.effective_entries,
        "negative_share": tally.negative_share,
        "yield": tally.expected,
    }


def yields(analysis: Analysis, columns: Sequence[Column] = (), at_points: Sequence[Row] = ()) -> Table:
    """Return what each process holds before and after the cuts, followed by any rows of working points."""
    samples = analysis.samples
    rows: list[Row] = [
        {
            "signal": "",
            "discriminant": "",
            "selection": selection,
            "process": named(process),
            **tally_cells(tally(process.samples)),
        }
        for selection, tally in (("before the cuts", samples.before_cuts), ("after the cuts", samples.after_cuts))
        for process in analysis.processes
    ]
    return Table(
        "yields",
        "Entries and yields",
        [*columns, Column("selection", "Selection", repeats=True), Column("process", "Process"), *TALLY],
        [*rows, *at_points],
        [f"Yields are {yield_kind(analysis)}."],
    )
