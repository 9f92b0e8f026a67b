"""A sum of checked trees, laid out for the compiled loops of `forest_kernel`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any

import numpy as np

from heppr.columns import Array, Integers
from heppr.io.models.forest_kernel import CUTS_IN_GROUP, HIGHEST_BYTE, TESTS_IN_PASS, Sweeps, Walks, add_trees
from heppr.io.models.predictor import Damaged, Predictor, Unusable
from heppr.io.models.trees import LEAF, Tree
from heppr.remember import cached_property

_MOST_INPUTS = 10**6
_NUMBERS_IN_BLOCK = 2**19
"""The inputs and sums in one call of the kernel."""


class Forest:
    """Trees whose values are added to a start, for each of several outputs.

    Inputs are compared in the type of the trees' cuts, and sums are kept in the type of their values.
    """

    def __init__(self, trees: Sequence[Tree], *, input_count: int, output_count: int, start: Array | float = 0) -> None:
        if not trees:
            raise Unusable("It holds no trees.")
        if not 0 < input_count <= _MOST_INPUTS:
            raise Damaged(f"it claims to have {input_count} inputs")
        outputs = {tree.output for tree in trees}
        if len(outputs) != output_count or outputs != set(range(output_count)):
            raise Damaged(f"its trees do not match its number of outputs, {output_count}")
        if np.size(start) not in (1, output_count) or not np.isfinite(start).all():
            raise Damaged("its base score is not valid")
        self.trees, self.input_count, self.output_count = trees, input_count, output_count
        self._start = np.reshape(start, (-1, 1))

    def sums(self, matrix: Array) -> Array:
        """Return a row of sums for each row of inputs."""
        columns = np.ascontiguousarray(matrix.T, self.trees[0].cuts.dtype)
        if len(columns) != self.input_count:
            raise Unusable(f"It takes {self.input_count} inputs, and not {len(columns)}.")
        sums = np.full((self.output_count, len(matrix)), self._start, self.trees[0].values.dtype)
        add_trees(columns, *self._layout, sums)
        return sums.T

    def predictor(self, kind: str, predict: Callable[[Array], Array], **details: Any) -> Predictor:
        """Describe a model whose `predict` calls `sums`. The `details` are further fields of the `Predictor`."""
        details.setdefault("output_count", self.output_count)
        block = max(_NUMBERS_IN_BLOCK // (self.input_count + self.output_count), 256)
        dtype = self.trees[0].cuts.dtype.type
        return Predictor(kind, predict, self.input_count, dtype=dtype, order="F", block=block, **details)

    @cached_property
    def _layout(self) -> tuple[Sweeps, Walks, Array]:
        return _sweeps(self.trees), _walks(self.trees), np.array([tree.output for tree in self.trees], np.uint32)


def _is_swept(tree: Tree) -> bool:
    """Whether its slots fit in a byte."""
    return len(tree.splits) <= HIGHEST_BYTE


def _sweeps(trees: Sequence[Tree]) -> Sweeps:
    splits = [tree.splits if _is_swept(tree) else tree.splits[:0] for tree in trees]
    inputs, cuts, missing_goes_right = (
        np.concatenate([getattr(tree, name)[nodes] for tree, nodes in zip(trees, splits, strict=True)])
        for name in ("inputs", "cuts", "missing_goes_right")
    )
    group_inputs, group_cuts, groups, limits = _group_cuts(inputs, cuts)

    # Each tree is filled up to whole passes, with tests that move entries from slot 0 to slot 0.
    passes = [ceil(len(nodes) / TESTS_IN_PASS) for nodes in splits]
    starts = TESTS_IN_PASS * np.cumsum([0, *passes])
    sweeps = Sweeps(
        group_inputs,
        group_cuts,
        starts,
        rows=np.zeros(starts[-1], np.uint32),
        limits=np.zeros(starts[-1], np.uint8),
        old_slots=np.zeros(starts[-1], np.uint8),
        new_slots=np.zeros(starts[-1], np.uint8),
        values=np.zeros((len(trees), 1 + max(map(len, splits))), trees[0].values.dtype),
    )
    tests = np.concatenate([start + np.arange(len(nodes)) for start, nodes in zip(starts[:-1], splits, strict=True)])
    sweeps.rows[tests], sweeps.limits[tests] = 2 * groups + missing_goes_right, limits
    for index, (tree, nodes) in enumerate(zip(trees, splits, strict=True)):
        if _is_swept(tree):
            slots, is_leaf = _slots(tree), tree.left == LEAF
            own_tests = slice(starts[index], starts[index] + len(nodes))
            sweeps.old_slots[own_tests], sweeps.new_slots[own_tests] = slots[nodes], slots[tree.left[nodes] + 1]
            sweeps.values[index, slots[is_leaf]] = tree.values[is_leaf]
    return sweeps


def _slots(tree: Tree) -> Integers:
    """Return the slot of the entries at each node."""
    slots, left = [0] * len(tree.left), tree.left.tolist()
    for new_slot, node in enumerate(tree.splits.tolist(), start=1):
        slots[left[node]], slots[left[node] + 1] = slots[node], new_slot
    return np.array(slots)


def _group_cuts(inputs: Integers, cuts: Array) -> tuple[Array, Array, Integers, Integers]:
    """Return each group's input and cuts, and for each split its group and the position of its cut in that group."""
    group_inputs: list[int] = []
    group_cuts = []
    groups, positions = np.zeros((2, len(cuts)), np.int64)
    for column in np.unique(inputs):
        is_own = inputs == column
        distinct, places = np.unique(cuts[is_own], return_inverse=True)
        groups[is_own], positions[is_own] = len(group_inputs) + places // CUTS_IN_GROUP, places % CUTS_IN_GROUP
        for first in range(0, len(distinct), CUTS_IN_GROUP):
            group = distinct[first : first + CUTS_IN_GROUP]
            group_inputs.append(column)
            group_cuts.append(np.pad(group, (0, CUTS_IN_GROUP - len(group)), constant_values=np.nan))
    table = np.array(group_cuts, cuts.dtype).reshape(-1, CUTS_IN_GROUP)
    return np.array(group_inputs, np.uint32), table, groups, positions


def _walks(trees: Sequence[Tree]) -> Walks:
    roots, node_count = np.full(len(trees), -1), 0
    walked, left = [], []
    for index, tree in enumerate(trees):
        if not _is_swept(tree):
            roots[index] = node_count
            walked.append(tree)
            left.append(np.where(tree.left == LEAF, LEAF, tree.left + node_count))
            node_count += len(tree.left)

    def joined(parts: Sequence[Array], dtype: Any) -> Array:
        return np.concatenate([np.empty(0, dtype), *parts]).astype(dtype)

    return Walks(
        roots,
        joined(left, np.int32),
        joined([tree.inputs for tree in walked], np.uint32),
        joined([tree.cuts for tree in walked], trees[0].cuts.dtype),
        joined([tree.missing_goes_right for tree in walked], bool),
        joined([tree.values for tree in walked], trees[0].values.dtype),
    )
