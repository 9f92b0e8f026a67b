"""From a column of scores for each class to the one score that tells a class from another."""

import numpy as np

from heppr.columns import Array, Floats
from heppr.errors import DataError


def pair_score(*, signal: Array, background: Array) -> Floats:
    """Return p_s/(p_s + p_b). It is NaN, and fails every cut, where both are 0."""
    signal, background = signal.astype(np.float64), background.astype(np.float64)
    with np.errstate(invalid="ignore"):
        return np.asarray(signal / (signal + background))


def as_probabilities(scores: Array, *, softmax: bool) -> Array:
    """Return the softmax of each row, or else the scores themselves, which must not be negative."""
    if not softmax:
        if (scores < 0).any():
            raise DataError("y_score has values below 0, and probabilities are needed. For logits, give softmax=True.")
        return scores
    logits = scores.astype(np.float64)
    with np.errstate(invalid="ignore"):
        # With the highest logit taken off, no power overflows.
        powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
