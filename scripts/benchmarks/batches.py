"""Time an update of `heppr.Accumulator` beside a plain weighted fill of a boost-histogram, and check its AUC."""

from functools import partial
from typing import Any

import boost_histogram as bh
import numpy as np
from benchmarks.arrays import race
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import heppr

BATCH = 4096


def accumulate(batches: list[Any]) -> heppr.Accumulator:
    """Start from nothing, so that the design of the bins is part of the time."""
    meter = heppr.Accumulator()
    for labels, scores, weights in batches:
        meter.update(labels, scores, sample_weight=weights)
    return meter


def fill(batches: list[Any]) -> None:
    """Fill one histogram with both classes, which checks nothing and gives no AUC."""
    histogram = bh.Histogram(bh.axis.Regular(10_000, 0, 1), storage=bh.storage.Weight())
    for _, scores, weights in batches:
        histogram.fill(scores, weight=weights)


def main(scale: float) -> None:
    """Print the mean time of an update, in a loop that stays exact and in two that do not."""
    print(f"| Batches of {BATCH:,} | An update | A weighted fill | Ratio | Error of the AUC |\n|--:|--:|--:|--:|--:|")
    rng = np.random.default_rng(2)
    for count in (50, 250, max(round(2500 * scale), 1)):
        labels = (rng.random((count, BATCH)) < 0.3).astype(np.int64)
        scores, weights = expit(rng.normal(1.5 * labels - 0.7)), rng.uniform(0.5, 1.5, labels.shape)
        batches = list(zip(labels, scores, weights, strict=True))
        (ours, theirs), (meter, _) = race([partial(accumulate, batches), partial(fill, batches)])
        error = abs(meter.scan().auc - roc_auc_score(labels.ravel(), scores.ravel(), sample_weight=weights.ravel()))
        if error > 1e-5:
            raise SystemExit(f"The accumulator's AUC is off by {error:g}.")
        times = " | ".join(f"{1e6 * each / count:.0f} µs" for each in (ours, theirs))
        print(f"| {count:,} | {times} | {ours / theirs:.1f}x | {error:.0e} |", flush=True)
