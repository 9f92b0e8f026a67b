"""Each variation's effect on 1/ε_b."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.config.options.variations import by_name
from heppr.drawing.catalogue import CLASSIFICATION, Kind, Sheet, kinds_for, with_panels
from heppr.drawing.curves import GRID, REJECTION, draw_series, finish_curves, supported_grid
from heppr.drawing.frame import Frame
from heppr.drawing.panel import Artists, Look, exactly
from heppr.drawing.pen import GREY, HATCH
from heppr.drawing.profiles import band_over
from heppr.drawing.series import single
from heppr.drawing.text import label_of
from heppr.drawing.traces import trace
from heppr.errors import DataError
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.results.variations import band_of, ranked, real_shifts, variations_of
from heppr.store.variations import variants_of

_MOST_DRAWN = 4
_DASHES: dict[str, Any] = {"up": "-", "down": (0, (3, 1.5))}
# Paul Tol's muted scheme, which is safe for colour blindness and is not that of the discriminants.
_COLORS = ("#332288", "#CC6677", "#117733", "#999933", "#882255", "#44AA99", "#AA4499", "#88CCEE")


kinds = kinds_for(
    CLASSIFICATION, systematics=Kind("Systematic variations of the background rejection 1/ε_b", ratio=True, curves=True)
)


def unit_sheets(unit: Unit) -> Iterator[Sheet]:
    """Yield a unit's one figure, which needs a background."""
    if unit.background:
        yield Sheet("systematics", (), partial(systematics, unit), with_panels(1))


def systematics(source: Unit, *, ax: Axes | None = None, label: str | None = None, **options: Any) -> Artists:
    """Draw 1/ε_b with both bands, over a panel of each variation's ratio to the nominal curve."""
    frame = Frame.on(ax, options)
    series = single(frame, source, label)
    if not series.unit or not series.unit.config.variations:
        raise DataError("Systematics are drawn of a discriminant of a configuration with variations.")
    config, panel = series.unit.config, frame.add_ratios(["Ratio to nominal"])[0]
    frame.enter(draw_series(frame, REJECTION, series), series.label)
    grid, total = supported_grid(series, frame.options.min_entries), band_of(series.unit, GRID)
    nominal = np.where(np.isnan(grid), np.nan, total.value)
    ends = (divide(nominal, values) for values in (total.value, total.high, total.low))
    panel.band(f"{series.name} systematic", grid, Band(*ends), series.look.color, hatch=HATCH)
    curve = trace(series.scan, REJECTION.x, REJECTION.y, frame.options.min_entries)
    panel.band(series.name, curve.x, band_over(curve.y, curve.y.value), GREY)

    variants, shifts = variants_of(config), real_shifts(series.unit, GRID)[1]
    ratios = divide(nominal, np.clip(nominal + shifts, 0, 1))
    order = ranked(variants, np.nansum(np.abs(ratios - 1), axis=1))
    acting = list(dict.fromkeys(variants[row].name for row in order if np.nansum(np.abs(ratios[row] - 1)) > 1e-9))
    for name in acting[:_MOST_DRAWN]:
        look, sizes = variation_look(name, config), {"linewidth": 0.7 * rcParams["lines.linewidth"], "markevery": 12}
        style: dict[str, Any] = sizes | {"marker": look.marker, "markersize": 0.6 * rcParams["lines.markersize"]}
        for row in (row for row in order if variants[row].name == name):
            direction = variants[row].direction
            own = replace(look, linestyle=_DASHES[direction])
            panel.curve(f"{name} {direction}", grid, exactly(ratios[row]), own, **style)
            frame.explain(direction.capitalize(), _DASHES[direction])
        label = label_of(next(variation for variation in config.variations if variation.name == name))
        frame.enter_style(label, color=look.color, **style)
    count = len(by_name(config.variations))
    if (found := variations_of(series.unit)) and found.only_noise:
        frame.note(f"Left out as the simulation's noise: {len(found.only_noise)} of {count} variations")
    if len(acting) > _MOST_DRAWN:
        frame.note(f"The largest {_MOST_DRAWN} of {count} variations are drawn; the band holds all")
    return finish_curves(frame, REJECTION, [series])


def variation_look(name: str, config: Config) -> Look:
    """Return a variation's look, which its place in the configuration fixes for every figure."""
    turn, place = divmod(list(by_name(config.variations)).index(name), len(_COLORS))
    return Look(_COLORS[place], marker=Look.at(place + turn).marker)
