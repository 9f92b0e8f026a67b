#!/usr/bin/env python
"""Measure how often each interval holds the true value, on seeded toys. Prints the table of docs/statistics.md."""

from __future__ import annotations

import argparse
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.stats import norm

from heppr import ConfusionMatrix, CutScan

SHIFT = 1.5
MODELS = ("unit", "log-normal", "25% negative")
LEVELS = (0.6827, 0.95)


def draw_weights(model: str, size: int, rng: np.random.Generator) -> np.ndarray:
    if model == "unit":
        return np.ones(size)
    if model == "log-normal":
        return rng.lognormal(0, 1, size)
    return rng.lognormal(0, 0.5, size) * np.where(rng.random(size) < 0.25, -1, 1)


def true_matrix(threshold: float | np.ndarray, ratio: float) -> ConfusionMatrix:
    """Unit normal classes, with `ratio` times as much background as signal."""
    signal, background = norm.sf(threshold - SHIFT), norm.sf(threshold)
    return ConfusionMatrix(tp=signal, fn=1 - signal, fp=ratio * background, tn=ratio * (1 - background))


def questions(signal_size: int, background_size: int) -> Iterator[tuple[str, dict[str, float] | None, str, float]]:
    """Yield a title, the cut (None for the whole scan), the metric and its true value."""
    ratio, grid = background_size / signal_size, np.linspace(9, -7, 200_001)
    curve = true_matrix(grid, ratio)
    area = float(np.trapezoid(curve.purity, curve.signal_efficiency))
    yield "AUC", None, "auc", norm.cdf(SHIFT / 2**0.5)
    yield "Average precision", None, "average_precision", area
    yield "PR area", None, "auc_pr", area
    cuts = {
        "at a threshold": (
            {"threshold": 1.0},
            1.0,
            ("background_efficiency", "purity", "significance_improvement", "mcc"),
        ),
        "with 3 entries passing": (
            {"threshold": norm.isf(3 / background_size)},
            norm.isf(3 / background_size),
            ("inverse_background_efficiency",),
        ),
        "at ε_s = 0.7": (
            {"signal_efficiency": 0.7},
            SHIFT + norm.isf(0.7),
            ("inverse_background_efficiency", "significance_improvement", "purity", "f1", "mcc"),
        ),
        "at ε_b = 0.05": (
            {"background_efficiency": 0.05},
            norm.isf(0.05),
            ("signal_efficiency", "significance_improvement", "balanced_accuracy"),
        ),
    }
    for where, (cut, threshold, names) in cuts.items():
        for name in names:
            yield f"`{name}` {where}", cut, name, getattr(true_matrix(threshold, ratio), name)


def coverage(model: str, toys: int, sizes: tuple[int, int] = (2000, 10_000)) -> dict[str, np.ndarray]:
    """Return, for each question, the share of toys that cover at each of `LEVELS`."""
    rng, asked = np.random.default_rng(MODELS.index(model)), list(questions(*sizes))
    hits: dict[str, list[list[bool]]] = defaultdict(list)
    for _ in range(toys):
        signal, background = rng.poisson(sizes)
        scan = CutScan.from_arrays(
            signal=rng.normal(SHIFT, 1, signal),
            background=rng.normal(0, 1, background),
            signal_weight=draw_weights(model, signal, rng),
            background_weight=draw_weights(model, background, rng),
        )
        for title, cut, name, truth in asked:
            source = scan if cut is None else scan.at(**cut)
            hits[title].append(
                [low <= truth <= high for low, high in (source.interval(name, level) for level in LEVELS)]
            )
    return {title: np.mean(rows, axis=0) for title, rows in hits.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=2000)
    columns = [coverage(model, parser.parse_args().toys) for model in MODELS]
    print("| Interval |", " | ".join(MODELS), "|")
    print("|---|" + "---|" * len(MODELS))
    for title in columns[0]:
        print(f"| {title} |", " | ".join("{:.0f} / {:.0f}".format(*100 * column[title]) for column in columns), "|")


if __name__ == "__main__":
    main()
