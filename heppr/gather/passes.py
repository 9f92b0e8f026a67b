"""What all studies together ask of the first pass over the files, and of any further one."""

from __future__ import annotations

from heppr.analysis.analysis import Analysis, Job, Processes, judgements_of
from heppr.analysis.needs import Needs
from heppr.analysis.plan import Plan
from heppr.config import Config
from heppr.gather.studies import studies_of
from heppr.store.records import RecordChanges
from heppr.store.store import Store


def plan_of(config: Config, known: Store | None = None, *, whole: bool = False) -> Plan:
    """Work out what a configuration needs filled. If the plan is `waiting`, fill it and ask again with its sums.

    For checking expressions, `whole` gives the rest of a waiting plan too, without what it waits for.
    """
    studies = studies_of(config)
    plan = Plan(config, judgements_of(config, studies, Processes(config)), known)
    for study in studies:
        study.passes.prepare(plan)
    if whole or not plan.waiting:
        for study in studies:
            study.request(plan)
    return plan


def refine(analysis: Analysis, needs: Needs) -> None:
    """Add the changes of a region's bins that do not follow from one unit alone."""
    for study in studies_of(analysis.config):
        study.passes.refine(analysis, needs)


def follow_up_requests(plan: Plan, job: Job) -> RecordChanges:
    """Add to the plan the requests that the sums so far show to be needed. Return the records derived from those."""
    changes: RecordChanges = {}
    for study in studies_of(job.config):
        changes |= study.passes.follow_up(plan, job) or {}
    return changes


def trim_records(job: Job) -> RecordChanges:
    """Return the records that can be smaller or can go, once nothing more is read."""
    changes: RecordChanges = {}
    for study in studies_of(job.config):
        if study.passes.trim_records:
            changes |= study.passes.trim_records(job)
    return changes
