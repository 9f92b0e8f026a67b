"""The options under ``plots``. The functions of `heppr.plot` take the same ones."""

import math
import re
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from heppr.config.fields import (
    AnyCase,
    ConfigModel,
    Count,
    Label,
    Many,
    Number,
    Positive,
    Rising,
    Text,
    distinct,
    evenly_spaced,
)

DEFAULT_BINS = 40
_MAX_BINS = 500

Style = Literal["default", "CMS", "ATLAS", "LHCb", "ALICE", "DUNE", "Belle II"]
STYLES: tuple[str, ...] = get_args(Style)
Place = Literal[
    "auto", "none", "below", "upper right", "upper left", "lower left", "lower right", "center left", "center right"
]


def _ordered(ends: tuple[float | None, float | None]) -> tuple[float | None, float | None]:
    if ends[0] is not None and ends[1] is not None and not ends[0] < ends[1]:
        raise ValueError("The second number must be larger than the first.")
    return ends


def _in_tev(energy: Any) -> Any:
    found = re.fullmatch(r"\s*(\d+\.?\d*)\s*([MGT])eV\s*", energy) if isinstance(energy, str) else None
    return float(found[1]) / {"M": 1e6, "G": 1e3, "T": 1}[found[2]] if found else energy


Energy = Annotated[Positive, BeforeValidator(_in_tev, json_schema_input_type=Positive | str)]
Range = Annotated[tuple[Number | None, Number | None], AfterValidator(_ordered)]
Scale = Annotated[Literal["linear", "log", "logit"], AnyCase()]
Inches = Annotated[Number, Field(ge=2, le=30)]


def _require_within(scale: str | None, ends: tuple[float | None, ...] | None, key: str) -> None:
    for end in ends or ():
        if end is not None and scale in ("log", "logit") and not 0 < end < (1 if scale == "logit" else math.inf):
            within = "between 0 and 1" if scale == "logit" else "above 0"
            raise ValueError(f"A {scale} axis cannot reach {end:g}. Keep {key} {within}.")


class BinningConfig(ConfigModel):
    """The drawn bins of a score, residual or response. They change no metric."""

    main_key = "bins"

    bins: Annotated[Count, Field(le=_MAX_BINS)] | None = Field(
        default=None, description=f"The number of bins. Default: {DEFAULT_BINS} with a `range`, or else about as many."
    )
    range: Annotated[tuple[Number, Number], Rising] | None = Field(
        default=None, description="The lowest and highest edge. Default: most entries, without values such as −999."
    )
    edges: Annotated[tuple[Number, ...], Field(min_length=2, max_length=_MAX_BINS + 1), Rising] | None = Field(
        default=None, description="The edges, rising, in place of `bins` and `range`."
    )
    scale: Scale = Field(default="linear", description="The axis's scale. `logit` spreads out scores near 0 and 1.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.edges and (self.bins or self.range):
            raise ValueError("Give edges, or bins and range, not both.")
        _require_within(self.scale, self.edges or self.range, "the edges")
        return self

    def chosen_edges(self) -> tuple[float, ...]:
        """Return the edges, if they do not depend on the entries."""
        if not self.range:
            return self.edges or ()
        count, (low, high) = self.bins or DEFAULT_BINS, self.range
        if self.scale == "linear":
            return distinct(evenly_spaced(low, high, intervals=count))
        logit = self.scale == "logit"
        first, last = (math.log(end / (1 - end) if logit else end) for end in (low, high))
        inner = (math.exp(first + (last - first) * index / count) for index in range(1, count))
        if logit:
            inner = (odds / (1 + odds) for odds in inner)
        return distinct((low, *inner, high))


class FigureOptions(ConfigModel):
    """The options of one kind of figure."""

    x_range: Range | None = Field(default=None, description="The ends of the x axis; `null` leaves one automatic.")
    y_range: Range | None = Field(default=None, description="The ends of the y axis; `null` leaves one automatic.")
    ratio_range: Range | None = Field(default=None, description="The ends of the y axis of ratio panels.")
    x_scale: Scale | None = Field(default=None, description="The scale of the x axis.")
    y_scale: Scale | None = Field(default=None, description="The scale of the y axis.")
    x_label: Label | None = Field(default=None, description="The title of the x axis.")
    y_label: Label | None = Field(default=None, description="The title of the y axis.")
    size: tuple[Inches, Inches] | None = Field(default=None, description="As under `plots`, for this kind alone.")
    legend: Annotated[Place, AnyCase()] | None = Field(default=None, description="As under `plots`, for this kind.")
    note: Label | None = Field(default=None, description="As under `plots`, for this kind alone.")
    remarks: bool | None = Field(default=None, description="As under `plots`, for this kind alone.")
    bands: bool = Field(default=True, description="Draw the uncertainties.")
    min_entries: Annotated[Number, Field(ge=1)] | None = Field(
        default=None,
        description="Rejection curves stop where fewer effective background entries pass. Default: 10, or a tenth of "
        "a sample of under 100. Significance improvement follows `optimize.min_entries`.",
    )
    working_points: Many[Text] | None = Field(
        default=None,
        description="The working points to mark, by name. `[]` marks none, the default on curves.",
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        _require_within(self.x_scale, self.x_range, "x_range")
        _require_within(self.y_scale, self.y_range, "y_range")
        return self


class Plots(ConfigModel):
    """Which figures are drawn, and how they look. [Figures](figures.md) shows each kind."""

    style: Annotated[Style, AnyCase()] = Field(
        default="default", description="The experiment whose style and label the figures take."
    )
    text: Label | None = Field(default=None, description="Words beside the experiment's name, such as `Preliminary`.")
    energy: Energy | None = Field(
        default=None, description="Centre-of-mass energy for the label: in TeV, or with its unit, as in `10.58 GeV`."
    )
    formats: Annotated[Many[Annotated[Literal["pdf", "png", "svg"], AnyCase()]], AfterValidator(distinct)] = Field(
        default=("pdf", "png"), description="The file formats of each figure."
    )
    figures: Many[Text] = Field(
        default=("default",),
        description="The kinds of figure to draw. `default` is at most 20 figures, chosen for the job's questions. "
        "`all` is every figure, and a kind's name is every figure of that kind.",
    )
    options: dict[Text, FigureOptions] = Field(default_factory=dict, description="Options, by kind of figure.")
    binning: dict[Text, BinningConfig] = Field(
        default_factory=dict,
        description="Drawn bins, by the name of a discriminant or class, or for `residual` and `response`.",
    )
    size: tuple[Inches, Inches] | None = Field(
        default=None, description="Width and height in inches; text scales along. Default: the style's, grown to fit."
    )
    legend: Annotated[Place, AnyCase()] = Field(
        default="auto", description="The legend's place. `auto` finds one that covers nothing."
    )
    note: Label | None = Field(default=None, description="A text box in every figure, such as the selection.")
    remarks: bool = Field(
        default=True, description="Show heppr's own notes, such as the overflow. `Partial` always stays."
    )
    dpi: Annotated[Count, Field(ge=30, le=600)] = Field(default=150, description="The resolution of PNG files.")
    rcparams: dict[Text, Any] = Field(default_factory=dict, description="matplotlib settings, on top of the style.")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.style == "Belle II" and self.energy and 9 < self.energy < 12:
            raise ValueError(f"A bare energy is in TeV. For Belle II, write energy: {self.energy:g} GeV.")
        return self

    def exact_edges(self, discriminant: str) -> tuple[float, ...]:
        """Return the edges that the user chose for drawing a discriminant, which the fill then counts exactly."""
        return self.binning[discriminant].chosen_edges() if discriminant in self.binning else ()
