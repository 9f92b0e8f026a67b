"""Class labels of any type, as positions in the sorted list of classes."""

from __future__ import annotations

from collections.abc import Sized
from dataclasses import dataclass
from numbers import Real
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from heppr.columns import Array, Booleans, Floats, Integers
from heppr.errors import DataError
from heppr.ml.checks import as_array, as_sample_weight, check_lengths
from heppr.remember import cached_property

_FEW_CLASSES = 12
_MOST_COLUMNS = 1000


class LabelColumn:
    """A column of whole numbers, booleans or text. Its classes are found when they are first needed."""

    def __init__(self, values: ArrayLike, name: str) -> None:
        self.column = as_array(values, name)
        if self.column.ndim > 1:
            raise DataError(
                f"{name} has the shape {self.column.shape}, and multilabel input is not supported. Give one label for "
                f"each entry: {name}.argmax(axis=1) of one-hot rows or of probabilities, or one column at a time."
            )
        try:
            # Objects show their type only once they are sorted into classes.
            typed = self.classes if self.column.dtype.kind in "OT" else self.column
        except (TypeError, ValueError):
            raise DataError(
                f"{name} must hold one label for each entry, all numbers or all text, with none missing."
            ) from None
        if typed.dtype.kind not in "biufSU" or typed.ndim > 1:
            raise DataError(f"{name} must hold one number or text for each entry, not {self.column[0]!r}.")
        if typed.dtype.kind == "f" and (wrong := ~np.isfinite(typed) | (typed != np.rint(typed))).any():
            value = typed[wrong][0]
            kind, hint = "continuous", "Turn a score into a prediction with a cut, as in score >= 0.5."
            if not np.isfinite(value):
                kind, hint = "missing", "Leave out the entries that have no label."
            elif name == "y_true":
                hint = "Are the arguments swapped? The true labels come first."
            raise DataError(f"{name} must hold class labels, and holds the {kind} value {value}. {hint}")
        self.kind = {"U": "text", "S": "bytes"}.get(typed.dtype.kind, "numbers")

    def __len__(self) -> int:
        return len(self.column)

    @property
    def classes(self) -> Array:
        """The distinct labels, sorted."""
        return self._encoded[0]

    @property
    def codes(self) -> Array:
        """The position of each entry's label among the classes."""
        return self._encoded[1]

    @cached_property
    def _encoded(self) -> tuple[Array, Array]:
        if self.column.dtype.kind in "OT":
            return _encode_objects(self.column.tolist())
        return _encode_few(self.column) or _encode_many(self.column)

    def are(self, label: Any) -> Booleans:
        """Return which entries are of one class."""
        return self.codes == int(positions([label], self.classes)[0])

    def among(self, classes: Array) -> Array:
        """Return each entry's position in another list of classes, which is that list's length if it is not there."""
        table = positions(self.classes.tolist(), classes)
        return self.codes if np.array_equal(table, np.arange(len(table))) else table.take(self.codes)


@dataclass(frozen=True, eq=False)
class LabelPairs:
    """The true and the predicted class of each entry."""

    true: LabelColumn
    predicted: LabelColumn
    weights: Floats | None

    @classmethod
    def read(cls, sample_weight: ArrayLike | None, **columns: ArrayLike) -> LabelPairs:
        """Check the truth and the prediction, which are given in that order under the caller's names."""
        checked = {name: LabelColumn(values, name) for name, values in columns.items()}
        check_lengths(**checked)
        _check_same_kind(**checked)
        true, predicted = checked.values()
        return cls(true, predicted, as_sample_weight(sample_weight, len(true)))

    @cached_property
    def classes(self) -> Array:
        """Every class that occurs in either, sorted."""
        return np.union1d(self.true.classes, self.predicted.classes)

    def chosen(self, labels: ArrayLike | None) -> Array:
        """Return the classes that `labels=` names, in its order, or else all."""
        return self.classes if labels is None else as_chosen(labels, self.true)


def positions(labels: list[Any], classes: Array) -> Integers:
    """Return where each label is among the classes, or the number of classes if it is not."""
    known = {label: position for position, label in enumerate(classes.tolist())}
    return np.array([known.get(label, len(classes)) for label in labels])


def as_chosen(labels: ArrayLike, true: LabelColumn) -> Array:
    """Check a `labels=` argument, and return it in its own order."""
    chosen = LabelColumn(labels, "labels")
    if len(chosen.classes) < len(chosen):
        raise DataError("labels names a class twice.")
    _check_same_kind(labels=chosen, y_true=true)
    return chosen.classes[chosen.codes]


def column_classes(true: LabelColumn, labels: ArrayLike | None, columns: int, name: str) -> Array:
    """Return the class of each column of scores, as `labels=` or the truth gives them."""
    classes = true.classes if labels is None else as_chosen(labels, true)
    if len(missing := np.setdiff1d(true.classes, classes)):
        raise DataError(f"y_true holds {listed(missing)}, which labels lacks.")
    if len(classes) != columns:
        source = "y_true" if labels is None else "labels"
        raise DataError(
            f"{name} has scores for {columns} classes, and {source} has {len(classes)}: {listed(classes)}. "
            "Give one column for each class, and name the classes with labels= where the function takes it."
        )
    return classes


def as_class_list(classes: Any) -> list[Any]:
    """Return the label of each column of scores, given those labels or their number."""
    if isinstance(classes, int | np.integer):
        classes = range(min(classes, _MOST_COLUMNS + 1))
    if isinstance(classes, str) or not isinstance(classes, Sized) or not 2 <= len(classes) <= _MOST_COLUMNS:
        raise DataError(f"classes is a number from 2 to {_MOST_COLUMNS:,}, or a list of so many labels.")
    column = LabelColumn(cast(ArrayLike, classes), "classes")
    if len(column.classes) < len(column):
        raise DataError("classes names a class twice.")
    return list(column.classes[column.codes].tolist())


def class_positions(true: LabelColumn, classes: list[Any]) -> Array:
    """Return each entry's position among the classes. If those are texts, numbers are taken as positions already."""
    are_positions = isinstance(classes[0], str) and true.kind == "numbers"
    known = np.arange(len(classes)) if are_positions else np.array(classes)
    if len(unknown := true.classes[positions(true.classes.tolist(), known) == len(known)]):
        raise DataError(f"y_true holds {listed(unknown)}, and the classes are {listed(known)}.")
    return true.among(known)


def check_label(pos_label: Any) -> None:
    """Refuse a `pos_label` that cannot be the label of a class."""
    if not isinstance(pos_label, Real | str | bytes | np.bool_):
        raise DataError(f"pos_label is the label of one class, a number or text, not {pos_label!r}.")


def check_positive(pos_label: Any, classes: Array) -> None:
    """Refuse a `pos_label` that is neither of two classes. With one class, it may be the absent one."""
    check_label(pos_label)
    if len(classes) > 1 and pos_label not in classes.tolist():
        raise DataError(f"pos_label={pos_label!r} is not a valid label. Choose from {listed(classes)}.")


def signal_among(true: LabelColumn, pos_label: Any) -> Booleans:
    """Return which entries are signal. `pos_label` may be None for the labels 0 and 1, or -1 and 1."""
    if pos_label is not None:
        check_positive(pos_label, true.classes)
    elif not any(set(true.classes.tolist()) <= usual for usual in ({0, 1}, {-1, 1})):
        raise DataError(f"y_true holds {listed(true.classes)}. Say with pos_label= which is the signal.")
    return true.are(1 if pos_label is None else pos_label)


def listed(classes: Array) -> str:
    """Name the first few classes, for a message."""
    return ", ".join(map(repr, classes[:8].tolist())) + (", ..." if len(classes) > 8 else "")


def _encode_objects(values: list[Any]) -> tuple[Array, Array]:
    known = {label: position for position, label in enumerate(sorted(set(values)))}
    return np.array(list(known)), np.fromiter(map(known.get, values), np.int64, len(values))


def _encode_few(column: Array) -> tuple[Array, Array] | None:
    """Find the classes one by one, which is much faster than sorting. Return None if they are too many."""
    left, codes, firsts = column != column[:1], np.zeros(len(column), np.uint8), [0]
    while left[first := int(left.argmax())]:
        if len(firsts) == _FEW_CLASSES:
            return None
        firsts.append(first)
        codes += left
        left &= column != column[first : first + 1]
    classes, ranks = np.unique(column[firsts], return_inverse=True)
    # Two classes are either in order or swapped.
    return classes, codes ^ int(ranks[0]) if len(classes) <= 2 else ranks.astype(np.uint8)[codes]


def _encode_many(column: Array) -> tuple[Array, Array]:
    if column.dtype.kind in "iuf" and 0 <= column.min() <= column.max() < len(column):
        whole = column.astype(np.int64, copy=False)
        present = np.bincount(whole) > 0
        return np.flatnonzero(present).astype(column.dtype), (np.cumsum(present) - 1)[whole]
    classes = np.unique(column)
    return classes, np.searchsorted(classes, column)


def _check_same_kind(**columns: LabelColumn) -> None:
    if len({labels.kind for labels in columns.values()}) > 1:
        found = " and ".join(f"{name} holds {labels.kind}" for name, labels in columns.items())
        raise DataError(f"Labels must be of one kind, but {found}.")
