"""All studies' tables and figures, put together for the terminal, the report and the folder."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from markupsafe import Markup

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.labels import score_labels
from heppr.config import Config
from heppr.gather.answers import (
    Statement,
    figure_for,
    findings_of,
    foremost,
    opening_findings,
    region_tables,
    tables_of,
)
from heppr.gather.studies import STUDIES, studies_of
from heppr.remember import cached
from heppr.report.columns import headline, named
from heppr.report.curves import curves_of
from heppr.report.html_table import Choice
from heppr.report.slider import slider_html
from heppr.report.table import Named, ranked_tables
from heppr.report.terminal import Summary, finding_lines
from heppr.studies import Figures, performance

if TYPE_CHECKING:
    from heppr.drawing.catalogue import Kind, Sheet

_FEW_UNITS = 8
_MAIN_LINES, _OTHER_LINES = 12, 7


def summary_of(job: Job) -> Summary:
    """Return what the terminal shows. Its tables are of the whole job, or else of its `main` region."""
    analysis, studies = job.main, studies_of(job.config)
    tables = ranked_tables(region_tables(analysis))
    of_job = ranked_tables(tables_of(job))
    sections = [section for study in studies for section in study.of_job.sections(job, of_job)]
    sections += [section for study in studies for section in study.of_region.sections(analysis, tables)]
    heading = " ".join(section.heading for section in sections if section.heading)
    findings = findings_of(job)
    shown = _findings_that_fit(findings)
    title = headline(analysis)
    if len(job.regions) > 1:
        heading = f"Tables without a region are of {analysis.region!r}. {heading}"
    elif analysis.region:
        title += f", in {analysis.region}"
    return Summary(
        job.partial_note,
        title,
        heading,
        sorted((section for section in sections if section.is_shown), key=lambda section: section.priority > 1),
        " ".join(section.legend for section in sections if section.legend),
        [section.table.name for section in sections if not section.is_shown],
        shown,
        len(findings) - len(shown),
        [repr(name) for name in job.regions if name != analysis.region],
    )


def _findings_that_fit(findings: list[Statement]) -> list[str]:
    """Return the sentences that the terminal has room for. A check that passed gets less of it than an answer does."""
    main = [finding for finding in findings if finding.rank <= 1]
    for candidates, lines in ((findings, _OTHER_LINES), (main, _MAIN_LINES)):
        for count in range(lines, 0, -1):
            chosen = foremost(candidates, count)
            texts = [finding.text for finding in chosen]
            if len(finding_lines(texts)) <= lines and (candidates is main or set(main) <= set(chosen)):
                return texts
    return []


def questions_of(job: Job) -> list[str]:
    """Return the titles of the report's sections."""
    return list(dict.fromkeys(study.question for study in studies_of(job.config)))


def extras_of(job: Job) -> dict[str, Markup]:
    """Return the threshold slider, by the question of the section that it belongs to, if the job has curves."""
    if performance.STUDY not in studies_of(job.config):
        return {}
    # The pairs of ten classes would add megabytes.
    curves = [curve for curve in curves_of(job) if not curve.unit.judgement.is_pair]
    return {performance.STUDY.question: slider_html(job.main, curves, choices_of(job))} if curves else {}


def write_files(job: Job, folder: Path) -> None:
    """Write the studies' own files into the output folder."""
    for study in studies_of(job.config):
        study.write_files(job, tables_of(job), folder)


@cached
def choices_of(job: Job) -> list[Choice]:
    """Return what a reader can choose among. The report of a large job opens with one region, and one signal."""
    units = [unit for analysis in job.regions.values() for unit in analysis.shown]
    regions = [Named(name, analysis.label) for name, analysis in job.regions.items()]
    signals = list(dict.fromkeys(named(unit.signal[0]) for unit in units))
    scores = [named(score) for score in job.config.named_scores]
    # Where each signal has a score of its own, the tables have a row for each, and are there to compare them.
    is_crowded = len(job.main.shown) > max(_FEW_UNITS, len(signals))
    choices = [
        Choice("region", "Region", regions, job.main.region if len(units) > _FEW_UNITS else None),
        Choice("signal", "Signal", signals, job.main.shown[0].signal[0].name if is_crowded else None),
        Choice("discriminant", job.config.score_word, scores),
    ]
    return [choice for choice in choices if len(choice.options) > 1]


def subjects_of(subjects: Sequence[str], job: Job) -> dict[str, str]:
    """Say which region, signal and discriminant a figure is of. Each of its names stands for one of them at most."""
    left, found = list(subjects), {}
    for choice in choices_of(job):
        known = {option.name for option in choice.options}
        if name := next((name for name in left if name in known), None):
            found[choice.key] = name
            left.remove(name)
    return found


def kinds_of(config: Config) -> dict[str, Kind]:
    """Return the kinds of figure that a job of this sort can have, in their order."""
    return {name: kind for study in STUDIES for name, kind in study.figures().kinds(config).items()}


def questions_of_kinds(config: Config) -> dict[str, str]:
    """Return the question that each kind of figure answers. If two offer it, that of the one that applies."""
    studies = [*STUDIES, *studies_of(config)]
    return {kind: study.question for study in studies for kind in study.figures().kinds(config)}


def possible_sheets(job: Job) -> list[Sheet]:
    """Return every figure that there is to draw, of every region, with its name and in the order of the kinds."""
    from heppr.drawing.choosing import with_names
    from heppr.drawing.text import label_of

    figures = [study.figures() for study in studies_of(job.config)]
    found = [sheet for offered in figures for sheet in offered.of_job(job)]
    regions = {region.name: region for region in job.config.regions}
    for name, analysis in job.regions.items():
        for sheet in (sheet for offered in figures for sheet in _region_sheets(offered, analysis)):
            if name:
                note = "\n".join(filter(None, [label_of(regions[name]), sheet.note]))
                sheet = replace(sheet, subjects=(name, *sheet.subjects), note=note, region=name)
            found.append(sheet)
    questions = questions_of_kinds(job.config)
    sheets = with_names(found, kinds_of(job.config), score_labels(job.config))
    return [replace(sheet, question=questions[sheet.kind]) for sheet in sheets]


def _region_sheets(offered: Figures, analysis: Analysis) -> Iterator[Sheet]:
    from heppr.drawing.catalogue import for_each_signal, for_each_unit

    yield from for_each_signal(analysis, offered.of_signal)
    yield from for_each_unit(analysis, offered.of_unit)
    yield from offered.of_region(analysis)


def sheets_of(job: Job) -> list[Sheet]:
    """Return the figures that the configuration asks for."""
    asked, possible = job.config.plots.figures, possible_sheets(job)
    if "all" in asked:
        return possible
    default = {sheet.name for sheet in _default_sheets(job, possible)} if "default" in asked else set()
    return [sheet for sheet in possible if sheet.kind in asked or sheet.name in default]


def _default_sheets(job: Job, possible: list[Sheet]) -> list[Sheet]:
    """Choose figures for the job's findings and questions.

    A control or validation region is there to compare with the data. It gets another figure only as the evidence of an
    opening finding.
    """
    from heppr.drawing.choosing import default_set

    kinds = kinds_of(job.config)
    auxiliary = [name for name, analysis in job.regions.items() if analysis.is_auxiliary]
    sheets = [sheet for sheet in possible if sheet.region not in auxiliary or kinds[sheet.kind].shows_data]
    evidence = [sheet for finding in opening_findings(job) if (sheet := figure_for(finding, possible))]
    return default_set(sheets, evidence, kinds, job.config.plots)
