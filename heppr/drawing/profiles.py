"""The figure of any statistic in bins of a variable, with its ratios to a reference."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.columns import Floats
from heppr.drawing.frame import Axis, Frame
from heppr.drawing.panel import Look, outline
from heppr.drawing.text import label_of, percent
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.results.profiles import Profile, VariableBins


@dataclass(frozen=True)
class ProfileLine:
    """The profile of one score, class or sample, with its name among the artists and its label in the legend."""

    name: str
    label: str
    look: Look
    profile: Profile


def draw_profiles(
    frame: Frame,
    lines: Sequence[ProfileLine],
    *,
    ratio_to: str = "",
    base: ProfileLine | None = None,
    prefers_log: bool | None = None,
) -> Axis:
    """Draw points in the bins of a variable, and return the variable's axis.

    Parameters
    ----------
    ratio_to
        The title of a panel below, for the paired ratios. Without it there is no panel.
    base
        What a profile is divided by where it has no paired ratio. It then keeps its own interval, and that of the base
        is a band around one.
    prefers_log
        As for `variable_axis`.
    """
    axis = variable_axis(frame, [line.profile.bins for line in lines], prefers_log)
    ratios = [_ratio(line, base) if ratio_to else None for line in lines]
    panels = frame.add_ratios([ratio_to] if any(ratios) else [])
    if base and any(ratio and not line.profile.ratio for line, ratio in zip(lines, ratios, strict=True)):
        around_one = band_over(base.profile, base.profile.value)
        panels[0].band(base.name, *outline(base.profile.bins.edges, around_one), base.look.color)
    for position, (line, ratio) in enumerate(zip(lines, ratios, strict=True)):
        edges, x = line.profile.bins.edges, line.profile.bins.centres
        if x is None:
            x = _staggered(edges, position, len(lines), axis.scale)
        frame.enter(frame.main.points(line.name, x, line.profile, line.look, edges=edges), line.label)
        if ratio:
            panels[0].points(line.name, x, ratio, line.look, edges=edges)
    return axis


def variable_axis(frame: Frame, binnings: Sequence[VariableBins], prefers_log: bool | None = None) -> Axis:
    """Return an axis that holds some bins. By default it `prefers_log` if the bins grow much wider."""
    low, high = min(bins.edges[0] for bins in binnings), max(bins.edges[-1] for bins in binnings)
    if prefers_log is None:
        widths = np.diff(binnings[0].edges)
        prefers_log = widths[-1] > 10 * widths[0]
    scale = frame.options.x_scale or ("log" if prefers_log and low > 0 else "linear")
    return Axis(label_of(binnings[0]), (low, high), scale)


def note_outside(frame: Frame, binnings: Sequence[VariableBins]) -> None:
    """Say what share of the entries is in none of the bins, or the largest share if they differ."""
    most = max(binnings, key=lambda bins: abs(bins.share_outside))
    if abs(most.share_outside) > 1e-12:
        share = percent(most.share_outside)
        if any(percent(bins.share_outside) != share for bins in binnings):
            share = f"up to {share}"
        frame.note(f"Outside the bins: {share} of {most.entries}" if most.entries else f"Outside the bins: {share}")


def band_over(band: Band, reference: Floats) -> Band:
    """Return a band's ratio to some values, which are taken as exact."""
    return band.map(lambda values: divide(values, reference))


def _staggered(edges: Floats, position: int, count: int, scale: str | None) -> Floats:
    """Return places within the bins, apart for each of several series so that their error bars can be told apart."""
    if scale == "log" and edges[0] > 0:
        return np.exp(_staggered(np.log(edges), position, count, None))
    return edges[:-1] + np.diff(edges) * (0.5 + min(0.08, 0.6 / count) * (position - (count - 1) / 2))


def _ratio(line: ProfileLine, base: ProfileLine | None) -> Band | None:
    """Return a line's ratio. A bin with too few entries for a paired one takes the two intervals as independent."""
    own, paired = line.profile, line.profile.ratio
    if base is None:
        return paired
    if line is base:
        return None
    reference = base.profile
    if paired is None:
        return band_over(own, reference.value)
    with np.errstate(all="ignore"):
        ratio = divide(own.value, reference.value)
        down = np.hypot(np.log(own.value / np.maximum(own.low, 0)), np.log(reference.high / reference.value))
        up = np.hypot(np.log(own.high / own.value), np.log(reference.value / np.maximum(reference.low, 0)))
        unpaired = ratio, ratio * np.exp(-down), ratio * np.exp(up)
    return Band(*np.where(np.isnan(paired.value), unpaired, (paired.value, paired.low, paired.high)))
