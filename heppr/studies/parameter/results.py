"""The results at each value of the parameter: those of a region, and those of the fit."""

from __future__ import annotations

from dataclasses import dataclass

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.unit import Unit
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Estimate
from heppr.remember import cached
from heppr.results.fit.fits import by_name
from heppr.results.optimize import best_result, point_results
from heppr.results.performance import areas_of
from heppr.studies.parameter.series import ScanPoint, series_of


@dataclass(frozen=True)
class Position:
    """A `ScanPoint`, by its names."""

    parameter: float
    discriminant: str
    signal: str


@dataclass(frozen=True)
class Performance(Position):
    """What a region gives at one place.

    Attributes
    ----------
    selection_efficiency
        The share of the signal's yield before the cuts that is in the region.
    signal_efficiency
        The share of that which passes each working point, and the best cut.
    figure_of_merit
        That of the best cut, if one is optimised.
    """

    auc: Estimate
    selection_efficiency: float
    signal_efficiency: dict[str, Estimate]
    figure_of_merit: Estimate | None


@dataclass(frozen=True)
class Reach(Position):
    """What the fit expects at one place."""

    significance: float
    limit: tuple[float, ...]


@cached
def performances_of(analysis: Analysis) -> dict[str, list[Performance]]:
    """Return each curve, without the places whose signal is not in the region."""
    units = {(unit.name, unit.signal[0].name): unit for unit in analysis.shown}
    found = {
        name: [_performance(place, unit) for place in places if (unit := units.get(_names(place)))]
        for name, places in series_of(analysis.job).items()
    }
    return {name: curve for name, curve in found.items() if curve}


def _names(place: ScanPoint) -> tuple[str, str]:
    return place.discriminant.name, place.signal.name


def _performance(place: ScanPoint, unit: Unit) -> Performance:
    samples, auc, best = place.signal.samples, areas_of(unit).auc, best_result(unit)
    selected, before = unit.store.after_cuts(samples, unit.analysis.region), unit.store.before_cuts(samples)
    return Performance(
        place.parameter,
        *_names(place),
        Estimate(auc.value, auc.low, auc.high),
        float(divide(selected.expected.value, before.expected.value)),
        {result.name: result.metrics["signal_efficiency"] for result in point_results(unit)},
        best.figure_of_merit if best else None,
    )


@cached
def reaches_of(job: Job) -> dict[str, list[Reach]]:
    """Return each curve of the fit's results, if there is a fit."""
    fits = by_name(job)

    def reach(place: ScanPoint) -> Reach:
        result = fits[place.discriminant.name][place.signal.name].result
        return Reach(place.parameter, *_names(place), result.significance, result.limit)

    return {name: list(map(reach, places)) for name, places in series_of(job).items() if fits}
