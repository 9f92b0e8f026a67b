"""Are the rows of each event together? `best_candidate` compares only neighbours, so a job stops if they are not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heppr.analysis.plan import Plan
from heppr.columns import Integers
from heppr.errors import DataError
from heppr.expressions import Expression
from heppr.expressions.candidates import event_numbers, starts_of_runs
from heppr.fill.requests import Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.store.keys import Key
from heppr.studies import Study

_KIND = "events together"


@dataclass(frozen=True, kw_only=True, eq=False)
class EventsTogether(Request):
    """Collects the event number, `value`, of each run of rows, and refuses one that comes twice. It stores nothing."""

    @property
    def event_ids(self) -> frozenset[Expression]:
        return frozenset([self.value])

    def start(self) -> list[Integers]:
        return [np.zeros(0, np.int64)]

    def fill(self, sums: list[Integers], selection: Selection, weights: Weights) -> None:
        numbers = event_numbers(selection.block.evaluate, self.value)
        sums.append(numbers[starts_of_runs(numbers)])

    def record(self, sums: list[Integers]) -> Record:
        return {"events": np.concatenate(sums)}

    def merged(self, first: Record, second: Record) -> Record:
        return self.record([first["events"], second["events"]])

    def finished(self, record: Record) -> Record:
        numbers = np.sort(record["events"])
        if len(repeated := numbers[~starts_of_runs(numbers)]):
            raise DataError(
                f"The rows of event {repeated[0]} are not together in the files of {self.sample!r}, so best_candidate "
                f"cannot compare them. If they are different events, add to the event_id '{self.value}' what tells "
                "them apart, such as the run. Otherwise sort the rows by event, and keep each event in one file."
            )
        return {}


def _request(plan: Plan) -> None:
    """Ask for the check of every tree in which a candidate is chosen, also for a variation or a training set."""
    asked = set()
    for key, wanted in list(plan.wanted.items()):
        for event_id in wanted.request.event_ids:
            if (key.sample, wanted.source, event_id) not in asked:
                asked.add((key.sample, wanted.source, event_id))
                request = EventsTogether(cut=None, weight=None, value=event_id, sample=key.sample)
                detail = f"{event_id} in {wanted.source.signature}"
                plan.add(Key(_KIND, key.sample, detail=detail), request, wanted.source)


STUDY = Study(
    question="How many events are there?",
    is_asked=lambda config: bool(config.best_candidate and config.event_id),
    request=_request,
)
