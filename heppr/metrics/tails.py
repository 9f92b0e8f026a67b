"""One class's weight on either side of every cut, and how well it is known.

Where only light samples pass a cut, a heavy one is unknown and not zero. So every yield's variance gets the square of
one heavy entry's weight, Σw²/Σ|w|. That is the *unseen entry*: one that the simulation could have given, but did not.
A heavy population within one sample is found where its first entry weighs over ten times those before it, and the
whole class over five times.

With ten effective entries or fewer, the AUC gets Wilson's interval, and its test at least the variance of a useless
score. Up to 50, normal intervals are widened by 1 + 1.5/k for k effective entries. Up to 100, the AUC's test uses
Student's distribution.
"""

from collections.abc import Sequence
from math import nan

import numpy as np

from heppr.binning.counts import Counts, effective_entries
from heppr.columns import Floats, Integers
from heppr.metrics import events
from heppr.metrics.confusion import divide
from heppr.metrics.curves import running_sum
from heppr.metrics.intervals import Side
from heppr.remember import cached, cached_property

SLACK = 1e-12
"""Rounding in sums of weights must not decide whether a cut reaches a target that it meets exactly."""

FEW = 10.5
"""A class with fewer effective entries is too small for any interval or test that rests on a normal distribution."""

_WIDER_BY = 300
_WIDER_STEPS = 1024
_ALIKE, _UNLIKE = 3, 6
_LARGE_STEP = 0.02


def allowance(effective: float) -> float:
    """Return the factor on a normal interval's width, for a variance that so many entries gave. NaN for too few."""
    if not effective >= FEW:
        return nan
    return 1 + 1.5 / effective if effective < 50 else 1.0


def _ramp(value: Floats | float, start: float, end: float) -> Floats:
    """Rise evenly from 0 at `start` to 1 at `end`. A sharp condition would let a result jump for a tiny change."""
    return np.asarray(np.clip((value - start) / (end - start), 0, 1))


def _absolute_and_squares(totals: Sequence[Counts]) -> Floats:
    sums = np.array([(np.sum(total.absolute), np.sum(total.squares)) for total in totals]).reshape(-1, 2)
    return np.where(np.isfinite(sums[:, 1]), sums.T, 0)


def typical_weights(totals: Sequence[Counts]) -> Floats:
    """Return Σw²/Σ|w| of each sample, from their normalised sums. It is 0 for one without entries."""
    absolute, squares = _absolute_and_squares(totals)
    return np.nan_to_num(divide(squares, np.maximum(absolute, np.sqrt(squares))))


def unseen_weight(totals: Sequence[Counts]) -> tuple[float, int]:
    """Return the weight of an entry of the heaviest sample, and that sample's position, from their normalised sums.

    Such an entry might have passed a cut that only lighter samples do. Samples within a factor of three of the heaviest
    count as one. The weight rises from 0 there to its full size at a factor of six, and is 0 if the lighter samples
    have hardly any entries.

    Examples
    --------
    >>> light, heavy = (Counts(np.array(1000 * weight), np.array(1000 * weight**2)) for weight in (0.02, 5.0))
    >>> unseen_weight([light, heavy]), unseen_weight([heavy, heavy])
    ((5.0, 1), (0.0, 0))
    """
    (absolute, squares), typical = _absolute_and_squares(totals), typical_weights(totals)
    lightness = np.nan_to_num(_ramp(divide(typical.max(initial=0), typical), _ALIKE, _UNLIKE), nan=1)
    order = np.argsort(-lightness)
    entries_as_light = np.cumsum(effective_entries(absolute, squares)[order])
    strength = (lightness[order] * _ramp(entries_as_light, FEW, 2 * FEW)).max(initial=0)
    if not strength:
        return 0.0, 0
    heavy_absolute, heavy_squares = absolute * (1 - lightness), squares * (1 - lightness)
    weight = heavy_squares.sum() / max(heavy_absolute.sum(), np.sqrt(heavy_squares.sum()))
    return float(strength * weight), int(np.argmax(heavy_squares))


class Tail:
    """The sums over the first 0, 1, ... n bins of a histogram."""

    def __init__(self, weights: Floats, squares: Floats) -> None:
        self._weights, self._squares = weights, squares
        self.weight = running_sum(weights)

    @cached_property
    def squares(self) -> Floats:
        """Σw²."""
        return self.weight if self._squares is self._weights else running_sum(self._squares)

    @cached_property
    def _wider(self) -> tuple[Floats, Floats]:
        """The effective entries that ever wider tails reach, and Σw²/Σw of each."""
        last = len(self._weights)
        steps = np.append(np.arange(0, last, max(last // _WIDER_STEPS, 1)), last)
        weight, squares = self.weight[steps], self.squares[steps]
        return np.maximum.accumulate(effective_entries(weight, squares)), divide(squares, weight)

    def independent(self, bins: Integers) -> Side:
        """Return the sums over that many bins. An unseen entry weighs what is typical of a somewhat wider tail."""
        weight, squares, (reached, typical) = self.weight[bins], self.squares[bins], self._wider
        wider = reached.searchsorted(effective_entries(weight, squares) + _WIDER_BY, side="right")
        return Side(weight, squares, typical[np.minimum(wider, len(typical) - 1)])


class Passing(Tail):
    """What passes each cut, with the variance that a heavy unseen entry and shared events give it."""

    def __init__(self, counts: Counts, unseen: float, widening: Floats | None) -> None:
        super().__init__(counts.weights, counts.squares)
        self._given, self._widening = unseen, widening

    @cached_property
    def unseen(self) -> float:
        """The weight of a heavy entry that might pass any cut: as given, or as the bins show it. Mostly 0."""
        # A heavy population shows where its first entry dwarfs those before it. Weights that change gradually with the
        # score make no such jump, and a lone outlier is not typical of the class.
        at = np.flatnonzero(self._squares > self.squares[:-1] / 2)
        at = at[effective_entries(self.weight[at], self.squares[at]) >= FEW]
        if not (len(at) and self.weight[-1] > 0):
            return self._given
        before, squares = self.squares[at] / self.weight[at], self._squares[at]
        entry = squares / np.maximum(np.abs(self._weights[at]), np.sqrt(squares))
        jumps = _ramp(squares / self.squares[at], 0.5, 1) * _ramp(entry / before, 10, 15)
        jumps *= _ramp(self.squares[-1] / self.weight[-1] / before, 5, 7.5)
        found = float((entry * jumps).max(initial=0))
        if not self._given:
            return found
        return self._given + (found - self._given) * float(_ramp(found / self._given, _ALIKE, _UNLIKE))

    def variance_of(self, weight: Floats, squares: Floats) -> Floats:
        """Return the variance of the yield in some range of the score, from its Σw and Σw²."""
        if self._widening is not None:
            squares = squares * events.for_yield(self._widening, divide(weight, self.weight[-1]))
        return squares + self.unseen**2 if self.unseen else squares

    @property
    def variance(self) -> Floats:
        """The variance of `weight`."""
        return self.variance_of(self.weight, self.squares)

    @cached_property
    def effective(self) -> Floats:
        """The effective number of entries, which is the square of `weight` over its `variance`."""
        return effective_entries(self.weight, self.variance)

    def effective_at(self, cuts: Integers) -> Floats:
        """Return `effective` at some cuts, at the cost of those alone."""
        weight = self.weight[cuts]
        return effective_entries(weight, self.variance_of(weight, self.squares[cuts]))

    def side(self, bins: Integers) -> Side:
        """Return the sums over that many bins, for the interval of a yield."""
        side = self.independent(bins)
        return side.widened(events.for_yield(self._widening, divide(side.weight, self.weight[-1])), self.unseen)


class Tails:
    """What passes and fails each cut, where cut ``k`` passes the first ``k`` bins.

    All that depends on one class alone is kept here, since many scans share a class.

    Parameters
    ----------
    unseen
        From `unseen_weight`, for a sum of samples.
    widening
        From `events.widening_of` or `events.combined`, where entries share events.
    """

    def __init__(self, counts: Counts, unseen: float = 0.0, widening: Floats | None = None) -> None:
        self.counts = counts
        self.widening = None if widening is None or (widening <= 1).all() else np.maximum(widening, 1)
        self.passing = Passing(counts, unseen, self.widening)
        self.total = float(self.passing.weight[-1])

    @property
    def unseen(self) -> float:
        """The weight of the heavy unseen entry, or 0."""
        return self.passing.unseen

    @cached_property
    def failing(self) -> Tail:
        """The sums from the other end, since the total minus what passes loses a small remainder to rounding."""
        weights = self.counts.weights[::-1]
        return Tail(weights, weights if self.counts.squares is self.counts.weights else self.counts.squares[::-1])

    @property
    def failing_weight(self) -> Floats:
        """Σw of what fails."""
        return self.failing.weight[::-1]

    @cached_property
    def is_signed(self) -> bool:
        """Whether any bin is negative."""
        return bool(self.counts.weights.min(initial=0) < 0)

    @cached_property
    def floored(self) -> Floats:
        """What passes, floored at 0."""
        return np.maximum(self.passing.weight, 0) if self.is_signed else self.passing.weight

    @cached_property
    def passing_absolute(self) -> Floats:
        """Σ|w| of what passes."""
        absolute = self.counts.absolute
        return self.passing.weight if absolute is self.counts.weights else running_sum(absolute)

    @cached_property
    def efficiency(self) -> Floats:
        """The share that passes."""
        return divide(self.passing.weight, self.total)

    @cached_property
    def reached(self) -> Floats:
        """The highest efficiency of this or any tighter cut. Signed weights make it differ from the efficiency."""
        return np.maximum.accumulate(self.efficiency) if self.is_signed else self.efficiency

    @cached_property
    def effective(self) -> float:
        """The effective number of entries of the whole class."""
        variance = self.passing.squares[-1] * events.for_efficiency(self.widening, np.array(0.5))
        return float(effective_entries(np.array(self.total), variance))

    @cached_property
    def cancellation(self) -> float:
        """Σ|w|/Σw."""
        return float(self.counts.absolute.sum() / self.total)

    @cached_property
    def steps(self) -> Integers:
        """The bins in which a good part of the class has one score, so that no cut gives the efficiencies between."""
        large = np.flatnonzero(self.counts.weights > _LARGE_STEP * self.total)
        return large[effective_entries(self.counts.weights[large], self.counts.squares[large]) > 3]

    @cached
    def extremes(self, block: int) -> tuple[Floats, Floats]:
        """Return the least and the most that passes within each block of so many cuts, however a bin is divided."""
        weight = self.passing.weight
        starts = np.arange(0, len(weight), block)
        if self.counts.negative is None and not self.is_signed:
            return weight[starts], weight[np.minimum(starts + block, len(weight) - 1)]
        absolute = np.append(self.counts.absolute, 0)
        highest = weight + (absolute + np.append(self.counts.weights, 0)) / 2
        return np.minimum.reduceat(highest - absolute, starts), np.maximum.reduceat(highest, starts)

    def sides(self, cuts: Integers) -> tuple[Side, Side]:
        """Return what passes and what fails, for the interval of an efficiency."""
        passing, failing = self.passing.independent(cuts), self.failing.independent(len(self.counts.weights) - cuts)
        factor = 1.0 if self.widening is None else events.for_efficiency(self.widening, self.efficiency[cuts])
        return passing.widened(factor, self.unseen), failing.widened(factor, self.unseen)

    def sigma(self, cuts: Integers, removed: Counts | None = None) -> Floats:
        """Return the standard deviation of the efficiency, for propagation.

        With the entries that earlier cuts `removed`, it is that of a rate, in units of the rate that is left.
        """
        efficiency, failing = self.efficiency[cuts], self.failing.squares[::-1][cuts]
        if removed is not None:
            efficiency, failing = efficiency * self.total / (self.total + removed.weights), failing + removed.squares
        variance = (1 - efficiency) ** 2 * self.passing.squares[cuts] + efficiency**2 * failing
        unseen = self.unseen**2 * ((1 - efficiency) ** 2 + efficiency**2)
        return np.sqrt(variance * events.for_efficiency(self.widening, efficiency) + unseen) / self.total

    def tightest_reaching(self, targets: Floats) -> Integers:
        """Return the tightest cut whose efficiency reaches each target."""
        return np.searchsorted(self.reached, targets * (1 - SLACK))

    @cached_property
    def _least_from_here(self) -> Floats:
        return np.minimum.accumulate(self.efficiency[::-1])[::-1].copy() if self.is_signed else self.efficiency

    def loosest_within(self, targets: Floats) -> Integers:
        """Return the loosest cut whose efficiency does not exceed each target."""
        return np.searchsorted(self._least_from_here, targets * (1 + SLACK), side="right") - 1
