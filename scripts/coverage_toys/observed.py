"""False alarms of the test of data against simulation, when both are drawn from one truth."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import stats

import heppr
from coverage_toys import Outcomes, alarm, holds
from heppr.analysis.claims import Claims
from heppr.binning.counts import Counts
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


WEIGHTED = ("sWeights", "sWeights, 50 events", "sWeights, 20 times the background", "log-normal", "15% negative")


def _weighted_data(case: str, means: np.ndarray, rng: np.random.Generator) -> Counts:
    """Draw data whose weights sum to `means` on average. sWeights take out a flat background, by a mass peak."""
    if case.startswith("sWeights"):
        others = means.sum() * (20 if "20 times" in case else 2)
        masses = np.linspace(-6, 6, 60)
        shapes = np.array([np.exp(-(masses**2) / 2), np.ones(len(masses))])
        shapes /= shapes.sum(axis=1, keepdims=True)
        ratios = shapes / (np.array([means.sum(), others]) @ shapes)
        weights = np.linalg.solve(ratios @ shapes.T, ratios)[0]
        rates = np.outer(means, shapes[0]) + others / BINS * shapes[1]
    else:
        weights = np.exp(0.7 * stats.norm.ppf(np.linspace(0.001, 0.999, 100)))
        if case == "15% negative":
            weights = np.where(np.arange(100) < 15, -0.3, 0.3)
        rates = np.outer(means / weights.sum(), np.ones(len(weights)))
    entries = rng.poisson(rates)
    return Counts(entries @ weights, entries @ weights**2, negative=entries @ np.maximum(-weights, 0))


def weighted(case: str, rng: np.random.Generator) -> Outcomes:
    shape = np.exp(-10 * np.linspace(0, 1, BINS))
    means = (50 if "50 events" in case else 2000) * shape / shape.sum()
    yields, outside = 0.2 * rng.poisson(means / 0.2), np.isin(np.arange(BINS), [0, BINS - 1])
    data = _weighted_data(case, means, rng)
    test = agreement(observed=data, prediction=Prediction(yields, 0.2 * yields), outside=outside)
    yield "One distribution", alarm(test.p_value)
    yield "An excess in one distribution", float(test.excess is not None)
    error = np.sqrt(data.squares[2])
    yield "A point's error bar holds the truth", holds(data.weights[2] - error, data.weights[2] + error, means[2])


TABLES = {
    "False alarms of data": (histograms, tuple(TRUTHS)),
    "Data in a job": (whole_job, ("one jet", "four jets")),
    "Weighted data": (weighted, WEIGHTED),
}
