"""Several classes: the confusion matrix of the predictions, and the curves of the scores."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from itertools import permutations
from operator import attrgetter

import numpy as np

from heppr.analysis import keys
from heppr.analysis.performance import Performance
from heppr.analysis.samples import Process, Samples
from heppr.columns import Booleans, Floats
from heppr.errors import DataError
from heppr.metrics import multiclass
from heppr.metrics.confusion import cohen_kappa, matthews
from heppr.metrics.intervals import (
    ONE_SIGMA,
    Estimate,
    Side,
    jackknife_sigma,
    logit_interval,
    ratio_interval,
)
from heppr.metrics.names import METRICS

_AVERAGED = ("precision", "recall", "f1")


class Multiclass:
    """The results of a `classes` configuration."""

    def __init__(self, samples: Samples, classes: tuple[Process, ...]) -> None:
        self.samples, self.classes = samples, classes
        self.has_scores = all(process.samples[0].score for process in classes)

    @cached_property
    def _cells(self) -> tuple[Floats, Floats]:
        """Σw and Σw², with one more column for entries without a prediction, and an empty row to keep it square."""
        bins, count = self.samples.histograms.bins[keys.PREDICTION], len(self.classes)
        real = bins[: bins.real]
        strays = np.setdiff1d([real.lowest, real.highest], np.arange(count))
        if len(strays):
            raise DataError(
                f"The prediction '{self.samples.config.prediction}' takes the value {strays[-1]:g}, but must be a "
                f"class's position in the list, from 0 to {count - 1}."
            )
        columns = np.nan_to_num(bins.lowest, nan=count).astype(int)
        weights, squares = np.zeros((2, count + 1, count + 1))
        for row, process in enumerate(self.classes):
            self.samples.require_weight([process], keys.PREDICTION, f"the class {process.name!r}")
            counts = self.samples.counts([process], keys.PREDICTION)
            weights[row, columns], squares[row, columns] = counts.weights, counts.squares
        return weights, squares

    @property
    def matrix(self) -> Floats:
        """The weighted confusion matrix. Rows are the true classes."""
        return self._cells[0][:-1, :-1]

    @property
    def unassigned(self) -> Floats:
        """Each class's weight without a prediction, since it is NaN. That counts as wrong."""
        return self._cells[0][:-1, -1]

    @property
    def efficiencies(self) -> Floats:
        """The matrix over the weight of each true class."""
        return self.matrix / self._cells[0][:-1].sum(axis=1, keepdims=True)

    @property
    def purities(self) -> Floats:
        """The matrix over the weight of each predicted class."""
        predicted = self.matrix.sum(axis=0)
        return self.matrix / np.where(predicted == 0, np.nan, predicted)

    def _estimate(self, function: Callable[[Floats], Floats], name: str) -> Estimate:
        """Propagate the cells' Σw² through a function of matrices, varying one row's cells in each call."""
        weights, squares = self._cells
        value, variance, columns = float(function(weights)), 0.0, np.arange(len(weights))
        for row in range(len(self.classes)):
            varied = np.repeat(weights[:, :, None], len(weights), axis=2)
            varied[row, columns, columns] += 1e-4 * np.sqrt(squares[row])
            variance += np.square(1e4 * (function(varied) - value)).sum()
        return Estimate.symmetric(value, variance**0.5, METRICS[name].bounds)

    def _share(self, chosen: Booleans, among: Booleans) -> Estimate:
        """Return the share that some cells have of others, with the interval of an efficiency."""
        weights, squares = self._cells
        unseen = np.array(squares[among].sum() / weights[among].sum() if weights[among].sum() > 0 else np.nan)
        sides = [Side(weights[each].sum(), squares[each].sum(), unseen) for each in (chosen & among, ~chosen & among)]
        whole = sides[0].weight + sides[1].weight
        low, high = ratio_interval(sides[0], sides[1], ONE_SIGMA)
        return Estimate(float(sides[0].weight / whole), float(low), float(high)) if whole else Estimate(np.nan)

    def _average(self, name: str, average: multiclass.Average, over: list[int]) -> Estimate:
        def function(matrix: Floats) -> Floats:
            return multiclass.averaged(multiclass.one_against_rest(matrix), attrgetter(name), average, over)

        return self._estimate(function, name)

    @cached_property
    def overall(self) -> dict[str, Estimate]:
        """Accuracy, balanced accuracy, MCC and kappa, and with scores `auc_ovr` and `auc_ovo`."""
        right = np.eye(len(self.classes) + 1, dtype=bool)
        found = {
            "accuracy": self._share(right, np.ones_like(right)),
            "balanced_accuracy": self._average("recall", "macro", list(range(len(self.classes)))),
            "mcc": self._estimate(matthews, "mcc"),
            "kappa": self._estimate(cohen_kappa, "kappa"),
        }
        if self.has_scores:
            found["auc_ovr"] = _mean_auc(list(self.one_against_rest.values()))
            found["auc_ovo"] = _mean_auc(self.one_against_one)
        return found

    @cached_property
    def per_class(self) -> dict[str, dict[str, Estimate]]:
        """Each class's `signal_efficiency`, `purity` and `f1`, and with scores its `auc` and `average_precision`."""
        rows, columns = np.indices(self._cells[0].shape)
        found = {}
        for position, process in enumerate(self.classes):
            found[process.name] = {
                "signal_efficiency": self._share(columns == position, rows == position),
                "purity": self._share(rows == position, columns == position),
                "f1": self._average("f1", "macro", [position]),
            }
            if self.has_scores:
                scan = self.one_against_rest[process.name].scan
                found[process.name] |= {name: scan.estimate(name) for name in ("auc", "average_precision")}
        return found

    @cached_property
    def averages(self) -> dict[str, dict[str, Estimate]]:
        """The macro, micro and weighted precision, recall and F1, over `metrics.average_over` or all classes."""
        chosen = self.samples.config.metrics.average_over
        over = [position for position, process in enumerate(self.classes) if not chosen or process.name in chosen]
        kinds: tuple[multiclass.Average, ...] = ("macro", "micro", "weighted")
        return {kind: {name: self._average(name, kind, over) for name in _AVERAGED} for kind in kinds}

    @cached_property
    def one_against_rest(self) -> dict[str, Performance]:
        """Each class's score as it is, against all other classes."""
        judged = partial(Performance, self.samples)
        return {
            own.name: judged(
                keys.class_score(own.name), (own,), tuple(each for each in self.classes if each is not own)
            )
            for own in (self.classes if self.has_scores else ())
        }

    @property
    def one_against_one(self) -> list[Performance]:
        """Each class's score as it is, against each other class. They are not kept, since they are many."""
        pairs = permutations(self.classes if self.has_scores else (), 2)
        return [Performance(self.samples, keys.class_score(own.name), (own,), (other,)) for own, other in pairs]

    @property
    def negative_scores(self) -> list[str]:
        """The classes whose scores go below 0, as logits do, which leaves p_i/(p_i + p_j) without meaning."""
        bins = {name: self.samples.histograms.bins[each.score] for name, each in self.one_against_rest.items()}
        return [name for name, each in bins.items() if (each.highest < 0).any()]

    @cached_property
    def pairs(self) -> dict[tuple[str, str], Performance]:
        """By signal and background class: p_i/(p_i + p_j), with the working points. Negative scores give none."""
        found = {}
        for own, other in permutations(self.classes if self.has_scores and not self.negative_scores else (), 2):
            requests = tuple(
                each for each in self.samples.config.working_points if each.background in (None, other.name)
            )
            score = keys.pair_score(own.name, other.name)
            found[own.name, other.name] = Performance(self.samples, score, (own,), (other,), requests)
        return found


def _mean_auc(performances: list[Performance]) -> Estimate:
    """The AUCs share their entries, so the interval of their mean comes from the jackknife."""
    values, replicas = [], []
    while performances:
        each = performances.pop()
        values.append(each.scan.auc)
        replicas.append(each.blocked.auc_replicas)
    value = float(np.mean(values))
    return Estimate(value, *logit_interval(value, float(jackknife_sigma(np.mean(replicas, axis=0))), ONE_SIGMA))
