"""The tables of the expected significances and limits, and of what each uncertainty costs."""

from dataclasses import replace

from heppr.analysis.analysis import Job
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.report.columns import named
from heppr.report.limits import DETAILS, LIMIT, LIMITS, SIGNIFICANCE, note, result_cells
from heppr.report.screen import Section
from heppr.report.table import Column, Named, Row, Table
from heppr.results.fit.fits import Fit, best_fits, fits_of

_MEDIAN_FIRST = [LIMITS[MEDIAN], *LIMITS[:MEDIAN], *LIMITS[MEDIAN + 1 :]]


def job_tables(job: Job) -> list[Table]:
    """Return the expected results, and the ranked impacts."""
    has_names = bool(job.config.discriminants or job.config.classifiers)
    identity = [
        Column("signal", "Signal", printed=len(job.processes.signal) != 1, repeats=True),
        Column("discriminant", "Classifier" if job.config.classes else "Discriminant", printed=has_names, repeats=True),
    ]
    results = [_identity(fit) | result_cells(fit.result) for fit in fits_of(job)]
    impacts: list[Row] = [
        _identity(fit)
        | {"source": Named(each.name, fit.label_of(each)), "kind": each.kind}
        | {
            "limit_cost_percent": _percent(each.limit_cost),
            "significance_cost_percent": _percent(each.significance_cost),
        }
        | {"limit_without": each.limit_without, "significance_without": each.significance_without}
        for fit in fits_of(job)
        for each in fit.result.costliest
    ]
    impact_columns = [
        *identity,
        Column("source", "Uncertainty"),
        Column("kind", printed=False),
        Column("limit_cost_percent", "Raises μ_95", "by %", LIMIT, digits=2),
        Column("significance_cost_percent", "Lowers Z", "by %", SIGNIFICANCE.meaning, digits=2),
        Column("limit_without", "μ_95", "without it", digits=3),
        Column("significance_without", "Z", "without it", digits=3),
    ]
    how = "Each cost is against a fit in which that one source is fixed, so the costs do not add up."
    if any(fit.result.method == "toys" for fit in fits_of(job)):
        how += " The shares are asymptotic, also where the results that they apply to are from toys."
    return [
        Table(
            "fit",
            "Expected significance and limit",
            [*identity, SIGNIFICANCE, *_MEDIAN_FIRST, *DETAILS],
            results,
            [note(job)],
        ),
        Table("impacts", "What each uncertainty costs", impact_columns, impacts, [how]),
    ]


def _identity(fit: Fit) -> Row:
    return {"signal": named(fit.signal), "discriminant": Named(fit.discriminant, fit.judgement.item.label)}


def _percent(share: float) -> float:
    """Finer digits would be those of the fits' tolerance."""
    return round(100 * share, 2)


def job_sections(job: Job, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows: each signal's best fit first."""
    if "fit" not in tables:
        return []
    best = {(fit.signal.name, fit.discriminant) for fit in best_fits(job)}

    def rank(row: Row) -> tuple[float, ...]:
        signal, discriminant = row["signal"], row["discriminant"]
        return (
            isinstance(signal, Named)
            and isinstance(discriminant, Named)
            and (signal.name, discriminant.name) not in best,
        )

    parts, fitted = [], len(job.config.fitted_regions)
    if fitted > 1:
        parts.append("all regions" if fitted == len(job.regions) else f"{fitted} regions")
    if job.config.variations:
        parts.append("every variation")
    extent = " and ".join(parts)
    table = replace(tables["fit"], title=tables["fit"].title + f", with {extent}" * bool(extent))
    return [Section(table, [*(LIMITS[position].key for position in (1, 3, 0, 4)), "significance_error"], rank)]
