"""What all studies together ask of the first pass over the files, and of any further one."""

from __future__ import annotations

from heppr.analysis.analysis import Job, Processes, judgements_of
from heppr.analysis.needs import Needs
from heppr.analysis.plan import Plan
from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.fill.runners import Threads
from heppr.gather.studies import studies_of
from heppr.gather.work import work_out_unit
from heppr.store.records import RecordChanges
from heppr.store.store import Store

_LARGE_AXIS = 8 * 40_000
_MOST_THREADS = 3


def plan_of(config: Config, known: Store | None = None, *, whole: bool = False) -> Plan:
    """Work out what a configuration needs filled. If the plan is `waiting`, fill it and ask again with its sums.

    For checking expressions, `whole` gives the rest of a waiting plan too, without what it waits for.
    """
    studies = studies_of(config)
    plan = Plan(config, judgements_of(config, studies, Processes(config)), known)
    for study in studies:
        study.filling.prepare(plan)
    if whole or not plan.waiting:
        for study in studies:
            study.filling.request(plan)
    return plan


def needs_of(job: Job, workers: int = 1, *, is_written: bool = False) -> Needs:
    """Apply the rules of accuracy to all that is reported.

    A unit that meets them has its results worked out at once, while its fine histograms are still in memory.
    """
    needs, studies = Needs(), studies_of(job.config)

    def judge(units: list[Unit]) -> None:
        for unit in units:
            for study in studies:
                for parts in study.filling.required_splits(unit):
                    needs.divide(unit.axis, parts)
        if not needs:
            for unit in units:
                work_out_unit(unit, is_written=is_written, is_trimmed=False)
        for unit in units:
            unit.release()

    for analysis in job.regions.values():
        families: dict[Unit, list[Unit]] = {}
        for top in analysis.units.values():
            for unit in top.walk():
                families.setdefault(unit.whole or unit, []).append(unit)
        # Threads gain only where NumPy has long arrays to work on.
        is_large = any(job.store.size(unit.axis) > _LARGE_AXIS for unit in families)
        threads = Threads(min(workers, _MOST_THREADS) if is_large else 1)
        threads.map(judge, [(family,) for family in families.values()])
        for study in studies:
            study.filling.refine(analysis, needs)
    return needs


def follow_up_requests(plan: Plan, job: Job) -> RecordChanges:
    """Add to the plan the requests that the sums so far show to be needed. Return the records derived from those."""
    changes: RecordChanges = {}
    for study in studies_of(job.config):
        study.filling.follow_up_requests(plan, job)
        changes |= study.filling.derived_records(plan, job)
    return changes


def trim_records(job: Job) -> RecordChanges:
    """Return the records that can be smaller or can go, once nothing more is read."""
    changes: RecordChanges = {}
    for study in studies_of(job.config):
        if study.filling.trim_records:
            changes |= study.filling.trim_records(job)
    return changes
