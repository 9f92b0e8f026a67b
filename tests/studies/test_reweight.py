"""Reweighting against weights that are worked out by hand."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import awkward as ak
import by_entry
import jobs
import numpy as np
import pytest

import heppr
from heppr.errors import DataError
from heppr.example.tagger import simulate_jets
from heppr.studies.reweight.findings import job_findings
from heppr.workflow.check import check
from heppr.workflow.run import replot

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

PT, ETA = [25, 40, 70, 120], [0, 1, 2.5]
REWEIGHT = {"to": "b", "variables": [{"expression": "pt", "edges": PT}, {"expression": "abs(eta)", "edges": ETA}]}
COUNT = 9000


@pytest.fixture
def data():
    rng, found = np.random.default_rng(3), simulate_jets(COUNT)
    found["pt"][::50] = np.nan
    signs = np.where(rng.random(COUNT) < 0.05, -1, 1)
    return found | {"w": rng.lognormal(0, 0.3, COUNT) * signs, "event": np.arange(COUNT)}


def configuration(path, **keys):
    backgrounds = [{"name": "c", "cut": "flavour == 4"}, {"name": "light", "cut": "flavour == 0"}]
    samples = {"signal": {"name": "b", "cut": "flavour == 5"}, "background": backgrounds}
    return samples | {"files": path, "weight": "w", "discriminants": "GN2_pb", "reweight": REWEIGHT} | keys


def by_hand(data, weight, pt=None):
    """The weights after reweighting, for entries that have moved to `pt` once the factors were made."""

    def cells(pt):
        return np.where(np.isnan(pt), 9, np.digitize(pt, PT)) * 10 + np.digitize(abs(data["eta"]), ETA)

    spectra = {code: np.bincount(cells(data["pt"]), weight * (data["flavour"] == code), 100) for code in (5, 4, 0)}
    found = weight.copy()
    for code in (4, 0):
        shared = (spectra[5] > 0) & (spectra[code] > 0)
        factors = np.zeros(100)
        factors[shared] = spectra[5][shared] / spectra[5][shared].sum() / spectra[code][shared] * spectra[code].sum()
        found *= np.where(data["flavour"] == code, factors[cells(data["pt"] if pt is None else pt)], 1)
    return found


def auc(data, weight, kept=True):
    signal, background = (data["flavour"] == 5) & kept, (data["flavour"] != 5) & kept
    curve = by_entry.curve(data["GN2_pb"][signal], data["GN2_pb"][background], weight[signal], weight[background])
    return by_entry.auc(*curve[-2:])


def test_results_are_those_of_weights_by_hand_and_come_back_whole(data, tmp_path):
    config = configuration(jobs.write_root(tmp_path / "jets.root", Jets=data), plots={"figures": []})
    assert check(config) == (1, [])
    first = jobs.run(config, tmp_path)
    assert first.scan("GN2_pb").auc == pytest.approx(auc(data, by_hand(data, data["w"])), abs=1e-9)
    light = data["flavour"] == 0
    total, account = data["w"][light].sum(), first["reweight"]["processes"]["light"]
    assert first["processes"]["light"]["effective_entries"] == pytest.approx(account["effective_entries_after"])
    assert first.analysis.store.after_cuts(first.analysis.background[1].samples).expected.value == pytest.approx(total)
    assert account["nan"] == pytest.approx(data["w"][light & np.isnan(data["pt"])].sum() / total)
    assert account["outside"] == pytest.approx(
        data["w"][light & ((data["pt"] < 25) | (data["pt"] >= 120))].sum() / total
    )
    assert "reweight_outside" in jobs.codes(first)
    again = jobs.run(config, tmp_path)
    assert again.reused
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        pooled = jobs.run(config, None, output=False, executor=pool)
    loaded, replotted = heppr.load(tmp_path / "out"), replot(config, output=tmp_path / "out")
    for other in (again, loaded, replotted, pooled, pickle.loads(pickle.dumps(first))):
        for key in ("discriminants", "reweight"):
            jobs.assert_same_numbers(first[key], other[key], values=1e-10)


def test_bins_that_are_not_covered_or_negative(data, tmp_path):
    data["w"][(data["flavour"] == 4) & (data["pt"] >= 120)] = -0.1
    data["flavour"][(data["flavour"] == 5) & (data["pt"] < 25)] = 0
    results = jobs.run(configuration(jobs.write_root(tmp_path / "jets.root", Jets=data)), None, output=False)
    assert results.scan("GN2_pb").auc == pytest.approx(auc(data, by_hand(data, data["w"])), abs=1e-9)

    def share(code, where):
        return data["w"][(data["flavour"] == code) & where].sum() / data["w"][data["flavour"] == code].sum()

    charm, light = (results["reweight"]["processes"][name] for name in ("c", "light"))
    assert (charm["uncovered_bins"], charm["negative_bins"], charm["dropped_bins"]) == (2, 2, 4)
    assert charm["uncovered"] == pytest.approx(share(5, data["pt"] >= 120))
    assert light["dropped"] == pytest.approx(share(0, data["pt"] < 25))
    assert {"reweight_uncovered", "reweight_dropped"} <= jobs.codes(results)
    assert "no positive weight to match it: 21% for c" in list(job_findings(results.analysis.job))[-1].text


@pytest.mark.parametrize("split", [None, {"test": "event % 3 > 0", "train": "event % 3 == 0"}])
def test_a_group_of_samples_with_expected_yields(data, tmp_path, split):
    hard, light = data["pt"] > 60, data["flavour"] == 0
    config = configuration(jobs.write_root(tmp_path / "jets.root", Jets=data), split=split)
    config["signal"]["expected_yield"], config["background"][0]["expected_yield"] = 10, 50
    config["background"][1:] = [
        {"name": "soft", "group": "light", "cut": "flavour == 0 && !(pt > 60)", "expected_yield": 900},
        {"name": "hard", "group": "light", "cut": "flavour == 0 && pt > 60", "expected_yield": 20},
    ]
    weight = data["w"] * (data["event"] % 3 > 0 if split else 1)
    for rows, total in (
        (data["flavour"] == 5, 10),
        (data["flavour"] == 4, 50),
        (light & ~hard, 900),
        (light & hard, 20),
    ):
        weight[rows] *= total / weight[rows].sum()
    scan = jobs.run(config, None, output=False).scan("GN2_pb")
    assert scan.auc == pytest.approx(auc(data, by_hand(data, weight)), abs=1e-9)
    assert scan.background.total == pytest.approx(970)


def test_regions_and_variations_take_the_nominal_factors(data, tmp_path):
    config = configuration(
        jobs.write_root(tmp_path / "jets.root", Jets=data),
        regions={"name": "central", "cut": "abs(eta) < 1.5"},
        variations={"name": "scale", "up": {"pt": "pt * 1.5"}},
    )
    assert check(config) == (1, [])
    found = jobs.run(config, None, output=False)["regions"]["central"]["discriminants"]["GN2_pb"]
    central = abs(data["eta"]) < 1.5
    nominal, moved = (auc(data, by_hand(data, data["w"], pt), central) for pt in (None, data["pt"].astype(float) * 1.5))
    assert found["auc"]["value"] == pytest.approx(nominal, abs=1e-9)
    shifts = [value for path, value in jobs.numbers(found["variations"]).items() if "auc" in path and "shift" in path]
    assert pytest.approx(moved - nominal, abs=2e-5) in shifts


def test_classes_of_jets_in_lists(data, tmp_path):
    lists = {name: ak.from_regular(ak.unflatten(each, 3)) for name, each in data.items()}
    classes = [
        {"name": name, "cut": f"flavour == {code}", "score": f"GN2_p{name}"}
        for name, code in zip("bcu", (5, 4, 0), strict=True)
    ]
    config = {"files": jobs.write_root(tmp_path / "jets.root", Events=lists), "classes": classes, "weight": "w"}
    analysis = jobs.analyse(config | {"reweight": REWEIGHT})
    assert analysis.shown[0].scan.auc == pytest.approx(auc(data, by_hand(data, data["w"])), abs=1e-9)


def test_spectra_without_a_common_bin_are_refused(data, tmp_path):
    apart = {"to": "b", "variables": {"expression": "flavour", "edges": [0, 4.5, 6]}}
    with pytest.raises(DataError, match="'c' has no bin of `reweight` in common"):
        jobs.analyse(configuration(jobs.write_root(tmp_path / "jets.root", Jets=data), reweight=apart))
