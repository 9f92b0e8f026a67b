"""A look at a table's names, and at a sample of its values."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from heppr.columns import Array, Column, Jagged
from heppr.expressions.lists import flatten
from heppr.io import FileContents, InputFile, is_splittable, open_input
from heppr.remember import cached_property

_SAMPLE = 50_000
_WINDOW = 50_000
_WINDOWS = 40


@dataclass(frozen=True)
class Preview:
    """One tree of one file, and what else the file holds."""

    file: InputFile
    contents: FileContents

    @cached_property
    def _header(self) -> tuple[int, dict[str, str]]:
        with open_input(self.file) as reader:
            return reader.entries, reader.types()

    @property
    def entries(self) -> int:
        """The number of entries."""
        return self._header[0]

    @cached_property
    def types(self) -> dict[str, str]:
        """The types of the columns that can serve: those with a name that can be typed, and no lists of lists."""
        types = self._header[1].items()
        return {name: kind for name, kind in types if name.strip() and name.isprintable() and "[][]" not in kind}

    def read(self, names: Iterable[str]) -> dict[str, Column]:
        """Return the same entries of each column, taken from all over the file since it may be sorted by class."""
        pieces: dict[str, list[tuple[Array | None, Array]]] = {name: [] for name in names}
        if not pieces:
            return {}
        windows = [(0, self.entries)]
        if self.entries > _WINDOWS * _WINDOW and is_splittable(self.file):
            starts = np.linspace(0, self.entries - _WINDOW, _WINDOWS).astype(int).tolist()
            windows = [(start, start + _WINDOW) for start in starts]
        share = _SAMPLE / sum(stop - start for start, stop in windows)
        rng = np.random.default_rng(0)
        with open_input(self.file) as reader:
            for start, stop in windows:
                for chunk in reader.between(pieces, start, stop):
                    kept = rng.random(chunk.length) < share
                    for name, column in chunk.columns.items():
                        if isinstance(column, Jagged):
                            pieces[name].append((column.counts[kept], flatten(column)[column.spread(kept)]))
                        else:
                            pieces[name].append((None, column[kept]))
        return {name: _joined(parts) for name, parts in pieces.items()}


def _joined(pieces: list[tuple[Array | None, Array]]) -> Column:
    counts, values = zip(*pieces, strict=True)
    content = np.concatenate(values)
    return content if counts[0] is None else Jagged(np.concatenate([[0], *counts]).cumsum(), content)
