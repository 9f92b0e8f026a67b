"""The table of operators, functions and constants, with the spellings that ROOT, C++ and numpy give them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from functools import partial, reduce
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from heppr.errors import ExpressionError
from heppr.expressions import lists, one_list, operators
from heppr.expressions.lists import Value, elementwise
from heppr.expressions.operators import Flat, as_float, truth
from heppr.expressions.tree import COMPARISONS

CONSTANTS: Mapping[str, float] = MappingProxyType(
    {
        **dict.fromkeys(("true", "True", "kTRUE"), 1.0),
        **dict.fromkeys(("false", "False", "kFALSE"), 0.0),
        **{name: getattr(math, name) for name in ("pi", "inf", "nan")},
        # A bare `e` is left out: it is far more often an energy whose branch is missing.
        **{
            f"{module}.{name}": getattr(math, name)
            for module in ("np", "numpy", "math")
            for name in ("pi", "e", "inf", "nan")
        },
        "M_PI": math.pi,
    }
)
"""Names that stand for a number unless a column has that name."""

CALLED_CONSTANTS = {
    "TMath::Pi": math.pi,
    "TMath::TwoPi": math.tau,
    "TMath::PiOver2": math.pi / 2,
    "TMath::PiOver4": math.pi / 4,
    "TMath::E": math.e,
    "TMath::Sqrt2": math.sqrt(2),
    "TMath::Ln10": math.log(10),
    "TMath::DegToRad": math.pi / 180,
    "TMath::RadToDeg": 180 / math.pi,
    "TMath::Infinity": math.inf,
    "TMath::QuietNaN": math.nan,
}


class Function(NamedTuple):
    """How an operator is computed from columns, and how many it takes."""

    apply: Callable[..., Value]
    arguments: int = 1
    takes_more: bool = False


def _elementwise(function: Callable[..., Flat], arguments: int = 1, *, takes_more: bool = False) -> Function:
    return Function(partial(elementwise, function), arguments, takes_more)


def _ufunc(function: np.ufunc) -> Function:
    return _elementwise(partial(function, dtype=np.float64), function.nin)


def _exact(function: np.ufunc) -> Function:
    return _elementwise(partial(operators.arithmetic, function), function.nin)


def _formula(function: Callable[..., Flat], arguments: int = 1, *, takes_more: bool = False) -> Function:
    return _elementwise(lambda *values: function(*map(as_float, values)), arguments, takes_more=takes_more)


def _special(name: str, *values: Flat) -> Flat:
    import scipy.special

    return getattr(scipy.special, name)(*values)


def _extreme(operation: np.ufunc, *values: Flat) -> Flat:
    return reduce(lambda best, value: operation(*operators.alike(best, value)), values)


def _position_of_extreme(operation: np.ufunc, *values: Flat) -> Flat:
    best = reduce(operation, values)
    position: Flat = np.float64(np.nan)
    for place in reversed(range(len(values))):
        position = np.where(values[place] == best, place, position)
    return position[()]


def _round_away(values: Flat) -> Flat:
    values = values.astype(operators.float_type(values), copy=False)
    whole = np.trunc(values)
    return whole + np.copysign(np.abs(values - whole) >= 0.5, values)


def _wrap_angle(angle: Flat) -> Flat:
    return np.where((angle >= -np.pi) & (angle < np.pi), angle, (angle + np.pi) % math.tau - np.pi)[()]


def _alternative(primary: Flat, alternative: Flat, *indexed: Flat) -> Flat:
    missing = reduce(np.logical_or, (values != values for values in (primary, *indexed)))
    return operators.where(missing, alternative, primary)


def _found(value: Flat, *present: Flat) -> Flat:
    """False where the value is NaN for want of an element."""
    return (value == value) | reduce(np.logical_and, present, np.True_)


def _reduce(operation: np.ufunc, value: Value, *present: Value) -> Flat:
    if not present:
        return lists.reduce(operation, value)
    return lists.reduce_if(operation, value, elementwise(_found, value, *present))


def _reduce_if(operation: np.ufunc, value: Value, condition: Value, *present: Value) -> Flat:
    passes = elementwise(truth, condition)
    if present:
        passes = elementwise(np.logical_and, passes, elementwise(_found, value, *present))
    return lists.reduce_if(operation, value, passes)


def _count(value: Value, *present: Value) -> Flat:
    if not present:
        return lists.count_all(value)
    return lists.reduce(np.add, elementwise(lambda _, *found: reduce(np.logical_and, found), value, *present))


def flag(values: Flat) -> Flat:
    """Turn a selection into booleans, and refuse one that ROOT would take for a weight."""
    if values.dtype.kind != "b" and len(others := operators.not_flags(values)):
        raise ExpressionError(
            f"A cut must be true or false (1 or 0), but this one gives {float(others[0]):g}, which TTree::Draw would"
            " take as a weight. Put a factor under 'weight' and only the condition under 'cut': w * (pt > 20) is the"
            " weight w and the cut pt > 20. To keep whatever is not zero, write (...) != 0."
        )
    return truth(values)


OPERATORS: dict[str, Function] = {
    **{sign: _elementwise(partial(operators.compare, sign), 2) for sign in COMPARISONS},
    "+": _exact(np.add),
    "-": _exact(np.subtract),
    "*": _exact(np.multiply),
    "/": _exact(np.divide),
    "%": _elementwise(operators.remainder, 2),
    "^": _elementwise(operators.power, 2),
    "&": _elementwise(partial(operators.bitwise, np.bitwise_and), 2),
    "|": _elementwise(partial(operators.bitwise, np.bitwise_or), 2),
    "<<": _elementwise(partial(operators.bitwise, np.left_shift), 2),
    ">>": _elementwise(partial(operators.bitwise, np.right_shift), 2),
    "&&": _elementwise(lambda left, right: truth(left) & truth(right), 2),
    "||": _elementwise(lambda left, right: truth(left) | truth(right), 2),
    "!": _elementwise(lambda values: np.logical_not(truth(values))),
    "~": _elementwise(operators.invert),
    "negative": _elementwise(operators.negative),
    "index": Function(lists.index, 2, takes_more=True),
    "whole": Function(lists.whole, 2),
    "present": Function(lists.present, 2, takes_more=True),
}

_INVERSES = ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
_AS_IN_NUMPY = (
    *("sqrt", "cbrt", "square", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "hypot"),
    *("sin", "cos", "tan", "sinh", "cosh", "tanh", "degrees", "radians"),
    "copysign",
)

FUNCTIONS: dict[str, Function] = {
    **{name: _ufunc(getattr(np, name)) for name in _AS_IN_NUMPY},
    **{name: _exact(getattr(np, name)) for name in ("floor", "ceil", "trunc", "rint", "fmod", "mod", "fmin", "fmax")},
    **{f"a{name}": _ufunc(getattr(np, f"arc{name}")) for name in _INVERSES},
    **{name: _elementwise(getattr(np, name)) for name in ("isnan", "isinf", "isfinite")},
    **{name: _formula(partial(_special, name)) for name in ("erf", "erfc")},
    "abs": _elementwise(operators.absolute),
    "double": _elementwise(as_float),
    "sign": _formula(lambda values: np.sign(values) + (values == 0)),
    "signum": _ufunc(np.sign),
    "round": _elementwise(_round_away),
    "min": _elementwise(partial(_extreme, np.minimum), 2, takes_more=True),
    "max": _elementwise(partial(_extreme, np.maximum), 2, takes_more=True),
    "argmax": _formula(partial(_position_of_extreme, np.fmax), takes_more=True),
    "argmin": _formula(partial(_position_of_extreme, np.fmin), takes_more=True),
    "clip": _formula(lambda values, low, high: np.minimum(np.maximum(values, low), high), 3),
    "where": _elementwise(operators.where, 3),
    "flag": _elementwise(flag),
    "sigmoid": _formula(lambda values: 1 / (1 + np.exp(-values))),
    "logit": _formula(lambda values: np.log(values / (1 - values))),
    "Phi_mpi_pi": _formula(_wrap_angle),
    "deltaPhi": _formula(lambda one, other: _wrap_angle(one - other), 2),
    "deltaR": _formula(lambda eta1, phi1, eta2, phi2: np.hypot(eta1 - eta2, _wrap_angle(phi1 - phi2)), 4),
    "Sum$": Function(partial(_reduce, np.add)),
    "Max$": Function(partial(_reduce, np.maximum)),
    "Min$": Function(partial(_reduce, np.minimum)),
    "MaxIf$": Function(partial(_reduce_if, np.maximum), 2),
    "MinIf$": Function(partial(_reduce_if, np.minimum), 2),
    "Length$": Function(_count),
    "len": Function(lists.count_outer),
    "Alt$": _elementwise(_alternative, 2),
    "Sum": Function(one_list.total),
    "Mean": Function(one_list.mean),
    "Any": Function(one_list.any_true),
    "All": Function(one_list.all_true),
    "Max": Function(partial(one_list.extreme, np.fmax)),
    "Min": Function(partial(one_list.extreme, np.fmin)),
    "ArgMax": Function(partial(one_list.position_of_extreme, np.fmax)),
    "ArgMin": Function(partial(one_list.position_of_extreme, np.fmin)),
    "Take": Function(one_list.take, 2),
    "softmax": Function(one_list.softmax),
}

ROOT_REDUCTIONS = frozenset({"Sum$", "Max$", "Min$", "MaxIf$", "MinIf$", "Length$"})
REDUCTIONS = ROOT_REDUCTIONS | {"len", "Sum", "Mean", "Any", "All", "Max", "Min", "ArgMax", "ArgMin"}
OVER_LISTS = REDUCTIONS | {"index", "whole", "present", "Take", "softmax"}
"""The operators that need an event's whole list, and cannot be computed object by object."""

_OTHER_SPELLINGS = {
    **{f"a{name}": [f"arc{name}"] for name in _INVERSES},
    "abs": ["fabs", "absolute"],
    "square": ["sq"],
    "trunc": ["int"],
    "double": ["float"],
    "sigmoid": ["expit"],
    "min": ["minimum"],
    "max": ["maximum"],
    "clip": ["clamp"],
    "where": ["Where", "ak.where", "awkward.where"],
    "isfinite": ["finite"],
    "degrees": ["rad2deg"],
    "radians": ["deg2rad"],
    "Phi_mpi_pi": ["TVector2::Phi_mpi_pi"],
    "^": ["pow", "power"],
    "&&": ["logical_and"],
    "||": ["logical_or"],
    "!": ["logical_not"],
    # The namespace changes what `sign` and `round` mean.
    "copysign": ["TMath::Sign"],
    "signum": ["np.sign", "numpy.sign"],
    "rint": ["nint", "np.round", "numpy.round"],
}
_SYNONYMS = {spelling: name for name, spellings in _OTHER_SPELLINGS.items() for spelling in spellings}


def canonical_name(spelling: str) -> str:
    """Return the table's name for a function's spelling. An unknown one comes back without its namespace."""
    if spelling in _SYNONYMS:
        return _SYNONYMS[spelling]
    if spelling.startswith("TMath::"):
        plain = spelling.removeprefix("TMath::").lower()
    else:
        plain = re.sub(r"^(std::|(ROOT::)?VecOps::|np\.|numpy\.|math\.)", "", spelling)
    return _SYNONYMS.get(plain, plain)
