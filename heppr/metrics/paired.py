"""Two classifiers on the same entries, compared by leaving out one block of events at a time."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import nan

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats
from heppr.metrics import curves
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, jackknife_sigma
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import is_guarded
from heppr.metrics.tails import FEW, Tails

BLOCKS = 128
"""A power of two. The AUC is smooth, so many blocks make its σ precise."""

_THRESHOLD_BLOCKS = 32  # a quantile is not smooth, and needs larger blocks
_TESTED = np.linspace(0.05, 0.95, 19)
_FALSE_ALARMS = 0.05
_SAME = 1e-6


@dataclass(frozen=True)
class Blocked:
    """A scan, with each class's weight by block of events and by coarse bin."""

    scan: CutScan
    signal: Floats
    background: Floats

    def replicas(self, blocks: int) -> tuple[Floats, Floats]:
        """Return the histograms with each of that many blocks left out."""
        signal, background = (
            each.reshape(blocks, -1, each.shape[1]).sum(axis=1) for each in (self.signal, self.background)
        )
        return signal.sum(axis=0) - signal, background.sum(axis=0) - background

    @property
    def auc_replicas(self) -> Floats:
        """The AUC with each block left out."""
        return curves.auc(*self.replicas(BLOCKS))


def background_efficiency_at(signal: Tails, background: Tails, targets: Floats) -> Floats:
    """Return ε_b at exactly those signal efficiencies, linear within the bin where each is first reached."""
    after = np.clip(signal.tightest_reaching(targets), 1, len(signal.efficiency) - 1)
    ends = np.array([after - 1, after])
    (start, stop), (low, high) = signal.efficiency[ends], background.efficiency[ends]
    along = np.divide(targets - start, stop - start, out=np.zeros(len(targets)), where=stop != start)
    return low + along * (high - low)


def _steps_of(signal: Tails) -> tuple[Floats, Floats]:
    """Return the efficiencies before and after each step of a discrete score, as columns."""
    return signal.efficiency[signal.steps, None], signal.efficiency[signal.steps + 1, None]


def has_cut_at(signal: Tails, targets: Floats) -> Booleans:
    """Return where a real cut gives nearly that signal efficiency, which none does within a discrete score's step."""
    before, after = _steps_of(signal)
    return np.count_nonzero((targets > before + _SAME) & (targets < after - _SAME), axis=0) == 0


def student(blocks: int, level: float) -> float:
    """Return the half-width of a central interval, in standard deviations that were estimated from so many values."""
    from scipy.special import stdtrit

    return float(stdtrit(blocks - 1, (1 + level) / 2))


@dataclass(frozen=True)
class Comparison:
    """A classifier against a reference. Differences are its value minus the reference's, and ratios are over it."""

    candidate: Blocked
    reference: Blocked

    @cached_property
    def _auc_sigma(self) -> float:
        if min(self.candidate.scan.signal.effective, self.candidate.scan.background.effective) < FEW:
            return nan
        return float(jackknife_sigma(self.candidate.auc_replicas - self.reference.auc_replicas))

    @property
    def auc_difference(self) -> Estimate:
        """The difference of the AUCs."""
        difference = self.candidate.scan.auc - self.reference.scan.auc
        return Estimate.symmetric(difference, student(BLOCKS, ONE_SIGMA) * self._auc_sigma)

    @property
    def p_value(self) -> float:
        """The two-sided p-value of equal AUCs. A difference that the bins could cause counts for nothing."""
        from scipy.special import stdtr

        scans = (self.candidate.scan, self.reference.scan)
        difference = abs(scans[0].auc - scans[1].auc)
        if difference <= 1e-12 or (
            difference <= sum(scan.binning_error for scan in scans) and self._auc_sigma < difference
        ):
            return 1.0
        return float(2 * stdtr(BLOCKS - 1, -difference / self._auc_sigma)) if self._auc_sigma > 0 else nan

    def comparable(self, signal_efficiency: Floats) -> Floats:
        """Return the nearest efficiencies, distinct and rising, at which both scores have a real cut.

        For scores without steps they are those given.
        """
        signals, places = (self.candidate.scan.signal, self.reference.scan.signal), signal_efficiency
        for signal in signals:
            if len(signal.steps):
                ends = np.concatenate(_steps_of(signal)).ravel()
                # A cut that passes all signal or none is no selection.
                ends = np.append(ends[(ends > _SAME) & (ends < 1 - _SAME)], np.inf)
                nearest = ends[np.abs(ends[:, None] - places).argmin(axis=0)]
                places = np.where(has_cut_at(signal, places), places, nearest)
                places = places[np.isfinite(places)]
        return np.unique(places[has_cut_at(signals[0], places) & has_cut_at(signals[1], places)])

    def ratio(self, signal_efficiency: Floats, level: float = ONE_SIGMA) -> Band:
        """Return the ratio of 1/ε_b at each signal efficiency: NaN where either has no cut or too little background."""
        sides, usable = (self.candidate, self.reference), np.ones(len(signal_efficiency), dtype=bool)
        replicas = [
            [[Tails(Counts(row, row)) for row in rows] for rows in side.replicas(_THRESHOLD_BLOCKS)] for side in sides
        ]
        targets = np.tile(signal_efficiency, (_THRESHOLD_BLOCKS, 1))
        for side, (signals, _) in zip(sides, replicas, strict=True):
            signal, passing = side.scan.signal, side.scan.background.passing
            usable &= has_cut_at(signal, signal_efficiency) & (signal.effective >= FEW)
            usable &= is_guarded(passing.effective_at(signal.tightest_reaching(signal_efficiency)))
            # At the end of a step, each replica is compared at the efficiency that this same cut gives it.
            at_end = (np.abs(np.concatenate(_steps_of(signal)) - signal_efficiency) <= _SAME).any(axis=0)
            whole = side.signal.sum(axis=0)
            cuts = Tails(Counts(whole, whole)).tightest_reaching(signal_efficiency[at_end] - _SAME)
            targets[:, at_end] = [each.efficiency[cuts] for each in signals]
        logarithms = []
        for side, own in zip(sides, replicas, strict=True):
            rows = [(side.scan.signal, side.scan.background, signal_efficiency), *zip(*own, targets, strict=True)]
            efficiencies = np.array([background_efficiency_at(*row) for row in rows])
            logarithms.append(np.log(np.where(efficiencies > 0, efficiencies, nan)))
        difference = np.where(usable, logarithms[1] - logarithms[0], nan)
        reach = student(_THRESHOLD_BLOCKS, level) * jackknife_sigma(difference[1:])
        return Band(np.exp(difference[0]), np.exp(difference[0] - reach), np.exp(difference[0] + reach))

    @cached_property
    def tested_efficiencies(self) -> Floats:
        """Where `better` and `worse` are tested."""
        return self.comparable(_TESTED)

    @cached_property
    def _tested(self) -> Band:
        return self.ratio(self.tested_efficiencies, 1 - _FALSE_ALARMS / max(len(self.tested_efficiencies), 1))

    @property
    def is_tested(self) -> bool:
        """Whether any signal efficiency has background enough for `better` and `worse` to say something."""
        return bool(np.isfinite(self._tested.low).any())

    @property
    def _verdicts(self) -> list[int]:
        band = self._tested
        # Equal classifiers may differ by as much as their bins allow.
        slack = 5e-3 * (self.candidate.scan.mixed.any() or self.reference.scan.mixed.any()) + 1e-9
        return list((band.low > 1 + slack).astype(int) - (band.high < 1 - slack))

    def _ranges(self, verdict: int) -> list[tuple[float, float]]:
        runs = groupby(
            zip(self.tested_efficiencies.round(3).tolist(), self._verdicts, strict=True), key=lambda point: point[1]
        )
        found = [[efficiency for efficiency, _ in run] for sign, run in runs if sign == verdict]
        return [(run[0], run[-1]) for run in found]

    @property
    def better(self) -> list[tuple[float, float]]:
        """The ranges of ε_s where it rejects significantly more. All tests together have 5% false alarms."""
        return self._ranges(1)

    @property
    def worse(self) -> list[tuple[float, float]]:
        """The ranges of ε_s where the reference rejects significantly more."""
        return self._ranges(-1)

    @property
    def curves_cross(self) -> bool:
        """Whether each is significantly better somewhere."""
        return bool(self.better and self.worse)
