"""Do the folds agree? Each fold of an out-of-fold score, and what the check of overtraining needs of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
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


def _folded(config: Config, judgement: Judgement) -> tuple[str, int, Value] | None:
    """Return the index and number of a score's folds, and the score of the next fold's model.

    One further model for each entry is all that the check needs, however many folds there are.
    """
    if folds := judgement.item.folds:
        return folds.index, len(folds.scores), partial(Formulas.score, item=judgement.item, shift=1)
    for classifier in config.classifiers:
        if classifier.name == judgement.score.name and judgement.score.role == "class" and (own := classifier.folds):
            moved = own.model_copy(update={"scores": own.scores[1:] + own.scores[:1]})
            following = classifier.model_copy(update={"folds": moved})
            return own.index, len(own.scores), partial(class_score, classifier=following, name=judgement.score.signal)
    return None


def _in_training(selected: Selected, judgement: Judgement) -> Selected:
    """Return the entries that would be selected if the score were that of a model which trained on them.

    A cut on the out-of-fold score keeps its upward fluctuations, which the other models do not share. So each of the
    two scores must select its own entries, or they differ without any overtraining.
    """
    if not judgement.item.folds:
        return selected
    return replace(selected, formulas=selected.formulas.in_training(judgement.item))


def _selecting(plan: Plan) -> Iterator[tuple[Score, str]]:
    """Yield each out-of-fold score and region in which some sample's cut or weight reads that score."""
    for judgement, selected, _ in plan.judged():
        training = _in_training(selected, judgement)
        if (training.cut, training.weight) != (selected.cut, selected.weight):
            yield judgement.score, selected.region


def _request(plan: Plan) -> None:
    selecting = set(_selecting(plan))
    for judgement, selected, axis in plan.judged():
        if not (folded := _folded(plan.config, judgement)):
            continue
        (index, count, trained), score, source = folded, judgement.score, selected.source
        by_fold = selected.request(ByFold, judgement.value, index=selected.formulas(index), folds=count)
        plan.add(selected.key(BY_FOLD, score), by_fold, source, axis)
        fine = _in_training(selected, judgement).request(Fine, trained)
        plan.add(selected.key(keys.FINE, score)._replace(variant=TRAIN), fine, source, axis)
        paired = by_fold.like(Paired, index=by_fold.index, folds=count, trained=fine.value, identity=selected.identity)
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
