"""The results of one classifier of several classes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.plain import INLINE
from heppr.analysis.unit import Unit, answer
from heppr.columns import Booleans, Floats
from heppr.config import Classifier
from heppr.errors import DataError
from heppr.metrics import multiclass
from heppr.metrics.confusion import cohen_kappa, divide, matthews
from heppr.metrics.intervals import ONE_SIGMA, Estimate, Side, jackknife_sigma, logit_interval, ratio_interval
from heppr.metrics.names import METRICS, read_kappa
from heppr.store import keys
from heppr.store.keys import AxisKey, Key, Score
from heppr.store.processes import Process
from heppr.studies.comparison import blocked
from heppr.studies.gather import unit_results

_AVERAGED = ("precision", "recall", "f1")
_AVERAGES: tuple[multiclass.Average, ...] = ("macro", "micro", "weighted")


@dataclass(frozen=True, kw_only=True)
class Read(Estimate):
    """An estimate, and how it reads in words."""

    reading: str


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
    return [unit for score, unit in analysis.units.items() if score[:2] == (role, classifier)]


@answer
def _lowest_scores(analysis: Analysis) -> dict[Score, bool]:
    scores = [each.score for each in analysis.job.judgements if each.score.role == "class"]
    records = analysis.job.records
    return {
        each: bool((records[Key.of_axis(keys.BINS, AxisKey(each, analysis.region))]["highest"] < 0).any())
        for each in scores
    }


def negative_scores(analysis: Analysis, classifier: str) -> list[str]:
    """Return the classes whose scores go below 0, as logits do, which leaves p_i/(p_i + p_j) without meaning."""
    return [score.signal for score, below in _lowest_scores(analysis).items() if below and score.name == classifier]


@answer
def classifiers_of(analysis: Analysis) -> dict[str, Multiclass]:
    """Return each classifier's results. The classes' own scores are a classifier without a name."""
    return {each.name: _multiclass(analysis, each) for each in analysis.config.all_classifiers}


def multiclass_of(analysis: Analysis) -> Multiclass | None:
    """Return the results of the only classifier, or of the first."""
    return next(iter(classifiers_of(analysis).values()), None)


def _multiclass(analysis: Analysis, classifier: Classifier) -> Multiclass:
    cells, names = _Cells(analysis, classifier), [process.name for process in analysis.processes]
    weights, units = cells.weights, {unit.score.signal: unit for unit in _units(analysis, "class", classifier.name)}
    matrix, right, (rows, columns) = weights[:-1, :-1], np.eye(len(weights), dtype=bool), np.indices(weights.shape)
    true, predicted = weights[:-1].sum(axis=1), matrix.sum(axis=0)
    kappa = cells.estimate(cohen_kappa, "kappa")
    overall = {
        "accuracy": cells.share(right, np.ones_like(right)),
        "balanced_accuracy": cells.average("recall", "macro", np.flatnonzero(true).tolist()),
        "mcc": cells.estimate(matthews, "mcc"),
        "kappa": Read(**vars(kappa), reading=read_kappa(kappa.value)),
        **_mean_aucs(list(units.values())),
    }
    per_class = {}
    for position, name in enumerate(names):
        own = {
            "signal_efficiency": cells.share(columns == position, rows == position),
            "purity": cells.share(rows == position, columns == position),
            "f1": cells.average("f1", "macro", [position])
            if true[position] or predicted[position]
            else Estimate(np.nan),
        }
        studies = unit_results(units[name]) if name in units else {}
        per_class[name] = ClassResult(own, own["signal_efficiency"], own["purity"], studies)
    chosen = analysis.config.metrics.average_over
    # As in scikit-learn, a class that is neither there nor predicted has no say in an average.
    over = [at for at, name in enumerate(names) if (name in chosen if chosen else true[at] or predicted[at])]
    averages: dict[str, dict[str, Estimate]] = {
        kind: {name: cells.average(name, kind, over) for name in _AVERAGED} for kind in _AVERAGES
    }
    pairs = [Pair(*unit.score[2:], unit_results(unit)) for unit in _units(analysis, "pair", classifier.name)]
    shares = divide(matrix, true[:, None]), divide(matrix, predicted)
    unassigned = weights[:-1, -1]
    return Multiclass(
        names, matrix, *shares, unassigned, chosen or names, overall, averages, per_class, pairs, analysis, classifier
    )


class _Cells:
    """Σw and Σw², with one more column for entries without a prediction, and an empty row to keep it square."""

    def __init__(self, analysis: Analysis, classifier: Classifier) -> None:
        axis, classes = AxisKey(Score("prediction", classifier.name), analysis.region), analysis.processes
        bins, count = analysis.store.bins(axis), len(classes)
        real = bins[: bins.real]
        if len(strays := np.setdiff1d([real.lowest, real.highest], np.arange(count))):
            raise DataError(
                f"The prediction '{classifier.prediction}' takes the value {strays[-1]:g}, but must be a "
                f"class's position in the list, from 0 to {count - 1}."
            )
        columns = np.nan_to_num(bins.lowest, nan=count).astype(int)
        self.weights, self.squares = np.zeros((2, count + 1, count + 1))
        filled = [analysis.store.counts([process], axis) for process in classes]
        present = sum(bool(counts.squares.any()) for counts in filled)
        for row, (process, counts) in enumerate(zip(classes, filled, strict=True)):
            if not analysis.region and (counts.squares.any() or present < 2):
                analysis.require_weight([process], axis, f"the class {process.name!r}")
            self.weights[row, columns], self.squares[row, columns] = counts.weights, counts.squares

    def estimate(self, function: Callable[[Floats], Floats], name: str) -> Estimate:
        """Propagate the cells' Σw² through a function of matrices, varying one row's cells in each call."""
        weights = self.weights
        value, variance, columns = float(function(weights)), 0.0, np.arange(len(weights))
        for row in range(len(weights) - 1):
            varied = np.repeat(weights[:, :, None], len(weights), axis=2)
            varied[row, columns, columns] += 1e-4 * np.sqrt(self.squares[row])
            variance += np.square(1e4 * (function(varied) - value)).sum()
        return Estimate.symmetric(value, variance**0.5, METRICS[name].bounds)

    def share(self, chosen: Booleans, among: Booleans) -> Estimate:
        """Return the share that some cells have of others, with the interval of an efficiency."""
        weights, squares = self.weights, self.squares
        unseen = np.array(squares[among].sum() / weights[among].sum() if weights[among].sum() > 0 else np.nan)
        sides = [Side(weights[each].sum(), squares[each].sum(), unseen) for each in (chosen & among, ~chosen & among)]
        whole = sides[0].weight + sides[1].weight
        low, high = ratio_interval(sides[0], sides[1], ONE_SIGMA)
        return Estimate(float(sides[0].weight / whole), float(low), float(high)) if whole else Estimate(np.nan)

    def average(self, name: str, average: multiclass.Average, over: list[int]) -> Estimate:
        """Return a metric's average over some classes."""

        def function(matrix: Floats) -> Floats:
            return multiclass.averaged(multiclass.one_against_rest(matrix), attrgetter(name), average, over)

        return self.estimate(function, name) if over else Estimate(np.nan)


@answer
def jackknifed_aucs(unit: Unit) -> list[tuple[float, Floats]]:
    """Return a class's AUC with its replicas: against the rest, and then against each other class."""
    return [(each.scan.auc, blocked(each).auc_replicas) for each in (unit, *(unit.by_background.values() or [unit]))]


def _mean_aucs(units: list[Unit]) -> dict[str, Estimate]:
    """The AUCs share their entries, so the interval of their mean comes from the jackknife."""
    found = [jackknifed_aucs(unit) for unit in units]
    means = dict.fromkeys(("auc_ovr", "auc_ovo"), Estimate(np.nan))
    for name, part in zip(means, (slice(1), slice(1, None)), strict=True) if units else ():
        values, replicas = zip(*(each for own in found for each in own[part]), strict=True)
        value = float(np.mean(values))
        means[name] = Estimate(
            value, *logit_interval(value, float(jackknife_sigma(np.mean(replicas, axis=0))), ONE_SIGMA)
        )
    return means
