import boost_histogram as bh
import jobs
import numpy as np
import pytest
import uproot

import heppr


@pytest.fixture
def simulated(tmp_path):
    """Three files of one sample, the last without entries, and each way of storing the sum of weights."""
    parts = [jobs.events(size, 0, seed) for seed, size in enumerate((40_000, 30_000, 0))]
    for number, columns in enumerate(parts):
        path = jobs.write_root(tmp_path / f"mc_{number}.root", Events=columns, Runs={"sumw": np.array([1e5, 2e5])})
        with uproot.update(path) as file:
            file["cutflow"] = bh.Histogram(bh.axis.Regular(2, 0, 2)).fill([0, 1], weight=[5e5, 1])
    config = {
        "tree": "Events",
        "weight": "w",
        "cut": "pt > 30",
        "luminosity": 10,
        "signal": {"data": jobs.events(1000, 1, 9), "expected_yield": 7},
        "background": {"files": str(tmp_path / "mc_*.root"), "cross_section": 2},
        "discriminants": "a",
        "sum_of_weights": {"tree": "Runs", "expression": "sumw"},
    }
    return config, parts


def selected_sum(parts):
    return sum(each["w"] @ (each["pt"] > 30) for each in parts)


@pytest.mark.parametrize(
    ("stored", "total"),
    [
        (1234.5, 1234.5),
        ({"tree": "Runs", "expression": "sumw"}, 9e5),
        ({"histogram": "cutflow", "bin": 1}, 1.5e6),
        ({"expression": "w"}, None),
    ],
)
def test_each_source_of_the_sum_of_weights(simulated, tmp_path, stored, total):
    config, parts = simulated
    everything = sum(each["w"].sum() for each in parts)
    results = jobs.run(config | {"sum_of_weights": stored}, tmp_path)
    factor = 2 * 10 * 1000 / (total or everything)
    assert results["samples"]["background"]["yield"] == pytest.approx(factor * selected_sum(parts))
    assert results["processes"]["background"]["before_cuts"]["yield"] == pytest.approx(factor * everything)
    assert results["samples"]["signal"]["yield"] == pytest.approx(7)


def test_a_years_luminosity_and_a_replaced_weight(simulated, tmp_path):
    config, parts = simulated
    config["background"] |= {"luminosity": 30, "weight": "2 * w"}
    results = jobs.run(config, tmp_path)
    assert results["samples"]["background"]["yield"] == pytest.approx(2 * 30e3 / 9e5 * 2 * selected_sum(parts))
    assert "weight_replaced" in jobs.codes(results)


@pytest.mark.parametrize("stored", [{"tree": "Runs", "expression": "sumw"}, {"expression": "w"}, 1e5])
def test_a_partial_read_estimates_the_whole(simulated, tmp_path, stored):
    config, parts = simulated
    config["sum_of_weights"] = stored
    whole, partial = jobs.run(config, tmp_path), jobs.run(config, tmp_path, max_entries=45_000)
    present = sum(len(part["pt"]) for part in parts)
    read = [part["pt"][: 45_000 * len(part["pt"]) // present] for part in parts]
    assert partial["samples"]["background"]["entries"] == pytest.approx(sum((pt > 30).sum() for pt in read), abs=1)
    assert partial["samples"]["background"]["yield"] == pytest.approx(whole["samples"]["background"]["yield"], rel=0.02)
    assert partial["partial"]
    assert "partial" in jobs.codes(partial)
    assert not jobs.run(config, tmp_path, max_entries=70_000)["partial"]


@pytest.mark.parametrize("fault", ["cut off", "corrupt", "missing"])
@pytest.mark.parametrize("max_entries", [None, 10**6])
def test_a_skipped_file_adds_neither_entries_nor_its_sum(simulated, tmp_path, fault, max_entries):
    config, parts = simulated
    path = tmp_path / "mc_1.root"
    config["background"]["files"] = [str(tmp_path / f"mc_{number}.root") for number in range(3)]
    with uproot.open(path) as file:
        last_basket = int(file["Events"]["a"].member("fBasketSeek")[1])
    data = bytearray(path.read_bytes())
    data[last_basket + 200 : last_basket + 900] = bytes(700)
    path.write_bytes(data if fault == "corrupt" else data[: len(data) // 2])
    if fault == "missing":
        path.unlink()
    with pytest.raises(heppr.InputError, match=r"mc_1\.root"):
        jobs.run(config, tmp_path, max_entries=max_entries)
    results = jobs.run(config | {"skip_bad_files": True}, tmp_path, max_entries=max_entries)
    assert results["samples"]["background"]["yield"] == pytest.approx(2e4 / 6e5 * selected_sum(parts[:1]))
    assert [each["path"] for each in results["provenance"]["skipped_files"]] == [str(path)]
    assert "skipped_file" in jobs.codes(results)


def test_scaling_a_class_leaves_its_roc_alone(search, tmp_path):
    first = jobs.run(search, tmp_path)["discriminants"]["a"]
    search["signal"]["scale"] *= 1000
    second = jobs.run(search, tmp_path)["discriminants"]["a"]
    assert second["auc"] == pytest.approx(first["auc"])
    for before, after in zip(first["working_points"], second["working_points"], strict=True):
        assert after["inverse_background_efficiency"] == pytest.approx(before["inverse_background_efficiency"])
        assert after["purity"]["value"] > before["purity"]["value"]


def test_friends_pair_up_file_by_file(search, entries, tmp_path):
    for part in range(3):
        jobs.write_root(tmp_path / f"friend_{part}.root", Scores={"score": entries["qcd"]["b"][part::3]})
    search["background"][0] |= {
        "friends": {"nn": {"files": str(tmp_path / "friend_*.root")}},
        "aliases": {"c": "nn.score"},
    }
    search |= {"aliases": {"c": "b"}, "discriminants": ["b", "c"]}
    found = jobs.run(search, tmp_path)["discriminants"]
    assert found["c"] == found["b"]
    (tmp_path / "friend_2.root").unlink()
    with pytest.raises(heppr.InputError, match="friend 'nn' has 2 files"):
        jobs.run(search, tmp_path)


def test_a_typed_sum_of_weights_cannot_lose_a_file(simulated, tmp_path):
    (tmp_path / "mc_1.root").write_text("not ROOT")
    with pytest.raises(heppr.InputError, match=r"mc_1\.root.*cannot be skipped"):
        jobs.run(simulated[0] | {"sum_of_weights": 1e5, "skip_bad_files": True}, tmp_path)


@pytest.mark.parametrize("luminosity", [100, 300])
def test_years_add_up_and_share_their_groups_label(search, tmp_path, luminosity):
    search |= {"luminosity": luminosity, "sum_of_weights": 1e4}
    for sample, own in zip(
        (search["signal"], *search["background"]), ({}, {"luminosity": 40}, {"luminosity": 60}), strict=True
    ):
        del sample["scale"]
        sample |= {"cross_section": 1} | own | ({"group": "tt", "label": "$t$"} if own else {})
    results = jobs.run(search, tmp_path)
    assert ("luminosities_differ" in jobs.codes(results)) == (luminosity == 300)
    assert [each.label for each in results.analysis.processes] == ["sig", "$t$"]


@pytest.mark.parametrize("size", [0.1, 10])
def test_a_background_uncertainty_that_looks_like_a_percentage_is_pointed_out(search, size):
    results = jobs.run(search | {"optimize": {"background_uncertainty": size}}, None, output=False)
    messages = [each.message for each in results.notices if each.code == "large_uncertainty"]
    assert messages == ["A background_uncertainty of 10 is 1000%. For 10%, write 0.1."] * (size == 10)
