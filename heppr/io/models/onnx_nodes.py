"""What ONNX Runtime does not tell of a graph: its nodes, and whether its trees are sound."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any

from heppr.io.models.predictor import Damaged

# The numbers of the fields in onnx.proto.
_MODEL_GRAPH, _GRAPH_NODE, _NODE_OPERATOR, _NODE_ATTRIBUTE = 7, 1, 4, 5
_ATTRIBUTE_NAME, _ATTRIBUTE_GRAPH, _ATTRIBUTE_INTEGERS, _ATTRIBUTE_TEXTS = 1, 6, 8, 9
# Protobuf's types of fields.
_INTEGER, _WITH_LENGTH, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}


@dataclass(frozen=True)
class Node:
    """An operator with its attributes, which are decoded when they are asked for."""

    operator: str
    attributes: dict[str, memoryview]

    def integers(self, name: str) -> list[int]:
        """Return an attribute's list of integers, which is empty if the node lacks it."""
        numbers = []
        for value in _fields(self.attributes.get(name, memoryview(b"")), _ATTRIBUTE_INTEGERS):
            if isinstance(value, int):
                numbers.append(value)
                continue
            position = 0
            while position < len(value):
                number, position = _integer(value, position)
                numbers.append(number)
        return numbers

    def texts(self, name: str) -> list[str]:
        """Return an attribute's list of texts, which is empty if the node lacks it."""
        return [str(text, "utf-8") for text in _fields(self.attributes.get(name, memoryview(b"")), _ATTRIBUTE_TEXTS)]


def read_nodes(content: bytes) -> list[Node]:
    """List the nodes of a model's graph, and of the graphs inside it."""
    graphs, nodes = list(_fields(memoryview(content), _MODEL_GRAPH)), []
    for graph in graphs:
        for node in _fields(graph, _GRAPH_NODE):
            attributes = {_text(attribute, _ATTRIBUTE_NAME): attribute for attribute in _fields(node, _NODE_ATTRIBUTE)}
            nodes.append(Node(_text(node, _NODE_OPERATOR), attributes))
            for name in attributes.keys() & {"body", "then_branch", "else_branch"}:
                graphs += _fields(attributes[name], _ATTRIBUTE_GRAPH)
    return nodes


def check_trees(node: Node) -> None:
    """Refuse trees on which ONNX Runtime would never end, or would read outside its arrays."""
    if not node.operator.startswith("TreeEnsemble"):
        return
    if any(index < 0 for name in ("nodes_featureids", "class_ids", "target_ids") for index in node.integers(name)):
        raise Damaged("a tree uses an input or an output with a negative number")
    parents: TopologicalSorter[object] = TopologicalSorter()
    for side in ("true", "false"):
        children = node.integers(f"nodes_{side}nodeids")
        if node.operator == "TreeEnsemble":
            for parent, (child, is_leaf) in enumerate(zip(children, node.integers(f"nodes_{side}leafs"), strict=True)):
                if not is_leaf:
                    parents.add(child, parent)
        else:
            columns = node.integers("nodes_treeids"), node.integers("nodes_nodeids"), node.texts("nodes_modes")
            for tree, parent, mode, child in zip(*columns, children, strict=True):
                if mode != "LEAF":
                    parents.add((tree, child), (tree, parent))
    try:
        parents.prepare()
    except CycleError:
        raise Damaged("a tree has a cycle") from None


def _text(message: memoryview, wanted: int) -> str:
    return str(next(_fields(message, wanted), b""), "utf-8")


def _fields(message: memoryview, wanted: int) -> Iterator[Any]:
    """Yield each value of one field of a protobuf message, as an integer or as its bytes."""
    position = 0
    while position < len(message):
        key, position = _integer(message, position)
        number, kind = divmod(key, 8)
        value: Any
        if kind == _INTEGER:
            value, position = _integer(message, position)
        else:
            size, position = (
                _integer(message, position) if kind == _WITH_LENGTH else (_FIXED_SIZES.get(kind, -1), position)
            )
            if not 0 <= size <= len(message) - position:
                raise Damaged("it is cut off, or is not valid ONNX")
            value, position = message[position : position + size], position + size
        if number == wanted:
            yield value


def _integer(message: memoryview, position: int) -> tuple[int, int]:
    """Read an integer of seven bits to a byte, and return it with the position after it."""
    number = 0
    for length, byte in enumerate(message[position : position + 10]):
        number |= (byte & 0x7F) << (7 * length)
        if byte < 0x80:
            return (number if number < 2**63 else number - 2**64), position + length + 1
    raise Damaged("it is cut off, or is not valid ONNX")
