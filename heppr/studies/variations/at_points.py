"""Variations whose coarse bins are too wide at a working point, and which are filled again at its threshold."""

from __future__ import annotations

from functools import partial
from math import isfinite

import numpy as np

from heppr.analysis.plan import Plan, Selected
from heppr.analysis.unit import Unit
from heppr.fill.coarse import Histogram
from heppr.remember import cached
from heppr.results.variations import at_points, cuts_of_points
from heppr.store import keys
from heppr.store.keys import Variant
from heppr.store.processes import samples_of
from heppr.store.variations import sharing_errors, variants_in

_TOLERATED = 0.1
"""The standard deviation of a shift's error, in statistical errors, with which it stays within a quarter of one."""


@cached
def too_coarse(unit: Unit) -> set[Variant]:
    """Return the variants whose shift of a class's yield or efficiency is not known well enough at a working point."""
    variants = variants_in(unit.store).filled
    cuts, thresholds = cuts_of_points(unit)
    misses = np.zeros(len(variants), dtype=bool)
    for processes in unit.roles.values():
        tails = unit.tails(processes)
        errors = np.hypot.reduce(
            [sharing_errors(unit.store, process, unit.axis, cuts, thresholds) for process in processes]
        )
        totals = np.abs(np.sum([at_points(unit)[process.name][1:, -1:] for process in processes], axis=0))
        passing = tails.passing.side(cuts)
        # Where nothing passes, the error is that of one entry.
        of_efficiency = np.fmax(tails.sigma(cuts), passing.unseen / tails.total) * totals
        of_yield = np.fmax(np.sqrt(passing.squares), passing.unseen)
        misses |= (errors > _TOLERATED * np.minimum(of_efficiency, of_yield)).any(axis=1)
    return {variant for variant, is_missed in zip(variants, misses, strict=True) if is_missed}


def thresholds_of(top: Unit) -> tuple[float, ...]:
    """Return the oriented thresholds of the working points of all units of a score, rising."""
    found = {top.judgement.sign * named.threshold for unit in top.walk() for named in unit.points}
    return tuple(sorted(filter(isfinite, found)))


def request_at_points(plan: Plan, top: Unit) -> None:
    """Ask for those variants of a score, but for any with an axis of its own, at the thresholds of all its units."""
    units = [unit for unit in top.walk() if not unit.whole]
    wanted = {
        variant for unit in units for variant in too_coarse(unit) if top.axis._replace(variant=variant) not in plan.axes
    }
    edges = thresholds_of(top)
    ask = partial(Selected.request, kind=Histogram, value=top.judgement.value, edges=edges)
    if not (wanted and edges):
        return
    for sample in samples_of(top.judgement.processes):
        selected = plan.selected(sample, top.analysis.region)
        plan.add_variations(selected, selected.key(keys.HISTOGRAM, top.score, keys.AT_POINTS), ask, only=wanted)
