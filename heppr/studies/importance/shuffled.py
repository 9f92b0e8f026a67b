"""A score as a function of columns that can be kept in a subsample, so that a model's input can be replaced."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from heppr.columns import Floats
from heppr.expressions import Evaluator, Expression, Provider
from heppr.expressions.builders import rebuild
from heppr.expressions.functions import OVER_LISTS
from heppr.expressions.tree import walk


@dataclass(frozen=True)
class Rescoring:
    """A `score` of numbered `columns`: first the model's inputs, then the parts that do not depend on the model."""

    score: Expression
    columns: tuple[Expression, ...]

    @classmethod
    def of(cls, score: Expression, model: Provider) -> Rescoring | None:
        """Take a score apart. None if it does not use the model, or joins its values for several objects."""
        using: set[Expression] = set()
        for node in walk(score):
            if node.provider is model or (node.provider and node.provider.name == model.name):
                using.add(called := node)
            elif not using.isdisjoint(node.arguments):
                using.add(node)
        if not using or any(node.operator in OVER_LISTS | {"Alt$"} for node in using):
            return None
        columns = list(called.arguments)
        rebuilt = {called: rebuild(called, tuple(map(_column, range(len(columns)))))}
        for node in walk(score, lambda node: node.arguments if node in using and node is not called else ()):
            if node in using and node is not called:
                rebuilt[node] = rebuild(node, tuple(rebuilt[argument] for argument in node.arguments))
            elif node.operator == "number":
                rebuilt[node] = node
            elif node is not called:
                column = _column(len(columns))
                rebuilt[node] = Expression("flag", (column,)) if node.is_boolean else column
                columns.append(node)
        return cls(rebuilt[score], tuple(columns))

    def __call__(self, values: Sequence[Floats]) -> Floats:
        """Return the score for these values of the columns."""
        columns = {_column(position).label: column for position, column in enumerate(values)}
        return cast(Floats, Evaluator(columns, len(values[0]))(self.score)).astype(np.float64)


def _column(position: int) -> Expression:
    return Expression("name", label=f"column_{position}")
