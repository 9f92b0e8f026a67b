"""What did the model learn from? The AUC that is lost when each of its inputs is shuffled."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from heppr.analysis.analysis import Analysis, Job, Processes
from heppr.analysis.formulas import Formulas
from heppr.analysis.notices import Notice
from heppr.analysis.plan import Plan, Selected
from heppr.columns import Floats
from heppr.config import Discriminant
from heppr.errors import ConfigError
from heppr.fill.requests import Record
from heppr.fill.subsample import Subsample
from heppr.metrics.shuffling import PairedAuc, donors
from heppr.report.screen import only_named
from heppr.store.processes import samples_of
from heppr.store.records import RecordChanges, Stored
from heppr.studies import Answers, Figures, Passes, Study
from heppr.studies.importance import findings, tables
from heppr.studies.importance.results import SUBSAMPLE, importance_of, key_of
from heppr.studies.importance.shuffled import Rescoring

_ENTRIES_OF_A_SIDE = 20_000
_LEAST_OF_A_SAMPLE = 500


@dataclass(frozen=True, kw_only=True, eq=False)
class CountedSubsample(Subsample):
    """A subsample whose weights stand for all entries."""

    def finished(self, record: Record) -> Record:
        found = super().finished(record)
        return {**found, "weights": found["weights"] * (2.0**64 / (float(record["bound"]) + 1))}


@dataclass(frozen=True)
class _Part:
    """One sample's entries for one model."""

    selected: Selected
    item: Discriminant
    rescoring: Rescoring
    is_signal: bool
    limit: int


def _request(plan: Plan) -> None:
    for name, region, parts in _planned(plan):
        for part in parts:
            selected = part.selected
            score = partial(Formulas.score, item=part.item)
            request = selected.request(
                CountedSubsample, score, limit=part.limit, identity=selected.identity, more=part.rescoring.columns
            )
            plan.add(key_of(name, region, SUBSAMPLE, selected.sample.name), request, selected.source)


def _follow_up(plan: Plan, job: Job) -> RecordChanges:
    """Shuffle each input of each model, and return the losses. They are stored: a loaded folder has no models."""
    changes: RecordChanges = {}
    for name, region, parts in _planned(plan):
        record = _losses(job.regions[region], name, plan.models[name].inputs, parts)
        changes[key_of(name, region)] = Stored(record, signature={}) if record else None
    return changes


def _region_notices(analysis: Analysis) -> Iterator[Notice]:
    for name in analysis.config.models:
        if name not in importance_of(analysis):
            cause = "signal or background has no positive weight among the entries that it is judged on"
            yield Notice("no_importance", f"The model {name!r} has no importance: {cause}.")


def _candidates(plan: Plan, name: str) -> Iterator[tuple[Discriminant, tuple[str, ...]]]:
    """Yield the scores through which a model might be judged, the most direct first, each with any cut of its own."""
    discriminants = plan.config.discriminants
    for discriminant in sorted(discriminants, key=lambda candidate: candidate.expression != name):
        if not discriminant.folds:
            yield discriminant, ()
            continue
        # A fold's model is judged on the entries that it was not trained on.
        for fold, text in enumerate(discriminant.folds.scores):
            yield (
                discriminant.model_copy(update={"folds": None, "expression": text}),
                (f"({discriminant.folds.index}) == {fold}",),
            )
    if len(plan.models[name].columns) == 1:
        yield Discriminant.model_construct(name=name, expression=name), ()


def _parts(plan: Plan, name: str, region: str) -> list[_Part]:
    processes = Processes(plan.config)
    for item, cuts in _candidates(plan, name):
        signal = [process for process in processes.signal if item.signal in (None, process.name)]
        parts = []
        for is_signal, samples in ((True, samples_of(signal)), (False, samples_of(processes.background))):
            for sample in samples:
                selected = plan.selected(sample, region)
                rescoring = Rescoring.of(selected.formulas.score(item), plan.models[name])
                limit = max(_ENTRIES_OF_A_SIDE // len(samples), _LEAST_OF_A_SAMPLE)
                if rescoring:
                    parts.append(_Part(replace(selected, cuts=selected.cuts + cuts), item, rescoring, is_signal, limit))
        if len(parts) == len(samples_of([*signal, *processes.background])):
            return parts
    raise ConfigError(
        f"importance: The model {name!r} has several outputs, so it is judged through a discriminant, but none uses it "
        f"entry by entry. Add one, such as {next(iter(plan.models[name].columns))}."
    )


def _planned(plan: Plan) -> Iterator[tuple[str, str, list[_Part]]]:
    return ((name, region, _parts(plan, name, region)) for name in plan.models for region in plan.regions)


def _losses(analysis: Analysis, name: str, inputs: tuple[str, ...], parts: list[_Part]) -> Record | None:
    keys = [key_of(name, analysis.region, SUBSAMPLE, part.selected.sample.name) for part in parts]
    records = [dict(analysis.store.records[key]) for key in keys]
    factors, counts = map(analysis.store.normalisation.factor, keys), [len(record["weights"]) for record in records]
    weights = np.concatenate([record["weights"] * factor for record, factor in zip(records, factors, strict=True)])
    is_signal = np.repeat([part.is_signal for part in parts], counts)
    if not min(weights[is_signal].sum(), weights[~is_signal].sum()) > 0:
        return None
    events = np.concatenate([record["events"].view(np.int64) for record in records])
    values = np.concatenate([record["values"][: 1 + len(inputs)] for record in records], axis=1)
    paired, taken = PairedAuc(values[0], weights, is_signal, events), donors(weights, np.random.default_rng(0))

    def shuffled(text: str) -> Floats:
        own = [at for at, written in enumerate(inputs) if written == text]
        replaced, scores = np.split(values[1 + own[0]].take(taken), np.cumsum(counts)[:-1]), []
        for part, record, column in zip(parts, records, replaced, strict=True):
            scores.append(part.rescoring([column if at in own else row for at, row in enumerate(record["values"][1:])]))
        return np.concatenate(scores)

    distinct = list(dict.fromkeys(inputs))
    losses = [list(vars(paired.loss(shuffled(text), taken)).values()) for text in distinct]
    found = {"inputs": distinct, "losses": losses, "through": parts[0].item.name, "entries": len(weights)}
    return {key: np.array(values) for key, values in found.items()}


def _figures() -> Figures:
    from heppr.studies.importance import figures

    return Figures(kinds=figures.kinds, of_region=figures.sheets)


STUDY = Study(
    question="What did the model learn from?",
    is_asked=lambda config: bool(config.importance),
    request=_request,
    passes=Passes(follow_up=_follow_up),
    of_region=Answers(
        results=lambda analysis: {"importance": importance_of(analysis) or None},
        notices=_region_notices,
        findings=findings.findings,
        tables=tables.tables,
        sections=lambda analysis, by_name: only_named(by_name, "importance"),
    ),
    figures=_figures,
)
