"""All studies' answers for a job, gathered: results, notices, findings and tables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from heppr.analysis.analysis import Analysis, Job, merged
from heppr.analysis.notices import Finding, Notice
from heppr.analysis.unit import Unit
from heppr.gather.studies import studies_of
from heppr.remember import cached
from heppr.report.table import Column, Named, Table, joined
from heppr.studies import Study

if TYPE_CHECKING:
    from heppr.drawing.catalogue import Sheet

_DETAIL = 3
_OPENING_FINDINGS = 12


@dataclass(frozen=True)
class Statement(Finding):
    """A finding, with the question that it answers and the region that it is of, if any."""

    question: str = ""
    region: str | None = None


@cached
def unit_notices(unit: Unit) -> list[Notice]:
    """Return every study's notices of a unit, if it is shown."""
    if not unit.is_shown:
        return []
    return [notice for study in studies_of(unit.config) for notice in study.of_unit.notices(unit)]


def results_of(job: Job) -> dict[str, Any]:
    """Return every result, in the shape of ``results.json``."""
    studies = studies_of(job.config)
    regions = {
        name: merged(study.of_region.results(analysis) for study in studies) for name, analysis in job.regions.items()
    }
    about = {"partial": job.main.partial, "normalised": job.main.normalised}
    return merged([about, regions.get("") or {"regions": regions}, *(study.of_job.results(job) for study in studies)])


def notices_of(job: Job) -> list[Notice]:
    """Collect every notice. One that is of a region names it."""
    studies = studies_of(job.config)
    found = [notice for study in studies for notice in study.of_job.notices(job)]
    for name, analysis in job.regions.items():
        own = [notice for study in studies for notice in study.of_region.notices(analysis)]
        own += [notice for unit in analysis.shown for notice in unit_notices(unit)]
        found += [replace(notice, message=f"In {name!r}: {notice.message}") if name else notice for notice in own]
    return list(dict.fromkeys(found))


@cached
def findings_of(job: Job) -> list[Statement]:
    """Collect every finding, by rank and then in the order of the studies. One that is of a region names it."""
    found = []
    regions = sorted(job.regions.values(), key=lambda analysis: analysis.is_control)
    for study in studies_of(job.config):
        found += [_statement(finding, study, "") for finding in study.of_job.findings(job)]
        for analysis in regions:
            found += [_statement(finding, study, analysis.region) for finding in study.of_region.findings(analysis)]
    return sorted(dict.fromkeys(found), key=lambda finding: finding.rank)


def _statement(finding: Finding, study: Study, region: str) -> Statement:
    text = f"In {region!r}: {finding.text}" if region else finding.text
    return Statement(text, finding.rank, study.question, region or None, evidence=finding.evidence)


def opening_findings(job: Job) -> list[Statement]:
    """Return the findings that the report opens with."""
    return foremost(findings_of(job), _OPENING_FINDINGS)


def foremost(findings: list[Statement], count: int) -> list[Statement]:
    """Return the `count` most important findings, in their order. Those that are only details are left out.

    Each question gets its turn, so that twenty scores or signals do not crowd out the one check that failed.
    """
    turns: Counter[str] = Counter()
    places = {}
    for finding in findings:
        turn = turns[finding.question]
        if finding.rank < _DETAIL and finding.rank + turn // 2 <= _DETAIL:
            places[finding] = (finding.rank + turn // 2, turn)
            turns[finding.question] += 1
    chosen = set(sorted(places, key=places.__getitem__)[:count])
    return [finding for finding in findings if finding in chosen]


def _tables(job: Job, tables_of_study: Callable[[Study], Iterable[Table]]) -> dict[str, Table]:
    return {
        table.name: replace(table, partial=job.partial_note, question=study.question)
        for study in studies_of(job.config)
        for table in tables_of_study(study)
        if table.rows
    }


@cached
def region_tables(analysis: Analysis) -> dict[str, Table]:
    """Return every table of a region that has rows, by name, the most important first."""
    return _tables(analysis.job, lambda study: study.of_region.tables(analysis))


@cached
def tables_of(job: Job) -> dict[str, Table]:
    """Return the job's tables. Those of one name in several regions are joined, with a column for the region."""
    own = _tables(job, lambda study: study.of_job.tables(job))
    if "" in job.regions:
        return region_tables(job.main) | own
    parts: dict[str, list[tuple[Named, Table]]] = {}
    for name, analysis in job.regions.items():
        for table in region_tables(analysis).values():
            parts.setdefault(table.name, []).append((Named(name, analysis.label), table))
    return {name: joined(Column("region", "Region", repeats=True), tables) for name, tables in parts.items()} | own


def figure_for(finding: Statement, sheets: Sequence[Sheet]) -> Sheet | None:
    """Return the figure that a finding names, if it is among these.

    For a finding that names no evidence, that is the first figure of its question and region.
    """
    evidence = finding.evidence
    of_region = [sheet for sheet in sheets if finding.region is None or sheet.region in ("", finding.region)]
    if evidence is None:
        return next((sheet for sheet in of_region if sheet.question == finding.question and not sheet.optional), None)
    for kind in evidence.figures:
        for sheet in of_region:
            if sheet.kind == kind and set(sheet.subjects) <= {sheet.region, *evidence.subjects}:
                return sheet
    return None


def table_for(finding: Statement, tables: Mapping[str, Table]) -> Table | None:
    """Return the table that a finding names, or else the first of its question."""
    if finding.evidence and finding.evidence.table in tables:
        return tables[finding.evidence.table]
    return next((table for table in tables.values() if table.question == finding.question), None)
