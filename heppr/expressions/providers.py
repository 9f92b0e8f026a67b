"""Trained models and other providers as nodes, so that cuts, folds and variations reach them by substitution."""

from __future__ import annotations

from collections.abc import Sequence
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np

from heppr.columns import Array, Booleans, Integers, Jagged
from heppr.errors import ExpressionError
from heppr.expressions.builders import check_is_column, combine, number
from heppr.expressions.lists import Value, elementwise
from heppr.expressions.tree import Expression, Provider

# A provider without a fingerprint gets one that no other provider, and no other run, will have.
_unrepeatable: WeakKeyDictionary[Provider, str] = WeakKeyDictionary()


def predicted(provider: Provider, output: int, inputs: Sequence[Expression], *, name: str = "") -> Expression:
    """Return one of the provider's outputs for these inputs. It is per object if any input is.

    Messages show it as `name`, which defaults to the provider's.
    """
    if not inputs:
        raise ExpressionError(f"The model {provider.name!r} has no inputs.")
    for expression in inputs:
        check_is_column(expression)
    content = provider.fingerprint or _unrepeatable.setdefault(provider, uuid4().hex)
    model = Expression("model", tuple(inputs), f"{provider.name} {content}", provider)
    name = name or (f"{provider.name}[{output}]" if output else provider.name)
    return Expression("output", (model, number(output)), name)


def as_whole(expression: Expression, dimensions: int) -> Expression:
    """Return an input whose inner levels of lists, up to so many, reach a provider as one array for each entry."""
    return combine("whole", expression, number(dimensions)) if dimensions else expression


def mapped(function: Provider, arguments: Sequence[Expression]) -> Expression:
    """Apply a provider of one output to the arguments in float64. Its ``predict`` may return a flat array."""
    return predicted(function, 0, [combine("double", argument) for argument in arguments])


def indexable(name: str, outputs: Sequence[Expression]) -> Expression:
    """Return what stands for a model with several outputs, of which ``name[0]`` is the first once it is substituted."""
    return Expression("outputs", tuple(outputs), name)


def predict(provider: Provider, *columns: Array) -> Array:
    """Return a row of outputs for each entry."""
    entries = len(columns[0])
    return provider.predict(columns).reshape(entries, -1) if entries else np.empty((0, 0), np.float32)


class Predictions:
    """What providers gave for a block's events, or for some `objects` of it, so that none sees an entry twice."""

    def __init__(self, length: int, objects: Jagged | None = None) -> None:
        self._length, self.objects = length, objects
        self._known: dict[Expression, tuple[Array, Booleans]] = {}

    def at(self, node: Expression, rows: Integers, *columns: Array) -> Array:
        """Return what `predict` gives for some entries, whose inputs are the columns."""
        assert node.provider is not None
        outputs, known = self._known.get(node) or (None, np.zeros(self._length, dtype=bool))
        new = np.flatnonzero(~known[rows])
        if outputs is not None and not len(new):
            return outputs[rows]
        is_all = len(new) == len(rows)
        found = predict(node.provider, *(columns if is_all else [column[new] for column in columns]))
        if len(new):
            outputs = np.empty((self._length, found.shape[1]), found.dtype) if outputs is None else outputs
            outputs[rows[new]], known[rows[new]] = found, True
            self._known[node] = outputs, known
        return found if is_all or outputs is None else outputs[rows]


def output_of(outputs: Value, position: int) -> Value:
    """Pick one column from what `predict` gave."""

    def pick(rows: Array) -> Array:
        if len(rows) and position >= rows.shape[1]:
            raise ExpressionError(f"The model has the outputs 0 to {rows.shape[1] - 1}, and no {position}.")
        return np.ascontiguousarray(rows[:, position]) if len(rows) else rows.ravel()

    return elementwise(pick, outputs)
