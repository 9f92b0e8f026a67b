"""Sums over ranges of the score that need no common axis, so that any two sets of them can be joined."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.binning.exact import Ranking
from heppr.binning.keys import INFINITY_KEY, to_keys, to_scores
from heppr.columns import Booleans, Floats, Integers

# With more than _MOST_RANGES, neighbours are joined. Each class keeps _RANGES_FOR_CLASS, and more in its tails.
_MOST_RANGES, _RANGES_FOR_CLASS, _RANGES_PER_E_FOLD = 400_000, 65_536, 500


@dataclass(frozen=True, eq=False)
class Ranges:
    """Ranges that rise and do not overlap.

    Attributes
    ----------
    lowest, highest
        The keys of the extreme scores in each.
    sums
        Σw, Σw² and the Σ|w| of negative weights; each for the background and the signal; each for every range.
    """

    lowest: Integers
    highest: Integers
    sums: Floats

    @classmethod
    def of_entries(cls, scores: Floats, is_signal: Booleans, weights: Floats) -> Ranges:
        """Make one range for each distinct score."""
        ranking = Ranking(scores, is_signal, weights)
        keys = to_keys(ranking.scores[::-1].copy())
        return cls(keys, keys, np.array([ranking.weights, ranking.squares, ranking.negative])[:, ::-1, ::-1])

    def __add__(self, other: Ranges) -> Ranges:
        """Join the ranges that overlap. Axes divide at round keys, so an overlap seldom reaches a third range."""
        lowest = np.concatenate([self.lowest, other.lowest])
        order = np.argsort(lowest, kind="stable")
        highest = np.maximum.accumulate(np.concatenate([self.highest, other.highest])[order])
        both = Ranges(lowest[order], highest, np.concatenate([self.sums, other.sums], axis=-1).take(order, axis=-1))
        return both._divided(both.lowest[1:] > both.highest[:-1])

    def bounded(self) -> Ranges:
        """Join light neighbours if the ranges are too many."""
        if len(self.lowest) <= _MOST_RANGES:
            return self
        absolute = self.sums[0] + 2 * self.sums[2]
        shares = absolute / np.maximum(absolute.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        tails = np.minimum(shares.cumsum(axis=1), shares[:, ::-1].cumsum(axis=1)[:, ::-1])
        wanted = (shares * (_RANGES_FOR_CLASS + _RANGES_PER_E_FOLD / (tails + 1e-9))).sum(axis=0)
        # Of the boundaries in each window the roundest stays, since it is the likeliest to be another axis's too.
        window = np.cumsum(wanted[:-1]).astype(np.int64)
        roundness = (self.highest[:-1] ^ self.lowest[1:]).view(np.uint64)
        roundest = np.zeros(window[-1] + 1, np.uint64)
        np.maximum.at(roundest, window, roundness)
        alone = (wanted >= 2) | (np.abs(self.lowest) >= INFINITY_KEY)
        return self._divided((roundness == roundest[window]) | alone[1:] | alone[:-1])

    def _divided(self, boundaries: Booleans) -> Ranges:
        if boundaries.all():
            return self
        starts = np.append(0, np.flatnonzero(boundaries) + 1)
        ends = np.append(starts[1:], len(self.lowest)) - 1
        return Ranges(self.lowest[starts], self.highest[ends], np.add.reduceat(self.sums, starts, axis=-1))

    @property
    def bins(self) -> Bins:
        """The ranges by falling score."""
        return Bins(to_scores(self.lowest[::-1]), to_scores(self.highest[::-1]))

    def counts(self, *, is_signal: bool) -> Counts:
        """Return one class's sums in the `bins`."""
        weights, squares, negative = self.sums[:, int(is_signal), ::-1].copy()
        return Counts(weights, squares, negative=negative if negative.any() else None)
