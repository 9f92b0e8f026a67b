"""Frozen results as strict JSON, which follows from their fields.

A field with ``repr=False`` is left out, as is one marked `IF_ANY` that is None or empty. The items of one marked
`INLINE` take its place. A result with another shape in JSON has a method ``as_json``. Whatever is undefined or
unbounded becomes null.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import cache
from itertools import chain
from typing import Any
from uuid import uuid4

import numpy as np
from pydantic_core import to_json

from heppr.metrics.intervals import Band

INLINE = {"inline": True}
IF_ANY = {"if any": True}


class OneLine:
    """Finished text, which is written on one line. It takes a fraction of the memory of its data."""

    def __init__(self, text: bytes) -> None:
        self.text = text


def lines_of(shape: Any, rows: Iterable[Sequence[float | str]]) -> list[OneLine]:
    """Write plain data once for each row, whose numbers or single words take the places of each ``...`` in turn.

    Examples
    --------
    >>> [line.text for line in lines_of({"5%": ..., "more": [...]}, [(1.5, "real"), (float("nan"), 2)])]
    [b'{"5%":1.5,"more":["real"]}', b'{"5%":null,"more":[2]}']
    """
    mark = uuid4().hex
    marked = to_json(shape, inf_nan_mode="null", fallback=lambda _: mark)
    template = marked.replace(b"%", b"%%").replace(f'"{mark}"'.encode(), b"%s")
    return [OneLine(template % tuple(to_json(row, inf_nan_mode="null")[1:-1].split(b","))) for row in rows]


def as_json(results: Any) -> bytes:
    """Return the text of any results."""
    return b"".join(json_pieces(results))


def json_pieces(results: Any) -> Iterator[bytes]:
    """Return that text in pieces, so that a large one need not be in memory twice."""
    # The writer cannot take finished text, so it writes a mark that no user's text holds in the place of each line.
    mark, lines = uuid4().hex, []

    def unknown(value: Any) -> Any:
        if isinstance(value, OneLine):
            lines.append(value.text)
            return mark
        return value.tolist()

    around = to_json(plain(results), indent=1, inf_nan_mode="null", fallback=unknown).split(f'"{mark}"'.encode())
    return chain.from_iterable(zip(around, [*lines, b"\n"], strict=True))


def plain(value: Any) -> Any:
    """Return results as dicts, lists, numbers and text."""
    return _converter(type(value))(value)  # type: ignore[arg-type]


@cache
def _converter(kind: type) -> Callable[[Any], Any]:
    if hasattr(kind, "as_json"):
        return kind.as_json
    if issubclass(kind, Band):
        return lambda band: [
            {"value": value, "low": low, "high": high}
            for value, low, high in zip(band.value.tolist(), band.low.tolist(), band.high.tolist(), strict=True)
        ]
    if is_dataclass(kind):
        return _of_dataclass(kind)
    if issubclass(kind, np.ndarray | np.generic):
        return kind.tolist
    if issubclass(kind, Mapping):
        return lambda mapping: {key: plain(item) for key, item in mapping.items()}
    return (lambda items: list(map(plain, items))) if issubclass(kind, list | tuple) else lambda value: value


def _of_dataclass(kind: type) -> Callable[[Any], Any]:
    shown = [item for item in fields(kind) if item.repr]
    if len(shown) == len(fields(kind)) and all(
        item.type in (float, int, bool, "float", "int", "bool") for item in shown
    ):
        # These are most of a large result, and need no closer look.
        return vars

    def convert(result: Any) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for item in shown:
            value = plain(getattr(result, item.name))
            if item.metadata == INLINE:
                found |= value or {}
            elif value or item.metadata != IF_ANY:
                found[item.name] = value
        return found

    return convert
