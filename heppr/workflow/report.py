"""Putting ``report.html`` together, from a job's results and the files that have been written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from heppr.analysis.analysis import Job
from heppr.analysis.blinding import blinds_of, hides_any, is_hidden
from heppr.analysis.notices import listed
from heppr.config import Config
from heppr.config.options.regions import Region
from heppr.gather.answers import Statement, figure_for, opening_findings, table_for, tables_of
from heppr.gather.present import choices_of, extras_of, possible_sheets, questions_of, subjects_of
from heppr.report.columns import headline, named
from heppr.report.html import MARKER, MARKER_TEXT, Contents, Picture, Pointer, report_html

if TYPE_CHECKING:
    from heppr.drawing.catalogue import Sheet
    from heppr.workflow.results import Results

_MOST_SCORES = 3
_UNNAMED = ("", "heppr")
_EXPORTS = {
    "the datacard for Combine": "combine/datacard.txt",
    "its shapes": "combine/shapes.root",
    "the workspace for pyhf": "workspace.json",
    "the workspaces of all fits": "workspaces/",
    "the histograms": "histograms.root",
    "the HEPData submission": "hepdata/submission.yaml",
    "all results as JSON": "results.json",
}


def write_report(results: Results, path: Path, pictures: Sequence[Picture], latex: Mapping[str, Sequence[str]]) -> None:
    """Write the report into a folder that already has the job's other files."""
    job, folder = results.job, path.parent
    # Listing the figures imports matplotlib, which a job without figures does not need.
    possible = possible_sheets(job) if pictures else []
    names = {picture.name for picture in pictures}
    drawn = [sheet for sheet in possible if sheet.name in names]
    contents = Contents(
        headline=title_of(job),
        partial=job.partial_note,
        foremost=opening_findings(job),
        findings={finding: _pointer(finding, job, drawn) for finding in results.findings},
        setup=setup_of(job.config),
        exports={what: name for what, name in _EXPORTS.items() if (folder / name).exists()},
        more_figures=_more_figures(job, possible, names),
        notices=results.notices,
        questions=questions_of(job),
        tables=tables_of(job),
        choices=choices_of(job),
    )
    path.write_bytes(report_html(contents, results.provenance, pictures, latex, extras_of(job)).encode())
    (folder / MARKER).write_bytes(MARKER_TEXT.encode())


def _pointer(finding: Statement, job: Job, drawn: Sequence[Sheet]) -> Pointer:
    table, figure = table_for(finding, tables_of(job)), figure_for(finding, drawn)
    if finding.evidence is None and table:
        # The study's first figure may be of another score than the finding, while its table has them all.
        figure = None
    subjects = [finding.region or "", *(finding.evidence.subjects if finding.evidence else ())]
    return Pointer(figure.name if figure else "", table.name if table else "", subjects_of(subjects, job))


def _more_figures(job: Job, possible: Sequence[Sheet], drawn: set[str]) -> str:
    """Say how to get the figures that the report lacks."""
    asked = job.config.plots.figures
    if not drawn:
        return (
            "No figures were drawn. The command “heppr plot” draws those that the configuration asks for. "
            "With “plots: {figures: all}” it draws them all."
        )
    kinds = dict.fromkeys(sheet.kind for sheet in possible if sheet.name not in drawn and sheet.kind not in asked)
    if "all" in asked or not kinds:
        return ""
    return (
        f"This report has {len(drawn)} of the job's {len(possible)} figures. For the rest, put "
        "“plots: {figures: all}” in the configuration and run “heppr plot” on it, which reads no input file. "
        f"Or add only some kinds, as in “figures: [default, {next(iter(kinds))}]”. "
        f"There are more of: {', '.join(kinds)}."
    )


def title_of(job: Job) -> str:
    """Return the job's name, its scores and what they tell apart. The name is that of its configured output folder."""
    config = job.config
    scores = [score.group or str(named(score)) for score in config.named_scores]
    title = headline(job.main)
    if scores:
        title += f", by {listed(list(dict.fromkeys(scores)), _MOST_SCORES)}"
    return title if config.output.name in _UNNAMED else f"{config.output.name}: {title}"


def setup_of(config: Config) -> list[str]:
    """Return a statement on each region and its blinding, or on the blinding of a job without regions."""
    if not config.regions:
        return [_blinding(config, "")] if config.observed else []
    statements = [f"{_region(config, region)} {_blinding(config, region.name)}".rstrip() for region in config.regions]
    if len(config.regions) > 1 and hides_any(config):
        statements.append("An observed entry that is blind in one region is blind in all.")
    return statements


def _region(config: Config, region: Region) -> str:
    label = str(named(region))
    name = region.name if label == region.name else f"{region.name} ({label})"
    role = "a control region" if region.control else "a region"
    if config.has_fit:
        role += " in the fit" if region.fit else " that the fit leaves out"
    cuts = [f"({cut})" if len(region.cuts) > 1 else cut for cut in region.cuts]
    return f"{name} is {role}, with {'the cut ' + ' && '.join(cuts) if cuts else 'no cut of its own'}."


def _blinding(config: Config, region: str) -> str:
    if not config.observed:
        return ""
    data = "Its observed data" if region else "The observed data"
    if is_hidden(config, region):
        return f"{data} are all blind."
    conditions = dict.fromkeys(str(blind) for blind, _ in blinds_of(config, region))
    if conditions:
        return f"{data} are blind where {', and where '.join(conditions)}."
    return "It has no blinding of its own." if region and hides_any(config) else f"{data} are not blind."
