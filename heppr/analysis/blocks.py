"""Asking for sums in blocks of events, which show the noise of a comparison and of a variation's shifts."""

from __future__ import annotations

from functools import partial
from typing import Any

from heppr.analysis.formulas import Value
from heppr.analysis.judgement import Judgement
from heppr.analysis.plan import Plan, Selected
from heppr.fill.coarse import Blocks, Edges
from heppr.fill.with_blocks import WithBlocks
from heppr.store.keys import AxisKey, Key

BLOCKS = "blocks"


def with_blocks(selected: Selected, value: Value, **more: Any) -> WithBlocks:
    """Ask for a histogram whose events fall into the same blocks under every variation."""
    return selected.request(WithBlocks, value, identity=selected.identity, **more)


def add_varied(plan: Plan, selected: Selected, key: Key, value: Value, edges: Edges, *axes: AxisKey) -> None:
    """Add the variations of a plain histogram that is planned already. If one moves entries, that gets blocks too."""
    ask = partial(with_blocks, value=value, edges=edges)
    plan.add_variations(selected, key, ask, *axes)
    if any(key._replace(variant=varied.variant) in plan.wanted for varied in plan.variants(selected)):
        plan.add(key, ask(selected), selected.source, *axes)


def request_blocks(plan: Plan, judgement: Judgement, steps: int) -> None:
    """Ask for a score in blocks of events, for the jackknife."""
    for selected in plan.each(judgement.processes):
        request = selected.request(Blocks, judgement.value, identity=selected.identity, steps=steps)
        axis = AxisKey(judgement.score, selected.region)
        plan.add(selected.key(BLOCKS, judgement.score), request, selected.source, axis)
