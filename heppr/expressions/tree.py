"""The tree of an expression, and its canonical text.

Nothing here recurses, so a long sum, which is a very deep tree, is as safe as a short one.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from threading import Lock
from typing import Any, NoReturn, Protocol
from weakref import WeakValueDictionary

from heppr.columns import Array
from heppr.errors import ExpressionError
from heppr.remember import cached

MAX_NESTING = 200
MAX_LENGTH = 100_000
NESTING_STEPS = {"(": 1, "[": 1, ")": -1, "]": -1}

PLAIN_NAME = r"[^\W\d]\w*(?:\.\w+)*"
KEYWORDS = frozenset({"and", "or", "not", "if", "else"})
COMPARISONS = frozenset({"==", "!=", "<", "<=", ">", ">="})
POSITIONS = frozenset({"Entry$", "LocalEntry$"})

_PRECEDENCE = {"||": 1, "&&": 2, "|": 4, "&": 5, "<<": 6, ">>": 6, "+": 7, "-": 7, "*": 8, "/": 8, "%": 8, "^": 10}
_PRECEDENCE |= dict.fromkeys(COMPARISONS, 3)
_PREFIXES = {"negative": "-", "!": "!", "~": "~"}
_PREFIX, _ATOM = 9, 11
_PREDICATES = COMPARISONS | {"&&", "||", "!", "~", "flag", "isnan", "isinf", "isfinite", "Any", "All", "best_candidate"}

_known: WeakValueDictionary[tuple[str, str, tuple[Expression, ...]], Expression] = WeakValueDictionary()
_lock = Lock()


class Provider(Protocol):
    """What computes columns from columns, entry by entry, such as a trained model. It is hashable and picklable."""

    @property
    def name(self) -> str:
        """What messages call it."""

    @property
    def fingerprint(self) -> str | None:
        """Text that changes with whatever changes the values, or None if that cannot be known."""

    def predict(self, columns: Sequence[Array], /) -> Array:
        """Return a row of outputs for each entry of the columns, which are flat, numeric and not empty."""


class Expression:
    """A parsed expression. ``str`` gives its canonical text, which parses back to it unless it holds a model or folds.

    Equal trees are one object, also after unpickling, so comparing and hashing cost nothing at any size.

    Attributes
    ----------
    operator
        A sign such as ``"+"``, a function's name, ``"index"``, or for a leaf ``"name"``, ``"number"``, ``"text"`` or
        ``"every"`` (the empty index of ``x[]``). No text is parsed to ``"model"`` (all that a provider gives for its
        arguments), ``"output"`` (one column of that), ``"outputs"`` (those that await an index), ``"chosen"`` or
        ``"best_candidate"``.
    arguments
        What the operator acts on.
    label
        A leaf's name, digits or text; the name of an output; the identity of a model.
    provider
        What computes a ``"model"``.
    has_model, uses_position
        Whether a provider, or the number of the entry, is anywhere in the tree.
    is_boolean
        Whether the value is true or false whatever the columns hold.
    length, nesting
        The characters of the canonical text, and the depth of its brackets.
    """

    operator: str
    arguments: tuple[Expression, ...]
    label: str
    is_boolean: bool
    length: int
    nesting: int
    provider: Provider | None
    has_model: bool
    uses_position: bool

    def __new__(
        cls, operator: str, arguments: tuple[Expression, ...] = (), label: str = "", provider: Provider | None = None
    ) -> Expression:
        if (known := _known.get((operator, label, arguments))) is not None:
            return known
        node = super().__new__(cls)
        define = super(Expression, node).__setattr__
        define("operator", operator)
        define("arguments", arguments)
        define("label", label)
        define("provider", provider)
        define("has_model", provider is not None or any(argument.has_model for argument in arguments))
        define("uses_position", operator in POSITIONS or any(argument.uses_position for argument in arguments))
        joins_booleans = operator in ("&", "|") and all(argument.is_boolean for argument in arguments)
        define("is_boolean", joins_booleans or operator in _PREDICATES)
        length, nesting = _measure(_pieces(node))
        define("length", length)
        define("nesting", nesting)
        with _lock:
            return _known.setdefault((operator, label, arguments), node)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("an Expression is frozen")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError("an Expression is frozen")

    def __reduce__(self) -> tuple[Any, ...]:
        position = {node: place for place, node in enumerate(walk(self))}
        rows = [(node.operator, [position[a] for a in node.arguments], node.label, node.provider) for node in position]
        return _from_rows, (rows,)

    @cached
    def __str__(self) -> str:
        return _write(self, _pieces)

    def __repr__(self) -> str:
        return f"parse({str(self)!r})"


def _from_rows(rows: list[tuple[str, list[int], str, Provider | None]]) -> Expression:
    nodes: list[Expression] = []
    for operator, positions, label, provider in rows:
        nodes.append(Expression(operator, tuple(nodes[position] for position in positions), label, provider))
    return nodes[-1]


def walk(
    root: Expression, children: Callable[[Expression], Sequence[Expression]] = attrgetter("arguments")
) -> list[Expression]:
    """List each distinct node once, after its children."""
    done: dict[Expression, None] = {}
    pending = [(root, False)]
    while pending:
        node, children_done = pending.pop()
        if children_done:
            done[node] = None
        elif node not in done:
            pending.append((node, True))
            pending.extend((child, False) for child in reversed(children(node)))
    return list(done)


@cached
def names(expression: Expression) -> frozenset[str]:
    """Return every name that the expression reads, with those that may be constants, such as ``pi``."""
    return frozenset(node.label for node in walk(expression) if node.operator == "name")


@cached
def fingerprint(expression: Expression) -> str:
    """Return text that changes with anything in the expression, a model's inputs and content too."""
    return _write(expression, _complete_pieces) if expression.has_model else str(expression)


def has_model(expression: Expression) -> bool:
    """Whether a node of `predicted` or `mapped` is in the expression."""
    return expression.has_model


def uses_position(expression: Expression) -> bool:
    """Whether ``Entry$`` or ``LocalEntry$`` is in the expression."""
    return expression.uses_position


def check_size(*, length: int = 0, nesting: int = 0) -> None:
    """Refuse an expression that is past the limits."""
    if nesting > MAX_NESTING:
        raise ExpressionError(f"The expression is nested deeper than {MAX_NESTING} levels. Write it with fewer.")
    if length > MAX_LENGTH:
        raise ExpressionError(
            f"Written out, the expression is longer than {MAX_LENGTH:,} characters. Store a part of it as a branch."
        )


def shorten(expression: Expression | str) -> str:
    """Return the text for a message, without its middle if it is long."""
    text = str(expression)
    return text if len(text) <= 160 else f"{text[:100]} ... {text[-50:]}"


def _write(root: Expression, pieces_of: Callable[[Expression], list[str | Expression]]) -> str:
    written: list[str] = []
    pending: list[str | Expression] = [root]
    while pending:
        piece = pending.pop()
        if isinstance(piece, str):
            written.append(piece)
        else:
            pending.extend(reversed(pieces_of(piece)))
    return "".join(written)


def _measure(pieces: Iterable[str | Expression]) -> tuple[int, int]:
    length = nesting = level = 0
    for piece in pieces:
        if isinstance(piece, str):
            length += len(piece)
            level += NESTING_STEPS.get(piece, 0)
        else:
            length += piece.length
            nesting = max(nesting, level + piece.nesting)
    return length, nesting


def _pieces(node: Expression) -> list[str | Expression]:
    """One level of the canonical text: strings, and the arguments that stand between them."""
    operator, arguments = node.operator, node.arguments
    if node.provider is not None:
        return [node.provider.name]
    if not arguments or operator in ("output", "outputs"):
        return [_leaf_text(node)]
    first = arguments[0]
    if operator in _PRECEDENCE:
        sign = "^" if operator == "^" else f" {operator} "
        return [*_operand(operator, first, on_left=True), sign, *_operand(operator, arguments[1], on_left=False)]
    if operator in _PREFIXES:
        bare = _precedence(first) > (_PREFIX if operator == "negative" else _PRECEDENCE["^"])
        return [_PREFIXES[operator], *_bracket(first, unless=bare)]
    if operator == "index":
        pieces = _bracket(first, unless=_precedence(first) == _ATOM and first.operator != "index")
        for index in arguments[1:]:
            pieces += ["[", index, "]"]
        return pieces
    return _call(operator, arguments)


def _complete_pieces(node: Expression) -> list[str | Expression]:
    if node.operator in ("model", "output", "outputs"):
        return _call(f"{node.operator}{{{node.label!r}}}", node.arguments)
    return _pieces(node)


def _call(function: str, arguments: Sequence[Expression]) -> list[str | Expression]:
    pieces: list[str | Expression] = [function, "(", arguments[0]]
    for argument in arguments[1:]:
        pieces += [", ", argument]
    return [*pieces, ")"]


def _leaf_text(node: Expression) -> str:
    label = node.label
    if node.operator == "name" and (label in KEYWORDS or not re.fullmatch(PLAIN_NAME, label)):
        return "`" + label.replace("`", "``") + "`"
    if node.operator == "text":
        return '"' + label.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return node.operator if node.operator in POSITIONS else label


def _precedence(node: Expression) -> int:
    if node.operator in _PREFIXES or (node.operator == "number" and node.label.startswith("-")):
        return _PREFIX
    return _PRECEDENCE.get(node.operator, _ATOM)


def _operand(operator: str, operand: Expression, *, on_left: bool) -> list[str | Expression]:
    inner, outer = _precedence(operand), _PRECEDENCE[operator]
    groups_left = on_left and operator != "^" and operator not in COMPARISONS
    binds_tighter = inner > outer or (inner == outer and groups_left)
    sign = "-" if inner == _PREFIX else operand.operator
    return _bracket(operand, unless=binds_tighter and not is_disputed(operator, sign))


def _bracket(node: Expression, *, unless: bool) -> list[str | Expression]:
    return [node] if unless else ["(", node, ")"]


def is_disputed(outer: str, inner: str) -> bool:
    """Whether ROOT and Python group these two operators differently when no brackets part them."""
    if outer in COMPARISONS:
        return inner in ("&", "|", outer * 2)  # ROOT reads a << b < c as a << (b < c).
    if outer in ("<<", ">>"):
        return inner in ("+", "-", "%", "<<", ">>")
    return outer in ("*", "/", "%") and inner == "%"
