import pickle

import awkward as ak
import by_entry
import jobs
import numpy as np
import pytest
from plot import drawing
from sklearn.metrics import roc_auc_score

import heppr
from heppr.binning.drawn import round_edges
from heppr.metrics.correlation import PairSums
from heppr.studies.variables.results import shapes_of


def entries(size, shift, seed):
    rng, found = np.random.default_rng(seed), jobs.events(size, shift, seed)
    return found | {
        "far": 1e9 + found["b"] + rng.normal(0, 1, size),
        "jets": rng.poisson(2 + shift, size),
        "mass": np.where(rng.random(size) < 0.3, -999, rng.lognormal(4 - shift / 2, 1, size)),
        "gaps": np.where(rng.random(size) < 0.2, rng.choice([np.nan, np.inf], size), found["b"] ** 3),
    }


NAMES = ["pt", "far", "jets", "mass", "gaps"]
DATA = {"signal": entries(20_000, 1, 1), "top": entries(15_000, 0, 2), "qcd": entries(25_000, -0.5, 3)}
SCALES = {"signal": 0.1, "top": 1, "qcd": 7}


def search(**keys):
    samples = [{"name": name, "data": DATA[name], "scale": SCALES[name]} for name in DATA]
    config = {"signal": samples[0], "background": samples[1:], "weight": "w", "variables": NAMES}
    return config | {"discriminants": ["a", {"name": "low", "expression": "-b", "signal_is": "low"}]} | keys


def joined(column, *names):
    return np.concatenate([DATA[name][column] * (SCALES[name] if column == "w" else 1) for name in names])


def pearson(x, y, weights):
    kept = np.isfinite(x) & np.isfinite(y)
    x, y, weights = (each[kept].astype(np.longdouble) for each in (x, y, weights))
    x, y = (each - np.average(each, weights=weights) for each in (x, y))
    return float((weights * x * y).sum() / np.sqrt((weights * x * x).sum() * (weights * y * y).sum()))


@pytest.fixture(scope="module")
def results():
    return jobs.run(search(), None, output=False)


@pytest.mark.parametrize("name", NAMES)
def test_a_variable_is_judged_as_its_entries_would_be(results, name):
    values = [np.nan_to_num(joined(name, *side), nan=-1e30, posinf=1e30) for side in (["signal"], ["top", "qcd"])]
    weights = joined("w", "signal"), joined("w", "top", "qcd")
    found = results["variables"][name]
    assert found["auc"]["value"] == pytest.approx(by_entry.auc(*by_entry.curve(*values, *weights)[-2:]), abs=3e-5)
    exact = jobs.run(search(discriminants=name, variables=[]), None, output=False)["discriminants"][name]
    assert found["separation"] == pytest.approx(exact["separation"], abs=1e-3)
    assert found["auc"] == pytest.approx({key: exact["auc"][key] for key in found["auc"]}, abs=5e-5)
    shapes = shapes_of(results.analysis, results.analysis.config.variables[NAMES.index(name)])
    drawn = shapes.counts["qcd"].merged(shapes.cuts[::-1]).weights[::-1]
    expected = np.histogram(DATA["qcd"][name], [*shapes.edges, np.inf], weights=7 * DATA["qcd"]["w"])[0][:-1]
    np.testing.assert_allclose(drawn, expected, atol=1e-6)


def test_correlations_are_pairwise_and_keep_their_digits(results):
    for role, names in {"signal": ["signal"], "background": ["top", "qcd"]}.items():
        found, columns = results["correlations"][role], [joined(each, *names) for each in [*NAMES, "a", "b"]]
        columns[-1] = -columns[-1]
        assert found["names"] == [*NAMES, "a", "low"]
        expected = [[pearson(x, y, joined("w", *names)) for x in columns] for y in columns]
        np.testing.assert_allclose(found["matrix"], expected, atol=1e-9)


def test_sums_of_pairs_add_in_any_pieces():
    rng = np.random.default_rng(0)
    columns, weights = rng.normal(size=(4, 3000)) + np.arange(3000) / 1000, rng.normal(1, 0.7, 3000)
    columns[0, :2000], columns[1, ::3], columns[3] = np.nan, np.inf, 0.1
    parts = [PairSums.of(list(columns[:, rows]), weights[rows]) for rows in np.split(np.arange(3000), [0, 7, 2100])]
    found = sum(parts[1:], parts[0]).correlations
    expected = [[pearson(x, y, weights) for x in columns[:3]] for y in columns[:3]]
    np.testing.assert_allclose(found[:3, :3], expected, atol=1e-12)
    assert np.isnan(found[3]).all()


@pytest.mark.parametrize("bins", [None, 7])
@pytest.mark.parametrize("scale", [1e-30, 1e-3, 1, 3e4, 1e30])
def test_round_edges_hold_the_bulk_and_no_sentinel(scale, bins):
    values = scale * np.append(np.random.default_rng(0).uniform(0, 1, 5000), [1] * 500 + [-999] * 900)
    edges = np.array(round_edges(values, np.ones(len(values)), bins))
    assert edges[0] == 0
    assert scale < edges[-1] < 2.1 * scale
    assert len(edges) == bins + 1 if bins else 20 < len(edges) < 70
    np.testing.assert_allclose(np.diff(edges), edges[1])


def test_a_ranking_its_figures_and_its_words(results):
    separations = [each["separation"] for each in results["variables"].values()]
    assert separations == sorted(separations, reverse=True)
    assert shapes_of(results.analysis, results.analysis.config.variables[2]).edges[:3].tolist() == [-0.5, 0.5, 1.5]
    assert shapes_of(results.analysis, results.analysis.config.variables[3]).edges[0] == 0
    found = drawing.inspect(jobs.analyse(search(plots={"figures": ["variable", "variable_ranking", "correlations"]})))
    assert found == {"variable": [], "variable_ranking": [], "correlations": []}
    words = [each.text for each in heppr.studies.variables.STUDY.of_region.findings(results.analysis)]
    assert f"by itself is {next(iter(results['variables']))}" in words[0]


@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
def test_stored_sums_serve_again_also_for_fewer_scores(tmp_path):
    small = {name: {key: each[:2000] for key, each in DATA[name].items()} for name in DATA}
    files = {name: jobs.write_root(tmp_path / f"{name}.root", Events=small[name]) for name in DATA}
    config = search(signal={"files": files["signal"]}, background=[{"files": files[name]} for name in ("top", "qcd")])
    config |= {"regions": [{"name": "hard", "cut": "pt > 50"}, {"name": "none", "cut": "pt < 0", "control": True}]}
    first, again = jobs.run(config, tmp_path), jobs.run(config, tmp_path)
    assert again.reused
    assert "variables" not in first["regions"]["none"]
    for other in (again, heppr.load(tmp_path / "out"), pickle.loads(pickle.dumps(first))):
        jobs.assert_same_numbers(first.document, other.document)
    config |= {
        "discriminants": config["discriminants"][1],
        "variables": NAMES[1:],
        "plots": {"figures": "variable_ranking"},
    }
    fewer = heppr.workflow.run.replot(config, output=tmp_path / "out", workers=1)["regions"]["hard"]["correlations"]
    whole = np.array(first["regions"]["hard"]["correlations"]["signal"]["matrix"])
    np.testing.assert_allclose(fewer["signal"]["matrix"], whole[np.ix_(*[[1, 2, 3, 4, 6]] * 2)])


def with_jets(shift, seed):
    rng = np.random.default_rng(seed)
    met, counts = rng.normal(shift, 1, 3000), rng.integers(2, 7, 3000)
    lists = {"Jet_tag": np.repeat(met, counts) + rng.normal(size=counts.sum()), "Jet_pt": rng.random(counts.sum())}
    muons = {"Muon_pt": ak.unflatten(rng.random(3000), np.ones(3000, int))}
    return {"met": met, "ht": met + counts} | {name: ak.unflatten(each, counts) for name, each in lists.items()} | muons


def test_each_jet_has_its_events_variables_and_the_interval_knows():
    signal, background = with_jets(1, 0), with_jets(0, 1)
    config = {"signal": {"data": signal}, "background": {"data": background}, "variables": ["met", "Jet_pt"]}
    found = jobs.run(config | {"discriminants": "Jet_tag", "cut": "Jet_pt > 0.1"}, None, output=False)
    met, tag = (
        [
            ak.flatten((each[name] + 0 * each["Jet_pt"])[each["Jet_pt"] > 0.1]).to_numpy()
            for each in (signal, background)
        ]
        for name in ("met", "Jet_tag")
    )
    auc, labels = found["variables"]["met"]["auc"], np.repeat([1, 0], [len(each) for each in met])
    assert auc["value"] == pytest.approx(roc_auc_score(labels, np.concatenate(met)), abs=3e-5)
    of_events = heppr.CutScan.from_arrays(signal=signal["met"], background=background["met"]).auc_sigma
    assert 0.95 < (auc["high"] - auc["low"]) / 2 / of_events < 1.25
    assert found["correlations"]["signal"]["matrix"][0][2] == pytest.approx(np.corrcoef(met[0], tag[0])[0, 1])

    regression = {"data": signal, "cut": "Jet_pt > 0.1", "target": "Jet_tag", "predictions": "met", "variables": "ht"}
    matrix = jobs.analyse(regression).correlations.popitem()[1].matrix
    assert matrix[1, 2] == pytest.approx(np.corrcoef(met[0], tag[0])[0, 1])

    config |= {"variables": ["Jet_tag", "Muon_pt", "met"], "discriminants": "ht"}
    matrix = np.array(jobs.run(config, None, output=False)["correlations"]["signal"]["matrix"], dtype=float)
    assert np.isnan(matrix[0, 1])
    assert matrix[2, 3] == pytest.approx(np.corrcoef(signal["met"], signal["ht"])[0, 1])
    spread = ak.flatten(signal["met"] + 0 * signal["Jet_pt"])
    assert matrix[0, 2] == pytest.approx(np.corrcoef(ak.flatten(signal["Jet_tag"]), spread)[0, 1])


def test_several_signals_classes_and_a_regression():
    samples = [{"name": name, "data": DATA[name]} for name in DATA]

    def auc(own, *others):
        labels = np.repeat([1, 0], [len(DATA[own]["b"]), len(joined("b", *others))])
        return pytest.approx(roc_auc_score(labels, joined("jets", own, *others)))

    config = {"signal": samples[:2], "background": samples[2], "variables": "jets"}
    found = jobs.run(config | {"discriminants": {"name": "a", "signal": "top"}}, None, output=False)
    assert found["variables"]["jets"]["by_signal"]["top"]["auc"]["value"] == auc("top", "qcd")
    expected = np.corrcoef(DATA["top"]["jets"], DATA["top"]["a"])[0, 1]
    assert found["correlations"]["signal"]["matrix"][0][1] == pytest.approx(expected)

    classes = [each | {"score": f"exp({at} * a)"} for at, each in enumerate(samples, 1)]
    found = jobs.run({"classes": classes, "variables": "jets"}, None, output=False)
    assert found["variables"]["jets"]["signal"] == "signal"
    assert found["variables"]["jets"]["auc"]["value"] == auc("signal", "top", "qcd")
    assert len(found["correlations"]["qcd"]["names"]) == 4

    found = jobs.run({"samples": samples, "target": "b", "predictions": "a", "variables": "pt"}, None, output=False)
    assert found["correlations"]["top"]["names"] == ["pt", "b", "a"]
    assert found["correlations"]["top"]["matrix"][1][2] == pytest.approx(
        pearson(*map(DATA["top"].get, "ab"), np.ones(15_000))
    )


def test_no_ranking_or_finding_rests_on_a_few_entries():
    few, many = (jobs.events(size, 0, seed) for size, seed in ((14, 1), (5000, 2)))
    config = {"signal": {"data": few}, "background": {"data": many}, "discriminants": "a", "variables": ["pt", "b"]}
    results = jobs.run(config, None, output=False)
    # Both sides have the same shape.
    assert results["variables"]["pt"]["separation"] > 0.9
    assert results["variables"]["pt"]["low_statistics"]
    assert list(results.table("variables")["remark"]) == ["low statistics"] * 2
    assert set(results.table("correlations")["remark[signal]"]) == {"low statistics"}
    [said] = [finding.text for finding in results.findings if "separation" in finding.text]
    assert said.startswith("There are too few entries to measure the separation of ")
    names = {sheet.name for sheet in drawing.sheets_of(results.analysis)}
    assert names & {"variable_ranking", "correlations_signal", "correlations_background"} == {"correlations_background"}


def test_a_class_of_a_few_entries_is_not_the_best_separated():
    sides = {"few": (14, 0, 1), "low": (3000, -1, 2), "high": (2000, 1, 3)}
    classes = [{"name": name, "data": jobs.events(*side), "score": "abs(a)"} for name, side in sides.items()]
    found = jobs.run({"classes": classes, "variables": ["b"]}, None, output=False)["variables"]["b"]
    assert found["by_signal"]["few"]["separation"] > found["separation"]
    assert found["signal"] != "few"
