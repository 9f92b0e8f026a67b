"""The intervals of the metrics of some cuts, from the few numbers that they need of a scan."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from heppr.columns import Booleans, Floats, Integers
from heppr.metrics.confusion import ConfusionMatrix, divide
from heppr.metrics.intervals import (
    ONE_SIGMA,
    Band,
    Interval,
    Side,
    normal_interval,
    ratio_interval,
    sum_interval,
    widen,
    z_score,
)
from heppr.metrics.names import CUT_METRICS, find_metric
from heppr.metrics.significance import Merit
from heppr.metrics.tails import allowance
from heppr.remember import cached, cached_property

Fixed = Literal["threshold", "signal_efficiency", "background_efficiency"]
"""What defines a cut, and so would stay the same in another sample."""

AT_TARGET: dict[Fixed, tuple[str, ...]] = {
    "threshold": (),
    "signal_efficiency": (
        "background_efficiency",
        "background_rejection",
        "inverse_background_efficiency",
        "purity",
        "significance_improvement",
    ),
    "background_efficiency": ("signal_efficiency", "false_negative_rate", "purity", "significance_improvement"),
}
"""The metrics whose intervals are widened to hold at exactly the target efficiency as well as for the cut itself."""

DRIFT_SIGMAS = np.array([0, *map(z_score, (ONE_SIGMA, 0.9, 0.95, 0.99)), 3, 4, 6, 9])
"""The fluctuations of a held efficiency, in standard deviations, at which the curve is read."""

_YIELDS = {"signal_yield": "signal", "tp": "signal", "background_yield": "background", "fp": "background"}
_RAISED = np.eye(4, 5, 1)[..., None]


@dataclass(frozen=True, eq=False)
class ClassSums:
    """One class at some cuts.

    Attributes
    ----------
    passing, failing
        The two sides of its efficiency.
    passing_yield
        What passes, with the variance of a yield.
    total_widening
        The factor on the variance of their sum, beyond that which the sides have.
    variance, effective
        Of what passes, with the unseen entry.
    drift
        How far its efficiency falls and rises with the threshold, for each of `DRIFT_SIGMAS`. None if it is held.
    """

    passing: Side
    failing: Side
    passing_yield: Side
    efficiency: Floats
    total_widening: Floats | float
    variance: Floats
    effective: Floats
    unseen: float
    total: float
    total_effective: float
    drift: Floats | None

    def drift_at(self, level: float) -> Floats:
        """Return the fall and the rise at a confidence level."""
        if self.drift is None:
            return np.zeros((2, len(self.efficiency)))
        place = float(np.interp(z_score(level), DRIFT_SIGMAS, np.arange(len(DRIFT_SIGMAS))))
        below = min(int(place), len(DRIFT_SIGMAS) - 2)
        return self.drift[:, below] + (place - below) * (self.drift[:, below + 1] - self.drift[:, below])


@dataclass(frozen=True, eq=False)
class CutSums:
    """Both classes at some cuts. It keeps none of a scan's large arrays."""

    signal: ClassSums
    background: ClassSums
    cuts: Integers
    fixed: Fixed

    @cached_property
    def matrix(self) -> ConfusionMatrix[Floats]:
        """The four cells at each cut."""
        signal, background = self.signal, self.background
        return ConfusionMatrix(
            tp=signal.passing.weight,
            fp=background.passing.weight,
            fn=signal.failing.weight,
            tn=background.failing.weight,
        )

    @cached
    def band(self, name: str, beta: float = 1.0) -> Band:
        """Return a metric with its 68.27% interval. One that has only a lower limit has no value."""
        if side := self._passing_yield(name):
            return Band(side.weight, *sum_interval(side))
        metric = find_metric(name, CUT_METRICS)
        low, high = self.interval(metric.name, ONE_SIGMA, beta)
        value = self.matrix.fbeta(beta) if metric.name == "fbeta" else getattr(self.matrix, metric.name)
        if metric.bounds[1] == np.inf:
            value = np.where(np.isinf(high) & self._is_limit, np.nan, value)
        return Band(value, low, high)

    def _passing_yield(self, name: str) -> Side | None:
        """Return what passes, if the name is that of a yield."""
        if not isinstance(name, str) or name not in _YIELDS:
            return None
        return (self.signal if _YIELDS[name] == "signal" else self.background).passing_yield

    @property
    def _is_limit(self) -> Booleans:
        return ~self.background.passing.is_known

    def interval(self, name: str, level: float, beta: float = 1.0) -> Interval:
        """Return the interval of a metric, by any of its names. That of a yield is for the cut's own threshold."""
        if side := self._passing_yield(name):
            return sum_interval(side, level)
        metric = find_metric(name, CUT_METRICS)
        match metric.name:
            case "signal_efficiency":
                return self._efficiencies(level)[0]
            case "background_efficiency":
                return self._efficiencies(level)[1]
            case "false_negative_rate":
                low, high = self._efficiencies(level)[0]
                return 1 - high, 1 - low
            case "background_rejection":
                low, high = self._efficiencies(level)[1]
                return 1 - high, 1 - low
            case "inverse_background_efficiency":
                low, high = self._efficiencies(level)[1]
                with np.errstate(divide="ignore"):
                    return 1 / high, 1 / low
            case "significance_improvement":
                return self._significance_improvement(level)
            case "purity":
                return self._purity(level)
            case "fbeta":
                return self.propagated(lambda matrix: matrix.fbeta(beta), level, metric.bounds)
        return self.propagated(lambda matrix: getattr(matrix, metric.name), level, metric.bounds)

    @cached
    def _of_the_cuts(self, level: float) -> tuple[Interval, Interval]:
        """Return the intervals of both efficiencies at a given threshold."""
        signal, background = self.signal, self.background
        low, high = ratio_interval(
            Side.stacked(signal.passing, background.passing), Side.stacked(signal.failing, background.failing), level
        )
        return (low[0], high[0]), (low[1], high[1])

    @cached
    def _efficiencies(self, level: float) -> list[Interval]:
        """Return those intervals with the threshold's fluctuation."""
        return [
            interval if sums.drift is None else _within_unity(widen(sums.efficiency, interval, *sums.drift_at(level)))
            for sums, interval in zip((self.signal, self.background), self._of_the_cuts(level), strict=True)
        ]

    def _significance_improvement(self, level: float) -> Interval:
        signal, background = np.maximum(self.signal.efficiency, 0), np.maximum(self.background.efficiency, 0)
        low, high = _over_root(signal, background, *self._of_the_cuts(level))
        if self.fixed == "threshold":
            return low, high
        # At the target, the efficiency that is held is exact, and its fluctuation is in the other one's interval.
        of_signal, of_background = self._efficiencies(level)
        if self.signal.drift is None:
            of_signal = signal, signal
        if self.background.drift is None:
            of_background = background, background
        at_target = _over_root(signal, background, of_signal, of_background)
        return np.where(self._is_limit, low, np.fmin(low, at_target[0])), np.fmax(high, at_target[1])

    def _purity(self, level: float) -> Interval:
        interval = ratio_interval(self.signal.passing_yield, self.background.passing_yield, level)
        if self.fixed == "threshold":
            return interval
        true, false, purity = self.matrix.tp, self.matrix.fp, self.matrix.purity
        if self.fixed == "signal_efficiency":
            down, up = self.background.drift_at(level) * self.background.total
            ends = divide(true, true + np.maximum([false + up, false - down], 0))
        else:
            down, up = self.signal.drift_at(level) * self.signal.total
            ends = 1 - divide(false, np.maximum([true - down, true + up], 0) + false)
        shifts = np.fmax(np.abs(ends - purity), 0)
        return _within_unity(widen(np.fmax(purity, 0), interval, *shifts))

    def merit_band(self, merit: Merit) -> Band:
        """Return a figure of merit with its 68.27% interval."""
        if merit.name in ("significance_improvement", "f1", "mcc"):
            return self.band(merit.name)
        # More background would have come with more entries, so the variance moves with it, by the heavy ones.
        passing, variance = self.matrix.fp, self.background.variance
        per_weight = np.fmax(divide(variance, passing), self.background.unseen)
        values = merit(self._varied[0], variance + per_weight * (self._varied[0].fp - passing))
        return Band(values[0], *self._spread(values, ONE_SIGMA, (0, np.inf)))

    def propagated(
        self, metric: Callable[[ConfusionMatrix[Floats]], Floats], level: float, bounds: tuple[float, float]
    ) -> Interval:
        """Return the interval of any function of the four cells at a given threshold, or NaN for a very small class."""
        return self._spread(metric(self._varied[0]), level, bounds)

    def _spread(self, values: Floats, level: float, bounds: tuple[float, float]) -> Interval:
        sigma = np.hypot.reduce((values[1:] - values[0]) / self._varied[1])
        fewest = min(self.signal.total_effective, self.background.total_effective)
        return normal_interval(values[0], sigma * allowance(fewest), level, bounds)

    @cached_property
    def _varied(self) -> tuple[ConfusionMatrix[Floats], Floats]:
        """The matrix and then that with each cell raised, and by which fraction of its σ each was."""
        sides = Side.stacked(self.signal.passing, self.signal.failing, self.background.passing, self.background.failing)
        unseen = np.repeat([[self.signal.unseen], [self.background.unseen]], 2, axis=0)
        # An empty cell is as uncertain as one entry. It gets all of that, since a metric may have no slope there.
        empty = sides.squares == 0
        steps = np.where(empty, 1, 1e-4)
        shifts = _RAISED * (steps * np.where(empty, sides.unseen, np.sqrt(sides.squares + unseen**2)))[:, None]
        for first, sums in ((0, self.signal), (2, self.background)):
            if np.ndim(sums.total_widening):
                # Shared events widen the sum of a class by more than its efficiency.
                more = (shifts[first] + shifts[first + 1]) * (np.sqrt(sums.total_widening) - 1)
                shifts[first] += more * sums.efficiency
                shifts[first + 1] += more * (1 - sums.efficiency)
        cells = sides.weight[:, None] + shifts
        return ConfusionMatrix(tp=cells[0], fn=cells[1], fp=cells[2], tn=cells[3]), steps


def _within_unity(interval: Interval) -> Interval:
    return np.maximum(interval[0], 0), np.minimum(interval[1], 1)


def _over_root(signal: Floats, background: Floats, of_signal: Interval, of_background: Interval) -> Interval:
    """Return the interval of ε_s/√ε_b, from those of the two, which add in quadrature in the logarithm."""
    with np.errstate(divide="ignore", invalid="ignore"):
        value = signal / np.sqrt(background)
        numerators, denominators = np.array(of_signal), np.sqrt(of_background[::-1])
        down, up = np.exp(np.hypot(np.log(numerators / signal), np.log(denominators / np.sqrt(background))))
        low, high = np.where(
            (signal > 0) & (denominators[1] > 0), [value / down, value * up], numerators / denominators
        )
    return low, high
