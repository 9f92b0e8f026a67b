"""LightGBM's text files. Only categories, linear trees, zeros as missing values and rare objectives need LightGBM."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from heppr.columns import Array
from heppr.io.faults import needing
from heppr.io.models.forest import Forest
from heppr.io.models.predictor import Damaged, Predictor, check_categories, without_placeholders
from heppr.io.models.responses import exponential, logistic, softmax, unchanged
from heppr.io.models.trees import LEAF, Tree, checked_tree

Fields = dict[str, str]

_PLAIN = ("custom", "regression", "regression_l1", "huber", "fair", "quantile", "mape", "lambdarank", "rank_xendcg")
_RESPONSES: dict[str, Callable[[Array], Array]] = {
    **dict.fromkeys(_PLAIN, unchanged),
    **dict.fromkeys(("binary", "multiclassova", "cross_entropy"), logistic),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), exponential),
    "multiclass": softmax,
}
# The bits of a split's "decision_type".
_CATEGORICAL, _MISSING_GOES_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
_TINY = float(np.float32(1e-35))
"""LightGBM takes inputs up to this size for zero."""
_END = "\nend of trees\n"


def load(content: bytes) -> Predictor:
    """Load what ``save_model`` wrote, which by default ends at the best iteration."""
    text, end, notes = content.decode().replace("\r\n", "\n").partition(_END)
    if not end:
        raise Damaged("it is cut off before the end of its trees")
    header, *stored = map(_fields, re.split(r"\n(?=Tree=)", text))
    if [int(fields["Tree"]) for fields in stored] != list(range(len(stored))):
        raise Damaged("a tree is missing, or the trees are not numbered in their order")
    if categories := re.search(r"^pandas_categorical:(.*)", notes, re.MULTILINE):
        check_categories(json.loads(categories[1]) or [])
    names, input_count = header["feature_names"].split(" "), int(header["max_feature_idx"]) + 1
    if len(names) != input_count:
        raise Damaged(f"its names do not match its {input_count} inputs")
    objective, *options = header.get("objective", "custom").split()
    settings = dict(option.partition(":")[::2] for option in options)
    output_count = int(header["num_class"])
    counts = header.get("num_tree_per_iteration", output_count), settings.get("num_class", output_count)
    if any(int(count) != output_count for count in counts):
        raise Damaged("it gives different numbers of classes")
    rounds, spare = divmod(len(stored), output_count)
    if spare or ("tree_sizes" in header and len(header["tree_sizes"].split()) != len(stored)):
        raise Damaged("it does not have the number of trees that it claims")
    trees = [_tree(fields, index % output_count, input_count) for index, fields in enumerate(stored)]
    forest = Forest(trees, input_count=input_count, output_count=output_count)
    slope = float(settings.get("sigmoid", 1))
    if not slope > 0:
        raise Damaged("its option sigmoid is not positive")

    def predict(matrix: Array) -> Array:
        sums = forest.sums(matrix)
        return _RESPONSES[objective](slope * (sums / rounds if "average_output" in header else sums))

    kind = f"LightGBM, {objective if 'objective' in header else 'custom objective'}, {rounds} rounds"
    own_names = without_placeholders(names, "Column_")
    if objective in _RESPONSES and "sqrt" not in settings and all(map(_is_plain, stored)):
        return forest.predictor(kind, predict, input_names=own_names, replaces_spaces=True)
    for fields in stored:
        _check_for_library(fields, input_count)
    return Predictor(kind, _by_library(text + _END), input_count, own_names, replaces_spaces=True)


def _fields(block: str) -> Fields:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _numbers(fields: Fields, key: str, dtype: Any, count: int) -> Array:
    numbers = np.array(fields[key].split() if count else [], dtype)
    if len(numbers) != count:
        raise Damaged(f"a tree's {key} has {len(numbers)} numbers in place of {count}")
    return numbers


def _decisions(fields: Fields) -> Array:
    return _numbers(fields, "decision_type", np.int64, int(fields["num_leaves"]) - 1)


def _tree(fields: Fields, output: int, input_count: int) -> Tree:
    """LightGBM lists splits and leaves apart, and a child of -1 is the first leaf. Here leaves follow the splits."""
    leaves = int(fields["num_leaves"])
    splits = leaves - 1
    values = _numbers(fields, "leaf_value", np.float64, leaves)
    thresholds, decisions = _numbers(fields, "threshold", np.float64, splits), _decisions(fields)
    left, right = (_numbers(fields, f"{side}_child", np.int64, splits) for side in ("left", "right"))
    if np.any(left >= splits) or np.any(right >= splits):
        raise Damaged("a node's child is not in its tree")
    if np.isnan(thresholds).any() or np.any((decisions < 0) | (decisions >= _ZERO_IS_MISSING + _NAN_IS_MISSING)):
        raise Damaged("a split has no valid threshold or type")
    # A split that has no rule for NaN takes it for zero.
    missing_goes_right = np.where(decisions & _NAN_IS_MISSING, (decisions & _MISSING_GOES_LEFT) == 0, thresholds < 0)
    return checked_tree(
        left=np.pad(np.where(left < 0, splits + ~left, left), (0, leaves), constant_values=LEAF),
        right=np.pad(np.where(right < 0, splits + ~right, right), (0, leaves), constant_values=LEAF),
        inputs=np.pad(_numbers(fields, "split_feature", np.int64, splits), (0, leaves)),
        cuts=np.pad(_cuts(thresholds), (0, leaves)),
        missing_goes_right=np.pad(missing_goes_right, (0, leaves)),
        values=np.pad(values, (splits, 0)),
        output=output,
        input_count=input_count,
    )


def _cuts(thresholds: Array) -> Array:
    """Return the lowest value that goes right. In LightGBM, a value on the threshold goes left."""
    beside_zero = np.where(thresholds < 0, -_TINY, np.nextafter(_TINY, 1))
    cuts = np.where(np.abs(thresholds) <= _TINY, beside_zero, np.nextafter(thresholds, np.inf))
    return np.where(thresholds == np.inf, np.nan, cuts)


def _is_plain(fields: Fields) -> bool:
    return fields.get("is_linear", "0") == "0" and not np.any(_decisions(fields) & (_CATEGORICAL | _ZERO_IS_MISSING))


def _check_for_library(fields: Fields, input_count: int) -> None:
    """Check the further lists that LightGBM uses as indices, without a check of its own."""
    leaves, sets = int(fields["num_leaves"]), int(fields["num_cat"])
    chosen = _numbers(fields, "threshold", np.float64, leaves - 1)[(_decisions(fields) & _CATEGORICAL) != 0]
    if sets < 0 or np.any((chosen < 0) | (chosen >= sets)):
        raise Damaged("a split uses a set of categories that its tree does not have")
    if sets:
        bounds = _numbers(fields, "cat_boundaries", np.int64, sets + 1)
        if bounds[0] != 0 or np.any(np.diff(bounds) < 0):
            raise Damaged("a tree's sets of categories overlap")
        _numbers(fields, "cat_threshold", np.int64, bounds[-1])
    if fields.get("is_linear", "0") != "0":
        counts = _numbers(fields, "num_features", np.int64, leaves)
        inputs = _numbers(fields, "leaf_features", np.int64, counts.sum())
        _numbers(fields, "leaf_coeff", np.float64, counts.sum())
        _numbers(fields, "leaf_const", np.float64, leaves)
        if np.any(counts < 0) or np.any((inputs < 0) | (inputs >= input_count)):
            raise Damaged("a leaf uses a variable that it does not list")


def _by_library(text: str) -> Callable[[Array], Array]:
    with needing("lightgbm", "lightgbm"):
        import lightgbm

    try:
        # With the sizes, LightGBM parses the trees on threads, where a fault in one of them aborts the process.
        booster = lightgbm.Booster(model_str=re.sub(r"\ntree_sizes=.*", "", text))
    except lightgbm.basic.LightGBMError as error:
        raise Damaged(f"LightGBM refuses it with {str(error).strip()[:200]!r}") from None
    return lambda matrix: np.asarray(booster.predict(matrix, num_threads=1))
