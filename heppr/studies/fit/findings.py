"""What the search would reach, in sentences."""

from collections.abc import Iterator
from math import isfinite

from heppr.analysis.analysis import Job
from heppr.analysis.notices import Evidence, Finding
from heppr.metrics.intervals import Estimate
from heppr.metrics.likelihood.sensitivity import MEDIAN
from heppr.report.columns import named
from heppr.report.rounding import round_number
from heppr.report.table import Named
from heppr.report.words import group_text, luck_text
from heppr.results.fit.fits import Fit, best_fits, contending_fits, is_ranked_by_limit

_MOST_SIGNALS = 3
_NOTABLE_COST = 0.01


def job_findings(job: Job) -> Iterator[Finding]:
    """Yield the reach for each signal, or for the first of many, and what costs it most."""
    best = [fit for fit in best_fits(job) if isfinite(fit.result.significance + fit.result.limit[MEDIAN])]
    if failed := [fit for fit in best_fits(job) if fit.result.failures and fit not in best]:
        yield Finding(_failure(job, failed[0]), 0, evidence=Evidence("fit"))
    # The class that others are judged against is nobody's signal.
    best = [fit for fit in best if fit.signal.name != job.config.against]
    for position, fit in enumerate(best):
        is_first = position == 0 or len(best) <= _MOST_SIGNALS
        evidence = Evidence("fit", ("fitted_bins",), _names(fit))
        yield Finding(_reach(job, fit) + _among_scores(job, fit), 0 if is_first else 3, evidence=evidence)
    if best and (text := _costliest(best[0], names_signal=len(best) > 1)):
        yield Finding(text, 1, evidence=Evidence("impacts", ("impacts",), _names(best[0])))


def _names(fit: Fit) -> tuple[str, str]:
    return fit.signal.name, fit.judgement.score.name


def _subject(job: Job, fit: Fit) -> str:
    score = Named(fit.discriminant, fit.judgement.item.label) if fit.judgement.score.name else "its score"
    members = job.main.hypotheses.get(fit.signal.name, [])
    group = next((group_text(unit) for unit in members if unit.score == fit.judgement.score), "")
    regions = len(fit.model.channels)
    fitted = " and ".join(fit.variables) or f"{score}{group}"
    return f"For {named(fit.signal)}, the fit of {fitted}" + (f" in {regions} regions" if regions > 1 else "")


def _failure(job: Job, fit: Fit) -> str:
    result = fit.result
    if isfinite(result.significance):
        outcome = f"expects a significance of {round_number(result.significance, 3)}, but gives no limit"
    elif isfinite(result.limit[MEDIAN]):
        outcome = (
            f"expects a 95% CL limit of {round_number(result.limit[MEDIAN], 3)} times its yield, but no significance"
        )
    else:
        outcome = "failed, and gives no number"
    return f"{_subject(job, fit)} {outcome}. {result.failures[0]}"


def _reach(job: Job, fit: Fit) -> str:
    result, limit = fit.result, fit.result.limit[MEDIAN]
    text = (
        f"{_subject(job, fit)} expects a significance of {round_number(result.significance, 3)}, or without a signal a "
        f"95% CL limit of {round_number(limit, 3)} times its yield"
    )
    text += " (from toys, as events are few)." if result.method == "toys" else "."
    if result.significance_error + result.limit_error > 0:
        of_significance, of_limit = round_number(result.significance_error, 2), round_number(result.limit_error, 2)
        text += f" Simulation errors: {of_significance} on the significance, {of_limit} on the limit."
    return f"{text} {fit.scaling_note}".rstrip()


def _among_scores(job: Job, fit: Fit) -> str:
    """Say that the headline is the best of several, if it is, or that the scores play no part."""
    results = [other.result for other in contending_fits(job, fit.signal)]
    if len(results) == 1:
        return ""
    if fit.variables:
        return " No bins are of a score, so the fit does not compare the scores."
    if is_ranked_by_limit(job):
        which, values = "lowest limit", [result.limit[MEDIAN] for result in results]
        best = Estimate.symmetric(fit.result.limit[MEDIAN], fit.result.limit_error)
    else:
        which, values = "highest significance", [result.significance for result in results]
        best = Estimate.symmetric(fit.result.significance, fit.result.significance_error)
    return f" That is the {which} of {len(results)} scores.{luck_text(best, values)}"


def _costliest(fit: Fit, *, names_signal: bool) -> str:
    if not fit.result.costliest:
        return ""
    impact = fit.result.costliest[0]
    if fit.result.would_discover:
        cost, effect, link = impact.significance_cost, "lowers the significance", "of"
    else:
        cost, effect, link = impact.limit_cost, "raises the limit", "on"
    if not cost >= _NOTABLE_COST:
        return ""
    if names_signal:
        effect += f" {link} {named(fit.signal)}"
    source, percent = Named(impact.name, fit.label_of(impact)), round_number(round(100 * cost, 2), 2)
    return f"The costliest uncertainty is {source}, which {effect} by {percent}%."
