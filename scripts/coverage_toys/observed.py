"""False alarms of the test of data against simulation, when both are drawn from one truth."""

import warnings
from dataclasses import dataclass

import numpy as np

import heppr
from coverage_toys import Outcomes, alarm
from heppr.analysis.claims import Claims
from heppr.metrics.agreement import Agreement, Prediction, agreement
from heppr.metrics.likelihood.model import VariedYields

BINS = 30


@dataclass(frozen=True)
class Truth:
    """A falling background and a flatter one. The simulation's last bins are often empty."""

    events: float
    weight: float
    uncertainty: float = 0.0
    free_factor: float | None = None


TRUTHS = {
    "30 events": Truth(30, 0.2),
    "10,000 events": Truth(10_000, 0.2),
    "weights of 5": Truth(1000, 5),
    "30% uncertainty": Truth(10_000, 0.2, uncertainty=0.3),
    "free, × 1.5": Truth(3000, 0.2, free_factor=1.5),
    "free, × 0.2": Truth(3000, 0.2, free_factor=0.2),
}


def _tested(truth: Truth, common: float, rng: np.random.Generator) -> Agreement:
    shapes = np.exp(-np.outer([14, 7], np.linspace(0, 1, BINS)))
    means = truth.events / 2 * shapes / shapes.sum(axis=1, keepdims=True)
    entries = rng.poisson(means / truth.weight)

    def predicted(counts: np.ndarray) -> Prediction:
        yields, factor = counts * truth.weight, 1 + truth.uncertainty
        return Prediction(yields, yields * truth.weight, (VariedYields(yields * factor, yields / factor),))

    observed = rng.poisson(common * (means[0] + (truth.free_factor or 1) * means[1]))
    free = {"flatter": predicted(entries[1])} if truth.free_factor else {}
    outside = np.isin(np.arange(BINS), [0, BINS - 1])
    return agreement(observed=observed, prediction=predicted(entries.sum(axis=0)), free=free, outside=outside)


def histograms(case: str, rng: np.random.Generator, distributions: int = 20) -> Outcomes:
    truth = TRUTHS[case]
    common = (1 + truth.uncertainty) ** rng.normal()
    tests = [_tested(truth, common, rng) for _ in range(distributions)]
    yield "One distribution", np.mean([alarm(test.p_value) for test in tests])
    yield "An excess in one distribution", np.mean([test.excess is not None for test in tests])
    claims = Claims(distributions)
    yield f"Any claim among {distributions}", [any(claims.is_significant(test.p_value) for test in tests)]


def whole_job(case: str, rng: np.random.Generator) -> Outcomes:
    """Compare a score that the jets of an event partly share, and a variable that they share wholly."""
    jets = 4 if case == "four jets" else 1

    def drawn(mean: float, size: int) -> dict[str, np.ndarray]:
        count = rng.poisson(size // jets)
        event = np.repeat(np.arange(count), jets)
        score = mean + (rng.normal(size=count)[event] + rng.normal(size=len(event))) / 2**0.5
        return {"score": score, "energy": rng.exponential(size=count)[event], "event": event}

    config = {
        "signal": {"data": drawn(2, 400), "scale": 0.01},
        "background": {"data": drawn(0, 8000), "scale": 0.25},
        "observed": {"data": drawn(0, 2000), "blind": False},
        "discriminants": "score",
        "variables": {"expression": "energy", "bins": 20, "range": [0, 8]},
        "event_id": "event",
        "working_points": [],
    }
    with warnings.catch_warnings(action="ignore", category=heppr.HepprWarning):
        found = heppr.run(config, output=False, workers=1).analysis.agreement
    yield "The score", alarm(found["score"].test.p_value)
    yield "A variable of the event", alarm(found["energy"].test.p_value)


TABLES = {"False alarms of data": (histograms, tuple(TRUTHS)), "Data in a job": (whole_job, ("one jet", "four jets"))}
