"""Values in bins of a variable, with their ratios to a reference."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from heppr import config as models
from heppr.columns import Floats
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.histograms import staggered
from heppr.drawing.panel import Look, outline
from heppr.drawing.text import label_of, percent
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band


def variable_axis(frame: Frame, variable: models.VersusConfig) -> Axis:
    """Return the axis of a variable, which is logarithmic if its bins grow much wider."""
    edges, widths = variable.edges, np.diff(variable.edges)
    widening = edges[0] > 0 and widths[-1] > 10 * widths[0]
    scale = frame.options.x_scale or ("log" if widening else "linear")
    return Axis(label_of(variable), (edges[0], edges[-1]), scale)


def note_outside(frame: Frame, outside: Mapping[str, Mapping[str, float]]) -> None:
    """Say what share of each class is in none of the bins."""
    shares = {role: sum(places.values()) for role, places in outside.items()}
    if parts := [f"{percent(share)} of {role}" for role, share in shares.items() if abs(share) > 1e-12]:
        frame.note(f"Outside the bins: {', '.join(parts)}")


def band_over(band: Band, reference: Floats) -> Band:
    """Return a band's ratio to some values, which are taken as exact."""
    return band.map(lambda values: divide(values, reference))


@dataclass(frozen=True)
class Binned:
    """What is drawn of one score or class in each bin, and its paired ratio to the reference if it has one."""

    name: str
    label: str
    look: Look
    band: Band
    ratio: Band | None = None


def _completed(paired: Band, band: Band, reference: Band) -> Band:
    """Fill the bins that have too few entries for a paired interval, with the two intervals taken as independent."""
    with np.errstate(all="ignore"):
        ratio = divide(band.value, reference.value)
        down = np.hypot(np.log(band.value / np.maximum(band.low, 0)), np.log(reference.high / reference.value))
        up = np.hypot(np.log(band.high / band.value), np.log(reference.value / np.maximum(reference.low, 0)))
        unpaired = ratio, ratio * np.exp(-down), ratio * np.exp(up)
    return Band(*np.where(np.isnan(paired.value), unpaired, (paired.value, paired.low, paired.high)))


def draw_binned(
    frame: Frame, variable: models.VersusConfig, drawn: Sequence[Binned], base: Binned | None, ratio_to: str
) -> Axis:
    """Draw values in the bins of a variable, with their ratios to the `base`, and return the variable's axis.

    Ratios that are not paired keep their own intervals, and that of the base is then a band around one.
    """
    edges, axis = np.array(variable.edges), variable_axis(frame, variable)
    others = [binned for binned in drawn if base and binned is not base]
    if base and others:
        panel = frame.add_ratios([ratio_to])[0]
        if any(binned.ratio is None for binned in others):
            panel.band(base.name, *outline(edges, band_over(base.band, base.band.value)), base.look.color)
    for position, binned in enumerate(drawn):
        x = staggered(edges, position, len(drawn), axis.scale)
        frame.enter(frame.main.points(binned.name, x, binned.band, binned.look, edges=edges), binned.label)
        if base and binned is not base:
            if binned.ratio is None:
                ratio = band_over(binned.band, base.band.value)
            else:
                ratio = _completed(binned.ratio, binned.band, base.band)
            panel.points(binned.name, x, ratio, binned.look, edges=edges)
    return axis
