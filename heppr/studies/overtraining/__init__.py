"""Is it overtrained? The training set against the test set."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from types import MappingProxyType
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice
from heppr.analysis.plan import Plan
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.errors import DataError
from heppr.fill.fine import Fine
from heppr.fill.totals import Totals
from heppr.metrics import accuracy
from heppr.results.class_scores import require_scores
from heppr.results.folds import has_folds
from heppr.store import keys
from heppr.store.keys import TRAIN, Key
from heppr.studies.overtraining.results import (
    is_checked,
    overtraining_of,
)
from heppr.studies.study import Study

_BOTH_SETS = "in both sets"


class OvertrainingStudy(Study):
    """The Kolmogorov-Smirnov tests and the gap in AUC."""

    question = "Is it overtrained?"
    unit_attributes = MappingProxyType({"overtraining": overtraining_of})

    def request(self, plan: Plan) -> None:
        if any(sample.train for sample in plan.config.all_samples):
            require_scores(plan.config, "train")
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
        if is_checked(unit):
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

    def unit_notices(self, unit: Unit) -> Iterator[Notice]:
        if (found := overtraining_of(unit)) and found.is_copy:
            cause = (
                "its folds give each entry the same score. Give each fold's own score"
                if has_folds(unit)
                else "its training set has the same scores as its test set, as a copy has. Give the entries that it "
                "was trained on or, after cross-validation, its `folds`"
            )
            yield Notice("train_is_test", f"{unit.title} is not tested for overtraining, since {cause}.")
