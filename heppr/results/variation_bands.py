"""What the variations do at the places that a figure shows: in its bins, or at the few cuts of a discrete score."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from heppr.analysis.unit import Unit
from heppr.columns import Floats, Integers
from heppr.metrics.agreement import Prediction
from heppr.metrics.confusion import divide
from heppr.metrics.intervals import Band
from heppr.metrics.likelihood.model import VariedYields
from heppr.results.variations import varied_yields
from heppr.store.merging import merged
from heppr.store.processes import Process
from heppr.store.store import Store
from heppr.store.variations import variants_in


def by_variation(store: Store, rows: Floats) -> dict[str, VariedYields]:
    """Pair the up and the down of each variation, from one row of yields for each variant."""
    sides: dict[str, dict[str, Floats]] = {}
    for variant, row in zip(variants_in(store).reported, rows, strict=True):
        sides.setdefault(variant.name, {})[variant.direction] = row
    return {name: VariedYields(**directions) for name, directions in sides.items()}


def varied_band(unit: Unit, values: Floats, variances: Floats | float = 0.0) -> Band:
    """Return the first row, with its variance and the shifts of the others, one for each variant, in quadrature."""
    variations = by_variation(unit.store, values[1:])
    return Prediction(values[0], variances + 0 * values[0], tuple(variations.values())).total


def varied_bins(unit: Unit, edges: Floats, cuts: Integers) -> Floats:
    """Return the background's yield between some rising edges, which have these cuts: nominal, and then by variant."""
    # The cut that nothing passes lies above a score that saturates at the last edge.
    thresholds = np.where(cuts == 0, np.inf, unit.scan.sign * edges)
    by_process = [
        np.diff(varied_yields(unit.store, unit.axis, [process], cuts, thresholds)) for process in unit.background
    ]
    return np.sum([_reported(unit, -unit.scan.sign * bins) for bins in by_process], axis=0)


def varied_efficiencies(unit: Unit, processes: Sequence[Process], cuts: Integers) -> Floats:
    """Return the efficiency of some real cuts: nominal, and then by variant."""
    bins = unit.scan.bins
    passing = varied_yields(
        unit.store, unit.axis, processes, np.append(cuts, len(bins)), np.append(bins.thresholds[cuts], np.nan)
    )
    return _reported(unit, divide(passing[:, :-1], passing[:, -1:]))


def _reported(unit: Unit, values: Floats) -> Floats:
    """Merge the repeats among some values, whose first row is the nominal one."""
    return np.vstack([values[0], values[0] + merged(unit.store, values[1:] - values[0])])
