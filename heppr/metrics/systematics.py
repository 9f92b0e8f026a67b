"""Telling what a variation does from the noise of the entries that it changes.

A variation's effect on a process has two parts. Its *rate* changes the total, and its *shape* is the rest. Each part is
tested against its noise, and is kept or dropped whole, so that every number made from it tells the same story.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.columns import Booleans, Floats, Integers
from heppr.metrics.curves import running_sum
from heppr.metrics.jackknife import QUANTILE_BLOCKS
from heppr.metrics.shift_noise import ShiftNoise, relative, sums_with

LEVEL = 0.003
"""A rate or shape is real if its p-value is at most this. In sparse tails that lets through some 1% of noise."""

_HALVINGS = 5
_MANY_LEVEL = 0.001
_MANY = 10
_FEW_ENTRIES = 25
_NOISY = 0.5
"""A shift with this share of the nominal variance is as noisy as one from other events, which has twice it."""
_WELL_DESCRIBED, _FEW_WINDOWS = 3.5, 3
_FIT_STEPS, _LARGEST_SIZE = 5, 1.0


@dataclass(frozen=True, eq=False)
class ShiftEvidence:
    """What one histogram shows of each variant. The columns are its rate, and then its shape in the `windows`.

    Attributes
    ----------
    nominal_variances
        What the columns' variances would be if they were those of the nominal histogram.
    total, shares, windows
        The nominal total, the share of it that passes each cut, and the cuts' weights in each window.
    """

    values: Floats
    variances: Floats
    nominal_variances: Floats
    is_moved: Booleans
    total: float
    shares: Floats
    windows: Floats

    def __add__(self, other: ShiftEvidence) -> ShiftEvidence:
        total = self.total + other.total
        return ShiftEvidence(
            self.values + other.values,
            self.variances + other.variances,
            self.nominal_variances + other.nominal_variances,
            self.is_moved | other.is_moved,
            total,
            relative(self.total * self.shares + other.total * other.shares, total),
            self.windows,
        )

    @property
    def pulls(self) -> Floats:
        """The values in standard deviations. A shift without noise, or with unknown noise, has an infinite one."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(self.values == 0, 0, np.abs(self.values) / np.sqrt(np.nan_to_num(self.variances)))

    @property
    def p_values(self) -> Floats:
        """The chance that noise gives as much, by variant: for the rate, and for the shape in any of its windows."""
        from scipy.special import ndtr, stdtr

        pulls = self.pulls
        largest = np.column_stack([pulls[:, 0], pulls[:, 1:].max(axis=1, initial=0)])
        tails = ndtr(-largest)
        # A variance from blocks is itself uncertain.
        tails[self.is_moved] = stdtr(QUANTILE_BLOCKS - 1, -largest[self.is_moved])
        return 2 * tails * [1, max(pulls.shape[1] - 1, 1)]

    @property
    def is_small(self) -> bool:
        """Whether it has too few effective entries to show its own noise. One entry's change always looks exact."""
        return bool(self.total**2 < _FEW_ENTRIES * self.nominal_variances[0])

    @property
    def is_noisy(self) -> Booleans:
        """By variant, whether its shape has about as much noise as other events would give it."""
        return self.is_moved & (self.variances[:, 1:].sum(axis=1) > _NOISY * self.nominal_variances[1:].sum())


def windows(nominal: Floats) -> Floats:
    """Return the weights of the cuts between a histogram's bins in each window: all cuts, each half, each quarter, ….

    A wide window finds a small shift of the whole distribution, and a narrow one finds a change in one tail.
    """
    passing = relative(np.cumsum(np.abs(nominal)), np.abs(nominal).sum())[:-1]
    cuts = np.flatnonzero((nominal[:-1] != 0) & (passing < 1 - 1e-12))
    if not len(cuts):
        # All entries are in one bin, and a variation may still take them out of it.
        return np.eye(len(passing))
    parts = {tuple(part) for step in range(_HALVINGS) for part in np.array_split(cuts, 1 << step) if len(part)}
    found = np.zeros((len(parts), len(passing)))
    for row, part in zip(found, sorted(parts, key=lambda part: (-len(part), part)), strict=True):
        row[list(part)] = 1 / np.sqrt(passing[list(part)] * (1 - passing[list(part)]))
    return found


def shares_of(passing: Floats, total: float, squares: float) -> Floats:
    """Return the share of a process that passes each cut. It is 0 if the total is no larger than its error."""
    return passing / total if total**2 > squares else np.zeros(len(passing))


def _deformed(shares: Floats, sizes: Floats) -> Floats:
    """Return the change of the share that passes each cut, for each pair of `sizes` of a move and a widening.

    This is exact for a score that some rising function makes Gaussian, and never gives a bin a negative yield.
    """
    from scipy.special import ndtr, ndtri

    is_inside = (shares > 1e-12) & (shares < 1 - 1e-12)
    quantiles = ndtri(np.where(is_inside, shares, 0.5))
    return np.where(is_inside, ndtr(sizes[:, :1] + np.exp(-sizes[:, 1:]) * quantiles) - ndtr(quantiles), 0)


def evidence_of(noise: ShiftNoise, weights: Floats) -> ShiftEvidence:
    """Measure the rate and the shape of each variant, where `weights` are the `windows`."""
    nominal = noise.nominal
    shares = shares_of(np.cumsum(nominal.weights)[:-1], nominal.weights.sum(), nominal.squares.sum())
    # A bin counts for each cut that it passes, less the share of the total that passes there anyway.
    in_shape = running_sum(weights[:, ::-1])[:, ::-1] - (weights @ shares)[:, None]
    factors = np.vstack([np.ones(len(nominal.weights)), in_shape])
    values = sums_with(noise.shifts, factors)
    values[np.abs(values) < 1e-9 * (np.abs(factors) @ np.abs(nominal.weights))] = 0
    is_moved = np.zeros(len(values), bool)
    is_moved[list(noise.moved)] = True
    variances = noise.chance_variance(factors, noise.rates)
    of_nominal = np.square(factors) @ nominal.squares
    return ShiftEvidence(values, variances, of_nominal, is_moved, float(nominal.weights.sum()), shares, weights)


@dataclass(frozen=True, eq=False)
class Verdict:
    """By variant: the factors on its `rate` and its `shape`, which are 1 if real and 0 if noise.

    `p_value` is the chance that noise alone gives as much as its variation shows in either.
    """

    rate: Floats
    shape: Floats
    p_value: Floats


def verdict_of(
    regions: Sequence[Sequence[ShiftEvidence]], owners: Integers, is_exact: Booleans, repeats: Integers
) -> Verdict:
    """Judge the variations of one class, from each of its processes in each region.

    A part that is real in any process, region or direction is kept in all of them. The sum of the processes is tested
    too, since an effect may be too small to show in any one. A small process counts only in that sum, and a small
    region only for what changes no other. Variants of one variation have the same number in `owners`,
    and those that are `is_exact` have no noise. `repeats` are like `owners`, but tell apart what is later merged.
    """
    sums = [sum(processes[1:], processes[0]) for processes in regions]
    changes_large_region = np.any([whole.values.any(axis=1) & (not whole.is_small) for whole in sums], axis=0)
    by_region = []
    for whole, processes in zip(sums, regions, strict=True):
        own = _p_values_of_region(whole, processes)
        if whole.is_small:
            own[changes_large_region] = 1
        by_region.append(own)
    p_values = _p_values_of_variations(_least_of(by_region), owners)
    p_values[is_exact] = 0
    is_real = p_values <= LEVEL
    rate, shape = (np.where(is_real[:, part], 1, _shown_together(sums, part, repeats, is_real)) for part in (0, 1))
    # A real shape moves entries in and out of a region too.
    return Verdict(np.maximum(rate, shape), shape, np.minimum(_least_of(list(p_values.T)), 1))


def _least_of(p_values: Sequence[Floats]) -> Floats:
    """Combine several tests: the least p-value, times the number of chances that noise had (Bonferroni's rule)."""
    return len(p_values) * np.min(p_values, axis=0)


def _p_values_of_region(whole: ShiftEvidence, processes: Sequence[ShiftEvidence]) -> Floats:
    """Combine the test of the processes' sum with those of each large one."""
    large = [process for process in processes if not process.is_small]
    if len(processes) == 1 or not large:
        return whole.p_values
    return _least_of([whole.p_values, _least_of([process.p_values for process in large])])


def _p_values_of_variations(p_values: Floats, owners: Integers) -> Floats:
    """Give each variant the `_least_of` the p-values of all its variation's variants."""
    least = np.full((owners.max() + 1, 2), np.inf)
    np.minimum.at(least, owners, p_values)
    variants = np.bincount(owners)[owners]
    return least[owners] * variants[:, None].astype(np.float64)


def _shown_together(regions: Sequence[ShiftEvidence], column: int, repeats: Integers, is_real: Booleans) -> Floats:
    """Return the factor on the variants that are not real by themselves, such as a hundred small ones of the PDFs.

    If together they scatter clearly more than noise does, they keep the part of their squares that is not noise. Those
    that move entries stay out of this, since they all share the fluctuations of the nominal sample.
    """
    from scipy.special import chdtrc

    factors = np.zeros(len(repeats))
    for region in regions:
        pulls = region.pulls[:, column] if column < region.values.shape[1] else np.zeros(len(repeats))
        is_open = ~is_real[:, column] & ~region.is_moved & (pulls > 0)
        count = len(np.unique(repeats[is_open]))
        if count >= _MANY:
            mean_square = np.square(pulls[is_open]).mean()
            if chdtrc(count, count * mean_square) * len(regions) <= _MANY_LEVEL:
                factors[is_open] = np.maximum(factors[is_open], np.sqrt(1 - 1 / mean_square))
    return factors


@dataclass(frozen=True, eq=False)
class Smoothing:
    """What is kept of one process's shifts, by variant.

    Attributes
    ----------
    rate, shape
        The factors on the two parts as they were filled.
    sizes
        The move and the widening that replace a noisy shape, and otherwise zeros.
    total
        The nominal total.
    """

    rate: Floats
    shape: Floats
    sizes: Floats
    total: float

    def passing(self, shifts: Floats, total_shifts: Floats, shares: Floats) -> Floats:
        """Return what is kept of the shifts of what passes some cuts, which those nominal `shares` pass."""
        kept = self.shape[:, None] * shifts + np.outer((self.rate - self.shape) * total_shifts, shares)
        if len(rows := np.flatnonzero(self.sizes.any(axis=1))):
            kept[rows] += (self.total + total_shifts[rows, None]) * _deformed(shares, self.sizes[rows])
        return kept


def smoothing_of(evidence: ShiftEvidence, verdict: Verdict) -> Smoothing:
    """Apply a verdict to one process. A real but noisy shape is replaced by a smooth one, if that describes it."""
    shape, sizes = verdict.shape.copy(), np.zeros((len(verdict.shape), 2))
    if len(evidence.windows) > _FEW_WINDOWS and evidence.shares.any():
        for row in np.flatnonzero((shape == 1) & evidence.is_noisy).tolist():
            fitted, pulls = _smooth_shape(evidence, row)
            if np.abs(pulls).max() < _WELL_DESCRIBED:
                shape[row], sizes[row] = 0, fitted
    return Smoothing(verdict.rate, shape, sizes, evidence.total)


def _smooth_shape(evidence: ShiftEvidence, row: int) -> tuple[Floats, Floats]:
    """Fit a move and a widening to a variant's shape, by Gauss-Newton steps. Return them, and each window's pull."""
    # A window with hardly any entries may have no variance by chance.
    errors = np.sqrt(np.maximum(evidence.variances[row], _NOISY * evidence.nominal_variances))[1:]
    total, measured = evidence.total + evidence.values[row, 0], evidence.values[row, 1:]

    def pulls(sizes: Floats) -> Floats:
        return relative(measured - total * _deformed(evidence.shares, sizes) @ evidence.windows.T, errors)

    sizes = np.zeros((1, 2))
    for _ in range(_FIT_STEPS):
        now = pulls(sizes)
        slopes = (now - pulls(sizes + 1e-6 * np.eye(2))) / 1e-6
        sizes = np.clip(sizes + np.linalg.lstsq(slopes.T, now[0])[0], -_LARGEST_SIZE, _LARGEST_SIZE)
    return sizes[0], pulls(sizes)[0]
