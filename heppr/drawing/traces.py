"""The few hundred points that stand for a scan's curve, and where its statistics end."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from heppr.binning.counts import Counts
from heppr.columns import Booleans, Floats, Integers
from heppr.metrics.cuts import Fixed
from heppr.metrics.intervals import Band
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import GUARD, is_guarded
from heppr.metrics.thinning import first_guarded, steps, thinned

_DIVIDING = ("inverse_background_efficiency", "significance_improvement", "purity", "background_efficiency")


@dataclass(frozen=True)
class Trace:
    """A curve. One of few cuts is `sparse`, and is drawn as points. `ends` are the points beside a gap."""

    x: Floats
    y: Band
    sparse: bool = False
    ends: tuple[int, ...] = ()
    cuts: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """The cut of each point, if it is sparse."""


def first_supported(scan: CutScan, min_entries: float | None) -> int:
    """Return the tightest cut that enough effective background entries pass."""
    effective = scan.background.passing.effective
    least = min_entries or np.clip(effective[-1] / 10, min(1, effective.max()), 10)
    return int(np.searchsorted(np.maximum.accumulate(effective), least * (1 - 1e-9)))


def purity_is_known(scan: CutScan, cuts: Integers, purity: Band, min_entries: float | None) -> Booleans:
    """Return where enough background passes, or so much signal that the purity is high whatever the background."""
    return (cuts >= first_supported(scan, min_entries)) | (purity.low > 0.7)


def trace(scan: CutScan, x: str, y: str, min_entries: float | None, removed: Counts | None = None) -> Trace:
    """Return one metric against an efficiency, with the interval that holds at that efficiency. See `Cuts.removed`."""
    cuts = np.union1d(thinned(scan), [0, len(scan.bins)])
    sparse = scan.is_discrete
    if y == "significance_improvement":
        # Only cuts that compete for the maximum in the tables, with that maximum among them.
        guard = min_entries or GUARD
        cuts = np.union1d(cuts, [first_guarded(scan, guard), scan.max_significance_improvement_for(guard).cut])
        cuts = cuts[cuts <= len(scan.bins)]
        cuts = cuts[is_guarded(scan.background.passing.effective[cuts], guard)]
    elif y in _DIVIDING:
        first = 1 if y == "purity" or (sparse and not min_entries) else first_supported(scan, min_entries)
        cuts = cuts[cuts >= first].astype(np.int64)
        if not sparse and first <= len(scan.bins):
            cuts = np.union1d(cuts, [first])
    fixed: Fixed = (
        "threshold" if sparse else "background_efficiency" if x.startswith("background") else "signal_efficiency"
    )
    place = replace(scan.cuts(cuts, fixed), removed=removed)
    along, band = getattr(place.matrix, x), place.band(y)
    if sparse:
        return Trace(along, band, sparse, cuts=cuts)
    gaps = np.flatnonzero(np.isin(cuts[:-1], steps(scan))) + 1
    if y not in _DIVIDING:
        # The line across a step is part of the area under the curve, but the intervals at its ends do not hold on it.
        sides, places = np.column_stack([gaps - 1, gaps]).ravel(), np.repeat(gaps, 2)
        pinched = band.map(lambda values: np.insert(values, places, band.value[sides]))
        return Trace(np.insert(along, places, along[sides]), pinched)
    if y == "purity":
        band = band.only(purity_is_known(scan, cuts, band, min_entries))
    # No cut lies within a step, and on these axes a straight line across it would mean nothing.
    along, broken = np.insert(along, gaps, np.nan), band.map(lambda values: np.insert(values, gaps, np.nan))
    # After a last step there is only the point where all entries pass, so the curve simply ends.
    ends = np.flatnonzero(np.isnan(along[:-2]))
    return Trace(along, broken, ends=tuple(np.union1d(ends - 1, ends + 1).tolist()))


def lower_limit(scan: CutScan, y: str) -> tuple[Floats, Floats] | None:
    """Return ε_s and the limit at the loosest cut that no background passes, if nearly all signal does."""
    cut = np.array([np.count_nonzero(scan.background.passing.squares == 0) - 1])
    if y != "inverse_background_efficiency" or not scan.signal.efficiency[cut[0]] >= 0.9:
        return None
    return scan.signal.efficiency[cut], scan.cuts(cut).band(y).low
