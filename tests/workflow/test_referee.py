"""Comparisons, overtraining, versus, sculpting, variations and groups."""

import awkward as ak
import by_entry
import jobs
import numpy as np
import pytest
from scipy import spatial, stats

import heppr
from heppr.results.comparison import ratio_curve
from heppr.results.variations import band_of


def two_scores(rng, size, shift, noise=(0.5, 0.5)):
    latent = rng.normal(shift, 1, size)
    return {name: latent + rng.normal(0, each, size) for name, each in zip("ab", noise, strict=True)}


def compared(signal, background, **more):
    return {
        "signal": {"data": signal},
        "background": {"data": background},
        "discriminants": ["a", "b"],
        "reference": "a",
    } | more


def test_paired_errors_agree_with_delong(search, selected, tmp_path):
    found = jobs.run(search | {"reference": "a"}, tmp_path)["discriminants"]
    assert "comparison" not in found["a"]
    signal, background = selected["sig"], selected["qcd"]
    alone = {name: found[name]["by_background"]["qcd"] for name in "ab"}
    difference = alone["b"]["comparison"]["auc_difference"]
    assert difference["value"] == pytest.approx(alone["b"]["auc"]["value"] - alone["a"]["auc"]["value"])
    first, second = (by_entry.placements(signal[name], background[name], signal["w"], background["w"]) for name in "ab")
    variance = sum(
        (w**2 @ (b - a - difference["value"]) ** 2) / w.sum() ** 2
        for a, b, w in zip(first, second, (signal["w"], background["w"]), strict=True)
    )
    assert difference["high"] - difference["value"] == pytest.approx(variance**0.5, rel=0.15)
    assert difference["p_value"] < 1e-6
    rejections = [each["working_points"][2]["inverse_background_efficiency"]["value"] for each in alone.values()]
    ratio = alone["b"]["comparison"]["working_points"][2]["inverse_background_efficiency_ratio"]
    assert ratio["value"] == pytest.approx(rejections[1] / rejections[0], rel=1e-3)


def test_equal_classifiers_raise_false_alarms_at_the_stated_rate():
    rng, found = np.random.default_rng(0), []
    for _ in range(200):
        unit = jobs.analyse(compared(two_scores(rng, 2000, 1), two_scores(rng, 3000, 0))).discriminants["b"]
        comparison, ratio = unit.comparison, ratio_curve(unit, np.array([0.7]))[1][0]
        found.append(
            (comparison.p_value < 0.1, ratio.low < 1 < ratio.high, bool(comparison.better or comparison.worse))
        )
    alarms, covered, differences = np.mean(found, axis=0)
    assert alarms == pytest.approx(0.1, abs=0.05)
    assert covered == pytest.approx(0.7, abs=0.09)
    assert differences <= 0.07


def test_crossing_curves_and_a_monotonic_copy(tmp_path):
    rng = np.random.default_rng(1)
    signal, background = (
        {"a": rng.normal(1, 0.5, 20_000), "b": rng.normal(1, 2, 20_000)},
        two_scores(rng, 40_000, 0, (0, 0)),
    )
    found = jobs.run(compared(signal, background), tmp_path)["discriminants"]["b"]["comparison"]
    assert found["curves_cross"]
    assert found["better"][0][1] < 0.5 < found["worse"][0][0]
    same = compared(signal, background, discriminants=["a", {"name": "b", "expression": "exp(a)"}])
    found = jobs.run(same, tmp_path)["discriminants"]["b"]["comparison"]
    assert (found["auc_difference"]["p_value"], found["better"], found["worse"]) == (1, [], [])


@pytest.mark.parametrize("layout", ["event_id", "jagged"])
def test_an_events_objects_stay_together(layout):
    rng = np.random.default_rng(2)
    single = [two_scores(rng, 4000, shift) | {"event": np.arange(4000) + 10**4 * shift} for shift in (1, 0)]
    fourfold = [{key: np.repeat(values, 4) for key, values in each.items()} for each in single]
    if layout == "jagged":
        fourfold = [{key: ak.unflatten(values, 4) for key, values in each.items()} for each in fourfold]
    more = {"event_id": "event"} if layout == "event_id" else {}
    first, second = (
        jobs.analyse(compared(*each, **more)).discriminants["b"].comparison.auc_difference
        for each in (single, fourfold)
    )
    assert second.high == pytest.approx(first.high, abs=0.02 * (first.high - first.value))


def test_a_split_scales_yields_to_the_whole_and_tests_each_class(search, selected, tmp_path):
    search |= {
        "split": {"test": "event % 4 == 0", "train": "event % 4 != 0"},
        "aliases": {"c": "b + 0.2 * (event % 4 != 0 && event < 2e7)"},
    }
    results = jobs.run(search | {"discriminants": "c"}, tmp_path)
    signal = selected["sig"]
    assert results["samples"]["sig"]["yield"] == pytest.approx(signal["w"].sum())
    assert results["samples"]["sig"]["entries"] == (signal["event"] % 4 == 0).sum()
    found = results["discriminants"]["c"]["overtraining"]
    assert found["signal"]["p_value"] < 0.002
    assert found["background"]["p_value"] > 0.01
    assert found["auc_gap"]["low"] > 0.01


def test_a_training_tree(tmp_path):
    sets = {
        role: {tree: jobs.events(3000, shift, seed + shift * 5) for seed, tree in enumerate(("Test", "Train"))}
        for role, shift in (("signal", 1), ("background", 0))
    }
    config = {role: jobs.write_root(tmp_path / f"{role}.root", **trees) for role, trees in sets.items()}
    found = jobs.run(config | {"tree": "Test", "train": {"tree": "Train"}, "discriminants": "b"}, tmp_path)[
        "discriminants"
    ]["b"]
    for role, trees in sets.items():
        assert found["overtraining"][role]["ks_distance"] == pytest.approx(
            stats.ks_2samp(trees["Test"]["b"], trees["Train"]["b"]).statistic
        )


@pytest.mark.parametrize("size", ["small", "large"])
def test_versus_cuts_at_the_working_points_own_threshold(search, selected, tmp_path, monkeypatch, size):
    if size == "large":
        monkeypatch.setattr("heppr.workflow.layouts._SMALL", 0)
        monkeypatch.setattr("heppr.workflow.layouts._ENTRIES", 10_000)
    edges = [10, 25, 40, 60, 100, 200]
    search |= {
        "versus": {"name": "pt", "edges": edges},
        "working_points": [{"signal_efficiency": 0.6}, {"background_efficiency": 0.02}],
    }
    found = jobs.run(search, tmp_path)["discriminants"]["b"]["by_background"]["qcd"]
    versus, signal, background = found["versus"]["pt"], selected["sig"], selected["qcd"]

    def spectrum(columns, kept=1):
        return np.histogram(columns["pt"], edges, weights=columns["w"] * kept)[0][1:]

    def values(band):
        assert band[0] == {"value": None, "low": None, "high": None}
        return [each["value"] for each in band[1:]]

    assert versus["outside"]["signal"]["above"] == pytest.approx(
        signal["w"] @ (signal["pt"] >= 200) / signal["w"].sum()
    )
    for at, (point, profile) in enumerate(zip(found["working_points"], versus["working_points"], strict=True)):
        assert profile["threshold"] == point["threshold"]
        passing = spectrum(background, background["b"] >= point["threshold"])
        assert values(profile["fixed"]["signal_efficiency"]) == pytest.approx(
            spectrum(signal, signal["b"] >= point["threshold"]) / spectrum(signal)
        )
        assert values(profile["fixed"]["inverse_background_efficiency"]) == pytest.approx(
            spectrum(background) / passing
        )
        divergence = spatial.distance.jensenshannon(passing, spectrum(background) - passing, base=2) ** 2
        assert profile["jensen_shannon"]["value"] == pytest.approx(divergence)
        held = ("signal_efficiency", "background_efficiency")[at]
        assert values(profile["flat"][held]) == pytest.approx([point[held]["value"]] * 4, abs=4e-3)
        own = np.array([np.nan, *profile["flat"]["thresholds"][1:], np.nan])[np.digitize(background["pt"], edges) - 1]
        assert values(profile["flat"]["background_efficiency"]) == pytest.approx(
            spectrum(background, background["b"] >= own) / spectrum(background)
        )


def test_variations_move_yields_at_the_nominal_threshold(search, entries, tmp_path):
    jobs.write_root(
        tmp_path / "top.root", Events=entries["top"], Shifted=entries["top"] | {"b": entries["top"]["b"] + 0.1}
    )
    search |= {
        "aliases": {"scaled": "pt"},
        "cut": "scaled > 30",
        "discriminants": "b",
        "background": search["background"][1],
    }
    search["signal"] |= {"files": str(tmp_path / "top.root"), "extra_weight": "k", "aliases": {"b": "b + 1", "k": "1"}}
    search["variations"] = [
        {"name": "energy", "up": {"pt": "1.1 * pt"}, "down": {"scaled": "0.9 * scaled"}},
        {"name": "tree", "up": {"tree": "Shifted"}},
        {"name": "signal only", "up": {"k": "2 * k"}},
    ]
    results = jobs.run(search, tmp_path)
    found, top = results["discriminants"]["b"], entries["top"]
    point, varied = found["working_points"][1], found["variations"]
    for name, direction, factor, shift in (
        ("energy", "up", 1.1, 0),
        ("energy", "down", 0.9, 0),
        ("tree", "up", 1, 0.1),
    ):
        moved = varied[name][direction]["working_points"][1]["yields"]["top"]
        expected = 0.5 * top["w"] @ ((factor * top["pt"].astype(float) > 30) & (top["b"] + shift >= point["threshold"]))
        nominal = point["yields"]["top"]
        within = (nominal["high"] - nominal["value"]) / 4
        assert (moved["value"], moved["shift"]) == pytest.approx((expected, expected - nominal["value"]), abs=within)
    doubled = varied["signal only"]["up"]
    assert [each["shift"] for each in doubled["working_points"][1]["yields"].values()] == pytest.approx(
        [point["yields"]["sig"]["value"], 0]
    )
    assert doubled["auc"]["shift"] == pytest.approx(0)
    band = band_of(results.discriminant(), np.array([0.5]))[0]
    assert band.low <= band.value <= band.high
    assert band.low < band.high
    for replacements, message in (
        ({"pt": "pt"}, "changes no sample"),
        ({"pt": "2 * pt", "ww": "2"}, "'ww'.*Did you mean 'w'"),
    ):
        with pytest.raises(heppr.ConfigError, match=message):
            jobs.run(search | {"variations": {"name": "v", "up": replacements}}, tmp_path)


def test_a_group_gives_the_median_of_its_trainings(search, tmp_path):
    members = [{"name": f"t{k}", "expression": f"b + {k} * sin(event)", "group": "g"} for k in range(3)]
    results = jobs.run(search | {"discriminants": members}, tmp_path)
    (group,) = results["groups"]
    rejections = [results.scan(f"t{k}").at(signal_efficiency=0.5).inverse_background_efficiency for k in range(3)]
    found = group["inverse_background_efficiency"][group["signal_efficiency"].index(0.5)]
    assert found["value"] == pytest.approx(np.median(rejections), rel=2e-3)
    assert found["low"] < found["value"] < found["high"]
