"""What each library's model is turned into."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import Any, Literal

import numpy as np

from heppr.columns import Array

# Networks on a jet's constituents need megabytes for each entry.
_ENTRIES_OF_ARRAYS = 128


class Unusable(Exception):
    """Why a model cannot be used, as sentences about "it". The caller, who knows which model it is, names it."""


class Damaged(Unusable):
    """A file that its library cannot have written. The `fault` is a clause, such as "a tree has a cycle"."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"It is damaged: {fault}. Copy or save it again.")


Shape = tuple[int | None, ...]
"""The dimensions of one entry's array. None stands for any size."""


@dataclass(frozen=True)
class NamedArrays:
    """How to call a model that takes an array under each of some names."""

    shapes: Mapping[str, Shape]
    predict: Callable[[Mapping[str, Array]], Array]

    @property
    def are_needed(self) -> bool:
        """Whether an input has more dimensions than a matrix can fill."""
        return any(len(shape) > 1 for shape in self.shapes.values())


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
    named_arrays: NamedArrays | None = None
    keeps_shape: bool = False
    """Whether an only input with further dimensions is passed in its own shape, and not as a matrix."""


def predict_in_blocks(predictor: Predictor, columns: Sequence[Array]) -> Array:
    """Return a row of outputs for each entry of the columns. An array for each entry fills as many columns."""
    widths = [prod(column.shape[1:]) for column in columns]
    if predictor.input_count not in (None, sum(widths)):
        raise Unusable(f"It takes {predictor.input_count} numbers for each entry, but its 'inputs' give {sum(widths)}.")
    parts = []
    for start in range(0, len(columns[0]), predictor.block):
        entries = min(predictor.block, len(columns[0]) - start)
        matrix = np.empty((entries, sum(widths)), predictor.dtype, predictor.order)
        with np.errstate(over="ignore"):
            for end, width, column in zip(accumulate(widths), widths, columns, strict=True):
                matrix[:, end - width : end] = column[start : start + entries].reshape(entries, width)
        if predictor.keeps_shape and len(columns) == 1 and columns[0].ndim > 2:
            matrix = matrix.reshape(entries, *columns[0].shape[1:])
        outputs = predictor.predict(matrix)
        if outputs.shape[:1] != (entries,) or outputs.dtype.kind not in "biuf":
            raise Unusable(
                f"For {entries} entries it gives {outputs.dtype} of shape {outputs.shape}, and not numbers for each."
            )
        parts.append(outputs.reshape(entries, -1))
    return np.concatenate(parts)


def predict_by_name(model: NamedArrays, feeds: Sequence[str], columns: Sequence[Array]) -> Array:
    """Return a row of outputs for each entry. `feeds` names the input that each column goes to."""
    block = _ENTRIES_OF_ARRAYS if model.are_needed else 4096
    parts = []
    for start in range(0, len(columns[0]), block):
        arrays = {}
        for name, shape in model.shapes.items():
            own = [column[start : start + block] for feed, column in zip(feeds, columns, strict=True) if feed == name]
            if len({column.shape for column in own}) > 1:
                raise Unusable(f"The arrays that are listed for its input {name!r} differ in shape.")
            arrays[name] = _shaped(own[0] if len(own) == 1 else np.stack(own, axis=1), shape, name)
        parts.append(model.predict(arrays))
    return np.concatenate(parts)


def _shaped(values: Array, shape: Shape, name: str) -> Array:
    """Return the values in an input's shape. Dimensions of size 1 may be missing, and none is ever swapped."""
    for wanted in (shape, tuple(size for size in shape if size != 1)):
        given = values.shape[1:]
        if len(wanted) == len(given) and all(size in (None, own) for size, own in zip(wanted, given, strict=True)):
            missing = () if wanted == shape else tuple(axis + 1 for axis, size in enumerate(shape) if size == 1)
            return np.expand_dims(values, missing)
    if values.ndim == 2 and None not in shape and values.shape[1] == prod(size or 1 for size in shape):
        return values.reshape(len(values), *(size or 1 for size in shape))
    raise Unusable(f"Its input {name!r} takes {shown(shape)} for each entry, and is given {shown(values.shape[1:])}.")


def shown(shape: Shape) -> str:
    """Describe what one entry has, as in "17 × 128 numbers"."""
    return " × ".join("any" if size is None else str(size) for size in shape) + " numbers" if shape else "one number"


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
