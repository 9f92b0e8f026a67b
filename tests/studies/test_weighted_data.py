"""Data with weights, backgrounds from data and the options of the comparison, against numpy on the entries."""

import json
import re
from pathlib import Path

import jobs
import numpy as np
import pytest
from matplotlib.figure import Figure
from ruamel.yaml import YAML
from scipy import stats
from studies.test_observed import BACKGROUND, DATA, EDGES, PT_EDGES, SIGNAL, column, events, predicted, run, search

import heppr
from heppr.binning.counts import Counts
from heppr.gather.answers import tables_of
from heppr.metrics.agreement import Prediction, agreement
from heppr.studies.observed.findings import findings

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

S_WEIGHTS = np.random.default_rng(5).choice([1.6, -0.4], len(DATA["x"]), p=[0.7, 0.3])
WEIGHTED = {"data": DATA | {"sw": S_WEIGHTS, "w": np.full(len(S_WEIGHTS), 7.0)}, "weight": "sw", "blind": "x > 0.6"}
SHOWN = DATA["x"] <= 0.6


def test_weighted_data_have_their_own_weight_and_inherit_none():
    results = run(search(observed=WEIGHTED))
    found, weights = results["agreement"]["pt"], S_WEIGHTS[SHOWN]
    assert found["observed"] == pytest.approx(np.histogram(DATA["pt"][SHOWN], PT_EDGES, weights=weights)[0])
    squares = np.histogram(DATA["pt"][SHOWN], PT_EDGES, weights=weights**2)[0]
    assert found["observed_error"] == pytest.approx(np.sqrt(squares))
    assert results["agreement"]["x"]["observed"][6:] == results["agreement"]["x"]["observed_error"][6:] == [None] * 4
    total = results["observed"]["yield"]
    assert results["observed"]["entries"] == SHOWN.sum()
    assert (total["value"], total["high"]) == pytest.approx((weights.sum(), weights.sum() + np.sqrt(weights @ weights)))
    row = next(row for row in tables_of(results.job)["yields"].rows if row["blind"])
    assert row["yield"].value == pytest.approx(weights.sum())
    bars = heppr.plot.agreement(results.analysis, "pt", ax=Figure().subplots()).bands["observed"].get_segments()
    assert np.ptp(bars[0][:, 1]) == pytest.approx(2 * np.sqrt(squares[0]) / 20)
    unweighted = run(search(WEIGHTED["data"]))
    assert unweighted["agreement"]["pt"]["observed"] == np.histogram(DATA["pt"][SHOWN], PT_EDGES)[0].tolist()


@pytest.mark.parametrize("weight", [0.01, 30])
def test_one_weight_for_data_and_simulation_changes_no_test(weight):
    data = {name: np.append(values, np.full(25, 0.97 if name == "x" else 1)) for name, values in DATA.items()}
    scaled = search(observed={"data": data, "blind": False, "weight": str(weight)})
    scaled["background"]["scale"] *= weight
    plain, found = (run(config).analysis.agreement["x"].test for config in (search(data, False), scaled))
    assert (found.chi2, found.ndf, found.excess.p_value) == pytest.approx((plain.chi2, plain.ndf, plain.excess.p_value))
    assert found.excess.observed == pytest.approx(weight * plain.excess.observed)


def test_a_negative_bin_is_tested_with_the_variance_of_its_weights():
    # 20,000 entries of weight 1 or -1 in each bin.
    seen, mean = np.array([-100.0, 300]), np.array([100.0, 200])
    data = Counts(seen, np.full(2, 20_000.0), negative=(20_000 - seen) / 2)
    found = agreement(observed=data, prediction=Prediction(mean, np.zeros(2)))
    assert found.p_value == pytest.approx(stats.chi2.sf((200**2 + 100**2) / 20_000, 2), rel=0.01)


def test_an_export_has_the_sums_and_the_variance_of_weighted_data(tmp_path):
    edges, fit = [0, 0.2, 0.5, 1], {"exports": "pyhf", "fit": {"edges": [0, 0.2, 0.5, 1]}}
    results = jobs.run(search(observed=WEIGHTED | {"blind": False}, **fit), tmp_path)
    workspace = json.loads((tmp_path / "out" / "workspace.json").read_text())
    sums, squares = (np.histogram(DATA["x"], edges, weights=S_WEIGHTS**power)[0] for power in (1, 2))
    assert workspace["observations"][0]["data"] == pytest.approx(sums)
    background = next(sample for sample in workspace["channels"][0]["samples"] if sample["name"] == "b")
    errors = next(modifier["data"] for modifier in background["modifiers"] if modifier["type"] == "staterror")
    assert np.square(errors) == pytest.approx(predicted(BACKGROUND["x"], edges, power=2) + squares - sums, rel=0.01)
    assert "weighted_data_exported" in jobs.codes(results)


def test_the_recipe_for_a_fake_factor(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "recipes.md").read_text()
    config = YAML().load(re.search(r"## Estimate fakes.*?```yaml\n(.*?)```", page, re.DOTALL)[1])
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mc").mkdir()
    trees = {}
    for seed, name in enumerate(("mc/signal", "mc/prompt", "data")):
        drawn = events(4000, seed, 0.6 if "signal" in name else 3)
        trees[name] = {"bdt": drawn["x"], "pt": drawn["pt"], "is_tight": drawn["n"] > 0}
        if name != "data":
            trees[name]["genWeight"] = drawn["w"]
        jobs.write_root(f"{name}.root", Events=trees[name], Runs={"genEventSumw": np.array([1e6])})
    results = jobs.run(config, tmp_path)
    data, prompt = trees["data"], trees["mc/prompt"]
    prompt_weights, edges = prompt["genWeight"] * 2.5 * 138_000 / 1e6, np.linspace(0, 1, 11)

    def fakes(power=1, size=1.0, hidden=1.0):
        total = 0
        for tree, weights in ((data, 1.0), (prompt, -size * prompt_weights)):
            weights = weights * np.where(tree["pt"] < 50, 0.3, 0.2) * ~tree["is_tight"] * (tree["bdt"] <= hidden)
            total = total + np.histogram(tree["bdt"], edges, weights=weights**power)[0]
        return total

    def tight(power=1):
        return np.histogram(prompt["bdt"], edges, weights=(prompt_weights * prompt["is_tight"]) ** power)[0]

    found = results.analysis.agreement["bdt"]
    assert found.processes["fakes"].value == pytest.approx(fakes())
    assert found.statistical.high - found.statistical.value == pytest.approx(np.sqrt(fakes(2) + tight(2)))
    assert found.observed[:6].tolist() == np.histogram(data["bdt"][data["is_tight"]], edges)[0][:6].tolist()
    assert found.blind.tolist() == [False] * 6 + [True] * 4
    # The cross-section raises the prompt background and lowers the fakes, and the factor moves both parts of those.
    of_prompt = 0.1 * tight() + fakes(size=1.1) - fakes()
    rise = np.sqrt(fakes(2) + tight(2) + of_prompt**2 + (0.3 * fakes()) ** 2)
    assert (found.expected.high - found.expected.value)[:6] == pytest.approx(rise[:6], rel=1e-6)
    channel = json.loads((tmp_path / "out" / "workspace.json").read_text())["channels"][0]
    exported = next(sample["data"] for sample in channel["samples"] if sample["name"] == "fakes")
    assert exported == pytest.approx(np.add.reduceat(fakes(), [0, 3, 6]))
    assert results["fit"]["bdt"]["signal"]["significance"] > 0


def test_the_simulation_is_scaled_to_the_data_and_only_its_shape_is_tested():
    norm = {"name": "norm", "normalisation": 0.5}
    config = search(agreement={"scale_to_data": True}, variations=norm)
    config["background"]["scale"] = 2.0
    results, keep = run(config), BACKGROUND["x"] <= 0.6
    factor = SHOWN.sum() / (0.2 * BACKGROUND["w"][keep].sum())
    for name, values, edges, kept in (("x", BACKGROUND["x"], EDGES, True), ("pt", BACKGROUND["pt"], PT_EDGES, keep)):
        found = results["agreement"][name]
        assert column(found) == pytest.approx(factor * predicted(values, edges, kept))
        errors = factor * np.sqrt(predicted(values, edges, kept, power=2))
        assert column(found, "high") - column(found) == pytest.approx(errors)
        assert found["free_factors"] == {"the simulation": pytest.approx(factor / 10)}
    free = run(search(fit={"free": "b", "edges": [0, 1]}))["agreement"]["x"]
    assert (results["agreement"]["x"]["chi2"], results["agreement"]["x"]["ndf"]) == pytest.approx(
        (free["chi2"], 5), 0.01
    )
    assert "With the simulation scaled to them" in next(findings(results.analysis)).text
    hidden = run(search(blind=True, agreement={"scale_to_data": True}))["agreement"]["x"]
    assert column(hidden) == pytest.approx(predicted(BACKGROUND["x"], EDGES))


def test_a_stacked_signal_is_part_of_the_prediction():
    signals = [{"name": "s", "data": SIGNAL, "scale": 0.1}, {"name": "other", "data": SIGNAL, "scale": 0.3}]
    shift = {"name": "shift", "samples": "s", "up": {"w": "2 * w"}}
    results = run(search(blind=False, signal=signals, agreement={"stack_signal": "s"}, variations=shift))
    signal = np.histogram(SIGNAL["x"], EDGES, weights=0.1 * SIGNAL["w"])[0]
    found = results.analysis.agreement["x"]
    assert found.expected.value == pytest.approx(predicted(BACKGROUND["x"], EDGES) + signal)
    added = (found.expected.high - found.expected.value) ** 2 - (found.statistical.high - found.expected.value) ** 2
    assert np.sqrt(added) == pytest.approx(signal)
    artists = heppr.plot.agreement(results.analysis, ax=Figure().subplots())
    assert artists.areas["s"].get_paths()[0].vertices[:, 1].max() == pytest.approx(found.expected.value.max())
    assert ("s" in artists.lines, "other" in artists.lines) == (False, True)
    with pytest.raises(heppr.ConfigError, match="Name the one to stack"):
        run(search(signal=signals, agreement={"stack_signal": True}))
    with pytest.raises(heppr.ConfigError, match="without `observed`"):
        run(search(observed=[], agreement={"scale_to_data": True}))


@pytest.mark.parametrize("blind", ["x > 0.2", "score > 0.2", "tail"])
def test_a_variable_that_was_not_blinded_has_no_blind_bins(blind):
    edges = np.linspace(20, 420, 81)
    keys = {"discriminants": {"name": "score", "expression": "x"}, "aliases": {"tail": "x > 0.2 || n > 7"}, "plots": {}}
    variables = [{"expression": "pt", "edges": edges.tolist()}, {"name": "twice", "expression": "2 * x"}]
    found = run(search(blind=blind, variables=variables, **keys)).analysis.agreement
    visible = predicted(BACKGROUND["pt"], edges, BACKGROUND["x"] <= 0.2)
    assert ((visible == 0) & (predicted(BACKGROUND["pt"], edges) != 0)).any()
    assert not found["pt"].blind.any()
    assert found["pt"].expected.value == pytest.approx(visible)
    assert found["score"].blind.any()
    assert found["twice"].blind.any()


def test_a_whole_prediction_is_not_drawn_beside_a_thinned_one():
    found = run(search(blind="x > 0.2 || (pt >= 60 && pt < 100)")).analysis.agreement["pt"]
    assert found.blind.tolist() == [False, False, True, False]
    visible = predicted(BACKGROUND["pt"], PT_EDGES, BACKGROUND["x"] <= 0.2)
    assert found.expected.value == pytest.approx(np.where(found.blind, 0, visible))
