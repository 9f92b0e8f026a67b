"""Systematic variations: what each moves at the nominal thresholds, and their band on the curves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from heppr.analysis.unit import Unit, answer
from heppr.columns import Booleans, Floats, Integers
from heppr.errors import DataError
from heppr.metrics import curves
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.paired import background_efficiency_at
from heppr.metrics.significance import is_guarded
from heppr.metrics.systematics import without_noise
from heppr.store.keys import Variant
from heppr.store.processes import Process
from heppr.store.variations import common_edges, on_own_axes, passing_shifts, variants_of
from heppr.studies.variations.noise import shift_variances


@dataclass(frozen=True)
class Shift:
    """A varied value, and that minus the nominal one."""

    value: float
    shift: float


@dataclass(frozen=True)
class VariedPoint:
    """A working point's nominal threshold, applied to a variation."""

    name: str
    threshold: float
    signal_efficiency: Shift
    background_efficiency: Shift
    yields: dict[str, Shift]


@dataclass(frozen=True)
class Varied:
    """One direction of a variation."""

    auc: Shift
    points: list[VariedPoint]


@dataclass(frozen=True, eq=False)
class Variations:
    """All variations of one unit. A job has very many of these numbers, so they are kept as arrays.

    Attributes
    ----------
    auc
        The value and the shift, by variant.
    points
        The name and threshold of each working point that exists.
    at_points
        By variant and point: for ε_s, for ε_b and for the yield of each of the `processes`, the value and the shift.
    is_supported
        By point, for each of those: whether the entries that pass meet the guard.
    """

    variants: list[Variant]
    auc: Floats
    points: list[tuple[str, float]]
    processes: list[str]
    at_points: Floats
    is_supported: Booleans

    @property
    def relative(self) -> Floats:
        """The shifts of `at_points`, as fractions of the nominal values."""
        return divide(self.at_points[..., 1], np.abs(self.at_points[..., 0] - self.at_points[..., 1]))

    def _tree(self, shift: Any, point: Any, varied: Any) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for variant, auc, rows in zip(self.variants, self.auc.tolist(), self.at_points.tolist(), strict=True):
            points = []
            for (name, threshold), row in zip(self.points, rows, strict=True):
                signal, background, *yields = [shift(value=value, shift=change) for value, change in row]
                efficiencies = {"signal_efficiency": signal, "background_efficiency": background}
                points.append(
                    point(
                        name=name,
                        threshold=threshold,
                        **efficiencies,
                        yields=dict(zip(self.processes, yields, strict=True)),
                    )
                )
            found.setdefault(variant.name, {})[variant.direction] = varied(shift(value=auc[0], shift=auc[1]), points)
        return found

    @cached_property
    def varied(self) -> dict[str, dict[str, Varied]]:
        """By variation, and then by ``up`` and ``down`` as far as they are given."""
        return self._tree(Shift, VariedPoint, Varied)

    def as_json(self) -> dict[str, dict[str, Any]]:
        """Return `varied` as plain data."""
        return self._tree(dict, dict, lambda auc, points: {"auc": auc, "working_points": points})


@answer
def variations_of(unit: Unit) -> Variations | None:
    """Return what each variation does to a unit's AUC, and to its working points at the nominal thresholds."""
    variants = variants_of(unit.config)
    if not variants:
        return None
    scan, processes = unit.scan, unit.signal + unit.background
    signal, background = (_passing(unit, each) for each in (unit.signal, unit.background))
    _require_weight(unit, variants, signal[1:, -1], background[1:, -1])
    areas = curves.auc(np.diff(signal), np.diff(background), signal[:, 1:])
    shifts = areas[1:] - areas[0]
    for row, variant in on_own_axes(unit.store, unit.axis).items():
        shifts[row] = unit.scan_of(variant, own_axis=True).auc - scan.auc
    points = [each for each in unit.points if each.point.exists]
    yields = at_points(unit.whole or unit)
    rows = []
    for role in (unit.signal, unit.background):
        sums = np.sum([yields[each.name] for each in role], axis=0)
        rows.append(divide(sums[:, :-1], sums[:, -1:]))
    values = np.stack([*rows, *(yields[each.name][:, :-1] for each in processes)], axis=-1)
    cuts, _ = cuts_of_points(unit)
    classes = [scan.signal, scan.background, *(unit.tails([each]) for each in processes)]
    return Variations(
        variants,
        np.stack([scan.auc + shifts, shifts], axis=-1),
        [(each.name, each.point.threshold) for each in points],
        [each.name for each in processes],
        np.stack([values[1:], values[1:] - values[0]], axis=-1),
        np.stack([is_guarded(each.passing.effective_at(cuts)) for each in classes], axis=-1),
    )


def _require_weight(unit: Unit, variants: Sequence[Variant], signal: Floats, background: Floats) -> None:
    for role, totals in (("signal", signal), ("background", background)):
        if unit.whole is None and not unit.analysis.region and not (totals > 0).all():
            row = int(np.argmin(totals > 0))
            raise DataError(
                f"The weights of the {role} of {unit.title} sum to {round(totals[row], 9):g} in the variation "
                f"'{variants[row]}', and efficiencies need a positive sum. Check what it does to cuts and weight."
            )


def cuts_of_points(unit: Unit) -> tuple[Integers, Floats]:
    """Return the nominal cuts of the working points that exist, and their oriented thresholds."""
    points = [each.point for each in unit.points if each.point.exists]
    thresholds = np.array([unit.judgement.sign * point.threshold for point in points])
    return np.array([point.cut for point in points], np.int64), thresholds


@answer
def at_points(unit: Unit) -> dict[str, Floats]:
    """Return each process's yield, nominal and then by variant, at each working point and then in all."""
    cuts, thresholds = cuts_of_points(unit)
    cuts, thresholds = np.append(cuts, len(unit.scan.bins)), np.append(thresholds, np.nan)
    return {each.name: varied_yields(unit, [each], cuts, thresholds) for each in unit.signal + unit.background}


def varied_yields(unit: Unit, processes: Sequence[Process], cuts: np.ndarray, thresholds: Floats) -> Floats:
    """Return the yield that passes each nominal cut, whose oriented score is given: nominal, and then by variant."""
    shifts = sum(passing_shifts(unit.store, each, unit.axis, cuts, thresholds) for each in processes)
    nominal = unit.tails(processes).passing.weight[cuts]
    found = nominal + np.vstack([np.zeros(len(cuts)), shifts])
    # Where a variation leaves nothing, a remainder of rounding would be taken for a class with efficiencies.
    return np.where(np.abs(found) < 1e-10 * np.abs(nominal), 0, found)


def _passing(unit: Unit, processes: Sequence[Process]) -> Floats:
    """Return `varied_yields` at the edges that all variations have, from the cut that nothing passes."""

    def make() -> Floats:
        lowest = common_edges(unit.store, unit.axis)
        found = varied_yields(unit, processes, unit.store.bounds(unit.axis, lowest)[1:], lowest)
        return np.pad(found, ((0, 0), (1, 0)))

    key = ("varied", unit.axis, *(each.name for each in processes))
    return unit.store.cache.get(key, make, len(unit.config.variations) << 14)


def varied_curves(unit: Unit, signal_efficiency: Floats) -> tuple[Floats, dict[Variant, Floats]]:
    """Return ε_b at each signal efficiency: the nominal one, and each variant's."""
    scan, variants = unit.scan, variants_of(unit.config)
    nominal = background_efficiency_at(scan.signal, scan.background, signal_efficiency)
    coarse = [
        _crossing(divide(signal, signal[-1]), divide(background, background[-1]), signal_efficiency)
        for signal, background in zip(_passing(unit, unit.signal), _passing(unit, unit.background), strict=True)
    ]
    found = {variant: nominal + each - coarse[0] for variant, each in zip(variants, coarse[1:], strict=True)}
    for variant in on_own_axes(unit.store, unit.axis).values():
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
        shifts = np.nan_to_num(np.array(list(found.values())) - nominal)
        return nominal, without_noise(shifts, shift_variances(unit, signal_efficiency), _owners(list(found)))

    return unit.while_used(("real shifts", signal_efficiency.tobytes()), make, 0)


def band_of(unit: Unit, signal_efficiency: Floats) -> Band:
    """Return ε_b at each signal efficiency, with every variation's largest real rise and fall added in quadrature."""
    nominal, shifts = real_shifts(unit, signal_efficiency)
    starts = np.flatnonzero(np.diff(_owners(variants_of(unit.config)), prepend=-1))
    down, up = (np.hypot.reduce(np.maximum.reduceat(np.maximum(each, 0), starts)) for each in (-shifts, shifts))
    return Band(nominal, np.maximum(nominal - down, 0), np.minimum(nominal + up, 1))


def _owners(variants: Sequence[Variant]) -> Integers:
    """Return the position of each variant's variation."""
    positions = {name: at for at, name in enumerate(dict.fromkeys(each.name for each in variants))}
    return np.array([positions[each.name] for each in variants])


def ranked(variants: Sequence[Variant], shifts: Floats) -> list[int]:
    """Return the variants' positions, from the variation with the largest shift. Its directions stay together."""
    owners, largest = _owners(variants), np.zeros(len(variants))
    np.fmax.at(largest, owners, np.fmax.reduce(np.abs(shifts).reshape(len(variants), -1), axis=1, initial=0))
    return np.argsort(-largest[owners].round(12), kind="stable").tolist()
