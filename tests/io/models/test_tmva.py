"""Forests that TMVA trained, against TMVA::Reader."""

import gzip
import subprocess
from pathlib import Path

import numpy as np
import pytest
import uproot

from heppr.errors import ConfigError, InputError
from heppr.io.models import describe, is_model, load_model


@pytest.fixture(scope="module")
def folder(root_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tmva")
    subprocess.run(
        [root_python, Path(__file__).with_name("train_tmva.py")], cwd=folder, capture_output=True, check=True
    )
    return folder


def weights(folder, method):
    return folder / f"data/weights/job_{method}.weights.xml"


@pytest.mark.parametrize(
    "method",
    [
        *("ada", "purity", "real", "bagging", "gradient", "pruned", "classes", "regression", "averaged", "median"),
        *("normalised", "decorrelated", "components", "chained", "some", "preselection"),
    ],
)
def test_scores_equal_those_of_the_reader(folder, method):
    with np.load(folder / f"{method}.npz") as reader:
        rows, expected = reader["rows"], reader["scores"]
    assert len(np.unique(expected)) > 10
    scores = load_model("bdt", weights(folder, method)).predict(rows.T)
    np.testing.assert_allclose(scores, expected, rtol=5e-7, atol=5e-7)


def test_the_alternatives_are_the_columns_of_its_own_trees(folder):
    model = load_model("bdt", weights(folder, "gradient"))
    assert model.inputs == ("x", "abs(y)", "z+x", "n")
    with uproot.open(folder / "Classification.root") as file:
        tree = file["data/TestTree"].arrays(library="np")
    scores = model.predict([tree[column] for column in model.alternatives])
    np.testing.assert_allclose(scores[:, 0], tree["gradient"], atol=5e-7)


def test_classes_name_the_outputs(folder):
    assert load_model("bdt", weights(folder, "classes")).columns == {"bdt.Signal": 0, "bdt.Background": 1, "bdt.top": 2}
    with pytest.raises(ConfigError, match="another order than its own: Signal, Background, top"):
        load_model("bdt", weights(folder, "classes"), outputs=["top", "Signal", "Background"])
    assert "abs(y) (or the column size)" in describe(weights(folder, "classes"))


@pytest.mark.parametrize("inputs", [["x", "z + x", "TMath::Abs(y)", "n"], ["size", "a", "b", "c"]])
def test_another_order(folder, inputs):
    with pytest.raises(ConfigError, match="another order"):
        load_model("bdt", weights(folder, "ada"), inputs=inputs)


@pytest.mark.parametrize(
    ("method", "name"),
    [
        ("gaussian", "transformation Gauss"),
        ("scaled_target", "transformation Normalize"),
        ("fisher_cuts", "option UseFisherCuts"),
        ("linear", "method Fisher"),
    ],
)
def test_the_rest_is_refused_by_name(folder, method, name):
    with pytest.raises(InputError, match=f"TMVA's {name} is not supported"):
        load_model("bdt", weights(folder, method))


def test_a_compressed_file(folder, tmp_path):
    file = tmp_path / "weights.xml.gz"
    file.write_bytes(gzip.compress(weights(folder, "ada").read_bytes()))
    assert is_model(file)
    assert load_model("bdt", file).fingerprint == load_model("bdt", weights(folder, "ada")).fingerprint


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[: len(text) // 2], "cut off"),
        (lambda text: text.replace('IVar="2"', 'IVar="9"'), "variable that it does not list"),
        (lambda text: text.replace("<MethodSetup", '<!DOCTYPE a [<!ENTITY b "c">]><MethodSetup'), "DOCTYPE"),
    ],
)
def test_a_damaged_file(folder, tmp_path, damage, message):
    (tmp_path / "weights.xml").write_text(damage(weights(folder, "ada").read_text()))
    with pytest.raises(InputError, match=message):
        load_model("bdt", tmp_path / "weights.xml")


@pytest.mark.parametrize("start", [b"", b"\n  ", b"\r\n\t", b"<!-- r\xe9seau -->\n"])
def test_an_early_file_with_anything_before_its_declaration(tmp_path, tmva_text, start):
    (file := tmp_path / "weights.xml").write_bytes(start + tmva_text.encode())
    assert is_model(file)
    scores = load_model("bdt", file).predict(np.transpose([[0, 0, -1], [0.5, -2, 0], [1, -1, 1], [np.nan, 0, 0]]))
    assert scores[:, 0].tolist() == [(3 * 0.25 + 0) / 4, (3 * 0.5 + 0.75) / 4, (3 * 1 + 0.75) / 4, -999]
