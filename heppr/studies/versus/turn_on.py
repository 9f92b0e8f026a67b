"""Working points in bins of a variable that only the signal has: turn-on curves, their tables and findings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isfinite

import numpy as np

from heppr import config as models
from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.metrics.intervals import ONE_SIGMA, Band, Estimate, ratio_interval
from heppr.metrics.tails import Tails
from heppr.metrics.triggers import TurnOn, turn_on_of
from heppr.remember import cached
from heppr.report.columns import BIN, CUT, POINT, VARIABLE, bin_rows, identity, shown
from heppr.report.rounding import round_estimate
from heppr.report.screen import Section
from heppr.report.table import Column, Cut, Named, Row, Table
from heppr.report.words import evidence_of, subject_text
from heppr.results.slices import SLICES, outside_shares

_HOW = (
    "50% and 95%: where ε_s first reaches these at the printed cut, on straight lines between the centres of the bins. "
    "There is no value if the first bin is already there, and at most a limit if no bin gets there."
)


@dataclass(frozen=True)
class SignalProfile:
    """One cut in each bin of the variable. A bin without signal has NaN."""

    thresholds: Floats
    signal_efficiency: Band


@dataclass(frozen=True)
class TurnOnCurve:
    """A working point against the variable, at its one threshold."""

    name: str
    threshold: float
    fixed: SignalProfile
    turn_on: TurnOn


@dataclass(frozen=True)
class SignalVersus:
    """A unit's working points against a variable that only the signal has. The fields are as in `Versus`."""

    edges: Floats
    outside: dict[str, dict[str, float]]
    working_points: list[TurnOnCurve]
    variable: models.VersusConfig = field(repr=False)
    is_exact: bool = field(repr=False)


@cached
def turn_ons_of(unit: Unit) -> dict[str, SignalVersus]:
    """Return the working points in bins of each ``signal_only`` variable."""
    return {variable.name: _signal_versus(unit, variable) for variable in unit.config.versus if variable.signal_only}


def _signal_versus(unit: Unit, variable: models.VersusConfig) -> SignalVersus:
    key, whole, edges = unit.key(SLICES, variable.name), unit.scan.signal, np.array(variable.edges)
    bounds, counts = unit.store.shared_bounds(key), unit.store.coarse(unit.signal, key)
    # The rows are the underflow, the bins, the overflow and NaN.
    slices = [Tails(counts[row], whole.unseen, whole.widening) for row in range(1, len(edges))]
    points = [point for point in unit.points if point.exists]
    curves = []
    for point in points:
        cut = int(np.abs(bounds - point.cut).argmin())
        threshold = point.threshold if bounds[cut] == point.cut else float(unit.scan.short_thresholds(bounds[[cut]])[0])
        efficiency = Band.of(_efficiency(tails, cut) for tails in slices)
        profile = SignalProfile(np.full(len(slices), threshold), efficiency)
        curves.append(TurnOnCurve(point.name, threshold, profile, turn_on_of(edges, efficiency)))
    outside = {"signal": outside_shares(counts.weights.sum(axis=1))}
    return SignalVersus(edges, outside, curves, variable, all(point.cut in bounds for point in points))


def _efficiency(tails: Tails, cut: int) -> Estimate:
    if not tails.total > 0:
        return Estimate(np.nan)
    return Band(tails.efficiency[[cut]], *ratio_interval(*tails.sides(np.array([cut])), ONE_SIGMA))[0]


def _curves(analysis: Analysis) -> Iterator[tuple[Row, SignalVersus, TurnOnCurve]]:
    """Yield each curve, after the cells that name it."""
    for cells, unit in shown(analysis):
        points = {point.name: point for point in unit.points}
        for name, versus in turn_ons_of(unit).items():
            for curve in versus.working_points:
                point = points[curve.name]
                threshold = point.short_threshold if curve.threshold == point.threshold else curve.threshold
                place: Row = {"variable": Named(name, versus.variable.label), "working_point": curve.name}
                yield cells | place | {"threshold": Cut(threshold, unit.signal_is)}, versus, curve


def tables(analysis: Analysis) -> list[Table]:
    """Return the 50% and 95% points, and the efficiency in each bin."""
    points: list[Row] = []
    bins: list[Row] = []
    for cells, versus, curve in _curves(analysis):
        points.append(cells | vars(curve.turn_on))
        bins += bin_rows(cells, versus.edges, {"signal_efficiency": curve.fixed.signal_efficiency})
    first = [*identity(analysis), VARIABLE, POINT, CUT]
    levels = [Column("half", "50%"), Column("ninety_five", "95%")]
    return [
        Table("turn_on", "Turn-on points: where ε_s reaches 50% and 95%", first + levels, points, [_HOW]),
        Table("turn_on_curves", "Turn-on curves", [*first, *BIN, Column.of("signal_efficiency")], bins),
    ]


def sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of them."""
    return [Section(tables["turn_on"], ["threshold"], priority=1)] if "turn_on" in tables else []


def findings(analysis: Analysis) -> Iterator[Finding]:
    """Speak of each score and variable once, at the first working point."""
    for unit in analysis.shown:
        for name, versus in turn_ons_of(unit).items():
            if not versus.working_points:
                continue
            curve = versus.working_points[0]
            levels = {"50%": curve.turn_on.half, "95%": curve.turn_on.ninety_five}
            parts = [f"{level} at {round_estimate(at).text()}" for level, at in levels.items() if isfinite(at.value)]
            if parts:
                start = (
                    f"Against {Named(name, versus.variable.label)}, the ε_s of {subject_text(unit)} at {curve.name!r}"
                )
                text = f"{start} first reaches {' and '.join(parts)}."
                evidence = evidence_of(unit, "turn_on", "turn_on", also=[name, curve.name])
                yield Finding(text, 3 if unit.judgement.is_detail else 2, evidence=evidence)
