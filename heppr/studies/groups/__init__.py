"""How much does it depend on the training? Several trainings of one classifier, as their median and range."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit, answer
from heppr.columns import Booleans, Floats
from heppr.config import Config
from heppr.metrics.ensemble import ensemble_auc, ensemble_curves
from heppr.metrics.intervals import Band, Estimate
from heppr.studies.performance.results import guard_of
from heppr.studies.study import Study

_EFFICIENCIES = np.linspace(0.05, 1, 20).round(2)


@dataclass(frozen=True)
class Group:
    """The discriminants of one ``group``, for one signal: their median, and the range that holds 68% of trainings."""

    name: str
    signal: str
    members: list[str]
    auc: Estimate
    signal_efficiency: Floats
    inverse_background_efficiency: Band
    significance_improvement: Band
    low_statistics: Booleans
    units: list[Unit] = field(repr=False)


@answer
def groups_of(analysis: Analysis) -> list[Group]:
    """Return the groups of discriminants, for each signal process in turn."""
    found = []
    for signal, members in analysis.hypotheses.items():
        for name in dict.fromkeys(each.discriminant.group for each in members if each.discriminant.group):
            units = [each for each in members if each.discriminant.group == name]
            scans = [each.scan for each in units]
            curves = ensemble_curves(scans, _EFFICIENCIES, guard_of(units[0]))
            names = [each.name for each in units]
            found.append(Group(name, signal, names, ensemble_auc(scans), _EFFICIENCIES, **vars(curves), units=units))
    return found


class GroupsStudy(Study):
    """Ensembles of trainings."""

    question = "How much does it depend on the training?"
    analysis_attributes = MappingProxyType({"groups": groups_of})

    def applies(self, config: Config) -> bool:
        return any(each.group for each in config.discriminants)

    def of_region(self, analysis: Analysis) -> Mapping[str, Any]:
        return {"groups": groups_of(analysis)}
