"""Every cut on one discriminant."""

from __future__ import annotations

import warnings
from dataclasses import replace
from functools import cached_property
from math import isnan, nan
from typing import Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from heppr.binning import foreign
from heppr.binning.counts import Bins
from heppr.binning.exact import count_exactly
from heppr.columns import Booleans, Floats, Integers
from heppr.errors import DataError, HepprWarning
from heppr.metrics import curves
from heppr.metrics.arrays import as_floats, as_weights
from heppr.metrics.confusion import ConfusionMatrix, CutMetrics
from heppr.metrics.cuts import Cuts, Fixed
from heppr.metrics.intervals import ONE_SIGMA, Estimate, Interval, logit_interval, two_sided_p_value
from heppr.metrics.memory import remembered
from heppr.metrics.names import CURVE_METRICS, CUT_METRICS, find_metric
from heppr.metrics.points import BestCut, Categories, WorkingPoint, shortest_between
from heppr.metrics.significance import GUARD, Merit, asimov, best_categories, is_guarded
from heppr.metrics.tails import Tails

SignalIs = Literal["high", "low"]


def sign_of(signal_is: str) -> float:
    """Return the factor that makes signal high."""
    if signal_is.lower() not in ("high", "low"):
        raise DataError(f"signal_is is 'high' or 'low', not {signal_is!r}.")
    return 1.0 if signal_is.lower() == "high" else -1.0


class CutScan(CutMetrics[Floats]):
    """Every cut on a discriminant, from the one that nothing passes to the one that everything does.

    Each metric of `ConfusionMatrix` is an array with one value for each of the `thresholds`. Make a scan with
    `from_arrays`, `from_histograms` or `Results.scan`.

    Examples
    --------
    >>> scan = CutScan.from_arrays(signal=[0.9, 0.8, 0.3], background=[0.7, 0.2, 0.1, 0.1])
    >>> round(scan.auc, 4)
    0.9167
    >>> point = scan.at(signal_efficiency=1)
    >>> point.threshold, point.inverse_background_efficiency
    (0.3, 4.0)
    """

    def __init__(self, bins: Bins, *, signal: Tails, background: Tails, signal_is: str = "high") -> None:
        self.bins = bins
        self.sign = sign_of(signal_is)
        self.signal_is: SignalIs = "high" if self.sign > 0 else "low"
        self.signal, self.background = signal, background
        for role, tails in (("signal", self.signal), ("background", self.background)):
            if not tails.total > 0:
                raise DataError(f"The {role}'s weights sum to {tails.total:g}, and efficiencies need a positive sum.")
        if not bins.real:
            raise DataError("The score is NaN for every entry.")

    @classmethod
    def from_arrays(
        cls,
        *,
        signal: ArrayLike,
        background: ArrayLike,
        signal_weight: ArrayLike | None = None,
        background_weight: ArrayLike | None = None,
        signal_is: str = "high",
    ) -> CutScan:
        """Scan scores in memory exactly, with a cut at each distinct value. Weights may have either sign."""
        scores = {"signal": as_floats(signal, "signal"), "background": as_floats(background, "background")}
        for role, values in scores.items():
            if not len(values):
                raise DataError(f"{role} is empty.")
        if sign_of(signal_is) < 0:
            scores = {role: -values for role, values in scores.items()}
        bins, signal_counts, background_counts = count_exactly(
            **scores,
            signal_weight=as_weights(signal_weight, len(scores["signal"]), "signal_weight"),
            background_weight=as_weights(background_weight, len(scores["background"]), "background_weight"),
        )
        scan = cls(bins, signal=Tails(signal_counts), background=Tails(background_counts), signal_is=signal_is)
        if bins.real < len(bins):
            count = sum(int(np.isnan(values).sum()) for values in scores.values())
            warnings.warn(f"{count} scores are NaN. They fail every cut.", HepprWarning, stacklevel=2)
        return scan

    @classmethod
    def from_histograms(cls, *, signal: Any, background: Any, signal_is: str = "high") -> CutScan:
        """Scan two histograms with the same bins (boost-histogram, hist, uproot's TH1), flow bins included.

        `binning_error` states how far the bins can move the AUC. A histogram that was filled with weights and kept no
        variances gives NaN intervals.
        """
        sign = sign_of(signal_is)
        parts = {"signal": foreign.unpack(signal, "signal"), "background": foreign.unpack(background, "background")}
        foreign.check_same_edges({role: edges for role, (edges, _, _) in parts.items()})
        counts = {role: Tails(foreign.counts_of_values(*part[1:], sign, role)) for role, part in parts.items()}
        return cls(foreign.bins_of_edges(parts["signal"][0], sign), **counts, signal_is=signal_is)

    def __repr__(self) -> str:
        return f"<CutScan of {len(self.bins) + 1} cuts, AUC {self.auc:.5f}>"

    tp = property(lambda self: self.signal.passing.weight, doc="Signal that passes.")
    fp = property(lambda self: self.background.passing.weight, doc="Background that passes.")
    fn = property(lambda self: self.signal.failing_weight, doc="Signal that fails.")
    tn = property(lambda self: self.background.failing_weight, doc="Background that fails.")

    @cached_property
    def thresholds(self) -> Floats:
        """The threshold of each cut, from tight to loose. NaN marks an end of the curve that no real cut gives."""
        return self.bins.thresholds if self.sign > 0 else 0.0 - self.bins.thresholds

    @cached_property
    def auc(self) -> float:
        """The area under the ROC curve. A tie counts half, and NaN scores tie below all others."""
        return curves.auc(self.signal.counts.weights, self.background.counts.weights)

    @cached_property
    def average_precision(self) -> float:
        """The purity at each cut, averaged over the signal."""
        return curves.average_precision(self.signal.counts.weights, self.background.counts.weights)

    @cached_property
    def auc_pr(self) -> float:
        """The area under the precision-recall curve, with TP and FP linear between the cuts."""
        return curves.auc_pr(self.signal.counts.weights, self.background.counts.weights)

    @cached_property
    def mixed(self) -> Booleans:
        """Where a bin may hold entries with different scores."""
        signal, background = self.signal.counts.entries, self.background.counts.entries
        return self.bins.mixed if signal is None or background is None else self.bins.mixed & (signal + background > 1)

    @property
    def misordered(self) -> Floats:
        """How far each bin can move the AUC from its entry-by-entry value."""
        pairs = self.signal.counts.absolute * self.background.counts.absolute * self.mixed
        return pairs / (2 * self.signal.total * self.background.total)

    @cached_property
    def binning_error(self) -> float:
        """A bound on the difference between `auc` and the entry-by-entry AUC."""
        return float(self.misordered.sum())

    @cached_property
    def auc_sigma(self) -> float:
        """DeLong's standard deviation of the AUC."""
        return curves.auc_sigma(self.signal.counts, self.background.counts)

    @property
    def auc_p_value(self) -> float:
        """The two-sided p-value of the hypothesis that the AUC is 0.5."""
        return two_sided_p_value(round(self.auc - 0.5, 14), round(self.auc_sigma, 14))

    def partial_auc(self, low: float, high: float) -> Estimate:
        """Return the mean signal efficiency over a range of background efficiency, with its interval."""
        if not 0 <= low < high <= 1:
            raise DataError(f"A range of background efficiency rises within [0, 1], unlike [{low}, {high}].")
        value = curves.partial_auc(self.signal.counts.weights, self.background.counts.weights, low, high)
        sigma = curves.partial_auc_sigma(self.signal.counts, self.background.counts, low, high)
        return Estimate(value, *logit_interval(value, sigma, ONE_SIGMA))

    @overload
    def interval(
        self, name: Literal["auc", "average_precision", "auc_pr"], level: float = ...
    ) -> tuple[float, float]: ...
    @overload
    def interval(self, name: str, level: float = ..., *, fixed: Fixed = ..., beta: float = ...) -> Any: ...
    def interval(
        self, name: str, level: float = ONE_SIGMA, *, fixed: Fixed = "threshold", beta: float = 1.0
    ) -> tuple[float, float] | Interval:
        """Return the bounds of a metric's confidence interval: floats for an area, and arrays for a metric of a cut.

        For a band against an efficiency, name that efficiency as `fixed`, which adds the threshold's fluctuation.
        """
        metric = find_metric(name, CUT_METRICS + CURVE_METRICS)
        if metric in CUT_METRICS:
            return self.cuts(np.arange(len(self.bins) + 1), fixed).interval(name, level, beta)
        if name == "auc":
            return logit_interval(self.auc, self.auc_sigma, level)
        along = 1.0 if name == "average_precision" else 0.5
        sigma = curves.precision_area_sigma(self.signal.counts, self.background.counts, along)
        return logit_interval(getattr(self, name), sigma, level)

    @remembered
    def estimate(self, name: str) -> Estimate:
        """Return `auc`, `average_precision` or `auc_pr` with its 68.27% interval."""
        return Estimate(getattr(self, find_metric(name, CURVE_METRICS).name), *self.interval(name))

    def cuts(self, positions: Integers, fixed: Fixed = "threshold") -> Cuts:
        """Return some of the cuts, whose `matrix` and `interval` cost only what their number does."""
        return Cuts(self.signal, self.background, positions, fixed)

    def at(
        self,
        *,
        signal_efficiency: float | None = None,
        background_efficiency: float | None = None,
        threshold: float | None = None,
    ) -> WorkingPoint:
        """Return one real cut.

        Parameters
        ----------
        signal_efficiency
            The tightest cut that reaches this.
        background_efficiency
            The loosest cut that does not exceed this.
        threshold
            The cut at this score or, if that would divide a bin, at the nearer end of the bin.
        """
        asked = {"signal_efficiency": signal_efficiency, "background_efficiency": background_efficiency}
        given = [(name, value) for name, value in (asked | {"threshold": threshold}).items() if value is not None]
        if len(given) != 1:
            raise DataError("Give one of signal_efficiency, background_efficiency and threshold.")
        name, value = given[0]
        targets = np.array([value], dtype=np.float64)
        if name == "threshold":
            if isnan(value):
                raise DataError("The threshold is NaN.")
            cuts, moved = self.bins.nearest_cuts(self.sign * targets)
            point = self._point(self.cuts(cuts), float(self.sign * moved[0] + 0.0))
            return replace(point, short_threshold=point.threshold)
        if not 0 <= value <= 1:
            raise DataError(f"{name} is a fraction between 0 and 1, not {value}.")
        if name == "signal_efficiency":
            place = self.cuts(self.signal.tightest_reaching(targets), "signal_efficiency")
        else:
            cuts = np.minimum(self.background.loosest_within(targets), self.bins.real)
            place = self.cuts(cuts, "background_efficiency")
        cut = int(place.cuts[0])
        # A cut that nothing passes meets any background efficiency, and is no working point.
        empty = self.signal.passing.squares[cut] == 0 and self.background.passing.squares[cut] == 0
        return self._point(replace(place, targets=targets), nan if empty else float(self.thresholds[cut]))

    def follow(self, point: WorkingPoint) -> WorkingPoint:
        """Return the cut of another scan on the same bins, such as that against all backgrounds, for these classes."""
        place = point.place
        held = place.anchor or (place.signal if place.fixed == "signal_efficiency" else place.background)
        own = self.signal if place.fixed == "signal_efficiency" else self.background
        anchor = None if held is own else held
        own_place = replace(place, signal=self.signal, background=self.background, anchor=anchor)
        return replace(self._point(own_place, point.threshold), short_threshold=point.short_threshold)

    def _point(self, place: Cuts, threshold: float) -> WorkingPoint:
        cut, short = int(place.cuts[0]), threshold
        if not isnan(threshold) and 0 < cut < self.bins.real:
            short = self.sign * shortest_between(self.bins.highest[cut], self.sign * threshold) + 0.0
        cells = {name: nan if isnan(threshold) else float(cell[0]) for name, cell in vars(place.matrix).items()}
        return WorkingPoint(threshold=threshold, short_threshold=float(short), place=place, **cells)

    @cached_property
    def guarded(self) -> Booleans:
        """Where a cut is real and at least 25 effective background entries pass it."""
        return is_guarded(self.background.passing.effective) & ~np.isnan(self.thresholds)

    def figure_of_merit(self, name: str = "asimov", *, background_uncertainty: float = 0.0) -> Floats:
        """Return a figure of merit at every cut. See `best_cut`."""
        matrix = ConfusionMatrix(tp=self.tp, fp=self.fp, fn=self.fn, tn=self.tn)
        return Merit(name, background_uncertainty)(matrix, self.background.passing.squares)

    def best_cut(self, figure_of_merit: str = "asimov", *, background_uncertainty: float = 0.0) -> BestCut:
        """Return the best of the cuts that at least 25 effective background entries pass.

        Parameters
        ----------
        figure_of_merit
            ``asimov``, ``s_over_sqrt_b``, ``s_over_sqrt_s_plus_b``, ``punzi``, ``significance_improvement``, ``f1``
            or ``mcc``. All but ``significance_improvement`` take the weights for expected yields.
        background_uncertainty
            The relative systematic uncertainty δ of the passing background b. If given, b has the variance
            (δb)² + Σw².

        Returns
        -------
        BestCut
            With a NaN threshold if no cut has that much background.
        """
        merit = Merit(figure_of_merit, background_uncertainty)
        values = self.figure_of_merit(figure_of_merit, background_uncertainty=background_uncertainty)
        allowed = self.guarded & ~np.isnan(values)
        cut = int(np.argmax(np.where(allowed, values, -np.inf)))
        place = self.cuts(np.array([cut]))
        if not allowed.any():
            return BestCut(**vars(self._point(place, nan)), merit=Estimate(nan), at_guard=False)
        squares = self.background.passing.squares[place.cuts]
        if figure_of_merit == "significance_improvement":
            low, high = place.interval(figure_of_merit, ONE_SIGMA)
        else:
            low, high = place.propagated(lambda matrix: merit(matrix, squares), ONE_SIGMA, (-np.inf, np.inf))
        # A figure of merit that still rises at the guard peaks, by its noise, a few entries before it.
        near = self.background.passing.effective[cut] < 1.5 * GUARD
        blocked = not allowed[cut - 1] and self.tp[cut - 1] > 0 and not values[cut - 1] <= values[cut]
        point = self._point(place, float(self.thresholds[cut]))
        estimate = Estimate(float(values[cut]), float(low[0]), float(high[0]))
        return BestCut(**vars(point), merit=estimate, at_guard=bool(near or blocked))

    @cached_property
    def max_significance_improvement(self) -> BestCut:
        """The cut with the highest ε_s/√ε_b, among those that at least 25 effective background entries pass."""
        return self.best_cut("significance_improvement")

    def categories(self, count: int, *, background_uncertainty: float = 0.0) -> Categories:
        """Divide the score into the `count` ranges with the highest combined Asimov significance.

        Each keeps at least 25 effective background entries. The uncertainty is as in `best_cut`, and independent
        between categories.
        """
        if count < 1:
            raise DataError(f"The number of categories is at least 1, not {count}.")
        merit = Merit("asimov", background_uncertainty)
        bounds = best_categories(self.signal, self.background, self.bins.real, count, merit)
        if bounds is None:
            raise DataError(
                f"The score cannot be divided into {count} categories of {GUARD} effective background entries."
            )
        rising = slice(None, None, -int(self.sign))
        signal, background = (tails.counts.merged(bounds)[rising] for tails in (self.signal, self.background))
        variances = merit.variance(background.weights, background.squares) + np.zeros(count)
        each = asimov(np.maximum(signal.weights, 0), background.weights, variances)
        edges = self.thresholds[bounds[1:-1]][rising]
        short = [
            self._point(self.cuts(bounds[[at]]), self.thresholds[bounds[at]]).short_threshold for at in range(1, count)
        ]
        return Categories(
            edges, np.array(short)[rising], float(np.hypot.reduce(each)), each, signal, background, variances, bounds
        )
