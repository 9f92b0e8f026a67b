import json
import threading
from functools import partial, reduce
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from operator import getitem

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
from click.testing import CliRunner
from ruamel.yaml import YAML
from sklearn.metrics import accuracy_score, mean_squared_error, roc_auc_score

import heppr
from heppr.cli import commands
from heppr.config import load_config
from heppr.errors import HepprError, InputError
from heppr.starter import describe_file, propose_config

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

SIZE = 600


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def start(tmp_path):
    """Save a proposal away from its inputs and run it. Gives its text, its configuration and its results."""

    def start(*files):
        text = propose_config(*map(str, files))
        path = tmp_path / "elsewhere" / "config.yaml"
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
        heppr.run(path, output=tmp_path / "output", no_plots=True)
        results = (tmp_path / "output" / "results.json").read_text(encoding="utf-8")
        return text, load_config(path), json.loads(results)

    return start


def write(path, trees, histograms=()):
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            arrays = {key: ak.Array(values) for key, values in columns.items()}
            tree = file.mktree(name, {key: array.type.content for key, array in arrays.items()})
            if len(next(iter(arrays.values()))):
                tree.extend(arrays)
        for name, values in dict(histograms).items():
            file[name] = np.array(values, float), np.linspace(0, 1, len(values) + 1)
    return path


def aucs(results):
    return {name: each["auc"]["value"] for name, each in results["discriminants"].items()}


def tmva_tree(rng, names, inputs, outputs):
    label = np.arange(SIZE) % len(names)
    columns = {"classID": label.astype(np.int32), "className": np.array(names)[label]}
    return columns | inputs(label) | {"weight": rng.uniform(0.5, 1.5, SIZE)} | outputs(label)


def test_inspect_lists_trees_columns_and_histograms(tmp_path):
    trees = {"Events": {"pt": np.ones(3, np.float32), "hits": [[1], [], [2, 3]]}, "meta/Runs": {"run": [1]}}
    path = write(tmp_path / "a.root", trees, {"cutflow": [3, 2]})
    lines = [" ".join(line.split()) for line in describe_file(str(path)).splitlines()]
    expected = ["Events: 3 entries, 3 columns", "pt float32", "hits int64[]", "meta/Runs: 1 entry, 1 column"]
    assert {*expected, "1 histogram", "cutflow"} <= set(lines)
    alone = describe_file(f"{path}:meta/Runs")
    assert "Events" not in alone
    assert "cutflow" not in alone


def test_inspect_takes_a_glob_and_other_formats(tmp_path):
    for name in "ab":
        np.savez(tmp_path / f"{name}.npz", score=np.zeros(1200))
    text = describe_file(str(tmp_path / "*.npz"))
    assert "a.npz (the first of 2 files)" in text
    assert "1,200 entries, 1 column" in text


@pytest.mark.parametrize("command", ["inspect", "init"])
def test_a_missing_file_gets_one_message(tmp_path, command):
    result = CliRunner().invoke(commands, [command, str(tmp_path / "absent.root")])
    assert (result.exit_code, result.stdout) == (1, "")
    assert "absent.root" in result.stderr


def test_tmva_goes_by_class_name_and_takes_only_methods(tmp_path, rng, start):
    def tree():
        return tmva_tree(
            rng,
            ["Background", "Signal"],
            lambda label: {"btag_score": rng.normal(3 * label)},
            lambda label: {name: rng.normal(label) for name in ("BDTG", "Fisher", "prob_Fisher")},
        )

    test = tree()
    _, _, results = start(write(tmp_path / "tmva.root", {"dataset/TrainTree": tree(), "dataset/TestTree": test}))
    expected = {n: roc_auc_score(test["classID"], test[n], sample_weight=test["weight"]) for n in ("BDTG", "Fisher")}
    assert aucs(results) == pytest.approx(expected, abs=1e-5)
    assert results["discriminants"]["BDTG"]["overtraining"]["signal"]["ks_distance"] > 0


def test_tmva_multiclass(tmp_path, rng, start):
    names = ["Signal", "bg 1", "bg2"]
    tree = tmva_tree(
        rng,
        names,
        lambda label: {"x": rng.normal(label)},
        lambda label: {f"BDTG.{name}": rng.random(SIZE) + (label == index) / 3 for index, name in enumerate(names)},
    )
    _, _, results = start(write(tmp_path / "tmva.root", {"dataset/TestTree": tree}))
    predicted = np.argmax([tree[f"BDTG.{name}"] for name in names], axis=0)
    assert results["multiclass"]["classes"] == names
    expected = accuracy_score(tree["classID"], predicted, sample_weight=tree["weight"])
    assert results["multiclass"]["accuracy"]["value"] == pytest.approx(expected)


@pytest.mark.parametrize("clue", ["histogram", "values", "leaf"])
def test_tmva_regression_finds_its_target(tmp_path, rng, start, clue):
    energy = rng.exponential(50, SIZE)
    prediction = rng.normal(energy, 5)
    tree = tmva_tree(
        rng,
        ["Regression"],
        lambda label: {"x": rng.random(SIZE), "energy": energy, "spectator": rng.random(SIZE)},
        lambda label: {"MLP.energy" if clue == "leaf" else "MLP": prediction},
    )
    histograms = {"dataset/InputVariables_Id/energy__Regression_target_Id": [1]} if clue == "histogram" else {}
    text, _, results = start(write(tmp_path / "tmva.root", {"dataset/TestTree": tree}, histograms))
    expected = mean_squared_error(energy, prediction, sample_weight=tree["weight"])
    assert results["regression"]["MLP"]["mse"]["value"] == pytest.approx(expected)
    assert ("guessed" in text) == (clue == "values")
    assert YAML(typ="safe").load(text)["variables"] == ["x", "spectator"]


@pytest.mark.parametrize("names", [["QCD", "Hbb", "Tbqq"], ["QCD", "Top"]])
def test_weaver(tmp_path, rng, start, names):
    label = np.arange(SIZE) % len(names)
    scores = rng.random((len(names), SIZE)) + np.equal.outer(range(len(names)), label) / 3
    columns = {f"label_{name}": label == index for index, name in enumerate(names)}
    columns |= {f"score_label_{name}": score for name, score in zip(names, scores, strict=True)}
    _, _, results = start(write(tmp_path / "pred.root", {"Events": columns | {"jet_pt": rng.random(SIZE)}}))
    if len(names) == 2:
        assert aucs(results) == pytest.approx({"score_label_Top": roc_auc_score(label, scores[1])}, abs=1e-5)
    else:
        assert results["multiclass"]["classes"] == names
        assert results["multiclass"]["accuracy"]["value"] == pytest.approx(accuracy_score(label, scores.argmax(0)))


def test_nanoaod_leaves_out_unfilled_taggers_and_an_unusable_weight(tmp_path, rng, start):
    flavour = rng.choice([0, 4, 5], SIZE)
    score = rng.random(SIZE) + flavour / 10
    jets = {
        "hadronFlavour": flavour,
        "btagPNetB": score,
        "btagPNetCvB": -score,
        "btagPNetCvNotB": 1 / score,
        "btagUParTAK4SvCB": 1 / score,
        "btagDeepB": rng.choice([-1, -2], SIZE),
    }
    columns = {"Jet": ak.unflatten(ak.zip(jets), np.full(SIZE // 3, 3)), "genWeight": -np.ones(SIZE // 3)}
    text, config, results = start(write(tmp_path / "nano.root", {"Events": columns}))
    assert [sample.name for sample in config.all_samples] == ["b", "c", "light"]
    assert aucs(results) == pytest.approx({"Jet_btagPNetB": roc_auc_score(flavour == 5, score)}, abs=1e-5)
    assert "# weight: genWeight" in text


def test_guesses_label_scores_direction_and_weight(tmp_path, rng, start):
    label = rng.integers(0, 2, SIZE)
    columns = {
        "eventNumber": np.arange(SIZE),
        "nJets": rng.integers(0, 4, SIZE),
        "mass": rng.normal(5 * label),
        "isSignal": label,
        "BDT_output": rng.normal(label),
        "ae_loss": rng.normal(-label),
        "weight_pileup_up": rng.random(SIZE),
        "evtWeight": rng.random(SIZE),
    }
    text, _, results = start(write(tmp_path / "a.root", {"info": {"run": [1]}, "ntuple": columns}))
    expected = {
        name: roc_auc_score(label, sign * columns[name], sample_weight=columns["evtWeight"])
        for name, sign in {"BDT_output": 1, "ae_loss": -1}.items()
    }
    assert aucs(results) == pytest.approx(expected, abs=1e-5)
    keys = {line.partition(":")[0] for line in text.splitlines() if "guessed" in line}
    assert {"tree", "weight", "signal", "discriminants"} <= keys


@pytest.mark.parametrize("ending", ["root", "npz"])
def test_finds_a_class_at_the_end_of_a_long_file(tmp_path, rng, ending):
    label = (np.arange(3_000_000) >= 2_980_000).astype(np.int8)
    columns = {"label": label, "score": label + rng.integers(0, 3, len(label), dtype=np.int8)}
    path = tmp_path / f"sorted.{ending}"
    if ending == "npz":
        np.savez(path, **columns)
    else:
        with uproot.recreate(path, compression=None) as file:
            tree = file.mktree("t", dict.fromkeys(columns, "int8"))
            for first in range(0, len(label), 100_000):
                tree.extend({name: values[first : first + 100_000] for name, values in columns.items()})
    assert "cut: label == 1" in propose_config(str(path))


@pytest.mark.parametrize("name", ["score: #1, [a]", "!score 'x' \"y\"", "$score$ $50%$", "score `v2`", "score µ\\"])
def test_odd_names_stay_text(tmp_path, rng, start, name):
    label = rng.integers(0, 2, SIZE)
    score = rng.normal(label)
    path = tmp_path / "it's: [odd] #1.parquet"
    pd.DataFrame({"true class": np.array(['"no": #', "signal's"])[label], name: score}).to_parquet(path)
    assert list(aucs(start(path)[2]).values()) == pytest.approx([roc_auc_score(label, score)], abs=1e-5)


def test_a_networks_outputs_in_one_array(tmp_path, rng, start):
    label = rng.integers(0, 3, SIZE)
    outputs = rng.random((SIZE, 3)) + np.eye(3)[label] / 3
    np.savez(tmp_path / "a.npz", y_true=label, y_pred=outputs)
    accuracy = start(tmp_path / "a.npz")[2]["multiclass"]["accuracy"]["value"]
    assert accuracy == pytest.approx(accuracy_score(label, outputs.argmax(1)))


def test_guesses_a_regression(tmp_path, rng, start):
    energy = rng.exponential(50, SIZE)
    columns = {"true_eta": rng.normal(size=SIZE), "true_energy": energy, "nn_energy": rng.normal(energy, 4)}
    pd.DataFrame(columns | {"nn_energy_std": rng.random(SIZE)}).to_csv(tmp_path / "a.csv")
    regression = start(tmp_path / "a.csv")[2]["regression"]
    assert list(regression) == ["nn_energy"]
    assert regression["nn_energy"]["mse"]["value"] == pytest.approx(mean_squared_error(energy, columns["nn_energy"]))


def test_two_relative_inputs_with_a_glob_and_a_tree(tmp_path, rng, start, monkeypatch):
    folder = tmp_path / "run[1]"
    folder.mkdir()
    monkeypatch.chdir(folder)
    scores = {"s": rng.normal(1, 1, SIZE), "b0": np.zeros(0), "b1": rng.normal(size=SIZE), "b2": rng.normal(size=SIZE)}
    for name, score in scores.items():
        write(f"{name}.root", {"t": {"dnn": score, "label": np.full(len(score), name == "s")}, "u": {"x": [1.0]}})
    results = start("s.root:t", "b*.root:t")[2]
    expected = roc_auc_score(np.arange(3 * SIZE) < SIZE, np.concatenate(list(scores.values())))
    assert aucs(results) == pytest.approx({"dnn": expected}, abs=1e-5)


def test_stored_histograms_in_one_file_or_two(tmp_path, start):
    histograms = {"pt_sig": [1, 1], "pt_bkg": [1, 1], "bdt_sig": [1, 3], "bdt_bkg": [3, 1], "data_obs": [9, 9]}
    one = start(write(tmp_path / "shapes.root", {}, histograms))[2]
    files = [
        write(tmp_path / f"{role}.root", {}, {"a": [1], "bdt": histograms[f"bdt_{role}"]}) for role in ("sig", "bkg")
    ]
    assert aucs(one) == aucs(start(*files)[2]) == pytest.approx({"discriminant": 0.75})


def test_nothing_to_judge_is_an_error(tmp_path, rng):
    one_class = str(write(tmp_path / "a.root", {"t": {"bdt": rng.random(9)}}))
    other = str(write(tmp_path / "b.root", {"t": {"pt": rng.random(9)}}))
    for files, message in {(one_class,): "name two files", (one_class, other): "share no column"}.items():
        with pytest.raises(InputError, match=message):
            propose_config(*files)
    with pytest.raises(InputError, match="only once"):
        propose_config(one_class, one_class)


@pytest.mark.parametrize(
    ("files", "path", "expected"),
    [
        ("higgs_uci_tmva.root", "discriminants/DNN_CPU/auc", 0.765284),
        ("NanoAODv5_sample.root", "discriminants/Jet_btagDeepFlavB/by_background/light/auc", 0.916758),
        ("nanoAOD_2015_CMS_Open_Data_ttbar.root", "discriminants/Jet_btagCSVV2/by_background/light/auc", 1.189210),
        ("PHYSLITE_example.root", "discriminants/GN2v00/auc", 1),
        ("delphes_10events.root", "discriminants/BTag/auc", 0.6875),
        ("vhbb_Zee_SR_gt400.root", "discriminants/discriminant/auc", 0.859455),
        ("fact_gammas.hdf5", "regression/gamma_energy_prediction/r2", 0.731004),
        ("higgsml_sig.csv higgsml_bkg.csv", "discriminants/DER_mass_transverse_met_lep/auc", 0.823774),
    ],
)
def test_real_files(reference_data, start, files, path, expected):
    results = start(*(reference_data / name for name in files.split()))[2]
    assert reduce(getitem, path.split("/"), results)["value"] == pytest.approx(expected, abs=1e-5)


def test_the_same_events_in_three_formats_give_one_result(reference_data, start):
    names = ("nano_dy.root", "nano_dy_rntuple.root", "nano_dy.parquet")
    first, *others = (aucs(start(reference_data / name)[2]) for name in names)
    assert list(first) == ["Jet_btagDeepC", "Jet_btagDeepFlavC"]
    assert others == [pytest.approx(first)] * 2


@pytest.mark.parametrize(("name", "message"), [("nano_dy_empty.root", "no entries"), ("higgsml_sig.csv", "two files")])
def test_real_files_with_nothing_to_judge(reference_data, name, message):
    with pytest.raises(InputError, match=message):
        propose_config(str(reference_data / name))


@pytest.mark.parametrize(("label", "signal"), [("classID", 0), ("is_signal", 1)])
def test_scores_that_all_lie_low_reverse_a_neutral_label(tmp_path, rng, label, signal):
    classes = np.arange(SIZE) % 2
    columns = {name: rng.normal(size=SIZE) - classes for name in ("BDT", "PyKeras", "Mine")}
    text = propose_config(str(write(tmp_path / "a.root", {"t": {label: classes} | columns})))
    assert f"{{name: signal, cut: {label} == {signal}}}" in text
    assert text.count("signal_is: low") == 2 * signal
    assert "PyKeras" in text
    assert "also separate: Mine\n" in text


def two_samples(rng, weights):
    tables = [
        {"bdt": rng.normal(mean, 1, SIZE)} | {name: rng.uniform(0.1, 2, SIZE) for name in names}
        for mean, names in zip((1, 0), weights, strict=True)
    ]
    return tables, np.arange(2 * SIZE) < SIZE, np.concatenate([table["bdt"] for table in tables])


@pytest.mark.parametrize(
    "weights",
    [
        (["WeightSignal"], ["WeightBack"]),
        ([], ["weight"]),
        (["weight_sig", "weight_bkg"], ["weight_bkg", "weight_sig"]),
        (["totalWeight", "weight"], ["weight", "puWeight"]),
    ],
)
def test_each_file_has_its_own_weight(tmp_path, rng, start, weights):
    tables, label, score = two_samples(rng, weights)
    results = start(*(write(tmp_path / f"{index}.root", {"t": table}) for index, table in enumerate(tables)))[2]
    weight = np.concatenate([t[names[0]] if names else np.ones(SIZE) for t, names in zip(tables, weights, strict=True)])
    assert aucs(results) == pytest.approx({"bdt": roc_auc_score(label, score, sample_weight=weight)}, abs=1e-5)


@pytest.mark.parametrize("names", ["TreeS TreeB", "sig_tree bkg_tree", "Signal/t Background/t", "signal ttbar"])
def test_a_signal_and_a_background_tree_in_one_file(tmp_path, rng, start, names):
    tables, label, score = two_samples(rng, ([], []))
    trees = dict(zip(names.split(), tables, strict=True)) | {"data": tables[0], "meta": {"n": [1]}}
    results = start(write(tmp_path / "a.root", dict(reversed(trees.items()))))[2]
    assert aucs(results) == pytest.approx({"bdt": roc_auc_score(label, score)}, abs=1e-5)


@pytest.mark.parametrize(
    ("tagger", "fractions"), [("GN2v01", {"pc": 0.2, "ptau": 0.01, "pu": 0.79}), ("DL1r", {"pc": 0.018, "pu": 0.982})]
)
def test_atlas_jets_keep_their_taus_and_get_the_log_ratio(tmp_path, rng, start, tagger, fractions):
    flavour = rng.choice([0, 4, 5, 15], SIZE)
    p = {name: rng.random(SIZE) for name in fractions} | {"pb": rng.random(SIZE) + (flavour == 5) / 2}
    with h5py.File(tmp_path / "a.h5", "w") as file:
        names = ["HadronConeExclTruthLabelID", *(f"{tagger}_{name}" for name in p)]
        file["jets"] = np.rec.fromarrays([flavour, *p.values()], names=names)
    _, config, results = start(tmp_path / "a.h5")
    assert [sample.name for sample in config.all_samples] == ["b", "c", "light", "tau"]
    ratio = p["pb"] / sum(fraction * p[name] for name, fraction in fractions.items())
    assert aucs(results) == pytest.approx({tagger: roc_auc_score(flavour == 5, ratio)}, abs=1e-5)


CLASSES = ["QCD", "Hbb", "Hcc", "Hgg", "H4q", "Hqql", "Zqq", "Wqq", "Tbqq", "Tbl"]
TEN_CLASSES = {
    "numbered": lambda y, p: {"label": y} | {f"out{i}": p[:, i] for i in range(10)},
    "one-hot array": lambda y, p: {"y_true": np.eye(10)[y], "y_pred": p},
    "texts": lambda y, p: {"process": np.array(CLASSES)[y]} | {f"p_{n}": p[:, i] for i, n in enumerate(CLASSES)},
    "counted from one": lambda y, p: {"label": y + 1, "probs": p},
    "flags": lambda y, p: {
        key: value for i, n in enumerate(CLASSES) for key, value in ((f"label_{n}", y == i), (f"score_{n}", p[:, i]))
    },
}


@pytest.mark.parametrize("layout", TEN_CLASSES)
def test_ten_classes_stay_ten(tmp_path, rng, layout):
    label = np.arange(SIZE) % 10
    # The network has learned nothing of the last class, so that only names can place its score.
    power = np.where(np.arange(10) < 9, 2, 2 * (layout == "counted from one"))
    p = np.exp(rng.normal(size=(SIZE, 10)) + power * np.eye(10)[label])
    p /= p.sum(axis=1, keepdims=True)
    columns = TEN_CLASSES[layout](label, p)
    np.savez(tmp_path / "a.npz", **columns)
    classes = YAML(typ="safe").load(propose_config(str(tmp_path / "a.npz")))["classes"]
    # These expressions are Python too, once an index picks a column.
    names = {name: values.T for name, values in columns.items()}
    assert len(classes) == 10
    for each in classes:
        (index,) = set(label[eval(each["cut"], {}, names)])
        assert np.array_equal(eval(each["score"], {}, names), p[:, index])


def test_weavers_classes_stay_though_one_file_has_only_two(tmp_path, rng):
    columns = {f"label_{name}": np.arange(SIZE) % 2 == index for index, name in enumerate(CLASSES)}
    columns |= {f"score_{name}": rng.random(SIZE) for name in columns}
    assert propose_config(str(write(tmp_path / "a.root", {"Events": columns}))).count("score: score_label_") == 10


def test_every_class_of_a_long_sorted_file_is_seen(tmp_path):
    label = np.repeat(np.arange(20, dtype=np.int8), 150_000)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["label"], file["score"] = label, label
    assert propose_config(str(tmp_path / "a.h5")).count("cut: label ==") == 20


WITHOUT_A_CLUE = {
    "weight: FILL_IN": lambda y, x: {"t": {"label": y, "bdt": x + y, "weight_mc": x**2, "weight_pileup": x**4}},
    "- FILL_IN": lambda y, x: {"t": {"label": y, "phi": x}},
    "cut: FILL_IN": lambda y, x: {"t": {"passTrigger": y, "bdt": x + y}},
    "score: FILL_IN": lambda y, x: {"t": {"label": np.arange(SIZE) % 10, "bdt": x}},
    "tree: FILL_IN": lambda y, x: {"one": {"bdt": x}, "other": {"bdt": x + 1}},
}


@pytest.mark.parametrize("blank", WITHOUT_A_CLUE)
def test_without_a_clue_a_blank_is_left_that_stops_the_run(tmp_path, rng, start, blank):
    path = write(tmp_path / "a.root", WITHOUT_A_CLUE[blank](np.arange(SIZE) % 2, rng.normal(size=SIZE)))
    text = propose_config(str(path))
    assert blank in text
    assert "signal_is" not in text
    with pytest.raises(HepprError, match="FILL_IN"):
        start(path)


def test_a_urls_secrets_are_not_printed(tmp_path, rng, monkeypatch):
    write(tmp_path / "a.root", {"t": {"label": np.arange(SIZE) % 2, "bdt": rng.random(SIZE)}})
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"127.0.0.1:{server.server_port}/a.root"
        try:
            url = f"http://me:MADEUP@{address}?authz=MADEUP"
            text = describe_file(url) + propose_config(url)
        finally:
            server.shutdown()
    assert "MADEUP" not in text
    assert f"http://${{URL_LOGIN}}@{address}?${{URL_QUERY}}" in text


@pytest.fixture
def trained(tmp_path, rng):
    """Train a small forest on a table that is then written, and propose a configuration for the two."""
    xgboost = pytest.importorskip("xgboost")

    def trained(target, truth, names=("x", "abs(eta)"), **parameters):
        x, eta = rng.normal(truth), rng.normal(size=SIZE)
        matrix = xgboost.DMatrix(np.c_[x, abs(eta)], truth, feature_names=names and list(names))
        xgboost.train(parameters | {"nthread": 1}, matrix, 2).save_model(tmp_path / "x.json")
        data = write(tmp_path / "a.root", {"t": {"x": x, "eta": eta, target: truth}})
        (tmp_path / "config.yaml").write_text(text := propose_config(str(tmp_path / "x.json"), str(data)))
        return text, load_config(tmp_path / "config.yaml")

    return trained


def test_a_model_becomes_the_score(tmp_path, trained):
    text, config = trained("label", np.arange(SIZE) % 2, objective="binary:logistic")
    assert {name: model.file for name, model in config.models.items()} == {"x_model": str(tmp_path / "x.json")}
    assert [each.expression for each in config.discriminants] == ["x_model"]
    assert "FILL_IN" not in text
    assert "Inputs (2):\n  x\n  abs(eta)\nOutputs (1)" in describe_file(str(tmp_path / "x.json"))


@pytest.mark.parametrize(("names", "inputs"), [(None, ("FILL_IN", "FILL_IN")), (("x", "mass"), ("x", "FILL_IN"))])
def test_a_models_unknown_inputs_are_blanks(trained, names, inputs):
    config = trained("label", np.arange(SIZE) % 2, names, objective="binary:logistic")[1]
    assert config.models["x_model"].inputs == inputs


def test_a_model_of_classes_and_one_of_a_quantity(trained, rng):
    text, _ = trained("label", np.arange(SIZE) % 3, objective="multi:softprob", num_class=3)
    (classifier,) = YAML(typ="safe").load(text)["classifiers"]
    assert classifier["scores"] == {f"label {index}": f"x_model[{index}]" for index in range(3)}
    config = trained("true_energy", rng.exponential(50, SIZE))[1]
    assert (config.target, [each.expression for each in config.predictions]) == ("true_energy", ["x_model"])


def test_a_pickle_is_refused_unread(tmp_path):
    (tmp_path / "model.pkl").write_bytes(b"\x80\x04")
    data = write(tmp_path / "a.root", {"t": {"x": [1.0]}})
    for command in (describe_file, partial(propose_config, str(data))):
        with pytest.raises(InputError, match="can run code"):
            command(str(tmp_path / "model.pkl"))


def test_tmvas_variables_leave_out_its_spectators(tmp_path, rng):
    def columns(*names):
        return lambda label: {name: rng.normal(label) for name in names}

    tree = tmva_tree(rng, ["Signal", "Background"], columns("pt", "m__jj", "event"), columns("BDT"))
    drawn = {f"dataset/InputVariables_Id/{name}__Signal_Id": [1] for name in ("pt", "m__jj")}
    text = propose_config(str(write(tmp_path / "tmva.root", {"dataset/TestTree": tree}, drawn)))
    assert YAML(typ="safe").load(text)["variables"] == ["pt", "m__jj"]
