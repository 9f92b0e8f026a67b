"""Beyond the main metrics, the other results that heppr gives for classes and regression, without their intervals."""

from itertools import permutations

import numpy as np
import with_sklearn
from jobs import PREDICTIONS, Numbers, main
from sklearn import metrics


def classes(file: str) -> Numbers:
    """Each class's average precision, and each pair's 1/ε_b at ε_s = 0.7."""
    yield from with_sklearn.classes(file)
    columns = with_sklearn.read(file)
    members = [columns["label"] == index for index in range(10)]
    for index, member in enumerate(members):
        precision = metrics.average_precision_score(member, columns[f"p_{index}"])
        yield f"multiclass/per_class/c{index}/average_precision", precision
    for position, (own, other) in enumerate(permutations(range(10), 2)):
        rows = np.flatnonzero(members[own] | members[other])
        first, second = (columns[f"p_{index}"][rows].astype(float) for index in (own, other))
        false, true, _ = metrics.roc_curve(members[own][rows], first / (first + second), drop_intermediate=False)
        path = f"multiclass/pairs/{position}/working_points/2/inverse_background_efficiency"
        yield path, 1 / false[true.searchsorted(0.7)]


def regression(file: str) -> Numbers:
    """The weighted quartiles of residual and response, overall and in ten bins of the target."""
    yield from with_sklearn.regression(file)
    columns = with_sklearn.read(file)
    target, weight = columns["energy"].astype(float), columns["weight"].astype(float)
    bins = np.digitize(target, np.percentile(target, np.arange(10, 100, 10)))
    parts = [np.flatnonzero(bins == index) for index in range(10)]
    for name in PREDICTIONS:
        for kind, values in (("residual", columns[name] - target), ("response", columns[name] / target)):
            low, median, high = [
                np.percentile(values[rows], [25, 50, 75], weights=weight[rows], method="inverted_cdf")
                for rows in [*parts, slice(None)]
            ][-1]
            yield f"regression/{name}/{kind}/resolution", (high - low) / 1.34898 / (median if kind == "response" else 1)


main(classes, regression)
