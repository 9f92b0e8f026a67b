"""What a score, a classifier and a prediction share when they are checked against the reference or a training set.

Each study measures its own statistics. Their sentences and columns are in `heppr.report.checks`.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import isnan
from typing import ClassVar

from heppr.metrics.intervals import Estimate, two_sided_p_value
from heppr.metrics.jackknife import Tested


@dataclass(frozen=True)
class Differences:
    """Some metrics minus the reference's, on the same events. A subclass has a field ``METRIC_difference`` for each."""

    reference: str

    @property
    def differences(self) -> dict[str, Tested]:
        """Those that there are, by metric."""
        return {
            name.removesuffix("_difference"): value for name, value in vars(self).items() if isinstance(value, Tested)
        }


class TrainingCheck:
    """A training set against the test set: the gaps in some metrics, and tests of some distributions.

    A subclass is a dataclass with the fields ``train_METRIC`` and ``METRIC_gap`` for each metric, and a
    `KolmogorovTest` for each distribution. A gap is the value on the training set minus that on the test set.

    Attributes
    ----------
    metric
        The metric on whose gap the verdict rests.
    higher_is_better
        Whether overtraining makes that gap positive.
    classes
        The fields whose Kolmogorov-Smirnov tests count in the verdict too.
    compared
        The word for what a copy has the same of.
    is_copy
        Whether the training set is a copy of the test set, which leaves nothing to test.
    """

    metric: ClassVar[str]
    higher_is_better: ClassVar[bool]
    classes: ClassVar[tuple[str, ...]] = ()
    compared: ClassVar[str]
    is_copy: bool

    @property
    def gap(self) -> Tested:
        """The gap in the `metric`. One that has no test of its own is taken as normal."""
        gap: Estimate = getattr(self, f"{self.metric}_gap")
        if isinstance(gap, Tested):
            return gap
        return Tested(**vars(gap), p_value=two_sided_p_value(round(gap.value, 12), gap.high - gap.value))

    @property
    def class_p_values(self) -> dict[str, float]:
        """The p-value of each of the `classes`."""
        return {name: getattr(self, name).p_value for name in self.classes}

    @property
    def p_values(self) -> list[float]:
        """Those of all tests that count. Empty if there are too few entries for them."""
        of_classes = list(self.class_p_values.values())
        return [] if any(map(isnan, of_classes or [self.gap.p_value])) else [*of_classes, self.gap.p_value]
