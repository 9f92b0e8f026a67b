"""What can be asked of the engine, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from heppr.binning.axis import Axis
from heppr.columns import Array, Floats, Integers
from heppr.expressions import Expression, names

NOMINAL = ""
TRAIN = "train"

Record: TypeAlias = dict[str, Array]
"""Named arrays. Two records merge by adding them, but for ``lowest``, ``highest`` and ``bits``."""


class Kind(StrEnum):
    """What is accumulated. Each has its class in `accumulators`."""

    SCORE = "score"
    """The fine histogram of a score."""
    SLICES = "slices"
    """A coarse histogram of it in each bin of another variable."""
    BLOCKS = "blocks"
    """A coarse histogram of it in each block of events, for the jackknife."""
    MOMENTS = "moments"
    """Sums of a regression's residual and target."""
    TOTALS = "totals"
    """Sums of the weights alone."""


class Key(NamedTuple):
    """The name of a request and of its record.

    `score` names the axis, which all requests with that name share, and `detail` tells apart what is otherwise alike.
    """

    sample: str
    variant: str
    kind: Kind
    score: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Request:
    """Accumulate `value` for the entries that pass `cut`. If it has a value for each object, the entries are objects.

    `second` is the variable of slices, the event's identity for blocks, or the target for moments.
    """

    cut: Expression | None
    weight: Expression | None
    value: Expression
    second: Expression | None = None
    edges: tuple[float, ...] = ()

    @property
    def columns(self) -> frozenset[str]:
        """The names that it reads."""
        return frozenset().union(*(names(each) for each in (self.cut, self.weight, self.value, self.second) if each))


@dataclass(frozen=True, eq=False)
class Coarse:
    """Some of an axis's edges, as rising keys. Those that are not `lasting` serve only to find the working points."""

    axis: Axis
    edges: Integers
    lasting: Integers

    @cached_property
    def of_slot(self) -> Integers:
        """The coarse bin of each slot."""
        return np.searchsorted(self.edges, self.axis.starts, side="right") - 1


@dataclass
class Layout:
    """What is chosen from the data, by the name of the score."""

    axes: dict[str, Axis] = field(default_factory=dict)
    coarse: dict[tuple[Kind, str], Coarse] = field(default_factory=dict)
    pivots: dict[str, tuple[float, float]] = field(default_factory=dict)
    """Typical values of a residual and its target. Moments are taken about them, so that an offset costs no digits."""
    edges: Floats = field(default_factory=lambda: np.zeros(0))
    """The edges of slices that give none."""


def merge_records(into: Record, other: Record) -> None:
    """Add one record to another, whose arrays are replaced and never written to."""
    for name, values in other.items():
        combine = {"lowest": np.minimum, "highest": np.maximum, "bits": np.bitwise_or}.get(name, np.add)
        into[name] = combine(into[name], values) if name in into else values
