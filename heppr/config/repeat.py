"""Writes out the items that carry ``each``, before anything is validated."""

import itertools
import math
import re
from typing import Any

from heppr.config.document import Budget
from heppr.config.fields import show
from heppr.config.model import MAX_ITEMS
from heppr.config.problems import Keyed, Listed, Location, Problems, Repeated
from heppr.config.samples import INPUT_KEYS

REPEATABLE = (*INPUT_KEYS, "discriminants", "predictions", "classifiers", "variations", "regions")

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_WHOLE_NUMBER = re.compile(r"[+-]?[0-9]{1,18}")
_FORMS = "such as {mass: [300, 500]}, or a list of rows such as [{mass: 300, xs: 1.2}, {mass: 500, xs: 0.4}]"

Row = dict[str, Any]


class _CannotRepeatError(Exception):
    """What is wrong with an item's ``each``."""


def repeat_items(problems: Problems) -> None:
    """Replace each item of the document that has ``each`` by its copies, which keep its lines.

    Raises
    ------
    ConfigError
        At once if an ``each`` is faulty, since its names would be reported wherever they stand.
    """
    document, budget = problems.document, Budget()
    if not isinstance(document, dict):
        return
    for key in REPEATABLE:
        written: Any = document.get(key)
        items = written if isinstance(written, list) else [written]
        if not any(map(_repeats, items)):
            continue
        repeated = Repeated()
        repeated.lines, repeated.positions = {}, []
        for position, item in enumerate(items):
            location: Location = (key, position, "each")
            try:
                copies = _copies(item, MAX_ITEMS[key], len(repeated), budget) if _repeats(item) else [item]
            except _CannotRepeatError as error:
                problems.add(location, str(error))
                raise problems.error() from None
            parent, step = (written, position) if written is items else (document, key)
            for copy in copies:
                repeated.lines[len(repeated)] = getattr(parent, "lines", {}).get(step, 1)
                repeated.positions.append(position if written is items else None)
                repeated.append(copy)
        document[key] = repeated


def _repeats(item: Any) -> bool:
    return isinstance(item, dict) and item.get("each") is not None


def _copies(item: dict[str, Any], limit: int, taken: int, budget: Budget) -> list[Any]:
    factors, crossed = _factors(item["each"], limit)
    _require_room(taken + math.prod(map(len, factors)), limit)
    copies = []
    for rows in itertools.product(*factors):
        copier = _Copier({name: value for row in rows for name, value in row.items()}, budget)
        copies.append(copier.copy_item(item))
        # A table of rows may be shared between items, each of which needs only some of its columns.
        required = crossed if copier.used else copier.row
        unused = [name for name in required if name not in copier.used]
        if unused:
            raise _CannotRepeatError(f"No value holds '{{{unused[0]:.60}}}'. Use the name, or remove it.")
    return copies


def _require_room(count: int, limit: int) -> None:
    if count > limit:
        raise _CannotRepeatError(f"This gives too many items. At most {limit} are taken in all.")


def _values(name: str, given: Any, limit: int) -> list[Any]:
    """Return the values of one name, from a list, a range with both its ends, or one value alone."""
    if isinstance(given, list):
        return given
    if not isinstance(given, dict) or given.keys().isdisjoint(("from", "to")):
        return [given]
    # From a file, numbers come as text.
    ends = [str(given.get("from")), str(given.get("to"))]
    if len(given) != 2 or not all(map(_WHOLE_NUMBER.fullmatch, ends)):
        raise _CannotRepeatError(f"The range of {show(name)} takes two whole numbers, such as {{from: 1, to: 100}}.")
    first, last = map(int, ends)
    if last < first:
        raise _CannotRepeatError(f"The range of {show(name)} ends before it starts.")
    _require_room(last - first + 1, limit)
    return list(range(first, last + 1))


def _factors(written: Any, limit: int) -> tuple[list[list[Row]], list[str]]:
    """Return the lists of rows whose every combination is an item, and the names that are not in a table."""
    if isinstance(written, list):
        written = {"rows": written}
    if not isinstance(written, dict) or not written:
        raise _CannotRepeatError(f"Expected names with their values, {_FORMS}.")
    factors = []
    for name, given in written.items():
        values = _values(name, given, limit)
        if not values:
            raise _CannotRepeatError(f"{show(name)} has no values.")
        factors.append(_table(values) if name == "rows" else [{name: value} for value in values])
    declared = set()
    for name in (name for rows in factors for name in rows[0]):
        if not name.isidentifier():
            raise _CannotRepeatError(f"{show(name)} is not a name. Use letters, digits and _, with a letter first.")
        if name in declared:
            raise _CannotRepeatError(f"{show(name)} is given both in the rows and beside them. Keep one.")
        declared.add(name)
    return factors, [name for name in written if name != "rows"]


def _table(rows: list[Any]) -> list[Row]:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, dict) or not row:
            raise _CannotRepeatError(f"Row {number} has no names. Give names with their values, {_FORMS}.")
        if differing := sorted(row.keys() ^ rows[0].keys()):
            raise _CannotRepeatError(f"Only one of rows 1 and {number} has {show(differing[0])}. Give it in every row.")
    return rows


class _Copier:
    """Copies an item with one row's values in place of their names. Braces around anything else stay."""

    def __init__(self, row: Row, budget: Budget) -> None:
        self.row, self.budget = row, budget
        self.used: set[str] = set()

    def copy_item(self, item: dict[str, Any]) -> Keyed:
        template = Keyed({key: value for key, value in item.items() if key != "each"})
        template.lines = getattr(item, "lines", {})
        copy: Keyed = self._copy(template)
        return copy

    def _copy(self, value: Any) -> Any:
        self._charge(value)
        if isinstance(value, Keyed) and value.bare_name in self.row:
            value = f"{{{value.bare_name}}}"  # The missing quotes are reported already.
        if isinstance(value, str):
            whole = _PLACEHOLDER.fullmatch(value)
            if whole and whole[1] in self.row:
                # Alone, a name may stand for a value of any kind, such as a list of files.
                self.used.add(whole[1])
                return _Copier({}, self.budget)._copy(self.row[whole[1]])
            return _PLACEHOLDER.sub(self._text, value)
        lines = getattr(value, "lines", {})
        if isinstance(value, list):
            items = Listed(map(self._copy, value))
            items.lines = lines
            return items
        if not isinstance(value, dict):
            return value
        mapping = Keyed()
        mapping.lines = {}
        for key, item in value.items():
            self._charge(key, values=0)
            new = _PLACEHOLDER.sub(self._text, key)
            if new in mapping:
                raise _CannotRepeatError(f"Two keys become {show(new)}. Keep one.")
            is_arrays = key == "data" and not isinstance(item, str)
            mapping[new], mapping.lines[new] = item if is_arrays else self._copy(item), lines.get(key, 1)
        return mapping

    def _text(self, found: re.Match[str]) -> str:
        if found[1] not in self.row:
            return found[0]
        self.used.add(found[1])
        value = self.row[found[1]]
        if not isinstance(value, str | int | float):
            raise _CannotRepeatError(f"{show(found[0])} stands inside a text, so it cannot be {show(value)}.")
        text = str(value).lower() if isinstance(value, bool) else str(value)
        self._charge(text, values=0)
        return text

    def _charge(self, value: Any, values: int = 1) -> None:
        if message := self.budget.overdrawn(value, depth=0, values=values):
            raise _CannotRepeatError(message)
