"""The statistical model of a search: its bins, what floats in it, and its exports."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from heppr.config.fields import Expression, Label, Many, Text, distinct
from heppr.config.options.versus import BINNING, GivenBins, check_edges
from heppr.config.problems import Known, Location, Problems
from heppr.config.samples import HOW_TO_NORMALISE, NORMALISATIONS, SAMPLE_KEYS

BIN_KEYS = ("expression", "label", *BINNING)


class FitBins(GivenBins):
    """Your own bins for the fit: `edges`, or `bins` and `range`. The outer bins include underflow and overflow."""

    expression: Expression | None = Field(default=None, description="The variable that is binned. Default: the score.")
    label: Label | None = Field(
        default=None, description="Its name in figures, with its unit. Default: the expression."
    )


class FitConfig(FitBins):
    """The model behind the expected significance and limit. It needs bins: these, a region's, or `optimize.categories`.

    These bins serve each region that is no control region and has no `fit` of its own.
    """

    main_key = "free"

    free: Annotated[Many[Text], AfterValidator(distinct)] = Field(
        default=(), description="The background processes, or classes, whose normalisations float."
    )
    smooth: bool = Field(
        default=True,
        description="Remove statistical noise from the variations, in the fit and the exports.",
    )


def check_bins(location: Location, bins: FitBins, *, normalised: bool, problems: Problems) -> None:
    """Record bins that are not fully given, or that have no yields to hold."""
    if check_edges(location, bins, problems) and not normalised:
        problems.add(location, f"A fit needs yields. {HOW_TO_NORMALISE}.", (*NORMALISATIONS, *SAMPLE_KEYS))


def check_fit(
    fit: FitConfig, exports: Sequence[str], *, backgrounds: Known, has_bins: bool, problems: Problems
) -> None:
    """Record what needs a fit where there are no bins for one, and free processes that do not exist."""
    for index, name in enumerate(fit.free):
        problems.require_known(("fit", "free", index), name, *backgrounds)
    if has_bins:
        return
    mend = "Give `edges` under `fit`, or add such as `optimize: {categories: 4}`."
    rests_on = ("optimize", "categories", "regions", *BINNING)
    if fit.free:
        problems.add(("fit", "free"), f"The fit needs bins. {mend}", rests_on)
    for index, export in enumerate(exports):
        if export in ("pyhf", "combine"):
            problems.add(("exports", index), f"The {export} export writes the fit, which needs bins. {mend}", rests_on)
