"""Columns, rows and notes that the tables of all studies share."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.metrics.points import WorkingPoint
from heppr.report.table import LOW_STATISTICS, Column, Cut, Labelled, Named, Row
from heppr.store.processes import Process

_LONGEST_LIST = 60

IMBALANCED = 10

POINT = Column("working_point", "Point", repeats=True)
INVERSE = "inverse_background_efficiency"
CUT = Column("threshold", "Cut")
REMARK = Column("remark", printed=False)


def headline(analysis: Analysis, *, labelled: bool = False) -> str:
    """Say in a few words what was judged."""

    def listed(processes: Sequence[Process], plural: str) -> str:
        names = [process.label if labelled else process.name for process in processes]
        text = ", ".join(names)
        return text if len(text) <= _LONGEST_LIST or len(names) == 1 else f"{len(names)} {plural}"

    if analysis.config.classes:
        return "Classification of " + listed(analysis.processes, "classes")
    if analysis.config.predictions:
        return f"Regression of {analysis.config.target}"
    if not analysis.background:
        return f"Efficiency for {listed(analysis.signal, 'signals')}"
    return f"{listed(analysis.signal, 'signals')} against {listed(analysis.background, 'backgrounds')}"


def yield_kind(analysis: Analysis) -> str:
    """Return what to call the sums of weights: yields only if they are normalised."""
    if analysis.config.has_rates:
        of_signal = "expected yields" if analysis.config.signal[0].normalised else "sums of weights"
        return f"rates in kHz for the background, and {of_signal} for the signal"
    return "expected yields" if analysis.normalised else "sums of weights, not normalised"


def imbalance_of(analysis: Analysis) -> float:
    """Return the weight of the largest class over that of the smallest. From 10 on, accuracy says little."""
    store = analysis.store
    if analysis.config.classes:
        yields = [store.after_cuts(process.samples, analysis.region).expected for process in analysis.processes]
        return _largest_over_smallest([expected.value for expected in yields])
    pairs = [[store.weight(side, unit.axis) for side in (unit.signal, unit.background)] for unit in analysis.shown]
    return max(map(_largest_over_smallest, pairs), default=1.0)


def _largest_over_smallest(weights: Sequence[float]) -> float:
    positive = [weight for weight in weights if weight > 0]
    return max(positive) / min(positive) if positive else 1.0


def imbalance_note(analysis: Analysis) -> str:
    """Return a note that the classes are too imbalanced for accuracy to mean much, or "" if they are not."""
    if (imbalance := imbalance_of(analysis)) < IMBALANCED:
        return ""
    return f"The classes are imbalanced, {imbalance:,.0f} to 1, so accuracy says little."


def named(item: Labelled) -> Named:
    """Return the name and label of a process, score, variable or variation."""
    return Named(item.name, item.label)


def against_of(unit: Unit) -> Named | str | None:
    """Return what a class is told apart from. None for a discriminant, since all have the same background."""
    if unit.is_discriminant:
        return None
    return named(unit.background[0]) if unit.score.background else "the rest"


def shown(analysis: Analysis) -> Iterator[tuple[Row, Unit]]:
    """Yield each unit that tables show, after the cells that name it."""
    for unit in analysis.shown:
        cells: Row = {"signal": named(unit.signal[0]), "discriminant": Named(unit.name, unit.discriminant.label)}
        if against := against_of(unit):
            cells["against"] = against
        yield cells, unit


def unit_rows(analysis: Analysis, rows_of: Callable[[Unit], Iterable[Row]]) -> list[Row]:
    """Return the rows of all units that tables show, each after the cells that name its unit."""
    return [cells | row for cells, unit in shown(analysis) for row in rows_of(unit)]


def background_columns(analysis: Analysis, metric: str) -> list[Column]:
    """Return a metric's column against each background. A lone background has no cells for it."""
    return [
        Column.of(metric, named(process), key=f"{metric}[{process.name}]", remark=f"remark[{process.name}]")
        for process in analysis.background
    ]


def identity(analysis: Analysis) -> list[Column]:
    """Return the columns for the cells of `shown`. A lone signal or classifier is not printed in every row."""
    if analysis.config.classes:
        classifier = [Column("discriminant", "Classifier", repeats=True)] if analysis.config.classifiers else []
        return [Column("signal", "Signal", repeats=True), Column("against", "Against", repeats=True), *classifier]
    return [
        Column("signal", "Signal", printed=len(analysis.signal) > 1, repeats=True),
        Column("discriminant", "Discriminant", repeats=True),
    ]


def point_cells(name: str, point: WorkingPoint, signal_is: str) -> Row:
    """Return a working point's name, cut and remark."""
    remark = LOW_STATISTICS if point.low_statistics else "" if point.exists else "no such cut"
    return {"working_point": name, "threshold": Cut(point.short_threshold, signal_is), "remark": remark}
