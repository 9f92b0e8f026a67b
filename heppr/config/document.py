"""Turns a YAML file or a Python mapping into plain dicts, lists and scalars, within the limits of size.

Scalars from a file stay text, and each field converts its own. So ``name: 010`` and ``label: 1.10`` keep their
spelling, while ``1e-3`` is a number wherever a number is wanted.
"""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from heppr.columns import is_histogram
from heppr.config.fields import ESCAPE_HINT, show
from heppr.config.options.models import is_function
from heppr.config.problems import Keyed, Listed, Location, Problems
from heppr.config.samples import INPUT_KEYS
from heppr.errors import ConfigError

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000
MAX_CHARACTERS = 10_000_000

_QUOTE = "Put the whole value in single quotes."
_BRACES = "YAML reads {name} as keys with values. Put single quotes around a value that holds it, as in '{mass}'."
_NO_SPACE = re.compile(r" *(\w+):(?!//|\\)\S")
_SYNTAX_HINTS = {
    "double-quoted": ESCAPE_HINT,
    "quoted scalar": "A quote is not closed.",
    "'\\t'": "Indent with spaces, not tabs.",
    "block scalar": f"A value that starts with > or | opens a block of text. {_QUOTE}",
    "alias": f"A value that starts with * is a YAML alias. {_QUOTE}",
    "anchor": f"A value that starts with & is a YAML anchor. {_QUOTE}",
    " tag": f"A value that starts with ! is a YAML tag. {_QUOTE}",
    "flow": "Close each [ and {. Between them, put single quotes around a value that holds any of , : ? [ ] { }.",
    "mapping values": "Check the indentation, and put single quotes around a value that holds ': '.",
    "": "Check the indentation and the ': ' after each key. Put single quotes around a value that starts with a sign.",
}


class Budget:
    """Counts what a document expands to, so that aliases and shared objects cannot multiply without bound."""

    def __init__(self) -> None:
        self.values = self.characters = 0

    def overdrawn(self, value: Any, depth: int, values: int = 1) -> str | None:
        """Count a value, and return a message if a limit is passed."""
        self.values += values
        self.characters += len(value) if isinstance(value, str) else 0
        if depth > MAX_DEPTH:
            return f"The configuration is nested deeper than {MAX_DEPTH} levels, or holds itself."
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            return (
                f"The configuration expands to more than {MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters. "
                "Use globs for long lists of files, and fewer YAML aliases or repeats."
            )
        return None


def from_mapping(mapping: Mapping[str, Any]) -> dict[str, Any]:
    """Return a plain copy of a configuration given in Python. Arrays and trained models are passed on untouched."""
    budget = Budget()

    def copy(value: Any, location: Location) -> Any:
        if message := budget.overdrawn(value, len(location)):
            raise ConfigError(message)
        match location:
            case ("data",):
                return value
            case (key, "data") | (key, int(), "data") if key in INPUT_KEYS:
                return value
            case (*_, "alternatives", _, "up" | "down", "data"):
                return value
            case (key,) | (key, int()) if key in INPUT_KEYS and is_histogram(value):
                return {"data": value}
            case (key,) if key in INPUT_KEYS and _holds_numbers(value):
                raise ConfigError(f'{key}: Arrays go under `data`, by name, as in {{"data": {{"score": values}}}}.')
            case (*_, "weight" | "extra_weight" | "cut") if _holds_numbers(value):
                raise ConfigError(f"{location[-1]}: This takes an expression. Put the array into `data`, and name it.")
            case ("models", _) | ("models", _, "file" | "function") if is_function(value):
                return value
        if isinstance(value, Mapping):
            return {str(key): copy(item, (*location, str(key))) for key, item in value.items()}
        if isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1:
            return [copy(item, (*location, index)) for index, item in enumerate(value)]
        if isinstance(value, int) and abs(value) > sys.float_info.max:
            raise ConfigError(f"{'.'.join(map(str, location))}: The number is too large.")
        if getattr(value, "ndim", None) == 0:
            return value.item()
        return os.fspath(value) if isinstance(value, os.PathLike) else value

    return copy(mapping, ())


def _holds_numbers(value: Any) -> bool:
    dimensions = getattr(value, "ndim", 0)
    return dimensions > 1 or (dimensions == 1 and str(getattr(value, "dtype", "")).startswith(("bool", "float", "int")))


def from_file(path: Path, problems: Problems) -> Any:
    """Return what a YAML file holds, with line numbers. Mistakes that reading can get past go to ``problems``."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ConfigError(f"Cannot read the configuration {path}: {getattr(error, 'strerror', error)}.") from None
    if content.startswith(b"root\0"):
        raise ConfigError(f"{path} is a ROOT file, not a configuration. `heppr init {path}` writes one for it.")
    if len(content) > MAX_BYTES:
        raise ConfigError(f"{path} is larger than {MAX_BYTES:,} bytes. Use globs for long lists of files.")
    return _YamlReader(content, problems).read()


class _YamlReader:
    """Builds the document from the parser's events, which alone show every tag, and expands aliases by replay."""

    def __init__(self, content: bytes, problems: Problems) -> None:
        self.content, self.problems = content, problems
        self.events: list[Any] = []
        self.targets: dict[int, int] = {}
        self.budget = Budget()

    def read(self) -> Any:
        from ruamel.yaml import YAML
        from ruamel.yaml.error import YAMLError
        from ruamel.yaml.reader import ReaderError

        try:
            self._collect(YAML(typ="base", pure=True).parse(self.content))
        except ReaderError as error:
            line = self.content.count(b"\n", 0, error.position) + 1
            raise self._fatal(line, f"This is not UTF-8 text ({error.reason}). Save the file as UTF-8.") from None
        except YAMLError as error:
            raise self._syntax_error(error) from None
        except (AssertionError, ValueError, OverflowError) as error:
            # How the parser meets an unknown %YAML version, or an escape that is no character.
            raise self._fatal(1, f"This is not valid YAML: {error}.") from None
        if not self.events:
            raise self._fatal(1, "The file is empty. `heppr init FILE` writes a configuration to start from.")
        return self._build(0, 0)[0]

    def _fatal(self, line: int, message: str) -> ConfigError:
        self.problems.add_at_line(line, message)
        return self.problems.error()

    def _syntax_error(self, error: Any) -> ConfigError:
        problem = ", ".join(filter(None, [error.context, error.problem]))
        hint = next(hint for sign, hint in _SYNTAX_HINTS.items() if sign in problem)
        # An unclosed bracket or quote, or a key without a colon, is noticed only on a later line.
        opened = any(sign in (error.context or "") for sign in ("flow", "quoted", "simple key"))
        mark = error.context_mark if opened and error.context_mark else error.problem_mark
        # After a tag, the rest of a cut such as `!a || b` is read as YAML, and the error names that instead.
        if re.search(r":\s+!", mark.buffer[: mark.pointer].rpartition("\n")[2]):
            hint = _SYNTAX_HINTS[" tag"]
        elif _touches_braces(mark.buffer, (error.problem_mark or mark).pointer):
            hint = _BRACES
        elif ":\N{NO-BREAK SPACE}" in mark.buffer:
            hint = "A no-break space follows a colon, as in text copied from a web page. Type an ordinary space there."
        elif "mapping values" in problem or "simple key" in problem:
            # A key without its space is read as text, which may run on into the next line.
            lines = mark.buffer.split("\n")[: mark.line + 1]
            written = [(at, line) for at, line in enumerate(lines, 1) if line.strip()[:1] not in ("", "#")]
            for at, line in written[-2:]:
                if found := _NO_SPACE.match(line):
                    return self._fatal(at, f"A space is missing after the colon. Write '{found[1]:.60}: '.")
        return self._fatal(mark.line + 1, f"This is not valid YAML: {problem}. {hint}")

    def _collect(self, events: Any) -> None:
        anchors: dict[str, int] = {}
        as_written = Budget()
        depth = 0
        for event in events:
            kind, line = _kind(event), event.start_mark.line + 1
            if kind.startswith(("Stream", "Document")):
                continue
            if self.events and not depth:
                if kind == "Scalar" and not event.value:
                    continue
                raise self._fatal(line, "A second YAML document starts here. Remove the '---' before it.")
            if kind.endswith("Start"):
                depth += 1
            elif kind.endswith("End"):
                depth -= 1
            if not kind.endswith("End") and (message := as_written.overdrawn(None, depth)):
                raise self._fatal(line, message)
            if getattr(event, "ctag", None) is not None:
                self.problems.add_at_line(line, _SYNTAX_HINTS[" tag"])
            if kind == "Alias":
                if event.anchor not in anchors:
                    raise self._fatal(line, f"Nothing is anchored as {show(event.anchor)}. {_SYNTAX_HINTS['alias']}")
                self.targets[len(self.events)] = anchors[event.anchor]
            elif getattr(event, "anchor", None):
                anchors[event.anchor] = len(self.events)
                if event.anchor.startswith("&"):
                    self.problems.add_at_line(line, _SYNTAX_HINTS["anchor"])
            self.events.append(event)

    def _build(self, index: int, depth: int) -> tuple[Any, int]:
        """Return the value that starts at an event, and the position of the event after it."""
        event = self.events[index]
        if message := self.budget.overdrawn(getattr(event, "value", None), depth):
            raise self._fatal(self._line(index), message)
        match _kind(event):
            case "Alias":
                return self._build(self.targets[index], depth)[0], index + 1
            case "Scalar":
                is_null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
                return None if is_null else event.value, index + 1
            case "MappingStart":
                return self._build_mapping(index + 1, depth + 1)
        items = Listed()
        items.lines = {}
        index += 1
        while _kind(self.events[index]) != "SequenceEnd":
            items.lines[len(items)] = self._line(index)
            item, index = self._build(index, depth + 1)
            items.append(item)
        return items, index + 1

    def _build_mapping(self, index: int, depth: int) -> tuple[Keyed, int]:
        mapping = Keyed()
        mapping.lines = {}
        own: dict[str, int] = {}
        if name := self._bare_name(index):
            self.problems.damaged.add(name)
            self.problems.add_at_line(self._line(index), f"{show(name)} has no value. {_BRACES}")
            mapping.bare_name = name
            return mapping, index + 3
        while _kind(self.events[index]) != "MappingEnd":
            line = self._line(index)
            key, start = self._build(index, depth)
            value, index = self._build(start, depth)
            if not isinstance(key, str):
                self.problems.add_at_line(line, f"A key must be text, not {show(key)}. {_QUOTE}")
            elif key == "<<":
                self._merge(mapping, value, line)
            elif key in own:
                self.problems.add_at_line(line, f"The key {show(key)} is repeated from line {own[key]}. Keep one.")
            elif value is None and getattr(self.events[start], "value", None) == "":
                self._report_empty(key, self.events[start], line)
            else:
                mapping[key] = value
                mapping.lines[key] = own[key] = line
        return mapping, index + 1

    def _bare_name(self, index: int) -> str | None:
        """Return the name, if the mapping whose first key is at an event is nothing but ``{name}``."""
        opening, key = self.events[index - 1 : index + 1]
        if not opening.flow_style or _kind(key) != "Scalar" or not key.value.isidentifier():
            return None
        # Anything more, even a colon, would stand between the key and the brace.
        end = key.end_mark
        following = end.buffer[end.pointer : end.pointer + 20]
        return key.value if re.match(r" *\}", following) else None

    def _merge(self, mapping: Keyed, value: Any, line: int) -> None:
        sources = value if isinstance(value, list) else [value]
        for source in sources:
            if not isinstance(source, Keyed):
                raise self._fatal(line, f"'<<' merges keys with values, not {show(source)}.")
            for key in source:
                mapping.setdefault(key, source[key])
                mapping.lines.setdefault(key, source.lines[key])

    def _report_empty(self, key: str, event: Any, line: int) -> None:
        self.problems.damaged.add(key)
        if event.ctag is None:
            hint = "Give one or remove the key. A # starts a comment, so a colour needs quotes: '#ff0000'."
            if not key.isidentifier():
                hint = f"Between {{ and }} a comma ends a value, and a colon needs a space after it. {_QUOTE}"
            self.problems.add_at_line(line, f"{show(key)} has no value. {hint}")

    def _line(self, index: int) -> int:
        return self.events[index].start_mark.line + 1


def _touches_braces(text: str, position: int) -> bool:
    """Return whether a ``{name}`` starts or ends at a position."""
    return bool(re.match(r"\{\w+\}", text[position:]) or re.search(r"\{\w+\} *\Z", text[:position][-200:]))


def _kind(event: Any) -> str:
    return type(event).__name__.removesuffix("Event")
