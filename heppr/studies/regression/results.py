"""The results of one prediction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import nan

from heppr import config as models
from heppr.analysis.analysis import Analysis
from heppr.analysis.plain import IF_ANY, INLINE
from heppr.binning.counts import Bins, Counts
from heppr.columns import Floats
from heppr.metrics.intervals import Estimate, WordedEstimate
from heppr.metrics.jackknife import Jackknifed, Tested
from heppr.metrics.names import read_rae
from heppr.metrics.regression import Moments, mean_errors, resolution
from heppr.metrics.shapes import KolmogorovTest, kolmogorov_test
from heppr.metrics.tails import FEW
from heppr.remember import cached
from heppr.results.checks import Differences, TrainingCheck
from heppr.store.keys import NOMINAL, AxisKey, Score, Variant
from heppr.store.processes import Process
from heppr.studies.regression.profiles import Binning, SpreadProfile, binning_of, replicas_of, spread_profile
from heppr.studies.regression.sums import ERRORS, MOMENTS, TARGET, Sums, trained_variant


@dataclass(frozen=True, eq=False)
class Spread:
    """The distribution of the residual or the response: its median and resolution, overall and against the target."""

    median: Estimate
    resolution: Estimate
    versus_target: SpreadProfile
    sums: Sums = field(repr=False)

    @property
    def bins(self) -> Bins:
        """Its fine bins."""
        return self.sums.bins

    @property
    def counts(self) -> Counts:
        """What its fine bins hold."""
        return self.sums.counts()


@dataclass(frozen=True)
class SpreadsVersus:
    """The residual and the response in bins of a variable, whose mean in each is in `centres`."""

    edges: Floats
    centres: Floats
    residual: SpreadProfile
    response: SpreadProfile | None


@dataclass(frozen=True)
class PredictionComparison(Differences):
    """Its errors and resolutions minus the reference's. A target of both signs has no response."""

    rmse_difference: Tested
    mae_difference: Tested
    residual_resolution_difference: Tested
    response_resolution_difference: Tested | None = field(default=None, metadata=IF_ANY)


@dataclass(frozen=True)
class TrainingErrors(TrainingCheck):
    """The errors on the training set, those minus the test set's, and the test of their residuals.

    Nothing is tested if the training set `is_copy` of the test set, or if that has too few entries.
    """

    train_rmse: Estimate
    train_mae: Estimate
    rmse_gap: Tested
    mae_gap: Tested
    residual: KolmogorovTest
    is_copy: bool

    # The verdict rests on the MAE, since a few outliers can dominate the RMSE.
    metric, higher_is_better, compared = "mae", False, "errors"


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
    folds
        The `rmse` and `mae` of each fold.
    by_sample
        The same for each of several samples or groups, which is then its `sample`.
    """

    estimates: dict[str, Estimate] = field(metadata=INLINE)
    residual: Spread
    response: Spread | None
    versus: dict[str, SpreadsVersus] = field(metadata=IF_ANY)
    comparison: PredictionComparison | None = field(metadata=IF_ANY)
    overtraining: TrainingErrors | None = field(metadata=IF_ANY)
    folds: list[dict[str, Estimate]] = field(metadata=IF_ANY)
    prediction: models.Discriminant = field(repr=False)
    by_sample: dict[str, Regression] = field(default_factory=dict, metadata=IF_ANY)
    sample: Process | None = field(default=None, repr=False)

    @property
    def config(self) -> models.Config:
        """The job's configuration."""
        return self.residual.sums.analysis.config

    @property
    def spreads(self) -> dict[str, Spread]:
        """The ``residual``, and the ``response`` if there is one."""
        return {"residual": self.residual} | ({"response": self.response} if self.response else {})

    def profiles(self, variable: str | None) -> dict[str, SpreadProfile]:
        """Return their profiles in a variable under `versus`, or with None in the target."""
        if variable is None:
            return {name: spread.versus_target for name, spread in self.spreads.items()}
        return {name: getattr(self.versus[variable], name) for name in self.spreads}


def moments_of(analysis: Analysis, prediction: str, processes: Sequence[Process]) -> Moments:
    """Return the streamed sums."""
    store, residual = analysis.store, Sums(analysis, processes, Score("residual", prediction))
    target, key = residual.of(TARGET), residual.key(MOMENTS)
    analysis.require_weight(processes, target.axis, "the regression")
    sums, products = store.summed(processes, key, "sums"), store.summed(processes, key, "products", power=2)
    first, second = store.records[key._replace(sample=processes[0].samples[0].name)]["pivots"].tolist()
    return Moments(sums, products, (first, second), target.bins, target.counts(), residual.event_products)


@cached
def regressions_of(analysis: Analysis) -> dict[str, Regression]:
    """Return each prediction's results. A region without entries has none."""
    store, processes, target = analysis.store, analysis.processes, AxisKey(TARGET, analysis.region)
    if not analysis.config.predictions or (analysis.region and not store.weight(processes, target) > 0):
        return {}
    apart = [process for process in processes if len(processes) > 1 and store.weight([process], target) > 0]
    found = {}
    for prediction in analysis.config.predictions:
        whole = _regression(analysis, prediction, processes)
        by_sample = {
            process.name: replace(_regression(analysis, prediction, [process]), sample=process) for process in apart
        }
        found[prediction.name] = replace(whole, by_sample=by_sample)
    return found


def _regression(analysis: Analysis, prediction: models.Discriminant, processes: Sequence[Process]) -> Regression:
    moments = moments_of(analysis, prediction.name, processes)
    rae, target = moments.estimates["rae"], moments.target_bins
    estimates = moments.estimates | {"rae": WordedEstimate(**vars(rae), reading=read_rae(rae.value))}
    residual = Sums(analysis, processes, Score("residual", prediction.name))
    response = None if target.lowest[-1] < 0 < target.highest[0] else residual.of(Score("response", prediction.name))
    of_target, versus = binning_of(residual, None), {}
    assert of_target
    for variable in analysis.config.versus:
        if binning := binning_of(residual, variable):
            of_residual = spread_profile(residual, binning)
            of_response = spread_profile(response, binning) if response else None
            versus[variable.name] = SpreadsVersus(of_residual.edges, of_residual.centres, of_residual, of_response)
    folds = range(len(prediction.folds.scores) if prediction.folds else 0)
    return Regression(
        estimates,
        _spread(residual, of_target),
        _spread(response, of_target) if response else None,
        versus,
        _compared(residual, response),
        _overtraining(residual, trained_variant(analysis.config, prediction)),
        [{name: error.estimate() for name, error in _errors(residual, detail=str(fold)).items()} for fold in folds],
        prediction,
    )


def _overall(sums: Sums) -> tuple[Estimate, Estimate]:
    found = resolution(sums.bins, sums.counts(), relative=sums.is_response, widening=sums.widening)
    return found.median, found.resolution


def _spread(sums: Sums, binning: Binning) -> Spread:
    return Spread(*_overall(sums), spread_profile(sums, binning), sums)


def _errors(residual: Sums, variant: Variant = NOMINAL, detail: str = "") -> dict[str, Jackknifed]:
    return mean_errors(
        residual.analysis.store.summed(residual.processes, residual.key(ERRORS, detail, variant), "sums")
    )


def _untested(difference: Tested) -> Tested:
    return replace(difference, low=nan, high=nan, p_value=nan)


def _is_small(residual: Sums) -> bool:
    """Whether it has too few entries for a test that rests on a normal distribution."""
    return bool(residual.counts().summed().effective < FEW)


def _statistics(residual: Sums, response: Sums | None) -> dict[str, Jackknifed]:
    """Return what is compared with the reference, in the order of a `PredictionComparison`."""
    found = _errors(residual)
    for sums in filter(None, (residual, response)):
        found[f"{sums.score.role}_resolution"] = Jackknifed(_overall(sums)[1].value, replicas_of(sums)[1])
    return found


def _compared(residual: Sums, response: Sums | None) -> PredictionComparison | None:
    if (reference := residual.reference) is None:
        return None
    own, other = _statistics(residual, response), _statistics(reference, response.reference if response else None)
    differences = {name: own[name].minus(other[name], rounding=0) for name in own}
    if _is_small(residual):
        differences = {name: _untested(difference) for name, difference in differences.items()}
    return PredictionComparison(reference.score.name, *differences.values())


def _overtraining(residual: Sums, variant: Variant | None) -> TrainingErrors | None:
    if variant is None or residual.first(residual.key(ERRORS, variant=variant)) is None:
        return None
    analysis = residual.analysis
    if not analysis.region and len(residual.processes) == len(analysis.processes):
        analysis.require_weight(residual.processes, residual.axis, "the regression", variant)
    if not analysis.store.weight(residual.processes, residual.axis, variant) > 0:
        return None
    # Blocks pair the two where they are the same entries, as with folds, and are independent where they are not.
    train, test = _errors(residual, variant), _errors(residual)
    gaps = train["rmse"].minus(test["rmse"], rounding=0), train["mae"].minus(test["mae"], rounding=0)
    tested = kolmogorov_test(
        *(analysis.store.tails(residual.processes, residual.axis, own) for own in (variant, NOMINAL))
    )
    errors = train["rmse"].estimate(), train["mae"].estimate()
    # Two different sets never have the same errors to the last digits.
    is_copy = all(abs(gap.value) < 1e-9 * error.value for gap, error in zip(gaps, errors, strict=True))
    if is_copy or _is_small(residual):
        gaps, tested = (_untested(gaps[0]), _untested(gaps[1])), replace(tested, p_value=nan)
    return TrainingErrors(*errors, *gaps, tested, is_copy)
