"""The search for events where few or none are predicted, which a χ² would merge away.

Each sparse range of 1, 2, 4, ... bins is tested alone, and so are the underflow, the overflow and NaN. Its prediction
gets one more entry of the heaviest sample, since an empty bin of simulation does not predict zero. For equal weights
this is the exact binomial test of two counts. The least chance is multiplied by the number of ranges, and by ten to add
few false alarms.
"""

from dataclasses import dataclass

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats, Integers
from heppr.metrics.confusion import divide
from heppr.metrics.curves import running_sum
from heppr.metrics.weighted_data import ScaledCounts, typical_weight, written

LEAST_EVENTS = 5
"""A prediction is sparse unless it is as precise as a count of this many. With fewer, χ² has no χ² distribution."""

_SHARE = 0.1
"""The search may raise this share of the false alarms that the χ² does."""
_NOTABLE = 0.05


@dataclass(frozen=True)
class Excess:
    """The data in the bins from `first` to `last`. The p-value allows for all the places that were searched."""

    first: int
    last: int
    observed: float
    expected: float
    p_value: float


def is_filled(expected: Floats | float, squares: Floats | float) -> Booleans:
    """Return whether a prediction with this Σw and Σw² is not sparse."""
    return np.logical_and(expected > 0, expected**2 >= LEAST_EVENTS * (expected + squares))


def at_least(count: Floats, mean: Floats, variance: Floats) -> Floats:
    """Return the chance of so many events or more, if their Poisson mean has a gamma distribution."""
    from scipy.special import betainc, gammainc

    with np.errstate(divide="ignore", invalid="ignore"):
        uncertain = betainc(count, mean**2 / variance, variance / (mean + variance))
    return np.where(count <= 0, 1.0, np.where(variance <= 1e-9 * mean, gammainc(count, mean), uncertain))


def largest_excess(
    *,
    observed: Counts,
    yields: Floats,
    squares: Floats,
    shifts: Floats,
    visible: Booleans,
    always: Booleans,
    unseen: float,
    widening: float,
) -> Excess | None:
    """Return the least likely excess in a sparse range of visible bins, or None if chance explains them all.

    Parameters
    ----------
    shifts
        The changes of the `yields`, by variation, side and bin.
    always
        The bins that are searched even if they are not sparse.
    unseen
        The weight of one more simulated entry, which each range gets: no entry does not mean a prediction of zero. For
        equal weights this is the exact binomial test of two counts.
    widening
        The number of entries that count as one, since they share an event.
    """
    starts, stops = _ranges(len(yields))

    def summed(values: Floats) -> Floats:
        cumulated = running_sum(values)
        return cumulated[..., stops] - cumulated[..., starts]

    typical = typical_weight(observed)
    is_sparse = ~is_filled(summed(yields) / (widening * typical), summed(squares) / (widening * typical**2))
    searched = (summed((~visible).astype(np.float64)) == 0) & (is_sparse | (always[starts] & (stops == starts + 1)))
    if not searched.any():
        return None
    starts, stops = starts[searched], stops[searched]
    data, variance = ScaledCounts.of(observed.map(summed), typical), np.maximum(summed(squares), 0)
    mean = np.maximum(summed(yields), np.sqrt(variance))
    entry = widening * np.fmax(divide(variance, mean), unseen)
    systematic = np.square(summed(shifts).max(axis=1, initial=0)).sum(axis=0)
    chances = at_least(*data.as_counts(mean + entry, widening * variance + entry**2 + systematic, widening))
    best = int(np.argmin(chances))
    p_value = float(chances[best]) * len(chances) / _SHARE
    if not p_value <= _NOTABLE:
        return None
    first, last = (starts[best] + np.flatnonzero(observed.squares[starts[best] : stops[best]])[[0, -1]]).tolist()
    return Excess(first, last, written(data.total[best]), float(yields[first : last + 1].sum()), p_value)


def _ranges(bins: int) -> tuple[Integers, Integers]:
    """Return where ranges of 1, 2, 4, ... bins start and stop. Those of one width overlap by half."""
    found = []
    for power in range((bins - 1).bit_length() + 1):
        width, step = 2**power, max(2**power // 2, 1)
        found += [(start, min(start + width, bins)) for start in range(0, max(bins - width, 0) + step, step)]
    starts, stops = np.array(list(dict.fromkeys(found))).T
    return starts, stops
