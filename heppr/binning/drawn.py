"""Round edges for a figure, over a range that sentinels and long tails do not spoil."""

from __future__ import annotations

from math import floor, log10

import numpy as np

from heppr.columns import Floats

_TAIL = 5e-4
LARGEST = 1e150
FINEST = 1e-11  # matplotlib cannot draw a range that is a much smaller share of its values
_MOST_BINS = 40
_MOST_VALUES = 60
_ROUND = np.array([1, 2, 2.5, 5, 10])


def without_sentinels(values: Floats) -> slice:
    """Return the rising values without up to three at either end that lie far from all the others."""
    count = len(values)
    options = [(low, high) for low in range(4) for high in range(4) if count - low - high >= 2]
    for low, high in sorted(options, key=sum, reverse=True):
        last = count - high - 1
        reach = (values[last] - values[low]) * (0.5 if last - low >= 10 else 20)
        if (not low or values[low] - values[low - 1] > reach) and (not high or values[last + 1] - values[last] > reach):
            return slice(low, last + 1)
    return slice(None)


def bulk(values: Floats, shares: Floats) -> tuple[float, float]:
    """Return the range of the rising values without their thin or very long tails."""
    reached = np.cumsum(shares) / shares.sum()
    low, first, third, high = values[np.searchsorted(reached, [_TAIL, 0.1, 0.9, 1 - _TAIL])]
    if third > first:
        low, high = max(low, first - 2 * (third - first)), min(high, third + 2 * (third - first))
    near = 0.3 * (high - low) or np.inf
    return values[0] if low - values[0] < near else low, values[-1] if values[-1] - high < near else high


def distinct(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """Return the rising distinct values that can be drawn, without sentinels, and the share of each."""
    usable = (shares > 0) & (np.abs(values) < LARGEST)
    values, place = np.unique(values[usable], return_inverse=True)
    kept = without_sentinels(values)
    if len(values) > _MOST_VALUES:
        # Beside a long tail, a sentinel is far only from the bulk.
        far = np.diff(values) > np.ptp(np.quantile(values, [0.05, 0.95]))
        low, high = (int(np.flatnonzero(np.append(True, end))[-1]) for end in (far[:3], far[:-4:-1]))
        kept = slice(max(low, kept.start or 0), min(len(values) - high, kept.stop or len(values)))
    return values[kept], np.bincount(place, shares[usable]).astype(np.float64)[kept]


def _smallest_step(values: Floats) -> float:
    return float(np.diff(values).min() if len(values) > 1 else max(1.0, abs(values[0]) / 100))


def edges_around_each(values: Floats) -> Floats | None:
    """Return a bin around each of the rising values, or None unless they are few and evenly spaced."""
    step = _smallest_step(values)
    if not (np.ptp(values) < _MOST_VALUES * step and step > FINEST * abs(values[0])):
        return None
    places = (values - values[0]) / step
    if not np.allclose(places, places.round(), atol=1e-4):
        return None
    spare = 2 if len(values) == 1 else 0
    return values[0] + step * (np.arange(-spare, round(places[-1]) + 2 + spare) - 0.5)


def round_edges(values: Floats, shares: Floats, bins: int | None = None) -> tuple[float, ...]:
    """Return equal bins for some weighted values: one around each of a few evenly spaced values, or else round ones.

    Examples
    --------
    >>> round_edges(np.array([-999.0, 0, 1, 1, 3]), np.ones(5))
    (-0.5, 0.5, 1.5, 2.5, 3.5)
    >>> round_edges(np.linspace(0.013, 0.98, 1000), np.ones(1000), bins=5)
    (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
    """
    count = bins or int(np.clip(np.sqrt(len(values)), 10, _MOST_BINS))
    values, shares = distinct(values, shares)
    if not len(values):
        return tuple(np.linspace(-0.5, 0.5, (bins or 1) + 1).tolist())
    if not bins and (around := edges_around_each(values)) is not None:
        return tuple(around.tolist())
    low, high = bulk(values, shares)
    span = max(high - low, FINEST * abs(high) * count, 1 / LARGEST) if high > low else _smallest_step(values)
    power = floor(log10(span / count))
    widths = np.concatenate([_ROUND, 10 * _ROUND[1:]]) * 10.0**power
    if not bins and (values == values.round()).all():
        # Otherwise some bins would hold more of the whole numbers than others.
        widths = np.append(widths[widths % 1 == 0], 1)
    if bins:
        width = next(step for step in widths if (floor(low / step) + bins) * step > low + span or step == widths[-1])
    else:
        width = widths[np.argmin(np.abs(np.log(widths * count / span)))]
    first = floor(low / width)
    # A value that saturates at a round number must not fall into the overflow.
    last = first + bins if bins else floor(high / width + 1e-9) + 1
    return tuple(round(float(place * width), 1 - power) + 0.0 for place in range(first, last + 1))
