"""Writing columns as a TTree that can be the friend of the tree that they were computed from."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from heppr.columns import Column, Jagged
from heppr.io.table import SCORES_TITLE


def write_trees(path: Path, trees: Mapping[str, Iterable[Mapping[str, Column]]]) -> None:
    """Write each tree from its chunks, of which there must be at least one. Only one chunk is in memory at a time."""
    import uproot

    with uproot.recreate(path.open("w+b")) as file:
        for name, chunks in trees.items():
            batches = ({branch: _writable(column) for branch, column in chunk.items()} for chunk in chunks)
            first = next(batches)
            types = {branch: getattr(values, "dtype", None) or values.type.content for branch, values in first.items()}
            # uproot's own name for the length of a list, nNAME, might be that of another branch.
            tree = file.mktree(name, types, SCORES_TITLE, counter_name=lambda branch: f"n_{branch}_")
            for batch in chain([first], batches):
                if len(next(iter(batch.values()))):
                    tree.extend(batch)


def is_written_here(path: Path) -> bool:
    """Return whether a file holds only trees of `write_trees`, so that nothing is lost if it is replaced."""
    import uproot

    try:
        with path.open("rb") as stream, uproot.open(stream) as file:
            names = [name for name, kind in file.classnames().items() if not kind.startswith("TDirectory")]
            return bool(names) and all(file[name].member("fTitle") == SCORES_TITLE for name in names)
    except Exception:  # uproot raises errors of many kinds for a file that is not ROOT's.
        return False


def _writable(column: Column) -> Any:
    if not isinstance(column, Jagged):
        return column
    import awkward as ak

    return ak.unflatten(column.content, column.counts)
