"""Efficiencies at cuts on a score, in each bin of a variable: at one threshold, or with one efficiency held flat."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from heppr.analysis.unit import NamedPoint, Unit
from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats, Integers
from heppr.config import VersusConfig
from heppr.metrics.confusion import divide
from heppr.metrics.cuts import Cuts, Fixed
from heppr.metrics.intervals import Band, jackknife_sigma
from heppr.metrics.jackknife import Jackknifed, left_out
from heppr.metrics.paired import efficiencies_at, has_cut_at
from heppr.metrics.significance import is_guarded
from heppr.metrics.tails import FEW, Tails
from heppr.remember import cached, cached_property
from heppr.results.profiles import INSIDE, SLICED_BLOCKS, SLICES, Profile, VariableBins, profile_of
from heppr.store.processes import Process

ProcessGroup = tuple[Process, ...]
Role = Literal["signal", "background"]

ROLE_OF: dict[str, Role] = {
    "signal_efficiency": "signal",
    "background_efficiency": "background",
    "inverse_background_efficiency": "background",
}
"""The metrics that are measured in bins, and the class that each is of."""


@dataclass(frozen=True)
class CutProfiles:
    """One working point's cut in each bin of the variable, and what it gives there."""

    thresholds: Floats
    signal_efficiency: Profile
    background_efficiency: Profile
    inverse_background_efficiency: Profile
    low_statistics: Booleans
    """Where fewer than 25 effective background entries pass."""
    short_thresholds: Floats = field(repr=False)
    """The thresholds with the fewest digits that select the same entries."""

    @property
    def by_metric(self) -> dict[str, Profile]:
        """The three profiles."""
        return {metric: getattr(self, metric) for metric in ROLE_OF}

    def with_profiles(self, by_metric: Mapping[str, Any]) -> CutProfiles:
        """Return the same cuts with these profiles in place of its own."""
        return replace(self, **by_metric)


@dataclass(frozen=True)
class _CutsInBin:
    """The cuts of some working points in one bin. A threshold is NaN if the bin has no such cut."""

    cuts: Cuts
    thresholds: Floats
    short_thresholds: Floats

    @property
    def exists(self) -> Booleans:
        return ~np.isnan(self.thresholds)

    @property
    def held_efficiency(self) -> Floats:
        """What the cuts give the class that is held flat."""
        assert self.cuts.held
        return self.cuts.held.efficiency[self.cuts.cuts]

    @cached_property
    def low_statistics(self) -> Booleans:
        return self.exists & ~is_guarded(self._passing_entries(self.cuts.background))

    @cached
    def band(self, metric: str) -> Band:
        if getattr(self.cuts, ROLE_OF[metric]).total > 0 and self.exists.any():
            return self.cuts.band(metric).only(self.exists)
        return Band(*np.full((3, len(self.thresholds)), np.nan))

    @cached
    def is_comparable(self, role: Role) -> Booleans:
        """Return where enough entries pass for a ratio, at a cut that meets its target. What is held flat has none."""
        tails, held, targets = getattr(self.cuts, role), self.cuts.held, self.cuts.targets
        if tails is held or not self.exists.any():
            return np.zeros_like(self.exists)
        is_enough = self.exists & (self._passing_entries(tails) >= FEW)
        if held is None or targets is None:
            return is_enough
        return is_enough & has_cut_at(held, targets) & (self._passing_entries(held) >= FEW)

    def _passing_entries(self, tails: Tails) -> Floats:
        return tails.passing.effective_at(self.cuts.cuts)


class SlicedUnit:
    """A unit's score in each bin of a variable. A cut is a position among the stored, coarse edges of the score."""

    def __init__(self, unit: Unit, variable: VersusConfig) -> None:
        self._unit, self._variable = unit, variable
        self._slices, self._blocks = unit.key(SLICES, variable.name), unit.key(SLICED_BLOCKS, variable.name)
        self._fine_cuts = unit.store.shared_bounds(self._slices)

    @cached
    def counts(self, processes: ProcessGroup) -> Counts:
        """Return the sums by row of the variable and by bin of the score."""
        if self._variable.signal_only and processes != self._unit.signal:
            return self.counts(self._unit.signal).map(np.zeros_like)
        return self._unit.store.coarse(processes, self._slices)

    @cached
    def bins(self, role: Role) -> VariableBins:
        """Return the bins of the signal or of the background."""
        return VariableBins.of(self._variable, self.counts(getattr(self._unit, role)).weights.sum(axis=1), role)

    def has_cut_of(self, named: NamedPoint) -> bool:
        """Return whether the slices were filled for this working point."""
        return named.cut in self._fine_cuts

    def nearest_cut(self, named: NamedPoint) -> int:
        """Return the stored cut that is nearest to a working point's."""
        return int(np.abs(self._fine_cuts - named.cut).argmin())

    def at_one_threshold(self, points: Sequence[NamedPoint]) -> list[CutProfiles]:
        """Measure each working point at its own threshold."""
        if not points:
            return []
        cuts = np.array([self.nearest_cut(named) for named in points])
        thresholds, short = self._thresholds(cuts)
        for position, named in enumerate(points):
            if self.has_cut_of(named):
                thresholds[position], short[position] = named.threshold, named.short_threshold
        classes = zip(self._tails(self._unit.signal), self._tails(self._unit.background), strict=True)
        by_bin = [_CutsInBin(Cuts(signal, background, cuts), thresholds, short) for signal, background in classes]
        return self._profiles(by_bin, None)

    def held_flat(self, efficiency: Fixed, whose: ProcessGroup, targets: Floats) -> list[CutProfiles]:
        """Measure each target at the threshold that gives it, in each bin, to the efficiency of some processes."""
        loosest = int(np.searchsorted(self._fine_cuts, self._unit.scan.bins.real, side="right")) - 1
        by_bin = []
        classes = self._tails(self._unit.signal), self._tails(self._unit.background), self._tails(whose)
        for signal, background, held in zip(*classes, strict=True):
            if efficiency == "signal_efficiency":
                cuts = np.minimum(held.tightest_reaching(targets), len(self._fine_cuts) - 1)
            else:
                cuts = np.clip(held.loosest_within(targets), 0, loosest)
            # A cut that nothing passes meets any background efficiency, and is no working point.
            passing = sum(tails.passing.squares[cuts] for tails in (signal, background, held))
            thresholds, short = np.where((held.total > 0) & (passing > 0), self._thresholds(cuts), np.nan)
            by_bin.append(_CutsInBin(Cuts(signal, background, cuts, efficiency, targets, held), thresholds, short))
        return self._profiles(by_bin, whose)

    def _thresholds(self, cuts: Integers) -> Floats:
        """Return the thresholds of some cuts, and below them the same with the fewest digits."""
        scan, fine = self._unit.scan, self._fine_cuts[cuts]
        return np.array([scan.thresholds[fine], scan.short_thresholds(fine)])

    @cached
    def _tails(self, processes: ProcessGroup) -> list[Tails]:
        """Return what passes each cut, in each bin."""
        counts, whole = self.counts(processes)[INSIDE], self._unit.tails(processes or self._unit.signal)
        return [Tails(counts[row], whole.unseen, whole.widening) for row in range(len(counts.weights))]

    def _profiles(self, by_bin: list[_CutsInBin], held: ProcessGroup | None) -> list[CutProfiles]:
        """Turn each bin's cuts into each point's profiles."""
        return [
            CutProfiles(
                thresholds=np.array([cuts.thresholds[point] for cuts in by_bin]),
                **{metric: self._profile(metric, by_bin, point, held) for metric in ROLE_OF},
                low_statistics=np.array([cuts.low_statistics[point] for cuts in by_bin]),
                short_thresholds=np.array([cuts.short_thresholds[point] for cuts in by_bin]),
            )
            for point in range(len(by_bin[0].thresholds))
        ]

    def _profile(self, metric: str, by_bin: list[_CutsInBin], point: int, held: ProcessGroup | None) -> Profile:
        """Gather one metric of one point from all bins, with its replicas if there are blocks."""
        role = ROLE_OF[metric]
        band, processes = Band.of(cuts.band(metric)[point] for cuts in by_bin), getattr(self._unit, role)
        if not self._has_blocks:
            return profile_of(self.bins(role), band, None)
        if held:
            reached = np.array([cuts.held_efficiency[point] for cuts in by_bin])
            replicas = self._replicas_held_flat(processes, held, reached)
        else:
            efficiency = np.array([cuts.band(f"{role}_efficiency").value[point] for cuts in by_bin])
            replicas = self._replicas_at_one_threshold(processes, efficiency)
        if metric == "inverse_background_efficiency":
            replicas = divide(np.ones_like(replicas), replicas)
        comparable = np.array([cuts.is_comparable(role)[point] for cuts in by_bin])
        return profile_of(self.bins(role), band, replicas, comparable)

    @cached_property
    def _has_blocks(self) -> bool:
        """Whether there are blocks of events. They are filled only with a reference, and an older folder has none."""
        return self._blocks._replace(sample=self._unit.signal[0].samples[0].name) in self._unit.store.records

    @cached
    def _histograms(self, processes: ProcessGroup) -> Jackknifed:
        """Return the weights by bin of the variable and by bin of the score, with each block left out."""
        blocks = self._unit.store.coarse(processes, self._blocks).weights[INSIDE].swapaxes(0, 1)
        return Jackknifed(blocks.sum(axis=0), left_out(blocks))

    def _replicas_at_one_threshold(self, processes: ProcessGroup, efficiency: Floats) -> Floats:
        """Return the replicas of an efficiency, at the place in the coarse bins where all blocks together give it."""
        own = self._histograms(processes)
        return efficiencies_at(own.value, own.replicas, efficiency[:, None])[..., 0]

    def _replicas_held_flat(self, processes: ProcessGroup, held: ProcessGroup, efficiency: Floats) -> Floats:
        """Return the replicas of an efficiency, where each sets its own threshold by the `efficiency` of the `held`.

        A replica moves the threshold past very few entries, whose noise would widen the interval by a quarter. So the
        move follows the slope of the curve over the whole range in which the threshold fluctuates.
        """
        own, anchor = self._histograms(processes), self._histograms(held)
        unmoved, reached = (
            efficiencies_at(anchor.value, weights.replicas, efficiency[:, None])[..., 0] for weights in (own, anchor)
        )
        ends = np.clip(efficiency[:, None] + np.outer(jackknife_sigma(reached), [-2, 2]), 0, 1)
        slope = divide(np.diff(efficiencies_at(anchor.value, own.value, ends)), np.diff(ends))[:, 0]
        return unmoved - np.nan_to_num(slope) * (reached - efficiency)
