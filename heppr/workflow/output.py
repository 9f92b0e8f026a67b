"""Writing a job's results, tables, figures and sums into a folder."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from heppr.analysis.analysis import Job
from heppr.analysis.plain import json_pieces
from heppr.config import Config
from heppr.gather.answers import tables_of
from heppr.gather.present import (
    kinds_of,
    questions_of_kinds,
    subjects_of,
    write_files,
)
from heppr.report.curves import curves_of
from heppr.report.table import Table
from heppr.report.terminal import terminal_width
from heppr.store import formats
from heppr.workflow import folder, journal
from heppr.workflow.filling import Progress
from heppr.workflow.receipt import Receipt

if TYPE_CHECKING:
    from heppr.report.html import Picture
    from heppr.workflow.results import Results

_RESULTS, _REPORT = "results.json", "report.html"


def check_output(config: Config, target: Path | None, *, plots: bool) -> None:
    """Raise for what would otherwise fail only after all the reading."""
    if target:
        folder.require_own(target, [_RESULTS, formats.NAME, _REPORT])
    if plots:
        from heppr.drawing.gallery import check_options

        check_options(config, kinds_of(config))


def write(results: Results, target: Path, *, plots: bool, workers: int, progress: Progress, digest: str = "") -> None:
    """Replace the contents of a folder that `folder.owning` holds. With the job's `digest`, it gets a receipt."""
    from heppr.workflow.report import write_report

    job = results.job
    progress("Writing", 0)
    with folder.replacing(target) as staging, ThreadPoolExecutor(1) as beside:
        saving = beside.submit(formats.save, staging / formats.NAME, job.records, results.provenance["configuration"])
        # First, while the fine histograms that were used last are still in memory.
        if not job.config.lacks_background:
            curves_of(job)
        with (staging / _RESULTS).open("wb", buffering=1 << 20) as file:
            file.writelines(json_pieces(results.everything))
        latex = _write_tables(tables_of(job).values(), staging / "tables")
        write_files(job, staging)
        if plots:
            saving.result()
        pictures, shortcomings = _draw(job, staging, workers, progress) if plots else ([], [])
        warn_of_figures(shortcomings)
        write_report(results, staging / _REPORT, pictures, latex)
        if digest:
            width = terminal_width()
            Receipt(digest, results.notices, width, results.summary_lines(width), shortcomings).write(staging)
        saving.result()
    formats.reopen(target, job.records)
    # An interrupted run may have read entries that this output hides.
    if job.config.observed or journal.has_observed(target):
        journal.discard(target)


def warn_of_figures(shortcomings: list[str]) -> None:
    """Log what the figures lack."""
    for message in shortcomings:
        logging.getLogger(__name__).warning("%s", message)


def _draw(job: Job, staging: Path, workers: int, progress: Progress) -> tuple[list[Picture], list[str]]:
    """Draw the figures. Return them as the report shows them, and what they lack."""
    progress("Drawing", 0)
    from heppr.drawing.gallery import shortcomings
    from heppr.report.html import Picture
    from heppr.workflow.drawing import draw_all

    drawn, questions = draw_all(job, staging, workers, partial(progress, "Drawing")), questions_of_kinds(job.config)
    pictures = []
    for figure in drawn:
        if figure.formats:
            question, subjects = questions.get(figure.kind, ""), subjects_of(figure.subjects, job)
            pictures.append(Picture(figure.name, figure.title, figure.image, question, [*figure.formats], subjects))
    return pictures, shortcomings(drawn)


def _write_tables(tables: Iterable[Table], folder: Path) -> dict[str, list[str]]:
    """Write each table as CSV, Markdown and LaTeX. Return the stems of each one's LaTeX files."""
    from heppr.report.delimited import to_csv
    from heppr.report.latex_table import latex_files
    from heppr.report.markdown import to_markdown

    folder.mkdir(parents=True, exist_ok=True)
    stems = {}
    for table in tables:
        latex = latex_files(table)
        texts = {f"{table.name}.csv": to_csv(table), f"{table.name}.md": to_markdown(table)}
        for name, text in (texts | {f"{stem}.tex": text for stem, text in latex.items()}).items():
            (folder / name).write_bytes(text.encode())
        stems[table.name] = list(latex)
    return stems
