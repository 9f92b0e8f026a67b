"""The median and the range of each group of trainings."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.columns import Booleans, Floats
from heppr.metrics.ensemble import ensemble_auc, ensemble_curves, improvement_against_background, spread
from heppr.metrics.intervals import Band, Estimate
from heppr.remember import cached
from heppr.results.performance import areas_of, guard_of

_EFFICIENCIES = np.linspace(0.05, 1, 20).round(2)


@dataclass(frozen=True, kw_only=True)
class MedianMaximum(Estimate):
    """The median of the members' own maxima of ε_s/√ε_b.

    It is `at_guard` if half of them stop where too few background entries would pass a tighter cut.
    """

    at_guard: bool


@dataclass(frozen=True)
class AgainstBackground:
    """The median ε_s/√ε_b at each background efficiency, and where the median member has too few entries."""

    background_efficiency: Floats
    significance_improvement: Band
    low_statistics: Booleans


@dataclass(frozen=True)
class Group:
    """The discriminants of one ``group`` and ``parameter``, for one signal.

    Each number is their median, with the range that holds 68% of trainings.
    """

    name: str
    signal: str
    parameter: float | None
    members: list[str]
    auc: Estimate
    max_significance_improvement: MedianMaximum
    signal_efficiency: Floats
    inverse_background_efficiency: Band
    significance_improvement: Band
    low_statistics: Booleans
    against_background: AgainstBackground
    units: list[Unit] = field(repr=False)


@cached
def groups_of(analysis: Analysis) -> list[Group]:
    """Return the groups of discriminants, for each signal process in turn."""
    found = []
    for signal, members in analysis.hypotheses.items():
        together: dict[tuple[str, float | None], list[Unit]] = {}
        for unit in members:
            if unit.discriminant.group:
                together.setdefault((unit.discriminant.group, unit.discriminant.parameter), []).append(unit)
        for (name, parameter), units in together.items():
            scans, guard = [unit.scan for unit in units], guard_of(units[0])
            found.append(
                Group(
                    name,
                    signal,
                    parameter,
                    [unit.name for unit in units],
                    ensemble_auc(scans),
                    _median_maximum(units),
                    _EFFICIENCIES,
                    **vars(ensemble_curves(scans, _EFFICIENCIES, guard)),
                    against_background=AgainstBackground(*improvement_against_background(scans, guard)),
                    units=units,
                )
            )
    return found


def _median_maximum(units: list[Unit]) -> MedianMaximum:
    maxima = [areas_of(unit).max_significance_improvement for unit in units]
    found = spread(np.array([[maximum.value] for maximum in maxima]))[0]
    at_guard = 2 * sum(maximum.at_guard for maximum in maxima) >= len(maxima)
    return MedianMaximum(found.value, float(np.maximum(found.low, 0)), found.high, at_guard=at_guard)
