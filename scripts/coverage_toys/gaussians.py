"""Normal scores with several kinds of weight, and the true values of their metrics."""

from __future__ import annotations

import numpy as np
from scipy.stats import norm

from heppr import ConfusionMatrix, CutScan
from heppr.metrics.events import widening_of
from heppr.metrics.tails import Tails

SHIFT = 1.5
MODELS = ("unit", "log-normal", "25% negative", "four jets")
AUC = norm.cdf(SHIFT / 2**0.5)
INVERSE = "inverse_background_efficiency"


def draw(
    model: str, mean: float, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return unit normal scores, their weights and their widening. The jets of an event are correlated by 0.5."""
    if model == "four jets":
        events = np.repeat(np.arange(size := rng.poisson(size / 4)), 4)
        scores = mean + (rng.normal(size=size)[events] + rng.normal(size=4 * size)) / 2**0.5
        return scores, np.ones(4 * size), widening_of(scores, None, events)
    size = rng.poisson(size)
    weights = np.ones(size) if model == "unit" else rng.lognormal(0, 1 if model == "log-normal" else 0.5, size)
    if model == "25% negative":
        weights *= np.where(rng.random(size) < 0.25, -1, 1)
    return rng.normal(mean, 1, size), weights, None


def draw_scan(model: str, shift: float, sizes: tuple[int, int], rng: np.random.Generator) -> CutScan:
    signal, background = draw(model, shift, sizes[0], rng), draw(model, 0, sizes[1], rng)
    scan = CutScan.from_arrays(
        signal=signal[0], background=background[0], signal_weight=signal[1], background_weight=background[1]
    )
    return CutScan(
        scan.bins,
        signal=Tails(scan.signal.counts, widening=signal[2]),
        background=Tails(scan.background.counts, widening=background[2]),
    )


def true_matrix(threshold: float | np.ndarray, ratio: float) -> ConfusionMatrix:
    """Unit normal classes, with `ratio` times as much background as signal."""
    signal, background = norm.sf(threshold - SHIFT), norm.sf(threshold)
    return ConfusionMatrix(tp=signal, fn=1 - signal, fp=ratio * background, tn=ratio * (1 - background))


def true_area(ratio: float) -> float:
    curve = true_matrix(np.linspace(9, -7, 2001), ratio)
    return float(np.trapezoid(curve.purity, curve.signal_efficiency))
