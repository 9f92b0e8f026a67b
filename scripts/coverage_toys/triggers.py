"""A trigger's rate, its efficiency at a rate, and the points of its turn-on curve."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.stats import norm

from coverage_toys import Outcomes, holds
from coverage_toys.gaussians import SHIFT, draw
from heppr import CutScan
from heppr.binning.counts import Counts
from heppr.metrics.intervals import ONE_SIGMA, Band, ratio_interval
from heppr.metrics.tails import Tails
from heppr.metrics.triggers import rate_band, turn_on_of

TRIGGERS = {
    "unit weights": ("unit", 1.0, 5000),
    "a cut keeps 5%": ("unit", 0.05, 5000),
    "25% negative": ("25% negative", 1.0, 5000),
    "500 events": ("unit", 1.0, 500),
}
SHARE, WIDTH, EDGES = 0.02, 12.0, np.linspace(40, 200, 17)


def _rate(model: str, kept: float, size: int, rng: np.random.Generator) -> Outcomes:
    """The whole sample has a rate of 1, and the trigger may have `SHARE` of that."""
    signal, (scores, weights, _) = rng.normal(SHIFT, 1, size), draw(model, 0, size, rng)
    weights, selected = weights / weights.sum(), rng.random(len(scores)) < kept
    scan = CutScan.from_arrays(signal=signal, background=scores[selected], background_weight=weights[selected])
    threshold, removed = norm.isf(SHARE / kept), Counts(weights[~selected].sum(), np.square(weights[~selected]).sum())
    rate = rate_band(scan.background, removed, np.array([scan.at(threshold=threshold).cut]))[0]
    yield "Rate at a threshold", holds(rate.low, rate.high, SHARE)
    point = scan.at(background_efficiency=min(SHARE / scan.background.total, 1))
    point = replace(point, source=replace(point.place, removed=removed))
    yield "ε_s at a rate", holds(*point.interval("signal_efficiency"), norm.sf(threshold - SHIFT))


def _turn_on(model: str, size: int, rng: np.random.Generator) -> Outcomes:
    """The truth is read off the true efficiencies of the same bins."""
    noise, weights, _ = draw(model, 0, size, rng)
    true = rng.uniform(EDGES[0], EDGES[-1], len(noise))
    cells = [np.digitize(true, EDGES) - 1, true + WIDTH * noise < 100]
    sums = [np.histogram2d(*cells, [np.arange(len(EDGES)), [0, 1, 2]], weights=weights**power)[0] for power in (1, 2)]
    bins = [Tails(Counts(*row)) for row in zip(*sums, strict=True)]
    cut = np.array([1])
    efficiency = Band.of(
        Band(tails.efficiency[cut], *ratio_interval(*tails.sides(cut), ONE_SIGMA))[0] for tails in bins
    )
    exact = norm.cdf(np.linspace(EDGES[:-1], EDGES[1:], 201)[1::2], 100, WIDTH).mean(axis=0)
    found, truth = turn_on_of(EDGES, efficiency), turn_on_of(EDGES, Band(exact, exact, exact))
    yield "Turn-on, 50% point", holds(found.half.low, found.half.high, truth.half.value)
    yield "Turn-on, 95% point", holds(found.ninety_five.low, found.ninety_five.high, truth.ninety_five.value)


def triggers(case: str, rng: np.random.Generator) -> Outcomes:
    model, kept, size = TRIGGERS[case]
    yield from _rate(model, kept, size, rng)
    yield from _turn_on(model, size, rng)


TABLES = {"Triggers": (triggers, tuple(TRIGGERS))}
