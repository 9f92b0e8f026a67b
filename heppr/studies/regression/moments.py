"""The streamed sums of a regression."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from heppr.binning.layout import Layout
from heppr.columns import Floats
from heppr.expressions import Expression
from heppr.fill.requests import CHOSEN, DESCRIBES, Record, Request
from heppr.fill.selection import Selection, Weights
from heppr.metrics.regression import FEATURES, features


@dataclass(frozen=True, kw_only=True, eq=False)
class MomentSums(Request):
    """Σw·f and Σw²·f·fᵀ of the features of a residual and its target, which are its two axes."""

    target: Expression
    prediction: str = field(default="", metadata=DESCRIBES)
    pivots: tuple[float, float] = field(default=(0, 0), metadata=CHOSEN)

    def laid_out(self, *layouts: Layout) -> Self:
        return replace(self, pivots=(float(layouts[0].pivot), float(layouts[1].pivot)))

    def start(self) -> dict[str, Floats]:
        return {"sums": np.zeros(FEATURES), "products": np.zeros((FEATURES, FEATURES))}

    def fill(self, sums: dict[str, Floats], selection: Selection, weights: Weights) -> None:
        residual, target = selection.values(self.value), selection.values(self.target)
        mend = "Regression needs finite values: remove such entries with a cut."
        selection.require_finite(target, f"The target '{self.target}'", mend)
        selection.require_finite(residual, f"The prediction {self.prediction!r}", mend)
        weighted = features(residual, target, weights.values, self.pivots)
        sums["sums"] += weighted.sum(axis=1)
        sums["products"] += weighted @ weighted.T

    def record(self, sums: dict[str, Floats]) -> Record:
        return sums

    def finished(self, record: Record) -> Record:
        return {**record, "pivots": np.array(self.pivots)}
