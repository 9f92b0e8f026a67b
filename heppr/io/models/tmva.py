"""TMVA's weights files of boosted decision trees, with the outputs of ``TMVA::Reader``."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder, XMLParser

import numpy as np

from heppr.columns import Array, Floats
from heppr.io.models.predictor import Predictor, Unusable
from heppr.io.models.tmva_forest import as_booster

_BOOST_TYPES = ("AdaBoost", "RealAdaBoost", "AdaCost", "Bagging", "AdaBoostR2", "Grad")
_SCORE_OF_NAN = -999
"""What the Reader gives for a classifier if any input is NaN. Its other outputs let NaN fail each cut."""
_MEND = "Store its score in the tree with TMVA::Reader, or train"


class _WithoutEntities(TreeBuilder):
    def doctype(self, *_: object) -> NoReturn:
        raise Unusable("It has a DOCTYPE, which TMVA never writes and which could pull in other content.")


def load(content: bytes) -> Predictor:
    """Load a ``weights.xml``."""
    parser = XMLParser(target=_WithoutEntities())
    parser.feed(content)
    setup: Element = parser.close()
    options = {option.get("name", ""): (option.text or "").strip() for option in setup.iterfind("Options/Option")}
    _check_supported(setup, options)
    analysis = next(info.attrib["value"] for info in setup.iter("Info") if info.get("name") == "AnalysisType")
    variables = setup.findall("Variables/Variable")
    classes = [each.attrib["Name"] for each in setup.iterfind("Classes/Class")] if analysis == "Multiclass" else []
    return Predictor(
        f"TMVA BDT, {analysis.lower()}, {options['BoostType']}, {len(setup.findall('Weights/BinaryTree'))} trees",
        _response(setup, options, analysis, inputs=len(variables), classes=len(classes)),
        len(variables),
        [variable.attrib["Expression"] for variable in variables],
        [variable.attrib["Internal"] for variable in variables],
        classes,
        dtype=np.float32,
    )


def _check_supported(setup: Element, options: dict[str, str]) -> None:
    method = setup.get("Method", "").partition("::")[0]
    if method != "BDT":
        raise Unusable(f"TMVA's method {method} is not supported, only BDT. {_MEND} a BDT.")
    for transform in setup.iterfind("Transformations/Transform"):
        if (name := transform.get("Name")) != "Id":
            raise Unusable(f"TMVA's transformation {name} is not supported. {_MEND} without VarTransform.")
    if options["BoostType"] not in _BOOST_TYPES:
        raise Unusable(f"TMVA's BoostType {options['BoostType']} is not supported. {_MEND} with AdaBoost or Grad.")
    if options.get("DoPreselection") == "True":
        raise Unusable(f"TMVA's option DoPreselection is not supported. {_MEND} without it.")
    if any(node.get("NCoef", "0") != "0" for node in setup.iter("Node")):
        raise Unusable(f"TMVA's option UseFisherCuts is not supported. {_MEND} without it.")
    if setup.find("Weights/BinaryTree") is None:
        raise Unusable("It holds no trees.")


def _response(
    setup: Element, options: dict[str, str], analysis: str, *, inputs: int, classes: int
) -> Callable[[Array], Array]:
    trees, boost = setup.findall("Weights/BinaryTree"), options["BoostType"]
    weights = np.array([float(tree.attrib["boostWeight"]) for tree in trees])
    stored = setup.findall("Weights")[0]
    if stored.get("TreeType", stored.get("AnalysisType")) == "1":
        leaf = "res"
    else:
        votes = analysis == "Classification" and boost != "Grad" and options["UseYesNoLeaf"] == "True"
        leaf = "nType" if votes else "purity"
    forest = partial(as_booster, trees, leaf=leaf, inputs=inputs)

    if analysis == "Multiclass":
        return forest(outputs=classes, objective="multi:softprob").predict
    if analysis == "Regression" and boost == "AdaBoostR2":
        each_tree = forest(outputs=len(trees)).predict
        return lambda matrix: _around_median(each_tree(matrix), weights)
    if boost == "Grad":
        total = forest().predict
    else:
        total = forest(scales=weights / weights.sum() if weights.sum() > np.finfo(float).eps else 0 * weights).predict
    if analysis == "Regression":
        offset = weights[0] if boost == "Grad" else np.float64(0)
        return lambda matrix: (total(matrix) + offset).astype(np.float32)

    def classify(matrix: Array) -> Array:
        # In float32, tanh would tie the most signal-like entries at 1.
        scores = np.tanh(total(matrix), dtype=np.float64) if boost == "Grad" else np.clip(total(matrix), -1, 1)
        if (missing := np.isnan(matrix)).any():
            scores[missing.any(axis=1)] = _SCORE_OF_NAN
        return scores

    return classify


def _around_median(responses: Array, weights: Floats) -> Array:
    """AdaBoostR2: the mean of the third of the trees' responses that lies around their weighted median."""
    order = np.argsort(responses, axis=1, kind="stable")
    median = 1 + (np.cumsum(weights[order], axis=1) <= weights.sum() / 2).sum(axis=1, keepdims=True)
    reach, ranks = len(weights) // 6, np.arange(len(weights))
    inside = (ranks >= median - reach - 1) & (ranks < median + reach)
    return np.take_along_axis(responses, order, axis=1).mean(axis=1, where=inside, dtype=np.float64).astype(np.float32)
