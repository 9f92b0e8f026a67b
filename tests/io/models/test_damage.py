"""A damaged model gives a clear error, or what its library gives. It never crashes or hangs."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor

from heppr.errors import InputError
from heppr.io.models import load_model

xgboost = pytest.importorskip("xgboost")
lightgbm = pytest.importorskip("lightgbm")

INPUTS = ["a", "b", "c"]
NUMBERS = [b"0", b"1", b"2", b"3", b"7", b"-1", b"-2", b"-40", b"0.5", b"99999", b"2147483647", b"1e99", b""]


def damaged(content, rng):
    """Change one number, drop a few bytes, or cut off the end."""
    kind, place = rng.random(), rng.integers(200, len(content))
    if kind < 0.05:
        return content[:place]
    if kind < 0.2:
        return content[:place] + content[place + rng.integers(1, 30) :]
    numbers = list(re.finditer(rb"-?\d[\d.]*([eE][-+]?\d+)?", content))
    number = numbers[rng.integers(len(numbers))]
    return content[: number.start()] + NUMBERS[rng.integers(len(NUMBERS))] + content[number.end() :]


def outcome(file, content, matrix):
    """The scores, or None after a clear error."""
    file.write_bytes(content)
    try:
        return load_model("bdt", file, inputs=INPUTS).predict(matrix.T)
    except InputError as error:
        message = str(error)
    assert message.startswith(f"Cannot use the model 'bdt' in {file}"), message
    assert "fails with" not in message or "ONNXRuntimeError" in message, message
    return None


def table(training, categories):
    matrix, labels = training
    matrix = np.c_[matrix[:, :2], (labels + (matrix[:, 2] > 1)) % 3].astype(np.float32)
    frame = pd.DataFrame(matrix, columns=INPUTS)
    return matrix, frame.assign(c=pd.Categorical(matrix[:, 2].astype(int))) if categories else frame, labels == 1


def by_xgboost(content, matrix):
    # XGBoost refuses 7 in place of 7.0, which is the same number in JSON.
    document = json.loads(content)
    for tree in document["learner"]["gradient_booster"]["model"]["trees"]:
        tree["split_conditions"] = list(map(float, tree["split_conditions"]))
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(json.dumps(document).encode()))
    return booster.inplace_predict(matrix, validate_features=False)


def by_lightgbm(content, matrix):
    trees = re.sub(r"\ntree_sizes=.*", "", content.decode().partition("end of trees")[0])
    return lightgbm.Booster(model_str=f"{trees}end of trees\n").predict(matrix, num_threads=1)


def compare(contents, file, matrix, by_library):
    compared = refused = 0
    for content in contents:
        scores = outcome(file, content, matrix)
        if scores is None:
            refused += 1
            continue
        try:
            expected = by_library(content, matrix)
        except (xgboost.core.XGBoostError, lightgbm.basic.LightGBMError):
            # The library also reads parts that no prediction needs.
            expected = by_library(contents[0], matrix)
        np.testing.assert_allclose(scores[:, 0], expected, rtol=1e-6, atol=1e-30)
        compared += 1
    assert min(compared, refused) > 10


@pytest.mark.parametrize("categories", [False, True])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_xgboost(training, tmp_path, categories):
    matrix, frame, target = table(training, categories)
    entries = xgboost.DMatrix(frame, target, enable_categorical=True)
    booster = xgboost.train({"objective": "binary:logistic", "max_depth": 2, "nthread": 1}, entries, 2)
    content, rng = bytes(booster.save_raw("json")), np.random.default_rng(1)
    compare([content, *(damaged(content, rng) for _ in range(150))], tmp_path / "bdt.json", matrix, by_xgboost)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_ubjson(training, tmp_path):
    matrix, frame, target = table(training, categories=False)
    content = bytes(xgboost.train({"max_depth": 2, "nthread": 1}, xgboost.DMatrix(frame, target), 2).save_raw("ubj"))
    rng = np.random.default_rng(2)
    contents = [content[:place] + rng.bytes(1) + content[place + 1 :] for place in rng.integers(0, len(content), 300)]

    def by_library(content, matrix):
        booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(content))
        return booster.inplace_predict(matrix, validate_features=False)

    compare([content, *contents], tmp_path / "bdt.ubj", matrix, by_library)


@pytest.mark.parametrize(("categories", "linear"), [(False, False), (True, False), (False, True)])
def test_lightgbm(training, tmp_path, categories, linear):
    matrix, frame, target = table(training, categories)
    options = {"objective": "binary", "num_leaves": 5, "linear_tree": linear, "num_threads": 1, "verbose": -1}
    text = lightgbm.train(options, lightgbm.Dataset(frame, target), 2).model_to_string()
    content, rng = text[: text.index("feature_importances")].encode(), np.random.default_rng(3)
    compare([content, *(damaged(content, rng) for _ in range(250))], tmp_path / "bdt.txt", matrix, by_lightgbm)


def test_tmva(training, tmp_path, tmva_text):
    rng, matrix = np.random.default_rng(4), np.nan_to_num(training[0])
    results = [outcome(tmp_path / "bdt.xml", damaged(tmva_text.encode(), rng), matrix) for _ in range(150)]
    accepted = [scores for scores in results if scores is not None]
    assert 20 < len(accepted) < 140
    assert np.isfinite(accepted).all()


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("left_children", 0, "cycle"),
        ("left_children", 99, "child is not in its tree"),
        ("split_indices", 3, "variable"),
    ],
)
def test_the_fault_is_named(training, tmp_path, key, value, message):
    document = json.loads(xgboost.train({"nthread": 1}, xgboost.DMatrix(*training), 1).save_raw("json"))
    tree = document["learner"]["gradient_booster"]["model"]["trees"][0]
    tree[key][1] = len(tree[key]) + value if value == 99 else value
    (file := tmp_path / "bdt.json").write_text(json.dumps(document))
    with pytest.raises(InputError, match=f"It is damaged: .*{message}"):
        load_model("bdt", file, inputs=INPUTS)


def test_trees_in_onnx(training, tmp_path):
    skl2onnx = pytest.importorskip("skl2onnx")
    pytest.importorskip("onnxruntime")
    matrix, rng = np.nan_to_num(training[0]), np.random.default_rng(5)
    trained = RandomForestRegressor(2, max_depth=3, random_state=0).fit(matrix, training[1])
    graph, file = skl2onnx.to_onnx(trained, matrix[:1]), tmp_path / "bdt.onnx"
    np.testing.assert_allclose(outcome(file, graph.SerializeToString(), matrix)[:, 0], trained.predict(matrix), 1e-6)
    lists = {attribute.name: attribute.ints for attribute in graph.graph.node[0].attribute if attribute.ints}
    for _ in range(150):
        numbers = lists[rng.choice(sorted(lists))]
        place = rng.integers(len(numbers))
        before, numbers[place] = numbers[place], rng.choice([-1, 0, 1, 2, 5, 10**6])
        scores = outcome(file, graph.SerializeToString(), matrix)
        assert scores is None or np.isfinite(scores).all()
        numbers[place] = before
    lists["nodes_truenodeids"][1] = 0
    file.write_bytes(graph.SerializeToString())
    with pytest.raises(InputError, match="cycle"):
        load_model("bdt", file, inputs=INPUTS)
