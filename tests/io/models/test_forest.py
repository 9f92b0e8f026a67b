"""The compiled forest in all its ways, against the libraries, with NaN and with values exactly on a cut."""

import json
import sys

import numpy as np
import pytest

from heppr.errors import InputError
from heppr.io.models import load_model

xgboost = pytest.importorskip("xgboost")
lightgbm = pytest.importorskip("lightgbm")

INPUTS = ["a", "b", "c"]
SPECIAL = [np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-36, -1e-36, float(np.float32(1e-35)), -float(np.float32(1e-35))]

rng = np.random.default_rng(3)
MATRIX = rng.normal(size=(3000, 3))
CLASS = rng.integers(0, 2, 3000) + (MATRIX[:, 0] > 0.5)
MATRIX[:, 2] = MATRIX[:, 2].round()
MATRIX[rng.random(3000) < 0.1 + 0.1 * CLASS, 0] = np.nan
SIZE = rng.gamma(2, 1 + CLASS)


def probes(cuts, dtype):
    """The training entries, and more with one input on a cut, beside it, or special."""
    changes = [(column, value) for column in range(3) for value in SPECIAL] * 10
    for column, cut in cuts:
        changes += [(column, value) for value in (cut, *np.nextafter(dtype(cut), dtype([-np.inf, np.inf])))]
    rows = np.resize(MATRIX, (len(changes), 3))
    columns, values = zip(*changes, strict=True)
    rows[np.arange(len(rows)), columns] = values
    return np.vstack([MATRIX, rows])


def scores(booster, rows, monkeypatch, *, library_is_needed=False):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "xgboost", None)
        patch.setitem(sys.modules, "lightgbm", None)
        if not library_is_needed:
            return np.squeeze(load_model("bdt", None, booster, INPUTS).predict(rows.T))
        with pytest.raises(InputError, match=r"needs the (xgboost|lightgbm) extra"):
            load_model("bdt", None, booster, INPUTS)
    return np.squeeze(load_model("bdt", None, booster, INPUTS).predict(rows.T))


def with_xgboost(options, target, rounds=8):
    booster = xgboost.train({"nthread": 1, **options}, xgboost.DMatrix(MATRIX, target), rounds)
    trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
    splits = [
        [
            (column, cut)
            for column, cut, left in zip(
                tree["split_indices"], tree["split_conditions"], tree["left_children"], strict=True
            )
            if left > 0
        ]
        for tree in trees
    ]
    return booster, splits, probes({split for tree in splits for split in tree}, np.float32)


def test_xgboost_sums_bit_for_bit_with_many_cuts_and_large_trees(monkeypatch):
    booster, splits, rows = with_xgboost({"tree_method": "exact", "max_depth": 12}, SIZE, rounds=25)
    small = [tree for tree in splits if len(tree) <= 255]
    assert 0 < len(small) < len(splits)
    assert len({cut for tree in small for column, cut in tree if column == 1}) > 2 * 254
    np.testing.assert_equal(scores(booster, rows, monkeypatch), booster.inplace_predict(rows))


@pytest.mark.parametrize("leaves", [2, 255, 256, 257])
def test_trees_around_the_largest_that_is_swept(leaves, monkeypatch):
    booster, splits, rows = with_xgboost({"max_leaves": leaves, "max_depth": 0, "grow_policy": "lossguide"}, SIZE, 2)
    assert len(splits[0]) == leaves - 1
    np.testing.assert_equal(scores(booster, rows, monkeypatch), booster.inplace_predict(rows))


@pytest.mark.parametrize(
    ("objective", "options", "target"),
    [
        *((name, {}, CLASS > 0) for name in ("binary:logistic", "binary:logitraw", "binary:hinge", "reg:logistic")),
        *((name, {}, CLASS) for name in ("rank:pairwise", "rank:ndcg", "count:poisson")),
        *((f"reg:{name}", {}, SIZE) for name in ("gamma", "tweedie", "absoluteerror", "squaredlogerror")),
        ("survival:cox", {}, SIZE),
        ("multi:softmax", {"num_class": 3}, CLASS),
        ("multi:softprob", {"num_class": 3, "num_parallel_tree": 2, "subsample": 0.5}, CLASS),
        ("multi:softprob", {"num_class": 3, "multi_strategy": "multi_output_tree"}, CLASS),
        ("reg:quantileerror", {"quantile_alpha": [0.2, 0.8]}, SIZE),
        ("reg:squarederror", {}, np.c_[SIZE, CLASS]),
        ("reg:squarederror", {"gamma": 1e9}, SIZE),
    ],
)
def test_xgboost_objectives(objective, options, target, monkeypatch):
    booster, _, rows = with_xgboost({"objective": objective, "max_depth": 3, **options}, target)
    np.testing.assert_allclose(scores(booster, rows, monkeypatch), booster.inplace_predict(rows), rtol=5e-7)


@pytest.mark.parametrize(
    ("options", "target", "library_is_needed"),
    [
        ({"num_leaves": 400, "min_data_in_leaf": 2, "max_bin": 2000}, SIZE, False),
        ({"num_leaves": 200, "min_data_in_leaf": 2, "max_bin": 2000}, SIZE, False),
        ({"use_missing": False}, SIZE, False),
        ({"min_gain_to_split": 1e9}, SIZE, False),
        ({"objective": "binary", "sigmoid": 0.7}, CLASS > 0, False),
        ({"objective": "binary", "boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.5}, CLASS > 0, False),
        ({"objective": "cross_entropy", "boosting": "dart"}, CLASS / 2, False),
        ({"objective": "multiclassova", "num_class": 3}, CLASS, False),
        *(({"objective": name}, SIZE, False) for name in ("poisson", "gamma", "tweedie", "huber", "quantile")),
        ({"reg_sqrt": True}, SIZE, True),
        ({"zero_as_missing": True}, SIZE, True),
        ({"linear_tree": True}, SIZE, True),
    ],
)
def test_lightgbm(options, target, library_is_needed, monkeypatch):
    booster = lightgbm.train({"num_threads": 1, "verbose": -1, **options}, lightgbm.Dataset(MATRIX, target), 6)
    nodes, cuts = [tree["tree_structure"] for tree in booster.dump_model()["tree_info"]], set()
    for node in nodes:
        if "threshold" in node:
            cuts.add((node["split_feature"], node["threshold"]))
            nodes += [node["left_child"], node["right_child"]]
    rows = probes(cuts, np.float64)
    found = scores(booster, rows, monkeypatch, library_is_needed=library_is_needed)
    np.testing.assert_allclose(found, booster.predict(rows, num_threads=1), rtol=1e-15)
