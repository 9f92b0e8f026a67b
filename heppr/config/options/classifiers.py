"""The classifiers of a job with several classes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, WithJsonSchema

from heppr.config.fields import ConfigModel, Expression, Label, Repeatable, Text, show
from heppr.config.options.discriminants import MAX_FOLDS
from heppr.config.problems import Located, Location, Problems

MAX_SCORES = 20_000
MAX_SCORE_CHARACTERS = 2_000_000

# Holds a text that stands for all scores, until the classes' names are known.
_EVERY_CLASS = "<every class>"


def _by_class(value: Any) -> Any:
    if isinstance(value, Mapping):
        return value
    if isinstance(value, str) and ("{index}" in value or "{class}" in value):
        return {_EVERY_CLASS: value}
    raise ValueError(
        f"Give each class's name with its score, or one text with {{index}} or {{class}}, not {show(value)}."
    )


_SCORES_SCHEMA = {"type": ["object", "string"], "additionalProperties": {"type": ["string", "number"]}}
Scores = Annotated[dict[Text, Expression], BeforeValidator(_by_class), WithJsonSchema(_SCORES_SCHEMA)]


def _written_out(scores: dict[str, str], classes: Sequence[str]) -> dict[str, str]:
    """Return a score for each class, in the classes' order. Unknown names stay, for the check."""
    if list(scores) != [_EVERY_CLASS]:
        return {name: scores[name] for name in classes if name in scores} | scores
    text = scores[_EVERY_CLASS]
    return {name: text.replace("{index}", str(index)).replace("{class}", name) for index, name in enumerate(classes)}


class ClassFolds(ConfigModel):
    """The scores of a classifier that was trained in k folds. Each entry uses the model that never trained on it."""

    index: Expression = Field(description="Each entry's fold, from 0, such as `event % 5`.")
    scores: Annotated[tuple[Scores, ...], Field(min_length=2, max_length=MAX_FOLDS)] = Field(
        description="For each fold in order, the `scores` of the classifier that was never trained on it."
    )


class Classifier(Repeatable):
    """One of the models that tell the `classes` apart."""

    main_key = "scores"

    name: Text = Field(default="", description="Its name in the results. Default: `scores`, if that is one text.")
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")
    group: Text | None = Field(default=None, description="Trainings of one model: their median and 68% range.")
    color: Text | None = Field(default=None, description="A matplotlib colour. Put quotes around `'#rrggbb'`.")
    scores: Scores = Field(
        default_factory=dict,
        description="The score of each class, or a pattern such as `p_{class}` or `p[{index}]` (from 0).",
    )
    prediction: Expression | None = Field(
        default=None, description="The predicted class's position, from 0. Default: the highest score."
    )
    folds: ClassFolds | None = Field(default=None, description="In place of `scores`: those of k folds.")
    softmax: bool | None = Field(
        default=None,
        description="`true` if the scores are logits, which are then turned into probabilities; `false` to take them "
        "as they are. It is needed if a score is below 0, or above 1 beside other classifiers.",
    )

    @property
    def has_scores(self) -> bool:
        """Whether it gives scores, on which one can cut, and not only a predicted class."""
        return bool(self.scores or self.folds)

    def resolved(self, classes: Sequence[str]) -> Self:
        """Return it with its defaults filled in, and its scores written out for the classes."""
        name = self.name or " ".join(self.scores.get(_EVERY_CLASS, "").split())
        update: dict[str, Any] = {"name": name, "label": self.label or name}
        if self.folds:
            scores = tuple(_written_out(fold, classes) for fold in self.folds.scores)
            update["folds"] = self.folds.model_copy(update={"scores": scores})
        return self.model_copy(update=update | {"scores": _written_out(self.scores, classes)})

    def located_scores(self) -> Iterator[tuple[Location, dict[str, str]]]:
        """Yield the scores, or each fold's, after their place in the classifier."""
        if self.scores:
            yield ("scores",), self.scores
        if self.folds:
            yield from ((("folds", "scores", index), scores) for index, scores in enumerate(self.folds.scores))


def limit_scores(classifiers: Located[Classifier], classes: Sequence[str], problems: Problems) -> None:
    """Raise the error before texts are written out for every class, if that would pass the limits."""
    count = characters = 0
    all_names = sum(map(len, classes))
    for location, classifier in classifiers:
        for _, scores in classifier.located_scores():
            text = scores.get(_EVERY_CLASS, "")
            count += len(classes)
            characters += len(text) * len(classes) + text.count("{class}") * all_names
        if count > MAX_SCORES or characters > MAX_SCORE_CHARACTERS:
            limits = f"{MAX_SCORES:,} scores or {MAX_SCORE_CHARACTERS:,} characters"
            problems.add(location, f"Over all classes and folds, the classifiers come to more than {limits}.")
            raise problems.error()


def check_classifiers(classifiers: Located[Classifier], classes: Sequence[str], problems: Problems) -> None:
    """Record each classifier that lacks a name, or whose scores are not those of the classes."""
    problems.require_unique_names(classifiers)
    known = dict.fromkeys(classes)
    for location, classifier in classifiers:
        if classifier.scores and classifier.folds:
            problems.add((*location, "folds"), "Give `scores` or `folds`, not both.")
        elif not classifier.has_scores and not classifier.prediction:
            problems.add(location, "Give `scores`, `folds` or `prediction`.", ("scores", "folds", "prediction"))
        elif not classifier.name:
            problems.add((*location, "name"), "No name can be derived for this classifier. Give it a `name`.")
        if classifier.softmax and classifier.prediction and not classifier.has_scores:
            problems.add((*location, "softmax"), "A `prediction` has no softmax. Give `scores`, or remove this key.")
        for place, scores in classifier.located_scores():
            unknown = [name for name in scores if name not in known]
            missing = [name for name in known if name not in scores]
            for name in unknown:
                problems.require_known((*location, *place, name), name, known, "class", ("files", "classes"))
            if missing and not unknown and all(known):
                message = f"The class {show(missing[0])} has no score. Give every class one."
                problems.add((*location, *place), message, ("name", *missing))
