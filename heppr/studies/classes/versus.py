"""A classifier's accuracy, and each class's efficiency, in bins of another variable."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from heppr import config as models
from heppr.analysis.analysis import Analysis
from heppr.binning.counts import effective_entries
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.jackknife import Jackknifed, left_out
from heppr.metrics.tails import FEW
from heppr.results.slices import SLICED_BLOCKS, outside_shares
from heppr.studies.classes.cells import prediction_key, share_of, shares_events

_RIGHT = np.array([False, True, False, False])  # above the true class, it, below it, and NaN


@dataclass(frozen=True)
class AccuracyRatios:
    """A classifier's values over the reference's, with paired intervals. NaN where few entries are right."""

    reference: str
    accuracy: Band
    signal_efficiency: dict[str, Band]


@dataclass(frozen=True)
class AccuracyVersus:
    """The share that is predicted rightly in each bin: of all classes together, and of each.

    Attributes
    ----------
    outside
        The share of all weight that is below the edges, above them, or NaN.
    """

    edges: Floats
    outside: dict[str, float]
    accuracy: Band
    signal_efficiency: dict[str, Band]
    comparison: AccuracyRatios | None
    variable: models.VersusConfig = field(repr=False)


@dataclass(frozen=True)
class _Predictions:
    """Σw and Σw² by bin of the variable, by block of events and by bin of the prediction."""

    weights: Floats
    squares: Floats

    def sums(self, right: bool) -> tuple[Floats, Floats]:
        """Return Σw and Σw² of the right predictions, or of the wrong ones, in each bin of the variable."""
        weights, squares = (sums[1:-2, :, right == _RIGHT].sum(axis=(1, 2)) for sums in (self.weights, self.squares))
        return weights, squares

    @property
    def replicas(self) -> Floats:
        replicas = left_out(self.weights[1:-2].swapaxes(0, 1))
        return divide(replicas[..., _RIGHT].sum(axis=-1), replicas.sum(axis=-1))

    def band(self, *, shared: bool) -> Band:
        return share_of(self.sums(right=True), self.sums(right=False), self.replicas if shared else None)

    @property
    def comparable(self) -> Jackknifed:
        """The share that is right, or NaN where too few entries are for a ratio."""
        is_enough = effective_entries(*self.sums(right=True)) >= FEW
        return Jackknifed(np.where(is_enough, self.band(shared=False).value, np.nan), self.replicas).where_positive()


def _filled(
    analysis: Analysis, classifier: models.Classifier, variable: str
) -> tuple[_Predictions, dict[str, _Predictions]]:
    """Return the sums of all classes together, and of each."""
    key, store = prediction_key(analysis, classifier, SLICED_BLOCKS, variable), analysis.store
    together, *apart = (
        _Predictions(store.summed(processes, key, "weights"), store.summed(processes, key, "squares", 2))
        for processes in (analysis.processes, *([process] for process in analysis.processes))
    )
    return together, {process.name: sums for process, sums in zip(analysis.processes, apart, strict=True)}


def accuracy_versus(
    analysis: Analysis, classifier: models.Classifier, reference: models.Classifier | None
) -> dict[str, AccuracyVersus]:
    """Return a classifier's results against each ``versus`` variable."""
    found, shared = {}, shares_events(analysis, classifier)
    for variable in analysis.config.versus:
        (together, apart), ratios = _filled(analysis, classifier, variable.name), None
        if reference:
            whole, theirs = _filled(analysis, reference, variable.name)
            by_class = {name: own.comparable.over(theirs[name].comparable) for name, own in apart.items()}
            ratios = AccuracyRatios(reference.name, together.comparable.over(whole.comparable), by_class)
        found[variable.name] = AccuracyVersus(
            np.array(variable.edges),
            outside_shares(together.weights.sum(axis=(1, 2))),
            together.band(shared=shared),
            {name: sums.band(shared=shared) for name, sums in apart.items()},
            ratios,
            variable,
        )
    return found
