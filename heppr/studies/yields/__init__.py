"""What each sample holds, before and after the cuts, and the sums that normalise it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.formulas import Value
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plain import INLINE
from heppr.analysis.plan import Plan, Selected
from heppr.analysis.sources import Source
from heppr.analysis.unit import answer
from heppr.config import Sample, SumOfWeights
from heppr.errors import InputError
from heppr.expressions import Expression, binary, conjunction, number, parse
from heppr.fill.requests import Request
from heppr.fill.totals import Totals
from heppr.report.rounding import round_number
from heppr.store import keys
from heppr.store.keys import Key, Score
from heppr.store.processes import Tally
from heppr.studies.study import Study
from heppr.studies.yields.left_out import left_out_notices, request_left_out
from heppr.studies.yields.luminosity import luminosity_notices


@dataclass(frozen=True)
class SampleYield:
    """A sample after the cuts. `factor` turns its raw weights into yields."""

    tally: Tally = field(metadata=INLINE)
    process: str
    factor: float


@dataclass(frozen=True)
class ProcessYield:
    """A process after the cuts, and after its samples' own cuts alone."""

    tally: Tally = field(metadata=INLINE)
    before_cuts: Tally


@answer
def process_yields(analysis: Analysis) -> dict[str, ProcessYield]:
    """Return what each process holds in a region."""
    store = analysis.store
    return {
        each.name: ProcessYield(store.after_cuts(each.samples, analysis.region), store.before_cuts(each.samples))
        for each in analysis.processes
    }


class YieldsStudy(Study):
    """Entries and yields."""

    question = "How many events are there?"

    def request(self, plan: Plan) -> None:
        sharing: dict[tuple[Source, Score], dict[str, Request]] = {}
        for sample in plan.config.all_samples:
            whole = plan.selected(sample)
            # One score may count events and another jets, so each has totals of its own.
            for score, value in plan.counted[sample.name].items():
                _request_totals(plan, whole, score, value)
                sharing.setdefault((whole.source, score), {})[sample.name] = whole.request(Totals, value)
            _request_generated(plan, sample, whole.source)
        for (source, score), requests in sharing.items():
            if len(requests) > 1 and not source.histogram:
                count = reduce(partial(binary, "+"), (_selects(each, requests.values()) for each in requests.values()))
                name, first = next(iter(requests.items()))
                shared = replace(first, cut=binary(">", count, number(1)), weight=None)
                plan.add(Key(keys.TOTALS, name, score, detail=keys.SHARED), shared, source)
        request_left_out(plan)

    def refine(self, analysis: Analysis, needs: Needs) -> None:
        for key, stored in analysis.job.records.stored.items():
            is_counted = key.detail == keys.BEFORE_CUTS and key.kind == keys.TOTALS and "objects" in stored.record
            if is_counted and 0 < stored.record["objects"].sum() < stored.record["entries"].sum():
                raise InputError(
                    f"{str(key.score)!r} is one number for each event in some files of {key.sample!r}, and a list "
                    "in others. Events cannot be summed with objects: make those files a sample of their own."
                )

    def of_region(self, analysis: Analysis) -> Mapping[str, Any]:
        store = analysis.store
        samples = {
            each.name: SampleYield(store.after_cuts([each], analysis.region), each.process, store.factor(each))
            for each in analysis.config.all_samples
        }
        return {"samples": samples, "processes": process_yields(analysis)}

    def job_notices(self, job: Job) -> Iterator[Notice]:
        if job.partial_note:
            yield Notice("partial", job.partial_note.replace("Partial results", "Partial"))
        for reason in job.records.skipped.values():
            yield Notice("skipped_file", f"Skipped: {reason}")
        yield from left_out_notices(job)
        yield from luminosity_notices(job)
        for sample in job.config.all_samples:
            if sample.replaces_weight:
                yield Notice(
                    "weight_replaced",
                    f"{sample.name!r} has a cross-section, and its weight {sample.weight!r} replaces the top-level "
                    f"{job.config.weight!r}. To multiply the two, use extra_weight.",
                )
            key = Key(keys.TOTALS, sample.name, job.store.normalisation.counting_score(sample.name), detail=keys.SHARED)
            if key in job.records and (count := int(job.records[key]["entries"].sum())):
                yield Notice(
                    "shared_entries",
                    f"{count:,} entries are in more than one of the samples that share files with {sample.name!r}. "
                    "The intervals assume that samples are independent.",
                )

    def notices(self, analysis: Analysis) -> Iterator[Notice]:
        negative = []
        for name, found in process_yields(analysis).items():
            tally = found.tally
            if tally.negative_share > 0:
                negative.append(f"{name} ({round_number(100 * tally.negative_share, 2).text()}% of its entries)")
            if not tally.expected.value > 0:
                cause = f"has a total weight of {tally.expected.value:g}" if tally.entries else "has no selected entry"
                yield Notice("empty_process", f"{name!r} {cause}, so it has no results of its own.")
        if negative:
            yield Notice("negative_weights", f"Negative weights count with their sign: {listed(negative)}.")


def _request_totals(plan: Plan, whole: Selected, score: Score, value: Value) -> None:
    own_cuts = tuple(cut for cut in whole.cuts if cut not in plan.config.cuts)
    asked = [(replace(whole, cuts=own_cuts, split=(), factor=None), keys.BEFORE_CUTS), (whole, keys.SELECTED)]
    asked += [(plan.selected(whole.sample, region), keys.SELECTED) for region in plan.regions if region]
    if plan.config.split:
        asked.append((replace(whole, split=()), keys.BEFORE_SPLIT))
    if training := plan.training(whole):
        asked.append((training, keys.SELECTED))
    for each, detail in asked:
        plan.add(each.key(keys.TOTALS, score, detail), each.request(Totals, value), each.source)


def _request_generated(plan: Plan, sample: Sample, source: Source) -> None:
    stored = sample.sum_of_weights
    if not isinstance(stored, SumOfWeights):
        return
    own_tree = not (stored.tree or stored.histogram)
    if stored.expression is None:
        weight, value = None, number(stored.bin or 1)
    else:
        weight = value = plan.formulas(sample)(stored.expression) if own_tree else parse(stored.expression)
    if not own_tree:
        source = replace(source, other_tree=stored.tree, friends=(), histogram=stored.histogram, is_limited=False)
    request = Totals(cut=None, weight=weight, value=value, sample=sample.name)
    plan.add(Key(keys.TOTALS, sample.name, detail=keys.GENERATED), request, source)


def _selects(request: Request, among: Iterable[Request]) -> Expression:
    """Samples can also be told apart by weights of zero, if their weights differ."""
    differs = request.weight and any(other.weight != request.weight for other in among)
    nonzero = binary("!=", request.weight, number(0)) if request.weight and differs else None
    return conjunction(request.cut, nonzero) or number(1)
