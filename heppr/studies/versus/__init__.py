"""Is it flat, and does it sculpt? The working points in bins of another variable."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice
from heppr.analysis.plan import Plan
from heppr.analysis.unit import Unit
from heppr.binning.counts import sum_between
from heppr.binning.keys import to_keys
from heppr.fill.coarse import Slices
from heppr.metrics.jackknife import QUANTILE_BLOCKS
from heppr.results.profiles import SLICED_BLOCKS, SLICES
from heppr.store.keys import Key
from heppr.store.processes import samples_of
from heppr.store.records import RecordChanges
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.versus import findings, tables
from heppr.studies.versus.results import all_versus_of, variables_for


def _request(plan: Plan) -> None:
    for judgement, selected, axis in plan.judged():
        for variable in variables_for(judgement, plan.config):
            if variable.signal_only and selected.sample.name not in plan.axes[axis].signal:
                continue
            bins = {"variable": selected.formulas(variable.expression), "variable_edges": variable.edges}
            slices = selected.request(Slices, judgement.value, **bins)
            plan.add(selected.key(SLICES, judgement.score, variable.name), slices, selected.source, axis)
            if judgement.reference and judgement.points and not variable.signal_only:
                steps = _block_steps(len(variable.edges) * max(len(plan.config.classes) - 1, 1))
                blocks = slices.in_blocks(selected.identity, QUANTILE_BLOCKS, steps=steps)
                plan.add(selected.key(SLICED_BLOCKS, judgement.score, variable.name), blocks, selected.source, axis)


def _refine(analysis: Analysis, needs: Needs) -> None:
    for unit in analysis.units.values():
        if not (cuts := _cuts(unit)):
            continue
        for variable in variables_for(unit.judgement, unit.config):
            key = unit.key(SLICES, variable.name)
            if unit.axis in needs.parts or not np.isin(cuts, unit.store.shared_bounds(key)).all():
                # A point's new threshold lies in the bins beside its old one.
                bins = unit.store.bins(unit.axis)
                beside = [(bins.lowest[min(cut, bins.real - 1)], bins.highest[max(cut - 1, 0)]) for cut in cuts]
                needs.windows[unit.axis] = to_keys(np.array(beside).ravel()).reshape(-1, 2)
                needs.refill |= set(_keys(unit, key))


def _trim_records(job: Job) -> RecordChanges:
    """Join the bins that were filled only to find the working points, which are now known."""
    changes: RecordChanges = {}
    for unit in (unit for analysis in job.regions.values() for unit in analysis.units.values()):
        for variable in variables_for(unit.judgement, unit.config):
            for key in _keys(unit, unit.key(SLICES, variable.name)):
                record = job.records[key]
                ends = job.store.bounds(unit.axis, record["lowest"])[1:]
                kept = np.flatnonzero(record["lasting"] | (np.isin(ends, _cuts(unit)) & (np.diff(ends, prepend=0) > 0)))
                if len(kept) < len(ends):
                    sums = {name: sum_between(record[name], np.append(0, kept + 1)) for name in ("weights", "squares")}
                    edges = {name: record[name][kept] for name in ("lowest", "lasting")}
                    changes[key] = replace(job.records.stored[key], record={**record, **sums, **edges})
    return changes


def _region_notices(analysis: Analysis) -> Iterator[Notice]:
    if not all(versus.is_exact for unit in analysis.shown for versus in all_versus_of(unit).values()):
        message = "Some versus results use the nearest stored threshold, which their table gives."
        yield Notice("nearest_edge", f"{message} heppr run makes them exact.")


def _block_steps(rows: int) -> int:
    """The blocks give only the width of an interval, so the more histograms there are, the fewer bins each gets."""
    return 256 if rows <= 32 else 128 if rows <= 64 else 64


def _cuts(unit: Unit) -> list[int]:
    """Return the cuts of the working points, also of each single signal. A single background has the whole's."""
    owners = [part for part in unit.walk() if not part.whole]
    return sorted({named.cut for part in owners for named in part.points if named.exists})


def _keys(unit: Unit, key: Key) -> list[Key]:
    """Return the key of each sample that has the variable."""
    keys = [key._replace(sample=sample.name) for sample in samples_of(unit.judgement.processes)]
    return [own for own in keys if own in unit.store.records]


def _figures() -> Figures:
    from heppr.studies.versus import figures

    return Figures(kinds=figures.kinds, of_unit=figures.unit_sheets, of_signal=figures.signal_sheets)


STUDY = Study(
    question="Is it flat, and does it sculpt?",
    is_asked=lambda config: bool(config.versus) and config.is_classification,
    request=_request,
    passes=Passes(refine=_refine, trim_records=_trim_records),
    of_unit=Answers(results=lambda unit: {"versus": all_versus_of(unit) or None}),
    of_region=Answers(
        notices=_region_notices, findings=findings.findings, tables=tables.tables, sections=tables.sections
    ),
    figures=_figures,
)
