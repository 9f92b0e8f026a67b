"""How many whole jobs make a claim of each kind in their findings, when there is nothing to find."""

from __future__ import annotations

import re
import warnings
from typing import Any

import numpy as np

import heppr
from coverage_toys import Outcomes

ENTRIES = 3000
SPLIT = {"test": "event % 3 != 0", "train": "event % 3 == 0"}
VERSUS = {"name": "mass", "bins": 5, "range": [0, 1]}

CLAIMS = {
    "A score differs from the reference": "has a (higher|lower) |rejects significantly",
    "Overtraining": "is overtrained|differs between its training",
    "Sculpting": "sculpt the background",
    "Not flat": "is not flat",
    "The folds differ": r"folds of \w+ differ",
    # Unless all five are named as idle, one of them was taken to matter.
    "An idle input matters": r"^(?!.*no significant AUC .* any one of (\w+, ){4}\w+ is)",
}

# The numbers of scores, signals and regions, and the width of the log-normal weights.
BINARY = {
    "two scores": (2, 1, 1, 0),
    "eleven scores": (11, 1, 1, 0),
    "three scores, two signals and regions": (3, 2, 2, 0.5),
}


def _entries(rng: np.random.Generator, mean: float, scores: int, width: float = 0) -> dict[str, np.ndarray]:
    """Return equally good scores that share most of their noise, and columns that know nothing of them."""
    latent = rng.normal(mean, 1, ENTRIES)
    data = {f"s{k}": latent + rng.normal(0, 0.5, ENTRIES) for k in range(scores)}
    others = {"mass": rng.random(ENTRIES), "event": np.arange(ENTRIES), "region": rng.integers(2, size=ENTRIES)}
    return data | others | {"w": rng.lognormal(0, width, ENTRIES)}


def _binary(case: str, rng: np.random.Generator) -> tuple[dict[str, Any], list[str]]:
    scores, signals, regions, width = BINARY[case]
    config = {
        "signal": [{"name": f"X{k}", "data": _entries(rng, 1.5, scores, width)} for k in range(signals)],
        "background": {"data": _entries(rng, 0, scores, width)},
        "discriminants": [f"s{k}" for k in range(scores)],
        "working_points": [{"signal_efficiency": 0.6}, {"signal_efficiency": 0.9}],
        "weight": "w",
        "reference": "s0",
        "split": SPLIT,
        "versus": VERSUS,
    }
    if regions > 1:
        config["regions"] = [{"name": f"R{k}", "cut": f"region == {k}"} for k in range(regions)]
    return config, list(CLAIMS)[:4]


def _classes(rng: np.random.Generator) -> tuple[dict[str, Any], list[str]]:
    truth = rng.integers(3, size=2 * ENTRIES)
    latent = rng.normal(1.5 * np.eye(3)[truth])
    data = {f"n{k}": latent + rng.normal(0, 0.5, latent.shape) for k in range(3)}
    config = {
        "data": data | {"truth": truth, "event": np.arange(len(truth)), "mass": rng.random(len(truth))},
        "classes": [{"name": f"c{k}", "cut": f"truth == {k}"} for k in range(3)],
        "classifiers": [{"name": name, "scores": name + "[{index}]", "softmax": True} for name in data],
        "working_points": {"signal_efficiency": 0.8},
        "reference": "n0",
        "against": "c0",
        "split": SPLIT,
        "versus": VERSUS,
    }
    return config, list(CLAIMS)[:4]


def _regression(rng: np.random.Generator) -> tuple[dict[str, Any], list[str]]:
    config = {"data": _entries(rng, 0, 6), "target": "10 + mass", "reference": "s0", "split": SPLIT}
    config["predictions"] = [{"name": f"s{k}", "expression": f"10 + mass + s{k}"} for k in range(6)]
    return config, list(CLAIMS)[:2]


def _samples(rng: np.random.Generator, scores: int) -> dict[str, Any]:
    return {"signal": {"data": _entries(rng, 1.5, scores)}, "background": {"data": _entries(rng, 0, scores)}}


def _folds(rng: np.random.Generator) -> tuple[dict[str, Any], list[str]]:
    folds = [{"index": "event % 3", "scores": [f"s{3 * k + fold}" for fold in range(3)]} for k in range(4)]
    scores = [{"name": f"net{k}", "folds": own} for k, own in enumerate(folds)]
    return _samples(rng, 12) | {"discriminants": scores}, ["Overtraining", "The folds differ"]


def _importance(rng: np.random.Generator) -> tuple[dict[str, Any], list[str]]:
    config = _samples(rng, 1)
    for sample in config.values():
        sample["data"] |= {f"idle{k}": rng.normal(0, 0.2, ENTRIES) for k in range(5)}
    model = {"function": lambda inputs: inputs.sum(axis=1), "inputs": ["s0", *(f"idle{k}" for k in range(5))]}
    config |= {"models": {"net": model}, "discriminants": "net", "importance": True, "variables": []}
    return config, ["An idle input matters"]


OTHERS = {
    "three classifiers": _classes,
    "six predictions": _regression,
    "four scores in folds": _folds,
    "five idle inputs": _importance,
}


def false_claims(case: str, rng: np.random.Generator) -> Outcomes:
    """Run a whole job, and look for each kind of claim that it could make."""
    config, kinds = _binary(case, rng) if case in BINARY else OTHERS[case](rng)
    with warnings.catch_warnings(action="ignore", category=heppr.HepprWarning):
        text = " ".join(finding.text for finding in heppr.run(config, output=False, workers=1).findings)
    for kind in kinds:
        yield kind, [bool(re.search(CLAIMS[kind], text))]


TABLES = {"Jobs with a false claim": (false_claims, (*BINARY, *OTHERS))}
