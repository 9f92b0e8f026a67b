"""What TMVA's option ``VarTransform`` does to the inputs, rounded as in ``TMVA::Reader``."""

from __future__ import annotations

from collections.abc import Callable
from xml.etree.ElementTree import Element

import numpy as np

from heppr.columns import Array
from heppr.io.models.predictor import Damaged

Step = Callable[[Array], Array]


def read_transform(transform: Element, expressions: list[str]) -> Step:
    """Return a function from a float32 matrix of all inputs to the transformed one."""
    sources, targets = (_selected(transform, side, expressions) for side in ("Input", "Output"))
    if len(sources) != len(targets):
        raise Damaged("a transformation has different numbers of inputs and outputs")
    step = TRANSFORMS[transform.attrib["Name"]](transform, len(sources))

    def apply(matrix: Array) -> Array:
        result = matrix.copy(order="F")
        with np.errstate(all="ignore"):
            result[:, targets] = step(matrix[:, sources])
        return result

    return apply


def _selected(transform: Element, side: str, expressions: list[str]) -> list[int]:
    """Old files have no selection, and transform all inputs."""
    chosen = transform.findall(f"Selection/{side}/{side}")
    if not chosen:
        return list(range(len(expressions)))
    return [expressions.index(variable.attrib["Expression"]) for variable in chosen]


# Each transformation is stored for each class, and last for all classes together. The Reader uses that last one.
def _last_numbers(transform: Element, tag: str, shape: tuple[int, ...]) -> Array:
    return np.array((transform.findall(tag)[-1].text or "").split(), np.float64).reshape(shape)


def _normalise(transform: Element, size: int) -> Step:
    ranges = transform.findall("Class")[-1].findall("Ranges/Range")
    low, high = (np.array([one.attrib[end] for one in ranges], np.float32).reshape(size) for end in ("Min", "Max"))
    return lambda matrix: (matrix - low) * (1 / (high - low)) * 2 - 1


def _decorrelate(transform: Element, size: int) -> Step:
    rotation = _last_numbers(transform, "Matrix", (size, size))
    return lambda matrix: matrix @ rotation.T


def _principal_components(transform: Element, size: int) -> Step:
    means = _last_numbers(transform, "Statistics", (size,))
    vectors = _last_numbers(transform, "Eigenvectors", (size, size))
    return lambda matrix: (matrix - means) @ vectors


TRANSFORMS: dict[str, Callable[[Element, int], Step]] = {
    "Normalize": _normalise,
    "Decorrelation": _decorrelate,
    "PCA": _principal_components,
}
