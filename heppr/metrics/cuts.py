"""Chosen cuts of a scan, with the fluctuation of a threshold that is set by a target efficiency."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from heppr.binning.counts import Counts, effective_entries
from heppr.columns import Floats, Integers
from heppr.metrics import events
from heppr.metrics.confusion import ConfusionMatrix
from heppr.metrics.cut_sums import DRIFT_SIGMAS, ClassSums, CutSums
from heppr.metrics.cut_sums import Fixed as Fixed
from heppr.metrics.intervals import Band, Interval
from heppr.metrics.tails import FEW, Tails, allowance
from heppr.remember import cached_property

_BOTH_WAYS = np.outer([-1, 1], DRIFT_SIGMAS)[..., None]


@dataclass(frozen=True, eq=False)
class Cuts:
    """Some cuts of a scan. `targets` are the efficiencies that were asked for, on which no interval depends."""

    signal: Tails
    background: Tails
    cuts: Integers
    fixed: Fixed = "threshold"
    targets: Floats | None = None
    anchor: Tails | None = None
    """The class whose efficiency is fixed, where that is not this scan's own, as for one background of several."""
    removed: Counts | None = None
    """Where a rate is fixed, the sums of the entries that earlier cuts took from that class."""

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

    @property
    def held(self) -> Tails | None:
        """The class whose efficiency is fixed, if any."""
        if self.fixed == "threshold":
            return None
        return self.anchor or (self.signal if self.fixed == "signal_efficiency" else self.background)

    @cached_property
    def sums(self) -> CutSums:
        """All that the intervals need."""
        return CutSums(self._sums_of(self.signal), self._sums_of(self.background), self.cuts, self.fixed)

    def band(self, name: str, beta: float = 1.0) -> Band:
        """Return a metric with its 68.27% interval. One that has only a lower limit has no value."""
        return self.sums.band(name, beta)

    def interval(self, name: str, level: float, beta: float = 1.0) -> Interval:
        """Return the interval of a metric, by any of its names."""
        return self.sums.interval(name, level, beta)

    def propagated(
        self, metric: Callable[[ConfusionMatrix[Floats]], Floats], level: float, bounds: tuple[float, float]
    ) -> Interval:
        """Return the interval of any function of the four cells, from their Σw²."""
        return self.sums.propagated(metric, level, bounds)

    def _sums_of(self, tails: Tails) -> ClassSums:
        cuts, widening = self.cuts, tails.widening
        (passing, failing), efficiency = tails.sides(cuts), tails.efficiency[cuts]
        variance = tails.passing.variance_of(passing.weight, tails.passing.squares[cuts])
        effective = effective_entries(passing.weight, variance)
        drift = self._drift(tails)
        if drift is not None and tails is self.background:
            # A lower limit on 1/ε_b is that of the cut itself, so that it is one number wherever it is shown.
            drift = np.where(passing.is_known, drift, 0)
        return ClassSums(
            passing=passing,
            failing=failing,
            passing_yield=passing if widening is None else tails.passing.side(cuts),
            efficiency=efficiency,
            total_widening=events.for_total(widening) / events.for_efficiency(widening, efficiency),
            variance=variance,
            effective=effective,
            unseen=tails.unseen,
            total=tails.total,
            total_effective=tails.effective,
            drift=drift,
        )

    def _drift(self, tails: Tails) -> Floats | None:
        """Return how far a class's efficiency falls and rises as the threshold fluctuates, read off the curve."""
        held = self.held
        if held is None or held is tails:
            return None
        if not held.total > 0:
            return np.zeros((2, len(DRIFT_SIGMAS), len(self.cuts)))
        # The σ is not 0 just because all of a few entries pass.
        efficiency, sigma = held.efficiency[self.cuts], held.sigma(self.cuts, self.removed)
        entry = held.passing.squares[-1] / held.total**2
        sigma = np.where(sigma > 0, sigma, entry) * allowance(max(held.effective, FEW))
        places = efficiency + _BOTH_WAYS * sigma
        # A target lies up to one entry short of the signal efficiency reached, or beyond that of the background.
        side = int(self.fixed == "background_efficiency")
        places[side] += (2 * side - 1) * entry / 2
        drift = np.abs(np.interp(places, held.reached, tails.efficiency) - tails.efficiency[self.cuts])
        # No threshold lies within a step of a discrete score, so one that is larger than the fluctuation holds it.
        bins = np.maximum(held.tightest_reaching(np.clip(efficiency + _BOTH_WAYS[:, 1] * sigma, 1e-300, 1)) - 1, 0)
        weights, squares = held.counts.weights[bins], held.counts.squares[bins]
        steady = (effective_entries(weights, squares) > 2.5) & (weights > 2 * sigma * held.total)
        drift[:, 0] = 0
        return np.where(steady[:, None], 0.0, drift)
