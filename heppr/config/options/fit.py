"""The statistical model of the optimised categories, and its exports."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import AfterValidator, Field

from heppr.config.fields import ConfigModel, Many, Text, distinct
from heppr.config.problems import Known, Problems


class FitConfig(ConfigModel):
    """The model behind the expected significance and limit. It is built whenever `optimize` has `categories`."""

    main_key = "free"

    free: Annotated[Many[Text], AfterValidator(distinct)] = Field(
        default=(), description="The background processes, or classes, whose normalisations float."
    )
    smooth: bool = Field(
        default=True,
        description="Whether the variations' templates lose the simulation's noise, in the fit and in the exports.",
    )


def check_fit(
    fit: FitConfig, exports: Sequence[str], *, backgrounds: Known, has_categories: bool, problems: Problems
) -> None:
    """Record what needs the categories where there are none, and free processes that do not exist."""
    for index, name in enumerate(fit.free):
        problems.require_known(("fit", "free", index), name, *backgrounds)
    if has_categories:
        return
    mend, rests_on = "Add such as `optimize: {categories: 4}`.", ("optimize", "categories")
    if fit.free:
        problems.add(("fit", "free"), f"The fit is made in the optimised categories. {mend}", rests_on)
    for index, export in enumerate(exports):
        if export in ("pyhf", "combine"):
            problems.add(("exports", index), f"The {export} export writes the optimised categories. {mend}", rests_on)
