"""One question each. A study is a folder here, and a line in `STUDIES`."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from heppr.analysis.analysis import Job, Processes, judgements_of
from heppr.analysis.needs import Needs
from heppr.analysis.plan import Plan
from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.fill.runners import Threads
from heppr.store.records import Records
from heppr.store.store import Store
from heppr.studies.gather import unit_notices

if TYPE_CHECKING:
    from heppr.studies.study import Study

_LARGE_AXIS = 8 * 40_000
_MOST_THREADS = 3

STUDIES: dict[str, Callable[[Config], object]] = {
    "classes": lambda config: config.classes,
    "regression": lambda config: config.kind == "regression",
    "performance": lambda config: config.kind != "regression",
    "optimize": lambda config: config.optimize,
    "fit": lambda config: config.optimize and config.optimize.categories,
    "parameter": lambda config: any(
        one.parameter is not None for each in (config.signal, config.discriminants) for one in each
    ),
    "yields": lambda config: True,
    "observed": lambda config: config.observed,
    "comparison": lambda config: config.reference and config.kind != "regression",
    "overtraining": lambda config: config.has_training_set or config.uses_folds,
    "folds": lambda config: config.uses_folds,
    "versus": lambda config: config.versus and config.kind != "regression",
    "variations": lambda config: config.variations,
    "groups": lambda config: any(each.group for each in config.discriminants),
    "taggers": lambda config: len(config.discriminants) > 1 or config.classes,
    "scan": lambda config: any(each.scan for each in config.discriminants),
    "reweight": lambda config: config.reweight,
    "variables": lambda config: config.variables,
    "importance": lambda config: config.importance,
    "exports": lambda config: {"root", "hepdata"} & set(config.exports),
}
"""Each study's folder, and what asks for it, in the order of their tables and figures. Only those are imported."""


@cache
def _study(name: str) -> Study:
    return getattr(import_module(f"{__name__}.{name}"), f"{name.title()}Study")()


def studies_of(config: Config) -> list[Study]:
    """Return the studies that a configuration asks for."""
    return [_study(name) for name, is_asked in STUDIES.items() if is_asked(config)]


def all_studies() -> list[Study]:
    """Return every study."""
    return list(map(_study, STUDIES))


def job_of(config: Config, records: Records) -> Job:
    """Return a configuration's view of some sums."""
    return Job(config, records, studies_of(config), all_studies)


def plan_of(config: Config, known: Store | None = None, *, whole: bool = False) -> Plan:
    """Work out what a configuration needs filled. If the plan is `waiting`, fill it and ask again with its sums.

    For checking expressions, `whole` gives the rest of a waiting plan too, without what it waits for.
    """
    asked = studies_of(config)
    plan = Plan(config, judgements_of(config, asked, Processes(config)), known)
    for study in asked:
        study.prepare(plan)
    for study in () if plan.waiting and not whole else asked:
        study.request(plan)
    return plan


def needs_of(job: Job, workers: int = 1, *, is_written: bool = False) -> Needs:
    """Apply the rules of accuracy to all that is reported.

    A unit that meets them has its results worked out at once, while its fine histograms are still in memory.
    """
    needs = Needs()

    def judge(units: list[Unit]) -> None:
        for unit in units:
            for study in job.studies:
                for parts in study.parts(unit):
                    needs.divide(unit.axis, parts)
        for unit in () if needs else units:
            for study in job.studies:
                if study.answers_early:
                    study.of_unit(unit)
                if is_written and unit.is_shown:
                    study.before_writing(unit)
            unit_notices(unit)
        for unit in units:
            unit.release()

    for analysis in job.regions.values():
        families: dict[Unit, list[Unit]] = {}
        for unit in (each for top in analysis.units.values() for each in top.walk()):
            families.setdefault(unit.whole or unit, []).append(unit)
        # Threads gain only where NumPy has long arrays to work on.
        is_large = any(job.store.size(unit.axis) > _LARGE_AXIS for unit in families)
        Threads(min(workers, _MOST_THREADS) if is_large else 1).map(judge, [(each,) for each in families.values()])
        for study in job.studies:
            study.refine(analysis, needs)
    return needs


def add_more(plan: Plan, job: Job) -> None:
    """Add the requests that the sums so far show to be needed."""
    for study in job.studies:
        study.more(plan, job)


def settle(job: Job) -> None:
    """Trim the records, once nothing more is read."""
    for study in job.studies:
        study.settle(job)
