"""Which observed entries are hidden, as a cut that is applied while they are read, and to the simulation too."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import partial, reduce

from heppr.analysis.formulas import Formulas
from heppr.analysis.plan import Plan, Selected
from heppr.config import Config, Sample
from heppr.expressions import Expression, binary, call, conjunction, expand_aliases, names, number, parse, substitute
from heppr.expressions.tree import COMPARISONS, walk

_LOGICAL = frozenset({"&&", "||", "&", "|", "!"})


def blinds_of(config: Config, region: str = "") -> list[tuple[bool | str, Sample | None]]:
    """Return what is set to hide entries of a region, each with the observed sample that says so, if one does.

    The observed samples are summed and compared with one simulation, so what one of them hides is hidden in all.
    """
    own = next((each.blind for each in config.regions if each.name == region), None)
    found = [(each.blind, each) for each in config.observed] if own is None else [(own, None)]
    return [(blind, sample) for blind, sample in found if blind is not False]


def is_whole(config: Config, region: str = "") -> bool:
    """Return whether a region has observed entries of which none is hidden, given that regions do not overlap."""
    return bool(config.observed) and not blinds_of(config, region)


def is_hidden(config: Config, region: str = "") -> bool:
    """Return whether all of a region's observed entries are hidden, whatever they are."""
    without_cuts = [each.name for each in config.regions if not each.cuts]
    return any(blind is True for name in (region, *without_cuts) for blind, _ in blinds_of(config, name))


def visible(plan: Plan, selected: Selected) -> Selected:
    """Return those of a sample's entries that no region hides, be it observed or simulated."""
    config, region = plan.config, selected.region
    if is_hidden(config, region):
        return replace(selected, veto=lambda _: number(0))
    own = _conditions(config, region, selected.sample)
    # What hides an entry in this region anyway need not be tested again for another.
    others = [
        (each.cuts, [one for one in _conditions(config, each.name, selected.sample) if one not in own])
        for each in config.regions
    ]
    others = [(cuts, conditions) for cuts, conditions in others if conditions]
    if not (own or others):
        return selected

    def veto(formulas: Formulas) -> Expression:
        hidden = [_may_hold(formulas.expanded(each)) for each in own if each is not None]
        for cuts, conditions in others:
            tests = [_may_hold(formulas.expanded(each)) for each in conditions if each is not None]
            hidden.append(conjunction(*map(formulas, cuts), None if None in conditions else _any(tests)) or number(1))
        return call("logical_not", _any(hidden))

    return replace(selected, veto=veto)


def _conditions(config: Config, region: str, reader: Sample) -> list[Expression | None]:
    """Return a region's conditions for hiding, as a sample is to read them. None is for all entries."""
    found = [
        substitute(parse(blind), _lent_aliases(config, author, reader)) if isinstance(blind, str) else None
        for blind, author in blinds_of(config, region)
    ]
    return list(dict.fromkeys(found))


def _lent_aliases(config: Config, author: Sample | None, reader: Sample) -> dict[str, Expression]:
    """Return the aliases of an observed sample without which another sample could not read its `blind`.

    A name that all samples read anyway means what it does in each: there, the alias only renames a branch of the data.
    """
    if author is None or author.aliases.keys() <= reader.aliases.keys():
        return {}
    texts = [*config.cuts, *(cut for region in config.regions for cut in region.cuts)]
    texts += [each.expression for each in config.variables]
    texts += [
        text for each in config.discriminants for text in (each.folds.scores if each.folds else [each.expression])
    ]
    texts += [text for model in config.models.values() for text in model.inputs or ()]
    texts += [each.score for each in config.classes if each.score]
    texts += reader.aliases.values()
    known = set(reader.aliases).union(*(names(parse(text)) for text in texts if text))
    return dict(expand_aliases({name: parse(text) for name, text in author.aliases.items() if name not in known}))


def _any(tests: Iterable[Expression]) -> Expression:
    return reduce(partial(binary, "||"), tests)


def _is_logical(node: Expression) -> bool:
    return node.operator in _LOGICAL and node.is_boolean


def _may_hold(condition: Expression) -> Expression:
    """Return the test that a condition is true, or undecided because of a NaN: ``x > 1`` does not clear a NaN."""
    may_hold: dict[Expression, Expression] = {}
    may_fail: dict[Expression, Expression] = {}
    for node in walk(condition, lambda each: each.arguments if _is_logical(each) else ()):
        if node.operator == "!":
            may_hold[node], may_fail[node] = may_fail[node.arguments[0]], may_hold[node.arguments[0]]
        elif _is_logical(node):
            own, opposite = ("&&", "||") if "&" in node.operator else ("||", "&&")
            may_hold[node] = binary(own, *(may_hold[each] for each in node.arguments))
            may_fail[node] = binary(opposite, *(may_fail[each] for each in node.arguments))
        else:
            test = node if node.is_boolean else binary("!=", node, number(0))
            is_numeric = test.operator in COMPARISONS and all(each.operator != "text" for each in test.arguments)
            missing = [call("isnan", each) for each in test.arguments if is_numeric and each.operator != "number"]
            may_hold[node], may_fail[node] = _any([test, *missing]), _any([call("logical_not", test), *missing])
    return may_hold[condition]
