"""The fit of whole jobs, against pyhf on the exported workspace and against sums over the entries."""

import json
import pickle

import awkward as ak
import numpy as np
import pyhf
import pytest
import uproot
from datacards import Card
from jobs import assert_same_numbers, codes, events, run, write_root
from numpy.testing import assert_allclose
from random_models import pyhf_cls, pyhf_statistic

import heppr
from heppr.errors import DataError
from heppr.gather.answers import tables_of
from heppr.metrics.counting import discovery
from heppr.studies.fit.findings import job_findings
from heppr.studies.fit.tables import job_sections

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::heppr.HepprWarning")

REGIONS = [{"name": "SR", "cut": "nb >= 1"}, {"name": "CR", "cut": "nb == 0", "control": True}]
VARIATIONS = [
    {"name": "tilt", "up": {"sf": "sf^2"}, "down": {"sf": "1"}},
    {"name": "scale", "samples": "top", "up": {"pt": "1.05 * pt"}},
    {"name": "w_xs", "samples": "W", "normalisation": 0.2},
    {"name": "year", "samples": ["top_a", "X"], "normalisation": 0.1},
]
SCALES = {"X": 0.02, "top_a": 0.1, "top_b": 0.15, "W": 0.2}


def entries(size, shift, seed):
    found = events(size, shift, seed)
    found["nb"] = np.random.default_rng(seed + 99).integers(0, 3, size)
    return found | {"sf": 1 + 0.05 * np.tanh(found["b"]), "minus_b": -found["b"]}


def samples(seed=0):
    shapes = {"X": (2000, 1.5), "top_a": (4000, 0), "top_b": (3000, 0.2), "W": (3000, -0.4)}
    return {name: entries(*shape, 10 * seed + at) for at, (name, shape) in enumerate(shapes.items())}


def search(data, **more):
    listed = [{"name": name, "data": each, "scale": SCALES[name]} for name, each in data.items()]
    background = [each | ({"group": "top"} if "top" in each["name"] else {}) for each in listed[1:]]
    config = {"signal": listed[0], "background": background, "weight": "w * sf", "cut": "pt > 30", "discriminants": "b"}
    return config | {"optimize": {"categories": 3}, "exports": ["pyhf", "combine"]} | more


def workspace_of(results, name="workspace.json"):
    return json.loads((results.output / name).read_bytes())


def sample_of(spec, channel, name):
    found = next(each for each in spec["channels"] if each["name"] == channel)["samples"]
    return next(each for each in found if each["name"] == name)


def modifiers(sample):
    return {each["name"]: each for each in sample["modifiers"]}


def assert_agrees_with_pyhf(spec, fit):
    model, fit = pyhf.Workspace(spec).model(), fit["asymptotic"]
    assert pyhf_statistic(model, 1, 0) ** 0.5 == pytest.approx(fit["significance"], rel=0.005)
    for band in (-2, 0, 2):
        # Half a per cent in the limit moves CLs by two to six per cent.
        assert pyhf_cls(model, fit["limit"][band + 2], band) == pytest.approx(0.05, rel=0.02)
    return model


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    """Files, regions, every kind of variation, a free background, and data that only the control region shows."""
    folder, data = tmp_path_factory.mktemp("fit"), samples()
    config = search(data, variations=VARIATIONS, regions=[REGIONS[0], REGIONS[1] | {"blind": False}])
    config["fit"] = {"free": "top", "smooth": False}
    for sample in (config["signal"], *config["background"]):
        sample["files"] = write_root(folder / f"{sample['name']}.root", t=sample.pop("data"))
    data["observed"] = entries(1500, 0, 77)
    config |= {"observed": write_root(folder / "data.root", t=data["observed"]), "exports": ["pyhf", "combine", "root"]}
    return run(config, folder), config, data


@pytest.mark.parametrize("seed", range(6))
def test_random_jobs_agree_with_pyhf(seed, tmp_path):
    rng = np.random.default_rng(seed)
    optimize = {"categories": int(rng.integers(1, 6)), "background_uncertainty": float(rng.choice([0, 0.05, 0.3]))}
    optimize |= {"simulation_uncertainty": seed != 3, "min_entries": float(rng.choice([10, 25]))}
    variations = [each for each in VARIATIONS if rng.random() < 0.5]
    score = {"name": "b", "expression": "minus_b", "signal_is": "low"} if seed % 3 == 0 else "b"
    config = search(samples(seed), optimize=optimize, variations=variations, discriminants=score)
    config["signal"]["scale"] *= 10 ** rng.uniform(-0.5, 0.5)
    results = run(config | ({"regions": REGIONS, "fit": {"free": "top"}} if seed % 2 else {}), tmp_path)
    model = assert_agrees_with_pyhf(workspace_of(results), results["fit"]["b"]["X"])
    if not seed % 2:
        alone = pyhf_statistic(model, 1, 0, [each["name"] for each in variations]) ** 0.5
        found = results.discriminant("b").categories
        sums = found.signal.weights, found.background.weights, found.simulation_variances
        assert discovery(*sums, results.config.optimize.background_uncertainty) == pytest.approx(alone, rel=0.005)
        assert found.significance == pytest.approx(alone, rel=0.02)


@pytest.mark.parametrize("merit", ["asimov", "expected_limit"])
def test_the_best_cut_is_the_fit_of_the_entries_that_pass_it(merit, tmp_path):
    optimize = {"figure_of_merit": merit, "background_uncertainty": 0.1}
    best = run(search(samples(), optimize=optimize, exports=[]), None, output=False)["discriminants"]["b"]["best_cut"]
    cut = ["pt > 30", f"b >= {best['threshold']!r}"]
    results = run(search(samples(), optimize=optimize | {"categories": 1}, cut=cut), tmp_path)
    fit = results["fit"]["b"]["X"]
    assert_agrees_with_pyhf(workspace_of(results), fit)
    expected = fit["significance"] if merit == "asimov" else fit["limit"][2]
    assert best["figure_of_merit"]["value"] == pytest.approx(expected, rel=0.01)


def test_categories_and_fit_do_not_depend_on_the_figure_of_merit():
    optimize = {"categories": 3, "background_uncertainty": 0.1}
    first, *others = (
        run(search(samples(), optimize=optimize | {"figure_of_merit": merit}), None, output=False)
        for merit in ("asimov", "expected_limit", "s_over_sqrt_b", "f1")
    )
    for other in others:
        assert other["discriminants"]["b"]["categories"] == first["discriminants"]["b"]["categories"]
        assert other["fit"] == first["fit"]
        assert any("10% in common" in note for note in tables_of(other.analysis.job)["best_cut"].notes)


def test_the_workspace_holds_the_sums_of_the_entries(whole):
    results, _, data = whole
    spec, edges = workspace_of(results), results["regions"]["SR"]["discriminants"]["b"]["categories"]["edges"]

    def summed(name, region, power=1, pt=1.0):
        each = data[name]
        kept = (pt * each["pt"].astype(float) > 30) & ((each["nb"] >= 1) == (region == "SR"))
        bins = np.digitize(each["b"][kept], edges) * (region == "SR")
        measured = results["fit"]["b"]["X"]["scaled_to_data"].get(name[:3], 1)
        return measured * SCALES[name] * np.bincount(bins, (each["w"] * each["sf"] ** power)[kept])

    for region in ("SR", "CR"):
        top, first = sample_of(spec, region, "top"), summed("top_a", region)
        nominal = first + summed("top_b", region)
        assert_allclose(top["data"], nominal)
        found = {name: each["data"] for name, each in modifiers(top).items()}
        assert_allclose(found["tilt"]["hi_data"], summed("top_a", region, 2) + summed("top_b", region, 2), rtol=1e-3)
        moved = summed("top_a", region, pt=1.05) + summed("top_b", region, pt=1.05)
        assert_allclose([found["scale"]["hi_data"], found["scale"]["lo_data"]], [moved, 2 * nominal - moved], rtol=5e-3)
        assert_allclose(found["year"]["hi_data"], nominal + 0.1 * first)
        assert_allclose(found["year"]["lo_data"], nominal + (1 / 1.1 - 1) * first)
        assert set(found) == {"tilt", "scale", "year", "norm_top", f"staterror_{region}"}
        other = modifiers(sample_of(spec, region, "W"))
        assert other["w_xs"]["data"] == pytest.approx({"hi": 1.2, "lo": 1 / 1.2})
        assert set(other) == {"tilt", "w_xs", f"staterror_{region}"}


def test_impacts_are_those_of_pyhf(whole):
    results = whole[0]
    fit, model = results["fit"]["b"]["X"], pyhf.Workspace(workspace_of(results)).model()
    assert list(fit)[:3] == ["significance", "limit", "impacts"]
    for name, parameter in {"tilt": "tilt", "w_xs": "w_xs", "free top": "norm_top"}.items():
        impact = fit["impacts"][name]
        without = fit["asymptotic"]["significance"] / (1 - impact["significance_cost"])
        assert pyhf_statistic(model, 1, 0, [parameter]) ** 0.5 == pytest.approx(without, rel=2e-3)
        assert impact["significance_without"] == pytest.approx(fit["significance"] / (1 - impact["significance_cost"]))
        without = fit["asymptotic"]["limit"][2] / (1 + impact["limit_cost"])
        assert pyhf_cls(model, without, 0, [parameter]) == pytest.approx(0.05, rel=0.02)
    costs = [each["limit_cost"] for each in fit["impacts"].values()]
    assert costs == sorted(costs, reverse=True)
    rows = tables_of(results.analysis.job)["impacts"].rows
    assert [row["limit_cost_percent"] for row in rows] == pytest.approx(100 * np.array(costs), abs=0.006)


def test_the_card_has_the_yields_of_the_workspace(whole):
    results = whole[0]
    card, model = Card(results.output / "combine" / "datacard.txt"), pyhf.Workspace(workspace_of(results)).model()
    for name, value in [(None, 0), ("norm_top", 2), *((each["name"], side) for each in VARIATIONS for side in (1, -1))]:
        parameters = model.config.suggested_init()
        if name:
            parameters[model.config.par_slice(name).start] = value
        yields = model.expected_actualdata(parameters)
        for region, bins in model.config.channel_slices.items():
            assert_allclose(card.yields(region, name, value), yields[bins])


def test_summaries_give_the_numbers_of_the_fit(whole):
    job, fit = whole[0].analysis.job, whole[0]["fit"]["b"]["X"]
    (section,), finding = job_sections(job, tables_of(job)), next(job_findings(job))
    assert (section.table.rows[0]["significance"], section.table.rows[0]["limit"]) == (
        fit["significance"],
        fit["limit"][2],
    )
    assert finding.rank == 0
    assert f"significance of {fit['significance']:.3g}," in finding.text
    assert f"limit of {fit['limit'][2]:.3g} " in finding.text
    assert any("leave out the variations" in note for note in tables_of(job)["categories"].notes)


def test_only_regions_that_hide_nothing_have_their_counts(whole):
    results, _, data = whole
    spec, observed = workspace_of(results), data["observed"]
    found = {each["name"]: each["data"] for each in spec["observations"]}
    assert found["CR"] == [np.sum((observed["pt"] > 30) & (observed["nb"] == 0))]
    assert_allclose(found["SR"], np.sum([sample_of(spec, "SR", name)["data"] for name in ("top", "W")], axis=0))


@pytest.mark.parametrize("side", ["high", "low"])
def test_observed_counts_are_exact_or_absent(side, tmp_path):
    observed, name = entries(1500, 0, 77), "b" if side == "high" else "minus_b"
    observed[name][:40] = np.nan
    config = search(samples(), discriminants={"name": name, "signal_is": side})
    results = run(config | {"observed": {"data": observed, "blind": False}}, tmp_path)
    edges, scores = results["discriminants"][name]["categories"]["edges"], observed[name][observed["pt"] > 30]
    scores = np.nan_to_num(scores, nan=-99 if side == "high" else 99)
    expected = np.bincount(np.digitize(scores, edges, right=side == "low"))
    assert workspace_of(results)["observations"][0]["data"] == expected.tolist()
    hidden = run(config | {"observed": {"data": observed, "blind": "pt > 200"}}, tmp_path / "hidden")
    assert workspace_of(hidden) == workspace_of(run(config, tmp_path / "none"))


def test_undefined_scores_can_be_a_category_of_their_own(tmp_path):
    observed = entries(1500, 0, 77)
    config = search(samples(), discriminants="where(b > 1, 1/0., where(b > 0, -1/0., sqrt(b)))")
    results = run(config | {"observed": {"data": observed, "blind": False}}, tmp_path)
    expected = np.bincount(np.digitize(observed["b"][observed["pt"] > 30], [0, 1]))
    assert workspace_of(results)["observations"][0]["data"] == expected.tolist()


def test_reloaded_pickled_and_reused_results_are_the_same(whole, tmp_path):
    results, config, _ = whole
    before = workspace_of(results)
    for again in (heppr.load(results.output), pickle.loads(pickle.dumps(results)), run(config, results.output.parent)):
        assert again.analysis.fit["b"]["X"].result == results.analysis.fit["b"]["X"].result
    assert workspace_of(results) == before
    assert_same_numbers(run(config, tmp_path, workers=2)["fit"], results["fit"], values=1e-6)


def test_partial_exports_say_so(whole, tmp_path):
    results = run(whole[1], tmp_path, max_entries=1500)
    assert workspace_of(results)["measurements"][0]["name"] == "b_partial"
    assert "# Partial results" in (results.output / "combine" / "datacard.txt").read_text()


def test_the_root_file_has_the_varied_shapes(whole):
    results, _, data = whole
    with uproot.open(results.output / "histograms.root") as file:
        folder, each = file["b_in_SR"], data["W"]
        assert folder["variations/W"].keys(cycle=False) == ["tilt_up", "tilt_down", "w_xs_up", "w_xs_down"]
        nominal, kept = folder["processes/W"], (each["pt"] > 30) & (each["nb"] >= 1)
        assert_allclose(folder["variations/W/w_xs_up"].values(), 1.2 * nominal.values(), atol=1e-9)
        expected = np.histogram(each["b"][kept], nominal.axis().edges(), weights=0.2 * each["w"][kept])[0]
        assert_allclose(folder["variations/W/tilt_down"].values(), expected, atol=0.03)


def test_overlapping_regions_are_named_and_not_fitted(tmp_path):
    data, regions = samples(), [*REGIONS, {"name": "tight", "cut": "nb == 2"}]
    shared = sum(np.sum((each["pt"] > 30) & (each["nb"] == 2)) for each in data.values())
    message = f"together: 'SR' and 'tight' share {shared:,} simulated events. "
    results = run(search(data, regions=regions, exports=[]), tmp_path)
    assert "fit" not in results.document
    assert results["regions"]["tight"]["discriminants"]["b"]["categories"]["significance"] > 0
    assert message in next(each.message for each in results.notices if each.code == "regions_overlap")
    for asked in ({"exports": "combine"}, {"exports": [], "fit": {"free": "top"}}, {"exports": [], "fit": {}}):
        with pytest.raises(DataError, match=message):
            run(search(data, regions=regions, **asked), None, output=False)


def test_regions_of_jets_overlap_if_they_share_events(tmp_path):
    def jets(shift, seed):
        flat = entries(3000, shift, seed)
        return {name: ak.unflatten(flat[name], 3) for name in ("b", "pt")} | {"nb": flat["nb"][:1000]}

    data = {"signal": jets(1, 1), "background": jets(0, 2)}
    config = {role: {"name": role, "data": each, "scale": 0.1} for role, each in data.items()}
    config |= {"discriminants": "b", "optimize": {"categories": 2}}
    results = run(config | {"regions": REGIONS, "exports": "pyhf"}, tmp_path)
    # The export has the jets' extra variance in another form than the fit.
    model, fit = pyhf.Workspace(workspace_of(results)).model(), results["fit"]["b"]["signal"]["asymptotic"]
    assert pyhf_statistic(model, 1, 0) ** 0.5 == pytest.approx(fit["significance"], rel=0.01)
    assert pyhf_cls(model, 1.05 * fit["limit"][2], 0) < 0.05 < pyhf_cls(model, 0.95 * fit["limit"][2], 0)
    results = run(config | {"regions": ["pt > 50", "pt <= 50"]}, None, output=False)
    shared = sum(ak.sum(ak.any(each["pt"] > 50, axis=1) & ak.any(each["pt"] <= 50, axis=1)) for each in data.values())
    assert any(
        f"share {shared:,} simulated events (with different objects)" in each.message for each in results.notices
    )


def test_regions_without_signal_or_with_little_background_are_kept(tmp_path):
    data = samples()
    data["X"]["nb"] = np.maximum(data["X"]["nb"], 1)
    regions = [
        {"name": "SR", "cut": "nb >= 1 && pt < 175"},
        {"name": "few", "cut": "nb >= 1 && pt >= 175"},
        {"name": "side", "cut": "nb == 0 && pt < 50"},
        {"name": "CR", "cut": "nb == 0 && pt >= 50", "control": True},
        {"name": "empty", "cut": "nb > 5", "control": True},
    ]
    results = run(search(data, regions=regions, variations=VARIATIONS, optimize={"categories": 5}), tmp_path)
    bins = assert_agrees_with_pyhf(workspace_of(results), results["fit"]["b"]["X"]).config.channel_nbins
    assert 1 < bins.pop("few") < 5
    assert bins == {"SR": 5, "side": 1, "CR": 1}
    text = " ".join(each.message for each in results.notices if each.code == "fit_adjusted")
    assert all(words in text for words in ("allows no more", "side has 1 bin", "empty has no positive background"))


def test_a_failed_fit_gives_no_number(tmp_path):
    results = run(search(samples(), optimize={"categories": 1}, fit="top"), tmp_path)
    stored = json.loads((results.output / "results.json").read_bytes())
    fit = stored["fit"]["b"]["X"]
    assert (fit["significance"], fit["limit"], fit["impacts"]) == (None, [None] * 5, {})
    assert "fit_failed" in codes(results)
    assert "failed, and gives no number" in results.findings[0].text
    assert len(list(job_findings(results.analysis.job))) == 1


def test_each_class_has_its_fit_and_exports(tmp_path):
    validators = pytest.importorskip("hepdata_validator.full_submission_validator")
    data, scores = samples(), {"X": "exp(b)", "top_a": "exp(-b * b)", "W": "exp(-b)"}
    classes = [{"name": name, "data": data[name], "scale": 0.03, "score": score} for name, score in scores.items()]
    config = {"classes": classes, "weight": "w * sf", "regions": REGIONS, "variations": VARIATIONS[::2], "fit": "W"}
    config |= {"optimize": {"categories": 3}, "exports": ["pyhf", "combine", "root", "hepdata"]}
    results = run(config, tmp_path)
    for name in ("X", "W"):
        spec = workspace_of(results, f"workspaces/{name}_against_the_rest.json")
        assert_agrees_with_pyhf(spec, results["fit"]["scores"][name])
        assert Card(results.output / "combine" / f"{name}_against_the_rest" / "datacard.txt").signals == {name}
    tables = tables_of(results.analysis.job)
    assert [row["signal"].name for row in tables["best_cut"].rows] == list(scores)
    assert len(tables["categories"].rows) == 3 * 4
    with uproot.open(results.output / "histograms.root") as file:
        assert "X_against_the_rest_in_CR/variations/W/w_xs_up" in file
    validator = validators.FullSubmissionValidator(autoload_remote_schemas=False)
    assert validator.validate(directory=str(results.output / "hepdata")), validator.get_messages()
