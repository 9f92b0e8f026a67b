import json

import awkward as ak
import by_entry
import jobs
import numpy as np
import pandas as pd
import pytest

import heppr
from heppr.fill import pieces


def exact_auc(signal, backgrounds, score):
    joined = {key: np.concatenate([each[key] for each in backgrounds]) for key in (score, "w")}
    return by_entry.auc(*by_entry.curve(signal[score], joined[score], signal["w"], joined["w"])[1:])


def passing(columns, score, threshold):
    return columns["w"] @ (columns[score].astype(np.float64) >= threshold)


def test_all_backgrounds_and_each(search, selected, tmp_path):
    search["working_points"] = [
        {"name": "tight", "background_efficiency": 0.01, "background": "top"},
        {"name": "loose", "signal_efficiency": 0.9},
        {"name": "legacy", "threshold": 0.7, "discriminant": "a"},
    ]
    results = jobs.run(search, tmp_path)
    document = json.loads((tmp_path / "out" / "results.json").read_text())
    assert document == results.to_dict()
    for name, columns in selected.items():
        weights, sample = columns["w"], document["samples"][name]
        expected = len(weights), weights.sum(), weights.sum() ** 2 / (weights @ weights), (weights < 0).mean()
        assert [sample[key] for key in ("entries", "yield", "effective_entries", "negative_share")] == pytest.approx(
            expected
        )
    found = document["discriminants"]["a"]
    assert found["auc"]["value"] == pytest.approx(exact_auc(selected["sig"], [selected["qcd"], selected["top"]], "a"))
    assert [each["name"] for each in found["working_points"]] == ["tight", "loose", "legacy"]
    assert len(document["discriminants"]["b"]["working_points"]) == 2
    for name in ("qcd", "top"):
        alone = found["by_background"][name]
        assert alone["auc"]["value"] == results.scan("a", background=name).auc
        assert alone["auc"]["value"] == pytest.approx(exact_auc(selected["sig"], [selected[name]], "a"))
        for point, own in zip(found["working_points"], alone["working_points"], strict=True):
            assert own["threshold"] == point["threshold"]
            assert own["confusion_matrix"]["fp"] == pytest.approx(passing(selected[name], "a", point["threshold"]))
            assert point["yields"][name]["value"] == pytest.approx(own["confusion_matrix"]["fp"])
            assert (
                point["processes"][name]["entries"] == (selected[name]["a"].astype(float) >= point["threshold"]).sum()
            )
    assert 0.0098 < found["by_background"]["top"]["working_points"][0]["background_efficiency"]["value"] <= 0.01
    assert jobs.codes(results) == {"negative_weights"}


def test_each_signal_is_its_own_hypothesis_and_a_group_is_summed(search, selected, tmp_path):
    qcd, top = search["background"]
    search |= {
        "signal": [search["signal"], top],
        "background": qcd,
        "discriminants": ["a", {"name": "b", "signal": "top"}],
    }
    results = jobs.run(search, tmp_path)
    by_signal = results["discriminants"]["a"]["by_signal"]
    for name in ("sig", "top"):
        assert by_signal[name]["auc"]["value"] == pytest.approx(exact_auc(selected[name], [selected["qcd"]], "a"))
        assert by_signal[name]["working_points"][1]["signal_efficiency"]["value"] == pytest.approx(0.5, abs=1e-3)
    assert results.scan("b").auc == pytest.approx(exact_auc(selected["top"], [selected["qcd"]], "b"))
    search |= {"signal": [each | {"group": "both"} for each in search["signal"]], "discriminants": "a"}
    grouped = jobs.run(search, tmp_path)["discriminants"]["a"]
    assert "by_signal" not in grouped
    assert grouped["auc"] == results["discriminants"]["a"]["auc"]


def test_workers_pieces_and_file_order_change_nothing(search, tmp_path, monkeypatch):
    search |= {"reference": "a", "versus": {"name": "pt", "edges": [30, 50, 200]}, "optimize": {"categories": 3}}
    monkeypatch.setattr("heppr.workflow.layouts._SMALL", 0)
    monkeypatch.setattr("heppr.workflow.layouts._ENTRIES", 10_000)
    first = jobs.run(search, tmp_path, workers=1)
    monkeypatch.setattr(pieces, "_SMALLEST_PIECE", 1000)
    search["background"][0]["files"] = [str(tmp_path / "qcd" / f"{part}.root") for part in (2, 0, 1)]
    jobs.assert_same_numbers(first.document, jobs.run(search, tmp_path, workers=5).document)


def test_objects_take_their_events_weight(tmp_path):
    rng = np.random.default_rng(0)
    counts = rng.poisson(3, 5000)
    flavour = rng.choice([0, 5], counts.sum())
    flat = {"flavour": flavour, "tag": rng.normal(flavour / 4, 1), "pt": rng.exponential(40, counts.sum())}
    weight, met = rng.normal(1, 0.7, 5000), rng.random(5000)
    path = jobs.write_root(
        tmp_path / "jets.root",
        Events={f"Jet_{k}": ak.unflatten(v, counts) for k, v in flat.items()} | {"w": weight, "met": met},
    )
    config = {
        "files": path,
        "weight": "w",
        "cut": "good && met > 0.2",
        "aliases": {"good": "Jet_pt > 20"},
        "discriminants": "Jet_tag",
    }
    config |= {"signal": {"cut": "Jet_flavour == 5"}, "background": {"cut": "Jet_flavour == 0"}}
    flat |= {"w": np.repeat(weight, counts)}
    kept = (flat["pt"] > 20) & (np.repeat(met, counts) > 0.2)
    signal, background = ({key: each[kept & (flavour == code)] for key, each in flat.items()} for code in (5, 0))
    assert jobs.run(config, tmp_path).scan().auc == pytest.approx(exact_auc(signal, [background], "tag"))
    with pytest.raises(heppr.ConfigError, match=r"for each object.*Sum\$"):
        jobs.run(config | {"discriminants": "met"}, tmp_path)


@pytest.mark.parametrize("container", [dict, pd.DataFrame, ak.Array])
def test_data_in_memory_replaces_files(search, entries, tmp_path, container):
    expected = jobs.run(search, tmp_path).document
    del search["tree"]
    for sample in (search["signal"], *search["background"]):
        del sample["files"]
        sample["data"] = container(entries[sample["name"]])
    results = jobs.run(search, tmp_path)
    jobs.assert_same_numbers(expected, results.document)
    assert heppr.load(tmp_path / "out").document == results.document
    assert not jobs.run(search, tmp_path).reused


def small(signal, background, **more):
    return {"signal": {"data": signal}, "background": {"data": background}, "discriminants": "d"} | more


def test_notices(tmp_path):
    rng = np.random.default_rng(0)
    high, low = {"d": rng.normal(2, 1, 500), "w": np.ones(500)}, {"d": rng.normal(0, 1, 500), "w": np.ones(500)}
    assert jobs.codes(jobs.run(small(high, low), tmp_path)) == set()
    inverted = jobs.run(small(low, high), tmp_path)
    assert jobs.codes(inverted) == {"inverted"}
    assert inverted.scan().auc < 0.2
    heavy = low | {"w": np.where(low["d"] == low["d"].max(), 50.0, 1)}
    assert "heavy_entry" in jobs.codes(jobs.run(small(high, heavy, weight="w"), tmp_path))
    unreachable = jobs.run(small({"d": np.where(high["d"] > 2, high["d"], np.nan)}, low), tmp_path)
    assert jobs.codes(unreachable) >= {"nan_scores", "unreachable_target"}
    assert [each["threshold"] is None for each in unreachable["discriminants"]["d"]["working_points"]][::3] == [
        False,
        True,
    ]
    shared = {
        "data": high,
        "signal": {"weight": "d / 10 + 1"},
        "background": {"weight": "1 - d / 10"},
        "discriminants": "d",
    }
    assert "shared_entries" in jobs.codes(jobs.run(shared, tmp_path))
    with pytest.warns(heppr.HepprWarning, match="signal_is: low"):
        heppr.run(small(low, high), output=tmp_path / "out", no_plots=True)


def test_one_empty_background_of_several_is_a_notice(search, tmp_path):
    search["background"][1]["cut"] = "pt < 0"
    results = jobs.run(search, tmp_path)
    assert "empty_process" in jobs.codes(results)
    assert list(results["discriminants"]["a"]["by_background"]) == ["qcd"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tree": "Event"}, "Did you mean 'Events'"),
        ({"weight": "ww"}, r"no column 'ww'. Did you mean 'w'"),
        ({"cut": "pt < 0"}, r"selection of the signal \('sig'\) is empty: none of 30,000 entries passes 'pt < 0'"),
        ({"weight": "event == 10000007 ? sqrt(-1) : 1", "cut": "pt > 0"}, r"weight .* is nan in entry 7 of .*sig.root"),
        ({"weight": "-w"}, r"weights of the signal \('sig'\) sum to -"),
        ({"weight": "0"}, "sum to 0"),
        ({"discriminants": {"name": "d", "expression": "sqrt(-pt)"}}, "'d' is NaN for every"),
        ({"cut": "pt"}, "pt"),
    ],
)
def test_bad_input_is_named_and_leaves_earlier_output(search, tmp_path, change, message):
    jobs.run(search, tmp_path)
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()}
    with pytest.raises(heppr.HepprError, match=message):
        jobs.run(search | change, tmp_path)
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*") if path.is_file()} == before


def test_a_nan_weight_that_is_cut_away_is_harmless(search, selected, tmp_path):
    results = jobs.run(search | {"weight": "pt > 30 ? w : sqrt(-1)"}, tmp_path)
    assert results["samples"]["top"]["yield"] == pytest.approx(selected["top"]["w"].sum())
    assert results["processes"]["top"]["before_cuts"]["yield"] is None


def test_a_branch_missing_from_the_90th_file(search, entries, tmp_path):
    for number in range(100):
        columns = {key: each[:50] for key, each in entries["qcd"].items() if (key, number) != ("b", 89)}
        jobs.write_root(tmp_path / "qcd" / f"more_{number:03}.root", Events=columns)
    with pytest.raises(heppr.InputError, match=r"more_089.root:Events has no column 'b'"):
        jobs.run(search | {"skip_bad_files": True}, tmp_path)


def test_histograms_past_the_memory_limit_are_refused(search, tmp_path, monkeypatch):
    monkeypatch.setattr("heppr.workflow.refusals.MEMORY_LIMIT", 1 << 20)
    with pytest.raises(heppr.ConfigError, match=r"histograms .* would take"):
        jobs.run(search, tmp_path)


def test_too_many_histograms_are_refused_before_any_file_is_opened(tmp_path):
    config = {
        "signal": "s.root",
        "background": [f"b{k}.root" for k in range(500)],
        "discriminants": [f"d{k}" for k in range(400)],
    }
    with pytest.raises(heppr.ConfigError, match="limit of 100,000 histograms"):
        jobs.run(config, tmp_path)


def test_no_number_depends_on_what_the_store_has_room_for(search, monkeypatch):
    search |= {"optimize": {"categories": 2}, "reference": "a", "variations": {"name": "u", "up": {"w": "w * a"}}}
    search["working_points"] = [{"signal_efficiency": 0.3}, {"background_efficiency": 0.1, "background": "top"}]
    roomy = jobs.run(search, None, output=False, workers=1).document
    monkeypatch.setattr("heppr.store.store._FINE_BYTES", 0)
    monkeypatch.setattr("heppr.store.store._COARSE_BYTES", 0)
    assert jobs.run(search, None, output=False, workers=1).document == roomy
