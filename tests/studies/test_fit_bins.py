"""Bins that the configuration gives, against histograms of the entries themselves."""

import json

import awkward as ak
import boost_histogram as bh
import numpy as np
import pytest
from jobs import assert_same_numbers, codes, events, run, write_root
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import heppr
from heppr.config import load_config
from heppr.errors import ConfigError, DataError
from heppr.gather.answers import tables_of
from heppr.gather.present import summary_of
from heppr.studies.fit.counts import counts_of
from heppr.workflow.run import replot

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

SCALES = {"X": 0.02, "Y": 0.01, "top": 0.1, "W": 0.2}
SCORE_EDGES, MASS_EDGES = [-1, 0.3, 1.1, 2], [40, 60, 80, 100, 120]


def entries(size, shift, seed):
    found, rng = events(size, shift, seed), np.random.default_rng(seed + 99)
    found |= {"nb": rng.integers(0, 3, size), "mass": rng.normal(80 + 10 * shift, 25, size)}
    return found | {"sf": 1 + 0.05 * np.tanh(found["b"])}


def histogram(values, edges, weights=None):
    """With what lies beyond the edges in the outer bins."""
    return np.histogram(values, [-np.inf, *edges[1:-1], np.inf], weights=weights)[0]


def sample_of(spec, channel, name):
    samples = next(found for found in spec["channels"] if found["name"] == channel)["samples"]
    sample = next(found for found in samples if found["name"] == name)
    return sample["data"], {modifier["name"]: modifier["data"] for modifier in sample["modifiers"]}


def workspace_of(results, name="workspace.json"):
    return json.loads((results.output / name).read_bytes())


def observations(spec):
    return {found["name"]: found["data"] for found in spec["observations"]}


def simple(**more):
    data = {"X": entries(1500, 1.5, 1), "top": entries(4000, 0, 2)}
    signal, background = ({"name": name, "data": data[name], "scale": SCALES[name]} for name in data)
    return {"signal": signal, "background": background, "weight": "w", "discriminants": "b"} | more, data


def score_of(events, name):
    """What the discriminants of `search` are, for each entry."""
    return np.where(events["event"] % 2, events["b"], events["a"]) if name == "folded" else -events["b"]


@pytest.fixture(scope="module")
def search(tmp_path_factory):
    """Two signals, folds, a low score, a validation region, data that are partly blind, and variations of all kinds."""
    folder = tmp_path_factory.mktemp("bins")
    shapes = {"X": (2000, 1.5), "Y": (2000, 1), "top": (6000, 0), "W": (4000, -0.4), "other": (5000, 0.1)}
    data = {name: entries(*shape, seed) for seed, (name, shape) in enumerate((shapes | {"data": (1400, 0)}).items())}
    files = {name: write_root(folder / f"{name}.root", t=columns) for name, columns in data.items()}
    listed = {name: {"name": name, "files": files[name], "scale": scale} for name, scale in SCALES.items()}
    config = {
        "signal": [listed["X"], listed["Y"]],
        "background": [listed["top"] | {"alternatives": {"shower": {"up": files["other"]}}}, listed["W"]],
        "observed": {"files": files["data"], "blind": "b >= 1.1"},
        "weight": "w * sf",
        "discriminants": [
            {"name": "folded", "folds": {"index": "event % 2", "scores": ["a", "b"]}},
            {"name": "low", "expression": "-b", "signal_is": "low"},
        ],
        "regions": [
            {"name": "VR", "cut": "nb >= 1 && mass < 50", "fit": False},
            {"name": "SR", "cut": "nb >= 1", "fit": {"edges": SCORE_EDGES}},
            {"name": "CR", "cut": "nb == 0", "control": True, "blind": False}
            | {"fit": {"expression": "mass", "bins": 4, "range": [40, 120]}},
        ],
        "variations": [
            {"name": "tilt", "up": {"sf": "sf^2"}, "down": {"sf": "1"}},
            {"name": "energy", "up": {"mass": "1.05 * mass", "b": "b + 0.1"}},
            {"name": "scale", "up": {"sf": "sf * (1 + {i} * a)"}, "each": {"i": [-0.1, 0.2]}, "merge": "envelope"},
            {"name": "w_xs", "samples": "W", "normalisation": 0.2},
        ],
        "fit": {"smooth": False},
        "exports": "pyhf",
    }
    return run(config, folder), config, data


@pytest.mark.parametrize(("score", "signal"), [("folded", "X"), ("low", "Y")])
def test_templates_are_the_histograms_of_the_entries(search, score, signal):
    results, _, data = search
    spec = workspace_of(results, f"workspaces/{results.analysis.fit[score][signal].name}.json")
    assert [channel["name"] for channel in spec["channels"]] == ["SR", "CR"]

    def filled(region, events, factor):
        kept = events["nb"] >= 1 if region == "SR" else events["nb"] == 0
        values, edges = (score_of(events, score), SCORE_EDGES) if region == "SR" else (events["mass"], MASS_EDGES)
        return histogram(values[kept], edges, (events["w"] * factor)[kept])

    for region in ("SR", "CR"):
        for name in ("top", "W"):
            own, factor = data[name], SCALES[name] * data[name]["sf"]
            nominal, varied = sample_of(spec, region, name)
            assert_allclose(nominal, filled(region, own, factor), rtol=1e-9)
            assert_allclose(varied["tilt"]["hi_data"], filled(region, own, factor * own["sf"]), rtol=1e-9)
            assert_allclose(varied["tilt"]["lo_data"], filled(region, own, SCALES[name]), rtol=1e-9)
            moved = own | {"mass": 1.05 * own["mass"], "b": own["b"] + 0.1}
            assert_allclose(varied["energy"]["hi_data"], filled(region, moved, factor), rtol=1e-9)
            scales = [filled(region, own, factor * (1 + size * own["a"].astype(float))) for size in (-0.1, 0, 0.2)]
            assert_allclose(varied["scale"]["hi_data"], np.max(scales, axis=0), rtol=1e-7)
            squares = filled(region, own, own["w"] * factor**2)
            assert_allclose(np.square(varied[f"staterror_{region}"]), squares, rtol=1e-9)
        other = filled(region, data["other"], SCALES["top"] * data["other"]["sf"])
        assert_allclose(sample_of(spec, region, "top")[1]["shower"]["hi_data"], other, rtol=1e-9)
        of_signal = filled(region, data[signal], SCALES[signal] * data[signal]["sf"])
        assert_allclose(sample_of(spec, region, signal)[0], np.maximum(of_signal, 0), rtol=1e-9)
    assert results["fit"][score][signal]["bins"][0]["boundaries"] == SCORE_EDGES[1:-1]
    assert results.analysis.region == "SR"
    assert "regions_overlap" not in codes(results)


def test_only_what_is_not_blind_is_counted(search):
    results, _, data = search
    seen, spec = data["data"], workspace_of(results)
    assert observations(spec)["CR"] == histogram(seen["mass"][seen["nb"] == 0], MASS_EDGES).tolist()
    assert_allclose(observations(spec)["SR"], np.sum([sample_of(spec, "SR", name)[0] for name in ("top", "W")], 0))
    # The low score's first bin holds all that is hidden.
    counts = counts_of(results.analysis.job, results.analysis.fit["low"]["X"], "SR").weights
    assert_allclose(counts, [np.nan, *histogram(-seen["b"][seen["nb"] >= 1], SCORE_EDGES)[1:]])


def test_the_figure_has_the_regions_side_by_side_and_only_visible_data(search):
    results, _, data = search
    seen, artists = data["data"], heppr.plot.fitted_bins(results.analysis, "low", "Y", ax=Figure().subplots())
    in_signal_region = histogram(-seen["b"][seen["nb"] >= 1], SCORE_EDGES)
    wanted = [np.nan, *in_signal_region[1:], *histogram(seen["mass"][seen["nb"] == 0], MASS_EDGES)]
    assert_allclose(artists.lines["observed"].get_data(), [np.arange(7) + 0.5, wanted])
    signal = np.concatenate([region["signal"] for region in results["fit"]["low"]["Y"]["bins"]])
    assert_allclose(artists.lines["Y"].get_ydata()[::2], signal)
    labels = [label.get_text() for label in artists.axes[1].get_xticklabels()]
    assert labels == ["0.3", "1.1", "60", "80", "100", "SR: low", "CR: mass"]


def test_data_are_counted_in_the_categories_that_hide_nothing():
    seen = entries(400, 0, 5)
    config, _ = simple(optimize={"categories": 4}, observed={"data": seen, "blind": "b > 1.5"})
    results = run(config, None, output=False)
    boundaries = results["fit"]["b"]["X"]["bins"][0]["boundaries"]
    counts = counts_of(results.analysis.job, results.analysis.fit["b"]["X"], "").weights
    is_blind = np.append(boundaries, np.inf) > 1.5
    assert not is_blind.all()
    assert_allclose(counts, np.where(is_blind, np.nan, histogram(seen["b"], [-9, *boundaries, 9])))


def test_data_are_exported_if_a_variable_draws_the_score_in_other_bins(tmp_path):
    seen = entries(400, 0, 5)
    regions = [{"name": "SR", "cut": "nb >= 1"}, {"name": "CR", "cut": "nb == 0", "control": True, "blind": False}]
    config, _ = simple(regions=regions, optimize={"categories": 2}, observed={"data": seen}, exports="pyhf")
    results = run(config | {"variables": {"expression": "b", "edges": SCORE_EDGES}}, tmp_path)
    assert observations(workspace_of(results))["CR"] == [np.sum(seen["nb"] == 0)]


def test_a_blind_validation_region_keeps_the_counts_of_what_it_overlaps_out_of_the_export(tmp_path):
    regions = [
        {"name": "SR", "cut": "nb >= 1", "fit": {"edges": SCORE_EDGES}},
        {"name": "CR", "cut": "nb == 0", "control": True, "blind": False},
        {"name": "VR", "cut": "mass < 60", "fit": False},
    ]
    config, _ = simple(regions=regions, observed={"data": entries(400, 0, 5), "blind": True}, exports="pyhf")
    spec = workspace_of(run(config, tmp_path))
    assert_allclose(observations(spec)["CR"], sample_of(spec, "CR", "top")[0])


def test_stored_sums_serve_again_and_new_edges_are_filled(search, tmp_path):
    results, config, data = search
    assert_same_numbers(heppr.load(results.output)["fit"], results["fit"])
    first = run(config | {"discriminants": "b"}, tmp_path)
    regions = [
        region | {"fit": {"edges": [0, 1, 2]}} if region["name"] == "SR" else region for region in config["regions"]
    ]
    changed = config | {"discriminants": "b", "regions": regions}
    with pytest.raises(ConfigError, match="differ in the edges"):
        replot(changed, output=first.output, workers=1)
    top = data["top"]
    wanted = histogram(top["b"], [0, 1, 2], 0.1 * top["w"] * top["sf"] * (top["nb"] >= 1))
    assert_allclose(sample_of(workspace_of(run(changed, tmp_path)), "SR", "top")[0], wanted)
    unfitted = changed | {
        "regions": [region | {"fit": True} for region in regions],
        "exports": [],
        "plots": {"figures": "roc"},
    }
    assert not replot(unfitted, output=first.output, workers=1).analysis.fit


def test_noise_is_taken_out_of_given_bins_and_a_real_shift_is_kept(tmp_path):
    config, _ = simple(variations={"name": "energy", "up": {"mass": "1.1 * mass"}}, exports="pyhf")
    config["background"]["alternatives"] = {"same": {"up": {"data": entries(4000, 0, 3)}}}
    config["fit"] = {"expression": "mass", "edges": MASS_EDGES}
    smooth = sample_of(workspace_of(run(config, tmp_path)), "b", "top")[1]
    config["fit"]["smooth"] = False
    filled = sample_of(workspace_of(run(config, tmp_path)), "b", "top")[1]
    assert filled.keys() - smooth.keys() == {"same"}
    assert_allclose(smooth["energy"]["hi_data"], filled["energy"]["hi_data"], rtol=0.01)


def test_a_variation_that_is_noise_for_the_score_is_not_said_to_be_so_for_a_fitted_variable():
    slope = {"name": "slope", "up": {"w": "w * (1 + 0.5 * (event % 20 - 9.5) / 10)"}}
    config, _ = simple(variations=slope, fit={"expression": "event % 20", "edges": [0, 10, 20]})
    results = run(config, None, output=False)
    (background,) = results.analysis.fit["b"]["X"].raw.channels[0].backgrounds
    assert_allclose(background.variations["slope"].up / background.yields, [0.75, 1.25], atol=0.02)
    (finding,) = (finding.text for finding in results.findings if "counts as 0" in finding.text)
    assert finding.endswith("a test of its own for the bins of event % 20.")


def test_a_mass_is_fitted_after_a_cut_on_a_model(tmp_path):
    config, data = simple(models={"net": {"function": lambda inputs: inputs.sum(axis=1), "inputs": ["a", "b"]}})
    config |= {"discriminants": "net", "regions": {"name": "SR", "cut": "net > 1"}}
    results = run(config | {"fit": {"expression": "mass", "edges": MASS_EDGES}}, tmp_path)
    top = data["top"]
    wanted = histogram(top["mass"], MASS_EDGES, 0.1 * top["w"] * (top["a"] + top["b"] > 1))
    assert_allclose(results["fit"]["net"]["X"]["bins"][0]["background"], wanted)
    assert "the fit of mass expects" in (results.output / "report.html").read_text()


def test_given_bins_stand_beside_categories():
    regions = [{"name": "one", "cut": "nb == 1", "fit": {"edges": SCORE_EDGES}}, {"name": "two", "cut": "nb == 2"}]
    results = run(simple(regions=regions, optimize={"categories": 2})[0], None, output=False)
    one, two = results["fit"]["b"]["X"]["bins"]
    assert one["boundaries"] == SCORE_EDGES[1:-1]
    assert results.region("one").discriminants["b"].categories is None
    assert two["boundaries"] == results.region("two").discriminants["b"].categories.edges.tolist()


def test_each_class_is_searched_for_in_the_given_bins():
    data = {name: entries(2000, shift, seed) for seed, (name, shift) in enumerate({"b": 1, "c": 0, "u": -1}.items())}
    scores = {"b": "a", "c": "1 - abs(a)", "u": "-a"}
    classes = [{"name": name, "data": data[name], "score": scores[name], "scale": 0.1} for name in data]
    results = run({"classes": classes, "fit": {"edges": [-1, 0, 0.5, 1]}}, None, output=False)
    found = results["fit"]["scores"]["u"]["bins"][0]
    assert_allclose(found["signal"], 0.1 * histogram(-data["u"]["a"], [-1, 0, 0.5, 1]))
    assert_allclose(found["background"], 0.1 * sum(histogram(-data[name]["a"], [-1, 0, 0.5, 1]) for name in "bc"))


def test_nan_is_in_the_first_bin_and_a_notice_says_so():
    config, data = simple(fit={"expression": "sqrt(mass - 60)^2 + 60", "edges": [70, 80, 100]})
    results = run(config, None, output=False)
    wanted = histogram(data["top"]["mass"], [70, 80, 100], 0.1 * data["top"]["w"])
    assert_allclose(results["fit"]["b"]["X"]["bins"][0]["background"], wanted)
    assert any("is NaN for" in notice.message for notice in results.notices)


def test_a_variable_with_several_values_for_an_event_is_refused():
    config, data = simple(fit={"expression": "jets", "edges": MASS_EDGES})
    for columns in data.values():
        columns["jets"] = ak.unflatten(np.repeat(columns["mass"], 2), np.full(len(columns["mass"]), 2))
    with pytest.raises(DataError, match="'jets' does not have one value for each entry"):
        run(config, None, output=False)


@pytest.mark.parametrize("side", ["high", "low"])
def test_stored_histograms_are_added_at_their_own_edges(side):
    config, data = simple(discriminants={"name": "b", "signal_is": side}, fit={"edges": [-1, 0.3, 1.1, 2]})
    del config["weight"]
    for role, name in (("signal", "X"), ("background", "top")):
        stored = bh.Histogram(bh.axis.Regular(60, -3, 3), storage=bh.storage.Weight())
        config[role]["data"] = stored.fill(data[name]["b"])
    found = run(config, None, output=False)["fit"]["b"]["X"]["bins"][0]
    assert_allclose(found["background"], 0.1 * histogram(data["top"]["b"], SCORE_EDGES))
    with pytest.raises(ConfigError, match=r"edge 0\.35 divides a bin"):
        run(config | {"fit": {"edges": [-1, 0.35, 2]}}, None, output=False)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"fit": {"expression": "mass"}}, "fit: Give either `edges`, or `bins` and `range`"),
        ({"regions": {"name": "SR", "fit": {"bins": 3}}}, "fit: Give either `edges`, or `bins` and `range`"),
        ({"regions": {"name": "SR", "fit": {"edges": [2, 1]}}}, "fit.edges: Each number must be larger"),
        ({"regions": {"name": "SR", "fit": {"edges": [1, 2], "free": "top"}}}, "free: Unknown key"),
        ({"regions": {"name": "SR", "fit": {"edges": [1, 2], "expression": "1 +"}}}, "fit.expression"),
        ({"regions": {"name": "SR", "fit": False}, "optimize": {"categories": 2}}, "The fit needs a region"),
        ({"regions": {"name": "SR", "fit": {"edges": [1, 2]}}, "fit": {"edges": [0, 1]}}, "No region takes these"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(ConfigError, match=message):
        load_config(simple(**keys)[0])


def mass_search(**more):
    """A mass is fitted after a cut on the score, beside a control and a validation region."""
    regions = [
        {"name": "SR", "cut": ["b > 1", "nb < 2"], "fit": {"expression": "mass", "edges": MASS_EDGES}},
        {"name": "CR", "cut": "nb == 2", "control": True},
        {"name": "VR", "cut": "nb == 1", "fit": False},
    ]
    return simple(regions=regions, **more)[0]


def test_what_is_said_of_a_mass_fit_after_a_cut_on_the_score(tmp_path):
    results = run(mass_search(discriminants=["a", "b"]), tmp_path)
    assert "does not compare the scores" in results.findings[0].text
    areas = {finding.region: finding for finding in results.findings if "the highest AUC" in finding.text}
    assert areas["SR"].text.endswith("The entries have already passed `b > 1`.")
    assert "already passed" not in areas["VR"].text
    assert areas["SR"].rank < areas["VR"].rank == areas["CR"].rank
    assert "all bins of all regions but VR" in tables_of(results.job)["fit"].notes[0]
    assert any("with all regions but VR" in section.table.title for section in summary_of(results.job).sections)


@pytest.mark.parametrize("is_opened", [False, True])
def test_a_control_region_whose_data_are_not_exported_is_named(tmp_path, is_opened):
    data = entries(400, 0, 5)
    config = mass_search(observed={"data": data, "blind": "nb < 2 && mass > 80"}, exports="pyhf")
    if is_opened:
        config["regions"][1]["blind"] = False
    results = run(config, tmp_path)
    assert (observations(workspace_of(results))["CR"] == [np.sum(data["nb"] == 2)]) == is_opened
    assert ("observed_not_exported" in codes(results)) != is_opened
