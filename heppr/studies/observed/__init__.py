"""Does the simulation describe the data? Both are compared on the entries that blinding leaves visible."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from heppr.analysis.analysis import Job, Processes
from heppr.analysis.blinding import is_hidden
from heppr.analysis.blocks import add_varied
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plan import Plan, Selected
from heppr.analysis.visible import reading_notices, visible
from heppr.expressions import binary, number
from heppr.fill.coarse import Histogram
from heppr.fill.totals import Totals
from heppr.results.observed import UNVETOED, VISIBLE, is_weighted, observed_of, predicting
from heppr.store import keys
from heppr.store.processes import samples_of
from heppr.studies import Answers, Figures, Study
from heppr.studies.observed import findings, tables
from heppr.studies.observed.distributions import ComparedQuantity, compared, compared_scores, stacked
from heppr.studies.observed.results import NEGATIVE, agreement_of


def _request(plan: Plan) -> None:
    config, processes = plan.config, Processes(plan.config)
    predicted = {sample.name for sample in samples_of(stacked(config, processes))}
    counted_like = samples_of(predicting(processes))[0].name
    subjects = compared(config, processes, plan.judgements)
    if config.has_fit:
        # The fit counts the data in a score's histogram, also where a variable of its name is drawn in its place.
        drawn = {subject.score for subject in subjects}
        subjects += [own for own in compared_scores(config, plan.judgements).values() if own.score not in drawn]
    for region in plan.regions:
        for sample in config.all_samples + config.observed:
            whole = plan.selected(sample, region)
            seen, is_simulated = visible(plan, whole), sample.name in plan.counted
            # Data that are all hidden are counted too, to nothing, so that a mistyped file or branch is found.
            for score, value in plan.counted[sample.name if is_simulated else counted_like].items():
                plan.add(seen.key(keys.TOTALS, score, VISIBLE), seen.request(Totals, value), seen.source)
            versions = {} if is_hidden(config, region) else {VISIBLE: seen}
            if is_simulated and seen.veto:
                versions[UNVETOED] = whole
            if versions and not is_simulated and sample.weight:
                versions[NEGATIVE] = _negative_entries(seen, sample.weight)
            is_predicted = sample.name in predicted
            for subject in subjects:
                if (
                    is_predicted
                    or not is_simulated
                    or any(process.name == sample.process for process in subject.signal)
                ):
                    for detail, selected in versions.items():
                        _request_histogram(plan, subject, selected, detail, varied=is_predicted)


def _negative_entries(seen: Selected, weight: str) -> Selected:
    return replace(seen, factor=lambda formulas: binary("<", formulas(weight), number(0)))


def _job_notices(job: Job) -> Iterator[Notice]:
    config = job.config
    yield from reading_notices(config)
    if is_weighted(config) and {"pyhf", "combine"} & set(config.exports):
        yield Notice(
            "weighted_data_exported",
            "The data have weights, and pyhf and Combine take them for counts. Where an export holds data, it has Σw, "
            "or 0 if that is negative, and any Σw² beyond it is in the bins' errors. heppr's own expected significance "
            "and limit are for data without weights, and can be better than the export's.",
        )
    if not (job.main.normalised or config.agreement.scale_to_data):
        yield Notice(
            "data_against_weights",
            "The simulation is not normalised, so the data are compared with its plain sums of weights. If those "
            "are yields already, give each sample `scale: 1`.",
        )
    is_used = not config.regions or any(region.blind is None for region in config.regions)
    if is_used and len({sample.blind for sample in config.observed}) > 1:
        yield Notice(
            "blinds_differ",
            f"{listed([repr(sample.name) for sample in config.observed])} differ in `blind`. They are summed and "
            "compared with one simulation, so what one of them hides is hidden in all.",
        )


def _request_histogram(plan: Plan, subject: ComparedQuantity, selected: Selected, detail: str, *, varied: bool) -> None:
    edges, axes = subject.bins(plan, selected.region)
    ask = partial(Selected.request, kind=Histogram, value=subject.value(plan, selected.sample), edges=edges)
    key = selected.key(keys.HISTOGRAM, subject.score, detail)
    plan.add(key, ask(selected), selected.source, *axes)
    if varied:
        add_varied(plan, selected, key, subject.value(plan, selected.sample), edges, *axes)


def _figures() -> Figures:
    from heppr.studies.observed import figures

    return Figures(kinds=figures.kinds, of_region=figures.sheets)


STUDY = Study(
    question="Does the simulation describe the data?",
    is_asked=lambda config: bool(config.observed),
    request=_request,
    of_region=Answers(
        results=lambda analysis: {"observed": observed_of(analysis), "agreement": agreement_of(analysis)},
        findings=findings.findings,
        tables=tables.tables,
        sections=tables.sections,
    ),
    of_job=Answers(notices=_job_notices, findings=findings.job_findings),
    figures=_figures,
)
