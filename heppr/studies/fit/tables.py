"""The tables of the expected significances and limits, and of what each uncertainty costs."""

from dataclasses import replace
from operator import itemgetter

from heppr.analysis.analysis import Job
from heppr.metrics.likelihood.expected import Impact
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.report.columns import named
from heppr.report.limits import DETAILS, LIMIT, LIMITS, SIGNIFICANCE, fit_note, regions_text, result_cells
from heppr.report.screen import Section
from heppr.report.table import Column, Named, Row, Table
from heppr.results.fit.fits import Fit, best_fits, fits_of, is_ranked_by_limit

_RANK = "rank"
_MEDIAN_FIRST = [LIMITS[MEDIAN], *LIMITS[:MEDIAN], *LIMITS[MEDIAN + 1 :]]


def job_tables(job: Job) -> list[Table]:
    """Return the expected results, and the ranked impacts."""
    has_names = bool(job.config.named_scores)
    identity = [
        Column("signal", "Signal", printed=len(job.processes.signal) != 1, repeats=True),
        Column("discriminant", job.config.score_word, printed=has_names, repeats=True),
    ]
    results = [_identity(fit) | result_cells(fit.result) | {_RANK: _rank(job, fit)} for fit in fits_of(job)]
    impacts = [_identity(fit) | _impact_cells(fit, impact) for fit in fits_of(job) for impact in fit.result.costliest]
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
    columns = [*identity, SIGNIFICANCE, *_MEDIAN_FIRST, *DETAILS]
    return [
        Table(
            "fit", "Expected significance and limit", columns, results, [fit_note(job)], best_first=itemgetter(_RANK)
        ),
        Table("impacts", "What each uncertainty costs", impact_columns, impacts, [how]),
    ]


def _rank(job: Job, fit: Fit) -> float:
    return fit.result.limit[MEDIAN] if is_ranked_by_limit(job) else -fit.result.significance


def _identity(fit: Fit) -> Row:
    return {"signal": named(fit.signal), "discriminant": Named(fit.discriminant, fit.judgement.item.label)}


def _impact_cells(fit: Fit, impact: Impact) -> Row:
    return {
        "source": Named(impact.name, fit.label_of(impact)),
        "kind": impact.kind,
        "limit_cost_percent": _percent(impact.limit_cost),
        "significance_cost_percent": _percent(impact.significance_cost),
        "limit_without": impact.limit_without,
        "significance_without": impact.significance_without,
    }


def _percent(share: float) -> float:
    """Round to two decimals, since the fits are no more precise than that."""
    return round(100 * share, 2)


def job_sections(job: Job, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows: each signal's best fit first."""
    if "fit" not in tables:
        return []
    best = [_identity(fit) for fit in best_fits(job)]

    def rank(row: Row) -> tuple[float, ...]:
        return ({"signal": row["signal"], "discriminant": row["discriminant"]} not in best,)

    table = tables["fit"]
    included = [regions_text(job.config)] if len(job.regions) > 1 else []
    if job.config.variations:
        included.append("every variation")
    if included:
        # After "but VR", a plain "and" would seem to leave out the variations too.
        link = " and " if all(region.fit for region in job.config.regions) else ", and "
        table = replace(table, title=f"{table.title}, with {link.join(included)}")
    return [Section(table, [*(LIMITS[position].key for position in (1, 3, 0, 4)), "significance_error"], rank)]
