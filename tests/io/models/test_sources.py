"""Functions and estimators in place of a file, and files that are refused."""

import gzip
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

from heppr.errors import BadFileError, ConfigError, InputError
from heppr.expressions import fingerprint, parse
from heppr.io.models import describe, is_model, load_model

INPUTS = ["a", "b", "c"]


@pytest.fixture
def table(training):
    return pd.DataFrame(np.nan_to_num(training[0]).astype(float), columns=INPUTS)


@pytest.mark.parametrize(
    ("kind", "classes", "method", "columns"),
    [
        (LogisticRegression, 2, "predict_proba", {"model": 1}),
        (LogisticRegression, 3, "predict_proba", {"model[0]": 0, "model[1]": 1, "model[2]": 2}),
        (LinearSVC, 2, "decision_function", {"model": 0}),
        (LinearRegression, 3, "predict", {"model": 0}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_estimators(training, table, kind, classes, method, columns):
    trained = kind().fit(table, training[1] % classes)
    expected = getattr(trained, method)(table).reshape(len(table), -1)
    for function in (trained, getattr(trained, method)):
        model = pickle.loads(pickle.dumps(load_model("model", None, function)))
        assert (model.inputs, model.columns) == (tuple(INPUTS), columns)
        np.testing.assert_allclose(model.predict(table.to_numpy().T), expected, atol=1e-12)
    with pytest.raises(ConfigError, match="another order"):
        load_model("model", None, trained, INPUTS[::-1])


def test_a_function_is_never_taken_for_an_earlier_one():
    models = [load_model("model", None, np.sqrt, ["a"]) for _ in range(2)]
    assert models[0].fingerprint is None
    assert len({fingerprint(model.expression_of([parse("a")])["model"]) for model in models}) == 2
    assert models[0].predict([np.array([4, 9])]).tolist() == [[2], [3]]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda matrix: matrix, "gives 3 outputs for each entry, not 1. Name each"),
        (lambda matrix: matrix.sum(axis=0), r"For 600 entries it gives float64 of shape \(3,\)"),
        (lambda matrix: matrix[:, 5], "fails with IndexError"),
        (LogisticRegression(), "not fitted"),
        (5, "neither a function nor a fitted estimator"),
    ],
)
def test_functions_that_do_not_serve(table, function, message):
    with pytest.raises(InputError, match=message):
        load_model("model", None, function, INPUTS).predict(table.to_numpy().T)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.pkl", pickle.dumps([1]), r"can run code(?s:.*)save_model\(\"model.json\"\)"),
        ("model.onnx", pickle.dumps([1]), "can run code"),
        ("model.joblib", b"x\x9c", "can run code(?s:.*)skl2onnx"),
        ("model.pt", b"PK\x03\x04", "trained it:\n    PyTorch: torch.onnx.export"),
        ("dump.json", b'[{"nodeid": 0}]', "dump of XGBoost's trees(?s:.*)save_model"),
        ("empty.onnx", b"", "It is empty"),
        ("model.pkl", b"version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 3\n", "git lfs pull"),
        ("data.h5", b"\x89HDF\r\n", "not XGBoost's JSON"),
        ("bdt.txt.gz", gzip.compress(b"tree\nversion=v4\n", mtime=0)[:-4], r"It is damaged: it is cut off\."),
        ("missing.json", None, "No such file"),
    ],
)
def test_files_that_are_refused(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as refusal:
        load_model("model", tmp_path / name, inputs=INPUTS)
    assert not isinstance(refusal.value, BadFileError)


def test_data_is_no_model(tmp_path):
    np.savez(tmp_path / "data.npz", learner=[1])
    (tmp_path / "data.csv").write_text("tree\n1\n")
    (tmp_path / "model.pkl").write_bytes(pickle.dumps([1]))
    names = ["data.npz", "data.csv", "missing.onnx", ".", "model.pkl"]
    assert [name for name in names if is_model(tmp_path / name)] == ["model.pkl"]


def test_a_missing_library_names_its_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    (tmp_path / "net.onnx").write_bytes(b"\x08\x09")
    with pytest.raises(InputError, match="needs the onnx extra"):
        describe(tmp_path / "net.onnx")
