"""Coverage and false alarms of the calibration, for a score that is calibrated."""

import warnings

import numpy as np
from scipy import integrate, special, stats

import heppr
from coverage_toys import Outcomes, alarm, holds

CASES = ("2,000 entries", "100 entries", "signed weights", "few heavy background", "four jets")
SIZES = {"100 entries": (50, 50), "few heavy background": (3000, 150)}


def _mean(function, low: float = -10, high: float = 10) -> float:
    """Integrate a function of the probability over the signal, which is a unit Gaussian at 1."""
    return integrate.quad(lambda x: function(special.expit(2 * x)) * stats.norm.pdf(x, 1), low, high)[0]


def _share(low: float, high: float) -> float:
    ends = special.logit([low, high]) / 2
    signal, background = (np.diff(stats.norm.cdf(ends, mean))[0] for mean in (1, -1))
    return signal / (signal + background)


BRIER, LOG_LOSS = _mean(lambda p: (1 - p) ** 2), _mean(lambda p: -np.log(p))
SHARES = {0: _share(0, 0.1), 6: _share(0.6, 0.7)}


def whole_job(case: str, rng: np.random.Generator) -> Outcomes:
    """Judge equal classes. The jets of an event share half of their score's variance."""
    jets = 4 if case == "four jets" else 1

    def drawn(mean: float, size: int) -> dict[str, np.ndarray]:
        event = np.repeat(np.arange(size // jets), jets)
        x = mean + (rng.normal(size=size // jets)[event] + rng.normal(size=len(event))) / 2**0.5
        weights = np.ones(len(x))
        if case == "signed weights":
            weights = rng.lognormal(0, 0.5, len(x)) * np.where(rng.random(len(x)) < 0.15, -1, 1)
        return {"p": special.expit(2 * x), "w": weights, "event": event + 10**6 * (mean > 0)}

    signal, background = SIZES.get(case, (1000, 1000))
    config = {
        "signal": {"data": drawn(1, signal)},
        "background": {"data": drawn(-1, background)},
        "discriminants": "p",
        "weight": "w",
        "event_id": "event",
        "working_points": [],
        "calibration": "equal",
    }
    with warnings.catch_warnings(action="ignore", category=heppr.HepprWarning):
        found = heppr.run(config, output=False, workers=1).discriminant("p").calibration
    for title, position in (("The share in the lowest bin", 0), ("The share in a middle bin", 6)):
        yield title, holds(found.observed.low[position], found.observed.high[position], SHARES[position])
    yield "The Brier score", holds(found.brier.low, found.brier.high, BRIER)
    yield "The log loss", holds(found.log_loss.low, found.log_loss.high, LOG_LOSS)
    yield "The error over its floor", found.ece.value / found.ece.floor
    yield "False alarms", alarm(found.ece.p_value)


TABLES = {"Calibration": (whole_job, CASES)}
