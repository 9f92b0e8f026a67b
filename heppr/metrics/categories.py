"""The ranges of a score that give the highest combined significance."""

from dataclasses import dataclass, field
from math import log1p

import numpy as np

from heppr.binning.counts import Counts, effective_entries
from heppr.columns import Booleans, Floats, Integers
from heppr.metrics.counting import discovery, discovery_terms, fit_scale
from heppr.metrics.few_events import MANY
from heppr.metrics.likelihood.expected import significance_of
from heppr.metrics.likelihood.model import Channel, Model, Template
from heppr.metrics.likelihood.prepare import prepare
from heppr.metrics.significance import Merit, clustering_of, is_guarded
from heppr.metrics.tails import Tails

_CANDIDATES = 600
_ROUNDS = 6
_ENDS_AT_ONCE = 40
HIGHEST_FLOOR = 3.0
_FLOORS = (0.3, 1.0, HIGHEST_FLOOR)
"""The fewest background events of a category, in the divisions that toys compare with the asymptotic optimum."""
_NOTABLE_GAIN = 1.01


@dataclass(frozen=True)
class Categories:
    """CutRanges of the score, with their combined significance. Arrays run from low to high score.

    Attributes
    ----------
    edges
        The thresholds between the categories. An entry at one belongs to the more signal-like side.
    short_edges
        The numbers with the fewest digits that divide the entries alike.
    significance
        That of all together, in which a `background_uncertainty` is one common factor.
    significances
        That of each alone.
    known_background
        What `significance` would be if the background were known exactly.
    simulation_variances
        The simulation's variance of each background, with the unseen entry. Zeros without `simulation_uncertainty`.
    variances
        Those plus the square of each background's share of the common uncertainty.
    bounds
        The cuts of the scan that bound the categories, from the most signal-like, for `Counts.merged`.
    """

    edges: Floats
    short_edges: Floats = field(repr=False)
    significance: float
    significances: Floats
    known_background: float
    signal: Counts = field(repr=False)
    background: Counts = field(repr=False)
    simulation_variances: Floats = field(repr=False)
    variances: Floats = field(repr=False)
    bounds: Integers = field(repr=False)


def combined_significance(signal: Floats, background: Floats, variance: Floats, uncertainty: float = 0.0) -> float:
    """Return the significance that the fit gives for these bins, which is from toys where events are few."""
    if background.min() >= MANY or not signal.any():
        return float(discovery(signal, background, variance, uncertainty))
    templates = Template("signal", signal, 0 * signal), Template("background", background, variance)
    channel = Channel(name="", signal=templates[0], backgrounds=templates[1:])
    return significance_of(prepare(Model((channel,), background_uncertainty=uncertainty)))


class CutRanges:
    """The ranges between candidate cuts, each named by the positions of its two ends among them."""

    def __init__(self, signal: Tails, background: Tails, cuts: Integers, merit: Merit, floor: float = 0.0) -> None:
        self.size, self.merit, self._passing = len(cuts), merit, background.passing
        self._background, self._floor = background, floor
        self._sums = [sums[cuts] for sums in (signal.passing.weight, self._passing.weight, self._passing.squares)]

    def between(self, start: Integers, stop: Integers) -> tuple[Booleans, tuple[Floats, Floats, Floats]]:
        """Return which ranges are allowed, and their signal, background and variance."""
        s, b, squares = (sums[stop] - sums[start] for sums in self._sums)
        variance = self._passing.variance_of(b, squares)
        allowed = (stop > start) & is_guarded(effective_entries(b, variance), self.merit.min_entries) & (s >= 0)
        if self._background.widening is not None:
            clustering = clustering_of(self._background, b)
            s, b, variance = s / clustering, b / clustering, variance / clustering**2
        if not self.merit.includes_simulation:
            variance = np.zeros_like(variance)
        return allowed & (b >= self._floor), (s, b, variance)

    def of_path(self, path: Integers) -> tuple[Floats, Floats, Floats]:
        """Return the signal, background and variance of the ranges between consecutive positions."""
        return self.between(path[:-1], path[1:])[1]

    def gains(self, log_scale: float) -> list[Floats]:
        """Return each range's part of Z², or −∞, by its end and its start. The ends come in blocks that fit a cache."""
        blocks = []
        for first in range(0, self.size, _ENDS_AT_ONCE):
            starts = np.arange(min(first + _ENDS_AT_ONCE, self.size))
            allowed, (s, b, variance) = self.between(starts, starts[first:, None])
            # A stand-in keeps NaN, which is slow, out of the ranges that are not allowed.
            terms = discovery_terms(s, np.where(allowed, b, 1), variance, log_scale)
            blocks.append(np.where(allowed, terms, -np.inf))
        return blocks

    def significance(self, paths: Integers) -> Floats:
        """Return Z for bounds along the first dimension, or −∞ where a range is not allowed."""
        allowed, (s, b, variance) = self.between(paths[:-1], paths[1:])
        valid = allowed.all(axis=0)
        found = discovery(s, np.where(valid, b, np.nan), variance, self.merit.background_uncertainty)
        return np.where(valid, found, -np.inf)


def best_bounds(signal: Tails, background: Tails, real: int, count: int, merit: Merit) -> Integers | None:
    """Return the cuts, first and last included, that bound the best `count` categories, or None if none are allowed.

    The asymptotic formula overrates a category with hardly any background. Where its optimum has one, toys choose
    between that and divisions with more background in each category.
    """
    cuts = _candidates(signal, background, real, merit.min_entries)
    if count >= len(cuts):
        return None
    ranges, uncertainty = CutRanges(signal, background, cuts, merit), merit.background_uncertainty
    best = _asymptotic_optimum(ranges, count)
    if best is None:
        return None
    floors = [floor for floor in _FLOORS if floor > ranges.of_path(best)[1].min()]
    # Toys cannot rank divisions for a signal that the median experiment does not notice.
    if floors and count > 1 and ranges.significance(best) > 1:
        highest = combined_significance(*ranges.of_path(best), uncertainty)
        for floor in floors:
            path = _asymptotic_optimum(CutRanges(signal, background, cuts, merit, floor), count)
            found = 0.0 if path is None else combined_significance(*ranges.of_path(path), uncertainty)
            if path is not None and found > _NOTABLE_GAIN * highest:
                best, highest = path, found
    return cuts[best]


def _asymptotic_optimum(ranges: CutRanges, count: int) -> Integers | None:
    """Return the positions that bound the `count` ranges with the highest asymptotic significance.

    With the common factor held, Z² adds over categories, so dynamic programming finds the optimum among the candidate
    cuts. The search alternates between that and fitting the factor.
    """
    uncertainty = ranges.merit.background_uncertainty
    paths: list[Integers] = []
    log_scale, low, high = 0.0, 0.0, np.inf
    for _ in range(_ROUNDS):
        path = _best_path(ranges.gains(log_scale), count)
        if path is None or not uncertainty:
            return path
        if paths and np.array_equal(path, paths[-1]):
            break
        paths.append(path)
        fitted = float(fit_scale(*ranges.of_path(path), log1p(uncertainty)))
        low, high = (log_scale, high) if fitted >= log_scale else (low, log_scale)
        log_scale = fitted if low <= fitted < high else (low + high) / 2
    # The alternation can stop short.
    return polished(ranges, paths[int(np.argmax(ranges.significance(np.array(paths).T)))])


def _best_path(gains: list[Floats], count: int) -> Integers | None:
    """Return the positions from first to last whose `count` steps gain most."""
    best, choices = np.concatenate([block[:, 0] for block in gains]), []
    for _ in range(count - 1):
        totals = [block + best[: block.shape[1]] for block in gains]
        chosen = [total.argmax(axis=1) for total in totals]
        choices.append(np.concatenate(chosen))
        best = np.concatenate([total[np.arange(len(own)), own] for total, own in zip(totals, chosen, strict=True)])
    if not np.isfinite(best[-1]):
        return None
    path = [len(best) - 1]
    for choice in reversed(choices):
        path.append(choice[path[-1]])
    return np.array([0, *reversed(path)])


def polished(ranges: CutRanges, path: Integers) -> Integers:
    """Move one boundary at a time to its best place, until none moves."""
    for _ in range(_ROUNDS):
        before = path
        for boundary in range(1, len(path) - 1):
            others, places = np.delete(path, boundary), np.arange(1, ranges.size - 1)
            tried = np.sort(np.vstack([np.repeat(others[:, None], len(places), axis=1), places]), axis=0)
            path = tried[:, np.argmax(ranges.significance(tried))]
        if np.array_equal(path, before):
            break
    return path


def _candidates(signal: Tails, background: Tails, real: int, min_entries: float) -> Integers:
    last = len(signal.efficiency) - 1
    if last <= _CANDIDATES:
        return np.union1d(np.arange(real + 1), [last])
    effective, least = np.maximum.accumulate(background.passing.effective), max(min_entries, 1)
    # Every count just above the guard is a candidate, since the best top category often sits there.
    counts = np.append(
        least * (1 - 1e-9) + np.arange(40), np.geomspace(least, max(effective[-1], least), _CANDIDATES // 2)
    )
    first = np.searchsorted(effective, counts)
    by_background = np.searchsorted(effective, effective[np.minimum(first, last)], side="right") - 1
    by_signal = signal.tightest_reaching(np.linspace(0, 1, _CANDIDATES // 2))
    return np.union1d(np.minimum(np.append(by_background, by_signal), real), [0, last])
