"""Two classifiers on the same entries, compared by leaving out one block of events at a time."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats
from heppr.metrics import curves
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import ONE_SIGMA, Band
from heppr.metrics.jackknife import BLOCKS, QUANTILE_BLOCKS, Jackknifed, Tested, left_out
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import is_guarded
from heppr.metrics.tails import FEW, SLACK, Tails
from heppr.remember import cached_property

_TESTED = np.linspace(0.05, 0.95, 19)
_SAME = 1e-6


def efficiencies_at(held: Floats, other: Floats, targets: Floats) -> Floats:
    """Return one class's efficiency where another has the target ones, linear within the bin that first reaches each.

    The last dimension is that of the bins, or of the targets. Those before it are broadcast.

    Examples
    --------
    >>> efficiencies_at(np.array([3.0, 1]), np.array([[1.0, 9], [2, 8]]), np.array([0.375, 1])).tolist()
    [[0.05, 1.0], [0.1, 1.0]]
    """
    passing = [curves.running_sum(weights) for weights in (held, other)]
    first, second = (divide(sums, sums[..., -1:]) for sums in passing)
    reached = np.maximum.accumulate(first, axis=-1)
    after = np.clip((reached[..., None, :] < targets[..., None] * (1 - SLACK)).sum(axis=-1), 1, held.shape[-1])

    def ends(values: Floats) -> list[Floats]:
        shape = np.broadcast_shapes(values.shape[:-1], after.shape[:-1])
        values, places = (np.broadcast_to(array, (*shape, array.shape[-1])) for array in (values, after))
        return [np.take_along_axis(values, place, axis=-1) for place in (places - 1, places)]

    (start, stop), (low, high) = ends(first), ends(second)
    return low + np.where(stop != start, divide(targets - start, stop - start), 0) * (high - low)


@dataclass(frozen=True)
class Blocked:
    """A scan, with each class's weight by block of events and by coarse bin."""

    scan: CutScan
    signal: Floats
    background: Floats

    def replicas(self, blocks: int) -> tuple[Floats, Floats]:
        """Return the histograms with each of that many blocks left out."""
        signal, background = (
            weights.reshape(blocks, -1, weights.shape[1]).sum(axis=1) for weights in (self.signal, self.background)
        )
        return left_out(signal), left_out(background)

    @property
    def auc(self) -> Jackknifed:
        """The AUC, also with each block left out."""
        return Jackknifed(self.scan.auc, curves.auc(*self.replicas(BLOCKS)))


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


@dataclass(frozen=True)
class Comparison:
    """A classifier against a reference. Differences are its value minus the reference's, and ratios are over it.

    `false_alarms` is the chance that `better` or `worse` names any range although the two are equally good.
    """

    candidate: Blocked
    reference: Blocked
    false_alarms: float = 0.05

    @cached_property
    def auc_difference(self) -> Tested:
        """The difference of the AUCs. One that the binning could cause is not significant."""
        own, other = self.candidate.scan, self.reference.scan
        is_small = min(own.signal.effective, own.background.effective) < FEW
        slack = own.binning_error + other.binning_error
        return self.candidate.auc.minus(self.reference.auc, is_small=is_small, slack=slack)

    @property
    def p_value(self) -> float:
        """The two-sided p-value of equal AUCs."""
        return self.auc_difference.p_value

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

    def ratio(self, signal_efficiency: Floats, level: float = ONE_SIGMA, *, from_entries: float | None = None) -> Band:
        """Return the ratio of 1/ε_b at each signal efficiency: NaN where either has no cut or too little background.

        That is fewer than 25 effective entries. A curve instead starts where it first has `from_entries`.
        """
        sides, usable = (self.candidate, self.reference), np.ones(len(signal_efficiency), dtype=bool)
        replicas = [side.replicas(QUANTILE_BLOCKS) for side in sides]
        targets = np.tile(signal_efficiency, (QUANTILE_BLOCKS, 1))
        for side, (signals, _) in zip(sides, replicas, strict=True):
            signal, passing = side.scan.signal, side.scan.background.passing
            usable &= has_cut_at(signal, signal_efficiency) & (signal.effective >= FEW)
            reaching = signal.tightest_reaching(signal_efficiency)
            if from_entries is None:
                usable &= is_guarded(passing.effective_at(reaching))
            else:
                usable &= is_guarded(np.maximum.accumulate(passing.effective)[reaching], from_entries)
            # At the end of a step, each replica is compared at the efficiency that this same cut gives it.
            at_end = (np.abs(np.concatenate(_steps_of(signal)) - signal_efficiency) <= _SAME).any(axis=0)
            if at_end.any():
                whole, reached = side.signal.sum(axis=0), curves.running_sum(signals)
                cuts = Tails(Counts(whole, whole)).tightest_reaching(signal_efficiency[at_end] - _SAME)
                targets[:, at_end] = divide(reached[:, cuts], reached[:, -1:])
        own, other = (
            Jackknifed(
                background_efficiency_at(side.scan.signal, side.scan.background, signal_efficiency),
                efficiencies_at(*classes, targets),
            ).where_positive()
            for side, classes in zip(sides, replicas, strict=True)
        )
        return other.over(own, level).only(usable)

    @property
    def is_discrete(self) -> bool:
        """Whether either score has so few cuts that its curve between them, and so its AUC, stands for no selection."""
        return self.candidate.scan.is_discrete or self.reference.scan.is_discrete

    @cached_property
    def tested_efficiencies(self) -> Floats:
        """Where `better` and `worse` are tested."""
        return self.comparable(_TESTED)

    @cached_property
    def _tested(self) -> Band:
        return self.ratio(self.tested_efficiencies, 1 - self.false_alarms / max(len(self.tested_efficiencies), 1))

    @property
    def is_tested(self) -> bool:
        """Whether any signal efficiency has background enough for `better` and `worse` to say something."""
        return bool(np.isfinite(self._tested.low).any())

    @property
    def _verdicts(self) -> list[int]:
        band = self._tested
        # Equal classifiers may differ by as much as their bins allow.
        is_binned = self.candidate.scan.mixed.any() or self.reference.scan.mixed.any()
        slack = (5e-3 if is_binned else 0) + 1e-9
        return list((band.low > 1 + slack).astype(int) - (band.high < 1 - slack))

    def _ranges(self, verdict: int) -> list[tuple[float, float]]:
        points = zip(self.tested_efficiencies.round(3).tolist(), self._verdicts, strict=True)
        runs = groupby(points, key=lambda point: point[1])
        found = [[efficiency for efficiency, _ in run] for sign, run in runs if sign == verdict]
        return [(run[0], run[-1]) for run in found]

    @property
    def better(self) -> list[tuple[float, float]]:
        """The ranges of ε_s where it rejects significantly more."""
        return self._ranges(1)

    @property
    def worse(self) -> list[tuple[float, float]]:
        """The ranges of ε_s where the reference rejects significantly more."""
        return self._ranges(-1)

    @property
    def curves_cross(self) -> bool:
        """Whether each is significantly better somewhere."""
        return bool(self.better and self.worse)
