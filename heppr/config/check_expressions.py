"""Checks that every expression parses, that aliases expand, and that each variation changes something."""

import re
from collections.abc import Iterator

from heppr.config.fields import show
from heppr.config.model import SAMPLE_KEYS, Config
from heppr.config.problems import Location, Problems
from heppr.config.samples import SumOfWeights
from heppr.errors import ExpressionError, suggest
from heppr.expressions import Expression, expand_aliases, names, parse

_NAMES = re.compile(r"(?=.{,200}$)[^\W\d][\w.]*(?: *, *[^\W\d][\w.]*)+")
_WHAT_VARIES = ("cut", "weight", "extra_weight", "aliases", "discriminants", "expression", "split", *SAMPLE_KEYS)


def check_expressions(written: Config, config: Config, problems: Problems) -> None:
    """Record each expression that has no meaning whatever the files hold."""
    if any(sample.histogram for sample in config.all_samples):
        return

    parsed: dict[str, Expression] = {}
    all_parse = True
    for location, text in _expressions(written, config):
        if problems.full:
            return
        try:
            if text and text not in parsed:
                parsed[text] = parse(text)
        except ExpressionError as error:
            all_parse = False
            was_split = problems.source and text and text.count("(") > text.count(")")
            hint = "\nIn a YAML [list] or {mapping}, put quotes around a value with a comma." if was_split else ""
            if location[0] in ("discriminants", "predictions", "versus") and _NAMES.fullmatch(text or ""):
                problems.add(location, f"To give several, put brackets around the list: [{text}].")
            else:
                problems.add(location, f"{error}{hint}")
    _check_aliases(written, parsed, problems)
    if all_parse and config.variations and config.kind == "binary":
        _check_variations(config, {text: names(expression) for text, expression in parsed.items()}, problems)


def _expressions(written: Config, config: Config) -> Iterator[tuple[Location, str | None]]:
    for location, holder in written.levels():
        keys = ("extra_weight", "score") if location else ("target", "prediction", "event_id")
        yield from (((*location, key), getattr(holder, key)) for key in ("weight", *keys))
        yield from (((*location, "cut", index), cut) for index, cut in enumerate(holder.cuts))
        yield from (((*location, "aliases", name), text) for name, text in holder.aliases.items())
        if isinstance(holder.sum_of_weights, SumOfWeights):
            yield (*location, "sum_of_weights", "expression"), holder.sum_of_weights.expression
    for location, variable in config.located("discriminants", "predictions", "versus"):
        yield (*location, "expression"), variable.expression
    if config.split:
        yield ("split", "test"), config.split.test
        yield ("split", "train"), config.split.train
    for location, replacements in _directions(config):
        yield from (((*location, name), text) for name, text in replacements.items() if name != "tree")


def _directions(config: Config) -> Iterator[tuple[Location, dict[str, str]]]:
    for location, variation in config.located("variations"):
        yield from (((*location, key), getattr(variation, key)) for key in variation.given("up", "down"))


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


def _check_variations(config: Config, uses: dict[str, frozenset[str]], problems: Problems) -> None:
    shared = [discriminant.expression for discriminant in config.discriminants]
    shared += [config.split.test] if config.split else []
    used: set[str] = set()
    for sample in config.all_samples:
        reached: set[str] = set()
        pending = [*shared, *sample.cuts, sample.weight, sample.extra_weight]
        while pending:
            new = uses.get(pending.pop() or "", frozenset()) - reached
            reached |= new
            pending += [sample.aliases[name] for name in new if name in sample.aliases]
        used |= reached
    for location, replacements in _directions(config):
        if "tree" not in replacements and used.isdisjoint(replacements) and not problems.full:
            name = next(iter(replacements))
            message = f"This changes no sample: no weight, cut or discriminant uses {show(name)}."
            problems.add((*location, name), message + suggest(name[:100], sorted(used)), _WHAT_VARIES)
