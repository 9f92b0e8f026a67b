"""The training set drawn over the test set."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis
from heppr.analysis.unit import Unit
from heppr.columns import Floats
from heppr.config import Config
from heppr.errors import DataError
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.plot.catalogue import Kind, Sheet, for_each_unit, with_panels
from heppr.plot.frame import Frame
from heppr.plot.histograms import bins_of, finish_distribution
from heppr.plot.panel import Artists, Look
from heppr.plot.series import class_label, process_look, single
from heppr.plot.text import number
from heppr.store.keys import TRAIN
from heppr.studies.overtraining import overtraining_of


def kinds(config: Config) -> dict[str, Kind]:
    """Return its kinds of figure."""
    return (
        {"overtraining": Kind("Training and test distributions", ratio=True, points=False)}
        if config.kind != "regression"
        else {}
    )


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw."""
    return for_each_unit(analysis, _of_unit)


def _of_unit(unit: Unit) -> Iterator[Sheet]:
    if overtraining_of(unit):
        yield Sheet("overtraining", (), partial(overtraining, unit), with_panels(1))


def overtraining(
    source: Unit, *, ax: Axes | None = None, label: str | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the training set as points over the test set, with the Kolmogorov-Smirnov p-values.

    The arguments are those of `distribution`.
    """
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    found = series.judged and overtraining_of(series.judged)
    if not found:
        raise DataError("Overtraining is drawn of a discriminant of a configuration with train or split.")
    bins, heights = bins_of(series, binning), []
    panel = frame.add_ratios(["Train / test"])[0]
    for place, role in ((1, "signal"), (0, "background")):
        processes = getattr(source, role)
        look = process_look(processes[0], source) if len(processes) == 1 else Look.at(place)
        look = replace(look, linestyle=Look.at(1 - place).linestyle, marker="so"[place])
        test, train = (bins.shape(getattr(scan, role).counts) for scan in (series.scan, source.scan_of(TRAIN)))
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
        ratio = _ratio_of(train, test, np.where(test.low > 0.7 * test.value, 1, np.nan))
        panel.points(role, bins.centres, ratio, look, markersize=small)
    return finish_distribution(frame, series, bins, "Fraction of entries", heights, marks=False)


def _ratio_of(first: Band, second: Band, mask: Floats) -> Band:
    """Return the ratio of two independent histograms."""
    value = divide(first.value, second.value) * mask
    sigma = divide(np.hypot(first.high - first.value, value * (second.high - second.value)), np.abs(second.value))
    return Band(value, value - sigma, value + sigma)
