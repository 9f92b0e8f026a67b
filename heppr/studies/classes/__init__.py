"""Several classes: the confusion matrix of the predictions, and a unit for each class and each pair."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis, Processes
from heppr.analysis.blocks import request_blocks
from heppr.analysis.formulas import Formulas, class_score, given_score
from heppr.analysis.judgement import Judgement
from heppr.analysis.labels import score_label
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plan import AxisSpec, Plan
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.config import Classifier, Config, Discriminant
from heppr.errors import DataError
from heppr.expressions import Expression, binary, call
from heppr.fill.fine import Fine
from heppr.metrics import accuracy
from heppr.store import keys
from heppr.store.keys import AxisKey, Score
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.classes import findings, tables
from heppr.studies.classes.groups import classifier_groups_of, group_findings
from heppr.studies.classes.requests import request_predictions
from heppr.studies.classes.results import (
    classifiers_of,
    jackknifed_aucs,
    multiclass_of,
    negative_scores,
    scores_above_one,
)

_FEW_CLASSES = 4
_BLOCK_STEPS = 64  # each class is filled for each score, and only the error of the AUC is needed of it


def _pair_score(formulas: Formulas, classifier: Classifier, own: str, other: str) -> Expression:
    """Return p_own/(p_own + p_other)."""
    scores = {name: given_score(formulas, classifier, name) for name in sorted((own, other))}
    if classifier.softmax:
        # The other classes cancel. This form also holds where both probabilities would round to 0.
        return call("sigmoid", binary("-", scores[own], scores[other]))
    return binary("/", scores[own], binary("+", *scores.values()))


def _prediction(formulas: Formulas, classifier: Classifier, names: Sequence[str]) -> Expression:
    if classifier.prediction:
        return formulas(classifier.prediction)
    return call("argmax", *(given_score(formulas, classifier, name) for name in names))


def _refuse_possible_logits(analysis: Analysis, classifier: Classifier) -> None:
    """Refuse scores that are no probabilities. A logit alone ranks entries much worse than its softmax does."""
    if names := negative_scores(analysis, classifier.name):
        beyond = "below 0"
    elif len(analysis.config.classifiers) > 1 and (names := scores_above_one(analysis, classifier.name)):
        beyond = "above 1"
    else:
        return
    raise DataError(
        f"The scores of {listed(names)} in {classifier.name!r} go {beyond}, so they are not probabilities. If they are "
        "logits, give that classifier `softmax: true`. To judge them as they are, give it `softmax: false`."
    )


def _has_pairs(analysis: Analysis, classifier: str) -> bool:
    return not negative_scores(analysis, classifier)


def _judgements(config: Config, processes: Processes) -> Sequence[Judgement]:
    found, classes = [], processes.simulated
    compared = config.reference if len(config.classifiers) > 1 else None
    for classifier in (candidate for candidate in config.all_classifiers if candidate.has_scores):
        name = classifier.name
        item = Discriminant.model_construct(name=name, label=classifier.label, color=classifier.color)
        for own in classes:
            found.append(
                Judgement(
                    score=Score("class", name, own.name),
                    item=item,
                    value=partial(class_score, classifier=classifier, name=own.name),
                    signal=(own,),
                    background=tuple(other for other in classes if other is not own),
                    reference=Score("class", compared, own.name) if compared else None,
                )
            )
        found += [
            Judgement(
                score=Score("pair", name, own.name, other.name),
                item=item,
                value=partial(_pair_score, classifier=classifier, own=own.name, other=other.name),
                signal=(own,),
                background=(other,),
                points=tuple(point for point in config.working_points if point.discriminant in (None, name)),
                reference=Score("pair", compared, own.name, other.name) if compared else None,
                areas=False,
                focused=len(classes) > _FEW_CLASSES,
                is_meaningful=partial(_has_pairs, classifier=name),
            )
            for own in classes
            for other in classes
            if own is not other and config.against in (None, other.name)
        ]
    return found


def _request(plan: Plan) -> None:
    names = [sample.name for sample in plan.config.classes]
    for classifier in plan.config.all_classifiers:
        score, value = (
            Score("prediction", classifier.name),
            partial(_prediction, classifier=classifier, names=names),
        )
        for selected in plan.each(Processes(plan.config).simulated):
            axis = AxisKey(score, selected.region)
            plan.axes[axis] = AxisSpec(frozenset(), values=tuple(range(len(names))))
            plan.add(selected.key(keys.FINE, score), selected.request(Fine, value), selected.source, axis)
            plan.counted[selected.sample.name][score] = value
            request_predictions(plan, selected, score, value)
    for judgement in plan.judgements:
        if judgement.areas and not judgement.reference:
            request_blocks(plan, judgement, _BLOCK_STEPS)


def _required_splits(unit: Unit) -> Iterator[Floats]:
    for pair in unit.by_background.values():
        yield accuracy.for_auc(pair.scan)


def _refine(analysis: Analysis, needs: Needs) -> None:
    for classifier in analysis.config.classifiers:
        if classifier.softmax is None:
            _refuse_possible_logits(analysis, classifier)


def _precompute(unit: Unit) -> None:
    if unit.judgement.areas:
        # They go into the means of all classes, and are quickest to get while the unit's sums are at hand.
        jackknifed_aucs(unit)


def _region_results(analysis: Analysis) -> Mapping[str, Any]:
    if analysis.config.classifiers:
        return {"classifiers": classifiers_of(analysis), "groups": classifier_groups_of(analysis) or None}
    return {"multiclass": multiclass_of(analysis)}


def _region_notices(analysis: Analysis) -> Iterator[Notice]:
    for name, multiclass in classifiers_of(analysis).items():
        own = f" in {score_label(analysis.config, name)!r}" if name else ""
        if negative := negative_scores(analysis, name):
            yield Notice(
                "negative_scores",
                f"The scores of {listed(negative)}{own} go below 0, so there are no pair curves or working "
                "points on p_i/(p_i + p_j). If they are logits, their AUCs mislead too: give them under "
                "`classifiers`, with `softmax: true`. Remove sentinels with a cut.",
            )
        if share := np.sum(multiclass.unassigned):
            yield Notice("nan_scores", f"Entries of weight {share:g} have a NaN prediction{own}, and count as wrong.")


def _figures() -> Figures:
    from heppr.studies.classes import figures

    return Figures(kinds=figures.kinds, of_region=figures.sheets)


STUDY = Study(
    question="How well are the classes told apart?",
    is_asked=lambda config: bool(config.classes),
    judgements=_judgements,
    request=_request,
    passes=Passes(required_splits=_required_splits, precompute=_precompute, refine=_refine),
    of_region=Answers(
        results=_region_results,
        notices=_region_notices,
        findings=lambda analysis: [*group_findings(analysis), *findings.findings(analysis)],
        tables=tables.tables,
        sections=tables.sections,
    ),
    figures=_figures,
)
