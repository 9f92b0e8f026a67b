"""A sample's expressions, with its aliases and the models expanded, and a variation's replacements made."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial, reduce
from pathlib import Path
from typing import TYPE_CHECKING

from heppr.config import Classifier, Config, Discriminant
from heppr.errors import ConfigError
from heppr.expressions import (
    Expression,
    as_score,
    binary,
    call,
    chosen,
    expand_aliases,
    names,
    number,
    parse,
    readings,
    substitute,
)

if TYPE_CHECKING:
    from heppr.io.models import TrainedModel


class Formulas:
    """Turns the configuration's texts into expressions of columns. Samples with the same aliases share one.

    Attributes
    ----------
    texts
        Every text that it has been given, in which a name may turn out to be ambiguous.
    used
        The replaced names that an expression has held.
    discriminants_used
        The discriminants whose names an expression has held. No file may have a branch of such a name.
    """

    def __init__(
        self,
        named: Mapping[str, Expression],
        discriminants: Sequence[Discriminant] = (),
        replacements: Mapping[str, Expression] | None = None,
    ) -> None:
        self._named, self._replacements = named, replacements or {}
        self._expanded = expand_aliases({name: body for name, body in named.items() if name not in self._replacements})
        self._discriminants = {item.name: item for item in discriminants}
        self.discriminants_used: set[str] = set()
        self.texts: dict[str, Expression] = {}
        self.used: set[str] = set()
        self._varied: dict[tuple[tuple[str, str], ...], Formulas] = {}
        self._scores: dict[tuple[str, float | None, int], tuple[Discriminant, Expression]] = {}

    def __call__(self, text: str) -> Expression:
        """Parse and expand an expression."""
        if text not in self.texts:
            self.texts[text] = self.expanded(parse(text))
        return self.texts[text]

    def expanded(self, expression: Expression) -> Expression:
        """Expand one that is parsed already."""
        expression = substitute(expression, self._expanded)
        self.used |= (names(expression) & self._replacements.keys()) - self._discriminants.keys()
        called = names(expression) & self._discriminants.keys()
        self.discriminants_used |= called
        scores = {name: self._score(self._discriminants[name]) for name in called}
        return substitute(expression, {**self._replacements, **scores})

    def varied(self, replacements: Mapping[str, str]) -> Formulas:
        """Return the formulas under a variation."""
        key = tuple(replacements.items())
        if key not in self._varied:
            # In a replacement, a name means its nominal value.
            expanded = {name: self.expanded(parse(text)) for name, text in replacements.items()}
            self._varied[key] = Formulas(self._named, list(self._discriminants.values()), expanded)
        return self._varied[key]

    def score(self, item: Discriminant, *, parameter: float | None = None, shift: int = 0) -> Expression:
        """Return a discriminant or prediction, oriented so that signal is high.

        `parameter` replaces the value of a scanned one. With folds, each entry gets the score `shift` places after
        that of its own fold: at any but 0, of a model that was trained on it.
        """
        if (key := (item.name, parameter, shift)) not in self._scores or self._scores[key][0] is not item:
            value = self._score(item, parameter, shift)
            self._scores[key] = item, binary("-", number(0), value) if item.signal_is == "low" else value
        return self._scores[key][1]

    def _score(self, item: Discriminant, parameter: float | None = None, shift: int = 0) -> Expression:
        if not item.folds:
            return as_score(self.formula_of(item, item.expression, parameter))
        scores = item.folds.scores[shift:] + item.folds.scores[:shift]
        return as_score(chosen(self(item.folds.index), [self.formula_of(item, text, parameter) for text in scores]))

    def formula_of(self, item: Discriminant, text: str, parameter: float | None = None) -> Expression:
        """Expand a discriminant's expression, or that of one of its folds, with a value for any scanned parameter."""
        if not item.scan:
            return self(text)
        scanned = {item.scan.name: number(item.scan.value if parameter is None else parameter)}
        return self.expanded(substitute(parse(text), scanned))


Value = Callable[[Formulas], Expression]
"""What is binned, for any sample and variation."""


def load_models(config: Config) -> dict[str, TrainedModel]:
    """Load the configuration's models."""
    if not config.models:
        return {}
    from heppr.io.models import load_model

    models = {}
    for name, model in config.models.items():
        file = config.base / Path(os.path.expandvars(model.file)).expanduser() if model.file else None
        models[name] = load_model(
            name, file, model.function, model.inputs, model.outputs, feeds=model.feeds, per_object=model.per_object
        )
    return models


def formulas_of(config: Config, aliases: Mapping[str, str], models: Mapping[str, TrainedModel]) -> Formulas:
    """Return the nominal formulas of a sample with these aliases.

    A discriminant's name stands for its score, unless that name is taken: by an alias, by a model, or by a branch from
    which some score is computed. So no score depends on another, and there can be no cycle.
    """
    named = _named_expressions(aliases, models)
    plain = Formulas(named)
    scored = [item for item in config.discriminants if item.folds or item.expression]
    taken = set(named).union(*(names(plain.score(item)) for item in scored))
    for item in scored:
        _check_name(item, config, plain, is_taken=item.name in taken)
    return Formulas(named, [item for item in scored if item.name not in taken])


def _check_name(item: Discriminant, config: Config, plain: Formulas, *, is_taken: bool) -> None:
    """Refuse a discriminant's name where it seems to stand for the score, and would be read as something else."""
    settings = [sample.blind for sample in config.observed] + [region.blind for region in config.regions]
    blinds = [blind for blind in settings if isinstance(blind, str)]
    if any(item.name in readings(text) for text in blinds) and (item.folds or item.expression != item.name):
        raise ConfigError(
            f"In `blind`, {item.name!r} is a discriminant's name, but reads as a formula. Put it in backticks."
        )
    if not is_taken or (not item.folds and parse(item.expression) is Expression("name", label=item.name)):
        return
    in_blind = any(item.name in names(parse(text)) | names(plain(text)) for text in blinds)
    is_variable = any(variable.name == variable.expression == item.name for variable in config.variables)
    if in_blind or is_variable:
        raise ConfigError(
            f"In `{'blind' if in_blind else 'variables'}`, {item.name!r} could be the discriminant, or the branch, "
            "alias or model of that name. Give the discriminant another name."
        )


def _named_expressions(aliases: Mapping[str, str], models: Mapping[str, TrainedModel]) -> dict[str, Expression]:
    """Return what each alias and each column of a model stands for."""
    named = {name: parse(text) for name, text in aliases.items()}
    for model in models.values():
        for name, expression in model.expression_of([parse(text) for text in model.inputs]).items():
            if name in named:
                raise ConfigError(f"{name!r} is both a model and an alias. Rename one of them.")
            named[name] = expression
    return named


def given_score(formulas: Formulas, classifier: Classifier, name: str) -> Expression:
    """Return a class's score as the configuration gives it, before any softmax."""
    if classifier.folds:
        return as_score(
            chosen(formulas(classifier.folds.index), [formulas(fold[name]) for fold in classifier.folds.scores])
        )
    return as_score(formulas(classifier.scores[name]))


def class_score(formulas: Formulas, classifier: Classifier, name: str) -> Expression:
    """Return a class's own score, which for logits is their softmax."""
    if not classifier.softmax:
        return given_score(formulas, classifier, name)
    names = classifier.folds.scores[0] if classifier.folds else classifier.scores
    logits = {own: given_score(formulas, classifier, own) for own in names}
    # With the highest logit taken off, no power overflows.
    highest = call("max", *logits.values())
    powers = {own: call("exp", binary("-", logit, highest)) for own, logit in logits.items()}
    return binary("/", powers[name], reduce(partial(binary, "+"), powers.values()))


def require_scores(config: Config, key: str) -> None:
    """Refuse a key that acts on scores, if the classes have only a predicted class."""
    if config.has_only_predicted_classes:
        raise ConfigError(
            f"`{key}` has no meaning for classes that have only a `prediction`, since it is judged by the scores. Give "
            f"each class its score, or remove `{key}`."
        )
