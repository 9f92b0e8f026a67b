"""Working points against another variable, and the background's spectrum in it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.binary import Judged
from heppr.analysis.versus import Versus
from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.errors import DataError, suggest
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.plot.curves import mark_reference, ratio_title
from heppr.plot.distributions import contents_axis
from heppr.plot.frame import Axis, Frame
from heppr.plot.panel import GREY, Artists, Look, outline
from heppr.plot.series import Series, Sources, class_label, gather, metric_title, single
from heppr.plot.text import bin_width, label_of, literal, number, percent, symbol

_METRICS = ("signal_efficiency", "background_efficiency", "inverse_background_efficiency")
_MOST_SPECTRA = 6


def _versus_of(series: Series, variable: str | None) -> Versus:
    first = series.members[0]
    known = first.versus if isinstance(first, Judged) else {}
    if variable is None and len(known) == 1:
        return next(iter(known.values()))
    if variable not in known:
        raise DataError(
            f"Name a variable under versus in the discriminant's configuration.{suggest(variable or '', known)}"
        )
    return known[variable]


def _variable_axis(frame: Frame, found: Versus) -> Axis:
    edges, widths = found.edges, np.diff(found.edges)
    widening = edges[0] > 0 and widths[-1] > 10 * widths[0]
    scale = frame.options.x_scale or ("log" if widening else "linear")
    return Axis(label_of(found.variable), (edges[0], edges[-1]), scale)


def _note_outside(frame: Frame, found: Versus, roles: tuple[str, ...]) -> None:
    shares = {role: sum(found.outside[role].values()) for role in roles}
    if parts := [f"{percent(share)} of {role}" for role, share in shares.items() if abs(share) > 1e-12]:
        frame.note(f"Outside the bins: {', '.join(parts)}")


def staggered(edges: Floats, position: int, count: int, scale: str | None) -> Floats:
    """Return places within the bins, apart for each of several series so that their error bars can be told apart."""
    if scale == "log" and edges[0] > 0:
        return np.exp(staggered(np.log(edges), position, count, None))
    return edges[:-1] + np.diff(edges) * (0.5 + min(0.08, 0.6 / count) * (position - (count - 1) / 2))


def _over(band: Band, reference: Floats) -> Band:
    return Band(*(divide(each, reference) for each in vars(band).values()))


def _profile(series: Series, variable: str | None, point: str, metric: str, flat: bool) -> Band | None:
    """Return a metric in each bin: of a group, the median and the central 68% of its members."""
    bands: list[Band] = [
        getattr(each.flat if flat else each.fixed, metric)
        for member in series.members
        for each in _versus_of(replace(series, members=(member,)), variable).points
        if each.name == point
    ]
    if len(bands) > 1:
        return Band(*np.quantile([each.value for each in bands], (0.5, 0.16, 0.84), axis=0))
    return next(iter(bands), None)


def versus(
    sources: Sources,
    variable: str | None = None,
    *,
    point: str | None = None,
    metric: str = "inverse_background_efficiency",
    flat: bool = False,
    ax: Axes | None = None,
    **options: Any,
) -> Artists:
    """Draw a metric of one working point in bins of a variable.

    A panel below has the ratios to the `reference`, or to the first discriminant. There each keeps its own interval,
    and that of the denominator is the band around one.

    Parameters
    ----------
    sources
        ``results.discriminant(name)``, or a list of them.
    variable, point
        The names of a ``versus`` variable and of a working point. Default: the only variable, and the first point.
    metric
        ``signal_efficiency``, ``background_efficiency`` or ``inverse_background_efficiency``.
    flat
        Give each bin the threshold that keeps the signal efficiency, in place of the working point's one threshold.
    """
    if metric not in _METRICS:
        raise DataError(f"{metric!r} is not drawn against a variable.{suggest(metric, _METRICS)}")
    frame = Frame.on(ax, options)
    series = gather(frame, sources, None)
    found = _versus_of(series[0], variable)
    names = [each.name for one in series for each in _versus_of(one, variable).points]
    point = point or next(iter(names), "")
    if point not in names:
        raise DataError(f"There is no working point {point!r}.{suggest(point, dict.fromkeys(names))}")
    bands = {one.name: band for one in series if (band := _profile(one, variable, point, metric, flat)) is not None}
    series = [one for one in series if one.name in bands]
    if len(series) > 1:
        reference = found.performance.samples.config.reference
        holders = (one for one in series if any(getattr(each, "score", "") == reference for each in one.members))
        base = next(holders, series[0])
        if base.judged and base.judged.score == reference:
            title, series = ratio_title(base.judged), mark_reference(series)
        else:
            title = f"Ratio to {base.label if len(base.label) <= 12 else 'first' if base is series[0] else 'median'}"
        panel = frame.add_ratios([title])[0]
        panel.band(base.name, *outline(found.edges, _over(bands[base.name], bands[base.name].value)), base.look.color)
    x_axis = _variable_axis(frame, found)
    for position, one in enumerate(series):
        x = staggered(found.edges, position, len(series), x_axis.scale)
        frame.enter(frame.main.points(one.name, x, bands[one.name], one.look, edges=found.edges), one.median_label)
        if len(series) > 1 and one.name != base.name:
            panel.points(one.name, x, _over(bands[one.name], bands[base.name].value), one.look, edges=found.edges)
    how = f"flat {symbol('signal_efficiency')} in each bin" if flat else "one threshold"
    frame.note(f"Working point {literal(point)}, {how}")
    _note_outside(frame, found, ("signal", "background"))
    values = np.concatenate([each.value[np.isfinite(each.value) & (each.value > 0)] for each in bands.values()])
    scale = "log" if len(values) and metric != "signal_efficiency" and values.max() > 20 * values.min() else "linear"
    return frame.finish(x_axis, Axis(metric_title(metric, series), scale=scale))


def _shape(counts: Counts, widths: Floats | float) -> Band:
    value, sigma = (divide(each / widths, counts.weights.sum()) for each in (counts.weights, np.sqrt(counts.squares)))
    return Band(value, value - sigma, value + sigma)


def sculpting(
    source: Judged, variable: str | None = None, *, ax: Axes | None = None, label: str | None = None, **options: Any
) -> Artists:
    """Draw the background's spectrum before and after each working point, each normalised to one.

    The legend gives the Jensen-Shannon divergence of passing and failing background, and what noise alone would give.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    found, names = _versus_of(series, variable), frame.options.working_points
    widths = np.diff(found.edges)
    even = np.ptp(widths) < 1e-6 * widths[0]
    panel, before = frame.add_ratios(["After / before"])[0], _shape(found.spectrum, 1.0 if even else widths)
    frame.enter(frame.main.steps("before", found.edges, before, Look(GREY), filled=True), "Before any cut")
    heights = [before.value]
    points = (
        [each for each in found.points if each.name in names] if names is not None else found.points[:_MOST_SPECTRA]
    )
    for position, each in enumerate(points):
        if each.passing.weights.sum() > 0:
            after, look, divergence = (
                _shape(each.passing, 1.0 if even else widths),
                Look.at(position),
                each.jensen_shannon,
            )
            words = f"{literal(each.name)}: JSD {number(divergence.value, 2)} (floor {number(divergence.floor, 2)})"
            frame.enter(frame.main.steps(each.name, found.edges, after, look), words)
            panel.steps(each.name, found.edges, _over(after, before.value), look)
            heights.append(after.value)
    frame.note(f"{class_label(series, 'background')} after cuts on {series.label}")
    _note_outside(frame, found, ("background",))
    title = f"Fraction of entries / {bin_width(widths[0]) if even else 'unit'}"
    return frame.finish(
        _variable_axis(frame, found), contents_axis(frame, title, [np.nan_to_num(each) for each in heights])
    )
