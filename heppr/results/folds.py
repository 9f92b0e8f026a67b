"""Each fold's AUC, and the paired scores on which the check of overtraining rests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import nan

import numpy as np

from heppr.analysis.unit import Unit
from heppr.binning.counts import Bins, Counts, sum_between
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.folds import PairedScores, agreement
from heppr.metrics.intervals import Estimate
from heppr.metrics.scan import CutScan
from heppr.metrics.tails import FEW, Tails
from heppr.remember import cached
from heppr.store.keys import TRAIN
from heppr.store.processes import Process

BY_FOLD, PAIRED = "by fold", "paired folds"
RESELECTED = "selected by the training score"


@dataclass(frozen=True)
class Fold:
    """One fold's entries, by the score that never trained on them. A fold that lacks a class has no AUC."""

    auc: Estimate
    sigma: float = field(default=nan, repr=False)


def has_folds(unit: Unit) -> bool:
    """Whether a unit is of an out-of-fold score, against all its background."""
    return not unit.whole and unit.key(BY_FOLD)._replace(sample=unit.signal[0].samples[0].name) in unit.store.records


@cached
def folds_of(unit: Unit) -> list[Fold] | None:
    """Return each fold, in the order of the scores."""
    if not has_folds(unit):
        return None
    key, scan = unit.key(BY_FOLD), unit.scan
    bounds = unit.store.shared_bounds(key)
    bins = Bins(scan.bins.lowest[bounds[1:] - 1], scan.bins.highest[bounds[:-1]])
    classes = [
        (unit.store.coarse(unit.signal, key), scan.signal),
        (unit.store.coarse(unit.background, key), scan.background),
    ]
    found = []
    for fold in range(len(classes[0][0].weights)):
        signal, background = (
            Tails(Counts(sums.weights[fold], sums.squares[fold]), whole.unseen, whole.widening)
            for sums, whole in classes
        )
        if min(signal.total, background.total) > 0:
            own = CutScan(bins, signal=signal, background=background)
            is_normal = min(signal.effective, background.effective) >= FEW
            found.append(Fold(own.estimate("auc"), own.auc_sigma if is_normal else nan))
        else:
            found.append(Fold(Estimate(nan)))
    return found


def agreement_of(folds: Sequence[Fold]) -> float:
    """Return the p-value of all folds having one AUC."""
    values, sigmas = np.array([(fold.auc.value, fold.sigma) for fold in folds]).T
    slope = np.maximum(values * (1 - values), 0)
    # In its logit, the AUC is near to normal even where it is close to 1.
    with np.errstate(divide="ignore", invalid="ignore"):
        return agreement(np.log(values / (1 - values)), divide(sigmas, slope))


def paired_scores(unit: Unit, processes: Sequence[Process]) -> PairedScores:
    """Return both scores of one of a unit's classes. Where a cut reads the score, each has its own entries."""
    test, train = unit.store.coarse(processes, unit.key(PAIRED)).weights
    key = unit.key(PAIRED, RESELECTED)
    if key._replace(sample=processes[0].samples[0].name) in unit.store.records:
        _, train = unit.store.coarse(processes, key).weights
    return PairedScores(test, train)


def in_fine_bins(unit: Unit, processes: Sequence[Process], coarse: Floats) -> Floats:
    """Share out what each bin of `paired_scores` holds, as the entries lie in it."""
    bounds = unit.store.shared_bounds(unit.key(PAIRED))
    entries = unit.counts(processes).absolute + unit.counts(processes, TRAIN).absolute
    return entries * np.repeat(np.nan_to_num(divide(coarse, sum_between(entries, bounds))), np.diff(bounds), axis=-1)


def trained_scan(unit: Unit) -> CutScan:
    """Return the scan of the scores from models that trained on the entries, with all folds counting alike."""

    def tails(processes: Sequence[Process]) -> Tails:
        plain = unit.tails(processes, TRAIN)
        weights = plain.counts.weights + in_fine_bins(unit, processes, paired_scores(unit, processes).correction)
        return Tails(replace(plain.counts, weights=weights), plain.unseen, plain.widening)

    signal, background = tails(unit.signal), tails(unit.background)
    return CutScan(unit.scan.bins, signal=signal, background=background, signal_is=unit.signal_is)
