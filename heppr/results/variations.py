"""Systematic variations: what each moves at the nominal thresholds, and their band on the curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields
from itertools import starmap
from typing import Any, TypeVar

import numpy as np

from heppr.analysis.plain import OneLine, lines_of
from heppr.analysis.unit import Unit
from heppr.columns import Booleans, Floats, Integers
from heppr.errors import DataError
from heppr.metrics import curves
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.paired import background_efficiency_at
from heppr.metrics.significance import is_guarded
from heppr.remember import cached, cached_property
from heppr.results.variation_errors import auc_errors, efficiency_errors, yield_errors
from heppr.store.keys import AxisKey, Variant
from heppr.store.merging import merged, merged_errors, mirrored, source_rows
from heppr.store.processes import Process
from heppr.store.smoothing import score_key, smooth_passing_shifts, smoothing, verdict
from heppr.store.store import Store
from heppr.store.variations import coarse_size, common_edges, on_own_axes, owners_of, passing_shifts, variants_in

T = TypeVar("T")

VALUE, SHIFT, ERROR, SMOOTHED = range(4)
"""The places of a `Shift`'s numbers in the last dimension of an array."""

REAL, RATE_ONLY, NOISE, NO_EFFECT = "real", "rate only", "noise", "none"
_EFFECTS = (NO_EFFECT, NOISE, RATE_ONLY, REAL)
"""From the weakest. A unit has the stronger of those of its two classes."""


@dataclass(frozen=True)
class Shift:
    """What a variation does to one number.

    Attributes
    ----------
    value, shift
        The varied value as it was filled, and that minus the nominal one.
    error
        The statistical error of the shift. It is NaN if the stored sums do not tell.
    smoothed
        The shift without any part that cannot be told from noise. Tables, bands and the fit use this one.
    """

    value: float
    shift: float
    error: float
    smoothed: float


@dataclass(frozen=True)
class VariedPoint:
    """A working point's nominal threshold, applied to a variation."""

    name: str
    threshold: float
    signal_efficiency: Shift
    yields: dict[str, Shift]
    background_efficiency: Shift | None = None


@dataclass(frozen=True)
class VariationEffect:
    """One direction of a variation.

    Its `effect` is ``real``; ``rate only`` if only a change of the totals can be told from noise; ``noise`` if no
    change can; or ``none`` if nothing changes.
    """

    auc: Shift
    points: list[VariedPoint]
    effect: str


@dataclass(frozen=True, eq=False)
class Variations:
    """All variations of one unit. A job has very many of these numbers, so they are kept as arrays.

    Attributes
    ----------
    auc
        The numbers of a `Shift`, by variant.
    points
        The name and threshold of each working point that exists.
    at_points
        By variant and point: for each of the `efficiencies` and the yield of each of the `processes`, those numbers.
    is_supported
        By point, for each of those: whether at least 25 effective entries pass.
    effects, p_values
        By variant: its `VariationEffect.effect`, and the chance that noise alone gives as much as its variation shows.
    efficiencies
        The names of ε_s and ε_b. Without a background there is only the first, and `auc` is NaN.
    """

    variants: list[Variant]
    auc: Floats
    points: list[tuple[str, float]]
    processes: list[str]
    at_points: Floats
    is_supported: Booleans
    effects: list[str]
    p_values: Floats
    efficiencies: list[str]

    @property
    def only_noise(self) -> list[str]:
        """The names of the variations whose changes cannot be told from noise."""
        pairs = zip(self.variants, self.effects, strict=True)
        return list(dict.fromkeys(variant.name for variant, effect in pairs if effect == NOISE))

    def _by_direction(self, of_variants: Sequence[T]) -> dict[str, dict[str, T]]:
        """Arrange one item for each variant by variation, and then by direction."""
        found: dict[str, dict[str, T]] = {}
        for variant, item in zip(self.variants, of_variants, strict=True):
            found.setdefault(variant.name, {})[variant.direction] = item
        return found

    def _point(self, position: int, shifts: Sequence[object]) -> dict[str, Any]:
        """Return the fields of a `VariedPoint`, from the shifts in the order of `at_points`."""
        (name, threshold), count = self.points[position], len(self.efficiencies)
        efficiencies = dict(zip(self.efficiencies, shifts[:count], strict=True))
        yields = dict(zip(self.processes, shifts[count:], strict=True))
        return {"name": name, "threshold": threshold, **efficiencies, "yields": yields}

    @cached_property
    def varied(self) -> dict[str, dict[str, VariationEffect]]:
        """By variation, and then by ``up`` and ``down`` as far as they are given."""
        found = []
        for auc, by_point, effect in zip(self.auc.tolist(), self.at_points.tolist(), self.effects, strict=True):
            points = [VariedPoint(**self._point(at, list(starmap(Shift, own)))) for at, own in enumerate(by_point)]
            found.append(VariationEffect(Shift(*auc), points, effect))
        return self._by_direction(found)

    def as_json(self) -> dict[str, dict[str, OneLine]]:
        """Return `varied` for ``results.json``, with one line for each direction."""
        shift = {field.name: ... for field in fields(Shift)}
        points = [self._point(at, [shift] * self.at_points.shape[2]) for at in range(len(self.points))]
        shape, numbers = {"working_points": points, "effect": ...}, self.at_points.reshape(len(self.variants), -1)
        if "background_efficiency" in self.efficiencies:
            shape, numbers = {"auc": shift} | shape, np.hstack([self.auc, numbers])
        rows: list[list[float | str]] = [
            [*row, effect] for row, effect in zip(numbers.tolist(), self.effects, strict=True)
        ]
        return self._by_direction(lines_of(shape, rows))


def relative_to_nominal(numbers: Floats, part: int) -> Floats:
    """Return one part of some shifts' numbers as a fraction of the nominal value."""
    return divide(numbers[..., part], np.abs(numbers[..., VALUE] - numbers[..., SHIFT]))


@cached
def variations_of(unit: Unit) -> Variations | None:
    """Return what each variation does to a unit's AUC, and to its working points at the nominal thresholds."""
    if not unit.config.variations:
        return None
    scan, processes, whole = unit.scan, unit.signal + unit.background, unit.whole or unit
    _require_weight(unit)
    auc = np.full((len(variants_in(unit.store).reported), 4), np.nan)
    if unit.background:
        shifts, smoothed = _auc_shifts(unit, smooth=False), _auc_shifts(unit, smooth=True)
        auc = _numbers(unit, scan.auc, shifts, auc_errors(unit), smoothed)

    cuts, _ = cuts_of_points(unit)
    filled, smooth = (_at_points(unit, yields) for yields in (at_points(whole), _smooth_at_points(whole)))
    errors = [_efficiency_errors(whole, role) for role in unit.roles.values()]
    errors += [_yield_errors(whole)[process.name] for process in processes]
    shifts = _numbers(unit, filled[0], filled[1:] - filled[0], np.stack(errors, axis=-1), smooth[1:] - smooth[0])
    classes = [*map(unit.tails, unit.roles.values()), *(unit.tails([process]) for process in processes)]
    return Variations(
        variants_in(unit.store).reported,
        auc,
        [(named.name, named.threshold) for named in unit.points if named.exists],
        [process.name for process in processes],
        shifts,
        np.stack([is_guarded(tails.passing.effective_at(cuts)) for tails in classes], axis=-1),
        *_effects(unit),
        [f"{role}_efficiency" for role in unit.roles],
    )


def _numbers(unit: Unit, nominal: Floats | float, shifts: Floats, errors: Floats, smoothed: Floats) -> Floats:
    """Stack the numbers of a `Shift` by reported variant. Each is merged from the repeats' own shifts of it."""
    store, change = unit.store, merged(unit.store, shifts)
    return np.stack([nominal + change, change, merged_errors(store, shifts, errors), merged(store, smoothed)], axis=-1)


def _auc_shifts(unit: Unit, *, smooth: bool) -> Floats:
    signal, background = (
        _passing(unit.store, unit.axis, role, smooth=smooth) for role in (unit.signal, unit.background)
    )
    areas = curves.auc(np.diff(signal), np.diff(background), signal[:, 1:])
    shifts = areas[1:] - areas[0]
    for row, variant in (_kept_on_own_axes(unit) if smooth else on_own_axes(unit.store, unit.axis)).items():
        shifts[row] = unit.scan_of(variant, own_axis=True).auc - unit.scan.auc
    return shifts


def _kept_on_own_axes(unit: Unit) -> dict[int, Variant]:
    """Return the variants with an axis of their own whose shape is real, since only that axis can follow them."""
    own = on_own_axes(unit.store, unit.axis)
    if not own:
        return own
    key = score_key(unit.axis)
    shapes = np.max([smoothing(unit.store, process, key).shape for process in unit.signal + unit.background], axis=0)
    return {row: variant for row, variant in own.items() if shapes[row] == 1}


def _at_points(unit: Unit, yields: dict[str, Floats]) -> Floats:
    """Return ε_s, ε_b and each process's yield in the last dimension: nominal and then by variant, at each point."""
    efficiencies = []
    for role in unit.roles.values():
        sums = np.sum([yields[process.name] for process in role], axis=0)
        efficiencies.append(divide(sums[:, :-1], sums[:, -1:]))
    own = [yields[process.name][:, :-1] for process in unit.signal + unit.background]
    return np.stack([*efficiencies, *own], axis=-1)


def _effects(unit: Unit) -> tuple[list[str], Floats]:
    """Return each variant's effect and p-value. A variation's directions share them, as do a class's processes."""
    store, roles = unit.store, unit.roles.values()
    ranks = np.max([_effect_ranks(store, unit.axis, processes) for processes in roles], axis=0)
    p_values = np.min([2 * verdict(store, role[0], score_key(unit.axis)).p_value for role in roles], axis=0, initial=1)
    return [_EFFECTS[rank] for rank in ranks[source_rows(store)].tolist()], p_values[source_rows(store)]


@cached
def _effect_ranks(store: Store, axis: AxisKey, processes: tuple[Process, ...]) -> Integers:
    """Return the position among `_EFFECTS` of what each filled variant does to one class."""
    owners = variants_in(store).owners

    def in_any_direction(holds: Booleans) -> Booleans:
        return np.bincount(owners, holds)[owners] > 0

    passing, found = _passing(store, axis, processes, smooth=False), verdict(store, processes[0], score_key(axis))
    is_changed = np.abs(passing[1:] - passing[0]).max(axis=1) > 1e-10 * np.abs(passing[0]).max()
    conditions = [~in_any_direction(is_changed), in_any_direction(found.shape > 0), in_any_direction(found.rate > 0)]
    ranks = [_EFFECTS.index(effect) for effect in (NO_EFFECT, REAL, RATE_ONLY)]
    return np.select(conditions, ranks, _EFFECTS.index(NOISE))


def _require_weight(unit: Unit) -> None:
    variants = variants_in(unit.store).filled
    for role, processes in unit.roles.items():
        totals = _passing(unit.store, unit.axis, processes, smooth=False)[1:, -1]
        if unit.whole is None and not unit.analysis.region and not (totals > 0).all():
            row = int(np.argmin(totals > 0))
            raise DataError(
                f"The weights of the {role} of {unit.title} sum to {round(totals[row], 9):g} in the variation "
                f"'{variants[row]}', and efficiencies need a positive sum. Check what it does to cuts and weight."
            )


def cuts_of_points(unit: Unit) -> tuple[Integers, Floats]:
    """Return the nominal cuts of the working points that exist, and their oriented thresholds."""
    points = [named for named in unit.points if named.exists]
    thresholds = np.array([unit.judgement.sign * point.threshold for point in points])
    return np.array([point.cut for point in points], np.int64), thresholds


@cached
def at_points(unit: Unit) -> dict[str, Floats]:
    """Return each process's yield as filled, nominal and then by variant, at each working point and then in all."""
    return _yields_at_points(unit, smooth=False)


@cached
def _smooth_at_points(unit: Unit) -> dict[str, Floats]:
    return _yields_at_points(unit, smooth=True)


def _yields_at_points(unit: Unit, *, smooth: bool) -> dict[str, Floats]:
    cuts, thresholds = cuts_of_points(unit)
    cuts, thresholds = np.append(cuts, len(unit.scan.bins)), np.append(thresholds, np.nan)
    processes = unit.signal + unit.background
    return {
        process.name: varied_yields(unit.store, unit.axis, [process], cuts, thresholds, smooth=smooth)
        for process in processes
    }


@cached
def _efficiency_errors(unit: Unit, processes: tuple[Process, ...]) -> Floats:
    return efficiency_errors(unit, processes, cuts_of_points(unit)[0])


@cached
def _yield_errors(unit: Unit) -> dict[str, Floats]:
    cuts, _ = cuts_of_points(unit)
    return {
        process.name: np.abs(mirrored(unit.store, process, unit.axis.region, yield_errors(unit, process, cuts)))
        for process in unit.signal + unit.background
    }


def varied_yields(
    store: Store,
    axis: AxisKey,
    processes: Sequence[Process],
    cuts: Integers,
    thresholds: Floats,
    *,
    smooth: bool = True,
) -> Floats:
    """Return the yield that passes each nominal cut, of a given oriented score: nominal, then by filled variant."""
    shifts_of = smooth_passing_shifts if smooth else passing_shifts
    shifts = sum(
        mirrored(store, process, axis.region, shifts_of(store, process, axis, cuts, thresholds))
        for process in processes
    )
    nominal = store.tails(processes, axis).passing.weight[cuts]
    found = nominal + np.vstack([np.zeros(len(cuts)), shifts])
    # Where a variation leaves nothing, a remainder of rounding would be taken for a class with efficiencies.
    return np.where(np.abs(found) < 1e-10 * np.abs(nominal), 0, found)


def _passing(store: Store, axis: AxisKey, processes: Sequence[Process], *, smooth: bool) -> Floats:
    """Return `varied_yields` at the edges that all variations have, from the cut that nothing passes."""

    def make() -> Floats:
        lowest = common_edges(store, axis)
        found = varied_yields(store, axis, processes, store.bounds(axis, lowest)[1:], lowest, smooth=smooth)
        return np.column_stack([np.zeros(len(found)), found])

    key = ("varied", smooth, axis, *(process.name for process in processes))
    return store.cache.get(key, make, coarse_size(store, axis))


def varied_curves(
    unit: Unit, signal_efficiency: Floats, *, smooth: bool = True
) -> tuple[Floats, dict[Variant, Floats]]:
    """Return ε_b at each signal efficiency: the nominal one, and each filled variant's."""
    scan, variants = unit.scan, variants_in(unit.store).filled
    nominal = background_efficiency_at(scan.signal, scan.background, signal_efficiency)
    signals, backgrounds = (
        _passing(unit.store, unit.axis, role, smooth=smooth) for role in (unit.signal, unit.background)
    )
    coarse = [
        _crossing(divide(signal, signal[-1]), divide(background, background[-1]), signal_efficiency)
        for signal, background in zip(signals, backgrounds, strict=True)
    ]
    found = {variant: nominal + varied - coarse[0] for variant, varied in zip(variants, coarse[1:], strict=True)}
    for variant in (_kept_on_own_axes(unit) if smooth else on_own_axes(unit.store, unit.axis)).values():
        own = unit.scan_of(variant, own_axis=True)
        found[variant] = background_efficiency_at(own.signal, own.background, signal_efficiency)
    return nominal, found


def _crossing(signal: Floats, background: Floats, targets: Floats) -> Floats:
    after = np.clip(np.searchsorted(np.maximum.accumulate(signal), targets * (1 - 1e-12)), 1, len(signal) - 1)
    along = np.nan_to_num(divide(targets - signal[after - 1], signal[after] - signal[after - 1]))
    return background[after - 1] + along * (background[after] - background[after - 1])


def real_shifts(unit: Unit, signal_efficiency: Floats) -> tuple[Floats, Floats]:
    """Return ε_b at each signal efficiency, and by variant its shift without the noise of the simulation."""

    def make() -> tuple[Floats, Floats]:
        nominal, found = varied_curves(unit, signal_efficiency)
        return nominal, merged(unit.store, np.nan_to_num(np.array(list(found.values())) - nominal))

    return unit.while_used(("real shifts", signal_efficiency.tobytes()), make, 0)


def band_of(unit: Unit, signal_efficiency: Floats) -> Band:
    """Return ε_b at each signal efficiency, with every variation's largest real rise and fall added in quadrature."""
    nominal, shifts = real_shifts(unit, signal_efficiency)
    starts = np.flatnonzero(np.diff(owners_of(variants_in(unit.store).reported), prepend=-1))
    down, up = (np.hypot.reduce(np.maximum.reduceat(np.maximum(moves, 0), starts)) for moves in (-shifts, shifts))
    return Band(nominal, np.maximum(nominal - down, 0), np.minimum(nominal + up, 1))


def ranked(variants: Sequence[Variant], shifts: Floats) -> list[int]:
    """Return the variants' positions, from the variation with the largest shift. Its directions stay together."""
    owners, largest = owners_of(variants), np.zeros(len(variants))
    np.fmax.at(largest, owners, np.fmax.reduce(np.abs(shifts).reshape(len(variants), -1), axis=1, initial=0))
    return np.argsort(-largest[owners].round(12), kind="stable").tolist()
