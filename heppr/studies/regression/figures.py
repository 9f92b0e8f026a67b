"""Figures of a regression: residual and response, overall and against the target."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis
from heppr.config import Config
from heppr.config.plots import Binning
from heppr.errors import DataError
from heppr.plot.catalogue import Kind, Sheet
from heppr.plot.drawn_bins import automatic_edges, drawn_bins
from heppr.plot.frame import Axis, Frame, validated
from heppr.plot.histograms import contents_axis, staggered
from heppr.plot.panel import Artists, Look
from heppr.plot.series import look_of
from heppr.plot.text import label_of, literal, markup, number, percent
from heppr.studies.regression.results import Regression, Spread, regressions_of

Quantity = Literal["residual", "response"]
Predictions = Regression | Sequence[Regression]

_FORMULAS = {"residual": r"$\hat{y} - y$", "response": r"$\hat{y}/y$"}


_CAPTIONS = {
    "": "Distribution of the {}",
    "_median": "Median {} against the target",
    "_resolution": "Resolution of the {} against the target",
}


def kinds(config: Config) -> dict[str, Kind]:
    """Return its kinds of figure."""
    quantities = _FORMULAS if config.kind == "regression" else ()
    return {each + suffix: Kind(caption.format(each)) for each in quantities for suffix, caption in _CAPTIONS.items()}


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw."""
    sources = list(regressions_of(analysis).values())
    quantities: tuple[Quantity, ...] = ("residual", "response")
    for quantity in quantities if sources else ():
        if all(getattr(each, quantity) for each in sources):
            for suffix, function in zip(_CAPTIONS, (spread, median, resolution), strict=True):
                yield Sheet(quantity + suffix, (), partial(function, sources, quantity))


def _spreads(sources: Predictions, quantity: str) -> list[tuple[Regression, Spread, Look]]:
    listed = sources if isinstance(sources, Sequence) else [sources]
    if quantity not in _FORMULAS or not listed or not all(isinstance(each, Regression) for each in listed):
        raise DataError("This figure is of the 'residual' or 'response' of results.analysis.regression[name].")
    if any(getattr(each, quantity) is None for each in listed):
        raise DataError("A target of both signs has no response. Draw the residual.")
    return [(each, getattr(each, quantity), look_of(each.prediction, each.config.predictions)) for each in listed]


def spread(
    sources: Predictions,
    quantity: Quantity = "residual",
    *,
    ax: Axes | None = None,
    binning: Any = None,
    **options: Any,
) -> Artists:
    """Draw the distribution of the residual or the response, with its median and resolution in the legend.

    `sources` is ``results.analysis.regression[name]``, or a list of them. The rest is as for `distribution`.
    """
    frame, spreads = Frame.on(ax, options), _spreads(sources, quantity)
    chosen = validated(Binning, binning or spreads[0][0].config.plots.binning.get(quantity, {}))
    edges = np.array(chosen.chosen_edges())
    if not len(edges):
        edges = automatic_edges([(each.bins, each.counts) for _, each, _ in spreads], 1, chosen)
    drawn = [drawn_bins(each.bins, [each.counts], 1, chosen, edges) for _, each, _ in spreads]
    common, heights, outside = replace(drawn[0], edges=edges), [], 0.0
    for (source, each, look), bins in zip(spreads, drawn, strict=True):
        # Each has its own metric bins, and so edges that may differ a little.
        factor = (common.widths.mean() if common.even else 1) / bins.widths / each.counts.weights.sum()
        shape, overall = bins.heights(each.counts, factor), each
        middle, width = (number(estimate.value, zeros=True) for estimate in (overall.median, overall.resolution))
        words = f"median {middle}, resolution {width}"
        frame.enter(
            frame.main.steps(source.prediction.name, bins.edges, shape, look), f"{label_of(source.prediction)}: {words}"
        )
        heights.append(shape.value)
        outside = max(outside, 1 - bins.summed(each.counts).weights.sum() / each.counts.weights.sum())
    if outside > 1e-12:
        frame.note(f"Outside the range: {'up to ' * (len(spreads) > 1)}{percent(outside)}")
    x_axis = Axis(f"{quantity.capitalize()} {_FORMULAS[quantity]}", common.ends, chosen.scale)
    return frame.finish(x_axis, contents_axis(frame, common.per("Fraction of entries"), heights))


def _against_target(
    frame: Frame, sources: Predictions, quantity: str, field: str, y: Axis, ideal: float | None
) -> Artists:
    spreads = _spreads(sources, quantity)
    edges = np.concatenate([each.versus_target.edges[np.isfinite(each.versus_target.edges)] for _, each, _ in spreads])
    ends = (edges.min(), edges.max()) if len(edges) else (0.0, 1.0)
    scale = frame.options.x_scale or ("log" if 0 < 8 * ends[0] < ends[1] else "linear")
    for position, (source, each, look) in enumerate(spreads):
        own = np.clip(each.versus_target.edges, *ends)
        points = frame.main.points(
            source.prediction.name,
            staggered(own, position, len(spreads), scale),
            getattr(each.versus_target, field),
            look,
            edges=own,
        )
        frame.enter(points, label_of(source.prediction))
    if ideal is not None:
        frame.main.guide("ideal", ends, [ideal, ideal], scales=True)
    config = spreads[0][0].config
    title = literal(config.target or "") if config.target_label == config.target else markup(config.target_label or "")
    return frame.finish(Axis(title, ends, scale), y)


def median(sources: Predictions, quantity: Quantity = "residual", *, ax: Axes | None = None, **options: Any) -> Artists:
    """Draw the median of the residual or the response in bins of the target. The arguments are those of `spread`."""
    y = Axis(f"Median {quantity} {_FORMULAS.get(quantity)}")
    return _against_target(Frame.on(ax, options), sources, quantity, "median", y, float(quantity == "response"))


def resolution(
    sources: Predictions, quantity: Quantity = "residual", *, ax: Axes | None = None, **options: Any
) -> Artists:
    """Draw the interquartile resolution in bins of the target. The arguments are those of `spread`."""
    formula = "IQR/1.349" if quantity == "residual" else "IQR/(1.349 median)"
    y = Axis(f"Resolution of {_FORMULAS.get(quantity)}: {formula}", (0, None))
    return _against_target(Frame.on(ax, options), sources, quantity, "resolution", y, None)
