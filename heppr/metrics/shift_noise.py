"""The statistical noise of what variations change in a histogram, from the entries that they change.

The noise of a weight's variation comes from Σδ² of its changes δ. That of a cut, a score or another tree comes from the
differences from the nominal entries in 32 blocks of events. Events are matched by ``event_id``, or else by position.
For moves of under a hundredth of the score's spread, the AUC's error comes out too large.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from heppr.binning.counts import Counts, sum_between
from heppr.columns import Floats
from heppr.metrics.confusion import divide

_TREND_ENTRIES = 10
_SMOOTH_WAVES = 3
"""A real effect is mostly in so many of the longest waves."""
_WAVES = (12, 24)
_SAME_EVENTS = 0.005
"""The chance with which histograms of different events pass for those of the same ones, for each number of waves."""
_SAME_EVENTS_IN_ALTERNATIVE = 0.0001
"""The same for other files. They mostly hold other events, whose noise would then be fitted as a real effect."""


@dataclass(frozen=True, eq=False)
class ShiftNoise:
    """A histogram of some hundred bins, its shifts, and their noise. Those of different samples can be added.

    A variant is one direction of a variation. It changes an entry's weight w by δ, or moves the entry.

    Attributes
    ----------
    shifts
        The varied minus the nominal Σw, by variant and bin.
    trend, mixed
        Σδ² and Σδ·w by variant and bin, as far as δ/w follows the score.
    scatter
        The rest of Σδ². It is NaN for a variant whose noise is not known.
    moved
        For each variant that moves entries, by its position: the shifts in each block of events.
    nominal_blocks
        The nominal Σw in those blocks.
    widening
        The factors by which entries of one event widen the variance of a total and of a shape.
    """

    nominal: Counts
    shifts: Floats
    trend: Floats
    mixed: Floats
    scatter: Floats
    moved: Mapping[int, Floats] = field(default_factory=dict)
    nominal_blocks: Floats | float = 0.0
    widening: tuple[float, float] = (1.0, 1.0)

    def __add__(self, other: ShiftNoise) -> ShiftNoise:
        squares = np.array([self.nominal.squares.sum(), other.nominal.squares.sum()])
        total, shape = np.average([self.widening, other.widening], axis=0, weights=squares if squares.any() else None)
        moved = {**self.moved, **other.moved}
        moved |= {row: self.moved[row] + other.moved[row] for row in self.moved.keys() & other.moved.keys()}
        return ShiftNoise(
            self.nominal + other.nominal,
            self.shifts + other.shifts,
            self.trend + other.trend,
            self.mixed + other.mixed,
            self.scatter + other.scatter,
            moved,
            self.nominal_blocks + other.nominal_blocks,
            (total, shape),
        )

    @property
    def rates(self) -> Floats:
        """The relative change of the total by variant, as a column. It is 0 if the nominal total is."""
        return relative(self.shifts.sum(axis=1, keepdims=True), self.nominal.weights.sum())

    def variance(self, factors: Floats, scale: Floats) -> Floats:
        """Return the variance of some sums of the shifts, by variant and sum.

        `factors` has each bin's factor in each sum. `scale` times the nominal histogram is first taken off the shifts,
        since multiplying all weights by one number has no noise. It has a row for each variant.
        """
        squared = np.square(factors)
        trend = sums_with(self.trend, squared)
        of_trend = trend - 2 * scale * sums_with(self.mixed, squared)
        of_trend += np.square(scale) * (squared @ self.nominal.squares)
        # These three cancel for a mere factor, and leave only rounding.
        of_trend[of_trend < 1e-10 * trend] = 0
        of_trend[list(self.moved)] = 0
        return of_trend * self.widening[1] + self.chance_variance(factors, scale)

    def chance_variance(self, factors: Floats, scale: Floats) -> Floats:
        """Return that `variance` without the part from a trend of the weights, which is an effect and not chance."""
        total, shape = self.widening
        variances = shape * sums_with(self.scatter, np.square(factors))
        if total != shape:
            together = np.square(sums_with(self.scatter, factors))
            variances += (total - shape) * relative(together, self.scatter.sum(axis=1, keepdims=True))
        if self.moved:
            nominal = self.nominal_blocks @ factors.T
            for row, blocks in self.moved.items():
                variances[row] += _block_variance(blocks @ factors.T - scale[row] * nominal)
        return np.maximum(variances, 0)


def sums_with(rows: Floats, factors: Floats) -> Floats:
    """Return ``rows @ factors.T``. At this size the threads that OpenBLAS would start cost far more than the work."""
    return np.einsum("rb,sb->rs", rows, factors)


def relative(change: Floats, nominal: Floats | float) -> Floats:
    """Return a change over its nominal value, and 0 where that is 0."""
    ratio = divide(change, nominal)
    return np.where(np.isfinite(ratio), ratio, 0.0)


def _block_variance(blocks: Floats) -> Floats:
    return len(blocks) * blocks.var(axis=0, ddof=1)


def weight_noise(nominal: Counts, shifts: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the `trend`, `mixed` and `scatter` of changed weights, whose Σδ² and Σδ·w by variant are the `sums`.

    The trend is the mean δ/w in runs of bins with some ten entries. What it does not explain of Σδ² is taken to be
    spread over the bins as Σw² is.
    """
    entries = np.cumsum(relative(np.square(nominal.weights), nominal.squares))
    ends = np.unique([0, *np.flatnonzero(np.diff(entries // _TREND_ENTRIES)) + 1, len(entries)])
    weights, squares = sum_between(nominal.weights, ends), sum_between(nominal.squares, ends)
    changed_squares, mixed = sums[:, :, None]
    rates = relative(shifts.sum(axis=1, keepdims=True), weights.sum())
    # Where signed weights nearly cancel, a bin's own ratio would be far too large.
    inverse = relative(weights, np.maximum(np.square(weights), squares))
    own = (sum_between(shifts, ends) - rates * weights) * inverse
    unexplained = changed_squares - 2 * rates * mixed + np.square(rates) * squares.sum()
    unexplained -= sums_with(np.square(own), squares[None])
    unexplained[unexplained < 1e-10 * changed_squares] = 0
    ratios, squares = np.repeat(rates + own, np.diff(ends), axis=1), nominal.squares
    return np.square(ratios) * squares, ratios * squares, unexplained * relative(squares, squares.sum())


def paired(blocks: Floats, nominal: Counts, *, is_alternative: bool) -> Floats:
    """Return the shifts by block, with less noise if they are of the same events in another order.

    Without an identity, such events fall into other blocks, as independent events would. But independent events differ
    alike in waves of every length, while entries that move a little hardly change the long waves.
    """
    from scipy.special import chdtr

    variances = _block_variance(blocks)
    if np.count_nonzero(variances > 0) < 2 * _SMOOTH_WAVES or variances.sum() < nominal.squares.sum():
        return blocks
    level = _SAME_EVENTS_IN_ALTERNATIVE if is_alternative else _SAME_EVENTS
    squared_pulls = _squared_pulls_of_waves(blocks[:, variances > 0], variances[variances > 0])
    # The longest waves are left out, since they hold the real effect. The test with more waves has the last word.
    for count in reversed(_WAVES):
        tested = squared_pulls[_SMOOTH_WAVES:count]
        if chdtr(len(tested), tested.sum()) < level:
            mean = blocks.mean(axis=0)
            return mean + (blocks - mean) * np.sqrt(tested.mean() / 2)
    return blocks


def _squared_pulls_of_waves(blocks: Floats, variances: Floats) -> Floats:
    """Write the shifts as a sum of ever shorter waves. Return each one's squared amplitude over its variance.

    Each bin takes as much of a wave's length as it has of the variance.
    """
    errors = np.sqrt(variances)
    places = (np.cumsum(variances) - variances / 2) / variances.sum()
    waves = errors[:, None] * np.cos(np.pi * np.outer(places, np.arange(max(_WAVES))))
    independent_waves = np.linalg.qr(waves)[0]
    amplitudes = (blocks / errors) @ independent_waves
    return relative(np.square(amplitudes.sum(axis=0)), _block_variance(amplitudes))
