"""Models whose inputs are arrays of a fixed size, against the same arithmetic in NumPy."""

import awkward as ak
import numpy as np
import pytest
import uproot
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import heppr
from heppr.io.models import describe
from heppr.starter.models import read_models

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

RNG = np.random.default_rng(3)
LABEL = RNG.integers(2, size=700)
DATA = {
    "label": LABEL,
    "pt": RNG.uniform(size=700),
    "X": (RNG.normal(size=(700, 40)) + 0.1 * LABEL[:, None]).astype(np.float32),
    "F": RNG.integers(9, size=(700, 2, 5)).astype(np.float32) + LABEL[:, None, None].astype(np.float32),
    "M": RNG.integers(2, size=(700, 5)).astype(np.float32),
}
SLOPES = np.array([[1], [3]], np.float32)
MASKED_SUM = (DATA["F"] * SLOPES * DATA["M"][:, None]).sum(axis=(1, 2))


def job(model, **keys):
    source = {} if "files" in keys else {"data": DATA}
    sides = {"signal": {"cut": "label == 1"}, "background": {"cut": "label == 0"}}
    return source | sides | {"models": {"net": model}, "discriminants": "net"} | keys


def auc(model, **keys):
    return heppr.run(job(model, **keys), output=False).scan().auc


@pytest.fixture
def graph(tmp_path):
    onnx = pytest.importorskip("onnx")
    pytest.importorskip("onnxruntime")
    helper, real = onnx.helper, onnx.TensorProto.FLOAT
    nodes = [
        helper.make_node("Mul", ["features", "slopes"], ["scaled"]),
        helper.make_node("Mul", ["scaled", "mask"], ["masked"]),
        helper.make_node("ReduceSum", ["masked"], ["score"], axes=[1, 2], keepdims=0),
    ]
    shapes = {"features": ["entries", 2, "particles"], "mask": ["entries", 1, "particles"]}
    inputs = [helper.make_tensor_value_info(name, real, shape) for name, shape in shapes.items()]
    outputs = [helper.make_tensor_value_info("score", real, None)]
    made = helper.make_graph(nodes, "graph", inputs, outputs, [onnx.numpy_helper.from_array(SLOPES, "slopes")])
    onnx.save(helper.make_model(made, ir_version=9, opset_imports=[helper.make_opsetid("", 11)]), tmp_path / "net.onnx")
    return str(tmp_path / "net.onnx")


@pytest.mark.parametrize("suffix", ["root", "h5", "npz"])
def test_arrays_from_files(tmp_path, graph, suffix):
    path = tmp_path / f"jets.{suffix}"
    if suffix == "root":
        with uproot.recreate(path) as file:
            file.mktree("jets", {name: np.dtype((array.dtype, array.shape[1:])) for name, array in DATA.items()})
            file["jets"].extend(DATA)
    elif suffix == "h5":
        with pytest.importorskip("h5py").File(path, "w") as file:
            file.update(DATA)
    else:
        np.savez(path, **DATA)
    found = auc({"function": lambda matrix: matrix.sum(axis=1), "inputs": ["X"]}, files=str(path))
    assert found == pytest.approx(roc_auc_score(LABEL, DATA["X"].sum(axis=1)), abs=1e-5)
    config = job({"file": graph, "inputs": {"mask": "M", "features": "F"}}, files=str(path), cut="pt > 0.3")
    heppr.run(config, output=tmp_path / "out", no_plots=True)
    kept = DATA["pt"] > 0.3
    assert heppr.load(tmp_path / "out").scan().auc == pytest.approx(roc_auc_score(LABEL[kept], MASKED_SUM[kept]))


def test_init_proposes_a_graphs_named_inputs(graph):
    (model,) = read_models([graph], ["features", "label"])
    assert (model.keys["inputs"], model.outputs) == ({"features": "features", "mask": "FILL_IN"}, ["net"])


def test_an_estimator_takes_an_array_beside_a_number():
    matrix = np.column_stack([DATA["X"], DATA["pt"]])
    estimator = LogisticRegression().fit(matrix, LABEL)
    expected = roc_auc_score(LABEL, estimator.decision_function(matrix))
    assert auc({"function": estimator, "inputs": ["X", "pt"]}) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(heppr.HepprError, match=r"takes 41 numbers for each entry, but its 'inputs' give 40"):
        auc({"function": estimator, "inputs": ["X"]})
    with pytest.raises(heppr.ConfigError, match="takes 41 inputs, but 'inputs' lists 1"):
        auc({"function": estimator, "inputs": ["pt"]})


def test_lists_of_one_length_are_never_silently_spread():
    model, expected = (
        {"function": lambda matrix: matrix.sum(axis=1), "inputs": "X"},
        roc_auc_score(LABEL, DATA["X"].sum(1)),
    )
    for matrix in (DATA["X"].tolist(), ak.Array(DATA["X"])):
        assert auc(model, data=DATA | {"X": matrix}) == pytest.approx(expected, abs=1e-5)
    vectors = DATA | {"X": ak.Array(DATA["X"].tolist())}
    with pytest.raises(heppr.ConfigError, match="40 values in every entry"):
        auc(model, data=vectors)
    assert auc(model | {"per_object": False}, data=vectors) == pytest.approx(expected, abs=1e-5)


def test_a_function_gets_an_array_in_its_own_shape():
    expected = roc_auc_score(LABEL, DATA["F"][:, 1, 3])
    assert auc({"function": lambda array: array[:, 1, 3], "inputs": "F"}) == pytest.approx(expected)


def test_features_or_objects_must_be_said_where_both_make_sense():
    model = {"function": lambda matrix: matrix[:, 0] + matrix[:, -1], "inputs": ["M", "pt"]}
    with pytest.raises(heppr.ConfigError, match="5 values in every entry"):
        auc(model)
    summed = DATA["M"] + DATA["pt"][:, None]
    assert auc(model | {"per_object": False}) == pytest.approx(roc_auc_score(LABEL, summed[:, 0]), abs=1e-5)
    assert auc(model | {"per_object": True}) == pytest.approx(roc_auc_score(LABEL.repeat(5), summed.ravel()), abs=1e-5)


def test_stacked_varied_and_per_jet_arrays(graph):
    model = {"file": graph, "inputs": {"features": ["F[0]", "F[1]"], "mask": "M"}}
    results = heppr.run(job(model, variations={"name": "all", "up": {"M": "M * 0 + 1"}}), output=False)
    assert results.scan().auc == pytest.approx(roc_auc_score(LABEL, MASKED_SUM))
    counts = [1, 3, 0] * 175
    jets = {name: ak.unflatten(DATA[name], counts) for name in ("label", "F")}
    jets["M"] = ak.unflatten(DATA["M"][:, None], counts)
    found = auc({"file": graph, "inputs": {"features": "F", "mask": "M"}}, data=jets)
    assert found == pytest.approx(roc_auc_score(LABEL, MASKED_SUM))
    assert "features: 2 × any numbers" in describe(graph)


@pytest.mark.parametrize(
    ("inputs", "cause"),
    [
        (["F", "M"], "as a mapping"),
        ({"features": "F"}, "but 'inputs' has features"),
        ({"features": "X", "mask": "M"}, "takes 2 × any numbers for each entry, and is given 40 numbers"),
        ({"features": ["M", "M", "M"], "mask": "M"}, "3 expressions"),
        ({"features": "F", "mask": "M[M > 0]"}, "from 0 to 5 values"),
    ],
)
def test_wrong_arrays_are_refused(graph, inputs, cause):
    with pytest.raises(heppr.HepprError, match=cause):
        auc({"file": graph, "inputs": inputs})
