"""Telling what a variation does from the noise of the entries that it changes.

A variation's effect on a process has two parts. Its *rate* changes the total, and its *shape* is the rest. Each part is
tested against its noise, and is kept or dropped whole, so that every number made from it tells the same story.

A *variant* is one direction of a variation. The steps are:

1. `windows` chooses the ranges of the score in which the shape is looked at.
2. `evidence_of` measures each variant's rate and shape in one process, with their variances.
3. `verdict_of` combines all processes, regions and directions, and says which parts are real.
4. `smoothing_of` says what one process keeps. A real but noisy shape may give way to a fit with two parameters.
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

_WINDOW_SIZES = 5
"""The windows are the whole range, its halves, and so on down to its sixteenths."""
_JOINT_LEAST_VARIATIONS, _JOINT_LEVEL = 10, 0.001
"""So many small variations are also tested together, and are real if their p-value is at most this."""
_FEW_ENTRIES = 25
_NOISY = 0.5
"""A shift with this share of the nominal variance is as noisy as one from other events, which has twice it."""
_FEW_WINDOWS = 3
"""A smooth shape is fitted only to more windows than these."""
_LARGEST_PULL = 3.5
"""A smooth shape is taken only if every window agrees with it within so many standard deviations."""
_FIT_STEPS, _LARGEST_SIZE = 5, 1.0
_RATE, _SHAPE = 0, 1
"""The columns of p-values. In `ShiftEvidence`, they are those of the rate and of the widest window."""


@dataclass(frozen=True, eq=False)
class ShiftEvidence:
    """What one histogram shows of each variant.

    Attributes
    ----------
    values, variances
        A row for each variant. The first column is the change of the total, and the others are the change of the shape
        in each window, as `evidence_of` defines it.
    nominal_variances
        What the columns' variances would be if they were those of the nominal histogram.
    is_moved
        By variant, whether it moves entries, and does not only change their weights.
    total, shares
        The nominal total, and the share of it that passes each cut.
    windows
        The cuts' weights in each window.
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
        """The chance that noise gives as much, by variant: a column for the rate, and one for the shape.

        Both are two-sided. The shape's is that of its largest pull, times the number of windows for looking elsewhere.
        """
        from scipy.special import ndtr, stdtr

        pulls = self.pulls
        of_rate, of_windows = pulls[:, 0], pulls[:, 1:]
        largest = np.column_stack([of_rate, of_windows.max(axis=1, initial=0)])
        tails = ndtr(-largest)
        # A variance from blocks is itself uncertain, so its pull follows Student's t.
        tails[self.is_moved] = stdtr(QUANTILE_BLOCKS - 1, -largest[self.is_moved])
        trials = [1, max(of_windows.shape[1], 1)]
        return 2 * tails * trials

    @property
    def is_small(self) -> bool:
        """Whether it has too few effective entries to show its own noise. One entry's change always looks exact."""
        return bool(self.total**2 < _FEW_ENTRIES * self.nominal_variances[0])

    @property
    def is_noisy(self) -> Booleans:
        """By variant, whether its shape has about as much noise as other events would give it."""
        return self.is_moved & (self.variances[:, 1:].sum(axis=1) > _NOISY * self.nominal_variances[1:].sum())


def windows(nominal: Floats) -> Floats:
    """Return a row for each window, with the weight of each cut between two bins of the `nominal` histogram.

    The windows are all cuts, each half of them, each quarter, and so on. A wide one finds a small shift of the whole
    distribution, and a narrow one finds a change in one tail. Inside a window, a cut that the share F passes has the
    weight 1/√(F(1 − F)), as in the Anderson-Darling test, so that the tails count as much as the bulk.
    """
    passing = relative(np.cumsum(np.abs(nominal)), np.abs(nominal).sum())[:-1]
    cuts = np.flatnonzero((nominal[:-1] != 0) & (passing < 1 - 1e-12))
    if not len(cuts):
        # All entries are in one bin, and a variation may still take them out of it.
        return np.eye(len(passing))
    ranges = {tuple(part) for size in range(_WINDOW_SIZES) for part in np.array_split(cuts, 2**size) if len(part)}
    widest_first = sorted(ranges, key=lambda inside: (-len(inside), inside))
    weights = np.zeros((len(ranges), len(passing)))
    for row, inside in zip(weights, map(list, widest_first), strict=True):
        row[inside] = 1 / np.sqrt(passing[inside] * (1 - passing[inside]))
    return weights


def shares_of(passing: Floats, total: float, squares: float) -> Floats:
    """Return the share of a process that passes each cut. It is 0 if the total is no larger than its error."""
    return passing / total if total**2 > squares else np.zeros(len(passing))


def _change_of_shares(shares: Floats, sizes: Floats) -> Floats:
    """Return how a smooth deformation changes the share F that passes each cut: Φ(a + exp(−b)·Φ⁻¹(F)) − F.

    Each row of `sizes` has a move a and a widening b, and gives one row. Φ is the normal distribution function. This is
    exact for a score that some rising function makes Gaussian, and never gives a bin a negative yield.
    """
    from scipy.special import ndtr, ndtri

    move, widening = sizes[:, :1], sizes[:, 1:]
    is_inside = (shares > 1e-12) & (shares < 1 - 1e-12)
    quantiles = ndtri(np.where(is_inside, shares, 0.5))
    return np.where(is_inside, ndtr(move + np.exp(-widening) * quantiles) - ndtr(quantiles), 0)


def evidence_of(noise: ShiftNoise, cut_weights: Floats) -> ShiftEvidence:
    """Measure the rate and the shape of each variant, with their variances. `cut_weights` come from `windows`.

    The rate is ΔN, the shift of the total. The shape in a window is Σ W·(ΔP − F·ΔN) over its cuts, where a cut has the
    weight W, the nominal share F passes it, and ΔP is the shift of what passes. So a mere factor has no shape.
    """
    nominal = noise.nominal
    total = nominal.weights.sum()
    shares = shares_of(np.cumsum(nominal.weights)[:-1], total, nominal.squares.sum())
    # Both are sums of the bins' shifts, each with a factor. A bin is in ΔP of each cut after it, and always in ΔN.
    of_cuts_passed = running_sum(cut_weights[:, ::-1])[:, ::-1]
    shape_factors = of_cuts_passed - (cut_weights @ shares)[:, None]
    factors = np.vstack([np.ones(len(nominal.weights)), shape_factors])
    values = sums_with(noise.shifts, factors)
    is_rounding = np.abs(values) < 1e-9 * (np.abs(factors) @ np.abs(nominal.weights))
    values[is_rounding] = 0
    is_moved = np.zeros(len(values), bool)
    is_moved[list(noise.moved)] = True
    return ShiftEvidence(
        values=values,
        variances=noise.chance_variance(factors, noise.rates),
        nominal_variances=np.square(factors) @ nominal.squares,
        is_moved=is_moved,
        total=float(total),
        shares=shares,
        windows=cut_weights,
    )


@dataclass(frozen=True, eq=False)
class Verdict:
    """By variant: the factors on its `rate` and its `shape`, which are 1 if real and 0 if noise.

    A factor lies between the two for small variations that are real only together.
    `p_value` is the chance that noise alone gives as much as its variation shows in either.
    """

    rate: Floats
    shape: Floats
    p_value: Floats


def verdict_of(
    regions: Sequence[Sequence[ShiftEvidence]], owners: Integers, is_exact: Booleans, repeats: Integers
) -> Verdict:
    """Judge which variations of one class are real. A part that is real anywhere is kept everywhere.

    Each process, region and direction is tested, and the least p-value is multiplied by the number of tests.

    Parameters
    ----------
    regions
        For each region, the evidence of each of the class's processes.
    owners
        By variant, the number of its variation. Up and down have the same.
    is_exact
        By variant, whether it has no noise, as a plain normalisation has none.
    repeats
        Like `owners`, but each repeat of a variation that is later merged, such as a PDF member, has its own number.
    """
    sums = [sum(processes[1:], processes[0]) for processes in regions]
    p_values = _p_values_of_variations(_p_values_of_regions(sums, regions), owners)
    p_values[is_exact] = 0
    is_real = p_values <= LEVEL
    rate = np.where(is_real[:, _RATE], 1, _kept_jointly(sums, _RATE, repeats, is_real))
    shape = np.where(is_real[:, _SHAPE], 1, _kept_jointly(sums, _SHAPE, repeats, is_real))
    p_value_of_either = np.minimum(_least_of([p_values[:, _RATE], p_values[:, _SHAPE]]), 1)
    # A real shape moves entries in and out of a region too.
    return Verdict(rate=np.maximum(rate, shape), shape=shape, p_value=p_value_of_either)


def _least_of(p_values: Sequence[Floats]) -> Floats:
    """Combine several tests: the least p-value, times the number of chances that noise had (Bonferroni's rule)."""
    return len(p_values) * np.min(p_values, axis=0)


def _p_values_of_regions(sums: Sequence[ShiftEvidence], regions: Sequence[Sequence[ShiftEvidence]]) -> Floats:
    """Combine the tests of all `regions`, whose processes add up to the `sums`.

    A small region cannot show its own noise, so it counts only for the variants that change no large one.
    """
    changes_large_region = np.any([whole.values.any(axis=1) & (not whole.is_small) for whole in sums], axis=0)
    by_region = []
    for whole, processes in zip(sums, regions, strict=True):
        p_values = _p_values_of_region(whole, processes)
        if whole.is_small:
            p_values[changes_large_region] = 1
        by_region.append(p_values)
    return _least_of(by_region)


def _p_values_of_region(whole: ShiftEvidence, processes: Sequence[ShiftEvidence]) -> Floats:
    """Combine the test of each large process with that of the sum of all, which may show what no single one does."""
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


def _kept_jointly(regions: Sequence[ShiftEvidence], column: int, repeats: Integers, is_real: Booleans) -> Floats:
    """Return the factor on the rate or shape of variants that are not real by themselves, such as those of the PDFs.

    Noise gives their pulls a mean square of m = 1. If a χ² test finds clearly more, they keep the factor √(1 − 1/m),
    which takes the noise out of their sum in quadrature. Otherwise it is 0. The shape is tested in its widest window.
    Variants that move entries stay out of this, since they all share the fluctuations of the nominal sample.
    """
    from scipy.special import chdtrc

    factors = np.zeros(len(repeats))
    for region in regions:
        pulls = region.pulls[:, column] if column < region.values.shape[1] else np.zeros(len(repeats))
        is_tested = ~is_real[:, column] & ~region.is_moved & (pulls > 0)
        count = len(np.unique(repeats[is_tested]))
        if count >= _JOINT_LEAST_VARIATIONS:
            mean_square = np.square(pulls[is_tested]).mean()
            p_value = chdtrc(count, count * mean_square) * len(regions)
            if p_value <= _JOINT_LEVEL:
                factors[is_tested] = np.maximum(factors[is_tested], np.sqrt(1 - 1 / mean_square))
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
        """Return the shifts of what passes some cuts without their noise, by variant and cut.

        That is rate·F·ΔN + shape·(ΔP − F·ΔN), with ΔP the `shifts` as filled, ΔN the `total_shifts`, and F the nominal
        `shares` that pass. A fitted shape adds its change of F, times the varied total.
        """
        kept = self.shape[:, None] * shifts + np.outer((self.rate - self.shape) * total_shifts, shares)
        if len(rows := np.flatnonzero(self.sizes.any(axis=1))):
            kept[rows] += (self.total + total_shifts[rows, None]) * _change_of_shares(shares, self.sizes[rows])
        return kept


def smoothing_of(evidence: ShiftEvidence, verdict: Verdict) -> Smoothing:
    """Apply a verdict to one process. A real but noisy shape is replaced by a smooth one, if that describes it."""
    shape, sizes = verdict.shape.copy(), np.zeros((len(verdict.shape), 2))
    if len(evidence.windows) > _FEW_WINDOWS and evidence.shares.any():
        for row in np.flatnonzero((shape == 1) & evidence.is_noisy).tolist():
            fitted, pulls = _smooth_shape(evidence, row)
            if np.abs(pulls).max() < _LARGEST_PULL:
                shape[row], sizes[row] = 0, fitted
    return Smoothing(verdict.rate, shape, sizes, evidence.total)


def _smooth_shape(evidence: ShiftEvidence, row: int) -> tuple[Floats, Floats]:
    """Fit a move and a widening to a variant's shape, and return them with each window's pull.

    The fit is by least squares, of `_change_of_shares` to the shape in all windows. It takes a few Gauss-Newton steps,
    with slopes from finite differences.
    """
    # A window with hardly any entries may have no variance by chance.
    errors = np.sqrt(np.maximum(evidence.variances[row], _NOISY * evidence.nominal_variances))[1:]
    total, measured = evidence.total + evidence.values[row, 0], evidence.values[row, 1:]

    def pulls(sizes: Floats) -> Floats:
        return relative(measured - total * _change_of_shares(evidence.shares, sizes) @ evidence.windows.T, errors)

    sizes = np.zeros((1, 2))
    for _ in range(_FIT_STEPS):
        residuals = pulls(sizes)
        slopes = (residuals - pulls(sizes + 1e-6 * np.eye(2))) / 1e-6
        sizes = np.clip(sizes + np.linalg.lstsq(slopes.T, residuals[0])[0], -_LARGEST_SIZE, _LARGEST_SIZE)
    return sizes[0], pulls(sizes)[0]
