"""The values that readers give and expressions work on: one value for each event, or a list for each."""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from heppr.remember import cached_property

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Booleans: TypeAlias = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Jagged:
    """A list for each event: event ``i`` owns ``content[offsets[i]:offsets[i + 1]]``.

    The offsets run from 0 to the length of the content, which is itself jagged for lists of lists.
    """

    offsets: Integers
    content: Column
    is_fixed: bool = False
    """Whether the input stores it as an array of a fixed size. Only readers say so."""
    _original: Jagged | None = field(default=None, repr=False)
    """The lists from which it has its offsets. They keep the `counts` and `owners` for all that share them."""

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, events: slice) -> Jagged:
        start, stop, _ = events.indices(len(self))
        offsets = self.offsets[start : stop + 1]
        return Jagged(offsets - offsets[0], self.content[offsets[0] : offsets[-1]], self.is_fixed)

    def with_content(self, content: Column, *, is_fixed: bool = False) -> Jagged:
        """Return lists of the same lengths that hold other values."""
        return Jagged(self.offsets, content, is_fixed, self if self._original is None else self._original)

    @cached_property
    def counts(self) -> Integers:
        """The length of each event's list."""
        return np.diff(self.offsets) if self._original is None else self._original.counts

    @cached_property
    def owners(self) -> Integers:
        """The event of each object."""
        return np.repeat(np.arange(len(self)), self.counts) if self._original is None else self._original.owners

    def matches(self, other: Jagged) -> bool:
        """Whether both have lists of the same length in every event."""
        ours, theirs = self.offsets, other.offsets
        return ours is theirs or (bool(ours[-1] == theirs[-1]) and np.array_equal(ours, theirs))

    def spread(self, per_event: Array) -> Array:
        """Carry each event's value to its objects."""
        return pick(per_event, self.owners)


Column: TypeAlias = Array | Jagged


def pick(values: Array, rows: Integers) -> Array:
    """Return some rows of an array. They must be in range, and "wrap" is the mode that checks that fastest."""
    return values.take(rows, axis=0, mode="wrap")


def is_histogram(value: object) -> bool:
    """Return whether a value from Python is a histogram, of boost-histogram, hist or uproot."""
    return hasattr(type(value), "variances")


def is_number(value: object) -> bool:
    """Return whether a value is a real number, of Python or numpy.

    mypy holds that no `float` is a `Real`, and would skip the code after that test if it were written in place.
    """
    return isinstance(value, Real)


def is_integer(value: object) -> bool:
    """Return whether a value is of an integer type, of Python or numpy."""
    return isinstance(value, Integral)
