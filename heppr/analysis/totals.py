"""The requests for each sample's totals, on which its yields and its normalisation rest."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial, reduce

from heppr.analysis.formulas import Value
from heppr.analysis.plan import Plan, Selected
from heppr.analysis.sources import Source
from heppr.config import SumOfWeights
from heppr.expressions import Expression, binary, conjunction, number, parse
from heppr.fill.requests import Request
from heppr.fill.totals import Totals
from heppr.store import keys
from heppr.store.keys import Key, Score


def request_totals(plan: Plan) -> None:
    """Ask for what each sample holds before and after the cuts, and for the sums that normalise it."""
    sharing: dict[tuple[Source, Score], dict[str, Request]] = {}
    for sample in plan.config.all_samples:
        whole = plan.selected(sample)
        # One score may count events and another jets, so each has totals of its own.
        for score, value in plan.counted[sample.name].items():
            _request_of_sample(plan, whole, score, value)
            sharing.setdefault((whole.source, score), {})[sample.name] = whole.request(Totals, value)
        _request_generated(plan, whole)
        for alternative in plan.alternatives(whole):
            _request_of_alternative(plan, alternative)
    for (source, score), requests in sharing.items():
        if len(requests) > 1 and not source.histogram:
            count = reduce(
                partial(binary, "+"), (_selects(request, requests.values()) for request in requests.values())
            )
            name, first = next(iter(requests.items()))
            shared = replace(first, cut=binary(">", count, number(1)), weight=None)
            plan.add(Key(keys.TOTALS, name, score, detail=keys.SHARED), shared, source)


def _before_cuts(plan: Plan, whole: Selected) -> Selected:
    """Return the entries that pass a sample's own cuts."""
    own_cuts = tuple(cut for cut in whole.cuts if cut not in plan.config.cuts)
    return replace(whole, cuts=own_cuts, split=(), factor=None, best_candidate=None)


def _request_of_sample(plan: Plan, whole: Selected, score: Score, value: Value) -> None:
    asked = [(_before_cuts(plan, whole), keys.BEFORE_CUTS), (whole, keys.SELECTED)]
    asked += [(plan.selected(whole.sample, region), keys.SELECTED) for region in plan.regions if region]
    if plan.config.split:
        asked.append((replace(whole, split=()), keys.BEFORE_SPLIT))
    if training := plan.training(whole):
        asked.append((training, keys.SELECTED))
    for entries, detail in asked:
        plan.add(entries.key(keys.TOTALS, score, detail), entries.request(Totals, value), entries.source)


def _request_of_alternative(plan: Plan, alternative: Selected) -> None:
    """Ask for the sums that normalise it. They are without any reweighting, which is the nominal sample's."""
    whole = replace(alternative, factor=None)
    asked = {keys.SELECTED: whole}
    if whole.sample.rate:
        asked[keys.BEFORE_CUTS] = _before_cuts(plan, whole)
    if plan.config.split:
        asked[keys.BEFORE_SPLIT] = replace(whole, split=())
    for score, value in plan.counted[whole.sample.name].items():
        for detail, selected in asked.items():
            plan.add(selected.key(keys.TOTALS, score, detail), selected.request(Totals, value), selected.source)
    if whole.sample.cross_section:
        _request_generated(plan, whole)


def _request_generated(plan: Plan, whole: Selected) -> None:
    sample, source = whole.sample, whole.source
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
    plan.add(whole.key(keys.TOTALS, Score(), keys.GENERATED), request, source)


def _selects(request: Request, among: Iterable[Request]) -> Expression:
    """Samples can also be told apart by weights of zero, if their weights differ."""
    differs = request.weight and any(other.weight != request.weight for other in among)
    nonzero = binary("!=", request.weight, number(0)) if request.weight and differs else None
    return conjunction(request.cut, nonzero) or number(1)
