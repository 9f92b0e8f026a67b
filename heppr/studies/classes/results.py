"""The results of one classifier of several classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis, unit_results
from heppr.analysis.plain import INLINE
from heppr.analysis.unit import Unit
from heppr.binning.counts import effective_entries
from heppr.columns import Floats
from heppr.config import Classifier
from heppr.metrics import multiclass
from heppr.metrics.accuracy import AUC_TOLERANCE
from heppr.metrics.confusion import cohen_kappa, divide, matthews
from heppr.metrics.intervals import ONE_SIGMA, Estimate, WordedEstimate, logit_interval
from heppr.metrics.jackknife import BLOCKS, Jackknifed, Tested
from heppr.metrics.names import TOO_FEW, read_kappa
from heppr.metrics.tails import FEW
from heppr.remember import cached, cached_property
from heppr.results.checks import Differences
from heppr.results.comparison import blocked
from heppr.store.keys import AxisKey, Score
from heppr.store.processes import Process
from heppr.studies.classes.cells import Cells, accuracy, averaged
from heppr.studies.classes.versus import AccuracyVersus, accuracy_versus

_AUC_SLACK = 2 * AUC_TOLERANCE  # what the bins of two classifiers can do to a difference
_ROUNDING = 0.01
_AVERAGED = ("precision", "recall", "f1")
_AVERAGES: tuple[multiclass.Average, ...] = ("macro", "micro", "weighted")

AUC_TITLES = {"auc_ovr": "AUC, one against the rest", "auc_ovo": "AUC, one against one"}
COMPARED_TITLES = {"accuracy": "Accuracy", "balanced_accuracy": "Balanced accuracy", **AUC_TITLES}
"""The overall metrics in which classifiers are compared, with their titles."""


@dataclass(frozen=True)
class ClassResult:
    """One class against the rest, with what other studies say of its score."""

    metrics: dict[str, Estimate] = field(metadata=INLINE)
    recall: Estimate
    precision: Estimate
    studies: dict[str, Any] = field(metadata=INLINE)


@dataclass(frozen=True)
class Pair:
    """One class against another, by p_i/(p_i + p_j)."""

    signal: str
    background: str
    studies: dict[str, Any] = field(metadata=INLINE)


@dataclass(frozen=True)
class ClassifierComparison(Differences):
    """A classifier's values minus the reference's, on the same events. Each class and pair has its own comparison."""

    accuracy_difference: Tested
    balanced_accuracy_difference: Tested
    auc_ovr_difference: Tested
    auc_ovo_difference: Tested


@dataclass(frozen=True, eq=False)
class Multiclass:
    """What a classifier does. The rows of the matrices are the true classes.

    Attributes
    ----------
    unassigned
        Each class's weight without a prediction, since it is NaN. That counts as wrong.
    overall
        Accuracy, balanced accuracy, MCC, kappa, `auc_ovr` and `auc_ovo`.
    averages
        The macro, micro and weighted precision, recall and F1, over `average_over`.
    comparison
        With the `reference`, unless there is none or it is that itself.
    versus
        The accuracy and each class's efficiency in bins of each ``versus`` variable.
    """

    classes: list[str]
    confusion_matrix: Floats
    confusion_matrix_by_true: Floats
    confusion_matrix_by_predicted: Floats
    unassigned: Floats
    average_over: Sequence[str]
    overall: dict[str, Estimate] = field(metadata=INLINE)
    averages: dict[str, dict[str, Estimate]] = field(metadata=INLINE)
    per_class: dict[str, ClassResult]
    pairs: list[Pair]
    comparison: ClassifierComparison | None
    versus: dict[str, AccuracyVersus]
    analysis: Analysis = field(repr=False)
    classifier: Classifier = field(repr=False)

    @property
    def processes(self) -> tuple[Process, ...]:
        """The classes."""
        return self.analysis.processes

    @cached_property
    def class_units(self) -> dict[str, Unit]:
        """Each class's score as it is, against all other classes."""
        return {unit.score.signal: unit for unit in _units(self.analysis, "class", self.classifier.name)}

    @cached_property
    def pair_units(self) -> dict[tuple[str, str], Unit]:
        """By signal and background class."""
        units = _units(self.analysis, "pair", self.classifier.name)
        return {(unit.score.signal, unit.score.background): unit for unit in units}


def _units(analysis: Analysis, role: str, classifier: str) -> list[Unit]:
    return [unit for score, unit in analysis.units.items() if (score.role, score.name) == (role, classifier)]


@cached
def _score_ranges(analysis: Analysis) -> dict[Score, tuple[float, float]]:
    """Return for each class's score a range that holds 0 and 1, and beyond them only what the entries surely reach."""
    ranges = {}
    for judgement in analysis.job.judgements:
        if judgement.score.role == "class":
            bins = analysis.store.bins(AxisKey(judgement.score, analysis.region))
            real = bins[: bins.real]
            ranges[judgement.score] = real.highest.min(initial=0), real.lowest.max(initial=1)
    return ranges


def negative_scores(analysis: Analysis, classifier: str) -> list[str]:
    """Return the classes whose scores go below 0, as logits do, which leaves p_i/(p_i + p_j) without meaning."""
    return [score.signal for score, (low, _) in _score_ranges(analysis).items() if score.name == classifier and low < 0]


def scores_above_one(analysis: Analysis, classifier: str) -> list[str]:
    """Return the classes whose scores go above 1, by more than the rounding of a probability."""
    ranges = _score_ranges(analysis).items()
    return [score.signal for score, (_, high) in ranges if score.name == classifier and high > 1 + _ROUNDING]


@cached
def classifiers_of(analysis: Analysis) -> dict[str, Multiclass]:
    """Return each classifier's results. The classes' own scores are a classifier without a name."""
    return {classifier.name: _multiclass(analysis, classifier) for classifier in analysis.config.all_classifiers}


def multiclass_of(analysis: Analysis) -> Multiclass | None:
    """Return the results of the only classifier, or of the first."""
    return next(iter(classifiers_of(analysis).values()), None)


def _multiclass(analysis: Analysis, classifier: Classifier) -> Multiclass:
    cells, names = Cells(analysis, classifier), [process.name for process in analysis.processes]
    weights, units = cells.weights, {unit.score.signal: unit for unit in _units(analysis, "class", classifier.name)}
    matrix, right, (rows, columns) = weights[:-1, :-1], np.eye(len(weights), dtype=bool), np.indices(weights.shape)
    true, predicted = weights[:-1].sum(axis=1), matrix.sum(axis=0)
    kappa = cells.estimate(cohen_kappa, "kappa")
    is_small = bool(((true > 0) & (effective_entries(true, cells.squares[:-1].sum(axis=1)) < FEW)).any())
    overall = {
        "accuracy": cells.share(right, np.ones_like(right)),
        "balanced_accuracy": cells.average("recall", "macro", np.flatnonzero(true).tolist()),
        "mcc": cells.estimate(matthews, "mcc"),
        "kappa": WordedEstimate(**vars(kappa), reading=TOO_FEW if is_small else read_kappa(kappa.value)),
    }
    for name, area in _mean_aucs(list(units.values())).items():
        overall[name] = Estimate(area.value, *logit_interval(area.value, float(area.sigma), ONE_SIGMA))
    per_class = {}
    undefined = dict.fromkeys(("auc", "average_precision") if classifier.has_scores else (), Estimate(np.nan))
    for position, name in enumerate(names):
        own = {
            "signal_efficiency": cells.share(columns == position, rows == position),
            "purity": cells.share(rows == position, columns == position),
            "f1": cells.average("f1", "macro", [position] if true[position] or predicted[position] else []),
        }
        studies = unit_results(units[name]) if name in units else undefined
        per_class[name] = ClassResult(own, own["signal_efficiency"], own["purity"], studies)
    chosen = analysis.config.metrics.average_over
    # As in scikit-learn, a class that is neither there nor predicted has no say in an average.
    over = [at for at, name in enumerate(names) if (name in chosen if chosen else true[at] or predicted[at])]
    reference = next((rival for rival in analysis.config.classifiers if rival.name == analysis.config.reference), None)
    reference = None if reference == classifier else reference
    return Multiclass(
        classes=names,
        confusion_matrix=matrix,
        confusion_matrix_by_true=divide(matrix, true[:, None]),
        confusion_matrix_by_predicted=divide(matrix, predicted),
        unassigned=weights[:-1, -1],
        average_over=chosen or names,
        overall=overall,
        averages={kind: {name: cells.average(name, kind, over) for name in _AVERAGED} for kind in _AVERAGES},
        per_class=per_class,
        pairs=[
            Pair(unit.score.signal, unit.score.background, unit_results(unit))
            for unit in _units(analysis, "pair", classifier.name)
        ],
        comparison=_compared(analysis, cells, classifier, reference) if reference else None,
        versus=accuracy_versus(analysis, classifier, reference),
        analysis=analysis,
        classifier=classifier,
    )


def _compared(analysis: Analysis, cells: Cells, classifier: Classifier, reference: Classifier) -> ClassifierComparison:
    theirs = Cells(analysis, reference)
    present = np.flatnonzero(cells.weights.sum(axis=1)).tolist()
    units = [_units(analysis, "class", rival.name) for rival in (classifier, reference)]
    own, other = map(_mean_aucs, units)
    is_small = any(min(unit.scan.signal.effective for unit in one) < FEW for one in units if one)
    areas = [own[name].minus(other[name], is_small=is_small, slack=_AUC_SLACK) for name in own]
    return ClassifierComparison(
        reference.name,
        cells.minus(theirs, accuracy),
        cells.minus(theirs, partial(averaged, name="recall", average="macro", over=present)),
        *areas,
    )


@cached
def jackknifed_aucs(unit: Unit) -> list[Jackknifed]:
    """Return a class's AUC against the rest, and then against each other class."""
    return [blocked(part).auc for part in (unit, *(unit.by_background.values() or [unit]))]


def _mean_aucs(units: list[Unit]) -> dict[str, Jackknifed]:
    """Return both mean AUCs. The AUCs share their entries, so only the blocks of events give their error."""
    by_class = [jackknifed_aucs(unit) for unit in units]
    return {
        "auc_ovr": _mean([areas[0] for areas in by_class]),
        "auc_ovo": _mean([area for areas in by_class for area in areas[1:]]),
    }


def _mean(areas: list[Jackknifed]) -> Jackknifed:
    if not areas:
        return Jackknifed(np.nan, np.full(BLOCKS, np.nan))
    values, replicas = [area.value for area in areas], [area.replicas for area in areas]
    return Jackknifed(float(np.mean(values)), np.mean(replicas, axis=0))
