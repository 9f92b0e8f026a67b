"""One treatment of the variations' noise: in the fit, the exports, the tables, the findings and the test of data."""

import json

import jobs
import numpy as np
import pytest
import uproot
from coverage_toys import variations as toys
from scipy.stats import norm

from heppr.gather.answers import tables_of
from heppr.results.fit.boundaries import bins_of_unit
from heppr.results.variations import band_of
from heppr.store.variations import on_own_axes
from heppr.studies.variations.findings import findings


def searched(kind, folder, seed=1):
    config, real = toys.search(kind, np.random.default_rng(seed), folder)
    return config, real, [toys.null(kind, k) for k in range(toys.NULLS)]


@pytest.mark.parametrize("kind", toys.KINDS)
def test_noise_costs_nothing_and_a_real_variation_beside_it_costs_as_much_as_alone(kind, tmp_path):
    config, real, nulls = searched(kind, tmp_path)
    plain, noisy, beside = (toys.run(config, chosen) for chosen in ([], nulls, [real, *nulls]))
    alone = toys.run(config | {"fit": {"smooth": False}}, [real])
    assert toys.reach(noisy) == pytest.approx(toys.reach(plain), rel=0.02)
    assert toys.reach(beside) == pytest.approx(toys.reach(alone), rel=0.02)
    assert toys.reach(alone)[0] < 0.9 * toys.reach(plain)[0]

    assert beside.discriminant().variations.only_noise == [null["name"] for null in nulls]
    largest, noise = (finding.text for finding in findings(beside.analysis))
    assert "is real (up)" in largest
    assert "null0, null1, null2, null3, null4 cannot be told from" in noise
    assert ("event_id" in noise) == (kind == "other events")
    band = band_of(noisy.discriminant(), np.linspace(0.1, 0.9, 9))
    assert band.high == pytest.approx(band.low)
    for row in tables_of(noisy.job)["variations_points"].rows:
        assert (row["effect"], row["yield_shift_smoothed[b]"]) == ("noise", 0)
        assert 0 < abs(row["yield_shift[b]"]) < 4 * row["yield_shift_error[b]"]


@pytest.mark.parametrize("smooth", [True, False])
def test_the_exports_hold_what_was_fitted(smooth, tmp_path):
    config, _, nulls = searched("smearing", tmp_path)
    jobs.run(config | {"variations": nulls, "fit": {"smooth": smooth}, "exports": ["pyhf", "root"]}, tmp_path)
    workspaces = [json.loads(path.read_text()) for path in (tmp_path / "out").rglob("*.json")]
    samples = next(found for found in workspaces if "channels" in found)["channels"][0]["samples"]
    assert ("null0" in {modifier["name"] for sample in samples for modifier in sample["modifiers"]}) != smooth
    with uproot.open(next((tmp_path / "out").rglob("*.root"))) as file:
        assert np.allclose(file["x/variations/b/null0_up"].values(), file["x/processes/b"].values()) == smooth


def test_errors_are_those_of_the_entries_that_change():
    rng = np.random.default_rng(1)
    config, *_ = toys.search("weights", rng, None)
    config |= {"cut": "pt > 0", "working_points": {"threshold": 1}, "optimize": None}
    varied = [toys.null("weights", 0), toys.null("smearing", 1), {"name": "flat", "up": {"w": "1.1 * w"}}]
    found = toys.run(config, varied).discriminant().variations.varied
    data = config["background"]["data"]
    weights, passes = data["w"] * 4000 / data["w"].sum(), data["x"] >= 1
    crosses = passes != (0.96 * data["x"] + 0.28 * data["r1"] >= 1)
    errors = {name: sides["up"].points[0].yields["b"].error for name, sides in found.items()}
    assert errors["null0"] == pytest.approx(np.linalg.norm((0.5 * data["r0"] * weights)[passes]), rel=0.05)
    # The 32 blocks give an error to 13%.
    assert errors["null1"] == pytest.approx(np.linalg.norm(weights[crosses]), rel=0.3)
    assert errors["flat"] == 0


@pytest.mark.parametrize(("move", "width"), [(0.15, 1), (0, 0.85)])
def test_a_real_effect_in_other_events_is_smoothed_towards_the_truth(move, width, tmp_path):
    config, _, nulls = searched("other events", tmp_path, seed=2)
    varied = [null | {"up": null["up"] | {"x": f"{width} * x + {move}"}} for null in nulls]
    misses = {}
    for smooth in (True, False):
        found = bins_of_unit(toys.run(config | {"fit": {"smooth": smooth}}, varied).discriminant())
        template, edges = found.channel.backgrounds[0], [-np.inf, *found.boundaries, np.inf]
        truth = np.diff(norm.cdf(edges, move, width)) / np.diff(norm.cdf(edges))
        ratios = np.array([sides.up for sides in template.variations.values()]) / template.yields
        misses[smooth] = np.sqrt(np.mean((ratios - truth) ** 2))
    assert misses[True] < min(0.1, 0.7 * misses[False])


def test_an_effect_that_shows_only_in_a_sum_is_kept():
    rng = np.random.default_rng(7)

    def sample(name, mean):
        return {"name": name, "data": {"x": rng.normal(mean, 1, 500), "r": rng.normal(size=500)}, "scale": 1}

    config = {"signal": sample("s", 1), "discriminants": "x"}
    variation = {"name": "v", "up": {"x": "0.96 * x + 0.28 * r + 0.012"}}
    backgrounds = [sample(f"b{k}", 0) for k in range(60)]
    for chosen, effect in ((backgrounds[:1], "noise"), (backgrounds, "real")):
        varied = [variation | {"samples": [background["name"] for background in chosen]}]
        assert toys.run(config | {"background": chosen}, varied).discriminant().variations.effects == [effect]


def test_a_single_entry_does_not_make_noise_real_but_keeps_a_variation_of_its_own():
    config, _ = toys.search("weights", np.random.default_rng(8), None)
    single = {"x": [1.0], "pt": [0.9], "w": [1.0], "r0": [2.0]}
    config["background"] = [config["background"], {"name": "rare", "data": single, "scale": 1}]
    varied = [{"name": "all", "up": {"w": "w * (1 + 0.1 * r0)"}}, {"name": "own", "samples": "rare", "up": {"w": "2"}}]
    assert toys.run(config | {"optimize": None}, varied).discriminant().variations.effects == ["noise", "real"]


def test_many_small_effects_count_together():
    rng, size = np.random.default_rng(4), 5000
    columns = {"x": rng.normal(size=size), "w": np.ones(size)} | {f"r{k}": rng.normal(size=size) for k in range(40)}
    config = {"signal": {"name": "s", "data": columns | {"x": columns["x"] + 1}}, "weight": "w", "discriminants": "x"}
    config |= {"background": {"name": "b", "data": columns}, "working_points": {"threshold": -9}}
    rate = 0.1 * 1.5 / size**0.5
    varied = [{"name": f"v{k}", "samples": "b", "up": {"w": f"w * (1 + {rate} + 0.1 * r{k})"}} for k in range(40)]
    found = toys.run(config, varied).discriminant().variations.varied
    kept = np.linalg.norm([sides["up"].points[0].yields["b"].smoothed for sides in found.values()])
    assert kept == pytest.approx(rate * size * 40**0.5, rel=0.25)


def test_noise_does_not_widen_the_prediction_that_data_are_tested_against(tmp_path):
    config, _, nulls = searched("cut", tmp_path)
    config |= {"observed": {"data": toys.draw(0, np.random.default_rng(5)), "blind": False}, "optimize": None}
    config["variables"] = {"expression": "r4", "bins": 20, "range": [-3, 3]}
    plain, noisy = (toys.run(config, chosen)["agreement"] for chosen in ([], [*nulls[:2], toys.null("weights", 2)]))
    for name in ("x", "r4"):
        assert noisy[name]["chi2"] == pytest.approx(plain[name]["chi2"])


@pytest.mark.parametrize(("size", "digits"), [(300, 9), (10_000, 2)])
def test_small_shifts_get_no_axis_of_their_own(size, digits):
    rng = np.random.default_rng(6)
    means = {"signal": 1.5, "background": 0}
    config = {role: {"data": {"x": rng.normal(mean, 1, size).round(digits)}} for role, mean in means.items()}
    varied = [{"name": f"v{k}", "up": {"x": f"x + {0.0111 * k}"}} for k in range(1, 9)]
    unit = toys.run(config | {"discriminants": "x"}, varied).discriminant()
    assert not on_own_axes(unit.store, unit.axis)
    assert np.abs(unit.variations.auc[:, 1]).max() < unit.scan.auc_sigma / 4
