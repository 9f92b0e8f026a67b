"""The score that a classifier gives to each of several classes."""

from __future__ import annotations

from functools import partial, reduce

from heppr.analysis.formulas import Formulas
from heppr.config import Classifier, Config
from heppr.errors import ConfigError
from heppr.expressions import Expression, as_score, binary, call, chosen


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
    if config.classes and not any(classifier.has_scores for classifier in config.all_classifiers):
        raise ConfigError(
            f"`{key}` has no meaning for classes that have only a `prediction`, since it is judged by the scores. Give "
            f"each class its score, or remove `{key}`."
        )
