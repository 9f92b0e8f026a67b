"""One bin for each distinct score of arrays in memory.

NumPy sorts plain integers several times faster than it finds their order. So whatever has to travel with a score, its
class or its position, is packed into the low bits of one integer, and those integers are sorted.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.binning.keys import to_keys, to_scores
from heppr.columns import Array, Booleans, Floats, Integers
from heppr.remember import cached_property

T = TypeVar("T")

_BLOCK = 1 << 15
_PARTS_FOR_A_THREAD = 16
_LONG_RUN = 8


class Ranking:
    """The entries of two classes, grouped by score in falling order. -0.0 equals 0.0, and NaNs tie below all else.

    Examples
    --------
    >>> ranking = Ranking(np.array([0.5, np.nan, 2, 0.5]), np.array([True, False, True, False]))
    >>> ranking.scores, *ranking.weights
    (array([2. , 0.5, nan]), array([1., 1., 0.]), array([0., 1., 1.]))
    """

    def __init__(self, scores: Floats, is_signal: Booleans, weights: Floats | None = None) -> None:
        self._order: Integers | None = None
        self._given_weights = weights
        if weights is None:
            self._keys, self._is_signal = _sort_with_flags(scores, is_signal)
            self._starts = _run_starts(self._keys)
        else:
            self._keys = to_keys(scores)
            self._order, self._is_signal, self._starts = _sort_with_order(self._keys, is_signal)
        self._size = int(np.count_nonzero(self._starts))

    @property
    def _has_ties(self) -> bool:
        return self._size < len(self._starts)

    @cached_property
    def _weights(self) -> Floats | None:
        if self._given_weights is None or self._order is None:
            return None
        return _gather(self._given_weights, self._order)

    @cached_property
    def scores(self) -> Floats:
        """The distinct scores."""
        if self._order is None:
            return to_scores(self._keys.compress(self._starts) if self._has_ties else self._keys)
        return to_scores(_gather(self._keys, self._order.compress(self._starts) if self._has_ties else self._order))

    def parts(self) -> list[slice]:
        """Divide the ranked entries into parts that stay in the processor's cache. Equal scores share a part."""
        parts, start, length = [], 0, len(self._starts)
        while start < length:
            stop = min(start + _BLOCK, length)
            while stop < length and not self._starts[stop]:
                stop = min(stop + (int(self._starts[stop : stop + _BLOCK].argmax()) or _BLOCK), length)
            parts.append(slice(start, stop))
            start = stop
        return parts

    def weights_in(self, part: slice) -> tuple[Floats, Floats]:
        """Return the `weights` of the scores in one of the `parts`."""
        starts = self._starts[part]
        if self._given_weights is None or self._order is None:
            values = np.ones(len(starts))
        else:
            values = _gather(self._given_weights, self._order[part])
        signal = values * self._is_signal[part]
        background = np.subtract(values, signal, out=values)
        scores = np.count_nonzero(starts)
        if scores == len(starts):
            return signal, background
        # Both ways give the same sums. The time of the first goes with the scores, and of the second with the entries.
        if scores * _LONG_RUN < len(starts):
            firsts = np.flatnonzero(starts)
            return np.add.reduceat(signal, firsts), np.add.reduceat(background, firsts)
        ranks = starts.astype(np.int64)
        ranks[0] = 0
        np.cumsum(ranks, out=ranks)
        signal, background = (np.asarray(np.bincount(ranks, own), np.float64) for own in (signal, background))
        return signal, background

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
        if not self._has_ties:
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


def map_parts(function: Callable[[slice], T], parts: Sequence[slice]) -> list[T]:
    """Call a function with each part. Many are shared with a second thread, since fetching by rank waits for memory."""
    if len(parts) < 2 * _PARTS_FOR_A_THREAD:
        return list(map(function, parts))
    with ThreadPoolExecutor(1) as beside:
        others = beside.submit(lambda: list(map(function, parts[len(parts) // 2 :])))
        return list(map(function, parts[: len(parts) // 2])) + others.result()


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


def _sort_with_order(keys: Integers, flags: Booleans) -> tuple[Integers, Booleans, Booleans]:
    """Return the positions of the keys in falling order, their flags, and where each run of equal keys starts.

    The position and the flag take the place of a key's lowest bits.
    """
    low = (2 << len(keys).bit_length()) - 1
    packed, lost_bits = np.empty(len(keys), np.int64), 0
    positions = np.arange(0, 2 * min(len(keys), _BLOCK), 2)
    for block in blocks(len(keys)):
        own = np.invert(keys[block], out=packed[block])
        lost_bits |= int(np.bitwise_or.reduce(keys[block])) & low
        own &= ~low
        own += positions[: len(own)]
        own += flags[block]
        positions += 2 * _BLOCK
    packed.sort()
    sorted_flags, starts = np.empty(len(keys), np.bool_), np.ones(len(keys), np.bool_)
    for block in blocks(len(keys)):
        own, following = packed[block], packed[1:][block]
        np.greater((own[: len(following)] ^ following).view(np.uint64), low, out=starts[1:][block])
        np.bitwise_and(own.astype(np.uint8), 1, out=sorted_flags[block].view(np.uint8))
        own &= low
        own >>= 1
    # Scores that were float32 had nothing in those bits to lose.
    if lost_bits and not starts.all():
        _order_close_keys(keys, low, packed, sorted_flags, starts)
    return packed, sorted_flags, starts


def _order_close_keys(keys: Integers, low: int, order: Integers, flags: Booleans, starts: Booleans) -> None:
    """Finish the sort of the runs of keys that agree in all but their `low` bits, and divide those runs."""
    is_close = ~starts
    is_close[:-1] |= ~starts[1:]
    rows = slice(None) if is_close.all() else np.flatnonzero(is_close)
    positions = order[rows]
    close = np.empty_like(positions)
    map_parts(lambda block: _gather(keys, positions[block], out=close[block]), list(blocks(len(close))))
    is_new = _run_starts(close)
    if len(rises := np.flatnonzero(close[1:] > close[:-1])):
        # The runs that are out of order are sorted again, by their number and low bits. That is a shorter key: up to a
        # hundred million entries need only a few rounds, whatever their values.
        firsts = np.flatnonzero(starts[rows])
        runs = np.searchsorted(firsts, rises, side="right") - 1
        runs = runs[_run_starts(runs)]
        lengths = np.diff(firsts, append=len(close))[runs]
        places = np.repeat(firsts[runs] - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
        shorter = np.repeat(np.arange(len(runs))[::-1] * (low + 1), lengths) | (_gather(close, places) & low)
        shorter <<= 63 - (len(runs) * (low + 1)).bit_length()
        again = places if isinstance(rows, slice) else _gather(rows, places)
        within, flags[again], is_new[places] = _sort_with_order(shorter, _gather(flags, again))
        order[again] = _gather(_gather(order, again), within)
    starts[rows] = is_new
