"""The names of a regression's records, and the view of them for one prediction of some samples."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats
from heppr.config import Config, Discriminant
from heppr.fill.requests import Record
from heppr.metrics import events
from heppr.metrics.regression import FEATURES
from heppr.store.keys import NOMINAL, TRAIN, WIDENING, AxisKey, Key, Score, Variant
from heppr.store.processes import Process, samples_of

MOMENTS, BLOCK_SLICES, CENTRES, ERRORS = "moments", "block slices", "centres", "errors"
TARGET = Score("target")
IN_TRAINING = Variant("in training")
"""With folds: the same entries, each predicted by a model that was trained on it."""


def is_compared(config: Config) -> bool:
    """Whether there is a reference, and something to compare with it."""
    return config.reference is not None and len(config.predictions) > 1


def trained_variant(config: Config, prediction: Discriminant) -> Variant | None:
    """Return the entries that a prediction was trained on, if those are known."""
    return IN_TRAINING if prediction.folds else TRAIN if config.split or config.samples[0].train else None


@dataclass(frozen=True, eq=False)
class Sums:
    """The records of the target, a residual or a response, for some processes in one region."""

    analysis: Analysis
    processes: Sequence[Process]
    score: Score

    def of(self, score: Score) -> Sums:
        """Return the records of another score, for the same processes."""
        return Sums(self.analysis, self.processes, score)

    def key(self, kind: str, detail: str = "", variant: Variant = NOMINAL) -> Key:
        """Return the key of one kind of record, without its sample."""
        return Key(kind, "", self.score, self.analysis.region, variant, detail)

    def first(self, key: Key) -> Record | None:
        """Return the first sample's record, for what is the same in all, such as edges.

        None if the folder lacks that kind.
        """
        own, records = key._replace(sample=self.processes[0].samples[0].name), self.analysis.store.records
        return records.stored[own].record if own in records else None

    @property
    def is_response(self) -> bool:
        """Whether the score is a response, whose resolution is relative to its median."""
        return self.score.role == "response"

    @property
    def axis(self) -> AxisKey:
        """The score's axis."""
        return AxisKey(self.score, self.analysis.region)

    @property
    def bins(self) -> Bins:
        """Its fine bins."""
        return self.analysis.store.bins(self.axis)

    def counts(self, variant: Variant = NOMINAL) -> Counts:
        """Return what its fine bins hold."""
        return self.analysis.store.counts(self.processes, self.axis, variant)

    def _measured(self, name: str) -> list[Floats | None]:
        """Return an array that was measured on a few whole events of each sample.

        It is None where no entries share an event, and in an older folder.
        """
        records = self.analysis.store.records
        found = [self.key(WIDENING)._replace(sample=sample.name) for sample in samples_of(self.processes)]
        return [records[key].get(name) if key in records else None for key in found]

    def _products(self) -> list[Floats]:
        """Return each sample's normalised Σw²·f·fᵀ of the residual."""
        store, key = self.analysis.store, self.key(MOMENTS)._replace(score=Score("residual", self.score.name))
        found = [key._replace(sample=sample.name) for sample in samples_of(self.processes)]
        return [store.records[own]["products"] * store.normalisation.factor(own) ** 2 for own in found]

    @property
    def widening(self) -> Floats | None:
        """The factors on the variances of the median and the resolution, where entries share events."""
        squares = [products[0, 0] for products in self._products()]
        return events.combined(self._measured("quartiles"), [Counts(own, own) for own in squares])

    @property
    def event_products(self) -> Floats | None:
        """A residual's Σw²·f·fᵀ where entries share events, scaled up from a few whole events of each sample."""
        measured = self._measured("products")
        if all(own is None for own in measured):
            return None
        total = np.zeros((2, FEATURES, FEATURES))
        for own, products in zip(measured, self._products(), strict=True):
            total += products if own is None or not own[0, 0, 0] else own * products[0, 0] / own[0, 0, 0]
        return total

    def coarse(self, kind: str, detail: str = "") -> tuple[Bins, Counts]:
        """Return coarse bins, and what they hold in each row."""
        key, store = self.key(kind, detail), self.analysis.store
        return self.bins.merged(store.shared_bounds(key)), store.coarse(self.processes, key)

    @property
    def reference(self) -> Sums | None:
        """The same records of the reference, if this is compared with it."""
        name = self.analysis.config.reference
        is_other = name is not None and name != self.score.name and self.first(self.key(BLOCK_SLICES)) is not None
        return self.of(self.score._replace(name=name or "")) if is_other else None
