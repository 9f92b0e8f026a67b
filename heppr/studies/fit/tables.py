"""The tables of the expected significances and limits, and of what each uncertainty costs."""

from dataclasses import replace

from heppr.analysis.analysis import Analysis, Job
from heppr.metrics.likelihood.expected import Expected
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.report.columns import named
from heppr.report.screen import Section
from heppr.report.table import Column, Named, Row, Table
from heppr.studies.fit.results import Fit, best_fits, fits_of

SIGNIFICANCE = Column(
    "significance", "Z", "expected", "Z: the median discovery significance for μ = 1, from the fit.", digits=3
)
_LIMIT = "μ_95: the 95% CLs upper limit on the signal strength μ that is expected without a signal."
LIMITS = [
    Column(key, "μ_95", detail, _LIMIT, digits=3)
    for key, detail in {
        "limit_minus_2_sigma": "−2σ",
        "limit_minus_1_sigma": "−1σ",
        "limit": "median",
        "limit_plus_1_sigma": "+1σ",
        "limit_plus_2_sigma": "+2σ",
    }.items()
]
_ERROR = "Error: that which the size of the simulation gives."
DETAILS = [
    Column("significance_error", "Z", "error", _ERROR, digits=2),
    Column("limit_error", "μ_95", "error", _ERROR, digits=2),
    Column("method", printed=False),
    Column("asymptotic_significance", printed=False),
    Column("asymptotic_limit", printed=False),
]
_MEDIAN_FIRST = [LIMITS[MEDIAN], *LIMITS[:MEDIAN], *LIMITS[MEDIAN + 1 :]]


def tables(analysis: Analysis) -> list[Table]:
    """Return nothing, since a fit is of all regions together."""
    return []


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
        Column("limit_cost_percent", "Raises μ_95", "by %", _LIMIT, digits=2),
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


def result_cells(result: Expected) -> Row:
    """Return the cells of `SIGNIFICANCE`, `LIMITS` and `DETAILS`."""
    return {
        SIGNIFICANCE.key: result.significance,
        **{column.key: value for column, value in zip(LIMITS, result.limit, strict=True)},
        "significance_error": result.significance_error,
        "limit_error": result.limit_error,
        "method": result.method,
        "asymptotic_significance": result.asymptotic.significance,
        "asymptotic_limit": result.asymptotic.limit[MEDIAN],
    }


def note(job: Job) -> str:
    """Say what the fit holds."""
    config, optimize = job.config, job.config.optimize
    assert optimize is not None
    sources = ["every variation"] * bool(config.variations)
    sources += [f"{100 * optimize.background_uncertainty:g}% on all background"] * bool(optimize.background_uncertainty)
    sources += [f"a free normalisation of {name}" for name in config.fit.free]
    sources += ["the statistics of the simulated background"] * (optimize.simulation_uncertainty is not False)
    where = "all regions and categories" if len(config.regions) > 1 else "all categories"
    methods = {fit.result.method for fit in fits_of(job)}
    how = "By toys where events are few" if len(methods) > 1 else "By toys" if "toys" in methods else "Asymptotic"
    text = f"{how}, from one fit of {where}, with {', '.join(sources) or 'a background that is known exactly'}."
    scalings = {fit.scaling_note for fit in fits_of(job)}
    if len(scalings) > 1:
        return f"{text} The visible data scale free backgrounds, as the notices say."
    return " ".join([text, *scalings]).rstrip()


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

    extent = " and ".join(["all regions"] * (len(job.regions) > 1) + ["every variation"] * bool(job.config.variations))
    table = replace(tables["fit"], title=tables["fit"].title + f", with {extent}" * bool(extent))
    return [Section(table, [*(LIMITS[position].key for position in (1, 3, 0, 4)), "significance_error"], rank)]
