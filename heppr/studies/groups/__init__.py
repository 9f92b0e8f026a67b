"""How much does it depend on the training? Several trainings of one classifier, as their median and range."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from heppr.analysis.analysis import Analysis
from heppr.studies.groups.results import (
    groups_of,
)
from heppr.studies.study import Study


class GroupsStudy(Study):
    """Ensembles of trainings."""

    question = "How much does it depend on the training?"
    analysis_attributes = MappingProxyType({"groups": groups_of})

    def of_region(self, analysis: Analysis) -> Mapping[str, Any]:
        return {"groups": groups_of(analysis)}
