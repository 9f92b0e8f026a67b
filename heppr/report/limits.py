"""The columns, cells and note of a table of expected significances and limits."""

from heppr.analysis.analysis import Job
from heppr.analysis.notices import listed
from heppr.config import Config
from heppr.metrics.likelihood.expected import Expected
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.report.table import Column, Row, csv_only
from heppr.results.fit.channels import fit_options
from heppr.results.fit.fits import fits_of

SIGNIFICANCE = Column(
    "significance", "Z", "expected", "Z: the median discovery significance for μ = 1, from the fit.", digits=3
)
LIMIT = "μ_95: the 95% CLs upper limit on the signal strength μ that is expected without a signal."
LIMITS = [
    Column("limit_minus_2_sigma", "μ_95", "−2σ", LIMIT, digits=3),
    Column("limit_minus_1_sigma", "μ_95", "−1σ", LIMIT, digits=3),
    Column("limit", "μ_95", "median", LIMIT, digits=3),
    Column("limit_plus_1_sigma", "μ_95", "+1σ", LIMIT, digits=3),
    Column("limit_plus_2_sigma", "μ_95", "+2σ", LIMIT, digits=3),
]
_ERROR = "Error: that which the size of the simulation gives."
DETAILS = [
    Column("significance_error", "Z", "error", _ERROR, digits=2),
    Column("limit_error", "μ_95", "error", _ERROR, digits=2),
    *csv_only("method", "asymptotic_significance", "asymptotic_limit"),
]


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


def regions_text(config: Config) -> str:
    """Say which of several regions are fitted."""
    unfitted = [region.name for region in config.regions if not region.fit]
    return f"all regions but {listed(unfitted, 3)}" if unfitted else "all regions"


def fit_note(job: Job) -> str:
    """Say what the fit holds."""
    config, optimize = job.config, fit_options(job.config)
    sources = ["every variation"] if config.variations else []
    if optimize.background_uncertainty:
        sources.append(f"{100 * optimize.background_uncertainty:g}% on all background")
    sources += [f"a free normalisation of {name}" for name in config.fit.free]
    if optimize.simulation_uncertainty is not False:
        sources.append("the statistics of the simulated background")
    parts = "bins" if any(map(config.given_bins, config.fitted_regions)) else "categories"
    where = f"all {parts} of {regions_text(config)}" if len(config.regions) > 1 else f"all {parts}"
    methods = {fit.result.method for fit in fits_of(job)}
    how = "By toys where events are few" if len(methods) > 1 else "By toys" if "toys" in methods else "Asymptotic"
    text = f"{how}, from one fit of {where}, with {', '.join(sources) or 'a background that is known exactly'}."
    scalings = {fit.scaling_note for fit in fits_of(job)}
    if len(scalings) > 1:
        return f"{text} The visible data scale free backgrounds, as the notices say."
    return " ".join([text, *scalings]).rstrip()
