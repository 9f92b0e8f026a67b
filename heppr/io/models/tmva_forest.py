"""TMVA's trees in XGBoost's format, whose predictor is several times as fast as ``TMVA::Reader``."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import Element

from heppr.columns import Floats
from heppr.io.models.predictor import Unusable
from heppr.io.models.xgboost import Booster

_NO_PARENT = 2**31 - 1


def as_booster(
    trees: Sequence[Element],
    *,
    leaf: str,
    inputs: int,
    scales: Floats | None = None,
    outputs: int = 1,
    objective: str = "reg:squarederror",
) -> Booster:
    """Return a forest that sums the leaves' attribute `leaf`, times each tree's scale.

    The trees take turns at the outputs.
    """
    if len(trees) % outputs:
        raise Unusable(f"It has {len(trees)} trees, which is not the same number for each of its {outputs} classes.")
    model = {
        "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": str(len(trees))},
        "iteration_indptr": list(range(0, len(trees) + 1, outputs)),
        "tree_info": [position % outputs for position in range(len(trees))],
        "trees": [
            {"id": position, **_tree(tree[0], leaf, 1.0 if scales is None else float(scales[position]), inputs)}
            for position, tree in enumerate(trees)
        ],
    }
    classes, targets = (outputs, 1) if objective == "multi:softprob" else (0, outputs)
    sizes = {"num_class": str(classes), "num_target": str(targets), "num_feature": str(inputs)}
    learner = {
        "attributes": {},
        "gradient_booster": {"name": "gbtree", "model": model},
        "learner_model_param": {"base_score": "0", "boost_from_average": "0", **sizes},
        "objective": {
            "name": objective,
            "reg_loss_param": {"scale_pos_weight": "1"},
            "softmax_multiclass_param": {"num_class": str(classes)},
        },
    }
    return Booster(json.dumps({"learner": learner, "version": [3, 0, 0]}).encode())


def _tree(root: Element, leaf: str, scale: float, inputs: int) -> dict[str, Any]:
    """Both libraries part float32 values into those below a cut and the rest, and here NaN goes with the former."""
    nodes, parents = [root], [_NO_PARENT]
    lefts, variables, values = [], [], []
    for position, node in enumerate(nodes):
        if node.attrib["nType"] != "0":
            lefts.append(-1)
            variables.append(0)
            values.append(scale * float(node.attrib[leaf]))
            continue
        children = {child.get("pos"): child for child in node}
        variable = int(node.attrib["IVar"])
        if children.keys() != {"l", "r"} or not 0 <= variable < inputs:
            raise Unusable("It is damaged: a node lacks a branch, or cuts on a variable that it does not list.")
        lefts.append(len(nodes))
        variables.append(variable)
        values.append(float(node.attrib["Cut"]))
        nodes += [children[side] for side in ("lr" if node.attrib["cType"] == "1" else "rl")]
        parents += [position, position]
    count = len(nodes)
    return {
        "tree_param": {
            "num_deleted": "0",
            "num_feature": str(inputs),
            "num_nodes": str(count),
            "size_leaf_vector": "1",
        },
        "parents": parents,
        "left_children": lefts,
        "right_children": [left + (left > 0) for left in lefts],
        "split_indices": variables,
        "split_conditions": values,
        "default_left": [1] * count,
        "split_type": [0] * count,
        **{unused: [0.0] * count for unused in ("base_weights", "loss_changes", "sum_hessian")},
        **{f"categories{unused}": [] for unused in ("", "_nodes", "_segments", "_sizes")},
    }
