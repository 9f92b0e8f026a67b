"""Which bins keep a result from the promised accuracy. Each rule returns into how many parts to divide every bin.

The rules are bounds: they hold however the entries lie within the bins. One that is met may return an empty array.
"""

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.columns import Booleans, Floats
from heppr.metrics.best_cut import BLOCK, promising
from heppr.metrics.confusion import ConfusionMatrix
from heppr.metrics.curves import purity_of, running_sum
from heppr.metrics.points import BestCut, WorkingPoint
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import Merit, is_guarded
from heppr.metrics.tails import SLACK

AUC_TOLERANCE = 1e-5
AVERAGE_PRECISION_TOLERANCE = 1e-4
SIGNAL_EFFICIENCY_TOLERANCE = 1e-4
BACKGROUND_EFFICIENCY_TOLERANCE = 5e-3
MERIT_TOLERANCE = 1e-3
QUANTILE_TOLERANCE = 5e-4

_MOST_PARTS = 1 << 18
_PARTS_AT_A_POINT = 4096
_NONE = np.zeros(0)


def _cancellation(scan: CutScan) -> float:
    """Σ|w|/Σw of both classes. Bounds grow with it and true errors do not, so tolerances are scaled by it."""
    return scan.signal.cancellation * scan.background.cancellation


def _share_out(errors: Floats, tolerance: float) -> Floats:
    """Divide bins so that errors which fall as 1/parts sum to a quarter of the tolerance, with the fewest bins."""
    if errors.sum() <= tolerance:
        return _NONE
    roots = np.sqrt(errors)
    parts = roots * min(4 * roots.sum() / tolerance, _MOST_PARTS / roots.sum())
    return np.where((parts > 1) | (errors == errors.max()), np.maximum(parts, 2), 0)


def _divide(chosen: Booleans, scan: CutScan) -> Floats:
    """Share a budget of parts between some bins. A few for each of a bin's entries nearly always parts them all."""
    parts, rows = np.zeros(len(chosen)), np.flatnonzero(chosen)
    entries = (scan.signal.counts[rows] + scan.background.counts[rows]).entries
    parts[rows] = np.clip(np.inf if entries is None else 8 * entries, 2, max(_PARTS_AT_A_POINT / max(len(rows), 1), 2))
    return parts


def for_auc(scan: CutScan, allowed: float = 0.0) -> Floats:
    """Only pairs that share a bin can be misjudged. A caller may allow a larger error than the usual one."""
    tolerance = max(AUC_TOLERANCE, allowed) * _cancellation(scan)
    return _NONE if scan.binning_error <= tolerance else _share_out(scan.misordered, tolerance)


def for_average_precision(scan: CutScan) -> Floats:
    """A bin's signal can come before all its background, or after it."""
    true, false = scan.signal.floored, scan.background.floored
    errors = purity_of(true[1:], false[:-1])
    errors -= purity_of(true[:-1], false[1:])
    errors *= scan.signal.counts.weights
    np.abs(errors, out=errors)
    errors *= scan.mixed
    errors /= scan.signal.total
    return _share_out(errors, AVERAGE_PRECISION_TOLERANCE * _cancellation(scan))


def for_working_point(point: WorkingPoint, scan: CutScan, backgrounds: list[Counts]) -> Floats:
    """The entry-by-entry cut lies in the bins where the target can be crossed, so those must hold little."""
    place, held = point.place, point.place.held
    if place.targets is None or held is None:
        return _NONE
    cut, by_signal, signal = point.cut, place.fixed == "signal_efficiency", scan.signal
    target, (least, most) = place.targets[point.row] * held.total, held.extremes(BLOCK)
    # Only a few blocks of bins come near the target.
    if by_signal:
        near = slice(min(BLOCK * int(np.argmax(most >= target * (1 - SLACK))), cut), cut)
    else:
        near = slice(cut, BLOCK * (len(least) - int(np.argmax(least[::-1] <= target * (1 + SLACK)))))
    counts = held.counts[near]
    highest = held.passing.weight[:-1][near] + _rise(counts)
    crossed = highest >= target * (1 - SLACK) if by_signal else highest - counts.absolute <= target * (1 + SLACK)
    could = near.start + np.flatnonzero(crossed & scan.mixed[near])
    if not len(could):
        return _NONE
    doubtful = slice(could[0], cut) if by_signal else slice(cut, could[-1] + 1)

    def moves(counts: Counts, tolerance: float, spared: int) -> bool:
        inside = counts[doubtful]
        if inside.entries is not None and inside.entries.sum() <= spared:
            return False
        return bool(np.ptp(running_sum(inside.weights)) > tolerance)

    # The entry that crosses the target is on the same side of both cuts.
    tolerance = SIGNAL_EFFICIENCY_TOLERANCE * signal.total
    coarse = moves(signal.counts, tolerance, int(by_signal))
    if coarse and by_signal and held is signal:
        # Both cuts reach the target, so neither is further from the other than it can be beyond that.
        coarse = max(highest.max(), scan.tp[cut]) - target > tolerance
    for counts in backgrounds:
        passing = abs(counts.weights[: doubtful.start].sum())
        coarse |= moves(counts, BACKGROUND_EFFICIENCY_TOLERANCE * passing, 1)
    if point.exists and not coarse:
        return _NONE
    chosen = np.zeros(len(scan.bins), dtype=bool)
    chosen[doubtful] = scan.mixed[doubtful]
    return _divide(chosen, scan)


def for_best_cut(best: BestCut, scan: CutScan, merit: Merit) -> Floats:
    """No cut inside a bin can beat the one that takes all its signal and as little background as the guard allows."""
    sign, passing = -1 if merit.lower_is_better else 1, scan.background.passing
    reached = sign * best.merit.value + MERIT_TOLERANCE * abs(best.merit.value)
    rows = promising(scan.signal, scan.background, merit, reached if best.exists else -np.inf)
    rows = rows[rows < len(scan.bins)]
    # In a bin with nothing but positive signal, the best cut is its lower edge, which the search has seen.
    signal, background = scan.signal.counts[rows], scan.background.counts[rows]
    rows = rows[scan.mixed[rows] & ((background.absolute > 0) | (signal.absolute > signal.weights))]
    signal, background = scan.signal.counts[rows], scan.background.counts[rows]
    before, after, ends = scan.fp[rows], scan.fp[rows + 1], np.array([rows, rows + 1])
    variance = passing.variance_of(scan.fp[ends], passing.squares[ends])
    allowed = is_guarded(passing.effective_at(ends), merit.min_entries)
    # Of several entries any may pass, if that can meet the guard. A lone one passes or fails, as at the bin's ends.
    least, entries = np.sqrt(merit.min_entries * variance[0]), scan.background.counts.entries
    counted = np.full(len(rows), np.inf) if entries is None else entries[rows]
    enough = entries is None or np.cumsum(entries)[rows] >= merit.min_entries
    possible = (before + _rise(background) >= least) & enough
    several = np.where(possible, np.maximum(after - _rise(background), least), np.nan)
    lone = np.fmin(np.where(allowed[0], before, np.nan), np.where(allowed[1], after, np.nan))
    true, false = scan.tp[rows] + _rise(signal), np.where(counted > 1, several, lone)
    matrix = ConfusionMatrix(tp=true, fp=false, fn=scan.signal.total - true, tn=scan.background.total - false)
    bound = sign * merit(matrix, np.where((counted <= 1) & ~allowed[0], variance[1], variance[0]))
    chosen = np.zeros(len(scan.bins), dtype=bool)
    chosen[rows] = ~np.isnan(false) & (true > 0) & ~(bound <= reached)
    return _divide(chosen, scan)


def _rise(counts: Counts) -> Floats:
    """The sum of each bin's positive weights."""
    return (counts.absolute + counts.weights) / 2


def for_quantiles(bins: Bins, counts: Counts) -> Floats:
    """No bin may hold much of a distribution whose quantiles are read off it."""
    shares = counts.absolute / (counts.absolute.sum() or 1)
    coarse = bins.mixed & (shares > QUANTILE_TOLERANCE) & (counts.entries != 1)
    return coarse * shares * 20 / QUANTILE_TOLERANCE
