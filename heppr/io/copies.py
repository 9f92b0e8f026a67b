"""Whether tables hold the same entries: as one table under two names, or as a copy on a disk or in memory."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from heppr.columns import Array
from heppr.errors import InputError
from heppr.expressions.lists import flatten
from heppr.io.files import InputFile, size
from heppr.io.identity import same_tables
from heppr.io.reader import Reader, open_input
from heppr.io.urls import is_url

_ENTRIES_COMPARED, _COLUMNS_COMPARED = 100, 12
_FEWEST_DISTINCT_VALUES = 10


def share_entries(first: Sequence[InputFile], second: Sequence[InputFile]) -> bool:
    """Return whether any table of one list is also in the other, or has a copy there.

    Only tables in memory, and files of the same size on a disk, are opened to look for copies.
    """
    if same_tables(first, second):
        return True
    in_memory = [file for file in second if file.data is not None]
    by_size: dict[int, list[InputFile]] = {}
    for file in second:
        if _is_on_disk(file):
            by_size.setdefault(size(file), []).append(file)
    for file in first:
        candidates = list(second) if file.data is not None else list(in_memory)
        if _is_on_disk(file):
            candidates += by_size.get(size(file), [])
        if any(_begin_alike(file, other) for other in candidates):
            return True
    return False


def _is_on_disk(file: InputFile) -> bool:
    return file.data is None and not is_url(file.path)


def _begin_alike(first: InputFile, second: InputFile) -> bool:
    """Return whether most measured columns that both tables have begin with the same values.

    Not all need to, since a copy may have been given other weights. Counters, flags and constants are passed over,
    since they also agree between unrelated tables.
    """
    try:
        with open_input(first) as one, open_input(second) as other:
            names = sorted(_real_columns(one) & _real_columns(other))[:_COLUMNS_COMPARED]
            ours, theirs = _beginning(one, names), _beginning(other, names)
    except InputError:
        # The run itself reports such a file, or skips it.
        return False
    measured = [name for name in ours if name in theirs and _is_measured(ours[name])]
    equal = [name for name in measured if np.array_equal(ours[name], theirs[name], equal_nan=True)]
    return 2 * len(equal) > len(measured)


def _real_columns(reader: Reader) -> set[str]:
    return {name for name, kind in reader.types().items() if kind.startswith(("float32", "float64"))}


def _beginning(reader: Reader, names: list[str]) -> dict[str, Array]:
    chunks = list(reader.between(names, 0, _ENTRIES_COMPARED)) if names else []
    if not chunks:
        return {}
    return {name: np.concatenate([flatten(chunk.columns[name]) for chunk in chunks]) for name in names}


def _is_measured(values: Array) -> bool:
    finite = values[np.isfinite(values)]
    return len(np.unique(finite)) >= _FEWEST_DISTINCT_VALUES and bool((finite != np.round(finite)).any())
