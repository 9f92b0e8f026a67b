"""The outcome of one cut: a working point, the best cut, and categories."""

from dataclasses import dataclass, field
from math import isnan, nan

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats, Integers
from heppr.metrics.confusion import ConfusionMatrix, CutMetrics
from heppr.metrics.cuts import Cuts
from heppr.metrics.intervals import ONE_SIGMA, Estimate
from heppr.metrics.significance import is_guarded


@dataclass(frozen=True, kw_only=True)
class WorkingPoint(CutMetrics[float]):
    """A real cut, with every metric of `ConfusionMatrix` as a float.

    Attributes
    ----------
    threshold
        Applied to the entries in float64, it gives exactly these numbers. If no cut reaches the target, it and they
        are NaN.
    short_threshold
        The number with the fewest digits that is known to select the same entries.
    """

    threshold: float
    tp: float
    fp: float
    fn: float
    tn: float
    short_threshold: float = field(repr=False)
    place: Cuts = field(repr=False, compare=False)

    @property
    def exists(self) -> bool:
        """Whether a cut reaches the target."""
        return not isnan(self.threshold)

    @property
    def cut(self) -> int:
        """The position in the scan's arrays."""
        return int(self.place.cuts[0])

    @property
    def confusion_matrix(self) -> ConfusionMatrix[float]:
        """The four cells alone."""
        return ConfusionMatrix(tp=self.tp, fp=self.fp, fn=self.fn, tn=self.tn)

    @property
    def effective_background(self) -> float:
        """The effective number of background entries that pass."""
        return float(self.place.background.passing.effective[self.cut]) if self.exists else nan

    @property
    def low_statistics(self) -> bool:
        """Whether fewer than 25 effective background entries pass."""
        return self.exists and not is_guarded(np.array(self.effective_background))

    def interval(self, name: str, level: float = ONE_SIGMA, *, beta: float = 1.0) -> tuple[float, float]:
        """Return the bounds of a metric's confidence interval.

        At a target efficiency they include the threshold's own fluctuation. Where no background passes, the upper
        bound of 1/ε_b is infinite, and the lower one is a one-sided limit at (1 + level)/2.
        """
        low, high = self.place.interval(name, level, beta)
        return (float(low[0]), float(high[0])) if self.exists else (nan, nan)

    def estimate(self, name: str, *, beta: float = 1.0) -> Estimate:
        """Return a metric with its 68.27% interval. One that has only a lower limit has no value."""
        return self.place.band(name, beta)[0] if self.exists else Estimate(nan)


@dataclass(frozen=True, kw_only=True)
class BestCut(WorkingPoint):
    """The cut with the highest figure of merit among those that 25 effective background entries pass.

    Attributes
    ----------
    merit
        The figure of merit with its interval, which does not allow for its having been chosen as the highest.
    at_guard
        Whether that requirement is what stops the cut from being tighter.
    """

    merit: Estimate
    at_guard: bool

    @property
    def figure_of_merit(self) -> float:
        """The value of the figure of merit."""
        return self.merit.value


@dataclass(frozen=True)
class Categories:
    """Ranges of the score, with their combined Asimov significance. Arrays run from low to high score.

    Attributes
    ----------
    edges
        The thresholds between the categories. An entry at one belongs to the more signal-like side.
    short_edges
        The numbers with the fewest digits that divide the entries alike.
    variances
        What the significance takes for the variance of each background.
    bounds
        The cuts of the scan that bound the categories, from the most signal-like, for `Counts.merged`.
    """

    edges: Floats
    short_edges: Floats = field(repr=False)
    significance: float
    significances: Floats
    signal: Counts = field(repr=False)
    background: Counts = field(repr=False)
    variances: Floats = field(repr=False)
    bounds: Integers = field(repr=False)


def shortest_between(above: float, at_most: float) -> float:
    """Return the decimal with the fewest digits that is above one number and at most another.

    Examples
    --------
    >>> shortest_between(0.52718, 0.53419)
    0.53
    """
    if not np.isfinite([above, at_most]).all():
        return at_most
    for digits in range(1, 17):
        for number in (at_most, above / 2 + at_most / 2):
            if above < (rounded := float(f"{number:.{digits}g}")) <= at_most:
                return rounded
    return at_most
