import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pydantic import ValidationError

from heppr.config import SumOfWeights, Train, load_config
from heppr.errors import ConfigError

SMALLEST = {"signal": "s.root", "background": "b.root", "discriminants": "bdt"}
CLASSES = {"files": "f.root", "classes": [{"name": name, "cut": f"is_{name}", "score": f"p_{name}"} for name in "abc"]}
REGRESSION = {"files": "f.root", "weight": "w", "cut": "ok", "target": "e", "predictions": ["a", "b"]}
HISTOGRAMS = {"files": "f.root", "signal": {"histogram": "SR/s"}, "background": [{"histogram": "SR/tt"}]}


def test_smallest_configuration():
    config = load_config(SMALLEST)
    assert config.kind == "binary"
    assert [(sample.name, sample.label, sample.files) for sample in config.all_samples] == [
        ("signal", "signal", ("s.root",)),
        ("background", "background", ("b.root",)),
    ]
    assert [point.signal_efficiency for point in config.working_points] == [0.3, 0.5, 0.7, 0.9]
    assert (config.metrics.beta, config.optimize, config.plots.formats) == (1, None, ("pdf", "png"))
    assert (config.base, config.output) == (Path.cwd(), Path.cwd() / "results/heppr")
    with pytest.raises(ValidationError, match="frozen"):
        config.signal[0].name = "other"


def test_samples_inherit_from_the_top_level(load, full):
    signal, top, low, high = load(full).all_samples
    assert signal.cuts == ("nJet >= 2 && abs(eta) < 2.4", "hard")
    assert (signal.tree, signal.luminosity, low.luminosity) == ("Events", 138, 36.3)
    assert signal.sum_of_weights == SumOfWeights(tree="Runs", expression="genEventSumw")
    assert (low.sum_of_weights.bin, top.sum_of_weights) == (1, None)
    assert (top.name, top.weight, top.extra_weight) == ("tt", "genWeight * puWeight", "topPtWeight")
    assert top.aliases == {"ht": "HT", "hard": "ht > 500"}
    assert (signal.train, low.train) == (Train(tree="TrainTree"), Train(files=["low_train.root"]))
    assert [sample.replaces_weight for sample in (signal, top, low, high)] == [False, False, True, False]
    assert (top.process, high.process, high.friends["nn"].files) == ("tt", "QCD", ("scores.root",))


def test_options_names_and_edges(load, full):
    config = load(full)
    assert (config.plots.style, config.plots.formats, config.exports) == ("CMS", ("pdf",), ("root", "hepdata", "pyhf"))
    assert (config.discriminants[2].expression, config.discriminants[2].signal_is) == ("distance", "low")
    assert [point.name for point in config.working_points] == ["loose", "QCD 0.1%", "cut 0.2219 (bdt)"]
    assert config.versus[1].name == "abs(eta)"
    assert config.versus[1].edges == tuple(float(f"{tenths // 10}.{tenths % 10}") for tenths in range(25))


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ("mc/ttH.root", "ttH"),
        ("mc/ttH.root:dir/Events", "ttH"),
        ("mc/tt/*.root:Events", "tt"),
        ("mc/tt/**/part?.root", "tt"),
        (["qcd/a*.root", "qcd/b*.root"], "qcd"),
        ("root://host.example:1094//store/m1.5TeV.root:Events", "m1.5TeV"),
        ("https://host.example/dy.root?token=1", "dy"),
        ("table.csv.gz", "table"),
        ("run[1].root", "run[1]"),
    ],
)
def test_name_of_a_sample_in_a_list(files, name):
    assert load_config(SMALLEST | {"background": [{"files": files}, "other.root"]}).background[0].name == name


def test_other_workflows():
    classes, regression, histograms = map(load_config, (CLASSES, REGRESSION, HISTOGRAMS))
    assert (classes.kind, classes.classes[1].score, len(classes.working_points)) == ("multiclass", "p_b", 4)
    assert (regression.kind, regression.target_label, regression.working_points) == ("regression", "e", ())
    [sample] = regression.samples
    assert (sample.name, sample.files, sample.weight, sample.cuts) == ("sample", ("f.root",), "w", ("ok",))
    assert (histograms.discriminants[0].name, histograms.background[0].name) == ("discriminant", "tt")
    assert load_config(HISTOGRAMS | {"discriminants": "BDT (high pT"}).discriminants[0].label == "BDT (high pT"


def test_to_json_loads_back(load, full, studies):
    unweighted = SMALLEST | {"weight": "w", "signal": {"files": "s.root", "weight": None}, "working_points": []}
    from_files = map(load, (full, *studies.values()))
    for config in (*from_files, *map(load_config, (SMALLEST, CLASSES, REGRESSION, HISTOGRAMS, unweighted))):
        text = json.dumps(config.to_json(), allow_nan=False)
        for again in (load_config(json.loads(text)), load(text)):
            assert again.model_copy(update={"base": config.base, "output": config.output}) == config
        assert pickle.loads(pickle.dumps(config)) == config


def test_a_stored_configuration_with_everything_in_its_samples_loads():
    sample = {"tree": "T", "cut": ["ok"], "weight": "w", "aliases": {"ok": "n > 1"}, "scale": 1.0}
    stored = {
        "signal": [sample | {"name": "signal", "label": "signal", "files": ["s.root"]}],
        "background": [sample | {"name": "background", "label": "background", "files": ["b.root"]}],
        "discriminants": [{"name": "bdt", "expression": "bdt", "label": "bdt", "signal_is": "high"}],
        "optimize": {"figure_of_merit": "f1", "background_uncertainty": 0.1},
        "variations": [{"name": "v", "up": {"n": "n + 1"}}],
        "working_points": [],
    }
    config = load_config(stored)
    assert (config.signal[0].cuts, config.background[0].aliases, config.cuts) == (("ok",), {"ok": "n > 1"}, ())


@pytest.mark.parametrize("data", [{"bdt": np.zeros(3)}, pd.DataFrame({"bdt": [1.0]}), np.zeros(3, [("bdt", "f4")])])
def test_data_is_passed_on_untouched(data):
    config = load_config({"data": data, "signal": {"cut": "y"}, "background": {"data": data}, "discriminants": "bdt"})
    assert all(sample.data is data and not sample.files for sample in config.all_samples)
    assert load_config(config.to_json()).signal[0].files == ("<memory>",)
    assert load_config({"data": data, "target": "y", "predictions": "bdt"}).samples[0].data is data
    with pytest.raises(ConfigError, match="`files` or `data`, not both"):
        load_config(SMALLEST | {"signal": {"data": data, "files": "s.root"}})


def test_python_values_are_taken_and_left_unchanged():
    source = SMALLEST | {
        "signal": {"name": 2018, "files": Path("s.root"), "scale": np.float32(2)},
        "background": {"files": ("a.root",), "scale": 1},
        "weight": 1,
        "cut": True,
        "optimize": "punzi",
        "metrics": None,
        "versus": {"name": "pt", "edges": np.arange(3)},
    }
    config = load_config(source)
    [signal] = config.signal
    assert (signal.name, signal.files, signal.weight, signal.cuts) == ("2018", ("s.root",), "1", ("true",))
    assert (config.versus[0].edges, config.optimize.figure_of_merit) == ((0, 1, 2), "punzi")
    with pytest.raises(ConfigError, match=r"^luminosity: Expected a number, not True"):
        load_config(source := source | {"luminosity": True})
    assert source["luminosity"] is True


def test_paths(load, tmp_path, monkeypatch):
    smallest = "{signal: s.root, background: b.root, discriminants: bdt%s}"
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TAG", "v2")
    assert load(smallest % "").base == tmp_path
    assert load(smallest % "").output == Path.cwd() / "results/job"
    assert load(smallest % ", output: out").output == tmp_path / "out"
    assert load(smallest % ", output: '~/${TAG}'").output == tmp_path / "home/v2"
