"""The errors of a fit whose boundaries were chosen on the same simulation."""

from __future__ import annotations

import numpy as np
from scipy.stats import norm

from coverage_toys import Outcomes, holds
from heppr import ConfusionMatrix, CutScan
from heppr.metrics.likelihood.expected import Expected, expected
from heppr.metrics.likelihood.model import Channel, Model, Template
from heppr.metrics.likelihood.prepare import prepare
from heppr.metrics.significance import Merit

SIMULATIONS = {
    "equal weights": (0, 200_000, 300),
    "log-normal weights": (1, 200_000, 300),
    "few events": (0.5, 1000, 20),
}
"""The width of the logarithm of the weights, and the expected background and signal."""
ENTRIES = 20_000


def _fit(signal: Template, background: Template, typical: np.ndarray | None = None) -> Expected:
    channel = Channel(name="SR", signal=signal, backgrounds=(background,), typical_weights=typical)
    return expected(prepare(Model((channel,))), impacts=False)


def chosen(simulation: str, rng: np.random.Generator) -> Outcomes:
    """The truth is the result for the true yields, and their true variances, within the chosen boundaries."""
    width, background, signal = SIMULATIONS[simulation]
    count, weight = rng.poisson(ENTRIES), background / ENTRIES
    scan = CutScan.from_arrays(
        signal=rng.normal(2, 1, rng.poisson(5000)),
        background=rng.normal(0, 1, count),
        signal_weight=signal / 5000,
        background_weight=weight * rng.lognormal(-(width**2) / 2, width, count),
    )
    typical = weight * np.exp(width**2)

    found = scan.categories(4)
    result = _fit(
        Template("s", found.signal.weights, found.signal.squares),
        Template("b", found.background.weights, found.simulation_variances),
        scan.background.passing.independent(found.bounds[1:]).unseen[::-1],
    )
    edges = np.array([-np.inf, *found.edges, np.inf])
    s, b = signal * np.diff(norm.cdf(edges - 2)), background * np.diff(norm.cdf(edges))
    truth = _fit(Template("s", s, 0 * s), Template("b", b, typical * b))
    yield "The fit's Z", float(abs(result.significance - truth.significance) <= result.significance_error)
    yield "The fit's limit", float(abs(result.limit[2] - truth.limit[2]) <= result.limit_error)

    for title, merit in {"Z": Merit(), "limit": Merit("expected_limit")}.items():
        best = scan.best_cut_for(merit)
        s, b = signal * norm.sf([best.threshold - 2]), background * norm.sf([best.threshold])
        true = merit(ConfusionMatrix(tp=s, fn=signal - s, fp=b, tn=background - b), typical * b)[0]
        yield f"The best cut's {title}", holds(best.merit.low, best.merit.high, true)


TABLES = {"Simulation": (chosen, tuple(SIMULATIONS))}
