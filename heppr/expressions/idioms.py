"""Calls as they are written for awkward and RDataFrame: what each is here, or how to write it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from heppr.errors import ExpressionError
from heppr.expressions.tree import Expression

_ALONG_AN_AXIS = {
    "sum": "Sum",
    "max": "Max",
    "min": "Min",
    "mean": "Mean",
    "any": "Any",
    "all": "All",
    "argmax": "ArgMax",
    "argmin": "ArgMin",
    "softmax": "softmax",
}
_NUMPY_EXTREME = re.compile(r"(np|numpy)\.(arg)?(max|min)")

_NO_SORTING = "There is no sorting. The object with the highest y is x[argmax(y)]."
_NO_OBJECTS = "heppr builds no objects or combinations. Store the result as a branch."
_MENDS = {
    "sum": "Over the objects of an event, write Sum$(x).",
    "max": "Over the objects of an event, write Max$(x). Of two values, write max(a, b).",
    "min": "Over the objects of an event, write Min$(x). Of two values, write min(a, b).",
    "mean": "Over the objects of an event, write Mean(x).",
    "any": "Over the objects of an event, write Any(x).",
    "all": "Over the objects of an event, write All(x).",
    **dict.fromkeys(("count", "size", "num"), "The number of objects is len(x)."),
    "count_nonzero": "Write Sum(x != 0).",
    "empty": "Write len(x) == 0.",
    **dict.fromkeys(("firsts", "front"), "The first object is x[0], which is NaN if there is none."),
    "back": "The last object is x[-1], which is NaN if there is none.",
    "at": "Write x[i], or Alt$(x[i], default).",
    "fill_none": "What is missing is NaN here. Write Alt$(x, default).",
    "is_none": "What is missing is NaN here. Write isnan(x).",
    "pad_none": "Leave it out: x[2] is NaN if there is no such object.",
    **dict.fromkeys(("flatten", "ravel"), "Leave it out: the entries of a list are its objects."),
    "filter": "Write x[condition].",
    "nonzero": "To keep the objects that pass, write x[condition].",
    "dot": "Write Sum(a * b).",
    "isin": "Write the choices out, as in x == 1 || x == 2.",
    **dict.fromkeys(("sort", "argsort", "reverse", "stablesort", "stableargsort"), _NO_SORTING),
    **dict.fromkeys(("combinations", "cartesian", "concatenate", "zip", "invariantmass"), _NO_OBJECTS),
    # A mere "did you mean" would lead to wrong numbers for these two.
    "deltar": "Mind the order: deltaR(eta1, phi1, eta2, phi2) is RDataFrame's DeltaR(eta1, eta2, phi1, phi2).",
    "deltaphi": "Mind the sign: deltaPhi(phi2, phi1) is RDataFrame's DeltaPhi(phi1, phi2).",
}


def mend_for(name: str) -> str:
    """Return how to write what another library calls `name`, after a space, or nothing."""
    mend = _MENDS.get(re.split(r"\.|::", name)[-1].lower())
    return f" {mend}" if mend else ""


def refuse_axis_by_position(name: str, arguments: Sequence[Expression]) -> None:
    """Refuse ``np.max(x, 1)``, in which NumPy takes the 1 for an axis, and heppr's ``max`` for a second value."""
    if _NUMPY_EXTREME.fullmatch(name) and len(arguments) == 2 and str(arguments[1]) in ("1", "-1"):
        plain, number = name.partition(".")[2], arguments[1]
        raise ExpressionError(
            f"Over the objects of an event, write {name}(x, axis=1). Of x and {number}, write {plain}(x, {number})."
        )


def without_keywords(name: str, keywords: Mapping[str, Expression]) -> str:
    """Return the function that acts on each event's list as this call does.

    Examples
    --------
    >>> from heppr.expressions import number
    >>> without_keywords("ak.sum", {"axis": number(1)})
    'Sum'
    """
    module, _, function = name.rpartition(".")
    is_awkward = module in ("ak", "awkward")
    axis = str(keywords.get("axis", ""))
    if "keepdims" in keywords:
        raise ExpressionError("Leave out keepdims: x[argmax(y)] is one value for each event.")
    if keywords.keys() <= {"axis"}:
        if is_awkward and function == "num" and axis in ("", "1"):
            return "len"
        if function in _ALONG_AN_AXIS and (is_awkward or (axis and module in ("", "np", "numpy", "scipy.special"))):
            if axis not in ("1", "-1"):
                raise ExpressionError(f"An expression sees one event at a time. Write {name}(x, axis=1).")
            return _ALONG_AN_AXIS[function]
    if keywords:
        keyword = next((keyword for keyword in keywords if keyword != "axis"), "axis")
        mend = mend_for(name) or " Give arguments by their position. To compare, write ==."
        raise ExpressionError(f"{name}(..., {keyword}={keywords[keyword]}) is not available.{mend}")
    return name
