"""How the scores of the training set differ from those of the test set."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import hypot, isnan, nan

import numpy as np

from heppr.analysis.unit import Unit
from heppr.binning.counts import Counts
from heppr.metrics.confusion import divide
from heppr.metrics.folds import PairedScores, auc_gap_error
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.scan import CutScan
from heppr.metrics.shapes import KolmogorovTest, kolmogorov_test, separation
from heppr.metrics.tails import FEW, Tails
from heppr.remember import cached
from heppr.results.checks import TrainingCheck
from heppr.results.folds import has_folds, in_fine_bins, paired_scores, trained_scan
from heppr.store.keys import TRAIN

_MANY_VALUES = 20


@dataclass(frozen=True)
class Overtraining(TrainingCheck):
    """How each class differs between the two sets. `auc_gap` is the training AUC minus the test AUC.

    If the training set `is_copy` of the test set, there are no p-values, and the gap has no interval.
    """

    signal: KolmogorovTest
    background: KolmogorovTest
    train_auc: Estimate
    auc_gap: Estimate
    train_separation: float
    is_copy: bool

    metric, higher_is_better, compared = "auc", True, "scores"
    classes = ("signal", "background")


def is_checked(unit: Unit) -> bool:
    """Return whether a unit has a training set, or folds, with entries of both classes."""
    config, classes = unit.config, (unit.signal, unit.background)
    if has_folds(unit):
        return all(paired_scores(unit, side).fills_every_fold for side in classes)
    if unit.whole or not unit.judgement.areas or not config.has_training_set:
        return False
    return not unit.analysis.region or min(unit.store.weight(side, unit.axis, TRAIN) for side in classes) > 0


def training_scan(unit: Unit) -> CutScan:
    """Return the scan of the training set or, with folds, of the scores from models that trained on the entries."""
    return trained_scan(unit) if has_folds(unit) else unit.scan_of(TRAIN)


@cached
def overtraining_of(unit: Unit) -> Overtraining | None:
    """Return the training set against the test set."""
    if not is_checked(unit):
        return None
    train, test = training_scan(unit), unit.scan
    is_copy = _is_copy(train, test)
    if is_copy:
        tests, error = (_untested(train.signal, test.signal), _untested(train.background, test.background)), nan
    elif has_folds(unit):
        signal, background = (paired_scores(unit, side) for side in (unit.signal, unit.background))
        tests = (
            _paired_test(train.signal, test.signal, signal),
            _paired_test(train.background, test.background, background),
        )
        is_known = not any(isnan(result.p_value) for result in tests)
        error = auc_gap_error(signal=signal, background=background) if is_known else nan
    else:
        tests = kolmogorov_test(train.signal, test.signal), kolmogorov_test(train.background, test.background)
        error = hypot(train.auc_sigma, test.auc_sigma)
    gap = Estimate.symmetric(round(train.auc - test.auc, 14), error)
    return Overtraining(*tests, train.estimate("auc"), gap, separation(train.signal, train.background).value, is_copy)


def _is_copy(train: CutScan, test: CutScan) -> bool:
    """Whether a class has the same scores in both sets, in any order and perhaps with other weights.

    A score of few values can fill one class's bins alike by chance, so then both classes must agree.
    """
    classes = [(train.signal, test.signal), (train.background, test.background)]
    copied = [tested for trained, tested in classes if _has_same_scores(trained, tested)]
    filled = [np.count_nonzero(tails.counts.squares) for tails in copied]
    return len(copied) == len(classes) or any(count >= _MANY_VALUES for count in filled)


def _has_same_scores(train: Tails, test: Tails) -> bool:
    if train.counts.entries is None or test.counts.entries is None:
        return _untested(train, test).ks_distance < 1e-9
    return np.array_equal(train.counts.entries, test.counts.entries)


def _untested(train: Tails, test: Tails) -> KolmogorovTest:
    """Return the distance between two distributions, without a p-value."""
    return KolmogorovTest(float(np.abs(train.efficiency - test.efficiency).max()), nan)


def _paired_test(train: Tails, test: Tails, scores: PairedScores) -> KolmogorovTest:
    return replace(_untested(train, test), p_value=scores.p_value if test.effective >= FEW else nan)


def ratio_of(unit: Unit, role: str, shape: Callable[[Counts], Band]) -> Band:
    """Return a class's training over its test distribution, in the bins of a figure. With folds its error is paired."""
    counts = getattr(unit.scan, role).counts
    train, test = shape(getattr(training_scan(unit), role).counts), shape(counts)
    # A bin of a few entries says nothing, and would set the range of a panel.
    value = np.where(test.low > 0.7 * test.value, divide(train.value, test.value), nan)
    if has_folds(unit):
        processes = getattr(unit, role)
        rows = paired_scores(unit, processes).deviations * counts.weights.sum()
        moved = (replace(counts, weights=counts.weights + in_fine_bins(unit, processes, row)) for row in rows)
        sigma = np.hypot.reduce([shape(shifted).value - test.value for shifted in moved])
    else:
        sigma = np.hypot(train.high - train.value, value * (test.high - test.value))
    sigma = divide(sigma, np.abs(test.value))
    return Band(value, value - sigma, value + sigma)
