"""How well predicted probabilities match what is observed, for weights of either sign."""

from typing import NamedTuple

import numpy as np

from heppr.columns import Array, Floats, Integers
from heppr.metrics.confusion import divide


class Reliability(NamedTuple):
    """The points of a reliability diagram. Both shares are NaN in a bin whose weights do not sum to more than 0."""

    observed: Floats
    """The signal's share of each bin's weight."""
    predicted: Floats
    """The mean probability in each bin."""


def reliability(*, signal: Floats, total: Floats, probability: Floats) -> Reliability:
    """Return the points from each bin's Σw of the signal, Σw of all entries, and Σwp of all entries."""
    positive = np.where(total > 0, total, np.nan)
    return Reliability(divide(signal, positive), divide(probability, positive))


def squared_errors(probabilities: Floats, true_classes: Array) -> Floats:
    """Return each entry's Σ(p_k − y_k)² over the classes, whose weighted mean is the Brier score.

    `probabilities` has a column for each class, and y_k is 1 for the column in `true_classes` and 0 for the others.
    """
    is_true = true_classes[:, None] == np.arange(probabilities.shape[1])
    return np.asarray(np.square(probabilities - is_true).sum(axis=1))


def squared_errors_of_one_class(of_truth: Floats) -> Floats:
    """Return each entry's (p − y)² for one class against the rest, from the probability that its true side got."""
    return np.square(1 - of_truth)


def log_losses(of_truth: Floats, epsilon: float) -> Floats:
    """Return −ln of the probability that each entry's true class got, which is kept `epsilon` away from 0 and 1."""
    return np.asarray(-np.log(np.clip(of_truth, epsilon, 1 - epsilon)))


def bins_of_probabilities(probabilities: Floats, edges: Floats) -> Integers:
    """Return each entry's bin. A bin holds its upper edge, and the first holds its lower one too."""
    return np.searchsorted(edges[1:-1], probabilities)


def quantile_edges(probabilities: Floats, weights: Floats | None, bins: int) -> Floats:
    """Return the edges of bins with equal weight. A negative weight counts by its size, so that the edges rise."""
    shares = np.linspace(0, 1, bins + 1)
    if weights is None:
        return np.asarray(np.percentile(probabilities, 100 * shares))
    probabilities, sizes = probabilities[weights != 0], np.abs(weights[weights != 0])
    order = np.argsort(probabilities, kind="stable")
    # Each entry stands at the middle of its weight, which for equal weights gives the same edges as none.
    middles = np.cumsum(sizes[order]) - sizes[order] / 2
    return np.interp(middles[0] + shares * (middles[-1] - middles[0]), middles, probabilities[order])
