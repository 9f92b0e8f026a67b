"""The spectra before and after reweighting."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis, Job
from heppr.drawing.catalogue import CLASSIFICATION, Kind, Sheet, kinds_for, with_panels
from heppr.drawing.drawn_bins import DrawnBins
from heppr.drawing.frame import RATIO_TO, Frame
from heppr.drawing.histograms import finish_histogram
from heppr.drawing.panel import Artists, exactly
from heppr.drawing.series import process_look
from heppr.drawing.text import label_of, percent
from heppr.errors import DataError, suggest
from heppr.studies.reweight.results import reweighting_of

kinds = kinds_for(CLASSIFICATION, reweight=Kind("Spectra before and after reweighting", ratio=True, points=False))


def job_sheets(job: Job) -> Iterator[Sheet]:
    """Yield each variable after and before. Where there is room for only some, those after are drawn."""
    assert job.config.reweight
    for variable in job.config.reweight.variables:
        for when in ("after", "before"):
            draw = partial(spectra, job.main, variable.name, after=when == "after")
            yield Sheet("reweight", (variable.name, when), draw, with_panels(1))


def spectra(
    analysis: Analysis, variable: str, *, after: bool = True, ax: Axes | None = None, **options: Any
) -> Artists:
    """Draw each process's spectrum in a variable of ``reweight``, and its ratio to the target's.

    `analysis` is ``results.analysis``. The other arguments are those of `roc`.
    """
    frame, found = Frame.on(ax, options), reweighting_of(analysis.job)
    if not found or not analysis.config.reweight:
        raise DataError("The spectra are drawn of a configuration with reweight.")
    if variable not in found.edges:
        raise DataError(f"There is no variable {variable!r} under reweight.{suggest(variable, found.edges)}")
    along, edges = list(found.edges).index(variable), np.array(found.edges[variable])
    bins = DrawnBins(edges, np.arange(1, len(edges) + 1), len(edges) + 1, "linear")
    processes = {process.name: process for process in analysis.processes if process.name in found.processes}
    shapes, outside = {}, 0.0
    for name, reweighted in found.processes.items():
        counts = reweighted.after if after else reweighted.before
        counts = counts.summed(1 - along) if len(found.edges) > 1 else counts
        shapes[name] = bins.shape(counts)
        outside = max(outside, abs(counts.weights[[0, -2, -1]].sum() / reweighted.sum_of_weights))
    target = label_of(processes[found.to])
    panel = frame.add_ratios([RATIO_TO + target])[0]
    for name, shape in shapes.items():
        look = process_look(processes[name], analysis)
        line = frame.main.steps(name, edges, shape, look.solid() if name == found.to else look, filled=name == found.to)
        frame.enter(line, label_of(processes[name]))
        if name != found.to:
            scale = np.where(shapes[found.to].value > 0, shapes[found.to].value, np.nan)
            # The factors come from these very entries, so after them the ratio does not fluctuate.
            ratio = shape.times(1 / scale)
            panel.steps(name, edges, exactly(ratio.value.round(9)) if after else ratio, look)
    frame.note(f"Reweighted to {target}" if after else "Before reweighting", always=True)
    frame.note(f"Outside the bins: up to {percent(outside)} of a process" if outside >= 1e-4 else "")
    title = label_of(analysis.config.reweight.variables[along])
    return finish_histogram(frame, bins, title, "Fraction of entries", [band.value for band in shapes.values()])
