"""Working points in bins of another variable, and how they sculpt the background's spectrum in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from heppr import config as models
from heppr.analysis.judgement import Judgement
from heppr.analysis.unit import NamedPoint, Unit
from heppr.binning.counts import Counts
from heppr.columns import Array, Booleans, Floats, Integers
from heppr.metrics import events
from heppr.metrics.cuts import Cuts, Fixed
from heppr.metrics.intervals import Band
from heppr.metrics.jackknife import Jackknifed
from heppr.metrics.paired import has_cut_at
from heppr.metrics.shapes import Divergence, jensen_shannon
from heppr.metrics.significance import is_guarded
from heppr.metrics.tails import FEW, Tails
from heppr.metrics.triggers import TurnOn, turn_on_of
from heppr.remember import cached
from heppr.results.slices import SLICED_BLOCKS, SLICES, outside_shares
from heppr.store.processes import Process
from heppr.studies.versus.ratios import BlockedBins, PointComparison, ratios_of

_NEAR_TARGET = 0.02

_SHOWN = ("signal_efficiency", "background_efficiency", "inverse_background_efficiency")


@dataclass(frozen=True)
class Profile:
    """One cut in each bin of the variable. A bin without the entries for a number has NaN."""

    thresholds: Floats
    signal_efficiency: Band
    background_efficiency: Band
    inverse_background_efficiency: Band
    low_statistics: Booleans
    """Where fewer than 25 effective background entries pass."""
    short_thresholds: Floats = field(repr=False)
    """The thresholds with the fewest digits that select the same entries."""
    held_efficiency: Floats = field(repr=False)
    """What the cut gives the class that is held flat."""
    comparable: Booleans = field(repr=False)
    """For the signal and the background: where enough entries pass for a ratio, at a cut that meets its target."""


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
    fixed: Profile
    flat: Profile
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
    """A unit's working points against one variable.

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
    is_exact: bool = field(repr=False)

    @property
    def points(self) -> list[VersusPoint]:
        """Each working point that exists."""
        return self.working_points


def variables_for(judgement: Judgement, config: models.Config) -> tuple[models.VersusConfig, ...]:
    """Return the variables that a score is judged against. A class's own score has no working points, and so none."""
    return config.versus if judgement.score.role == "discriminant" or judgement.points else ()


@cached
def versus_of(unit: Unit) -> dict[str, Versus]:
    """Return the working points in bins of each ``versus`` variable that the background has too."""
    variables = variables_for(unit.judgement, unit.config)
    return {variable.name: _versus(unit, variable) for variable in variables if not variable.signal_only}


def _versus(unit: Unit, variable: models.VersusConfig) -> Versus:
    key = unit.key(SLICES, variable.name)
    bounds = unit.store.shared_bounds(key)
    signal, background = (unit.store.coarse(side, key) for side in (unit.signal, unit.background))
    outside = {"signal": outside_shares(signal.weights.sum(axis=1))}
    outside["background"] = outside_shares(background.weights.sum(axis=1))
    spectrum = background[1:-2].summed()
    is_exact = all(asked.point.cut in bounds for asked in unit.points if asked.point.exists)
    points = _compared(unit, variable.name, _points(unit, variable, bounds))
    return Versus(np.array(variable.edges), outside, spectrum.weights, points, spectrum, variable, is_exact)


def _held(unit: Unit, request: models.WorkingPointConfig) -> tuple[Fixed, tuple[Process, ...]]:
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
    return min(max(named.request.signal_efficiency or named.point.signal_efficiency, 0), 1)


def _points(unit: Unit, variable: models.VersusConfig, bounds: Integers) -> list[VersusPoint]:
    """Measure each working point in each bin. `bounds` are the fine bins at which the stored slices have an edge."""
    named = [point for point in unit.points if point.point.exists]
    if not named:
        return []
    scan, key, holds = unit.scan, unit.key(SLICES, variable.name), [_held(unit, point.request) for point in named]
    slices: dict[tuple[Process, ...], list[Tails]] = {}
    for processes in dict.fromkeys([unit.signal, unit.background, *(processes for _, processes in holds)]):
        counts, whole = unit.store.coarse(processes, key)[1:-2], unit.tails(processes)
        slices[processes] = [Tails(counts[row], whole.unseen, whole.widening) for row in range(len(counts.weights))]
    bins = list(zip(slices[unit.signal], slices[unit.background], strict=True))
    thresholds = scan.thresholds[bounds]
    cuts = np.abs(bounds - np.array([[asked.point.cut] for asked in named])).argmin(axis=1)
    is_exact = bounds[cuts] == [asked.point.cut for asked in named]
    used = np.where(is_exact, [asked.point.threshold for asked in named], thresholds[cuts])
    short = np.where(is_exact, [asked.point.short_threshold for asked in named], scan.short_thresholds(bounds[cuts]))
    # Both `fixed` and `flat` go by bin of the variable, by row of a profile, and by working point.
    fixed = np.array([_measure(Cuts(signal, background, cuts), used, short) for signal, background in bins])
    flat, loosest = np.empty_like(fixed), int(np.searchsorted(bounds, scan.bins.real, side="right")) - 1
    for way, processes in dict.fromkeys(holds):
        alike = [at for at, hold in enumerate(holds) if hold == (way, processes)]
        targets = np.array([_target(named[at]) for at in alike])
        for row, (classes, held) in enumerate(zip(bins, slices[processes], strict=True)):
            if way == "signal_efficiency":
                own = np.minimum(held.tightest_reaching(targets), len(thresholds) - 1)
            else:
                own = np.clip(held.loosest_within(targets), 0, loosest)
            # A cut that nothing passes meets any background efficiency, and is no working point.
            exists = (held.total > 0) & (sum(tails.passing.squares[own] for tails in (*classes, held)) > 0)
            place = Cuts(*classes, own, way, targets, held)
            long_and_short = np.where(exists, [thresholds[own], scan.short_thresholds(bounds[own])], np.nan)
            flat[row][:, alike] = _measure(place, *long_and_short)
    points, backgrounds = [], unit.store.coarse(unit.background, key)[1:-2]
    for at, (asked, cut) in enumerate(zip(named, cuts, strict=True)):
        passing, failing = backgrounds[:, :cut].summed(), backgrounds[:, cut:].summed()
        widening = events.for_efficiency(scan.background.widening, np.array(asked.point.background_efficiency))
        at_one_cut = _profile(fixed[..., at].T)
        points.append(
            VersusPoint(
                name=asked.name,
                threshold=float(used[at]),
                fixed=at_one_cut,
                flat=_profile(flat[..., at].T),
                held=holds[at][0],
                held_background=asked.request.background,
                passing=passing.weights,
                jensen_shannon=jensen_shannon(passing, failing, float(widening)),
                passing_counts=passing,
                is_own=holds[at][1] in (unit.signal, unit.background),
                turn_on=turn_on_of(np.array(variable.edges), at_one_cut.signal_efficiency),
            )
        )
    return points


def _measure(place: Cuts, thresholds: Floats, short_thresholds: Floats) -> Floats:
    """Return the rows of a `Profile`, with a column for each cut."""
    rows: list[Array] = [thresholds]
    exists, held = ~np.isnan(thresholds), place.held
    for name, tails in zip(_SHOWN, (place.signal, place.background, place.background), strict=True):
        if tails.total > 0 and exists.any():
            rows += vars(place.band(name).only(exists)).values()
        else:
            rows += [np.full(len(thresholds), np.nan)] * 3
    rows += [exists & ~is_guarded(place.background.passing.effective_at(place.cuts)), short_thresholds]
    rows.append(held.efficiency[place.cuts] if held else np.full(len(thresholds), np.nan))
    if held and place.targets is not None and exists.any():
        exists = exists & has_cut_at(held, place.targets) & (held.passing.effective_at(place.cuts) >= FEW)
    for tails in (place.signal, place.background):
        rows.append(exists & (tails is not held) & (tails.passing.effective_at(place.cuts) >= FEW))
    return np.array(rows)


def _profile(rows: Floats) -> Profile:
    return Profile(
        thresholds=rows[0],
        signal_efficiency=Band(*rows[1:4]),
        background_efficiency=Band(*rows[4:7]),
        inverse_background_efficiency=Band(*rows[7:10]),
        low_statistics=rows[10] > 0,
        short_thresholds=rows[11],
        held_efficiency=rows[12],
        comparable=rows[13:] > 0,
    )


def _reference(unit: Unit) -> Unit | None:
    """Return the reference as the analysis has it, so that its results are worked out only once."""
    if unit.reference is None:
        return None
    found = unit.analysis.units[unit.reference.score]
    found = found if found.signal == unit.signal else found.by_signal[unit.signal[0].name]
    return found.by_background.get(unit.background[0].name) if unit.whole else found


def _is_met(named: NamedPoint) -> bool:
    """Whether a point's cut comes near the signal efficiency that it asks for, if it asks for one."""
    target = named.request.signal_efficiency
    return target is None or abs(named.point.signal_efficiency - target) <= _NEAR_TARGET


def _compared(unit: Unit, variable: str, points: list[VersusPoint]) -> list[VersusPoint]:
    """Add the ratios to the reference, for each point that it has too."""
    if (reference := _reference(unit)) is None or not points or not reference.points:
        return points
    if unit.key(SLICED_BLOCKS, variable)._replace(sample=unit.signal[0].samples[0].name) not in unit.store.records:
        # An older folder may lack these blocks.
        return points
    theirs = {found.name: found for found in versus_of(reference)[variable].points}
    named = {asked.name: asked for asked in reference.points}
    held = {asked.name: _held(unit, asked.request)[1] for asked in unit.points}
    blocks = BlockedBins(unit, variable), BlockedBins(reference, variable)

    def measured(bins: BlockedBins, profile: Profile, held: tuple[Process, ...] | None) -> Iterator[Jackknifed]:
        bands = profile.signal_efficiency, profile.background_efficiency
        for processes, band, usable in zip((unit.signal, unit.background), bands, profile.comparable, strict=True):
            if held is None:
                replicas = bins.at_one_cut(processes, band.value)
            else:
                replicas = bins.held_flat(processes, held, profile.held_efficiency)
            yield Jackknifed(np.where(usable, band.value, np.nan), replicas).where_positive()

    def compare(point: VersusPoint) -> PointComparison:
        sides = list(zip(blocks, (point, theirs[point.name]), strict=True))
        fixed = ratios_of(*(list(measured(bins, side.fixed, None)) for bins, side in sides))
        flat = ratios_of(*(list(measured(bins, side.flat, held[point.name])) for bins, side in sides))
        return PointComparison(reference.name, fixed, flat)

    # Where a discrete score has no cut near a target, its point is another one under the same name.
    alike = {
        asked.name for asked in unit.points if asked.name in theirs and _is_met(asked) and _is_met(named[asked.name])
    }
    return [replace(found, comparison=compare(found)) if found.name in alike else found for found in points]
