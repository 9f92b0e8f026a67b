"""Sums of the weights alone."""

from dataclasses import dataclass

import numpy as np

from heppr.columns import Floats
from heppr.fill.requests import Record, Request
from heppr.fill.selection import Selection, Weights


@dataclass(frozen=True, kw_only=True, eq=False)
class Totals(Request):
    """The sums of a histogram with one bin. ``objects`` counts the entries that are objects, and not events.

    A weight that is NaN before the cuts only makes that total unknown.
    """

    needs_finite_weights = False

    def start(self) -> Floats:
        return np.zeros(5)

    def fill(self, sums: Floats, selection: Selection, weights: Weights) -> None:
        with np.errstate(invalid="ignore"):
            sums[:4] += weights.totals
        if selection.objects is not None:
            sums[4] += selection.length

    def record(self, sums: Floats) -> Record:
        return dict(zip(("weights", "squares", "entries", "negative_entries", "objects"), sums[:, None], strict=True))
