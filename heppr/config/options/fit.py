"""The statistical model of a search: its bins, what floats in it, and its exports."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, Field

from heppr.config.fields import (
    ConfigModel,
    Count,
    Expression,
    Label,
    Many,
    Number,
    Rising,
    Text,
    distinct,
    evenly_spaced,
)
from heppr.config.options.versus import MAX_BINS
from heppr.config.problems import Known, Location, Problems
from heppr.config.samples import NORMALISATIONS, SAMPLE_KEYS

BIN_KEYS = ("expression", "label", "edges", "bins", "range")
_BINNING = ("edges", "bins", "range")


class FitBins(ConfigModel):
    """Your own bins for the fit: `edges`, or `bins` and `range`. The outer bins include underflow and overflow."""

    expression: Expression | None = Field(default=None, description="The variable that is binned. Default: the score.")
    label: Label | None = Field(
        default=None, description="Its name in figures, with its unit. Default: the expression."
    )
    edges: Annotated[tuple[Number, ...], Field(min_length=2, max_length=MAX_BINS + 1), Rising] | None = Field(
        default=None, description="The bin edges, rising."
    )
    bins: Annotated[Count, Field(le=MAX_BINS)] | None = Field(default=None, description="A number of equal bins.")
    range: Annotated[tuple[Number, Number], Rising] | None = Field(
        default=None, description="The lowest and the highest edge of those bins."
    )

    def resolved(self) -> Self:
        """Return it with edges in place of ``bins`` and ``range``."""
        if self.edges or not self.bins or not self.range:
            return self
        edges = evenly_spaced(*self.range, intervals=self.bins)
        return self.model_copy(update={"edges": edges, "bins": None, "range": None})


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
    if bins.given(*_BINNING) != ["edges"]:
        problems.add(location, "Give either `edges`, or `bins` and `range`.", _BINNING)
    elif bins.edges and len(set(bins.edges)) < len(bins.edges):
        problems.add((*location, "range"), "The range is too narrow for this many bins.")
    elif not normalised:
        mend = "Give each sample `cross_section`, `expected_yield` or `scale` (1 if its weights are yields already)"
        problems.add(location, f"A fit needs yields. {mend}.", (*NORMALISATIONS, *SAMPLE_KEYS))


def check_fit(
    fit: FitConfig, exports: Sequence[str], *, backgrounds: Known, has_bins: bool, problems: Problems
) -> None:
    """Record what needs a fit where there are no bins for one, and free processes that do not exist."""
    for index, name in enumerate(fit.free):
        problems.require_known(("fit", "free", index), name, *backgrounds)
    if has_bins:
        return
    mend = "Give `edges` under `fit`, or add such as `optimize: {categories: 4}`."
    rests_on = ("optimize", "categories", "regions", *_BINNING)
    if fit.free:
        problems.add(("fit", "free"), f"The fit needs bins. {mend}", rests_on)
    for index, export in enumerate(exports):
        if export in ("pyhf", "combine"):
            problems.add(("exports", index), f"The {export} export writes the fit, which needs bins. {mend}", rests_on)
