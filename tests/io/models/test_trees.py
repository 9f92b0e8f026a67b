"""XGBoost's and LightGBM's files, against the libraries' own predictions."""

import codecs
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from heppr.errors import ConfigError, InputError
from heppr.io.models import describe, is_model, load_model

xgboost = pytest.importorskip("xgboost")
lightgbm = pytest.importorskip("lightgbm")

INPUTS = ["pt", "abs(eta)", "m jj"]
LIGHT = {"n_estimators": 10, "n_jobs": 1, "verbose": -1}


def on_cuts(matrix, cuts):
    """The training entries, and more with one input on a cut or on a float32 beside it."""
    rows = []
    for place, (column, cut) in enumerate(cuts):
        for value in (cut, *np.nextafter(np.float32(cut), np.float32([-np.inf, np.inf]))):
            rows.append(matrix[place % len(matrix)].astype(float))
            rows[-1][column] = value
    return np.vstack([matrix, rows])


@pytest.fixture(scope="module")
def named(training, tmp_path_factory):
    matrix, labels = training
    file = tmp_path_factory.mktemp("named") / "bdt.json"
    table = pd.DataFrame(matrix, columns=INPUTS)
    xgboost.XGBClassifier(n_estimators=10, n_jobs=1).fit(table, labels == 0).save_model(file)
    return file


@pytest.mark.parametrize("ending", ["json", "ubj"])
@pytest.mark.parametrize("task", ["binary", "classes", "regression", "dart"])
def test_xgboost(training, tmp_path, task, ending):
    matrix, labels = training
    kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    target = labels if task in ("classes", "regression") else labels == 0
    booster = {"booster": "dart", "rate_drop": 0.2} if task == "dart" else {}
    trained = kind(n_estimators=30, learning_rate=0.6, early_stopping_rounds=4, n_jobs=1, **booster)
    trained.fit(matrix[:400], target[:400], eval_set=[(matrix[400:], target[400:])], verbose=False)
    assert trained.best_iteration + 1 < trained.get_booster().num_boosted_rounds()
    trained.save_model(file := tmp_path / f"bdt.{ending}")
    trees = json.loads(trained.get_booster().save_raw("json"))["learner"]["gradient_booster"]
    trees = trees.get("gbtree", trees)["model"]["trees"]
    rows = on_cuts(matrix, [cut for t in trees for cut in zip(t["split_indices"], t["split_conditions"], strict=True)])
    expected = trained.predict(rows) if task == "regression" else trained.predict_proba(rows)

    for model in (load_model("bdt", file, inputs=INPUTS), load_model("bdt", None, trained.get_booster(), INPUTS)):
        assert list(model.columns) == (["bdt[0]", "bdt[1]", "bdt[2]"] if task == "classes" else ["bdt"])
        own = expected.reshape(len(rows), -1)[:, -len(model.columns) :]
        np.testing.assert_allclose(model.predict(rows.T), own, rtol=5e-7)


@pytest.mark.parametrize("task", ["binary", "classes", "regression"])
def test_lightgbm(training, tmp_path, task):
    matrix, labels = training
    kind = lightgbm.LGBMRegressor if task == "regression" else lightgbm.LGBMClassifier
    booster = kind(**LIGHT).fit(matrix, labels == 0 if task == "binary" else labels).booster_
    booster.save_model(file := tmp_path / "bdt.txt")
    nodes = booster.trees_to_dataframe().dropna(subset="threshold").query("abs(threshold) < 1e30")
    rows = on_cuts(matrix, zip(nodes.split_feature.str[-1].astype(int), nodes.threshold, strict=True))
    expected = booster.predict(rows, num_threads=1).reshape(len(rows), -1)
    np.testing.assert_allclose(load_model("bdt", file, inputs=INPUTS).predict(rows.T), expected, rtol=1e-15)
    with pytest.raises(ConfigError, match="does not name its 3 inputs"):
        load_model("bdt", file)

    text = file.read_bytes()
    file.write_bytes(text.replace(b"\n", b"\r\n"))
    np.testing.assert_allclose(load_model("bdt", file, inputs=INPUTS).predict(rows.T), expected, rtol=1e-15)
    for damaged in (text[: len(text) // 2], text.replace(b"num_leaves", b"leaves")):
        file.write_bytes(damaged)
        with pytest.raises(InputError, match="Cannot use the model 'bdt'"):
            load_model("bdt", file, inputs=INPUTS)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_categories_must_be_their_own_codes(training, library):
    matrix, labels = training

    def fitted(categories):
        table = pd.DataFrame({"x": matrix[:, 0], "flavour": pd.Categorical(categories)})
        if library == "lightgbm":
            trained = lightgbm.LGBMRegressor(**LIGHT).fit(table, labels == 1)
            return trained.booster_, trained.predict(table)
        trained = xgboost.XGBRegressor(n_estimators=5, n_jobs=1, enable_categorical=True).fit(table, labels == 1)
        return trained.get_booster(), trained.predict(table)

    booster, expected = fitted(labels)
    np.testing.assert_equal(load_model("bdt", None, booster).predict([matrix[:, 0], labels])[:, 0], expected)
    for categories in (labels * 2 + 1, np.array(["b", "c", "u"])[labels]):
        with pytest.raises(InputError, match="pandas category"):
            load_model("bdt", None, fitted(categories)[0])


@pytest.mark.parametrize("has_names", [True, False])
@pytest.mark.filterwarnings("error")
def test_fitted_wrappers(training, has_names):
    matrix, labels = training
    table = pd.DataFrame(matrix, columns=["a", "b", "c"])
    for wrapper in (xgboost.XGBClassifier(n_estimators=5, n_jobs=1), lightgbm.LGBMClassifier(**LIGHT)):
        wrapper.fit(table if has_names else matrix, labels == 0)
        model = load_model("bdt", None, wrapper, () if has_names else INPUTS)
        assert model.columns == {"bdt": 1}
        np.testing.assert_equal(model.predict(matrix.T), wrapper.predict_proba(table))


def test_inputs_default_to_the_names_in_the_file(named):
    model = load_model("bdt", named)
    assert model.inputs == ("pt", "abs(eta)", "`m jj`")
    assert model.alternatives == ("pt", "abs(eta)", "m jj")
    assert load_model("bdt", named, inputs=["pt / 1000", "TMath::Abs(eta)", "mass"]).alternatives == ()
    assert is_model(named)
    assert describe(named).splitlines() == [
        f"{named}: XGBoost, binary:logistic, 10 rounds",
        *("Inputs (3):", "  pt", "  abs(eta)", "  m jj"),
        *("Outputs (1), if it is named 'model':", "  model"),
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"inputs": ["pt", "eta"]}, "takes 3 inputs, but 'inputs' lists 2. Its own are: pt, abs"),
        ({"inputs": ["fabs(eta)", "x", "y"]}, r"'fabs\(eta\)' is number 1 in 'inputs', and number 2 in the model"),
        ({"inputs": ["pt", "M_jj", "abs_eta"]}, "another order"),
        ({"outputs": ["a", "b"]}, "has 1 output, but 'outputs' lists 2"),
    ],
)
def test_wrong_inputs_and_outputs(named, keys, message):
    with pytest.raises(ConfigError, match=message):
        load_model("bdt", named, **keys)


def test_json_as_an_editor_saves_it(named, training, tmp_path):
    file = tmp_path / "edited.json"
    file.write_bytes(
        codecs.BOM_UTF8 + json.dumps(json.loads(named.read_text()), indent=2).replace("\n", "\r\n").encode()
    )
    columns = training[0].T
    np.testing.assert_equal(load_model("bdt", file).predict(columns), load_model("bdt", named).predict(columns))
    file.write_bytes(named.read_bytes()[:5000])
    with pytest.raises(InputError, match="It is damaged"):
        load_model("bdt", file)


def test_threads_predict_at_once(named):
    model, blocks = load_model("bdt", named), np.random.default_rng(0).normal(size=(16, 3, 9000))
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(model.predict, blocks)), [model.predict(block) for block in blocks])


def test_another_process_needs_neither_the_file_nor_heavy_imports(named, training, tmp_path):
    (file := tmp_path / "bdt.json").write_bytes(named.read_bytes())
    model, columns = load_model("bdt", file), training[0].T
    file.unlink()
    program = (
        "import pickle, sys; model, columns = pickle.load(sys.stdin.buffer);"
        "pickle.dump((model.predict(columns), {'sklearn', 'pandas'} & set(sys.modules)), sys.stdout.buffer)"
    )
    job = pickle.dumps((model, columns))
    done = subprocess.run([sys.executable, "-c", program], input=job, capture_output=True, check=True)
    np.testing.assert_equal(pickle.loads(done.stdout), (model.predict(columns), set()))
