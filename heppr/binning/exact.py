"""One bin for each distinct score of arrays in memory.

NumPy sorts plain integers several times faster than it finds their order. So whatever has to travel with a score, its
class or its position, is packed into the low bits of one integer, and those integers are sorted.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.binning.keys import to_keys, to_scores
from heppr.columns import Array, Booleans, Floats, Integers

_BLOCK = 1 << 15


class Ranking:
    """The entries of two classes, grouped by score in falling order. -0.0 equals 0.0, and NaNs tie below all else.

    Examples
    --------
    >>> ranking = Ranking(np.array([0.5, np.nan, 2, 0.5]), np.array([True, False, True, False]))
    >>> ranking.scores, *ranking.weights
    (array([2. , 0.5, nan]), array([1., 1., 0.]), array([0., 1., 1.]))
    """

    def __init__(self, scores: Floats, is_signal: Booleans, weights: Floats | None = None) -> None:
        if weights is None:
            self._keys, self._is_signal = _sort_with_flags(scores, is_signal)
            self._weights = None
        else:
            keys, order = _sort_with_order(to_keys(scores))
            self._keys, self._is_signal = keys[::-1], _gather(is_signal, order)[::-1]
            self._weights = _gather(weights, order)[::-1]
        self._starts = _run_starts(self._keys)
        self._size = int(np.count_nonzero(self._starts))

    @cached_property
    def scores(self) -> Floats:
        """The distinct scores."""
        return to_scores(self._keys if self._size == len(self._keys) else self._keys.compress(self._starts))

    @cached_property
    def entries(self) -> tuple[Floats, Floats]:
        """The number of signal and of background entries at each score."""
        return self._sums(None)

    @cached_property
    def weights(self) -> tuple[Floats, Floats]:
        """Σw of the signal and of the background at each score."""
        return self.entries if self._weights is None else self._sums(self._weights)

    @cached_property
    def squares(self) -> tuple[Floats, Floats]:
        """Σw² of the signal and of the background at each score."""
        return self.entries if self._weights is None else self._sums(self._weights**2)

    @property
    def negative(self) -> tuple[Floats, Floats]:
        """Σ|w| of the negative weights of the signal and of the background at each score."""
        if self._weights is None or self._weights.min(initial=0) >= 0:
            return np.zeros(self._size), np.zeros(self._size)
        return self._sums(np.maximum(-self._weights, 0))

    def _sums(self, values: Floats | None) -> tuple[Floats, Floats]:
        if self._size == len(self._keys):
            signal = self._is_signal.astype(np.float64) if values is None else values * self._is_signal
            return signal, (1.0 if values is None else values) - signal
        # Each score has its own sum, since differences of a running sum would lose small weights after large ones.
        sums, rank = np.zeros(2 * self._size), -1
        for block in blocks(len(self._keys)):
            cells = self._starts[block].astype(np.int64)
            cells[0] += rank
            rank = np.cumsum(cells, out=cells)[-1]
            cells += self._size * self._is_signal[block]
            np.add.at(sums, cells, 1.0 if values is None else values[block])
        return sums[self._size :], sums[: self._size]


def blocks(length: int) -> Iterator[slice]:
    """Divide a range into parts whose intermediate arrays stay in the processor's cache."""
    return (slice(start, start + _BLOCK) for start in range(0, length, _BLOCK))


def count_exactly(
    *, signal: Floats, background: Floats, signal_weight: Floats | None, background_weight: Floats | None
) -> tuple[Bins, Counts, Counts]:
    """Return the distinct scores in falling order, NaN last, and what each class has at them."""
    weights = None
    if signal_weight is not None or background_weight is not None:
        classes = (signal, signal_weight), (background, background_weight)
        weights = np.concatenate([np.ones(len(scores)) if weight is None else weight for scores, weight in classes])
    is_signal = np.repeat([True, False], [len(signal), len(background)])
    ranking = Ranking(np.concatenate([signal, background], dtype=np.float64), is_signal, weights)
    signal_counts, background_counts = map(Counts, ranking.weights, ranking.squares, ranking.entries)
    return Bins(ranking.scores, ranking.scores), signal_counts, background_counts


def _gather(values: Array, rows: Integers, out: Array | None = None) -> Array:
    # No row is out of range. This mode is the fastest, and writes to `out` without a buffer.
    return values.take(rows, out=out, mode="wrap")


def _run_starts(values: Array) -> Booleans:
    starts = np.ones(len(values), np.bool_)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def _sort_with_flags(scores: Floats, flags: Booleans) -> tuple[Integers, Booleans]:
    """Return the scores' keys in falling order, and their flags. The flag takes the place of the sign bit."""
    packed = scores.view(np.uint64) << 1
    lowest = scores.min(initial=0)
    if np.isnan(lowest):
        packed[np.isnan(scores)] = np.iinfo(np.uint64).max - 1
    packed |= flags
    negatives = 0
    if not lowest >= 0:
        is_positive = scores >= 0
        negatives = len(scores) - int(np.count_nonzero(is_positive))
        unsplit, packed = packed, np.empty_like(packed)
        _gather(unsplit, np.flatnonzero(~is_positive), out=packed[:negatives])
        _gather(unsplit, np.flatnonzero(is_positive), out=packed[negatives:])
        # Inverted, a larger magnitude sorts first, as a negative score's must.
        packed[:negatives] ^= ~np.uint64(1)
        packed[:negatives].sort()
        packed[:negatives] ^= ~np.uint64(1)
    packed[negatives:].sort()
    flags = (packed.astype(np.uint8) & 1).view(np.bool_)
    packed >>= 1
    keys = packed.view(np.int64)
    keys[:negatives] *= -1
    return keys[::-1], flags[::-1]


def _sort_with_order(keys: Integers) -> tuple[Integers, Integers]:
    """Return the keys in rising order, and where each came from. The position takes the place of the lowest bits."""
    bits = len(keys).bit_length()
    low = (1 << bits) - 1
    packed = keys & ~low
    order = np.arange(len(keys))
    packed |= order
    packed.sort()
    np.bitwise_and(packed, low, out=order)
    # Scores that were float32 have nothing in those bits to lose.
    if not np.bitwise_or.reduce(keys) & low:
        packed &= ~low
        return packed, order
    keys = _gather(keys, order)
    # Only keys that agree in all their other bits can be out of order. Such runs are sorted again, by number and low
    # bits, which is a shorter key: up to a hundred million entries need at most four rounds, whatever their values.
    runs = keys[np.flatnonzero(keys[1:] < keys[:-1])] & ~low
    if len(runs):
        runs = runs[_run_starts(runs)]
        first = np.searchsorted(packed, runs)
        lengths = np.searchsorted(packed, runs | low, side="right") - first
        rows = np.repeat(first - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
        unsorted = _gather(keys, rows)
        shorter = np.repeat(np.arange(len(runs)) << bits, lengths) | (unsorted & low)
        _, within = _sort_with_order(shorter << (63 - (len(runs) << bits).bit_length()))
        keys[rows], order[rows] = _gather(unsorted, within), _gather(_gather(order, rows), within)
    return keys, order
