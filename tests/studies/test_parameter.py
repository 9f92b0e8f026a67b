"""Six masses over three years."""

import numpy as np
import pytest
from jobs import codes, events, run, write_root
from numpy.testing import assert_allclose
from plot.drawing import inspect

from heppr.studies.parameter import STUDY
from heppr.studies.parameter.figures import parameter_limit

MASSES, YEARS = [1000, 300, 400, 500, 600, 800], [2016, 2017, 2018]
EACH = {"each": {"mass": MASSES}}


def signal_events(mass, year):
    return events(300, 0.5 + mass / 500, mass + year)


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    folder = tmp_path_factory.mktemp("masses")
    for mass in MASSES:
        for year in YEARS:
            write_root(folder / f"m{mass}_{year}.root", t=signal_events(mass, year))
    signal = {"name": "m{mass}_{year}", "group": "m{mass}", "files": f"{folder}/m{{mass}}_{{year}}.root", "scale": 0.05}
    return {
        "signal": signal | {"parameter": "{mass}", "each": {"mass": MASSES, "year": YEARS}},
        "background": {"name": "top", "data": events(5000, 0, 1), "scale": 0.3},
        "weight": "w",
        "cut": "pt > 30",
        "parameter_label": "$m_X$ [GeV]",
        "working_points": {"name": "cut", "threshold": 0.5},
    }


@pytest.fixture(scope="module")
def scan(config):
    discriminants = ["a", {"name": "pnn{mass}", "expression": "b", "signal": "m{mass}", "group": "PNN"} | EACH]
    kinds = ["impacts", *(f"parameter_{name}" for name in ("efficiency", "merit", "significance", "limit"))]
    more = {"discriminants": discriminants, "optimize": {"categories": 3}, "plots": {"figures": kinds}}
    return run(config | more | {"variations": {"name": "luminosity", "normalisation": 0.05}}, None, output=False)


def test_curves_hold_the_results_of_each_mass(scan):
    assert list(scan["parameter"]) == list(scan["parameter_fit"]) == ["a", "PNN"]
    for mass, place, reach in zip(sorted(MASSES), scan["parameter"]["PNN"], scan["parameter_fit"]["PNN"], strict=True):
        assert (place["parameter"], place["discriminant"], place["signal"]) == (mass, f"pnn{mass}", f"m{mass}")
        w, pt, b = (np.concatenate([signal_events(mass, year)[key] for year in YEARS]) for key in ("w", "pt", "b"))
        assert place["selection_efficiency"] == pytest.approx(w[pt > 30].sum() / w.sum())
        passing = w[(pt > 30) & (b >= 0.5)].sum() / w[pt > 30].sum()
        assert place["signal_efficiency"]["cut"]["value"] == pytest.approx(passing)
        fit = scan["fit"][f"pnn{mass}"][f"m{mass}"]
        assert (reach["significance"], reach["limit"]) == (fit["significance"], fit["limit"])


def test_the_finding_names_the_excluded_masses(scan):
    excluded = [each["parameter"] for each in scan["parameter_fit"]["a"] if each["limit"][2] < 1]
    (finding,) = STUDY.of_job.findings(scan.analysis.job)
    assert 1 < len(excluded) < 6
    assert f"{len(excluded)} of the 6" in finding.text
    assert f": {excluded[0]:g} to 1000. None of the " in finding.text


def test_the_limit_is_drawn_with_its_bands(scan):
    from matplotlib.figure import Figure

    artists = parameter_limit(scan.analysis, "PNN", ax=Figure().add_subplot())
    limits = np.array([each["limit"] for each in scan["parameter_fit"]["PNN"]])
    assert_allclose(artists.lines["PNN"].get_xydata(), np.column_stack([sorted(MASSES), limits[:, 2]]))
    for name, ends in {"68% expected": [1, 3], "95% expected": [0, 4]}.items():
        assert set(artists.bands[name].get_paths()[0].vertices[:, 1]) == set(limits[:, ends].ravel())


def test_figures_are_legible(scan):
    assert inspect(scan.analysis) == {kind: [] for kind in scan.analysis.config.plots.figures}


def test_a_discriminant_with_a_parameter_meets_its_own_signal(config):
    discriminants = [{"name": f"{name}{{mass}}", "expression": name, "parameter": "{mass}"} | EACH for name in "ab"]
    other = {"name": "other", "data": events(300, 1, 5), "scale": 0.1}
    results = run(config | {"discriminants": discriminants, "signal": [config["signal"], other]}, None, output=False)
    assert list(results["parameter"]) == ["a300 to a1000", "b300 to b1000"]
    found = [(each["discriminant"], each["signal"]) for each in results["parameter"]["b300 to b1000"]]
    assert found == [(f"b{mass}", f"m{mass}") for mass in sorted(MASSES)]
    assert "parameter_fit" not in results.document
    assert "no_parameter" in codes(results)
