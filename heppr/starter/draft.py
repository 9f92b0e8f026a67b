"""Writing commented YAML, with names quoted for both YAML and expressions."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from io import StringIO
from typing import Any

from ruamel.yaml import YAML

from heppr.expressions import Expression

# As an expression or a tree it names nothing, so a run with a blank left stops at once.
BLANK = "FILL_IN"
_MOST_LISTED = 8


@dataclass
class YamlKey:
    """A key with a value on its line, or with items below it that each have a comment.

    Attributes
    ----------
    is_makeshift
        Whether the items are only a fallback, which a trained model's outputs replace.
    """

    name: str
    value: Any = None
    note: str = ""
    items: list[tuple[Any, str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    is_mapping: bool = False
    is_makeshift: bool = False

    def lines(self) -> Iterator[str]:
        """Give its YAML."""
        if self.value is None:
            yield from ("", f"{self.name}:{_comment(self.note)}")
        else:
            yield f"{self.name}: {_inline(self.value)}{_comment(self.note)}"
        for item, note in self.items:
            yield (f"  {_inline(item)[1:-1]}" if self.is_mapping else f"  - {_inline(item)}") + _comment(note)
        yield from (f"  {_comment(remark).lstrip()}" for remark in self.remarks)


@dataclass
class Draft:
    """A configuration's keys, and a sentence that says what the file was taken for."""

    title: str
    keys: list[YamlKey] = field(default_factory=list)

    def add(self, key: str, value: Any, note: str = "") -> None:
        """Add a key, with a comment beside it."""
        self.keys.append(YamlKey(key, value, note))

    def add_list(self, key: str, items: Iterable[Any], note: str = "", *, is_makeshift: bool = False) -> None:
        """Add a key with one item on each line."""
        self.keys.append(YamlKey(key, None, note, [(item, "") for item in items], is_makeshift=is_makeshift))

    def add_item(self, item: Any, note: str = "") -> None:
        """Add an item to the last list."""
        self.keys[-1].items.append((item, note))

    def remark(self, note: str) -> None:
        """Add a comment below a list's items."""
        self.keys[-1].remarks.append(note)

    def offer(self, key: str, value: Any, note: str) -> None:
        """Add a key that is commented out."""
        self.add(f"# {key}", value, note)

    def with_first_key(self, key: str, value: Any, note: str = "") -> "Draft":
        """Return the draft with one more key at its top."""
        return Draft(self.title, [YamlKey(key, value, note), *self.keys])

    def find(self, name: str) -> YamlKey | None:
        """Return a key, if the draft has it."""
        return next((key for key in self.keys if key.name == name), None)

    def text(self) -> str:
        """Return the YAML."""
        return "\n".join(line for key in self.keys for line in key.lines()).strip("\n")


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
    shown = ", ".join(every[:_MOST_LISTED])
    return f"{shown}, ..." if len(every) > _MOST_LISTED else shown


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
    yaml.default_flow_style = True
    yaml.width = sys.maxsize
    yaml.representer.sort_base_mapping_type_on_output = False
    # Under a key, a scalar gets no mark for the document's end, and a mapping of one item keeps its braces.
    yaml.dump({"key": value}, text)
    return text.getvalue().strip().removeprefix("{key: ").removesuffix("}")


def _comment(note: str) -> str:
    return f"    # {' '.join(note.split())}" if note else ""
