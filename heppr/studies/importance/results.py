"""The stored losses of AUC."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.analysis.plain import plain
from heppr.metrics.intervals import Estimate
from heppr.remember import cached
from heppr.store.keys import Key, Score

SUBSAMPLE, LOSSES = "shuffled entries", "importance"


@dataclass(frozen=True)
class Importance:
    """The AUC that the score `through` loses when each input is shuffled, on so many `entries`. The most come first."""

    losses: dict[str, Estimate]
    through: str
    entries: int

    def as_json(self) -> Any:
        """Return it as ``results.json`` has it."""
        return plain(self.losses)


def key_of(model: str, region: str, kind: str = LOSSES, sample: str = "") -> Key:
    """Name a model's results, or a sample's entries for them."""
    return Key(kind, sample, Score("model", model), region)


@cached
def importance_of(analysis: Analysis) -> dict[str, Importance]:
    """Return the results of each model that has any."""
    if not analysis.config.importance:
        return {}
    found, records = {}, analysis.store.records
    for name in analysis.config.models:
        if (key := key_of(name, analysis.region)) in records:
            record = records[key]
            losses = zip(record["inputs"].tolist(), record["losses"].tolist(), strict=True)
            ordered = {text: Estimate(*loss) for text, loss in sorted(losses, key=lambda item: -round(item[1][0], 12))}
            found[name] = Importance(ordered, str(record["through"]), int(record["entries"]))
    return found
