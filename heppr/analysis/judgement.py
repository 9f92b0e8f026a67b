"""What a configuration asks to have judged, before anything is read."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from heppr.analysis.formulas import Value
from heppr.config import Discriminant, WorkingPointConfig
from heppr.metrics.scan import sign_of
from heppr.store.keys import Score
from heppr.store.processes import Process


@dataclass(frozen=True, eq=False, kw_only=True)
class Judgement:
    """Some signal against some background, by one score.

    A binary job has one for each discriminant, and several classes have one for each class and pair.

    Attributes
    ----------
    item
        Its name, label, colour and direction.
    reference
        The score that it is compared with.
    edges
        Scores that are to be counted exactly, beside the thresholds of the working points.
    areas
        Whether its AUC and average precision are reported, and not only its working points.
    focused
        Whether its axis is fine only near the working points, to save memory.
    is_meaningful
        Says from a region's analysis whether it is reported there, if that depends on the entries.
    """

    score: Score
    item: Discriminant
    value: Value = field(repr=False)
    signal: tuple[Process, ...]
    background: tuple[Process, ...]
    points: tuple[WorkingPointConfig, ...] = ()
    reference: Score | None = None
    edges: tuple[float, ...] = ()
    areas: bool = True
    focused: bool = False
    is_meaningful: Callable[[Any], bool] | None = field(default=None, repr=False)

    @property
    def sign(self) -> float:
        """The factor that makes its signal high."""
        return sign_of(self.item.signal_is)

    @property
    def is_pair(self) -> bool:
        """Whether it is of two among several classes, and not a discriminant or one class's own score."""
        return bool(self.score.background)

    @property
    def is_detail(self) -> bool:
        """Whether findings on it come last, since it is one of many: a class, a pair, or a training of a group."""
        return bool(self.score.signal or self.item.group)

    @property
    def binning_name(self) -> str:
        """Its key under ``plots.binning``: the name of its class, or else of its discriminant."""
        return self.score.signal or self.score.name

    @property
    def processes(self) -> tuple[Process, ...]:
        """All that it is filled for."""
        return self.signal + self.background
