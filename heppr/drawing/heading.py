"""The experiment's label and the notes, as boxes of text."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.offsetbox import HPacker, OffsetBox, TextArea, VPacker

from heppr.config import Config
from heppr.drawing.text import LINE_SPACING, font_size, markup, width_of, wrapped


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
        return self.experiment in ("ATLAS", "LHCb", "ALICE", "Belle II")

    def title(self, ax: Axes, width: float) -> OffsetBox | None:
        """Return the experiment's name and the words beside it."""
        size, parts = font_size("font.size"), []
        if self.experiment != "default":
            font: dict[str, Any] = {
                "weight": "normal" if self.experiment == "LHCb" else "bold",
                "style": "italic" if self.experiment in ("ATLAS", "Belle II") else "normal",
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
        energy = _in_units(self.energy, {"TeV": 1, "GeV": 1e-3})
        luminosity = _in_units(self.luminosity, {"fb": 1, "pb": 1e-3, "nb": 1e-6, "μb": 1e-9})
        if luminosity:
            luminosity += r"$\mathdefault{^{-1}}$"
        if self.experiment == "CMS" and energy:
            words = f"{luminosity} ({energy})".strip()
        else:
            words = ", ".join(filter(None, [energy and rf"$\sqrt{{s}}$ = {energy}", luminosity]))
        return TextArea(words, textprops={"size": 0.93 * font_size("font.size")}) if words else None


def _in_units(value: float | None, units: dict[str, float]) -> str:
    """Write a value in the largest unit in which it is at least 1, or else in the smallest."""
    if not value:
        return ""
    name = next((name for name, size in units.items() if value >= size), list(units)[-1])
    return f"{value / units[name]:g} {name}"


def luminosity_of(config: Config) -> float | None:
    """Return the job's luminosity, or else the sum over the samples' years, if signal and background have the same."""
    if config.luminosity:
        return config.luminosity
    parts = [config.signal, config.background, config.samples]
    parts += [tuple(sample for sample in config.classes if sample.process == one.process) for one in config.classes]
    sums = [total for part in parts if (total := sum({sample.luminosity or 0 for sample in part}))]
    return sums[0] if sums and max(sums) <= 1.002 * min(sums) else None


def note_box(ax: Axes, note: str, width: float) -> OffsetBox:
    """Return a note, in lines of at most that many points."""
    size = font_size("legend.fontsize")
    return TextArea(wrapped(ax, note, size, width), textprops={"size": size, "linespacing": LINE_SPACING})


def stacked(boxes: list[OffsetBox | None]) -> OffsetBox | None:
    """Return boxes one above the other."""
    children: list[Any] = [box for box in boxes if box]
    return VPacker(children=children, sep=0.3 * rcParams["font.size"], pad=0, align="left") if children else None
