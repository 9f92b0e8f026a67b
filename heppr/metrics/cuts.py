"""Intervals of the metrics of chosen cuts, with the fluctuation of a threshold that is set by a target efficiency."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from heppr.columns import Floats, Integers
from heppr.metrics.confusion import ConfusionMatrix, divide
from heppr.metrics.intervals import (
    ONE_SIGMA,
    Band,
    Interval,
    Side,
    normal_interval,
    ratio_interval,
    widen,
    z_score,
)
from heppr.metrics.memory import remembered
from heppr.metrics.names import CUT_METRICS, find_metric
from heppr.metrics.tails import Tails

Fixed = Literal["threshold", "signal_efficiency", "background_efficiency"]
"""What defines a cut, and so would stay the same in another sample."""


@dataclass(frozen=True)
class Cuts:
    """Some cuts of a scan. `targets` are the efficiencies that were asked for, by default those reached."""

    signal: Tails
    background: Tails
    cuts: Integers
    fixed: Fixed = "threshold"
    targets: Floats | None = None
    anchor: Tails | None = None
    """The class whose efficiency is fixed, where that is not this scan's own, as for one background of several."""

    @cached_property
    def matrix(self) -> ConfusionMatrix[Floats]:
        """The four cells at each cut."""
        signal, background, cuts = self.signal, self.background, self.cuts
        return ConfusionMatrix(
            tp=signal.passing.weight[cuts],
            fp=background.passing.weight[cuts],
            fn=signal.failing_weight[cuts],
            tn=background.failing_weight[cuts],
        )

    @remembered
    def band(self, name: str, beta: float = 1.0) -> Band:
        """Return a metric with its 68.27% interval. One that has only a lower limit has no value."""
        name = find_metric(name, CUT_METRICS).name
        low, high = self.interval(name, ONE_SIGMA, beta)
        value = self.matrix.fbeta(beta) if name == "fbeta" else getattr(self.matrix, name)
        limit = np.isinf(high) & (self.background.passing.effective[self.cuts] < 1 - 1e-9)
        return Band(np.where(limit, np.nan, value), low, high)

    def interval(self, name: str, level: float, beta: float = 1.0) -> Interval:
        """Return the interval of a metric, by any of its names."""
        metric = find_metric(name, CUT_METRICS)
        match metric.name:
            case "signal_efficiency":
                return self._efficiency(self.signal, level)
            case "background_efficiency":
                return self._efficiency(self.background, level)
            case "false_negative_rate" | "background_rejection":
                low, high = self._efficiency(self.signal if metric.name[0] == "f" else self.background, level)
                return 1 - high, 1 - low
            case "inverse_background_efficiency":
                low, high = self._efficiency(self.background, level)
                with np.errstate(divide="ignore"):
                    return 1 / high, 1 / low
            case "significance_improvement":
                return self._significance_improvement(level)
            case "purity":
                return self._purity(level)
            case "fbeta":
                return self.propagated(lambda matrix: matrix.fbeta(beta), level, metric.bounds)
        return self.propagated(lambda matrix: getattr(matrix, metric.name), level, metric.bounds)

    @property
    def _held(self) -> Tails | None:
        if self.fixed == "threshold":
            return None
        return self.anchor or (self.signal if self.fixed == "signal_efficiency" else self.background)

    @remembered
    def _sides(self, tails: Tails) -> tuple[Side, Side]:
        return tails.sides(self.cuts)

    @remembered
    def _target(self, held: Tails) -> tuple[Floats, Floats]:
        """Return the efficiency that is held, and its σ, which is not 0 just because all of a few entries pass."""
        targets, sigma = held.efficiency[self.cuts] if self.targets is None else self.targets, held.sigma(self.cuts)
        binomial = np.sqrt(np.maximum(targets * (1 - targets), 0) * held.passing.squares[-1]) / held.total
        return targets, np.where(sigma > 0, sigma, binomial)

    @remembered
    def _drift(self, tails: Tails, level: float) -> Interval:
        """Return how far a class's efficiency falls and rises as the threshold fluctuates, read off the curve."""
        held = self._held
        if held is None or held is tails:
            return np.zeros(len(self.cuts)), np.zeros(len(self.cuts))
        targets, sigma = self._target(held)
        places = targets + np.outer([-1, 0, 1], z_score(level) * sigma)
        below, here, above = np.interp(places, held.reached, tails.efficiency)
        # A target well inside one step of a discrete score gives the same threshold every time.
        steps = held.tightest_reaching(places)
        tied = held.counts[np.clip(steps[1] - 1, 0, len(held.counts.weights) - 1)].effective > 1.5
        steady = (steps[0] == steps[2]) & tied
        return np.where(steady, 0, np.abs(here - below)), np.where(steady, 0, np.abs(above - here))

    @remembered
    def _efficiency(self, tails: Tails, level: float) -> Interval:
        interval = ratio_interval(*self._sides(tails), level)
        low, high = widen(tails.efficiency[self.cuts], interval, *self._drift(tails, level))
        return np.maximum(low, 0), np.minimum(high, 1)

    def _significance_improvement(self, level: float) -> Interval:
        signal, background = (np.maximum(tails.efficiency[self.cuts], 0) for tails in (self.signal, self.background))
        signal_low, signal_high = self._efficiency(self.signal, level)
        background_low, background_high = self._efficiency(self.background, level)
        # The efficiency that is held is exact by definition, and its fluctuation is in the other one's interval.
        drifts = self._held is not None and np.add(*self._drift(self._free, level)) > 0
        if self._held is self.signal:
            signal_low, signal_high = (np.where(drifts, signal, end) for end in (signal_low, signal_high))
        with np.errstate(divide="ignore", invalid="ignore"):
            value = signal / np.sqrt(background)
            by_signal = signal_low / signal, signal_high / signal
            by_background = np.sqrt(background / background_high), np.sqrt(background / background_low)
            if self._held is self.background:
                by_background = np.where(drifts, 1, by_background[0]), np.where(drifts, 1, by_background[1])
            down, up = (np.exp(np.hypot(np.log(a), np.log(b))) for a, b in zip(by_signal, by_background, strict=True))
            regular = (signal > 0) & (background_low > 0)
            limit = (signal_low if self._held is None else signal) / np.sqrt(background_high)
            return np.where(regular, value / down, limit), np.where(
                regular, value * up, signal_high / np.sqrt(background_low)
            )

    @property
    def _free(self) -> Tails:
        return self.background if self.fixed == "signal_efficiency" else self.signal

    def _purity(self, level: float) -> Interval:
        true, false = self._sides(self.signal)[0], self._sides(self.background)[0]
        interval = ratio_interval(true, false, level)
        if self._held is None:
            return interval
        down, up = (drift * self._free.total for drift in self._drift(self._free, level))
        purity = self.matrix.purity
        if self._free is self.background:
            ends = [divide(true.weight, true.weight + np.maximum(false.weight + shift, 0)) for shift in (up, -down)]
        else:
            ends = [
                1 - divide(false.weight, np.maximum(true.weight + shift, 0) + false.weight) for shift in (-down, up)
            ]
        low, high = widen(np.nan_to_num(purity), interval, *(np.nan_to_num(end - purity) for end in ends))
        return np.maximum(low, 0), np.minimum(high, 1)

    def propagated(
        self, metric: Callable[[ConfusionMatrix[Floats]], Floats], level: float, bounds: tuple[float, float]
    ) -> Interval:
        """Return the interval of any function of the four cells, from their Σw²."""
        matrices, steps = self._varied(level)
        values = metric(matrices)
        return normal_interval(values[0], np.hypot.reduce((values[1:] - values[0]) / steps), level, bounds)

    @remembered
    def _varied(self, level: float) -> tuple[ConfusionMatrix[Floats], Floats]:
        """Return the matrix and then that with each cell raised, and by which fraction of its σ each was."""
        sides = [*self._sides(self.signal), *self._sides(self.background)]
        squares = np.array([side.squares for side in sides])
        # An empty cell is as uncertain as one entry. It gets all of that, since a metric may have no slope there.
        steps = np.where(squares == 0, 1, 1e-4)
        raised = steps * np.where(squares == 0, [side.unseen for side in sides], np.sqrt(squares))
        cells = np.array([side.weight for side in sides])[:, None] + np.eye(4, 5, 1)[..., None] * raised[:, None]
        if self._held is not None:
            # The threshold then moves along the curve until the held efficiency is back at its target.
            held, free = (0, 2) if self.fixed == "signal_efficiency" else (2, 0)
            drift = np.add(*self._drift(self._free, level))
            slope = np.nan_to_num(divide(drift, 2 * z_score(level) * self._target(self._held)[1]))
            efficiency = cells[held] / (cells[held] + cells[held + 1])
            for first, rate in ((held, np.sign(drift)), (free, slope)):
                moved = (efficiency - efficiency[0]) * rate * (cells[first] + cells[first + 1])
                cells[first] -= moved
                cells[first + 1] += moved
        return ConfusionMatrix(tp=cells[0], fn=cells[1], fp=cells[2], tn=cells[3]), steps
