"""Time `heppr.ml` beside scikit-learn and rapidstats on arrays in memory, and check that their results agree.

Run it as `python scripts/benchmarks/arrays.py [--scale F]`.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import rapidstats.metrics
import sklearn.metrics

from heppr import ml


class Case(NamedTuple):
    """One call."""

    function: str
    data: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    with_rapidstats: bool = False
    tolerance: float = 1e-10


def cases(size: int) -> Iterator[Case]:
    """Yield the AUC of each kind of input, and then every other function that scikit-learn has."""
    rng = np.random.default_rng(1)
    is_signal = rng.random(size) < 0.3
    truth, logit = is_signal.astype(np.int64), rng.normal(size=size) + is_signal - 0.5
    score, weighted = 1 / (1 + np.exp(-logit)), {"sample_weight": rng.uniform(0.5, 1.5, size)}
    inputs = {
        "float64": (truth, score),
        "float32": (truth, score.astype(np.float32)),
        "logits": (truth, logit),
        "tied": (truth, score.round(2)),
        "saturated": (truth, 1 / (1 + np.exp(-20 * logit))),
        "boolean labels": (is_signal, score),
        "text labels": (np.where(is_signal, "top", "qcd"), score),
    }
    for data, arguments in inputs.items():
        yield Case("roc_auc_score", data, arguments, {}, data != "text labels")
        yield Case("roc_auc_score", f"{data}, weighted", arguments, weighted, data != "text labels")
    yield Case("roc_auc_score", "max_fpr=0.1", (truth, score), {"max_fpr": 0.1})
    classes, probabilities = rng.integers(3, size=size), rng.dirichlet(np.ones(3), size)
    for scheme in ("ovr", "ovo"):
        yield Case("roc_auc_score", f"3 classes, {scheme}", (classes, probabilities), {"multi_class": scheme})
    for function in ("roc_curve", "precision_recall_curve", "average_precision_score", "log_loss"):
        yield Case(function, "weighted", (truth, score), weighted)
    yield Case("auc", "float64", (np.sort(score), score), {})
    predicted = (score > 0.5).astype(np.int64)
    for function in (
        "confusion_matrix", "accuracy_score", "balanced_accuracy_score", "precision_score", "recall_score", "f1_score",
        "matthews_corrcoef", "cohen_kappa_score",
    ):  # fmt: skip
        yield Case(function, "2 classes", (truth, predicted), {})
    yield Case("fbeta_score", "2 classes", (truth, predicted), {"beta": 2})
    yield Case("classification_report", "2 classes", (truth, predicted), {})
    for function in ("mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "r2_score"):
        yield Case(function, "float64", (logit, logit + score), {})
    # scikit-learn sums these in float32, and heppr in float64.
    singles = logit.astype(np.float32), (logit + score).astype(np.float32)
    for function in ("mean_squared_error", "r2_score"):
        yield Case(function, "float32", singles, {}, tolerance=1e-5)


def race(calls: list[Callable[[], Any]]) -> tuple[list[float], list[Any]]:
    """Return each call's best time and its result. They take turns, so that a busy moment favours none."""
    best, spent, results = [np.inf] * len(calls), [0.0] * len(calls), [None] * len(calls)
    for turn in range(30):
        for position, call in enumerate(calls):
            if spent[position] < (3.0 if turn < 3 else 0.1):
                start = perf_counter()
                results[position] = call()
                elapsed = perf_counter() - start
                best[position], spent[position] = min(best[position], elapsed), spent[position] + elapsed
    return best, results


def check(case: Case, ours: Any, theirs: Any) -> None:
    """Stop if a peer's result differs."""
    if isinstance(ours, str):
        np.testing.assert_equal(ours, theirs)
        return
    for mine, other in zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]:
        np.testing.assert_allclose(mine, other, rtol=0, atol=case.tolerance, err_msg=f"{case.function}, {case.data}")


def measure(case: Case) -> list[str]:
    """Return the cells of one row of the table."""
    functions = [getattr(module, case.function) for module in (ml, sklearn.metrics)]
    if case.with_rapidstats:
        functions.append(rapidstats.metrics.roc_auc)
    times, results = race([partial(function, *case.arguments, **case.options) for function in functions])
    cells = [f"`{case.function}`", case.data, duration(times[0])]
    for time, result in zip(times[1:], results[1:], strict=True):
        check(case, results[0], result)
        cells += [duration(time), f"{time / times[0]:.1f}x"]
    return cells if case.with_rapidstats else [*cells, "", ""]


def duration(seconds: float) -> str:
    """Write a time with three digits."""
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def main(scale: float) -> None:
    """Print a Markdown table, for 1,000 entries and for 10 million times `scale`."""
    print("| Entries | Function | Input | heppr | scikit-learn | Speed-up | rapidstats | Speed-up |")
    print("|--:|---|---|--:|--:|--:|--:|--:|")
    for size in (1_000, max(2_000, round(10_000_000 * scale))):
        for case in cases(size):
            print(f"| {size:,} | {' | '.join(measure(case))} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiply the 10 million entries by this")
    main(parser.parse_args().scale)
