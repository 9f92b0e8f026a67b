"""One score of signal and background entries, kept exactly while they are few and in bins after that."""

from __future__ import annotations

from typing import Any

import numpy as np

from heppr.columns import Booleans, Floats
from heppr.errors import DataError, warn
from heppr.metrics.scan import CutScan
from heppr.metrics.tails import Tails
from heppr.ml.ranges import Ranges
from heppr.ml.stream import StreamHistogram

EXACT_ENTRIES = 1 << 18
# The bound on the AUC's error is about 5e-6 for alike batches, and the error itself a small part of that.
_NOTABLE_ERROR = 3e-5
# Beyond this and its inverse, products of sums of weights leave double precision.
_LARGEST_SUM = 1e100


class GatheredScores:
    """The entries so far, in bounded memory. The signal has the high scores."""

    def __init__(self) -> None:
        self._waiting = 0
        self._buffers = _empty_buffers()
        self._histogram: StreamHistogram | None = None
        self._earlier = Ranges(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((3, 2, 0)))

    def scan(self, label: Any, signal_is: str) -> CutScan:
        """Return every cut. The signal's `label` is for messages."""
        with np.errstate(over="ignore", invalid="ignore"):
            ranges = self._binned() + Ranges.of_entries(*self._unbinned)
        counts = {"signal": ranges.counts(is_signal=True), "background": ranges.counts(is_signal=False)}
        for role, sums in counts.items():
            if not (size := sums.absolute.sum()):
                raise DataError(f"No batch so far had any {role} with weight. The signal's label is {label!r}.")
            if not 1 / _LARGEST_SUM < size < _LARGEST_SUM:
                raise DataError(f"The {role}'s weights sum to {size:g}, too far from 1 to be squared. Rescale them.")
        scan = CutScan(ranges.bins, **{role: Tails(sums) for role, sums in counts.items()}, signal_is=signal_is)
        if scan.bins.real < len(scan.bins):
            warn("Some scores are NaN. They fail every cut.")
        # The bound takes no credit for weights that cancel, which is no fault of the bins.
        cancelling = np.prod([sums.absolute.sum() / sums.weights.sum() for sums in counts.values()])
        if scan.binning_error > _NOTABLE_ERROR * cancelling:
            warn(
                f"The AUC is certain only to ±{scan.binning_error:.1e}, since some batches have their scores where "
                "others left the bins wide. Shuffle the entries, or call reset when the model has changed."
            )
        return scan

    def merge(self, other: GatheredScores) -> None:
        """Add the entries of another."""
        self._earlier = (self._earlier + other._binned()).bounded()
        self.add(*other._unbinned)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_buffers": self._unbinned, "_histogram": None, "_earlier": self._binned().bounded()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _buffers=_empty_buffers(), _waiting=0)
        self.add(*state["_buffers"])

    @property
    def _unbinned(self) -> tuple[Floats, Booleans, Floats]:
        scores, is_signal, weights = self._buffers
        return scores[: self._waiting], is_signal[: self._waiting], weights[: self._waiting]

    def add(self, scores: Floats, is_signal: Booleans, weights: Floats | None) -> None:
        """Add entries, which are copied."""
        start = 0
        while start < len(scores):
            if self._waiting == EXACT_ENTRIES:
                self._bin()
            count = min(len(scores) - start, EXACT_ENTRIES - self._waiting)
            source, target = slice(start, start + count), slice(self._waiting, self._waiting + count)
            for buffer, values in zip(self._buffers, (scores, is_signal, weights), strict=True):
                buffer[target] = 1 if values is None else values[source]
            start, self._waiting = source.stop, target.stop

    def _bin(self) -> None:
        entries = self._unbinned
        # Weights too large for this are refused by `scan`.
        with np.errstate(over="ignore"):
            if self._histogram and not self._histogram.suits(*entries):
                self._earlier, self._histogram = self._binned().bounded(), None
            self._histogram = self._histogram or StreamHistogram(*entries)
            self._histogram.fill(*entries)
        self._waiting = 0

    def _binned(self) -> Ranges:
        return self._earlier + self._histogram.ranges if self._histogram else self._earlier


def _empty_buffers() -> tuple[Floats, Booleans, Floats]:
    return np.empty(EXACT_ENTRIES), np.empty(EXACT_ENTRIES, np.bool_), np.empty(EXACT_ENTRIES)
