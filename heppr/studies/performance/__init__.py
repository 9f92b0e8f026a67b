"""How good a score is: its areas and working points."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from heppr.analysis.analysis import Analysis, Job, Processes, unit_results
from heppr.analysis.formulas import Formulas
from heppr.analysis.judgement import Judgement
from heppr.analysis.notices import Notice
from heppr.analysis.plan import AxisSpec, Plan
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.config import Config
from heppr.fill.fine import Fine
from heppr.fill.subsample import Widening
from heppr.metrics import accuracy
from heppr.report.curves import curves_of
from heppr.report.table import Table
from heppr.results.performance import areas_of, class_areas, points_of
from heppr.store import keys
from heppr.store.keys import Score
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.performance import findings, notices, signal_alone, tables

_EVENT_ENTRIES = 30_000
_EVENT_ENTRIES_OF_CLASSES = 10_000


def _judgements(config: Config, processes: Processes) -> Sequence[Judgement]:
    compared = config.reference and len(config.discriminants) > 1
    return [
        Judgement(
            score=Score("discriminant", discriminant.name),
            item=discriminant,
            value=partial(Formulas.score, item=discriminant),
            signal=tuple(process for process in processes.signal if discriminant.signal in (None, process.name)),
            background=processes.background,
            points=tuple(point for point in config.working_points if point.discriminant in (None, discriminant.name)),
            reference=Score("discriminant", config.reference) if compared and config.reference else None,
            edges=config.plots.exact_edges(discriminant.name),
        )
        for discriminant in config.discriminants
    ]


def _request(plan: Plan) -> None:
    config = plan.config
    for judgement, selected, axis in plan.judged():
        if axis not in plan.axes:
            plan.axes[axis] = AxisSpec.of(judgement)
        fine = selected.request(Fine, judgement.value)
        plan.add(selected.key(keys.FINE, judgement.score), fine, selected.source, axis)
        if not selected.source.histogram:
            limit = _EVENT_ENTRIES_OF_CLASSES if config.classes else _EVENT_ENTRIES
            widening = fine.like(Widening, identity=selected.identity, limit=limit)
            plan.add(selected.key(keys.WIDENING, judgement.score), widening, selected.source)
        if config.discriminants:
            plan.counted[selected.sample.name][judgement.score] = judgement.value
    for sample in config.signal:
        # Even a signal that no discriminant is judged against has its entries counted.
        first = min(plan.judgements, key=lambda judgement: judgement.score)
        plan.counted[sample.name] = plan.counted[sample.name] or {first.score: first.value}


def _required_splits(unit: Unit) -> Iterator[Floats]:
    scan = unit.scan
    if unit.judgement.areas and unit.background:
        yield accuracy.for_auc(scan)
        yield accuracy.for_average_precision(scan)
    whole = unit.whole or unit
    for point in whole.cuts:
        yield accuracy.for_working_point(point, whole.scan, [scan.background.counts])


def _unit_results(unit: Unit) -> Mapping[str, Any]:
    if unit.is_discriminant:
        return areas_of(unit).as_json() | {"working_points": points_of(unit)}
    if unit.judgement.areas:
        return class_areas(unit)
    return {"working_points": points_of(unit)}


def _region_results(analysis: Analysis) -> Mapping[str, Any]:
    if not analysis.config.discriminants:
        return {}
    return {"discriminants": {name: _tree(unit) for name, unit in analysis.discriminants.items()}}


def _region_notices(analysis: Analysis) -> Iterator[Notice]:
    for unit in analysis.units.values():
        if unit.judgement.areas:
            yield from notices.of_score(unit)


def _unit_notices(unit: Unit) -> Iterator[Notice]:
    if unit.judgement.areas:
        yield from notices.of_auc(unit)
    yield from notices.of_points(unit)


def _write_files(job: Job, all_tables: Mapping[str, Table], folder: Path) -> None:
    for curve in curves_of(job):
        (folder / "tables" / "curves").mkdir(parents=True, exist_ok=True)
        text = curve.to_csv(partial=bool(job.partial_note))
        (folder / "tables" / "curves" / f"{curve.name}.csv").write_bytes(text.encode())


def _tree(unit: Unit) -> dict[str, Any]:
    below = {"by_background": unit.by_background, "by_signal": unit.by_signal}
    return unit_results(unit) | {
        key: {name: _tree(part) for name, part in parts.items()} for key, parts in below.items() if parts
    }


def _figures() -> Figures:
    from heppr.studies.performance import figures

    return Figures(kinds=figures.kinds, of_region=figures.sheets)


def _figures_of_signal_alone() -> Figures:
    from heppr.studies.performance import figures

    return Figures(kinds=figures.kinds_of_signal_alone, of_unit=figures.sheets_of_signal_alone)


STUDY = Study(
    question="How good is it?",
    is_asked=lambda config: config.is_classification and not config.lacks_background,
    judgements=_judgements,
    request=_request,
    passes=Passes(required_splits=_required_splits),
    of_unit=Answers(results=_unit_results, notices=_unit_notices),
    of_region=Answers(
        results=_region_results,
        notices=_region_notices,
        findings=findings.findings,
        tables=tables.tables,
        sections=tables.sections,
    ),
    figures=_figures,
    write_files=_write_files,
)

SIGNAL_ALONE = Study(
    question="How efficient is it?",
    is_asked=lambda config: config.lacks_background,
    judgements=_judgements,
    request=_request,
    passes=STUDY.passes,
    of_unit=Answers(results=signal_alone.unit_results, notices=notices.of_points),
    of_region=Answers(
        results=_region_results,
        notices=_region_notices,
        findings=signal_alone.findings,
        tables=signal_alone.tables,
        sections=signal_alone.sections,
    ),
    figures=_figures_of_signal_alone,
)
