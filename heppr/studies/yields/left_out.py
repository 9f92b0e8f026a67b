"""The entries that are in no class, or in neither side of a split, so that none vanishes without a word."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from heppr.analysis.analysis import Job
from heppr.analysis.blinding import any_of, hides_any
from heppr.analysis.notices import Notice, listed
from heppr.analysis.plan import Plan, Selected
from heppr.analysis.sources import Source
from heppr.config import Config, Sample
from heppr.expressions import Expression, call, conjunction, number
from heppr.expressions.tree import walk
from heppr.fill.labels import LabelCounts, Labels
from heppr.store import keys
from heppr.store.keys import Key

_LOGIC = ("&&", "||", "&", "|", "!", "flag")
_CONSTANTS = ("text", "number")


def request_left_out(plan: Plan) -> None:
    """Ask for the entries that are left out."""
    for samples in _by_source(plan.config):
        if any(sample.histogram or not plan.counted[sample.name] for sample in samples):
            continue
        group = [plan.selected(sample) for sample in samples]
        observed = [plan.selected(data) for data in plan.config.observed if data.name in samples[0].reads_observed]
        # With a slip in the cut of `observed`, the entries in no class would be the hidden ones.
        if not observed or (not hides_any(plan.config) and all(_same_table(group[0], data) for data in observed)):
            _request_outside_classes(plan, group + observed)
        for selected in group:
            _request_outside_split(plan, selected)


def _same_table(one: Selected, other: Selected) -> bool:
    return replace(one.source, is_limited=False) == replace(other.source, is_limited=False)


def _request_outside_classes(plan: Plan, group: Sequence[Selected]) -> None:
    common_cuts = plan.config.cuts
    common = conjunction(*map(group[0].formulas, common_cuts))
    own = [conjunction(*(one.formulas(cut) for cut in one.cuts if cut not in common_cuts)) for one in group]
    cuts = [cut for cut in own if cut]
    if len(cuts) == len(group) and (len(group) > 1 or _labels(cuts, "text")):
        _request(plan, group[0], keys.NO_CLASS, conjunction(common, _none_of(cuts)), _labels(cuts, *_CONSTANTS))
    if common and (labels := _labels([common], "text")):
        _request(plan, group[0], keys.FAILS_CUT, _none_of([common]), labels)


def _request_outside_split(plan: Plan, selected: Selected) -> None:
    if (split := plan.config.split) and not selected.sample.train:
        sides = [selected.formulas(split.test), selected.formulas(split.train)]
        neither = conjunction(replace(selected, split=()).cut, _none_of(sides))
        _request(plan, selected, keys.NO_SIDE, neither, _labels(sides, *_CONSTANTS))


def left_out_notices(job: Job) -> Iterator[Notice]:
    """Say how many entries are left out. Cuts on a sample that shares no file are taken as intended."""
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
    return call("logical_not", any_of([number(0), *cuts]))


def _labels(cuts: Sequence[Expression], *kinds: str) -> list[Expression]:
    """Return what the cuts compare with a constant of one of these kinds."""
    labels: dict[Expression, None] = {}
    for cut in cuts:
        for node in walk(cut, lambda node: node.arguments if node.operator in _LOGIC else ()):
            if node.operator in ("==", "!=") and not node.has_model:
                label, constant = sorted(node.arguments, key=lambda side: side.operator in _CONSTANTS)
                if constant.operator in kinds and label.operator not in _CONSTANTS:
                    labels[label] = None
    return list(labels)
