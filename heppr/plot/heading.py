"""The experiment's label and the notes, as boxes of text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.offsetbox import HPacker, OffsetBox, TextArea, VPacker

from heppr.plot.text import LINE_SPACING, markup, width_of, wrapped
from heppr.plot.ticks import points_of


@dataclass(frozen=True)
class Heading:
    """What the label says. Nothing has a default, since nothing may be claimed that the user did not give."""

    experiment: str = "default"
    text: str | None = None
    energy: float | None = None
    luminosity: float | None = None

    @property
    def inside(self) -> bool:
        """Whether the experiment has its label inside the frame."""
        return self.experiment in ("ATLAS", "LHCb", "ALICE")

    def title(self, ax: Axes, width: float) -> OffsetBox | None:
        """Return the experiment's name and the words beside it."""
        size, parts = points_of(rcParams["font.size"]), []
        if self.experiment != "default":
            font: dict[str, Any] = {
                "weight": "normal" if self.experiment == "LHCb" else "bold",
                "style": "italic" if self.experiment == "ATLAS" else "normal",
            }
            large = size * (1.35 if self.experiment == "CMS" else 1.15)
            parts.append(TextArea(self.experiment, textprops={"size": large, **font}))
            width -= width_of(ax, self.experiment, large, **font) + 0.4 * size
        if self.text:
            size *= 1.15 if self.inside else 1
            slant = "italic" if self.experiment in ("CMS", "default") else "normal"
            words = wrapped(ax, markup(self.text), size, width)
            parts.append(TextArea(words, textprops={"size": size, "style": slant}))
        return HPacker(children=list(parts), sep=0.4 * size, pad=0, align="baseline") if parts else None

    def conditions(self) -> OffsetBox | None:
        """Return the energy and the luminosity."""
        energy = f"{self.energy:g} TeV" if self.energy else ""
        luminosity = rf"{self.luminosity:g} fb$\mathdefault{{^{{-1}}}}$" if self.luminosity else ""
        if self.experiment == "CMS" and energy:
            words = f"{luminosity} ({energy})".strip()
        else:
            words = ", ".join(filter(None, [energy and rf"$\sqrt{{s}}$ = {energy}", luminosity]))
        return TextArea(words, textprops={"size": 0.93 * points_of(rcParams["font.size"])}) if words else None


def note_box(ax: Axes, note: str, width: float) -> OffsetBox:
    """Return a note, in lines of at most that many points."""
    size = points_of(rcParams["legend.fontsize"])
    return TextArea(wrapped(ax, note, size, width), textprops={"size": size, "linespacing": LINE_SPACING})


def stacked(boxes: list[OffsetBox | None]) -> OffsetBox | None:
    """Return boxes one above the other."""
    children: list[Any] = [box for box in boxes if box]
    return VPacker(children=children, sep=0.3 * rcParams["font.size"], pad=0, align="left") if children else None
