import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from heppr.errors import ConfigError, InputError
from heppr.expressions import Evaluator, parse, substitute
from heppr.io.models import describe, is_model, load_model

onnx = pytest.importorskip("onnx")
skl2onnx = pytest.importorskip("skl2onnx")
pytest.importorskip("onnxruntime")

INPUTS = ["a", "b", "c"]
WEIGHTS = np.arange(6, dtype=np.float32).reshape(3, 2)
COLUMNS = np.random.default_rng(2).integers(-9, 9, (3, 45)).astype(np.float32)


def save(file, nodes, inputs, outputs, weights=WEIGHTS, kind=onnx.TensorProto.FLOAT, **options):
    helper = onnx.helper
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(name, kind, shape) for name, shape in inputs.items()],
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in outputs],
        [onnx.numpy_helper.from_array(weights, "weights")],
    )
    onnx.save(helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]), file, **options)
    return file


def linear(file, shape=("entries", 3), **options):
    nodes = [
        onnx.helper.make_node("Cast", ["x"], ["floats"], to=onnx.TensorProto.FLOAT),
        onnx.helper.make_node("MatMul", ["floats", "weights"], ["y"]),
    ]
    return save(file, nodes, {"x": shape}, ["y"], **options)


@pytest.mark.parametrize("shape", [("entries", 3), (1, 3), (32, 3), (None, None)])
def test_any_batch_size(tmp_path, shape):
    file = linear(tmp_path / "net.onnx", shape)
    assert is_model(file)
    assert "ONNX" in describe(file)
    np.testing.assert_equal(load_model("net", file, inputs=INPUTS).predict(COLUMNS), COLUMNS.T @ WEIGHTS)


@pytest.mark.parametrize(("outputs", "text"), [((), "net[1] - net[0]"), (("u", "b"), "net.b - net[0]")])
def test_outputs_are_columns(tmp_path, outputs, text):
    model = load_model("net", linear(tmp_path / "net.onnx"), inputs=INPUTS, outputs=outputs)
    expression = substitute(parse(text), model.expression_of([parse(each) for each in model.inputs]))
    np.testing.assert_equal(Evaluator(dict(zip(INPUTS, COLUMNS, strict=True)), 45)(expression), COLUMNS.sum(axis=0))


@pytest.mark.parametrize("shape", [[None], [None, 1]])
def test_an_input_for_each_column(tmp_path, shape):
    nodes = [onnx.helper.make_node(sign, ["pt", "eta"], [name]) for sign, name in (("Sub", "less"), ("Add", "more"))]
    file = save(tmp_path / "net.onnx", nodes, {"pt": shape, "eta": shape}, ["less", "more"])
    model, (pt, eta, _) = load_model("net", file), COLUMNS
    assert (model.inputs, model.columns) == (("pt", "eta"), {"net.less": 0, "net.more": 1})
    np.testing.assert_equal(model.predict([pt, eta]).T, [pt - eta, pt + eta])
    with pytest.raises(ConfigError, match="another order"):
        load_model("net", file, inputs=["eta", "pt"])


@pytest.mark.parametrize("as_maps", [True, False])
@pytest.mark.parametrize("classes", [[0, 1, 1], [-1, 10, 2], ["u", "b", "c"]])
def test_classifiers_from_scikit_learn(training, tmp_path, classes, as_maps):
    matrix = np.nan_to_num(training[0])
    trained = LogisticRegression().fit(matrix, pd.Series(classes)[training[1]])
    file = tmp_path / "net.onnx"
    file.write_bytes(skl2onnx.to_onnx(trained, matrix[:1], options={"zipmap": as_maps}).SerializeToString())
    model = load_model("net", file, inputs=INPUTS)
    assert model.columns == ({"net": 1} if len(set(classes)) == 2 else {"net[0]": 0, "net[1]": 1, "net[2]": 2})
    np.testing.assert_allclose(model.predict(matrix.T), trained.predict_proba(matrix), atol=1e-6)


def test_weights_in_a_second_file(tmp_path):
    def load(weights):
        (tmp_path / "net.data").unlink(missing_ok=True)
        options = {"save_as_external_data": True, "location": "net.data", "size_threshold": 0}
        return load_model("net", linear(tmp_path / "net.onnx", weights=weights, **options), inputs=INPUTS)

    first, graph = load(WEIGHTS), (tmp_path / "net.onnx").read_bytes()
    second = load(2 * WEIGHTS)
    assert (tmp_path / "net.onnx").read_bytes() == graph
    assert first.fingerprint != second.fingerprint
    (tmp_path / "net.data").unlink()
    np.testing.assert_equal(pickle.loads(pickle.dumps(second)).predict(COLUMNS), 2 * first.predict(COLUMNS))
    with pytest.raises(InputError, match=r"net\.data: No such file"):
        load_model("net", tmp_path / "net.onnx", inputs=INPUTS)
    (tmp_path / "net.onnx").write_bytes(graph.replace(b"net.data", b"../.data"))
    with pytest.raises(InputError, match="outside its own folder"):
        load_model("net", tmp_path / "net.onnx", inputs=INPUTS)


def test_integer_inputs_take_only_integers(tmp_path):
    model = load_model("net", linear(tmp_path / "net.onnx", kind=onnx.TensorProto.INT64), inputs=INPUTS)
    np.testing.assert_equal(model.predict(COLUMNS), COLUMNS.T @ WEIGHTS)
    with pytest.raises(InputError, match="cannot hold nan"):
        model.predict(COLUMNS * np.nan)


def test_what_is_refused(tmp_path):
    with pytest.raises(ConfigError, match="takes 40 × 3 numbers for each entry"):
        load_model("net", linear(tmp_path / "net.onnx", (None, 40, 3)), inputs=INPUTS)
    with pytest.raises(ConfigError, match="takes 3 inputs"):
        load_model("net", linear(tmp_path / "net.onnx"), inputs=INPUTS[:2])
    with pytest.raises(ConfigError, match="'b' twice"):
        load_model("net", linear(tmp_path / "net.onnx"), inputs=INPUTS, outputs=["b", "b"])


@pytest.mark.parametrize("as_maps", [True, False])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("classes", [[0, 1, 1], [2, 1, 1], ["u", "b", "b"], [0, 1, 2]])
def test_a_support_vector_machine_gives_its_decision_function(training, tmp_path, classes, kernel, as_maps):
    matrix = np.nan_to_num(training[0])
    trained = SVC(kernel=kernel).fit(matrix, pd.Series(classes)[training[1]])
    file = tmp_path / "svc.onnx"
    file.write_bytes(skl2onnx.to_onnx(trained, matrix[:1], options={"zipmap": as_maps}).SerializeToString())
    model = load_model("svc", file, inputs=INPUTS)
    scores = model.predict(matrix.T)[:, list(model.columns.values())]
    np.testing.assert_allclose(np.squeeze(scores), trained.decision_function(matrix), atol=1e-3)


def test_scores_for_pairs_of_classes_are_refused(training, tmp_path):
    matrix = np.nan_to_num(training[0])
    trained = SVC(decision_function_shape="ovo").fit(matrix, training[1])
    (file := tmp_path / "svc.onnx").write_bytes(skl2onnx.to_onnx(trained, matrix[:1]).SerializeToString())
    with pytest.raises(InputError, match="not one score for each class"):
        load_model("svc", file, inputs=INPUTS)
