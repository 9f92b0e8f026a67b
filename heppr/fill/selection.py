"""The entries of one chunk that pass a cut. Whatever several requests need of them is computed once."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache, partial
from pathlib import PurePath
from typing import Any, TypeVar, cast

import numpy as np

from heppr.binning.axis import Axis
from heppr.binning.keys import to_keys
from heppr.columns import Array, Column, Floats, Integers, Jagged
from heppr.errors import DataError, ExpressionError
from heppr.expressions import Evaluator, Expression, as_cut, conjunction, conjuncts, names
from heppr.fill.forms import form_of
from heppr.io import Chunk
from heppr.remember import cached_property

T = TypeVar("T")

_LOCATIONS_KEPT = 4


class Block:
    """One chunk of one file, whose entries all have a factor `weight` and follow `offset` others of their sample."""

    def __init__(self, chunk: Chunk, origin: str, weight: float = 1.0, offset: int = 0) -> None:
        self.chunk, self.origin, self.weight = chunk, origin, weight
        self.evaluate = Evaluator(chunk.columns, chunk.length, chunk.start, offset)
        self._selections: dict[Expression | None, list[Selection]] = {}
        self._selected: dict[tuple[Expression | None, Expression], Selection] = {}
        self._spread: dict[tuple[int, int], tuple[Array, Array]] = {}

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

    @cached_property
    def event_hashes(self) -> Array:
        """A hash of each event's file and position. The file's name, unlike its path, is the same wherever it lies."""
        start = zlib.crc32(PurePath(self.origin.partition("?")[0]).name.encode(errors="replace")) << 30
        return _mixed(np.arange(start + self.chunk.start, start + self.chunk.start + self.chunk.length))

    def spread(self, column: Array, objects: Jagged) -> Array:
        """Carry each event's value to its objects, once for all the samples that are cut from this block."""
        key = id(column), id(objects)
        if key not in self._spread:
            # The column is kept too, so that its id is not given to another.
            self._spread[key] = column, objects.spread(column)
        return self._spread[key][1]

    def forget(self) -> None:
        """Free the selections, which refer back to the block."""
        self._selections.clear()
        self._selected.clear()


class Selection:
    """Values, histogram slots and weights of the entries that pass."""

    def __init__(self, block: Block, cut: Expression | None, entry: Expression, objects: Jagged | None) -> None:
        self.block, self.objects, self._entry = block, objects, entry
        self._memory: dict[Hashable, Any] = {}
        self._located: dict[tuple[Expression, Axis], tuple[Integers, Integers]] = {}
        self.length = block.chunk.length if objects is None else len(objects.content)
        self._rows: Integers | None = None
        # A model in a cut sees only the entries that pass the rest of it.
        parts = conjuncts(cut) if cut is not None and cut.has_model else ()
        if (plain := conjunction(*(each for each in parts if not each.has_model)) if parts else cut) is not None:
            self._rows = as_cut(self._flat(block.evaluate(plain), plain), plain).nonzero()[0]
            self.length = len(self._rows)
        for part in (each for each in parts if each.has_model):
            self._rows = self._places[as_cut(self._through_models(part), part)]
            self.length = len(self._rows)
        self._columns: dict[str, Column] = {}
        self._evaluator = Evaluator(self._columns, self.length)

    @property
    def _places(self) -> Integers:
        return np.arange(self.length) if self._rows is None else self._rows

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
        flat = self._flat(column, expression)
        return flat if self._rows is None else flat.take(self._rows, mode="wrap")

    def values(self, expression: Expression) -> Floats:
        """Return an expression's value for each selected entry."""
        return self._numbers(self._evaluate(expression), expression)

    def values_at(self, expression: Expression, rows: Integers) -> Floats:
        """Return `values` at a few of the selected entries."""
        if self.objects is None or self._rows is None or expression.has_model:
            return self.values(expression).take(rows)
        flat = self._flat(self.block.evaluate(expression), expression)
        return self._numbers(flat.take(self._rows.take(rows)), expression)

    def _numbers(self, values: Array, expression: Expression) -> Floats:
        if values.dtype.kind not in "biuf":
            raise ExpressionError(f"'{expression}' is text in {self.block.origin}, where a number is needed.")
        is_long = values.itemsize > 8 or (values.dtype.kind in "iu" and values.itemsize == 8)
        if is_long and max(-np.nanmin(values, initial=0).astype(float), np.nanmax(values, initial=0)) > 2**53:
            raise DataError(
                f"'{expression}' has whole numbers beyond 2^53 in {self.block.origin}, which floating point cannot "
                "tell apart. Subtract a number near them, or divide by one."
            )
        return np.ascontiguousarray(values, dtype=np.float64)

    def _evaluate(self, expression: Expression) -> Array:
        block = self.block
        if expression.has_model:
            return self.remember(expression, lambda: self._through_models(expression))
        is_known = bool(expression.arguments) and block.evaluate.knows(expression)
        if is_known or self.objects is not None or self._rows is None or not block.is_by_row(expression):
            return self.pick(block.evaluate(expression), expression)
        self._pick_columns(expression)
        return cast(Array, self._evaluator(expression))

    def _pick_columns(self, expression: Expression) -> None:
        columns = self.block.chunk.columns
        for name in names(expression):
            if name in columns and name not in self._columns:
                self._columns[name] = self.pick(columns[name], expression)

    def stacker(self, rows: slice) -> Callable[[Sequence[Expression]], Floats]:
        """Return what gives a row of `values`, at some entries, for each of some expressions of one form.

        Where it can, it evaluates the first of them once, on all their columns end to end. It keeps no result, since a
        job may ask it for hundreds.
        """
        length = len(range(self.length)[rows])

        @lru_cache(maxsize=4)
        def end_to_end(own: tuple[str, ...]) -> Array | None:
            parts = [cast(Array, self._columns[name])[rows] for name in own if name in self._columns]
            if len(parts) == len(own) and all(part.dtype.kind == "f" and part.itemsize <= 8 for part in parts):
                return np.concatenate(parts, dtype=np.float64)
            # Other types would not survive being joined.
            return parts[0] if len(parts) == len(own) == 1 else None

        def evaluated(alike: Sequence[Expression], found: Mapping[str, Array | None]) -> Floats:
            columns = {name: column for name, column in found.items() if column is not None}
            values = cast(Array, Evaluator(columns, len(alike) * length)(alike[0]))
            return self._numbers(values, alike[0]).reshape(len(alike), length)

        def stacked(alike: Sequence[Expression]) -> Floats:
            if (by_place := self.remember(tuple(alike), partial(self._picked_names, alike))) is None:
                return np.array([self.values(each)[rows] for each in alike])
            found = {own[0]: end_to_end(own) for own in by_place}
            if len(alike) == 1 or all(column is not None for column in found.values()):
                return evaluated(alike, found)
            return np.concatenate(
                [evaluated([one], {name: end_to_end((name,)) for name in names(one)}) for one in alike]
            )

        return stacked

    def _picked_names(self, alike: Sequence[Expression]) -> list[tuple[str, ...]] | None:
        """Pick their columns, and return the names at each place of the form, unless they need more than that."""
        if alike[0].has_model or not all(map(self.block.is_by_row, alike)):
            return None
        for each in alike:
            self._pick_columns(each)
        return list(zip(*(form_of(each).names for each in alike), strict=True))

    def located(self, expression: Expression, axis: Axis) -> tuple[Integers, Integers]:
        """Return each selected entry's key and its slot on an axis.

        Only the last few answers are kept, so that the next one is written to memory that is still in the cache.
        """
        if (expression, axis) not in self._located:
            if len(self._located) == _LOCATIONS_KEPT:
                del self._located[next(iter(self._located))]
            keys = to_keys(self.values(expression))
            self._located[expression, axis] = keys, axis.slots(keys)
        return self._located[expression, axis]

    def event_hashes(self, identity: Expression | None) -> Array:
        """Return a hash of the event of each selected entry: of its `identity`, or else of its file and position."""

        def hashes() -> Array:
            if identity is None:
                return self.pick(self.block.event_hashes, self._entry)
            numbers = self._evaluate(identity)
            if numbers.itemsize > 8 and numbers.dtype.kind == "f":
                numbers = np.nan_to_num(np.abs(numbers)).astype(np.uint64)
            return _mixed(numbers if numbers.dtype.kind in "iu" else (self.values(identity) + 0.0).view(np.int64))

        return self.remember(("events", identity), hashes)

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

    def weights(self, expression: Expression | None) -> Weights:
        """Return the weight of each selected entry, which includes that of the tree."""

        def weigh() -> Weights:
            values = np.ones(self.length) if expression is None else self.values(expression)
            scale = self.block.weight
            return Weights(values if scale == 1 else values * scale, unit=expression is None and scale == 1)

        return self.remember(("weight", expression), weigh)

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
            return column if self.objects is None else self.block.spread(column, self.objects)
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


def _mixed(numbers: Array) -> Array:
    mixed = numbers.astype(np.uint64)
    for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed ^= mixed >> 31
        mixed *= np.uint64(multiplier)
    return mixed


class Weights:
    """The weights of a selection, which are `unit` if none was given."""

    def __init__(self, values: Floats, *, unit: bool) -> None:
        self.values, self.unit = values, unit
        self.lowest = float(values.min(initial=0))

    @cached_property
    def finite(self) -> bool:
        """Whether none is NaN or infinite."""
        return bool(np.isfinite(self.lowest) and np.isfinite(self.values.max(initial=0)))

    @cached_property
    def totals(self) -> Floats:
        """Σw, Σw², the number of entries, and that of negative ones."""
        values = self.values
        negative = 0 if self.lowest >= 0 else np.count_nonzero(values < 0)
        return np.array([values.sum(), np.einsum("i,i", values, values), len(values), negative])

    @cached_property
    def by_sign(self) -> list[tuple[Integers | None, Floats]]:
        """The rows (None for all) and absolute weights of the entries that are not negative, then of any that are."""
        if not self.lowest < 0:
            return [(None, self.values)]
        negative = self.values < 0
        return [(rows, np.abs(self.values.take(rows))) for rows in ((~negative).nonzero()[0], negative.nonzero()[0])]
