"""Figures of a regression: residual and response, overall and in bins, by prediction or by sample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis
from heppr.config import Config
from heppr.config.plots import BinningConfig
from heppr.drawing.catalogue import Kind, Sheet, with_panels
from heppr.drawing.drawn_bins import automatic_edges, drawn_bins
from heppr.drawing.frame import RATIO_TO, Axis, Frame, validated
from heppr.drawing.histograms import contents_axis
from heppr.drawing.panel import Artists, Look
from heppr.drawing.series import look_of
from heppr.drawing.text import label_of, literal, markup, number, percent, unit_of
from heppr.errors import DataError, suggest
from heppr.report.rounding import round_estimate
from heppr.studies.regression.results import Regression, regressions_of
from heppr.studies.regression.sums import trained_variant

Quantity = Literal["residual", "response"]
Predictions = Regression | Sequence[Regression]

_FORMULAS = {"residual": r"$\hat{y} - y$", "response": r"$\hat{y}/y$"}
_MOST_SAMPLES = 8
_CAPTIONS = {
    "": "Distribution of the {}",
    "_median": "Median {} in bins",
    "_resolution": "Resolution of the {} in bins",
}


def kinds(config: Config) -> dict[str, Kind]:
    """Return its kinds of figure."""
    if config.kind != "regression":
        return {}
    found = {
        quantity + suffix + apart: Kind(
            caption.format(quantity) + (", for each sample" if apart else ""),
            ratio=bool(suffix) and not apart and quantity + suffix != "residual_median",
        )
        for apart in ("", "_by_sample")
        for quantity in _FORMULAS
        for suffix, caption in _CAPTIONS.items()
    }
    return found | {"residual_overtraining": Kind("Residuals of the training and the test set", points=False)}


def sheets(analysis: Analysis) -> Iterator[Sheet]:
    """Yield each figure that there is to draw. Of single samples, the residual is optional if there is a response."""
    sources = list(regressions_of(analysis).values())
    if sources:
        yield from _sheets(sources, "", ())
    for source in sources:
        name = source.prediction.name
        samples = list(source.by_sample.values())
        for start in range(0, len(samples), _MOST_SAMPLES):
            part = (f"from {list(source.by_sample)[start]}",) if len(samples) > _MOST_SAMPLES else ()
            for sheet in _sheets(samples[start : start + _MOST_SAMPLES], "_by_sample", (name, *part)):
                optional = bool(source.response) and sheet.kind.startswith("residual")
                yield replace(sheet, note=label_of(source.prediction), optional=optional)
        if source.overtraining:
            yield Sheet("residual_overtraining", (name,), partial(residual_overtraining, source))


def _sheets(sources: list[Regression], apart: str, subjects: tuple[str, ...]) -> Iterator[Sheet]:
    quantity: Any
    for quantity in sources[0].spreads:
        yield Sheet(quantity + apart, subjects, partial(spread, sources, quantity))
        for variable in (None, *sources[0].versus):
            for function in (median, resolution):
                panels = with_panels(bool(_ratios(sources, quantity, function.__name__, variable)))
                draw = partial(function, sources, quantity, variable=variable)
                own = (*subjects, *filter(None, [variable]))
                yield Sheet(f"{quantity}_{function.__name__}{apart}", own, draw, panels)


@dataclass(frozen=True)
class _Series:
    source: Regression
    name: str
    label: str
    look: Look


def _series(sources: Predictions, quantity: str) -> list[_Series]:
    listed = sources if isinstance(sources, Sequence) else [sources]
    if quantity not in _FORMULAS or not listed or not all(isinstance(source, Regression) for source in listed):
        raise DataError("This figure is of the 'residual' or 'response' of results.analysis.regression[name].")
    if any(quantity not in source.spreads for source in listed):
        raise DataError("A target of both signs has no response. Draw the residual.")
    found, several = [], len({source.prediction.name for source in listed}) > 1
    for position, source in enumerate(listed):
        items: list[Any] = [source.prediction]
        look = look_of(source.prediction, source.config.predictions)
        if source.sample:
            items = [source.prediction, source.sample] if several else [source.sample]
            look = Look.at(position, None if several else source.sample.color)
        found.append(_Series(source, " ".join(item.name for item in items), ", ".join(map(label_of, items)), look))
    return found


def spread(
    sources: Predictions,
    quantity: Quantity = "residual",
    *,
    ax: Axes | None = None,
    binning: Any = None,
    **options: Any,
) -> Artists:
    """Draw the distribution of the residual or the response, with its median and resolution in the legend.

    `sources` is ``results.analysis.regression[name]``, one of its `by_sample`, or a list of them. The rest is as for
    `distribution`.
    """
    frame, series = Frame.on(ax, options), _series(sources, quantity)
    spreads = [line.source.spreads[quantity] for line in series]
    chosen = validated(BinningConfig, binning or series[0].source.config.plots.binning.get(quantity, {}))
    edges = np.array(chosen.chosen_edges())
    if not len(edges):
        edges = automatic_edges([(found.bins, found.counts) for found in spreads], 1, chosen)
    drawn = [drawn_bins(found.bins, [found.counts], 1, chosen, edges) for found in spreads]
    common, heights, outside = replace(drawn[0], edges=edges), [], 0.0
    for one, found, bins in zip(series, spreads, drawn, strict=True):
        # Each has its own metric bins, and so edges that may differ a little.
        factor = (common.widths.mean() if common.even else 1) / bins.widths / found.counts.weights.sum()
        shape = bins.heights(found.counts, factor)
        middle, width = (number(estimate.value, zeros=True) for estimate in (found.median, found.resolution))
        steps = frame.main.steps(one.name, bins.edges, shape, one.look)
        frame.enter(steps, f"{one.label}: median {middle}, resolution {width}")
        heights.append(shape.value)
        outside = max(outside, 1 - bins.summed(found.counts).weights.sum() / found.counts.weights.sum())
    if outside > 1e-12:
        frame.note(f"Outside the range: {'up to ' if len(spreads) > 1 else ''}{percent(outside)}")
    title = f"{quantity.capitalize()} {_FORMULAS[quantity]}{_unit(series[0].source.config, quantity)}"
    y_axis = contents_axis(frame, common.per("Fraction of entries", title), heights)
    return frame.finish(Axis(title, common.ends, chosen.scale), y_axis)


def residual_overtraining(
    source: Regression, *, ax: Axes | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the residuals of the training set as points over the test set's. The arguments are as for `spread`."""
    frame, (series,) = Frame.on(ax, options), _series([source], "residual")
    found, variant = source.overtraining, trained_variant(source.config, source.prediction)
    if found is None or variant is None:
        raise DataError("Overtraining is drawn of a prediction with folds, or of a configuration with train or split.")
    counts = source.residual.counts, source.residual.sums.counts(variant)
    chosen = validated(BinningConfig, binning or source.config.plots.binning.get("residual", {}))
    bins = drawn_bins(source.residual.bins, counts, 1, chosen)
    test, train = map(bins.shape, counts)
    errors = [round_estimate(error).text() for error in (source.estimates["mae"], found.train_mae)]
    frame.enter(frame.main.steps("test", bins.edges, test, series.look.solid(), filled=True), f"Test: MAE {errors[0]}")
    points = frame.main.points(
        "train", bins.centres, train, Look("black"), markersize=0.7 * rcParams["lines.markersize"]
    )
    frame.enter(points, f"Training: MAE {errors[1]}")
    frame.note(series.label, always=True)
    frame.note(bins.outside(dict(zip(("test", "training"), counts, strict=True))))
    title = f"Residual {_FORMULAS['residual']}{_unit(source.config, 'residual')}"
    y_axis = contents_axis(frame, bins.per("Fraction of entries", title), [test.value, train.value])
    return frame.finish(Axis(title, bins.ends, bins.scale), y_axis)


def _ratios(sources: Sequence[Regression], quantity: str, field: str, variable: str | None) -> dict[Regression, Any]:
    """Return each one's ratio to the reference, if that is drawn with them."""
    if not any(source.prediction.name == source.config.reference for source in sources):
        return {}
    return {
        source: band for source in sources if (band := getattr(source.profiles(variable)[quantity], f"{field}_ratio"))
    }


def _variable_title(config: Config, variable: str | None) -> str:
    if variable is not None:
        return next(label_of(item) for item in config.versus if item.name == variable)
    return literal(config.target or "") if config.target_label == config.target else markup(config.target_label or "")


def _unit(config: Config, quantity: str) -> str:
    """Return the end of a title: a residual has the target's unit, and a response has none."""
    unit = unit_of(_variable_title(config, None)) if quantity == "residual" else ""
    return f" [{unit}]" if unit else ""


def _in_bins(frame: Frame, sources: Predictions, quantity: str, field: str, variable: str | None, y: Axis) -> Artists:
    series = _series(sources, quantity)
    for known in (line.source.versus for line in series):
        if variable is not None and variable not in known:
            raise DataError(f"{variable!r} is not under versus in the configuration.{suggest(variable, known)}")
    config, profiles = series[0].source.config, [line.source.profiles(variable)[quantity] for line in series]
    edges = np.concatenate([profile.edges[np.isfinite(profile.edges)] for profile in profiles])
    ends = (edges.min(), edges.max()) if len(edges) else (0.0, 1.0)
    scale = frame.options.x_scale or (
        "log" if 0 < 8 * ends[0] < ends[1] and not _is_even(profiles[0].edges) else "linear"
    )
    ratios = _ratios([line.source for line in series], quantity, field, variable)
    reference = next(
        (line.source.prediction for line in series if line.source.prediction.name == config.reference), None
    )
    panels = frame.add_ratios([RATIO_TO + label_of(reference)] if reference and ratios else [])
    for line, profile in zip(series, profiles, strict=True):
        own = np.clip(profile.edges, *ends)
        points = frame.main.points(line.name, profile.centres, getattr(profile, field), line.look, edges=own)
        frame.enter(points, line.label)
        if line.source in ratios:
            panels[0].points(line.name, profile.centres, ratios[line.source], line.look, edges=own)
    if field == "median":
        frame.main.guide("ideal", ends, [float(quantity == "response")] * 2, scales=True)
    if variable is not None and (outside := max(profile.outside for profile in profiles)) > 1e-12:
        frame.note(f"Outside the bins: {'up to ' if series[0].source.sample else ''}{percent(outside)}")
    y = replace(y, title=y.title + _unit(config, quantity))
    return frame.finish(Axis(_variable_title(config, variable), ends, scale), y)


def _is_even(edges: Any) -> bool:
    return bool(np.allclose(np.diff(edges), edges[1] - edges[0]))


def median(
    sources: Predictions,
    quantity: Quantity = "residual",
    *,
    variable: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Artists:
    """Draw the median of the residual or the response in bins of the target, or of a `variable` under ``versus``.

    The other arguments are those of `spread`.
    """
    y = Axis(f"Median {quantity} {_FORMULAS.get(quantity)}")
    return _in_bins(Frame.on(ax, options), sources, quantity, "median", variable, y)


def resolution(
    sources: Predictions,
    quantity: Quantity = "residual",
    *,
    variable: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Artists:
    """Draw the interquartile resolution in bins. The arguments are those of `median`."""
    formula = "IQR/1.349" if quantity == "residual" else "IQR/(1.349 median)"
    y = Axis(f"Resolution of {_FORMULAS.get(quantity)}: {formula}", (0, None))
    return _in_bins(Frame.on(ax, options), sources, quantity, "resolution", variable, y)
