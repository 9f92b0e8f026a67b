"""Asking for a histogram under the variations, with the blocks of events that show the noise of their shifts."""

from __future__ import annotations

from functools import partial
from typing import Any

from heppr.analysis.formulas import Value
from heppr.analysis.plan import Plan, Selected
from heppr.fill.coarse import Edges
from heppr.fill.with_blocks import WithBlocks
from heppr.store.keys import AxisKey, Key


def with_blocks(selected: Selected, value: Value, **more: Any) -> WithBlocks:
    """Ask for a histogram whose events fall into the same blocks under every variation."""
    return selected.request(WithBlocks, value, identity=selected.identity, **more)


def add_varied(plan: Plan, selected: Selected, key: Key, value: Value, edges: Edges, *axes: AxisKey) -> None:
    """Add the variations of a plain histogram that is planned already. If one moves entries, that gets blocks too."""
    ask = partial(with_blocks, value=value, edges=edges)
    plan.add_variations(selected, key, ask, *axes)
    if any(key._replace(variant=varied.variant) in plan.wanted for varied in plan.variants(selected)):
        plan.add(key, ask(selected), selected.source, *axes)
