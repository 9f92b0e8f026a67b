"""The one model of a table, which every format renders."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat, takewhile
from math import isnan
from typing import Any, NamedTuple, Protocol

import numpy as np

from heppr.analysis.labels import plain_label
from heppr.metrics.intervals import Estimate
from heppr.metrics.names import METRICS
from heppr.metrics.significance import GUARD
from heppr.remember import cached, cached_property, keep_results
from heppr.report.rounding import MISSING, Rounded, round_estimate, round_number, round_p_value


class Labelled(Protocol):
    """A process, score, variable or variation."""

    @property
    def name(self) -> str: ...
    @property
    def label(self) -> str: ...


class Named(NamedTuple):
    """A process, score or region, with its name in the results and its label for print."""

    name: str
    label: str = ""

    def __str__(self) -> str:
        """The label, unless it has mathematics, which only LaTeX can set."""
        return plain_label(self.name, self.label)


class Cut(NamedTuple):
    """A threshold, which is never rounded, and the side of it that passes."""

    threshold: float
    signal_is: str

    @property
    def shown(self) -> Rounded:
        """The threshold with its sign, such as ``≥ 0.5``."""
        if isnan(self.threshold):
            return Rounded(MISSING)
        return Rounded(repr(float(self.threshold)), relation="≥" if self.signal_is == "high" else "≤")


class Remark(NamedTuple):
    """A warning about a number: its words in CSV, its sign beside the number, and what its footnote says."""

    words: str
    sign: str
    meaning: str

    def __str__(self) -> str:
        return self.words

    @property
    def note(self) -> str:
        """Its footnote."""
        return f"{self.sign} {self.words.capitalize()}: {self.meaning}."


def at_guard(min_entries: float) -> Remark:
    """Return the remark on an optimum that ``optimize.min_entries`` holds back."""
    meaning = f"the optimum is held back by the minimum of {min_entries:g} effective background entries"
    return Remark("statistics limited", "‡", meaning)


LOW_STATISTICS = Remark("low statistics", "†", f"fewer than {GUARD} effective background entries pass")
AT_GUARD = at_guard(GUARD)

Cell = str | Named | Remark | Cut | Estimate | float | int | None
Row = dict[str, Cell]
Shown = str | Named | Rounded

_SCORE_KEYS = ("discriminant", "prediction")


@dataclass(frozen=True)
class Column:
    """What a table takes from each of its rows.

    Attributes
    ----------
    key
        Its key in the rows, and its name in CSV. A process that it belongs to follows in square brackets.
    heading, detail
        The two lines of its heading.
    meaning
        What the legend says of it.
    digits
        The significant digits of numbers that have no interval.
    printed
        Whether the terminal, Markdown and HTML show it. CSV has every column.
    quoted
        Whether papers quote it, so that LaTeX has it too.
    repeats
        Whether it tells the rows apart, so that a value which the row above has too is left blank.
    remark
        The key of the cell that may hold a `Remark` about its number.
    floor
        For a p-value, the smallest that its test can give, which is shown as an upper limit.
    """

    key: str
    heading: str | Named = ""
    detail: str | Named = ""
    meaning: str = ""
    digits: int = 4
    printed: bool = True
    quoted: bool = True
    repeats: bool = False
    remark: str = ""
    floor: float | None = None

    @classmethod
    def of(cls, name: str, detail: str | Named = "", *, key: str = "", **options: Any) -> Column:
        """Make the column of a metric, whose legend gives its formula."""
        metric = METRICS[name]
        words = ", ".join(text for text in (metric.title, metric.formula) if text != metric.symbol)
        return cls(key or name, metric.symbol, detail, f"{metric.symbol}: {words}.", **options)

    def show(self, table: Table) -> list[Shown]:
        """Return its cells of a table, rounded for people."""
        shown = [cell if isinstance(cell, (str, Named)) else self._round(cell) for cell in table.cells(self.key)]
        if not self.remark:
            return shown
        for at, remark in enumerate(table.cells(self.remark)):
            if isinstance(remark, Remark) and isinstance(number := shown[at], Rounded):
                shown[at] = replace(number, mark=remark.sign)
        return shown

    def _round(self, cell: Cell) -> Rounded:
        if isinstance(cell, float):
            return round_number(cell, self.digits) if self.floor is None else round_p_value(cell, self.floor)
        if isinstance(cell, Estimate):
            return round_estimate(cell)
        if isinstance(cell, Cut):
            return cell.shown
        return Rounded(str(cell) if isinstance(cell, int) else MISSING)


@dataclass(frozen=True)
class Table:
    """Rows, which several tables may share, seen through some columns. A column that no row has is left out."""

    name: str
    title: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    partial: str = ""
    """A warning that only part of the entries were read, or empty."""
    question: str = ""
    """The section of the report that holds it."""
    csv_order: Callable[[Sequence[Row]], list[int]] | None = None
    """The positions of the rows in the order that CSV gives them, if scripts rely on another than people read."""
    for_papers: Callable[[Table], Table] | None = None
    """Reshapes the table for LaTeX, if papers want it in another shape."""
    marks_highest: bool = False
    """Whether LaTeX has it as one plain table, with the highest number of each column in bold."""
    best_first: Callable[[Row], float] | None = None
    """Gives the number by which a finding ranks its scores. The lowest is the best."""

    def ranked(self, summary: Table | None = None) -> Table:
        """Return the table as the terminal and the report show it: for each region and signal, the best score first.

        Without a ranking of its own, it has the scores in the order of the `summary`.
        """
        keys = [column.key for column in self.columns]
        leading = list(takewhile(lambda key: key not in _SCORE_KEYS, keys))
        if self.best_first:
            numbers = np.nan_to_num([self.best_first(row) for row in self.rows], nan=np.inf)
            leading = []
        elif summary and summary.best_first and leading != keys:
            order = {_score_of(row): place for place, row in enumerate(summary.ranked().rows)}
            numbers = np.array([order.get(_score_of(row), -1) for row in self.rows])
        else:
            return self
        blocks: dict[tuple[Cell, ...], int] = {}
        places = [
            blocks.setdefault(tuple(map(row.get, ["region", "signal", *leading])), len(blocks)) for row in self.rows
        ]
        return replace(self, rows=[self.rows[at] for at in np.lexsort((numbers, np.array(places)))], csv_order=None)

    @cached
    def cells(self, key: str) -> list[Cell]:
        """Return what each row has under a key."""
        return list(map(dict.get, self.rows, repeat(key)))

    @cached_property
    def filled(self) -> list[Column]:
        """The columns that some row has."""
        return [column for column in self.columns if any(column.key in row for row in self.rows)]

    @cached_property
    def printed(self) -> list[Column]:
        """The columns that are printed, in every format but CSV."""
        return [
            column for column in self.filled if column.printed and any(row.get(column.key) != "" for row in self.rows)
        ]

    @cached_property
    def naming(self) -> list[Column]:
        """The leading printed columns that name a row, such as its signal and discriminant."""
        leading = takewhile(
            lambda column: column.repeats or isinstance(self.rows[0].get(column.key), Named), self.printed
        )
        return list(leading) or self.printed[:1]

    @cached_property
    def numeric(self) -> list[bool]:
        """Which printed columns hold numbers to align on the right."""
        return [any(map(isinstance, self.cells(column.key), repeat((float, Estimate, int)))) for column in self.printed]

    @cached_property
    def rounded(self) -> dict[str, list[Shown]]:
        """The rounded cells of each printed column."""
        return {column.key: column.show(self) for column in self.printed}

    @cached_property
    def repeated(self) -> list[int]:
        """For each row, how many of its leading names the row above has too."""
        counts = [0] * len(self.rows)
        for depth, column in enumerate(takewhile(lambda column: column.repeats, self.printed)):
            cells = self.cells(column.key)
            for at in range(1, len(cells)):
                if counts[at] == depth and cells[at] == cells[at - 1]:
                    counts[at] += 1
        return counts

    def texts(self, write: Callable[[Shown], str], starts: Container[int] = ()) -> dict[str, list[str]]:
        """Return each printed column in some format. `repeated` names are blank, but in the rows of `starts`."""
        columns = {key: list(map(write, cells)) for key, cells in self.rounded.items()}
        repeated = [0 if at in starts else count for at, count in enumerate(self.repeated)]
        for depth, key in enumerate(list(columns)[: max(repeated)]):
            columns[key] = ["" if count > depth else text for text, count in zip(columns[key], repeated, strict=True)]
        return columns

    @cached_property
    def remarks(self) -> list[Remark]:
        """The remarks whose signs stand beside its numbers."""
        found = {cell for column in self.printed if column.remark for cell in self.cells(column.remark)}
        return sorted((cell for cell in found if isinstance(cell, Remark)), key=lambda remark: remark.note)

    @cached_property
    def footnotes(self) -> list[str]:
        """All that is said below the table: that it is partial, its notes, and the legend."""
        legend = " ".join(dict.fromkeys(column.meaning for column in self.printed if column.meaning))
        return [note for note in (self.partial, *self.notes, *(remark.note for remark in self.remarks), legend) if note]

    def only(self, keys: Iterable[str]) -> Table:
        """Return the table with those columns, in that order."""
        known = {column.key: column for column in self.columns}
        return replace(self, columns=[known[key] for key in keys if key in known])

    def part(self, positions: Sequence[int], columns: Iterable[Column]) -> Table:
        """Return the table with those rows and columns, whose cells are not rounded again."""
        part = replace(self, rows=[self.rows[at] for at in positions], columns=list(columns))
        keys = [column.key for column in part.printed]
        keep_results(part, {"rounded": {key: list(map(self.rounded[key].__getitem__, positions)) for key in keys}})
        return part


def _score_of(row: Row) -> tuple[Cell, ...]:
    return tuple(map(row.get, ("region", "signal", *_SCORE_KEYS)))


def ranked_tables(tables: Mapping[str, Table]) -> dict[str, Table]:
    """Return each of the tables of a job or a region `Table.ranked`."""
    return {name: table.ranked(tables.get("summary")) for name, table in tables.items()}


def csv_only(*keys: str) -> list[Column]:
    """Return columns that only the CSV file has."""
    return [Column(key, printed=False) for key in keys]


def joined(column: Column, parts: Sequence[tuple[Named, Table]]) -> Table:
    """Put tables of one kind below each other, after a column that says which is which."""
    columns = {column.key: column for _, table in parts for column in table.columns}
    rows: list[Row] = [{column.key: name, **row} for name, table in parts for row in table.rows]
    shared = [note for note in parts[0][1].notes if all(note in table.notes for _, table in parts)]
    own = [f"{name}: {note}" for name, table in parts for note in table.notes if note and note not in shared]
    return replace(parts[0][1], columns=[column, *columns.values()], rows=rows, notes=[*shared, *own])
