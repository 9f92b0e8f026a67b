"""XGBoost's JSON and UBJSON, from version 1.0 on. Only a model with categories needs XGBoost itself."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from heppr.columns import Array
from heppr.io.faults import needing
from heppr.io.models import ubjson
from heppr.io.models.forest import Forest
from heppr.io.models.predictor import Damaged, Predictor, Unusable, check_categories, without_placeholders
from heppr.io.models.responses import exponential, logistic, softmax, unchanged
from heppr.io.models.trees import LEAF, Tree, checked_tree

Json = dict[str, Any]

_PLAIN_REGRESSIONS = ("squarederror", "linear", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
_RESPONSES: dict[str, Callable[[Array], Array]] = {
    **{f"reg:{loss}": unchanged for loss in _PLAIN_REGRESSIONS},
    **dict.fromkeys(("binary:logitraw", "rank:pairwise", "rank:ndcg", "rank:map"), unchanged),
    **dict.fromkeys(("binary:logistic", "reg:logistic"), logistic),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"), exponential),
    "binary:hinge": lambda sums: (sums > 0).astype(np.float32),
    "multi:softprob": softmax,
    "multi:softmax": lambda sums: sums.argmax(axis=1, keepdims=True).astype(np.float32),
}
_LARGEST_CATEGORY = 2**24


def load(content: bytes) -> Predictor:
    """Load what ``save_model`` wrote, up to the best iteration if it names one."""
    document = json.loads(content) if re.match(rb'\s*\{\s*"', content) else ubjson.loads(content)
    learner, version = document["learner"], tuple(document["version"])
    booster, objective = learner["gradient_booster"], learner["objective"]["name"]
    if booster["name"] == "gblinear":
        raise Unusable("XGBoost's gblinear is not supported, only its trees. Write the linear model as an expression.")
    if objective not in _RESPONSES:
        raise Unusable(f"XGBoost's objective {objective!r} is not supported. Store its score in your files.")
    model, sizes = booster.get("gbtree", booster)["model"], learner["learner_model_param"]
    input_count = int(sizes["num_feature"])
    output_count = max(int(sizes["num_class"]), int(sizes.get("num_target", 1)))
    names = learner.get("feature_names", [])
    if names and (len(names) != input_count or not all(isinstance(name, str) for name in names)):
        raise Damaged(f"its names do not match its {input_count} inputs")

    trees = _trees(model, booster.get("weight_drop"), input_count)
    rounds, used = _best_rounds(model, learner["attributes"], output_count)
    start = _start(sizes["base_score"], objective, version)
    parts = [part for tree in trees[:used] for part in tree]
    forest = Forest(parts, input_count=input_count, output_count=output_count, start=start)
    # Before version 2, the scikit-learn classes stored their options.
    missing = json.loads(learner["attributes"].get("scikit_learn", "{}")).get("missing")
    missing = np.float32(np.nan if missing is None else missing)

    def predict(matrix: Array) -> Array:
        if not np.isnan(missing):
            matrix = np.where(matrix == missing, np.nan, matrix)
        return _RESPONSES[objective](forest.sums(matrix))

    kind = f"XGBoost, {objective}, {rounds} rounds" + ("" if np.isnan(missing) else f", {missing:g} means missing")
    own_names = without_placeholders(names, "f")
    if any(any(tree.get("split_type", ())) for tree in model["trees"]) or "c" in learner.get("feature_types", ()):
        _check_for_library(model)
        return Predictor(kind, _by_library(content, rounds, missing), input_count, own_names, dtype=np.float32)
    outputs = 1 if objective == "multi:softmax" else output_count
    return forest.predictor(kind, predict, input_names=own_names, output_count=outputs)


def _trees(model: Json, weights: list[float] | None, input_count: int) -> list[list[Tree]]:
    """Check all trees. One whose leaves hold a value for each output becomes several. Only dart has `weights`."""
    stored, outputs = model["trees"], model["tree_info"]
    weights = [1.0] * len(stored) if weights is None else weights
    if {len(outputs), len(weights), int(model["gbtree_model_param"]["num_trees"])} != {len(stored)}:
        raise Damaged("it does not have the number of trees that it claims")
    if [tree["id"] for tree in stored] != list(range(len(stored))):
        raise Damaged("its trees are not numbered in their order")
    trees = []
    for tree, output, weight in zip(stored, outputs, weights, strict=True):
        left, right = np.array(tree["left_children"], np.int64), np.array(tree["right_children"], np.int64)
        parts = [
            checked_tree(
                left=left,
                right=right,
                inputs=tree["split_indices"],
                cuts=np.array(tree["split_conditions"], np.float32),
                missing_goes_right=np.logical_not(tree["default_left"]),
                values=values * np.float32(weight),
                output=output + position,
                input_count=input_count,
            )
            for position, values in enumerate(_leaf_values(tree))
        ]
        if len(left) != int(tree["tree_param"]["num_nodes"]) or np.any((left != LEAF) & (right != left + 1)):
            raise Damaged("a tree's nodes are not numbered as XGBoost numbers them")
        if len(tree["parents"]) != len(left) or not all(0 <= parent < len(left) for parent in tree["parents"][1:]):
            raise Damaged("a node's parent is not in its tree")
        trees.append(parts)
    return trees


def _leaf_values(tree: Json) -> Array:
    """Return a row of the nodes' values for each output of the tree."""
    size = int(tree["tree_param"]["size_leaf_vector"])
    if size <= 1:
        return np.array([tree["split_conditions"]], np.float32)
    if "leaf_weights" not in tree:
        return np.array(tree["base_weights"], np.float32).reshape(-1, size).T
    # From version 3.2 on, a leaf has its own number in place of a right child.
    leaves = np.where(np.equal(tree["left_children"], LEAF), tree["right_children"], 0)
    if leaves.min() < 0:
        raise Damaged("a leaf has no values")
    return np.array(tree["leaf_weights"], np.float32).reshape(-1, size)[leaves].T


def _best_rounds(model: Json, attributes: Json, output_count: int) -> tuple[int, int]:
    """Return the number of rounds up to the best iteration, and the number of trees in them."""
    count = len(model["trees"])
    ends = model.get("iteration_indptr")
    if ends is None:
        ends = list(range(0, count + 1, _parallel_trees(model, attributes, output_count) * output_count))
    if ends[0] != 0 or ends[-1] != count or ends != sorted(ends):
        raise Damaged("its trees do not make up whole rounds")
    rounds = min(int(attributes.get("best_iteration", count)) + 1, len(ends) - 1)
    if rounds < 0:
        raise Damaged("its best iteration is negative")
    return rounds, ends[rounds]


def _parallel_trees(model: Json, attributes: Json, output_count: int) -> int:
    """Return the option ``num_parallel_tree``, which files from before version 1.6 show only indirectly."""
    if "num_parallel_tree" in model["gbtree_model_param"]:
        return int(model["gbtree_model_param"]["num_parallel_tree"])
    if output_count > 1:
        return model["tree_info"].index(1)
    if "best_iteration" not in attributes:
        return 1
    rounds, count = int(attributes["best_iteration"]) + 1, len(model["trees"])
    options = json.loads(attributes.get("scikit_learn", "{}"))
    if limit := attributes.get("best_ntree_limit", options.get("best_ntree_limit")):
        return int(limit) // rounds
    if not any(count % parallel == 0 for parallel in range(2, count // rounds + 1)):
        return 1
    raise Unusable(
        "It was stopped early by an XGBoost before 1.4, which did not store how many trees make a round. In the file,"
        f' add "best_ntree_limit": "{rounds}" beside "best_iteration". If you trained with num_parallel_tree, multiply'
        " that number by it."
    )


def _start(base_score: str, objective: str, version: tuple[int, ...]) -> Array:
    """Return the sums that stand for the base score."""
    scores = np.array(base_score.strip("[]").split(","), np.float32)
    if _RESPONSES[objective] is logistic or (objective == "binary:logitraw" and version < (1, 3, 1)):
        return -np.log(1 / scores - 1, dtype=np.float64).astype(np.float32)
    if _RESPONSES[objective] is exponential:
        return np.log(scores, dtype=np.float64).astype(np.float32)
    return scores


def _check_for_library(model: Json) -> None:
    """Check the further lists that XGBoost uses as indices, without a check of its own."""
    check_categories([encoding["values"] for encoding in model.get("cats", {}).get("enc", [])])
    for tree in model["trees"]:
        count, categories = len(tree["left_children"]), tree["categories"]
        segments = list(zip(tree["categories_segments"], tree["categories_sizes"], strict=True))
        if not (
            len(tree["split_type"]) == count
            and tree["categories_nodes"] == np.flatnonzero(tree["split_type"]).tolist()
            and len(segments) == len(tree["categories_nodes"])
            and all(0 <= first < first + size <= len(categories) for first, size in segments)
            and all(0 <= category < _LARGEST_CATEGORY for category in categories)
        ):
            raise Damaged("a tree's categories do not match its nodes")


def _by_library(content: bytes, rounds: int, missing: np.float32) -> Callable[[Array], Array]:
    with needing("xgboost", "xgboost"):
        import xgboost

    try:
        booster = xgboost.Booster(model_file=bytearray(content))
        booster.set_param({"nthread": 1, "device": "cpu"})
        # This applies the parameters, which threads must not race to do.
        booster.save_config()
    except xgboost.core.XGBoostError as error:
        cause = re.sub(r"^\[[\d:]+\] \S+ ", "", str(error).splitlines()[0])
        raise Damaged(f"XGBoost refuses it with {cause[:200]!r}") from None
    return lambda matrix: np.array(
        booster.inplace_predict(matrix, iteration_range=(0, rounds), missing=float(missing), validate_features=False)
    )
