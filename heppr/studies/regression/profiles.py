"""The median and the resolution in bins of the target or of another variable."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import numpy as np

from heppr.analysis.plain import IF_ANY
from heppr.binning.counts import sum_between
from heppr.columns import Floats, Integers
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
    """The bins of a variable, or without a name of the target. `rows` are the stored slices at which they start."""

    name: str
    edges: Floats
    rows: Integers
    centres: Floats

    def joined(self, slices: Floats) -> Floats:
        """Return stored slices in these bins."""
        return np.moveaxis(sum_between(np.moveaxis(slices, 0, -1), self.rows), -1, 0)


def binning_of(residual: Sums, name: str) -> Binning | None:
    """Return the bins of a variable, if they were filled. Their edges are the same for all samples."""
    analysis, target = residual.analysis, residual.of(TARGET)
    if (record := residual.first(residual.key(SLICES, name))) is None:
        return None
    edges, kept = record["edges"], np.arange(len(record["edges"]))
    if name:
        weights, moments = analysis.store.summed(residual.processes, target.key(CENTRES, name), "sums")
    else:
        kept = filled_edges(replace(residual, processes=analysis.processes).coarse(SLICES)[1][INSIDE].summed())
        edges, middles, own = edges[kept], target.bins.lowest / 2 + target.bins.highest / 2, target.counts().weights
        # The fine bins fall, so each drawn bin is a run of them.
        bounds = np.searchsorted(-middles, -edges[::-1], side="right")
        weights, moments = (
            sum_between(sums, bounds)[::-1] for sums in (own, own * np.nan_to_num(middles, posinf=0, neginf=0))
        )
    centres = np.where(weights > 0, divide(moments, weights), edges[:-1] / 2 + edges[1:] / 2)
    return Binning(name, edges, kept + 1, np.clip(centres, edges[:-1], edges[1:]))


def replicas_of(sums: Sums, binning: Binning | None = None) -> tuple[Floats, Floats]:
    """Return the median and the resolution with each block of events left out: in each bin, or else of all entries."""
    bins, counts = sums.coarse(BLOCK_SLICES, binning.name if binning else "")
    # In folders of format 2, the slices and the blocks are one dimension.
    slices = counts.weights.reshape(-1, QUANTILE_BLOCKS, len(bins))
    rows = binning.joined(slices) if binning else slices.sum(axis=0, keepdims=True)
    found = [median_and_resolution(bins, row, relative=sums.is_response) for row in rows]
    median, width = np.moveaxis(np.array(found), 0, -1)
    return (median, width) if binning else (median[:, 0], width[:, 0])


def _median_and_resolution(sums: Sums, binning: Binning, *, is_compared: bool) -> dict[str, Profile]:
    bins, slices = sums.coarse(SLICES, binning.name)
    joined, widening = slices.map(binning.joined), sums.widening
    by_bin = [
        resolution(bins, joined[row], relative=sums.is_response, widening=widening)
        for row in range(len(binning.centres))
    ]
    outside = outside_shares(slices.weights.sum(axis=1))
    variable = VariableBins(*_name_and_label(sums, binning), binning.edges, outside, centres=binning.centres)
    medians, widths = replicas_of(sums, binning) if is_compared else (None, None)
    return {
        "median": profile_of(variable, Band.of(one.median for one in by_bin), medians if sums.is_response else None),
        "resolution": profile_of(variable, Band.of(one.resolution for one in by_bin), widths),
    }


def _name_and_label(sums: Sums, binning: Binning) -> tuple[str, str]:
    config = sums.analysis.config
    labels = {variable.name: variable.label for variable in config.versus}
    return (binning.name, labels[binning.name]) if binning.name else (config.target or "", config.target_label or "")


def spread_profile(sums: Sums, binning: Binning) -> SpreadProfile:
    """Return the median and the resolution of a residual or a response, in some bins."""
    reference = sums.reference
    profiles = _median_and_resolution(sums, binning, is_compared=reference is not None)
    if reference:
        profiles = with_ratios(profiles, _median_and_resolution(reference, binning, is_compared=True))
    median, width = profiles.values()
    outside = median.bins.share_outside
    return SpreadProfile(binning.edges, binning.centres, outside, median, width, width.ratio, median.ratio)
