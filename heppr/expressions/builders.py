"""Building expressions. Every tree comes through here, so that two spellings of one thing give the same tree."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial, reduce

from heppr.columns import is_integer
from heppr.errors import ExpressionError, counted, suggest
from heppr.expressions.functions import CALLED_CONSTANTS, FUNCTIONS, OPERATORS, canonical_name
from heppr.expressions.idioms import mend_for
from heppr.expressions.operators import POWER_OF_BOOLEANS
from heppr.expressions.tree import Expression, shorten

_SPELLINGS = {"**": "^", "and": "&&", "or": "||", "not": "!"}
_OF_ONE_LIST = {"argmax": "ArgMax", "argmin": "ArgMin"}
_OF_SEVERAL_VALUES = {of_list: of_values for of_values, of_list in _OF_ONE_LIST.items()}


def number(value: float) -> Expression:
    """Return a constant. Integers are exact to 64 bits.

    Examples
    --------
    >>> number(2.0), number(-1e-7)
    (parse('2'), parse('-1e-07'))
    """
    if not (is_integer(value) and -(2**63) <= int(value) < 2**64):
        value = float(value)
        if math.isnan(value):
            return binary("/", number(0), number(0))
        if not (value.is_integer() and abs(value) < 2**53):
            # `inf` could be a branch, whereas a literal too large for float64 cannot.
            return Expression("number", label=repr(value).replace("inf", "1e999"))
    return Expression("number", label=str(int(value)))


def value_of(constant: Expression) -> float:
    """Return what `number` was given."""
    return int(constant.label) if constant.label.lstrip("-").isdigit() else float(constant.label)


def combine(operator: str, *arguments: Expression) -> Expression:
    """Apply any operator or function of the tables to the right number of arguments."""
    operator = _SPELLINGS.get(operator, operator)
    if operator == "index" and arguments[0].operator == "outputs":
        return _pick_output(*arguments)
    if len(arguments) == 1:
        operator = _OF_ONE_LIST.get(operator, operator)
    if operator in _OF_SEVERAL_VALUES and arguments[0].operator == "outputs":
        return combine(_OF_SEVERAL_VALUES[operator], *arguments[0].arguments)
    if operator == "softmax" and arguments[0].operator == "outputs":
        return _softmax_of_outputs(arguments[0])
    for argument in arguments:
        check_is_column(argument)
    if operator == "negative" and arguments[0].operator == "number":
        return number(-value_of(arguments[0]))
    if operator == "~" and arguments[0].is_boolean:
        operator = "!"
    if operator == "^" and all(argument.is_boolean for argument in arguments):
        raise ExpressionError(POWER_OF_BOOLEANS)
    return Expression(operator, arguments)


def rebuild(node: Expression, arguments: tuple[Expression, ...]) -> Expression:
    """Return the node with other arguments."""
    if arguments == node.arguments:
        return node
    if not node.label:
        return combine(node.operator, *arguments)
    for argument in arguments:
        check_is_column(argument)
    return Expression(node.operator, arguments, node.label, node.provider)


def check_is_column(expression: Expression) -> None:
    """Refuse the bare name of a model with several outputs."""
    if expression.operator == "outputs":
        outputs = shorten(", ".join(map(str, expression.arguments)))
        raise ExpressionError(f"The model {expression.label!r} has several outputs. Name one of {outputs}.")


def _softmax_of_outputs(outputs: Expression) -> Expression:
    largest = combine("max", *outputs.arguments)
    powers = [combine("exp", combine("-", output, largest)) for output in outputs.arguments]
    total = reduce(partial(combine, "+"), powers)
    return Expression("outputs", tuple(combine("/", power, total) for power in powers), f"softmax({outputs.label})")


def _pick_output(outputs: Expression, position: Expression, *further: Expression) -> Expression:
    if position.operator == "every" or position.is_boolean:
        check_is_column(outputs)
    if position.operator != "number":
        output = chosen(position, outputs.arguments)
    elif value_of(position) in range(count := len(outputs.arguments)):
        output = outputs.arguments[int(position.label)]
    else:
        raise ExpressionError(f"The model {outputs.label!r} has the outputs 0 to {count - 1}, and no {position}.")
    return combine("index", output, *further) if further else output


def chosen(index: Expression, options: Sequence[Expression]) -> Expression:
    """Return option k where the index is k. A model in an option sees only that option's entries."""
    if not options:
        raise ExpressionError("There is nothing to choose from.")
    return combine("chosen", index, *options)


def binary(operator: str, left: Expression, right: Expression) -> Expression:
    """Join two expressions with an operator such as ``"+"`` or ``"<="``."""
    if operator == "//":
        return combine("floor", combine("/", left, right))
    function = OPERATORS.get(_SPELLINGS.get(operator, operator))
    if function is None or function.arguments != 2:
        raise ExpressionError(f"There is no operator {operator!r} between two values.")
    return combine(operator, left, right)


def call(name: str, *arguments: Expression) -> Expression:
    """Call a function of the language, under any of its spellings.

    Examples
    --------
    >>> call("TMath::Max", number(1), number(2))
    parse('max(1, 2)')
    """
    if name in CALLED_CONSTANTS:
        if arguments:
            raise ExpressionError(f"{name}() takes no arguments.")
        return number(CALLED_CONSTANTS[name])
    operator = canonical_name(name)
    function = FUNCTIONS.get(operator) or (None if operator.isalpha() else OPERATORS.get(operator))
    mend = mend_for(name)
    if function is None:
        mend = mend or suggest(shorten(operator), [*FUNCTIONS, *CALLED_CONSTANTS, "pow"])
        raise ExpressionError(f"There is no function {shorten(name)!r}.{mend}")
    if len(arguments) < function.arguments or (len(arguments) > function.arguments and not function.takes_more):
        count = counted(function.arguments, "argument")
        if function.takes_more:
            count = f"at least {count}"
        raise ExpressionError(f"{name} takes {count}, not {len(arguments)}.{mend}")
    return combine(operator, *arguments)


def conjunction(*parts: Expression | None) -> Expression | None:
    """Join cuts with ``&&``, skipping ``None``.

    A part that may be a number is wrapped in ``flag``, so that joining it does not hide a weight from `as_cut`.
    """
    cuts = [part for part in parts if part is not None]
    if len(cuts) > 1:
        cuts = [cut if cut.is_boolean else combine("flag", cut) for cut in cuts]
    return reduce(partial(combine, "&&"), cuts) if cuts else None


def product(*parts: Expression | None) -> Expression | None:
    """Multiply weights, skipping ``None``."""
    factors = [part for part in parts if part is not None]
    return reduce(partial(combine, "*"), factors) if factors else None
