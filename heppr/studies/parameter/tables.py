"""The tables of results against the parameter."""

from collections.abc import Mapping, Sequence

from heppr.analysis.analysis import Analysis, Job
from heppr.report.columns import named
from heppr.report.limits import DETAILS, LIMITS, SIGNIFICANCE, fit_note, result_cells
from heppr.report.table import Column, Named, Row, Table
from heppr.results.fit.fits import by_name
from heppr.results.optimize import merit_of
from heppr.studies.parameter import results


def tables(analysis: Analysis) -> list[Table]:
    """Return the efficiencies, the AUC and the best cut's figure of merit."""
    job, curves, optimize = analysis.job, results.performances_of(analysis), analysis.config.optimize
    rows = [_identity(job, name, place) | _cells(place) for name, curve in curves.items() for place in curve]
    fixed = {point.name for point in job.config.working_points if point.signal_efficiency is not None}
    points = dict.fromkeys(point for curve in curves.values() for place in curve for point in place.signal_efficiency)
    meaning = "Selection efficiency: the share of the signal that passes the cuts, before any cut on the score."
    columns = [
        *_identity_columns(job, curves),
        Column("selection_efficiency", "Selection", "efficiency", meaning, digits=3),
        Column.of("auc"),
        *(
            Column.of("signal_efficiency", Named(point), key=f"signal_efficiency[{point}]", printed=point not in fixed)
            for point in points
        ),
        *([Column("figure_of_merit", merit_of(optimize).symbol, "best cut")] if optimize else []),
    ]
    return [Table("parameter", "Performance against the parameter", columns, rows)]


def _cells(place: results.Performance) -> Row:
    cells: Row = {f"signal_efficiency[{point}]": value for point, value in place.signal_efficiency.items()}
    cells |= {"auc": place.auc, "selection_efficiency": place.selection_efficiency}
    return cells | ({"figure_of_merit": place.figure_of_merit} if place.figure_of_merit else {})


def job_tables(job: Job) -> list[Table]:
    """Return the fit's significance and limits."""
    if not (curves := results.reaches_of(job)):
        return []
    fits = by_name(job)
    rows = [
        _identity(job, name, place) | result_cells(fits[place.discriminant][place.signal].result)
        for name, curve in curves.items()
        for place in curve
    ]
    columns = [*_identity_columns(job, curves), SIGNIFICANCE, *LIMITS, *DETAILS]
    return [
        Table("parameter_fit", "Expected significance and limit against the parameter", columns, rows, [fit_note(job)])
    ]


def _identity(job: Job, curve: str, place: results.Position) -> Row:
    signal = next(process for process in job.processes.signal if process.name == place.signal)
    item = next(discriminant for discriminant in job.config.discriminants if discriminant.name == place.discriminant)
    cells: Row = {"curve": Named(curve), "signal": named(signal), "discriminant": named(item)}
    return cells | {"parameter": int(place.parameter) if float(place.parameter).is_integer() else place.parameter}


def _identity_columns(job: Job, curves: Mapping[str, Sequence[results.Position]]) -> list[Column]:
    return [
        Column("curve", "Curve", printed=len(curves) > 1, repeats=True),
        Column("parameter", Named("Parameter", job.config.parameter_label or ""), digits=12, repeats=True),
        Column("signal", "Signal", printed=False),
        Column("discriminant", "Discriminant", printed=False),
    ]
