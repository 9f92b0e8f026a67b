"""By how much entries that share an event, such as its jets, widen the variances of a class.

A widening is an array of factors on variances that take the entries for independent: one for the efficiency at each of
`FRACTIONS`, one for the mean rank, which stands for the AUC, and one for the sum of all weights. None is below 1.
"""

from collections.abc import Sequence

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats, Integers

FRACTIONS = np.array([0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99, 0.997, 0.999])
LENGTH = len(FRACTIONS) + 2

_MEASURABLE = 50
"""With fewer entries on one side of a cut, its factor is mostly noise, and that of a less extreme cut is taken."""


def widening_of(scores: Floats, weights: Floats | None, events: Integers) -> Floats:
    """Measure the widening on some whole events of one sample. It is all ones if no event has two entries.

    Examples
    --------
    >>> twice = np.repeat(np.arange(500), 2)
    >>> np.allclose(widening_of(twice * 1.0, None, twice), 2, atol=0.01)
    True
    """
    distinct, event = np.unique(events, return_inverse=True)
    weights = np.ones(len(event)) if weights is None else np.asarray(weights, dtype=np.float64)
    if len(distinct) == len(event) or not weights.sum() > 0:
        return np.ones(LENGTH)

    def of_mean(values: Floats) -> float:
        return widening_of_mean(values, weights, event)

    # Negated, so that the most signal-like comes first and NaN last.
    _, rank, entries = np.unique(-scores, return_inverse=True, return_counts=True)
    shares = np.bincount(rank, np.abs(weights)) / np.abs(weights).sum()
    reached, passing = np.cumsum(shares), np.cumsum(entries)
    whole = _factor(weights, event)
    if len(shares) == 1:
        # One score for all shows nothing of how entries pass together.
        return np.append(np.ones(LENGTH - 1), max(whole, 1))
    if len(distinct) == 1:
        return np.full(LENGTH, max(whole, 1))
    cuts = np.unique(np.minimum(np.searchsorted(reached, FRACTIONS), len(shares) - 2))
    smaller = np.minimum(passing[cuts], len(event) - passing[cuts])
    cuts = cuts[smaller >= min(_MEASURABLE, smaller.max())]
    by_fraction = np.interp(FRACTIONS, reached[cuts], [of_mean((rank <= cut).astype(np.float64)) for cut in cuts])
    return np.maximum([*by_fraction, of_mean((reached - shares / 2)[rank]), whole], 1)


def _factor(terms: Floats, event: Integers) -> float:
    apart = np.square(terms).sum()
    return float(np.square(np.bincount(event, terms)).sum() / apart) if apart > 0 else 1.0


def widening_of_mean(values: Floats, weights: Floats, event: Integers) -> float:
    """Return the factor on the variance of a weighted mean. `event` numbers the events from 0, without gaps."""
    # Deviations from the events' own mean are too small by one event's worth, as in Bessel's correction.
    few = (1 - 1 / len(event)) / (1 - 1 / max(int(event.max()) + 1, 2))
    return max(few * _factor(weights * (values - np.average(values, weights=weights)), event), 1)


def combined(widenings: Sequence[Floats | None], totals: Sequence[Counts]) -> Floats | None:
    """Return the widening of a sum of samples, given each one's normalised sums. None is a sample without any."""
    squares = np.array([np.sum(total.squares) for total in totals])
    if all(widening is None or (widening == 1).all() for widening in widenings) or not squares.sum() > 0:
        return None
    ones = np.ones_like(next(own for own in widenings if own is not None))
    return np.average([ones if own is None else np.maximum(own, 1) for own in widenings], axis=0, weights=squares)


def for_efficiency(widening: Floats | None, efficiency: Floats) -> Floats | float:
    """Return the factor on the variance of each efficiency."""
    return 1.0 if widening is None else np.interp(efficiency, FRACTIONS, widening[:-2])


def for_total(widening: Floats | None) -> float:
    """Return the factor on the variance of the sum of all weights."""
    return 1.0 if widening is None else float(widening[-1])


def for_yield(widening: Floats | None, efficiency: Floats) -> Floats | float:
    """Return the factor on the variance of what passes, which is the efficiency times the sum of all weights."""
    if widening is None:
        return 1.0
    share = np.clip(efficiency, 0, 1)
    return np.maximum(share * for_total(widening) + (1 - share) * for_efficiency(widening, share), 1)


def for_area(widening: Floats, efficiencies: Floats) -> float:
    """Return the factor on the variance of a mean of the efficiencies at several cuts.

    That of the mean rank is for cuts spread evenly over the class, and is moved to where these lie.
    """

    def mean(places: Floats) -> float:
        places = np.clip(places, 1e-9, 1 - 1e-9)
        return float(np.average(for_efficiency(widening, places), weights=np.sqrt(places * (1 - places))))

    return float(widening[-2]) * mean(efficiencies) / mean(np.linspace(0.01, 0.99, 50))
