"""What the variations change in a process's normalised sums, however each was filled.

The rows are the `filled_variants`. `heppr.store.merging` turns them into those that are reported.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import NamedTuple

import numpy as np

from heppr.binning.counts import Counts, sum_between
from heppr.columns import Booleans, Floats, Integers
from heppr.config import Config, Variation
from heppr.config.options.variations import DIRECTIONS, by_name
from heppr.metrics.curves import dot, running_sum
from heppr.metrics.shift_noise import relative
from heppr.metrics.tails import Tails
from heppr.remember import cached
from heppr.store import keys
from heppr.store.keys import AxisKey, Key, Variant, varied
from heppr.store.processes import Process, samples_of
from heppr.store.store import Store

Change = tuple[Integers | slice, Floats, Floats]
"""Some positions among the variants, the lower edges of bins, and for each of those variants the change in each bin."""


_NEIGHBOURS = 4
_MOST_EDGES = 4096


class _Cumulated(NamedTuple):
    """How some variants change the yield that passes each coarse edge.

    `rows` are the variants' positions. `lowest` are the edges, and `bounds` the fine cuts at them. `changes` has a row
    for each variant, and `scale` is its relative change of the total.
    """

    rows: Integers | slice
    lowest: Floats
    bounds: Integers
    changes: Floats
    scale: Floats

    def bins_passing(self, thresholds: Floats) -> Integers:
        """Return how many coarse bins pass each threshold whole."""
        return np.searchsorted(-self.lowest, -thresholds, side="right")


def filled_variants(config: Config) -> list[Variant]:
    """Return each direction of each variation and of each repeat, in the order of the rows that this module gives."""
    variants = []
    for name, items in by_name(config.variations).items():
        places: dict[str, tuple[int, int]] = {}
        for item in items:
            given = {*item.directions, *item.factors}
            if item.is_of_alternatives:
                given.update(*map(item.directions_on, filter(item.applies_to, config.all_samples)))
            places |= {item.filled_as(direction): (item.repeat, DIRECTIONS.index(direction)) for direction in given}
        variants += [varied(name, direction) for direction in sorted(places, key=places.__getitem__)]
    return variants


def variants_of(config: Config) -> list[Variant]:
    """Return each direction of each variation as it is reported: the repeats under `merge` are one up and one down."""
    merged = {item.name for item in config.variations if item.merge}
    variants = []
    for variant in filled_variants(config):
        directions = DIRECTIONS if variant.name in merged else [variant.direction]
        variants += [varied(variant.name, direction) for direction in directions]
    return list(dict.fromkeys(variants))


def owners_of(variants: Sequence[Variant]) -> Integers:
    """Return the position of each variant's variation."""
    positions = {name: at for at, name in enumerate(dict.fromkeys(variant.name for variant in variants))}
    return np.array([positions[variant.name] for variant in variants], np.int64)


class Variants(NamedTuple):
    """A job's `filled_variants`, the `owners_of` those, and the variants as they are reported."""

    filled: list[Variant]
    owners: Integers
    reported: list[Variant]


@cached
def variants_in(store: Store) -> Variants:
    """Return the variants of a store's configuration. Every result of every unit asks for them."""
    filled = filled_variants(store.config)
    return Variants(filled, owners_of(filled), variants_of(store.config))


@cached
def _rows_of(store: Store, shifts: Key) -> tuple[Integers | slice, Integers | slice]:
    """Return which of a record's named rows the configuration has, and their positions among its variants."""
    names = store.records[shifts]["names"]
    return _rows_named(store, names.dtype.str, names.tobytes())


@cached
def _rows_named(store: Store, dtype: str, text: bytes) -> tuple[Integers | slice, Integers | slice]:
    """The same from the bytes of the names, which most records share."""
    names = tuple(map(tuple, np.frombuffer(text, dtype).reshape(-1, 2).tolist()))
    positions = {variant[1:]: row for row, variant in enumerate(variants_in(store).filled)}
    if names == tuple(positions):
        return slice(None), slice(None)
    known = np.array([at for at, name in enumerate(names) if name in positions], np.int64)
    return known, np.array([positions[names[at]] for at in known], np.int64)


def histogram_shifts(store: Store, process: Process, key: Key) -> Floats:
    """Return the varied minus the nominal contents of a plain histogram, by variant and bin."""

    def nominal(part: Process, _: Floats | None = None) -> Floats:
        return store.summed([part], key, "weights")

    shifts = np.zeros((len(variants_in(store).filled), len(nominal(process))))
    for rows, _, changes in _changes(store, process, key, nominal):
        shifts[rows] += changes
    for row, part, change in _normalisations(store, process, key.region):
        shifts[row] += change * nominal(part)
    return shifts


def passing_shifts(store: Store, process: Process, axis: AxisKey, cuts: Integers, thresholds: Floats) -> Floats:
    """Return the varied minus the nominal yield that passes, by variant and nominal cut.

    `thresholds` are the cuts' oriented scores, and NaN passes everything. The shift is exact at a configured threshold,
    and at one that has been filled by itself. Elsewhere, the change in the coarse bin that a cut divides is shared out
    as the nominal fine bins are, and then kept within what a variant's own axis allows.
    """
    found = np.zeros((len(variants_in(store).filled), len(cuts)))
    for coarse in _cumulated(store, process, axis):
        whole = coarse.bins_passing(thresholds)
        shifts = coarse.changes.take(whole, axis=1)
        if len(inside := np.flatnonzero(cuts != coarse.bounds[whole])):
            share, unshared = _divided(store.tails([process], axis), coarse, whole[inside], cuts[inside])
            slopes = coarse.changes.take(whole[inside] + 1, axis=1, mode="clip") - shifts[:, inside]
            # What merely scales the process is taken from the fine bins, so that it is exact at every cut.
            shifts[:, inside] += share * slopes + coarse.scale * unshared
        found[coarse.rows] += shifts
    for exact in _cumulated(store, process, axis, keys.AT_POINTS):
        columns, edges = np.nonzero(thresholds[:, None] == exact.lowest)
        found[np.ix_(np.arange(len(found))[exact.rows], columns)] = exact.changes[:, edges + 1]
    for row, part, change in _normalisations(store, process, axis.region):
        found[row] += change * store.tails([part], axis).passing.weight[cuts]
    for row, variant in on_own_axes(store, axis).items():
        nominal = store.tails([process], axis).passing.weight[cuts]
        least, most = _passing_range(store, process, axis._replace(variant=variant), thresholds)
        found[row] = np.clip(found[row], least - nominal, most - nominal)
    return found


def _passing_range(store: Store, process: Process, axis: AxisKey, thresholds: Floats) -> tuple[Floats, Floats]:
    """Return the least and the most that can pass each threshold. They are equal unless it divides a bin."""
    bins, counts = store.bins(axis), store.counts([process], axis)
    whole = np.searchsorted(-bins.lowest, -thresholds, side="right")
    following = np.minimum(whole, len(bins) - 1)
    is_divided = (whole < len(bins)) & (thresholds <= bins.highest[following])
    weights, absolute = counts.weights[following], counts.absolute[following]
    passing = store.tails([process], axis).passing.weight[whole]
    negative, positive = (weights - absolute) / 2, (weights + absolute) / 2
    return passing + np.where(is_divided, negative, 0), passing + np.where(is_divided, positive, 0)


def sharing_errors(store: Store, process: Process, axis: AxisKey, cuts: Integers, thresholds: Floats) -> Floats:
    """Estimate the standard deviation that sharing out a coarse bin gives to each of the `passing_shifts`.

    The change within a bin strays from the nominal entries about as much as the changes of the bins around it do.
    """
    variances = np.zeros((len(variants_in(store).filled), len(cuts)))
    for coarse in _cumulated(store, process, axis):
        tails, whole = store.tails([process], axis), coarse.bins_passing(thresholds)
        _, unshared = _divided(tails, coarse, whole, cuts)
        near = np.clip(whole[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 2), 0, len(coarse.lowest))
        nominal, changes = np.diff(tails.passing.weight[coarse.bounds[near]]), np.diff(coarse.changes[:, near])
        ratio = relative(dot(changes, nominal), dot(nominal, nominal))
        strays = np.square(changes - ratio[..., None] * nominal)
        # Half a bin strays by half as much as a whole one, once the sum of both halves is known.
        variance = np.maximum(strays.mean(axis=-1), strays[..., _NEIGHBOURS] / 2) / 4
        is_divided = coarse.lowest[np.maximum(whole - 1, 0)] != thresholds
        variances[coarse.rows] += (variance + np.square((ratio - coarse.scale) * unshared)) * is_divided
    return np.sqrt(variances)


def _divided(tails: Tails, coarse: _Cumulated, whole: Integers, cuts: Integers) -> tuple[Floats, Floats]:
    """Return the share of Σ|w| that passes in the coarse bin after the `whole` ones, and how much more than that does.

    In a bin without entries it is the share of the fine bins.
    """
    start, stop = coarse.bounds[whole], coarse.bounds[np.minimum(whole + 1, len(coarse.lowest))]
    absolute, passing = tails.passing_absolute, tails.passing.weight
    in_bin, share = absolute[stop] - absolute[start], (cuts - start) / np.maximum(stop - start, 1)
    np.divide(absolute[cuts] - absolute[start], in_bin, out=share, where=in_bin > 0)
    share = np.clip(share, 0, 1)
    return share, passing[cuts] - passing[start] - share * (passing[stop] - passing[start])


def weight_squares(
    store: Store, process: Process, key: Key, nominal: Callable[[Store, Process, Key], Counts]
) -> Floats:
    """Return Σδ² and Σδ·w by variant, for the changes δ of the weights w of entries that stay where they are."""
    found = np.zeros((2, len(variants_in(store).filled)))
    for sample in samples_of([process]):
        if (own := key._replace(kind=keys.SHIFTS, sample=sample.name)) in store.records:
            sums = store.records[own]["noise"].T * store.normalisation.factor(own) ** 2
            if (scales := _shape_factors(store, own)) is not None:
                before = nominal(store, replace(process, samples=(sample,)), key)
                sums = _of_scaled_weights(sums, scales, before.squares.sum())
            known, rows = _rows_of(store, own)
            found[:, rows] += sums[:, known]
    for row, part, change in _normalisations(store, process, key.region):
        found[:, row] += np.array([change**2, change]) * nominal(store, part, key).squares.sum()
    return found


@cached
def _shape_factors(store: Store, shifts: Key) -> Floats | None:
    """Return the factor that `shape_only` puts on each varied weight of a record, or None if all are 1."""
    if not _has_shape_only(store):
        return None
    names = store.records[shifts]["names"].tolist()
    factors = np.array([store.normalisation.shape_factor(shifts._replace(variant=varied(*name))) for name in names])
    return factors if (factors != 1).any() else None


@cached
def _has_shape_only(store: Store) -> bool:
    return any(variation.shape_only for variation in store.config.variations)


def _of_scaled_weights(sums: Floats, scales: Floats, nominal_squares: float) -> Floats:
    """Return Σδ² and Σδ·w once each varied weight is scaled by c, so that δ becomes cδ + (c − 1)w."""
    (squares, mixed), excess = sums, scales - 1
    scaled_squares = np.square(scales) * squares + 2 * scales * excess * mixed + np.square(excess) * nominal_squares
    return np.array([np.maximum(scaled_squares, 0), scales * mixed + excess * nominal_squares])


@cached
def on_own_axes(store: Store, axis: AxisKey) -> dict[int, Variant]:
    """Return, by position, the variants that move the score so far from the nominal bins that they have their own."""
    found = enumerate(variants_in(store).filled)
    return {
        row: variant
        for row, variant in found
        if Key.of_axis(keys.BINS, axis._replace(variant=variant)) in store.records
    }


@cached
def moves_entries(store: Store) -> bool:
    """Whether any variation changes more than weights."""
    return any(key.kind == keys.HISTOGRAM and key.variant.name for key in store.records.stored)


def common_edges(store: Store, axis: AxisKey) -> Floats:
    """Return the falling lower edges for curves and areas. Shifts are exact there, but for samples with fewer bins."""
    return _edges_of_changes(store, axis)[-1]


def coarse_size(store: Store, axis: AxisKey) -> int:
    """Return the bytes of one number for each variant at each of the `common_edges`."""
    return len(variants_in(store).filled) * common_edges(store, axis).nbytes


def fewest_edges(store: Store, axis: AxisKey) -> Floats:
    """Return falling lower edges at which all shifts of all samples are exact."""
    return _edges_of_changes(store, axis)[0]


@cached
def _edges_of_changes(store: Store, axis: AxisKey) -> list[Floats]:
    """Return each set of edges that the weights' changes have, or else the moved scores. The smallest comes first."""
    for kind in (keys.SHIFTS, keys.HISTOGRAM):
        by_length = {}
        for key, stored in store.records.stored.items():
            if key.kind == kind and key[2:4] == axis[:2] and not key.detail:
                lowest = stored.record["lowest"]
                by_length[len(lowest)] = lowest
        if by_length:
            return [by_length[length] for length in sorted(by_length)]
    bins = store.bins(axis)
    step = ceil(len(bins.lowest) / _MOST_EDGES)
    return [np.append(bins.lowest[: bins.real : step], np.nan)]


def _cumulated(store: Store, process: Process, axis: AxisKey, detail: str = "") -> list[_Cumulated]:
    def nominal(part: Process, lowest: Floats) -> Floats:
        return sum_between(store.counts([part], axis).weights, store.bounds(axis, lowest))

    def make() -> list[_Cumulated]:
        found, total = [], store.weight([process], axis)
        for rows, lowest, changes in _changes(store, process, Key(keys.HISTOGRAM, "", *axis, detail), nominal):
            summed = running_sum(changes)
            scale = summed[:, -1:] / total if total > 0 else np.zeros((len(summed), 1))
            found.append(_Cumulated(rows, lowest, store.bounds(axis, lowest), summed, scale))
        return found

    names = tuple(sample.name for sample in process.samples)
    size = 64 * len(variants_in(store).filled) if detail else coarse_size(store, axis)
    return store.coarse_cache.get(("changes", names, axis, detail), make, size)


def _changes(
    store: Store, process: Process, key: Key, nominal: Callable[[Process, Floats], Floats]
) -> Iterator[Change]:
    """Yield the changes of the weights, and then those of the variations that move entries."""
    variants, records, factor = variants_in(store).filled, store.records, store.normalisation.factor
    samples = samples_of([process])
    sums: dict[bytes, tuple[Floats, Floats, Booleans]] = {}

    def add(rows: Integers | slice, lowest: Floats, changes: Floats) -> None:
        if lowest.tobytes() not in sums:
            sums[lowest.tobytes()] = lowest, np.zeros((len(variants), len(lowest))), np.zeros(len(variants), bool)
        sums[lowest.tobytes()][1][rows] += changes
        sums[lowest.tobytes()][2][rows] = True

    for sample in samples:
        if (own := key._replace(kind=keys.SHIFTS, sample=sample.name)) in records:
            record = records[own]
            known, rows = _rows_of(store, own)
            changes = record["weights"] * factor(own)
            if (scales := _shape_factors(store, own)) is not None:
                before = nominal(replace(process, samples=(sample,)), record["lowest"])
                changes = scales[:, None] * changes + np.outer(scales - 1, before)
            add(rows, record["lowest"], changes[known])
    may_move_entries = variants if moves_entries(store) else []
    for row, variant in enumerate(may_move_entries):
        moved = tuple(sample for sample in samples if key._replace(sample=sample.name, variant=variant) in records)
        if moved:
            part, own = replace(process, samples=moved), key._replace(variant=variant)
            lowest = records[own._replace(sample=moved[0].name)]["lowest"]
            add(slice(row, row + 1), lowest, store.summed([part], own, "weights") - nominal(part, lowest))
    for lowest, changes, is_filled in sums.values():
        filled = slice(None) if is_filled.all() else np.flatnonzero(is_filled)
        yield filled, lowest, changes[filled]


def _normalisations(store: Store, process: Process, region: str) -> Iterator[tuple[int, Process, float]]:
    """Yield a variant's position, a part of the process that it scales, and the relative change."""
    for variation, rows in _rows_of_normalisations(store):
        if variation.acts_in(region) and (scaled := tuple(filter(variation.applies_to, process.samples))):
            for direction, factor in variation.factors.items():
                yield rows[direction], replace(process, samples=scaled), factor - 1


@cached
def _rows_of_normalisations(store: Store) -> list[tuple[Variation, dict[str, int]]]:
    rows = {variant: row for row, variant in enumerate(variants_in(store).filled)}
    return [
        (variation, {direction: rows[varied(variation.name, direction)] for direction in DIRECTIONS})
        for variation in store.config.variations
        if variation.normalisation
    ]
