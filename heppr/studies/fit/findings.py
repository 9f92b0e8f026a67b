"""What the search would reach, in sentences."""

from collections.abc import Iterator
from math import isfinite

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.notices import Finding
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.report.columns import named
from heppr.report.rounding import round_number
from heppr.report.table import Named
from heppr.studies.fit.results import Fit, best_fits

_MOST_SIGNALS = 3
_NOTABLE_COST = 0.01


def findings(analysis: Analysis) -> list[Finding]:
    """Return nothing, since a fit is of all regions together."""
    return []


def job_findings(job: Job) -> Iterator[Finding]:
    """Yield the reach for each signal, or for the first of many, and what costs it most."""
    best = [fit for fit in best_fits(job) if isfinite(fit.result.significance + fit.result.limit[MEDIAN])]
    if failed := [fit for fit in best_fits(job) if fit.result.failures and fit not in best]:
        yield Finding(f"{_subject(job, failed[0])} failed, and gives no number. {failed[0].result.failures[0]}", 0)
    # The class that others are judged against is nobody's signal.
    best = [fit for fit in best if fit.signal.name != job.config.against]
    for position, fit in enumerate(best):
        is_first = position == 0 or len(best) <= _MOST_SIGNALS
        significance, limit = (
            round_number(each, 3).text() for each in (fit.result.significance, fit.result.limit[MEDIAN])
        )
        yield Finding(
            f"{_subject(job, fit)} expects a significance of {significance}, or without a signal a 95% CL limit of "
            f"{limit} times its yield.",
            0 if is_first else 3,
        )
    for fit in best[:1]:
        for impact in fit.result.impacts[:1]:
            if impact.limit_cost >= _NOTABLE_COST:
                percent = round_number(round(100 * impact.limit_cost, 2), 2).text()
                which = f"the limit on {named(fit.signal)}" if len(best) > 1 else "the limit"
                source = Named(impact.name, fit.label_of(impact))
                yield Finding(f"The costliest uncertainty is {source}, which raises {which} by {percent}%.", 1)


def _subject(job: Job, fit: Fit) -> str:
    score = Named(fit.discriminant, fit.judgement.item.label) if fit.judgement.score.name else "its score"
    return f"For {named(fit.signal)}, the fit of {score}" + f" in {len(job.regions)} regions" * (len(job.regions) > 1)
