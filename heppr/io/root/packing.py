"""``Double32_t`` and ``Float16_t``, whose stored form follows from a range such as ``[0,1,10]`` in their title."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from heppr.columns import Array

# An array's dimensions are in brackets too, but have no comma.
_RANGE = re.compile(r"\[([^][,]*),([^][,]*)(?:,\s*(\d+))?[^][]*\]")
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?")
_MULTIPLES_OF_PI = {"2pi": 2, "2*pi": 2, "twopi": 2, "pi/2": 0.5, "pi/4": 0.25, "pi": 1}
_TRUNCATED = np.dtype([("exponent", "u1"), ("mantissa", ">u2")])
_MOST_MANTISSA_BITS = 14
_FLOAT16_MANTISSA_BITS = 12


def packing(title: str, is_double: bool) -> tuple[np.dtype[Any], Callable[[Array], Array]]:
    """The type in which values are stored, and the function that gives the values that ROOT reads from it."""
    wanted = np.float64 if is_double else np.float32
    low, high, bits = 0.0, 0.0, 32
    if found := _RANGE.search(title):
        low, high = _limit(found[1]), _limit(found[2])
        bits = int(found[3]) if found[3] and 2 <= int(found[3]) <= 32 else 32
    if low < high:
        factor = (1 << bits if bits < 32 else 0xFFFF_FFFF) / (high - low)
        return np.dtype(">u4"), lambda steps: (steps / factor + low).astype(wanted, copy=False)
    if bits <= _MOST_MANTISSA_BITS or not is_double:
        return _TRUNCATED, partial(_widen, bits if bits <= _MOST_MANTISSA_BITS else _FLOAT16_MANTISSA_BITS, wanted)
    return np.dtype(">f4"), lambda values: values.astype(wanted)


def _limit(text: str) -> float:
    """One end of a range. ROOT computes no formula here: it knows a few multiples of π, and else takes a number."""
    text = text.replace(" ", "").lower()
    for spelling, multiple in _MULTIPLES_OF_PI.items():
        if spelling in text:
            return math.pi * (-multiple if "-" in text else multiple)
    return float(number[0]) if (number := _NUMBER.match(text)) else 0.0


def _widen(bits: int, wanted: type, stored: Array) -> Array:
    mantissa = stored["mantissa"].astype(np.uint32)
    sign = mantissa >> (bits + 1) << 31
    word = sign | stored["exponent"].astype(np.uint32) << 23 | (mantissa & ((2 << bits) - 1)) << (23 - bits)
    return word.view(np.float32).astype(wanted, copy=False)
