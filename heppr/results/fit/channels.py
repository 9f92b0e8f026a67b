"""A region's yields in some bins as a channel of the fit, and the channels together as its model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.judgement import Judgement
from heppr.binning.counts import sum_between
from heppr.columns import Floats, Integers
from heppr.config import Config, FitBins, Optimize, Variation
from heppr.config.options.variations import by_name
from heppr.metrics.likelihood.model import Channel, LogNormal, Model, Template
from heppr.metrics.significance import clustering_of
from heppr.results.variation_bands import by_variation
from heppr.store.keys import AxisKey
from heppr.store.processes import Process
from heppr.store.smoothing import template_shifts
from heppr.store.store import Store


@dataclass(frozen=True, eq=False)
class RegionBins:
    """A region's channel, whose bins run by rising score or variable, and the rising values that divide them."""

    channel: Channel
    boundaries: tuple[float, ...] = ()
    given: FitBins | None = None
    """What the configuration says of the bins, unless heppr chose them."""
    notes: tuple[str, ...] = ()
    """What the user must be told of them."""


def is_fitted(judgement: Judgement) -> bool:
    """Whether it is a discriminant or a class's own score."""
    return not judgement.is_pair


def normalisations_of(config: Config, processes: Sequence[Process]) -> tuple[LogNormal, ...]:
    """Return those that scale whole processes. One on part of a group changes its shape, and is in the templates."""
    found = []
    for name, items in by_name(config.variations).items():
        if any(item.normalisation for item in items):
            found += _as_factors(name, items, processes, config)
    return tuple(found)


def factor_names(config: Config, processes: Sequence[Process]) -> set[str]:
    """Return the names of the variations that are factors on whole processes, and so need no templates."""
    return {factor.name for factor in normalisations_of(config, processes)}


def _as_factors(name: str, items: list[Variation], processes: Sequence[Process], config: Config) -> list[LogNormal]:
    """Return one uncertainty as a factor for each of its sizes, or nothing if it changes the shape of any process."""
    is_regional = any(item.regions for item in items)
    scaled: dict[tuple[float | tuple[float, float], str], list[str]] = {}
    regions = config.fitted_regions if is_regional else [""]
    for region in regions:
        here = [item for item in items if item.acts_in(region)]
        for process in processes:
            acting = [next((item for item in here if item.applies_to(sample)), None) for sample in process.samples]
            if not any(acting):
                continue
            size, *other_sizes = {item and item.normalisation for item in acting}
            if other_sizes or not size:
                return []
            scaled.setdefault((size, region), []).append(process.name)
    factors = [
        LogNormal(name, size, tuple(names), (region,) if is_regional else ())
        for (size, region), names in scaled.items()
    ]
    return factors or [LogNormal(name, 0.0, ())]


def score_bins(analysis: Analysis, judgement: Judgement, signal: Process, bounds: Integers | None = None) -> RegionBins:
    """Return a region's channel between some cuts of the score's fine bins, or else as one bin."""
    store, axis, name = analysis.store, AxisKey(judgement.score, analysis.region), analysis.region
    processes = (signal, *judgement.background)
    if not store.weight(judgement.background, axis) > 0:
        zeros = np.zeros(1 if bounds is None else len(bounds) - 1)
        first, *backgrounds = (Template(process.name, zeros, zeros) for process in processes)
        return RegionBins(Channel(name=name, signal=first, backgrounds=tuple(backgrounds)))
    if bounds is None:
        bounds = np.array([0, len(store.bins(axis))])
    rising = slice(None, None, -int(judgement.sign))
    as_factors = factor_names(analysis.config, processes)
    first, *backgrounds = (_on_axis(store, axis, process, bounds, rising, as_factors) for process in processes)
    weights, squares = np.sum([(template.yields, template.squares) for template in backgrounds], axis=0)
    tails = store.tails(judgement.background, axis)
    are_chosen = not analysis.config.given_bins(name)
    channel = Channel(
        name=name,
        signal=first,
        backgrounds=tuple(backgrounds),
        unseen=np.maximum(tails.passing.variance_of(weights, squares) - squares, 0),
        typical_weights=tails.passing.independent(bounds[1:]).unseen[rising] if are_chosen else None,
        clustering=None if tails.widening is None else np.asarray(clustering_of(tails, weights)),
    )
    return RegionBins(channel)


def _on_axis(
    store: Store, axis: AxisKey, process: Process, bounds: Integers, rising: slice, as_factors: set[str]
) -> Template:
    counts, shifts = store.counts([process], axis), np.zeros((0, len(bounds) - 1))
    yields, squares = (sum_between(sums, bounds)[rising] for sums in (counts.weights, counts.squares))
    if store.config.variations:
        thresholds = np.append(store.bins(axis).lowest[bounds[1:-1] - 1], np.nan)
        shifts = np.diff(template_shifts(store, process, axis, bounds[1:], thresholds), prepend=0)[:, rising]
    return template_of(store, process, yields, squares, shifts, as_factors)


def template_of(
    store: Store, process: Process, yields: Floats, squares: Floats, shifts: Floats, as_factors: set[str]
) -> Template:
    """Return a process's template from its shifts by variant, without the normalisations that are factors."""
    varied = by_variation(store, yields + shifts)
    return Template(process.name, yields, squares, {name: varied[name] for name in varied if name not in as_factors})


def fit_options(config: Config) -> Optimize:
    """Return the uncertainties under ``optimize``, which have their defaults in a fit without it."""
    return config.optimize or Optimize.model_construct()


def free_backgrounds(config: Config, signal: Process) -> tuple[str, ...]:
    """Return the processes that float. In the search for a class, its own normalisation is the signal strength."""
    return tuple(process for process in config.fit.free if process != signal.name)


def model_of(config: Config, judgement: Judgement, signal: Process, channels: Iterable[Channel]) -> Model:
    """Return the model of the search for one signal."""
    options = fit_options(config)
    return Model(
        tuple(channels),
        normalisations_of(config, (signal, *judgement.background)),
        options.background_uncertainty,
        free_backgrounds(config, signal),
        options.simulation_uncertainty is not False,
    )
