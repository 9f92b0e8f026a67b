"""Working points in bins of a variable that only the signal has: turn-on curves, their tables and findings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from heppr import config as models
from heppr.analysis.analysis import Analysis
from heppr.analysis.notices import Finding
from heppr.analysis.plain import plain
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.metrics.triggers import TurnOn, turn_on_of
from heppr.remember import cached
from heppr.report.columns import CUT, POINT, identity, shown
from heppr.report.profiles import BIN, VARIABLE, bin_rows, variable_name
from heppr.report.rounding import round_estimate
from heppr.report.screen import Section
from heppr.report.table import Column, Cut, Row, Table
from heppr.report.words import evidence_of, subject_text
from heppr.studies.versus.slices import CutProfiles, SlicedUnit

_HOW = (
    "50% and 95%: where ε_s first reaches these at the printed cut, on straight lines between the centres of the bins. "
    "There is no value if the first bin is already there, and at most a limit if no bin gets there."
)


@dataclass(frozen=True)
class TurnOnCurve:
    """A working point against the variable, at its one threshold."""

    name: str
    threshold: float
    fixed: CutProfiles
    turn_on: TurnOn

    def as_json(self) -> Any:
        """Return it as ``results.json`` has it, without the background."""
        fixed = {"thresholds": self.fixed.thresholds, "signal_efficiency": self.fixed.signal_efficiency}
        return plain(vars(self) | {"fixed": fixed})


@dataclass(frozen=True)
class SignalVersus:
    """A unit's working points against a variable that only the signal has. The fields are as in `Versus`."""

    edges: Floats
    outside: dict[str, dict[str, float]]
    working_points: list[TurnOnCurve]
    is_exact: bool = field(repr=False)


@cached
def turn_ons_of(unit: Unit) -> dict[str, SignalVersus]:
    """Return the working points in bins of each ``signal_only`` variable."""
    return {variable.name: _signal_versus(unit, variable) for variable in unit.config.versus if variable.signal_only}


def _signal_versus(unit: Unit, variable: models.VersusConfig) -> SignalVersus:
    sliced, existing = SlicedUnit(unit, variable), [named for named in unit.points if named.point.exists]
    bins = sliced.bins("signal")
    curves = [
        TurnOnCurve(named.name, float(fixed.thresholds[0]), fixed, turn_on_of(bins.edges, fixed.signal_efficiency))
        for named, fixed in zip(existing, sliced.at_one_threshold(existing), strict=True)
    ]
    return SignalVersus(bins.edges, {"signal": bins.outside}, curves, all(map(sliced.has_cut_of, existing)))


def _curves(unit: Unit) -> list[TurnOnCurve]:
    return [curve for versus in turn_ons_of(unit).values() for curve in versus.working_points]


def tables(analysis: Analysis) -> list[Table]:
    """Return the 50% and 95% points, and the efficiency in each bin."""
    points: list[Row] = []
    bins: list[Row] = []
    for cells, unit in shown(analysis):
        for curve in _curves(unit):
            profile, cut = curve.fixed.signal_efficiency, Cut(curve.fixed.short_thresholds[0], unit.signal_is)
            start: Row = {
                **cells,
                "variable": variable_name(profile.bins),
                "working_point": curve.name,
                "threshold": cut,
            }
            points.append(start | vars(curve.turn_on))
            bins += bin_rows(start, profile.bins, {"signal_efficiency": profile})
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
                variable = variable_name(curve.fixed.signal_efficiency.bins)
                start = f"Against {variable}, the ε_s of {subject_text(unit)} at {curve.name!r}"
                text = f"{start} first reaches {' and '.join(parts)}."
                evidence = evidence_of(unit, "turn_on", "turn_on", also=[name, curve.name])
                yield Finding(text, 3 if unit.judgement.is_detail else 2, evidence=evidence)
