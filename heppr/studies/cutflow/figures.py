"""The figure of the cut flow."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis
from heppr.drawing.catalogue import CLASSIFICATION, Kind, Sheet, kinds_for
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.series import process_look
from heppr.drawing.text import font_size, label_of, literal, size_of, width_of, wrapped
from heppr.errors import DataError
from heppr.metrics.intervals import Band, Estimate
from heppr.studies.cutflow.results import CutFlowRow, cutflow_of, processes_of
from heppr.studies.cutflow.steps import CANDIDATE, COMMON, OWN, START, Step

_MOST_PROCESSES = 12
_AFTER_OWN_CUTS = Step("sample's own cuts", OWN)

kinds = kinds_for((*CLASSIFICATION, "regression"), cutflow=Kind("Cut flow", points=False))


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield the one figure of a region, if it has a cut."""
    if (count := len(_columns(analysis))) > 1:
        yield Sheet("cutflow", (), partial(cutflow, analysis), (float(np.clip(count / 6, 1, 2)), 1))


def cutflow(analysis: Analysis, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the yield of each process of ``results.analysis`` after each cut."""
    if not (flows := cutflow_of(analysis)):
        raise DataError("These results have no cut flow. Run with `cutflow: true`.")
    frame, columns, processes = Frame.on(ax, options), _columns(analysis), processes_of(analysis)
    edges = np.arange(len(columns) + 1.0)
    simulated = analysis.processes[:_MOST_PROCESSES]
    if len(simulated) < len(analysis.processes):
        frame.note(f"The first {len(simulated)} of {len(analysis.processes)} processes", always=True)
    for process in simulated:
        yields = Band.of(_yield_at(flows[process.name], column) for column in columns)
        frame.enter(frame.main.steps(process.name, edges, yields, process_look(process, analysis)), label_of(process))
    observed = processes[len(analysis.processes) :]
    if observed and len(analysis.background) > 1:
        # Lines on a log axis cannot be added by eye, and it is their sum that the data should follow.
        parts = [[_yield_at(flows[own.name], column).value for column in columns] for own in analysis.background]
        total = frame.main.steps("all backgrounds", edges, exactly(np.sum(parts, axis=0)), Look("black"))
        frame.enter(total, "All backgrounds")
    for data in observed:
        yields = Band.of(_yield_at(flows[data.name], column) for column in columns)
        frame.enter(frame.main.points(data.name, edges[:-1] + 0.5, yields, Look("black")), data.label)
    has_yield = any(row.expected.value > 0 for rows in flows.values() for row in rows)
    title = "Yield" if analysis.normalised else "Sum of weights"
    if analysis.config.has_rates:
        title = "Background rate [kHz], or signal " + ("yield" if analysis.config.signal[0].normalised else "weight")
    name_ticks = partial(_name_columns, frame.ax, [literal(_title(column, flows)) for column in columns])
    return frame.finish(Axis("", (0, len(columns))), Axis(title, scale="log" if has_yield else "linear"), name_ticks)


def _columns(analysis: Analysis) -> list[Step]:
    """Return the steps that all processes share. Their own cuts are one, unless all that have any have the same."""
    flows = [[Step(row.name, row.origin) for row in rows[1:]] for rows in cutflow_of(analysis).values()]
    own = {tuple(step for step in steps if step.origin == OWN) for steps in flows} - {()}
    shared = [step for step in flows[0] if step.origin != OWN]
    return [START, *(own.pop() if len(own) == 1 else [_AFTER_OWN_CUTS] if own else []), *shared]


def _title(column: Step, flows: dict[str, list[CutFlowRow]]) -> str:
    """Return a step's name, and say so if some processes pass it only because they lack that cut."""
    having = [name for name, rows in flows.items() if any((row.name, row.origin) == column for row in rows)]
    if column.origin != OWN or len(having) in (0, len(flows)):
        return column.name
    return f"{column.name} ({having[0] if len(having) == 1 else 'some processes'} only)"


def _yield_at(rows: list[CutFlowRow], column: Step) -> Estimate:
    """Return the yield after a step. A process without that step keeps what it had."""
    for row in rows:
        if (row.name, row.origin) == column and column != _AFTER_OWN_CUTS:
            return row.expected
    earlier = ("", OWN) if column.origin == OWN else ("", OWN, COMMON, CANDIDATE)
    return [row for row in rows if row.origin in earlier][-1].expected


def _name_columns(ax: Axes, names: list[str]) -> None:
    """Write each cut's name below its column: level if there is room, and else slanted."""
    width, size = size_of(ax)[0], 0.85 * font_size("xtick.labelsize")
    room, centres = 0.92 * width / len(names), np.arange(len(names)) + 0.5
    if all(width_of(ax, word, size) <= room for name in names for word in name.split()):
        ax.set_xticks(centres, [wrapped(ax, name, size, room) for name in names], size=size, rotation=0, ha="center")
    else:
        texts = [wrapped(ax, name, size, 0.5 * size_of(ax)[1]) for name in names]
        ax.set_xticks(centres, texts, size=size, rotation=35, ha="right", rotation_mode="anchor")
    ax.xaxis.minorticks_off()
    ax.tick_params(axis="x", length=0)
