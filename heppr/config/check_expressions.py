"""Checks that every expression parses, that aliases expand, and that each variation and scan changes something."""

import re
from collections.abc import Container, Iterator

from heppr.config.check_variations import check_variations_act, located_alternatives
from heppr.config.cuts import NamedCut
from heppr.config.fields import ConfigModel, takes_expressions
from heppr.config.model import Config
from heppr.config.options.classifiers import Classifier
from heppr.config.options.discriminants import Discriminant, check_scans
from heppr.config.problems import Located, Location, Problems
from heppr.config.samples import INPUT_KEYS, SumOfWeights
from heppr.errors import ExpressionError
from heppr.expressions import Expression, expand_aliases, names, parse

_NAMES = re.compile(r"(?=.{,200}$)[^\W\d][\w.]*(?: *, *[^\W\d][\w.]*)+")
_LISTS_OF_NAMES = ("discriminants", "predictions", "versus", "variables", "models")

Texts = Iterator[tuple[Location, str | None]]


def check_expressions(written: Config, config: Config, problems: Problems) -> None:
    """Record each expression that has no meaning whatever the files hold."""
    if any(sample.histogram for sample in config.all_samples):
        return

    parsed: dict[str, Expression] = {}
    faulty: set[str] = set()
    for location, text in (*_in_samples(written), *_in_alternatives(config), *_varied(config), *_in_studies(config)):
        if problems.full:
            return
        try:
            if text and text not in parsed:
                parsed[text] = parse(text)
        except ExpressionError as error:
            if (where := problems.spell(location)) in faulty:  # One written text may stand for many.
                continue
            faulty.add(where)
            was_split = problems.source and text and text.count("(") > text.count(")")
            hint = "\nIn a YAML [list] or {mapping}, put quotes around a value with a comma." if was_split else ""
            if location[0] in _LISTS_OF_NAMES and _NAMES.fullmatch(text or ""):
                problems.add(location, f"To give several, put brackets around the list: [{text}].")
            else:
                problems.add(location, f"{error}{hint}")
    _check_aliases(written, parsed, problems)
    uses = {text: names(expression) for text, expression in parsed.items()}
    defined = set(config.models).union(*(holder.aliases for _, holder in written.levels()))
    check_scans(config.located("discriminants"), uses, defined, problems)
    # A model's inputs may be named only in its file, which is not read here.
    if not faulty and config.variations and config.is_classification and not config.models:
        check_variations_act(config.located("variations"), _names_used(config, uses), problems)


def _cuts(location: Location, cuts: tuple[str, ...]) -> Texts:
    for index, cut in enumerate(cuts):
        yield (*location, "cut", cut.name if isinstance(cut, NamedCut) else index), cut


def _in_samples(written: Config) -> Texts:
    for location, holder in written.levels():
        keys = ("extra_weight", "score", "blind") if location else ("target", "prediction", "event_id")
        for key in ("weight", *keys):
            if isinstance(text := getattr(holder, key), str):
                yield (*location, key), text
        yield from _cuts(location, holder.cuts)
        yield from (((*location, "aliases", name), text) for name, text in holder.aliases.items())
        if isinstance(holder.sum_of_weights, SumOfWeights):
            yield (*location, "sum_of_weights", "expression"), holder.sum_of_weights.expression


def _in_alternatives(config: Config) -> Texts:
    for location, _, alternative in located_alternatives(config):
        yield from (((*location, key), getattr(alternative, key)) for key in ("weight", "extra_weight"))
        yield from _cuts(location, alternative.cuts or ())
        yield from (((*location, "aliases", name), text) for name, text in alternative.aliases.items())
        if isinstance(alternative.sum_of_weights, SumOfWeights):
            yield (*location, "sum_of_weights", "expression"), alternative.sum_of_weights.expression


def _varied(config: Config) -> Texts:
    """Yield the expressions that all samples share, and that a variation acts through."""
    discriminants: Located[Discriminant] = config.located("discriminants", "predictions")
    classifiers: Located[Classifier] = config.located("classifiers")
    for location, discriminant in discriminants:
        yield from (((*location, *place), score) for place, score in discriminant.located_scores())
    for location, classifier in classifiers:
        yield (*location, "prediction"), classifier.prediction
        for place, scores in classifier.located_scores():
            yield from (((*location, *place, name), score) for name, score in scores.items())
    for location, score in config.located("discriminants", "predictions", "classifiers"):
        if score.folds:
            yield (*location, "folds", "index"), score.folds.index
    for location, region in config.located("regions"):
        yield from _cuts(location, region.cuts)
        if not isinstance(region.fit, bool):
            yield (*location, "fit", "expression"), region.fit.expression
    yield ("fit", "expression"), config.fit.expression
    reweighted = config.reweight.located_variables() if config.reweight else []
    for place, variable in (*config.located("variables"), *reweighted):
        yield (*place, "expression"), variable.expression
    yield ("best_candidate",), config.best_candidate
    if config.split:
        yield ("split", "test"), config.split.test


def _in_keys(location: Location, model: ConfigModel, keys: Container[str]) -> Texts:
    """Yield the expressions under some keys of a model, however deep. The types of the fields say which those are."""
    for name, field in type(model).model_fields.items():
        if (key := field.alias or name) in keys:
            yield from _in_value((*location, key), getattr(model, name), is_expression=takes_expressions(field))


def _in_value(location: Location, value: object, *, is_expression: bool) -> Texts:
    if isinstance(value, ConfigModel):
        yield from _in_keys(location, value, value.keys_taken())
    elif isinstance(value, tuple | dict):
        for place, item in value.items() if isinstance(value, dict) else enumerate(value):
            step = item.name if isinstance(item, NamedCut) else place
            yield from _in_value((*location, step), item, is_expression=is_expression)
    elif is_expression and isinstance(value, str):
        yield location, value


def _in_studies(config: Config) -> Texts:
    """Yield the expressions of all options, so that a new study's need no code here. Some are also in `_varied`."""
    yield from _in_keys((), config, set(config.keys_needing_entries()).difference(INPUT_KEYS))
    for location, variation in config.located("variations"):
        for direction, replacements in variation.directions.items():
            yield from (((*location, direction, name), text) for name, text in replacements.items() if name != "tree")


def _check_aliases(written: Config, parsed: dict[str, Expression], problems: Problems) -> None:
    for location, holder in written.levels():
        try:
            if holder.aliases:
                merged = written.aliases | holder.aliases
                expand_aliases({name: parsed[text] for name, text in merged.items() if text in parsed})
        except ExpressionError as error:
            problems.add((*location, "aliases"), str(error))
            if holder is written:  # Every sample would repeat it.
                return


def _names_used(config: Config, uses: dict[str, frozenset[str]]) -> dict[str, set[str]]:
    """Return, for each sample and group, the branches and aliases through which a variation can act on it."""
    texts = [*(text for _, text in _varied(config)), config.prediction, *(sample.score for sample in config.classes)]
    shared: set[str] = set().union(*(uses[text] for text in texts if text))
    used: dict[str, set[str]] = {}
    for sample in config.all_samples:
        reached = set(shared)
        pending = [*sample.cuts, sample.weight, sample.extra_weight]
        pending += [sample.aliases[name] for name in sample.aliases.keys() & shared]
        while pending:
            new = uses.get(pending.pop() or "", frozenset()) - reached
            reached |= new
            pending += [sample.aliases[name] for name in new if name in sample.aliases]
        for name in {sample.name, sample.process}:
            used.setdefault(name, set()).update(reached)
    return used
