"""TMVA's weights files of boosted decision trees, with the outputs of ``TMVA::Reader``."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

import numpy as np

from heppr.columns import Array, Floats
from heppr.io.models.forest import Forest
from heppr.io.models.predictor import Damaged, Predictor, Unusable
from heppr.io.models.responses import softmax
from heppr.io.models.tmva_transforms import TRANSFORMS, read_transform
from heppr.io.models.trees import LEAF, Tree, checked_tree

_BOOST_TYPES = ("AdaBoost", "RealAdaBoost", "AdaCost", "Bagging", "AdaBoostR2", "Grad")
_DEFAULTS = {"BoostType": "AdaBoost", "UseYesNoLeaf": "True"}
_SCORE_OF_NAN = -999
"""What the Reader gives for a classifier if any input is NaN. Its other outputs let NaN fail each cut."""
_MEND = "Store its score in the tree with TMVA::Reader, or train"


class _WithoutEntities(TreeBuilder):
    def doctype(self, *_: object) -> NoReturn:
        raise Unusable("It has a DOCTYPE, which TMVA never writes and which could pull in other content.")


def load(content: bytes) -> Predictor:
    """Load a ``weights.xml``."""
    setup = _parse(content)
    written = {option.get("name", ""): (option.text or "").strip() for option in setup.iterfind("Options/Option")}
    options = _DEFAULTS | written
    facts = {info.get("name"): info.attrib["value"] for info in setup.iter("Info")}
    analysis, boost = facts.get("AnalysisType", "Classification"), options["BoostType"]
    _check_supported(setup, analysis, boost)
    variables = setup.findall("Variables/Variable")
    expressions = [variable.attrib["Expression"] for variable in variables]
    classes = [one.attrib["Name"] for one in setup.iterfind("Classes/Class")] if analysis == "Multiclass" else []
    transforms = [read_transform(transform, expressions) for transform in _transforms(setup)]
    forest, respond = _forest(setup, options, analysis, input_count=len(variables), class_count=len(classes))
    preselections = _preselections(setup, len(variables)) if options.get("DoPreselection") == "True" else []

    def predict(matrix: Array) -> Array:
        transformed = matrix
        for transform in transforms:
            transformed = transform(transformed)
        scores = respond(forest.sums(transformed))
        if analysis == "Classification":
            for column, compare, cut, score in preselections:
                scores[compare(transformed[:, column], cut)] = score
            scores[np.isnan(matrix).any(axis=1)] = _SCORE_OF_NAN
        return scores

    return forest.predictor(
        f"TMVA BDT, {analysis.lower()}, {boost}, {len(forest.trees)} trees",
        predict,
        input_names=expressions,
        input_labels=[variable.attrib["Internal"] for variable in variables],
        output_names=classes,
        output_count=len(classes) or 1,
    )


def _parse(content: bytes) -> Element:
    """Like TMVA, and unlike standard XML, allow a declaration that is not at the start, and text in any encoding."""
    try:
        text = content.decode()
    except UnicodeDecodeError:
        text = content.decode("latin-1")
    parser = XMLParser(target=_WithoutEntities())
    parser.feed(re.sub(r"<\?xml\s[^>]*>", "", text, count=1))
    return parser.close()


def _transforms(setup: Element) -> list[Element]:
    return [transform for transform in setup.iterfind("Transformations/Transform") if transform.get("Name") != "Id"]


def _check_supported(setup: Element, analysis: str, boost: str) -> None:
    method = setup.attrib["Method"].partition("::")[0]
    if method == "CrossValidation":
        raise Unusable(
            "It is the wrapper of a TMVA cross-validation, and holds no trees. Those are in the files beside it that"
            " end in _fold1.weights.xml, _fold2.weights.xml and so on. Give each as a model, and choose between them"
            " with the training's SplitExpr, as in where(event % 2 == 0, fold1, fold2)."
        )
    if method != "BDT":
        raise Unusable(f"TMVA's method {method} is not supported, only BDT. {_MEND} a BDT.")
    if analysis not in ("Classification", "Multiclass", "Regression"):
        raise Damaged(f"TMVA has no analysis type {analysis!r}")
    for transform in _transforms(setup):
        name = transform.get("Name")
        if name not in TRANSFORMS:
            raise Unusable(f"TMVA's transformation {name} is not supported. {_MEND} with VarTransform=N, D, P or none.")
        if analysis == "Regression" or any(
            one.get("Type", "Variable") != "Variable" for one in transform.iter("Input")
        ):
            raise Unusable(
                f"TMVA's transformation {name} is not supported for a regression or for spectators. {_MEND} without it."
            )
    if boost not in _BOOST_TYPES:
        raise Unusable(f"TMVA's BoostType {boost} is not supported. {_MEND} with AdaBoost or Grad.")
    if any(node.get("NCoef", "0") != "0" for node in setup.iter("Node")):
        raise Unusable(f"TMVA's option UseFisherCuts is not supported. {_MEND} without it.")
    if setup.find("Weights/BinaryTree") is None:
        raise Unusable("It holds no trees.")


def _forest(
    setup: Element, options: dict[str, str], analysis: str, *, input_count: int, class_count: int
) -> tuple[Forest, Callable[[Array], Array]]:
    """Return the forest, and the function that turns its sums into the Reader's outputs."""
    stored, boost = setup.findall("Weights")[0], options["BoostType"]
    roots = [tree[0] for tree in stored.iterfind("BinaryTree")]
    weights = np.array([float(tree.attrib["boostWeight"]) for tree in stored.iterfind("BinaryTree")])
    if int(stored.get("NTrees", len(roots))) != len(roots) or not np.isfinite(weights).all():
        raise Damaged("it does not have the number of trees that it claims, each with a finite weight")
    if stored.get("TreeType", stored.get("AnalysisType")) == "1":
        leaf = "res"
    else:
        votes = analysis == "Classification" and boost != "Grad" and options["UseYesNoLeaf"] == "True"
        leaf = "nType" if votes else "purity"

    def forest(output_count: int = 1, *, weighted: bool = False) -> Forest:
        """The trees take turns at the outputs."""
        trees = [
            _tree(root, leaf, weights[index] if weighted else 1.0, index % output_count, input_count)
            for index, root in enumerate(roots)
        ]
        return Forest(trees, input_count=input_count, output_count=output_count)

    # Added one by one like the trees, so that an entry with all the votes gets exactly 1.
    total = np.cumsum(weights)[-1]
    norm = total if total > np.finfo(float).eps else np.inf
    if analysis == "Multiclass":
        return forest(class_count), lambda sums: softmax(sums).astype(np.float32)
    if analysis == "Classification":
        return (forest(), np.tanh) if boost == "Grad" else (forest(weighted=True), lambda sums: sums / norm)
    if boost == "AdaBoostR2":
        return forest(len(roots)), lambda responses: _around_median(responses, weights)
    if boost == "Grad":
        return forest(), lambda sums: (sums + weights[0]).astype(np.float32)
    return forest(weighted=True), lambda sums: (sums / norm).astype(np.float32)


def _tree(root: Element, leaf: str, weight: float, output: int, input_count: int) -> Tree:
    nodes, left = [root], []
    for node in nodes:
        if int(node.attrib["nType"]) != 0:
            left.append(LEAF)
            continue
        children = {child.get("pos"): child for child in node}
        if children.keys() != {"l", "r"}:
            raise Damaged("a node lacks a branch")
        left.append(len(nodes))
        # With cType 0, the values above the cut go to the left.
        nodes += [children[side] for side in ("lr" if int(node.attrib["cType"]) else "rl")]
    values = [_leaf_value(node, leaf) if child == LEAF else 0 for node, child in zip(nodes, left, strict=True)]
    return checked_tree(
        left=left,
        right=np.add(left, 1),
        inputs=[int(node.attrib["IVar"]) for node in nodes],
        cuts=np.array([node.attrib["Cut"] for node in nodes], np.float32),
        missing_goes_right=np.zeros(len(nodes), bool),
        values=np.array(values, np.float32).astype(np.float64) * weight,
        output=output,
        input_count=input_count,
    )


def _leaf_value(node: Element, name: str) -> float:
    if name == "purity" and name not in node.attrib:
        # Early versions of TMVA 4 stored the sums of weights instead.
        signal, background = np.float32(node.attrib["nS"]), np.float32(node.attrib["nB"])
        return float(signal / (signal + background))
    return float(node.attrib[name])


def _preselections(setup: Element, input_count: int) -> list[tuple[int, np.ufunc, np.float64, int]]:
    """Return the cuts beyond which the trees are overruled: input, comparison, cut and score. The last one wins."""
    stored = setup.findall("Weights")[0].attrib
    return [
        (column, compare, np.float64(stored[f"Preselection{side}{kind}Var{column}Value"]), score)
        for column in range(input_count)
        for side, compare in (("Low", np.less), ("High", np.greater))
        for kind, score in (("Bkg", -1), ("Sig", 1))
        if int(stored[f"Preselection{side}{kind}Var{column}"])
    ]


def _around_median(responses: Array, weights: Floats) -> Array:
    """AdaBoostR2: the mean of the third of the trees' responses that lies around their weighted median."""
    order = np.argsort(responses, axis=1, kind="stable")
    median = 1 + (np.cumsum(weights[order], axis=1) <= weights.sum() / 2).sum(axis=1, keepdims=True)
    reach, ranks = len(weights) // 6, np.arange(len(weights))
    inside = (ranks >= median - reach - 1) & (ranks < median + reach)
    return np.take_along_axis(responses, order, axis=1).mean(axis=1, where=inside).astype(np.float32)
