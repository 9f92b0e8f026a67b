"""Discriminants and a regression's predictions, with their folds and the scan of a parameter."""

from collections.abc import Collection, Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from heppr.config.fields import (
    AnyCase,
    ColumnName,
    ConfigModel,
    Count,
    Expression,
    Label,
    Number,
    Quantity,
    Repeatable,
    Rising,
    Text,
    evenly_spaced,
    show,
)
from heppr.config.problems import Located, Location, Problems

MAX_FOLDS = 100


class Folds(ConfigModel):
    """The scores of a model that was trained in k folds. Each entry uses the model that never trained on it."""

    index: Expression = Field(description="Each entry's fold, from 0, such as `event % 5`.")
    scores: Annotated[tuple[Expression, ...], Field(min_length=2, max_length=MAX_FOLDS)] = Field(
        description="A score for each fold, in order. Score k was never trained on fold k."
    )


class Scan(ConfigModel):
    """A parameter of a discriminant's formula, such as a flavour fraction, and the values at which it is tried."""

    name: ColumnName = Field(description="The parameter's name in the expression.")
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")
    value: Number = Field(description="Its value for all other results.")
    range: Annotated[tuple[Number, Number], Rising] = Field(description="The first and the last value of the scan.")
    steps: Annotated[Count, Field(ge=2, le=200)] = Field(
        default=21, description="The number of evenly spaced values, ends included."
    )

    @property
    def values(self) -> tuple[float, ...]:
        """The values of the scan, rising."""
        return evenly_spaced(*self.range, intervals=self.steps - 1)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.range[0] <= self.value <= self.range[1]:
            raise ValueError(f"The value {self.value:g} is outside the range, so the scan could not show it.")
        if len(set(self.values)) < self.steps:
            raise ValueError("The range is too narrow for this many steps.")
        return self


class Discriminant(Repeatable, Quantity):
    """A classifier's score, or under `predictions` a regressor's output."""

    signal_is: Annotated[Literal["high", "low"], AnyCase()] = Field(
        default="high",
        description="Whether signal scores high or low. With `low`, entries at or below a threshold pass.",
    )
    signal: Text | None = Field(default=None, description="Judge it against this signal process alone.")
    group: Text | None = Field(default=None, description="A group is drawn as its median and a 68% band.")
    color: Text | None = Field(default=None, description="A matplotlib colour. Put quotes around `'#rrggbb'`.")
    parameter: Number | None = Field(
        default=None, description="Its place on the x axis of figures against a parameter, such as a mass."
    )
    folds: Folds | None = Field(default=None, description="In place of `expression`: the scores of k folds.")
    scan: Scan | None = Field(default=None, description="A parameter of the expression that is scanned.")

    def resolved(self) -> Self:
        """Return it with its defaults filled in. With folds, it has no one expression."""
        return self.model_copy(update={"label": self.label or self.name}) if self.folds else super().resolved()

    def located_scores(self) -> Iterator[tuple[Location, str]]:
        """Yield the expression, or each fold's, after its place in the discriminant."""
        if self.folds:
            yield from ((("folds", "scores", index), score) for index, score in enumerate(self.folds.scores))
        else:
            yield ("expression",), self.expression


def check_discriminants(discriminants: Located[Discriminant], problems: Problems) -> None:
    """Record each discriminant or prediction that has no score, two kinds of score, or no name of its own."""
    problems.require_unique_names(discriminants)
    for location, discriminant in discriminants:
        if discriminant.folds and discriminant.expression:
            problems.add((*location, "folds"), "Give `expression` or `folds`, not both.")
        elif discriminant.folds and not discriminant.name:
            problems.add((*location, "name"), "With `folds` there is no expression to name it after. Give a `name`.")
        elif not discriminant.folds and not discriminant.expression:
            problems.add(location, "The key 'expression' is missing.", ("expression", "name", "folds"))


def check_scans(
    discriminants: Located[Discriminant], uses: dict[str, frozenset[str]], defined: Collection[str], problems: Problems
) -> None:
    """Record each scan that changes nothing, or whose parameter has a name that is ``defined`` otherwise.

    ``uses`` holds the names in each expression that parses.
    """
    for location, discriminant in discriminants:
        if not discriminant.scan:
            continue
        name, where = discriminant.scan.name, (*location, "scan", "name")
        if name in defined:
            problems.add(where, f"{show(name)} is also the name of an alias or a model. Rename one of them.")
        elif any(score in uses and name not in uses[score] for _, score in discriminant.located_scores()):
            message = f"The expression does not use {show(name)}. Write the parameter in it, and not in an alias."
            problems.add(where, message, ("expression", "folds"))
