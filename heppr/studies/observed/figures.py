"""The data over the stacked prediction, with their ratio."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from heppr.analysis.analysis import Analysis
from heppr.columns import Floats
from heppr.config import Variable
from heppr.drawing.catalogue import CLASSIFICATION, Kind, Sheet, kinds_for, with_panels
from heppr.drawing.drawn_bins import DrawnBins
from heppr.drawing.frame import Frame
from heppr.drawing.histograms import finish_histogram
from heppr.drawing.panel import Artists, Look, Panel, exactly, outline
from heppr.drawing.series import process_look, score_title
from heppr.drawing.stacks import BLIND_COLOR, draw_data, draw_signal, draw_stack, limit_ratios
from heppr.drawing.text import label_of, number, typeset
from heppr.errors import DataError, require_known
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.report.rounding import round_p_value
from heppr.results.observed import predicting
from heppr.store.processes import Process
from heppr.studies.observed.distributions import stacked
from heppr.studies.observed.results import WHOLE, Distribution, agreement_of
from heppr.studies.observed.tables import P_VALUE_FLOOR, data_text, factor_text

_MOST_SIGNALS = 6
_STATISTICAL = "#14284b"
_EXCESS = "#bd1f01"
_NAMED_SHARE = 0.18


kinds = kinds_for(
    CLASSIFICATION,
    agreement=Kind("Data against simulation", ratio=True, points=False, shows_data=True),
    agreement_log=Kind("Data against simulation, on a log axis", ratio=True, points=False, shows_data=True),
)


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw. By default a variable has only the linear one."""
    for name, found in agreement_of(analysis).items():
        if found.expected.value.any() or np.nansum(found.observed) or found.test.excess:
            draw, is_variable = partial(agreement, analysis, name), isinstance(found.compared.subject, Variable)
            yield Sheet("agreement", (name,), draw, with_panels(1))
            yield Sheet("agreement_log", (name,), partial(draw, y_scale="log"), with_panels(1), optional=is_variable)


def agreement(source: Analysis, name: str | None = None, *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the visible data over the stacked prediction, with the signals, the ratio and the χ².

    On a linear axis a signal that would not be seen is multiplied by a power of ten, which the legend gives. In a
    control region it is not.

    Parameters
    ----------
    source
        ``results.region(name)``, or ``results.analysis``, of a configuration with ``observed``.
    name
        A discriminant, class or variable. Default: the first.
    ax, **options
        As for `roc`.
    """
    known = agreement_of(source) if isinstance(source, Analysis) else {}
    if not known:
        raise DataError("This figure is drawn of results.region(name) of a configuration with observed data.")
    name = next(iter(known)) if name is None else name
    require_known(name, known, "score or variable")
    found, frame = known[name], Frame.on(ax, options)
    bins = DrawnBins.between(found.edges, found.compared.binning.scale)
    factor = np.ones(len(bins.widths)) if bins.even else 1 / bins.widths
    ratio = frame.add_ratios(["Data / sim."])[0]

    # Where nothing is expected and nothing seen, a point would only clutter the axis.
    counts = found.data.only(~found.blind & ((found.observed != 0) | (found.expected.value > 0)))
    per_expected = divide(1.0, np.where(found.expected.value > 0, found.expected.value, np.nan))
    if not np.isnan(counts.value).all():
        bars = None if bins.even else bins.edges
        draw_data(frame, source.config, bins.centres, counts.times(factor), counts.times(per_expected), bars)
    layers = [(process, found.processes[process.name].value * factor) for process in _smallest_first(source)]
    draw_stack(frame, source, found.edges, layers)
    signals = _draw_signals(frame, source, found, factor)
    for panel, scale in ((frame.main, factor), (ratio, per_expected)):
        _draw_bands(frame, panel, found, scale)
    _mark_blind(frame, found, bins)
    if (unpredicted := (found.observed > 0) & ~(found.expected.value > 0)).any():
        ratio.artists.lines["unpredicted"] = ratio.arrowheads(bins.centres[unpredicted], is_up=True, color="black")
    _mark_excess(frame, ratio, found, bins)
    _write_notes(frame, source, found)

    limit_ratios(frame, _ratio_reach(found, counts, per_expected))
    heights = [found.expected.value * factor, np.nan_to_num(found.observed) * factor, *signals]
    return finish_histogram(frame, bins, _title(found), "Events", heights)


def _title(found: Distribution) -> str:
    subject = found.compared.subject
    return label_of(subject) if isinstance(subject, Variable) else score_title(subject)


def _smallest_first(analysis: Analysis) -> list[Process]:
    """Return the order of the stack, in which a log axis shows the smallest too. All figures of a region share it."""
    store, processes = analysis.store, predicting(analysis.job.processes)
    rising = sorted(processes, key=lambda process: store.after_cuts(process.samples, analysis.region).expected.value)
    # A stacked signal lies on top.
    return [*rising, *stacked(analysis.config, analysis.job.processes)[len(processes) :]]


def _spread(signals: Sequence[Process]) -> list[Process]:
    """Return as many as can be told apart, evenly through a scan."""
    ordered = sorted(signals, key=lambda signal: signal.parameter or 0)
    return [ordered[round(at)] for at in np.linspace(0, len(ordered) - 1, min(len(ordered), _MOST_SIGNALS))]


def _draw_signals(frame: Frame, analysis: Analysis, found: Distribution, factor: Floats) -> list[Floats]:
    """Draw each signal over the stack, and return heights that the axis must reach down to."""
    stack = stacked(analysis.config, analysis.job.processes)
    signals = [
        process
        for process in found.compared.signal
        if process not in stack and found.processes[process.name].value.max() > 0
    ]
    if len(signals) > _MOST_SIGNALS:
        frame.note(f"{_MOST_SIGNALS} of {len(signals)} signals", always=True)
    peaks, top = [], 0.0 if analysis.is_control else (found.expected.value * factor).max()
    for position, signal in enumerate(_spread(signals)):
        heights = exactly(found.processes[signal.name].value * factor)
        look = Look(process_look(signal, analysis).color, Look.at(position).linestyle)
        drawn = draw_signal(frame, signal.name, label_of(signal), found.edges, heights, look, top)
        # A signal's far tail must not stretch a log axis.
        peaks.append(drawn.max(keepdims=True) / 3)
    return [] if analysis.is_control else peaks


def _draw_bands(frame: Frame, panel: Panel, found: Distribution, factor: Floats) -> None:
    statistical = panel.band("prediction", *outline(found.edges, found.statistical.times(factor)), _STATISTICAL)
    total = None
    if (found.expected.high > found.statistical.high).any() or (found.expected.low < found.statistical.low).any():
        total = panel.hatched("prediction systematic", found.edges, found.expected.times(factor))
    if panel is frame.main:
        frame.enter(statistical, "Stat. uncertainty")
        frame.enter(total, "Stat. and syst.")


def _mark_blind(frame: Frame, found: Distribution, bins: DrawnBins) -> None:
    """Shade each run of blind bins. The ratio panel names a wide one, and the legend any other."""
    runs = np.flatnonzero(np.diff(np.concatenate([[False], found.blind, [False]]))).reshape(-1, 2)
    for first, stop in runs:
        ends = found.edges[[first, stop]]
        for panel in frame.panels:
            span = panel.ax.axvspan(*ends, facecolor=BLIND_COLOR, edgecolor="#aaaaaa", zorder=0.2, linewidth=0.5)
        if bins.widths[first:stop].sum() < _NAMED_SHARE * bins.widths.sum() or frame.options.x_range:
            frame.keys["Blind"] = span
            continue
        ax, middle = frame.panels[-1].ax, DrawnBins.between(ends, bins.scale).centres[0]
        box = {"facecolor": "white", "edgecolor": "none", "pad": 1.5}
        place: dict[str, Any] = {"transform": ax.get_xaxis_transform(), "ha": "center", "va": "top"}
        ax.text(middle, 0.88, "Blind", size=rcParams["legend.fontsize"], bbox=box, **place)


def _mark_excess(frame: Frame, ratio: Panel, found: Distribution, bins: DrawnBins) -> None:
    """Shade the bins of the test's excess, and point sideways at any part of it that is in no drawn bin."""
    if not (excess := found.test.excess):
        return
    # The test's first bin is the underflow.
    first, stop = max(excess.first - 1, 0), min(excess.last, len(bins.centres))
    label = f"Excess: {data_text(excess.observed)} seen, {number(excess.expected)} expected"
    if first < stop:
        span = ratio.ax.axvspan(*found.edges[[first, stop]], facecolor=_EXCESS, alpha=0.25, zorder=0.3)
        frame.keys[label] = ratio.artists.areas["excess"] = span
    for is_beyond, place, marker in ((excess.first == 0, 0.015, "<"), (excess.last > len(bins.centres), 0.985, ">")):
        if is_beyond:
            head = Line2D([place], [0.85], transform=ratio.ax.transAxes, zorder=2.4)
            head.set(linewidth=0, marker=marker, color=_EXCESS, markersize=1.3 * rcParams["lines.markersize"])
            ratio.artists.lines["excess"] = ratio.ax.add_artist(head)
            frame.keys.setdefault(label, Line2D([], [], linestyle="none", marker=marker, color=_EXCESS))


def _write_notes(frame: Frame, analysis: Analysis, found: Distribution) -> None:
    test = found.test
    if not np.isnan(test.p_value):
        rounded = round_p_value(test.p_value, P_VALUE_FLOOR)
        p_value = f"< {number(P_VALUE_FLOOR)}" if rounded.relation else f"= {number(test.p_value, 2)}"
        source = "Excess" if test.is_of_excess else rf"$\chi^2$/ndf = {number(test.chi2)}/{test.ndf}"
        frame.note(f"{source}, $p$ {p_value}")
        factors = [
            f"{label_of(process)} {factor_text(test, process.name, partial(typeset, errors=True))}"
            for process in predicting(analysis.job.processes)
            if process.name in test.free_factors
        ]
        if factors:
            frame.note("\n".join(["Scaled in the test only:", *factors]))
    if WHOLE in test.free_factors:
        frame.note(f"Scaled to the data (× {number(test.free_factors[WHOLE])})", always=True)
    if found.is_thinned:
        where = ", except in blind bins" if found.shows_hidden else ""
        frame.note(f"Blinded entries left out{where}", always=True)
    if found.observed_outside or abs(found.expected_outside) >= 0.5:
        seen, expected = data_text(found.observed_outside), number(found.expected_outside)
        frame.note(f"Off the axis: {seen} seen, {expected} expected")


def _ratio_reach(found: Distribution, counts: Band, per_expected: Floats) -> float:
    """Return the distance from one that holds every point, and the typical error. Sparse bins' bars may run off."""
    points, band = counts.times(per_expected), found.expected.times(per_expected)
    reach = [0.02]
    for values, share in ((points.value, 1.0), (points.high, 0.7), (band.high, 0.7)):
        if len(known := values[np.isfinite(values)]):
            reach.append(1.2 * float(np.quantile(np.abs(known - 1), share)))
    return max(reach)
