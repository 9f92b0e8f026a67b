"""Curves against an efficiency: ROC, rejection, significance improvement and precision-recall."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.drawing.frame import RATIO_TO, Axis, Ends, Frame
from heppr.drawing.panel import Artists, Look, Panel, exactly
from heppr.drawing.pen import HATCH
from heppr.drawing.series import Series, Sources, gather, metric_title, point_label, ratio_title, scan_of
from heppr.drawing.text import before_noun, label_of, typeset
from heppr.drawing.traces import Trace, first_supported, lower_limit, trace
from heppr.errors import DataError
from heppr.metrics.confusion import divide
from heppr.metrics.ensemble import ensemble_curves
from heppr.metrics.intervals import Band
from heppr.metrics.scan import CutScan
from heppr.metrics.significance import GUARD
from heppr.report.rounding import round_estimate
from heppr.results.comparison import comparison_of, ratio_between, ratio_curve
from heppr.results.performance import guard_of
from heppr.results.variation_bands import varied_band, varied_efficiencies
from heppr.results.variations import band_of
from heppr.store.processes import Process

_SIGNAL, _BACKGROUND = "signal_efficiency", "background_efficiency"
_INVERSE, _IMPROVEMENT = "inverse_background_efficiency", "significance_improvement"
_NEED_BACKGROUND = (_INVERSE, _IMPROVEMENT, _BACKGROUND)
GRID = np.linspace(0, 1, 101)[1:]


@dataclass(frozen=True)
class CurveKind:
    """The metrics on a curve's two axes, the area that its legend gives, and the scale of its y axis."""

    x: str
    y: str
    area: str | None = None
    scale: str = "linear"

    def of(self, signal: Floats, background: Floats) -> tuple[Floats, Floats]:
        """Return the point of the curve at which the classes have these efficiencies."""
        values = {
            _SIGNAL: signal,
            _BACKGROUND: background,
            "background_rejection": 1 - background,
            _INVERSE: divide(1.0, background),
            _IMPROVEMENT: divide(signal, np.sqrt(np.maximum(background, 0))),
        }
        return values[self.x], values[self.y]

    def trace_of(self, signal: Floats, background: Band) -> Trace:
        """Return the curve whose background efficiency has a band at each signal efficiency."""
        (x, y), *ends = (self.of(signal, values) for values in (background.value, background.low, background.high))
        if self.x == _SIGNAL:
            return Trace(x, Band(y, *np.sort([ends[0][1], ends[1][1]], axis=0)))
        known = ~np.isnan(x)
        high, low = (np.interp(x, np.maximum.accumulate(end[known]), y[known]) if known.any() else y for end, _ in ends)
        return Trace(x, Band(y, low, high))


_ROC = CurveKind(_BACKGROUND, _SIGNAL, "auc")
_TMVA_ROC = CurveKind(_SIGNAL, "background_rejection", "auc")
_PRECISION_RECALL = CurveKind(_SIGNAL, "purity", "average_precision")
REJECTION = CurveKind(_SIGNAL, _INVERSE, scale="log")
_MISTAG = CurveKind(_SIGNAL, _BACKGROUND, scale="log")
_MOST_DASHES = 4


def supported_grid(series: Series, min_entries: float | None) -> Floats:
    """Return the grid of signal efficiencies, with NaN where a typical member has too little background."""
    scans = [scan_of(member) for member in series.members]
    starts = [np.append(scan.signal.reached, np.inf)[first_supported(scan, min_entries)] for scan in scans]
    return np.where(np.median(starts) <= GRID, GRID, np.nan)


def _least_entries(frame: Frame, kind: CurveKind, series: Series) -> float | None:
    """Return the background entries at which a curve stops. The significance improvement stops where its table does."""
    if kind.y != _IMPROVEMENT or frame.options.min_entries:
        return frame.options.min_entries
    return guard_of(series.first_unit) if series.first_unit else GUARD


def _draw_trace(panel: Panel, name: str, curve: Trace, look: Look, **style: Any) -> Line2D:
    if curve.sparse:
        return panel.points(name, curve.x, curve.y, look)
    if curve.ends:
        style |= {"marker": look.marker, "markevery": list(curve.ends)}
    return panel.curve(name, curve.x, curve.y, look, **style)


def _draw_group(frame: Frame, kind: CurveKind, series: Series) -> Line2D:
    members = [member for member in series.members if isinstance(member, Unit)]
    if kind.y == "purity":
        for position, member in enumerate(members):
            curve = trace(member.scan, kind.x, kind.y, frame.options.min_entries)
            thin = 0.5 * rcParams["lines.linewidth"]
            curve = replace(curve, y=exactly(curve.y.value))
            line = _draw_trace(frame.main, f"{series.name} {position + 1}", curve, series.look, linewidth=thin)
        return line
    inverse = ensemble_curves([unit.scan for unit in members], GRID).inverse_background_efficiency
    grid = supported_grid(series, _least_entries(frame, kind, series)) if kind.y in _NEED_BACKGROUND else GRID
    # The high end of 1/ε_b is the low end of ε_b.
    efficiency = Band(inverse.value, inverse.high, inverse.low).map(partial(divide, 1.0)).only(~np.isnan(grid))
    return _draw_trace(frame.main, series.name, kind.trace_of(grid, efficiency), series.look)


def _mark_points(frame: Frame, kind: CurveKind, series: Series) -> None:
    """Mark the working points that the options name. A group's is the median of its members'."""
    for place, name in enumerate(frame.options.working_points or ()):
        points = [named for member in series.each_member for named in member.points([name])]
        if points:
            x, y = (np.median([[getattr(point, metric)] for point in points], axis=0) for metric in (kind.x, kind.y))
            marker = Look.at(place).marker
            hollow: dict[str, Any] = {"markerfacecolor": "white", "markersize": 1.3 * rcParams["lines.markersize"]}
            frame.main.points(f"{series.name} {name}", x, exactly(y), replace(series.look, marker=marker), **hollow)
            frame.explain(point_label(name, series), marker=marker, **hollow)


def draw_series(frame: Frame, kind: CurveKind, series: Series) -> Line2D:
    """Draw one curve with its bands and marked points."""
    if not series.scan.has_background:
        raise DataError("This curve needs a background, and the job has none.")
    _mark_points(frame, kind, series)
    if len(series.members) > 1:
        return _draw_group(frame, kind, series)
    least = _least_entries(frame, kind, series)
    curve = trace(series.scan, kind.x, kind.y, least)
    if not curve.sparse and (limit := lower_limit(series.scan, kind.y)):
        frame.main.limits(series.name, *limit, series.look)
    if series.unit and series.unit.config.variations and kind.y != "purity" and frame.options.bands:
        grid = supported_grid(series, least) if kind.y in _NEED_BACKGROUND else GRID
        name, color = f"{series.name} systematic", series.look.color
        if curve.sparse:
            band = _draw_varied_cuts(frame.main, name, kind, series.unit, curve, color)
        else:
            varied = kind.trace_of(grid, band_of(series.unit, GRID).only(~np.isnan(grid)))
            band = frame.main.band(name, varied.x, varied.y, color, hatch=HATCH)
            if band:
                frame.explain_band("Stat. uncertainty")
        if band:
            frame.explain_band("Syst. uncertainty", hatch=HATCH)
    return _draw_trace(frame.main, series.name, curve, series.look)


def _draw_varied_cuts(panel: Panel, name: str, kind: CurveKind, unit: Unit, curve: Trace, color: Any) -> Artist | None:
    """Draw a hatched box at each cut of a discrete score, with what the variations do to it at its threshold."""
    cuts = curve.cuts[(curve.cuts > 0) & (curve.cuts <= unit.scan.bins.real)]
    x, values = kind.of(*(varied_efficiencies(unit, side, cuts) for side in (unit.signal, unit.background)))
    known = np.isfinite(values).all(axis=0)
    band = varied_band(unit, values[:, known])
    sides = (x[0, known, None] + np.array([-0.012, 0.012, np.nan])).ravel()
    boxes = band.map(lambda values: np.outer(values, [1, 1, np.nan]).ravel())
    return panel.band(name, sides, boxes, color, hatch=HATCH)


def _legend_label(kind: CurveKind, series: Series) -> str:
    if len(series.members) > 1:
        return f"{series.label} ({len(series.members)} trainings)" if kind.y == "purity" else series.median_label
    if kind.area is None:
        return series.label
    estimate = series.scan.estimate(kind.area)
    area = f"{'AUC' if kind.area == 'auc' else 'AP'} {typeset(round_estimate(estimate))}"
    area += "" if -1e-9 <= estimate.value <= 1 + 1e-9 else ", outside [0, 1]"
    return f"{series.label} ({area})" if series.label else area


def _spans(scan: CutScan) -> list[tuple[float, float]]:
    return [(side.efficiency.min(), side.efficiency.max()) for side in (scan.signal, scan.background)]


def finish_curves(frame: Frame, kind: CurveKind, series: list[Series]) -> Artists:
    """Add the line of a random classifier, which counts as a remark, and set up the axes."""
    if frame.has_remarks and "Random classifier" not in frame.keys:
        grid = np.union1d(np.geomspace(1e-7, 1, 60), GRID)
        if kind.y == "purity":
            x, y = grid, np.full(len(grid), series[0].scan.purity[-1])
        else:
            x, y = kind.of(grid, grid)
        # 1/ε_b of a random classifier rises without limit, and would leave no corner free for the legend.
        top = 10 ** frame.main.extent("y")[0].max(initial=1) if frame.ax.get_yscale() == "log" else None
        if kind.y == _INVERSE:
            y = np.where(y <= (top or frame.main.extent("y")[0].max(initial=10)), y, np.nan)
        frame.keys = {"Random classifier": frame.main.guide("random", x, y)} | frame.keys
    # Signed weights can take an efficiency outside [0, 1], and that must be seen.
    spans = np.array([_spans(one.scan) for one in reversed(series)])
    low, high = spans.min(axis=(0, 2)), spans.max(axis=(0, 2))
    signal_ends, background_ends = (
        (0 if least > -0.02 else None, 1 if most < 1.02 else None) for least, most in zip(low, high, strict=True)
    )
    has_markers = any(line.get_marker() != "None" for line in frame.ax.lines)
    signal_top = 1 if kind.x == _SIGNAL and not has_markers else 1.03
    ends = {
        _SIGNAL: (signal_ends[0], signal_top if signal_ends[1] else None),
        _BACKGROUND: background_ends,
        "background_rejection": (0, 1.03) if None not in background_ends else (None, None),
        _INVERSE: (1 if background_ends[1] else None, None),
    }
    x_axis = Axis(metric_title(kind.x, series), ends[kind.x])
    y_ends: Ends = ends.get(kind.y, (signal_ends[0], None))
    if kind.y == _INVERSE and frame.main.extent("y")[0].max(initial=0) < (1 if frame.ax.get_yscale() == "log" else 10):
        y_ends = (0.9 if y_ends[0] else None, 11)
    is_share = kind.y not in (_INVERSE, _IMPROVEMENT)
    return frame.finish(x_axis, Axis(metric_title(kind.y, series), y_ends, kind.scale, is_share))


def _draw_curves(kind: CurveKind, frame: Frame, series: list[Series]) -> Artists:
    for one in series:
        frame.enter(draw_series(frame, kind, one), _legend_label(kind, one))
    return finish_curves(frame, kind, series)


def roc(
    sources: Sources,
    *,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    color: Any = None,
    linestyle: Any = None,
    **options: Any,
) -> Artists:
    """Draw ε_s against ε_b, with the AUC in the legend.

    Parameters
    ----------
    sources
        A `CutScan` or ``results.discriminant(name)``, a list of them, or a dict of them by label.
    ax
        Where to draw. Default: pyplot's current axes. Calls on the same axes add up.
    label, color, linestyle
        Default: as in the configuration. A list of sources takes a list of labels, and one colour or a list.
    **options
        Those of a figure under ``plots.options``, such as ``x_range``, ``y_scale``, ``legend`` and ``note``,
        and matplotlib's properties of a line, such as ``lw`` and ``alpha``.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from heppr import CutScan
    >>> scan = CutScan.from_arrays(signal=[0.9, 0.8, 0.3], background=[0.7, 0.2, 0.1, 0.1])
    >>> artists = roc(scan, ax=Figure().subplots(), label="GNN")
    >>> artists.lines["GNN"].get_label()
    'GNN (AUC 0.92)'
    """
    frame = Frame.on(ax, options, without=["min_entries"])
    return _draw_curves(_ROC, frame, gather(frame, sources, label, color, linestyle))


def background_rejection(
    sources: Sources,
    *,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    color: Any = None,
    linestyle: Any = None,
    **options: Any,
) -> Artists:
    """Draw 1 − ε_b against ε_s, as TMVA does. The arguments are those of `roc`."""
    frame = Frame.on(ax, options, without=["min_entries"])
    return _draw_curves(_TMVA_ROC, frame, gather(frame, sources, label, color, linestyle))


def significance_improvement(
    sources: Sources,
    *,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    color: Any = None,
    linestyle: Any = None,
    **options: Any,
) -> Artists:
    """Draw ε_s/√ε_b against ε_s. The arguments are those of `roc`."""
    frame = Frame.on(ax, options)
    return _draw_curves(CurveKind(_SIGNAL, _IMPROVEMENT), frame, gather(frame, sources, label, color, linestyle))


def precision_recall(
    sources: Sources,
    *,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    color: Any = None,
    linestyle: Any = None,
    **options: Any,
) -> Artists:
    """Draw purity against ε_s, with the average precision in the legend. The arguments are those of `roc`."""
    frame = Frame.on(ax, options)
    return _draw_curves(_PRECISION_RECALL, frame, gather(frame, sources, label, color, linestyle))


def _draw_ratio_to_reference(panel: Panel, series: Series, min_entries: float | None) -> None:
    if series.unit and series.unit.reference and (found := ratio_curve(series.unit, GRID, min_entries)):
        _draw_ratio(panel, series, series.unit.reference.scan, *found)


def _draw_ratio(panel: Panel, series: Series, reference: CutScan, x: Floats, ratio: Band) -> None:
    if series.scan.is_discrete or reference.is_discrete:
        panel.points(series.name, x, ratio, series.look)
    elif np.isfinite(ratio.value).sum() > 1:
        panel.curve(series.name, x, ratio, series.look)


def _add_ratio_panel(frame: Frame, series: list[Series], reference: Any) -> None:
    """Add a panel of ratios to one of the series, which is given by its name or as its source."""
    is_name = isinstance(reference, str)
    base = next((one for one in series if (one.name == reference if is_name else one.members[0] is reference)), None)
    if base is None or len(base.members) > 1:
        names = ", ".join(repr(one.name) for one in series if len(one.members) == 1)
        raise DataError(f"reference is the name or the source of one single curve of this call: {names}.")
    panel, least = frame.add_ratios([RATIO_TO + (base.label or "reference")])[0], frame.options.min_entries
    for one in series:
        if one is not base and len(one.members) == 1:
            paired = one.unit and base.unit and ratio_between(one.unit, base.unit, GRID, least)
            _draw_ratio(panel, one, base.scan, *(paired or _plain_ratio(one.scan, base.scan)))


def _plain_ratio(scan: CutScan, reference: CutScan) -> tuple[Floats, Band]:
    """Return the ratio of 1/ε_b where both have a cut and enough background. Without the pairs, it has no interval."""
    steps = [one.signal.efficiency[one.signal.steps + 1] for one in (scan, reference)]
    places = np.union1d(GRID, np.concatenate(steps))
    own, other = (ensemble_curves([one], places) for one in (scan, reference))
    ratio = divide(own.inverse_background_efficiency.value, other.inverse_background_efficiency.value)
    return places, exactly(np.where(own.low_statistics | other.low_statistics, np.nan, ratio))


def rejection(
    sources: Sources,
    *,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    color: Any = None,
    linestyle: Any = None,
    reference: str | CutScan | Unit | None = None,
    **options: Any,
) -> Artists:
    """Draw 1/ε_b against ε_s. With a `reference`, a panel below has the ratios to it.

    The other arguments are those of `roc`.

    Parameters
    ----------
    reference
        One of the sources, or its name. Default: that of their job. The ratios have paired bands if the sources are of
        one job with a reference. A `CutScan` does not know which entries it shares, so its ratio has no band.
    """
    frame = Frame.on(ax, options)
    series = gather(frame, sources, label, color, linestyle)
    if reference is not None:
        _add_ratio_panel(frame, series, reference)
    elif compared := [one.unit for one in series if one.unit and comparison_of(one.unit)]:
        panel = frame.add_ratios([ratio_title(compared[0])])[0]
        for one in series:
            _draw_ratio_to_reference(panel, one, frame.options.min_entries)
    return _draw_curves(REJECTION, frame, series)


def _draw_backgrounds(
    frame: Frame, kind: CurveKind, series: list[Series], backgrounds: list[Process], panels: Sequence[Panel] = ()
) -> None:
    """Draw a curve for each discriminant, told by its colour, and each background, told by its dashes."""
    for one in series:
        frame.enter_style(_legend_label(kind, one), color=one.look.color)
    for place, process in enumerate(backgrounds):
        look = Look.at(place)
        marker = look.marker if any(one.scan.is_discrete for one in series) else None
        frame.enter_style(label_of(process), color="black", linestyle=look.linestyle, marker=marker)
        for one in series:
            members = tuple(
                member.by_background.get(process.name, member) for member in one.members if isinstance(member, Unit)
            )
            own = Series(f"{one.name} {process.name}", "", replace(look, color=one.look.color), members)
            draw_series(frame, kind, own)
            if panels:
                _draw_ratio_to_reference(panels[place], own, frame.options.min_entries)


def mistag(
    sources: Sources,
    *,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    color: Any = None,
    linestyle: Any = None,
    **options: Any,
) -> Artists:
    """Draw ε_b against ε_s on a logarithmic axis, as CMS does. Two to four backgrounds each have their own dashes.

    The arguments are those of `roc`.
    """
    frame = Frame.on(ax, options)
    series = gather(frame, sources, label, color, linestyle)
    shared = {tuple(getattr(member, "by_background", ())) for one in series for member in one.members}
    names, first = shared.pop(), series[0].first_unit
    if shared or not first or not 1 < len(names) <= _MOST_DASHES:
        return _draw_curves(_MISTAG, frame, series)
    _draw_backgrounds(frame, _MISTAG, series, [process for process in first.background if process.name in names])
    return finish_curves(frame, _MISTAG, series)


def comparison(
    sources: Sources,
    *,
    ax: Axes | None = None,
    label: str | Sequence[str] | None = None,
    color: Any = None,
    linestyle: Any = None,
    **options: Any,
) -> Artists:
    """Draw 1/ε_b of each background, with a panel of ratios to the `reference` for each, as flavour taggers do.

    Colours tell the discriminants apart, and dashes the backgrounds. The arguments are those of `roc`.
    """
    frame = Frame.on(ax, options)
    series = gather(frame, sources, label, color, linestyle)
    judged = [member for one in series for member in one.members if isinstance(member, Unit)]
    compared = [unit for unit in judged if comparison_of(unit)]
    if not compared or len(judged) < sum(len(one.members) for one in series):
        raise DataError("A comparison is drawn of the discriminants of a configuration with a reference.")
    backgrounds = [process for process in compared[0].background if compared[0].has_weight(process)]
    # Panels are kept by title, so trailing spaces tell apart two backgrounds of one label.
    titles = [f"{before_noun(label_of(process))} ratio" + " " * place for place, process in enumerate(backgrounds)]
    panels = frame.add_ratios(titles, caption=ratio_title(compared[0]))
    _draw_backgrounds(frame, REJECTION, series, backgrounds, panels)
    x = Axis(metric_title(_SIGNAL, series), (_start_of_comparison(frame.main, judged), 1))
    return frame.finish(x, Axis(metric_title(_INVERSE, series), (1, None), "log"))


def _start_of_comparison(panel: Panel, units: list[Unit]) -> float:
    """Return the round ε_s from which half of the curves have entries. No working point or marker lies before it."""
    starts = []
    marked = [named.signal_efficiency for unit in units for named in unit.points if named.exists]
    for line in panel.artists.lines.values():
        x, y = line.get_xydata().T
        if line.axes is panel.ax and len(drawn := x[np.isfinite(x + y)]):
            starts.append(drawn.min())
            if line.get_marker() != "None":
                marked.append(drawn.min())
    start = min([np.median(starts or [0]), *(place - 0.02 for place in marked)])
    return float(np.clip(np.floor(10 * start) / 10, 0, 0.9))
