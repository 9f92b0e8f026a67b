"""Any statistic's interval, and its paired difference or ratio, from leaving out one block of events at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np

from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, jackknife_sigma, two_sided_p_value

BLOCKS = 128
"""The number of blocks for a smooth statistic, such as a mean or an AUC. Many make its σ precise."""

QUANTILE_BLOCKS = 32
"""The number for a quantile or a threshold, which is not smooth, and needs larger blocks."""


@dataclass(frozen=True, kw_only=True)
class Tested(Estimate):
    """A difference, with the two-sided p-value of there being none."""

    __test__ = False  # pytest would take it for a test by its name

    p_value: float


def left_out(blocks: Floats) -> Floats:
    """Return the sums over the first dimension, with each block left out in turn."""
    return blocks.sum(axis=0) - blocks


def student(blocks: int, level: float) -> float:
    """Return the half-width of a central interval, in standard deviations that were estimated from so many values."""
    from scipy.special import stdtrit

    return float(stdtrit(blocks - 1, (1 + level) / 2))


@dataclass(frozen=True)
class Jackknifed:
    """A number or an array for all events, and its `replicas`: the same with each block of events left out.

    The blocks are the first dimension of the replicas. Two statistics of the same events have the same blocks, so the
    interval of their difference or ratio allows for what they share.

    Examples
    --------
    >>> first, second = Jackknifed(2.0, np.array([1.0, 3.0])), Jackknifed(4.0, np.array([2.0, 6.0]))
    >>> float(first.over(second).low), float(first.over(second).high)
    (0.5, 0.5)
    """

    value: Any
    replicas: Floats

    @classmethod
    def of(cls, statistic: Callable[[Floats], Floats], blocks: Floats) -> Jackknifed:
        """Work out a statistic of sums, from the sums in each block."""
        return cls(statistic(blocks.sum(axis=0)), statistic(left_out(blocks)))

    @property
    def sigma(self) -> Floats:
        """The standard deviation."""
        return jackknife_sigma(self.replicas)

    def reach(self, level: float = ONE_SIGMA) -> Floats:
        """Return the half-width of the central interval."""
        return student(len(self.replicas), level) * self.sigma

    def estimate(self) -> Estimate:
        """Return a single number with its interval."""
        return Estimate.symmetric(float(self.value), float(self.reach()))

    def where_positive(self) -> Jackknifed:
        """Return it with NaN in place of zeros and negative values."""
        return Jackknifed(*(np.where(values > 0, values, nan) for values in (self.value, self.replicas)))

    def minus(
        self, reference: Jackknifed, *, is_small: bool = False, slack: float = 0.0, rounding: float = 1e-12
    ) -> Tested:
        """Test the difference of two numbers.

        Parameters
        ----------
        is_small
            Whether there are too few entries for a test. The difference then has no interval.
        slack
            A difference up to this could be due to the bins, and is not significant.
        rounding
            A difference up to this counts as none. Give 0 for a quantity that has a unit.
        """
        replicas = np.full_like(self.replicas, nan) if is_small else self.replicas - reference.replicas
        difference = Jackknifed(float(self.value - reference.value), replicas)
        size, sigma = abs(difference.value), float(difference.sigma)
        is_negligible = size <= rounding or sigma < size <= slack
        p_value = 1.0 if is_negligible else two_sided_p_value(size, sigma, len(replicas) - 1)
        return Tested(**vars(difference.estimate()), p_value=p_value)

    def over(self, reference: Jackknifed, level: float = ONE_SIGMA) -> Band:
        """Return the ratios, with intervals that are symmetric in the logarithm."""
        ratio = divide(self.value, reference.value)
        with np.errstate(all="ignore"):
            logarithm = Jackknifed(np.log(ratio), np.log(self.replicas / reference.replicas))
            factor = np.exp(logarithm.reach(level))
            return Band(ratio, ratio / factor, ratio * factor)
