"""Jobs on what a script holds: arrays, histograms and functions."""

import awkward as ak
import boost_histogram as bh
import jobs
import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import heppr


def histogram(values, weights=None):
    made = bh.Histogram(bh.axis.Regular(50, -1, 1), storage=bh.storage.Weight())
    return made.fill(values, weight=weights)


def test_a_run_without_output_writes_nothing_until_asked(search, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    results = jobs.run(search, None, output=False)
    assert not list((tmp_path / "here").iterdir())
    results.write(tmp_path / "later", no_plots=True)
    jobs.assert_same_numbers(heppr.load(tmp_path / "later").document, jobs.run(search, tmp_path).document)


@pytest.mark.parametrize("bare", [True, False])
def test_a_sample_can_be_a_histogram(entries, tmp_path, bare):
    made = {name: histogram(entries[name]["a"], abs(entries[name]["w"])) for name in ("sig", "qcd")}
    config = {"signal": made["sig"], "background": made["qcd"]}
    results = jobs.run(config if bare else {role: {"data": each} for role, each in config.items()}, tmp_path)
    weights = np.concatenate([each.values() for each in made.values()])
    expected = roc_auc_score(np.repeat([1, 0], 50), np.tile(np.arange(50), 2), sample_weight=weights)
    assert results.scan().auc == pytest.approx(expected, abs=1e-12)
    assert heppr.load(tmp_path / "out").document == results.document


def test_histograms_do_not_mix_with_arrays(entries):
    with pytest.raises(heppr.ConfigError, match="do not mix"):
        jobs.analyse({"signal": histogram(entries["sig"]["a"]), "background": {"data": entries["qcd"]}})


class Counting:
    def __init__(self):
        self.seen = []

    def __call__(self, inputs):
        self.seen.append(np.asarray(inputs)[:, 0].copy())
        return np.tanh(np.asarray(inputs)[:, 0])


@pytest.mark.parametrize("per_object", [False, True])
def test_a_model_sees_an_entry_once_and_only_if_it_is_needed(entries, monkeypatch, per_object):
    model, passes = Counting(), []
    data = {name: {key: entries[name][key] for key in ("b", "pt")} for name in ("sig", "qcd")}
    nested = {name: {key: ak.unflatten(each, 2) for key, each in own.items()} for name, own in data.items()}
    config = {
        "models": {"net": {"function": model, "inputs": ["b"]}},
        "signal": {"data": (nested if per_object else data)["sig"]},
        "background": {"data": (nested if per_object else data)["qcd"]},
        "variables": [],
        "cut": "net > -0.5 && pt > 40",
        "regions": [{"name": "wide", "cut": "pt > 50"}, {"name": "narrow", "cut": "pt > 80"}],
        "discriminants": ["net", {"name": "twice", "expression": "2 * net"}],
    }

    def progress(stage, fraction):
        if stage == "Reading" and not passes:
            passes.append(stage)
            model.seen.clear()

    results = jobs.run(config, None, output=False, progress=progress)
    needed = np.concatenate([each["b"][each["pt"] > 40] for each in data.values()]).astype(np.float32)
    assert np.array_equal(np.sort(np.concatenate(model.seen).astype(np.float32)), np.sort(needed))
    kept = [each["b"][(each["pt"] > 80) & (np.tanh(each["b"]) > -0.5)] for each in data.values()]
    expected = roc_auc_score(np.repeat([1, 0], list(map(len, kept))), np.concatenate(kept))
    assert results.scan("net", region="narrow").auc == pytest.approx(expected, abs=1e-5)


def test_a_histogram_is_never_taken_for_scores(entries):
    plain = bh.Histogram(bh.axis.Regular(50, -1, 1)).fill(entries["sig"]["a"])
    with pytest.raises(heppr.DataError, match="from_histograms"):
        heppr.CutScan.from_arrays(signal=plain, background=[0.0])
    with pytest.raises(heppr.InputError, match="is a histogram"):
        jobs.analyse({"signal": {"data": {"a": plain}}, "background": {"data": entries["qcd"]}, "discriminants": "a"})


@pytest.mark.parametrize("key", ["signal", "weight"])
def test_an_array_in_the_wrong_place_is_shown_the_right_one(entries, key):
    config = {"signal": {"data": entries["sig"]}, "background": {"data": entries["qcd"]}, "discriminants": "a"}
    with pytest.raises(heppr.ConfigError, match="`data`"):
        jobs.analyse(config | {key: entries["sig"]["a"]})


@pytest.mark.parametrize("count", [5, 10, 11, 30])
def test_a_few_heavy_entries_widen_the_auc_by_about_one_of_them(count):
    rng = np.random.default_rng(1)
    scores = {"s": rng.normal(3, 1, 2000), "light": rng.normal(0, 1, 20_000), "heavy": rng.normal(-1, 1, count)}
    scales = {"s": 1, "light": 0.01, "heavy": 1000 / count}
    signal, *background = ({"name": name, "data": {"x": scores[name]}, "scale": scales[name]} for name in scores)
    auc = jobs.analyse({"signal": signal, "background": background, "discriminants": "x"}).shown[0].scan.estimate("auc")
    assert 0.3 / count < auc.value - auc.low < 2 / count


@pytest.mark.parametrize(("given", "expected"), [({}, ["b", "pt"]), ({"variables": []}, [])])
def test_the_variables_default_to_the_inputs_of_a_model(entries, given, expected):
    config = {"signal": {"data": entries["sig"]}, "background": {"data": entries["qcd"]}, "discriminants": "net"}
    config["models"] = {"net": {"function": Counting(), "inputs": ["b", "pt"]}}
    assert [each.name for each in jobs.analyse(config | given).config.variables] == expected


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: heppr.run({}, outptu=False), "Did you mean 'output'"),
        (lambda: heppr.CutScan.from_arrays([1], [0]), "signal=…, background=…"),
        (lambda: heppr.plot.roc([0, 1], [0.2, 0.3]), "sources, ax=…"),
        (lambda: heppr.CutScan.from_arrays(signal=[1], background=[0]).at(0.7), "signal_efficiency"),
    ],
)
def test_a_call_with_the_wrong_arguments_is_told_the_right_ones(call, words):
    with pytest.raises(heppr.HepprError, match=words):
        call()
