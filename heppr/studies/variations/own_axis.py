"""When the nominal score's coarse bins cannot follow a variation to a quarter of the statistical error."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from heppr.analysis.unit import Unit
from heppr.binning.counts import Counts, sum_between
from heppr.binning.keys import to_keys
from heppr.columns import Floats, Integers
from heppr.fill.requests import Record
from heppr.metrics.tails import Tails
from heppr.store import keys
from heppr.store.keys import Variant
from heppr.store.processes import samples_of

TOLERATED = 0.2
"""How far bins may put a shift off, in statistical errors."""

_CROWDED = 0.02
_BEYOND_CHANCE = 4


class Moved(NamedTuple):
    """The samples of a class whose entries a variant moves: their coarse sums, and the fine cuts between the bins."""

    whole: Tails
    before: Counts
    after: Counts
    bounds: Integers


def moved_classes(unit: Unit, variant: Variant) -> Iterator[Moved]:
    """Yield the signal and the background, as far as a variant moves their entries."""
    key, store = unit.key(keys.HISTOGRAM)._replace(variant=variant), unit.store
    for processes in (unit.signal, unit.background):
        if moved := tuple(
            sample for sample in samples_of(processes) if key._replace(sample=sample.name) in store.records
        ):
            part = [replace(processes[0], samples=moved)]
            (lowest, after), fine = store.histogram(part, key), unit.counts(part)
            bounds = store.bounds(unit.axis, lowest)
            before = Counts(sum_between(fine.weights, bounds), sum_between(fine.squares, bounds))
            yield Moved(unit.tails(processes), before, after, bounds)


def needs_own_axis(unit: Unit, variant: Variant, *, changes_score: bool) -> bool:
    """Return whether a variant must be filled again, on a fine axis of its own."""
    classes = list(moved_classes(unit, variant))
    if any(
        sample.whole.total + sample.after.weights.sum() - sample.before.weights.sum() <= 1e-10 * sample.whole.total
        for sample in classes
    ):
        # A variation may empty a region, and then has no curve there.
        return False
    if any(map(_is_crowded, classes)):
        return True
    if not (classes and changes_score):
        return False
    cuts = _dividing_cuts(unit, variant)
    return any(_is_lumpy(sample, cuts) for sample in classes) or _moves_ties(unit, variant, classes[0].bounds, cuts)


def _records(unit: Unit, variant: Variant) -> list[Record | None]:
    """Return each sample's coarse histogram under a variant, or None if that moves none of its entries."""
    key, records = unit.key(keys.HISTOGRAM)._replace(variant=variant), unit.store.records
    own = [key._replace(sample=sample.name) for sample in samples_of(unit.signal + unit.background)]
    return [stored.record if (stored := records.stored.get(key)) else None for key in own]


def _dividing_cuts(unit: Unit, variant: Variant) -> Integers:
    """Return the cuts of the working points that divide a coarse bin. At an edge, any variant is counted exactly."""
    edges = next(record for record in _records(unit, variant) if record is not None)["lowest"]
    points = [named for part in unit.walk() for named in part.points if named.exists]
    return np.array([point.cut for point in points if unit.judgement.sign * point.threshold not in edges], np.int64)


def _is_crowded(moved: Moved) -> bool:
    """Whether a coarse bin with much of a class gains or loses a good part of that, beyond what chance would do."""
    sums = moved.after, moved.before
    shares = np.array([side.weights / (abs(side.weights.sum()) or 1) for side in sums])
    noise = np.sqrt(sum(side.squares / (side.weights.sum() or 1) ** 2 for side in sums))
    larger, change = shares.max(axis=0), np.abs(shares[0] - shares[1])
    return bool(((larger > _CROWDED) & (change > larger / 4) & (change > _BEYOND_CHANCE * noise)).any())


def _is_lumpy(moved: Moved, cuts: Integers) -> bool:
    """Whether the varied entries pile up in a bin that a cut divides, so that they cannot be shared out evenly."""
    for cut, sigma in zip(cuts, moved.whole.sigma(cuts), strict=True):
        at = int(np.searchsorted(moved.bounds, cut)) - 1
        near = slice(max(at - 3, 0), at + 4)
        if at >= 0 and (around := moved.before.weights[near].sum()) > 0:
            scale = moved.after.weights[near].sum() / around
            excess = abs(moved.after.weights[at] - scale * moved.before.weights[at])
            noise = np.sqrt(moved.after.squares[at] + scale**2 * moved.before.squares[at])
            if excess > max(_BEYOND_CHANCE * noise, TOLERATED * sigma * moved.whole.total):
                return True
    return False


def _moves_ties(unit: Unit, variant: Variant, bounds: Integers, cuts: Integers) -> bool:
    """Whether a score that many entries share may have moved within its bin, past a cut or past the other class."""
    scan, records = unit.scan, _records(unit, variant)
    tied = np.flatnonzero(scan.bins.lowest == scan.bins.highest)
    coarse, values = np.searchsorted(bounds, tied, side="right") - 1, to_keys(scan.bins.lowest[tied])
    has_moved = np.zeros(len(scan.bins), dtype=bool)
    known = [record["extremes"][:, coarse] for record in records if record is not None and "extremes" in record]
    is_parted = np.ones(len(scan.bins), dtype=bool)
    if known:
        lowest, highest = np.min(known, axis=0)[0], np.max(known, axis=0)[1]
        has_moved[tied] = (lowest < values) | (highest > values)
        if len(known) == len(records):
            # Where all samples have moved to one value, they are tied as before.
            is_parted[tied] = lowest < highest
    else:
        has_moved[tied] = True
    shares: list[Floats] = [
        np.where(has_moved, np.abs(side.counts.weights) / side.total, 0) for side in (scan.signal, scan.background)
    ]
    if (shares[0] * shares[1])[is_parted].sum() / 2 > TOLERATED * scan.auc_sigma:
        return True
    # One entry that crosses a cut is no tie.
    beside = np.clip([cuts - 1, cuts], 0, len(scan.bins) - 1)
    return any(
        (
            (own[beside] > TOLERATED * side.sigma(cuts))
            & (side.counts.weights[beside] ** 2 > 3 * side.counts.squares[beside])
        ).any()
        for own, side in zip(shares, (scan.signal, scan.background), strict=True)
    )
