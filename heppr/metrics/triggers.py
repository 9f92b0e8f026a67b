"""A trigger's rate, and the points of its turn-on curve."""

from dataclasses import dataclass, replace
from math import inf, nan

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats, Integers
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, ratio_interval
from heppr.metrics.tails import Tails

_STEPS = 32


def rate_band(background: Tails, removed: Counts, cuts: Integers) -> Band:
    """Return the rate that passes some cuts. The weights are rates, and their sum before all cuts is known exactly.

    The interval is that of the share of all entries that passes, so those that earlier cuts `removed` count as failing.
    """
    whole, (passing, failing) = background.total + removed.weights, background.sides(cuts)
    failing = replace(failing, weight=failing.weight + removed.weights, squares=failing.squares + removed.squares)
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
    >>> turn_on_of(np.array([0, 10, 20, 30, 40]), Band(values, values - 0.125, values + 0.125)).half.value
    20.0
    """
    known = np.isfinite(efficiency.value)
    centres, band = ((edges[:-1] + edges[1:]) / 2)[known], efficiency.map(lambda values: values[known])
    if not known.any():
        return TurnOn(Estimate(nan), Estimate(nan))
    places, line = _joined(centres, band)
    return TurnOn(_point(places, line, 0.5), _point(places, line, 0.95))


def _joined(centres: Floats, band: Band) -> tuple[Floats, Band]:
    """Return places along the lines between the bins, and the band there. The errors of two bins are independent."""
    steps = np.arange((len(centres) - 1) * _STEPS + 1) / _STEPS
    before, after, along = np.floor(steps).astype(int), np.ceil(steps).astype(int), steps % 1
    places, value = ((1 - along) * values[before] + along * values[after] for values in (centres, band.value))
    # Negative weights can take an efficiency outside its own interval.
    errors = np.maximum([band.value - band.low, band.high - band.value], 0)
    down, up = np.hypot((1 - along) * errors[:, before], along * errors[:, after])
    return places, Band(value, value - down, value + up)


def _point(places: Floats, band: Band, level: float) -> Estimate:
    value, low, high = (_first_reaching(places, curve, level) for curve in (band.value, band.high, band.low))
    if value == -inf:
        return Estimate(nan)
    if value == inf:
        return Estimate(nan, min(low, float(places[-1])), inf) if low > -inf else Estimate(nan)
    return Estimate(value, low, high)


def _first_reaching(places: Floats, curve: Floats, level: float) -> float:
    """Return where a curve first reaches a level: -inf if it starts there, and inf if it never gets there."""
    reaching = np.flatnonzero(curve >= level)
    if not len(reaching):
        return inf
    if reaching[0] == 0:
        return -inf
    pair = slice(reaching[0] - 1, reaching[0] + 1)
    return float(np.interp(level, curve[pair], places[pair]))
