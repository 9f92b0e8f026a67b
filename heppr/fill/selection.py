"""The entries of one chunk that pass a cut. Whatever several requests need of them is computed once."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from math import isfinite
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from heppr.binning.axis import FineAxis
from heppr.binning.layout import Coarse
from heppr.columns import Array, Column, Floats, Integers, Jagged, pick
from heppr.errors import DataError, ExpressionError
from heppr.expressions import Evaluator, Expression, as_cut, conjunction, conjuncts, factors, names, number
from heppr.fill.kernels.adding import totals_of
from heppr.fill.kernels.locating import coarse_bins, locate
from heppr.fill.kernels.picking import (
    float_type_for,
    hashed,
    passing_rows,
    pick_into,
    pick_items,
    product_of,
)
from heppr.io import Chunk
from heppr.remember import cached_property

T = TypeVar("T")

_LOCATIONS_KEPT = 4
_ALL = slice(None)


class Block:
    """One chunk of one file, whose entries all have a factor `weight` and follow `offset` others of their sample."""

    def __init__(self, chunk: Chunk, origin: str, weight: float = 1.0, offset: int = 0) -> None:
        self.chunk, self.origin, self.weight = chunk, origin, weight
        self.evaluate = Evaluator(chunk.columns, chunk.length, chunk.start, offset)
        self._selections: dict[Expression | None, list[Selection]] = {}
        self._selected: dict[tuple[Expression | None, Expression], Selection] = {}
        self.products: dict[Expression, Floats] = {}
        """The weights of several factors that have been multiplied out for all events."""

    def select(self, cut: Expression | None, entry: Expression) -> Selection:
        """Apply a cut to what `entry` has one value for: events, or the objects of a collection."""
        if (cut, entry) not in self._selected:
            self._selected[cut, entry] = self._select(cut, entry)
        return self._selected[cut, entry]

    def _select(self, cut: Expression | None, entry: Expression) -> Selection:
        column = None if self.is_by_row(entry) else self.evaluate.outline(entry)
        objects = column if isinstance(column, Jagged) else None
        known = self._selections.setdefault(cut, [])
        for selection in known:
            other = selection.objects
            if other is objects or (other is not None and objects is not None and other.matches(objects)):
                return selection
        known.append(Selection(self, cut, entry, objects))
        return known[-1]

    def is_by_row(self, expression: Expression) -> bool:
        """Whether an expression needs only the numbers of its own event, so that it can wait for the cut."""
        return not expression.uses_position and self._lists.isdisjoint(names(expression))

    @cached_property
    def _lists(self) -> frozenset[str]:
        return frozenset(name for name, column in self.chunk.columns.items() if isinstance(column, Jagged))

    def hashes_of(self, events: Integers) -> Array:
        """Hash some events' file and position. The file's name, unlike its path, is the same wherever it lies."""
        start = zlib.crc32(PurePath(self.origin.partition("?")[0]).name.encode(errors="replace")) << 30
        return hashed(events + (start + self.chunk.start))

    @cached_property
    def event_hashes(self) -> Array:
        """The hash of every event."""
        return self.hashes_of(np.arange(self.chunk.length))

    def forget(self) -> None:
        """Free the selections, which refer back to the block."""
        self._selections.clear()
        self._selected.clear()


class Selection:
    """Values, histogram slots and weights of the entries that pass."""

    def __init__(self, block: Block, cut: Expression | None, entry: Expression, objects: Jagged | None) -> None:
        self.block, self.objects, self._entry = block, objects, entry
        self._memory: dict[Hashable, Any] = {}
        self._located: dict[tuple[Expression, FineAxis], tuple[Integers, Array]] = {}
        self.length = block.chunk.length if objects is None else len(objects.content)
        self._rows: Integers | None = None
        # A model in a cut sees only the entries that pass the rest of it.
        parts = conjuncts(cut) if cut is not None and cut.has_model else ()
        plain = conjunction(*(part for part in parts if not part.has_model)) if parts else cut
        if plain is not None:
            self._rows = passing_rows(as_cut(self._flat(block.evaluate(plain), plain), plain))
            self.length = len(self._rows)
        for part in [part for part in parts if part.has_model]:
            self._rows = self._places[as_cut(self._through_models(part), part)]
            self.length = len(self._rows)
        self._columns: dict[str, Column] = {}
        self._evaluator = Evaluator(self._columns, self.length)

    @property
    def _places(self) -> Integers:
        return np.arange(self.length) if self._rows is None else self._rows

    @cached_property
    def _events(self) -> Integers | None:
        """The event of each selected entry. None if they are all the events."""
        if self.objects is None:
            return self._rows
        return _Unpicked(self.objects.owners, self._rows).picked()

    def _through_models(self, expression: Expression) -> Array:
        found = self.block.evaluate.selected(expression, self._places, self.objects)
        # Lists are left only where events are selected, or inside objects, and both are refused.
        return self._flat(self.block.evaluate.outline(expression), expression) if isinstance(found, Jagged) else found

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute something once for this selection."""
        if key not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    def pick(self, column: Column, expression: Expression) -> Array:
        """Return a column's value for each selected entry, in its own type."""
        return self._unpicked(column, expression).picked()

    def _unpicked(self, column: Column, expression: Expression) -> _Unpicked:
        if isinstance(column, Jagged):
            return _Unpicked(self._flat(column, expression), self._rows)
        return _Unpicked(column, self._events)

    def values(self, expression: Expression) -> Floats:
        """Return an expression's value for each selected entry."""
        return self._checked(self._evaluate(expression), expression).widened()

    def values_at(self, expression: Expression, rows: Integers) -> Floats:
        """Return `values` at a few of the selected entries."""
        found = self._checked(self._evaluate(expression).at(rows), expression)
        return found.picked().astype(np.float64)

    def table(self, expressions: Sequence[Expression], part: slice = _ALL) -> Array:
        """Return a row of `values` for each expression, at some entries. It is float32 where that holds them all.

        What has to be computed for it is not kept, since a job may ask for hundreds of rows.
        """
        length, plain = len(range(self.length)[part]), dict(enumerate(expressions))
        lists = []
        for name, items in _list_items(tuple(expressions)).items():
            if found := self._starts_of_lists(name, int(items.positions.max()), part):
                lists.append((*found, items))
                for row in items.rows.tolist():
                    del plain[row]
        sources = {row: self._checked(self._evaluate_part(item, part), item) for row, item in plain.items()}
        types = {source.values.dtype for source in sources.values()} | {content.dtype for content, _, _ in lists}
        table = np.empty((len(expressions), length), float_type_for(types))
        for row, source in sources.items():
            pick_into(source.values, source.rows, table[row])
        for content, starts, items in lists:
            pick_items(content, starts, items.positions, table, items.rows)
        return table

    def _starts_of_lists(self, name: str, position: int, part: slice) -> tuple[Array, Integers] | None:
        """Return a column's floats and where each entry's list starts, if all those lists have that position."""
        column = self.block.chunk.columns.get(name)
        if not isinstance(column, Jagged) or isinstance(column.content, Jagged):
            return None
        events = np.arange(self.length)[part] if self._events is None else self._events[part]
        if column.content.dtype not in (np.float32, np.float64) or not (column.counts[events] > position).all():
            return None
        return column.content, column.offsets[events]

    def _checked(self, found: _Unpicked, expression: Expression) -> _Unpicked:
        """Refuse values that float64 cannot hold."""
        dtype = found.values.dtype
        if dtype.kind not in "biuf":
            raise ExpressionError(f"'{expression}' is text in {self.block.origin}, where a number is needed.")
        if dtype.itemsize < 8 or dtype == np.float64:
            return found
        values = found.picked()
        if max(-np.nanmin(values, initial=0).astype(float), np.nanmax(values, initial=0)) > 2**53:
            raise DataError(
                f"'{expression}' has whole numbers beyond 2^53 in {self.block.origin}, which floating point cannot "
                "tell apart. Subtract a number near them, or divide by one."
            )
        return _Unpicked(values, None)

    def _waits_for_cut(self, expression: Expression) -> bool:
        """Whether an expression is best computed from the selected events' columns."""
        if expression.has_model or not expression.arguments or self.objects is not None:
            return False
        return self.block.is_by_row(expression) and not self.block.evaluate.knows(expression)

    def _evaluate(self, expression: Expression) -> _Unpicked:
        if expression.has_model:
            return _Unpicked(self.remember(expression, lambda: self._through_models(expression)), None)
        if self._rows is None or not self._waits_for_cut(expression):
            return self._unpicked(self.block.evaluate(expression), expression)
        self._picked_columns(expression)
        return _Unpicked(cast(Array, self._evaluator(expression)), None)

    def _evaluate_part(self, expression: Expression, part: slice) -> _Unpicked:
        if not self._waits_for_cut(expression):
            return self._evaluate(expression).at(part)
        columns = {name: values[part] for name, values in self._picked_columns(expression).items()}
        return _Unpicked(cast(Array, Evaluator(columns, len(range(self.length)[part]))(expression)), None)

    def _picked_columns(self, expression: Expression) -> dict[str, Column]:
        columns = self.block.chunk.columns
        own = [name for name in names(expression) if name in columns]
        for name in own:
            if name not in self._columns:
                self._columns[name] = self.pick(columns[name], expression)
        return {name: self._columns[name] for name in own}

    def located(self, expression: Expression, axis: FineAxis) -> tuple[Integers, Array]:
        """Return each selected entry's key and its slot on an axis.

        Only the last few answers are kept, so that the next one is written to memory that is still in the cache.
        """
        if (expression, axis) not in self._located:
            if len(self._located) == _LOCATIONS_KEPT:
                del self._located[next(iter(self._located))]
            self._located[expression, axis] = locate(self.values(expression), axis)
        return self._located[expression, axis]

    def binned(self, expression: Expression, bins: Coarse) -> Array:
        """Return each selected entry's coarse bin, counted from that of NaN."""
        return coarse_bins(self.located(expression, bins.axis)[1], bins.of_slot)

    def event_hashes(self, identity: Expression | None) -> Array:
        """Return a hash of the event of each selected entry: of its `identity`, or else of its file and position."""

        def hashes() -> Array:
            if identity is None:
                return self.block.event_hashes if self._events is None else self.block.hashes_of(self._events)
            numbers = self._evaluate(identity).picked()
            if numbers.itemsize > 8 and numbers.dtype.kind == "f":
                numbers = np.nan_to_num(np.abs(numbers)).astype(np.uint64)
            return hashed(numbers if numbers.dtype.kind in "iu" else (self.values(identity) + 0.0).view(np.int64))

        return self.remember(("events", identity), hashes)

    def event_blocks(self, identity: Expression | None, count: int) -> Array:
        """Return the block that each selected entry's event is in, of `count` blocks. That must be a power of two."""
        dropped_bits = 64 - (count - 1).bit_length()
        return self.remember(
            ("blocks", identity, count), lambda: (self.event_hashes(identity) >> dropped_bits).astype(np.int32)
        )

    def of_events_below(self, bound: int, identity: Expression | None) -> tuple[Integers, Array]:
        """Return the positions and hashes of the selected entries whose event's hash is at most `bound`."""
        if identity is not None or self.objects is None:
            hashes = self.event_hashes(identity)
            rows = np.flatnonzero(hashes <= bound)
            return rows, hashes.take(rows)
        # The events are few, so their objects are looked up, and nothing is done for each of the others.
        events = np.flatnonzero(self.block.event_hashes <= bound)
        ends = self.objects.offsets.take([events, events + 1])
        first, last = ends if self._rows is None else np.searchsorted(self._rows, ends)
        counts = last - first
        rows = np.repeat(first - np.cumsum(counts) + counts, counts) + np.arange(counts.sum())
        return rows, np.repeat(self.block.event_hashes.take(events), counts)

    def factor_table(self, weight: Expression | None) -> Array:
        """Return the `table` of a weight's factors."""
        return self.remember(("factors", weight), lambda: self.table(factors_of(weight)))

    def weights(self, expression: Expression | None) -> Weights:
        """Return the weight of each selected entry, which includes that of the tree."""

        def weigh() -> Weights:
            if expression is None:
                values = np.ones(self.length)
            elif len(factors_of(expression)) == 1:
                values = self.values(expression)
            else:
                values = self._product(expression)
            scale = self.block.weight
            return Weights(values if scale == 1 else values * scale, unit=expression is None and scale == 1)

        return self.remember(("weight", expression), weigh)

    def _product(self, weight: Expression) -> Floats:
        """Multiply a weight's factors. If the totals before the cut have done that, only the result is picked."""
        products = self.block.products
        if self._events is None and weight not in products:
            columns = [self._checked(self._evaluate(factor), factor).values for factor in factors_of(weight)]
            products[weight] = product_of(columns)
        if weight in products:
            return _Unpicked(products[weight], self._events).widened()
        return product_of(list(self.factor_table(weight)))

    def require_finite(self, values: Floats, what: str, mend: str) -> None:
        """Refuse NaN and infinity, naming the first entry that has one."""
        finite = np.isfinite(values)
        if not finite.all():
            position = int(np.argmin(finite))
            entry = self.pick(self.entry_numbers, self._entry)[position]
            raise DataError(f"{what} is {values[position]} in entry {entry} of {self.block.origin}. {mend}")

    @property
    def entry_numbers(self) -> Integers:
        """The position in its file of each event, selected or not."""
        return np.arange(self.block.chunk.start, self.block.chunk.start + self.block.chunk.length)

    def _flat(self, column: Column, expression: Expression) -> Array:
        if not isinstance(column, Jagged):
            return column if self.objects is None else self.objects.spread(column)
        if isinstance(column.content, Jagged):
            raise ExpressionError(
                f"'{expression}' is a list of lists in each event. Pick one with an index, such as [0]."
            )
        if self.objects is None:
            raise ExpressionError(
                f"'{expression}' has a value for each object, but '{self._entry}' has one for each event. Reduce it to "
                "the event with Sum$, as in Sum$(Jet_pt > 20) >= 2, or pick one object, as in Jet_pt[0]."
            )
        if not column.matches(self.objects):
            raise ExpressionError(
                f"'{expression}' and '{self._entry}' are lists of different lengths in {self.block.origin}, so they "
                "describe different objects. Reduce the first to the event with Sum$, or pick one object with [0]."
            )
        return column.content


class _Unpicked(NamedTuple):
    """Some values, and the rows of them that belong to the selected entries. None stands for all."""

    values: Array
    rows: Integers | None

    def picked(self) -> Array:
        return self.values if self.rows is None else pick(self.values, self.rows)

    def widened(self) -> Floats:
        if self.rows is None:
            return np.ascontiguousarray(self.values, dtype=np.float64)
        picked = np.empty(len(self.rows))
        pick_into(self.values, self.rows, picked)
        return picked

    def at(self, entries: slice | Integers) -> _Unpicked:
        if self.rows is None:
            return _Unpicked(self.values[entries], None)
        return _Unpicked(self.values, self.rows[entries])


@lru_cache(maxsize=1024)
def factors_of(weight: Expression | None) -> tuple[Expression, ...]:
    """Return the factors of a weight, of which there is at least one."""
    return factors(weight or number(1))


class _Items(NamedTuple):
    """The rows of a table that are items of one list, such as ``LHEPdfWeight[7]``, and their positions in it."""

    rows: Integers
    positions: Integers


@lru_cache(maxsize=256)
def _list_items(expressions: tuple[Expression, ...]) -> dict[str, _Items]:
    found: dict[str, list[tuple[int, int]]] = {}
    for row, expression in enumerate(expressions):
        if expression.operator == "index" and [part.operator for part in expression.arguments] == ["name", "number"]:
            name, position = (part.label for part in expression.arguments)
            if position.isdigit() and int(position) < 2**31:
                found.setdefault(name, []).append((row, int(position)))
    return {name: _Items(*map(np.array, zip(*pairs, strict=True))) for name, pairs in found.items()}


class Weights:
    """The weights of a selection, which are `unit` if none was given.

    Attributes
    ----------
    totals
        Σw, Σw², the number of entries, and that of negative ones.
    has_finite_sum
        If true, no weight is NaN or infinite.
    """

    def __init__(self, values: Floats, *, unit: bool) -> None:
        self.values, self.unit = values, unit
        self.totals = totals_of(values)
        self.has_finite_sum = isfinite(self.totals[0])
        self.has_negative = bool(self.totals[3])
