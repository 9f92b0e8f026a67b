"""The options under ``plots``."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from heppr.config.fields import AnyCase, Label, Many, Model, Positive, distinct


class Plots(Model):
    """How the figures look."""

    style: Annotated[Literal["default", "CMS", "ATLAS", "LHCb", "ALICE", "DUNE"], AnyCase()] = Field(
        default="default", description="The experiment whose style and label the figures take."
    )
    text: Label | None = Field(default=None, description="Words beside the experiment's name, such as `Preliminary`.")
    energy: Positive | None = Field(default=None, description="Centre-of-mass energy in TeV, for the label.")
    formats: Annotated[Many[Annotated[Literal["pdf", "png", "svg"], AnyCase()]], AfterValidator(distinct)] = Field(
        default=("pdf", "png"), description="The file formats of each figure."
    )

    def exact_edges(self, discriminant: str) -> tuple[float, ...]:
        """Return the edges that the user chose for drawing a discriminant, which the fill then counts exactly."""
        return ()
