"""Regression metrics from streamed sums, and resolutions from histograms."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan
from typing import TypeVar

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats, Integers
from heppr.metrics.confusion import divide, plain
from heppr.metrics.curves import running_sum
from heppr.metrics.events import widening_of_mean
from heppr.metrics.intervals import Estimate
from heppr.metrics.jackknife import Jackknifed
from heppr.metrics.names import METRICS
from heppr.remember import cached_property

Number = TypeVar("Number", float, Floats)

_QUARTILES = np.array([0.25, 0.5, 0.75])

FEATURES = 7
_ONE, _RESIDUAL, _RESIDUAL_SQUARED, _ABSOLUTE_RESIDUAL, _TARGET, _TARGET_SQUARED, _ABSOLUTE_TARGET = np.eye(FEATURES)
_WORKING_ORDER = (1, 2, 3, 0, 4, 5, 6)
"""The features of the residual, and then those that all predictions share."""
_TILE = 1 << 14
NORMAL_IQR = 1.3489795003921634


def root_of(mean_square: Number) -> Number:
    """Return the root of a mean square, or NaN where negative weights have made that negative."""
    return plain(np.sqrt(np.where(np.less(mean_square, 0), nan, mean_square)))


def per_spread(error: Number, spread: Floats | float) -> Number:
    """Return a mean error in units of the target's spread about its mean, or NaN where that is not positive.

    With absolute values this is RAE, and with squares 1 − R².
    """
    return divide(error, np.maximum(spread, 0))


def feature_sums(
    residuals: Sequence[tuple[Floats, float]], target: tuple[Floats, float], weights: Floats
) -> tuple[Floats, Floats]:
    """Return Σw·f and Σw²·f·fᵀ for each residual. The residuals and the target come with their pivots.

    The features f are 1, u, u², |e| − |e₀|, d, d² and |d|, where u = e − e₀ and d = y − y₀.
    """
    # The rows are in the `_WORKING_ORDER`, and a last one of ones makes the sums a column of the products.
    found, buffer = np.zeros((len(residuals), FEATURES, FEATURES + 1)), np.ones((FEATURES + 1, _TILE))
    for start in range(0, len(weights), _TILE):
        tile = slice(start, start + _TILE)
        rows = buffer[:, : len(weights[tile])]
        rows[3] = weights[tile]
        np.abs(np.subtract(target[0][tile], target[1], out=rows[5]), out=rows[6])
        _weigh(rows[4:7], rows[3])
        # For so few rows, BLAS multiplies by one at a time faster than by all.
        for row in range(3, FEATURES):
            found[:, row, row:] += rows[row:] @ rows[row]
        for own, (residual, pivot) in zip(found, residuals, strict=True):
            np.subtract(residual[tile], pivot, out=rows[1])
            np.subtract(np.abs(residual[tile], out=rows[2]), abs(pivot), out=rows[2])
            _weigh(rows[:3], rows[3])
            for row in range(3):
                own[row, row:] += rows[row:] @ rows[row]
    sums, products = found[..., -1], found[..., :-1] + np.triu(found[..., :-1], 1).swapaxes(1, 2)
    order = np.argsort(_WORKING_ORDER)
    return sums[:, order], products[:, order[:, None], order]


def _weigh(rows: Floats, weights: Floats) -> None:
    """Turn the rows (anything, x, a) into (w·x, w·x², w·a)."""
    rows[1] *= np.multiply(rows[1], weights, out=rows[0])
    rows[2] *= weights


def event_products(
    residual: tuple[Floats, float], target: tuple[Floats, float], weights: Floats, event: Integers
) -> Floats:
    """Return Σw²·f·fᵀ as in `feature_sums`, and then the same with w·f first summed within each event."""
    error, deviation = residual[0] - residual[1], target[0] - target[1]
    of_residual = error, error**2, np.abs(residual[0]) - abs(residual[1])
    terms = weights * np.array([np.ones(len(event)), *of_residual, deviation, deviation**2, np.abs(deviation)])
    by_event = np.array([np.bincount(event, row) for row in terms])
    return np.array([terms @ terms.T, by_event @ by_event.T])


@dataclass(frozen=True)
class Moments:
    """Σw·f and Σw²·f·fᵀ from `feature_sums`, with the target's histogram.

    Where entries share events, `shared` has the `event_products` of some of them, which say by how much that widens
    each variance.
    """

    sums: Floats
    products: Floats
    pivots: tuple[float, float]
    target_bins: Bins
    target: Counts
    shared: Floats | None = None

    def _mean(self, feature: Floats) -> float:
        return float(feature @ self.sums / self.sums[0])

    def _sigma(self, influence: Floats) -> float:
        centred = influence - self._mean(influence) * _ONE
        variance = np.maximum(centred @ self.products @ centred, 0)
        if self.shared is not None:
            apart, together = self.shared @ centred @ centred
            variance *= np.fmax(divide(together, apart), 1)
        return float(np.sqrt(variance) / self.sums[0])

    @property
    def means(self) -> tuple[float, float]:
        """The mean residual and target."""
        return self.pivots[0] + self._mean(_RESIDUAL), self.pivots[1] + self._mean(_TARGET)

    @property
    def _squared_error(self) -> Floats:
        return _RESIDUAL_SQUARED + 2 * self.pivots[0] * _RESIDUAL

    @property
    def _squared_deviation(self) -> Floats:
        shift = self._mean(_TARGET)
        return _TARGET_SQUARED - 2 * shift * _TARGET + shift**2 * _ONE

    @cached_property
    def _absolute_deviation(self) -> tuple[float, float, float]:
        """The mean |y − ȳ|, a bound on its error, and its derivative by ȳ.

        The sum about the pivot is exact. Moving it to the mean needs only the bins between the two.
        """
        shift, shares = self._mean(_TARGET), self.target.weights / self.sums[0]
        ends = np.array([self.target_bins.lowest, self.target_bins.highest]) - self.pivots[1]
        low, high = np.clip(ends, min(shift, 0), max(shift, 0))
        middle = (low + high) / 2
        value = self._mean(_ABSOLUTE_TARGET) + shares @ (np.abs(middle - shift) - np.abs(middle))
        return (
            float(value),
            float(self.target.absolute @ (high - low) / self.sums[0]),
            2 * shares[ends[1] < shift].sum() - 1,
        )

    @property
    def is_accurate(self) -> bool:
        """Whether the pivots were near enough to the means for RAE to be good to 1e-6, and the others to rounding."""
        deviation, error, _ = self._absolute_deviation
        shift, spread = self._mean(_TARGET), self._mean(_TARGET_SQUARED)
        if abs(shift) <= 4 * np.spacing(abs(self.pivots[1])):
            return True
        return error <= 1e-6 * abs(deviation) and shift**2 <= 0.1 * abs(spread)

    @cached_property
    def estimates(self) -> dict[str, Estimate]:
        """MSE, RMSE, MAE, RAE, R² and bias, with intervals by linear propagation."""
        mse = self._mean(self._squared_error) + self.pivots[0] ** 2
        mae = self._mean(_ABSOLUTE_RESIDUAL) + abs(self.pivots[0])
        deviation, _, slope = self._absolute_deviation
        variance = self._mean(self._squared_deviation)
        filled = np.flatnonzero(self.target.squares)
        if len(filled) == 1 and not self.target_bins.mixed[filled[0]]:
            variance = deviation = 0
        rae, unexplained = per_spread(mae, deviation), per_spread(mse, variance)
        influences = {
            "mse": (mse, self._squared_error),
            "mae": (mae, _ABSOLUTE_RESIDUAL),
            "rae": (rae, per_spread(_ABSOLUTE_RESIDUAL - rae * (_ABSOLUTE_TARGET + slope * _TARGET), deviation)),
            "r2": (1 - unexplained, per_spread(self._squared_error - unexplained * self._squared_deviation, variance)),
            "bias": (self.means[0], _RESIDUAL),
        }
        found = {
            name: Estimate.symmetric(value, self._sigma(influence), METRICS[name].bounds)
            for name, (value, influence) in influences.items()
        }
        roots = map(root_of, vars(found["mse"]).values())
        return {"mse": found.pop("mse"), "rmse": Estimate(*roots)} | found

    @property
    def entries_behind_r2(self) -> float:
        """The effective number of entries in the sum of squared errors or of squared deviations, whichever is less."""
        error = self._squared_error + self.pivots[0] ** 2 * _ONE
        counts = [
            divide((feature @ self.sums) ** 2, feature @ self.products @ feature)
            for feature in (error, self._squared_deviation)
        ]
        return float(np.fmin(*counts))


def quantiles(bins: Bins, counts: Counts, fractions: Floats) -> Floats:
    """Return where the cumulative weight of the finite values first crosses each fraction, interpolated in the bin."""
    real = slice(bins.real - 1, None, -1)
    below = running_sum(counts.weights[real])
    if not bins.real or not below[-1] > 0:
        return np.full(len(fractions), nan)
    wanted = np.clip(fractions, 1e-12, 1 - 1e-12) * below[-1]
    crossing = np.searchsorted(np.maximum.accumulate(below), wanted) - 1
    along = (wanted - below[crossing]) / (below[crossing + 1] - below[crossing])
    low, high = bins.lowest[real][crossing], bins.highest[real][crossing]
    with np.errstate(invalid="ignore", over="ignore"):
        return np.where(high > low, low + along * (high - low), low)


@dataclass(frozen=True)
class Resolution:
    """The median, and the interquartile range over 1.349, which for a normal distribution is its σ."""

    median: Estimate
    resolution: Estimate


def quartile_widening(values: Floats, weights: Floats, event: Integers) -> Floats:
    """Return the factors by which shared events widen the variances of the median and of the interquartile range."""
    is_finite = np.isfinite(values)
    if not weights[is_finite].sum() > 0:
        return np.ones(2)
    values, weights, event = values[is_finite], weights[is_finite], np.unique(event[is_finite], return_inverse=True)[1]
    low, median, high = np.quantile(values, _QUARTILES)
    shares = values < median, (values >= low) & (values < high)
    return np.array([widening_of_mean(share.astype(float), weights, event) for share in shares])


def resolution(bins: Bins, counts: Counts, *, relative: bool = False, widening: Floats | None = None) -> Resolution:
    """Return a distribution's median and resolution, the latter divided by the former if `relative`.

    `widening` is from `quartile_widening`, where entries share events.
    """
    of_median, of_range = (1.0, 1.0) if widening is None else widening
    whole = counts[: bins.real].summed()
    if not whole.weights > 0:
        return Resolution(Estimate(nan), Estimate(nan))
    variance = float(whole.squares / whole.weights**2)
    reach, step, levels = (of_median * variance) ** 0.5 / 2, min(0.1, variance ** (1 / 3)), _QUARTILES
    found = quantiles(bins, counts, np.concatenate([levels, levels - step, levels + step, [0.5 - reach, 0.5 + reach]]))
    quartiles, scale = found[:3], abs(found[1]) if relative else 1.0
    with np.errstate(invalid="ignore"):
        value = divide((quartiles[2] - quartiles[0]) / NORMAL_IQR, scale)
        by_median = -value if relative else 0.0
        slopes = (found[6:9] - found[3:6]) / (2 * step)
        factors = divide(np.array([-1 / NORMAL_IQR, by_median, 1 / NORMAL_IQR]) * slopes, scale)
        influence = factors @ (levels[:, None] - (bins.lowest[: bins.real] < quartiles[:, None]))
        sigma = np.sqrt(of_range * counts.squares[: bins.real] @ influence**2) / whole.weights
        return Resolution(Estimate(*map(float, found[[1, 9, 10]])), Estimate.symmetric(value, sigma, (0, np.inf)))


def _weighted_mean(sums: Floats) -> Floats:
    """Divide Σw·x by Σw, which are along the last dimension."""
    return divide(sums[..., 1], np.maximum(sums[..., 0], 0))


def mean_errors(sums: Floats) -> dict[str, Jackknifed]:
    """Return RMSE and MAE, from rows of Σw, Σw·e² and Σw·|e| by block."""
    return {
        "rmse": Jackknifed.of(lambda squared: root_of(_weighted_mean(squared)), sums[[0, 1]].T),
        "mae": Jackknifed.of(_weighted_mean, sums[[0, 2]].T),
    }


def median_and_resolution(bins: Bins, blocks: Floats, *, relative: bool) -> tuple[Floats, Floats]:
    """Return both with each block of events left out, from weights by block and bin.

    A replica's quartile follows from its share below the whole's, and a smoothed slope. Its own quartile would jump
    from entry to entry, which makes the intervals of small samples a third too wide.
    """
    weights = blocks.sum(axis=0)
    whole = Counts(weights, weights)
    quartiles, real = quantiles(bins, whole, _QUARTILES), slice(bins.real)
    low, high = bins.lowest[real, None], bins.highest[real, None]
    with np.errstate(all="ignore"):
        below = np.where(high > low, np.clip((quartiles - low) / (high - low), 0, 1), low < quartiles)
        shares = Jackknifed.of(lambda sums: sums @ below / sums.sum(axis=-1, keepdims=True), blocks[:, real])
        step = float(np.fmin(0.1, (2 * shares.sigma[1]) ** (2 / 3)))
        slopes = divide(quantiles(bins, whole, _QUARTILES + step) - quantiles(bins, whole, _QUARTILES - step), 2 * step)
        first, median, third = (quartiles + (shares.value - shares.replicas) * slopes).T
        return median, divide((third - first) / NORMAL_IQR, np.abs(median) if relative else 1.0)
