"""Models of what is judged, and of the questions asked about it."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from heppr.config.fields import (
    AnyCase,
    Count,
    Expression,
    Label,
    Many,
    Model,
    Number,
    Positive,
    Proportion,
    Text,
    distinct,
)

MAX_VERSUS_BINS = 200

FigureOfMerit = Literal[
    "asimov", "s_over_sqrt_b", "s_over_sqrt_s_plus_b", "punzi", "significance_improvement", "f1", "mcc"
]


def _rising(values: tuple[float, ...]) -> tuple[float, ...]:
    if list(values) != sorted(set(values)):
        raise ValueError("Each number must be larger than the one before it.")
    return values


Rising = AfterValidator(_rising)


class Discriminant(Model):
    """A classifier's score, or under `predictions` a regressor's output."""

    main_key = "expression"

    name: Text = Field(default="", description="Its name in the results. Default: the expression.")
    expression: Expression = Field(default="", description="A branch or a formula. Default: the name.")
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")
    signal_is: Annotated[Literal["high", "low"], AnyCase()] = Field(
        default="high", description="The end at which signal lies. With `low`, an entry passes at or below a threshold."
    )
    signal: Text | None = Field(default=None, description="Judge it against this signal process alone.")
    group: Text | None = Field(default=None, description="A group is drawn as its median and a 68% band.")
    color: Text | None = Field(default=None, description="A matplotlib colour. Put quotes around `'#rrggbb'`.")


class WorkingPoint(Model):
    """A cut, given by exactly one of a signal efficiency, a background efficiency and a threshold."""

    name: Text = Field(default="", description="Its name. Default: such as `sig 70%`, `bkg 0.1%` or `cut 0.5`.")
    signal_efficiency: Annotated[Proportion, Field(gt=0)] | None = Field(
        default=None, description="Take the tightest threshold that reaches this ε_s."
    )
    background_efficiency: Proportion | None = Field(
        default=None, description="Take the loosest threshold that does not exceed this ε_b."
    )
    threshold: Number | None = Field(default=None, description="Cut at exactly this value.")
    background: Text | None = Field(
        default=None, description="The process that `background_efficiency` refers to. Default: all backgrounds."
    )
    discriminant: Text | None = Field(default=None, description="Apply it to this discriminant alone. Default: to all.")


class Metrics(Model):
    """Parameters of single metrics."""

    beta: Positive = Field(default=1.0, description="β of `fbeta`: recall counts β times as much as precision.")
    partial_auc: Annotated[tuple[Proportion, Proportion], Rising] | None = Field(
        default=None, description="A range of ε_b over which to give the partial AUC."
    )
    average_over: Annotated[Many[Text], AfterValidator(distinct)] = Field(
        default=(), description="With `classes`: the classes that the averages run over. Default: all."
    )


class Optimize(Model):
    """The search for the best cut, and for the best categories."""

    main_key = "figure_of_merit"

    figure_of_merit: Annotated[FigureOfMerit, AnyCase()] = Field(
        default="asimov", description="What is maximised. All but `significance_improvement` need normalised samples."
    )
    background_uncertainty: Annotated[Number, Field(ge=0)] = Field(
        default=0.0, description="Relative uncertainty on the background: 0.1 is 10%."
    )
    categories: Annotated[Count, Field(le=50)] | None = Field(
        default=None, description="Also find the boundaries of this many categories. Needs normalised samples."
    )


class Versus(Model):
    """A variable in whose bins the working points are judged. Give `edges`, or `bins` and `range`."""

    main_key = "expression"

    name: Text = Field(default="", description="Its name in the results. Default: the expression.")
    expression: Expression = Field(default="", description="A branch or a formula. Default: the name.")
    label: Label = Field(default="", description="The axis title, with its unit. Default: the name.")
    edges: Annotated[tuple[Number, ...], Field(min_length=2, max_length=MAX_VERSUS_BINS + 1), Rising] = Field(
        default=(), description="The bin edges, rising."
    )
    bins: Annotated[Count, Field(le=MAX_VERSUS_BINS)] | None = Field(
        default=None, description="A number of equal bins."
    )
    range: Annotated[tuple[Number, Number], Rising] | None = Field(
        default=None, description="The lowest and the highest edge of those bins."
    )


class Split(Model):
    """Test and training sets from one tree. Yields are scaled to the whole sample."""

    test: Expression = Field(description="Selects the test set; and-ed with the cuts.")
    train: Expression = Field(description="Selects the training set; and-ed with the cuts.")


Replacements = Annotated[dict[Text, Expression], Field(min_length=1)]


class Variation(Model):
    """A systematic variation. In a replacement, a name means its nominal value."""

    name: Text = Field(description="Its name in the results.")
    up: Replacements | None = Field(
        default=None, description="Branches or aliases, each with the expression in its place; `tree` is another tree."
    )
    down: Replacements | None = Field(default=None, description="Likewise, for the other direction.")

    @property
    def directions(self) -> dict[str, dict[str, str]]:
        """The replacements of ``up`` and ``down``, as far as they are given."""
        return {name: each for name, each in (("up", self.up), ("down", self.down)) if each}
