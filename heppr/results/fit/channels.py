"""The bins that one region gives to a fit, and each process's yields in them."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.judgement import Judgement
from heppr.analysis.unit import Unit
from heppr.binning.counts import sum_between
from heppr.columns import Floats, Integers
from heppr.config import Config, Variation
from heppr.config.options.variations import by_name
from heppr.metrics.categories import Categories
from heppr.metrics.likelihood.model import Channel, Normalisation, Template, Varied
from heppr.metrics.significance import clustering_of
from heppr.remember import cached
from heppr.results.optimize import categories_of, divided_into
from heppr.store.keys import AxisKey
from heppr.store.processes import Process
from heppr.store.smoothing import template_shifts
from heppr.store.store import Store
from heppr.store.variations import variants_of


@dataclass(frozen=True, eq=False)
class RegionBins:
    """A region's channel, whose bins run by rising score, and the rising oriented scores that divide them."""

    channel: Channel
    edges: tuple[float, ...] = ()


def is_fitted(judgement: Judgement) -> bool:
    """Whether it is a discriminant or a class's own score."""
    return judgement.score.role in ("discriminant", "class")


def normalisations_of(config: Config, processes: Sequence[Process]) -> tuple[Normalisation, ...]:
    """Return those that scale whole processes. One on part of a group changes its shape, and is in the templates."""
    found = []
    for name, items in by_name(config.variations).items():
        if any(item.normalisation for item in items):
            found += _as_factors(name, items, processes, config)
    return tuple(found)


def _as_factors(name: str, items: list[Variation], processes: Sequence[Process], config: Config) -> list[Normalisation]:
    """Return one uncertainty as a factor for each of its sizes, or nothing if it changes the shape of any process."""
    is_regional = any(item.regions for item in items)
    scaled: dict[tuple[float | tuple[float, float], str], list[str]] = {}
    for region in config.fitted_regions if is_regional else [""]:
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
        Normalisation(name, size, tuple(names), (region,) if is_regional else ())
        for (size, region), names in scaled.items()
    ]
    return factors or [Normalisation(name, 0.0, ())]


def bins_of(analysis: Analysis, judgement: Judgement, signal: Process) -> RegionBins:
    """Return a region's categories. It is one bin if it is a control region, or lacks signal or background."""
    unit = analysis.units.get(judgement.score)
    if unit and len(unit.signal) > 1:
        unit = unit.by_signal.get(signal.name)
    return bins_of_unit(unit) if unit else _binned(analysis, judgement, signal, None)


@cached
def bins_of_unit(unit: Unit) -> RegionBins:
    """Return the bins of a unit with one signal."""
    categories = None if unit.analysis.is_control else categories_of(unit) or _most_categories(unit)
    return _binned(unit.analysis, unit.judgement, unit.signal[0], categories)


def _most_categories(unit: Unit) -> Categories | None:
    """Return as many as the guard allows, since leaving the region out would understate what the search reaches."""
    assert unit.config.optimize is not None
    counts = range(2, unit.config.optimize.categories or 0)
    allowed = bisect_left(counts, True, key=lambda count: divided_into(unit, count) is None)
    return divided_into(unit, counts[allowed - 1]) if allowed else None


def _binned(analysis: Analysis, judgement: Judgement, signal: Process, categories: Categories | None) -> RegionBins:
    store, axis, name = analysis.store, AxisKey(judgement.score, analysis.region), analysis.region
    processes = (signal, *judgement.background)
    if not store.weight(judgement.background, axis) > 0:
        empty = Template(signal.name, np.zeros(1), np.zeros(1))
        others = tuple(Template(each.name, np.zeros(1), np.zeros(1)) for each in judgement.background)
        return RegionBins(Channel(name=name, signal=empty, backgrounds=others))
    bounds = categories.bounds if categories else np.array([0, len(store.bins(axis))])
    rising = slice(None, None, -int(judgement.sign))
    as_factors = {each.name for each in normalisations_of(analysis.config, processes)}
    first, *backgrounds = (_template(store, axis, each, bounds, rising, as_factors) for each in processes)
    weights, squares = np.sum([(each.yields, each.squares) for each in backgrounds], axis=0)
    tails = store.tails(judgement.background, axis)
    variances = tails.passing.variance_of(weights, squares)
    unseen = np.maximum(variances - squares, 0)
    edges = np.sort(judgement.sign * categories.edges).tolist() if categories else []
    typical = tails.passing.independent(bounds[1:]).unseen[rising]
    clustering = None if tails.widening is None else np.asarray(clustering_of(tails, weights))
    channel = Channel(
        name=name,
        signal=first,
        backgrounds=tuple(backgrounds),
        unseen=unseen,
        typical_weights=typical,
        clustering=clustering,
    )
    return RegionBins(channel, tuple(edges))


def _template(
    store: Store, axis: AxisKey, process: Process, bounds: Integers, rising: slice, as_factors: set[str]
) -> Template:
    counts, variants = store.counts([process], axis), variants_of(store.config)
    yields, squares = (sum_between(each, bounds)[rising] for each in (counts.weights, counts.squares))
    sides: dict[str, dict[str, Floats]] = {}
    if any(variant.name not in as_factors for variant in variants):
        thresholds = np.append(store.bins(axis).lowest[bounds[1:-1] - 1], np.nan)
        shifts = np.diff(template_shifts(store, process, axis, bounds[1:], thresholds), prepend=0)[:, rising]
        for variant, varied in zip(variants, yields + shifts, strict=True):
            if variant.name not in as_factors:
                sides.setdefault(variant.name, {})[variant.direction] = varied
    return Template(process.name, yields, squares, {name: Varied(**each) for name, each in sides.items()})
