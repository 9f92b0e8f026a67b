"""The columns of a table of no known layout, as they may serve in a configuration."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from heppr.columns import Array, Column, Jagged
from heppr.expressions.lists import flatten
from heppr.starter import clues
from heppr.starter.clues import suggests, varies, words
from heppr.starter.draft import column
from heppr.starter.preview import Preview

MOST_CLASSES = 50
_MOST_COLUMNS = 300


@dataclass(frozen=True, eq=False)
class Candidate:
    """A column, or one place of a column whose lists all have the same length, as a network's outputs do."""

    name: str
    expression: str
    column: Column
    place: int | None = None

    @property
    def values(self) -> Array:
        """The values without their lists."""
        return flatten(self.column)

    @property
    def is_score(self) -> bool:
        """Whether it is named as a classifier's output."""
        # A "p" is a probability only if it lies in [0, 1], and else a momentum.
        is_p = words(self.name).split()[:1] == ["p"] and self.values.dtype.kind == "f"
        return suggests(self.name, clues.SCORE) or (is_p and not ((self.values < 0) | (self.values > 1)).any())

    @property
    def is_measurement(self) -> bool:
        """Whether it holds numbers that vary, and is no weight, identifier or other bookkeeping."""
        other_roles = (clues.WEIGHT, clues.IDENTIFIER, clues.BOOKKEEPING)
        return varies(self.values) and not any(suggests(self.name, role) for role in other_roles)

    @property
    def is_code(self) -> bool:
        """Whether it holds whole numbers that name a kind, such as a particle's, and measure nothing."""
        return suggests(self.name, clues.CODE) and bool((self.values == np.round(self.values.astype(float))).all())

    @property
    def is_flag(self) -> bool:
        """Whether it holds only 0 and 1."""
        return self.values.dtype.kind in "biuf" and bool(np.isin(self.values, (0, 1)).all())

    @property
    def is_discrete(self) -> bool:
        """Whether it holds a few whole numbers or texts, as a label does."""
        distinct = np.unique(self.values)
        if not 2 <= len(distinct) <= MOST_CLASSES:
            return False
        if distinct.dtype.kind == "U":
            return all(text.isprintable() for text in distinct)
        return bool(np.isfinite(distinct).all() and (distinct == np.round(distinct.astype(float))).all())

    def lines_up_with(self, other: "Candidate") -> bool:
        """Whether the two have a value for the same events or objects."""
        if isinstance(self.column, Jagged) and isinstance(other.column, Jagged):
            return self.column.matches(other.column)
        return type(self.column) is type(other.column)


def candidates_of(preview: Preview, names: list[str]) -> Iterator[Candidate]:
    """Read these columns, or in a wide table those whose names promise most."""

    def is_named(name: str) -> bool:
        return any(suggests(name, role) for role in (clues.SCORE, clues.LABEL, clues.PREDICTION, clues.TRUTH))

    ranked = sorted(names, key=lambda name: (not is_named(name), preview.types[name].endswith("[]")))
    wanted = set(ranked[:_MOST_COLUMNS])
    for name, values in preview.read(name for name in names if name in wanted).items():
        widths: list[int] = np.unique(values.counts).tolist() if isinstance(values, Jagged) else []
        if len(widths) == 1 and widths[0] <= MOST_CLASSES:
            for index in range(widths[0]):
                yield Candidate(name, f"{column(name)}[{index}]", flatten(values)[index :: widths[0]], index)
        else:
            yield Candidate(name, column(name), values)
