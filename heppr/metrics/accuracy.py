"""Which bins keep a result from the promised accuracy. Each rule returns into how many parts to divide every bin.

The rules are bounds: they hold however the entries lie within the bins.
"""

import numpy as np

from heppr.binning.counts import Bins, Counts
from heppr.columns import Booleans, Floats
from heppr.metrics.confusion import ConfusionMatrix
from heppr.metrics.curves import floored_purity, running_sum
from heppr.metrics.points import BestCut, WorkingPoint
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import GUARD, Merit, is_guarded

AUC_TOLERANCE = 1e-5
AVERAGE_PRECISION_TOLERANCE = 1e-4
SIGNAL_EFFICIENCY_TOLERANCE = 1e-4
BACKGROUND_EFFICIENCY_TOLERANCE = 5e-3
MERIT_TOLERANCE = 1e-3
QUANTILE_TOLERANCE = 5e-4

_MOST_PARTS = 1 << 18
_PARTS_AT_A_POINT = 4096


def _cancellation(counts: Counts) -> float:
    """Σ|w|/Σw. Bounds grow with it and true errors do not, so tolerances are scaled by it."""
    return float(counts.absolute.sum() / counts.weights.sum())


def _share_out(errors: Floats, tolerance: float) -> Floats:
    """Divide bins so that errors which fall as 1/parts sum to a quarter of the tolerance, with the fewest bins."""
    if errors.sum() <= tolerance:
        return np.zeros(len(errors))
    roots = np.sqrt(errors)
    parts = roots * min(4 * roots.sum() / tolerance, _MOST_PARTS / roots.sum())
    return np.where((parts > 1) | (errors == errors.max()), np.maximum(parts, 2), 0)


def _divide(chosen: Booleans, scan: CutScan) -> Floats:
    """Share a budget of parts between some bins. A few for each of a bin's entries nearly always parts them all."""
    parts, rows = np.zeros(len(chosen)), np.flatnonzero(chosen)
    entries = (scan.signal.counts[rows] + scan.background.counts[rows]).entries
    parts[rows] = np.clip(np.inf if entries is None else 8 * entries, 2, max(_PARTS_AT_A_POINT / max(len(rows), 1), 2))
    return parts


def for_auc(scan: CutScan) -> Floats:
    """Only pairs that share a bin can be misjudged."""
    scale = _cancellation(scan.signal.counts) * _cancellation(scan.background.counts)
    return _share_out(scan.misordered, AUC_TOLERANCE * scale)


def for_average_precision(scan: CutScan) -> Floats:
    """A bin's signal can come before all its background, or after it."""
    true, false = scan.tp, scan.fp
    spread = np.abs(floored_purity(true[1:], false[:-1]) - floored_purity(true[:-1], false[1:]))
    errors = np.abs(scan.signal.counts.weights) / scan.signal.total * spread * scan.mixed
    scale = _cancellation(scan.signal.counts) * _cancellation(scan.background.counts)
    return _share_out(errors, AVERAGE_PRECISION_TOLERANCE * scale)


def for_working_point(point: WorkingPoint, scan: CutScan, backgrounds: list[Counts]) -> Floats:
    """The entry-by-entry cut lies in the bins where the target can be crossed, so those must hold little."""
    place, chosen = point.place, np.zeros(len(scan.bins), dtype=bool)
    if place.targets is None:
        return _divide(chosen, scan)
    cut, by_signal = point.cut, place.fixed == "signal_efficiency"
    held = place.anchor or (place.signal if by_signal else place.background)
    target, before = place.targets[0] * held.total, held.passing.weight[:-1]
    highest = before + _rise(held.counts)
    lowest = highest - held.counts.absolute
    if by_signal:
        could = np.flatnonzero((highest >= target * (1 - 1e-12))[:cut] & scan.mixed[:cut])
        doubtful = slice(could[0] if len(could) else cut, cut)
    else:
        could = cut + np.flatnonzero((lowest <= target * (1 + 1e-12))[cut:] & scan.mixed[cut:])
        doubtful = slice(cut, could[-1] + 1 if len(could) else cut)

    def moves(counts: Counts, tolerance: float, spared: int) -> bool:
        inside = counts[doubtful]
        if inside.entries is not None and inside.entries.sum() <= spared:
            return False
        sums = running_sum(inside.weights)
        return bool(np.ptp(sums) > tolerance)

    # The entry that crosses the target is on the same side of both cuts.
    coarse = moves(scan.signal.counts, SIGNAL_EFFICIENCY_TOLERANCE * scan.signal.total, int(by_signal))
    for counts in backgrounds:
        passing = abs(counts.weights[: doubtful.start].sum())
        coarse |= moves(counts, BACKGROUND_EFFICIENCY_TOLERANCE * passing, 1)
    chosen[doubtful] = scan.mixed[doubtful] & (coarse or not point.exists)
    return _divide(chosen, scan)


def for_best_cut(best: BestCut, scan: CutScan, merit: Merit) -> Floats:
    """No cut inside a bin can beat the one that takes all its signal and as little background as the guard allows."""
    signal, background, passing = scan.signal.counts, scan.background.counts, scan.background.passing
    allowed, before, after = is_guarded(passing.effective), scan.fp[:-1], scan.fp[1:]
    # Of several entries any may pass, if that can meet the guard. A lone one passes or fails, as at the bin's ends.
    least = np.sqrt(GUARD * passing.squares[:-1])
    counted = np.full(len(before), np.inf) if background.entries is None else background.entries
    possible = (before + _rise(background) >= least) & (np.cumsum(counted) >= GUARD)
    several = np.where(possible, np.maximum(after - _rise(background), least), np.nan)
    lone = np.fmin(np.where(allowed[:-1], before, np.nan), np.where(allowed[1:], after, np.nan))
    true, false = scan.tp[:-1] + _rise(signal), np.where(counted > 1, several, lone)
    matrix = ConfusionMatrix(tp=true, fp=false, fn=scan.signal.total - true, tn=scan.background.total - false)
    bound = merit(matrix, np.where((counted <= 1) & ~allowed[:-1], passing.squares[1:], passing.squares[:-1]))
    reached = best.merit.value + MERIT_TOLERANCE * abs(best.merit.value)
    return _divide(scan.mixed & ~np.isnan(false) & ~(bound <= reached), scan)


def _rise(counts: Counts) -> Floats:
    """The sum of each bin's positive weights."""
    return (counts.absolute + counts.weights) / 2


def for_quantiles(bins: Bins, counts: Counts) -> Floats:
    """No bin may hold much of a distribution whose quantiles are read off it."""
    shares = counts.absolute / (counts.absolute.sum() or 1)
    coarse = bins.mixed & (shares > QUANTILE_TOLERANCE) & (counts.entries != 1)
    return coarse * shares * 20 / QUANTILE_TOLERANCE
