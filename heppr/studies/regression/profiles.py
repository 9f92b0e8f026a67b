"""The median and the resolution in bins of the target or of another variable."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from heppr.analysis.plain import IF_ANY
from heppr.binning.counts import sum_between
from heppr.columns import Floats, Integers
from heppr.config import VersusConfig
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.jackknife import QUANTILE_BLOCKS
from heppr.metrics.regression import median_and_resolution, resolution
from heppr.results.profiles import INSIDE, SLICES, Profile, VariableBins, outside_shares, profile_of, with_ratios
from heppr.studies.regression.edges import filled_edges
from heppr.studies.regression.sums import BLOCK_SLICES, CENTRES, TARGET, Sums


@dataclass(frozen=True)
class SpreadProfile:
    """The median and resolution in bins of a variable.

    Attributes
    ----------
    centres
        The variable's mean in each bin.
    outside
        The share of the weight that is in no bin.
    resolution_ratio, median_ratio
        Over the reference's, on the same entries. The medians of a residual lie around 0, and have no ratio.
    """

    edges: Floats
    centres: Floats
    outside: float
    median: Profile
    resolution: Profile
    resolution_ratio: Band | None = field(metadata=IF_ANY)
    median_ratio: Band | None = field(metadata=IF_ANY)


@dataclass(frozen=True)
class Binning:
    """The bins of a variable, or of the target, among the stored slices.

    `detail` names the records, and is empty for the target. `rows` are the slices at which the bins start.
    """

    bins: VariableBins
    detail: str
    rows: Integers

    def joined(self, slices: Floats) -> Floats:
        """Return stored slices in these bins."""
        return np.moveaxis(sum_between(np.moveaxis(slices, 0, -1), self.rows), -1, 0)


def binning_of(residual: Sums, variable: VersusConfig | None) -> Binning | None:
    """Return the bins of a variable or else of the target, if they were filled. All samples have the same edges."""
    analysis, target, detail = residual.analysis, residual.of(TARGET), variable.name if variable else ""
    if (record := residual.first(residual.key(SLICES, detail))) is None:
        return None
    edges, kept = record["edges"], np.arange(len(record["edges"]))
    if variable:
        name, label = variable.name, variable.label
        weights, moments = analysis.store.summed(residual.processes, target.key(CENTRES, detail), "sums")
    else:
        name, label = analysis.config.target or "", analysis.config.target_label or ""
        kept = filled_edges(replace(residual, processes=analysis.processes).coarse(SLICES)[1][INSIDE].summed())
        edges = edges[kept]
        weights, moments = _target_sums(target, edges)
    means = np.where(weights > 0, divide(moments, weights), edges[:-1] / 2 + edges[1:] / 2)
    outside = outside_shares(residual.coarse(SLICES, detail)[1].weights.sum(axis=1))
    bins = VariableBins(name, label, edges, outside, centres=np.clip(means, edges[:-1], edges[1:]))
    return Binning(bins, detail, kept + 1)


def _target_sums(target: Sums, edges: Floats) -> tuple[Floats, Floats]:
    """Return Σw and Σw·y between some edges, from the target's fine bins, which fall."""
    middles, weights = target.bins.lowest / 2 + target.bins.highest / 2, target.counts().weights
    bounds = np.searchsorted(-middles, -edges[::-1], side="right")
    moments = weights * np.nan_to_num(middles, posinf=0, neginf=0)
    return sum_between(weights, bounds)[::-1], sum_between(moments, bounds)[::-1]


def replicas_of(sums: Sums, binning: Binning | None = None) -> tuple[Floats, Floats]:
    """Return the median and the resolution with each block of events left out: in each bin, or else of all entries."""
    bins, counts = sums.coarse(BLOCK_SLICES, binning.detail if binning else "")
    # In folders of format 2, the slices and the blocks are one dimension.
    slices = counts.weights.reshape(-1, QUANTILE_BLOCKS, len(bins))
    rows = binning.joined(slices) if binning else slices.sum(axis=0, keepdims=True)
    found = [median_and_resolution(bins, row, relative=sums.is_response) for row in rows]
    median, width = np.moveaxis(np.array(found), 0, -1)
    return (median, width) if binning else (median[:, 0], width[:, 0])


def _median_and_resolution(sums: Sums, binning: Binning, *, is_compared: bool) -> dict[str, Profile]:
    bins, slices = sums.coarse(SLICES, binning.detail)
    joined, measure = slices.map(binning.joined), partial(resolution, relative=sums.is_response, widening=sums.widening)
    by_bin = [measure(bins, joined[row]) for row in range(len(joined.weights))]
    medians, widths = replicas_of(sums, binning) if is_compared else (None, None)
    return {
        "median": profile_of(
            binning.bins, Band.of(one.median for one in by_bin), medians if sums.is_response else None
        ),
        "resolution": profile_of(binning.bins, Band.of(one.resolution for one in by_bin), widths),
    }


def spread_profile(sums: Sums, binning: Binning) -> SpreadProfile:
    """Return the median and the resolution of a residual or a response, in some bins."""
    reference = sums.reference
    profiles = _median_and_resolution(sums, binning, is_compared=reference is not None)
    if reference:
        profiles = with_ratios(profiles, _median_and_resolution(reference, binning, is_compared=True))
    bins, median, width = binning.bins, profiles["median"], profiles["resolution"]
    assert bins.centres is not None
    return SpreadProfile(bins.edges, bins.centres, bins.share_outside, median, width, width.ratio, median.ratio)
