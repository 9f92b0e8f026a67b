"""The results of one prediction."""

from __future__ import annotations

from dataclasses import dataclass, field

from heppr import config as models
from heppr.analysis.analysis import Analysis
from heppr.analysis.plain import INLINE
from heppr.analysis.unit import answer
from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.names import read_rae
from heppr.metrics.regression import Moments, resolution
from heppr.store.keys import AxisKey, Key, Score
from heppr.studies.classes.results import Read

MOMENTS, SLICES = "moments", "slices"
TARGET = Score("target")


@dataclass(frozen=True)
class Profile:
    """The median and resolution in bins of a variable. `outside` is the share of the weight beyond its edges."""

    edges: Floats
    outside: float
    median: Band
    resolution: Band


@dataclass(frozen=True, eq=False)
class Spread:
    """The distribution of the residual or the response: its median and resolution, overall and against the target."""

    median: Estimate
    resolution: Estimate
    versus_target: Profile
    analysis: Analysis = field(repr=False)
    axis: AxisKey = field(repr=False)

    @property
    def bins(self) -> Bins:
        """Its fine bins."""
        return self.analysis.store.bins(self.axis)

    @property
    def counts(self) -> Counts:
        """What they hold."""
        return self.analysis.store.counts(self.analysis.processes, self.axis)


@dataclass(frozen=True, eq=False)
class Regression:
    """What a prediction does.

    Attributes
    ----------
    estimates
        `mse`, `rmse`, `mae`, `rae`, `r2` and `bias`.
    residual
        Prediction − target.
    response
        Prediction/target, without targets of 0 and with a relative resolution. A target of both signs has none.
    """

    estimates: dict[str, Estimate] = field(metadata=INLINE)
    residual: Spread
    response: Spread | None
    prediction: models.Discriminant = field(repr=False)

    @property
    def config(self) -> models.Config:
        """The job's configuration."""
        return self.residual.analysis.config


def moments_of(analysis: Analysis, prediction: str) -> Moments:
    """Return the streamed sums."""
    store, processes, target = analysis.store, analysis.processes, AxisKey(TARGET, analysis.region)
    analysis.require_weight(processes, target, "the regression")
    key = Key(MOMENTS, "", Score("residual", prediction), analysis.region)
    sums, products = store.summed(processes, key, "sums"), store.summed(processes, key, "products", power=2)
    first, second = store.records[key._replace(sample=processes[0].samples[0].name)]["pivots"].tolist()
    return Moments(sums, products, (first, second), store.bins(target), store.counts(processes, target))


@answer
def regressions_of(analysis: Analysis) -> dict[str, Regression]:
    """Return each prediction's results. A region without entries has none."""
    predictions = analysis.config.predictions
    if (
        predictions
        and analysis.region
        and not analysis.store.weight(analysis.processes, AxisKey(TARGET, analysis.region)) > 0
    ):
        return {}
    return {each.name: _regression(analysis, each) for each in predictions}


def _regression(analysis: Analysis, prediction: models.Discriminant) -> Regression:
    moments = moments_of(analysis, prediction.name)
    rae, target = moments.estimates["rae"], moments.target_bins
    estimates = moments.estimates | {"rae": Read(**vars(rae), reading=read_rae(rae.value))}
    has_both_signs = target.lowest[-1] < 0 < target.highest[0]
    response = None if has_both_signs else _spread(analysis, Score("response", prediction.name))
    return Regression(estimates, _spread(analysis, Score("residual", prediction.name)), response, prediction)


def _spread(analysis: Analysis, score: Score) -> Spread:
    store, processes, relative = analysis.store, analysis.processes, score.role == "response"
    axis, key = AxisKey(score, analysis.region), Key(SLICES, "", score, analysis.region)
    bins, slices = store.bins(axis), store.coarse(processes, key)
    edges, coarse = (
        store.records[key._replace(sample=processes[0].samples[0].name)]["edges"],
        bins.merged(store.shared_bounds(key)),
    )
    rows = [resolution(coarse, slices[row], relative=relative) for row in range(1, len(edges))]
    outside = float(slices.weights[[0, -2]].sum() / slices.weights.sum())
    profile = Profile(edges, outside, Band.of(row.median for row in rows), Band.of(row.resolution for row in rows))
    overall = resolution(bins, store.counts(processes, axis), relative=relative)
    return Spread(overall.median, overall.resolution, profile, analysis, axis)
