"""What a histogram holds, and which scores its bins stand for. Bins run from the most signal-like to the least."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from math import isnan
from operator import add

import numpy as np

from heppr.columns import Array, Booleans, Floats, Integers
from heppr.remember import cached_property


@dataclass(frozen=True, eq=False)
class Counts:
    """Sums over the entries of each bin. The last dimension is the score's.

    Attributes
    ----------
    weights, squares
        Σw and Σw².
    entries, negative_entries
        The number of entries, and of those with a negative weight, where they were counted.
    negative
        Σ|w| of the entries with a negative weight, where there are any.
    """

    weights: Floats
    squares: Floats
    entries: Floats | None = None
    negative: Floats | None = None
    negative_entries: Floats | None = None

    @property
    def _fields(self) -> tuple[Floats | None, ...]:
        return self.weights, self.squares, self.entries, self.negative, self.negative_entries

    def __add__(self, other: Counts) -> Counts:
        def both(first: Floats | None, second: Floats | None) -> Floats | None:
            return second if first is None else first if second is None else first + second

        pairs = zip(self._fields, other._fields, strict=True)
        return Counts(*(both(*pair) for pair in pairs))  # type: ignore[arg-type]

    def __getitem__(self, index: object) -> Counts:
        return self.map(lambda values: values[index])  # type: ignore[call-overload]

    def map(self, function: Callable[[Floats], Array]) -> Counts:
        """Apply a linear operation, such as a selection or a sum of bins, to every field."""
        return Counts(*(None if values is None else function(values) for values in self._fields))  # type: ignore[arg-type]

    def scaled(self, factor: float) -> Counts:
        """Multiply every weight by a positive factor."""
        if factor == 1:
            return self
        negative = None if self.negative is None else self.negative * factor
        return Counts(self.weights * factor, self.squares * factor**2, self.entries, negative, self.negative_entries)

    def summed(self, axis: int = -1) -> Counts:
        """Sum over one dimension, by default the score's."""
        return self.map(lambda values: values.sum(axis))

    def merged(self, bounds: Integers) -> Counts:
        """Sum the bins between each two consecutive positions, which may repeat."""
        return self.map(lambda values: sum_between(values, bounds))

    @cached_property
    def absolute(self) -> Floats:
        """Σ|w|."""
        if self.negative is not None:
            return self.weights + 2 * self.negative
        return np.abs(self.weights) if np.any(self.weights < 0) else self.weights

    @property
    def effective(self) -> Floats:
        """The effective number of entries (Σw)²/Σw², which is 0 where Σw is not positive."""
        return effective_entries(self.weights, self.squares)


def effective_entries(weights: Floats, squares: Floats) -> Floats:
    """Return (Σw)²/Σw², and 0 where Σw is not positive."""
    return np.square(np.maximum(weights, 0)) / np.where(squares > 0, squares, np.inf)


def total(parts: Iterable[Counts]) -> Counts:
    """Add histograms on the same bins."""
    return reduce(add, parts)


def sum_between(values: Floats, bounds: Integers) -> Floats:
    """Sum the last dimension between each two consecutive positions, which must not decrease."""
    sums, filled = np.zeros((*values.shape[:-1], len(bounds) - 1)), np.diff(bounds) > 0
    if filled.any():
        sums[..., filled] = np.add.reduceat(values[..., : bounds[-1]], bounds[:-1][filled], axis=-1)
    return sums


@dataclass(frozen=True, eq=False)
class Bins:
    """The lowest and highest score that each bin can hold, in falling order. A last bin of NaN holds NaN scores.

    Scores are *oriented*: those of a discriminant whose signal is low are negated, so signal is always high.
    Cut ``k`` passes the first ``k`` bins.
    """

    lowest: Floats
    highest: Floats

    def __len__(self) -> int:
        return len(self.lowest)

    def __getitem__(self, index: Array | slice) -> Bins:
        return Bins(self.lowest[index], self.highest[index])

    @cached_property
    def mixed(self) -> Booleans:
        """Where a bin may hold different scores."""
        return self.highest > self.lowest

    @property
    def real(self) -> int:
        """The number of bins that a cut can pass, which is all but that of NaN scores."""
        return len(self) - int(len(self) > 0 and isnan(self.lowest[-1]))

    @cached_property
    def thresholds(self) -> Floats:
        """The threshold of each cut, or NaN where no real cut passes just those bins."""
        return np.append(np.nan if self.lowest[0] == np.inf else np.inf, self.lowest) + 0.0

    def merged(self, bounds: Integers) -> Bins:
        """Join the bins between each two consecutive positions, which must rise."""
        return Bins(self.lowest[bounds[1:] - 1], self.highest[bounds[:-1]])

    def nearest_cuts(self, thresholds: Floats) -> tuple[Integers, Floats]:
        """Return the cut for each threshold, and the threshold, moved to the nearer end of any bin it divides."""
        real = self.real
        if real == 0:
            return np.zeros(len(thresholds), np.int64), thresholds
        cuts = real - np.searchsorted(self.lowest[:real][::-1], thresholds)
        following = np.minimum(cuts, real - 1)
        low, high = self.lowest[following], self.highest[following]
        divides = (cuts < real) & (thresholds <= high)
        with np.errstate(invalid="ignore", over="ignore"):
            down = divides & ~(thresholds - low > high - thresholds)
            return cuts + down, np.where(down, low, np.where(divides, np.nextafter(high, np.inf), thresholds))

    def has_cuts_at(self, thresholds: Sequence[float]) -> bool:
        """Whether none of the thresholds divides a bin."""
        asked = np.array(thresholds, dtype=np.float64)
        return np.array_equal(self.nearest_cuts(asked)[1], asked)
