"""Samples as they are reported, and what a selection of them holds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import isfinite, nan

import numpy as np

from heppr.binning.counts import Counts
from heppr.config import Sample
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Estimate, Side, sum_interval


@dataclass(frozen=True, eq=False)
class Process:
    """A sample, or a group of them."""

    name: str
    label: str
    color: str | None
    samples: tuple[Sample, ...] = field(repr=False)

    @property
    def parameter(self) -> float | None:
        """Its place on the x axis of a scan."""
        return next((sample.parameter for sample in self.samples if sample.parameter is not None), None)


def processes_of(samples: Iterable[Sample]) -> tuple[Process, ...]:
    """Gather the samples of each group, in order of appearance. A group takes the label that all its samples have."""
    members: dict[str, list[Sample]] = {}
    for sample in samples:
        members.setdefault(sample.process, []).append(sample)
    processes = []
    for name, group in members.items():
        shares_label = group[0].label != group[0].name and all(member.label == group[0].label for member in group)
        color = next((member.color for member in group if member.color), None)
        processes.append(Process(name, group[0].label if shares_label else name, color, tuple(group)))
    return tuple(processes)


def samples_of(processes: Iterable[Process]) -> list[Sample]:
    """Return their samples by name, so that the order of a list does not even change the rounding of a sum."""
    return sorted((sample for process in processes for sample in process.samples), key=lambda sample: sample.name)


@dataclass(frozen=True)
class Tally:
    """What a selection holds. `negative_share` is the fraction of its entries that have a negative weight."""

    entries: int | None
    effective_entries: float
    negative_share: float
    expected: Estimate

    @classmethod
    def of(cls, whole: Counts) -> Tally:
        """Describe summed counts."""
        sums = whole[None]
        return cls.of_each(sums, Side(sums.weights, sums.squares, np.array([nan])))[0]

    @classmethod
    def of_each(cls, sums: Counts, side: Side) -> list[Tally]:
        """Describe several selections at once, whose intervals follow from `side`."""
        entries = np.full(len(sums.weights), nan) if sums.entries is None else sums.entries
        shares = divide(0.0 if sums.negative_entries is None else sums.negative_entries, entries)
        columns = (entries, sums.effective, shares, sums.weights, *sum_interval(side))
        return [
            cls(int(count) if isfinite(count) else None, effective, share, Estimate(*expected))
            for count, effective, share, *expected in zip(*(column.tolist() for column in columns), strict=True)
        ]

    def as_json(self) -> dict[str, object]:
        """Return it as ``results.json`` has it."""
        counted = {name: getattr(self, name) for name in ("entries", "effective_entries", "negative_share")}
        return counted | {"yield": self.expected.value}
