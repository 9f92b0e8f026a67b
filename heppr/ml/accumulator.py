"""Scores gathered batch by batch, in bounded memory."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Booleans, Floats
from heppr.errors import DataError
from heppr.metrics.arrays import as_floats, as_numpy, as_weights
from heppr.metrics.scan import CutScan
from heppr.metrics.tails import Tails
from heppr.ml.checks import as_array, check_choice, check_lengths, warn
from heppr.ml.curves import check_one_score
from heppr.ml.labels import LabelColumn, check_label, listed
from heppr.ml.ranges import Ranges
from heppr.ml.stream import StreamHistogram

EXACT_ENTRIES = 1 << 18
# The bound on the AUC's error is about 5e-6 for alike batches, and the error itself a small part of that.
_NOTABLE_ERROR = 3e-5
# Beyond this and its inverse, products of sums of weights leave double precision.
_LARGEST_SUM = 1e100


class Accumulator:
    """Gathers the batches of a training or validation loop, and gives the `CutScan` of them all.

    Up to 262,144 entries are kept as they are, and the scan is exact. Beyond that they are counted in bins that follow
    the scores, in at most about 50 MB, and the AUC is good to 1e-5. `a + b` and `sum` merge accumulators, and they
    pickle.

    Parameters
    ----------
    pos_label
        The signal's label; all others are background. It may be left out for the labels 0 and 1, or -1 and 1.
    signal_is
        ``"low"`` if the signal has the low scores.

    Examples
    --------
    >>> meter = Accumulator()
    >>> meter.update([0, 1], [0.2, 0.5], sample_weight=[3, 1])
    >>> meter.update([0, 1], [0.6, 0.9])
    >>> meter.scan().auc
    0.875
    """

    def __init__(self, *, pos_label: Any = None, signal_is: str = "high") -> None:
        check_choice("signal_is", signal_is.lower() if isinstance(signal_is, str) else signal_is, "high", "low")
        if pos_label is not None:
            check_label(pos_label)
        self._pos_label, self._signal_is = pos_label, signal_is.lower()
        self.reset()

    def reset(self) -> None:
        """Forget all entries, as at the start of an epoch."""
        self._entries = self._waiting = 0
        self._background_labels: set[int] = set()
        self._buffers = _empty_buffers()
        self._histogram: StreamHistogram | None = None
        self._earlier = Ranges(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros((3, 2, 0)))

    @property
    def entries(self) -> int:
        """The number of entries so far."""
        return self._entries

    def __repr__(self) -> str:
        return f"<Accumulator of {self._entries:,} entries>"

    def update(self, y_true: ArrayLike, y_score: ArrayLike, sample_weight: ArrayLike | None = None) -> None:
        """Add a batch of arrays or tensors, which are copied. A batch that is refused changes nothing.

        Weights may have either sign. NaN scores fail every cut.
        """
        given = y_score if isinstance(y_score, np.ndarray) else as_numpy(y_score, "y_score")
        if given.ndim == 2 and given.shape[1] > 1:
            check_one_score(given)
        scores = as_floats(given, "y_score")
        if not len(scores) and not as_numpy(y_true, "y_true").size:
            return
        labels = as_array(y_true, "y_true")
        if len(labels) != len(scores):
            check_lengths(y_true=labels, y_score=scores)
        weights = as_weights(sample_weight, len(scores), "sample_weight")
        self._keep(scores if self._signal_is == "high" else -scores, self._which_are_signal(labels), weights)
        self._entries += len(scores)

    def scan(self) -> CutScan:
        """Return every cut on the entries so far. More batches can follow.

        Its `binning_error` bounds the error of its AUC. If later batches crowded into bins that earlier ones had left
        wide, so that this exceeds 3e-5, a warning says so.
        """
        if not self._entries:
            raise DataError("The accumulator has no entries. Call update first.")
        with np.errstate(over="ignore", invalid="ignore"):
            ranges = self._binned() + Ranges.of_entries(*self._unbinned)
        counts = {"signal": ranges.counts(is_signal=True), "background": ranges.counts(is_signal=False)}
        for role, sums in counts.items():
            if not (size := sums.absolute.sum()):
                label = 1 if self._pos_label is None else self._pos_label
                raise DataError(f"No batch so far had any {role} with weight. The signal's label is {label!r}.")
            if not 1 / _LARGEST_SUM < size < _LARGEST_SUM:
                raise DataError(f"The {role}'s weights sum to {size:g}, too far from 1 to be squared. Rescale them.")
        scan = CutScan(ranges.bins, **{role: Tails(sums) for role, sums in counts.items()}, signal_is=self._signal_is)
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

    def __add__(self, other: Accumulator) -> Accumulator:
        if not isinstance(other, Accumulator):
            raise DataError(
                f"Only an Accumulator can be added to one, not {type(other).__name__}. Batches go to update."
            )
        for name in ("pos_label", "signal_is"):
            if (ours := getattr(self, f"_{name}")) != (theirs := getattr(other, f"_{name}")):
                raise DataError(f"Accumulators with {name}={ours!r} and {name}={theirs!r} cannot be added.")
        both = deepcopy(self)
        both._note_background(other._background_labels)
        both._earlier = (both._earlier + other._binned()).bounded()
        both._keep(*other._unbinned)
        both._entries += other._entries
        return both

    def __radd__(self, other: Any) -> Accumulator:
        """Let `sum` start from 0."""
        return deepcopy(self) if isinstance(other, int) and other == 0 else self + other

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_buffers": self._unbinned, "_histogram": None, "_earlier": self._binned().bounded()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _buffers=_empty_buffers(), _waiting=0)
        self._keep(*state["_buffers"])

    def _which_are_signal(self, labels: Array) -> Booleans:
        if self._pos_label is not None:
            return LabelColumn(labels, "y_true").are(self._pos_label)
        if labels.ndim == 1 and labels.dtype.kind in "biuf":
            is_signal = labels == 1
            if not (others := len(labels) - np.count_nonzero(is_signal)):
                return is_signal
            for label in (0, -1):
                if np.count_nonzero(labels == label) == others:
                    self._note_background({label})
                    return is_signal
        true = LabelColumn(labels, "y_true")
        if true.kind == "numbers" and labels.dtype.kind == "O":
            return self._which_are_signal(true.classes[true.codes])
        raise DataError(f"y_true holds {listed(true.classes)}. Say which is the signal: Accumulator(pos_label=...).")

    def _note_background(self, labels: set[int]) -> None:
        if len(self._background_labels | labels) > 1:
            raise DataError("y_true holds -1 in one batch and 0 in another. If both are background, give pos_label=1.")
        self._background_labels = self._background_labels | labels

    @property
    def _unbinned(self) -> tuple[Floats, Booleans, Floats]:
        scores, is_signal, weights = self._buffers
        return scores[: self._waiting], is_signal[: self._waiting], weights[: self._waiting]

    def _keep(self, scores: Floats, is_signal: Booleans, weights: Floats | None) -> None:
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
