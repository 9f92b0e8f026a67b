"""Writing commented YAML, with names quoted for both YAML and expressions."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from io import StringIO
from typing import Any

from ruamel.yaml import YAML

from heppr.expressions import Expression

# As an expression or a tree it names nothing, so a run with a blank left stops at once.
BLANK = "FILL_IN"
_MOST_LISTED = 8


@dataclass
class Draft:
    """A configuration's lines, and a sentence that says what the file was taken for."""

    title: str
    lines: list[str] = field(default_factory=list)

    def add(self, key: str, value: Any, note: str = "") -> None:
        """Add a key, with a comment beside it."""
        self.lines.append(f"{key}: {_inline(value)}{_comment(note)}")

    def add_list(self, key: str, items: Iterable[Any], note: str = "") -> None:
        """Add a key with one item on each line."""
        self.lines += ["", f"{key}:{_comment(note)}"]
        for item in items:
            self.add_item(item)

    def add_item(self, item: Any, note: str = "") -> None:
        """Add an item to the last list."""
        self.lines.append(f"  - {_inline(item)}{_comment(note)}")

    def after(self, key: str, value: Any, note: str = "") -> "Draft":
        """Return the draft with one more key at its top."""
        head = Draft(self.title)
        head.add(key, value, note)
        return replace(self, lines=head.lines + self.lines)

    def remark(self, note: str) -> None:
        """Add a comment below a list's items."""
        self.lines.append(f"  {_comment(note).lstrip()}")

    def offer(self, key: str, value: Any, note: str) -> None:
        """Add a key that is commented out."""
        self.add(f"# {key}", value, note)


def column(name: str) -> str:
    """Return the expression that reads a column.

    Examples
    --------
    >>> column("Jet.BTag"), column("score (v2)")
    ('Jet.BTag', '`score (v2)`')
    """
    return str(Expression("name", label=name))


def equals(expression: str, value: str | float) -> str:
    """Return the cut that selects one value of a label."""
    return f"{expression} == {Expression('text', label=value) if isinstance(value, str) else int(value)}"


def listed(names: Iterable[str]) -> str:
    """Return the first few names, for a comment."""
    every = list(names)
    return ", ".join(every[:_MOST_LISTED]) + ", ..." * (len(every) > _MOST_LISTED)


def title(text: object) -> str:
    """Return a name that figures show as it is, since a pair of dollar signs would start maths."""
    return " ".join(str(text).replace("`", "").replace("$", " ").split()) or "unnamed"


def variable(expression: str, name: str | None = None, **keys: str) -> str | dict[str, str]:
    """Return a discriminant or a prediction in its shortest form."""
    name = title(name or expression)
    if name != expression:
        return {"name": name, "expression": expression} | keys
    return {"name": name} | keys if keys else name


def _inline(value: Any) -> str:
    yaml, text = YAML(typ="safe", pure=True), StringIO()
    yaml.default_flow_style, yaml.width, yaml.representer.sort_base_mapping_type_on_output = True, sys.maxsize, False
    # Under a key, a scalar gets no mark for the document's end, and a mapping of one item keeps its braces.
    yaml.dump({"key": value}, text)
    return text.getvalue().strip().removeprefix("{key: ").removesuffix("}")


def _comment(note: str) -> str:
    return f"    # {' '.join(note.split())}" if note else ""
