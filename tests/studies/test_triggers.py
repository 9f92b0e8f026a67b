"""Rates, turn-on curves and jobs without a background, against sums over the entries."""

import awkward as ak
import numpy as np
import pytest
from jobs import codes, events, run
from scipy.stats import binomtest

import heppr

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
    ],
)
def test_keys_without_a_meaning_are_refused(keys, message):
    with pytest.raises(heppr.ConfigError, match=message):
        job(**keys)
