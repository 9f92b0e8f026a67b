"""The median and the resolution in bins of the target or of another variable."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from heppr.analysis.plain import plain
from heppr.binning.counts import sum_between
from heppr.columns import Floats, Integers
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.jackknife import QUANTILE_BLOCKS, Jackknifed
from heppr.metrics.regression import median_and_resolution, resolution
from heppr.results.slices import SLICES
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
    median: Band
    resolution: Band
    resolution_ratio: Band | None = None
    median_ratio: Band | None = None

    def as_json(self) -> Any:
        """Return it as ``results.json`` has it."""
        return plain({name: value for name, value in vars(self).items() if value is not None})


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
        kept = filled_edges(replace(residual, processes=analysis.processes).coarse(SLICES)[1][1:-2].summed())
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
    found = [median_and_resolution(bins, row, relative=sums.score.role == "response") for row in rows]
    median, width = np.moveaxis(np.array(found), 0, -1)
    return (median, width) if binning else (median[:, 0], width[:, 0])


def _alone(sums: Sums, binning: Binning) -> SpreadProfile:
    bins, slices = sums.coarse(SLICES, binning.name)
    joined, relative = slices.map(binning.joined), sums.score.role == "response"
    widening = sums.widening
    rows = [resolution(bins, joined[row], relative=relative, widening=widening) for row in range(len(binning.centres))]
    outside = float(slices.weights[[0, -2, -1]].sum() / slices.weights.sum())
    median, width = Band.of(row.median for row in rows), Band.of(row.resolution for row in rows)
    return SpreadProfile(binning.edges, binning.centres, outside, median, width)


def _jackknifed(profile: SpreadProfile, sums: Sums, binning: Binning) -> tuple[Jackknifed, Jackknifed]:
    medians, widths = replicas_of(sums, binning)
    return Jackknifed(profile.median.value, medians), Jackknifed(profile.resolution.value, widths)


def profile_of(sums: Sums, binning: Binning) -> SpreadProfile:
    """Return the profile of a residual or a response."""
    profile = _alone(sums, binning)
    if (reference := sums.reference) is None:
        return profile
    median, width = _jackknifed(profile, sums, binning)
    their_median, their_width = _jackknifed(_alone(reference, binning), reference, binning)
    median_ratio = median.over(their_median) if sums.score.role == "response" else None
    return replace(profile, resolution_ratio=width.over(their_width), median_ratio=median_ratio)
