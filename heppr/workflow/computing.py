"""Working out a job's results after a pass, in several processes if there is much to do."""

from __future__ import annotations

import pickle
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from heppr.analysis.analysis import Job, Processes, judgements_of
from heppr.analysis.needs import Needs
from heppr.analysis.sources import without_secrets
from heppr.config import Config
from heppr.fill.machine import room_for_helpers
from heppr.gather.passes import refine
from heppr.gather.studies import studies_of
from heppr.gather.work import Family, families_of, required_splits, work_out_fit, work_out_unit
from heppr.metrics.likelihood.model import Model
from heppr.processes import Helpers
from heppr.remember import KeptResults, keep_results
from heppr.results.fit.fits import fits_of
from heppr.store.archive import pickled_with_places
from heppr.store.variations import variants_of
from heppr.workflow.stored import stored_job

# Rough costs on one core, from profiles of the benchmark's jobs. They only decide how many helpers there are.
_SECONDS_OF_A_UNIT, _SECONDS_OF_A_VARIANT, _SECONDS_OF_A_BIN, _SECONDS_OF_A_FIT = 3e-3, 1e-4, 3e-7, 0.04
# A helper has to open the job and sum some of the same histograms again. Its start costs no time before a pass.
_SECONDS_FOR_A_HELPER, _SECONDS_TO_START = 0.25, 0.75

Judged = tuple[Needs, list[KeptResults]]
"""What a family needs of another pass, and its units' results. It has none if there will be such a pass."""


def helpers_for_results(workers: int) -> Helpers:
    """Return the helpers that the other functions take. None is started yet."""
    return Helpers(workers - 1, modules=(__name__, "scipy.special"))


def start_helpers(config: Config, helpers: Helpers, bins: int | None = None) -> None:
    """Start the helpers that a job's units are worth, if a score has so many bins. Before a pass, that is not known."""
    of_a_unit = _SECONDS_OF_A_UNIT + _SECONDS_OF_A_VARIANT * len(variants_of(config))
    # The first unit of a family has the areas, and the search for the best cut doubles its work.
    of_areas = _SECONDS_OF_A_BIN * (bins or 0) * (2 if config.optimize else 1)
    seconds = 0.0
    for judgement in judgements_of(config, studies_of(config), Processes(config)):
        families, units = 1, 1
        if judgement.score.role == "discriminant":
            families, units = _whole_and_parts(len(judgement.signal)), _whole_and_parts(len(judgement.background))
        seconds += families * (units * of_a_unit + (0 if judgement.focused else of_areas))
    helpers.start(_helpers_worth(seconds * (len(config.regions) or 1), helpers, is_early=bins is None))


def needs_of(job: Job, helpers: Helpers, *, is_written: bool = False) -> Needs:
    """Apply the rules of accuracy to all that is reported.

    A unit that meets them has its results worked out at once, while its fine histograms are still in memory.
    """
    needs, families = Needs(), families_of(job)
    count, sent = _helpers_and_sums(job, families, helpers)
    finished = helpers.share(
        partial(_judge, families, needs, is_written),
        range(len(families)),
        helpers=count,
        make_function=partial(_open_for_judging, sent, is_written),
    )
    unfinished = Counter(family[0].analysis for family in families)
    with closing(finished):
        for position, (own_needs, results) in finished:
            for axis, parts in own_needs.parts.items():
                needs.divide(axis, parts)
            for unit, kept in zip(families[position], results, strict=False):
                keep_results(unit, kept)
            analysis = families[position][0].analysis
            unfinished[analysis] -= 1
            if not unfinished[analysis]:
                refine(analysis, needs)
    for analysis in job.regions.values():
        if not analysis.units:
            refine(analysis, needs)
    return needs


def work_out_fits(job: Job, helpers: Helpers) -> None:
    """Work out the results of all fits, once the last pass is over."""
    fits = fits_of(job)
    finished = helpers.share(
        _fit_numbered,
        [(position, fit.raw) for position, fit in enumerate(fits)],
        helpers=min(_helpers_worth(len(fits) * _SECONDS_OF_A_FIT, helpers), len(fits) - 1),
        make_function=lambda: _fit_numbered,
    )
    with closing(finished):
        for (position, _), results in finished:
            keep_results(fits[position], results)


def _whole_and_parts(processes: int) -> int:
    return processes + 1 if processes > 1 else 1


def _helpers_worth(seconds: float, helpers: Helpers, *, is_early: bool = False) -> int:
    """Count the helpers to use for so much work: any that have started, and more if they save more than they cost."""
    count = min(int(seconds / _SECONDS_FOR_A_HELPER), helpers.most)
    saved, cost = seconds * count / (count + 1), _SECONDS_FOR_A_HELPER + (0 if is_early else _SECONDS_TO_START)
    return max(min(count, room_for_helpers(0)) if saved >= cost else 0, helpers.started)


def _helpers_and_sums(job: Job, families: list[Family], helpers: Helpers) -> tuple[int, bytes]:
    """Return how many helpers to use, and what they need of the job.

    They open it as `heppr.load` does, so the user's arrays and functions stay here. Sums that are on disk stay there.
    """
    if len(families) > 1:
        start_helpers(job.config, helpers, max(job.store.size(family[0].axis) for family in families) // 8)
    count = min(helpers.started, len(families) - 1)
    if count < 1:
        return 0, b""
    sent = pickled_with_places((replace(job.records, spare={}), without_secrets(job.config).to_json()))
    # A helper holds it three times over while it unpacks it.
    return min(count, room_for_helpers(3 * len(sent))), sent


def _judge(families: list[Family], known: Needs, is_written: bool, position: int) -> Judged:
    family, results = families[position], []
    needs = required_splits(family)
    for axis, parts in needs.parts.items():
        known.divide(axis, parts)
    if not known:
        results = [work_out_unit(unit, is_written=is_written, is_trimmed=False) for unit in family]
    for unit in family:
        unit.release()
    return needs, results


def _open_for_judging(sent: bytes, is_written: bool) -> Callable[[int], Judged]:
    job = stored_job(*pickle.loads(sent))
    return partial(_judge, families_of(job), Needs(), is_written)


def _fit_numbered(numbered: tuple[int, Model]) -> KeptResults:
    return work_out_fit(numbered[1])
