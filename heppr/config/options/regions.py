"""Regions: selections in each of which every study is made."""

from typing import Self

from pydantic import Field

from heppr.config.fields import Blind, Expression, Label, Many, Repeatable, Text
from heppr.config.problems import Located, Problems


class Region(Repeatable):
    """A selection in which every study is made. All regions are filled in one read."""

    main_key = "cut"

    name: Text = Field(default="", description="Its name in the results. Default: the cut.")
    label: Label = Field(default="", description="Its name in figures; maths goes between `$`. Default: the name.")
    cuts: Many[Expression] = Field(default=(), alias="cut", description="Selections, and-ed with each sample's.")
    control: bool = Field(default=False, description="A control region is not optimised, and is one bin of the fit.")
    blind: Blind | None = Field(
        default=None,
        description="Replaces `blind` of the observed samples here. An entry that one region hides is hidden in all.",
    )

    def resolved(self) -> Self:
        """Return it with its name and label filled in."""
        name = self.name or " ".join(", ".join(self.cuts).split())
        return self.model_copy(update={"name": name, "label": self.label or name})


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
