"""The grammar, and the trees that its rules build. It refuses whatever ROOT and Python would read differently."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache, partial, reduce
from itertools import pairwise
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from heppr.errors import ExpressionError
from heppr.expressions import builders
from heppr.expressions.idioms import refuse_axis_by_position, without_keywords
from heppr.expressions.mistakes import diagnose, locate
from heppr.expressions.tree import NESTING_STEPS, POSITIONS, Expression, check_size, is_disputed

_GRAMMAR = r"""
?start: either
      | either QUESTION start ":" start -> ternary
      | either IF either "else" start   -> conditional
?either: both | either OR both          -> binary
?both: denial | both AND denial         -> binary
?denial: chain | NOT denial             -> prefix
?chain: union (COMPARE union)*
?union: mask | union BAR mask           -> binary
?mask: shift | mask AMPERSAND shift     -> binary
?shift: sum | shift SHIFT sum           -> binary
?sum: term | sum SIGN term              -> binary
?term: unary | term TIMES unary         -> binary
?unary: power | (SIGN | BANG) unary     -> prefix
?power: index | index POWER unary       -> binary
?index: whole | subscripts
subscripts: whole SQUARE [start] "]"    -> first_subscript
          | subscripts SQUARE [start] "]" -> next_subscript
?whole: atom
      | whole SQUARE ":" ("," axis)+ "]"      -> along_axes
      | subscripts SQUARE ":" ("," axis)+ "]" -> along_axes
      | index SIZE                      -> size
axis: ":" | SIGN? NUMBER
?atom: NUMBER                           -> number
     | TEXT                             -> text
     | QUOTED                           -> quoted
     | NAME                             -> name
     | NAME "(" [argument ("," argument)*] ")" -> call
     | "(" start ")"                    -> group
?argument: start | NAME "=" start       -> keyword

QUESTION: "?"
IF: "if"
NOT: "not"
OR.2: /\|\||or(?![\w.$])/
AND.2: /&&|and(?![\w.$])/
BAR: "|"
AMPERSAND: "&"
SHIFT.2: /<<|>>/
COMPARE.1: /[<>=!]=|[<>]/
SIGN: /[-+]/
BANG: /[!~]/
POWER.2: /\*\*|\^/
TIMES: /\/\/|[*\/%]/
SQUARE: "["
SIZE: ".size()"
NUMBER: /0[xX][0-9a-fA-F]+|0[bB][01]+|(?:[0-9]+(?:_[0-9]+)*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?/
TEXT: /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/s
QUOTED: /`(?:[^`]|``)+`/
NAME: /@(?=[\w.]+\.size\()[\w.]+|[^\W\d]\w*(?:::\w+)*(?:@?\.\w+)*\$?/
%ignore /\s+/
"""

_EVERY = Expression("every")


class _Phrase(NamedTuple):
    """An expression, with its outermost operator as written unless brackets enclose it."""

    expression: Expression
    sign: str = ""


class _Keyword(NamedTuple):
    """An argument with a name, such as ``axis=1``."""

    name: str
    value: Expression


class _Refusal(Exception):
    """A message, and the position in the text that it is about."""


def _build(place: Token, builder: Callable[..., Expression], *arguments: Any) -> Expression:
    try:
        expression = builder(*arguments)
        check_size(length=expression.length, nesting=expression.nesting)
    except ExpressionError as error:
        raise _Refusal(str(error), place.start_pos) from None
    return expression


def _call(name: str, arguments: list[Expression], keywords: dict[str, Expression]) -> Expression:
    refuse_axis_by_position(name, arguments)
    return builders.call(without_keywords(name, keywords), *arguments)


def _indexed(bracket: Token, value: Expression, *positions: Expression) -> _Phrase:
    return _Phrase(_build(bracket, builders.combine, "index", value, *positions))


def _check_grouping(sign: Token, *operands: _Phrase) -> None:
    for operand in operands:
        if is_disputed(sign.replace("//", "/"), operand.sign):
            mend = "Add brackets"
            if operand.sign in "&|":
                mend += f", as in (a == 2) {operand.sign} (b > 0) or (flags {operand.sign} 2) != 0"
            raise _Refusal(f"ROOT and Python group '{operand.sign}' and '{sign}' differently. {mend}.", sign.start_pos)


@v_args(inline=True)
class _Rules(Transformer[Token, _Phrase]):
    """Called as each rule is reduced, so no parse tree is built and nothing recurses."""

    def number(self, digits: Token) -> _Phrase:
        value: float
        if digits[:2].lower() in ("0x", "0b"):
            value = int(digits, 0)
            if value >= 2**64:
                raise _Refusal("This number has more than 64 bits.", digits.start_pos)
        else:
            value = int(digits) if re.fullmatch(r"[0-9_]{1,30}", digits) else float(digits)
        return _Phrase(builders.number(value))

    def text(self, quoted: Token) -> _Phrase:
        return _Phrase(_build(quoted, Expression, "text", (), re.sub(r"""\\([\\"'])""", r"\1", quoted[1:-1])))

    def quoted(self, name: Token) -> _Phrase:
        return _Phrase(Expression("name", label=name[1:-1].replace("``", "`")))

    def name(self, name: Token) -> _Phrase:
        if name in POSITIONS:
            return _Phrase(Expression(str(name)))
        if re.search(r"[$@:]", name):
            raise _Refusal(
                "This is not a value. A function needs brackets, as in Length$(Jet_pt) or TMath::Pi(), and of ROOT's"
                " special names only Entry$ and LocalEntry$ are known. If it is a branch, put it in backticks.",
                name.start_pos,
            )
        return _Phrase(Expression("name", label=str(name)))

    def keyword(self, name: Token, value: _Phrase) -> _Keyword:
        return _Keyword(str(name), value.expression)

    def call(self, name: Token, *given: _Phrase | _Keyword | None) -> _Phrase:
        arguments = [item.expression for item in given if isinstance(item, _Phrase)]
        keywords = {item.name: item.value for item in given if isinstance(item, _Keyword)}
        if name.endswith(".size") and not any(given):
            collection = Expression("name", label=name.removesuffix(".size").replace("@", ""))
            return _Phrase(_build(name, builders.call, "len", collection))
        return _Phrase(_build(name, _call, str(name), arguments, keywords))

    def size(self, collection: _Phrase, method: Token) -> _Phrase:
        return _Phrase(_build(method, builders.call, "len", collection.expression))

    def group(self, inner: _Phrase) -> _Phrase:
        return _Phrase(inner.expression)

    def first_subscript(self, base: _Phrase, bracket: Token, position: _Phrase | None) -> _Phrase:
        return _indexed(bracket, base.expression, position.expression if position else _EVERY)

    def next_subscript(self, base: _Phrase, bracket: Token, position: _Phrase | None) -> _Phrase:
        return _indexed(bracket, *base.expression.arguments, position.expression if position else _EVERY)

    def axis(self, *tokens: Token) -> Expression:
        if not tokens:
            return _EVERY
        position = self.number(tokens[-1]).expression
        return builders.combine("negative", position) if tokens[0] == "-" else position

    def along_axes(self, base: _Phrase, bracket: Token, *positions: Expression) -> _Phrase:
        """awkward's ``x[:, 0]``, in which the first axis is that of the events."""
        return _indexed(bracket, base.expression, *positions)

    def prefix(self, sign: Token, operand: _Phrase) -> _Phrase:
        if sign == "+":
            return operand
        expression = _build(sign, builders.combine, "negative" if sign == "-" else str(sign), operand.expression)
        # A sign does not part two powers: ROOT still reads a^-b^c from the left.
        return _Phrase(expression, operand.sign or str(sign))

    def binary(self, left: _Phrase, sign: Token, right: _Phrase) -> _Phrase:
        _check_grouping(sign, left, right)
        if sign in ("^", "**") and right.sign in ("^", "**") and "^" in (sign, right.sign):
            raise _Refusal("ROOT reads a^b^c as (a^b)^c, and Python as a^(b^c). Add brackets.", sign.start_pos)
        return _Phrase(_build(sign, builders.binary, str(sign), left.expression, right.expression), str(sign))

    def chain(self, *items: Any) -> _Phrase:
        operands, signs = items[::2], items[1::2]
        links = []
        for sign, (left, right) in zip(signs, pairwise(operands), strict=True):
            _check_grouping(sign, left, right)
            links.append(builders.binary(str(sign), left.expression, right.expression))
        if len(signs) > 1 and {sign[0] for sign in signs} not in ({"<"}, {">"}):
            raise _Refusal(
                "Comparisons chain in one direction only, as in 20 < pt <= 50. Join these with && or add brackets.",
                signs[1].start_pos,
            )
        return _Phrase(_build(signs[0], reduce, partial(builders.combine, "&&"), links))

    def ternary(self, condition: _Phrase, sign: Token, chosen: _Phrase, otherwise: _Phrase) -> _Phrase:
        arguments = (phrase.expression for phrase in (condition, chosen, otherwise))
        return _Phrase(_build(sign, builders.combine, "where", *arguments))

    def conditional(self, chosen: _Phrase, sign: Token, condition: _Phrase, otherwise: _Phrase) -> _Phrase:
        return self.ternary(condition, sign, chosen, otherwise)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Rules())


def read(text: str) -> Expression:
    """Parse the text, or raise an `ExpressionError` that points at the mistake."""
    position = nesting = 0
    try:
        check_size(length=len(text))
        parser = _parser().parse_interactive(text)
        for token in parser.iter_parse():
            position = token.start_pos or 0
            nesting += NESTING_STEPS.get(token, 0)
            check_size(nesting=nesting)
        return parser.feed_eof().expression
    except ExpressionError as error:
        message = str(error)
    except _Refusal as refusal:
        message, position = refusal.args
    except UnexpectedCharacters as error:
        position = error.pos_in_stream or 0
        message = diagnose(text, position, text[position], open_brackets=nesting)
    except UnexpectedToken as error:
        found = "" if error.token.type == "$END" else str(error.token)
        position = position if found else len(text)
        message = diagnose(text, position, found, open_brackets=nesting)
    raise ExpressionError(locate(message, text, position))
