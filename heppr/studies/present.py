"""All studies' tables and figures, put together for the terminal, the report and the folder."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from heppr.analysis.analysis import Job
from heppr.config import Config
from heppr.report.columns import headline
from heppr.report.terminal import Summary
from heppr.studies import STUDIES
from heppr.studies.gather import applying, modules, region_tables

if TYPE_CHECKING:
    from heppr.plot.catalogue import Kind, Sheet


def summary_of(job: Job) -> Summary:
    """Return what the terminal shows. Of several regions, that is the first one that is not a control region."""
    analysis, found = job.main, modules(applying(job), "tables")
    tables = region_tables(analysis)
    texts = [each.introduction(analysis, tables) for each in found if hasattr(each, "introduction")]
    heading, legend = (" ".join(filter(None, each)) for each in zip(*texts, strict=True))
    sections = [section for each in found if hasattr(each, "sections") for section in each.sections(analysis, tables)]
    elsewhere = [name for each in found for name in getattr(each, "ELSEWHERE", ()) if name in tables]
    title = headline(analysis) + f", in {analysis.region}" * bool(analysis.region)
    return Summary(
        job.partial_note, title, heading, sorted(sections, key=lambda each: each.priority > 1), legend, elsewhere
    )


def kinds_of(config: Config) -> dict[str, Kind]:
    """Return the kinds of figure that a job of this sort can have, in their order."""
    return {name: kind for module in modules(STUDIES, "figures") for name, kind in module.kinds(config).items()}


def possible_sheets(job: Job) -> list[Sheet]:
    """Return every figure that there is to draw, of every region."""
    from heppr.plot.text import label_of

    figures = modules(applying(job), "figures")
    found = [sheet for module in figures if hasattr(module, "job_sheets") for sheet in module.job_sheets(job)]
    regions = {each.name: each for each in job.config.regions}
    for name, analysis in job.regions.items():
        for sheet in (sheet for module in figures for sheet in module.sheets(analysis)):
            if name:
                note = "\n".join(filter(None, [label_of(regions[name]), sheet.note]))
                sheet = replace(sheet, subjects=(name, *sheet.subjects), note=note)
            found.append(sheet)
    return found


def sheets_of(job: Job) -> list[Sheet]:
    """Return the figures that the configuration asks for."""
    from heppr.plot.catalogue import chosen_sheets

    return chosen_sheets(possible_sheets(job), kinds_of(job.config), job.config.plots)
