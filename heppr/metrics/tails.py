"""One class's weight on either side of every cut."""

from functools import cached_property

import numpy as np

from heppr.binning.counts import Counts, effective_entries
from heppr.columns import Floats, Integers
from heppr.metrics.confusion import divide
from heppr.metrics.curves import running_sum
from heppr.metrics.intervals import Side

SLACK = 1e-12
"""Rounding in sums of weights must not decide whether a cut reaches a target that it meets exactly."""

_WIDENING = 300


class Tail:
    """The sums over the first 0, 1, ... n bins of a histogram."""

    def __init__(self, weights: Floats, squares: Floats) -> None:
        self._squares = squares
        self.weight = running_sum(weights)

    @cached_property
    def squares(self) -> Floats:
        """Σw²."""
        return running_sum(self._squares)

    @cached_property
    def effective(self) -> Floats:
        """The effective number of entries."""
        return effective_entries(self.weight, self.squares)

    @cached_property
    def _most_effective(self) -> Floats:
        return np.maximum.accumulate(self.effective)

    def side(self, bins: Integers) -> Side:
        """Return the sums over that many bins. An unseen entry weighs what is typical of a somewhat wider tail."""
        wider = np.searchsorted(self._most_effective, self.effective[bins] + _WIDENING, side="right")
        wider = np.minimum(wider, len(self.weight) - 1)
        return Side(self.weight[bins], self.squares[bins], divide(self.squares[wider], self.weight[wider]))


class Tails:
    """What passes and fails each cut, where cut ``k`` passes the first ``k`` bins."""

    def __init__(self, counts: Counts) -> None:
        self.counts = counts
        self.passing = Tail(counts.weights, counts.squares)
        self.total = float(self.passing.weight[-1])

    @cached_property
    def _failing(self) -> Tail:
        # Summed from its own end, since the total minus what passes loses a small remainder to rounding.
        return Tail(self.counts.weights[::-1], self.counts.squares[::-1])

    @property
    def failing_weight(self) -> Floats:
        """Σw of what fails."""
        return self._failing.weight[::-1]

    @cached_property
    def efficiency(self) -> Floats:
        """The share that passes."""
        return divide(self.passing.weight, self.total)

    @cached_property
    def reached(self) -> Floats:
        """The highest efficiency of this or any tighter cut. Signed weights make it differ from the efficiency."""
        return np.maximum.accumulate(self.efficiency)

    def sides(self, cuts: Integers) -> tuple[Side, Side]:
        """Return what passes and what fails."""
        return self.passing.side(cuts), self._failing.side(len(self.counts.weights) - cuts)

    def sigma(self, cuts: Integers) -> Floats:
        """Return the standard deviation of the efficiency, for propagation."""
        efficiency, failing = self.efficiency[cuts], self._failing.squares[::-1][cuts]
        return np.sqrt((1 - efficiency) ** 2 * self.passing.squares[cuts] + efficiency**2 * failing) / self.total

    def tightest_reaching(self, targets: Floats) -> Integers:
        """Return the tightest cut whose efficiency reaches each target."""
        return np.searchsorted(self.reached, targets * (1 - SLACK))

    def loosest_within(self, targets: Floats) -> Integers:
        """Return the loosest cut whose efficiency does not exceed each target."""
        least_from_here = np.minimum.accumulate(self.efficiency[::-1])[::-1]
        return np.searchsorted(least_from_here, targets * (1 + SLACK), side="right") - 1
