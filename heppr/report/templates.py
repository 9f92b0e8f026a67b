"""The templates, styles and scripts that lie beside the modules."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from markupsafe import Markup


@cache
def asset(name: str) -> Markup:
    """Return one of the files of this folder, such as ``page.css``."""
    return Markup((Path(__file__).parent / name).read_text(encoding="utf-8"))


def filled(template: str, *values: object) -> Markup:
    """Fill in the ``{}`` of some HTML. All that is not `Markup` is escaped."""
    return Markup(template).format(*values)


def for_each(template: str, rows: Iterable[Iterable[object]]) -> Markup:
    """Fill in some HTML once for each row of values."""
    return Markup().join(filled(template, *values) for values in rows)
