"""Drawing all of a job's figures, in several processes if there are many."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from matplotlib.font_manager import fontManager

from heppr.analysis.analysis import Job
from heppr.drawing.catalogue import Sheet
from heppr.drawing.gallery import Drawn, draw
from heppr.gather.present import possible_sheets, sheets_of
from heppr.processes import share_work
from heppr.store import formats
from heppr.workflow.stored import stored_job

# A helper takes about as long to start as this many figures take to draw.
_FIGURES_FOR_A_HELPER = 8


def draw_all(job: Job, output: Path, workers: int, done: Callable[[float], None]) -> list[Drawn]:
    """Write the chosen figures into ``plots`` in a folder, and tell `done` the fraction that is finished.

    The job's sums must have been saved in that folder. Helpers open them as `heppr.load` does, so neither the
    histograms nor the user's arrays and functions are sent to them.
    """
    sheets = {sheet.name: sheet for sheet in sheets_of(job)}
    (output / "plots").mkdir(exist_ok=True)
    # The store keeps only a few fine histograms at a time, so the figures of one subject are best drawn together.
    names = sorted(sheets, key=lambda name: sheets[name].subjects)
    fonts = [font.fname for font in fontManager.ttflist]
    results = share_work(
        partial(_draw_named, sheets, job, output),
        names,
        helpers=min(workers - 1, len(names) // _FIGURES_FOR_A_HELPER),
        make_function=partial(_open_for_drawing, output.absolute(), fonts),
    )
    drawn = {}
    with closing(results):
        for name, figure in results:
            drawn[name] = figure
            done(len(drawn) / len(names))
    return [drawn[name] for name in sheets]


def _draw_named(sheets: dict[str, Sheet], job: Job, output: Path, name: str) -> Drawn:
    return draw(sheets[name], job, output / "plots")


def _open_for_drawing(output: Path, fonts: list[str]) -> Callable[[str], Drawn]:
    """Make a helper ready to draw, also with the fonts that the caller has added to matplotlib."""
    known = {font.fname for font in fontManager.ttflist}
    for path in dict.fromkeys(fonts):
        if path not in known:
            fontManager.addfont(path)
    job = stored_job(*formats.restore(output, verify=False))
    return partial(_draw_named, {sheet.name: sheet for sheet in possible_sheets(job)}, job, output)
