"""A score over the reference in each bin of a variable, with intervals that allow for their sharing the events."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band, jackknife_sigma
from heppr.metrics.jackknife import Jackknifed, left_out
from heppr.metrics.paired import efficiencies_at
from heppr.remember import cached
from heppr.results.slices import SLICED_BLOCKS
from heppr.store.processes import Process


@dataclass(frozen=True)
class Ratios:
    """A score's efficiencies over the reference's. NaN where few entries pass, and for one that is held flat."""

    signal_efficiency: Band
    background_efficiency: Band
    inverse_background_efficiency: Band


@dataclass(frozen=True)
class PointComparison:
    """A working point against the same point of the reference."""

    reference: str
    fixed: Ratios
    flat: Ratios


class BlockedBins:
    """A unit's score in each bin of a variable, with each block of events left out in turn."""

    def __init__(self, unit: Unit, variable: str) -> None:
        self._unit, self._key = unit, unit.key(SLICED_BLOCKS, variable)

    @cached
    def _histograms(self, processes: tuple[Process, ...]) -> Jackknifed:
        """Return the weights by bin of the variable and by bin of the score."""
        blocks = self._unit.store.coarse(processes, self._key).weights[1:-2].swapaxes(0, 1)
        return Jackknifed(blocks.sum(axis=0), left_out(blocks))

    def at_one_cut(self, processes: tuple[Process, ...], efficiency: Floats) -> Floats:
        """Return the replicas of an efficiency, at the place in the coarse bins where all blocks together give it."""
        own = self._histograms(processes)
        return efficiencies_at(own.value, own.replicas, efficiency[:, None])[..., 0]

    def held_flat(self, processes: tuple[Process, ...], held: tuple[Process, ...], efficiency: Floats) -> Floats:
        """Return the replicas of an efficiency, where each sets its own threshold by the class that is held.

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


def ratios_of(own: Sequence[Jackknifed], reference: Sequence[Jackknifed]) -> Ratios:
    """Divide the signal's and the background's efficiencies by the reference's."""
    signal, background = (first.over(second) for first, second in zip(own, reference, strict=True))
    return Ratios(signal, background, Band(1 / background.value, 1 / background.high, 1 / background.low))
