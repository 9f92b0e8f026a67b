"""Working points against another variable, and the background's spectrum in it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.config import Config
from heppr.errors import DataError, suggest
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.plot.catalogue import DEFAULT_LIMIT, Kind, Sheet, by_background, for_each_signal, for_each_unit, with_panels
from heppr.plot.frame import Axis, Frame
from heppr.plot.histograms import contents_axis, staggered
from heppr.plot.panel import GREY, Artists, Look, outline
from heppr.plot.series import Series, Sources, class_label, gather, mark_reference, metric_title, ratio_title, single
from heppr.plot.text import bin_width, label_of, literal, number, percent, symbol
from heppr.studies.versus.results import Versus, versus_of

_METRICS = ("signal_efficiency", "background_efficiency", "inverse_background_efficiency")
_MOST_SPECTRA = 6


_CAPTIONS = {
    "versus_efficiency": "ε_s at one threshold",
    "versus_rejection": "1/ε_b at one threshold",
    "versus_flat": "1/ε_b at a flat ε_s",
    "versus_rejection_by_background": "1/ε_b of one background at one threshold",
    "versus_flat_by_background": "1/ε_b of one background at a flat ε_s",
    "sculpting": "The background's spectrum before and after the cuts",
}


def kinds(config: Config) -> dict[str, Kind]:
    """Return its kinds of figure."""
    return {kind: Kind(caption, ratio=True) for kind, caption in _CAPTIONS.items() if config.kind != "regression"}


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw."""
    yield from for_each_signal(analysis, _against_variables)
    yield from for_each_unit(analysis, _spectra)


def _spectra(unit: Unit) -> Iterator[Sheet]:
    for variable in versus_of(unit):
        yield Sheet("sculpting", (variable,), partial(sculpting, unit, variable), with_panels(1), names_signal=True)


def _against_variables(members: list[Unit]) -> Iterator[Sheet]:
    config = members[0].config
    drawn: dict[str, dict[str, Any]] = {
        "versus_efficiency": {"metric": "signal_efficiency"},
        "versus_rejection": {},
        "versus_flat": {"flat": True},
        "versus_rejection_by_background": {},
        "versus_flat_by_background": {"flat": True},
    }
    owners: dict[str, set[str]] = {}
    for judged in members:
        for each in judged.points:
            if each.point.exists:
                owners.setdefault(each.name, set()).add(judged.discriminant.group or judged.name)
    variables = [each.name for each in config.versus]
    for kind, arguments in drawn.items():
        wanted = getattr(config.plots.options.get(kind), "working_points", None)
        apart = kind.endswith("_by_background")
        sources = by_background(members) if apart else {"": members}
        for place, point in enumerate(each for each in owners if wanted is None or each in wanted):
            # By default a working point comes with all of its figures or with none.
            optional = apart and (place + 1) * len(variables) * len(sources) > DEFAULT_LIMIT
            for variable, (name, chosen) in product(variables, sources.items()):
                draw = partial(versus, chosen, variable, point=point, **arguments)
                subjects = (variable, point, name) if apart else (variable, point)
                yield Sheet(
                    kind,
                    subjects,
                    draw,
                    with_panels(len(owners[point]) > 1),
                    optional=optional,
                    names_signal=kind != "versus_efficiency",
                )


def _versus_of(series: Series, variable: str | None) -> Versus:
    first = series.members[0]
    known = versus_of(first) if isinstance(first, Unit) else {}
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
        holders = (one for one in series if any(isinstance(each, Unit) and each.is_reference for each in one.members))
        base = next(holders, series[0])
        if base.judged and base.judged.is_reference:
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
    source: Unit, variable: str | None = None, *, ax: Axes | None = None, label: str | None = None, **options: Any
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
        if each.passing.sum() > 0:
            after, look, divergence = (
                _shape(each.passing_counts, 1.0 if even else widths),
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
