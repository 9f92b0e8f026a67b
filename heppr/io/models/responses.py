"""From a forest's sums to what its library predicts. Each function keeps the precision that it is given."""

from __future__ import annotations

import numpy as np

from heppr.columns import Array


def unchanged(sums: Array) -> Array:
    """The sums themselves."""
    return sums


def exponential(sums: Array) -> Array:
    """exp(x). It is taken in float64, since NumPy's float32 version rounds differently from the libraries' one."""
    with np.errstate(over="ignore"):
        return np.exp(sums, dtype=np.float64).astype(sums.dtype, copy=False)


def logistic(sums: Array) -> Array:
    """1 / (1 + exp(-x))."""
    return 1 / (1 + exponential(-sums))


def softmax(sums: Array) -> Array:
    """exp(x) for each class, divided by its sum over the classes."""
    powers = exponential(sums - sums.max(axis=1, keepdims=True))
    return powers / powers.sum(axis=1, keepdims=True, dtype=np.float64).astype(sums.dtype)
