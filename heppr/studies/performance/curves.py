"""The points behind each curve: a few hundred real cuts, out of a scan's many."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heppr.analysis.analysis import Job
from heppr.analysis.unit import Unit, answer
from heppr.columns import Floats, Integers
from heppr.metrics.intervals import Band
from heppr.metrics.points import WorkingPoint
from heppr.metrics.thinning import thinned
from heppr.report.columns import INVERSE
from heppr.report.delimited import PASSES, bounded, join_columns, numbers
from heppr.report.names import safe_names
from heppr.studies.optimize import point_results

_METRICS = ("signal_efficiency", "background_efficiency", INVERSE, "significance_improvement", "purity")


@dataclass(frozen=True)
class Curve:
    """One score for one signal. `name` is unique and serves in any file system, and `title` is for people."""

    name: str
    title: str
    unit: Unit

    @property
    def is_pair(self) -> bool:
        """Whether it is of two among several classes, whose purity would mean little."""
        return not self.unit.judgement.areas

    @cached_property
    def points(self) -> list[tuple[str, WorkingPoint]]:
        """The working points and the best cut, as far as they exist."""
        return [(each.name, each.point) for each in point_results(self.unit) if each.point.exists]

    @cached_property
    def positions(self) -> Integers:
        """The cuts, from tight to loose: even steps in ε_s, in ε_b and in its logarithm, and the working points."""
        return thinned(self.unit.scan, [point.cut for _, point in self.points])

    @cached_property
    def thresholds(self) -> Floats:
        """Their thresholds. Those of the working points are as the tables give them."""
        thresholds = self.unit.scan.thresholds[self.positions]
        for _, point in self.points:
            thresholds[np.searchsorted(self.positions, point.cut)] = point.short_threshold
        return thresholds

    @cached_property
    def bands(self) -> dict[str, Band]:
        """Each metric at those cuts, with its interval at that ε_s, and 1/ε_b against each of several backgrounds."""
        unit = self.unit
        cuts = unit.scan.cuts(self.positions, "signal_efficiency")
        bands = {name: cuts.band(name) for name in (_METRICS[:3] if self.is_pair else _METRICS)}
        for name, each in unit.by_background.items() if unit.is_discriminant else ():
            bands[f"{INVERSE}[{name}]"] = each.scan.cuts(self.positions, "signal_efficiency").band(INVERSE)
        return bands

    def to_csv(self, *, partial: bool) -> str:
        """Return a row for each cut."""
        scan, count = self.unit.scan, len(self.positions)
        columns = {"threshold": list(map(repr, self.thresholds.tolist())), "passes": [PASSES[scan.signal_is]] * count}
        for key, band in self.bands.items():
            columns |= bounded(key, band.value.tolist(), band.low.tolist(), band.high.tolist())
        columns |= {name: numbers(cells.tolist()) for name, cells in vars(scan.cuts(self.positions).matrix).items()}
        columns["low_statistics"] = np.where(scan.guarded[self.positions], "false", "true").tolist()
        return join_columns(columns, partial=partial)


@answer
def curves_of(job: Job) -> list[Curve]:
    """Return the curve of each unit that is shown, in every region."""
    units = [unit for analysis in job.regions.values() for unit in analysis.shown]
    titles = list(map(_title, units))
    return [Curve(*each) for each in zip(safe_names(titles), titles, units, strict=True)]


def _title(unit: Unit) -> str:
    analysis = unit.analysis
    if unit.is_discriminant:
        title = unit.name + f" for {unit.signal[0].name}" * (len(analysis.signal) > 1)
    else:
        title = f"{unit.name} {unit.score.signal} against {unit.score.background or 'the rest'}".lstrip()
    return title + f" in {analysis.region}" * bool(analysis.region)
