"""Writing a job's results, tables, figures and sums into a folder."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from heppr.analysis.analysis import Job
from heppr.analysis.plain import as_json
from heppr.config import Config
from heppr.plot.reuse import unchanged_figures, was_drawn
from heppr.report.terminal import terminal_width
from heppr.store import formats
from heppr.studies.gather import foremost, tables_of
from heppr.workflow import folder
from heppr.workflow.filling import Progress
from heppr.workflow.receipt import Receipt

if TYPE_CHECKING:
    from heppr.report.html import Picture
    from heppr.workflow.results import Results

_RESULTS, _REPORT = "results.json", "report.html"
_FINDINGS = 12


def check_output(config: Config, target: Path | None, *, plots: bool) -> None:
    """Raise for what would otherwise fail only after all the reading."""
    if target:
        folder.require_own(target, [_RESULTS, formats.NAME, _REPORT])
    if plots and not was_drawn(config, target):
        from heppr.plot.gallery import check_options
        from heppr.studies.present import kinds_of

        check_options(config, kinds_of(config))


def write(results: Results, target: Path, *, plots: bool, workers: int, progress: Progress, digest: str = "") -> None:
    """Replace the contents of a folder that `folder.owning` holds. With the job's `digest`, it gets a receipt."""
    from heppr.report.write import write_tables
    from heppr.studies.performance.curves import curves_of

    job = results.job
    progress("Writing", 0)
    with folder.replacing(target) as staging, ThreadPoolExecutor(1) as beside:
        saving = beside.submit(formats.save, staging / formats.NAME, job.records, results.provenance["configuration"])
        # First, while the fine histograms that were used last are still in memory.
        curves_of(job)
        (staging / _RESULTS).write_bytes(as_json(results.everything))
        latex = write_tables(tables_of(job).values(), staging / "tables")
        for study in job.studies:
            study.write(job, staging)
        saving.result()
        # The processes that draw are forked, which needs the thread gone.
        beside.shutdown()
        pictures = _draw(job, staging / "plots", target, workers, progress) if plots else []
        (staging / _REPORT).write_bytes(_report(results, pictures, latex).encode())
        if digest:
            width = terminal_width()
            Receipt(digest, results.notices, width, results.summary_lines(width)).write(staging)
    formats.reopen(target, job.records)


def _draw(job: Job, into: Path, earlier: Path, workers: int, progress: Progress) -> list[Picture]:
    """Draw the figures, or keep those of the earlier output that still hold."""
    from heppr.report.html import Picture
    from heppr.studies.present import questions_of_kinds, sheets_of, subjects_of

    progress("Drawing", 0)
    if (drawn := unchanged_figures(job, into, earlier)) is None:
        from heppr.plot.gallery import draw_all

        questions, done = questions_of_kinds(job.config), partial(progress, "Drawing")
        drawn = draw_all(sheets_of(job), job, into, workers, done, earlier=earlier, questions=questions)
    return [
        Picture(each.name, each.title, each.image, each.question, [*each.checksums], subjects_of(each.subjects, job))
        for each in drawn
        if not each.is_empty
    ]


def _report(results: Results, pictures: list[Picture], latex: dict[str, list[str]]) -> str:
    from heppr.report.columns import headline
    from heppr.report.html import Contents, report_html
    from heppr.studies.performance import PerformanceStudy
    from heppr.studies.performance.curves import curves_of
    from heppr.studies.performance.slider import slider_html
    from heppr.studies.present import choices_of, questions_of

    job, choices, findings = results.job, choices_of(results.job), results.findings
    # The pairs of ten classes would add megabytes.
    curves = [curve for curve in curves_of(job) if not curve.is_pair]
    contents = Contents(
        headline(job.main),
        job.partial_note,
        foremost(findings, _FINDINGS),
        findings,
        results.notices,
        questions_of(job),
        tables_of(job),
        choices,
    )
    extras = {PerformanceStudy.question: slider_html(job.main, curves, choices)} if curves else {}
    return report_html(contents, results.provenance, pictures, latex, extras)
