"""Is it overtrained? The training set against the test set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.needs import Needs
from heppr.analysis.plan import Plan
from heppr.analysis.unit import Unit, answer
from heppr.columns import Floats
from heppr.config import Config
from heppr.errors import DataError
from heppr.fill.fine import Fine
from heppr.fill.totals import Totals
from heppr.metrics import accuracy
from heppr.metrics.intervals import Estimate
from heppr.metrics.shapes import KolmogorovTest, kolmogorov_test, separation
from heppr.store import keys
from heppr.store.keys import TRAIN, Key
from heppr.studies.study import Study

_BOTH_SETS = "in both sets"


@dataclass(frozen=True)
class Overtraining:
    """How each class differs between the two sets. `auc_gap` is the training AUC minus the test AUC."""

    signal: KolmogorovTest
    background: KolmogorovTest
    train_auc: Estimate
    auc_gap: Estimate
    train_separation: float


def _is_checked(unit: Unit) -> bool:
    config = unit.config
    if unit.whole or not unit.judgement.areas or not (config.split or config.all_samples[0].train):
        return False
    sets = (unit.store.weight(each, unit.axis, TRAIN) for each in (unit.signal, unit.background))
    return not unit.analysis.region or min(sets) > 0


@answer
def overtraining_of(unit: Unit) -> Overtraining | None:
    """Return the training set against the test set."""
    if not _is_checked(unit):
        return None
    train, test = unit.scan_of(TRAIN), unit.scan
    tests = kolmogorov_test(train.signal, test.signal), kolmogorov_test(train.background, test.background)
    gap = Estimate.symmetric(train.auc - test.auc, np.hypot(train.auc_sigma, test.auc_sigma))
    return Overtraining(*tests, train.estimate("auc"), gap, separation(train.signal, train.background).value)


class OvertrainingStudy(Study):
    """The Kolmogorov-Smirnov tests and the gap in AUC."""

    question = "Is it overtrained?"
    unit_attributes = MappingProxyType({"overtraining": overtraining_of})

    def applies(self, config: Config) -> bool:
        return bool(config.split or any(sample.train for sample in config.all_samples))

    def request(self, plan: Plan) -> None:
        for judgement, selected, axis in plan.judged():
            if judgement.areas and (training := plan.training(selected)):
                request = training.request(Fine, judgement.value)
                plan.add(training.key(keys.FINE, judgement.score), request, training.source, axis)
        if split := plan.config.split:
            for sample in plan.config.all_samples:
                both = replace(plan.selected(sample), split=(split.test, split.train))
                score, value = min(plan.counted[sample.name].items())
                plan.add(
                    Key(keys.TOTALS, sample.name, score, detail=_BOTH_SETS), both.request(Totals, value), both.source
                )

    def parts(self, unit: Unit) -> Iterator[Floats]:
        if _is_checked(unit):
            yield accuracy.for_auc(unit.scan_of(TRAIN))

    def refine(self, analysis: Analysis, needs: Needs) -> None:
        for key, stored in analysis.job.records.stored.items():
            if key.detail == _BOTH_SETS and key.kind == keys.TOTALS and (count := int(stored.record["entries"].sum())):
                raise DataError(
                    f"{count:,} entries of {key.sample!r} pass both `split.test` and `split.train`. The test set must "
                    "hold none that was trained on."
                )

    def of_unit(self, unit: Unit) -> Mapping[str, Any]:
        return {"overtraining": overtraining_of(unit)}
