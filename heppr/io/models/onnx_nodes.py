"""What ONNX Runtime does not tell of a graph: its nodes, its files of weights, and whether its trees are sound."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from pathlib import PureWindowsPath
from typing import Any

from heppr.io.faults import needing
from heppr.io.models.predictor import Damaged, Unusable


@dataclass(frozen=True)
class Node:
    """An operator with its attributes by name."""

    operator: str
    attributes: dict[str, Any]

    def integers(self, name: str) -> list[int]:
        """Return an attribute's list of integers, which is empty if the node lacks it."""
        return list(self.attributes[name].ints) if name in self.attributes else []

    def texts(self, name: str) -> list[str]:
        """Return an attribute's list of texts, which is empty if the node lacks it."""
        return [text.decode() for text in self.attributes[name].strings] if name in self.attributes else []


def read_nodes(content: bytes) -> list[Node]:
    """List the nodes of a model's graph, of the graphs inside it and of its functions."""
    return [
        Node(node.op_type, {attribute.name: attribute for attribute in node.attribute})
        for node in _parts(_parse(content), "NodeProto")
    ]


def weight_files(content: bytes) -> list[str]:
    """List the files beside the model that hold its weights."""
    tensors = _parts(_parse(content), "TensorProto")
    names = sorted({entry.value for tensor in tensors for entry in tensor.external_data if entry.key == "location"})
    for name in names:
        if (path := PureWindowsPath(name)).anchor or ".." in path.parts:
            raise Unusable(f"It takes weights from {name!r}, which is outside its own folder.")
    return names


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


def _parse(content: bytes) -> Any:
    with needing("onnx", "onnx onnxruntime"):
        import onnx
        from google.protobuf.message import DecodeError

    try:
        return onnx.load_model_from_string(content)
    except DecodeError:
        raise Damaged("it is cut off, or is not valid ONNX") from None


def _parts(message: Any, kind: str) -> Iterator[Any]:
    """Yield the protobuf messages of one kind, however deep they lie in another."""
    if message.DESCRIPTOR.name == kind:
        yield message
    for field, value in message.ListFields():
        if field.message_type:
            for part in value if isinstance(value, Sequence) else [value]:
                yield from _parts(part, kind)
