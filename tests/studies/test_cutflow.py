"""Cut flows against counts made entry by entry."""

import json

import awkward as ak
import jobs
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import beta

import heppr
from heppr.config import load_config
from heppr.workflow.run import replot

SCALES = {"sig": 0.01, "qcd": 2.0, "top": 0.5}


@pytest.fixture(scope="module")
def entries():
    found = {
        name: jobs.events(4000, shift, seed)
        for seed, (name, shift) in enumerate(zip(SCALES, (1.5, 0, 0.5), strict=True))
    }
    for columns in found.values():
        columns["trigger"] = np.arange(4000) % 2 == 0
    return found


@pytest.fixture
def job(entries, tmp_path):
    samples = [
        {"name": name, "files": jobs.write_root(tmp_path / f"{name}.root", Events=entries[name]), "scale": scale}
        for name, scale in SCALES.items()
    ]
    common = {"weight": "w", "cut": {"trigger": "trigger", "high pt": "pt > 30"}, "cutflow": True}
    return common | {"signal": samples[0], "background": samples[1:], "discriminants": ["a"]}


def written(results):
    return json.loads((results.output / "results.json").read_text())


def assert_flow(rows, weights, cuts):
    assert [row["name"] for row in rows] == ["all entries", *cuts]
    assert (rows[0]["entries"], rows[0]["yield"]) == (len(weights), pytest.approx(weights.sum()))
    everything, before = np.ones(len(weights), bool), np.ones(len(weights), bool)
    for row, (name, passes) in zip(rows[1:], cuts.items(), strict=True):
        after = before & passes
        others = np.all([everything, *(mask for other, mask in cuts.items() if other != name)], axis=0)
        assert (row["entries"], row["yield"]) == (after.sum(), pytest.approx(weights[after].sum()))
        assert row["efficiency"]["value"] == pytest.approx(weights[after].sum() / weights[before].sum())
        assert row["n_minus_1"]["value"] == pytest.approx(weights[others & passes].sum() / weights[others].sum())
        before = after


def test_each_row_with_regions_and_a_model_in_folds(job, entries, tmp_path):
    job["models"] = {"m": {"function": lambda matrix: 2 * matrix[:, 0], "inputs": ["b"]}}
    job["discriminants"] = [{"name": "net", "folds": {"index": "event % 2", "scores": ["m", "a"]}}]
    job["regions"] = [{"name": "SR", "cut": {"score": "net > 0.2"}}, {"name": "CR", "cut": "net <= 0.2"}]
    regions = written(jobs.run(job, tmp_path))["regions"]
    for name, columns in entries.items():
        net = np.where(columns["event"] % 2, columns["a"], 2 * columns["b"])
        cuts, weights = {"trigger": columns["trigger"], "high pt": columns["pt"] > 30}, columns["w"] * SCALES[name]
        assert_flow(regions["SR"]["cutflow"][name], weights, cuts | {"score": net > 0.2})
        assert_flow(regions["CR"]["cutflow"][name], weights, cuts | {"net <= 0.2": net <= 0.2})


def test_a_trigger_on_the_sample_is_as_visible_as_one_at_the_top_level(job, tmp_path):
    del job["weight"]
    job["cut"] = {"trigger": "trigger"}
    top = jobs.run(job, tmp_path).analysis.cutflow["sig"][1]
    job["signal"]["cut"] = job.pop("cut")
    own = jobs.run(job, tmp_path).analysis.cutflow["sig"][1]
    assert (top.origin, own.origin) == ("top level", "sample")
    clopper_pearson = beta.ppf([0.15865, 0.84135], [2000, 2001], [2001, 2000])
    for row in (top, own):
        assert list(vars(row.efficiency).values()) == pytest.approx([0.5, *clopper_pearson], rel=1e-5)


def test_a_cut_of_one_sample_lets_the_rest_of_its_group_pass(job, entries, tmp_path):
    job["background"][0] |= {"group": "all", "cut": {"stitching": "b < 1"}}
    job["background"][1] |= {"group": "all"}
    both = {key: np.concatenate([entries["qcd"][key], entries["top"][key]]) for key in entries["qcd"]}
    is_top = np.arange(8000) >= 4000
    cuts = {"stitching": is_top | (both["b"] < 1), "trigger": both["trigger"], "high pt": both["pt"] > 30}
    results = jobs.run(job, tmp_path)
    assert_flow(written(results)["cutflow"]["all"], both["w"] * np.where(is_top, 0.5, 2), cuts)
    drawn = results.figure("cutflow").axes[0]
    labels = [label.get_text().replace("\n", " ") for label in drawn.get_xticklabels()]
    assert labels == ["all entries", "stitching (all only)", "trigger", "high pt"]


def test_objects_are_counted_where_the_score_is_of_objects(job, tmp_path):
    pt = np.random.default_rng(0).exponential(40, 900)
    data = {"pt": ak.unflatten(pt, np.tile([0, 1, 2], 300)), "trigger": np.arange(900) < 450, "w": np.ones(900)}
    job |= {"signal": {"data": data}, "background": {"data": dict(data)}, "discriminants": "pt"}
    cuts = {"trigger": np.arange(900) < 450, "high pt": pt > 30}
    assert_flow(written(jobs.run(job, tmp_path))["cutflow"]["signal"], np.ones(900), cuts)


def test_the_last_row_is_the_yield_of_the_test_set(job, tmp_path):
    job |= {"split": {"test": "event % 3 == 0", "train": "event % 3 != 0"}, "regions": {"name": "SR", "cut": "b > 0"}}
    found = written(jobs.run(job, tmp_path))["regions"]["SR"]
    for name, rows in found["cutflow"].items():
        assert rows[-1]["entries"] == found["processes"][name]["entries"]
        assert rows[-1]["yield"] == pytest.approx(found["processes"][name]["yield"])


def test_data_have_a_cut_flow_only_if_none_are_blind(job, tmp_path):
    data = jobs.events(3000, 0, 9) | {"trigger": np.arange(3000) % 3 == 0}
    job["observed"] = {"files": jobs.write_root(tmp_path / "data.root", Events=data), "blind": False}
    cuts = {"trigger": data["trigger"], "high pt": data["pt"] > 30}
    assert_flow(written(jobs.run(job, tmp_path))["cutflow"]["observed"], np.ones(3000), cuts)

    job["observed"] |= {"blind": "a > 0.5", "cut": "b > 0"}
    job["background"].append({"name": "fakes", "files": job["observed"]["files"], "cut": "b <= 0", "scale": 0.1})
    flows = written(jobs.run(job, tmp_path))["cutflow"]
    assert list(flows) == [*SCALES, "fakes"]
    start, own, *_, last = flows["fakes"]
    assert [start["entries"], start["yield"], own["efficiency"]["value"], own["n_minus_1"]["value"]] == [None] * 4
    assert last["entries"] == np.sum((data["b"] <= 0) & data["trigger"] & (data["pt"] > 30))


def test_an_open_region_does_not_open_the_data_outside_it(job, tmp_path):
    data = jobs.events(3000, 0, 9) | {"trigger": np.arange(3000) % 3 == 0}
    job["observed"] = {"files": jobs.write_root(tmp_path / "data.root", Events=data)}
    job["background"].append({"name": "copy", "files": job["observed"]["files"], "scale": 0.1})
    job["regions"] = {"name": "CR", "cut": "b < 0", "blind": False}
    flows = written(jobs.run(job, tmp_path))["regions"]["CR"]["cutflow"]
    assert "observed" not in flows
    visible = np.sum(data["trigger"] & (data["pt"] > 30) & (data["b"] < 0))
    assert [row["entries"] for row in flows["copy"]] == [None, None, None, visible]
    assert flows["copy"][-1]["n_minus_1"]["value"] is None


def test_names_are_stored_and_can_change_without_a_read(job, tmp_path):
    jobs.run(job, tmp_path)
    job["cut"] = [{"HLT": "trigger"}, "pt > 30"]
    assert jobs.run(job, tmp_path).reused
    assert [row.name for row in heppr.load(tmp_path / "out").analysis.cutflow["sig"]][1:] == ["HLT", "pt > 30"]
    job["cut"].reverse()
    with pytest.raises(heppr.ConfigError, match="Use heppr run"):
        replot(job, output=tmp_path / "out")


@pytest.mark.parametrize(
    ("cut", "message"), [({"pt > 30": None}, "has no expression"), ({"jets": "n >"}, r"cut\.jets"), ({"": "x"}, "name")]
)
def test_mistakes_in_named_cuts(job, cut, message):
    with pytest.raises(heppr.ConfigError, match=message):
        load_config(job | {"cut": cut})


def test_data_are_drawn_beside_the_sum_of_the_backgrounds(job, entries, tmp_path):
    job["observed"] = {"files": job["background"][0]["files"], "blind": False}
    artists = heppr.plot.cutflow(jobs.run(job, tmp_path).analysis, ax=Figure().subplots())
    drawn, expected = artists.lines["all backgrounds"].get_ydata(), np.zeros(3)
    for name in ("qcd", "top"):
        own = entries[name]
        passing = [np.ones(4000, bool), own["trigger"], own["trigger"] & (own["pt"] > 30)]
        expected += [SCALES[name] * own["w"][rows].sum() for rows in passing]
    assert np.unique(drawn) == pytest.approx(np.sort(expected))


def test_the_figure_says_that_a_backgrounds_yields_are_rates():
    x = np.arange(100.0)
    samples = {"signal": {"data": {"x": x + 50}}, "background": {"data": {"x": x}, "rate": 400}}
    results = jobs.run(samples | {"discriminants": "x", "cut": "x >= 75", "cutflow": True}, None, output=False)
    assert [row["yield"] for row in results["cutflow"]["background"]] == pytest.approx([400, 100])
    assert "rate [kHz]" in results.figure("cutflow").axes[0].get_ylabel()
