#!/usr/bin/env python
"""Measure on seeded toys how often intervals hold the truth and tests raise false alarms, for docs/statistics.md."""

from __future__ import annotations

import argparse
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.stats import norm

import heppr
from heppr import ConfusionMatrix, CutScan, WorkingPoint
from heppr.binning.counts import Counts
from heppr.metrics.ensemble import spread
from heppr.metrics.events import widening_of
from heppr.metrics.shapes import jensen_shannon, kolmogorov_test
from heppr.metrics.significance import Merit
from heppr.metrics.tails import Tails
from heppr.studies.folds.results import agreement_of

SHIFT = 1.5
MODELS = ("unit", "log-normal", "25% negative", "four jets")
LEVELS = (0.6827, 0.95)
AUC = norm.cdf(SHIFT / 2**0.5)
INVERSE = "inverse_background_efficiency"

Outcomes = Iterator[tuple[str, float | list[bool]]]
"""What one toy gives for each title: whether it covers or raises an alarm, or NaN if it has no interval or p-value."""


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


def holds(low: float, high: float, truth: float) -> float:
    return np.nan if np.isnan(low) else float(low <= truth <= high)


def alarm(p_value: float) -> float:
    return np.nan if np.isnan(p_value) else float(p_value < 0.05)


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


def shares(toy: Callable[[np.random.Generator], Outcomes], toys: int, seed: int = 0) -> dict[str, np.ndarray]:
    """Return the mean of each outcome over the toys that have it."""
    rng, outcomes = np.random.default_rng(seed), defaultdict(list)
    for _ in range(toys):
        for title, outcome in toy(rng):
            outcomes[title].append(np.atleast_1d(outcome))
    return {title: np.ma.masked_invalid(rows).mean(axis=0).filled(np.nan) for title, rows in outcomes.items()}


TABLES = {
    "Interval": (many_entries, MODELS),
    "Search": (search, tuple(SEARCHES)),
    "Signal entries": (few_entries, (1, 2, 3, 5, 10, 11, 30)),
    "False alarms": (equal_distributions, MODELS),
    "Folds": (folds, tuple(FOLDS)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=2000, help="for each column")
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    for heading in arguments.tables:
        toy, cases = TABLES[heading]
        columns = [shares(partial(toy, case), arguments.toys, seed) for seed, case in enumerate(cases)]
        print(f"| {heading} |", " | ".join(map(str, cases)), "|")
        print("|---|" + "---|" * len(cases))
        for title in columns[0]:
            cells = (" / ".join(f"{100 * share:.0f}" for share in column.get(title, [np.nan])) for column in columns)
            print(f"| {title} |", " | ".join(cells).replace("nan", "–"), "|")
        print(flush=True)


if __name__ == "__main__":
    main()
