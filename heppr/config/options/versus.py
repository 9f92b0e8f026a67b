"""Bins that the user gives, and the variables in whose bins the results are given."""

from typing import Annotated, Self

from pydantic import Field

from heppr.config.fields import ConfigModel, Count, Label, Number, Quantity, Rising, evenly_spaced
from heppr.config.problems import Located, Location, Problems

MAX_BINS = 200
BINNING = ("edges", "bins", "range")


class GivenBins(ConfigModel):
    """Bins that are given by `edges`, or by `bins` and `range`."""

    edges: Annotated[tuple[Number, ...], Field(min_length=2, max_length=MAX_BINS + 1), Rising] = Field(
        default=(), description="The bin edges, rising."
    )
    bins: Annotated[Count, Field(le=MAX_BINS)] | None = Field(default=None, description="A number of equal bins.")
    range: Annotated[tuple[Number, Number], Rising] | None = Field(
        default=None, description="The lowest and the highest edge of those bins."
    )

    def with_edges(self) -> Self:
        """Return it with edges in place of ``bins`` and ``range``."""
        if self.edges or not self.bins or not self.range:
            return self
        edges = evenly_spaced(*self.range, intervals=self.bins)
        return self.model_copy(update={"edges": edges, "bins": None, "range": None})


class BinnedQuantity(GivenBins, Quantity):
    """A quantity on an axis."""

    label: Label = Field(default="", description="The axis title, with its unit. Default: the name.")

    def resolved(self) -> Self:
        """Return it with its defaults and its edges filled in."""
        return super().resolved().with_edges()


class VersusConfig(BinnedQuantity):
    """A variable with fixed bins. Give `edges`, or `bins` and `range`."""

    signal_only: bool = Field(
        default=False, description="Use only the signal, as for a turn-on curve. Always true without a `background`."
    )


def check_binned(variables: Located[BinnedQuantity], problems: Problems, *, automatic: bool = False) -> None:
    """Record each variable that lacks an expression or its bins. ``automatic`` allows one to leave the edges open."""
    problems.require_unique_names(variables)
    for location, variable in variables:
        if not variable.expression:
            problems.add(location, "The key 'expression' is missing.", ("expression", "name"))
        check_edges(location, variable, problems, automatic=automatic)


def check_edges(location: Location, bins: GivenBins, problems: Problems, *, automatic: bool = False) -> bool:
    """Record resolved bins that are not fully given or have no width. Return whether they are sound."""
    allowed = [["edges"], ["bins"], []] if automatic else [["edges"]]
    if bins.given(*BINNING) not in allowed:
        problems.add(location, "Give either `edges`, or `bins` and `range`.", BINNING)
        return False
    if len(set(bins.edges)) < len(bins.edges):
        problems.add((*location, "range"), "The range is too narrow for this many bins.")
        return False
    return True
