"""The points behind each curve: a few hundred real cuts, out of a scan's many."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.unit import Unit
from heppr.columns import Booleans, Floats, Integers
from heppr.metrics.cut_sums import CutSums
from heppr.metrics.intervals import Band
from heppr.metrics.points import WorkingPoint
from heppr.metrics.significance import Merit
from heppr.metrics.thinning import thinned
from heppr.remember import cached
from heppr.report.columns import INVERSE
from heppr.report.delimited import PASSES, bounded_names, rows_of_numbers, write_rows
from heppr.report.table import Named
from heppr.results.file_names import safe_names
from heppr.results.optimize import best_cut_of, merit_of, point_results
from heppr.results.performance import PointResult

MERIT = "figure_of_merit"

_METRICS = ("signal_efficiency", "background_efficiency", INVERSE, "significance_improvement", "purity")


@dataclass(frozen=True, eq=False)
class CurveCuts:
    """All that tables and the report still need of a unit's fine histograms.

    Attributes
    ----------
    positions
        The cuts, from tight to loose: even steps in ε_s, in ε_b and in its logarithm, and the working points.
    thresholds
        With the fewest digits that select the same entries. Those of the working points are as the tables give them.
    bands
        Each metric with its interval at that ε_s, and 1/ε_b against each of several backgrounds.
    at_threshold, merit
        What gives the intervals at those thresholds, and `merit_shown` with its own.
    """

    positions: Integers
    thresholds: Floats
    guarded: Booleans
    bands: dict[str, Band]
    at_threshold: CutSums
    merit: Band | None


def merit_shown(analysis: Analysis) -> Merit | None:
    """Return what ``optimize`` asks for, or else the significance, if the yields give it a meaning."""
    if analysis.config.optimize:
        return merit_of(analysis.config.optimize)
    return Merit() if analysis.normalised and not analysis.config.classes else None


@cached
def cuts_of(unit: Unit) -> CurveCuts:
    """Work out a unit's curve at one go, since its scans are too large to be kept for long."""
    scan, points = unit.scan, [result.point for result in point_results(unit) if result.point.exists]
    positions = thinned(scan, [point.cut for point in points])
    thresholds = scan.short_thresholds(positions)
    for point in points:
        thresholds[np.searchsorted(positions, point.cut)] = point.short_threshold
    cuts, is_pair = scan.cuts(positions, "signal_efficiency"), unit.judgement.is_pair
    # The purity of two among several classes would mean little.
    metrics = _METRICS[:3] if is_pair else _METRICS
    bands = {name: cuts.band(name) for name in metrics if unit.analysis.reports(name)}
    if unit.is_discriminant:
        for name, alone in unit.by_background.items():
            bands[f"{INVERSE}[{name}]"] = alone.scan.cuts(positions, "signal_efficiency").band(INVERSE)
        best_by_background(unit)
    sums = scan.cuts(positions).sums
    merit = None if is_pair or unit.analysis.is_control else merit_shown(unit.analysis)
    return CurveCuts(
        positions, thresholds, scan.guarded[positions], bands, sums, sums.merit_band(merit) if merit else None
    )


@cached
def best_by_background(unit: Unit) -> dict[str, WorkingPoint]:
    """Return the best cut against each of several backgrounds, if there is one."""
    best = best_cut_of(unit) if unit.by_background else None
    return {name: alone.scan.follow(best).detached() for name, alone in unit.by_background.items()} if best else {}


@dataclass(frozen=True)
class Curve:
    """One score for one signal. `name` is unique and serves in any file system, and `title` is for people."""

    name: str
    title: str
    unit: Unit

    @property
    def label(self) -> str:
        """Its title, with the labels in place of the names."""
        return _title(self.unit, labelled=True)

    @property
    def of(self) -> dict[str, str]:
        """The names of its region, signal and discriminant."""
        return {"region": self.unit.analysis.region, "signal": self.unit.signal[0].name, "discriminant": self.unit.name}

    @property
    def results(self) -> list[PointResult]:
        """The working points and the best cut, as far as they exist."""
        return [result for result in point_results(self.unit) if result.point.exists]

    @property
    def cuts(self) -> CurveCuts:
        """Its cuts."""
        return cuts_of(self.unit)

    def to_csv(self, *, partial: bool) -> str:
        """Return a row for each cut."""
        cuts, passes = self.cuts, PASSES[self.unit.signal_is]
        cells = vars(cuts.at_threshold.matrix)
        names = [name for key in cuts.bands for name in bounded_names(key)]
        columns = [part for band in cuts.bands.values() for part in (band.value, band.low, band.high)]
        numbers = rows_of_numbers(np.column_stack([*columns, *cells.values()]).tolist())
        header, end = ["threshold", "passes", *names, *cells, "low_statistics"], ""
        if partial:
            header, end = [*header, "partial"], ",true"
        return write_rows([header]) + "".join(
            f"{threshold!r},{passes},{row},{'false' if guarded else 'true'}{end}\n"
            for threshold, row, guarded in zip(cuts.thresholds.tolist(), numbers, cuts.guarded, strict=True)
        )


@cached
def curves_of(job: Job) -> list[Curve]:
    """Return the curve of each unit that is shown, in every region."""
    units = [unit for analysis in job.regions.values() for unit in analysis.shown]
    titles = list(map(_title, units))
    # Units of one score share their backgrounds' histograms, and those of the last score are still at hand.
    axes = list(dict.fromkeys(unit.axis for unit in units))
    for unit in sorted(units, key=lambda unit: -axes.index(unit.axis)):
        cuts_of(unit)
    return [Curve(*fields) for fields in zip(safe_names(titles), titles, units, strict=True)]


def _title(unit: Unit, *, labelled: bool = False) -> str:
    def word(name: str, label: str) -> str:
        return str(Named(name, label)) if labelled else name

    analysis, own = unit.analysis, word(unit.name, unit.discriminant.label)
    signal, background = (word(side[0].name, side[0].label) for side in (unit.signal, unit.background))
    if unit.is_discriminant:
        title = f"{own} for {signal}" if len(analysis.signal) > 1 else own
    else:
        title = f"{own} {signal} against {background if unit.score.background else 'the rest'}".lstrip()
    return f"{title} in {word(analysis.region, analysis.label)}" if analysis.region else title
