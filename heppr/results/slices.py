"""What the results in bins of another variable share."""

from __future__ import annotations

from heppr.columns import Floats
from heppr.metrics.confusion import divide

SLICES, SLICED_BLOCKS = "slices", "sliced blocks"
"""The kinds of record: a score in bins of a variable, and the same in blocks of events."""


def outside_shares(weights: Floats) -> dict[str, float]:
    """Return the shares of the underflow, the overflow and NaN, which are the first and the last two weights."""
    shares = divide(weights, weights.sum())
    return {name: float(shares[row]) for name, row in (("below", 0), ("above", -2), ("nan", -1))}
