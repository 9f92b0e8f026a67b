"""Several trainings of one classifier, as their median and central 68%."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from heppr.analysis.binary import Judged
from heppr.analysis.performance import Performance
from heppr.columns import Floats
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band, Estimate
from heppr.metrics.paired import background_efficiency_at

_QUANTILES = (0.5, 0.16, 0.84)


@dataclass(frozen=True)
class Group:
    """The discriminants of one `group`, for one signal."""

    name: str
    members: list[Judged]

    @property
    def auc(self) -> Estimate:
        """The median AUC, and the range of the central 68%."""
        return Estimate(*np.quantile([each.scan.auc for each in self.members], _QUANTILES).tolist())


def group_bands(members: Sequence[Performance], signal_efficiency: Floats) -> tuple[Band, Band]:
    """Return the bands of 1/ε_b and ε_s/√ε_b.

    They are NaN where less than one effective background entry passes for any of the trainings.
    """
    rows = []
    for member in members:
        signal, background = member.scan.signal, member.scan.background
        efficiency = background_efficiency_at(signal, background, signal_efficiency)
        known = background.passing.effective[signal.tightest_reaching(signal_efficiency)] >= 1 - 1e-9
        rows.append(divide(1.0, np.maximum(efficiency, 0) * known))
    inverse = np.quantile(rows, _QUANTILES, axis=0)
    return Band(*inverse), Band(*(signal_efficiency * np.sqrt(inverse)))
