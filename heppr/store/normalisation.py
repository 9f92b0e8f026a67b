"""The factors that turn raw sums of weights into yields."""

from __future__ import annotations

from collections import defaultdict
from math import isfinite

import numpy as np

from heppr.config import Config, Sample, SumOfWeights, Variation
from heppr.errors import DataError
from heppr.metrics.confusion import divide
from heppr.remember import cached, cached_property
from heppr.store import keys
from heppr.store.keys import NOMINAL, TRAIN, Key, Score, Variant, varied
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
            if (
                key.detail == keys.BEFORE_CUTS
                and key.kind == keys.TOTALS
                and key.sample in counted
                and not key.variant.name
            ):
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

        A variation keeps the nominal factor, unless it is an alternative or `shape_only`. A training set is scaled to
        its test set, so that both mix samples alike.
        """
        if key.sample not in self._samples:
            return 1.0
        return self._plain_factor(key) * self.shape_factor(key)

    @cached
    def _acting(self, sample: str, region: str) -> dict[Variant, Variation]:
        """Return the item of the configuration behind each variant that is filled for a sample in a region."""
        return {
            varied(variation.name, variation.filled_as(direction)): variation
            for variation in self._config.variations
            if variation.applies_to(self._samples[sample]) and variation.acts_in(region)
            for direction in variation.directions_on(self._samples[sample])
        }

    def _variation(self, key: Key) -> Variation | None:
        return self._acting(key.sample, key.region).get(key.variant) if key.variant.name else None

    def _plain_factor(self, key: Key) -> float:
        score = key.score if key.score in self._counted[key.sample] else self.counting_score(key.sample)
        variation = self._variation(key)
        if variation and variation.is_of_alternatives:
            of_sample, of_split = self._factors(key.sample, score, key.variant)
            return of_sample * of_split
        if variation and variation.normalisation:
            # This sample is stored under the variant because others have entries of their own there.
            return self._nominal_factor(key, score) * variation.factors[key.variant.direction]
        return self._nominal_factor(key, score)

    def _nominal_factor(self, key: Key, score: Score) -> float:
        of_sample, of_split = self._factors(key.sample, score, NOMINAL)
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
        return float(self._records[key]["weights"].sum(dtype=np.float64))

    @cached
    def _factors(self, name: str, score: Score, variant: Variant) -> tuple[float, float]:
        """Return what turns raw weights into yields, and what then turns the test set into the whole.

        One score may count events and another jets, and `expected_yield` is the sum of whichever is judged.
        `variant` is nominal, or names an alternative.
        """
        sample, key = self._samples[name], Key(keys.TOTALS, name, score, variant=variant, detail=keys.SELECTED)
        takes_nominal_factor = False
        if variant != NOMINAL:
            alternative = sample.alternatives[variant.name].directions[variant.direction]
            sample = alternative.of(sample, self._config.cuts)
            takes_nominal_factor = sample.expected_yield is not None and alternative.expected_yield is None
        selected = whole = self._sum(key)
        if self._config.split:
            whole = self._sum(key._replace(detail=keys.BEFORE_SPLIT))
        if takes_nominal_factor:
            of_all_entries = self._factors(name, score, NOMINAL)[0] / self._present_over_read(
                key._replace(variant=NOMINAL)
            )
            factor = of_all_entries * self._present_over_read(key)
        elif sample.expected_yield is not None:
            if not (selected > 0 and whole > 0):
                raise DataError(
                    f"The selected weights of {_named(name, variant)} sum to {min(selected, whole):g}, which cannot be "
                    "scaled to its expected_yield. Check its cuts."
                )
            factor = sample.expected_yield / whole
        elif sample.rate is not None:
            if not (before := self._sum(key._replace(detail=keys.BEFORE_CUTS))) > 0:
                raise DataError(
                    f"The weights of {_named(name, variant)} sum to {before:g} before the cuts, which cannot be scaled "
                    "to its rate. Check its files, its weight and its own cut."
                )
            # Only an alternative can have a scale as well.
            factor = sample.rate / before * (sample.scale or 1.0)
        elif sample.cross_section is not None:
            assert sample.luminosity is not None
            events = sample.cross_section * sample.luminosity * _FEMTOBARNS_IN_A_PICOBARN
            factor = events / self._generated(sample, variant) * self._present_over_read(key)
        else:
            factor = (sample.scale or 1.0) * self._present_over_read(key)
        return factor, whole / selected if selected * whole > 0 else 1.0

    def _generated(self, sample: Sample, variant: Variant) -> float:
        if not isinstance(sample.sum_of_weights, SumOfWeights):
            assert sample.sum_of_weights is not None
            return sample.sum_of_weights
        key = Key(keys.TOTALS, sample.name, variant=variant, detail=keys.GENERATED)
        value = self._sum(key) * self._present_over_read(key)
        if not (isfinite(value) and value > 0):
            where = _named(sample.name, variant)
            raise DataError(f"The sum_of_weights of {where} comes to {value:g}, and must be positive.")
        return value

    def shape_factor(self, key: Key) -> float:
        """Return what scales a sample under a `shape_only` variant to its nominal sum, and 1 under any other."""
        variation = self._variation(key)
        if not (variation and variation.shape_only and (scores := self._varied_scores.get(key.sample))):
            return 1.0
        # A variable that is compared with data takes the factor of a score, whose sums no blinding has thinned.
        choices = (key.score, self.counting_score(key.sample), min(scores))
        return self._shape_factors(key.sample, next(filter(scores.__contains__, choices))).get(key.variant, 1.0)

    @cached_property
    def _varied_scores(self) -> dict[str, set[Score]]:
        """By sample, the judged scores that any variation changes."""
        found: dict[str, set[Score]] = {}
        for key in self._records.stored:
            if not key.detail and (key.kind == keys.SHIFTS or (key.kind == keys.HISTOGRAM and key.variant.name)):
                found.setdefault(key.sample, set()).add(key.score)
        return found

    @cached
    def _shape_factors(self, name: str, score: Score) -> dict[Variant, float]:
        before: dict[Variant, float] = defaultdict(float)
        after: dict[Variant, float] = defaultdict(float)
        for region in self._config.fitted_regions:
            fine = Key(keys.FINE, name, score, region)
            nominal, changes = self._sum(fine) * self._plain_factor(fine), self._changes_of_weights(fine)
            for variant, variation in self._acting(name, region).items():
                if variation.shape_only:
                    before[variant] += nominal
                    if (moved := fine._replace(kind=keys.HISTOGRAM, variant=variant)) in self._records:
                        after[variant] += self._sum(moved) * self._plain_factor(moved)
                    else:
                        after[variant] += nominal + changes.get(variant, 0.0)
        for variant, nominal in before.items():
            if nominal and not nominal * after[variant] > 0:
                raise DataError(
                    f"The weights of {_named(name, variant)} sum to {round(after[variant], 9):g}, which shape_only "
                    f"cannot scale to the nominal {nominal:g}. Check what the variation does to cuts and weight."
                )
        return {variant: nominal / after[variant] for variant, nominal in before.items() if nominal}

    def _changes_of_weights(self, fine: Key) -> dict[Variant, float]:
        """Return the change of a histogram's total under each variant that changes only weights."""
        if (key := fine._replace(kind=keys.SHIFTS)) not in self._records:
            return {}
        record = self._records[key]
        changes = record["weights"].sum(axis=1) * self._plain_factor(key)
        return {varied(*name): change for name, change in zip(record["names"].tolist(), changes.tolist(), strict=True)}


def _named(sample: str, variant: Variant) -> str:
    return f"{sample!r} under '{variant}'" if variant.name else repr(sample)
