"""What does the reweighting do? Every process gets the spectrum of one, from a first pass over the files."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from heppr.analysis.analysis import Job, Processes
from heppr.analysis.formulas import Formulas, Value
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plan import Plan
from heppr.analysis.totals import request_totals
from heppr.config import Sample
from heppr.config.options.reweight import Reweight
from heppr.errors import counted
from heppr.expressions import Expression, mapped
from heppr.fill.totals import Totals
from heppr.store import keys
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.reweight import findings, tables
from heppr.studies.reweight.results import RAW_TOTALS, SCORE, SPECTRUM, reweighting_from, reweighting_of
from heppr.studies.reweight.spectrum import Factors, Spectrum, shape_of

_FEW_LEFT = 0.1


def _variables(formulas: Formulas, options: Reweight) -> tuple[Expression, ...]:
    return tuple(formulas(variable.expression) for variable in options.variables)


def _factor(formulas: Formulas, factors: Factors, options: Reweight) -> Expression:
    return mapped(factors, _variables(formulas, options))


def _entry(plan: Plan, sample: Sample, options: Reweight) -> Value:
    """Return what says whether a sample's entries are events or objects: a score that is judged on it."""
    own = [
        judgement
        for judgement in plan.judgements
        if any(sample.process == process.name for process in judgement.processes)
    ]
    if own:
        return min(own, key=lambda judgement: judgement.score).value
    return lambda formulas: _variables(formulas, options)[0]


def _prepare(plan: Plan) -> None:
    config, options = plan.config, plan.config.reweight
    assert options
    edges = tuple(variable.edges for variable in options.variables)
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
        plan.waiting, found = True, {sample.process: np.ones(shape_of(edges)) for sample in config.all_samples}
    else:
        found = {name: reweighted.factors for name, reweighted in reweighting_from(plan.known).processes.items()}
    for process in Processes(config).simulated:
        if process.name in found and process.name != options.to:
            factor = partial(_factor, factors=Factors(edges, found[process.name]), options=options)
            plan.factors |= {sample.name: factor for sample in process.samples}


def _request(plan: Plan) -> None:
    """Keep each sample's normalisation as it is without the factors.

    They move weight between the samples of a process, which an `expected_yield` or a split would move back.
    """
    for process in Processes(plan.config).simulated:
        for sample in (member for member in process.samples if member.name in plan.factors):
            whole = replace(plan.selected(sample), factor=None)
            asked = [(replace(whole, split=()), keys.BEFORE_SPLIT)] if plan.config.split else []
            if len(process.samples) > 1 and (asked or sample.expected_yield is not None):
                asked += [(entries, keys.SELECTED) for entries in (whole, plan.training(whole)) if entries]
            for entries, detail in asked:
                for score, value in plan.counted[sample.name].items():
                    plan.add(entries.key(keys.TOTALS, score, detail), entries.request(Totals, value), entries.source)


def _job_notices(job: Job) -> Iterator[Notice]:
    found = reweighting_of(job)
    assert found
    beyond = [
        f"{_percent(share)} of {name!r}"
        for name, reweighted in found.processes.items()
        if (share := reweighted.outside + reweighted.nan)
    ]
    if beyond:
        yield Notice(
            "reweight_outside",
            f"Outside the edges of `reweight`, or NaN there: {listed(beyond)}. Each underflow, overflow and NaN is "
            "reweighted as one more bin. To leave such entries out, cut on them.",
        )
    for name, reweighted in found.processes.items():
        if reweighted.uncovered_bins:
            yield Notice(
                "reweight_uncovered",
                f"{name!r} has no positive sum in {counted(reweighted.uncovered_bins, 'bin')} with "
                f"{_percent(reweighted.uncovered)} of {found.to!r}, so it gets that shape only in the others. "
                "Choose wider bins.",
            )
        if reweighted.dropped_bins:
            yield Notice(
                "reweight_dropped",
                f"{_percent(reweighted.dropped)} of {name!r} gets the weight 0, in "
                f"{counted(reweighted.dropped_bins, 'bin')} where its sum or that of {found.to!r} is not positive. "
                "The rest is scaled to keep its sum.",
            )
        if reweighted.effective_entries_after < _FEW_LEFT * reweighted.effective_entries_before:
            yield Notice(
                "reweight_few_entries",
                f"Reweighting leaves {name!r} {reweighted.effective_entries_after:,.0f} of its "
                f"{reweighted.effective_entries_before:,.0f} effective entries, with factors up to "
                f"{reweighted.largest_factor:.4g}. Choose wider bins, or cut where it has few entries.",
            )


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"


def _figures() -> Figures:
    from heppr.studies.reweight import figures

    return Figures(kinds=figures.kinds, of_job=figures.job_sheets)


STUDY = Study(
    question="What does the reweighting do?",
    is_asked=lambda config: bool(config.reweight),
    request=_request,
    passes=Passes(prepare=_prepare),
    of_job=Answers(
        results=lambda job: {"reweight": reweighting_of(job)},
        notices=_job_notices,
        findings=findings.job_findings,
        tables=tables.job_tables,
    ),
    figures=_figures,
)
