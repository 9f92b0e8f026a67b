"""The names under which sums are asked for, kept and found."""

from __future__ import annotations

from typing import Any, NamedTuple


class Score(NamedTuple):
    """Something that is binned.

    `role` says what it is, such as ``discriminant`` or ``pair``, and `name` which discriminant, classifier, prediction
    or variable it is of. `signal` and `background` are the classes that it tells apart.
    """

    role: str = ""
    name: str = ""
    signal: str = ""
    background: str = ""

    def __str__(self) -> str:
        classes = " against ".join(filter(None, [self.signal, self.background]))
        return ": ".join(filter(None, [self.name, classes])) or self.role


class Variant(NamedTuple):
    """Which version of a sample's entries is meant. A variation has its `name` and `direction`."""

    role: str = "nominal"
    name: str = ""
    direction: str = ""

    def __str__(self) -> str:
        return f"{self.name} {self.direction}" if self.name else "" if self == NOMINAL else self.role


NOMINAL = Variant()
TRAIN = Variant("train")


def varied(name: str, direction: str) -> Variant:
    """Name one direction of a variation."""
    return Variant("variation", name, direction)


class AxisKey(NamedTuple):
    """A score in a region. Only a variation that leaves the nominal bins has an axis of its own, and a `variant`."""

    score: Score
    region: str = ""
    variant: Variant = NOMINAL


class Key(NamedTuple):
    """The name of a request and of its record. `detail` tells apart what is otherwise alike."""

    kind: str
    sample: str = ""
    score: Score = Score()
    region: str = ""
    variant: Variant = NOMINAL
    detail: str = ""

    @classmethod
    def of_json(cls, items: list[Any]) -> Key:
        """Make it again from the lists that JSON made of it."""
        kind, sample, score, region, variant, detail = items
        return cls(kind, sample, Score(*score), region, Variant(*variant), detail)

    @classmethod
    def of_axis(cls, kind: str, axis: AxisKey) -> Key:
        """Name what all samples on an axis share."""
        return cls(kind, "", *axis)

    @property
    def is_at_found_thresholds(self) -> bool:
        """Whether its edges are the thresholds that an earlier pass found, so that no first plan can have it."""
        return self.detail == AT_POINTS

    def __str__(self) -> str:
        parts = (self.sample, self.score, self.region, self.variant, self.detail)
        return ", ".join(repr(text) for part in parts if (text := str(part)))


# The kinds that the store itself knows. A study may add its own.
FINE, HISTOGRAM, SHIFTS, TOTALS, WIDENING = "fine", "histogram", "shifts", "totals", "widening"
LAYOUT, BINS = "layout", "bins"
NOMINAL_BLOCKS = "blocks of variations"
"""A nominal score in blocks of events, which those of its variations are compared with."""

# The details of totals.
BEFORE_CUTS = "before cuts"
"""After the sample's own cut, which says what the sample is, and before the common one."""
BEFORE_SPLIT = "before split"
"""Test and training entries together, and any that are neither, before any region's cut."""
SELECTED = "selected"
GENERATED = "generated"
SHARED = "shared"
"""The entries that more than one of the samples from this one's files select."""

LABELS = "labels"
"""The kind that counts entries which are left out. No result needs it, so a folder may lack it."""
NO_CLASS, NO_SIDE, FAILS_CUT = "in no class", "in neither side of the split", "failing the common cut"

AT_POINTS = "at the working points"
"""The detail of a variation's histogram whose edges are their thresholds."""
