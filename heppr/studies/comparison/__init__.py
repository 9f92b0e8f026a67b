"""Is it really better? Each score against the ``reference``, on the same events."""

from __future__ import annotations

from heppr.analysis.blocks import request_blocks
from heppr.analysis.plan import Plan
from heppr.results.comparison import comparison_of
from heppr.studies import Answers, Study
from heppr.studies.comparison import findings, tables

_STEPS = 1024
_MANY_CLASSES = 5
_STEPS_OF_MANY = 128  # the number of histograms grows with the square of that of the classes


def _request(plan: Plan) -> None:
    steps = _STEPS_OF_MANY if len(plan.config.classes) >= _MANY_CLASSES else _STEPS
    for judgement in plan.judgements:
        if judgement.reference:
            request_blocks(plan, judgement, steps)


STUDY = Study(
    question="Is it really better?",
    is_asked=lambda config: bool(config.reference) and config.is_classification,
    request=_request,
    of_unit=Answers(results=lambda unit: {"comparison": comparison_of(unit)}),
    of_region=Answers(findings=findings.findings, tables=tables.tables, sections=tables.sections),
)
