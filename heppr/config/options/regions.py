"""Regions: selections in each of which every study is made."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from heppr.config.cuts import Cuts, name_of_cut
from heppr.config.fields import SWITCHES, Blind, Label, Repeatable, Text
from heppr.config.options.fit import FitBins
from heppr.config.problems import Located, Problems


def _switch_or_bins(value: Any) -> bool | FitBins:
    """Tell the two apart here, so that a mistake gets the message of one of them and not of both."""
    if isinstance(value, bool | str) and (text := str(value).casefold()) in SWITCHES:
        return SWITCHES[text]
    return FitBins.model_validate(value)


class Region(Repeatable):
    """A selection with its own results. All regions are filled in one read."""

    main_key = "cut"

    name: Text = Field(default="", description="Its name in the results. Default: the cut.")
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")
    cuts: Cuts = Field(default=(), alias="cut", description="Cuts to pass, besides each sample's.")
    control: bool = Field(
        default=False, description="A control region is not optimised. Without `fit`, it is fitted as one bin."
    )
    fit: Annotated[FitBins | bool, BeforeValidator(_switch_or_bins)] = Field(
        default=True, description="Its bins in the fit, or false for a validation region, which may overlap the others."
    )
    blind: Blind | None = Field(
        default=None,
        description="Replaces `blind` of the observed samples here. An entry that one region hides is hidden in all.",
    )

    def resolved(self) -> Self:
        """Return it with its name and label filled in."""
        name = self.name or ", ".join(map(name_of_cut, self.cuts))
        fit = self.fit.with_edges() if isinstance(self.fit, FitBins) else self.fit
        return self.model_copy(update={"name": name, "label": self.label or name, "fit": fit})


def check_regions(regions: Located[Region], *, has_observed: bool, problems: Problems) -> None:
    """Record regions without a name of their own, blinding without data, and the lack of a region to judge."""
    problems.require_unique_names(regions)
    for location, region in regions:
        if not region.name:
            problems.add(location, "Give a `name`, a `cut` or both.", ("name", "cut"))
        if not has_observed and "observed" not in problems.damaged:
            problems.refuse(location, region, ("blind",), "without `observed`")
    if regions and all(region.control for _, region in regions):
        problems.add(("regions",), "Every region is a control region. Give one without `control`.")
