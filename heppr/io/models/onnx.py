"""ONNX graphs whose inputs are numbers, or arrays of them, for each entry, through ONNX Runtime."""

from __future__ import annotations

from collections.abc import Mapping
from math import comb, prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import numpy as np

from heppr.columns import Array
from heppr.io.faults import needing
from heppr.io.models.onnx_nodes import Node, check_trees, read_nodes
from heppr.io.models.predictor import NamedArrays, Predictor, Unusable

_FLOATS = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}
_INTEGERS = {f"tensor({sign}int{bits})": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}
_NUMBERS: dict[str, Any] = {**_FLOATS, **_INTEGERS, "tensor(bool)": np.bool_}


def load(content: bytes, weights: Mapping[str, bytes]) -> Predictor:
    """Load a graph with the files of its weights."""
    nodes = read_nodes(content)
    for node in nodes:
        check_trees(node)
    graph = _Graph(_open_session(content, weights))
    machines = [node for node in nodes if node.operator == "SVMClassifier"]
    is_reversed = bool(machines) and _is_reversed(graph, machines[0])
    return Predictor(
        "ONNX",
        (lambda matrix: graph.predict(matrix)[:, ::-1]) if is_reversed else graph.predict,
        sum(graph.widths) if all(graph.widths) else None,
        [port.name for port in graph.inputs] if len(graph.inputs) > 1 and set(graph.widths) == {1} else (),
        output_names=graph.outputs if len(graph.outputs) > 1 else (),
        is_classifier=graph.has_label and len(graph.outputs) == 1,
        dtype=np.float32 if all(port.type == "tensor(float)" for port in graph.inputs) else np.float64,
        block=graph.batch * max(4096 // graph.batch, 1) if graph.batch else 4096,
        named_arrays=NamedArrays(graph.shapes, graph.predict_arrays),
    )


def _is_reversed(graph: _Graph, machine: Node) -> bool:
    """Whether a support vector machine gives each of two classes the other's score, as one without probabilities does.

    With more classes, it may give a score for each pair of them. That is refused.
    """
    matrix = np.random.default_rng(0).integers(0, 2, (graph.batch or 16, sum(graph.widths) or 1)).astype(np.float64)
    scores = graph.predict(matrix)
    classes: list[Any] = machine.integers("classlabels_ints") or machine.texts("classlabels_strings")
    are_probabilities = np.all(scores >= 0) and np.allclose(scores.sum(axis=1), 1, atol=1e-3)
    # A class's score is the number of pairs that it wins, and a fraction that settles ties.
    are_votes = len(classes) > 2 and np.all(scores.round().sum(axis=1) == comb(len(classes), 2))
    if are_probabilities or are_votes:
        return False
    if graph.has_label and scores.shape[1] == len(classes) == 2:
        is_second = graph.labels(matrix) == classes[1]
        margins = np.where(is_second, 1, -1) * (scores[:, 1] - scores[:, 0])
        if np.any(margins > 0) != np.any(margins < 0):
            return bool(np.any(margins < 0))
    raise Unusable(
        "It is a support vector machine whose outputs are not one score for each class. Export it with probabilities,"
        ' or with decision_function_shape="ovr".'
    )


def _open_session(content: bytes, weights: Mapping[str, bytes]) -> Any:
    with needing("onnx", "onnx onnxruntime"):
        import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # In a folder of its own, the graph finds the very weights that were hashed, also on another machine.
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        graph = f"{uuid4().hex}.onnx"
        for name, data in {**weights, graph: content}.items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_bytes(data)
        try:
            return onnxruntime.InferenceSession(Path(folder, graph), options, providers=["CPUExecutionProvider"])
        except Exception as error:
            # Its errors share no class of their own.
            cause = " ".join(str(error).replace(str(Path(folder, graph)), "the file").split())[:300].rstrip(".")
            raise Unusable(f"ONNX Runtime cannot load it: {cause}.") from error


class _Graph:
    """Deals the columns of a matrix out to a session's inputs, and joins its outputs into one matrix."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self.inputs = session.get_inputs()
        for port in self.inputs:
            if port.type not in _NUMBERS:
                raise Unusable(f"Its input {port.name!r} is a {port.type}. Only numbers are supported.")
        # A graph that states no shape is taken to want a matrix.
        self.shapes = {
            port.name: tuple(_fixed(port.shape, axis) or None for axis in range(1, len(port.shape) or 2))
            for port in self.inputs
        }
        self.widths = [prod(size or 0 for size in shape) for shape in self.shapes.values()]
        """The columns that each input takes, or 0 for any number."""
        self.batch = max((_fixed(port.shape, 0) for port in self.inputs), default=0)
        outputs = session.get_outputs()
        scores = [output.name for output in outputs if output.type in _FLOATS or output.type.startswith("seq(map(")]
        self.outputs = scores or [output.name for output in outputs]
        self.has_label = outputs[0].name not in self.outputs

    def predict(self, matrix: Array) -> Array:
        return self.predict_arrays(self._dealt(matrix))

    def predict_arrays(self, arrays: Mapping[str, Array]) -> Array:
        """Return a row of outputs for each entry, given an array for each input."""
        entries = len(next(iter(arrays.values())))
        batch, parts = self.batch or entries, []
        for start in range(0, entries, batch):
            # The last entry fills up a batch of a fixed size.
            rows = np.minimum(np.arange(start, start + batch), entries - 1) if self.batch else slice(None)
            outputs = self._session.run(self.outputs, self._typed({name: arrays[name][rows] for name in arrays}))
            parts.append(np.hstack([_as_rows(values, batch) for values in outputs]))
        return np.concatenate(parts)[:entries]

    def labels(self, matrix: Array) -> Array:
        """Return the predicted class of each entry of one batch."""
        return np.ravel(self._session.run(None, self._typed(self._dealt(matrix)))[0])

    def _dealt(self, matrix: Array) -> dict[str, Array]:
        if len(self.widths) > 1 and not all(self.widths):
            raise Unusable(
                "It has several inputs, and does not say how many columns each takes. Give 'inputs' as a mapping from"
                f" their names: {', '.join(self.shapes)}."
            )
        arrays, start = {}, 0
        for (name, shape), width in zip(self.shapes.items(), self.widths, strict=True):
            arrays[name] = matrix[:, start : start + width or None] if shape else matrix[:, start]
            start += width
        return arrays

    def _typed(self, arrays: Mapping[str, Array]) -> dict[str, Array]:
        feed = {}
        for port in self.inputs:
            values = arrays[port.name]
            with np.errstate(all="ignore"):
                feed[port.name] = np.ascontiguousarray(values, _NUMBERS[port.type])
            if port.type not in _FLOATS and not np.array_equal(feed[port.name], values):
                stray = values[feed[port.name] != values][0]
                raise Unusable(f"Its input {port.name!r} is a {port.type}, which cannot hold {stray:g}.")
        return feed


def _fixed(shape: list[int | str | None], axis: int) -> int:
    size = shape[axis] if axis < len(shape) else None
    return max(size, 0) if isinstance(size, int) else 0


def _as_rows(values: Any, entries: int) -> Array:
    if isinstance(values, list):
        # A map from class to probability for each entry, in the order of the sorted classes.
        values = np.array([list(row.values()) for row in values], np.float32)
    if entries > 1 and values.shape[:1] != (entries,):
        raise Unusable(f"For {entries} entries it gives an output of shape {values.shape}, and not a row for each.")
    return values.reshape(entries, -1)
