"""The statistical noise of what variations change in a histogram, from the entries that they change.

A *variant* is one direction of a variation, and its *shift* is the varied minus the nominal Σw of a bin. Both are sums
over the same simulated events, so the shift has far less noise than either. It is found in one of two ways:

- A variant changes each weight w by δ. The shift is Σδ, and its variance is Σδ². That has two parts: the *trend*, as
  far as δ/w follows the score, and the *scatter* of the entries about the trend.
- A variant *moves* entries, through a cut, a score or another tree. The events are divided into 32 blocks, and the
  variance comes from how the shifts of the blocks differ. Events are matched by ``event_id``, or else by position.

For moves of under a hundredth of the score's spread, the AUC's error comes out too large.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from heppr.binning.counts import Counts, sum_between
from heppr.columns import Floats, Integers
from heppr.metrics.confusion import divide

_TREND_ENTRIES = 10
"""The effective entries over which δ/w is averaged, to give its trend."""
_SMOOTH_WAVES = 3
"""A real effect is mostly in so many of the longest waves."""
_WAVES = (12, 24)
"""The numbers of waves in the two tests of `paired`."""
_SAME_EVENTS = 0.005
"""The chance with which histograms of different events pass for those of the same ones, for each number of waves."""
_SAME_EVENTS_IN_ALTERNATIVE = 0.0001
"""The same for other files. They mostly hold other events, whose noise would then be fitted as a real effect."""


@dataclass(frozen=True, eq=False)
class ShiftNoise:
    """A histogram of some hundred bins, its shifts, and their noise. Those of different samples can be added.

    Attributes
    ----------
    shifts
        The varied minus the nominal Σw, by variant and bin.
    trend_squares, trend_products
        Σδ² and Σδ·w by variant and bin, where δ is the change of a weight w as far as δ/w follows the score.
    scatter
        The rest of Σδ², by variant and bin. It is NaN for a variant whose noise is not known.
    moved
        For each variant that moves entries, by its position: the shifts in each block of events.
    nominal_blocks
        The nominal Σw in those blocks.
    widening
        The factors by which entries of one event widen the variance of a total and of a shape.
    """

    nominal: Counts
    shifts: Floats
    trend_squares: Floats
    trend_products: Floats
    scatter: Floats
    moved: Mapping[int, Floats] = field(default_factory=dict)
    nominal_blocks: Floats | float = 0.0
    widening: tuple[float, float] = (1.0, 1.0)

    def __add__(self, other: ShiftNoise) -> ShiftNoise:
        """Add two samples. Shifts and variances add, and the widenings are averaged with Σw² as their weights."""
        squares = np.array([self.nominal.squares.sum(), other.nominal.squares.sum()])
        total, shape = np.average([self.widening, other.widening], axis=0, weights=squares if squares.any() else None)
        moved = {**self.moved, **other.moved}
        moved |= {row: self.moved[row] + other.moved[row] for row in self.moved.keys() & other.moved.keys()}
        return ShiftNoise(
            self.nominal + other.nominal,
            self.shifts + other.shifts,
            self.trend_squares + other.trend_squares,
            self.trend_products + other.trend_products,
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
        """Return the variance of Σ f·(shift − s·nominal) over the bins, by variant and sum.

        Any statistic is such a sum to first order. Each row of `factors` has the f of one sum. `scale` has s, with a
        row for each variant: it takes out a change of the total, since multiplying all weights alike has no noise.

        For changed weights the variance is Σ f²·(δ − s·w)² = Σ f²·(δ² − 2s·δw + s²·w²). The trend's part is worked out
        here, and `chance_variance` adds the rest.
        """
        squared_factors = np.square(factors)
        trend_squares = sums_with(self.trend_squares, squared_factors)
        of_trend = trend_squares - 2 * scale * sums_with(self.trend_products, squared_factors)
        of_trend += np.square(scale) * (squared_factors @ self.nominal.squares)
        # These three cancel for a mere factor, and leave only rounding.
        of_trend[of_trend < 1e-10 * trend_squares] = 0
        of_trend[list(self.moved)] = 0
        _, shape_widening = self.widening
        return of_trend * shape_widening + self.chance_variance(factors, scale)

    def chance_variance(self, factors: Floats, scale: Floats) -> Floats:
        """Return the variance that Σ f·(shift − s·nominal) would have if the variation had no real effect.

        The arguments are those of `variance`. A trend of the weights is a real effect, so only their scatter counts,
        and the noise of moved entries.
        """
        variances = self._variance_of_scatter(factors)
        if self.moved:
            nominal = self.nominal_blocks @ factors.T
            for variant, blocks in self.moved.items():
                variances[variant] += _block_variance(blocks @ factors.T - scale[variant] * nominal)
        return np.maximum(variances, 0)

    def _variance_of_scatter(self, factors: Floats) -> Floats:
        """Return Σ f²·v over the bins, where v is the scatter, widened for entries that share events.

        Of this, (Σ f·v)²/Σv comes from the total, and takes the total's widening. The rest takes the shape's.
        """
        total_widening, shape_widening = self.widening
        variances = shape_widening * sums_with(self.scatter, np.square(factors))
        if total_widening != shape_widening:
            of_total = relative(np.square(sums_with(self.scatter, factors)), self.scatter.sum(axis=1, keepdims=True))
            variances += (total_widening - shape_widening) * of_total
        return variances


def sums_with(rows: Floats, factors: Floats) -> Floats:
    """Return ``rows @ factors.T``. At this size the threads that OpenBLAS would start cost far more than the work."""
    return np.einsum("rb,sb->rs", rows, factors)


def relative(change: Floats, nominal: Floats | float) -> Floats:
    """Return a change over its nominal value, and 0 where that is 0."""
    ratio = divide(change, nominal)
    return np.where(np.isfinite(ratio), ratio, 0.0)


def _block_variance(blocks: Floats) -> Floats:
    """Return the variance of the sum of n independent blocks, which are the rows: n times the variance among them."""
    return len(blocks) * blocks.var(axis=0, ddof=1)


def weight_noise(nominal: Counts, shifts: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Divide the noise of changed weights into the `trend_squares`, `trend_products` and `scatter` of `ShiftNoise`.

    Only the totals Σδ² and Σδ·w of each variant are stored, which are the two rows of `sums`. To share them among the
    bins, each entry's change is written as δ = (rate + departure)·w + scatter:

    - The rate is Σδ/Σw of the whole histogram.
    - The departure is what Σδ/Σw has beyond that, in a run of neighbouring bins.
    - The scatter has the rest of Σδ², and is taken to be spread over the bins as Σw² is.
    """
    ends = _runs_of_bins(nominal)
    run_weights, run_squares = sum_between(nominal.weights, ends), sum_between(nominal.squares, ends)
    rates = relative(shifts.sum(axis=1, keepdims=True), run_weights.sum())
    # This is 1/Σw, but smaller where signed weights nearly cancel, and a run's own ratio would be far too large.
    inverse_weights = relative(run_weights, np.maximum(np.square(run_weights), run_squares))
    departures = (sum_between(shifts, ends) - rates * run_weights) * inverse_weights

    delta_squares, delta_products = sums[:, :, None]
    beyond_rate = delta_squares - 2 * rates * delta_products + np.square(rates) * run_squares.sum()  # Σ(δ − rate·w)²
    scatter = beyond_rate - sums_with(np.square(departures), run_squares[None])
    scatter[scatter < 1e-10 * delta_squares] = 0

    trend, squares = np.repeat(rates + departures, np.diff(ends), axis=1), nominal.squares
    return np.square(trend) * squares, trend * squares, scatter * relative(squares, squares.sum())


def _runs_of_bins(nominal: Counts) -> Integers:
    """Return the bounds of runs of neighbouring bins, each with some ten effective entries, (Σw)²/Σw²."""
    entries_so_far = np.cumsum(relative(np.square(nominal.weights), nominal.squares))
    starts = np.flatnonzero(np.diff(entries_so_far // _TREND_ENTRIES)) + 1
    return np.unique([0, *starts, len(entries_so_far)])


def paired(blocks: Floats, nominal: Counts, *, is_alternative: bool) -> Floats:
    """Return the shifts by block and bin, with less noise if they are of the same events in another order.

    Without an ``event_id``, such events fall into other blocks. The blocks then differ as if the events were
    independent, with a variance of 2Σw², which is far too much. The histogram's Fourier waves tell the cases apart:
    independent events differ alike in waves of every length, while entries that move a little hardly change long ones.

    So if the χ² of the long waves is improbably *small*, the events are the same. The variance among the blocks is then
    multiplied by half of that χ² per wave. Their sum, which is the shift, stays as it is.

    Half is enough, since the tested waves are shorter than those that results depend on, and have more noise. In toys,
    an efficiency's error is still too large by a factor of 1.3 to 3.6, and the AUC's by more.
    """
    from scipy.special import chdtr

    variances = _block_variance(blocks)
    has_noise = variances > 0
    are_matched_already = variances.sum() < nominal.squares.sum()
    if are_matched_already or np.count_nonzero(has_noise) < 2 * _SMOOTH_WAVES:
        return blocks
    level = _SAME_EVENTS_IN_ALTERNATIVE if is_alternative else _SAME_EVENTS
    squared_pulls = _squared_pulls_of_waves(blocks[:, has_noise], variances[has_noise])
    # The longest waves are left out, since they hold the real effect. The test with more waves has the last word.
    for count in reversed(_WAVES):
        tested = squared_pulls[_SMOOTH_WAVES:count]
        chance_of_so_little = chdtr(len(tested), tested.sum())
        if chance_of_so_little < level:
            mean = blocks.mean(axis=0)
            return mean + (blocks - mean) * np.sqrt(tested.mean() / 2)
    return blocks


def _squared_pulls_of_waves(blocks: Floats, variances: Floats) -> Floats:
    """Write the shifts as a sum of waves cos(π·k·x), for k = 0, 1, …. Return each one's amplitude² over its variance.

    x runs from 0 to 1, and each bin takes as much of that as it has of the `variances`. The waves are made orthogonal,
    so that for pure noise the results are independent, and each is a χ² with one degree of freedom.
    """
    errors = np.sqrt(variances)
    x = (np.cumsum(variances) - variances / 2) / variances.sum()
    waves = errors[:, None] * np.cos(np.pi * np.outer(x, np.arange(max(_WAVES))))
    orthogonal_waves = np.linalg.qr(waves)[0]
    amplitudes = (blocks / errors) @ orthogonal_waves
    return relative(np.square(amplitudes.sum(axis=0)), _block_variance(amplitudes))
