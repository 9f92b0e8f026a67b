"""What a score, a classifier and a prediction share when they are checked against the reference or a training set.

Each study measures its own statistics. Their sentences and columns are in `heppr.report.checks`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from math import isnan
from typing import Any

from heppr.analysis.plain import plain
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

    def as_json(self) -> Any:
        """Return it as ``results.json`` has it."""
        return plain({name: value for name, value in vars(self).items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class TrainingCheck:
    """The tests on which a verdict of overtraining rests.

    Attributes
    ----------
    gap
        The `metric` on the training set, minus that on the test set.
    is_better_in_training
        Whether the gap has the sign that overtraining gives it.
    shapes
        The p-values of the Kolmogorov-Smirnov tests that count too, by the name of the class.
    is_copy
        Whether the training set is a copy of the test set, which leaves nothing to test.
    compared
        The word for what a copy has the same of.
    """

    metric: str
    gap: Tested
    is_better_in_training: bool
    shapes: dict[str, float] = field(default_factory=dict)
    is_copy: bool
    compared: str = "scores"

    @property
    def p_values(self) -> list[float]:
        """Those of all its tests. Empty if there are too few entries for them."""
        required = list(self.shapes.values()) or [self.gap.p_value]
        return [] if any(map(isnan, required)) else [*self.shapes.values(), self.gap.p_value]
