"""The value of a `cut` key: one expression, a list of them, or names with expressions."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import PlainSerializer, TypeAdapter, ValidationError, WithJsonSchema, WrapValidator

from heppr.config.fields import Expression, Text, show


class NamedCut(str):
    """The text of a cut that was given a name. It equals the bare text, so a name changes no selection."""

    name: str


def name_of_cut(cut: str) -> str:
    """Return a cut's name, which by default is its text on one line."""
    return cut.name if isinstance(cut, NamedCut) else " ".join(cut.split())


def _validated(value: Any, validate_texts: Callable[[Any], tuple[str, ...]]) -> tuple[str, ...]:
    pairs: list[tuple[str | None, Any]] = []
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, Mapping):
            pairs += [(_checked_name(name, text), text) for name, text in item.items()]
        else:
            pairs.append((None, item))
    texts = validate_texts([text for _, text in pairs])
    return tuple(_named(text, name) if name else text for (name, _), text in zip(pairs, texts, strict=True))


def _checked_name(name: Any, text: Any) -> str:
    if text is None:
        raise ValueError(f"{show(name)} has no expression. Write a named cut as in {{two jets: nJet >= 2}}.")
    try:
        return TypeAdapter[str](Text).validate_python(name)
    except ValidationError:
        raise ValueError(f"{show(name)} cannot name a cut. Give one line of text.") from None


def _named(text: str, name: str) -> NamedCut:
    cut = NamedCut(text)
    cut.name = name
    return cut


def _written(cuts: tuple[str, ...]) -> list[Any]:
    return [{cut.name: str(cut)} if isinstance(cut, NamedCut) else cut for cut in cuts]


_TEXT = {"type": ["string", "number", "boolean"], "format": "expression"}
_ITEM = [_TEXT, {"type": "object", "additionalProperties": _TEXT}]

Cuts = Annotated[
    tuple[Expression, ...],
    WrapValidator(_validated),
    PlainSerializer(_written),
    WithJsonSchema({"anyOf": [*_ITEM, {"type": "array", "items": {"anyOf": _ITEM}}]}),
]
