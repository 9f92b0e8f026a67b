"""Jobs in which a fit could easily claim too much."""

import json

import numpy as np
import pytest
import uproot
from jobs import run

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")


def search(signal=30, background=20_000, **more):
    rng = np.random.default_rng(0)
    return {
        "signal": {"data": {"x": rng.normal(2, 1, 3000)}, "expected_yield": signal},
        "background": [{"name": "qcd", "data": {"x": rng.normal(0, 1, 30_000)}, "expected_yield": background}],
        "discriminants": "x",
        "optimize": {"categories": 3},
    } | more


def fit_of(config):
    return run(config, None, output=False)["fit"]["x"]["signal"]


def said(results):
    return " ".join(finding.text for finding in results.findings)


def test_a_subtracted_background_keeps_its_normalisation_uncertainty():
    config, scores = search(50, 10_000), np.random.default_rng(1).normal(1, 1, 5000)
    config["background"] += [
        {"name": "prompt", "data": {"x": scores, "w": -np.ones(5000)}, "weight": "w", "scale": 0.04}
    ]
    ways = {"normalisation": 0.5}, {"up": {"w": "w * 1.5"}, "down": {"w": "w / 1.5"}}
    factor, varied = (fit_of(config | {"variations": {"name": "n", "samples": "prompt", **way}}) for way in ways)
    assert factor["significance"] == pytest.approx(varied["significance"], rel=0.01)
    assert factor["impacts"]["n"]["significance_cost"] > 0.05


def test_the_notices_of_a_subtracted_background_are_true():
    config = search(variations={"name": "n", "samples": "prompt", "normalisation": 0.5})
    scores = np.random.default_rng(1).normal(0, 1, 5000)
    config["background"] += [{"name": "prompt", "data": {"x": scores}, "weight": "-1", "scale": 0.04}]
    notices = " ".join(notice.message for notice in run(config, None, output=False).notices)
    assert "prompt (100% of its entries)" in notices
    assert "prompt has no positive nominal yield" in notices


def test_events_that_are_listed_four_times_count_once():
    def results(copies):
        config = search(30 * copies, 20_000 * copies, event_id="event")
        for sample in (config["signal"], *config["background"]):
            scores = sample["data"]["x"]
            sample["data"] = {"x": np.repeat(scores, copies), "event": np.repeat(np.arange(len(scores)), copies)}
        found = run(config, None, output=False)
        fit, own = found["fit"]["x"]["signal"], found["discriminants"]["x"]
        cut, categories = own["best_cut"]["figure_of_merit"]["value"], own["categories"]["significance"]
        return [fit["significance"], fit["limit"][2], fit["significance_error"], cut, categories]

    assert results(4) == pytest.approx(results(1), rel=0.05)


@pytest.mark.parametrize(("signal", "effect"), [(10, "raises the limit"), (300, "lowers the significance")])
def test_the_costliest_uncertainty_goes_by_what_matters(signal, effect):
    variations = [{"name": "acceptance", "samples": "signal", "normalisation": 0.4}]
    optimize = {"categories": 3, "simulation_uncertainty": signal > 10}
    results = run(search(signal, variations=variations, optimize=optimize), None, output=False)
    assert f"which {effect} by" in said(results)
    # An uncertainty on the signal alone cannot hide a signal that is there.
    assert ("costliest uncertainty is acceptance" in said(results)) == (signal == 10)


@pytest.mark.parametrize("blind", [False, "x > 1"])
def test_visible_data_scale_a_free_background(blind, tmp_path):
    observed = {"data": {"x": np.random.default_rng(1).normal(0, 1, 40_000)}, "blind": blind}
    results = run(search(300, fit="qcd", observed=observed, exports="pyhf"), tmp_path)
    fit, doubled = results["fit"]["x"]["signal"], fit_of(search(300, 40_000, fit="qcd"))
    assert fit["scaled_to_data"] == {"qcd": pytest.approx(2, rel=0.02)}
    assert fit["limit"][2] == pytest.approx(doubled["limit"][2], rel=0.03)
    assert "The visible data scale qcd by " in said(results)
    samples = json.loads((results.output / "workspace.json").read_bytes())["channels"][0]["samples"]
    assert sum(samples[1]["data"]) == pytest.approx(40_000, rel=0.02)


def test_data_that_agree_leave_a_free_background_alone():
    observed = {"data": {"x": np.random.default_rng(1).normal(0, 1, 20_100)}, "blind": False}
    assert fit_of(search(fit="qcd", observed=observed)) == fit_of(search(fit="qcd"))


@pytest.mark.parametrize(("events", "is_scaled"), [(115, False), (130, True)])
def test_data_that_are_listed_four_times_are_no_stronger_evidence(events, is_scaled):
    # Against 100 expected events, 115 are 1.4 standard deviations high, and 130 are 2.6.
    observed = {"data": {"x": np.random.default_rng(1).normal(0, 1, events)}, "blind": False}
    config = search(40, 400, fit="qcd", observed=observed, event_id="event")
    for sample in (config["signal"], *config["background"], observed):
        scores = sample["data"]["x"]
        sample["data"] = {"x": np.repeat(scores, 4), "event": np.repeat(np.arange(len(scores)), 4)}
    assert ("scaled_to_data" in fit_of(config)) == is_scaled


def test_a_free_background_at_its_least_leaves_the_data_to_the_others():
    rng = np.random.default_rng(0)

    def sample(count, in_control, mean=0):
        return {"data": {"x": rng.normal(mean, 1, count), "nb": np.arange(count) < in_control * count}}

    config = search(fit={"free": ["qcd", "top"]}, observed=sample(10_000, 0.25) | {"blind": False})
    config["signal"] |= sample(3000, 0, mean=2)
    config["background"] = [
        {"name": name, "expected_yield": 5000} | sample(30_000, share) for name, share in [("qcd", 0.3), ("top", 0.4)]
    ]
    config["regions"] = [{"name": "SR", "cut": "nb == 0"}, {"name": "CR", "cut": "nb == 1", "control": True}]
    results = run(config, None, output=False)
    factors = results["fit"]["x"]["signal"]["scaled_to_data"]
    # The exact solution has top at -1 and qcd at 3. Without top, the Poisson estimate is the ratio of the totals.
    assert factors == {"qcd": pytest.approx(10_000 / 5000, rel=0.03), "top": 0.01}
    assert "top by 0.01 (the least that is allowed)" in said(results)
    assert "before any free normalisation" in said(results)


def test_a_middle_training_stands_for_its_group_in_the_headlines_and_the_export(tmp_path):
    blurs = {"lucky": 0, "middle": 0.5, "unlucky": 1}
    scores = [{"name": name, "expression": f"x + {blur} * noise", "group": "nets"} for name, blur in blurs.items()]
    config, rng = search(300, discriminants=scores, exports="pyhf"), np.random.default_rng(1)
    for sample in (config["signal"], *config["background"]):
        sample["data"]["noise"] = rng.normal(0, 1, len(sample["data"]["x"]))
    results = run(config, tmp_path)
    assert results["fit"]["lucky"]["signal"]["significance"] > results["fit"]["middle"]["signal"]["significance"]
    assert "the fit of middle (a middle one of the 3 trainings of nets) expects" in results.findings[0].text
    assert "The best cut is middle ≥" in said(results)
    assert "lucky" not in said(results)
    assert (results.output / "workspace.json").read_bytes() == (results.output / "workspaces/middle.json").read_bytes()


def test_a_headline_says_that_it_is_the_best_of_several():
    results = run(search(discriminants=["x", {"name": "same", "expression": "2 * x"}]), None, output=False)
    assert "That is the highest significance of 2 scores. As the best of 2 close values" in results.findings[0].text


@pytest.mark.parametrize("seed", range(3))
def test_the_card_has_no_shape_that_rounds_to_zero_and_gives_the_range_of_r(seed, tmp_path):
    rng = np.random.default_rng(seed)
    config = search(1, exports="combine", variations={"name": "v", "samples": "VV", "up": {"w": "w * 2"}})
    rare = {"x": rng.normal(0.5, 1, 3000), "w": rng.uniform(0.5, 1.5, 3000)}
    config["background"] += [{"name": "VV", "data": rare, "weight": "w", "expected_yield": 100}]
    results = run(config, tmp_path)
    with uproot.open(results.output / "combine" / "shapes.root") as file:
        assert float(f"{file['x/VV_vDown'].values().sum() / file['x/VV'].values().sum():f}") > 0
    highest = (results.output / "combine" / "datacard.txt").read_text().split("--rMax ")[1].split(".")[0]
    assert int(highest) > results["fit"]["x"]["signal"]["limit"][-1] > 20
