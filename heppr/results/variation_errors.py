"""The statistical errors of the shifts of a unit's AUC, efficiencies and yields, by variant."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from heppr.analysis.unit import Unit
from heppr.columns import Floats, Integers
from heppr.metrics.shift_noise import relative
from heppr.store.processes import Process
from heppr.store.smoothing import noise_edges, noise_of, score_key


def auc_errors(unit: Unit) -> Floats:
    """Return the error of the AUC's shift. An entry counts with the share of the other class that it is ahead of."""
    signal, background = (noise_of(unit.store, role, score_key(unit.axis)) for role in (unit.signal, unit.background))
    variances = []
    for own, other in ((signal, background), (background, signal)):
        shares = relative(other.nominal.weights, other.nominal.weights.sum())
        ahead, total = np.cumsum(shares) - shares / 2, own.nominal.weights.sum()
        factors = ahead - relative(ahead @ own.nominal.weights, total)
        variances.append(relative(own.variance(factors[None], own.rates), np.square(total * (1 + own.rates))))
    return np.sqrt(variances[0] + variances[1])[:, 0]


def efficiency_errors(unit: Unit, processes: Sequence[Process], cuts: Integers) -> Floats:
    """Return the error of the shift of a class's efficiency at each cut."""
    noise = noise_of(unit.store, processes, score_key(unit.axis))
    passes, along = _neighbours(unit, cuts)
    total = noise.nominal.weights.sum()
    factors = passes - relative(passes @ noise.nominal.weights, total)[:, None]
    return _between(relative(noise.variance(factors, noise.rates), np.square(total * (1 + noise.rates))), along)


def yield_errors(unit: Unit, process: Process, cuts: Integers) -> Floats:
    """Return the error of a yield's shift at each cut: that of its ratio to the nominal yield, times that yield."""
    noise = noise_of(unit.store, [process], score_key(unit.axis))
    passes, along = _neighbours(unit, cuts)
    ratios = relative(noise.shifts @ passes.T, passes @ noise.nominal.weights)
    return _between(noise.variance(passes, ratios), along)


def _neighbours(unit: Unit, cuts: Integers) -> tuple[Floats, Floats]:
    """Return the bins that pass the edge before each cut and then the edge after it, and how far along the cut is."""
    bounds = unit.store.bounds(unit.axis, noise_edges(unit.store, unit.axis))
    before = np.clip(np.searchsorted(bounds, cuts, side="right") - 1, 0, len(bounds) - 2)
    along = (cuts - bounds[before]) / np.maximum(np.diff(bounds)[before], 1)
    passes = np.arange(len(bounds) - 1) < np.append(before, before + 1)[:, None]
    return passes.astype(np.float64), along


def _between(variances: Floats, along: Floats) -> Floats:
    """Interpolate the variances. Sharing out a bin instead would hide the noise of entries that move within it."""
    before, after = np.split(variances, 2, axis=1)
    return np.sqrt((1 - along) * before + along * after)
