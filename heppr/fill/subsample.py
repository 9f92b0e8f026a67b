"""A bounded number of whole events, chosen by a hash so that files, chunks and workers have no say in the choice."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heppr.binning.keys import distinct
from heppr.expressions import Expression
from heppr.fill.requests import Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.metrics.events import widening_of

_ALL = np.iinfo(np.uint64).max
_MOST_PARTS = 64


@dataclass(frozen=True, kw_only=True, eq=False)
class Subsample(Request):
    """The entries of the events whose hash is at most ``bound``, which is halved until `limit` entries or fewer stay.

    ``values`` has a row for `value` and for each of `more`.
    """

    limit: int
    identity: Expression | None = None
    more: tuple[Expression, ...] = ()

    def start(self) -> list[Record]:
        empty = {"events": np.zeros(0, np.uint64), "weights": np.zeros(0), "values": np.zeros((1 + len(self.more), 0))}
        return [empty | {"bound": np.array(_ALL, np.uint64)}]

    def fill(self, sums: list[Record], selection: Selection, weights: Weights) -> None:
        bound = sums[0]["bound"]
        rows, events = selection.remember(
            ("below", int(bound), self.identity), lambda: selection.of_events_below(int(bound), self.identity)
        )
        values = np.array([selection.values_at(expression, rows) for expression in (self.value, *self.more)])
        sums.append({"events": events, "weights": weights.values.take(rows), "values": values, "bound": bound})
        if len(sums) > _MOST_PARTS or sum(len(part["events"]) for part in sums) > 2 * self.limit:
            sums[:] = [self._joined(sums)]

    def record(self, sums: list[Record]) -> Record:
        return self._joined(sums)

    def merged(self, first: Record, second: Record) -> Record:
        return self._joined([first, second])

    def _joined(self, parts: list[Record]) -> Record:
        joined = {name: np.concatenate([part[name] for part in parts], axis=-1) for name in parts[0] if name != "bound"}
        bound = min(int(part["bound"]) for part in parts)
        # An event of more entries than the limit would otherwise never be kept, nor any other.
        least = int(joined["events"].min(initial=_ALL))
        while np.count_nonzero(joined["events"] <= bound) > self.limit and least <= bound >> 1 < bound:
            bound = bound >> 1
        rows = np.flatnonzero(joined["events"] <= bound)
        return {name: values.take(rows, axis=-1) for name, values in joined.items()} | {
            "bound": np.array(bound, np.uint64)
        }

    def finished(self, record: Record) -> Record:
        order = np.lexsort((record["weights"], record["values"][0], record["events"]))
        return {name: record[name][..., order] for name in ("events", "weights", "values")}


@dataclass(frozen=True, kw_only=True, eq=False)
class Widening(Subsample):
    """By how much entries that share an event widen the variances. Where entries are events, it holds nothing."""

    def fill(self, sums: list[Record], selection: Selection, weights: Weights) -> None:
        if self.identity is not None or selection.objects is not None:
            super().fill(sums, selection, weights)

    def finished(self, record: Record) -> Record:
        if len(distinct(record["events"])) == len(record["events"]):
            return {}
        ordered = super().finished(record)
        return {"widening": widening_of(ordered["values"][0], ordered["weights"], ordered["events"].view(np.int64))}
