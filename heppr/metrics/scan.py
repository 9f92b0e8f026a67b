"""Every cut on one discriminant."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import nan
from typing import Any, Literal, cast, overload

import numpy as np
from numpy.typing import ArrayLike

from heppr.binning import foreign
from heppr.binning.counts import Bins
from heppr.binning.exact import count_exactly
from heppr.columns import Booleans, Floats, Integers, is_integer
from heppr.errors import DataError, HepprWarning, explaining_calls
from heppr.metrics import area_errors, curves
from heppr.metrics.arrays import as_floats, as_weights
from heppr.metrics.best_cut import chosen_merit, find_best, merit_band
from heppr.metrics.categories import Categories, best_bounds, combined_significance
from heppr.metrics.confusion import ConfusionMatrix, CutMetrics
from heppr.metrics.cuts import Cuts, Fixed
from heppr.metrics.few_events import median_significance
from heppr.metrics.intervals import (
    ONE_SIGMA,
    Band,
    Estimate,
    Interval,
    logit_interval,
    two_sided_p_value,
    wilson_interval,
)
from heppr.metrics.names import CURVE_METRICS, CUT_METRICS, find_metric
from heppr.metrics.points import BestCut, WorkingPoint, WorkingPoints, shortest_between
from heppr.metrics.significance import GUARD, Merit, clustering_of, is_guarded
from heppr.metrics.tails import FEW, Tails, allowance
from heppr.remember import cached, cached_property

_FEW_CUTS = 25
_WAYS = ("signal_efficiency", "background_efficiency", "threshold")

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

    def __init__(self, bins: Bins, *, signal: Tails, background: Tails | None, signal_is: str = "high") -> None:
        self.bins = bins
        self.sign = sign_of(signal_is)
        self.signal_is: SignalIs = "high" if self.sign > 0 else "low"
        self.has_background = background is not None
        self.signal, self.background = signal, background or Tails(signal.counts.map(np.zeros_like))
        for role, tails in (("signal", signal), ("background", background)):
            if tails is not None and not tails.total > 0:
                raise DataError(f"The {role}'s weights sum to {tails.total:g}, and efficiencies need a positive sum.")
        if not bins.real:
            raise DataError("The score is NaN for every entry.")

    @classmethod
    @explaining_calls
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
            warnings.warn(f"{count} scores are NaN. They fail every cut.", HepprWarning, stacklevel=3)
        return scan

    @classmethod
    @explaining_calls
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
        area = f", AUC {self.auc:.5f}" if self.has_background else ""
        return f"<CutScan of {len(self.bins) + 1} cuts{area}>"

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
        if not self.has_background:
            raise DataError("This job has no background, so it has efficiencies but no AUC.")
        return curves.auc(self.signal.counts.weights, self.background.counts.weights, self.tp[1:])

    @cached_property
    def precision_areas(self) -> curves.PrecisionAreas:
        """Both areas under the precision-recall curve, which share their arithmetic."""
        return curves.precision_areas(self.signal.counts.weights, self.signal.floored, self.background.floored)

    @property
    def average_precision(self) -> float:
        """The purity at each cut, averaged over the signal."""
        return self.precision_areas.average_precision

    @property
    def auc_pr(self) -> float:
        """The area under the precision-recall curve, with TP and FP linear between the cuts."""
        return self.precision_areas.auc_pr

    @cached_property
    def mixed(self) -> Booleans:
        """Where a bin may hold entries with different scores."""
        signal, background = self.signal.counts.entries, self.background.counts.entries
        return self.bins.mixed if signal is None or background is None else self.bins.mixed & (signal + background > 1)

    @property
    def misordered(self) -> Floats:
        """How far each bin can move the AUC from its entry-by-entry value."""
        pairs = self.signal.counts.absolute * self.background.counts.absolute * self.bins.mixed
        return pairs / (2 * self.signal.total * self.background.total)

    @cached_property
    def binning_error(self) -> float:
        """A bound on the difference between `auc` and the entry-by-entry AUC."""
        pairs = curves.dot(self.signal.counts.absolute * self.bins.mixed, self.background.counts.absolute)
        return float(pairs / (2 * self.signal.total * self.background.total))

    @cached_property
    def auc_sigma(self) -> float:
        """DeLong's standard deviation of the AUC."""
        return area_errors.auc_sigma(self.signal, self.background)

    @property
    def _fewest(self) -> float:
        """The effective entries of the smaller class, which are 0 if the variances are not known."""
        return min(self.signal.effective, self.background.effective)

    @cached_property
    def is_discrete(self) -> bool:
        """Whether the score has so few values that its curves are points, with no cuts on the lines between."""
        signal, background = self.signal.counts, self.background.counts
        if signal.weights[self.signal.steps].sum() > 0.9 * self.signal.total:
            return True
        return bool(np.count_nonzero((signal.squares != 0) | (background.squares != 0)) < _FEW_CUTS)

    @property
    def auc_p_value(self) -> float:
        """The two-sided p-value of the hypothesis that the AUC is 0.5."""
        # A variance from a few dozen entries is itself uncertain, while that of fewer is no estimate but a floor.
        degrees = self._fewest - 1 if FEW <= self._fewest < 100 else None
        return two_sided_p_value(round(self.auc - 0.5, 14), round(self.auc_sigma, 14), degrees)

    def partial_auc(self, low: float, high: float) -> Estimate:
        """Return the mean signal efficiency over a range of background efficiency, with its interval."""
        if not 0 <= low < high <= 1:
            raise DataError(f"A range of background efficiency rises within [0, 1], unlike [{low}, {high}].")
        value = curves.partial_auc(self.signal.counts.weights, self.background.counts.weights, low, high)
        sigma = area_errors.partial_auc_sigma(self.signal, self.background, low, high) * allowance(self._fewest)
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

        For a band against an efficiency, name that efficiency as `fixed`. That adds the threshold's fluctuation to the
        other efficiency, the purity and the significance improvement.
        """
        metric = find_metric(name, CUT_METRICS + CURVE_METRICS)
        if metric in CUT_METRICS:
            return self.cuts(np.arange(len(self.bins) + 1), fixed).interval(name, level, beta)
        if name == "auc" and 0 < self._fewest < FEW:
            return wilson_interval(self.auc, self._fewest, level)
        if name == "auc":
            sigma = self.auc_sigma
        else:
            of_average_precision, of_area = self._precision_sigmas.tolist()
            sigma = of_area if name == "auc_pr" else of_average_precision
        return logit_interval(getattr(self, name), sigma * allowance(self._fewest), level)

    @cached_property
    def _precision_sigmas(self) -> Floats:
        return area_errors.precision_area_sigmas(self.signal, self.background)

    @cached
    def estimate(self, name: str) -> Estimate:
        """Return `auc`, `average_precision` or `auc_pr` with its 68.27% interval."""
        return Estimate(getattr(self, find_metric(name, CURVE_METRICS).name), *self.interval(name))

    def cuts(self, positions: Integers, fixed: Fixed = "threshold") -> Cuts:
        """Return some of the cuts, whose `matrix` and `interval` cost only what their number does."""
        return Cuts(self.signal, self.background, positions, fixed)

    @overload
    def at(
        self,
        *,
        signal_efficiency: float | None = ...,
        background_efficiency: float | None = ...,
        threshold: float | None = ...,
    ) -> WorkingPoint: ...
    @overload
    def at(
        self,
        *,
        signal_efficiency: Sequence[float] | Floats | None = ...,
        background_efficiency: Sequence[float] | Floats | None = ...,
        threshold: Sequence[float] | Floats | None = ...,
    ) -> WorkingPoints: ...
    def at(
        self, *unnamed: Any, signal_efficiency: Any = None, background_efficiency: Any = None, threshold: Any = None
    ) -> WorkingPoint | WorkingPoints:
        """Return one real cut or, for a list or an array, several with every metric as an array.

        Parameters
        ----------
        signal_efficiency
            The tightest cut that reaches this.
        background_efficiency
            The loosest cut that does not exceed this.
        threshold
            The cut at this score or, if that would divide a bin, at the nearer end of the bin.
        """
        if unnamed:
            raise DataError(f"Say what the number is: {', '.join(_WAYS[:2])} or threshold, as in at(threshold=0.7).")
        way, value = _one_way(dict(zip(_WAYS, (signal_efficiency, background_efficiency, threshold), strict=True)))
        if np.isscalar(value) or getattr(value, "ndim", None) == 0:
            return self._at(way, as_floats([value], way))[0]
        return self._at(way, as_floats(value, way))

    def points_at(self, requests: Sequence[Mapping[str, float | None]]) -> list[WorkingPoint]:
        """Return a point for each set of keywords of `at`. They share the arithmetic of their intervals."""
        asked = [_one_way(request) for request in requests]
        found = {
            way: iter(self._at(way, as_floats([value for own, value in asked if own == way], way)))
            for way in {way for way, _ in asked}
        }
        return [next(found[way]) for way, _ in asked]

    def _at(self, way: Fixed, targets: Floats) -> WorkingPoints:
        if way == "threshold":
            if np.isnan(targets).any():
                raise DataError("The threshold is NaN.")
            cuts, moved = self.bins.nearest_cuts(self.sign * targets)
            used, short = self.sign * moved + 0.0, self.short_thresholds(cuts)
            # A threshold that is used as it was given keeps its digits.
            return self._points(self.cuts(cuts), used, np.where((used == targets) | ~np.isfinite(short), used, short))
        if len(outside := targets[~((targets >= 0) & (targets <= 1))]):
            raise DataError(f"{way} is a fraction between 0 and 1, not {outside[0]:g}.")
        if way == "signal_efficiency":
            cuts = self.signal.tightest_reaching(targets)
        else:
            cuts = np.minimum(self.background.loosest_within(targets), self.bins.real)
        # A cut that nothing passes meets any background efficiency, and is no working point.
        empty = (self.signal.passing.squares[cuts] == 0) & (self.background.passing.squares[cuts] == 0)
        thresholds = np.where(empty, nan, self._thresholds_at(cuts))
        return self._points(Cuts(self.signal, self.background, cuts, way, targets), thresholds)

    def follow(self, point: WorkingPoint) -> WorkingPoint:
        """Return the cut of another scan on the same bins, such as that against all backgrounds, for these classes."""
        return self.follow_all([point])[0]

    def follow_all(self, points: Sequence[WorkingPoint]) -> list[WorkingPoint]:
        """`follow` several points. Those that shared the arithmetic of their intervals do so here too."""
        places = {}
        for place in {point.place for point in points}:
            own = self.signal if place.fixed == "signal_efficiency" else self.background
            anchor = None if place.held is own else place.held
            places[place] = replace(place, signal=self.signal, background=self.background, anchor=anchor)
        followed = []
        for point in points:
            place = places[point.place]
            cells = {name: float(cell[point.row]) if point.exists else nan for name, cell in vars(place.matrix).items()}
            thresholds = {"threshold": point.threshold, "short_threshold": point.short_threshold}
            followed.append(WorkingPoint(**thresholds, **cells, source=place, row=point.row))
        return followed

    def _thresholds_at(self, cuts: Integers) -> Floats:
        return self.sign * self.bins.thresholds[cuts] + 0.0

    def short_thresholds(self, cuts: Integers) -> Floats:
        """Return the thresholds of some cuts, with the fewest digits that select the same entries."""
        return self._shortened(cuts, self._thresholds_at(cuts))

    def _shortened(self, cuts: Integers, thresholds: Floats) -> Floats:
        short, real = thresholds.copy(), self.bins.real
        for row, (cut, threshold) in enumerate(zip(cuts.tolist(), thresholds.tolist(), strict=True)):
            if 0 < cut < real:
                short[row] = self.sign * shortest_between(float(self.bins.highest[cut]), self.sign * threshold) + 0.0
        return short

    def _points(self, place: Cuts, thresholds: Floats, short: Floats | None = None) -> WorkingPoints:
        short = self._shortened(place.cuts, thresholds) if short is None else short
        is_missing = np.isnan(thresholds)
        cells = {name: np.where(is_missing, nan, cell) for name, cell in vars(place.matrix).items()}
        return WorkingPoints(threshold=thresholds, short_threshold=short, place=place, **cells)

    @property
    def guarded(self) -> Booleans:
        """Where a cut is real and at least 25 effective background entries pass it."""
        return self.guarded_for(GUARD)

    def guarded_for(self, min_entries: float) -> Booleans:
        """Return where a cut is real and at least so many effective background entries pass it."""
        return is_guarded(self.background.passing.effective, min_entries) & ~np.isnan(self.bins.thresholds)

    def figure_of_merit(
        self,
        name: str = "asimov",
        *,
        background_uncertainty: float = 0.0,
        simulation_uncertainty: bool | None = None,
        min_entries: float | None = None,
        sigma: float = 3,
    ) -> Floats:
        """Return a figure of merit at every cut; with `min_entries`, NaN where fewer pass. See `best_cut`."""
        merit = Merit(name, background_uncertainty, simulation_uncertainty, min_entries or 0, sigma)
        matrix = ConfusionMatrix(tp=self.tp, fp=self.fp, fn=self.fn, tn=self.tn)
        values = merit(matrix, self.background.passing.variance, clustering_of(self.background, self.fp))
        return values if min_entries is None else np.where(self.guarded_for(min_entries), values, nan)

    def merit_band(self, merit: Merit, cuts: Integers) -> Band:
        """Return a figure of merit with its 68.27% interval at some cuts, however few background entries pass."""
        return merit_band(self.cuts(cuts).sums, self.background, merit)

    def best_cut(
        self,
        figure_of_merit: str = "asimov",
        *,
        background_uncertainty: float = 0.0,
        simulation_uncertainty: bool | None = None,
        min_entries: float = GUARD,
        sigma: float = 3,
    ) -> BestCut:
        """Return the best of the cuts that enough background entries pass.

        Parameters
        ----------
        figure_of_merit
            ``asimov``, ``expected_limit``, ``s_over_sqrt_b``, ``s_over_sqrt_s_plus_b``, ``punzi``,
            ``significance_improvement``, ``f1`` or ``mcc``. All but ``significance_improvement`` take the weights for
            expected yields. The first two are summed over Poisson counts where under 100 background events pass.
        background_uncertainty
            The relative uncertainty of one factor on all background.
        simulation_uncertainty
            Whether the background's Σw² counts as an uncertainty. By default it does for the first two.
        min_entries
            The effective background entries that must pass.
        sigma
            The significance that ``punzi`` aims at.

        Returns
        -------
        BestCut
            With a NaN threshold if no cut has that much background.
        """
        merit = Merit(figure_of_merit, background_uncertainty, simulation_uncertainty, min_entries, sigma)
        return self.best_cut_for(merit)

    @cached
    def best_cut_for(self, merit: Merit) -> BestCut:
        """Return the `best_cut` with these settings."""
        found = find_best(self.signal, self.background, merit, range(1, self.bins.real + 1))
        if found is None or self._improves_nothing(found[0], merit):
            point = self._points(self.cuts(np.array([0])), np.array([nan]))[0]
            return BestCut(**vars(point), merit=Estimate(nan), at_guard=False)
        cut, at_guard = found
        place = self.cuts(np.array([cut]))
        point = self._points(place, self._thresholds_at(place.cuts))[0]
        estimate = chosen_merit(place.sums, self.background, merit)
        return BestCut(**vars(point), merit=estimate, at_guard=at_guard)

    def _improves_nothing(self, cut: int, merit: Merit) -> bool:
        """Whether a cut that passes all background won only because all that reject some keep too few entries."""
        if merit.name != "significance_improvement":
            return False
        failing = self.background.failing.squares[::-1]
        return not failing[cut] and not (self.guarded_for(merit.min_entries) & (failing > 0)).any()

    @property
    def max_significance_improvement(self) -> BestCut:
        """The cut with the highest ε_s/√ε_b, among those that at least 25 effective background entries pass."""
        return self.max_significance_improvement_for(GUARD)

    def max_significance_improvement_for(self, min_entries: float) -> BestCut:
        """Return the cut with the highest ε_s/√ε_b, among those that so many effective background entries pass."""
        return self.best_cut_for(Merit("significance_improvement", min_entries=min_entries))

    def categories(
        self,
        count: int,
        *,
        background_uncertainty: float = 0.0,
        simulation_uncertainty: bool | None = None,
        min_entries: float = GUARD,
        sigma: float = 3,
    ) -> Categories:
        """Divide the score into the `count` ranges with the highest combined significance.

        The keywords are as in `best_cut`. Each range has `min_entries`, and `background_uncertainty` is common to all.
        """
        merit = Merit("asimov", background_uncertainty, simulation_uncertainty, min_entries, sigma)
        return self.categories_for(count, merit)

    def categories_for(self, count: int, merit: Merit) -> Categories:
        """Return the `categories` with the uncertainties and `min_entries` of a merit, whichever figure it names."""
        if not is_integer(count) or count < 1:
            raise DataError(f"The number of categories is a whole number of at least 1, not {count!r}.")
        merit = Merit("asimov", merit.background_uncertainty, merit.simulation_uncertainty, merit.min_entries)
        bounds = best_bounds(self.signal, self.background, self.bins.real, count, merit)
        if bounds is None:
            guard = f"{merit.min_entries:g} effective background entries"
            raise DataError(f"The score cannot be divided into {count} categories of {guard}.")
        return self.categories_at(bounds, merit)

    def categories_at(self, bounds: Integers, merit: Merit) -> Categories:
        """Return the categories between some rising cuts, the first and the last included."""
        uncertainty, rising = merit.background_uncertainty, slice(None, None, -int(self.sign))
        signal, background = (tails.counts.merged(bounds)[rising] for tails in (self.signal, self.background))
        s, b = np.maximum(signal.weights, 0), background.weights
        variances = self.background.passing.variance_of(b, background.squares)
        if not merit.includes_simulation:
            variances = np.zeros_like(variances)
        edges = self._thresholds_at(bounds[1:-1])
        clustering = clustering_of(self.background, b)
        counts = s / clustering, b / clustering, variances / clustering**2
        return Categories(
            edges=edges[rising],
            short_edges=self._shortened(bounds[1:-1], edges)[rising],
            significance=combined_significance(*counts, uncertainty),
            significances=median_significance(*counts, uncertainty),
            known_background=combined_significance(*counts[:2], 0 * b),
            signal=signal,
            background=background,
            simulation_variances=variances,
            variances=variances + (uncertainty * b) ** 2,
            bounds=bounds,
        )


def _one_way(request: Mapping[str, Any]) -> tuple[Fixed, Any]:
    """Return the one keyword that says where to cut, and its value."""
    given = [(way, value) for way, value in request.items() if value is not None]
    if len(given) != 1 or given[0][0] not in _WAYS:
        raise DataError("Give one of signal_efficiency, background_efficiency and threshold.")
    return cast(Fixed, given[0][0]), given[0][1]
