"""A regression in bins, by sample, against a reference and against its training set."""

import pickle

import awkward as ak
import jobs
import numpy as np
import pytest
from matplotlib.figure import Figure
from plot import drawing
from scipy.stats import iqr

import heppr
from heppr.binning.counts import Bins
from heppr.metrics.jackknife import Jackknifed
from heppr.metrics.regression import median_and_resolution
from heppr.studies.regression.findings import findings


def jets(size, seed, gain=1.0):
    rng = np.random.default_rng(seed)
    true, noise = 20 * (1 + rng.pareto(2.8, size)), rng.normal(size=(2, size))
    return {
        "y": true,
        "old": true * gain * (1 + 0.02 * noise[0]),
        "new": true * gain * (1 + 0.012 * noise[0] + 0.008 * noise[1]),
        "eta": np.where(rng.random(size) < 0.01, np.nan, rng.normal(0, 1, size)),
        "w": rng.lognormal(0, 0.3, size) * np.where(rng.random(size) < 0.05, -1, 1),
        "event": np.arange(size),
    }


def spread_of(values, weights, relative=True):
    order = np.argsort(values)
    reached = np.maximum.accumulate(np.cumsum(weights[order]) / weights.sum())
    low, middle, high = values[order][np.searchsorted(reached, [0.25, 0.5, 0.75])]
    return middle, (high - low) / 1.34898 / (middle if relative else 1)


def errors_of(residual, weights):
    return np.average(residual**2, weights=weights) ** 0.5, np.average(np.abs(residual), weights=weights)


DATA = {"barrel": jets(60_000, 0, 1.1), "endcap": jets(30_000, 1, 0.9)}
EDGES = [0, 0.5, 1, 2.5]
CONFIG = {
    "samples": [{"name": name, "data": each} for name, each in DATA.items()],
    "weight": "w",
    "target": "y",
    "predictions": ["old", "new"],
    "reference": "old",
    "versus": {"name": "eta", "expression": "abs(eta)", "edges": EDGES},
}


@pytest.fixture(scope="module")
def results():
    return jobs.run(CONFIG, None, output=False)


def test_samples_are_reported_apart_and_their_difference_is_told(results):
    for name, data in DATA.items():
        found = results["regression"]["old"]["by_sample"][name]
        median, resolution = spread_of(data["old"] / data["y"], data["w"])
        assert found["response"]["median"]["value"] == pytest.approx(median, rel=2e-5)
        assert found["response"]["resolution"]["value"] == pytest.approx(resolution, rel=1e-3)
        rmse, mae = errors_of(data["old"] - data["y"], data["w"])
        deviation = np.average(np.abs(data["y"] - np.average(data["y"], weights=data["w"])), weights=data["w"])
        assert [found[key]["value"] for key in ("rmse", "mae", "rae")] == pytest.approx([rmse, mae, mae / deviation])
    assert "samples_differ" in jobs.codes(results)
    assert any("in endcap and 1." in each.text for each in findings(results.analysis))
    alike = CONFIG | {"samples": [{"name": str(seed), "data": jets(300, seed)} for seed in range(6)]}
    assert "samples_differ" not in jobs.codes(jobs.run(alike, None, output=False))


def test_bins_of_a_variable_and_ratios_equal_those_of_the_entries(results):
    data, found = DATA["barrel"], results["regression"]["new"]["by_sample"]["barrel"]["versus"]["eta"]
    rows = np.digitize(np.abs(data["eta"]), EDGES) - 1
    assert found["edges"] == EDGES
    assert found["response"]["outside"] == pytest.approx(np.average(rows == 3, weights=data["w"]))
    for row in range(3):
        own = {name: each[rows == row] for name, each in data.items()}
        assert found["centres"][row] == pytest.approx(np.average(np.abs(own["eta"]), weights=own["w"]))
        for kind, of in (("response", np.divide), ("residual", np.subtract)):
            new, old = (spread_of(of(own[name], own["y"]), own["w"], kind == "response") for name in ("new", "old"))
            assert [found[kind][key][row]["value"] for key in ("median", "resolution")] == pytest.approx(new, rel=3e-3)
            assert found[kind]["resolution_ratio"][row]["value"] == pytest.approx(new[1] / old[1], rel=4e-3)
    expected = np.subtract(*(errors_of(data[name] - data["y"], data["w"]) for name in ("new", "old")))
    compared = results["regression"]["new"]["by_sample"]["barrel"]["comparison"]
    assert [compared[f"{key}_difference"]["value"] for key in ("rmse", "mae")] == pytest.approx(expected)
    assert "comparison" not in results["regression"]["old"]


def test_default_bins_resolve_a_falling_spectrum(results):
    data, found = DATA["barrel"], results["regression"]["old"]["by_sample"]["barrel"]["response"]["versus_target"]
    edges = np.array(found["edges"])
    assert np.diff(edges).max() < 0.2 * np.ptp(edges)
    weights, moments = (np.histogram(data["y"], edges, weights=each)[0] for each in (data["w"], data["w"] * data["y"]))
    assert weights.max() < 0.2 * weights.sum()
    np.testing.assert_allclose(found["centres"], moments / weights, rtol=2e-3)
    few = jobs.analyse({"data": (data := jets(2000, 3)), "target": "old", "predictions": "new"}).regression["new"]
    assert np.histogram(data["old"], few.residual.versus_target.edges)[0].min() >= 25


def test_paired_intervals_count_events_and_not_jets():
    data, widths = jets(20_000, 0), []
    for copies in (1, 3):
        lists = {name: ak.unflatten(np.repeat(each, copies), copies) for name, each in data.items()}
        config = {"data": lists, "weight": "w", "target": "y", "predictions": ["old", "new"], "reference": "old"}
        differences = jobs.analyse(config).regression["new"].comparison.differences
        widths.append([each.high - each.value for each in differences.values()])
    np.testing.assert_allclose(*widths, rtol=0.1)
    gain = np.abs(data["new"] - data["y"]) - np.abs(data["old"] - data["y"])
    sigma = np.linalg.norm(data["w"] * (gain - np.average(gain, weights=data["w"]))) / data["w"].sum()
    assert widths[0][1] == pytest.approx(sigma, rel=0.2)


def test_the_paired_interval_of_a_resolution_covers():
    rng, edges, pulls = np.random.default_rng(0), np.linspace(-6, 6, 401), []
    for _ in range(300):
        first, noise = rng.normal(size=(2, 1000))
        cells = [
            np.arange(1000) % 32 * 400 + 400 - np.digitize(each, edges) for each in (first, 0.8 * first + 0.6 * noise)
        ]
        blocks = [np.bincount(each, minlength=32 * 400).reshape(32, 400) * 1.0 for each in cells]
        bins = Bins(edges[-2::-1], edges[:0:-1])
        own, other = (
            Jackknifed(iqr(values, scale="normal"), median_and_resolution(bins, sums, relative=False)[1])
            for values, sums in zip((first, 0.8 * first + 0.6 * noise), blocks, strict=True)
        )
        found = own.minus(other)
        pulls.append(found.low < 0 < found.high)
    assert np.mean(pulls) == pytest.approx(0.68, abs=0.07)


@pytest.mark.parametrize("way", ["split", "train", "folds"])
def test_overtraining(way, tmp_path):
    data = jets(8000, 5)
    is_odd, config = data["event"] % 2 == 1, {"data": data, "weight": "w", "target": "y", "predictions": "p"}
    data |= {"p": np.where(is_odd, data["new"], data["old"]), "q": np.where(is_odd, data["old"], data["new"])}
    train, test = (errors_of((data["p"] - data["y"])[rows], data["w"][rows]) for rows in (is_odd, ~is_odd))
    if way == "split":
        config["split"] = {"test": "event % 2 == 0", "train": "event % 2 == 1"}
    elif way == "train":
        config["data"], config["train"] = (
            {name: each[rows] for name, each in data.items()} for rows in (~is_odd, is_odd)
        )
        config["train"] = {"files": jobs.write_root(tmp_path / "train.root", Events=config["train"])}
        config["files"] = jobs.write_root(tmp_path / "test.root", Events=config.pop("data"))
    else:
        config["predictions"] = {"name": "p", "folds": {"index": "event % 2", "scores": ["p", "q"]}}
        first, train, test = test, *(errors_of(data[name] - data["y"], data["w"]) for name in ("new", "old"))
    results = jobs.run(config | {"plots": {"figures": "residual_overtraining"}}, None, output=False)
    found = results["regression"]["p"]["overtraining"]
    assert [found[f"train_{key}"]["value"] for key in ("rmse", "mae")] == pytest.approx(train)
    assert [found[f"{key}_gap"]["value"] for key in ("rmse", "mae")] == pytest.approx(np.subtract(train, test))
    assert max(found["mae_gap"]["p_value"], found["residual"]["p_value"]) < 0.001
    assert any(
        "p is overtrained: the training minus the test MAE is" in each.text for each in findings(results.analysis)
    )
    assert "RMSE gap" in repr(results)
    assert drawing.inspect(results.analysis) == {"residual_overtraining": []}
    if way == "folds":
        assert results["regression"]["p"]["folds"][0]["mae"]["value"] == pytest.approx(first[1])


def test_figures_are_legible_and_drawn_where_the_entries_are():
    kinds = ["response_resolution", "response_by_sample", "response_median_by_sample"]
    analysis = jobs.analyse(CONFIG | {"plots": {"figures": kinds}})
    assert drawing.inspect(analysis) == {kind: [] for kind in kinds}
    drawn = heppr.plot.resolution(
        list(analysis.regression.values()), "response", variable="eta", ax=Figure().subplots()
    )
    expected = analysis.regression["new"].versus["eta"].response
    np.testing.assert_array_equal(
        drawn.lines["new ratio"].get_data(), [expected.centres, expected.resolution_ratio.value]
    )


def test_regions_reuse_and_loading(tmp_path):
    samples = [
        {
            "name": name,
            "files": jobs.write_root(tmp_path / f"{name}.root", Events={k: v[:3000] for k, v in each.items()}),
        }
        for name, each in DATA.items()
    ]
    regions = [{"name": "high", "cut": "old > 1.05 * y"}, {"name": "none", "cut": "old < 0"}]
    config = CONFIG | {
        "samples": samples,
        "regions": regions,
        "split": {"test": "event % 2 == 0", "train": "event % 2 == 1"},
    }
    first, again = (jobs.run(config, tmp_path, max_entries=2500) for _ in range(2))
    assert again.reused
    assert list(first["regions"]["high"]["regression"]["new"]["by_sample"]) == ["barrel"]
    for other in (again, heppr.load(tmp_path / "out"), pickle.loads(pickle.dumps(first))):
        jobs.assert_same_numbers(first.document, other.document)
