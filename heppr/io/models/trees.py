"""One form for the decision trees of all libraries. A tree is checked as it is put into this form."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Booleans, Integers
from heppr.io.models.predictor import Damaged

LEAF = -1
"""Stands for the children that a leaf does not have."""


@dataclass(frozen=True)
class Tree:
    """Arrays with an element for each node. The root is first, and a parent comes before its children.

    An entry goes to the right child if ``value >= cut``, and else to the left. So at a cut of NaN all numbers go left.
    """

    left: Integers
    """The left child, or `LEAF`. The right child is the node after the left one."""
    inputs: Integers
    cuts: Array
    missing_goes_right: Booleans
    values: Array
    """What a leaf adds to the sum."""
    output: int
    """Which of the model's sums it adds to."""

    @property
    def splits(self) -> Integers:
        """The nodes that are not leaves."""
        return np.flatnonzero(self.left != LEAF)


def checked_tree(
    *,
    left: ArrayLike,
    right: ArrayLike,
    inputs: ArrayLike,
    cuts: Array,
    missing_goes_right: ArrayLike,
    values: Array,
    output: int,
    input_count: int,
) -> Tree:
    """Return the tree whose root is node 0. The other nodes may be in any order, and unused ones are dropped."""
    shapes = {np.shape(column) for column in (left, right, inputs, cuts, missing_goes_right, values)}
    if shapes != {(len(values),)} or not len(values):
        raise Damaged("the lists that describe a tree's nodes are empty, or differ in length")
    left, right, inputs = (np.asarray(column, np.int64) for column in (left, right, inputs))
    order = _level_by_level(left.tolist(), right.tolist())
    is_split, inputs, values = left[order] != LEAF, inputs[order], values[order]
    if np.any(is_split & ((inputs < 0) | (inputs >= input_count))):
        raise Damaged("a node cuts on a variable that it does not list")
    if not np.isfinite(values[~is_split]).all():
        raise Damaged("a leaf's value is not a finite number")
    # In this order, the children of the n-th split are the nodes 2n - 1 and 2n.
    new_left = np.where(is_split, 2 * np.cumsum(is_split) - 1, LEAF)
    return Tree(new_left, inputs, cuts[order], np.asarray(missing_goes_right, bool)[order], values, output)


def _level_by_level(left: list[int], right: list[int]) -> list[int]:
    """List the nodes that an entry can reach, with each pair of children side by side."""
    order, seen = [0], {0}
    for node in order:
        if left[node] == LEAF:
            continue
        for child in (left[node], right[node]):
            if not 0 <= child < len(left):
                raise Damaged("a node's child is not in its tree")
            if child in seen:
                raise Damaged("a tree has a cycle, or two ways to the same node")
            seen.add(child)
            order.append(child)
    return order
