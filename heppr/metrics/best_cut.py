"""The search for the cut with the best figure of merit.

The minimum of background entries counts as limiting a cut (``at_guard``) if the cut keeps under 1.5 times that minimum,
or if the next tighter cut would score better.

With few events the significance and limit go in steps, since the median count is a whole number. Within the
simulation's error of a step, and at most 0.1 events from it, a cut takes the worse side. So no best cut sits on the
very edge.
"""

from dataclasses import replace

import numpy as np

from heppr.columns import Floats, Integers
from heppr.metrics.confusion import ConfusionMatrix
from heppr.metrics.cut_sums import CutSums
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.significance import FIGURES_OF_MERIT, Merit, clustering_of, is_guarded
from heppr.metrics.tails import Tails

BLOCK = 128
_FOR_THE_CHOICE = 1.5
"""The best of many cuts has profited from a fluctuation, so its background may be off by so many of its errors."""


def _matrix(signal: Tails, background: Tails, true: Floats, false: Floats) -> ConfusionMatrix[Floats]:
    return ConfusionMatrix(tp=true, fp=false, fn=signal.total - true, tn=background.total - false)


def _ranked(merit: Merit, values: Floats) -> Floats:
    """Return the values with the sign that makes the best the highest, and −∞ where there is none."""
    return np.fmax(-values if merit.lower_is_better else values, -np.inf)


def promising(signal: Tails, background: Tails, merit: Merit, reached: float) -> Integers:
    """Return the cuts of all blocks of bins that may hold a rank above the one reached.

    No cut in a block beats its most signal with its least background and variance.
    """
    true, false = signal.extremes(BLOCK)[1], background.extremes(BLOCK)[0]
    variance = background.passing.squares[::BLOCK] + background.unseen**2
    bound = _ranked(merit, merit.at_best(_matrix(signal, background, true, false), variance))
    blocks = np.flatnonzero((bound >= reached) | (false <= 0) | (true < 0) | ((merit.name == "mcc") & (bound <= 0)))
    cuts = (blocks[:, None] * BLOCK + np.arange(BLOCK)).ravel()
    return cuts[cuts < len(signal.passing.weight)]


def find_best(signal: Tails, background: Tails, merit: Merit, real: range) -> tuple[int, bool] | None:
    """Return the best guarded cut among the `real` ones, and whether the guard is what stops it."""
    passing = background.passing

    def rank(cuts: Integers) -> Floats:
        matrix = _matrix(signal, background, signal.passing.weight[cuts], passing.weight[cuts])
        return _ranked(merit, merit(matrix, variance(cuts), clustering_of(background, matrix.fp)))

    def variance(cuts: Integers) -> Floats:
        return passing.variance_of(passing.weight[cuts], passing.squares[cuts])

    def allowed(cuts: Integers) -> Integers:
        cuts = cuts[(cuts >= real.start) & (cuts < real.stop)]
        return cuts[is_guarded(passing.effective_at(cuts), merit.min_entries)]

    cuts = np.arange(0, real.stop, BLOCK if real.stop > 16 * BLOCK else 1)
    if len(cuts) < real.stop:
        cuts = promising(signal, background, merit, rank(allowed(cuts)).max(initial=-np.inf))
    cuts = allowed(cuts)
    ranks = rank(cuts)
    if not (ranks > -np.inf).any():
        return None
    cut = int(cuts[np.argmax(ranks)])
    before = np.array([cut - 1])
    # A figure of merit that still rises at the guard peaks, by its noise, a few entries before it.
    near = passing.effective_at(before + 1)[0] < 1.5 * merit.min_entries
    blocked = not len(allowed(before)) and signal.passing.weight[cut - 1] > 0
    return cut, bool(near or (blocked and not -np.inf < rank(before)[0] <= ranks.max()))


def merit_band(sums: CutSums, background: Tails, merit: Merit) -> Band:
    """Return a figure of merit with its interval. An exact result goes in steps, and has the smooth one's errors."""
    smooth = sums.merit_band(replace(merit, asymptotic=True))
    if not FIGURES_OF_MERIT[merit.name].is_fit:
        return smooth
    value = merit(sums.matrix, sums.background.variance, clustering_of(background, sums.matrix.fp))
    ratio = np.divide(value, smooth.value, out=np.ones(len(value)), where=smooth.value != 0)
    return Band(value, smooth.low * ratio, smooth.high * ratio)


def chosen_merit(sums: CutSums, background: Tails, merit: Merit) -> Estimate:
    """Return the figure of merit of one cut, with an interval that allows for its being the best on this sample."""
    found = merit_band(sums, background, merit)[0]
    if not FIGURES_OF_MERIT[merit.name].takes_uncertainty:
        return found
    matrix, seen = sums.matrix, sums.background.variance
    # The best cut tends to be one that the heavy entries of a slightly wider tail happen to fail.
    variance = np.fmax(seen, matrix.fp * sums.background.passing_yield.unseen)
    # Less background is tried too: an exact result is best just before a step, which may lie on either side.
    false = np.maximum(matrix.fp + _FOR_THE_CHOICE * np.array([-1, 1]) * np.sqrt(variance), matrix.fp / 2)
    nearby = replace(matrix, tp=np.repeat(matrix.tp - np.sqrt(sums.signal.variance), 2), fp=false)
    ends = merit(nearby, variance * false / matrix.fp, clustering_of(background, false))
    if np.isnan(found.low):
        return found
    if merit.lower_is_better:
        return replace(found, high=float(np.nanmax([found.high, *ends])))
    return replace(found, low=max(float(np.nanmin([found.low, *ends])), 0))
