"""Confidence intervals for sums of weights of either sign.

What passes a cut and what fails it are two independent gamma variables with the observed Σw and Σw². One more entry is
added to the side that is being bounded. Its weight is the largest of: Σw²/Σw of that side, the same of a region wider
by 300 effective entries, and the weight of a heavy sample that has run out. For equal weights this is the
Clopper-Pearson interval. A purity has the passing signal and background as its sides. A yield has one side, which gives
Garwood's interval.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from math import erfc, isfinite, nan, sqrt
from statistics import NormalDist

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats
from heppr.errors import DataError
from heppr.metrics.confusion import divide

ONE_SIGMA = 0.6827
Interval = tuple[Floats, Floats]

_MANY = 500
_MOST_SKEW = 2.5  # about that of a Poisson count of one


@dataclass(frozen=True)
class Estimate:
    """A value with its 68.27% interval. What is undefined is NaN, and what is unbounded is infinite.

    A lower limit has a NaN value and a finite `low`.
    """

    value: float
    low: float = nan
    high: float = nan

    @classmethod
    def symmetric(cls, value: float, sigma: float, bounds: tuple[float, float] = (-np.inf, np.inf)) -> "Estimate":
        """Make value ± sigma, kept within the bounds."""
        return cls(float(value), *map(float, normal_interval(np.array(value), np.array(sigma), ONE_SIGMA, bounds)))


@dataclass(frozen=True, eq=False)
class Band:
    """An `Estimate` at each point of a curve."""

    value: Floats
    low: Floats
    high: Floats

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, position: int) -> Estimate:
        return Estimate(float(self.value[position]), float(self.low[position]), float(self.high[position]))

    def map(self, change: Callable[[Floats], Floats]) -> "Band":
        """Return it with the same change made to the values and to both ends."""
        return Band(change(self.value), change(self.low), change(self.high))

    def only(self, where: Booleans) -> "Band":
        """Return it with NaN everywhere else."""
        return self.map(lambda values: np.where(where, values, nan))

    def times(self, factor: Floats | float) -> "Band":
        """Return it multiplied by a factor."""
        return self.map(lambda values: values * factor)

    @classmethod
    def of(cls, estimates: Iterable[Estimate]) -> "Band":
        """Gather single estimates."""
        return cls(
            *np.array([(estimate.value, estimate.low, estimate.high) for estimate in estimates]).reshape(-1, 3).T
        )


@dataclass(frozen=True)
class Side:
    """Σw and Σw² on one side of a cut, and the weight of one more entry that might have been there.

    `squares` has been multiplied by `widening`, the factor for entries that share events.
    """

    weight: Floats
    squares: Floats
    unseen: Floats
    widening: Floats | float = 1.0

    @classmethod
    def stacked(cls, *sides: "Side") -> "Side":
        """Join several along a new first dimension, so that one computation serves them all."""
        fields = np.empty((4, len(sides), *np.shape(sides[0].weight)))
        for row, side in enumerate(sides):
            fields[0, row], fields[1, row], fields[2, row], fields[3, row] = vars(side).values()
        return cls(*fields)

    def widened(self, factor: Floats | float, unseen: float) -> "Side":
        """Multiply the variance, as if each entry were that many, and let the unseen one weigh at least so much."""
        return Side(self.weight, self.squares * factor, np.fmax(self.unseen * factor, unseen), self.widening * factor)

    @property
    def is_known(self) -> Booleans:
        """Whether it has entries that negative weights do not cancel. Sharing events cannot take those away."""
        return (self.weight > 0) & (self.weight**2 * self.widening >= self.squares * (1 - 1e-12))


def contents(counts: Counts, factor: Floats | float) -> Band:
    """Return a histogram's contents times a factor, with √Σw² on either side."""
    value, sigma = counts.weights * factor, np.sqrt(counts.squares) * factor
    return Band(value, value - sigma, value + sigma)


@cache
def z_score(level: float) -> float:
    """Return the half-width, in standard deviations, of a central normal interval."""
    if not 0 < level < 1:
        raise DataError(f"A confidence level lies between 0 and 1, such as 0.95, not {level}.")
    return NormalDist().inv_cdf((1 + level) / 2)


def two_sided_p_value(difference: float, sigma: float, degrees: float | None = None) -> float:
    """Return the chance of a deviation at least that large: normal, or Student's with so many degrees of freedom."""
    if sigma > 0 and degrees is not None:
        from scipy.special import stdtr

        return float(2 * stdtr(degrees, -abs(difference) / sigma))
    if sigma > 0:
        return erfc(abs(difference) / sigma / sqrt(2))
    return 1.0 if difference == 0 else nan


def ratio_interval(passing: Side, failing: Side, level: float) -> Interval:
    """Return the gamma-ratio interval of passing/(passing + failing), which for equal weights is Clopper-Pearson's."""
    z_score(level)  # Refuses a level outside (0, 1).
    # Row 0 raises what fails, which gives the lower end. Row 1 raises what passes.
    of_raised, of_other = _bound(Side.stacked(failing, passing), Side.stacked(passing, failing), level)
    return of_other[0], of_raised[1]


def _bound(raised: Side, other: Side, level: float) -> Interval:
    """Return the share of each side, when one has fluctuated up as far as the level allows.

    Each side is a gamma variable: a scale Σw²/Σw times one of shape (Σw)²/Σw². Without the scales, the share of the
    `raised` side follows a beta distribution. If the `other` side has no known entries, the shares are 1 and 0.
    """
    known = other.is_known
    mean, variance = _with_unseen_entry(raised)
    with np.errstate(divide="ignore", invalid="ignore"):
        quantile = _beta_quantile(mean**2 / variance, other.weight**2 / other.squares, level)
        own, rest = variance / mean * quantile, other.squares / other.weight * (1 - quantile)
        fallback = np.where(np.isnan(other.squares), nan, 0.0)
        return np.where(known, own / (own + rest), 1 - fallback), np.where(known, rest / (own + rest), fallback)


def _beta_quantile(a: Floats, b: Floats, level: float) -> Floats:
    """Return the upper end of a central interval of the beta distribution with shapes `a` and `b`.

    SciPy is slowest for large shapes. There the Cornish-Fisher expansion of the logit, whose cumulants are differences
    of polygamma functions, is right to 2e-7 of the interval's width.
    """
    z, is_small = z_score(level), ~(np.minimum(a, b) >= _MANY)
    u, v = (1 / (np.fmax(shape, _MANY) - 0.5) for shape in (a, b))
    u2, v2 = u * u, v * v
    cubes = u2 * u + v2 * v
    variance = u + v - cubes / 12
    sigma = np.sqrt(variance)
    third, fourth = (v2 - u2) / (variance * sigma), 2 * cubes / variance**2
    fifth = 6 * third * (v2 + u2) / variance
    two, three, four = z * z - 1, z**3 - 3 * z, z**4 - 6 * z * z + 3
    deviations = z + fourth * (three / 24) + fifth * (four / 120)
    deviations += third * (two / 6 - fourth * ((four + two) / 24))
    deviations += third**2 * (third * ((12 * four + 19 * two) / 324) - (2 * three + z) / 36)
    found = 1 / (1 + u / v * np.exp((v2 - u2) / 24 - sigma * deviations))
    if is_small.any():
        from scipy.special import betaincinv

        found[is_small] = betaincinv(a[is_small], b[is_small], (1 + level) / 2)
    return found


def sum_interval(side: Side, level: float = ONE_SIGMA) -> Interval:
    """Return the gamma interval of a sum of weights, which for equal weights is Garwood's for a Poisson mean.

    The lower end is a quantile of the gamma distribution with mean Σw and variance Σw². For the upper end, one unseen
    entry is added to both. Without entries, or where negative weights cancel them, the lower end is min(Σw, 0).
    """
    from scipy.special import gammaincinv

    def gamma_quantile(mean: Floats, variance: Floats, share: float) -> Floats:
        quantile: Floats = variance / mean * gammaincinv(mean**2 / variance, share)
        return quantile

    with np.errstate(divide="ignore", invalid="ignore"):
        low = gamma_quantile(_positive_weight(side), side.squares, (1 - level) / 2)
        high = gamma_quantile(*_with_unseen_entry(side), (1 + level) / 2)
    return np.where(side.is_known, low, np.minimum(side.weight, 0)), high


def _positive_weight(side: Side) -> Floats:
    """Return Σw, but at least its own error √Σw², since a gamma distribution needs a positive mean."""
    return np.maximum(side.weight, np.sqrt(side.squares / side.widening))


def _with_unseen_entry(side: Side) -> tuple[Floats, Floats]:
    """Return Σw + u and Σw² + u², where u is the larger of the typical weight Σw²/Σw and the side's `unseen`."""
    weight = _positive_weight(side)
    unseen = np.fmax(divide(side.squares, weight), side.unseen)
    return weight + unseen, side.squares + unseen**2


def widen(value: Floats, interval: Interval, down: Floats, up: Floats) -> Interval:
    """Add two more deviations to an interval's sides, in quadrature."""
    low, high = interval
    centre = np.clip(value, low, high)
    return centre - np.hypot(centre - low, down), centre + np.hypot(high - centre, up)


def normal_interval(value: Floats, sigma: Floats, level: float, bounds: tuple[float, float]) -> Interval:
    """Return value ± zσ, cut at each bound that the value itself respects."""
    low, high = value - z_score(level) * sigma, value + z_score(level) * sigma
    return (
        np.where(value >= bounds[0], np.maximum(low, bounds[0]), low),
        np.where(value <= bounds[1], np.minimum(high, bounds[1]), high),
    )


def logit_interval(value: float, sigma: float, level: float) -> tuple[float, float]:
    """Return the interval of a fraction that is normal in its logit, or in itself if it lies outside (0, 1)."""
    reach = z_score(level) * sigma
    if not (isfinite(sigma) and sigma > 1e-14):
        return nan, nan
    if not 0 < value < 1:
        return value - reach, value + reach
    factor = np.exp(min(reach / (value * (1 - value)), 700))
    low, high = float(value / (value + (1 - value) * factor)), float(value / (value + (1 - value) / factor))
    # Where σ dwarfs the distance to 0 or 1, as from an unseen entry, the logit stretches the other side without end.
    return max(low, value - _MOST_SKEW * reach), min(high, value + _MOST_SKEW * reach)


def wilson_interval(value: float, entries: float, level: float) -> tuple[float, float]:
    """Return the interval of a mean of so many numbers within [0, 1], whatever their distribution."""
    share, value = z_score(level) ** 2 / entries, min(max(value, 0), 1)
    reach = sqrt(share * value * (1 - value) + share**2 / 4)
    return max((value + share / 2 - reach) / (1 + share), 0), min((value + share / 2 + reach) / (1 + share), 1)


def jackknife_sigma(replicas: Floats) -> Floats:
    """Return a statistic's standard deviation from its values with each block left out, along the first dimension."""
    return np.sqrt((len(replicas) - 1) * np.var(replicas, axis=0))


@dataclass(frozen=True, kw_only=True)
class WordedEstimate(Estimate):
    """An estimate, and how it reads in words."""

    reading: str
