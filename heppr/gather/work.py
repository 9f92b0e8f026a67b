"""The pieces of work that can be done in another process: all results of one family of units, and one fit.

What these functions return holds no job and no fine histogram. `heppr.remember.keep_results` gives it to the caller's
own unit or fit.
"""

from heppr.analysis.analysis import Job
from heppr.analysis.needs import Needs
from heppr.analysis.unit import Unit
from heppr.gather.answers import unit_notices
from heppr.gather.studies import studies_of
from heppr.metrics.likelihood.expected import expected
from heppr.metrics.likelihood.model import Model
from heppr.metrics.likelihood.prepare import prepare
from heppr.remember import KeptResults, results_kept_by
from heppr.report.curves import cuts_of
from heppr.results.fit.boundaries import are_for_the_fit

Family = list[Unit]
"""A unit against all of its background, and then against each background alone at the same thresholds."""


def families_of(job: Job) -> list[Family]:
    """Return all units of a job. The families of one score in one region, which share histograms, are neighbours."""
    families: dict[Unit, Family] = {}
    for analysis in job.regions.values():
        for top in analysis.units.values():
            for unit in top.walk():
                families.setdefault(unit.whole or unit, []).append(unit)
    if not any(map(are_for_the_fit, families)):
        return list(families.values())
    # The categories of one region then depend on those of the same score in all others.
    scores = [judgement.score for judgement in job.judgements]
    return sorted(families.values(), key=lambda family: scores.index(family[0].score))


def required_splits(family: Family) -> Needs:
    """Apply every study's rules of accuracy to some units."""
    needs = Needs()
    for unit in family:
        for study in studies_of(unit.config):
            for parts in study.passes.required_splits(unit):
                needs.divide(unit.axis, parts)
    return needs


def work_out_unit(unit: Unit, *, is_written: bool = True, is_trimmed: bool = True) -> KeptResults:
    """Work out every study's results for a unit, and return them.

    Parameters
    ----------
    is_written
        Whether there will be an output folder, which needs the points of the unit's curves too.
    is_trimmed
        Whether the last pass is over. Until then, the studies that trim their records are left out.
    """
    for study in studies_of(unit.config):
        if is_trimmed or study.passes.trim_records is None:
            study.passes.precompute(unit)
            study.of_unit.results(unit)
    if is_written and unit.is_shown and unit.background:
        cuts_of(unit)
    unit_notices(unit)
    return results_kept_by(unit, "points")


def work_out_fit(raw: Model) -> KeptResults:
    """Return the `model` and the `result` of a fit with these raw sums."""
    model = prepare(raw)
    return {"model": model, "result": expected(model)}
