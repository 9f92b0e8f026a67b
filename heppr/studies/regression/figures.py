"""Figures of a regression: residual and response, overall and in bins, by prediction or by sample."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from heppr.analysis.analysis import Analysis
from heppr.drawing.catalogue import REGRESSION, Kind, Sheet, kinds_for, with_panels
from heppr.drawing.drawn_bins import automatic_edges, chosen_binning, drawn_bins
from heppr.drawing.frame import RATIO_TO, Axis, Frame
from heppr.drawing.histograms import NamedCounts, draw_train_over_test, finish_histogram
from heppr.drawing.panel import Artists, Look
from heppr.drawing.profiles import ProfileLine, draw_profiles, note_outside
from heppr.drawing.series import look_of
from heppr.drawing.text import label_of, number, percent, unit_of
from heppr.errors import DataError, suggest
from heppr.report.rounding import round_estimate
from heppr.results.profiles import Profile
from heppr.studies.regression.results import Regression, regressions_of
from heppr.studies.regression.sums import trained_variant

SpreadName = Literal["residual", "response"]
Regressions = Regression | Sequence[Regression]

_FORMULAS = {"residual": r"$\hat{y} - y$", "response": r"$\hat{y}/y$"}
_MOST_SAMPLES = 8

_KINDS = {
    "residual": Kind("Distribution of the residual"),
    "residual_median": Kind("Median residual in bins"),
    "residual_resolution": Kind("Resolution of the residual in bins", ratio=True),
    "response": Kind("Distribution of the response"),
    "response_median": Kind("Median response in bins", ratio=True),
    "response_resolution": Kind("Resolution of the response in bins", ratio=True),
}
kinds = kinds_for(
    REGRESSION,
    **_KINDS,
    **{f"{name}_by_sample": Kind(f"{kind.caption}, for each sample") for name, kind in _KINDS.items()},
    residual_overtraining=Kind("Residuals of the training and the test set", points=False),
)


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


def _sheets(sources: list[Regression], suffix: str, subjects: tuple[str, ...]) -> Iterator[Sheet]:
    """Yield the figures that show these sources together. The `suffix` ends the name of their kind."""
    quantity: Any
    for quantity in sources[0].spreads:
        yield Sheet(quantity + suffix, subjects, partial(spread, sources, quantity))
        for variable in (None, *sources[0].versus):
            for function in (median, resolution):
                profiles = _profiles(sources, quantity, function.__name__, variable)
                panels = with_panels(bool(_ratio_title(sources)) and any(profile.ratio for profile in profiles))
                draw = partial(function, sources, quantity, variable=variable)
                own = (*subjects, variable) if variable else subjects
                yield Sheet(f"{quantity}_{function.__name__}{suffix}", own, draw, panels)


@dataclass(frozen=True)
class _DrawnPrediction:
    source: Regression
    name: str
    label: str
    look: Look


def _series(sources: Regressions, quantity: str) -> list[_DrawnPrediction]:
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
        found.append(
            _DrawnPrediction(source, " ".join(item.name for item in items), ", ".join(map(label_of, items)), look)
        )
    return found


def spread(
    sources: Regressions,
    quantity: SpreadName = "residual",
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
    chosen = chosen_binning(binning, series[0].source.config.plots.binning.get(quantity))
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
    title = f"{quantity.capitalize()} {_FORMULAS[quantity]}{_unit(series[0].source, quantity)}"
    return finish_histogram(frame, common, title, "Fraction of entries", heights)


def residual_overtraining(
    source: Regression, *, ax: Axes | None = None, binning: Any = None, **options: Any
) -> Artists:
    """Draw the residuals of the training set as points over the test set's. The arguments are as for `spread`."""
    frame, (series,) = Frame.on(ax, options), _series([source], "residual")
    found, variant = source.overtraining, trained_variant(source.config, source.prediction)
    if found is None or variant is None:
        raise DataError("Overtraining is drawn of a prediction with folds, or of a configuration with train or split.")
    test, train = source.residual.counts, source.residual.sums.counts(variant)
    chosen = chosen_binning(binning, source.config.plots.binning.get("residual"))
    bins = drawn_bins(source.residual.bins, [test, train], 1, chosen)
    test_mae, train_mae = (round_estimate(error).text() for error in (source.estimates["mae"], found.train_mae))
    heights = draw_train_over_test(
        frame,
        bins,
        test=NamedCounts("test", f"Test: MAE {test_mae}", series.look.solid(), test),
        train=NamedCounts("train", f"Training: MAE {train_mae}", Look("black"), train),
    )
    frame.note(series.label, always=True)
    frame.note(bins.outside({"test": test, "training": train}))
    title = f"Residual {_FORMULAS['residual']}{_unit(source, 'residual')}"
    return finish_histogram(frame, bins, title, "Fraction of entries", heights)


def _profiles(sources: Sequence[Regression], quantity: str, statistic: str, variable: str | None) -> list[Profile]:
    """Return each one's ``median`` or ``resolution`` in bins of a variable, or with None of the target."""
    for source in sources:
        if variable is not None and variable not in source.versus:
            raise DataError(f"{variable!r} is not under versus in the configuration.{suggest(variable, source.versus)}")
    return [getattr(source.profiles(variable)[quantity], statistic) for source in sources]


def _ratio_title(sources: Sequence[Regression]) -> str:
    """Return the title of the panel of ratios, or "" if the reference is not drawn."""
    references = [source.prediction for source in sources if source.prediction.name == source.config.reference]
    return RATIO_TO + label_of(references[0]) if references else ""


def _unit(source: Regression, quantity: str) -> str:
    """Return the end of a title: a residual has the target's unit, and a response has none."""
    unit = unit_of(label_of(source.residual.versus_target.median.bins)) if quantity == "residual" else ""
    return f" [{unit}]" if unit else ""


def _in_bins(
    frame: Frame, predictions: Regressions, quantity: str, statistic: str, variable: str | None, y_axis: Axis
) -> Artists:
    series = _series(predictions, quantity)
    sources = [one.source for one in series]
    profiles = _profiles(sources, quantity, statistic, variable)
    lines = [ProfileLine(one.name, one.label, one.look, own) for one, own in zip(series, profiles, strict=True)]
    edges = profiles[0].bins.edges
    is_wide_and_uneven = edges[-1] > 8 * edges[0] and not np.allclose(np.diff(edges), edges[1] - edges[0])
    x_axis = draw_profiles(frame, lines, ratio_to=_ratio_title(sources), prefers_log=is_wide_and_uneven)
    if statistic == "median":
        ideal = 1.0 if quantity == "response" else 0.0
        frame.main.guide("ideal", edges[[0, -1]], [ideal, ideal], scales=True)
    if variable is not None:
        note_outside(frame, [profile.bins for profile in profiles])
    return frame.finish(x_axis, replace(y_axis, title=y_axis.title + _unit(sources[0], quantity)))


def median(
    sources: Regressions,
    quantity: SpreadName = "residual",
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
    sources: Regressions,
    quantity: SpreadName = "residual",
    *,
    variable: str | None = None,
    ax: Axes | None = None,
    **options: Any,
) -> Artists:
    """Draw the interquartile resolution in bins. The arguments are those of `median`."""
    formula = "IQR/1.349" if quantity == "residual" else "IQR/(1.349 median)"
    y = Axis(f"Resolution of {_FORMULAS.get(quantity)}: {formula}", (0, None))
    return _in_bins(Frame.on(ax, options), sources, quantity, "resolution", variable, y)
