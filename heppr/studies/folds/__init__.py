"""Do the folds agree? Each fold of an out-of-fold score, and what the check of overtraining needs of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from math import isnan

from heppr.analysis.analysis import Analysis
from heppr.analysis.claims import claims_of
from heppr.analysis.formulas import Formulas, Value, class_score
from heppr.analysis.judgement import Judgement
from heppr.analysis.notices import Finding, Notice, listed
from heppr.analysis.plan import Plan, Selected
from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.expressions import Expression, conjunction, with_parts_replaced
from heppr.fill.fine import Fine
from heppr.fill.totals import Totals
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.columns import identity, shown
from heppr.report.rounding import round_estimate
from heppr.report.screen import only_named
from heppr.report.table import Column, Row, Table
from heppr.report.words import evidence_of, p_text, subject_text
from heppr.results.folds import BY_FOLD, PAIRED, RESELECTED, agreement_of, folds_of
from heppr.store import keys
from heppr.store.keys import TRAIN, Score
from heppr.studies import Answers, Study
from heppr.studies.folds.requests import ByFold, Paired


@dataclass(frozen=True)
class _Folded:
    """An out-of-fold score. For each entry, the check needs only one further model: that of the next fold.

    Attributes
    ----------
    index, count
        The expression for an entry's fold, and the number of folds.
    trained
        The score from the next fold's model, which trained on the entry.
    next_outputs
        For each output of a fold's model, that of the next fold's.
    """

    index: str
    count: int
    trained: Value
    next_outputs: dict[Expression, Expression]


def _folded(config: Config, judgement: Judgement, formulas: Formulas) -> _Folded | None:
    """Describe the folds of a discriminant, or of a class's score. None if it has none."""
    item = judgement.item
    if folds := item.folds:
        outputs = [formulas.formula_of(item, text) for text in folds.scores]
        next_outputs = dict(zip(outputs, outputs[1:] + outputs[:1], strict=True))
        return _Folded(folds.index, len(outputs), partial(Formulas.score, item=item, shift=1), next_outputs)
    for classifier in config.classifiers:
        if classifier.name == judgement.score.name and judgement.score.role == "class" and (own := classifier.folds):
            moved = own.model_copy(update={"scores": own.scores[1:] + own.scores[:1]})
            following = classifier.model_copy(update={"folds": moved})
            trained = partial(class_score, classifier=following, name=judgement.score.signal)
            pairs = zip(own.scores, moved.scores, strict=True)
            next_outputs = {formulas(fold[name]): formulas(after[name]) for fold, after in pairs for name in fold}
            return _Folded(own.index, len(own.scores), trained, next_outputs)
    return None


def _in_training(selected: Selected, folded: _Folded) -> Fine:
    """Ask for the training score, with the entries that would be selected if the cut and weight read it too.

    A cut on the out-of-fold score keeps its upward fluctuations, which the other models do not share. So each of the
    two scores must select its own entries, or they differ without any overtraining. Blind entries stay hidden.
    """
    cut, weight = (
        None if part is None else with_parts_replaced(part, folded.next_outputs)
        for part in (replace(selected, not_hidden=None).cut, selected.weight)
    )
    fine = selected.request(Fine, folded.trained)
    return replace(fine, cut=conjunction(cut, selected.not_hidden), weight=weight)


def _selecting(plan: Plan) -> Iterator[tuple[Score, str]]:
    """Yield each out-of-fold score and region in which some sample's cut or weight reads that score's models."""
    for judgement, selected, _ in plan.judged():
        if folded := _folded(plan.config, judgement, selected.formulas):
            training = _in_training(selected, folded)
            if (training.cut, training.weight) != (selected.cut, selected.weight):
                yield judgement.score, selected.region


def _request(plan: Plan) -> None:
    selecting = set(_selecting(plan))
    for judgement, selected, axis in plan.judged():
        if not (folded := _folded(plan.config, judgement, selected.formulas)):
            continue
        score, source, index = judgement.score, selected.source, selected.formulas(folded.index)
        by_fold = selected.request(ByFold, judgement.value, index=index, folds=folded.count)
        plan.add(selected.key(BY_FOLD, score), by_fold, source, axis)
        fine = _in_training(selected, folded)
        plan.add(selected.key(keys.FINE, score)._replace(variant=TRAIN), fine, source, axis)
        paired = by_fold.like(Paired, index=index, folds=folded.count, trained=fine.value, identity=selected.identity)
        plan.add(selected.key(PAIRED, score), paired, source, axis)
        if (score, selected.region) in selecting:
            reselected = replace(paired, cut=fine.cut, weight=fine.weight)
            plan.add(selected.key(PAIRED, score, RESELECTED), reselected, source, axis)
    for sample in plan.config.all_samples:
        # The store scales a training set by its totals, which here are those of the same entries.
        training = replace(plan.selected(sample), variant=TRAIN)
        for score, value in plan.counted[sample.name].items():
            plan.add(training.key(keys.TOTALS, score, keys.SELECTED), training.request(Totals, value), training.source)


def _unit_notices(unit: Unit) -> Iterator[Notice]:
    if empty := [str(at) for at, fold in enumerate(folds_of(unit) or ()) if isnan(fold.auc.value)]:
        yield Notice(
            "empty_fold",
            f"{unit.title} has no signal or no background in fold {listed(empty)}, so there is no AUC of that "
            "fold and no check of overtraining. Check the folds' index against the cuts.",
        )


def _findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each score's lowest and highest fold."""
    claims = claims_of(analysis.job, _p_values)
    for unit in analysis.shown:
        folds = folds_of(unit)
        if not folds or isnan(p_value := agreement_of(folds)):
            continue
        ordered = sorted(folds, key=lambda fold: fold.auc.value)
        low, high = (round_estimate(fold.auc).text() for fold in (ordered[0], ordered[-1]))
        differ = claims.is_significant(p_value)
        verdict = "differ" if differ else "do not differ significantly"
        yield Finding(
            f"The {len(folds)} folds of {subject_text(unit)} {verdict}: "
            f"their AUCs go from {low} to {high} ({p_text(p_value, claims, P_VALUE_FLOOR)}).",
            1 if differ else 3,
            evidence=evidence_of(unit, "folds"),
        )


def _p_values(analysis: Analysis) -> list[float]:
    return [agreement_of(folds) for unit in analysis.shown if (folds := folds_of(unit))]


def _tables(analysis: Analysis) -> list[Table]:
    """Return each fold's AUC."""
    rows: list[Row] = []
    for cells, unit in shown(analysis):
        if folds := folds_of(unit):
            cells |= {"p_value": agreement_of(folds)}
            rows += [cells | {"fold": at, "auc": fold.auc} for at, fold in enumerate(folds)]
    meaning = "p-value: the χ² test of all folds having one AUC."
    columns = [
        *identity(analysis),
        Column("p_value", "p-value", "of equal folds", meaning, repeats=True, floor=P_VALUE_FLOOR),
        Column("fold", "Fold"),
        Column.of("auc"),
    ]
    return [Table("folds", "Folds", columns, rows, ["Each fold is judged by the score that never trained on it."])]


STUDY = Study(
    question="Do the folds agree?",
    is_asked=lambda config: config.uses_folds and not config.lacks_background,
    request=_request,
    of_unit=Answers(results=lambda unit: {"folds": folds_of(unit)}, notices=_unit_notices),
    of_region=Answers(
        findings=_findings,
        tables=_tables,
        sections=lambda analysis, by_name: only_named(by_name, "folds"),
    ),
)
