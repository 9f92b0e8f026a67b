"""The factors that turn raw sums of weights into yields."""

from __future__ import annotations

from math import isfinite

from heppr.config import Config, Sample, SumOfWeights
from heppr.errors import DataError
from heppr.metrics.confusion import divide
from heppr.remember import cached, cached_property
from heppr.store import keys
from heppr.store.keys import TRAIN, Key, Score
from heppr.store.records import Records

_FEMTOBARNS_IN_A_PICOBARN = 1000


class Normalisation:
    """The factors of a job's samples. They are the same in every region."""

    def __init__(self, config: Config, records: Records) -> None:
        self._config, self._records = config, records
        self._samples = {sample.name: sample for sample in config.all_samples}

    @cached_property
    def _counted(self) -> dict[str, list[Score]]:
        counted: dict[str, list[Key]] = {name: [] for name in self._samples}
        for key in self._records.stored:
            if key.detail == keys.BEFORE_CUTS and key.kind == keys.TOTALS and key.sample in counted:
                counted[key.sample].append(key)

        def coarseness(key: Key) -> tuple[bool, float, Score]:
            record = self._records[key]
            return "objects" in record and bool(record["objects"].any()), record["entries"].sum(), key.score

        return {name: [key.score for key in sorted(totals, key=coarseness)] for name, totals in counted.items()}

    def counting_score(self, sample: str) -> Score:
        """Return the score by which a sample's entries are counted: one of events if any, whatever the order."""
        return self._counted[sample][0]

    @cached
    def factor(self, key: Key) -> float:
        """Return what turns the weights of a record into yields. Observed entries keep theirs.

        Variations keep the nominal factor. A training set is scaled to its test set, so that both mix samples alike.
        """
        if key.sample not in self._samples:
            return 1.0
        score = key.score if key.score in self._counted[key.sample] else self.counting_score(key.sample)
        of_sample, of_split = self._factors(key.sample, score)
        if key.kind == keys.TOTALS and key.detail == keys.BEFORE_CUTS:
            return of_sample
        selected = Key(keys.TOTALS, key.sample, score, detail=keys.SELECTED)
        if key.variant == TRAIN:
            ratio = divide(self._sum(selected), self._sum(selected._replace(variant=TRAIN)))
            return of_sample * of_split * (ratio if ratio > 0 else 1)
        return of_sample * of_split * (self._present_over_read(key) / self._present_over_read(selected))

    def _present_over_read(self, key: Key) -> float:
        read, present = self._records.stored[key].entries or (1, 1)
        return present / read if read else 1.0

    def _sum(self, key: Key) -> float:
        return float(self._records[key]["weights"].sum())

    @cached
    def _factors(self, name: str, score: Score) -> tuple[float, float]:
        """Return what turns raw weights into yields, and what then turns the test set into the whole.

        One score may count events and another jets, and `expected_yield` is the sum of whichever is judged.
        """
        sample, key = self._samples[name], Key(keys.TOTALS, name, score, detail=keys.SELECTED)
        selected = whole = self._sum(key)
        if self._config.split:
            whole = self._sum(key._replace(detail=keys.BEFORE_SPLIT))
        if sample.expected_yield is not None:
            if not (selected > 0 and whole > 0):
                raise DataError(
                    f"The selected weights of {name!r} sum to {min(selected, whole):g}, which cannot be "
                    "scaled to its expected_yield. Check its cuts."
                )
            factor = sample.expected_yield / whole
        elif sample.cross_section is not None:
            assert sample.luminosity is not None
            events = sample.cross_section * sample.luminosity * _FEMTOBARNS_IN_A_PICOBARN
            factor = events / self._generated(sample) * self._present_over_read(key)
        else:
            factor = (sample.scale or 1.0) * self._present_over_read(key)
        return factor, whole / selected if selected * whole > 0 else 1.0

    def _generated(self, sample: Sample) -> float:
        if not isinstance(sample.sum_of_weights, SumOfWeights):
            assert sample.sum_of_weights is not None
            return sample.sum_of_weights
        key = Key(keys.TOTALS, sample.name, detail=keys.GENERATED)
        value = self._sum(key) * self._present_over_read(key)
        if not (isfinite(value) and value > 0):
            raise DataError(f"The sum_of_weights of {sample.name!r} comes to {value:g}, and must be positive.")
        return value
