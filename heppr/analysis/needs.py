"""What must change before the filled sums give every result to the promised accuracy."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from heppr.columns import Floats, Integers
from heppr.store.keys import AxisKey, Key


@dataclass
class Needs:
    """What studies ask of another pass.

    Attributes
    ----------
    parts
        Into how many parts each bin is to be divided.
    windows
        Ranges of keys that hold the working points, for the requests under `refill`.
    pivots
        Better values to take moments about.
    """

    parts: dict[AxisKey, Floats] = field(default_factory=dict)
    windows: dict[AxisKey, Integers] = field(default_factory=dict)
    pivots: dict[AxisKey, float] = field(default_factory=dict)
    refill: set[Key] = field(default_factory=set)

    def __bool__(self) -> bool:
        return bool(self.parts or self.pivots or self.refill)

    def divide(self, axis: AxisKey, parts: Floats) -> None:
        """Ask for at least so many parts in each bin."""
        if parts.any():
            self.parts[axis] = np.maximum(self.parts.get(axis, 0), parts)
