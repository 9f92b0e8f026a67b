"""What each sample holds, before and after the cuts, and the sums that normalise it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.needs import Needs
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plan import Plan
from heppr.analysis.totals import request_totals
from heppr.errors import InputError
from heppr.report.rounding import round_number
from heppr.store import keys
from heppr.store.keys import Key
from heppr.studies import Answers, Passes, Study
from heppr.studies.yields import tables
from heppr.studies.yields.left_out import left_out_notices, request_left_out
from heppr.studies.yields.luminosity import luminosity_notices
from heppr.studies.yields.results import SampleYield, process_yields


def _request(plan: Plan) -> None:
    request_totals(plan)
    request_left_out(plan)


def _refine(analysis: Analysis, needs: Needs) -> None:
    for key, stored in analysis.job.records.stored.items():
        is_counted = key.detail == keys.BEFORE_CUTS and key.kind == keys.TOTALS and "objects" in stored.record
        if is_counted and 0 < stored.record["objects"].sum() < stored.record["entries"].sum():
            raise InputError(
                f"{str(key.score)!r} is one number for each event in some files of {key.sample!r}, and a list "
                "in others. Events cannot be summed with objects: make those files a sample of their own."
            )


def _region_results(analysis: Analysis) -> Mapping[str, Any]:
    store = analysis.store
    samples = {
        sample.name: SampleYield(store.after_cuts([sample], analysis.region), sample.process, store.factor(sample))
        for sample in analysis.config.all_samples
    }
    return {"samples": samples, "processes": process_yields(analysis)}


def _job_notices(job: Job) -> Iterator[Notice]:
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


def _region_notices(analysis: Analysis) -> Iterator[Notice]:
    negative = []
    for name, found in process_yields(analysis).items():
        tally = found.tally
        if tally.negative_share > 0:
            negative.append(f"{name} ({round_number(100 * tally.negative_share, 2)}% of its entries)")
        if not tally.expected.value > 0:
            cause = f"has a total weight of {tally.expected.value:g}" if tally.entries else "has no selected entry"
            yield Notice("empty_process", f"{name!r} {cause}, so it has no results of its own.")
    if negative:
        yield Notice("negative_weights", f"Negative weights count with their sign: {listed(negative)}.")


STUDY = Study(
    question="How many events are there?",
    is_asked=lambda config: True,
    request=_request,
    passes=Passes(refine=_refine),
    of_region=Answers(results=_region_results, notices=_region_notices, tables=tables.tables),
    of_job=Answers(notices=_job_notices),
)
