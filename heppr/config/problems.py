"""Gathers a configuration's mistakes, finds their lines, and reports them in one error."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from heppr.config.fields import ConfigModel, Item, show
from heppr.errors import ConfigError, suggest

MAX_REPORTED = 50

Location = tuple[str | int, ...]
"""The keys and positions that lead to a value, with the short forms expanded."""

Located = Sequence[tuple[Location, Item]]
"""The items of a list, each after its location."""


class Known(NamedTuple):
    """The names that a key may refer to, the word for what they name, and the keys that they come from."""

    names: Collection[str]
    what: str
    rests_on: tuple[str, ...]


class Keyed(dict[Any, Any]):
    """A mapping from a file, with the line of each key."""

    lines: dict[Any, int]
    bare_name: str | None = None
    """The name, if all that was written is ``{name}`` without quotes."""


class Listed(list[Any]):
    """A list from a file, with the line of each item."""

    lines: dict[Any, int]


class Repeated(Listed):
    """A list in which ``each`` is written out, with the position at which each item was written, if in a list."""

    positions: list[int | None]


def _spell(parent: Any, key: Any) -> str:
    if isinstance(parent, Repeated):
        key = parent.positions[key]
        return "" if key is None else f"[{key}]"
    return f"[{key}]" if isinstance(parent, list) else f".{key:.60}"


def follow(document: Any, location: Location) -> list[tuple[Any, str | int]]:
    """Return each container and key on the way to a location, as far as the user wrote them.

    Steps that a short form leaves out, such as the position of a lone item, are passed over.
    """
    steps = []
    for key in location:
        if isinstance(document, dict):
            if key not in document:
                if isinstance(key, int) or key.startswith("<"):
                    continue
                break
        elif not (isinstance(document, list) and isinstance(key, int) and key < len(document)):
            break
        steps.append((document, key))
        document = document[key]
    return steps


class Problems:
    """The mistakes found in one configuration.

    A value that fails validation is dropped, so that the rest can still be checked. Its key is then *damaged*, and
    findings that rest on a damaged key are withheld, since they would only be echoes of the first mistake.
    """

    def __init__(self, source: str | None) -> None:
        self.source = source
        self.document: Any = {}
        self.damaged: set[str | int] = set()
        self._found: dict[str, int] = {}

    @property
    def full(self) -> bool:
        """Whether no further mistake would be shown."""
        return len(self._found) > MAX_REPORTED

    def add(self, location: Location, message: str, rests_on: Iterable[str] = ()) -> None:
        """Record a mistake in the value at a location, unless it rests on a damaged key or is such a key's absence."""
        steps = follow(self.document, location)
        is_absent = bool(location) and (not steps or steps[-1][1] != location[-1])
        if self.damaged.intersection(rests_on) or (is_absent and location[-1] in self.damaged):
            return
        where = self.spell(location)
        line = getattr(steps[-1][0], "lines", {}).get(steps[-1][1], 1) if steps else 1
        self.add_at_line(line, f"{where}: {message}" if where else message)

    def spell(self, location: Location) -> str:
        """Return a location as it was written. All that one written value expands to have the same."""
        return "".join(_spell(parent, key) for parent, key in follow(self.document, location))[1:]

    def refuse(self, location: Location, model: ConfigModel, keys: Iterable[str], reason: str) -> None:
        """Record each of the keys that the model at a location sets, since none has a meaning there."""
        for key in model.given(*keys):
            self.add((*location, key), f"This key has no meaning {reason}. Remove it.")

    def require_unique_names(self, items: Iterable[tuple[Location, Any]]) -> None:
        """Record each item that has the name of an earlier one."""
        seen = set()
        for location, item in items:
            if item.name and item.name in seen:
                self.add((*location, "name"), f"The name {show(item.name)} is repeated. Give each its own `name`.")
            seen.add(item.name)

    def require_known(
        self, location: Location, name: str | None, known: Collection[str], what: str, rests_on: Iterable[str]
    ) -> None:
        """Record a name that refers to nothing, with the nearest one that does."""
        if name is not None and name not in known and all(known) and not self.full:
            hint = suggest(name[:100], (other[:100] for other in dict.fromkeys(known)))
            self.add(location, f"There is no {what} named {show(name)}.{hint}", ("name", *rests_on))

    def add_at_line(self, line: int, message: str) -> None:
        """Record a mistake on a line of the file."""
        if self.full:
            return
        self._found[f"{self.source}, line {line}: {message}" if self.source else message] = line

    def error(self) -> ConfigError:
        """Return the error that lists what was found, in the order of the file."""
        messages = sorted(self._found, key=self._found.__getitem__)
        if len(messages) == 1:
            return ConfigError(messages[0])
        count = f"more than {MAX_REPORTED}" if self.full else len(messages)
        listed = "".join("\n  " + message.replace("\n", "\n    ") for message in messages[:MAX_REPORTED])
        return ConfigError(f"The configuration has {count} mistakes:{listed}")

    def raise_any(self) -> None:
        """Raise the error if anything was found."""
        if self._found:
            raise self.error()
