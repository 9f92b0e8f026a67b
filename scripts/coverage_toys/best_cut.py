"""Intervals at a cut that was chosen on the same simulation."""

from __future__ import annotations

import numpy as np
from scipy.stats import norm

from coverage_toys import Outcomes, holds
from coverage_toys.gaussians import INVERSE
from heppr import ConfusionMatrix, CutScan
from heppr.metrics.significance import Merit

SEARCHES = {
    "one background": ((0, 20_000, 10),),
    "weights of 0.02 and 5": ((1, 50_000, 0.02), (0, 10_000, 5)),
}
"""The mean score, the entries and the weight of each background."""


def search(backgrounds: str, rng: np.random.Generator) -> Outcomes:
    means, sizes, weights = np.array(SEARCHES[backgrounds]).T
    counts = rng.poisson(sizes)
    scan = CutScan.from_arrays(
        signal=rng.normal(3, 1, rng.poisson(5000)),
        background=rng.normal(np.repeat(means, counts)),
        signal_weight=0.02,
        background_weight=np.repeat(weights, counts),
    )

    def passing(threshold: float) -> np.ndarray:
        return sizes * weights * norm.sf(threshold - means)

    for threshold in (2.0, 3.9):
        truth = sizes @ weights / passing(threshold).sum()
        yield f"1/ε_b at a threshold of {threshold}", holds(*scan.at(threshold=threshold).interval(INVERSE), truth)
    merits = {
        "Z": Merit(),
        "Z with 2% on the background": Merit(background_uncertainty=0.02),
        "Z with 20% on the background": Merit(background_uncertainty=0.2),
        "Z for a known background": Merit(simulation_uncertainty=False),
        "limit": Merit("expected_limit"),
    }
    for title, merit in merits.items():
        best = scan.best_cut_for(merit)
        true, false = 100 * norm.sf([best.threshold - 3]), passing(best.threshold)
        matrix = ConfusionMatrix(tp=true, fn=100 - true, fp=false.sum(keepdims=True), tn=np.array([np.nan]))
        truth = merit(matrix, np.array([false @ weights]))[0]
        yield f"The best cut's {title}", holds(best.merit.low, best.merit.high, truth)


TABLES = {"Search": (search, tuple(SEARCHES))}
