"""What does the reweighting do? Every process gets the spectrum of one, from a first pass over the files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from heppr.analysis.analysis import Job, Processes
from heppr.analysis.formulas import Formulas, Value
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plan import Plan
from heppr.config import Sample
from heppr.config.options.reweight import Reweight
from heppr.expressions import Expression, mapped
from heppr.fill.totals import Totals
from heppr.results.totals import request_totals
from heppr.store import keys
from heppr.studies import Answers, Figures, Filling, Study
from heppr.studies.reweight import findings, tables
from heppr.studies.reweight.results import RAW_TOTALS, SCORE, SPECTRUM, reweighting_from, reweighting_of
from heppr.studies.reweight.spectrum import Factors, Spectrum, shape_of

_FEW_LEFT = 0.1


def _variables(formulas: Formulas, options: Reweight) -> tuple[Expression, ...]:
    return tuple(formulas(each.expression) for each in options.variables)


def _factor(formulas: Formulas, factors: Factors, options: Reweight) -> Expression:
    return mapped(factors, _variables(formulas, options))


def _entry(plan: Plan, sample: Sample, options: Reweight) -> Value:
    """Return what says whether a sample's entries are events or objects: a score that is judged on it."""
    own = [each for each in plan.judgements if any(sample.process == process.name for process in each.processes)]
    if own:
        return min(own, key=lambda each: each.score).value
    return lambda formulas: _variables(formulas, options)[0]


def _prepare(plan: Plan) -> None:
    config, options = plan.config, plan.config.reweight
    assert options
    edges = tuple(each.edges for each in options.variables)
    # The same sums are asked for again once they are known, so that they are stored with the others.
    plain = Plan(config, plan.judgements)
    for sample in config.all_samples:
        selected, entry = plain.selected(sample), _entry(plan, sample, options)
        plain.counted[sample.name][SCORE] = entry
        spectrum = selected.request(Spectrum, entry, variables=_variables(selected.formulas, options), edges=edges)
        plan.add(selected.key(SPECTRUM, SCORE), spectrum, selected.source)
    request_totals(plain)
    for key, wanted in plain.wanted.items():
        if not key.region and key.variant == keys.NOMINAL and key.detail != keys.SHARED:
            plan.add(key._replace(kind=RAW_TOTALS), wanted.request, wanted.source)
    if plan.known is None:
        # Factors of 1 stand in until then, so that checking a plan sees what the weights depend on.
        plan.waiting, found = True, {each.process: np.ones(shape_of(edges)) for each in config.all_samples}
    else:
        found = {name: each.factors for name, each in reweighting_from(plan.known).processes.items()}
    for process in Processes(config).simulated:
        if process.name in found and process.name != options.to:
            factor = partial(_factor, factors=Factors(edges, found[process.name]), options=options)
            plan.factors |= {sample.name: factor for sample in process.samples}


def _request(plan: Plan) -> None:
    """Keep each sample's normalisation as it is without the factors.

    They move weight between the samples of a process, which an `expected_yield` or a split would move back.
    """
    for process in Processes(plan.config).simulated:
        for sample in (each for each in process.samples if each.name in plan.factors):
            whole = replace(plan.selected(sample), factor=None)
            asked = [(replace(whole, split=()), keys.BEFORE_SPLIT)] if plan.config.split else []
            if len(process.samples) > 1 and (asked or sample.expected_yield is not None):
                asked += [(each, keys.SELECTED) for each in (whole, plan.training(whole)) if each]
            for each, detail in asked:
                for score, value in plan.counted[sample.name].items():
                    plan.add(each.key(keys.TOTALS, score, detail), each.request(Totals, value), each.source)


def _job_results(job: Job) -> Mapping[str, Any]:
    return {"reweight": reweighting_of(job)}


def _job_notices(job: Job) -> Iterator[Notice]:
    found = reweighting_of(job)
    assert found
    beyond = [
        f"{_percent(share)} of {name!r}" for name, each in found.processes.items() if (share := each.outside + each.nan)
    ]
    if beyond:
        yield Notice(
            "reweight_outside",
            f"Outside the edges of `reweight`, or NaN there: {listed(beyond)}. Each underflow, overflow and NaN is "
            "reweighted as one more bin. To leave such entries out, cut on them.",
        )
    for name, each in found.processes.items():
        if each.uncovered_bins:
            yield Notice(
                "reweight_uncovered",
                f"{name!r} has no positive sum in {_bins(each.uncovered_bins)} with {_percent(each.uncovered)} of "
                f"{found.to!r}, so it gets that shape only in the others. Choose wider bins.",
            )
        if each.dropped_bins:
            yield Notice(
                "reweight_dropped",
                f"{_percent(each.dropped)} of {name!r} gets the weight 0, in {_bins(each.dropped_bins)} where its "
                f"sum or that of {found.to!r} is not positive. The rest is scaled to keep its sum.",
            )
        if each.effective_entries_after < _FEW_LEFT * each.effective_entries_before:
            yield Notice(
                "reweight_few_entries",
                f"Reweighting leaves {name!r} {each.effective_entries_after:,.0f} of its "
                f"{each.effective_entries_before:,.0f} effective entries, with factors up to "
                f"{each.largest_factor:.4g}. Choose wider bins, or cut where it has few entries.",
            )


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _bins(count: int) -> str:
    return f"{count} bin{'s' * (count > 1)}"


def _figures() -> Figures:
    from heppr.studies.reweight import figures

    return Figures(kinds=figures.kinds, of_job=figures.job_sheets)


STUDY = Study(
    question="What does the reweighting do?",
    is_asked=lambda config: bool(config.reweight),
    filling=Filling(prepare=_prepare, request=_request),
    of_job=Answers(
        results=_job_results, notices=_job_notices, findings=findings.job_findings, tables=tables.job_tables
    ),
    figures=_figures,
)
