"""Time `heppr.evaluate` on two scores, beside scikit-learn's AUC, curves and average precision for them."""

import warnings
from functools import partial

import numpy as np
import sklearn.metrics
from benchmarks.arrays import duration, race

import heppr

_FUNCTIONS = ("roc_curve", "precision_recall_curve", "average_precision_score")


def with_heppr(labels: np.ndarray, scores: dict[str, np.ndarray], weights: np.ndarray) -> list[float]:
    """Return the AUCs of a whole job, which also compares the two scores."""
    results = heppr.evaluate(labels, scores, sample_weight=weights, reference="old")
    return [results["discriminants"][name]["auc"]["value"] for name in scores]


def with_sklearn(labels: np.ndarray, scores: dict[str, np.ndarray], weights: np.ndarray) -> list[float]:
    """Return the AUCs, after working out the curves and the average precision too."""
    for score in scores.values():
        for name in _FUNCTIONS:
            getattr(sklearn.metrics, name)(labels, score, sample_weight=weights)
    return [sklearn.metrics.roc_auc_score(labels, score, sample_weight=weights) for score in scores.values()]


def main(scale: float) -> None:
    """Print the best times for 10,000 entries, and for a million times `scale`."""
    print("| Entries | `heppr.evaluate` | scikit-learn | Speed-up |\n|--:|--:|--:|--:|")
    for size in (10_000, max(20_000, round(1_000_000 * scale))):
        rng = np.random.default_rng(4)
        labels, shared = (rng.random(size) < 0.3).astype(np.int64), rng.normal(size=size)
        logits = {name: shared + rng.normal(shift * labels, 0.4) for name, shift in (("new", 1.6), ("old", 1.5))}
        arrays = labels, {name: 1 / (1 + np.exp(-logit)) for name, logit in logits.items()}, rng.uniform(0.5, 1.5, size)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", heppr.HepprWarning)
            # The first call imports heppr's parts and loads its compiled loops.
            with_heppr(*arrays)
            (ours, theirs), aucs = race([partial(with_heppr, *arrays), partial(with_sklearn, *arrays)])
        np.testing.assert_allclose(*aucs, atol=1e-4)
        print(f"| {size:,} | {duration(ours)} | {duration(theirs)} | {theirs / ours:.1f}x |", flush=True)
