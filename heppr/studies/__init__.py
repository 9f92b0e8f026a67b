"""One question each. A study is a folder here, and a line in `STUDIES`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from heppr.analysis.analysis import Job, Processes, judgements_of
from heppr.analysis.needs import Needs
from heppr.analysis.plan import Plan
from heppr.config import Config
from heppr.store.store import Store
from heppr.studies.classes import ClassesStudy
from heppr.studies.comparison import ComparisonStudy
from heppr.studies.exports import ExportsStudy
from heppr.studies.fit import FitStudy
from heppr.studies.folds import FoldsStudy
from heppr.studies.gather import applying, unit_notices
from heppr.studies.groups import GroupsStudy
from heppr.studies.importance import ImportanceStudy
from heppr.studies.observed import ObservedStudy
from heppr.studies.optimize import OptimizeStudy
from heppr.studies.overtraining import OvertrainingStudy
from heppr.studies.parameter import ParameterStudy
from heppr.studies.performance import PerformanceStudy
from heppr.studies.regression import RegressionStudy
from heppr.studies.reweight import ReweightStudy
from heppr.studies.scan import ScanStudy
from heppr.studies.taggers import TaggersStudy
from heppr.studies.variables import VariablesStudy
from heppr.studies.variations import VariationsStudy
from heppr.studies.versus import VersusStudy
from heppr.studies.yields import YieldsStudy

if TYPE_CHECKING:
    from heppr.studies.study import Study

STUDIES: tuple[Study, ...] = (
    ClassesStudy(),
    RegressionStudy(),
    PerformanceStudy(),
    OptimizeStudy(),
    FitStudy(),
    ParameterStudy(),
    YieldsStudy(),
    ObservedStudy(),
    ComparisonStudy(),
    OvertrainingStudy(),
    FoldsStudy(),
    VersusStudy(),
    VariationsStudy(),
    GroupsStudy(),
    TaggersStudy(),
    ScanStudy(),
    ReweightStudy(),
    VariablesStudy(),
    ImportanceStudy(),
    ExportsStudy(),
)
"""In the order of their tables and figures."""


def plan_of(config: Config, known: Store | None = None, *, whole: bool = False) -> Plan:
    """Work out what a configuration needs filled. If the plan is `waiting`, fill it and ask again with its sums.

    For checking expressions, `whole` gives the rest of a waiting plan too, without what it waits for.
    """
    plan = Plan(config, judgements_of(config, STUDIES, Processes(config)), known)
    asked = [study for study in STUDIES if study.applies(config)]
    for study in asked:
        study.prepare(plan)
    for study in () if plan.waiting and not whole else asked:
        study.request(plan)
    return plan


def needs_of(job: Job) -> Needs:
    """Apply the rules of accuracy to all that is reported.

    A unit that meets them has its results worked out at once, while its fine histograms are still in memory.
    """
    needs, studies = Needs(), applying(job)
    for analysis in job.regions.values():
        for unit in (each for top in analysis.units.values() for each in top.walk()):
            for study in studies:
                for parts in study.parts(unit):
                    needs.divide(unit.axis, parts)
            if not needs:
                for study in studies:
                    if study.answers_early:
                        study.of_unit(unit)
                unit_notices(unit)
        for study in studies:
            study.refine(analysis, needs)
    return needs


def add_more(plan: Plan, job: Job) -> None:
    """Add the requests that the sums so far show to be needed."""
    for study in applying(job):
        study.more(plan, job)


def settle(job: Job) -> None:
    """Trim the records, once nothing more is read."""
    for study in applying(job):
        study.settle(job)
