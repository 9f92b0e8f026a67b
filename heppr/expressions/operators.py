"""Operators on flat values. Each gives the float64 answer, but works in a narrower type wherever that is exact.

Integers beyond 2**53, which float64 would round, go through the platform's extended float.
"""

from __future__ import annotations

import math
from functools import lru_cache, reduce
from typing import Any, TypeAlias

import numpy as np

from heppr.errors import ExpressionError

Flat: TypeAlias = Any
"""A one-dimensional array, or a numpy scalar for a constant."""

TEXT_KINDS = "USOT"
BOOLEAN_OR_MISSING = np.float16
"""The type of booleans among which some are NaN. It tells them from positions, so that they still serve as a mask."""
_EXACT_IN_FLOAT64 = 2**53
_COMPARE = {
    "==": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
_MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def as_float(values: Flat) -> Flat:
    """Convert to float64."""
    return values.astype(np.float64, copy=False)


def truth(values: Flat) -> Flat:
    """True for any number but 0. NaN is false."""
    if values.dtype.kind == "b":
        return values
    return np.abs(values) > 0 if values.dtype.kind == "f" else values != 0


def not_flags(values: Flat) -> Flat:
    """Return those of the values that are not 0, 1 or NaN."""
    values = np.atleast_1d(values)
    return values[truth(values) & (values != 1)]


def invert(values: Flat) -> Flat:
    """``~``: the logical not. Python would flip an integer's bits, so only flags are taken."""
    if values.dtype.kind != "b" and len(not_flags(values)):
        raise ExpressionError("'~' is the logical not, and does not flip bits. Test bits as in (flags & 4) == 0.")
    return np.logical_not(truth(values))


def compare(operator: str, left: Flat, right: Flat) -> Flat:
    """Compare as float64 does, but without rounding an integer."""
    if left.dtype.kind in TEXT_KINDS or right.dtype.kind in TEXT_KINDS:
        return _compare_text(operator, left, right)
    if not left.ndim:
        operator, left, right = _MIRRORED[operator], right, left
    if not right.ndim and not _needs_extended(right):
        if left.dtype.kind == "b":
            left = left.view(np.uint8)
        threshold = _threshold(operator, left.dtype, float(right))
        if threshold is not None:
            return _COMPARE[operator](left, threshold)
    if not (_holds_integers(left) and _holds_integers(right)) and max(left.itemsize, right.itemsize) >= 8:
        common = float_type(left, right)
        left, right = left.astype(common, copy=False), right.astype(common, copy=False)
    return _COMPARE[operator](left, right)


@lru_cache(maxsize=4096)
def _threshold(operator: str, dtype: np.dtype[Any], constant: float) -> Any:
    """The value that splits a type's values just as the constant does, if the type needs no conversion for it."""
    upwards = operator in ("<", ">=")
    if dtype.kind == "f" and dtype.itemsize <= 8:
        nearest = dtype.type(constant)
        if float(nearest) == constant:
            return nearest
        if operator in ("==", "!="):
            return dtype.type(np.nan)
        if (float(nearest) > constant) == upwards:
            return nearest
        return np.nextafter(nearest, dtype.type(np.inf if upwards else -np.inf))
    if dtype.kind in "iu" and abs(constant) < _EXACT_IN_FLOAT64:
        if operator in ("==", "!=") and not constant.is_integer():
            return None
        return math.ceil(constant) if upwards else math.floor(constant)
    return None


def _compare_text(operator: str, left: Flat, right: Flat) -> Flat:
    if left.dtype.kind not in TEXT_KINDS or right.dtype.kind not in TEXT_KINDS:
        raise ExpressionError("Text is compared with a number. Put quotes around text, and none around a number.")
    if operator not in ("==", "!="):
        raise ExpressionError("Text can only be compared with == and !=.")
    if not left.ndim:
        left, right = right, left
    if left.dtype.kind == "S" and not right.ndim:
        return _COMPARE[operator](left, right.encode(errors="replace"))
    return _COMPARE[operator](_decoded(left), _decoded(right))


def _decoded(text: Flat) -> Flat:
    if text.dtype.kind not in "SO":
        return text
    decode = np.frompyfunc(lambda item: item.decode(errors="replace") if isinstance(item, bytes) else item, 1, 1)
    return decode(text)


def _holds_integers(values: Flat) -> bool:
    # The only floats wider than 8 bytes have come from integers.
    return values.dtype.kind in "biu" or values.itemsize > 8


def float_type(*operands: Flat) -> type[np.floating[Any]]:
    """float64, or the wider type that integers beyond 2**53 need to stay exact."""
    return np.longdouble if any(map(_needs_extended, operands)) else np.float64


def _needs_extended(values: Flat) -> bool:
    return values.itemsize >= 8 and _holds_integers(values) and _any_large(values)


def _any_large(values: Flat) -> bool:
    # Array operations on a constant would cost more than the arithmetic on a small block.
    return bool(_is_large(values).any() if values.ndim else abs(float(values)) >= _EXACT_IN_FLOAT64)


def _is_large(values: Flat) -> Flat:
    return (values >= _EXACT_IN_FLOAT64) | (values <= -_EXACT_IN_FLOAT64)


def arithmetic(operation: np.ufunc, *operands: Flat) -> Flat:
    """Compute in float64, but for the entries in which that would round an integer."""
    if operation is np.add and all(values.dtype in (np.bool_, np.uint8) for values in operands):
        # Counting conditions, as in (x > 1) + (y > 1), is far faster in narrow integers.
        are_conditions = all(values.dtype == np.bool_ for values in operands)
        return operation(*operands, dtype=np.uint8 if are_conditions else np.int16)
    result = operation(*operands, dtype=np.float64)
    watched = [values for values in operands if _needs_extended(values)]
    are_integers = all(_holds_integers(values) or (not values.ndim and values.is_integer()) for values in operands)
    if are_integers and _any_large(result):
        watched.append(result)
    if not watched:
        return result
    large = reduce(np.logical_or, map(_is_large, watched))
    # The other entries keep their float64 answer, so that no entry depends on those that are read with it.
    return np.where(large, operation(*operands, dtype=np.longdouble), result)[()]


def settled(values: Flat) -> Flat:
    """Turn an extended float back into float64, unless it holds integers that need it."""
    if values.dtype.kind != "f" or values.itemsize <= 8:
        return values
    with np.errstate(over="ignore"):
        rounded = as_float(values)
    is_needed = (_is_large(values) & (np.abs(rounded) <= 2.0**64) & (values != rounded)).any()
    return values if is_needed else rounded


def blank(values: Flat, missing: Flat) -> Flat:
    """Put NaN, or empty text, in place of the missing values."""
    if not missing.any():
        return values
    if values.dtype.kind in TEXT_KINDS:
        return np.where(missing, b"" if values.dtype.kind == "S" else "", values)
    if values.dtype.kind != "f":
        values = values.astype(BOOLEAN_OR_MISSING if values.dtype.kind == "b" else float_type(values))
    return np.where(missing, values.dtype.type(np.nan), values)[()]


def narrow(left: Flat, right: Flat) -> tuple[Flat, Flat]:
    """Give a constant the type of the array beside it, if that type holds it exactly."""
    if left.ndim == right.ndim:
        return left, right
    constant, array = (right, left) if left.ndim else (left, right)
    narrowed = constant.astype(array.dtype)
    if narrowed.item() != constant.item():
        return left, right
    return (left, narrowed) if left.ndim else (narrowed, right)


def alike(left: Flat, right: Flat) -> tuple[Flat, Flat]:
    """Give two values types that mix without rounding either."""
    left, right = narrow(left, right)
    if left.dtype == right.dtype or np.result_type(left, right).kind != "f":
        return left, right
    common = float_type(left, right)
    return left.astype(common, copy=False), right.astype(common, copy=False)


def where(condition: Flat, chosen: Flat, otherwise: Flat) -> Flat:
    """Choose between two values without rounding either."""
    result: Flat = np.where(truth(condition), *alike(chosen, otherwise))
    return result[()]


def absolute(values: Flat) -> Flat:
    """``abs``. The unsigned type holds the magnitude of the lowest integer too."""
    magnitude = np.abs(values)
    return magnitude.view(f"u{values.itemsize}") if values.dtype.kind == "i" else magnitude


def negative(values: Flat) -> Flat:
    """The unary minus, which must not wrap an integer around."""
    return np.negative(values if values.dtype.kind == "f" else values.astype(float_type(values)))


POWER_OF_BOOLEANS = "'^' is a power, and means nothing between booleans. For an exclusive or, write (a) != (b)."


def power(base: Flat, exponent: Flat) -> Flat:
    """``^`` and ``**``."""
    if base.dtype.kind == exponent.dtype.kind == "b":
        raise ExpressionError(POWER_OF_BOOLEANS)
    return np.power(base, exponent, dtype=np.float64)


def remainder(dividend: Flat, divisor: Flat) -> Flat:
    """``%`` as in ROOT: both sides lose their fraction, and the result has the dividend's sign."""
    dividend, divisor = narrow(dividend, divisor)
    if np.result_type(dividend, divisor).kind in "iu":
        return blank(np.fmod(dividend, divisor), divisor == 0)
    common = float_type(dividend, divisor)
    return np.fmod(np.trunc(dividend.astype(common)), np.trunc(divisor.astype(common)))


def bitwise(operation: np.ufunc, left: Flat, right: Flat) -> Flat:
    """A bit operation as in ROOT, on unsigned 64-bit integers. What has no such form gives NaN."""
    if operation in (np.bitwise_and, np.bitwise_or):
        left, right = narrow(left, right)
        common = np.result_type(left, right).kind
        has_mask = operation is np.bitwise_and and any(not side.ndim and side >= 0 for side in (left, right))
        if common in "bu" or (common == "i" and has_mask):
            return operation(left, right)
    (left, left_missing), (right, right_missing) = _bits(left), _bits(right)
    return blank(operation(left, right), left_missing | right_missing)


def _bits(values: Flat) -> tuple[Flat, Flat]:
    if values.dtype.kind != "f":
        return values.astype(np.uint64), np.False_
    missing = ~(np.abs(values) < np.float64(2**64))
    magnitude = np.where(missing, 0, np.abs(values)).astype(np.uint64)
    return np.where(values < 0, -magnitude, magnitude)[()], missing
