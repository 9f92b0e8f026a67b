"""Writing a job's results, tables, figures and sums into a folder."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from heppr.analysis.plain import as_json
from heppr.config import Config
from heppr.store import formats
from heppr.studies.gather import applying, tables_of
from heppr.workflow import folder
from heppr.workflow.filling import Progress

if TYPE_CHECKING:
    from heppr.workflow.results import Results

_RESULTS, _REPORT = "results.json", "report.html"


def check_output(config: Config, target: Path | None, *, plots: bool) -> None:
    """Raise for what would otherwise fail only after all the reading."""
    if target:
        folder.require_own(target, [_RESULTS, formats.NAME, _REPORT])
    if plots:
        from heppr.plot.gallery import check_options
        from heppr.studies.present import kinds_of

        check_options(config, kinds_of(config))


def write(results: Results, target: Path, *, plots: bool, workers: int, progress: Progress) -> None:
    """Replace the contents of a folder that `folder.owning` holds."""
    from heppr.report.html import report_html
    from heppr.report.write import write_tables
    from heppr.studies.performance.curves import curves_of
    from heppr.studies.performance.slider import slider_html

    job = results.job
    progress("Writing", 0)
    with folder.replacing(target) as staging:
        (staging / _RESULTS).write_bytes(as_json(results.everything))
        formats.save(staging / formats.NAME, job.records, results.provenance["configuration"])
        write_tables(tables_of(job).values(), staging / "tables")
        for study in applying(job):
            study.write(job, staging)
        figures = []
        if plots:
            from heppr.plot.gallery import draw_all
            from heppr.studies.present import sheets_of

            progress("Drawing", 0)
            figures = draw_all(sheets_of(job), job, staging / "plots", workers, lambda done: progress("Drawing", done))
        slider = slider_html(job.main, curves) if (curves := curves_of(job)) else ""
        (staging / _REPORT).write_bytes(report_html(results.contents, results.provenance, figures, slider).encode())
    formats.reopen(target, job.records)
