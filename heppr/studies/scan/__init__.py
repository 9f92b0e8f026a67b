"""Which value of the parameter? The working points at each step of a scan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.notices import Notice
from heppr.analysis.plan import Plan
from heppr.errors import ConfigError
from heppr.report.screen import only_named
from heppr.store.processes import samples_of
from heppr.store.records import RecordChanges
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.scan import findings, tables
from heppr.studies.scan.histograms import KIND, whole_record, zoom_keys
from heppr.studies.scan.requests import EvenBins, Zoom
from heppr.studies.scan.results import is_scanned, scan_of, thresholds_of, wide_bins

_MOST_ZOOMS = 4


def _request(plan: Plan) -> None:
    for judgement, selected, axis in plan.judged():
        item = judgement.item
        if not item.scan:
            continue
        if selected.source.histogram:
            raise ConfigError(f"The scan of {item.name!r} needs entries, and {selected.sample.name!r} is a histogram.")
        steps = tuple(selected.formulas.score(item, parameter=value) for value in item.scan.values)
        request = selected.request(EvenBins, judgement.value, steps=steps, thresholds=thresholds_of(judgement))
        plan.add(selected.key(KIND, judgement.score), request, selected.source, axis)


def _follow_up(plan: Plan, job: Job) -> None:
    for unit in (unit for analysis in job.regions.values() for unit in analysis.discriminants.values()):
        windows = {window for part in unit.walk() if is_scanned(part) for window in wide_bins(part)}
        if not windows:
            continue
        for sample in samples_of(unit.signal + unit.background):
            key = unit.key(KIND)._replace(sample=sample.name)
            wanted, done = plan.wanted[key], len(zoom_keys(job.store, key))
            if done < _MOST_ZOOMS and isinstance(even := wanted.request, EvenBins):
                zoom = even.like(Zoom, steps=even.steps, windows=tuple(sorted(windows)))
                plan.add(key._replace(detail=f"zoom {done}"), zoom, wanted.source)


def _trim_records(job: Job) -> RecordChanges:
    """Make the zooms part of the first record, since a later run finds only what its first plan asks for."""
    changes: RecordChanges = {}
    for key, stored in job.records.stored.items():
        if key.kind == KIND and not key.detail and (zooms := zoom_keys(job.store, key)):
            changes[key] = replace(stored, record=whole_record(job.store, key))
            changes |= dict.fromkeys(zooms)
    return changes


def _region_notices(analysis: Analysis) -> Iterator[Notice]:
    for unit in analysis.shown:
        if (scan := scan_of(unit)) is None:
            continue
        for point in scan.working_points:
            lost = int(np.isnan(point.signal_efficiency.value).sum())
            if lost and np.isfinite(point.chosen.signal_efficiency.value):
                message = f"At {lost} steps of the scan of {unit.title}, no cut reaches {point.name!r}."
                yield Notice("unreachable_target", f"{message} Is the formula NaN in part of its range?")
                break
        if is_scanned(unit) and wide_bins(unit):
            message = f"The stored bins of the scan of {unit.title} are coarser than its points need."
            yield Notice("nearest_edge", f"{message} heppr run refines them.")


def _figures() -> Figures:
    from heppr.studies.scan import figures

    return Figures(kinds=figures.kinds, of_unit=figures.unit_sheets, of_signal=figures.signal_sheets)


STUDY = Study(
    question="Which value of the parameter?",
    is_asked=lambda config: any(item.scan for item in config.discriminants),
    request=_request,
    passes=Passes(follow_up=_follow_up, trim_records=_trim_records),
    of_unit=Answers(results=lambda unit: {"scan": scan_of(unit)}),
    of_region=Answers(
        notices=_region_notices,
        findings=findings.findings,
        tables=tables.tables,
        sections=lambda analysis, by_name: only_named(by_name, "scan"),
    ),
    figures=_figures,
)
