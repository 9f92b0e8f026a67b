"""A score over the reference in each bin of a variable, with intervals that allow for their sharing the events."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band, jackknife_sigma
from heppr.metrics.paired import efficiencies_at, left_out, paired_ratio
from heppr.results.sliced_blocks import SLICED_BLOCKS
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


@dataclass(frozen=True)
class Measured:
    """One class's efficiency in each bin: NaN where too few entries pass, and with each block of events left out."""

    value: Floats
    replicas: Floats


class BlockedBins:
    """A unit's score in each bin of a variable, with each block of events left out in turn."""

    def __init__(self, unit: Unit, variable: str) -> None:
        self._unit, self._key = unit, unit.key(SLICED_BLOCKS, variable)
        self._known: dict[tuple[Process, ...], Floats] = {}

    def _replicas(self, processes: Sequence[Process]) -> Floats:
        """Return the histograms by bin of the variable and block, with that of all blocks first."""
        if (known := tuple(processes)) not in self._known:
            blocks = self._unit.store.coarse(processes, self._key).weights[1:-2].swapaxes(0, 1)
            self._known[known] = np.concatenate([blocks.sum(axis=0, keepdims=True), left_out(blocks)])
        return self._known[known]

    def at_one_cut(self, processes: Sequence[Process], efficiency: Floats) -> Floats:
        """Return the replicas of an efficiency, at the place in the coarse bins where all blocks together give it."""
        replicas = self._replicas(processes)
        return efficiencies_at(replicas[0], replicas[1:], efficiency[:, None])[..., 0]

    def held_flat(self, processes: Sequence[Process], held: Sequence[Process], efficiency: Floats) -> Floats:
        """Return the replicas of an efficiency, where each sets its own threshold by the class that is held.

        A replica moves the threshold past very few entries, whose noise would widen the interval by a quarter. So the
        move follows the slope of the curve over the whole range in which the threshold fluctuates.
        """
        own, anchor = self._replicas(processes), self._replicas(held)
        unmoved, reached = (efficiencies_at(anchor[0], each[1:], efficiency[:, None])[..., 0] for each in (own, anchor))
        ends = np.clip(efficiency[:, None] + np.outer(jackknife_sigma(reached), [-2, 2]), 0, 1)
        slope = divide(np.diff(efficiencies_at(anchor[0], own[0], ends)), np.diff(ends))[:, 0]
        return unmoved - np.nan_to_num(slope) * (reached - efficiency)


def ratios_of(own: Sequence[Measured], reference: Sequence[Measured]) -> Ratios:
    """Divide the signal's and the background's efficiencies by the reference's."""
    signal, background = (
        paired_ratio(first.value, second.value, first.replicas, second.replicas)
        for first, second in zip(own, reference, strict=True)
    )
    return Ratios(signal, background, Band(1 / background.value, 1 / background.high, 1 / background.low))
