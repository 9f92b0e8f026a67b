"""The example's files, and the physics that its configurations' comments promise, judged without heppr's metrics."""

from pathlib import Path

import jobs
import numpy as np
import pytest
import uproot
from scipy.stats import ks_2samp
from sklearn.metrics import accuracy_score, mean_squared_error, roc_auc_score, roc_curve

from heppr.config import load_config
from heppr.errors import OutputError
from heppr.example import write_example
from heppr.example.simulation import simulate

CONFIGURATIONS = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example") / "new: [folder]"
    write_example(folder)
    return folder


def read(path, tree):
    with uproot.open({path: None}) as file:
        return file[tree].arrays(library="np")


def selected(folder, tree):
    config = load_config(folder / "quickstart.yaml")
    parts = []
    for sample in config.all_samples:
        events = read(folder / sample.files[0], tree)
        factor = sample.cross_section * 1000 * config.luminosity
        factor /= read(folder / sample.files[0], "Runs")["genEventSumw"].sum()
        events["weight"] = factor * events["genWeight"].astype(float) * events["puWeight"]
        events["is_signal"] = np.full(len(events["pt"]), sample in config.signal)
        passes = (events["pt"] > 300) & (events["mass"] > 1000)
        parts.append({name: values[passes] for name, values in events.items()})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@pytest.fixture(scope="module")
def events(folder):
    return selected(folder, "Events")


def auc(events, name):
    return roc_auc_score(events["is_signal"], events[name], sample_weight=abs(events["weight"]))


@pytest.mark.parametrize("source", CONFIGURATIONS, ids=lambda path: path.stem)
def test_configuration_is_copied_loads_and_says_that_it_is_simulated(folder, source):
    assert (folder / source.name).read_bytes() == source.read_bytes()
    config = load_config(folder / source.name)
    assert "Simulated" in config.plots.text
    assert all(
        (config.base / file).is_file() for sample in config.all_samples + config.observed for file in sample.files
    )


def test_files_are_small_seeded_ttrees(folder):
    assert sum(path.stat().st_size for path in folder.glob("data/*.root")) < 1.2e7
    with uproot.open({folder / "data/qcd.root": None}) as file:
        assert file.classname_of("Events") == "TTree"
    np.testing.assert_equal(read(folder / "data/qcd.root", "Events"), simulate()["qcd.root"]["Events"])


def test_roc_curves_cross_and_reach_high_rejection(events):
    def background_efficiency(name):
        background, signal, _ = roc_curve(events["is_signal"], events[name], sample_weight=abs(events["weight"]))
        return np.interp([0.25, 0.9], signal, background)

    bdt, network = background_efficiency("bdt"), background_efficiency("nn")
    assert 0 < network[0] < min(bdt[0] / 2, 2e-4)
    assert bdt[1] < network[1] / 2


def test_scores_and_weights_have_their_difficulties(events):
    assert 0.01 < np.mean(events["nn"][events["is_signal"]] == 1) < 0.1
    assert 0.01 < np.mean(events["weight"] < 0) < 0.1
    assert auc(events, "distance") < 0.2
    trainings = [auc(events, f"anomaly_{number}") for number in range(1, 6)]
    assert 0.8 < min(trainings) < max(trainings) - 0.02 < auc(events, "bdt")


def test_significance_is_a_few(events):
    passes = events["nn"] > 0.999
    signal = events["weight"][passes & events["is_signal"]].sum()
    assert 2 < signal / np.sqrt(events["weight"][passes & ~events["is_signal"]].sum()) < 6


def test_only_the_network_is_overtrained(folder, events):
    training = selected(folder, "TrainEvents")

    def p_value(name):
        return ks_2samp(events[name][events["is_signal"]], training[name][training["is_signal"]]).pvalue

    assert p_value("nn") < 1e-3 < 0.05 < p_value("bdt")
    assert 0 < auc(training, "nn") - auc(events, "nn") < 0.02


def test_only_the_network_sculpts_the_mass(events):
    background = ~events["is_signal"]
    in_window = abs(events["mass"][background] - 1500) < 130

    def enrichment(name):
        scores = events[name][background]
        return in_window[scores > np.quantile(scores, 0.95)].mean() / in_window.mean()

    assert enrichment("bdt") < 1.2 < 1.8 < enrichment("nn")


def test_the_search_goes_from_the_trees_to_the_limit(folder, events, tmp_path):
    assert len((folder / "limit.yaml").read_text().splitlines()) < 50
    results, data = jobs.run(folder / "limit.yaml", tmp_path), read(folder / "data/observed.root", "Events")
    expected = events["weight"][~events["is_signal"]]
    assert abs(len(data["bdt"]) - expected.sum()) < 3 * np.sqrt(expected.sum() + (expected**2).sum())
    signal, control = results["regions"]["SR"], results["regions"]["CR"]
    assert signal["observed"]["entries"] == np.sum((data["nb"] < 2) & (data["bdt"] <= 0.4))
    assert signal["agreement"]["bdt"]["observed"][14:] == [None] * 6
    assert control["observed"]["entries"] == np.sum(data["nb"] == 2)
    assert control["processes"]["ttbar"]["yield"] > 0.8 * control["observed"]["entries"]
    assert all(each["p_value"] > 0.05 for region in (signal, control) for each in region["agreement"].values())
    assert "rateParam" in (tmp_path / "out/combine/datacard.txt").read_text()
    assert 0.3 < results["fit"]["bdt"]["X"]["limit"][2] < 3


def test_jets_are_tagged_and_regressed(folder):
    jets = read(folder / "data/jets.root", "Jets")
    scores = np.stack([jets[sample.score] for sample in load_config(folder / "multiclass.yaml").classes], axis=1)
    assert 0.75 < accuracy_score(jets["label"], scores.argmax(axis=1)) < 0.9
    errors = [mean_squared_error(jets["true_energy"], jets[f"{name}_energy"]) for name in ("nn", "bdt", "raw")]
    assert errors == sorted(errors)


def test_writing_again_gives_the_same_files(tmp_path):
    assert write_example(tmp_path) == write_example(tmp_path)
    assert set(write_example(tmp_path)) == {path for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["search.yaml", "data/signal.root", "data/qcd.root"])
def test_a_users_file_is_never_overwritten(tmp_path, name):
    path = tmp_path / name
    path.parent.mkdir(exist_ok=True)
    if name == "data/qcd.root":
        with uproot.recreate(path) as file:
            file.mktree("Events", {"bdt": "f4"})
    else:
        path.write_text("mine")
    content = path.read_bytes()
    with pytest.raises(OutputError, match=f"would overwrite .*{path.name}"):
        write_example(tmp_path)
    assert {other: other.read_bytes() for other in tmp_path.rglob("*.*")} == {path: content}


def test_a_folder_that_cannot_be_made_is_reported(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(OutputError, match="Cannot write the example"):
        write_example(tmp_path / "file")
