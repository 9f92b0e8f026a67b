"""Exports of entries that share events hold the true sums, and give the fit's results or are not written."""

import json

import jobs
import numpy as np
import pyhf
import pytest
from numpy.testing import assert_allclose
from random_models import pyhf_statistic

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::heppr.HepprWarning")


def listed_twice(size, mean, seed):
    scores = np.random.default_rng(seed).normal(mean, 1, size)
    return {"x": np.repeat(scores, 2), "event": np.repeat(np.arange(size), 2)}


SIGNAL, BACKGROUND, DATA = listed_twice(1000, 1, 0), listed_twice(10_000, 0, 1), listed_twice(5000, 0, 2)


def run(folder, scale, **optimize):
    config = {
        "signal": {"name": "X", "data": SIGNAL, "scale": 0.1},
        "background": {"name": "qcd", "data": BACKGROUND, "scale": scale},
        "observed": {"data": DATA, "blind": False},
        "optimize": {"categories": 2, **optimize},
    }
    return jobs.run(config | {"discriminants": "x", "event_id": "event", "exports": "pyhf"}, folder)


@pytest.mark.parametrize("with_statistics", [True, False])
def test_the_workspace_has_the_true_sums_and_the_variance_of_pairs(tmp_path, with_statistics):
    results = run(tmp_path, 0.5, simulation_uncertainty=with_statistics)
    spec = json.loads((results.output / "workspace.json").read_bytes())
    edges = results["discriminants"]["x"]["categories"]["edges"]
    signal, background, data = (np.bincount(np.digitize(own["x"], edges)) for own in (SIGNAL, BACKGROUND, DATA))
    samples = spec["channels"][0]["samples"]
    assert spec["observations"][0]["data"] == data.tolist()
    assert_allclose([sample["data"] for sample in samples], [0.1 * signal, 0.5 * background])
    # A count of pairs has twice the Poisson variance, and so has the simulation's sum.
    (errors,) = (modifier["data"] for modifier in samples[1]["modifiers"])
    variance = 0.5 * background + (2 * 0.5**2 * background if with_statistics else 0)
    assert_allclose(np.square(errors), variance, rtol=0.01)
    significance = pyhf_statistic(pyhf.Workspace(spec).model(), 1, 0) ** 0.5
    assert significance == pytest.approx(results["fit"]["x"]["X"]["significance"], rel=0.02)
    assert "fit_not_exported" not in jobs.codes(results)


def test_a_few_pairs_are_fitted_but_not_exported(tmp_path):
    results = run(tmp_path, 0.001)
    assert "fit_not_exported" in jobs.codes(results)
    assert not (results.output / "workspace.json").exists()
    assert min(results["fit"]["x"]["X"]["limit"]) * 200 > 2 * 2.99
