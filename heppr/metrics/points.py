"""The outcome of a cut: a working point, several of them, and the best cut."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from html import escape
from math import isfinite, isnan, nan
from typing import Self

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.errors import DataError
from heppr.metrics.categories import Categories as Categories
from heppr.metrics.confusion import ConfusionMatrix, CutMetrics
from heppr.metrics.cut_sums import AT_TARGET, CutSums
from heppr.metrics.cuts import Cuts
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, Interval
from heppr.metrics.names import METRICS
from heppr.metrics.significance import GUARD, Merit, is_guarded

_SHOWN = ("signal_efficiency", "background_efficiency", "inverse_background_efficiency", "purity")
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class WorkingPoint(CutMetrics[float]):
    """A real cut, with every metric of `ConfusionMatrix` as a float.

    Attributes
    ----------
    threshold
        Applied to the entries in float64, it gives exactly these numbers. If no cut reaches the target, it and they
        are NaN.
    short_threshold
        The number with the fewest digits that is known to select the same entries, of float32 scores in float32 too.
    """

    threshold: float
    tp: float
    fp: float
    fn: float
    tn: float
    short_threshold: float
    source: Cuts | CutSums
    """The cuts whose intervals are worked out together. This point is the one at `row`."""
    row: int = 0

    @property
    def _numbers(self) -> tuple[float, ...]:
        return self.threshold, self.tp, self.fp, self.fn, self.tn, self.short_threshold

    def __eq__(self, other: object) -> bool:
        """Points are equal if their cuts and cells are, wherever they come from."""
        return self._numbers == other._numbers if isinstance(other, WorkingPoint) else NotImplemented

    def __hash__(self) -> int:
        return hash(self._numbers)

    def __repr__(self) -> str:
        if not self.exists:
            return f"<{type(self).__name__}: no such cut>"
        efficiencies = f"ε_s {self.signal_efficiency:.4g}"
        if self._has_background:
            efficiencies += f", ε_b {self.background_efficiency:.4g}"
        return f"<{type(self).__name__} at {self.short_threshold}: {efficiencies}>"

    def _repr_html_(self) -> str:
        if not self.exists:
            return f"<p>{escape(repr(self))}</p>"
        rows = [f"<tr><th>Threshold</th><td>{self.short_threshold}</td><td></td></tr>"]
        for name in _SHOWN if self._has_background else _SHOWN[:1]:
            found, metric = self.estimate(name), METRICS[name]
            value = "–" if isnan(found.value) else f"{found.value:.4g}"
            bounds = f"{found.low:.4g} to {found.high:.4g}" if isfinite(found.high) else f"above {found.low:.4g}"
            bounds = "" if isnan(found.low) else bounds
            rows.append(f"<tr><th>{metric.title} {metric.symbol}</th><td>{value}</td><td>{bounds}</td></tr>")
        return f"<table><tr><th></th><th>Value</th><th>68% interval</th></tr>{''.join(rows)}</table>"

    @property
    def place(self) -> Cuts:
        """Its `source`, which still holds the scan's signal and background."""
        if not isinstance(self.source, Cuts):
            raise DataError("This working point is detached from its scan. Ask the scan for it again.")
        return self.source

    @property
    def _sums(self) -> CutSums:
        return self.source.sums if isinstance(self.source, Cuts) else self.source

    @property
    def _has_background(self) -> bool:
        return self._sums.background.total > 0

    def detached(self) -> Self:
        """Return an equal point with the same intervals, which does not keep its scan's arrays in memory."""
        return replace(self, source=self._sums)

    @property
    def exists(self) -> bool:
        """Whether a cut reaches the target."""
        return not isnan(self.threshold)

    @property
    def cut(self) -> int:
        """The position in the scan's arrays."""
        return int(self.source.cuts[self.row])

    @property
    def confusion_matrix(self) -> ConfusionMatrix[float]:
        """The four cells alone."""
        return ConfusionMatrix(tp=self.tp, fp=self.fp, fn=self.fn, tn=self.tn)

    @property
    def signal_yield(self) -> float:
        """The signal's weight that passes, which is `tp`. `interval` and `estimate` take this name too."""
        return self.tp

    @property
    def background_yield(self) -> float:
        """The background's weight that passes, which is `fp`. `interval` and `estimate` take this name too."""
        return self.fp

    @property
    def effective_background(self) -> float:
        """The effective number of background entries that pass, allowing for heavy samples and for shared events."""
        return float(self._sums.background.effective[self.row]) if self.exists else nan

    @property
    def background_variance(self) -> float:
        """The simulation's variance of the passing background, allowing for the same."""
        return float(self._sums.background.variance[self.row]) if self.exists else nan

    @property
    def low_statistics(self) -> bool:
        """Whether fewer than 25 effective background entries pass."""
        return self.exists and self._has_background and not is_guarded(np.array(self.effective_background))

    @property
    def limited_by_unseen(self) -> bool:
        """Whether a heavy background has so few entries here that it limits what is known of this cut."""
        unseen = self._sums.background.unseen
        return unseen > 0 and GUARD * unseen**2 > self.background_variance > 0

    @property
    def at_target(self) -> tuple[str, ...]:
        """The metrics whose intervals are widened to hold at exactly the target efficiency too."""
        return AT_TARGET[self.source.fixed]

    def interval(self, name: str, level: float = ONE_SIGMA, *, beta: float = 1.0) -> tuple[float, float]:
        """Return the bounds of a metric's confidence interval for this threshold.

        Those in `at_target` also include the threshold's own fluctuation. Where no background passes, the upper bound
        of 1/ε_b is infinite, and the lower one is a one-sided limit at (1 + level)/2.
        """
        low, high = self._sums.interval(name, level, beta)
        return (float(low[self.row]), float(high[self.row])) if self.exists else (nan, nan)

    def estimate(self, name: str, *, beta: float = 1.0) -> Estimate:
        """Return a metric with its 68.27% interval. One that has only a lower limit has no value."""
        return self._sums.band(name, beta)[self.row] if self.exists else Estimate(nan)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WorkingPoints(CutMetrics[Floats]):
    """Several real cuts, with every metric as an array. Indexing gives a `WorkingPoint`."""

    threshold: Floats
    tp: Floats
    fp: Floats
    fn: Floats
    tn: Floats
    short_threshold: Floats
    place: Cuts

    def __repr__(self) -> str:
        return f"<WorkingPoints at {np.array2string(self.short_threshold, threshold=8)}>"

    def __len__(self) -> int:
        return len(self.threshold)

    def __getitem__(self, row: int) -> WorkingPoint:
        names = ("threshold", "short_threshold", "tp", "fp", "fn", "tn")
        return WorkingPoint(**{name: float(getattr(self, name)[row]) for name in names}, source=self.place, row=row)

    def __iter__(self) -> Iterator[WorkingPoint]:
        return (self[row] for row in range(len(self)))

    @property
    def exists(self) -> Booleans:
        """Where a cut reaches the target."""
        return ~np.isnan(self.threshold)

    @property
    def signal_yield(self) -> Floats:
        """The signal's weight that passes, which is `tp`. `interval` and `estimate` take this name too."""
        return self.tp

    @property
    def background_yield(self) -> Floats:
        """The background's weight that passes, which is `fp`. `interval` and `estimate` take this name too."""
        return self.fp

    @property
    def effective_background(self) -> Floats:
        """The effective number of background entries that pass."""
        return np.where(self.exists, self.place.sums.background.effective, nan)

    @property
    def low_statistics(self) -> Booleans:
        """Where fewer than 25 effective background entries pass."""
        return self.exists & ~is_guarded(self.effective_background)

    def interval(self, name: str, level: float = ONE_SIGMA, *, beta: float = 1.0) -> Interval:
        """Return the lower and the upper bounds of a metric, as `WorkingPoint.interval` does."""
        low, high = np.where(self.exists, self.place.interval(name, level, beta), nan)
        return low, high

    def estimate(self, name: str, *, beta: float = 1.0) -> Band:
        """Return a metric with its 68.27% intervals."""
        return self.place.band(name, beta).only(self.exists)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class BestCut(WorkingPoint):
    """The cut with the best figure of merit among those that enough effective background entries pass.

    Attributes
    ----------
    merit
        The figure of merit with its interval.
    at_guard
        Whether that requirement is what stops the cut from being tighter.
    """

    merit: Estimate
    at_guard: bool

    @property
    def figure_of_merit(self) -> float:
        """The value of the figure of merit."""
        return self.merit.value

    @property
    def known_background(self) -> float:
        """The Asimov significance at this cut if its background were known exactly."""
        if not self.exists:
            return nan
        sums = self._sums
        return float(Merit()(sums.matrix, np.zeros(1), sums.background.passing_yield.widening)[self.row])

    @property
    def limited_by_unseen(self) -> bool:
        """Whether a heavy background has so few entries here that it stops the cut, or limits what is known of it."""
        is_heavy = 2 * self._sums.background.unseen * self.fp > self.background_variance
        return super().limited_by_unseen or (self.at_guard and is_heavy)


def shortest_between(above: float, at_most: float) -> float:
    """Return the decimal with the fewest digits that is above one number and at most another.

    It stays above when it is rounded to float32, as NumPy does to compare it with such scores, if any such number does.

    Examples
    --------
    >>> shortest_between(0.52718, 0.53419)
    0.53
    >>> shortest_between(float(np.float32(0.9999999)), float(np.float32(0.99999994)))
    0.99999994
    """
    if not (isfinite(above) and isfinite(at_most)):
        return at_most
    single = max(abs(above), abs(at_most)) < _LARGEST_FLOAT32 / 2 and float(np.float32(at_most)) > above
    for digits in range(1, 17):
        for number in (at_most, above / 2 + at_most / 2):
            rounded = float(f"{number:.{digits}g}")
            if above < rounded <= at_most and not (single and float(np.float32(rounded)) <= above):
                return rounded
    return at_most
