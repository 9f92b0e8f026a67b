"""How good a score is: its areas and working points."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Any

from heppr.analysis.analysis import Analysis, Job, Processes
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
from heppr.results.performance import areas_of, class_areas, points_of
from heppr.store import keys
from heppr.store.keys import Score
from heppr.studies.gather import unit_results
from heppr.studies.performance import notices
from heppr.studies.study import Study

_EVENT_ENTRIES = 30_000
_EVENT_ENTRIES_OF_CLASSES = 10_000


def _html(unit: Unit) -> str:
    from heppr.studies.present import unit_html

    return unit_html(unit)


class PerformanceStudy(Study):
    """The fine histogram of every judged score, and what follows from it alone."""

    question = "How good is it?"
    unit_attributes = MappingProxyType(
        {
            "partial_auc": lambda unit: areas_of(unit).partial_auc,
            "separation": lambda unit: areas_of(unit).divergence,
            "html": _html,
        }
    )

    def judgements(self, config: Config, processes: Processes) -> Sequence[Judgement]:
        compared = config.reference and len(config.discriminants) > 1
        return [
            Judgement(
                score=Score("discriminant", each.name),
                item=each,
                value=partial(Formulas.score, item=each),
                signal=tuple(process for process in processes.signal if each.signal in (None, process.name)),
                background=processes.background,
                points=tuple(point for point in config.working_points if point.discriminant in (None, each.name)),
                reference=Score("discriminant", config.reference) if compared and config.reference else None,
                edges=config.plots.exact_edges(each.name),
            )
            for each in config.discriminants
        ]

    def request(self, plan: Plan) -> None:
        config = plan.config
        for judgement, selected, axis in plan.judged():
            if axis not in plan.axes:
                plan.axes[axis] = AxisSpec.of(judgement)
            fine = selected.request(Fine, judgement.value)
            plan.add(selected.key(keys.FINE, judgement.score), fine, selected.source, axis)
            if not selected.source.histogram:
                identity = selected.formulas(config.event_id) if config.event_id else None
                limit = _EVENT_ENTRIES_OF_CLASSES if config.classes else _EVENT_ENTRIES
                widening = fine.like(Widening, identity=identity, limit=limit)
                plan.add(selected.key(keys.WIDENING, judgement.score), widening, selected.source)
            if config.discriminants:
                plan.counted[selected.sample.name][judgement.score] = judgement.value
        for sample in config.signal:
            # Even a signal that no discriminant is judged against has its entries counted.
            first = min(plan.judgements, key=lambda each: each.score)
            plan.counted[sample.name] = plan.counted[sample.name] or {first.score: first.value}

    def parts(self, unit: Unit) -> Iterator[Floats]:
        scan = unit.scan
        if unit.judgement.areas:
            yield accuracy.for_auc(scan)
            yield accuracy.for_average_precision(scan)
        for point in () if unit.whole else unit.cuts:
            yield accuracy.for_working_point(point, scan, [scan.background.counts])
        if unit.whole:
            for point in unit.whole.cuts:
                yield accuracy.for_working_point(point, unit.whole.scan, [scan.background.counts])

    def of_unit(self, unit: Unit) -> Mapping[str, Any]:
        if unit.is_discriminant:
            return areas_of(unit).as_json() | {"working_points": points_of(unit)}
        if unit.judgement.areas:
            return class_areas(unit)
        return {"working_points": points_of(unit)}

    def before_writing(self, unit: Unit) -> None:
        from heppr.report.curves import cuts_of

        cuts_of(unit)

    def of_region(self, analysis: Analysis) -> Mapping[str, Any]:
        if not analysis.config.discriminants:
            return {}
        return {"discriminants": {name: _tree(unit) for name, unit in analysis.discriminants.items()}}

    def notices(self, analysis: Analysis) -> Iterator[Notice]:
        for unit in analysis.units.values():
            if unit.judgement.areas:
                yield from notices.of_score(unit)

    def unit_notices(self, unit: Unit) -> Iterator[Notice]:
        if unit.judgement.areas:
            yield from notices.of_auc(unit)
        yield from notices.of_points(unit)

    def write(self, job: Job, folder: Path) -> None:
        from heppr.report.curves import curves_of

        for curve in curves_of(job):
            (folder / "tables" / "curves").mkdir(parents=True, exist_ok=True)
            text = curve.to_csv(partial=bool(job.partial_note))
            (folder / "tables" / "curves" / f"{curve.name}.csv").write_bytes(text.encode())


def _tree(unit: Unit) -> dict[str, Any]:
    below = {"by_background": unit.by_background, "by_signal": unit.by_signal}
    return unit_results(unit) | {
        key: {name: _tree(each) for name, each in parts.items()} for key, parts in below.items() if parts
    }
