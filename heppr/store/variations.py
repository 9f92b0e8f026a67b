"""What the variations change in a process's normalised sums, however each was filled."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from heppr.binning.counts import sum_between
from heppr.columns import Floats, Integers
from heppr.config import Config, Sample
from heppr.metrics.curves import running_sum
from heppr.metrics.memory import remembered
from heppr.store import keys
from heppr.store.keys import AxisKey, Key, Variant, varied
from heppr.store.processes import Process, samples_of
from heppr.store.store import Store

Change = tuple[Integers | slice, Floats, Floats]
"""Some positions among the variants, the lower edges of bins, and for each of those variants the change in each bin."""


def variants_of(config: Config) -> list[Variant]:
    """Return each direction of each variation, in the order of the rows that this module gives."""
    return [
        varied(each.name, direction)
        for each in config.variations
        for direction in (("up", "down") if each.normalisation else each.directions)
    ]


@remembered
def _variants(store: Store) -> list[Variant]:
    return variants_of(store.config)


@remembered
def _rows_of(store: Store, names: tuple[tuple[str, str], ...]) -> tuple[Integers | slice, Integers | slice]:
    """Return which of a record's named rows the configuration has, and their positions among its variants."""
    positions = {variant[1:]: row for row, variant in enumerate(_variants(store))}
    if names == tuple(positions):
        return slice(None), slice(None)
    known = np.array([at for at, name in enumerate(names) if name in positions], np.int64)
    return known, np.array([positions[names[at]] for at in known], np.int64)


def histogram_shifts(store: Store, process: Process, key: Key) -> Floats:
    """Return the varied minus the nominal contents of a plain histogram, by variant and bin."""

    def nominal(part: Process, _: Floats | None = None) -> Floats:
        return store.summed([part], key, "weights")

    shifts = np.zeros((len(_variants(store)), len(nominal(process))))
    for rows, _, changes in _changes(store, process, key, nominal):
        shifts[rows] += changes
    for row, part, change in _normalisations(store, process):
        shifts[row] += change * nominal(part)
    return shifts


def passing_shifts(store: Store, process: Process, axis: AxisKey, cuts: Integers, thresholds: Floats) -> Floats:
    """Return the varied minus the nominal yield that passes, by variant and nominal cut.

    `thresholds` are the cuts' oriented scores, and NaN passes everything. At a configured threshold the shift is exact.
    Elsewhere, the change in the coarse bin that a cut divides is shared out as the nominal fine bins are.
    """
    found = np.zeros((len(_variants(store)), len(cuts)))
    for rows, lowest, bounds, reached, changes in _cumulated(store, process, axis):
        whole = np.searchsorted(-lowest, -thresholds, side="right")
        after = np.minimum(whole + 1, len(lowest))
        start, stop = bounds[whole], bounds[after]
        share = np.clip((cuts - start) / np.maximum(stop - start, 1), 0, 1)
        if ((share > 0) & (share < 1)).any():
            absolute = store.counts([process], axis).absolute
            for at in np.flatnonzero((share > 0) & (share < 1) & (reached[after] > reached[whole])):
                share[at] = absolute[start[at] : cuts[at]].sum() / absolute[start[at] : stop[at]].sum()
        # What merely scales the process is taken from the fine bins, so that it is exact at every cut.
        passing = store.tails([process], axis).passing.weight
        scale = changes[:, -1:] / passing[-1] if passing[-1] > 0 else 0.0
        unshared = passing[cuts] - passing[start] - share * (passing[stop] - passing[start])
        shifts, inside = changes.take(whole, axis=1), np.flatnonzero(cuts != start)
        slopes = changes[:, after[inside]] - shifts[:, inside]
        shifts[:, inside] += share[inside] * slopes + scale * unshared[inside]
        found[rows] += shifts
    for row, part, change in _normalisations(store, process):
        found[row] += change * store.tails([part], axis).passing.weight[cuts]
    for row, variant in on_own_axes(store, axis).items():
        own = axis._replace(variant=variant)
        bins, passing = store.bins(own), store.tails([process], own).passing.weight
        places = np.where(np.isnan(thresholds), len(bins), bins.nearest_cuts(thresholds)[0])
        found[row] = passing[places] - store.tails([process], axis).passing.weight[cuts]
    return found


def weight_changes(store: Store, process: Process, axis: AxisKey) -> Floats:
    """Return Σδ, Σδ² and Σδ·w by variant, for the changes δ of the weights w of entries that stay where they are."""
    found = np.zeros((3, len(_variants(store))))
    for sample in samples_of([process]):
        if (key := Key(keys.SHIFTS, sample.name, *axis)) in store.records:
            record, factor = store.records[key], store.normalisation.factor(key)
            sums = np.column_stack([record["weights"].sum(axis=1) * factor, record["noise"] * factor**2])
            known, rows = _rows_of(store, tuple(map(tuple, record["names"].tolist())))
            found[:, rows] += sums[known].T
    for row, part, change in _normalisations(store, process):
        whole = store.counts([part], axis).summed()
        found[:, row] += change * np.array([whole.weights, change * whole.squares, whole.squares])
    return found


@remembered
def on_own_axes(store: Store, axis: AxisKey) -> dict[int, Variant]:
    """Return, by position, the variants that move the score so far from the nominal bins that they have their own."""
    found = enumerate(_variants(store))
    return {row: each for row, each in found if Key.of_axis(keys.BINS, axis._replace(variant=each)) in store.records}


@remembered
def moving(store: Store) -> set[Key]:
    """Return the keys, without their samples, of the histograms under variations that move entries."""
    return {key._replace(sample="") for key in store.records.stored if key.kind == keys.HISTOGRAM and key.variant.name}


def common_edges(store: Store, axis: AxisKey) -> Floats:
    """Return falling lower edges at which the shifts of all variations are exact, for curves and areas."""

    def make() -> Floats:
        for kind in (keys.SHIFTS, keys.HISTOGRAM):
            for key, stored in store.records.stored.items():
                if key[2:4] == axis[:2] and key.kind == kind and not key.detail:
                    return stored.record["lowest"]
        lowest = store.bins(axis).lowest
        return np.append(lowest[: store.bins(axis).real][:: -(-len(lowest) // 4096)], np.nan)

    return store.cache.get(("common edges", axis), make, 1 << 15)


def _cumulated(
    store: Store, process: Process, axis: AxisKey
) -> list[tuple[Integers | slice, Floats, Integers, Floats, Floats]]:
    def nominal(part: Process, lowest: Floats) -> Floats:
        return sum_between(store.counts([part], axis).weights, store.bounds(axis, lowest))

    def make() -> list[tuple[Integers | slice, Floats, Integers, Floats, Floats]]:
        found = []
        for rows, lowest, changes in _changes(store, process, Key(keys.HISTOGRAM, "", *axis), nominal):
            bounds = store.bounds(axis, lowest)
            reached = running_sum(sum_between(store.counts([process], axis).absolute, bounds))
            found.append((rows, lowest, bounds, reached, running_sum(changes)))
        return found

    names = tuple(sample.name for sample in process.samples)
    return store.cache.get(("changes", names, axis), make, len(_variants(store)) << 14)


def _changes(
    store: Store, process: Process, key: Key, nominal: Callable[[Process, Floats], Floats]
) -> Iterator[Change]:
    """Yield the changes of the weights, and then those of the variations that move entries."""
    variants, records, factor = _variants(store), store.records, store.normalisation.factor
    samples = samples_of([process])
    sums: dict[bytes, tuple[Floats, Floats]] = {}

    def add(rows: Integers | slice, lowest: Floats, changes: Floats) -> None:
        if lowest.tobytes() not in sums:
            sums[lowest.tobytes()] = lowest, np.zeros((len(variants), len(lowest)))
        sums[lowest.tobytes()][1][rows] += changes

    for sample in samples:
        if (own := key._replace(kind=keys.SHIFTS, sample=sample.name)) in records:
            record = records[own]
            known, rows = _rows_of(store, tuple(map(tuple, record["names"].tolist())))
            add(rows, record["lowest"], record["weights"][known] * factor(own))
    for row, variant in enumerate(variants if moving(store) else ()):
        moved = tuple(each for each in samples if key._replace(sample=each.name, variant=variant) in records)
        if moved:
            part, own = replace(process, samples=moved), key._replace(variant=variant)
            lowest = records[own._replace(sample=moved[0].name)]["lowest"]
            add(slice(row, row + 1), lowest, store.summed([part], own, "weights") - nominal(part, lowest))
    for lowest, changes in sums.values():
        changed = np.flatnonzero(changes.any(axis=1))
        yield (slice(None), lowest, changes) if len(changed) == len(changes) else (changed, lowest, changes[changed])


def _normalisations(store: Store, process: Process) -> Iterator[tuple[int, Process, float]]:
    """Yield a variant's position, the part of the process that it scales, and the change, as in a log-normal."""
    by_name = {each.name: each for each in store.config.variations if each.normalisation}
    for row, variant in enumerate(_variants(store) if by_name else ()):
        if (variation := by_name.get(variant.name)) and variation.normalisation:
            scaled: tuple[Sample, ...] = tuple(filter(variation.applies_to, process.samples))
            factor = (1 + variation.normalisation) ** (1 if variant.direction == "up" else -1)
            if scaled:
                yield row, replace(process, samples=scaled), factor - 1
