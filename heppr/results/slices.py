"""What the results in bins of another variable share."""

from __future__ import annotations

from heppr.columns import Floats
from heppr.metrics.confusion import divide


def outside_shares(weights: Floats) -> dict[str, float]:
    """Return the shares of the underflow, the overflow and NaN, which are the first and the last two weights."""
    shares = divide(weights, weights.sum())
    return {name: float(shares[row]) for name, row in (("below", 0), ("above", -2), ("nan", -1))}
