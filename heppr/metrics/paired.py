"""Two classifiers on the same entries, compared by leaving out one block of events at a time."""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import nan

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.metrics import curves
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, jackknife_sigma
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import is_guarded
from heppr.metrics.tails import Tails

BLOCKS = 128
"""A power of two. The AUC is smooth, so many blocks make its σ precise."""

_THRESHOLD_BLOCKS = 32  # a quantile is not smooth, and needs larger blocks
_TESTED = np.linspace(0.05, 0.95, 19)
_FALSE_ALARMS = 0.05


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


def _student(blocks: int, level: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(blocks - 1, (1 + level) / 2))


@dataclass(frozen=True)
class Comparison:
    """A classifier against a reference. Differences are its value minus the reference's, and ratios are over it."""

    candidate: Blocked
    reference: Blocked

    @cached_property
    def _auc_sigma(self) -> float:
        return float(jackknife_sigma(self.candidate.auc_replicas - self.reference.auc_replicas))

    @property
    def auc_difference(self) -> Estimate:
        """The difference of the AUCs."""
        difference = self.candidate.scan.auc - self.reference.scan.auc
        return Estimate.symmetric(difference, _student(BLOCKS, ONE_SIGMA) * self._auc_sigma)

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

    def ratio(self, signal_efficiency: Floats, level: float = ONE_SIGMA) -> Band:
        """Return the ratio of 1/ε_b at each signal efficiency. It is NaN where either has too little background."""
        logarithms, enough = [], np.ones(len(signal_efficiency), dtype=bool)
        for side in (self.candidate, self.reference):
            signal, background = side.scan.signal, side.scan.background
            replicas = [[Tails(Counts(row, row)) for row in rows] for rows in side.replicas(_THRESHOLD_BLOCKS)]
            histograms = [(signal, background), *zip(*replicas, strict=True)]
            efficiencies = np.array([background_efficiency_at(s, b, signal_efficiency) for s, b in histograms])
            logarithms.append(np.log(np.where(efficiencies > 0, efficiencies, nan)))
            enough &= is_guarded(background.passing.effective[signal.tightest_reaching(signal_efficiency)])
        difference = np.where(enough, logarithms[1] - logarithms[0], nan)
        reach = _student(_THRESHOLD_BLOCKS, level) * jackknife_sigma(difference[1:])
        return Band(np.exp(difference[0]), np.exp(difference[0] - reach), np.exp(difference[0] + reach))

    @cached_property
    def _tested(self) -> Band:
        return self.ratio(_TESTED, 1 - _FALSE_ALARMS / len(_TESTED))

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
        runs = groupby(zip(_TESTED.round(2).tolist(), self._verdicts, strict=True), key=lambda point: point[1])
        found = [[efficiency for efficiency, _ in run] for sign, run in runs if sign == verdict]
        return [(run[0], run[-1]) for run in found]

    @property
    def better(self) -> list[tuple[float, float]]:
        """The ranges of ε_s where it rejects significantly more. All 19 tests together have 5% false alarms."""
        return self._ranges(1)

    @property
    def worse(self) -> list[tuple[float, float]]:
        """The ranges of ε_s where the reference rejects significantly more."""
        return self._ranges(-1)

    @property
    def curves_cross(self) -> bool:
        """Whether each is significantly better somewhere."""
        return bool(self.better and self.worse)
