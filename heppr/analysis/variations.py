"""Systematic variations: what each moves at the nominal thresholds, and their band on the curves."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heppr.analysis import keys
from heppr.analysis.performance import Performance
from heppr.columns import Floats
from heppr.metrics.intervals import Band
from heppr.metrics.paired import background_efficiency_at
from heppr.metrics.scan import CutScan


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
    """One direction of a variation. `variant` is its name for `Performance.counts`."""

    variant: str
    scan: CutScan
    auc: Shift
    points: list[VariedPoint]


class Variations:
    """All variations of one performance."""

    def __init__(self, performance: Performance) -> None:
        self.performance = performance

    @cached_property
    def varied(self) -> dict[str, dict[str, Varied]]:
        """By variation, and then by ``up`` and ``down`` as far as they are given."""
        return {
            variation.name: {
                direction: self._vary(keys.variant(variation.name, direction)) for direction in variation.directions
            }
            for variation in self.performance.samples.config.variations
        }

    def _vary(self, variant: str) -> Varied:
        performance = self.performance
        scan, points = performance.scan_of(variant), []
        for each in performance.points:
            if not each.point.exists:
                continue
            cut, yields = each.point.cut, {}
            for process in performance.signal + performance.background:
                counts = (performance.counts([process], variant), performance.counts([process]))
                yields[process.name] = _shift(*(one.weights[:cut].sum() for one in counts))
            signal = _shift(scan.signal.efficiency[cut], each.point.signal_efficiency)
            background = _shift(scan.background.efficiency[cut], each.point.background_efficiency)
            points.append(VariedPoint(each.name, each.point.threshold, signal, background, yields))
        return Varied(variant, scan, _shift(scan.auc, performance.scan.auc), points)

    def band(self, signal_efficiency: Floats) -> Band:
        """Return ε_b at each signal efficiency, with every variation's largest rise and fall added in quadrature."""

        def curve(scan: CutScan) -> Floats:
            return background_efficiency_at(scan.signal, scan.background, signal_efficiency)

        nominal = curve(self.performance.scan)
        shifts = [np.array([curve(each.scan) - nominal for each in pair.values()]) for pair in self.varied.values()]
        down = np.hypot.reduce([each.min(axis=0, initial=0) for each in shifts], axis=0, initial=0)
        up = np.hypot.reduce([each.max(axis=0, initial=0) for each in shifts], axis=0, initial=0)
        return Band(nominal, np.maximum(nominal - down, 0), np.minimum(nominal + up, 1))


def _shift(varied: float, nominal: float) -> Shift:
    return Shift(float(varied), float(varied - nominal))
