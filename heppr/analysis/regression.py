"""A prediction of a quantity: its errors, and its resolution overall and against the target."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heppr import config as models
from heppr.analysis import keys
from heppr.analysis.samples import Process, Samples
from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats
from heppr.fill.requests import NOMINAL, Key, Kind
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.regression import Moments, Resolution, resolution


@dataclass(frozen=True)
class Spread:
    """The distribution of the residual or the response, and its median and resolution in bins of the target."""

    bins: Bins
    counts: Counts
    overall: Resolution
    edges: Floats
    medians: Band
    resolutions: Band
    outside: float
    """The share of the weight whose target lies beyond the edges."""


@dataclass(frozen=True, eq=False)
class Regression:
    """The results of one prediction."""

    samples: Samples
    processes: tuple[Process, ...]
    prediction: models.Discriminant

    def _record(self, kind: Kind, score: str, detail: str = "") -> dict[str, Floats]:
        return self.samples.histograms.records[Key(self.processes[0].samples[0].name, NOMINAL, kind, score, detail)]

    @cached_property
    def moments(self) -> Moments:
        """The streamed sums."""
        samples, name = self.samples, self.prediction.name
        score = keys.residual(name)
        samples.require_weight(self.processes, keys.TARGET, "the regression")
        return Moments(
            samples.record(self.processes, Kind.MOMENTS, score, "sums", name),
            samples.record(self.processes, Kind.MOMENTS, score, "products", name, power=2),
            tuple(self._record(Kind.MOMENTS, score, name)["pivots"].tolist()),
            samples.histograms.bins[keys.TARGET],
            samples.counts(self.processes, keys.TARGET),
        )

    @property
    def estimates(self) -> dict[str, Estimate]:
        """`mse`, `rmse`, `mae`, `rae`, `r2` and `bias`."""
        return self.moments.estimates

    @cached_property
    def residual(self) -> Spread:
        """Prediction − target."""
        return self._spread(keys.residual(self.prediction.name), relative=False)

    @cached_property
    def response(self) -> Spread | None:
        """Prediction/target, without targets of 0 and with a relative resolution. A target of both signs has none."""
        target = self.moments.target_bins
        if target.lowest[-1] < 0 < target.highest[0]:
            return None
        return self._spread(keys.response(self.prediction.name), relative=True)

    def _spread(self, score: str, *, relative: bool) -> Spread:
        bins, counts = self.samples.histograms.bins[score], self.samples.counts(self.processes, score)
        record, slices = self._record(Kind.SLICES, score), self.samples.counts(self.processes, score, kind=Kind.SLICES)
        coarse = bins.merged(record["bounds"].astype(np.int64))
        rows = [resolution(coarse, slices[row], relative=relative) for row in range(1, len(record["edges"]))]
        medians, widths = Band.of(row.median for row in rows), Band.of(row.resolution for row in rows)
        outside = float(slices.weights[[0, -2]].sum() / slices.weights.sum())
        return Spread(
            bins, counts, resolution(bins, counts, relative=relative), record["edges"], medians, widths, outside
        )
