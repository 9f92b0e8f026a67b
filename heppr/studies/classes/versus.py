"""A classifier's accuracy, and each class's efficiency, in bins of another variable."""

from __future__ import annotations

from dataclasses import dataclass

from heppr import config as models
from heppr.analysis.analysis import Analysis
from heppr.binning.counts import effective_entries
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.jackknife import left_out
from heppr.metrics.tails import FEW
from heppr.results.profiles import INSIDE, SLICED_BLOCKS, Profile, VariableBins, profile_of, ratios_of, with_ratios
from heppr.studies.classes.cells import prediction_key, share_of, shares_events

_RIGHT = 1  # the bins of a prediction are: above the true class, that class, below it, and NaN
_WRONG = [0, 2, 3]
_ALL_CLASSES = ""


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
    accuracy: Profile
    signal_efficiency: dict[str, Profile]
    comparison: AccuracyRatios | None


def accuracy_versus(
    analysis: Analysis, classifier: models.Classifier, reference: models.Classifier | None
) -> dict[str, AccuracyVersus]:
    """Return a classifier's results against each ``versus`` variable."""
    found = {}
    for variable in analysis.config.versus:
        profiles, comparison = _shares_right(analysis, classifier, variable), None
        if reference:
            profiles = with_ratios(profiles, _shares_right(analysis, reference, variable))
            ratios = ratios_of(profiles)
            comparison = AccuracyRatios(reference.name, ratios.pop(_ALL_CLASSES), ratios)
        accuracy = profiles.pop(_ALL_CLASSES)
        found[variable.name] = AccuracyVersus(
            accuracy.bins.edges, accuracy.bins.outside, accuracy, profiles, comparison
        )
    return found


def _shares_right(
    analysis: Analysis, classifier: models.Classifier, variable: models.VersusConfig
) -> dict[str, Profile]:
    """Return the share that is predicted rightly: of all classes together, and of each."""
    key, store = prediction_key(analysis, classifier, SLICED_BLOCKS, variable.name), analysis.store
    bins = VariableBins.of(variable, store.summed(analysis.processes, key, "weights").sum(axis=(1, 2)), "all classes")
    groups = {_ALL_CLASSES: analysis.processes} | {process.name: (process,) for process in analysis.processes}
    is_shared, profiles = shares_events(analysis, classifier), {}
    for name, processes in groups.items():
        # The sums go by bin of the variable, by block of events and by bin of the prediction.
        weights = store.summed(processes, key, "weights")[INSIDE]
        squares = store.summed(processes, key, "squares", power=2)[INSIDE]
        right = weights[..., _RIGHT].sum(axis=1), squares[..., _RIGHT].sum(axis=1)
        wrong = weights[..., _WRONG].sum(axis=(1, 2)), squares[..., _WRONG].sum(axis=(1, 2))
        without_block = left_out(weights.swapaxes(0, 1))
        replicas = divide(without_block[..., _RIGHT], without_block.sum(axis=-1))
        band = share_of(right, wrong, replicas if is_shared else None)
        profiles[name] = profile_of(bins, band, replicas, effective_entries(*right) >= FEW)
    return profiles
