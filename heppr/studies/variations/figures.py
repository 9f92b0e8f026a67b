"""Each variation's effect on 1/ε_b."""

from __future__ import annotations

from collections.abc import Iterator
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
from heppr.plot.panel import GREY, Artists, Look, exactly
from heppr.plot.series import single
from heppr.plot.text import literal
from heppr.studies.performance.curve_figures import GRID, HATCH, REJECTION, draw_series, finish_curves, supported
from heppr.studies.performance.traces import trace
from heppr.studies.variations.results import band_of, varied_curves


def kinds(config: Config) -> dict[str, Kind]:
    """Return its kinds of figure."""
    return (
        {"systematics": Kind("Systematic variations of 1/ε_b", ratio=True, curves=True)}
        if config.kind != "regression"
        else {}
    )


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw."""
    return for_each_unit(analysis, lambda unit: [Sheet("systematics", (), partial(systematics, unit), with_panels(1))])


def systematics(source: Unit, *, ax: Axes | None = None, label: str | None = None, **options: Any) -> Artists:
    """Draw 1/ε_b with both bands, over a panel of each variation's ratio to the nominal curve."""
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    if not series.judged or not series.judged.config.variations:
        raise DataError("Systematics are drawn of a discriminant of a configuration with variations.")
    panel = frame.add_ratios(["Ratio to nominal"])[0]
    frame.enter(draw_series(frame, REJECTION, series), series.label)
    grid, total = supported(series, frame.options.min_entries), band_of(series.judged, GRID)
    nominal = total.value * grid / grid
    ends = (divide(nominal, each) for each in (total.value, total.high, total.low))
    panel.band(f"{series.name} systematic", grid, Band(*ends), series.look.color, hatch=HATCH)
    curve = trace(series.scan, REJECTION.x, REJECTION.y, frame.options.min_entries)
    panel.band(series.name, curve.x, Band(*(divide(each, curve.y.value) for each in vars(curve.y).values())), GREY)

    ratios: dict[str, dict[str, Floats]] = {}
    for variant, efficiency in varied_curves(series.judged, GRID)[1].items():
        ratios.setdefault(variant.name, {})[variant.direction] = divide(nominal, efficiency)
    largest = sorted(ratios, key=lambda name: -np.nansum(np.abs(np.array(list(ratios[name].values())) - 1)))[:4]
    colors = [color for place in range(6) if (color := Look.at(place).color) != series.look.color]
    for name, color in zip(largest, colors, strict=False):
        for direction, ratio in ratios[name].items():
            look, thin = Look(color, "-" if direction == "up" else (0, (3, 1.5))), 0.6 * rcParams["lines.linewidth"]
            line = panel.curve(f"{name} {direction}", grid, exactly(ratio), look, linewidth=thin)
            frame.enter(line, f"{literal(name)} {direction}")
    if len(ratios) > len(largest):
        frame.note(f"The largest {len(largest)} of {len(ratios)} variations are drawn; the band holds all")
    return finish_curves(frame, REJECTION, [series])
