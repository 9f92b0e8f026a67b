"""One score, for one choice of signal and background: its scan and working points."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from heppr import config as models
from heppr.analysis.samples import Process, Samples, Tally
from heppr.binning.counts import Counts
from heppr.errors import DataError, suggest
from heppr.fill.requests import NOMINAL, Kind
from heppr.metrics.intervals import Estimate
from heppr.metrics.memory import remembered
from heppr.metrics.paired import Blocked
from heppr.metrics.points import WorkingPoint
from heppr.metrics.scan import CutScan
from heppr.metrics.shapes import Divergence, separation


@dataclass(frozen=True)
class NamedPoint:
    """A working point of the configuration, and the cut that it became."""

    request: models.WorkingPoint
    point: WorkingPoint

    @property
    def name(self) -> str:
        """Its name."""
        return self.request.name


@dataclass(frozen=True, eq=False)
class Performance:
    """How a score separates some signal processes from some background processes.

    Attributes
    ----------
    score
        The name of its histograms.
    whole
        For one background of several, the performance against all, whose thresholds it takes.
    """

    samples: Samples
    score: str
    signal: tuple[Process, ...]
    background: tuple[Process, ...]
    requests: tuple[models.WorkingPoint, ...] = ()
    signal_is: str = "high"
    whole: Performance | None = None

    def counts(self, processes: Sequence[Process], variant: str = NOMINAL) -> Counts:
        """Return the normalised histogram of some processes, in the bins of `scan`."""
        return self.samples.counts(processes, self.score, variant)

    def scan_of(self, variant: str) -> CutScan:
        """Return the scan of the training set or of a variation, on the same bins."""
        for role, processes in (("the signal", self.signal), ("the background", self.background)):
            self.samples.require_weight(processes, self.score, role, variant)
        if not self.samples.histograms.bins[self.score].real:
            raise DataError(f"{self.score!r} is NaN for every selected entry. Check its expression.")
        signal, background = (self.samples.tails(each, self.score, variant) for each in (self.signal, self.background))
        return CutScan(
            self.samples.histograms.bins[self.score], signal=signal, background=background, signal_is=self.signal_is
        )

    @cached_property
    def scan(self) -> CutScan:
        """Every cut."""
        return self.scan_of(NOMINAL)

    @cached_property
    def points(self) -> tuple[NamedPoint, ...]:
        """The working points, in the configuration's order."""
        if self.whole:
            return tuple(NamedPoint(each.request, self.scan.follow(each.point)) for each in self.whole.points)
        return tuple(NamedPoint(request, self._point(request)) for request in self.requests)

    def point(self, name: str) -> WorkingPoint:
        """Return a working point by its name."""
        points = {each.name: each.point for each in self.points}
        if name not in points:
            raise DataError(f"There is no working point {name!r}.{suggest(name, points)}")
        return points[name]

    def _point(self, request: models.WorkingPoint) -> WorkingPoint:
        scan = self.scan
        if request.background is not None and len(self.background) > 1:
            chosen = tuple(process for process in self.background if process.name == request.background)
            scan = Performance(self.samples, self.score, self.signal, chosen, signal_is=self.signal_is).scan
        point = scan.at(
            signal_efficiency=request.signal_efficiency,
            background_efficiency=request.background_efficiency,
            threshold=request.threshold,
        )
        return point if scan is self.scan else self.scan.follow(point)

    def tallies(self, point: WorkingPoint) -> dict[str, Tally]:
        """Return what passes a cut, for each process. A cut that does not exist has none."""
        processes = self.signal + self.background if point.exists else ()
        return {process.name: (self.whole or self)._tally(process, point.cut) for process in processes}

    @remembered
    def _tally(self, process: Process, cut: int) -> Tally:
        tails = self.samples.tails((process,), self.score, NOMINAL)
        return Tally.of(tails.counts[:cut], float(tails.passing.side(np.array([cut])).unseen[0]))

    @cached_property
    def separation(self) -> Divergence:
        """TMVA's ⟨S²⟩."""
        return separation(self.scan.signal.counts, self.scan.background.counts)

    @cached_property
    def partial_auc(self) -> Estimate | None:
        """The mean signal efficiency over the configured range of ε_b."""
        limits = self.samples.config.metrics.partial_auc
        return self.scan.partial_auc(*limits) if limits else None

    @cached_property
    def blocked(self) -> Blocked:
        """The scan with its blocks of events, which are filled for a `reference` and for classes."""
        signal, background = (
            self.samples.record(each, Kind.BLOCKS, self.score, "weights") for each in (self.signal, self.background)
        )
        return Blocked(self.scan, signal, background)

    def has_weight(self, process: Process) -> bool:
        """Whether a process has the positive weight that an efficiency of its own needs."""
        return bool(self.counts([process]).weights.sum() > 0)
