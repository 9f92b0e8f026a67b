"""Which bins each region gives to the fit: those of the configuration, or categories that heppr chooses."""

from __future__ import annotations

from bisect import bisect_left

import numpy as np

from heppr.analysis.analysis import Analysis
from heppr.analysis.judgement import Judgement
from heppr.analysis.region_overlap import overlap_of
from heppr.analysis.unit import Unit
from heppr.columns import Integers
from heppr.config import Optimize
from heppr.errors import DataError
from heppr.metrics.categories import Categories
from heppr.metrics.fit_boundaries import NOTABLE_GAIN, candidate_cuts, moved_bounds
from heppr.metrics.likelihood.expected import significance_of
from heppr.metrics.likelihood.model import Channel, Model
from heppr.metrics.likelihood.prepare import prepare
from heppr.metrics.significance import Merit
from heppr.remember import cached
from heppr.results.fit.channels import RegionBins, fit_options, is_fitted, model_of, score_bins
from heppr.results.fit.given import given_bins
from heppr.store.processes import Process
from heppr.store.variations import fewest_edges


def merit_of_categories(optimize: Optimize) -> Merit:
    """Return what the categories have the most of, whichever figure chooses the best cut."""
    return Merit("asimov", optimize.background_uncertainty, optimize.simulation_uncertainty, optimize.min_entries)


def wanted_categories(analysis: Analysis) -> int | None:
    """Return how many categories a region is to have, unless it is a control region or has bins of its own."""
    if analysis.is_control or analysis.config.given_bins(analysis.region):
        return None
    return fit_options(analysis.config).categories


def bins_of(analysis: Analysis, judgement: Judgement, signal: Process, *, alone: bool = False) -> RegionBins:
    """Return a region's bins. It has one if it is given none and has no categories, or lacks signal or background.

    With `alone`, the categories are the best for that region without variations.
    """
    if given := analysis.config.given_bins(analysis.region):
        return given_bins(analysis, judgement, signal, given)
    unit = analysis.units.get(judgement.score)
    if unit and len(unit.signal) > 1:
        unit = unit.by_signal.get(signal.name)
    if unit is None:
        return score_bins(analysis, judgement, signal)
    return _bins_alone(unit) if alone else bins_of_unit(unit)


@cached
def bins_of_unit(unit: Unit) -> RegionBins:
    """Return the categories of a unit with one signal as a channel."""
    chosen = chosen_categories(unit)
    return _bins_alone(unit) if chosen is _best_alone(unit) else _bins_in(unit, chosen)


@cached
def _channels_alone(analysis: Analysis, judgement: Judgement) -> dict[str, Channel]:
    """Return a region's channel for each signal. All are made at once, while its fine histograms are in memory."""
    return {signal.name: bins_of(analysis, judgement, signal, alone=True).channel for signal in judgement.signal}


@cached
def _bins_alone(unit: Unit) -> RegionBins:
    return _bins_in(unit, _best_alone(unit))


def _bins_in(unit: Unit, categories: Categories | None) -> RegionBins:
    if categories is None:
        return score_bins(unit.analysis, unit.judgement, unit.signal[0])
    channel = score_bins(unit.analysis, unit.judgement, unit.signal[0], categories.bounds).channel
    return RegionBins(channel, tuple(categories.edges.tolist()))


@cached
def _best_alone(unit: Unit) -> Categories | None:
    """Return the best categories without variations: as many as are wanted, if each can have `min_entries`."""
    if not (wanted := wanted_categories(unit.analysis)):
        return None
    if found := _divided_into(unit, wanted):
        return found
    counts = range(2, wanted)
    allowed = bisect_left(counts, True, key=lambda count: _divided_into(unit, count) is None)
    return _divided_into(unit, counts[allowed - 1]) if allowed else None


def _divided_into(unit: Unit, count: int) -> Categories | None:
    try:
        return unit.scan.categories_for(count, merit_of_categories(fit_options(unit.config)))
    except DataError:
        return None


def are_for_the_fit(unit: Unit) -> bool:
    """Whether a unit's boundaries allow for what only the fit holds: variations and free normalisations."""
    config = unit.config
    is_in_fit = unit.is_shown and is_fitted(unit.judgement) and unit.analysis.is_fitted
    return bool(config.variations or config.fit.free) and is_in_fit and not overlap_of(unit.analysis.job)


@cached
def chosen_categories(unit: Unit) -> Categories | None:
    """Return the categories that are reported and fitted. They may be fewer than are wanted.

    They are the best without variations, unless others give the whole fit a notably higher significance. Meanwhile
    the other regions keep their best categories without variations, so that no region waits for another's search.
    """
    start = _best_alone(unit)
    if start is None or not len(start.edges) or not are_for_the_fit(unit):
        return start
    job, scan, signal = unit.analysis.job, unit.scan, unit.signal[0]
    merit = merit_of_categories(fit_options(unit.config))
    others = [
        _channels_alone(analysis, unit.judgement)[signal.name]
        for analysis in job.regions.values()
        if analysis.is_fitted and analysis is not unit.analysis
    ]

    def model_in(bounds: Integers) -> Model:
        own = score_bins(unit.analysis, unit.judgement, signal, bounds).channel
        return model_of(unit.config, unit.judgement, signal, [own, *others])

    # Between these cuts the varied yields are only estimated, and a search would seek out the estimate's errors.
    exact = unit.store.bounds(unit.axis, fewest_edges(unit.store, unit.axis))
    cuts = np.union1d(candidate_cuts(scan, exact, merit), start.bounds)
    bounds = moved_bounds(scan, model_in(cuts), cuts, start.bounds, merit)
    if bounds is None:
        return start
    before, after = (significance_of(prepare(model_in(tried))) for tried in (start.bounds, bounds))
    return scan.categories_at(bounds, merit) if after > NOTABLE_GAIN * before else start
