"""Variables in whose bins the results are given."""

from typing import Annotated, Self

from pydantic import Field

from heppr.config.fields import Count, Label, Number, Quantity, Rising, evenly_spaced
from heppr.config.problems import Located, Problems

MAX_BINS = 200
_BINNING = ("edges", "bins", "range")


class BinnedQuantity(Quantity):
    """A quantity on an axis."""

    label: Label = Field(default="", description="The axis title, with its unit. Default: the name.")
    edges: Annotated[tuple[Number, ...], Field(min_length=2, max_length=MAX_BINS + 1), Rising] = Field(
        default=(), description="The bin edges, rising."
    )
    bins: Annotated[Count, Field(le=MAX_BINS)] | None = Field(default=None, description="A number of equal bins.")
    range: Annotated[tuple[Number, Number], Rising] | None = Field(
        default=None, description="The lowest and the highest edge of those bins."
    )

    def resolved(self) -> Self:
        """Return it with its defaults filled in, and with edges in place of ``bins`` and ``range``."""
        named = super().resolved()
        if self.edges or not self.bins or not self.range:
            return named
        edges = evenly_spaced(*self.range, intervals=self.bins)
        return named.model_copy(update={"edges": edges, "bins": None, "range": None})


class VersusConfig(BinnedQuantity):
    """A variable with fixed bins. Give `edges`, or `bins` and `range`."""

    signal_only: bool = Field(
        default=False, description="Use only the signal, as for a turn-on curve. Always true without a `background`."
    )


def check_binned(variables: Located[BinnedQuantity], problems: Problems, *, automatic: bool = False) -> None:
    """Record each variable that lacks an expression or its bins. ``automatic`` allows one to leave the edges open."""
    problems.require_unique_names(variables)
    allowed = [["edges"], ["bins"], []] if automatic else [["edges"]]
    for location, variable in variables:
        if not variable.expression:
            problems.add(location, "The key 'expression' is missing.", ("expression", "name"))
        if variable.given(*_BINNING) not in allowed:
            problems.add(location, "Give either `edges`, or `bins` and `range`.", _BINNING)
        elif len(set(variable.edges)) < len(variable.edges):
            problems.add((*location, "range"), "The range is too narrow for this many bins.")
