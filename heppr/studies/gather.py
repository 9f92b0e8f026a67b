"""All studies' answers for a job, gathered: results, notices, tables and figures."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from types import ModuleType
from typing import TYPE_CHECKING, Any

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.notices import Notice
from heppr.analysis.unit import Unit, answer
from heppr.studies.study import Study

if TYPE_CHECKING:
    from heppr.report.table import Table


@answer
def applying(job: Job) -> list[Study]:
    """Return the studies that the configuration asks for."""
    return [study for study in job.studies if study.applies(job.config)]


def modules(studies: Iterable[Study], name: str) -> list[ModuleType]:
    """Return the ``tables`` or ``figures`` of those that have any."""
    return [module for study in studies if (module := study.module(name))]


def _merged(parts: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    return {key: value for part in parts for key, value in part.items() if value is not None}


def unit_results(unit: Unit) -> dict[str, Any]:
    """Return every study's results for a unit."""
    return _merged(study.of_unit(unit) for study in applying(unit.analysis.job))


@answer
def unit_notices(unit: Unit) -> list[Notice]:
    """Return every study's notices of a unit, if it is shown."""
    studies = applying(unit.analysis.job) if unit.is_shown else ()
    return [notice for study in studies for notice in study.unit_notices(unit)]


def results_of(job: Job) -> dict[str, Any]:
    """Return every result, in the shape of ``results.json``."""
    studies = applying(job)
    regions = {name: _merged(study.of_region(each) for study in studies) for name, each in job.regions.items()}
    about = {"partial": job.main.partial, "normalised": job.main.normalised}
    return _merged([about, regions.get("") or {"regions": regions}, *(study.of_job(job) for study in studies)])


def notices_of(job: Job) -> list[Notice]:
    """Collect every notice. One that is of a region names it."""
    studies = applying(job)
    found = [notice for study in studies for notice in study.job_notices(job)]
    for name, analysis in job.regions.items():
        own = [notice for study in studies for notice in study.notices(analysis)]
        own += [notice for unit in analysis.shown for notice in unit_notices(unit)]
        found += [replace(each, message=f"In {name!r}: {each.message}") if name else each for each in own]
    return list(dict.fromkeys(found))


@answer
def region_tables(analysis: Analysis) -> dict[str, Table]:
    """Return every table of a region that has rows, by name, the most important first."""
    tables = [table for module in modules(applying(analysis.job), "tables") for table in module.tables(analysis)]
    return {table.name: replace(table, partial=analysis.job.partial_note) for table in tables if table.rows}


@answer
def tables_of(job: Job) -> dict[str, Table]:
    """Return the job's tables. Those of one name in several regions are joined, with a column for the region."""
    from heppr.report.table import Column, Named, joined

    found = [each.job_tables(job) for each in modules(applying(job), "tables") if hasattr(each, "job_tables")]
    own = {table.name: replace(table, partial=job.partial_note) for each in found for table in each if table.rows}
    if "" in job.regions:
        return region_tables(job.main) | own
    parts: dict[str, list[tuple[Named, Table]]] = {}
    for name, analysis in job.regions.items():
        for table in region_tables(analysis).values():
            parts.setdefault(table.name, []).append((Named(name, analysis.label), table))
    return {name: joined(Column("region", "Region", repeats=True), each) for name, each in parts.items()} | own
