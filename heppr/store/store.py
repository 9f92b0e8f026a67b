"""Normalised sums of any set of processes. Raw weights are scaled and added here, and nowhere else."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

from heppr.binning.counts import Bins, Counts, sum_between, total
from heppr.columns import Floats, Integers
from heppr.config import Config, Sample
from heppr.fill.fine import SUMS
from heppr.metrics import events
from heppr.metrics.tails import Tails, unseen_weight
from heppr.remember import cached
from heppr.store import keys
from heppr.store.cache import Cache
from heppr.store.keys import NOMINAL, AxisKey, Key, Variant
from heppr.store.normalisation import Normalisation
from heppr.store.processes import Process, Tally, samples_of
from heppr.store.records import RecordChanges, Records, bins_of

_FINE_BYTES, _COARSE_BYTES = 110 << 20, 32 << 20
_FEW_PROCESSES = 12
_POWERS = {"weights": 1, "squares": 2, "negative": 1}


class Store:
    """A configuration's view of some records.

    Where a method takes a key, its sample is left empty.

    Attributes
    ----------
    cache
        What has the size of a fine axis, or refers to it. Only what is in use is kept.
    coarse_cache
        What is small, but was made from fine sums or from many records. Those do not push it out.
    """

    def __init__(self, config: Config, records: Records) -> None:
        self.config, self.records = config, records
        self.normalisation = Normalisation(config, records)
        self.cache, self.coarse_cache = Cache(_FINE_BYTES), Cache(_COARSE_BYTES)

    @cached
    def size(self, axis: AxisKey) -> int:
        """Return the bytes of one number for each of an axis's bins."""
        return 8 * int(np.bitwise_count(self.records[Key.of_axis(keys.BINS, axis)]["filled"]).sum())

    def bins(self, axis: AxisKey) -> Bins:
        """Return the bins that any sample fills, from the highest score."""
        return self._axis(axis)[0]

    def _axis(self, axis: AxisKey) -> tuple[Bins, Integers]:
        """Return those bins, and the place among them of each bin of the axis."""

        def make() -> tuple[Bins, Integers]:
            filled = np.unpackbits(self.records[Key.of_axis(keys.BINS, axis)]["filled"])
            return bins_of(self.records, axis), np.cumsum(filled, dtype=np.int64) - 1

        return self.cache.get(("bins", axis), make, 3 * self.size(axis))

    def _fine_key(self, sample: Sample, axis: AxisKey, variant: Variant) -> Key:
        """A sample without a training set is taken as it is."""
        key = Key(keys.FINE, sample.name, axis.score, axis.region, axis.variant if variant == NOMINAL else variant)
        return key if key in self.records else key._replace(variant=NOMINAL)

    def counts(self, processes: Sequence[Process], axis: AxisKey, variant: Variant = NOMINAL) -> Counts:
        """Return the fine histogram of some processes."""
        samples = samples_of(processes)

        def make() -> Counts:
            if 1 < len(processes) <= _FEW_PROCESSES:
                by_name = sorted(processes, key=lambda process: process.name)
                return total(self.counts([process], axis, variant) for process in by_name)
            return self._sum_on_axis([self._fine_key(sample, axis, variant) for sample in samples], axis)

        names = tuple(sample.name for sample in samples)
        return self.cache.get(("counts", names, axis, variant), make, 4 * self.size(axis))

    def _sum_on_axis(self, fine: list[Key], axis: AxisKey) -> Counts:
        bins, places = self._axis(axis)
        sums = {name: np.zeros(len(bins)) for name in SUMS[:2]}
        for key in fine:
            record, factor = self.records[key], self.normalisation.factor(key)
            rows = places.take(np.flatnonzero(np.unpackbits(record["filled"]).view(bool)))
            weights = record["weights"]
            for name in SUMS:
                # Entries without weights have one array for three sums, and a user's histogram has no entries.
                if name in record or (name in SUMS[:3] and "foreign" not in record):
                    values = record[name] if name in record and name != "weights" else weights
                    if name not in sums:
                        sums[name] = np.zeros(len(bins))
                    np.add.at(sums[name], rows, np.multiply(values, factor ** _POWERS.get(name, 0), dtype=np.float64))
        return Counts(*(sums.get(name) for name in SUMS))  # type: ignore[arg-type]

    def tails(self, processes: Sequence[Process], axis: AxisKey, variant: Variant = NOMINAL) -> Tails:
        """Return what passes each cut, which all scans with these processes share."""
        samples = samples_of(processes)

        def make() -> Tails:
            totals = [self._whole(self._fine_key(sample, axis, variant)) for sample in samples]
            counts = self.counts(processes, axis, variant)
            return Tails(counts, unseen_weight(totals)[0], self.widening(processes, axis, variant))

        names = tuple(sample.name for sample in samples)
        return self.cache.get_unique(("tails", names, axis, variant), make, 7 * self.size(axis))

    def widening(self, processes: Sequence[Process], axis: AxisKey, variant: Variant = NOMINAL) -> Floats | None:
        """Return how much entries that share an event widen the variances of some processes. None if none do."""
        samples = samples_of(processes)
        found = [Key(keys.WIDENING, sample.name, axis.score, axis.region) for sample in samples]
        widenings = [self.records[key].get("widening") if key in self.records else None for key in found]
        return events.combined(widenings, [self._whole(self._fine_key(sample, axis, variant)) for sample in samples])

    def heaviest(self, processes: Sequence[Process], axis: AxisKey) -> Sample:
        """Return the sample whose entries weigh most. Where none of them passes a cut, one still might."""
        samples = samples_of(processes)
        totals = [self._whole(self._fine_key(sample, axis, NOMINAL)) for sample in samples]
        weight, position = unseen_weight(totals)
        return samples[position if weight else int(np.argmax([whole.squares for whole in totals]))]

    @cached
    def _whole(self, fine: Key) -> Counts:
        record, factor = self.records[fine], self.normalisation.factor(fine)
        sums = {name: np.array(record[name].sum(dtype=np.float64)) for name in _POWERS if name in record}
        return Counts(sums["weights"], sums.get("squares", sums["weights"]), None, sums.get("negative")).scaled(factor)

    def weight(self, processes: Sequence[Process], axis: AxisKey, variant: Variant = NOMINAL) -> float:
        """Return the sum of a fine histogram, without making it."""
        return self._weight(tuple(processes), axis, variant)

    @cached
    def _weight(self, processes: tuple[Process, ...], axis: AxisKey, variant: Variant) -> float:
        return sum(
            float(self._whole(self._fine_key(sample, axis, variant)).weights) for sample in samples_of(processes)
        )

    def summed(self, processes: Sequence[Process], key: Key, name: str, power: int = 1) -> Floats:
        """Return the sum of one array of the samples' records, which holds that power of the weights."""
        found: Floats = np.zeros(())
        for sample in samples_of(processes):
            own = key._replace(sample=sample.name)
            found = found + self.records[own][name] * self.normalisation.factor(own) ** power
        return found

    def histogram(self, processes: Sequence[Process], key: Key) -> tuple[Floats, Counts]:
        """Return a plain histogram: the lower edges from the overflow to the underflow and NaN, and the sums."""
        lowest = self.records[key._replace(sample=processes[0].samples[0].name)]["lowest"]
        return lowest, Counts(self.summed(processes, key, "weights"), self.summed(processes, key, "squares", 2))

    def bounds(self, axis: AxisKey, lowest: Floats) -> Integers:
        """Return the cuts of the fine bins at which coarse ones start and end. Some may repeat."""

        def make() -> Integers:
            return np.append(0, np.searchsorted(-self.bins(axis).lowest, -lowest, side="right"))

        return self.coarse_cache.get(("bounds", axis, lowest.tobytes()), make, 2 * lowest.nbytes)

    def shared_bounds(self, key: Key) -> Integers:
        """Return the cuts that the coarse records of all samples have."""

        def make() -> Integers:
            found = {}
            for sample in self.config.all_samples:
                if (own := key._replace(sample=sample.name)) in self.records:
                    lowest = self.records[own]["lowest"]
                    found[lowest.tobytes()] = lowest
            axis = AxisKey(key.score, key.region)
            return reduce(np.intersect1d, (np.unique(self.bounds(axis, lowest)) for lowest in found.values()))

        return self.coarse_cache.get(("coarse", key), make, 1 << 15)

    def apply(self, changes: RecordChanges) -> None:
        """Add, replace or remove some records. None of them may be a fine histogram."""
        for key, stored in changes.items():
            if stored is None:
                self.records.stored.pop(key, None)
            else:
                self.records.stored[key] = stored
        if changes:
            self.coarse_cache.forget("coarse")

    def coarse(self, processes: Sequence[Process], key: Key) -> Counts:
        """Return the sum of coarse records, such as slices or blocks, in the bins between the `shared_bounds`."""
        axis, bounds = AxisKey(key.score, key.region), self.shared_bounds(key)
        samples = samples_of(processes)

        def make() -> Counts:
            sums: dict[str, Floats] = {}
            for sample in samples:
                record = self.records[own := key._replace(sample=sample.name)]
                places = np.searchsorted(self.bounds(axis, record["lowest"]), bounds)
                for name in record.keys() & _POWERS:
                    scaled = sum_between(record[name], places) * self.normalisation.factor(own) ** _POWERS[name]
                    sums[name] = sums[name] + scaled if name in sums else scaled
            return Counts(sums["weights"], sums.get("squares", sums["weights"]))

        names = tuple(sample.name for sample in samples)
        return self.coarse_cache.get(("coarse", names, key), make, 512 * len(bounds))

    def totals(self, samples: Sequence[Sample], key: Key) -> Counts:
        """Return the sum of the samples' totals. Without a score in the key, each is counted by its own."""
        parts = []
        for sample in sorted(samples, key=lambda sample: sample.name):
            score = key.score if key.score.role else self.normalisation.counting_score(sample.name)
            record = self.records[own := key._replace(sample=sample.name, score=score)]
            sums = Counts(*(record[name].sum() if name in record else None for name in SUMS))  # type: ignore[arg-type]
            parts.append(sums.scaled(self.normalisation.factor(own)))
        return total(parts).map(np.asarray)

    def before_cuts(self, samples: Sequence[Sample]) -> Tally:
        """Tally the entries that pass the samples' own cuts."""
        return Tally.of(self.totals(samples, Key(keys.TOTALS, detail=keys.BEFORE_CUTS)))

    def after_cuts(self, samples: Sequence[Sample], region: str = "") -> Tally:
        """Tally the selected entries. Stored histograms have no others."""
        if samples[0].histogram:
            return self.before_cuts(samples)
        return Tally.of(self.totals(samples, Key(keys.TOTALS, region=region, detail=keys.SELECTED)))

    def factor(self, sample: Sample) -> float:
        """Return what turns a sample's selected weights into yields."""
        score = self.normalisation.counting_score(sample.name)
        return self.normalisation.factor(Key(keys.TOTALS, sample.name, score, detail=keys.SELECTED))
