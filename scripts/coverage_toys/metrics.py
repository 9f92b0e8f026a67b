"""Intervals and tests of one score, with many entries and with few."""

from __future__ import annotations

import numpy as np
from scipy.stats import norm

from coverage_toys import Outcomes, alarm, holds
from coverage_toys.gaussians import AUC, INVERSE, MODELS, SHIFT, draw, draw_scan, true_area, true_matrix
from heppr import CutScan, WorkingPoint
from heppr.binning.counts import Counts
from heppr.metrics.ensemble import spread
from heppr.metrics.shapes import jensen_shannon, kolmogorov_test

LEVELS = (0.6827, 0.95)


def at_levels(source: CutScan | WorkingPoint, name: str, truth: float) -> list[bool]:
    return [low <= truth <= high for low, high in (source.interval(name, level) for level in LEVELS)]


def many_entries(model: str, rng: np.random.Generator, sizes: tuple[int, int] = (2000, 10_000)) -> Outcomes:
    scan, ratio = draw_scan(model, SHIFT, sizes, rng), sizes[1] / sizes[0]
    yield "AUC", at_levels(scan, "auc", AUC)
    yield "Average precision", at_levels(scan, "average_precision", true_area(ratio))
    yield "PR area", at_levels(scan, "auc_pr", true_area(ratio))
    cuts = {
        "at a threshold": (
            {"threshold": 1.0},
            1.0,
            ("background_efficiency", "purity", "significance_improvement", "mcc"),
        ),
        "with 3 entries passing": ({"threshold": norm.isf(3 / sizes[1])}, norm.isf(3 / sizes[1]), (INVERSE,)),
        "at ε_s = 0.7": (
            {"signal_efficiency": 0.7},
            SHIFT + norm.isf(0.7),
            (INVERSE, "significance_improvement", "purity", "signal_efficiency", "f1", "mcc"),
        ),
        "at ε_b = 0.05": (
            {"background_efficiency": 0.05},
            norm.isf(0.05),
            ("signal_efficiency", "significance_improvement", "balanced_accuracy"),
        ),
    }
    for where, (cut, threshold, names) in cuts.items():
        point = scan.at(**cut)
        of_target, of_cut = true_matrix(threshold, ratio), true_matrix(point.threshold, ratio)
        for name in names:
            truth = getattr(of_target if name in point.at_target else of_cut, name)
            yield f"`{name}` {where}", at_levels(point, name, truth)


def equal_distributions(model: str, rng: np.random.Generator) -> Outcomes:
    scan = draw_scan(model, 0, (2000, 2000), rng)
    yield "AUC = 0.5", alarm(scan.auc_p_value)
    yield "Kolmogorov-Smirnov", alarm(kolmogorov_test(scan.signal, scan.background).p_value)
    for passing in (30, 3000) if model != "four jets" else ():
        spectra = []
        for size in (passing, 10_000):
            masses, weights, _ = draw(model, 0, size, rng)
            spectra.append(
                Counts(*(np.histogram(masses, 30, (-2, 2), weights=each)[0] for each in (weights, weights**2)))
            )
        yield f"Sculpting, {passing:,} entries in 30 bins", alarm(jensen_shannon(*spectra).p_value)


def few_entries(count: int, rng: np.random.Generator) -> Outcomes:
    signal, background = rng.normal(0, 1, count), rng.normal(0, 1, 2000)
    scan = CutScan.from_arrays(signal=signal + SHIFT, background=background)
    yield "AUC", holds(*scan.interval("auc"), AUC)
    yield "Average precision", holds(*scan.interval("average_precision"), true_area(2000 / count))
    point, truth = scan.at(threshold=1.0), true_matrix(1.0, 2000 / count)
    for name in ("signal_efficiency", "significance_improvement", "balanced_accuracy"):
        yield f"`{name}` at a threshold", holds(*point.interval(name), getattr(truth, name))
    point = scan.at(signal_efficiency=0.7)
    yield f"`{INVERSE}` at ε_s = 0.7", holds(*point.interval(INVERSE), 1 / norm.sf(SHIFT + norm.isf(0.7)))
    useless = CutScan.from_arrays(signal=signal, background=background)
    yield "False alarms of AUC = 0.5", alarm(useless.auc_p_value)
    yield "False alarms of Kolmogorov-Smirnov", alarm(kolmogorov_test(useless.signal, useless.background).p_value)
    members = spread(rng.normal(size=(count, 1)))[0]
    yield "A further training, from so many", norm.cdf(members.high) - norm.cdf(members.low)


TABLES = {
    "Interval": (many_entries, MODELS),
    "Signal entries": (few_entries, (1, 2, 3, 5, 10, 11, 30)),
    "False alarms": (equal_distributions, MODELS),
}
