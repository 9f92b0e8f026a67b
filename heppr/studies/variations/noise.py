"""The variance that the simulation's statistics give to each variation's shift of ε_b, at fixed ε_s."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from heppr.analysis.unit import Unit
from heppr.binning.counts import sum_between
from heppr.columns import Floats, Integers
from heppr.metrics import events
from heppr.metrics.confusion import divide
from heppr.metrics.paired import background_efficiency_at
from heppr.metrics.systematics import paired_variance, roughness
from heppr.metrics.tails import Tails
from heppr.store import keys
from heppr.store.keys import Key, Variant
from heppr.store.processes import Process, samples_of
from heppr.store.variations import on_own_axes, variants_of, weight_changes
from heppr.studies.variations.own_axis import moved_classes

BLOCKS = "blocks of variations"
"""The kind of the records in blocks that have no other use: the nominal ones, and those on a variation's own axis."""

_SLOPE_REACH = 0.02
_ROUGH_BINS = 16
_SHARED_EVENTS = 0.3
"""A class in two trees of different events is this smooth only a few times in a hundred."""


def shift_variances(unit: Unit, signal_efficiency: Floats) -> Floats:
    """Return the variance of the shift, by variant and signal efficiency."""
    scan = unit.scan
    reach = np.minimum(_SLOPE_REACH, np.maximum(np.minimum(signal_efficiency, 1 - signal_efficiency) / 2, 1e-3))
    ends = np.clip([signal_efficiency - reach, signal_efficiency + reach], 0, 1)
    low, high = (background_efficiency_at(scan.signal, scan.background, each) for each in ends)
    slopes = (high - low) / (ends[1] - ends[0])
    cuts = np.minimum(scan.signal.tightest_reaching(signal_efficiency), len(scan.bins))
    variances = _of_weights(unit, unit.background, scan.background, cuts)
    variances += slopes**2 * _of_weights(unit, unit.signal, scan.signal, cuts)

    nominal = _blocks(unit, unit.key(BLOCKS))
    for row, variant in enumerate(variants_of(unit.config) if nominal else ()):
        own_axis = row in on_own_axes(unit.store, unit.axis)
        key = unit.key(BLOCKS if own_axis else keys.HISTOGRAM)._replace(variant=variant)
        if nominal and (varied := _blocks(unit, key)):
            moved = paired_variance(nominal, varied, signal_efficiency, slopes, same_bins=not own_axis)
            if not own_axis and _is_unmatched(unit, variant) and (scatter := _scatter(unit, variant)) < _SHARED_EVENTS:
                independent = 2 * (scan.background.sigma(cuts) ** 2 + (slopes * scan.signal.sigma(cuts)) ** 2)
                # What scatters in a bin has crossed one of its two edges.
                crossing = (1 / scan.background.effective + slopes**2 / scan.signal.effective) / _ROUGH_BINS
                moved = np.minimum(moved, scatter * np.minimum(independent, crossing))
            # On an axis of its own, the blocks have the varied weights too.
            variances[row] = moved + (0 if own_axis else variances[row])
    return variances


def _of_weights(unit: Unit, processes: Sequence[Process], whole: Tails, cuts: Integers) -> Floats:
    """Return the variance of the shift of a class's efficiency, from the changes δ of its weights w.

    Only δ − cw moves an efficiency, where c scales the whole class. Its square is taken to be spread over the score as
    w² is in each process.
    """
    changes = [weight_changes(unit.store, each, unit.axis) for each in processes]
    scale, efficiency = np.sum([each[0] for each in changes], axis=0) / whole.total, whole.efficiency[cuts]
    variances = np.zeros((len(scale), len(cuts)))
    for process, (_, own, mixed) in zip(processes, changes, strict=True):
        squares = unit.tails([process]).passing.squares
        if squares[-1] > 0:
            share = np.maximum((own - 2 * scale * mixed) / squares[-1] + scale**2, 0)
            variances += np.outer(share, (1 - 2 * efficiency) * squares[cuts] + efficiency**2 * squares[-1])
    return variances * events.for_efficiency(whole.widening, efficiency) / whole.total**2


def _blocks(unit: Unit, key: Key) -> list[Floats] | None:
    """Return each class's blocks, with the nominal ones for samples that have none under the key, unless none has."""
    store, found, is_changed = unit.store, [], False
    for processes in (unit.signal, unit.background):
        parts = []
        for sample in samples_of(processes):
            own = key._replace(sample=sample.name)
            is_changed |= own in store.records
            own = own if own in store.records else unit.key(BLOCKS)._replace(sample=sample.name)
            if own not in store.records:
                return None
            parts.append(store.records[own]["blocks"] * store.normalisation.factor(own))
        found.append(np.sum(parts, axis=0))
    return found if is_changed else None


def _is_unmatched(unit: Unit, variant: Variant) -> bool:
    """Whether it reads another tree, whose events are matched to the nominal ones only by their positions."""
    variation = next(each for each in unit.config.variations if each.name == variant.name)
    return not unit.config.event_id and "tree" in variation.directions[variant.direction]


def _scatter(unit: Unit, variant: Variant) -> float:
    """Return the `roughness` of a variant's histograms, which is near 1 for other events and far less for the same."""
    found = [0.0]
    for _, before, after, _ in moved_classes(unit, variant):
        reached = np.cumsum(before.squares)
        inner = np.searchsorted(reached, reached[-1] * np.arange(1, _ROUGH_BINS) / _ROUGH_BINS) + 1
        ends = np.unique([0, *inner, len(reached)])
        change = after.weights * np.nan_to_num(divide(before.weights.sum(), after.weights.sum())) - before.weights
        found.append(roughness(sum_between(change, ends), 2 * sum_between(before.squares, ends)))
    return max(found)
