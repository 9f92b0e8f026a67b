"""The search for the best cut and the best categories."""

from typing import Annotated, Literal

from pydantic import Field

from heppr.config.fields import AnyCase, ConfigModel, Count, Number, Positive
from heppr.config.problems import Problems
from heppr.config.samples import HOW_TO_NORMALISE, NORMALISATIONS, SAMPLE_KEYS

FigureOfMerit = Literal[
    "asimov",
    "expected_limit",
    "s_over_sqrt_b",
    "s_over_sqrt_s_plus_b",
    "punzi",
    "significance_improvement",
    "f1",
    "mcc",
]
_WITHOUT_UNCERTAINTY = ("significance_improvement", "f1", "mcc")


class Optimize(ConfigModel):
    """The search for the best cut, and for the best categories."""

    main_key = "figure_of_merit"

    figure_of_merit: Annotated[FigureOfMerit, AnyCase()] = Field(
        default="asimov", description="What is optimised. All but `significance_improvement` need normalised samples."
    )
    background_uncertainty: Annotated[Number, Field(ge=0)] = Field(
        default=0.0, description="Relative uncertainty on all background, common to all categories: 0.1 is 10%."
    )
    simulation_uncertainty: bool | None = Field(
        default=None,
        description="Allow for the background's Σw². Default: true for `asimov`, `expected_limit` and the categories; "
        "false for the textbook ratios.",
    )
    min_entries: Annotated[Number, Field(ge=0)] = Field(
        default=25, description="A cut or category must keep this many effective background entries."
    )
    sigma: Positive = Field(default=3, description="For `punzi`: the significance that is aimed at.")
    categories: Annotated[Count, Field(le=50)] | None = Field(
        default=None, description="Also find the boundaries of this many categories. Needs normalised samples."
    )


def check_optimize(optimize: Optimize, *, normalised: bool, problems: Problems) -> None:
    """Record keys that the figure of merit does not use, and what needs yields where no sample is normalised."""
    merit = optimize.figure_of_merit
    if problems.damaged.isdisjoint(("figure_of_merit", "categories")):
        if merit != "punzi":
            problems.refuse(("optimize",), optimize, ("sigma",), "unless `figure_of_merit` is 'punzi'")
        if merit in _WITHOUT_UNCERTAINTY and not optimize.categories:
            problems.refuse(("optimize",), optimize, ("simulation_uncertainty",), f"for {merit!r}")
    if normalised:
        return
    rests_on = (*NORMALISATIONS, *SAMPLE_KEYS)
    if merit != "significance_improvement":
        message = f"{merit!r} depends on yields. {HOW_TO_NORMALISE}, or choose 'significance_improvement'."
        problems.add(("optimize", "figure_of_merit"), message, rests_on)
    elif optimize.categories:
        problems.add(
            ("optimize", "categories"), f"The categories' significance needs yields. {HOW_TO_NORMALISE}.", rests_on
        )
