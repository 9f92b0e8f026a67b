"""The few hundred real cuts that stand for a scan in a figure or a file, and where its statistics end."""

from collections.abc import Iterable

import numpy as np

from heppr.columns import Integers
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import GUARD, is_guarded

_ALL = 200
_EVEN = np.linspace(0, 1, 101)


def thinned(scan: CutScan, also: Iterable[int] = ()) -> Integers:
    """Return real cuts, from tight to loose, that follow the curves on linear and logarithmic axes.

    They hold both sides of every large step, the first guarded cut, that of the maximum significance improvement, and
    those in `also`.
    """
    signal, background = scan.signal, scan.background
    chosen = np.flatnonzero((signal.counts.squares != 0) | (background.counts.squares != 0)) + 1
    if len(chosen) > _ALL and not scan.has_background:
        chosen = np.concatenate([signal.tightest_reaching(_EVEN), steps(scan), steps(scan) + 1])
    elif len(chosen) > _ALL:
        least = max(background.reached[np.searchsorted(background.reached, 0, side="right")], 1e-9)
        by_background = np.append(np.geomspace(least, 1, 72), np.linspace(0, 1, 41))
        marks = [first_guarded(scan), scan.max_significance_improvement.cut, len(scan.bins)]
        found = [signal.tightest_reaching(_EVEN), background.tightest_reaching(by_background), np.array(marks)]
        chosen = np.concatenate([*found, steps(scan), steps(scan) + 1])
    return np.union1d(np.clip(chosen, 1, scan.bins.real), np.fromiter(also, np.int64))


def steps(scan: CutScan) -> Integers:
    """Return the cuts after which many entries pass at once. No cut gives the line from there to the next."""
    return np.union1d(scan.signal.steps, scan.background.steps)


def first_guarded(scan: CutScan, min_entries: float = GUARD) -> int:
    """Return the tightest cut that enough effective background entries pass, or one beyond the last if none does."""
    guarded = is_guarded(scan.background.passing.effective, min_entries)
    return int(np.argmax(guarded)) if guarded.any() else len(guarded)
