"""Which regions share events. A likelihood multiplies its channels, and would count those twice."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from heppr.analysis.analysis import Job
from heppr.analysis.notices import listed
from heppr.analysis.plan import Plan
from heppr.columns import Booleans, Floats
from heppr.expressions import Expression, as_cut
from heppr.fill.requests import Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.remember import cached

_KIND = "region overlap"


@dataclass(frozen=True, kw_only=True, eq=False)
class Overlap(Request):
    """For each two of some cuts, the number of entries that pass both, and of events that have an entry in each."""

    regions: tuple[Expression | None, ...]

    def start(self) -> Floats:
        return np.zeros((2, len(self.regions), len(self.regions)))

    def fill(self, sums: Floats, selection: Selection, weights: Weights) -> None:
        sums += selection.remember((Overlap, self.regions), lambda: self._count(selection))

    def _count(self, selection: Selection) -> Floats:
        entries = np.ones((len(self.regions), selection.length), dtype=bool)
        for row, cut in zip(entries, self.regions, strict=True):
            if cut is not None:
                row[:] = as_cut(selection.pick(selection.block.evaluate(cut), cut), cut)
        if selection.objects is None:
            return np.array([_shared(entries)] * 2)
        events = np.zeros((len(self.regions), selection.block.chunk.length), dtype=bool)
        owners = selection.pick(np.arange(events.shape[1]), self.value)
        for row, passing in zip(events, entries, strict=True):
            row[owners[passing]] = True
        return np.array([_shared(entries), _shared(events)])

    def record(self, sums: Floats) -> Record:
        return {"entries": sums[0], "events": sums[1]}


def _shared(passing: Booleans) -> Floats:
    several = passing[:, passing.sum(axis=0, dtype=np.uint8) > 1].astype(np.float64)
    return np.einsum("ik,jk->ij", several, several)


def request_overlaps(plan: Plan) -> None:
    """Ask for the count in each simulated sample. Observed entries may be hidden, and so are not counted."""
    names = sorted(plan.regions)
    if len(names) < 2:
        return
    for sample in plan.config.all_samples:
        whole, cuts = plan.selected(sample), tuple(plan.selected(sample, name).cut for name in names)
        for score, value in plan.counted[sample.name].items():
            request = Overlap(cut=whole.cut, weight=None, value=value(whole.formulas), sample=sample.name, regions=cuts)
            plan.add(whole.key(_KIND, score, _detail(names)), request, whole.source)


def _detail(names: list[str]) -> str:
    return ", ".join(names)


@cached
def overlap_of(job: Job) -> str:
    """Return the message that says which fitted regions overlap, or nothing if none do."""
    names, simulated = sorted(job.regions), {sample.name for sample in job.config.all_samples}
    by_sample: dict[str, Floats] = {}
    for key, stored in job.records.stored.items():
        if key.kind == _KIND and key.detail == _detail(names) and key.sample in simulated:
            counts = np.array([stored.record["entries"], stored.record["events"]])
            by_sample[key.sample] = np.maximum(counts, by_sample.get(key.sample, 0))
    entries, events = sum(by_sample.values(), np.zeros((2, len(names), len(names))))
    pairs = [
        f"{names[first]!r} and {names[second]!r} share {events[first, second]:,.0f} simulated events"
        + ("" if entries[first, second] else " (with different objects)")
        for first, second in combinations(range(len(names)), 2)
        if events[first, second] and {names[first], names[second]} <= set(job.config.fitted_regions)
    ]
    if not pairs:
        return ""
    mend = "Give them cuts that exclude each other, or give one `fit: false`."
    return f"Regions that overlap cannot be fitted together: {listed(pairs)}. {mend}"
