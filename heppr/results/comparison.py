"""A score against the ``reference`` on the same events, with errors from blocks of events."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from heppr.analysis.blocks import BLOCKS
from heppr.analysis.claims import claims_against_reference
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.jackknife import Tested
from heppr.metrics.paired import Blocked, Comparison
from heppr.remember import cached
from heppr.results.checks import Differences

_CURVE_ENTRIES = 10
"""The effective background entries at which a drawn curve starts, unless the user chooses."""


@dataclass(frozen=True)
class PointRatio:
    """Its 1/ε_b over the reference's, at the signal efficiency of a working point."""

    name: str
    inverse_background_efficiency_ratio: Estimate


@dataclass(frozen=True)
class CutRatio:
    """Its 1/ε_b over the reference's, at a signal efficiency that a cut on a discrete score really gives."""

    signal_efficiency: float
    inverse_background_efficiency_ratio: Estimate


@dataclass(frozen=True)
class Compared(Differences):
    """A score against the reference.

    Attributes
    ----------
    better, worse
        The ranges of ε_s where either significantly wins. All of a job's comparisons share 5% of false alarms.
    is_discrete
        Whether either score is. The two are then compared only `at_cuts`, and the AUC says little.
    """

    auc_difference: Tested
    working_points: list[PointRatio]
    is_tested: bool
    better: list[tuple[float, float]]
    worse: list[tuple[float, float]]
    curves_cross: bool
    is_discrete: bool
    at_cuts: list[CutRatio]

    @property
    def p_value(self) -> float:
        """The two-sided p-value of equal AUCs."""
        return self.auc_difference.p_value


def blocked(unit: Unit) -> Blocked:
    """Return a unit's scan with its blocks of events."""
    signal, background = (unit.store.coarse(side, unit.key(BLOCKS)).weights for side in (unit.signal, unit.background))
    return Blocked(unit.scan, signal, background)


def _paired(unit: Unit) -> Comparison | None:
    other = unit.reference
    if other is None:
        return None
    level = claims_against_reference(unit.analysis.job).level
    return unit.while_used("paired", lambda: Comparison(blocked(unit), blocked(other), level), 4)


@cached
def comparison_of(unit: Unit) -> Compared | None:
    """Return a unit against the reference, on the same processes."""
    if (paired := _paired(unit)) is None or unit.reference is None:
        return None
    efficiencies = np.array([named.signal_efficiency for named in unit.points])
    defined = (efficiencies > 0) & (efficiencies <= 1)
    band = paired.ratio(np.where(defined, efficiencies, 1))
    ratios = [
        PointRatio(named.name, band[at] if defined[at] else Estimate(np.nan)) for at, named in enumerate(unit.points)
    ]
    at_cuts = []
    if paired.is_discrete:
        places = paired.tested_efficiencies
        band = paired.ratio(places)
        at_cuts = [CutRatio(place, band[at]) for at, place in enumerate(places.tolist())]
    verdicts = paired.is_tested, paired.better, paired.worse, paired.curves_cross
    return Compared(unit.reference.name, paired.auc_difference, ratios, *verdicts, paired.is_discrete, at_cuts)


def point_ratios(unit: Unit) -> Band | None:
    """Return the ratios of the working points as arrays."""
    found = comparison_of(unit)
    return Band.of(point.inverse_background_efficiency_ratio for point in found.working_points) if found else None


def ratio_between(
    unit: Unit, other: Unit, grid: Floats, min_entries: float | None = None
) -> tuple[Floats, Band] | None:
    """Return `ratio_curve` to any other unit, or None unless the two were filled in the same blocks of events."""
    if unit.analysis is not other.analysis or (unit.signal, unit.background) != (other.signal, other.background):
        return None
    for one, partner in ((unit, other), (other, unit)):
        if one.reference is None and (partner.reference is None or partner.reference.score != one.score):
            return None
    paired = Comparison(blocked(unit), blocked(other), claims_against_reference(unit.analysis.job).level)
    places = paired.comparable(grid)
    return places, paired.ratio(places, from_entries=min_entries or _CURVE_ENTRIES)


def ratio_curve(unit: Unit, grid: Floats, min_entries: float | None = None) -> tuple[Floats, Band] | None:
    """Return the signal efficiencies nearest to a grid at which both scores have a cut, and the ratio there.

    It starts where `min_entries` effective background entries pass both, as their curves do.
    """
    if (paired := _paired(unit)) is None:
        return None
    places = paired.comparable(grid)
    return places, paired.ratio(places, from_entries=min_entries or _CURVE_ENTRIES)
