"""A scan against the same working points worked out entry by entry."""

import pickle

import awkward as ak
import jobs
import numpy as np
import pytest

import heppr
from heppr.example.tagger import simulate_jets
from heppr.workflow.run import replot

INVERSE = "inverse_background_efficiency"
FORMULA = "log(GN2_pb / (fc * GN2_pc + (1 - fc) * GN2_pu))"
CODES = {"b": 5, "c": 4, "light": 0}
POINTS = [
    {"signal_efficiency": 0.6},
    {"signal_efficiency": 0.85},
    {"background_efficiency": 0.01, "background": "light"},
    {"background_efficiency": 0.1},
    {"threshold": 1.0},
]


def jets(count, seed=1):
    rng = np.random.default_rng(seed)
    return simulate_jets(count, seed) | {"w": rng.lognormal(0, 0.3, count) * np.where(rng.random(count) < 0.05, -1, 1)}


def configuration(expression=FORMULA, discriminant=None, source=None, **keys):
    samples = [{"name": name, "cut": f"flavour == {code}"} | (source or {}) for name, code in CODES.items()]
    scan = {"name": "fc", "value": 0.3, "range": [0.1, 0.9], "steps": 5}
    item = {"name": "D", "expression": expression, "scan": scan} | (discriminant or {})
    return {"signal": samples[0], "background": samples[1:], "discriminants": item, "working_points": POINTS} | keys


def by_entry(score, flavour, weight, point):
    """Each process's efficiency at a point."""
    if "threshold" in point:
        threshold = point["threshold"]
    else:
        names = (
            ["b"]
            if "signal_efficiency" in point
            else [point["background"]]
            if "background" in point
            else ["c", "light"]
        )
        held = np.isin(flavour, [CODES[name] for name in names])
        real = ~np.isnan(score)
        values, place = np.unique(-score[real], return_inverse=True)
        passing = np.cumsum(np.bincount(place, (weight * held)[real])) / weight[held].sum()
        if "signal_efficiency" in point:
            threshold = -values[np.argmax(passing >= point["signal_efficiency"] - 1e-12)]
        else:
            threshold = -values[np.flatnonzero(passing <= point["background_efficiency"] + 1e-12)[-1]]
    return {
        name: weight[(flavour == code) & (score >= threshold)].sum() / weight[flavour == code].sum()
        for name, code in CODES.items()
    }


def assert_close(found, score_of, flavour, weight, points=POINTS, sigmas=0.3):
    for step, value in enumerate(found["values"]):
        for point, own in zip(points, found["working_points"], strict=True):
            truth = by_entry(score_of(value), flavour, weight, point)
            for name in ("c", "light"):
                estimate = own[INVERSE][name][step]
                if truth[name] > 0 and estimate["value"] is not None:
                    error = estimate["value"] - estimate["low"]
                    assert abs(estimate["value"] - 1 / truth[name]) <= sigmas * error + 1e-9, (value, point, name)
                else:
                    assert truth[name] < 3 / len(flavour)


def ratio(data, fc):
    b, c, u = (data[f"GN2_p{name}"].astype(float) for name in "bcu")
    return b / (fc * c + (1 - fc) * u)


CASES = {
    "long tail": (FORMULA.removeprefix("log"), ratio),
    "log": (FORMULA, lambda data, fc: np.log(ratio(data, fc))),
    "saturating": (f"1 / (1 + exp(-4 * {FORMULA}))", lambda data, fc: 1 / (1 + np.exp(-4 * np.log(ratio(data, fc))))),
    "moving far": (f"{FORMULA} + 1000 * (fc - 0.3)", lambda data, fc: np.log(ratio(data, fc)) + 1000 * (fc - 0.3)),
    "tied": (f"floor(8 * {FORMULA}) / 8", lambda data, fc: np.floor(8 * np.log(ratio(data, fc))) / 8),
    "nan": (
        f"where(pt > 22, {FORMULA}, 0 / 0)",
        lambda data, fc: np.where(data["pt"] > 22, np.log(ratio(data, fc)), np.nan),
    ),
}


@pytest.mark.parametrize(
    ("case", "count", "weight"),
    [*((case, 20_000, None) for case in CASES), ("log", 20_000, "w"), ("log", 250_000, None)],
)
def test_every_step_agrees_with_the_entries(case, count, weight):
    data, (expression, score) = jets(count), CASES[case]
    results = jobs.run(configuration(expression, source={"data": data}, weight=weight), None, output=False)
    found = results["discriminants"]["D"]["scan"]
    assert found["values"] == pytest.approx([0.1, 0.3, 0.5, 0.7, 0.9])
    weights = data[weight] if weight else np.ones(count)
    assert_close(found, lambda fc: score(data, fc), data["flavour"], weights, sigmas=1e-6 if case == "tied" else 0.3)
    assert "nearest_edge" not in jobs.codes(results)


def test_the_chosen_value_is_the_nominal_result_and_a_step_is_a_job_of_its_own():
    source = {"data": jets(30_000)}
    found = jobs.run(configuration(source=source, weight="w"), None, output=False)["discriminants"]["D"]
    fixed = configuration(FORMULA.replace("fc", "0.7"), {"scan": None}, source, weight="w")
    other = jobs.run(fixed, None, output=False)["discriminants"]["D"]
    for position, point in enumerate(found["scan"]["working_points"]):
        for name in ("c", "light"):
            nominal, alone = (
                each["by_background"][name]["working_points"][position][INVERSE] for each in (found, other)
            )
            assert point[INVERSE][name][1] == point["chosen"][INVERSE][name] == nominal
            step = point[INVERSE][name][3]
            assert step["value"] - step["low"] == pytest.approx(alone["value"] - alone["low"], rel=0.15)


def test_a_score_whose_signal_is_low():
    data = jets(10_000)
    config = configuration(
        f"-{FORMULA}", {"signal_is": "low"}, {"data": data}, working_points=[POINTS[0], {"threshold": -1}]
    )
    found = jobs.run(config, None, output=False)["discriminants"]["D"]["scan"]
    assert_close(found, lambda fc: np.log(ratio(data, fc)), data["flavour"], np.ones(10_000), [POINTS[0], POINTS[-1]])


def test_jets_in_lists_and_a_parameter_inside_a_maximum(tmp_path):
    data = jets(9000)
    lists = {name: ak.unflatten(each, 3) for name, each in data.items()}
    path = jobs.write_root(tmp_path / "jets.root", Events={name: ak.from_regular(each) for name, each in lists.items()})
    found = jobs.run(configuration(files=path), None, output=False)["discriminants"]["D"]["scan"]
    assert_close(found, lambda fc: np.log(ratio(data, fc)), data["flavour"], np.ones(9000))
    config = configuration(f"Max$({FORMULA})", files=path)
    for sample in (config["signal"], *config["background"]):
        sample["cut"] = sample["cut"].replace("flavour", "flavour[0]")
    found = jobs.run(config, None, output=False)["discriminants"]["D"]["scan"]
    assert_close(
        found, lambda fc: np.log(ratio(data, fc)).reshape(-1, 3).max(axis=1), data["flavour"][::3], np.ones(3000)
    )


def test_regions_reuse_loading_and_replotting(tmp_path):
    data = jets(12_000)
    config = configuration(
        files=jobs.write_root(tmp_path / "jets.root", Jets=data),
        regions=[{"name": "soft", "cut": "pt < 60"}, {"name": "hard", "cut": "pt >= 60"}],
        plots={"figures": []},
    )
    first, hard = jobs.run(config, tmp_path), data["pt"] >= 60
    found = first["regions"]["hard"]["discriminants"]["D"]["scan"]
    assert_close(found, lambda fc: np.log(ratio(data, fc))[hard], data["flavour"][hard], np.ones(hard.sum()))
    again = jobs.run(config, tmp_path)
    assert again.reused
    replotted = replot(config, output=tmp_path / "out")
    for other in (again, heppr.load(tmp_path / "out"), replotted, pickle.loads(pickle.dumps(first))):
        jobs.assert_same_numbers(first["regions"], other["regions"])
    assert len((tmp_path / "out" / "tables" / "scan.csv").read_text().splitlines()) == 1 + 2 * 5 * len(POINTS)


def test_a_range_in_which_the_formula_is_nan_gets_a_notice():
    scan = {"scan": {"name": "fc", "value": 0.3, "range": [-50, 1], "steps": 3}}
    results = jobs.run(configuration(discriminant=scan, data=jets(3000)), None, output=False)
    assert any("steps of the scan" in each.message for each in results.notices)


def test_a_scan_reaches_the_score_of_each_fold():
    data = jets(3000)
    folded = {"expression": "", "folds": {"index": "Entry$ % 2", "scores": [FORMULA, FORMULA]}}
    plain, config = configuration(data=data), configuration(discriminant=folded, data=data)
    del config["discriminants"]["expression"]
    scans = (jobs.analyse(each).discriminants["D"].parameter_scan for each in (plain, config))
    expected, found = (each.working_points[1].inverse_background_efficiency["c"] for each in scans)
    assert (np.abs(found.value - expected.value) < 0.1 * (expected.high - expected.low)).all()
