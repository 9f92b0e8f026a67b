"""Intervals of a regression and of an input's importance, on lone entries and on the jets of one event."""

import warnings

import numpy as np
from scipy.stats import norm

import heppr
from coverage_toys import Outcomes, holds
from heppr.metrics.shuffling import PairedAuc, donors

JETS = {"one jet": 1, "four jets": 4, "four jets, log-normal": 4}


def _drawn(case: str, entries: int, columns: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Return unit normal columns that are correlated by 0.5 within an event, the weights and the events."""
    count = entries // JETS[case]
    event = np.repeat(np.arange(count), JETS[case])
    values = (rng.normal(size=(columns, count))[:, event] + rng.normal(size=(columns, len(event)))) / 2**0.5
    weights = rng.lognormal(0, 0.5, count) if "log-normal" in case else np.ones(count)
    return values, weights[event], event


def regression(case: str, rng: np.random.Generator) -> Outcomes:
    (error, spread), weights, event = _drawn(case, 2000, 2, rng)
    data = {"target": 100 + 5 * spread, "guess": 100 + 5 * spread + error, "w": weights, "event": event}
    config = {"data": data, "target": "target", "predictions": "guess", "weight": "w", "event_id": "event"}
    with warnings.catch_warnings(action="ignore", category=heppr.HepprWarning):
        found = heppr.run(config, output=False, workers=1).analysis.regression["guess"]
    truths = {"bias": 0, "rmse": 1, "mae": (2 / np.pi) ** 0.5, "rae": 1 / 5, "r2": 1 - 1 / 25}
    rows = [(f"`{name}`", found.estimates[name], truth) for name, truth in truths.items()]
    rows += [("The median residual", found.residual.median, 0), ("Its resolution", found.residual.resolution, 1)]
    rows += [("The median response", found.response.median, 1)]
    for title, estimate, truth in rows:
        yield title, holds(estimate.low, estimate.high, truth)


def importance(case: str, rng: np.random.Generator) -> Outcomes:
    """The score is the sum of two inputs, of which the signal's are higher by 2 and by 0.5."""
    inputs, weights, event = _drawn(case, 2000, 2, rng)
    is_signal, shifts = (rng.random(event[-1] + 1) < 0.5)[event], np.array([2, 0.5])
    inputs = inputs + np.outer(shifts, is_signal)
    paired, taken = PairedAuc(inputs.sum(axis=0), weights, is_signal, event), donors(weights, rng)
    for own, title in enumerate(("A strong input", "A weak input")):
        # The donors of a signal and of a background entry are of one class in half of the pairs.
        shuffled = norm.cdf((shifts[1 - own] + shifts[own] * np.array([-1, 0, 1])) / 2) @ [0.25, 0.5, 0.25]
        loss = paired.loss(inputs[own][taken] + inputs[1 - own], taken)
        yield title, holds(loss.low, loss.high, norm.cdf(shifts.sum() / 2) - shuffled)


TABLES = {"Regression": (regression, tuple(JETS)), "Importance": (importance, tuple(JETS))}
