"""The entries that are in no class, or in neither side of a split, so that none vanishes without a word."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial, reduce

from heppr.analysis.analysis import Job
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plan import Plan, Selected
from heppr.analysis.sources import Source
from heppr.config import Config, Sample
from heppr.expressions import Expression, binary, call, conjunction, number
from heppr.expressions.tree import walk
from heppr.fill.labels import LabelCounts, Labels
from heppr.store import keys
from heppr.store.keys import Key

_LOGIC = ("&&", "||", "&", "|", "!", "flag")
_CONSTANTS = ("text", "number")


def request_left_out(plan: Plan) -> None:
    """Ask for the entries that are left out. Those of the observed files may be blind, and are not counted."""
    config = plan.config
    for samples in _by_source(config):
        if any(sample.histogram or sample.reads_observed or not plan.counted[sample.name] for sample in samples):
            continue
        group = [plan.selected(sample) for sample in samples]
        common = conjunction(*map(group[0].formulas, config.cuts))
        own = [conjunction(*(one.formulas(cut) for cut in one.cuts if cut not in config.cuts)) for one in group]
        cuts = [cut for cut in own if cut]
        if len(cuts) == len(group) and (len(group) > 1 or _labels(cuts, "text")):
            _request(plan, group[0], keys.NO_CLASS, conjunction(common, _none_of(cuts)), _labels(cuts, *_CONSTANTS))
        if common and (labels := _labels([common], "text")):
            _request(plan, group[0], keys.FAILS_CUT, _none_of([common]), labels)
        for selected in group:
            if config.split and not selected.sample.train:
                sides = [selected.formulas(config.split.test), selected.formulas(config.split.train)]
                neither = conjunction(replace(selected, split=()).cut, _none_of(sides))
                _request(plan, selected, keys.NO_SIDE, neither, _labels(sides, *_CONSTANTS))


def left_out_notices(job: Job) -> Iterator[Notice]:
    """Say how many entries are left out. A sample that has its files to itself is meant to be cut from them."""
    for samples in _by_source(job.config):
        if len(samples) > 1 and (found := _counts(job, samples[0], keys.NO_CLASS)).entries:
            names = listed([repr(sample.name) for sample in samples])
            yield Notice(
                "no_class",
                f"The files of {names} have entries that are in no class, and are left out: {found.entries:,}."
                + found.sentence(),
            )
    for sample in job.config.all_samples:
        if (found := _counts(job, sample, keys.NO_SIDE)).entries:
            yield Notice(
                "outside_split",
                f"{sample.name!r} has entries that are in neither the test nor the training set: {found.entries:,}."
                + found.sentence(),
            )


def _by_source(config: Config) -> Iterable[list[Sample]]:
    groups: dict[Source, list[Sample]] = {}
    for sample in config.all_samples:
        groups.setdefault(Source.of(sample, config), []).append(sample)
    return groups.values()


def _counts(job: Job, sample: Sample, detail: str) -> LabelCounts:
    key = Key(keys.LABELS, sample.name, detail=detail)
    return LabelCounts.of(job.records[key]) if key in job.records else LabelCounts()


def _request(plan: Plan, selected: Selected, detail: str, cut: Expression | None, labels: Sequence[Expression]) -> None:
    name = selected.sample.name
    value = next(iter(plan.counted[name].values()))(selected.formulas)
    request = Labels(cut=cut, weight=None, value=value, sample=name, labels=tuple(labels))
    plan.add(Key(keys.LABELS, name, detail=detail), request, selected.source)


def _none_of(cuts: Sequence[Expression]) -> Expression:
    return call("logical_not", reduce(partial(binary, "||"), cuts, number(0)))


def _labels(cuts: Sequence[Expression], *kinds: str) -> list[Expression]:
    """Return what the cuts test for being equal to a constant of one of these kinds."""
    labels: dict[Expression, None] = {}
    for cut in cuts:
        for node in walk(cut, lambda node: node.arguments if node.operator in _LOGIC else ()):
            if node.operator == "==" and not node.has_model:
                label, constant = sorted(node.arguments, key=lambda side: side.operator in _CONSTANTS)
                if constant.operator in kinds and label.operator not in _CONSTANTS:
                    labels[label] = None
    return list(labels)
