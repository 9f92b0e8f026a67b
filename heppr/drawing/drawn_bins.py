"""The bins in which a score is drawn: exact sums of the metric bins, over a range that sentinels do not spoil."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.binning.drawn import FINEST, LARGEST, bulk, edges_around_each, without_sentinels
from heppr.columns import Floats, Integers
from heppr.config.plots import DEFAULT_BINS, BinningConfig
from heppr.drawing.frame import validated
from heppr.drawing.text import per_bin, percent
from heppr.metrics.intervals import Band, contents

_MOST_STORED = 100


@dataclass(frozen=True)
class DrawnBins:
    """Rising edges of the score itself, and the cut of the scan at each."""

    edges: Floats
    cuts: Integers
    real: int
    scale: str

    @classmethod
    def between(cls, edges: Floats, scale: str = "linear") -> DrawnBins:
        """Return the bins of sums that were filled with these very edges."""
        return cls(edges, np.arange(len(edges)), len(edges) - 1, scale)

    @property
    def ends(self) -> tuple[float, float]:
        """The first and last edge."""
        return float(self.edges[0]), float(self.edges[-1])

    @property
    def widths(self) -> Floats:
        """The widths, as the axis shows them."""
        return np.diff(_forward(self.edges, self.scale))

    @property
    def centres(self) -> Floats:
        """The middles, as the axis shows them."""
        return _backward(_forward(self.edges[:-1], self.scale) + self.widths / 2, self.scale)

    @property
    def even(self) -> bool:
        """Whether the bins are equal, as far as the eye can tell."""
        return bool(np.ptp(self.widths) < 0.01 * self.widths.mean())

    @property
    def _falling(self) -> bool:
        return bool(self.cuts[0] > self.cuts[-1])

    def ends_around(self, marks: Sequence[float]) -> tuple[float, float]:
        """Return the ends of the axis, moved out where a line at one of the marks would lie on the frame."""
        ends, places = _forward(np.array(self.ends), self.scale), _forward(np.array(marks), self.scale)
        room = 0.02 * np.ptp(ends)
        near = (np.abs(places[:, None] - ends) < room / 2).any(axis=0)
        low, high = np.where(near, _backward(ends + np.array([-room, room]), self.scale), self.ends)
        return float(low), float(high)

    def ends_within(self, places: Sequence[float]) -> tuple[float, float]:
        """Return the ends of the axis, moved in to just beyond the lowest and the highest of some places."""
        reached = _forward(np.clip([min(places), max(places)], *self.ends), self.scale)
        room = 0.04 * np.ptp(reached)
        if not room > 0:
            return self.ends
        low, high = np.clip(_backward(reached + np.array([-room, room]), self.scale), *self.ends_around(places))
        return float(low), float(high)

    def summed(self, counts: Counts) -> Counts:
        """Return the sums in each bin."""
        return counts.merged(self.cuts[::-1])[::-1] if self._falling else counts.merged(self.cuts)

    def heights(self, counts: Counts, factor: Floats | float) -> Band:
        """Return the sums times a factor, with √Σw² on either side."""
        return contents(self.summed(counts), factor)

    def shape(self, counts: Counts) -> Band:
        """Return the share of all entries in each bin, or per unit of the axis if the bins are uneven."""
        return self.heights(counts, 1 / counts.weights.sum() / (1.0 if self.even else self.widths))

    def per(self, what: str, label: str = "") -> str:
        """Return the y title of a histogram, such as ``Events / 5 GeV``. The unit comes from the x axis's `label`."""
        if self.scale == "linear":
            return per_bin(what, self.edges, label)
        return f"{what} / bin" if self.even else f"{what} / unit of {self.scale}"

    def outside(self, classes: Mapping[str, Counts]) -> str:
        """Say what share of each class is not drawn, and where it lies."""
        first, last = sorted((self.cuts[0], self.cuts[-1]))
        sides = [slice(last, self.real), slice(first)][:: 1 if self._falling else -1]
        places = {"Underflow": sides[0], "Overflow": sides[1], "NaN": slice(self.real, None)}
        filled = {label: counts.weights for label, counts in classes.items() if counts.weights.any()}
        lines = []
        for place, where in places.items():
            shares = {label: weights[where].sum() / weights.sum() for label, weights in filled.items()}
            if parts := [f"{percent(share)} of {label}" for label, share in shares.items() if share]:
                most = percent(max(shares.values(), key=abs))
                lines.append(f"{place}: {', '.join(parts) if len(parts) <= 2 else f'up to {most} of a process'}")
        return "\n".join(lines)


def _forward(values: Floats, scale: str) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return values if scale == "linear" else np.log(values) - (np.log1p(-values) if scale == "logit" else 0)


def _backward(values: Floats, scale: str) -> Floats:
    return values if scale == "linear" else np.exp(values) if scale == "log" else 1 / (1 + np.exp(-values))


def chosen_binning(given: Any, configured: BinningConfig | None) -> BinningConfig:
    """Return the binning that a call is given, in any of its forms, or else the configuration's."""
    if given is None:
        return configured or BinningConfig()
    given = given.tolist() if isinstance(given, np.ndarray | np.generic) else given
    return validated(BinningConfig, {"edges": given} if isinstance(given, list | tuple) else given)


def automatic_edges(scores: Sequence[tuple[Bins, Counts]], sign: float, binning: BinningConfig) -> Floats:
    """Return edges that suit some histograms, each of which counts alike."""
    values = np.concatenate([sign * bins.lowest for bins, _ in scores])
    shares = np.concatenate([counts.absolute / (counts.absolute.sum() or 1) for _, counts in scores])
    values = _forward(values, binning.scale)
    usable = (shares > 0) & (np.abs(values) < LARGEST)
    values, place = np.unique(values[usable], return_inverse=True)
    if not len(values):
        return _backward(np.array([-0.5, 0.5]), binning.scale)
    kept = without_sentinels(values)
    values, shares = values[kept], np.bincount(place, shares[usable]).astype(np.float64)[kept]
    if not binning.bins and (around := edges_around_each(values)) is not None:
        return _backward(around, binning.scale)
    low, high = bulk(values, shares)
    if binning.scale == "linear" and values[0] >= -1 and values[-1] <= 1 and np.ptp(values) > 0.7:
        low, high = (0.0, 1.0) if values[0] >= 0 else (values[0], values[-1])
    effective = min(float(counts.summed().effective) for _, counts in scores)
    count = binning.bins or int(np.clip(2 * np.sqrt(effective), 10, DEFAULT_BINS))
    span = max(high - low, FINEST * abs(high)) or 1.0
    # The metric bins have edges at multiples of powers of two.
    width = 2.0 ** np.round(np.log2(span / count))
    if span > high - low:
        high = max(high, low + span)
    first, last = np.floor(low / width), np.ceil(high / width)
    last = max(last, first + 1)
    edges: Floats = width * (np.linspace(first, last, count + 1) if binning.bins else np.arange(first, last + 1))
    return _backward(np.clip(edges, -700, 36.5) if binning.scale == "logit" else edges, binning.scale)


def drawn_bins(
    bins: Bins, classes: Sequence[Counts], sign: float, binning: BinningConfig, edges: Floats | None = None
) -> DrawnBins:
    """Return the bins to draw. An edge that would divide a metric bin is moved to that bin's nearer end."""
    is_stored = len(bins) > 2 and bins.highest[0] == np.inf and bins.lowest[-1] == -np.inf and bins.mixed.all()
    if edges is None and binning.chosen_edges():
        edges = np.array(binning.chosen_edges())
    elif edges is None and is_stored and len(bins) <= _MOST_STORED and not binning.bins:
        edges = np.sort(sign * bins.lowest[:-1])
    elif edges is None:
        edges = automatic_edges([(bins, sample) for sample in classes], sign, binning)
    oriented = np.unique(sign * edges)
    cuts, moved = bins.nearest_cuts(oriented)
    # The bin at the signal's end is closed, so that it holds a score that saturates there.
    if cuts[-1] and bins.highest[cuts[-1] - 1] == oriented[-1]:
        cuts[-1] -= 1
    usable = np.isfinite(_forward(sign * moved, binning.scale)) & (np.abs(moved) < LARGEST)
    # The two ends of neighbouring bins are one edge.
    usable[1:] &= (np.diff(cuts) != 0) | (np.diff(moved) > 1e-3 * np.diff(oriented))
    with np.errstate(invalid="ignore"):
        usable[1:] &= np.diff(_forward(sign * moved, binning.scale)) != 0
    if usable.sum() < 2:
        # All that was asked for lies within one metric bin, which is then the least that can be drawn.
        cuts, moved, usable = np.array([cuts[0], cuts[0]]), oriented[[0, -1]], np.array([True, True])
    order = slice(None, None, int(sign))
    shown = (sign * moved[usable] + 0.0)[order]
    if is_stored and sign < 0:
        shown = np.nextafter(shown, np.inf)
    return DrawnBins(shown, cuts[usable][order], bins.real, binning.scale)
