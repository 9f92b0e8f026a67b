"""The AUC that is lost when the scores of the same entries change, as they do when an input is shuffled."""

from __future__ import annotations

from math import nan

import numpy as np

from heppr.binning.counts import effective_entries
from heppr.binning.keys import to_keys
from heppr.columns import Booleans, Floats, Integers
from heppr.metrics.intervals import Estimate
from heppr.metrics.tails import allowance


def donors(weights: Floats, rng: np.random.Generator) -> Integers:
    """Return for each entry another to take a value from, in proportion to |w|. Equal weights give a permutation."""
    reached = np.cumsum(np.abs(weights))
    places = (np.arange(len(weights)) + 0.5) * (reached[-1] / len(weights))
    return rng.permutation(np.searchsorted(reached, places))


class PairedAuc:
    """The AUC of some entries, against which other scores for them are compared. NaN ties below all other scores."""

    def __init__(self, scores: Floats, weights: Floats, is_signal: Booleans, events: Integers) -> None:
        sides = np.where([is_signal, ~is_signal], weights, 0.0)
        self._shares, self._is_signal = sides / sides.sum(axis=1, keepdims=True), is_signal
        self._events = np.unique(events, return_inverse=True)[1]
        self._fewest = float(effective_entries(sides.sum(axis=1), np.square(sides).sum(axis=1)).min())
        self.auc, self._influence = self._measure(scores)

    def _measure(self, scores: Floats) -> tuple[float, Floats]:
        """Return the AUC, and how far each entry moves it."""
        rank = np.unique(to_keys(scores), return_inverse=True)[1]
        signal, background = (np.bincount(rank, shares) for shares in self._shares)
        below, above = np.cumsum(background) - background / 2, 1 - np.cumsum(signal) + signal / 2
        auc = float(signal @ below)
        return auc, self._shares.sum(axis=0) * (np.where(self._is_signal, below[rank], above[rank]) - auc)

    def loss(self, scores: Floats, taken: Integers) -> Estimate:
        """Return its AUC minus that of other scores, for which each entry has a value of the entry that is `taken`.

        The interval is DeLong's paired one over whole events. An entry's term depends on its own event and on its
        donor's, so any two terms that share an event in either way count as correlated.
        """
        auc, influence = self._measure(scores)
        terms, own, lending = self._influence - influence, self._events, self._events[taken]
        count = int(own.max()) + 1
        by_own = np.bincount(own, terms, count)
        by_event = by_own + np.bincount(lending, np.where(own != lending, terms, 0), count)
        # Terms that share both events have been counted twice.
        pairs = np.unique(np.minimum(own, lending) * count + np.maximum(own, lending), return_inverse=True)[1]
        twice = np.bincount(pairs, np.where(own != lending, terms, 0))
        # A difference of sums can be near 0 by chance, if there are few events.
        variance = max(by_event @ by_event - twice @ twice, by_own @ by_own / 2)
        sigma = np.sqrt(variance) * allowance(self._fewest)
        return Estimate.symmetric(self.auc - auc, float(sigma) if np.isfinite(sigma) else nan)
