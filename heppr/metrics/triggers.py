"""A trigger's rate, and the points of its turn-on curve."""

from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats, Integers
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, ratio_interval
from heppr.metrics.tails import Tails


def rate_band(background: Tails, before_cuts: Counts, cuts: Integers) -> Band:
    """Return the rate that passes some cuts. The weights are rates, and their sum `before_cuts` is known exactly.

    The interval is that of the share of all entries that passes, so those that earlier cuts removed count as failing.
    """
    whole, (passing, failing) = float(before_cuts.weights), background.sides(cuts)
    removed_squares = max(float(before_cuts.squares) - background.passing.squares[-1], 0)
    removed = whole - background.total
    if abs(removed) > 1e-9 * whole:
        failing = replace(failing, weight=failing.weight + removed, squares=failing.squares + removed_squares)
    low, high = ratio_interval(passing, failing, ONE_SIGMA)
    return Band(passing.weight, whole * low, whole * high)


@dataclass(frozen=True)
class TurnOn:
    """Where the efficiency first reaches 50% and 95%, on straight lines between the centres of the bins.

    A point has no value if the first bin is already there, or if no bin gets there. The latter gives a lower limit.
    """

    half: Estimate
    ninety_five: Estimate


def turn_on_of(edges: Floats, efficiency: Band) -> TurnOn:
    """Read the points off an efficiency in bins, and their intervals off the ends of its own. Empty bins are skipped.

    Examples
    --------
    >>> values = np.array([0.0, 0.25, 0.75, 1.0])
    >>> turn_on_of(np.array([0, 10, 20, 30, 40]), Band(values, values - 0.125, values + 0.125)).half
    Estimate(value=20.0, low=17.5, high=22.5)
    """
    known = np.isfinite(efficiency.value)
    centres, band = ((edges[:-1] + edges[1:]) / 2)[known], efficiency.map(lambda values: values[known])
    return TurnOn(_point(centres, band, 0.5), _point(centres, band, 0.95))


def _point(centres: Floats, band: Band, level: float) -> Estimate:
    value, low, high = (_first_reaching(centres, curve, level) for curve in (band.value, band.high, band.low))
    if not len(centres) or value == -inf:
        return Estimate(nan)
    if value == inf:
        return Estimate(nan, min(low, float(centres[-1])), inf) if low > -inf else Estimate(nan)
    # Negative weights can take an efficiency outside its own interval.
    return Estimate(value, min(low, value), max(high, value))


def _first_reaching(centres: Floats, curve: Floats, level: float) -> float:
    """Return where a curve first reaches a level: -inf if it starts there, and inf if it never gets there."""
    reaching = np.flatnonzero(curve >= level)
    if not len(reaching):
        return inf
    if reaching[0] == 0:
        return -inf
    pair = slice(reaching[0] - 1, reaching[0] + 1)
    return float(np.interp(level, curve[pair], centres[pair]))
