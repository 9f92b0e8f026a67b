"""Working points in bins of another variable, and how they sculpt the background's spectrum in it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from heppr import config as models
from heppr.analysis.judgement import Judgement
from heppr.analysis.plain import plain
from heppr.analysis.unit import NamedPoint, Unit
from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.metrics import events
from heppr.metrics.cuts import Fixed
from heppr.metrics.intervals import Band
from heppr.metrics.shapes import Divergence, jensen_shannon
from heppr.metrics.triggers import TurnOn, turn_on_of
from heppr.remember import cached
from heppr.results.profiles import INSIDE, VariableBins, ratios_of, with_ratios
from heppr.studies.versus.slices import CutProfiles, ProcessGroup, SlicedUnit

_NEAR_TARGET = 0.02


@dataclass(frozen=True)
class Ratios:
    """A score's efficiencies over the reference's. NaN where few entries pass, and for one that is held flat."""

    signal_efficiency: Band
    background_efficiency: Band
    inverse_background_efficiency: Band


@dataclass(frozen=True)
class PointComparison:
    """A working point against the same point of the reference."""

    reference: str
    fixed: Ratios
    flat: Ratios


@dataclass(frozen=True)
class VersusPoint:
    """A working point against the variable.

    Attributes
    ----------
    fixed
        At its one threshold.
    flat
        At the threshold that gives each bin the efficiency that defines the point.
    held, held_background
        Which efficiency that is, and of which background if not of all. A point at a threshold holds its ε_s.
    comparison
        Its ratios to the same point of the `reference`.
    passing
        The background's spectrum after the cut.
    jensen_shannon
        Between the spectra of the passing and the failing background.
    """

    name: str
    threshold: float
    fixed: CutProfiles
    flat: CutProfiles
    held: Fixed
    held_background: str | None
    passing: Floats
    jensen_shannon: Divergence
    passing_counts: Counts = field(repr=False)
    is_own: bool = field(repr=False)
    """Whether what is held is this unit's own signal or background, and not a part of that or more."""
    turn_on: TurnOn
    comparison: PointComparison | None = None


@dataclass(frozen=True)
class Versus:
    """A unit's working points against one variable. If that is ``signal_only``, the background counts as empty.

    Attributes
    ----------
    outside
        The share of signal and of background that is below the edges, above them, or NaN.
    background, spectrum
        The background's spectrum before any working point.
    is_exact
        Whether the slices were filled for these points. Any other is taken at the nearest stored threshold.
    """

    edges: Floats
    outside: dict[str, dict[str, float]]
    background: Floats
    working_points: list[VersusPoint]
    spectrum: Counts = field(repr=False)
    variable: models.VersusConfig = field(repr=False)
    background_bins: VariableBins = field(repr=False)
    is_exact: bool = field(repr=False)

    @property
    def points(self) -> list[VersusPoint]:
        """Each working point that exists."""
        return self.working_points

    def as_json(self) -> Any:
        """Return it as ``results.json`` has it. Of a ``signal_only`` variable, that is the turn-on curves alone."""
        if not self.variable.signal_only:
            return plain({key: getattr(self, key) for key in ("edges", "outside", "background", "working_points")})
        curves = []
        for point in self.points:
            fixed = {"thresholds": point.fixed.thresholds, "signal_efficiency": point.fixed.signal_efficiency}
            curves.append({"name": point.name, "threshold": point.threshold, "fixed": fixed, "turn_on": point.turn_on})
        return plain({"edges": self.edges, "outside": {"signal": self.outside["signal"]}, "working_points": curves})


def variables_for(judgement: Judgement, config: models.Config) -> tuple[models.VersusConfig, ...]:
    """Return the variables that a score is judged against. A class's own score has no working points, and so none."""
    return config.versus if judgement.score.role == "discriminant" or judgement.points else ()


def versus_of(unit: Unit, *, signal_only: bool = False) -> dict[str, Versus]:
    """Return the working points in bins of each variable that the background has too, or of each other one."""
    variables = variables_for(unit.judgement, unit.config)
    return {variable.name: _versus(unit, variable) for variable in variables if variable.signal_only == signal_only}


def all_versus_of(unit: Unit) -> dict[str, Versus]:
    """Return the working points in bins of every ``versus`` variable."""
    return versus_of(unit) | versus_of(unit, signal_only=True)


@cached
def _versus(unit: Unit, variable: models.VersusConfig) -> Versus:
    sliced, existing = SlicedUnit(unit, variable), [named for named in unit.points if named.exists]
    signal, background = sliced.bins("signal"), sliced.bins("background")
    spectrum = sliced.counts(unit.background)[INSIDE].summed()
    fixed, flat = sliced.at_one_threshold(existing), _held_flat(unit, sliced, existing)
    points = [_point(unit, sliced, named, own, flat[named.name]) for named, own in zip(existing, fixed, strict=True)]
    return Versus(
        edges=signal.edges,
        outside={"signal": signal.outside, "background": background.outside},
        background=spectrum.weights,
        working_points=[_compared(unit, variable, point) for point in points],
        spectrum=spectrum,
        variable=variable,
        background_bins=background,
        is_exact=all(map(sliced.has_cut_of, existing)),
    )


def _held(unit: Unit, request: models.WorkingPointConfig) -> tuple[Fixed, ProcessGroup]:
    """Return the efficiency that defines a point, and whose it is. One background of several follows the whole."""
    if request.background_efficiency is None:
        return "signal_efficiency", unit.signal
    backgrounds = (unit.whole or unit).background
    return "background_efficiency", tuple(
        process for process in backgrounds if request.background in (None, process.name)
    )


def _target(named: NamedPoint) -> float:
    """Return the efficiency that is held flat: the one asked for, or else the ε_s that the threshold gives."""
    if named.request.background_efficiency is not None:
        return named.request.background_efficiency
    return min(max(named.request.signal_efficiency or named.signal_efficiency, 0), 1)


def _held_flat(unit: Unit, sliced: SlicedUnit, points: list[NamedPoint]) -> dict[str, CutProfiles]:
    """Measure each point with its efficiency held flat. Those that hold the same efficiency are measured together."""
    alike: dict[tuple[Fixed, ProcessGroup], dict[str, float]] = {}
    for named in points:
        alike.setdefault(_held(unit, named.request), {})[named.name] = _target(named)
    found: dict[str, CutProfiles] = {}
    for (efficiency, whose), targets in alike.items():
        found.update(zip(targets, sliced.held_flat(efficiency, whose, np.array([*targets.values()])), strict=True))
    return found


def _point(unit: Unit, sliced: SlicedUnit, named: NamedPoint, fixed: CutProfiles, flat: CutProfiles) -> VersusPoint:
    background, cut = sliced.counts(unit.background)[INSIDE], sliced.nearest_cut(named)
    passing, failing = background[:, :cut].summed(), background[:, cut:].summed()
    widening = events.for_efficiency(unit.scan.background.widening, np.array(named.background_efficiency))
    held, whose = _held(unit, named.request)
    return VersusPoint(
        name=named.name,
        threshold=float(fixed.thresholds[0]),
        fixed=fixed,
        flat=flat,
        held=held,
        held_background=named.request.background,
        passing=passing.weights,
        jensen_shannon=jensen_shannon(passing, failing, float(widening)),
        passing_counts=passing,
        is_own=whose in (unit.signal, unit.background),
        turn_on=turn_on_of(sliced.bins("signal").edges, fixed.signal_efficiency),
    )


def _reference(unit: Unit) -> Unit | None:
    """Return the reference as the analysis has it, so that its results are worked out only once."""
    if unit.reference is None:
        return None
    found = unit.analysis.units[unit.reference.score]
    found = found if found.signal == unit.signal else found.by_signal[unit.signal[0].name]
    return found.by_background.get(unit.background[0].name) if unit.whole else found


def _meets(unit: Unit, point: str) -> bool:
    """Whether a unit has a working point, with a cut near the signal efficiency that it may ask for.

    Where a discrete score has no cut near a target, its point is another one under the same name.
    """
    named = next((named for named in unit.points if named.name == point and named.exists), None)
    if named is None:
        return False
    target = named.request.signal_efficiency
    return target is None or abs(named.signal_efficiency - target) <= _NEAR_TARGET


def _compared(unit: Unit, variable: models.VersusConfig, point: VersusPoint) -> VersusPoint:
    """Add the ratios to the same point of the reference, if there is one."""
    reference, has_blocks = _reference(unit), point.fixed.signal_efficiency.jackknifed is not None
    if reference is None or not has_blocks or not (_meets(unit, point.name) and _meets(reference, point.name)):
        return point
    theirs = next(other for other in _versus(reference, variable).points if other.name == point.name)
    fixed = with_ratios(point.fixed.by_metric, theirs.fixed.by_metric)
    flat = with_ratios(point.flat.by_metric, theirs.flat.by_metric)
    comparison = PointComparison(reference.name, Ratios(**ratios_of(fixed)), Ratios(**ratios_of(flat)))
    return replace(
        point, fixed=point.fixed.with_profiles(fixed), flat=point.flat.with_profiles(flat), comparison=comparison
    )
