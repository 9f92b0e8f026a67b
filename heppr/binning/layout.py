"""Bins by purpose: a score's fine axis, and the few of its edges that variations, slices and blocks take.

Only a nominal score and its training set need the fine axis. Variations of the weight take 1,000 bins, and those that
move entries 1,000 to 4,000. A fold takes 4,000, and so does a slice, with the fine bins near each working point. A
block of events takes 128 to 1,000. Folds and blocks leave out the configured thresholds and the edges of figures, so
that ``plots.binning`` does not change their tests.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from math import ceil

import numpy as np

from heppr.binning.axis import FineAxis
from heppr.binning.design import Presample
from heppr.binning.keys import INFINITY_KEY, distinct, to_keys, to_scores
from heppr.columns import Array, Floats, Integers
from heppr.digest import digest
from heppr.remember import cached, cached_property

RUNGS = 4096
"""The most coarse bins that a purpose can ask for."""

_MOST_NEAR_POINTS = 12_000
_FEWEST_MOVED_STEPS = 1024
_STEPS_PER_ROOT = 6


@dataclass(frozen=True, eq=False)
class Coarse:
    """Some of an axis's edges, as rising keys. Those that are not `lasting` serve only to find the working points."""

    axis: FineAxis
    edges: Integers
    lasting: Integers

    @classmethod
    def of_edges(cls, edges: Sequence[float]) -> Coarse:
        """Make bins between given edges, with an overflow, an underflow and a bin for NaN."""
        axis = FineAxis.of_values(to_keys(np.array(edges, dtype=np.float64)))
        return cls(axis, axis.starts, axis.starts)

    @cached_property
    def of_slot(self) -> Array:
        """The coarse bin of each slot."""
        first = self.axis.first_keys
        widths = np.diff(np.searchsorted(first, self.edges), append=len(first))
        bins = np.zeros(self.axis.size, np.uint16)
        bins[self.axis.order] = np.repeat(np.arange(len(self.edges), dtype=np.uint16), widths)
        return bins

    @cached_property
    def lowest(self) -> Floats:
        """The lowest score of each bin, from the highest bin to that of NaN."""
        return np.append(to_scores(self.edges[:0:-1]) + 0.0, np.nan)

    @cached_property
    def fingerprint(self) -> str:
        """Text that is the same where the lasting edges are."""
        return digest(self.lasting)


@dataclass(frozen=True, eq=False)
class Layout:
    """What is chosen for one score from its entries.

    Attributes
    ----------
    ladder
        For `RUNGS` steps through the score: the first key of the bin that each falls in, and of the bin after that.
    fixed
        The keys of the configured thresholds and of the edges of figures.
    windows
        Ranges of keys that are expected to hold the working points.
    outline_keys, outline_shares
        A few thousand entries, for choosing edges to draw.
    pivot
        A typical value. Moments are taken about it, so that an offset costs no digits.
    measured
        Whether the ladder and outline come from all entries, since the presample misled.
    entries, samples
        How many of each were looked at. `entries` is infinite if those samples have more.
    """

    axis: FineAxis
    ladder: Integers
    fixed: Integers
    windows: Integers
    outline_keys: Integers
    outline_shares: Floats
    pivot: Floats
    entries: Floats
    samples: Integers
    measured: Array = field(default_factory=lambda: np.array(False))

    def to_arrays(self) -> dict[str, Array]:
        """Return what `from_arrays` needs."""
        return self.axis.to_arrays() | {item.name: getattr(self, item.name) for item in fields(self)[1:]}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Layout:
        """Invert `to_arrays`."""
        return cls(FineAxis.from_arrays(arrays), *(arrays[item.name] for item in fields(cls)[1:]))

    @property
    def outline(self) -> Presample:
        """Some entries of all samples, in which signal and background weigh alike."""
        return Presample(self.outline_keys, self.outline_shares, False)

    @property
    def moved_steps(self) -> int:
        """The coarse bins for a score that a variation moves. A bin's share falls as the statistical error does."""
        wanted = np.clip(_STEPS_PER_ROOT * np.sqrt(self.entries), _FEWEST_MOVED_STEPS, RUNGS)
        return 1 << ceil(np.log2(wanted))

    def coarse(self, steps: int, *, near_points: bool = False, fixed: bool = True) -> Coarse:
        """Return about that many bins, and if asked the `fixed` edges and all fine ones near the working points."""
        # However a call is spelt, equal bins are one object, in which each entry is then located only once.
        return self._coarse(steps, near_points, fixed)

    @cached
    def _coarse(self, steps: int, near_points: bool, fixed: bool) -> Coarse:
        first = lasting = self.axis.first_keys
        if len(first) > steps:
            starts, following = self.ladder[:, :: RUNGS // steps]
            # A score that many entries share gets a bin to itself.
            shared = following[1:][starts[1:] == starts[:-1]]
            lasting = distinct(first[:2], starts, shared, self.fixed if fixed else self.fixed[:0])
        edges = distinct(lasting, self._near_points) if near_points else lasting
        # The axis goes on beyond +inf, where no score lies.
        return Coarse(self.axis, edges[edges <= INFINITY_KEY], lasting[lasting <= INFINITY_KEY])

    @property
    def _near_points(self) -> Integers:
        """Ranges that would take too much memory are left to a second pass, which knows where the points are."""
        first = self.axis.first_keys
        near = np.zeros(len(first), dtype=bool)
        for low, high in sorted(np.searchsorted(first, self.windows, side="right").tolist(), key=np.ptp):
            if high - low <= 2 or near.sum() + high - low <= _MOST_NEAR_POINTS:
                near[max(low - 1, 0) : high + 1] = True
        return first[near]


def ladder_of(axis: FineAxis, classes: Sequence[Presample]) -> Integers:
    """Step evenly through each class's share, through the logarithms of both its tails, and through the axis."""
    first = axis.first_keys
    reached = np.linspace(0, 0.3 * len(classes) or 1, len(first))
    for presample in classes:
        shares = np.bincount(axis.slots(presample.keys), presample.weights, axis.size).take(axis.order)
        below = np.cumsum(shares) / (shares.sum() or 1)
        least = max(0.5 / max(len(presample.keys), 1), 1e-7)
        tails = np.log((below + least) / least) / 3 + np.log((1 + least) / (np.maximum(1 - below, 0) + least))
        reached += below + tails / (tails[-1] or 1)
    holding = np.minimum(np.searchsorted(reached, np.linspace(0, reached[-1], RUNGS)), len(first) - 1)
    return first[[holding, np.minimum(holding + 1, len(first) - 1)]]


def outline_of(classes: Sequence[Presample], most: int = 8000, *, is_sorted: bool = False) -> tuple[Integers, Floats]:
    """Return the keys and shares of a few thousand finite entries, with the extreme ones. Sorted ones are summed."""
    keys, shares = [np.zeros(0, np.int64)], [np.zeros(0)]
    for presample in classes:
        finite = np.abs(presample.keys) < INFINITY_KEY
        own, weights = presample.keys[finite], presample.weights[finite]
        if len(own) > most:
            if is_sorted:
                sums = np.cumsum(weights)
                rows = np.searchsorted(sums, np.linspace(0, sums[-1], most)).clip(max=len(own) - 1)
                own, weights = own[rows], np.full(len(rows), sums[-1] / len(rows))
            else:
                step = ceil(len(own) / most)
                rows = np.append(np.arange(0, len(own), step), [own.argmin(), own.argmax()])
                own, weights = own[rows], weights[rows] * np.append(np.full(len(rows) - 2, step), [1, 1])
        keys.append(own)
        shares.append(weights)
    return np.concatenate(keys), np.concatenate(shares)


def mean_of(presample: Presample) -> float:
    """Return the weighted mean of the finite values."""
    finite = np.abs(presample.keys) < INFINITY_KEY
    values, weights = to_scores(presample.keys[finite]), presample.weights[finite]
    with np.errstate(over="ignore", invalid="ignore"):
        return float(values[0] + np.average(values - values[0], weights=weights)) if weights.any() else 0.0
