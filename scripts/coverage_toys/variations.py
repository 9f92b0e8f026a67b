"""Variations that are only noise, and real ones beside them, in whole jobs with a fit."""

from __future__ import annotations

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import uproot

import heppr
from coverage_toys import Outcomes

ENTRIES, NULLS, SHIFT = 20_000, 5, 0.1
KINDS = ("weights", "smearing", "cut", "other events")


def draw(mean: float, rng: np.random.Generator) -> dict[str, np.ndarray]:
    columns = {"x": rng.normal(mean, 1, ENTRIES), "pt": rng.uniform(size=ENTRIES), "w": rng.lognormal(0, 0.3, ENTRIES)}
    return columns | {f"r{k}": rng.normal(size=ENTRIES) for k in range(NULLS)}


def null(kind: str, k: int) -> dict[str, Any]:
    """Return a variation that leaves the background's true distribution as it is."""
    changes = {
        "weights": {"w": f"w * (1 + 0.5 * r{k})"},
        "smearing": {"x": f"0.96 * x + 0.28 * r{k}"},
        "cut": {"pt": f"pt + 0.1 * r{k}"},
        "other events": {"tree": f"other{k}"},
    }
    return {"name": f"null{k}", "samples": "b", "up": changes[kind]}


def search(kind: str, rng: np.random.Generator, folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Return a search without variations, and a real variation that moves the background's score."""
    trees = {"T": draw(0, rng)}
    real = {"name": "real", "samples": "b", "up": {"x": f"x + {SHIFT}"}}
    background: dict[str, Any] = {"data": trees["T"]}
    if kind == "other events":
        trees |= {f"other{k}": draw(0, rng) for k in range(NULLS)}
        with uproot.recreate(folder / "b.root", compression=None) as file:
            for name, columns in trees.items():
                file.mktree(name, dict.fromkeys(columns, "float64")).extend(columns)
        background = {"files": str(folder / "b.root"), "tree": "T"}
    config = {
        "signal": {"name": "s", "data": draw(1.5, rng), "expected_yield": 60},
        "background": {"name": "b", "expected_yield": 4000} | background,
        "weight": "w",
        "cut": "pt > 0.5",
        "discriminants": "x",
        "working_points": {"background_efficiency": 0.1},
        "optimize": {"categories": 4},
    }
    return config, real


def run(config: dict[str, Any], variations: list[dict[str, Any]]) -> Any:
    with warnings.catch_warnings(action="ignore", category=heppr.HepprWarning):
        return heppr.run(config | {"variations": variations}, output=False, workers=1)


def reach(results: Any) -> np.ndarray:
    """Return Z and the median limit."""
    fit = results["fit"]["x"]["s"]
    return np.array([fit["significance"], fit["limit"][2]])


def noise(kind: str, rng: np.random.Generator) -> Outcomes:
    nulls = [null(kind, k) for k in range(NULLS)]
    with tempfile.TemporaryDirectory() as folder:
        config, real = search(kind, rng, Path(folder))
        plain, noisy, alone, beside = (run(config, chosen) for chosen in ([], nulls, [real], [real, *nulls]))
        found = noisy.discriminant().variations
        for directions in found.varied.values():
            up = directions["up"]
            yield "A variation of noise is kept", [up.effect != "noise"]
            point = up.points[0]
            shifts = {"AUC": up.auc, "ε_b": point.background_efficiency, "a yield": point.yields["b"]}
            for name, shift in shifts.items():
                yield f"The shift of {name} is within its error of 0", [abs(shift.shift) < shift.error]
        yield "Z / the limit move by under 10%", list(abs(reach(noisy) / reach(plain) - 1) < 0.1)
        yield "Likewise beside a real variation", list(abs(reach(beside) / reach(alone) - 1) < 0.1)
        yield "The real one is kept", [beside.discriminant().variations.varied["real"]["up"].effect == "real"]


TABLES = {"Five variations of noise": (noise, KINDS)}
