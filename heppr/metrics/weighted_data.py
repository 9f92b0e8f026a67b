"""Data with weights of either sign, such as sWeights or pseudo-data, as scaled Poisson counts.

In each bin, the entries of positive and of negative weight are taken as two counts of one typical weight. That gives
Σw the variance Σw², and for data without weights it is the Poisson count itself.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.metrics.intervals import Band, Side, contents, sum_interval

_PRIOR_ENTRIES = 20


@dataclass(frozen=True, eq=False)
class ScaledCounts:
    """The data of some bins: Σw, Σ|w| of the entries with a negative weight, and the weight of one entry."""

    total: Floats
    negative: Floats
    unit: Floats

    @classmethod
    def of(cls, data: Counts, typical: float) -> ScaledCounts:
        """Describe bins. A few entries do not show their bin's unit, so it is drawn towards the `typical` weight."""
        unit = (data.squares + _PRIOR_ENTRIES * typical**2) / (data.absolute + _PRIOR_ENTRIES * typical)
        return cls(data.weights, (data.absolute - data.weights) / 2, unit)

    def variance(self, mean: Floats) -> Floats:
        """Return the variance of Σw if it has this mean."""
        return self.unit * (mean + 2 * self.negative)

    def as_counts(self, mean: Floats, variance: Floats, widening: float) -> tuple[Floats, Floats, Floats]:
        """Return the count of the positive entries, and the mean and variance of its prediction, from those of Σw.

        The negative entries join the prediction, with their own fluctuation. `widening` entries count as one.
        """
        unit, negative = self.unit * widening, self.negative
        return (self.total + negative) / unit, (mean + negative) / unit, (variance + negative * unit) / unit**2


def typical_weight(data: Counts) -> float:
    """Return Σw²/Σ|w| of all bins, or 1 if they are empty."""
    size = float(data.absolute.sum())
    return float(data.squares.sum()) / size if size > 0 else 1.0


def with_errors(data: Counts, *, is_weighted: bool) -> Band:
    """Return the data as they are drawn: Σw ± √Σw², or without weights the counts with their Poisson intervals."""
    if is_weighted:
        return contents(data, 1.0)
    return Band(data.weights, *sum_interval(Side(data.weights, data.squares, np.ones(len(data.weights)))))


def written(amount: float) -> float:
    """Return a sum of data as it is written out, where a count has no decimal point."""
    return int(amount) if float(amount).is_integer() else float(amount)
