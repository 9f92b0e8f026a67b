"""The unit of judgement: some signal against some background, by one score, in one region."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np

from heppr import config as models
from heppr.analysis.judgement import Judgement
from heppr.analysis.labels import score_label
from heppr.binning.counts import Counts
from heppr.errors import DataError, counted, require_known
from heppr.metrics.points import WorkingPoint
from heppr.metrics.scan import CutScan
from heppr.metrics.tails import Tails
from heppr.remember import cached_property
from heppr.store.keys import BEFORE_CUTS, NOMINAL, TOTALS, AxisKey, Key, Score, Variant
from heppr.store.processes import Process, samples_of
from heppr.store.store import Store

if TYPE_CHECKING:
    from heppr.analysis.analysis import Analysis

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class NamedPoint(WorkingPoint):
    """A `WorkingPoint` of the configuration, which also knows its name and what was asked for."""

    request: models.WorkingPointConfig

    def __repr__(self) -> str:
        return super().__repr__().replace(type(self).__name__, f"WorkingPoint {self.name!r}")

    @classmethod
    def of(cls, request: models.WorkingPointConfig, point: WorkingPoint) -> NamedPoint:
        """Return the cut that a request became."""
        return cls(request=request, **{field.name: getattr(point, field.name) for field in fields(WorkingPoint)})

    @property
    def name(self) -> str:
        """Its name."""
        return self.request.name

    @property
    def point(self) -> WorkingPoint:
        """Itself. Scripts for release 0.2.0 reach a working point's numbers through this."""
        return self


@dataclass(frozen=True, eq=False, repr=False)
class Unit:
    """How a score separates some signal processes from some background processes.

    Attributes
    ----------
    whole
        For one background of several, the unit against all, whose thresholds it takes.
    """

    analysis: Analysis
    judgement: Judgement
    signal: tuple[Process, ...]
    background: tuple[Process, ...]
    whole: Unit | None = field(default=None)

    def __reduce__(self) -> tuple[Any, ...]:
        signal = self.signal[0].name if self.signal != self.judgement.signal else None
        return _find, (self.analysis, self.score, signal, self.background[0].name if self.whole else None)

    def __repr__(self) -> str:
        area = f"AUC {self.scan.auc:.5f}, " if self.background else ""
        return f"<{self.title}: {area}{counted(len(self.points), 'working point')}>"

    @property
    def config(self) -> models.Config:
        """The job's configuration."""
        return self.analysis.config

    @property
    def store(self) -> Store:
        """The job's sums."""
        return self.analysis.store

    @property
    def score(self) -> Score:
        """What is cut on."""
        return self.judgement.score

    @cached_property
    def axis(self) -> AxisKey:
        """Its score in its region."""
        return AxisKey(self.score, self.analysis.region)

    @property
    def discriminant(self) -> models.Discriminant:
        """The name, label and look of its discriminant or classifier."""
        return self.judgement.item

    @property
    def name(self) -> str:
        """The name of its discriminant or classifier."""
        return self.score.name

    @property
    def signal_is(self) -> str:
        """The end of the score at which signal lies."""
        return self.discriminant.signal_is

    @property
    def roles(self) -> dict[str, tuple[Process, ...]]:
        """Its ``signal`` and, unless the job has none, its ``background``."""
        return {"signal": self.signal} | ({"background": self.background} if self.background else {})

    @property
    def is_discriminant(self) -> bool:
        """Whether it is of a binary job, and not a class or a pair of classes."""
        return self.score.role == "discriminant"

    @property
    def is_shown(self) -> bool:
        """Whether tables and figures have it: one signal against all of its background."""
        return len(self.signal) == 1 and self.whole is None

    @property
    def title(self) -> str:
        """Its name in messages."""
        label = score_label(self.config, self.name)
        if self.is_discriminant:
            several = len(self.analysis.signal) > 1 and len(self.signal) == 1
            return f"{label!r} for {self.signal[0].name!r}" if several else repr(label)
        own = f" of {label!r}" if label else ""
        if self.score.background:
            return f"{self.score.signal!r} against {self.score.background!r}{own}"
        return repr(f"score of {self.score.signal}") + own

    def key(self, kind: str, detail: str = "") -> Key:
        """Name the records of its samples, for the store."""
        return Key(kind, "", self.score, self.analysis.region, detail=detail)

    def while_used(self, name: Hashable, make: Callable[[], T], arrays: int = 2) -> T:
        """Keep something that refers to fine histograms only for as long as there is room for it."""
        return self.store.cache.get((self, name), make, arrays * self.store.size(self.axis))

    def release(self) -> None:
        """Make room for other units' histograms. A class or a pair shares its axis with no other unit."""
        self.store.cache.forget(self)
        if not self.is_discriminant:
            for part in (self.axis, *self.by_background.values()):
                self.store.cache.forget(part)

    def counts(self, processes: Sequence[Process], variant: Variant = NOMINAL) -> Counts:
        """Return the normalised histogram of some processes, in the bins of `scan`."""
        return self.store.counts(processes, self.axis, variant)

    def tails(self, processes: Sequence[Process], variant: Variant = NOMINAL) -> Tails:
        """Return what of some processes passes each cut."""
        return self.store.tails(processes, self.axis, variant)

    def scan_of(self, variant: Variant, *, own_axis: bool = False) -> CutScan:
        """Return the scan of the training set, on the same bins; or of a variant that has an axis of its own."""
        axis = self.axis._replace(variant=variant) if own_axis else self.axis

        def make() -> CutScan:
            for role, processes in self.roles.items():
                self.analysis.require_weight(processes, axis, f"the {role}", variant)
            bins = self.store.bins(axis)
            if not bins.real:
                raise DataError(f"{str(self.score)!r} is NaN for every selected entry. Check its expression.")
            tails = {role: self.store.tails(processes, axis, variant) for role, processes in self.roles.items()}
            return CutScan(bins, signal=tails["signal"], background=tails.get("background"), signal_is=self.signal_is)

        return self.while_used(("scan", variant), make)

    @property
    def scan(self) -> CutScan:
        """Every cut."""
        return self.scan_of(NOMINAL)

    @cached_property
    def requests(self) -> tuple[models.WorkingPointConfig, ...]:
        """The configuration's working points that apply to it. One at a rate also has the ε_b which that rate is."""
        if self.whole:
            return self.whole.requests
        own = self.signal[0].name if len(self.signal) == 1 else None
        return tuple(self._with_efficiency(point) for point in self.judgement.points if point.signal in (None, own))

    def _with_efficiency(self, point: models.WorkingPointConfig) -> models.WorkingPointConfig:
        if point.rate is None:
            return point
        processes = [process for process in self.background if point.background in (None, process.name)]
        whole = self.store.weight(processes, self.axis)
        return point.model_copy(update={"background_efficiency": point.rate / max(whole, point.rate)})

    @property
    def removed_background(self) -> Counts:
        """Σw and Σw² of the background that the job's and the region's cuts remove."""
        key = Key(TOTALS, score=self.score, detail=BEFORE_CUTS)
        before, left = self.store.totals(samples_of(self.background), key), self.tails(self.background)
        if abs(before.weights - left.total) <= 1e-9 * before.weights:
            return Counts(np.zeros(()), np.zeros(()))
        return Counts(before.weights - left.total, np.maximum(before.squares - left.passing.squares[-1], 0))

    @property
    def cuts(self) -> list[WorkingPoint]:
        """The working points, as parts of `scan`."""
        return self.while_used("cuts", self._cuts, 0)

    def _cuts(self) -> list[WorkingPoint]:
        if self.whole:
            return self.scan.follow_all(self.whole.cuts)
        found: dict[int, WorkingPoint] = {}
        has_several = len(self.background) > 1
        ways = [(request.background if has_several else None, request.rate is not None) for request in self.requests]
        for name, is_rate in dict.fromkeys(ways):
            chosen = {at: request for at, request in enumerate(self.requests) if ways[at] == (name, is_rate)}
            asked = [request.model_dump(include=_TARGETS) for request in chosen.values()]
            held = self
            if name is not None:
                held = replace(self, background=tuple(process for process in self.background if process.name == name))
            points = held.scan.points_at(asked)
            if is_rate:
                place = replace(points[0].place, removed=held.removed_background)
                points = [replace(point, source=place) for point in points]
            found |= zip(chosen, points if held is self else self.scan.follow_all(points), strict=True)
        return [found[at] for at in range(len(found))]

    @cached_property
    def points(self) -> tuple[NamedPoint, ...]:
        """The working points, in the configuration's order."""
        return tuple(
            NamedPoint.of(request, cut.detached()) for request, cut in zip(self.requests, self.cuts, strict=True)
        )

    def point(self, name: str) -> NamedPoint:
        """Return a working point by its name."""
        points = {
            request.name: NamedPoint.of(request, cut) for request, cut in zip(self.requests, self.cuts, strict=True)
        }
        require_known(name, points, "working point")
        return points[name]

    def has_weight(self, process: Process) -> bool:
        """Whether a process has the positive weight that an efficiency of its own needs."""
        return self.store.weight([process], self.axis) > 0

    @cached_property
    def by_background(self) -> dict[str, Self]:
        """With several backgrounds: against each alone, at the same thresholds."""
        if len(self.background) < 2:
            return {}
        filled = filter(self.has_weight, self.background)
        return {process.name: replace(self, background=(process,), whole=self) for process in filled}

    @cached_property
    def by_signal(self) -> dict[str, Self]:
        """With several signals: for each alone, with thresholds of its own."""
        if len(self.signal) < 2 or self.whole:
            return {}
        return {process.name: replace(self, signal=(process,)) for process in self.signal if self.has_weight(process)}

    def walk(self) -> Iterator[Unit]:
        """Yield it and all that is reported under it. A class is reported against each other one as a pair."""
        yield self
        if self.is_discriminant:
            yield from self.by_background.values()
            for part in self.by_signal.values():
                yield from part.walk()

    @cached_property
    def reference(self) -> Unit | None:
        """The unit of the `reference` score for the same processes, unless it is that itself."""
        other = self.analysis.units.get(self.judgement.reference) if self.judgement.reference else None
        if other is None or other.score == self.score or not set(self.signal) <= set(other.signal):
            return None
        whole = self.whole and self.whole.reference
        return replace(other, signal=self.signal, background=self.background, whole=whole)

    @property
    def is_reference(self) -> bool:
        """Whether it is what the others are compared with."""
        return self.judgement.reference == self.score


_TARGETS = {"signal_efficiency", "background_efficiency", "threshold"}


def _find(analysis: Analysis, score: Score, signal: str | None, background: str | None) -> Unit:
    unit = analysis.units[score]
    unit = unit if signal is None else unit.by_signal[signal]
    return unit if background is None else unit.by_background[background]
