"""A background that reads the observed files is data: it shows no hidden entry, and takes no variation unasked."""

import shutil
from pathlib import Path

import awkward as ak
import jobs
import numpy as np
import pandas as pd
import pytest
import uproot

import heppr
from heppr.store import formats
from heppr.workflow.check import check
from heppr.workflow.run import replot

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")


def events(size, shift, seed):
    rng = np.random.default_rng(seed)
    return {"x": rng.normal(shift, 1, size), "pt": rng.exponential(40, size), "tight": rng.integers(0, 2, size)}


SIGNAL, TOP, DATA, OTHER_YEAR = events(800, 2, 1), events(900, 0, 2), events(1500, 0.3, 3), events(700, 0, 4)
VISIBLE = int((DATA["x"] <= 1).sum())


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, columns in {"signal": SIGNAL, "top": TOP, "data": DATA, "data_2": OTHER_YEAR}.items():
        jobs.write_root(f"{name}.root", Events=columns)


def search(fakes=None, observed=None, **keys):
    return {
        "signal": {"files": "signal.root", "scale": 0.01},
        "background": [
            {"name": "top", "files": "top.root", "scale": 0.1},
            {"name": "fakes", "scale": 1} | (fakes or {"files": "data.root"}),
        ],
        "observed": observed or {"files": "data.root", "blind": "x > 1"},
        "discriminants": "x",
        "working_points": {"threshold": 0.5},
        "plots": {"figures": []},
    } | keys


def entries(results, region=None):
    return (results["regions"][region] if region else results)["samples"]["fakes"]["entries"]


@pytest.mark.parametrize(
    "fakes",
    [
        {"files": "./data.root:Events"},
        {"files": "dat?.root", "tree": "Events;1"},
        {"files": "link.root"},
        {"files": "copy.root"},
        {"data": DATA},
        {"files": "data.root", "aliases": {"x": "pt / 100"}, "cut": "x > -99"},
    ],
    ids=["tree", "glob", "link", "copy", "in memory", "another meaning of x"],
)
def test_hidden_entries_are_left_out_however_the_file_is_named(fakes):
    Path("link.root").symlink_to("data.root")
    shutil.copy("data.root", "copy.root")
    results = jobs.run(search(fakes), None, output=False)
    assert entries(results) == results["processes"]["fakes"]["before_cuts"]["entries"] == VISIBLE
    assert results["samples"]["top"]["entries"] == len(TOP["x"])
    assert "reads_observed" in jobs.codes(results)


@pytest.mark.parametrize("copy", [lambda data: data, pd.DataFrame, lambda data: data | {"factor": np.ones(1500)}])
def test_hidden_entries_are_left_out_of_data_in_memory(copy):
    config = search({"data": copy(DATA)}, {"data": DATA, "blind": "x > 1"})
    assert entries(jobs.run(config, None, output=False)) == VISIBLE


def test_unrelated_tables_with_a_common_column_are_not_taken_for_copies():
    config = search({"data": events(1500, 0, 9) | {"pt": DATA["pt"]}}, {"data": DATA, "blind": "x > 1"})
    assert entries(jobs.run(config, None, output=False)) == 1500


def test_one_shared_file_is_enough():
    results = jobs.run(search({"files": "data*.root"}), None, output=False)
    assert entries(results) == VISIBLE + (OTHER_YEAR["x"] <= 1).sum()


@pytest.mark.parametrize("blind", [True, "x > 1"])
@pytest.mark.parametrize("fakes", [{"cut": "!tight"}, {"cut": "passes", "aliases": {"passes": "!tight"}}])
def test_an_inverted_cut_loses_no_entry(blind, fakes):
    observed = {"files": "data.root", "cut": "passes", "aliases": {"passes": "tight"}, "blind": blind}
    results = jobs.run(search({"files": "data.root"} | fakes, observed), None, output=False)
    assert entries(results) == (DATA["tight"] == 0).sum()


def test_what_a_region_hides_is_left_out_of_all_regions():
    regions = [{"name": "high", "cut": "pt > 50", "blind": True}, {"name": "any", "cut": "pt > 10", "blind": False}]
    results = jobs.run(search(regions=regions), None, output=False)
    assert (entries(results, "high"), entries(results, "any")) == (0, ((DATA["pt"] > 10) & (DATA["pt"] <= 50)).sum())


@pytest.mark.parametrize(
    ("keys", "options"),
    [
        (
            {"variations": {"name": "shift", "samples": "fakes", "up": {"x": "x - 1"}}, "event_id": "floor(1e6 * pt)"},
            {},
        ),
        ({"variables": "pt", "versus": {"name": "pt", "edges": [0, 30, 300]}, "optimize": {"categories": 2}}, {}),
        ({"split": {"test": "tight == 1", "train": "tight == 0"}}, {}),
        ({"reweight": {"variables": {"name": "pt", "edges": [0, 30, 900]}, "to": "top"}}, {}),
        ({}, {"max_entries": 600}),
    ],
    ids=["variation", "studies", "split", "reweight", "limit"],
)
def test_data_that_differ_only_in_hidden_entries_give_the_same_output(tmp_path, keys, options):
    excess = events(77, 0, 5) | {"x": np.linspace(1.1, 3, 77)}
    found = []
    for data in (DATA, {name: np.r_[excess[name], DATA[name]] for name in DATA}):
        jobs.write_root("data.root", Events=data)
        output = jobs.run(search(**keys), tmp_path, workers=1, **options).output
        records, _ = formats.restore(output)
        sums = {key: (dict(stored.record), stored.entries) for key, stored in records.stored.items()}
        texts = {path.name: path.read_text() for path in (output / "tables").iterdir() if path.is_file()}
        found.append((sums, texts, jobs.numbers(heppr.load(output).document)))
    np.testing.assert_equal(*found)


def background_shifts(results):
    shifts = results["discriminants"]["x"]["variations"]
    return {
        name: {process: one["shift"] for process, one in shifts[name]["up"]["working_points"][0]["yields"].items()}
        for name in shifts
    }


def test_only_a_variation_that_names_it_applies_also_without_the_files(tmp_path):
    variations = [
        {"name": "scale", "up": {"x": "x + 0.25"}},
        {"name": "luminosity", "normalisation": 0.1},
        {"name": "fake rate", "normalisation": 0.3, "samples": "fakes"},
    ]
    config = search(observed={"files": "data.root", "blind": False}, variations=variations)
    results = jobs.run(config, tmp_path)
    for path in tmp_path.glob("*.root"):
        path.unlink()
    for found in (results, heppr.load("out"), replot(config, output="out"), heppr.load("out")):
        shifts = background_shifts(found)
        assert jobs.codes(found) & {"reads_observed", "data_not_varied"} == {"data_not_varied"}
        assert shifts["scale"]["top"] == pytest.approx(0.1 * ((TOP["x"] >= 0.25) & (TOP["x"] < 0.5)).sum())
        assert (shifts["scale"]["fakes"], shifts["luminosity"]["fakes"]) == (0, 0)
        assert shifts["fake rate"]["fakes"] == pytest.approx(0.3 * (DATA["x"] >= 0.5).sum())


def test_a_variation_of_a_fake_factor_is_told_to_name_its_sample():
    fakes = {"files": "data.root", "weight": "factor", "aliases": {"factor": "0.1"}}
    with pytest.raises(heppr.ConfigError, match="To vary it, add `samples: fakes`"):
        check(search(fakes, variations={"name": "rate", "up": {"factor": "0.2"}}))


def test_simulation_in_one_table_with_the_data_keeps_its_variations():
    table = {name: np.r_[SIGNAL[name], TOP[name], DATA[name]] for name in DATA}
    config = search(
        data=table | {"kind": np.repeat([0, 1, 2], [800, 900, 1500])},
        signal={"cut": "kind == 0", "scale": 1},
        background={"name": "top", "cut": "kind == 1", "scale": 1},
        variations={"name": "luminosity", "normalisation": 0.1},
    )
    config["observed"] = {"data": config["data"], "cut": "kind == 2"}
    shifts = background_shifts(jobs.run(config, None, output=False))
    assert shifts["luminosity"]["top"] == pytest.approx(0.1 * (TOP["x"] >= 0.5).sum())


def test_sums_that_an_older_release_filled_with_hidden_entries_are_not_replotted(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("heppr.workflow.run.found_in_files", lambda config: {})
        patch.setattr("heppr.workflow.filling.readings_of", lambda config: None)
        assert entries(jobs.run(search(), tmp_path)) == len(DATA["x"])
    with pytest.raises(heppr.ConfigError, match="differ in the cut"):
        replot(search(), output="out")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (search(observed="data.root"), "'fakes' selects only entries of 'observed', and all of those are blind"),
        (search({"files": "data.root", "cut": "!tight"}, "data.root", cut="pt > 5"), "all of those are blind"),
        (
            search(observed={"files": "data.root", "friends": {"net": "copy.root"}, "blind": "net.x > 1"}),
            "Give 'fakes' the same friend",
        ),
        (
            search({"files": "data_2.root", "train": {"files": "data.root"}}, train={"tree": "Training"}),
            "The training set of 'fakes' reads the entries of 'observed'",
        ),
        (
            search(luminosity=1)
            | {"background": {"files": "data.root", "cross_section": 1, "sum_of_weights": {"expression": "pt"}}},
            "would count the blind entries of 'observed'",
        ),
    ],
)
def test_what_cannot_be_kept_blind_is_refused(config, words):
    shutil.copy("data.root", "copy.root")
    for call in (check, lambda config: jobs.run(config, None, output=False)):
        with pytest.raises(heppr.ConfigError, match=words):
            call(config)


def test_a_copy_is_known_by_its_lists_if_it_has_nothing_else():
    with uproot.recreate("jets.root") as file:
        file.mktree("Events", {"jets": ak.unflatten(DATA["x"], 3)})
    shutil.copy("jets.root", "copy.root")
    first_jet = {"aliases": {"x": "jets[0]"}}
    config = search({"files": "copy.root"} | first_jet, {"files": "jets.root", "blind": "x > 1"} | first_jet)
    assert entries(jobs.run(config, None, output=False)) == (DATA["x"][::3] <= 1).sum()
