"""The table of each class's precision, recall and F1, in scikit-learn's layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from heppr.errors import DataError, warn
from heppr.ml.checks import check_flags
from heppr.ml.labels import LabelPairs
from heppr.ml.per_class import count_cells, summarise

_METRICS = ("precision", "recall", "f1")
_COLUMNS = ("precision", "recall", "f1-score", "support")


def classification_report(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    *,
    labels: ArrayLike | None = None,
    target_names: Sequence[str] | None = None,
    sample_weight: ArrayLike | None = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: str | float = "warn",
) -> Any:
    """Return each class's precision, recall, F1 and true weight, with their averages, as text or as a dictionary.

    `target_names` replace the labels in the rows. `labels` and `zero_division` are as in `precision_score`.
    """
    if not (isinstance(digits, int | np.integer) and 0 <= digits <= 100):
        raise DataError(f"digits is a whole number from 0 to 100, not {digits!r}.")
    check_flags(output_dict=output_dict)
    entries = LabelPairs.read(sample_weight, y_true=y_true, y_pred=y_pred)
    classes = entries.chosen(labels)
    names = list(map(str, classes)) if target_names is None else _as_names(target_names)
    if len(names) != len(classes):
        mismatch = f"target_names has {len(names)} names for {len(classes)} classes."
        if labels is None:
            raise DataError(f"{mismatch} Say with labels= which classes they name.")
        warn(mismatch)
    cells = count_cells(entries, classes)
    support = (cells.tp + cells.fn).astype(np.int64 if sample_weight is None else np.float64)
    columns = [summarise(metric, cells, None, zero_division) for metric in _METRICS]
    by_class = list(zip(names, zip(*columns, support, strict=True), strict=False))
    # The classes' values have given any warning already.
    quietly = 0 if zero_division == "warn" else zero_division
    # Over all classes, each of the three micro averages is the accuracy.
    first = "accuracy" if np.isin(entries.classes, classes).all() else "micro avg"
    averages = [
        (name, (*(summarise(metric, cells, average, quietly) for metric in _METRICS), support.sum()))
        for name, average in ((first, "micro"), ("macro avg", "macro"), ("weighted avg", "weighted"))
    ]
    if output_dict:
        report = {name: dict(zip(_COLUMNS, map(float, row), strict=True)) for name, row in by_class + averages}
        return report | ({first: report[first]["precision"]} if first == "accuracy" else {})
    width = max(digits, *map(len, [*names, "weighted avg"]))

    def line(name: str, texts: Sequence[str]) -> str:
        return f"{name:>{width}} " + "".join(f" {text:>9}" for text in texts) + "\n"

    def numbers(name: str, row: Sequence[float], *, is_one_number: bool = False) -> str:
        precision, recall, f1 = (f"{value:.{digits}f}" for value in row[:3])
        return line(name, ["", "", f1, str(row[3])] if is_one_number else [precision, recall, f1, str(row[3])])

    upper = "".join(numbers(name, row) for name, row in by_class)
    lower = "".join(numbers(name, row, is_one_number=name == "accuracy") for name, row in averages)
    return "\n".join([line("", _COLUMNS), upper, lower])


def _as_names(target_names: object) -> list[str]:
    if isinstance(target_names, str) or not np.iterable(target_names):
        raise DataError(f"target_names is a list with a name for each class, not {target_names!r}.")
    return [str(name) for name in target_names]
