"""How two distributions differ: the weighted Kolmogorov-Smirnov test, TMVA's separation and Jensen-Shannon."""

from dataclasses import dataclass
from math import log, nan

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats, Integers
from heppr.metrics.curves import running_sum

SEPARATION_BINS = 40
_TEST_BINS = 200
_DRAWS = 1999


@dataclass(frozen=True)
class KolmogorovTest:
    """The largest difference of two cumulative distributions, and the chance of one as large between equal ones."""

    ks_distance: float
    p_value: float


@dataclass(frozen=True)
class Divergence:
    """A measure of difference in that many bins, and the value that noise alone gives between equal distributions."""

    value: float
    floor: float
    bins: int


def kolmogorov_test(first: Counts, second: Counts) -> KolmogorovTest:
    """Compare two histograms on the same bins.

    The p-value comes from seeded Gaussian draws with each bin's variance, so it holds when weights depend on the score.
    """
    first, second = _normalised(first), _normalised(second)
    distance = float(np.abs(np.cumsum(first.weights - second.weights)).max())
    bounds = _equal_shares(first, second, _TEST_BINS)
    first, second = first.merged(bounds), second.merged(bounds)
    sizes = [1 / each.squares.sum() for each in (first, second)]
    pooled = np.cumsum(np.average([first.weights, second.weights], axis=0, weights=sizes))
    noise = np.random.default_rng(0).standard_normal((_DRAWS, len(pooled))) * np.sqrt(first.squares + second.squares)
    walks = np.cumsum(noise, axis=1)
    drawn = np.abs(walks - pooled * walks[:, -1:]).max(axis=1)
    observed = np.abs(np.cumsum(first.weights - second.weights)).max()
    return KolmogorovTest(distance, (1 + int(np.count_nonzero(drawn >= observed - 1e-12))) / (1 + _DRAWS))


def separation(first: Counts, second: Counts) -> Divergence:
    """Return ½Σ(p − q)²/(p + q), in 40 bins of equal content, which no monotonic map of the score changes."""
    first, second = _normalised(first), _normalised(second)
    bounds = _equal_shares(first, second, SEPARATION_BINS)
    p, q, noise = _without_negative_bins(first.merged(bounds), second.merged(bounds))
    return Divergence(float(((p - q) ** 2 / (p + q)).sum() / 2), noise / 2, len(p))


def jensen_shannon(first: Counts, second: Counts) -> Divergence:
    """Return the Jensen-Shannon divergence in bits, from 0 to 1. SciPy's function gives its square root, in nats."""
    if not (first.weights.sum() > 0 and second.weights.sum() > 0):
        return Divergence(nan, nan, 0)
    p, q, noise = _without_negative_bins(_normalised(first), _normalised(second))
    terms = [each[each > 0] @ np.log2((2 * each / (p + q))[each > 0]) for each in (p, q)]
    return Divergence(float(sum(terms) / 2), noise / (4 * log(2)), len(p))


def _normalised(counts: Counts) -> Counts:
    return Counts(counts.weights, counts.squares).scaled(1 / counts.weights.sum())


def _equal_shares(first: Counts, second: Counts, bins: int) -> Integers:
    length = len(first.weights)
    if length <= bins:
        return np.arange(length + 1)
    reached = np.maximum.accumulate(running_sum(first.weights + second.weights))
    after = np.searchsorted(reached, 2 * np.arange(1, bins) / bins - 1e-12)
    # A value that holds more than a share is kept apart from the one before it too.
    heavy = after[reached[after] - reached[after - 1] > 2 / bins] - 1
    return np.unique(np.concatenate([[0, length], after, heavy]))


def _without_negative_bins(first: Counts, second: Counts) -> tuple[Floats, Floats, float]:
    """Join each negative or empty bin with its neighbours. Return both shares, and Σ(var p + var q)/(p + q)."""
    sums = np.array([running_sum(first.weights), running_sum(second.weights)]).T
    bounds = [0]
    for end in range(1, len(sums)):
        inside, after = sums[end] - sums[bounds[-1]], sums[-1] - sums[end]
        if inside.min() >= 0 and inside.sum() > 0 and after.min() >= 0 and after.sum() > 0:
            bounds.append(end)
    p, q = (each.merged(np.array([*bounds, len(sums) - 1])) for each in (first, second))
    variance = sum(each.squares * (1 - 2 * each.weights) + each.weights**2 * each.squares.sum() for each in (p, q))
    return np.maximum(p.weights, 0), np.maximum(q.weights, 0), float((variance / (p.weights + q.weights)).sum())
