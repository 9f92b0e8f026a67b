"""Observed data and blinding, judged against numpy on the entries."""

import pickle
import re
from concurrent.futures import ProcessPoolExecutor

import awkward as ak
import jobs
import numpy as np
import pytest
import uproot
from matplotlib.figure import Figure
from plot import drawing
from scipy import stats

import heppr
from heppr.analysis.blinding import is_whole
from heppr.errors import DataError, HepprError
from heppr.gather.answers import tables_of
from heppr.studies.observed.figures import agreement
from heppr.studies.observed.findings import findings
from heppr.workflow.run import replot

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

EDGES = np.linspace(0, 1, 11).round(1)
PT_EDGES = [20, 40, 60, 100, 200]


def events(size, seed, power=3.0):
    rng = np.random.default_rng(seed)
    return {
        "x": rng.beta(1.2, power, size),
        "pt": 20 + rng.exponential(40, size),
        "n": rng.integers(0, 3, size),
        "w": rng.lognormal(0, 0.3, size) * np.where(rng.random(size) < 0.05, -1, 1),
        "event": np.arange(size),
    }


SIGNAL, BACKGROUND, DATA = events(1500, 1, 0.6), events(6000, 2), events(1100, 3)
del DATA["w"]


def search(data=DATA, blind="x > 0.6", **keys):
    return {
        "weight": "w",
        "signal": {"name": "s", "data": SIGNAL, "scale": 0.01},
        "background": {"name": "b", "data": BACKGROUND, "scale": 0.2},
        "observed": {"data": data, "blind": blind},
        "discriminants": "x",
        "variables": {"expression": "pt", "edges": PT_EDGES},
        "plots": {"binning": {"x": {"edges": EDGES.tolist()}}},
    } | keys


def run(config, **options):
    return jobs.run(config, None, **{"output": False, "workers": 1} | options)


def predicted(values, edges, keep=True, weights=BACKGROUND["w"], power=1):
    return np.histogram(values, edges, weights=(0.2 * weights * keep) ** power)[0]


def column(found, key="value"):
    return np.array([each[key] for each in found["expected"]])


def test_data_and_simulation_are_compared_on_the_visible_entries():
    results = run(search())
    score, pt = results["agreement"]["x"], results["agreement"]["pt"]
    assert list(score) == [
        "edges",
        "observed",
        "expected",
        "chi2",
        "ndf",
        "p_value",
        "excess",
        "free_factors",
        "free_factor_errors",
    ]
    assert score["edges"] == EDGES.tolist()
    assert score["observed"] == [*np.histogram(DATA["x"], EDGES)[0][:6], *[None] * 4]
    assert score["ndf"] == 6
    np.testing.assert_allclose(column(score), predicted(BACKGROUND["x"], EDGES))
    shown, keep = DATA["x"] <= 0.6, BACKGROUND["x"] <= 0.6
    assert pt["observed"] == np.histogram(DATA["pt"][shown], PT_EDGES)[0].tolist()
    np.testing.assert_allclose(column(pt), predicted(BACKGROUND["pt"], PT_EDGES, keep))
    assert (results["observed"]["entries"], results["observed"]["blind"]) == (shown.sum(), True)
    assert results["observed"]["expected"]["value"] == pytest.approx(0.2 * BACKGROUND["w"][keep].sum())
    row = tables_of(results.job)["agreement"].rows[1]
    assert row["observed_outside"] == np.sum(DATA["pt"][shown] >= 200) > 0
    assert row["expected_outside"] == pytest.approx(0.2 * BACKGROUND["w"][keep & (BACKGROUND["pt"] >= 200)].sum())
    visible = [row for row in tables_of(results.job)["yields"].rows if row["selection"] == "visible entries"]
    assert [row["entries"] for row in visible] == [np.sum(SIGNAL["x"] <= 0.6), keep.sum(), shown.sum()]


def test_data_are_blind_by_default():
    results = run(search(observed={"data": DATA}))
    assert results["observed"] == {"entries": None, "expected": None, "blind": True}
    assert results["agreement"]["pt"]["observed"] == [None] * 4
    assert results["agreement"]["pt"]["p_value"] is None
    np.testing.assert_allclose(column(results["agreement"]["pt"]), predicted(BACKGROUND["pt"], PT_EDGES))
    assert [(row["blind"], row["yield"]) for row in tables_of(results.job)["yields"].rows if row["blind"]] == [
        ("all", None)
    ]
    assert "are blind" in next(findings(results.analysis)).text


def test_the_band_has_every_variation_and_a_shift_moves_entries_across_the_veto():
    variations = [
        {"name": "tilt", "up": {"w": "w * (1 + pt / 500)"}},
        {"name": "shift", "up": {"x": "x * 1.2"}, "down": {"x": "x * 0.8"}},
        {"name": "rate", "normalisation": 0.1},
    ]
    found = run(search(variations=variations))["agreement"]["pt"]
    x, pt, keep = BACKGROUND["x"], BACKGROUND["pt"], BACKGROUND["x"] <= 0.6
    nominal, squares = predicted(pt, PT_EDGES, keep), predicted(pt, PT_EDGES, keep, power=2)
    tilt = predicted(pt, PT_EDGES, keep, BACKGROUND["w"] * pt / 500)
    rise, fall = (predicted(pt, PT_EDGES, x * factor <= 0.6) - nominal for factor in (0.8, 1.2))
    # The score does not depend on pt, so the shift changes the rate, and the band leaves out the noise of its shape.
    rise, fall = (nominal * change.sum() / nominal.sum() for change in (rise, fall))
    up = np.sqrt(squares + tilt**2 + rise**2 + (0.1 * nominal) ** 2)
    down = np.sqrt(squares + tilt**2 + fall**2 + (nominal / 11) ** 2)
    np.testing.assert_allclose([column(found, "low"), column(found, "high")], [nominal - down, nominal + up], rtol=2e-3)


def test_what_one_region_hides_is_hidden_in_all():
    regions = [
        {"name": "SR", "cut": "n >= 1"},
        {"name": "wide", "cut": "n <= 1", "blind": False},
        {"name": "apart", "cut": "n == 0", "blind": False},
        {"name": "closed", "cut": "n == 2 && pt > 100", "blind": True},
        {"name": "inside", "cut": "n == 2 && pt > 150", "blind": False},
        {"name": "empty", "cut": "n == 7", "blind": False},
    ]
    results, (x, n, pt) = run(search(regions=regions)), (DATA[name] for name in ("x", "n", "pt"))
    shown = ~((n >= 1) & (x > 0.6)) & ~((n == 2) & (pt > 100))
    found = {
        name: (each["observed"]["entries"], each["observed"]["blind"]) for name, each in results["regions"].items()
    }
    assert found == {
        "SR": (np.sum(shown & (n >= 1)), True),
        "wide": (np.sum(shown & (n <= 1)), True),
        "apart": (np.sum(n == 0), False),
        "closed": (None, True),
        "inside": (None, True),
        "empty": (0, False),
    }
    assert [is_whole(results.config, name) for name in ("SR", "apart", "closed")] == [False, True, False]


@pytest.mark.parametrize(
    ("blind", "hides_nan"),
    [("x > 0.6", True), ("!(x <= 0.6)", True), ("floor(x / 0.6)", True), ("isfinite(x) && x > 0.6", False)],
)
def test_an_undecided_entry_is_hidden(blind, hides_nan):
    x = np.where(DATA["event"] % 5, DATA["x"], np.nan)
    assert run(search(DATA | {"x": x}, blind))["observed"]["entries"] == np.sum(x <= 0.6 if hides_nan else ~(x > 0.6))


def test_what_one_observed_sample_hides_is_hidden_in_all_and_each_has_its_aliases():
    renamed = {"score" if name == "x" else name: values for name, values in DATA.items()}
    observed = [
        {"name": "first", "data": renamed, "aliases": {"x": "score", "tail": "x > 0.6"}, "blind": "tail"},
        {"name": "second", "data": DATA, "blind": "pt > 100"},
    ]
    results = run(search(observed=observed))
    assert results["observed"]["entries"] == 2 * np.sum((DATA["x"] <= 0.6) & (DATA["pt"] <= 100))
    keep = (BACKGROUND["x"] <= 0.6) & (BACKGROUND["pt"] <= 100)
    assert results["observed"]["expected"]["value"] == pytest.approx(0.2 * BACKGROUND["w"][keep].sum())
    assert "blinds_differ" in jobs.codes(results)


def test_a_bin_without_simulation_among_blind_ones_is_blind():
    plots = {"binning": {"x": {"edges": [-1, 0, 0.6, 1, 2, 3]}}}
    assert run(search(plots=plots))["agreement"]["x"]["observed"] == [0, np.sum(DATA["x"] <= 0.6), None, None, None]


def test_jets_are_hidden_singly_and_an_event_variable_follows_them():
    def jets(flat):
        count = len(flat["x"]) // 2
        return {"x": ak.unflatten(flat["x"], np.full(count, 2)), "pt": flat["pt"][:count], "w": np.ones(count)}

    samples = {"signal": {"data": jets(SIGNAL), "scale": 1}, "background": {"data": jets(BACKGROUND), "scale": 0.2}}
    results, shown = run(search(jets(DATA), **samples)), DATA["x"] <= 0.6
    assert results["observed"]["entries"] == shown.sum()
    pt = np.repeat(DATA["pt"][:550], 2)[shown]
    assert results["agreement"]["pt"]["observed"] == np.histogram(pt, PT_EDGES)[0].tolist()
    with pytest.raises(HepprError, match="has a value for each object"):
        run(search(jets(DATA), **samples, discriminants="pt", variables=[], plots={}))


@pytest.mark.parametrize(
    ("keys", "options"),
    [({"split": {"test": "event % 2 == 0", "train": "event % 2 == 1"}}, {}), ({}, {"max_entries": 1000})],
)
def test_all_data_are_compared_with_the_whole_yield_of_part_of_the_simulation(keys, options):
    results = run(search(blind=False, **keys), **options)
    assert sum(results["agreement"]["x"]["observed"]) == 1100
    assert column(results["agreement"]["x"]).sum() == pytest.approx(results["processes"]["b"]["yield"])
    assert results["processes"]["b"]["yield"] == pytest.approx(0.2 * BACKGROUND["w"].sum(), rel=0.05)


@pytest.mark.parametrize("binning", [{}, {"bins": 8}, {"scale": "logit"}, {"scale": "log"}, {"range": [0, 1]}])
def test_a_low_score_keeps_its_direction_and_a_saturated_one_is_in_the_last_bin(binning):
    data = DATA | {"x": np.where(DATA["event"] < 20, 0, DATA["x"])}
    low = {"name": "y", "expression": "1 - x", "signal_is": "low"}
    found = run(search(data, False, discriminants=low, plots={"binning": {"y": binning}}))["agreement"]["y"]
    assert found["observed"] == np.histogram(1 - data["x"], found["edges"])[0].tolist()
    assert sum(found["observed"]) > 1050


def test_each_class_score_is_compared_with_all_classes():
    config = drawing.classes(3)
    results = run(config | {"observed": {"data": config["data"], "blind": "p0 > 0.9"}, "variables": "p1 + p2"})
    assert list(results["agreement"]) == ["c0", "c1", "c2", "p1 + p2"]
    for found in results["agreement"].values():
        seen = [(count, each["value"]) for count, each in zip(found["observed"], found["expected"], strict=True)]
        assert all(count == value for count, value in seen if count is not None)
    assert "data_against_weights" in jobs.codes(results)


def on_disk(folder, data, **keys):
    folder.mkdir(exist_ok=True)
    config = search(**keys)
    for key, columns in (("signal", SIGNAL), ("background", BACKGROUND), ("observed", data)):
        if not (path := folder / f"{key}.root").exists() or key == "observed":
            jobs.write_root(path, Events=columns)
        config[key] = {name: each for name, each in config[key].items() if name != "data"} | {"files": str(path)}
    return config


EVERYTHING = {
    "regions": [{"name": "SR", "cut": "n >= 1"}, {"name": "CR", "cut": "n == 0", "control": True, "blind": False}],
    "variables": "pt",
    "variations": {"name": "shift", "up": {"x": "x * 1.05"}},
    "optimize": {"categories": 2},
    "exports": ["root", "pyhf", "combine", "hepdata"],
    "plots": {"figures": "agreement_log", "formats": "png", "dpi": 40},
}


@pytest.mark.parametrize("in_memory", [False, True])
def test_hidden_entries_leave_no_trace(tmp_path, in_memory):
    hidden = (DATA["x"] > 0.6) & (DATA["n"] >= 1)
    wild = {"x": np.resize([0.7, 1e30, np.inf, np.nan], 900), "pt": np.resize([np.nan, 1e9, -5], 900)}
    wild |= {"n": np.full(900, 2), "event": np.full(900, 2**62)}
    other = {name: np.concatenate([wild[name], values[~hidden]]) for name, values in DATA.items()}
    outputs = []
    for data in (DATA, other):
        config = search(data, **EVERYTHING) if in_memory else on_disk(tmp_path, data, **EVERYTHING)
        results = jobs.run(config, tmp_path, no_plots=False, refill=True, workers=1)
        files = {path.relative_to(tmp_path): path for path in (tmp_path / "out").rglob("[!.]*") if path.is_file()}
        # The archive's index and ROOT files hold times of writing, and the folder's hidden list their checksums.
        found = {str(name): path.read_bytes() for name, path in files.items() if path.suffix not in (".npz", ".root")}
        for key, stored in heppr.load(tmp_path / "out").job.records.stored.items():
            found[key] = stored.entries, {name: values.tobytes() for name, values in stored.record.items()}
        for path in (path for path in files.values() if path.suffix == ".root"):
            with uproot.open(path) as file:
                found[path] = {name: each.values(True).tobytes() for name, each in file.items(filter_classname="TH1*")}
        outputs.append(found | {"screen": repr(results)})
    assert {"out/results.json", "out/report.html", "out/plots/agreement_log_SR_x.png"} <= outputs[0].keys()
    assert outputs[0].keys() == outputs[1].keys()
    assert [name for name in outputs[0] if outputs[0][name] != outputs[1][name]] == []


def test_blinding_again_removes_what_an_unblinded_run_stored(tmp_path):
    config = on_disk(tmp_path, DATA, blind=False)
    jobs.run(config, tmp_path)
    config["observed"]["blind"] = True
    with pytest.raises(HepprError, match="Use heppr run"):
        replot(config, output=tmp_path / "out")
    jobs.run(config, tmp_path)
    records = heppr.load(tmp_path / "out").job.records
    kept = [each.record for key, each in (records.stored | records.spare).items() if key.sample == "observed"]
    assert kept
    assert not any(values.any() for record in kept for values in record.values())


def test_the_numbers_are_the_same_however_they_are_come_by(tmp_path):
    config = on_disk(tmp_path, DATA, **EVERYTHING | {"exports": [], "plots": {"figures": []}})
    first, again = jobs.run(config, tmp_path), jobs.run(config, tmp_path)
    assert again.reused
    with ProcessPoolExecutor(1) as pool:
        pooled = run(config, executor=pool)
    replotted = replot(config, output=tmp_path / "out", workers=1)
    for other in (again, pooled, replotted, heppr.load(tmp_path / "out"), pickle.loads(pickle.dumps(first))):
        jobs.assert_same_numbers(first["regions"], other["regions"])


def test_data_drawn_from_the_prediction_give_a_flat_p_value():
    """Each region is one toy: its own simulation, its own pull of the variation, and Poisson data."""
    rng, toys, p_values = np.random.default_rng(15), 40, []
    for seed in range(3):
        sizes = rng.poisson(1500, toys)
        simulated = events(sizes.sum(), 10 + seed) | {"n": np.repeat(np.arange(toys), sizes)}
        mean = 0.2 * 1500 * 0.9 * np.exp(0.3**2 / 2)
        sizes = rng.poisson(mean * 1.1 ** rng.normal(size=toys))
        data = events(sizes.sum(), 20 + seed) | {"n": np.repeat(np.arange(toys), sizes)}
        config = search(
            data,
            background={"data": simulated, "scale": 0.2},
            regions=[{"name": f"r{n}", "cut": f"n == {n}"} for n in range(toys)],
            variations={"name": "rate", "normalisation": 0.1},
            working_points=[],
        )
        regions = run(config).job.regions.values()
        p_values += [[each.test.p_value for each in region.agreement.values()] for region in regions]
    for each in np.transpose(p_values):
        assert stats.kstest(each, "uniform").pvalue > 0.01


def test_findings_tell_agreement_from_a_wrong_shape():
    assert "no significant difference" in next(findings(run(search()).analysis)).text
    finding, excess = findings(run(search(DATA | {"pt": DATA["pt"] * 1.4})).analysis)
    assert "excess where pt is at least 200" in excess.text
    assert finding.rank == 1
    assert re.search(r"differ from the simulation in pt \(χ²/ndf = \d+/5, p < 1e-6\)", finding.text)


def test_the_figure_shows_the_numbers_of_the_results():
    results = run(search())
    found, drawn = results["agreement"]["x"], agreement(results.analysis, "x", ax=Figure().add_subplot())
    counts = np.array(found["observed"], float)
    np.testing.assert_allclose(drawn.lines["observed"].get_ydata(), counts)
    np.testing.assert_allclose(drawn.lines["observed ratio"].get_ydata(), counts / column(found))
    bars = np.array(drawn.bands["observed"].get_segments())[:, :, 1].T
    garwood = [stats.gamma.ppf(0.15865, counts[:6]), stats.gamma.ppf(0.84135, counts[:6] + 1)]
    np.testing.assert_allclose(bars, garwood)
    assert np.isin(column(found), drawn.areas["b"].get_paths()[0].vertices[:, 1]).all()
    assert [text.get_text() for text in drawn.axes[1].texts] == ["Blind"]
    with pytest.raises(DataError, match="no score or variable 'xx'"):
        agreement(results.analysis, "xx")


@pytest.mark.parametrize(("style", "blind"), [("default", True), ("ATLAS", "x > 0.6"), ("CMS", False)])
def test_a_crowded_figure_is_legible(style, blind):
    signal = {"name": "m{m}", "data": SIGNAL, "scale": 0.01, "parameter": "{m}", "each": {"m": list(range(1, 9))}}
    background = [{"name": f"b{n}", "data": events(500, 30 + n), "scale": 0.2} for n in range(11)]
    plots = {"style": style, "text": "Preliminary", "energy": 13, "figures": ["agreement", "agreement_log"]}
    variations = {"name": "rate", "normalisation": 0.1}
    config = search(blind=blind, signal=signal, background=background, plots=plots, variations=variations)
    assert drawing.inspect(drawing.analysis_of(config)) == {"agreement": [], "agreement_log": []}


def test_a_stray_signal_entry_does_not_open_a_blind_bin():
    stray = SIGNAL | {"n": np.where(np.arange(1500) == np.argmin(np.abs(SIGNAL["x"] - 0.75)), 9, 0)}
    config = search(blind="x > 0.6 && n < 9", signal={"name": "s", "data": stray, "scale": 0.01})
    found = run(config).analysis.agreement["x"]
    assert found.blind.tolist() == [False] * 6 + [True] * 4
    assert found.expected.value == pytest.approx(predicted(BACKGROUND["x"], EDGES))


def test_a_score_that_saturates_gets_no_bin_beyond_that():
    signal, background, data = ({"x": np.minimum(events(5000, seed)["x"] * 2, 1)} for seed in range(3))
    samples = {"signal": {"data": signal, "scale": 0.01}, "background": {"data": background, "scale": 1}}
    config = samples | {"observed": {"data": data, "blind": False}, "discriminants": "x"}
    found = jobs.run(config, None, output=False)["agreement"]["x"]
    assert found["edges"][-1] == 1
    assert found["observed"] == np.histogram(data["x"], found["edges"])[0].tolist()
