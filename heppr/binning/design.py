"""Choose an axis from a presample of the entries, so that one pass nearly always reaches the promised accuracy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from heppr.binning.axis import CELL_SHIFT, CELL_STARTS, FineAxis, key_width
from heppr.binning.keys import INFINITY_KEY, to_keys, to_scores
from heppr.columns import Floats, Integers
from heppr.remember import cached_property

MOST_EXACT_CELLS = 1_200_000
SMALL_SIGNAL = 120_000
"""Up to so many entries, a few of them in one bin can be too much for a working point."""

_BINS_FOR_SIGNAL = 20_000  # a working point's bin may hold 1e-4 of the signal
_BINS_FOR_OVERLAP = 58_000  # the AUC's binning error is at most 1/(2 × this)
_AIMED_ERROR, _MOST_ERROR = 7.5e-6, 8.5e-6
_BINS_PER_E_FOLD = 500  # a working point's bin may hold 0.5% of the passing background
_WINDOWS, _FEWEST_WINDOWS = 600, 100
_EACH_IN_A_WINDOW = 120  # or the largest of many samples' shares would be mostly noise
_HEAVY_BIN = 0.85e-4
_VERY_SMALL_SIGNAL, _MOST_ALONE = 20_000, 6_000
_MOST_PARTINGS = 50_000
_ENOUGH = 16_000
_LEAST_PARTS = 8
_MARGIN_CELLS = 32
_MOST_SPLITS = 8
_PARTS_BEYOND = 256
_OUT_OF_FOCUS = 12


@dataclass(frozen=True)
class Presample:
    """Some entries of one sample: their keys and weights, and whether these are all that it has."""

    keys: Integers
    weights: Floats
    complete: bool

    @cached_property
    def rising(self) -> tuple[Integers, Floats]:
        """The keys in order, and each one's share of Σ|w|."""
        order = np.argsort(self.keys)
        return self.keys.take(order), _shares(self.weights).take(order)

    @property
    def thinned(self) -> "Presample":
        """As many of a whole sample's entries as it takes to show its shape."""
        step = max(len(self.keys) // _ENOUGH, 1) if self.complete else 1
        return Presample(self.keys[::step], self.weights[::step], False)

    def quantiles(self, passing: Floats) -> Integers:
        """Return the keys at which those fractions of Σ|w| pass. An empty presample gives none."""
        keys, reached = self.rising[0][::-1], np.cumsum(self.rising[1][::-1])
        return keys[np.minimum(np.searchsorted(reached, passing), len(keys) - 1)] if len(keys) else keys


def pooled(presamples: Sequence[Presample]) -> Presample:
    """Join the entries of several samples, which each get an equal share of one."""
    shares = np.concatenate([_shares(presample.weights) for presample in presamples]) / len(presamples)
    return Presample(np.concatenate([presample.keys for presample in presamples]), shares, False)


def design_axis(
    *,
    signal: Sequence[Presample],
    background: Sequence[Presample],
    others: Sequence[Presample] = (),
    areas: bool = True,
    focus: Sequence[Integers] | None = None,
    edges: Sequence[float] = (),
) -> FineAxis:
    """Make an axis that is fine wherever any signal overlaps any background, and in the tails.

    Where the presamples saw everything, each distinct score gets a bin. `others` share the axis without shaping it.
    Without `areas` it serves working points alone, and with a `focus` only those within some ranges of keys. The
    scores in `edges` each start a bin.
    """
    fixed = np.array(edges, dtype=np.float64)
    everything = [*signal, *background, *others]
    entries = sum(len(presample.keys) for presample in everything)
    if all(presample.complete for presample in everything) and entries * max(len(everything), 4) <= MOST_EXACT_CELLS:
        return FineAxis.of_values(np.concatenate([to_keys(fixed), *(presample.keys for presample in everything)]))
    demand = _BinsWanted([presample.thinned for presample in signal], background, areas, focus)
    if not len(demand.keys):
        return replace(FineAxis.of_cells(_ordinary_cells()).with_edges(fixed), track=True)
    axis = FineAxis.of_cells(_cell_parts(demand))
    # Rounding up, and serving the largest need in each cell, give more bins than were asked for.
    if areas and (used := demand.binning_error(axis) / _AIMED_ERROR) < 0.9:
        demand.ask(max(used, 0.4) * _BINS_FOR_OVERLAP)
        leaner = FineAxis.of_cells(_cell_parts(demand))
        if demand.binning_error(leaner) < _MOST_ERROR:
            axis = leaner
        else:
            demand.ask(_BINS_FOR_OVERLAP)
    for _ in range(_MOST_SPLITS):
        first, last = axis.limits
        bins, counts, low, high, wanted, finest = demand.of_bins(first)
        crowded = (counts >= 4) & (high > low) & (wanted > 2) & (key_width(first[bins], last[bins]) > 2 * finest)
        if not crowded.any():
            break
        bins, low, high, wanted, finest = bins[crowded], low[crowded], high[crowded], wanted[crowded], finest[crowded]
        # The whole sample reaches beyond the extremes of the presample.
        margin = (high >> 2) - (low >> 2)
        low, high = low - np.minimum(margin, low - first[bins]), high + np.minimum(margin, last[bins] - high)
        axis = axis.split(low, high, np.clip(key_width(low, high) / finest, wanted, 2 * wanted))
    # A few repeats are the chance of single precision, and would not repay the cost of tracking.
    keys = demand.keys
    has_ties = bool((keys[5:] == keys[:-5]).any() or (keys[1:] == keys[:-1]).sum() > 0.3 * len(keys))
    whole = (
        [presample for presample in signal if presample.complete and len(presample.keys)]
        if focus is None and background
        else []
    )
    return replace(_parting(axis.with_edges(fixed), whole, areas), track=has_ties)


def _parting(axis: FineAxis, signals: Sequence[Presample], areas: bool) -> FineAxis:
    """Add edges between the entries of signals that were seen whole, where single entries are more than is tolerated.

    A bin with much of a signal would fail a working point that fell in it. One with background beside any of a very
    small signal, or beside its first entries, would fail the average precision.
    """
    edges = [np.zeros(0, np.int64)]
    # Several signals are also judged together.
    is_small = sum(len(presample.keys) for presample in signals) < SMALL_SIGNAL
    judged = list(signals)
    if len(signals) > 1 and is_small:
        judged.append(pooled(signals))
    for presample in judged:
        keys, shares = presample.rising
        finite = slice(*np.searchsorted(keys, [-INFINITY_KEY + 1, INFINITY_KEY]))
        keys, shares = keys[finite], shares[finite]
        is_first = np.diff(axis.slots(keys), prepend=-1) != 0
        bins = np.cumsum(is_first) - 1
        is_heavy = np.bincount(bins, shares) > _HEAVY_BIN
        edges.append(keys[is_heavy[bins] & ~is_first])
        if areas and len(keys) < _VERY_SMALL_SIGNAL:
            alone = keys[-(_MOST_ALONE // len(signals) + 1) :]
            edges += [alone, alone + 1]
    found = np.concatenate(edges)
    return axis.with_edges(to_scores(found)) if len(found) <= _MOST_PARTINGS else axis


class _BinsWanted:
    """For each entry of the presamples, by rising key: how many bins it asks for, and how wide bins near it may be.

    `beyond` is the number of bins for a cell above them all, and `excess` is how many times its wanted bins a cell may
    get so that equal ones are fine enough throughout.
    """

    def __init__(
        self,
        signal: Sequence[Presample],
        background: Sequence[Presample],
        areas: bool,
        focus: Sequence[Integers] | None,
    ) -> None:
        presamples = [*signal, *background]
        keys = np.concatenate([presample.keys for presample in presamples])
        order = np.argsort(keys)
        order = order[np.abs(keys[order]) < INFINITY_KEY]
        self.keys = keys[order]
        if not len(order):
            return
        owner = np.repeat(np.arange(len(presamples)), [len(presample.keys) for presample in presamples])[order]
        shares = np.concatenate([_shares(presample.weights) for presample in presamples])[order]

        self.tails = np.zeros(len(order))
        by_owner = np.argsort(owner.astype(np.uint16), kind="stable")
        for own in np.split(by_owner, np.cumsum(np.bincount(owner))[:-1]):
            rows = own[::-1]
            self.tails[rows] = _BINS_PER_E_FOLD * np.diff(np.log(np.cumsum(np.append(2e-5, shares[rows]))))
        # The tails of many samples overlap, and one bin serves them all.
        self.tails /= max(len(presamples) / 2, 1) ** 0.5

        # Windows of many entries average out the noise of single ones.
        size = max(len(order) // _WINDOWS, 16)
        if len(presamples) > 4:
            size = max(size, min(_EACH_IN_A_WINDOW * len(presamples), len(order) // _FEWEST_WINDOWS))
        window = np.arange(len(order)) // size
        windows = window[-1] + 1
        table = np.bincount(owner * windows + window, shares, len(presamples) * windows).reshape(
            len(presamples), windows
        )
        self._signal, self._background = table[: len(signal)], table[len(signal) :]
        self._starts = self.keys[::size]
        self._ends = np.append(self._starts[1:], self.keys[-1])
        self._entries = np.bincount(window)
        self.beyond = _LEAST_PARTS if focus is not None or not background else _PARTS_BEYOND
        self.excess = 2 if focus is None else _OUT_OF_FOCUS
        self._sparser = np.ones(windows)
        if focus is not None:
            inside = ((self._starts <= high) & (self._ends >= low) for low, high in focus)
            self._sparser = np.where(np.any([np.zeros(windows), *inside], axis=0), 1, _OUT_OF_FOCUS)
            self.tails /= self._sparser[window]
        self.ask(_BINS_FOR_OVERLAP if areas else 0)

    def ask(self, for_overlap: float) -> None:
        """Set `bulk` and `width`, with that many bins for classes that overlap fully."""
        most_signal = self._signal.max(axis=0, initial=0)
        overlap = np.sqrt(most_signal * self._background.max(axis=0, initial=0))
        wanted = np.maximum(_BINS_FOR_SIGNAL * most_signal, for_overlap * overlap * min(overlap.sum(), 1))
        wanted = np.maximum(wanted / self._sparser, 1)
        self.bulk = np.repeat(wanted / self._entries, self._entries)
        self.width = np.repeat(key_width(self._starts, self._ends) / wanted, self._entries)

    def binning_error(self, axis: FineAxis) -> float:
        """Estimate the bound on the AUC's error, for the pair of a signal and a background in which it is largest."""
        bins = np.searchsorted(axis.first_keys, self._ends) - np.searchsorted(axis.first_keys, self._starts)
        return float(np.einsum("sw,bw->sb", self._signal / np.maximum(bins, 1), self._background).max(initial=0)) / 2

    def of_bins(self, first_keys: Integers) -> tuple[Integers, Integers, Integers, Integers, Floats, Floats]:
        """For the occupied bins: position, entries, lowest and highest key, bins wanted, and the finest width."""
        below, above = np.searchsorted(first_keys, self.keys[[0, -1]], side="right")
        bounds = np.append(np.searchsorted(self.keys, first_keys[below - 1 : above]), len(self.keys))
        bins = np.flatnonzero(np.diff(bounds))
        bins, start, stop = bins + below - 1, bounds[bins], bounds[bins + 1]
        wanted = np.maximum(np.add.reduceat(self.bulk, start), np.add.reduceat(self.tails, start))
        return bins, stop - start, self.keys[start], self.keys[stop - 1], wanted, np.minimum.reduceat(self.width, start)


@cache
def _ordinary_cells() -> Floats:
    """One bin for each cell of everyday magnitudes, so that a misleading presample leaves a start for refining."""
    exponents = np.abs(CELL_STARTS >> 52) - 1023
    return np.where(np.abs(exponents) <= 24, 1.0, 0.0)


def _cell_parts(demand: _BinsWanted) -> Floats:
    cells, entries, low, high, wanted, finest = demand.of_bins(CELL_STARTS)
    parts = _ordinary_cells().copy()
    near = cells[:, None] + np.arange(-_MARGIN_CELLS, _MARGIN_CELLS + 1)
    parts[np.clip(near, 0, len(parts) - 1)] = _LEAST_PARTS
    # The best cut often lies beyond the highest score of the presample.
    parts[cells[-1] : cells[-1] + _MARGIN_CELLS // 2] = demand.beyond
    # Equal bins would be wasted on a cell whose entries crowd into a sliver of it. Splits see to those.
    spread = (entries < 16) | (high - low > 1 << (CELL_SHIFT - 3))
    wanted = np.clip((1 << CELL_SHIFT) / finest, wanted, demand.excess * wanted)
    parts[cells] = np.maximum(parts[cells], wanted * spread)
    return parts


def _shares(weights: Floats) -> Floats:
    absolute = np.abs(weights)
    return absolute / (absolute.sum() or 1)
