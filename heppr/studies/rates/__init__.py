"""What is the rate? The background that passes each working point in kHz, and the signal efficiency that it buys."""

from __future__ import annotations

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice
from heppr.analysis.unit import Unit
from heppr.errors import DataError
from heppr.store import keys
from heppr.store.keys import Key
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.rates import findings, tables


def _require_events(analysis: Analysis, needs: Needs) -> None:
    for unit in analysis.units.values():
        for sample in analysis.config.background:
            record = analysis.job.records[Key(keys.TOTALS, sample.name, unit.score, detail=keys.BEFORE_CUTS)]
            if "objects" in record and record["objects"].any():
                raise DataError(
                    f"{unit.name!r} has a value for each object of {sample.name!r}, but a rate counts events. "
                    "Give one number for each event, such as the max(...) of its objects."
                )


def _unit_notices(unit: Unit) -> Iterator[Notice]:
    for request in unit.requests:
        if request.rate is not None and request.background_efficiency == 1:
            yield Notice(
                "rate_not_reached",
                f"The background that passes the cuts has no more than the {request.rate:g} kHz of {request.name!r}, "
                "so that point is the loosest cut.",
            )


def _figures() -> Figures:
    from heppr.studies.rates import figures

    return Figures(kinds=figures.kinds, of_unit=figures.unit_sheets, of_signal=figures.signal_sheets)


STUDY = Study(
    question="What is the rate?",
    is_asked=lambda config: config.has_rates,
    passes=Passes(refine=_require_events),
    of_unit=Answers(notices=_unit_notices),
    of_region=Answers(findings=findings.findings, tables=tables.tables, sections=tables.sections),
    figures=_figures,
)
