"""Scores gathered batch by batch, in bounded memory."""

from __future__ import annotations

from copy import deepcopy
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Booleans, Floats
from heppr.errors import DataError
from heppr.metrics.arrays import as_floats, as_numpy, as_real, as_weights
from heppr.metrics.scan import CutScan
from heppr.ml.checks import as_array, check_choice, check_flags, check_lengths
from heppr.ml.class_scores import as_probabilities, pair_score
from heppr.ml.gathered import GatheredScores
from heppr.ml.labels import LabelColumn, as_class_list, check_label, class_positions, listed

# Each score takes up to 50 MB, and this many are those of ten classes with all their pairs.
_MOST_SCORES = 100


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
    classes
        For a column of probabilities for each class: their number, or the label of each column. Where those are texts,
        `y_true` may hold the columns' positions instead. Each class and each pair takes the memory of one score.
    against
        With `classes`, keep only the pairs against this class. It is needed for more than ten.
    softmax
        With `classes`, whether the columns are logits, which are then turned into probabilities.

    Examples
    --------
    >>> meter = Accumulator()
    >>> meter.update([0, 1], [0.2, 0.5], sample_weight=[3, 1])
    >>> meter.update([0, 1], [0.6, 0.9])
    >>> meter.scan().auc
    0.875
    """

    def __init__(
        self,
        *,
        pos_label: Any = None,
        signal_is: str = "high",
        classes: int | ArrayLike | None = None,
        against: Any = None,
        softmax: bool = False,
    ) -> None:
        check_flags(softmax=softmax)
        check_choice("signal_is", signal_is.lower() if isinstance(signal_is, str) else signal_is, "high", "low")
        if pos_label is not None:
            check_label(pos_label)
        self._pos_label, self._signal_is = pos_label, signal_is.lower()
        self._classes = [] if classes is None else as_class_list(classes)
        if self._classes and (pos_label is not None or self._signal_is == "low"):
            raise DataError("With classes, each has its own high score. Choose the signal with scan(signal=...).")
        if not self._classes and (against is not None or softmax):
            raise DataError("against and softmax need a column for each class. Give classes too.")
        self._against = None if against is None else self._position(against, "against")
        self._softmax = bool(softmax)
        if against is None and len(self._classes) ** 2 > _MOST_SCORES:
            raise DataError("More than ten classes have too many pairs to keep. Name the background with against=.")
        self.reset()

    def reset(self) -> None:
        """Forget all entries, as at the start of an epoch."""
        self._entries = 0
        self._background_labels: set[int] = set()
        self._gathered = {pair: GatheredScores() for pair in self._pairs()}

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
        if self._classes:
            scores = as_array(y_score, "y_score") if given.size else np.empty(0)
        elif given.ndim == 2 and given.shape[1] > 1:
            raise DataError(
                f"y_score has the shape {given.shape}, where one score for each entry is needed. Give the positive "
                f"class's column, as in y_score[:, 1], or make an Accumulator(classes={given.shape[1]})."
            )
        else:
            scores = as_floats(given, "y_score")
        if not len(scores) and not as_numpy(y_true, "y_true").size:
            return
        labels = as_array(y_true, "y_true")
        if len(labels) != len(scores):
            check_lengths(y_true=labels, y_score=scores)
        weights = as_weights(sample_weight, len(scores), "sample_weight")
        if self._classes:
            self._update_classes(labels, scores, weights)
        else:
            rising = scores if self._signal_is == "high" else -scores
            self._gathered[1, None].add(rising, self._which_are_signal(labels), weights)
        self._entries += len(scores)

    def scan(self, *, signal: Any = None, background: Any = None) -> CutScan:
        """Return every cut on the entries so far. More batches can follow.

        With `classes`, the score is p_s/(p_s + p_b) or, without `background`, p_s against all other classes.

        Its `binning_error` bounds the error of its AUC. If later batches crowded into bins that earlier ones had left
        wide, so that this exceeds 3e-5, a warning says so.
        """
        if not self._entries:
            raise DataError("The accumulator has no entries. Call update first.")
        if not self._classes:
            if signal is not None or background is not None:
                raise DataError("signal and background choose among several classes. Give Accumulator(classes=...).")
            return self._gathered[1, None].scan(1 if self._pos_label is None else self._pos_label, self._signal_is)
        pair = (
            self._position(signal, "signal"),
            None if background is None else self._position(background, "background"),
        )
        if pair[0] == pair[1]:
            raise DataError("signal and background are the same class.")
        if pair not in self._gathered:
            raise DataError(
                f"Only the pairs of `against` were gathered, and the background {background!r} is not that."
            )
        return self._gathered[pair].scan(signal, self._signal_is)

    def __add__(self, other: Accumulator) -> Accumulator:
        if not isinstance(other, Accumulator):
            raise DataError(
                f"Only an Accumulator can be added to one, not {type(other).__name__}. Batches go to update."
            )
        for name, ours in self._options.items():
            if ours != (theirs := other._options[name]):
                raise DataError(f"Accumulators with {name}={ours!r} and {name}={theirs!r} cannot be added.")
        both = deepcopy(self)
        both._note_background(other._background_labels)
        for pair, gathered in both._gathered.items():
            gathered.merge(other._gathered[pair])
        both._entries += other._entries
        return both

    def __radd__(self, other: Any) -> Accumulator:
        """Let `sum` start from 0."""
        return deepcopy(self) if isinstance(other, int) and other == 0 else self + other

    def _update_classes(self, labels: Array, given: Array, weights: Floats | None) -> None:
        if given.shape[1:] != (len(self._classes),):
            raise DataError(
                f"y_score has the shape {given.shape}, and needs a column for each of the {len(self._classes)} classes."
            )
        scores = as_probabilities(as_real(given, "y_score"), softmax=self._softmax)
        codes = class_positions(LabelColumn(labels, "y_true"), self._classes)
        members = [np.flatnonzero(codes == position) for position in range(len(self._classes))]
        for (signal, background), gathered in self._gathered.items():
            if background is None:
                gathered.add(scores[:, signal], codes == signal, weights)
            else:
                rows = np.concatenate([members[signal], members[background]])
                pair = pair_score(signal=scores[rows, signal], background=scores[rows, background])
                gathered.add(pair, codes[rows] == signal, None if weights is None else weights[rows])

    def _pairs(self) -> list[tuple[int, int | None]]:
        """The positions of the signal and the background in each score that is gathered. None is all the rest."""
        if not self._classes:
            return [(1, None)]
        positions = range(len(self._classes))
        backgrounds = positions if self._against is None else [self._against]
        return [(signal, other) for signal in positions for other in [None, *backgrounds] if other != signal]

    def _position(self, name: Any, role: str) -> int:
        """Return where a class is, given its name or, if the names are texts, its position."""
        if isinstance(name, Real | str | np.bool_):
            if name in self._classes:
                return self._classes.index(name)
            if isinstance(self._classes[0], str) and name in range(len(self._classes)):
                return int(float(name))
        raise DataError(f"{role} must be one of the classes {listed(np.array(self._classes))}, not {name!r}.")

    @property
    def _options(self) -> dict[str, Any]:
        names = ("pos_label", "signal_is", "classes", "against", "softmax")
        return {name: getattr(self, f"_{name}") for name in names}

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
