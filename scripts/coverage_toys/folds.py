"""The tests of overtraining and of equal folds, in whole jobs."""

from __future__ import annotations

import warnings

import numpy as np

import heppr
from coverage_toys import Outcomes, holds
from coverage_toys.gaussians import SHIFT, draw
from heppr.results.folds import agreement_of

FOLDS = {
    "equal folds": ((0.2,) * 5, 0.0, "unit"),
    "unequal folds and models": ((0.5, 0.3, 0.2), 0.5, "unit"),
    "25% negative": ((0.2,) * 5, 0.0, "25% negative"),
    "four jets": ((0.2,) * 5, 0.0, "four jets"),
}


def folds(case: str, rng: np.random.Generator) -> Outcomes:
    """Run a whole job on models that differ by their noise and offset, and know nothing of their training entries."""
    sizes, offset, model = FOLDS[case]
    jets, config = 4 if model == "four jets" else 1, {}
    for role, mean in (("signal", SHIFT), ("background", 0)):
        latent, weights, _ = draw(model, mean, 2000, rng)
        events = np.arange(len(latent)) // jets
        data = {"w": weights, "event": events, "fold": rng.choice(len(sizes), len(latent), p=sizes)[events]}
        noise = rng.normal(0, 0.2, (2, len(sizes), len(latent)))
        data |= {f"s{k}": latent + offset * k + noise[0, k, events] + noise[1, k] for k in range(len(sizes))}
        config[role] = {"data": data}
    score = {"name": "s", "folds": {"index": "fold", "scores": [f"s{k}" for k in range(len(sizes))]}}
    with warnings.catch_warnings(action="ignore", category=heppr.HepprWarning):
        config |= {"weight": "w", "event_id": "event", "discriminants": score}
        unit = heppr.run(config, output=False, workers=1).discriminant()
    found = unit.overtraining
    yield "The AUC gap's interval holds 0", holds(found.auc_gap.low, found.auc_gap.high, 0)
    for test in (found.signal, found.background):
        yield "False alarms of Kolmogorov-Smirnov", [test.p_value < 0.05]
    if not offset:
        yield "False alarms of equal folds", [agreement_of(unit.folds) < 0.05]


TABLES = {"Folds": (folds, tuple(FOLDS))}
