"""What is the rate? The background that passes each working point in kHz, and the signal efficiency that it buys."""

from __future__ import annotations

from collections.abc import Iterator

from heppr.analysis.analysis import Analysis
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Finding, Notice
from heppr.analysis.unit import Unit
from heppr.errors import DataError
from heppr.report.columns import CUT, POINT, REMARK, identity, named, point_cells, unit_rows
from heppr.report.rounding import round_estimate
from heppr.report.screen import Section, ranked_if_any
from heppr.report.table import Column, Row, Table
from heppr.report.words import evidence_of, subject_text
from heppr.results.performance import PointResult, points_of
from heppr.store import keys
from heppr.store.keys import Key
from heppr.studies import Answers, Figures, Passes, Study

_NOTE = (
    "The rate's interval is for the printed cut. At a target rate, that of ε_s is widened to hold at exactly that "
    "rate too."
)

_FEW = 3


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


def _findings(analysis: Analysis) -> Iterator[Finding]:
    """Yield each score's first working points."""
    for unit in analysis.shown:
        parts = [_point_text(result) for result in points_of(unit) if result.point.exists]
        if parts:
            is_detail = unit.judgement.is_detail or analysis.is_auxiliary
            yield Finding(
                f"{subject_text(unit)} gives {'; '.join(parts[:_FEW])}.",
                3 if is_detail else 1,
                evidence=evidence_of(unit, "rates", "rate"),
            )


def _point_text(result: PointResult) -> str:
    efficiency, rate = (round_estimate(result.metrics[name]).text() for name in ("signal_efficiency", "rate"))
    doubt = " (low statistics)" if result.low_statistics else ""
    return f"ε_s = {efficiency} and {rate} kHz at {result.name!r}{doubt}"


def _tables(analysis: Analysis) -> list[Table]:
    """Return the rate and the signal efficiency of each working point."""
    columns = [
        *identity(analysis),
        POINT,
        CUT,
        Column.of("signal_efficiency"),
        Column("rate", "Rate [kHz]", remark="remark"),
        *(Column(f"rate[{process.name}]", "Rate [kHz]", named(process)) for process in analysis.background),
        REMARK,
    ]
    return [Table("rates", "Rates", columns, unit_rows(analysis, _rows), [_NOTE])]


def _rows(unit: Unit) -> Iterator[Row]:
    for position, result in enumerate(points_of(unit)):
        row = point_cells(result.name, result.point, unit.signal_is) | result.metrics
        for name, alone in unit.by_background.items():
            row[f"rate[{name}]"] = points_of(alone)[position].metrics["rate"]
        yield row


def _sections(analysis: Analysis, tables: dict[str, Table]) -> list[Section]:
    """Return what the terminal shows of it."""
    return ranked_if_any(tables, "rates", ["working_point", "threshold", "signal_efficiency", "rate"], [])


def _figures() -> Figures:
    from heppr.studies.rates import figures

    return Figures(kinds=figures.kinds, of_unit=figures.unit_sheets, of_signal=figures.signal_sheets)


STUDY = Study(
    question="What is the rate?",
    is_asked=lambda config: config.has_rates,
    passes=Passes(refine=_require_events),
    of_unit=Answers(notices=_unit_notices),
    of_region=Answers(findings=_findings, tables=_tables, sections=_sections),
    figures=_figures,
)
