"""Rates, turn-on curves and jobs without a background, against sums over the entries."""

import re

import awkward as ak
import numpy as np
import pytest
from jobs import assert_same_numbers, codes, events, run
from scipy.stats import binomtest

import heppr
from heppr.metrics.intervals import Band
from heppr.metrics.triggers import turn_on_of

SIGNAL, ZERO_BIAS, MUONS = events(4000, 2, 1), events(20_000, 0, 2), events(6000, 0.5, 3)


def job(folder=None, **keys):
    config = {"signal": {"data": SIGNAL}, "discriminants": "b", "weight": "w", "cut": "pt > 30"} | keys
    return run(config, folder, workers=1, **({} if folder else {"output": False}))


def rate_of(data, total, threshold, cut=30):
    return total * data["w"][(data["pt"] > cut) & (data["b"] >= threshold)].sum() / data["w"].sum()


def efficiency_of(threshold, chosen=SIGNAL["pt"] > 30, score=SIGNAL["b"], weights=SIGNAL["w"]):
    return weights[chosen & (score >= threshold)].sum() / weights[chosen].sum()


def test_rates_in_regions_are_those_of_the_entries():
    results = job(
        background=[{"name": "jets", "data": ZERO_BIAS, "rate": 31000}, {"name": "mu", "data": MUONS, "rate": 500}],
        working_points=[{"threshold": 2}, {"rate": 400}, {"rate": 20, "background": "mu"}],
        regions=[{"name": "all", "cut": "pt > 0"}, {"name": "hard", "cut": "pt > 80"}],
    )
    for region, cut in (("all", 30), ("hard", 80)):
        found = results["regions"][region]["discriminants"]["b"]
        for point, alone in zip(found["working_points"], found["by_background"]["mu"]["working_points"], strict=True):
            muons = rate_of(MUONS, 500, point["threshold"], cut)
            assert alone["rate"]["value"] == pytest.approx(muons)
            assert point["rate"]["value"] == pytest.approx(muons + rate_of(ZERO_BIAS, 31000, point["threshold"], cut))
            expected = efficiency_of(point["threshold"], SIGNAL["pt"] > cut)
            assert point["signal_efficiency"]["value"] == pytest.approx(expected)
        assert 395 < found["working_points"][1]["rate"]["value"] <= 400
        assert 19.7 < found["by_background"]["mu"]["working_points"][2]["rate"]["value"] <= 20
    assert results.table("rates")["working_point"][:3] == ["cut 2", "400 kHz", "mu 20 kHz"]


def test_an_unweighted_rate_has_the_binomial_interval_of_all_entries_and_the_loosest_cut():
    points = [{"rate": 100}, {"rate": 30_000}]
    results = job(background={"data": ZERO_BIAS, "rate": 31000}, weight="1", working_points=points)
    point, loosest = results["discriminants"]["b"]["working_points"]
    scores = np.sort(ZERO_BIAS["b"][ZERO_BIAS["pt"] > 30])[::-1]
    count = int(100 / 31000 * 20_000)
    assert scores[count] < point["threshold"] <= scores[count - 1]
    for found, passing in ((point, count), (loosest, len(scores))):
        expected = [passing / 20_000, *binomtest(passing, 20_000).proportion_ci(0.6827)]
        assert list(found["rate"].values()) == pytest.approx(31000 * np.array(expected))
    assert "rate_not_reached" in codes(results)


def test_nothing_that_is_written_adds_events_to_a_rate(tmp_path):
    results = job(
        tmp_path,
        signal={"data": SIGNAL, "expected_yield": 50},
        background=[{"name": "jets", "data": ZERO_BIAS, "rate": 31000}, {"name": "mu", "data": MUONS, "rate": 500}],
        discriminants=["a", "b"],
        working_points=[{"rate": 400}, {"signal_efficiency": 0.5}],
        exports=["hepdata", "root"],
    )
    mixed = re.compile(r"\b(purity|(?<!balanced )accuracy|mcc|kappa|f1|average.precision|AP)\b", re.IGNORECASE)
    texts = {path: path.read_text() for path in results.output.rglob("*") if path.suffix in (".csv", ".md", ".yaml")}
    texts["json"] = str(results["discriminants"]).replace("'average_precision': None", "")
    texts["report"] = re.sub(r"(?s)<(script|style).*?</\1>", "", (results.output / "report.html").read_text())
    assert {name: found[0] for name, text in texts.items() if (found := mixed.search(text))} == {}
    assert "rates in kHz for the background, and expected yields for the signal" in texts["report"]

    kinds = {kind for kind, *_ in results.figures()}
    assert {"rate", "roc", "thresholds"} <= kinds
    assert not kinds & {"precision_recall", "confusion_matrix", "yields", "yields_log"}
    assert results.figure("thresholds", "b").axes[0].get_ylabel() == "Efficiency"
    assert "Average precision" not in [panel.get_xlabel() for panel in results.figure("summary").axes]


def test_an_alternative_has_the_same_rate_before_the_cuts():
    background = {"data": ZERO_BIAS, "rate": 1000, "alternatives": {"pileup": {"up": {"data": MUONS}}}}
    found = job(background=background, working_points={"threshold": 1})["discriminants"]["b"]
    varied = found["variations"]["pileup"]["up"]["working_points"][0]
    assert varied["yields"]["background"]["value"] == pytest.approx(rate_of(MUONS, 1000, 1))


def test_a_rate_of_objects_is_refused():
    jets = {"data": {"b": ak.Array([[1.0, 2.0], [0.5]])}}
    with pytest.raises(heppr.DataError, match="a rate counts events"):
        run(
            {"signal": jets, "background": jets | {"rate": 10, "cut": "b > 0"}, "discriminants": "b"},
            None,
            output=False,
        )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"background": {"data": MUONS}, "working_points": {"rate": 1}}, "needs the `rate` of the `background`"),
        ({"background": {"data": MUONS, "rate": 1, "scale": 2}}, "beside `rate`"),
        ({"background": [{"name": "a", "data": MUONS, "rate": 1}, {"name": "b", "data": ZERO_BIAS}]}, "so all must"),
        ({"background": {"data": MUONS}, "signal": {"data": SIGNAL, "rate": 1}}, "outside `background`"),
        ({"background": {"data": MUONS, "rate": 1}, "optimize": {}}, "no number of events"),
        ({"working_points": {"background_efficiency": 0.1}}, "without a `background`"),
        ({"background": {"data": MUONS, "rate": 1}, "calibration": True}, "no mix of classes"),
        ({"background": {"data": MUONS, "rate": 1}, "metrics": {"beta": 2}}, "no number of events"),
        ({"calibration": True}, "without a `background`"),
        ({"fit": {"edges": [0, 1, 2]}}, "without a `background`"),
        ({"optimize": {}}, "without a `background`"),
        ({"reference": "b"}, "without a `background`"),
        ({"variables": "pt"}, "without a `background`"),
    ],
)
def test_keys_without_a_meaning_are_refused(keys, message):
    with pytest.raises(heppr.ConfigError, match=message):
        job(**keys)


def crossing(centres, values, level):
    at = next(at for at, value in enumerate(values) if value >= level)
    return centres[at - 1] + (centres[at] - centres[at - 1]) * (level - values[at - 1]) / (values[at] - values[at - 1])


@pytest.mark.parametrize("has_background", [True, False])
def test_a_turn_on_is_that_of_the_entries(has_background, tmp_path):
    true = 100 + 30 * np.arctanh(SIGNAL["a"].astype(float))
    edges = np.arange(90, 171, 8)
    keys = {"working_points": [{"threshold": 2}, {"signal_efficiency": 0.6}]}
    if has_background:
        keys = {"working_points": [{"threshold": 2}, {"rate": 30}], "background": {"data": ZERO_BIAS, "rate": 1000}}
        keys |= {"discriminants": ["b", "a"], "reference": "a"}
    versus = [
        {"expression": "gen", "edges": edges.tolist(), "signal_only": True},
        {"name": "pt", "edges": [30, 50, 99]},
    ]
    results = job(tmp_path, signal={"data": SIGNAL | {"gen": true}}, versus=versus, **keys)
    found = results["discriminants"]["b"]
    for point, curve in zip(found["working_points"], found["versus"]["gen"]["working_points"], strict=True):
        inside = [(SIGNAL["pt"] > 30) & (true >= low) & (true < low + 8) for low in edges[:-1]]
        expected = [efficiency_of(point["threshold"], chosen) for chosen in inside]
        assert [cell["value"] for cell in curve["fixed"]["signal_efficiency"]] == pytest.approx(expected)
        for name, level in (("half", 0.5), ("ninety_five", 0.95)):
            at = curve["turn_on"][name]
            assert at["low"] < at["value"] == pytest.approx(crossing(edges[:-1] + 4, expected, level))
    assert_same_numbers(heppr.load(tmp_path / "out").document, results.document)
    assert results.figure("turn_on", "gen", "cut 2").axes


def test_a_level_outside_the_bins_has_no_value():
    values = np.array([0.6, np.nan, 0.7, 0.8])
    found = turn_on_of(np.arange(5.0), Band(values, values - 0.01, values + 0.01))
    assert np.isnan([found.half.value, found.half.low, found.ninety_five.value]).all()
    assert found.ninety_five.low == 3.5


def test_a_job_without_a_background_gives_efficiencies_and_nothing_else(tmp_path):
    folded = {"name": "folded", "folds": {"index": "event % 2", "scores": ["b", "b + 0.3"]}}
    results = run(
        {
            "signal": [{"name": "tt", "data": SIGNAL}, {"name": "hh", "data": MUONS}],
            "discriminants": ["b", folded],
            "weight": "w",
            "regions": [{"name": "hard", "cut": "pt > 60"}, {"name": "empty", "cut": "pt < 0"}],
            "working_points": [{"threshold": 2}, {"signal_efficiency": 0.8}],
            "variations": [{"name": "scale", "up": {"b": "b * 1.1"}}, {"name": "slope", "up": {"w": "w * (2 + a)"}}],
            "versus": {"expression": "pt", "edges": [60, 80, 200]},
            "plots": {"figures": []},
        },
        tmp_path,
        workers=1,
        no_plots=False,
    )
    hard, found = SIGNAL["pt"] > 60, results["regions"]["hard"]["discriminants"]
    for name, score in (("b", SIGNAL["b"]), ("folded", SIGNAL["b"] + 0.3 * (SIGNAL["event"] % 2))):
        for point in found[name]["by_signal"]["tt"]["working_points"]:
            assert point["signal_efficiency"]["value"] == pytest.approx(efficiency_of(point["threshold"], hard, score))
    varied = {
        name: sides["up"]["working_points"][0] for name, sides in found["b"]["by_signal"]["tt"]["variations"].items()
    }
    assert varied["scale"]["signal_efficiency"]["value"] == pytest.approx(efficiency_of(2, hard, 1.1 * SIGNAL["b"]))
    sloped = efficiency_of(2, hard, weights=SIGNAL["w"] * (2 + SIGNAL["a"].astype(float)))
    assert varied["slope"]["signal_efficiency"]["value"] == pytest.approx(sloped)

    document = {key: value for key, value in results.document.items() if key != "provenance"}
    texts = [repr(results), str(document), results.discriminant("b")._repr_html_()]
    texts += [path.read_text() for path in (tmp_path / "out" / "tables").iterdir()]
    texts += [(tmp_path / "out" / "report.html").read_text()]
    for text in (re.sub(r"(?s)<(style|script|pre).*?</\1>", "", text) for text in texts):
        assert not re.findall(r"(?i)background|\bauc\b|purity|ε_b|low statistics", text)
    assert {kind for kind, *_ in results.figures()} == {"distribution", "distribution_log", "thresholds", "turn_on"}
    for kind in ("distribution", "thresholds"):
        assert results.figure(kind, "hard", "tt", "b").axes
