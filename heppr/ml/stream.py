"""A histogram of two classes on the adaptive axis, which can tell when new entries no longer suit it."""

import numpy as np

from heppr.binning.counts import effective_entries
from heppr.binning.design import Presample, design_axis
from heppr.binning.exact import blocks
from heppr.binning.keys import to_keys
from heppr.columns import Booleans, Floats, Integers
from heppr.ml.ranges import Ranges

_FOR_DESIGN, _FOR_TEST = 8_000, 2_000
# How many times more often than when it was designed two scores may share a bin, and a rate that is always harmless.
_MORE_CROWDED, _HARMLESS = 4, 2e-5


class StreamHistogram:
    """Each bin's sums, and the range of the scores that it was given."""

    def __init__(self, scores: Floats, is_signal: Booleans, weights: Floats) -> None:
        """Design the axis for some entries, without filling them."""
        presamples = [
            Presample(to_keys(scores[rows]), weights[rows], complete=False)
            for rows in _some_of_each(is_signal, _FOR_DESIGN)
        ]
        effective = [
            effective_entries(np.abs(presample.weights).sum(), np.square(presample.weights).sum())
            for presample in presamples
        ]
        if min(effective) < _FOR_DESIGN / 4:
            # Where a rare class will lie is not known yet, so the bins are fine wherever the other one is.
            self._axis = design_axis(signal=presamples, background=[presamples[np.argmax(effective)]])
        else:
            self._axis = design_axis(signal=presamples[:1], background=presamples[-1:])
        self._usual_crowding = max(self._crowding(scores, is_signal, weights), _HARMLESS)
        self._lowest = np.full(self._axis.size, np.iinfo(np.int64).max)
        self._highest = np.full(self._axis.size, np.iinfo(np.int64).min)
        self._is_tracked = np.ones(self._axis.size, np.bool_)
        # As the two parts of a complex number, Σw and Σw² are added in one step.
        self._sums = np.zeros(2 * self._axis.size, np.complex128)
        self._negative = np.zeros(2 * self._axis.size)

    def suits(self, scores: Floats, is_signal: Booleans, weights: Floats) -> bool:
        """Return whether the bins are about as fine for these entries as for those that they were designed for."""
        return self._crowding(scores, is_signal, weights) <= _MORE_CROWDED * self._usual_crowding

    def fill(self, scores: Floats, is_signal: Booleans, weights: Floats) -> None:
        """Add entries."""
        for block in blocks(len(scores)):
            keys, weight = to_keys(scores[block]), weights[block]
            slots = self._axis.slots(keys)
            rows = self._is_tracked.take(slots, mode="wrap").nonzero()[0]
            tracked = slots.take(rows, mode="wrap"), keys.take(rows, mode="wrap")
            np.minimum.at(self._lowest, *tracked)
            np.maximum.at(self._highest, *tracked)
            slots += slots
            slots += is_signal[block]
            terms = np.empty(len(keys), np.complex128)
            terms.real = weight
            np.square(weight, out=terms.imag)
            np.add.at(self._sums, slots, terms)
            if weight.min() < 0:
                rows = np.flatnonzero(weight < 0)
                np.subtract.at(self._negative, slots[rows], weight[rows])
        self._stop_tracking_covered_bins()

    def _stop_tracking_covered_bins(self) -> None:
        """Let a bin stand for its whole width once its scores spread over a good part of it, which saves time."""
        places = np.flatnonzero(self._is_tracked[self._axis.order])
        slots, (first, last) = self._axis.order[places], (limit[places] for limit in self._axis.limits)
        lowest, highest = self._lowest[slots], self._highest[slots]
        covered = np.flatnonzero((highest > lowest) & ((highest >> 1) - (lowest >> 1) > (last >> 5) - (first >> 5)))
        slots = slots[covered]
        self._lowest[slots], self._highest[slots], self._is_tracked[slots] = first[covered], last[covered], False

    @property
    def ranges(self) -> Ranges:
        """The bins that have entries."""
        order = self._axis.order
        slots = order[self._lowest[order] <= self._highest[order]]
        cells = np.array([2 * slots, 2 * slots + 1])
        sums = self._sums[cells]
        return Ranges(
            self._lowest[slots], self._highest[slots], np.array([sums.real, sums.imag, self._negative[cells]])
        )

    def _crowding(self, scores: Floats, is_signal: Booleans, weights: Floats) -> float:
        """Estimate the share of signal-background pairs that differ in score and not in bin, which bounds the error."""
        classes = _some_of_each(is_signal, _FOR_TEST)
        if len(classes) == 1:
            classes = [classes[0][::2], classes[0][1::2]]
        rows = np.concatenate(classes)
        first, shares = np.arange(len(rows)) < len(classes[0]), np.abs(weights[rows])
        keys = to_keys(scores[rows])
        order = np.argsort(keys)
        keys, parts = keys[order], (np.array([first, ~first]) * shares).take(order, axis=1)
        parts /= np.maximum(parts.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        return _pairs(self._axis.slots(keys), parts) - _pairs(keys, parts)


def _pairs(values: Integers, shares: Floats) -> float:
    """Return the share of pairs with the same value, where equal values are neighbours."""
    group = np.append(0, np.cumsum(values[1:] != values[:-1]))
    return float(np.einsum("i,i->", np.bincount(group, shares[0]), np.bincount(group, shares[1])))


def _some_of_each(is_signal: Booleans, count: int) -> list[Integers]:
    """Return about that many positions in each class that has any, the signal first."""
    rng, found = np.random.default_rng(count), []
    for is_member in (is_signal, ~is_signal):
        if members := int(np.count_nonzero(is_member)):
            # Even steps alone could miss entries that come at regular intervals.
            step = max(members // count, 1)
            rows = np.arange(0, len(is_member) - step + 1, step)
            rows += rng.integers(step, size=len(rows))
            found.append(rows.compress(is_member[rows]))
    return found
