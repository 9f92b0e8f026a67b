"""The units and regions that users get, with the studies' results as typed properties.

A property here is only a convenience for scripts. A study reaches ``results.json``, tables and figures without one.
"""

from __future__ import annotations

from typing import Any

from heppr.analysis.analysis import Analysis, Job
from heppr.analysis.sources import without_secrets
from heppr.analysis.unit import Unit
from heppr.config import Config
from heppr.gather.studies import studies_of
from heppr.metrics.categories import Categories
from heppr.metrics.intervals import Band
from heppr.metrics.points import BestCut
from heppr.metrics.shapes import Divergence
from heppr.report.html import notebook_html
from heppr.report.points import unit_tables
from heppr.results.comparison import Compared, comparison_of, point_ratios
from heppr.results.fit.fits import Fit, by_name
from heppr.results.folds import Fold, folds_of
from heppr.results.observed import Observed, observed_of
from heppr.results.optimize import best_cut_of, categories_of
from heppr.results.performance import PartialAuc, areas_of
from heppr.results.variations import Variations, variations_of
from heppr.store.records import Records
from heppr.studies.calibration.results import Calibration, calibration_of
from heppr.studies.classes.groups import ClassifierGroup, classifier_groups_of
from heppr.studies.classes.results import Multiclass, classifiers_of, multiclass_of
from heppr.studies.cutflow.results import CutFlowRow, cutflow_of
from heppr.studies.groups.results import Group, groups_of
from heppr.studies.importance.results import Importance, importance_of
from heppr.studies.observed.results import Distribution, agreement_of
from heppr.studies.overtraining.results import Overtraining, overtraining_of
from heppr.studies.parameter.results import Performance, Reach, performances_of, reaches_of
from heppr.studies.regression.results import Regression, regressions_of
from heppr.studies.reweight.results import Reweighting, reweighting_of
from heppr.studies.scan.results import ParameterScan, scan_of
from heppr.studies.variables.results import Correlations, Ranked, correlations_of, variables_of
from heppr.studies.versus.results import Versus, all_versus_of


class UnitResults(Unit):
    """All that is known of one score. A result that the configuration does not ask for is None or empty."""

    @property
    def partial_auc(self) -> PartialAuc | None:
        """The area under the part of the ROC curve that ``metrics`` names."""
        return areas_of(self).partial_auc

    @property
    def separation(self) -> Divergence:
        """How far apart the scores of signal and background lie."""
        return areas_of(self).divergence

    @property
    def best_cut(self) -> BestCut | None:
        """The cut with the highest figure of merit."""
        return best_cut_of(self)

    @property
    def categories(self) -> Categories | None:
        """The ranges of the score that together have the highest significance."""
        return categories_of(self)

    @property
    def comparison(self) -> Compared | None:
        """Its difference from the ``reference``, on the same events."""
        return comparison_of(self)

    @property
    def point_ratios(self) -> Band | None:
        """Its 1/ε_b over the reference's, at each working point."""
        return point_ratios(self)

    @property
    def overtraining(self) -> Overtraining | None:
        """The training set against the test set."""
        return overtraining_of(self)

    @property
    def calibration(self) -> Calibration | None:
        """How well it gives the probability of being signal."""
        return calibration_of(self)

    @property
    def folds(self) -> list[Fold] | None:
        """The AUC of each fold."""
        return folds_of(self)

    @property
    def versus(self) -> dict[str, Versus]:
        """The working points in bins of each ``versus`` variable."""
        return all_versus_of(self)

    @property
    def variations(self) -> Variations | None:
        """What each systematic variation changes."""
        return variations_of(self)

    @property
    def parameter_scan(self) -> ParameterScan | None:
        """The working points at each step of its ``scan``."""
        return scan_of(self)

    def _repr_html_(self) -> str:
        title = self.title
        if self.whole:
            title += f" against {self.background[0].name!r}"
        if self.analysis.region:
            title += f" in {self.analysis.region!r}"
        return notebook_html(title, unit_tables(self), partial=self.analysis.job.partial_note)


class RegionResults(Analysis):
    """All that is known of one region. A result that the configuration does not ask for is None or empty."""

    unit_type = UnitResults

    @property
    def multiclass(self) -> Multiclass | None:
        """The results of the classifier of several classes."""
        return multiclass_of(self)

    @property
    def classifiers(self) -> dict[str, Multiclass]:
        """The results of each classifier of several classes."""
        return classifiers_of(self)

    @property
    def classifier_groups(self) -> list[ClassifierGroup]:
        """The median and the range of each group of classifiers."""
        return classifier_groups_of(self)

    @property
    def regression(self) -> dict[str, Regression]:
        """The results of each prediction."""
        return regressions_of(self)

    @property
    def fit(self) -> dict[str, dict[str, Fit]]:
        """The fits of all regions together, by discriminant and signal."""
        return by_name(self.job)

    @property
    def parameter(self) -> dict[str, list[Performance]]:
        """The performance in the order of the signal's parameter."""
        return performances_of(self)

    @property
    def parameter_fit(self) -> dict[str, list[Reach]]:
        """The significances and limits in the order of the signal's parameter."""
        return reaches_of(self.job)

    @property
    def observed(self) -> Observed | None:
        """The count of the visible data, beside its prediction."""
        return observed_of(self)

    @property
    def agreement(self) -> dict[str, Distribution]:
        """The visible data beside the prediction, in bins of each score and variable."""
        return agreement_of(self)

    @property
    def groups(self) -> list[Group]:
        """The median and the range of each group of trainings."""
        return groups_of(self)

    @property
    def reweighting(self) -> Reweighting | None:
        """The factors of ``reweight``, which all regions share."""
        return reweighting_of(self.job)

    @property
    def variables(self) -> dict[str, Ranked]:
        """How well each of the ``variables`` separates."""
        return variables_of(self)

    @property
    def correlations(self) -> dict[str, Correlations]:
        """How the variables and the scores are correlated."""
        return correlations_of(self)

    @property
    def importance(self) -> dict[str, Importance]:
        """The AUC that each model loses when one of its inputs is shuffled."""
        return importance_of(self)

    @property
    def cutflow(self) -> dict[str, list[CutFlowRow]]:
        """What each cut leaves of each process."""
        return cutflow_of(self)


class _JobWithStudies(Job):
    def __init__(self, config: Config, records: Records) -> None:
        super().__init__(config, records, studies_of(config), RegionResults)

    def __reduce__(self) -> tuple[Any, ...]:
        return job_of, (without_secrets(self.config), self.records)


def job_of(config: Config, records: Records) -> Job:
    """Return a configuration's view of some sums. It pickles as those two, without any secret of a URL."""
    return _JobWithStudies(config, records)
