"""What each library's model is turned into."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from heppr.columns import Array


class Unusable(Exception):
    """Why a model cannot be used, as sentences about "it". The caller, who knows which model it is, names it."""


class Damaged(Unusable):
    """A file that its library cannot have written. The `fault` is a clause, such as "a tree has a cycle"."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"It is damaged: {fault}. Copy or save it again.")


@dataclass(frozen=True)
class Predictor:
    """A model that is loaded and ready."""

    kind: str
    """Such as "XGBoost, binary:logistic, 400 rounds"."""
    predict: Callable[[Array], Array]
    """From a matrix with a row for each entry to a row of outputs for each. Threads may call it at once."""
    input_count: int | None
    input_names: Sequence[str] = ()
    input_labels: Sequence[str] = ()
    """The columns in which the library's own output stores the inputs."""
    replaces_spaces: bool = False
    """Whether the library wrote an underscore for each space in the names of the inputs."""
    output_names: Sequence[str] = ()
    output_count: int | None = None
    """The number of outputs, if it is known without a prediction."""
    is_classifier: bool = False
    """Whether two outputs are known to be the background's and the signal's."""
    dtype: type[np.floating[Any]] = np.float64
    order: Literal["C", "F"] = "C"
    """How the matrix lies in memory: row by row, or with "F" column by column, which is faster to fill."""
    block: int = 4096
    """The entries in one call. So few keep the matrix in the cache while it is filled column by column."""


def predict_in_blocks(predictor: Predictor, columns: Sequence[Array]) -> Array:
    """Return a row of outputs for each entry of the columns."""
    parts = []
    for start in range(0, len(columns[0]), predictor.block):
        entries = min(predictor.block, len(columns[0]) - start)
        matrix = np.empty((entries, len(columns)), predictor.dtype, predictor.order)
        with np.errstate(over="ignore"):
            for position, column in enumerate(columns):
                matrix[:, position] = column[start : start + entries]
        outputs = predictor.predict(matrix)
        if outputs.shape[:1] != (entries,) or outputs.dtype.kind not in "biuf":
            raise Unusable(
                f"For {entries} entries it gives {outputs.dtype} of shape {outputs.shape}, and not numbers for each."
            )
        parts.append(outputs.reshape(entries, -1))
    return np.concatenate(parts)


def without_placeholders(names: Sequence[str], prefix: str) -> Sequence[str]:
    """Drop the names that a library makes up for unnamed columns, such as ``f0``, ``f1``."""
    return () if all(name == f"{prefix}{position}" for position, name in enumerate(names)) else names


def check_categories(categories: Sequence[Sequence[object]]) -> None:
    """Refuse a model whose trees test a category's position in a list, where a branch holds the category itself."""
    for values in categories:
        if list(values) != list(range(len(values))):
            raise Unusable(
                "It was trained on a pandas category, so it expects the position of each category and not its value."
                " Train it on the codes 0, 1, 2, ..., or on a plain column of numbers."
            )
