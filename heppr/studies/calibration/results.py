"""The calibration of one score, and the losses of a classifier of several classes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.metrics.calibration_error import CalibrationError, ClassInBins, calibration_error, observed_shares, points_of
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.jackknife import Jackknifed, left_out
from heppr.remember import cached
from heppr.store.keys import Key, Score
from heppr.store.processes import Process
from heppr.studies.calibration.requests import EDGES, PROBABILITIES, is_probability

_WEIGHT, _SQUARED_ERROR, _LOG_LOSS = range(3)
_SUMS_TO_ONE = 1e-3


@dataclass(frozen=True, eq=False)
class Calibration:
    """How well a score gives the probability of being signal.

    Attributes
    ----------
    mix, signal_share
        How the classes are weighted, and the signal's share of all weight that this gives. Nothing holds for another.
    predicted, observed
        In each bin, the mean probability and the signal's share. NaN where the weights do not sum to more than 0.
    """

    mix: Literal["weighted", "equal"]
    signal_share: float
    edges: Floats
    predicted: Floats
    observed: Band
    brier: Estimate
    log_loss: Estimate
    ece: CalibrationError


@dataclass(frozen=True)
class Losses:
    """The Brier score and the log loss of all classes together, as scikit-learn has them."""

    mix: Literal["weighted", "equal"]
    brier: Estimate
    log_loss: Estimate


@dataclass(frozen=True, eq=False)
class _Class:
    """The processes of one class, and the factor that the mix gives its weights."""

    processes: Sequence[Process]
    factor: Jackknifed

    def summed(self, analysis: Analysis, score: Score, name: str, power: int = 1) -> Floats:
        """Return one array of its records, in its share of the mix."""
        key = Key(PROBABILITIES, "", score, analysis.region)
        return np.asarray(analysis.store.summed(self.processes, key, name, power) * self.factor.value**power)

    def losses(self, analysis: Analysis, score: Score) -> Floats:
        """Return Σw and the sums of both losses. The first row is of all events, and each other one lacks a block."""
        blocks = self.summed(analysis, score, "losses")
        changes = divide(self.factor.replicas, self.factor.value)
        return np.vstack([blocks.sum(axis=0), left_out(blocks) * np.reshape(changes, (-1, 1))])


def mix_of(analysis: Analysis) -> Literal["weighted", "equal"]:
    """Return how the classes are weighted."""
    return "equal" if analysis.config.calibration == "equal" else "weighted"


def _class_of(analysis: Analysis, score: Score, processes: Sequence[Process]) -> _Class:
    if mix_of(analysis) == "weighted":
        return _Class(processes, Jackknifed(1.0, np.ones(1)))
    blocks = analysis.store.summed(processes, Key(PROBABILITIES, "", score), "losses")[:, _WEIGHT]
    return _Class(processes, Jackknifed.of(lambda weight: divide(1.0, weight), blocks).where_positive())


def _mean(sums: Floats, weights: Floats) -> Estimate:
    """Return the mean loss, from rows like those of `_Class.losses`."""
    means = divide(sums, weights)
    return Estimate.symmetric(means[0], float(Jackknifed(means[0], means[1:]).reach()), (0, np.inf))


def _in_bins(unit: Unit, own: _Class) -> ClassInBins:
    moments, squares = (own.summed(unit.analysis, unit.score, *array) for array in (("moments", 1), ("squares", 2)))
    tails = unit.tails(own.processes)
    return ClassInBins(moments, squares, tails.unseen * float(own.factor.value), tails.widening)


@cached
def calibration_of(unit: Unit) -> Calibration | None:
    """Return the calibration of a discriminant or of a class's score, against all of its background."""
    if not (unit.config.calibration and is_probability(unit.judgement) and unit.background) or unit.whole:
        return None
    analysis, score = unit.analysis, unit.score
    backgrounds = [unit.background] if unit.is_discriminant else [(process,) for process in unit.background]
    classes = [_class_of(analysis, score, processes) for processes in (unit.signal, *backgrounds)]
    # A class without weight cannot be made equal to the others, and is left out.
    classes = [own for own in classes if np.isfinite(own.factor.value)]
    if len(classes) < 2 or classes[0].processes != unit.signal:
        return None
    signal, *others = (_in_bins(unit, own) for own in classes)
    background = ClassInBins.joined(others)
    losses = np.sum([own.losses(analysis, score) for own in classes], axis=0)
    return Calibration(
        mix=mix_of(analysis),
        signal_share=float(divide(signal.weights.sum(), losses[0, _WEIGHT])),
        edges=EDGES,
        predicted=points_of(signal, background).predicted,
        observed=observed_shares(signal, background),
        brier=_mean(losses[:, _SQUARED_ERROR], losses[:, _WEIGHT]),
        log_loss=_mean(losses[:, _LOG_LOSS], losses[:, _WEIGHT]),
        ece=calibration_error(signal, background),
    )


@cached
def losses_of(analysis: Analysis) -> dict[str, Losses]:
    """Return the losses of each classifier of several classes whose scores add up to 1."""
    if not analysis.config.calibration:
        return {}
    scored = [classifier.name for classifier in analysis.config.all_classifiers if classifier.has_scores]
    return {name: losses for name in scored if (losses := _losses(analysis, name))}


def _losses(analysis: Analysis, classifier: str) -> Losses | None:
    scores = {process: Score("class", classifier, process.name) for process in analysis.processes}
    classes = [_class_of(analysis, score, (process,)) for process, score in scores.items()]
    classes = [own for own in classes if np.isfinite(own.factor.value)]
    pairs = [(own, score) for own in classes for score in scores.values()]
    of_truth = np.sum([own.losses(analysis, scores[own.processes[0]]) for own in classes], axis=0)
    predicted = sum(own.summed(analysis, score, "moments")[1].sum() for own, score in pairs)
    if not classes or not abs(predicted - of_truth[0, _WEIGHT]) < _SUMS_TO_ONE * of_truth[0, _WEIGHT]:
        return None
    errors = np.sum([own.losses(analysis, score)[:, _SQUARED_ERROR] for own, score in pairs], axis=0)
    brier = _mean(errors / 2 if len(scores) == 2 else errors, of_truth[:, _WEIGHT])
    return Losses(mix_of(analysis), brier, _mean(of_truth[:, _LOG_LOSS], of_truth[:, _WEIGHT]))
