"""The intervals of a reliability diagram, and its expected calibration error with what noise alone would give."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.metrics import events
from heppr.metrics.calibration import Reliability, reliability
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import ONE_SIGMA, Band, Side, ratio_interval

_TOYS = 20_000
P_VALUE_FLOOR = 1 / _TOYS
_MOST_ENTRIES = 1e15


@dataclass(frozen=True, eq=False)
class ClassInBins:
    """The signal or the background in bins of the predicted probability p.

    Attributes
    ----------
    moments, squares
        The rows Σw, Σwp, Σwp² and Σwp³; and Σw².
    unseen, widening
        As in `heppr.metrics.tails.Tails`.
    """

    moments: Floats
    squares: Floats
    unseen: float = 0.0
    widening: Floats | None = None

    @classmethod
    def joined(cls, parts: Sequence[ClassInBins]) -> ClassInBins:
        """Return the sum of several classes."""
        totals = [Counts(part.weights, part.squares) for part in parts]
        return cls(
            np.sum([part.moments for part in parts], axis=0),
            np.sum([part.squares for part in parts], axis=0),
            max(part.unseen for part in parts),
            events.combined([part.widening for part in parts], totals),
        )

    @property
    def weights(self) -> Floats:
        """Σw in each bin."""
        return np.asarray(self.moments[0])

    @property
    def side(self) -> Side:
        """The bins' sums for an interval, with the variance that shared events add."""
        typical = np.full(len(self.squares), divide(self.squares.sum(), self.weights.sum()))
        shares = divide(self.weights, self.weights.sum())
        return Side(self.weights, self.squares, typical).widened(events.for_yield(self.widening, shares), self.unseen)

    @property
    def units(self) -> Floats:
        """The weight of one independent entry in each bin. One more typical entry decides that of a sparse bin."""
        side = self.side
        return (side.squares + side.unseen**2) / (np.maximum(side.weight, 0) + side.unseen)


@dataclass(frozen=True)
class CalibrationError:
    """The mean distance of the signal's share from the predicted probability, with bins counted by their weight.

    Attributes
    ----------
    floor
        Its mean for a calibrated score and a sample of this size.
    p_value
        The chance that a calibrated score gets at least this `value`.
    """

    value: float = nan
    floor: float = nan
    p_value: float = nan


def points_of(signal: ClassInBins, background: ClassInBins) -> Reliability:
    """Return the points of the reliability diagram."""
    total, probability = (signal.moments + background.moments)[:2]
    return reliability(signal=signal.weights, total=total, probability=probability)


def observed_shares(signal: ClassInBins, background: ClassInBins) -> Band:
    """Return the signal's share of each bin, with the interval of a purity."""
    shares = points_of(signal, background).observed
    return Band(shares, *ratio_interval(signal.side, background.side, ONE_SIGMA)).only(np.isfinite(shares))


def calibration_error(signal: ClassInBins, background: ClassInBins) -> CalibrationError:
    """Return Σ|signal − Σwp| / Σw over the bins, and compare it with seeded toys of a calibrated score.

    The toys keep each bin's effective number of entries, and draw anew which of them are signal.
    """
    moments = signal.moments + background.moments
    total = moments[0].sum()
    if not (signal.weights.sum() > 0 and background.weights.sum() > 0):
        return CalibrationError()
    distances = np.abs(signal.weights - moments[1])
    # Where negative weights cancel a bin, it has no probability to draw from. The test leaves it out.
    filled = moments[0] > 0
    units = np.array([signal.units, background.units])[:, filled]
    contents = np.maximum([signal.weights, background.weights], 0)[:, filled]
    noise = _Noise(moments[1:, filled] / moments[0, filled], units)
    toys = noise.distances((contents / units).sum(axis=0))
    beyond = int(np.count_nonzero(toys >= distances[filled].sum() * (1 - 1e-9)))
    # For the floor the bins keep their weight. That is the same, unless the score is far from calibrated.
    floor = noise.distances(moments[0, filled] * noise.rates.sum(axis=0)).mean() + distances[~filled].sum()
    return CalibrationError(float(distances.sum() / total), float(floor / total), max(beyond / _TOYS, P_VALUE_FLOOR))


@dataclass(frozen=True, eq=False)
class _Noise:
    """A calibrated score's bins: the means of p, p² and p³, and the weight of a signal and of a background entry."""

    means: Floats
    units: Floats

    @property
    def rates(self) -> Floats:
        """The entries of signal and of background that a bin has for each unit of its weight."""
        mean = np.clip(self.means[0], 0, 1)
        return np.asarray(np.array([mean, 1 - mean]) / self.units)

    def distances(self, entries: Floats) -> Floats:
        """Return Σ|signal − Σwp| of each toy, for bins with so many entries."""
        (first, second, third), (of_signal, of_background) = self.means, self.units
        mean, chance = np.clip(first, 0, 1), self.rates[0] / self.rates.sum(axis=0)
        # An entry that turns from background into signal moves its bin's difference by this much.
        step = (1 - mean) * of_signal + mean * of_background
        # The spread of p within a bin changes the variance: a signal entry adds (1 − p)², and a background entry p².
        variance = (first - 2 * second + third) * of_signal + (second - third) * of_background
        ratio = divide(variance, mean * (1 - mean) * step)
        drawn = np.clip(np.round(entries), 1, _MOST_ENTRIES).astype(np.int64)
        signals = np.random.default_rng(0).binomial(drawn, chance, (_TOYS, len(drawn)))
        scale = step * np.sqrt(np.where(ratio > 0, ratio, 1) * entries / drawn)
        return np.asarray(np.abs(signals - drawn * chance) @ scale)
