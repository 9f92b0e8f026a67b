"""Which observed entries are hidden, as conditions that are tested while the entries are read."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial, reduce

from heppr.analysis.formulas import Formulas
from heppr.config import Config, Sample
from heppr.errors import ConfigError
from heppr.expressions import (
    Expression,
    binary,
    call,
    conjunction,
    conjuncts,
    expand_aliases,
    names,
    number,
    parse,
    substitute,
)
from heppr.expressions.tree import COMPARISONS, walk

_LOGICAL = frozenset({"&&", "||", "&", "|", "!"})


def blinds_of(config: Config, region: str = "") -> list[tuple[bool | str, Sample | None]]:
    """Return what is set to hide entries of a region, each with the observed sample that says so, if one does.

    The observed samples are summed and compared with one simulation, so what one of them hides is hidden in all.
    """
    own = next((item.blind for item in config.regions if item.name == region), None)
    found = [(data.blind, data) for data in config.observed] if own is None else [(own, None)]
    return [(blind, sample) for blind, sample in found if blind is not False]


def is_whole(config: Config, region: str = "") -> bool:
    """Return whether a region has observed entries of which none is hidden, given that regions do not overlap."""
    return bool(config.observed) and not blinds_of(config, region)


def is_hidden(config: Config, region: str = "") -> bool:
    """Return whether all of a region's observed entries are hidden, whatever they are."""
    without_cuts = [region.name for region in config.regions if not region.cuts]
    return any(blind is True for name in (region, *without_cuts) for blind, _ in blinds_of(config, name))


def hides_any(config: Config) -> bool:
    """Return whether the job has observed samples, and is set to hide any of their entries."""
    regions = [region.name for region in config.regions] or [""]
    return bool(config.observed) and any(blinds_of(config, region) for region in regions)


def has_blind_files(config: Config) -> bool:
    """Return whether the observed files may hold blind entries, be it in a region or outside all of them.

    A region's `blind: false` opens that region alone. The search that it serves may be in another configuration.
    """
    has_outside = all(region.cuts for region in config.regions)
    return hides_any(config) or (has_outside and bool(blinds_of(config)))


def without_hidden(config: Config, sample: Sample, formulas_of: Callable[[Sample], Formulas]) -> Expression | None:
    """Return the cut that keeps hidden observed entries out of a sample that reads the observed files.

    An entry is hidden if an observed sample selects it and is blind to it. So an entry that fails the observed
    sample's cuts, as with an inverted identification, stays. The cut is written with the observed sample's own aliases
    and nominal values, so that no alias or variation of the other sample can move an entry into view.
    """
    own_cuts = {part for cut in sample.cuts for part in conjuncts(formulas_of(sample)(cut))}
    hidden = []
    for data in config.observed:
        if data.name in sample.reads_observed:
            tests = _hidden_entries(config, data, formulas_of(data))
            _require_same_friends(sample, data, tests)
            if any(set(conjuncts(test)) <= {*own_cuts, number(1)} for test in tests):
                raise ConfigError(
                    f"{sample.name!r} selects only entries of {data.name!r}, and all of those are blind. Give the two "
                    "cuts that tell them apart, such as `cut: is_tight` and `cut: '!is_tight'`."
                )
            hidden += tests
    return call("logical_not", any_of(hidden)) if hidden else None


def _hidden_entries(config: Config, data: Sample, formulas: Formulas) -> list[Expression]:
    """Return, for each region that hides any, the test for an observed sample's hidden entries there."""
    tests = []
    for region, region_cuts in [(region.name, region.cuts) for region in config.regions] or [("", ())]:
        if conditions := conditions_of(config, region, data):
            parts = [formulas(cut) for cut in data.cuts + region_cuts]
            if None not in conditions:
                parts.append(any_of(undecided_or_true(formulas.expanded(one)) for one in conditions if one is not None))
            tests.append(conjunction(*parts) or number(1))
    return tests


def _require_same_friends(sample: Sample, data: Sample, tests: list[Expression]) -> None:
    columns = set().union(*map(names, tests))
    for alias, friend in data.friends.items():
        if sample.friends.get(alias) != friend and any(column.startswith(f"{alias}.") for column in columns):
            raise ConfigError(
                f"{sample.name!r} reads the entries of {data.name!r}, and its friend {alias!r} decides which of those "
                f"are blind. Give {sample.name!r} the same friend under that name."
            )


def conditions_of(config: Config, region: str, reader: Sample) -> list[Expression | None]:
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
    texts += [variable.expression for variable in config.variables]
    for item in config.discriminants:
        texts += item.folds.scores if item.folds else [item.expression]
    texts += [text for model in config.models.values() for text in model.inputs or ()]
    texts += [sample.score for sample in config.classes if sample.score]
    texts += reader.aliases.values()
    known = set(reader.aliases).union(*(names(parse(text)) for text in texts if text))
    return dict(expand_aliases({name: parse(text) for name, text in author.aliases.items() if name not in known}))


def any_of(tests: Iterable[Expression]) -> Expression:
    """Join tests with ``||``."""
    return reduce(partial(binary, "||"), tests)


def _is_logical(node: Expression) -> bool:
    return node.operator in _LOGICAL and node.is_boolean


def single_tests(condition: Expression) -> list[Expression]:
    """Return the tests that a condition joins with and, or and not."""
    nodes = walk(condition, lambda node: node.arguments if _is_logical(node) else ())
    return [node for node in nodes if not _is_logical(node)]


def undecided_or_true(condition: Expression) -> Expression:
    """Return the test that a condition is true, or undecided because of a NaN: ``x > 1`` does not clear a NaN."""
    may_hold: dict[Expression, Expression] = {}
    may_fail: dict[Expression, Expression] = {}
    for node in walk(condition, lambda part: part.arguments if _is_logical(part) else ()):
        if node.operator == "!":
            may_hold[node], may_fail[node] = may_fail[node.arguments[0]], may_hold[node.arguments[0]]
        elif _is_logical(node):
            own, opposite = ("&&", "||") if "&" in node.operator else ("||", "&&")
            may_hold[node] = binary(own, *(may_hold[argument] for argument in node.arguments))
            may_fail[node] = binary(opposite, *(may_fail[argument] for argument in node.arguments))
        else:
            test = node if node.is_boolean else binary("!=", node, number(0))
            is_numeric = test.operator in COMPARISONS and all(
                argument.operator != "text" for argument in test.arguments
            )
            missing = [
                call("isnan", argument) for argument in test.arguments if is_numeric and argument.operator != "number"
            ]
            may_hold[node], may_fail[node] = any_of([test, *missing]), any_of([call("logical_not", test), *missing])
    return may_hold[condition]
