"""Working points against another variable, and the background's spectrum in it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.unit import Unit
from heppr.binning.counts import Counts
from heppr.columns import Floats
from heppr.drawing.catalogue import (
    CLASSIFICATION,
    IF_ROOM,
    Kind,
    Sheet,
    by_background,
    kinds_for,
    points_wanted,
    with_panels,
)
from heppr.drawing.frame import RATIO_TO, Axis, Frame
from heppr.drawing.histograms import contents_axis
from heppr.drawing.panel import Artists, Look
from heppr.drawing.pen import GREY
from heppr.drawing.profiles import ProfileLine, band_over, draw_profiles, note_outside, variable_axis
from heppr.drawing.series import (
    Series,
    Source,
    Sources,
    class_label,
    gather,
    metric_title,
    point_label,
    ratio_title,
    single,
    symbol_in,
)
from heppr.drawing.text import label_of, number, per_bin, typeset, unit_of
from heppr.errors import DataError, require_known, suggest
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.shapes import P_VALUE_FLOOR
from heppr.report.rounding import round_estimate, round_p_value
from heppr.results.profiles import profile_of
from heppr.studies.versus.results import Versus, VersusPoint, versus_of
from heppr.studies.versus.slices import ROLE_OF

_SIGNAL, _INVERSE = "signal_efficiency", "inverse_background_efficiency"
_MOST_SPECTRA = 6
_SHORT_LABEL = 8


kinds = kinds_for(
    CLASSIFICATION,
    turn_on=Kind("Turn-on curves"),
    versus_efficiency=Kind("Signal efficiency at one threshold", ratio=True),
    versus_rejection=Kind("Background rejection 1/ε_b at one threshold", ratio=True),
    versus_flat=Kind("Rejection 1/ε_b or efficiency, with the other flat", ratio=True),
    versus_rejection_by_background=Kind("Rejection 1/ε_b of one background at one threshold", ratio=True, rank=IF_ROOM),
    versus_flat_by_background=Kind(
        "Rejection 1/ε_b or efficiency for one background, with the other flat", ratio=True, rank=IF_ROOM
    ),
    sculpting=Kind("Sculpting of the background's spectrum by the cuts", ratio=True),
)


def unit_sheets(unit: Unit) -> Iterator[Sheet]:
    """Yield the background's spectra in each variable."""
    for variable in versus_of(unit):
        draw = partial(sculpting, unit, variable)
        yield Sheet("sculpting", (variable,), draw, with_panels(1), optional=_is_one_of_many(unit), names_signal=True)


def _is_one_of_many(unit: Unit) -> bool:
    """Without `against`, no pair of classes matters more than the others, of which there are many."""
    return len(unit.config.classes) > 2 and not unit.config.against


def signal_sheets(members: list[Unit]) -> Iterator[Sheet]:
    """Yield the figures that show all scores of a signal together."""
    config, pair = members[0].config, _pair_text(members[0])
    drawn: dict[str, dict[str, Any]] = {
        "versus_efficiency": {"metric": "signal_efficiency"},
        "versus_rejection": {},
        "versus_flat": {"flat": True},
        "versus_rejection_by_background": {},
        "versus_flat_by_background": {"flat": True},
    }
    scores_with: dict[str, set[str]] = {}
    for unit in members:
        for named in unit.points:
            if named.exists:
                scores_with.setdefault(named.name, set()).add(unit.discriminant.group or unit.name)

    def wanted_points(kind: str) -> list[str]:
        wanted = points_wanted(config, kind)
        return [point for point in scores_with if wanted is None or point in wanted]

    for variable, point in product(versus_of(members[0], signal_only=True), wanted_points("turn_on")):
        yield Sheet("turn_on", (variable, point), partial(turn_on, members, variable, point=point))
    for kind, arguments in drawn.items():
        names_background = kind.endswith("_by_background")
        sources = by_background(members) if names_background else {"": members}
        for point, variable, (name, chosen) in product(wanted_points(kind), versus_of(members[0]), sources.items()):
            yield Sheet(
                kind,
                (variable, point, name) if names_background else (variable, point),
                partial(versus, chosen, variable, point=point, **arguments),
                with_panels(len(scores_with[point]) > 1),
                optional=_is_one_of_many(members[0]),
                note=pair,
                names_signal=kind != "versus_efficiency" and not pair,
            )


def _versus_of(source: Source, variable: str | None, *, signal_only: bool = False) -> Versus:
    """Return the result for a variable, which needs no name if it is the only one."""
    known = versus_of(source, signal_only=signal_only) if isinstance(source, Unit) else {}
    if variable is None and len(known) == 1:
        return next(iter(known.values()))
    if variable is None or variable not in known:
        what = "a signal_only variable" if signal_only else "a variable"
        raise DataError(
            f"Name {what} under versus in the discriminant's configuration.{suggest(variable or '', known)}"
        )
    return known[variable]


def _checked_point(point: str | None, names: Sequence[str]) -> str:
    """Return the working point that was asked for, or else the first."""
    point = point or next(iter(names), "")
    require_known(point, dict.fromkeys(names), "working point")
    return point


def _pair_text(unit: Unit) -> str:
    """Name the two classes of a pair. Empty for a discriminant."""
    if not unit.score.background:
        return ""
    return f"{label_of(unit.signal[0])} against {label_of(unit.background[0])}"


def _points_of(series: Series, variable: str | None, point: str) -> list[VersusPoint]:
    return [found for member in series.members for found in _versus_of(member, variable).points if found.name == point]


def _line(series: Series, points: list[VersusPoint], metric: str, *, flat: bool, paired: bool) -> ProfileLine:
    """Return a metric in each bin: of a group, the median and the central 68% of its members."""
    profiles = [(point.flat if flat else point.fixed).by_metric[metric] for point in points]
    if len(profiles) > 1:
        quantiles = Band(*np.quantile([profile.value for profile in profiles], (0.5, 0.16, 0.84), axis=0))
        return ProfileLine(series.name, series.median_label, series.look, profile_of(profiles[0].bins, quantiles, None))
    profile = profiles[0] if paired else replace(profiles[0], ratio=None)
    return ProfileLine(series.name, series.label, series.look, profile)


def _threshold_text(point: VersusPoint, series: Series, *, flat: bool) -> str:
    """Say how the bins get their thresholds."""
    if not flat:
        return "one threshold"
    unit = series.first_unit
    backgrounds = (unit.whole or unit).background if unit else ()
    whose = [label_of(process) for process in backgrounds if process.name == point.held_background]
    if not whose and unit and unit.whole and point.held == "background_efficiency":
        whose = ["all backgrounds"]
    held = symbol_in(unit.config if unit else None, point.held)
    return " ".join([f"flat {held}", *(f"of {name}" for name in whose), "in each bin"])


def versus(
    sources: Sources,
    variable: str | None = None,
    *,
    point: str | None = None,
    metric: str | None = None,
    flat: bool = False,
    ax: Axes | None = None,
    **options: Any,
) -> Artists:
    """Draw a metric of one working point in bins of a variable.

    A panel below has the paired ratios to the `reference`. Without one they are to the first discriminant: each then
    keeps its own interval, and that of the denominator is the band around one.

    Parameters
    ----------
    sources
        ``results.discriminant(name)``, or a list of them.
    variable, point
        The names of a ``versus`` variable and of a working point. Default: the only variable, and the first point.
    metric
        ``signal_efficiency``, ``background_efficiency`` or ``inverse_background_efficiency``. Default: the last, or
        the first if the background's efficiency is flat.
    flat
        Give each bin the threshold that keeps the efficiency which defines the point, in place of its one threshold.
    """
    if metric is not None and metric not in ROLE_OF:
        raise DataError(f"{metric!r} is not drawn against a variable.{suggest(str(metric), ROLE_OF)}")
    frame = Frame.on(ax, options)
    series = gather(frame, sources, None)
    names = [found.name for one in series for found in _versus_of(one.members[0], variable).points]
    point = _checked_point(point, names)
    points = {one.name: own for one in series if (own := _points_of(one, variable, point))}
    series = [one for one in series if one.name in points]
    first = points[series[0].name][0]
    held = first.held if flat and first.is_own else None
    # Against one background, its own rejection is of interest unless it is the flat one.
    is_one_background = bool(series[0].first_unit and series[0].first_unit.whole) and not held
    metric = metric or (_SIGNAL if flat and first.held != _SIGNAL and not is_one_background else _INVERSE)
    is_held = held is not None and (held == _SIGNAL) == (metric == _SIGNAL)
    base = _base_of(series, variable, point)
    lines = {one.name: _line(one, points[one.name], metric, flat=flat, paired=_is_paired(one, base)) for one in series}
    divisor = lines.get(base.name) or _line(base, _points_of(base, variable, point), metric, flat=flat, paired=False)
    title = ratio_title(base.unit) if base.unit and base.unit.is_reference else RATIO_TO + base.label
    has_ratios = len(lines) > 1 and not is_held
    x_axis = draw_profiles(frame, list(lines.values()), ratio_to=title if has_ratios else "", base=divisor)
    named = point_label(point, series[0])
    frame.subjects[-1] = f"{named}, flat" if flat else named
    words = f"{named}, {_threshold_text(first, series[0], flat=flat)}"
    frame.note(f"Working point {words}", bare=words if flat else named)
    note_outside(frame, [line.profile.bins for line in lines.values()])
    values = np.concatenate([line.profile.value for line in lines.values()])
    values = values[np.isfinite(values) & (values > 0)]
    scale = "log" if len(values) and metric != "signal_efficiency" and values.max() > 20 * values.min() else "linear"
    return frame.finish(x_axis, Axis(metric_title(metric, series), scale=scale))


def _base_of(series: list[Series], variable: str | None, point: str) -> Series:
    """Return what the ratios are to: as in the table the reference alone, also in a group, or else the first."""
    for one in series:
        for member in one.members:
            if isinstance(member, Unit) and member.is_reference:
                if one.unit:
                    return one
                alone = Series(f"{one.name}: {member.name}", label_of(member.discriminant), one.look, (member,))
                if _points_of(alone, variable, point):
                    return alone
    return series[0]


def _is_paired(series: Series, base: Series) -> bool:
    """Whether the base is the very unit that a series was compared with."""
    reference, other = series.unit and series.unit.reference, base.unit
    return bool(reference and other) and all(
        getattr(reference, name) == getattr(other, name) for name in ("analysis", "score", "signal", "background")
    )


def turn_on(
    sources: Sources,
    variable: str | None = None,
    *,
    point: str | None = None,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    **options: Any,
) -> Artists:
    """Draw the ε_s of one working point in bins of a ``signal_only`` variable. The arguments are as for `versus`."""
    frame = Frame.on(ax, options)
    series = gather(frame, sources, label, groups=False)
    curves = [(one, curve) for one in series for curve in _versus_of(one.members[0], variable, signal_only=True).points]
    point = _checked_point(point, [curve.name for _, curve in curves])
    lines = [_turn_on_line(one, curve) for one, curve in curves if curve.name == point]
    x_axis = draw_profiles(frame, lines)
    for level in (0.5, 0.95):
        frame.main.guide(f"{level:.0%}", lines[0].profile.bins.edges[[0, -1]], [level, level])
    frame.subjects[-1] = named = point_label(point, series[0])
    frame.note(f"Working point {named}", bare=named)
    note_outside(frame, [line.profile.bins for line in lines])
    bottom = None if frame.main.extent("y")[0].min(initial=0) < 0 else 0
    return frame.finish(x_axis, Axis(metric_title(_SIGNAL, series), (bottom, None), is_share=True))


def _turn_on_line(series: Series, curve: VersusPoint) -> ProfileLine:
    label, half, profile = series.label, curve.turn_on.half, curve.fixed.signal_efficiency
    if np.isfinite(half.value):
        # On one line, a long label would fit beside the rise only in smaller letters.
        gap = "\n" if len(label) > _SHORT_LABEL else " "
        label = f"{label}:{gap}50% at {typeset(round_estimate(half))} {unit_of(label_of(profile.bins))}".rstrip()
    return ProfileLine(series.name, label, series.look, profile)


def _shape(counts: Counts, widths: Floats | float) -> Band:
    value, sigma = (divide(sums / widths, counts.weights.sum()) for sums in (counts.weights, np.sqrt(counts.squares)))
    return Band(value, value - sigma, value + sigma)


def sculpting(
    source: Unit, variable: str | None = None, *, ax: Axes | None = None, label: str | None = None, **options: Any
) -> Artists:
    """Draw the background's spectrum before and after each working point, each normalised to one.

    The legend gives the Jensen-Shannon divergence of passing and failing background, and the p-value of equal spectra.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    found, names = _versus_of(source, variable), frame.options.working_points
    widths = np.diff(found.edges)
    even = np.ptp(widths) < 0.01 * widths.mean()
    remarks, background = frame.has_remarks, class_label(series, "background")
    uncut = "Before any cut" if remarks else background
    panel, before = frame.add_ratios(["After / before"])[0], _shape(found.spectrum, 1.0 if even else widths)
    frame.enter(frame.main.steps("before", found.edges, before, Look(GREY), filled=True), uncut)
    heights = [before.value]
    points = (
        [candidate for candidate in found.points if candidate.name in names]
        if names is not None
        else found.points[:_MOST_SPECTRA]
    )
    for position, point in enumerate(points):
        if point.passing.sum() > 0:
            after, look = _shape(point.passing_counts, 1.0 if even else widths), Look.at(position)
            words = point_label(point.name, series) + (_sculpting_text(point) if remarks else "")
            frame.enter(frame.main.steps(point.name, found.edges, after, look), words)
            panel.steps(point.name, found.edges, band_over(after, before.value), look)
            heights.append(after.value)
    score = series.label if source.is_discriminant else label or label_of(source.discriminant)
    frame.note(f"{background} after cuts on {score}" if score else f"{background} after cuts", bare=score)
    note_outside(frame, [found.background_bins])
    title = per_bin("Fraction of entries", found.edges, label_of(found.variable))
    contents = contents_axis(frame, title, [np.nan_to_num(height) for height in heights])
    return frame.finish(variable_axis(frame, [found.background_bins]), contents)


def _sculpting_text(point: VersusPoint) -> str:
    divergence = point.jensen_shannon
    p_value = round_p_value(divergence.p_value, P_VALUE_FLOOR)
    test = f", $p$ {p_value.relation or '='} {replace(p_value, relation='').text()}"
    return f": JSD {number(divergence.value, 3)}" + (test if np.isfinite(divergence.p_value) else "")
