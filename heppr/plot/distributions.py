"""The distribution of a score: normalised, as stacked yields, and for the training set over the test set."""

from __future__ import annotations

from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.analysis.binary import Judged
from heppr.binning.counts import Counts, total
from heppr.columns import Floats
from heppr.config.plots import Binning
from heppr.errors import DataError
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.plot.drawn_bins import DrawnBins, drawn_bins
from heppr.plot.frame import Axis, Frame, validated
from heppr.plot.panel import Artists, Look, exactly, outline
from heppr.plot.series import Series, Source, class_label, process_label, process_look, single
from heppr.plot.text import literal, number

_MOST_PROCESSES = 9
_MOST_BANDS = 5
_HATCH = "/////"


def bins_of(series: Series, binning: Any) -> DrawnBins:
    """Return the bins of a score: as the call asks, or else as the configuration does."""
    performance, scan = series.performance, series.scan
    if binning is None and performance:
        name = performance.score if series.judged else performance.signal[0].name
        binning = performance.samples.config.plots.binning.get(name)
    classes = [scan.signal.counts, scan.background.counts]
    return drawn_bins(scan.bins, classes, scan.sign, validated(Binning, binning or {}))


def mark_points(frame: Frame, series: Series, bins: DrawnBins, top: float) -> tuple[float, float]:
    """Draw a line at each working point, and return the ends of an axis that shows them.

    Their names go in the legend, since thresholds can lie very close.
    """
    points = sorted(series.points(frame.options.working_points), key=lambda each: each.point.threshold)
    points = [each for each in points if bins.ends[0] <= each.point.threshold <= bins.ends[1]]
    for each in points:
        line = frame.main.guide(each.name, [each.point.threshold] * 2, [-abs(top), top], (0, (4, 2)))
    if points:
        alike = groupby(points, key=lambda each: each.point.threshold)
        names = ", ".join(" = ".join(literal(each.name) for each in group) for _, group in alike)
        frame.keys[f"Working point: {names}" if len(points) == 1 else f"Cuts from left: {names}"] = line
    return bins.ends_around([each.point.threshold for each in points])


def _classes(series: Series) -> list[tuple[str, str, Look, Counts]]:
    """Return the name, label, look and counts of the signal, and of each background unless they are too many."""
    performance, scan = series.performance, series.scan
    found = []
    for place, role in ((1, "signal"), (0, "background")):
        processes = getattr(performance, role, ())
        if performance and len(processes) <= _MOST_PROCESSES:
            for each in processes:
                label = process_label(each) if len(processes) > 1 else class_label(series, role)
                found.append((each.name, label, process_look(each, performance), performance.counts([each])))
        else:
            found.append((role, role.capitalize(), Look.at(place), getattr(scan, role).counts))
    return found


def contents_axis(frame: Frame, title: str, heights: list[Floats]) -> Axis:
    """Return the axis of a histogram's contents, which starts at zero unless a bin is well below that."""
    values = np.concatenate(heights)
    if frame.options.y_scale == "log":
        positive = values[values > 0]
        return Axis(
            title,
            (max(min(positive.min() / 2, positive.max() / 30), positive.max() / 1e8) if len(positive) else None, None),
        )
    return Axis(title, (0 if values.min() >= -0.01 * values.max() else None, None))


def _finish(
    frame: Frame, series: Series, bins: DrawnBins, what: str, heights: list[Floats], *, marks: bool = True
) -> Artists:
    ends = mark_points(frame, series, bins, max(each.max() for each in heights)) if marks else bins.ends
    frame.note(bins.outside({"signal": series.scan.signal.counts, "background": series.scan.background.counts}))
    return frame.finish(Axis(series.score_title, ends, bins.scale), contents_axis(frame, bins.per(what), heights))


def distribution(
    source: Source, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the score of the signal and of each background, each normalised to one, with the working points.

    Parameters
    ----------
    source
        A `CutScan` or ``results.discriminant(name)``.
    label
        The score's name in the axis title.
    binning
        As under ``plots.binning``: a number of bins, or a dict with ``bins``, ``range``, ``edges`` and ``scale``.
    ax, **options
        As for `roc`.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    bins, classes, heights = bins_of(series, binning), _classes(series), []
    for place, (name, text, look, counts) in enumerate(classes):
        if counts.weights.sum() > 0:
            shape = bins.shape(counts)
            if place and len(classes) > _MOST_BANDS:
                # So many bands, and drops to empty bins, would hide the lines.
                shape = exactly(np.where((shape.value > 0) | (frame.options.y_scale != "log"), shape.value, np.nan))
            look = replace(look, linestyle=Look.at(place).linestyle)
            frame.enter(frame.main.steps(name, bins.edges, shape, look, filled=not place), text)
            heights.append(np.nan_to_num(shape.value))
    return _finish(frame, series, bins, "Fraction of entries", heights)


def yields(
    source: Source, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the stacked backgrounds with their uncertainty, and the signal. The arguments are those of `distribution`.

    On a linear axis a signal that would not be seen is multiplied by a power of ten, which the legend gives.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    bins, classes = bins_of(series, binning), _classes(series)
    signals = len(series.performance.signal) if series.performance else 1
    signals = signals if signals <= _MOST_PROCESSES else 1
    factor = 1.0 if bins.even else 1 / bins.widths
    backgrounds = sorted(classes[signals:], key=lambda each: each[3].weights.sum())
    bottom, layers, heights = np.zeros(len(bins.widths)), [], []
    for name, text, look, counts in backgrounds:
        top = bottom + bins.heights(counts, factor).value
        layers.append((frame.main.area(name, bins.edges, bottom, top, look.color), text))
        bottom = top
    stack = bins.heights(total(each[3] for each in backgrounds), factor)
    for name, text, look, counts in classes[:signals]:
        own = bins.heights(counts, factor)
        excess = stack.value.max() / own.value.max() if min(own.value.max(), stack.value.max()) > 0 else 1
        times = 10 ** int(np.log10(max(excess, 1))) if frame.options.y_scale != "log" else 1
        own = Band(*(each * float(times) for each in vars(own).values()))
        line = frame.main.steps(name, bins.edges, own, look.solid())
        frame.enter(line, text if times == 1 else f"{text} × {number(float(times))}")
        heights.append(own.value)
    for layer in reversed(layers):
        frame.enter(*layer)
    frame.enter(frame.main.band("background", *outline(bins.edges, stack), "black", hatch=_HATCH), "Stat. uncertainty")
    normalised = series.performance and series.performance.samples.config.all_samples[0].normalised
    return _finish(frame, series, bins, "Expected events" if normalised else "Sum of weights", [stack.value, *heights])


def overtraining(
    source: Judged, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the training set as points over the test set, with the Kolmogorov-Smirnov p-values.

    The arguments are those of `distribution`.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    found = series.judged and series.judged.overtraining
    if not found:
        raise DataError("Overtraining is drawn of a discriminant of a configuration with train or split.")
    bins, heights = bins_of(series, binning), []
    panel = frame.add_ratios(["Train / test"])[0]
    for place, role in ((1, "signal"), (0, "background")):
        processes = getattr(source, role)
        look = process_look(processes[0], source) if len(processes) == 1 else Look.at(place)
        look = replace(look, linestyle=Look.at(1 - place).linestyle, marker="so"[place])
        test, train = (bins.shape(getattr(scan, role).counts) for scan in (series.scan, found.train))
        text, p_value = class_label(series, role), getattr(found, role).p_value
        frame.enter(frame.main.steps(f"{role} test", bins.edges, test, look, filled=True), f"{text}, test")
        small = 0.7 * rcParams["lines.markersize"]
        points = frame.main.points(f"{role} train", bins.centres, train, look, markersize=small)
        verdict = (
            "" if np.isnan(p_value) else " (KS $p$ < 0.001)" if p_value < 1e-3 else f" (KS $p$ = {number(p_value, 2)})"
        )
        frame.enter(points, f"{text}, training{verdict}")
        heights += [test.value, train.value]
        # A bin of a few entries says nothing, and would set the panel's range.
        ratio = ratio_of(train, test, np.where(test.low > 0.7 * test.value, 1, np.nan))
        panel.points(role, bins.centres, ratio, look, markersize=small)
    return _finish(frame, series, bins, "Fraction of entries", heights, marks=False)


def ratio_of(first: Band, second: Band, mask: Floats) -> Band:
    """Return the ratio of two independent histograms."""
    value = divide(first.value, second.value) * mask
    sigma = divide(np.hypot(first.high - first.value, value * (second.high - second.value)), np.abs(second.value))
    return Band(value, value - sigma, value + sigma)
