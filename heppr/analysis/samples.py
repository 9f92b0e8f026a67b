"""Samples as normalised counts, gathered into processes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite, nan

import numpy as np

from heppr.analysis import keys
from heppr.binning.counts import Counts, total
from heppr.columns import Floats
from heppr.config import Config, Sample, SumOfWeights
from heppr.errors import DataError
from heppr.fill.histograms import Histograms
from heppr.fill.requests import NOMINAL, TRAIN, Key, Kind
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Estimate, Side, sum_interval
from heppr.metrics.memory import remembered
from heppr.metrics.tails import Tails

_FEMTOBARNS_IN_A_PICOBARN = 1000


@dataclass(frozen=True, eq=False)
class Process:
    """A sample, or a group of them, as it is reported."""

    name: str
    label: str
    color: str | None
    samples: tuple[Sample, ...]


def processes_of(samples: Iterable[Sample]) -> tuple[Process, ...]:
    """Gather the samples of each group, in order of appearance. A group takes the label that all its samples have."""
    members: dict[str, list[Sample]] = {}
    for sample in samples:
        members.setdefault(sample.process, []).append(sample)
    processes = []
    for name, group in members.items():
        shares_label = group[0].label != group[0].name and all(each.label == group[0].label for each in group)
        color = next((each.color for each in group if each.color), None)
        processes.append(Process(name, group[0].label if shares_label else name, color, tuple(group)))
    return tuple(processes)


@dataclass(frozen=True)
class Tally:
    """What a selection holds. `negative_share` is the fraction of its entries that have a negative weight."""

    entries: float
    effective_entries: float
    negative_share: float
    expected: Estimate

    @classmethod
    def of(cls, counts: Counts, unseen: float = nan) -> Tally:
        """Sum a histogram. An empty one gets its upper limit from an entry of weight `unseen`."""
        whole = counts.summed()
        entries = nan if whole.entries is None else float(whole.entries)
        low, high = sum_interval(Side(whole.weights, whole.squares, np.array(unseen)))
        return cls(
            entries,
            float(whole.effective),
            divide(whole.negative_entries or 0.0, entries),
            Estimate(float(whole.weights), float(low), float(high)),
        )


class Samples:
    """Normalised histograms of any set of processes. Raw weights are scaled here and nowhere else."""

    def __init__(self, config: Config, histograms: Histograms, main_score: dict[str, str]) -> None:
        self.config, self.histograms = config, histograms
        self.main_score = main_score
        self._sums: dict[tuple[object, ...], Counts] = {}

    def raw(self, sample: Sample, variant: str = NOMINAL) -> Counts:
        """Return a sample's selected entries before normalisation, in the bins of its first score."""
        return self.histograms.counts(Key(sample.name, variant, Kind.SCORE, self.main_score[sample.name]))

    def _unread(self, sample: Sample, variant: str = NOMINAL) -> float:
        read, present = self.histograms.entries.get((sample.name, variant), (1, 1))
        return present / read if read else 1.0

    def _sum(self, key: Key) -> float:
        return float(self.histograms.records[key]["weights"].sum())

    @cached_property
    def _factors(self) -> dict[str, tuple[float, float]]:
        """For each sample, what turns raw weights into yields, and what then turns the test set into the whole."""
        factors = {}
        for sample in self.config.all_samples:
            selected = whole = float(self.raw(sample).weights.sum())
            if self.config.split:
                whole = self._sum(keys.before_split(sample.name, self.main_score[sample.name]))
            if sample.expected_yield is not None:
                if not (selected > 0 and whole > 0):
                    raise DataError(
                        f"The selected weights of {sample.name!r} sum to {min(selected, whole):g}, which cannot be "
                        "scaled to its expected_yield. Check its cuts."
                    )
                factor = sample.expected_yield / whole
            elif sample.cross_section is not None:
                assert sample.luminosity is not None
                events = sample.cross_section * sample.luminosity * _FEMTOBARNS_IN_A_PICOBARN
                factor = events / self._generated(sample) * self._unread(sample)
            else:
                factor = (sample.scale or 1.0) * self._unread(sample)
            factors[sample.name] = factor, whole / selected if selected * whole > 0 else 1.0
        return factors

    def _generated(self, sample: Sample) -> float:
        stored = sample.sum_of_weights
        if not isinstance(stored, SumOfWeights):
            assert stored is not None
            return stored
        key = keys.generated(sample.name, own_tree=not (stored.tree or stored.histogram))
        value = self._sum(key) * self._unread(sample, key.variant)
        if not (isfinite(value) and value > 0):
            raise DataError(f"The sum_of_weights of {sample.name!r} comes to {value:g}, and must be positive.")
        return value

    def factor(self, sample: Sample, variant: str = NOMINAL) -> float:
        """Return what turns a sample's selected weights into yields.

        Variations keep the nominal factor. A training set is scaled to its test set, so that both mix samples alike.
        """
        nominal = self._factors[sample.name][0] * self._factors[sample.name][1]
        if variant == TRAIN:
            ratio = divide(self.raw(sample).weights.sum(), self.raw(sample, TRAIN).weights.sum())
            return nominal * ratio if ratio > 0 else nominal
        return nominal if variant == NOMINAL else nominal * self._unread(sample, variant) / self._unread(sample)

    def counts(
        self,
        processes: Sequence[Process],
        score: str,
        variant: str = NOMINAL,
        kind: Kind = Kind.SCORE,
        detail: str = "",
    ) -> Counts:
        """Return the normalised sum of some processes. A sample that a variation leaves alone is taken as it is."""
        name = (*processes, score, variant, kind, detail)
        if name not in self._sums:
            parts = []
            for sample in (sample for process in processes for sample in process.samples):
                key = Key(sample.name, variant, kind, score, detail)
                if key not in self.histograms.records:
                    key = key._replace(variant=NOMINAL)
                parts.append(self.histograms.counts(key).scaled(self.factor(sample, key.variant)))
            self._sums[name] = total(parts)
        return self._sums[name]

    @remembered
    def tails(self, processes: tuple[Process, ...], score: str, variant: str) -> Tails:
        """Return what passes each cut, which all scans with these processes share."""
        return Tails(self.counts(processes, score, variant))

    @remembered
    def record(
        self, processes: tuple[Process, ...], kind: Kind, score: str, name: str, detail: str = "", power: int = 1
    ) -> Floats:
        """Return the normalised sum of one array of the records, which holds that power of the weights."""
        return np.sum(
            [
                self.histograms.records[Key(sample.name, NOMINAL, kind, score, detail)][name]
                * self.factor(sample) ** power
                for process in processes
                for sample in process.samples
            ],
            axis=0,
        )

    def after_cuts(self, samples: Sequence[Sample]) -> Tally:
        """Tally the selected entries. Stored histograms have no others."""
        if samples[0].histogram:
            return self.before_cuts(samples)
        return Tally.of(total(self.raw(each).summed()[None].scaled(self.factor(each)) for each in samples))

    def before_cuts(self, samples: Sequence[Sample]) -> Tally:
        """Tally all entries."""
        raw = (self.histograms.counts(keys.before_cuts(each.name, self.main_score[each.name])) for each in samples)
        return Tally.of(
            total(counts.scaled(self._factors[each.name][0]) for counts, each in zip(raw, samples, strict=True))
        )

    def require_weight(self, processes: Sequence[Process], score: str, role: str, variant: str = NOMINAL) -> None:
        """Refuse a class that is empty, or whose weights do not sum to a positive number."""
        whole = self.counts(processes, score, variant).summed()
        if whole.weights > 0:
            return
        samples = [sample for process in processes for sample in process.samples]
        names = ", ".join(repr(sample.name) for sample in samples)
        where = {NOMINAL: "", TRAIN: " in the training set"}.get(variant, f" in the variation '{variant}'")
        if whole.entries:
            raise DataError(
                f"The weights of {role} ({names}) sum to {whole.weights:g}{where}, and efficiencies need a positive "
                "sum. Check its weight."
            )
        if self.histograms.skipped and not any(self.before_cuts([sample]).entries for sample in samples):
            raise DataError(
                f"No file of {role} ({names}) could be read. {next(iter(self.histograms.skipped.values()))}"
            )
        present = self.before_cuts(samples).entries
        if not present:
            raise DataError(f"The selection of {role} ({names}) is empty{where}: its files have no entries.")
        cuts = " and ".join(repr(cut) for cut in dict.fromkeys(cut for sample in samples for cut in sample.cuts))
        limit = " Raise --max-entries, or check the cuts." if self.histograms.entries else ""
        raise DataError(
            f"The selection of {role} ({names}) is empty{where}: none of {present:,.0f} entries passes "
            f"{cuts or 'the split'}.{limit}"
        )
