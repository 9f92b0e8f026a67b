"""The search for the cut with the best figure of merit."""

import numpy as np

from heppr.columns import Floats, Integers
from heppr.metrics.confusion import ConfusionMatrix
from heppr.metrics.significance import Merit, is_guarded
from heppr.metrics.tails import Tails

BLOCK = 128


def _ranked(signal: Tails, background: Tails, merit: Merit, true: Floats, false: Floats, variance: Floats) -> Floats:
    """Return the merit with the sign that makes the best the highest, and −∞ where it has no value."""
    matrix = ConfusionMatrix(tp=true, fp=false, fn=signal.total - true, tn=background.total - false)
    values = merit(matrix, variance)
    return np.fmax(-values if merit.lower_is_better else values, -np.inf)


def promising(signal: Tails, background: Tails, merit: Merit, reached: float) -> Integers:
    """Return the cuts of all blocks of bins that may hold a rank above the one reached.

    No cut in a block beats its most signal with its least background and variance.
    """
    true, false = signal.extremes(BLOCK)[1], background.extremes(BLOCK)[0]
    variance = background.passing.squares[::BLOCK] + background.unseen**2
    bound = _ranked(signal, background, merit, true, false, variance)
    blocks = np.flatnonzero((bound >= reached) | (false <= 0) | (true < 0) | ((merit.name == "mcc") & (bound <= 0)))
    cuts = (blocks[:, None] * BLOCK + np.arange(BLOCK)).ravel()
    return cuts[cuts < len(signal.passing.weight)]


def find_best(signal: Tails, background: Tails, merit: Merit, real: range) -> tuple[int, bool] | None:
    """Return the best guarded cut among the `real` ones, and whether the guard is what stops it."""
    passing = background.passing

    def rank(cuts: Integers) -> Floats:
        return _ranked(signal, background, merit, signal.passing.weight[cuts], passing.weight[cuts], variance(cuts))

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
