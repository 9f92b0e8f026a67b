"""Scores as integers that keep their order, so that a bin is found by shifts and table look-ups."""

import numpy as np

from heppr.columns import Floats, Integers

INFINITY_KEY = 0x7FF0 << 48
"""The key of +inf. Its negative is the key of -inf, and every key below that is a NaN."""

_MAGNITUDE = (1 << 63) - 1


def to_keys(scores: Floats) -> Integers:
    """Return keys that sort as the scores do, with -0.0 equal to 0.0 and NaN below everything.

    The result may share memory with the argument.
    """
    bits = scores.view(np.int64)
    if scores.view(np.uint64).max(initial=0) <= INFINITY_KEY:
        return bits
    sign = bits >> 63
    keys = bits & _MAGNITUDE
    has_nan = keys.max() > INFINITY_KEY
    keys ^= sign
    keys -= sign
    if has_nan:
        keys[np.isnan(scores)] = -_MAGNITUDE
    return keys


def to_scores(keys: Integers) -> Floats:
    """Invert `to_keys`."""
    return np.copysign(np.abs(keys).view(np.float64), keys)


def distinct(*parts: Integers) -> Integers:
    """Return each integer once, in rising order. NumPy's own way, by hashing, is ten times slower."""
    rising = np.sort(np.concatenate(parts))
    return rising[np.append(True, rising[1:] != rising[:-1])[: len(rising)]]
