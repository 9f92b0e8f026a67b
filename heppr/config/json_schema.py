"""The JSON Schema of a configuration, for editors."""

from collections.abc import Iterator
from typing import Any

from heppr.config.model import Config

_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_PLACEHOLDER = {"type": "string", "pattern": r"\{\w+\}"}


def schema() -> dict[str, Any]:
    """Return the JSON Schema of a configuration, with its short forms, for editors."""
    document = Config.model_json_schema()
    for node in list(_nodes(document)):
        # pydantic leaves bounds under its own names when they follow a validator.
        node.update({standard: node.pop(own) for own, standard in _BOUNDS.items() if own in node})
    _allow_placeholders(document["$defs"])
    return {"$schema": "https://json-schema.org/draft/2020-12/schema"} | document | {"title": "heppr configuration"}


def _nodes(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        yield from _nodes(list(node.values()))
    elif isinstance(node, list):
        for child in node:
            yield from _nodes(child)


def _allow_placeholders(models: dict[str, Any]) -> None:
    """Let a text with ``{name}`` stand for a number, a switch, an option or a list wherever ``each`` can reach."""
    reached = [name for name, model in models.items() if "each" in model["properties"]]
    for name in reached:
        for node in list(_nodes([value for key, value in models[name]["properties"].items() if key != "each"])):
            if "$ref" in node and (nested := node["$ref"].rpartition("/")[2]) not in reached:
                reached.append(nested)
            if node.get("type") in ("number", "integer", "boolean", "array") or "enum" in node:
                strict = {key: node.pop(key) for key in list(node) if key not in ("title", "description", "default")}
                node["anyOf"] = [strict, _PLACEHOLDER]
