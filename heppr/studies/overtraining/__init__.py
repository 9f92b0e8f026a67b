"""Is it overtrained? The training set against the test set."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from heppr.analysis.analysis import Analysis
from heppr.analysis.formulas import require_scores
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice
from heppr.analysis.plan import Plan
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.errors import DataError
from heppr.fill.fine import Fine
from heppr.fill.totals import Totals
from heppr.metrics import accuracy
from heppr.report.checks import copy_notice
from heppr.results.folds import has_folds
from heppr.store import keys
from heppr.store.keys import TRAIN, Key
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.overtraining import findings, tables
from heppr.studies.overtraining.results import (
    is_checked,
    overtraining_of,
)

_BOTH_SETS = "in both sets"


def _request(plan: Plan) -> None:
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
            plan.add(Key(keys.TOTALS, sample.name, score, detail=_BOTH_SETS), both.request(Totals, value), both.source)


def _required_splits(unit: Unit) -> Iterator[Floats]:
    if is_checked(unit):
        yield accuracy.for_auc(unit.scan_of(TRAIN))


def _refine(analysis: Analysis, needs: Needs) -> None:
    for key, stored in analysis.job.records.stored.items():
        if key.detail == _BOTH_SETS and key.kind == keys.TOTALS and (count := int(stored.record["entries"].sum())):
            raise DataError(
                f"{count:,} entries of {key.sample!r} pass both `split.test` and `split.train`. The test set must "
                "hold none that was trained on."
            )


def _unit_notices(unit: Unit) -> Iterator[Notice]:
    if (found := overtraining_of(unit)) and found.is_copy:
        yield copy_notice(unit.title, found, has_folds=has_folds(unit))


def _figures() -> Figures:
    from heppr.studies.overtraining import figures

    return Figures(kinds=figures.kinds, of_unit=figures.unit_sheets)


STUDY = Study(
    question="Is it overtrained?",
    is_asked=lambda config: (config.has_training_set or config.uses_folds) and not config.lacks_background,
    request=_request,
    passes=Passes(required_splits=_required_splits, refine=_refine),
    of_unit=Answers(results=lambda unit: {"overtraining": overtraining_of(unit)}, notices=_unit_notices),
    of_region=Answers(findings=findings.findings, tables=tables.tables, sections=tables.sections),
    figures=_figures,
)
