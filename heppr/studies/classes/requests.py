"""What is filled of a classifier's predictions, beside their histogram."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heppr.analysis.blocks import BLOCKS
from heppr.analysis.formulas import Value
from heppr.analysis.plan import Plan, Selected
from heppr.fill.coarse import Blocks, SlicedBlocks
from heppr.fill.requests import Record
from heppr.fill.subsample import Widening
from heppr.metrics.jackknife import BLOCKS as BLOCK_COUNT
from heppr.results.profiles import SLICED_BLOCKS
from heppr.store.keys import Score

EVENTS = "events"

_EVENTS_SEEN = 2000


@dataclass(frozen=True, kw_only=True, eq=False)
class Events(Widening):
    """The events of some entries, which show whether any share one. Where entries are events, it holds none."""

    def finished(self, record: Record) -> Record:
        return {"events": np.sort(record["events"])}


def request_predictions(plan: Plan, selected: Selected, score: Score, value: Value) -> None:
    """Ask for one class's predictions in blocks of events, and for its right ones in bins of each variable."""
    config, source = plan.config, selected.source
    edges = tuple(position - 0.5 for position in range(len(config.classes) + 1))
    plan.add(
        selected.key(BLOCKS, score), selected.request(Blocks, value, identity=selected.identity, edges=edges), source
    )
    plan.add(
        selected.key(EVENTS, score),
        selected.request(Events, value, identity=selected.identity, limit=_EVENTS_SEEN),
        source,
    )
    own = [sample.name for sample in config.classes].index(selected.sample.name)
    for variable in config.versus:
        request = selected.request(
            SlicedBlocks,
            value,
            edges=edges[own : own + 2],
            variable=selected.formulas(variable.expression),
            variable_edges=variable.edges,
            blocks=BLOCK_COUNT,
            identity=selected.identity,
            with_squares=True,
        )
        plan.add(selected.key(SLICED_BLOCKS, score, variable.name), request, source)
