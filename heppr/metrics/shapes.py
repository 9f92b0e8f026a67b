"""How two distributions differ: the weighted Kolmogorov-Smirnov test, TMVA's separation and Jensen-Shannon."""

from dataclasses import dataclass
from functools import cache
from math import ceil, exp, log, nan

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Array, Floats, Integers
from heppr.metrics import events
from heppr.metrics.curves import running_sum
from heppr.metrics.tails import FEW, Tails

SEPARATION_BINS = 40
P_VALUE_FLOOR = 0.0005
"""Below this, the p-values of these tests are rough. Tables and figures say only that they lie below it."""

_TEST_BINS = 200
_DRAWS = 1999
_SPARSE_DRAWS = 400
_DENSE = 10
_ENTRIES_PER_BIN = 5


@dataclass(frozen=True)
class KolmogorovTest:
    """The largest difference of two cumulative distributions, and the chance of one as large between equal ones."""

    ks_distance: float
    p_value: float


@dataclass(frozen=True)
class Divergence:
    """A measure of difference in that many bins.

    Between equal distributions, noise alone gives `floor` on average, and at least `value` with the chance `p_value`.
    """

    value: float
    floor: float
    bins: int
    p_value: float = nan


def kolmogorov_test(first: Counts | Tails, second: Counts | Tails) -> KolmogorovTest:
    """Compare two histograms on the same bins. One of very few entries gives no p-value.

    The p-value comes from seeded Gaussian draws with each bin's variance, so it holds when weights depend on the score.
    """
    both = _tails(first), _tails(second)
    distance = float(np.abs(both[0].efficiency - both[1].efficiency).max())
    if min(tails.effective for tails in both) < FEW:
        return KolmogorovTest(distance, nan)
    shares, squares = _in_equal_shares(*both, _TEST_BINS)
    variances = squares.sum(axis=1)
    pooled = np.cumsum(np.average(shares, axis=0, weights=1 / variances))
    walks = np.cumsum(_normal_draws()[:, : len(pooled)] * np.sqrt(squares.sum(axis=0)), axis=1)
    factors = [events.for_efficiency(tails.widening, pooled) * np.ones(len(pooled)) for tails in both]
    bridges = walks - pooled * walks[:, -1:]
    widening = np.average(factors, axis=0, weights=variances)
    drawn = (np.abs(bridges) * np.sqrt(widening)).max(axis=1)
    observed = np.abs(np.cumsum(shares[0] - shares[1])).max()
    return KolmogorovTest(distance, p_value_of_distance(float(observed), drawn))


def p_value_of_distance(observed: float, drawn: Floats) -> float:
    """Return the chance of so large a distance, given the largest distances of many Gaussian walks.

    A job of many tests needs p-values beyond the last draw. There the tail is continued as that of a Gaussian,
    exp(−d²/2σ²), with the σ that the highest tenth of the draws shows.
    """
    beyond = int(np.count_nonzero(drawn >= observed - 1e-12))
    counted = (1 + beyond) / (1 + len(drawn))
    if beyond:
        return counted
    tenth = ceil(len(drawn) / 10)
    squares = np.sort(np.square(drawn, dtype=np.float64))[-tenth:]
    scale = float(np.mean(squares - squares[0]))
    return min(counted, 0.1 * exp(-(observed**2 - squares[0]) / scale)) if scale > 0 else counted


@cache
def _normal_draws() -> Array:
    # Each share may add a bound on either side of a value that holds more than it.
    return np.random.default_rng(0).standard_normal((2 * _TEST_BINS, _DRAWS), dtype=np.float32).T


def separation(first: Counts | Tails, second: Counts | Tails) -> Divergence:
    """Return ½Σ(p − q)²/(p + q), in 40 bins of equal content, which no monotonic map of the score changes."""
    both = _tails(first), _tails(second)
    shares, squares = _in_equal_shares(*both, SEPARATION_BINS)
    # Shared events widen the share of one narrow bin about as they do that of a tail of its size.
    squares *= np.array([[events.for_efficiency(tails.widening, np.array(1 / SEPARATION_BINS))] for tails in both])
    shares, squares = _without_negative_bins(shares, squares)
    (p, q), floor = shares, _noise(shares, squares) / 2
    value = float(((p - q) ** 2 / (p + q)).sum() / 2)
    return Divergence(value, floor, len(p), nan if is_sparse(*both, len(p)) else _p_value(value, floor, len(p) - 1))


def is_sparse(first: Tails, second: Tails, bins: int) -> bool:
    """Return whether either side has too few entries for so many bins, so that noise may pass for a `separation`."""
    return not min(first.effective, second.effective) >= _ENTRIES_PER_BIN * bins


def jensen_shannon(first: Counts, second: Counts, widening: float = 1.0) -> Divergence:
    """Return the Jensen-Shannon divergence in bits, from 0 to 1. SciPy's function gives its square root, in nats.

    `widening` is the factor by which shared events widen the variance of each bin.
    """
    totals = np.array([[first.weights.sum()], [second.weights.sum()]])
    if not (totals > 0).all():
        return Divergence(nan, nan, 0)
    shares, squares = _without_negative_bins(
        np.array([first.weights, second.weights]) / totals,
        widening * np.array([first.squares, second.squares]) / totals**2,
    )
    value, bins = float(_bits(*shares)), shares.shape[1]
    if not (squares.sum(axis=1) > 0).all():
        return Divergence(value, nan, bins)
    if (shares**2 >= _DENSE * squares).all() and (shares > 0).all():
        floor = _noise(shares, squares) / (4 * log(2))
        terms = squares.sum(axis=0) / shares.sum(axis=0)
        degrees = terms.sum() ** 2 / (terms**2).sum() * (1 - 1 / bins)
    else:
        drawn = _bits(*_drawn_alike(shares, squares))
        floor = float(drawn.mean())
        degrees = 2 * floor**2 / drawn.var() if drawn.var() > 0 else 0
    return Divergence(value, floor, bins, _p_value(value, floor, degrees))


def _bits(p: Floats, q: Floats) -> Floats:
    from scipy.special import rel_entr

    mean = (p + q) / 2
    return (rel_entr(p, mean) + rel_entr(q, mean)).sum(axis=-1) / (2 * log(2))


def _drawn_alike(shares: Floats, squares: Floats) -> list[Floats]:
    """Draw both histograms many times from their pooled shape, each with its own number of entries."""
    entries = 1 / squares.sum(axis=1)
    pooled = entries @ shares
    weight = np.maximum(entries**2 @ squares, 1e-300) / pooled
    chances, rng = pooled / weight, np.random.default_rng(0)
    drawn = []
    for own in entries:
        count = np.clip(own * chances.sum() * (pooled @ weight) / pooled.sum() ** 2, 1, 1e15)
        sums = rng.multinomial(round(count), chances / chances.sum(), _SPARSE_DRAWS) * weight
        drawn.append(sums / sums.sum(axis=1, keepdims=True))
    return drawn


def _p_value(value: float, mean: float, degrees: float) -> float:
    """Return the chance of at least that value from a scaled χ² distribution."""
    from scipy.special import chdtrc

    return float(chdtrc(degrees, degrees * max(value, 0) / mean)) if mean > 0 and degrees > 0 else nan


def _tails(histogram: Counts | Tails) -> Tails:
    return histogram if isinstance(histogram, Tails) else Tails(histogram)


def _in_equal_shares(first: Tails, second: Tails, bins: int) -> tuple[Floats, Floats]:
    """Return both normalised histograms and their variances, in bins that hold equal shares of the two together."""
    length = len(first.counts.weights)
    bounds: Integers = np.arange(min(length, bins) + 1)
    if length > bins:
        reached = first.efficiency + second.efficiency
        if first.is_signed or second.is_signed:
            np.maximum.accumulate(reached, out=reached)
        after = np.searchsorted(reached, 2 * np.arange(1, bins) / bins - 1e-12)
        # A value that holds more than a share is kept apart from the one before it too.
        heavy = after[reached[after] - reached[after - 1] > 2 / bins] - 1
        bounds = np.unique(np.concatenate([[0, length], after, heavy]))
    shares = np.diff([tails.efficiency[bounds] for tails in (first, second)])
    return shares, np.diff([tails.passing.squares[bounds] / tails.total**2 for tails in (first, second)])


def _without_negative_bins(shares: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """Join each negative or empty bin with its neighbours, in both histograms."""
    if shares.min() >= 0 and shares.sum(axis=0).min() > 0:
        return shares, squares
    sums = running_sum(shares).T.tolist()
    starts = [0]
    for end in range(1, len(sums) - 1):
        parts = [
            (sums[stop][0] - sums[start][0], sums[stop][1] - sums[start][1])
            for start, stop in ((starts[-1], end), (end, -1))
        ]
        if all(min(part) >= 0 and sum(part) > 0 for part in parts):
            starts.append(end)
    return np.maximum(np.add.reduceat(shares, starts, axis=1), 0), np.add.reduceat(squares, starts, axis=1)


def _noise(shares: Floats, squares: Floats) -> float:
    """Return Σ(var p + var q)/(p + q)."""
    variance = squares * (1 - 2 * shares) + shares**2 * squares.sum(axis=1, keepdims=True)
    return float((variance.sum(axis=0) / shares.sum(axis=0)).sum())
