"""All studies' answers for a job, gathered: results, notices, findings and tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.notices import Finding, Notice
from heppr.analysis.unit import Unit, answer
from heppr.studies.study import Study

if TYPE_CHECKING:
    from heppr.report.table import Table

_DETAIL = 3


@dataclass(frozen=True)
class Statement(Finding):
    """A finding, with the question that it answers and the region that it is of, if any."""

    question: str = ""
    region: str | None = None


def modules(studies: Iterable[Study], name: str) -> list[ModuleType]:
    """Return the ``tables`` or ``figures`` of those that have any."""
    return [module for study in studies if (module := study.module(name))]


def _merged(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: value for part in parts for key, value in part.items() if value is not None}


def unit_results(unit: Unit) -> dict[str, Any]:
    """Return every study's results for a unit."""
    return _merged(study.of_unit(unit) for study in unit.analysis.job.studies)


@answer
def unit_notices(unit: Unit) -> list[Notice]:
    """Return every study's notices of a unit, if it is shown."""
    studies = unit.analysis.job.studies if unit.is_shown else ()
    return [notice for study in studies for notice in study.unit_notices(unit)]


def results_of(job: Job) -> dict[str, Any]:
    """Return every result, in the shape of ``results.json``."""
    studies = job.studies
    regions = {name: _merged(study.of_region(each) for study in studies) for name, each in job.regions.items()}
    about = {"partial": job.main.partial, "normalised": job.main.normalised}
    return _merged([about, regions.get("") or {"regions": regions}, *(study.of_job(job) for study in studies)])


def notices_of(job: Job) -> list[Notice]:
    """Collect every notice. One that is of a region names it."""
    studies = job.studies
    found = [notice for study in studies for notice in study.job_notices(job)]
    for name, analysis in job.regions.items():
        own = [notice for study in studies for notice in study.notices(analysis)]
        own += [notice for unit in analysis.shown for notice in unit_notices(unit)]
        found += [replace(each, message=f"In {name!r}: {each.message}") if name else each for each in own]
    return list(dict.fromkeys(found))


@answer
def findings_of(job: Job) -> list[Statement]:
    """Collect every finding, by rank and then in the order of the studies. One that is of a region names it."""
    found = []
    regions = sorted(job.regions.values(), key=lambda each: each.is_control)
    for study in job.studies:
        if (module := study.module("findings")) is None:
            continue
        if hasattr(module, "job_findings"):
            found += [Statement(each.text, each.rank, study.question) for each in module.job_findings(job)]
        for analysis in regions if hasattr(module, "findings") else ():
            start = f"In {analysis.region!r}: " * bool(analysis.region)
            found += [
                Statement(start + each.text, each.rank, study.question, analysis.region or None)
                for each in module.findings(analysis)
            ]
    return sorted(dict.fromkeys(found), key=lambda each: each.rank)


def foremost(findings: list[Statement], count: int) -> list[Statement]:
    """Return so many of the findings, in their order, and no mere detail.

    Each question gets its turn, so that twenty scores or signals do not crowd out the one check that failed.
    """
    turns: Counter[str] = Counter()
    places = {}
    for each in findings:
        turn = turns[each.question]
        if each.rank < _DETAIL and each.rank + turn // 2 <= _DETAIL:
            places[each] = (each.rank + turn // 2, turn)
            turns[each.question] += 1
    chosen = set(sorted(places, key=places.__getitem__)[:count])
    return [each for each in findings if each in chosen]


def _tables(job: Job, hook: str, subject: Job | Analysis) -> dict[str, Table]:
    return {
        table.name: replace(table, partial=job.partial_note, question=study.question)
        for study in job.studies
        if (make := getattr(study.module("tables"), hook, None))
        for table in make(subject)
        if table.rows
    }


@answer
def region_tables(analysis: Analysis) -> dict[str, Table]:
    """Return every table of a region that has rows, by name, the most important first."""
    return _tables(analysis.job, "tables", analysis)


@answer
def tables_of(job: Job) -> dict[str, Table]:
    """Return the job's tables. Those of one name in several regions are joined, with a column for the region."""
    from heppr.report.table import Column, Named, joined

    own = _tables(job, "job_tables", job)
    if "" in job.regions:
        return region_tables(job.main) | own
    parts: dict[str, list[tuple[Named, Table]]] = {}
    for name, analysis in job.regions.items():
        for table in region_tables(analysis).values():
            parts.setdefault(table.name, []).append((Named(name, analysis.label), table))
    return {name: joined(Column("region", "Region", repeats=True), each) for name, each in parts.items()} | own
