"""From the shifts that were filled to those that are reported: missing sides are mirrored, and repeats are merged.

`merged` is not linear, so it comes last, in the very bins or numbers that are shown or fitted.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from heppr.columns import Floats, Integers
from heppr.config import Sample, Variation
from heppr.config.options.variations import DIRECTIONS, by_name
from heppr.metrics.shift_noise import relative
from heppr.remember import cached
from heppr.store.keys import Variant, varied
from heppr.store.processes import Process
from heppr.store.store import Store
from heppr.store.variations import variants_in


class _Merge(NamedTuple):
    """One merged variation: its method, the rows of its repeats, and the rows that it is reported in."""

    method: str
    repeats: list[int]
    sides: slice


def variants_on(variations: Iterable[Variation], samples: Sequence[Sample], region: str) -> set[Variant]:
    """Return the reported variants that are given for any of some samples in a region, and not only mirrored."""
    found = set()
    for variation in variations:
        if variation.acts_in(region):
            for sample in filter(variation.applies_to, samples):
                directions = DIRECTIONS if variation.merge else variation.directions_on(sample)
                found |= {varied(variation.name, direction) for direction in directions}
    return found


def mirrored(store: Store, process: Process, region: str, shifts: Floats) -> Floats:
    """Return a process's filled shifts. Where only others have both sides of a variation, its own is mirrored."""
    rows, candidates = _may_need_mirrors(store)
    given = variants_on(candidates, process.samples, region)
    found = shifts.copy() if given else shifts
    for variant in given:
        opposite = variant._replace(direction="down" if variant.direction == "up" else "up")
        if opposite in rows and opposite not in given:
            found[rows[opposite]] = -shifts[rows[variant]]
    return found


@cached
def _may_need_mirrors(store: Store) -> tuple[dict[Variant, int], list[Variation]]:
    """Return the row of each filled variant, and the items of the variations whose samples may differ in sides."""
    rows = {variant: row for row, variant in enumerate(variants_in(store).filled)}
    candidates = []
    for items in by_name(store.config.variations).values():
        if not items[0].merge and (len(items) > 1 or items[0].is_of_alternatives):
            candidates += items
    return rows, candidates


@cached
def source_rows(store: Store) -> Integers:
    """Return, for each reported variant, its row among the filled ones. A merged one has that of its first repeat."""
    rows: dict[Variant | str, int] = {}
    for row, variant in enumerate(variants_in(store).filled):
        rows[variant] = row
        rows.setdefault(variant.name, row)
    return np.array([rows.get(variant, rows[variant.name]) for variant in variants_in(store).reported], np.int64)


@cached
def _merges(store: Store) -> list[_Merge]:
    filled, _, reported = variants_in(store)
    found = []
    for name, items in by_name(store.config.variations).items():
        if method := items[0].merge:
            up = reported.index(varied(name, "up"))
            repeats = [row for row, variant in enumerate(filled) if variant.name == name]
            found.append(_Merge(method, repeats, slice(up, up + 2)))
    return found


def merged(store: Store, shifts: Floats) -> Floats:
    """Turn shifts by filled variant into shifts by reported variant. Each bin or number is merged by itself."""
    if not _merges(store):
        return shifts
    found = shifts[source_rows(store)]
    for merge in _merges(store):
        repeats = shifts[merge.repeats]
        if merge.method == "envelope":
            found[merge.sides] = repeats.max(axis=0, initial=0), repeats.min(axis=0, initial=0)
        else:
            size = np.sqrt(np.square(repeats).sum(axis=0) / _divisor(merge))
            found[merge.sides] = size, -size
    return found


def merged_errors(store: Store, shifts: Floats, errors: Floats) -> Floats:
    """Return the errors of the `merged` shifts, as if the noise of the repeats were independent."""
    found = errors[source_rows(store)]
    for merge in _merges(store):
        repeats, own = shifts[merge.repeats], errors[merge.repeats]
        if merge.method == "envelope":
            extremes = np.array([repeats.argmax(axis=0), repeats.argmin(axis=0)])
            found[merge.sides] = np.take_along_axis(own, extremes, axis=0)
        else:
            shares = relative(np.square(repeats), np.square(repeats).sum(axis=0))
            found[merge.sides] = np.sqrt((shares * np.square(own)).sum(axis=0) / _divisor(merge))
    return found


def _divisor(merge: _Merge) -> int:
    return len(merge.repeats) if merge.method == "rms" else 1


def reported_in_bins(store: Store, process: Process, region: str, shifts: Floats) -> Floats:
    """Turn a process's shifts by filled variant and bin into those by reported variant and bin."""
    return merged(store, mirrored(store, process, region, shifts))
