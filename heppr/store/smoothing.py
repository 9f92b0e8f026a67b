"""The variations' shifts without the simulation's noise, for every band, table, test, fit and export.

`heppr.store.variations` has the shifts as they were filled. A histogram is named here by a key without a sample.
A key with a detail names a plain histogram, and one without names a score on its axis.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from heppr.binning.counts import Counts, sum_between
from heppr.columns import Floats, Integers
from heppr.metrics import events
from heppr.metrics.curves import running_sum
from heppr.metrics.shift_noise import ShiftNoise, paired, weight_noise
from heppr.metrics.systematics import (
    ShiftEvidence,
    Smoothing,
    Verdict,
    evidence_of,
    shares_of,
    smoothing_of,
    verdict_of,
    windows,
)
from heppr.remember import cached
from heppr.store import keys
from heppr.store.keys import AxisKey, Key
from heppr.store.merging import reported_in_bins
from heppr.store.processes import Process, processes_of, samples_of
from heppr.store.store import Store
from heppr.store.variations import (
    fewest_edges,
    histogram_shifts,
    moves_entries,
    owners_of,
    passing_shifts,
    variants_in,
    weight_squares,
)

_BINS = 128


def smooth_passing_shifts(store: Store, process: Process, axis: AxisKey, cuts: Integers, thresholds: Floats) -> Floats:
    """Return the `passing_shifts` without their noise."""
    if not store.config.variations:
        return np.zeros((0, len(cuts)))
    with_total = np.append(cuts, len(store.bins(axis)))
    shifts = passing_shifts(store, process, axis, with_total, np.append(thresholds, np.nan))
    nominal = store.tails([process], axis).passing
    shares = shares_of(nominal.weight[cuts], nominal.weight[-1], nominal.squares[-1])
    return smoothing(store, process, score_key(axis)).passing(shifts[:, :-1], shifts[:, -1], shares)


def template_shifts(store: Store, process: Process, axis: AxisKey, cuts: Integers, thresholds: Floats) -> Floats:
    """Return the shifts that are fitted and exported, by reported variant, of what passes each of some rising cuts.

    They are the smooth ones, unless ``fit.smooth`` is off. Repeats are merged in the bins that end at the cuts.
    """
    shifts_of = smooth_passing_shifts if store.config.fit.smooth else passing_shifts
    in_bins = np.diff(shifts_of(store, process, axis, cuts, thresholds), prepend=0)
    return np.cumsum(reported_in_bins(store, process, axis.region, in_bins), axis=1)


def smooth_histogram_shifts(store: Store, process: Process, key: Key) -> Floats:
    """Return the `histogram_shifts` without their noise, by reported variant."""
    return reported_in_bins(store, process, key.region, _smooth_as_filled(store, process, key, key))


def summed_template_shifts(store: Store, process: Process, key: Key, summing: Floats, judged_in: Key) -> Floats:
    """Return the shifts that are fitted and exported, by reported variant, in sums of a plain histogram's bins.

    `summing` has a row for each bin and a column for each sum. Repeats are merged in the sums. The noise is measured
    in the histogram `judged_in`, which is of the same values.
    """
    if store.config.fit.smooth:
        shifts = _smooth_as_filled(store, process, key, judged_in)
    else:
        shifts = histogram_shifts(store, process, key)
    return reported_in_bins(store, process, key.region, shifts @ summing)


def _smooth_as_filled(store: Store, process: Process, key: Key, judged_in: Key) -> Floats:
    shifts = histogram_shifts(store, process, key)
    if not len(shifts):
        return shifts
    nominal, kept = _nominal(store, process, key), smoothing(store, process, judged_in)
    shares = shares_of(running_sum(nominal.weights), nominal.weights.sum(), nominal.squares.sum())
    smooth = np.diff(kept.passing(running_sum(shifts), shifts.sum(axis=1), shares))
    return np.where(kept.shape[:, None] == 1, shifts, smooth)


def score_key(axis: AxisKey) -> Key:
    """Name a score's histogram."""
    return Key.of_axis(keys.HISTOGRAM, axis)


def smoothing(store: Store, process: Process, key: Key) -> Smoothing:
    """Return what is kept of a process's shifts in a histogram."""
    return _smoothing(store, process.name, key)


@cached
def _smoothing(store: Store, name: str, key: Key) -> Smoothing:
    role = _role_of(store, name)
    return smoothing_of(_evidence(store, role, key)[name], _verdict(store, role, key._replace(region="")))


def verdict(store: Store, process: Process, key: Key) -> Verdict:
    """Return which variations are real for a process. All backgrounds share this, and so do all signals or classes."""
    return _verdict(store, _role_of(store, process.name), key._replace(region=""))


@cached
def _role_of(store: Store, name: str) -> str:
    roles = ("signal", "background", "classes")
    return next(role for role in roles if any(sample.process == name for sample in getattr(store.config, role)))


@cached
def _verdict(store: Store, role: str, key: Key) -> Verdict:
    config = store.config
    regions = [region.name for region in config.regions] or [""]
    found = [list(_evidence(store, role, key._replace(region=region)).values()) for region in regions]
    filled = {variation.name for variation in config.variations if not variation.normalisation}
    variants, owners, _ = variants_in(store)
    is_exact = np.array([variant.name not in filled for variant in variants])
    # The directions of a repeat differ in their last word only.
    repeats = owners_of([variant._replace(name=str(variant).rpartition(" ")[0]) for variant in variants])
    return verdict_of([processes for processes in found if processes], owners, is_exact, repeats)


def _evidence(store: Store, role: str, key: Key) -> dict[str, ShiftEvidence]:
    """Return what each process of a role shows in one histogram, as far as it is filled for that."""

    def make() -> dict[str, ShiftEvidence]:
        nominal_key = key if key.detail else key._replace(kind=keys.FINE)
        processes = [
            process
            for process in sorted(processes_of(getattr(store.config, role)), key=lambda process: process.name)
            if nominal_key._replace(sample=process.samples[0].name) in store.records
        ]
        if not processes:
            return {}
        weights = windows(np.sum([np.abs(_nominal(store, process, key).weights) for process in processes], axis=0))
        return {process.name: evidence_of(noise_of(store, [process], key), weights) for process in processes}

    size = 1024 * len(store.config.variations) * len(getattr(store.config, role))
    return store.coarse_cache.get(("evidence", role, key), make, size)


@cached
def noise_edges(store: Store, axis: AxisKey) -> Floats:
    """Return the falling lower edges of the bins in which the noise on a score's axis is measured."""
    for sample in store.config.all_samples:
        if (key := Key(keys.NOMINAL_BLOCKS, sample.name, *axis)) in store.records:
            return store.records[key]["block_lowest"]
    lowest = fewest_edges(store, axis)
    return np.append(lowest[: -1 : max(len(lowest) // _BINS, 1)], np.nan)


def _nominal(store: Store, process: Process, key: Key) -> Counts:
    if key.detail:
        return store.histogram([process], key)[1]

    def make() -> Counts:
        axis = AxisKey(key.score, key.region)
        fine, bounds = store.counts([process], axis), store.bounds(axis, noise_edges(store, axis))
        return Counts(sum_between(fine.weights, bounds), sum_between(fine.squares, bounds))

    names = tuple(sample.name for sample in process.samples)
    return store.coarse_cache.get(("nominal of noise", names, key), make, 16 * _BINS)


def noise_of(store: Store, processes: Sequence[Process], key: Key) -> ShiftNoise:
    """Return the noise of the shifts of the sum of some processes."""

    def make() -> ShiftNoise:
        if len(processes) == 1:
            return _of_process(store, processes[0], key)
        first, *others = sorted(processes, key=lambda process: process.name)
        return sum((noise_of(store, [process], key) for process in others), noise_of(store, [first], key))

    size = 2 * len(store.config.variations) * 8 * _BINS * (36 if moves_entries(store) else 4)
    return store.coarse_cache.get(("noise", tuple(process.name for process in processes), key), make, size)


def _of_process(store: Store, process: Process, key: Key) -> ShiftNoise:
    nominal, axis = _nominal(store, process, key), AxisKey(key.score, key.region)
    if key.detail:
        shifts, widening = histogram_shifts(store, process, key), None
    else:
        lowest = noise_edges(store, axis)
        shifts = np.diff(passing_shifts(store, process, axis, store.bounds(axis, lowest)[1:], lowest), prepend=0)
        widening = store.widening([process], axis)
    nominal_blocks, moved, unknown = _blocks(store, process, key)
    sums, of_weights = weight_squares(store, process, key, nominal=_nominal), shifts.copy()
    for row, blocks in moved.items():
        of_weights[row] = of_weights[row] - blocks.sum(axis=0) if sums[0, row] else 0
    trend, mixed, scatter = weight_noise(nominal, of_weights, sums)
    scatter[unknown] = np.nan
    if moved and not store.config.event_id:
        alternatives = {name for sample in process.samples for name in sample.alternatives}
        variants = variants_in(store).filled
        moved = {
            row: paired(blocks, nominal, is_alternative=variants[row].name in alternatives)
            for row, blocks in moved.items()
        }
    factors = events.for_total(widening), float(events.for_efficiency(widening, np.array(0.5)))
    return ShiftNoise(nominal, shifts, trend, mixed, scatter, moved, nominal_blocks, factors)


def _blocks(store: Store, process: Process, key: Key) -> tuple[Floats | float, dict[int, Floats], list[int]]:
    """Return the nominal Σw by block, the shifts of the variants that move entries, and those stored without blocks."""
    records, factor = store.records, store.normalisation.factor
    nominal: Floats | float = 0.0
    moved: dict[int, Floats] = {}
    unknown: list[int] = []
    if not moves_entries(store):
        return nominal, moved, unknown
    variants = variants_in(store).filled
    for sample in samples_of([process]):
        own = key._replace(sample=sample.name)
        before_key = own if key.detail else own._replace(kind=keys.NOMINAL_BLOCKS)
        before = None
        if before_key in records and "blocks" in records[before_key]:
            before = records[before_key]["blocks"] * factor(before_key)
            nominal = nominal + before
        for row, variant in enumerate(variants):
            if (after := own._replace(variant=variant)) not in records:
                continue
            if before is None or "blocks" not in records[after]:
                unknown.append(row)
            else:
                moved[row] = moved.get(row, 0) + records[after]["blocks"] * factor(after) - before
    return nominal, moved, unknown
