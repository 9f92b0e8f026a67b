"""The count of the visible data in a region, beside its prediction."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from heppr.analysis.analysis import Analysis, Processes
from heppr.analysis.blinding import blinds_of, is_hidden
from heppr.analysis.plain import plain
from heppr.config import Config
from heppr.metrics.intervals import Estimate
from heppr.remember import cached
from heppr.store import keys
from heppr.store.keys import Key
from heppr.store.processes import Process, Tally, samples_of


def predicting(processes: Processes) -> tuple[Process, ...]:
    """Return the processes whose sum should describe the data: the backgrounds, or all classes."""
    return processes.background or processes.simulated


VISIBLE, UNVETOED = "visible", "unvetoed"


def is_weighted(config: Config) -> bool:
    """Return whether any observed sample has a weight."""
    return any(sample.weight for sample in config.observed)


@dataclass(frozen=True)
class Observed:
    """A region's visible data.

    Attributes
    ----------
    entries, expected
        Their count, and the prediction for it with its statistical error. Both are None if all is hidden.
    blind
        Whether any of the region is hidden.
    processes
        What each process has of the visible entries.
    weighted
        For data with weights, Σw ± √Σw². That is what `expected` predicts.
    """

    entries: int | None
    expected: Estimate | None
    blind: bool
    processes: Mapping[str, Tally] = field(repr=False)
    weighted: Estimate | None = None

    @property
    def total(self) -> float:
        """The visible Σw, which without weights is the count."""
        return self.weighted.value if self.weighted else float(self.entries or 0)

    @property
    def variance(self) -> float:
        """The variance of `total`. A count of 0 is given that of a count of 1."""
        return (self.weighted.high - self.weighted.value) ** 2 if self.weighted and self.entries else max(self.total, 1)

    def as_json(self) -> dict[str, Any]:
        """Return it as ``results.json`` has it."""
        found = {"entries": self.entries, "expected": plain(self.expected), "blind": self.blind}
        return found | {"yield": plain(self.weighted)} if self.weighted else found


def data_processes(analysis: Analysis) -> list[Process]:
    return [Process("observed", "", None, analysis.config.observed)]


@cached
def observed_of(analysis: Analysis) -> Observed | None:
    """Return the count of a region's visible data, if the job has any."""
    config, store, region = analysis.config, analysis.store, analysis.region
    if not config.observed:
        return None
    key, predicted = Key(keys.TOTALS, region=region, detail=VISIBLE), samples_of(predicting(analysis.job.processes))
    tallies = {process.name: Tally.of(store.totals(process.samples, key)) for process in analysis.processes}
    counted = key._replace(score=store.normalisation.counting_score(predicted[0].name))
    data = store.totals(config.observed, counted)
    count = Tally.of(data).entries
    seen = sum(tally.entries or 0 for tally in tallies.values())
    present = sum(store.after_cuts(process.samples, region).entries or 0 for process in analysis.processes)
    blind = bool(blinds_of(config, region)) or seen < present
    if is_hidden(config, region) or (present and not seen and not count):
        return Observed(None, None, True, {})
    weighted = Estimate.symmetric(float(data.weights), float(data.squares) ** 0.5) if is_weighted(config) else None
    return Observed(count, Tally.of(store.totals(predicted, key)).expected, blind, tallies, weighted)
