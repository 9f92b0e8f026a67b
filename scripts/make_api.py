"""Write docs/api.md from the docstrings of the public names."""

import inspect
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from functools import cached_property  # noqa: TID251
from pathlib import Path
from types import ModuleType
from typing import Any

import heppr

PAGE = Path(__file__).parents[1] / "docs" / "api.md"

HEAD = """\
<!-- Written by scripts/make_api.py from the docstrings. -->

# Public names

A program may rely on the names on this page, and on the attributes of results that the other pages show. Everything
else in the package can change in any release. `help()` gives each one's whole docstring.
"""

# What only the package's own modules call.
INTERNAL = frozenset({
    "at_target", "background_variance", "best_cut_for", "categories_for", "cut", "cuts", "detached",
    "everything", "follow_all", "guarded_for", "limited_by_unseen", "max_significance_improvement_for", "merit_band",
    "misordered", "mixed", "place", "points_at", "precision_areas", "row", "short_threshold", "source", "symmetric",
})  # fmt: skip


def is_public(name: str) -> bool:
    """Return whether users may rely on a class's member."""
    return not name.startswith("_") and name not in INTERNAL


def signature(function: Any) -> str:
    """Return its parameters, without annotations."""
    kept = [
        each.replace(annotation=inspect.Parameter.empty)
        for each in inspect.signature(function).parameters.values()
        if each.name not in ("self", "cls")
    ]
    return str(inspect.Signature(kept))


def entry(name: str, value: Any) -> str:
    """Return a list item with the first paragraph of a docstring."""
    summary = " ".join((inspect.getdoc(value) or "").partition("\n\n")[0].split()).replace("``", "`")
    return f"- `{name}{signature(value) if inspect.isroutine(value) and callable(value) else ''}`: {summary}"


def members(kind: type) -> Iterator[str]:
    """Yield a class's fields, properties and methods."""
    names = [each.name for each in fields(kind)] if is_dataclass(kind) else getattr(kind, "_fields", ())
    if public := [f"`{name}`" for name in names if is_public(name)]:
        yield f"- Fields: {', '.join(public)}."
    for name, value in vars(kind).items():
        if is_public(name) and isinstance(value, property | cached_property | classmethod | type(entry)):
            yield entry(name, getattr(kind, name))


def section(module: ModuleType) -> Iterator[str]:
    """Yield the lines for a module's functions, and then for each of its classes."""
    values = {name: getattr(module, name) for name in module.__all__}
    classes = {name: each for name, each in values.items() if inspect.isclass(each) and list(members(each))}
    yield from ("", f"## {module.__name__}", "")
    for name, value in values.items():
        if name not in classes:
            yield f"- `{name}`" if isinstance(value, str | ModuleType) else entry(name, value)
    for name, kind in classes.items():
        yield from ("", f"### {module.__name__}.{name}", "", entry(name, kind).partition("`: ")[2], "", *members(kind))


def page() -> str:
    """Return the whole page."""
    return HEAD + "\n".join(line for module in (heppr, heppr.plot, heppr.ml) for line in section(module)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
