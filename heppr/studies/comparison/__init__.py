"""Is it really better? Each score against the ``reference``, on the same events."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from heppr.analysis.plan import Plan
from heppr.analysis.unit import Unit
from heppr.results.comparison import (
    comparison_of,
    point_ratios,
    request_blocks,
)
from heppr.studies.study import Study

_STEPS = 1024
_MANY_CLASSES = 5
_STEPS_OF_MANY = 128  # the number of histograms grows with the square of that of the classes


class ComparisonStudy(Study):
    """Paired differences and ratios."""

    question = "Is it really better?"
    unit_attributes = MappingProxyType({"comparison": comparison_of, "point_ratios": point_ratios})

    def request(self, plan: Plan) -> None:
        steps = _STEPS_OF_MANY if len(plan.config.classes) >= _MANY_CLASSES else _STEPS
        for judgement in plan.judgements:
            if judgement.reference:
                request_blocks(plan, judgement, steps)

    def of_unit(self, unit: Unit) -> Mapping[str, Any]:
        return {"comparison": comparison_of(unit)}
