"""Boundaries that heppr chooses for the whole fit."""

import numpy as np
import pytest
from jobs import run
from numpy.testing import assert_allclose

from heppr.metrics.counting import discovery
from heppr.metrics.fit_boundaries import _deviance

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")

SIZE = 40_000
VARIATIONS = [
    {"name": "shift", "samples": "background", "up": {"x": "x + 0.08"}},
    {"name": "width", "samples": "background", "up": {"x": "1.04 * x"}},
    {"name": "rate", "samples": "background", "normalisation": 0.1},
]


def search(seed, **more):
    rng = np.random.default_rng(seed)
    signal = {"data": {"x": rng.normal(2, 1, SIZE // 4)}, "expected_yield": 300}
    background = {"data": {"x": rng.normal(0, 1, SIZE)}, "expected_yield": 20_000}
    return {"signal": signal, "background": background, "discriminants": "x", "working_points": []} | more


def results_of(config):
    return run(config, None, output=False, workers=1)


def fit_of(config):
    return results_of(config)["fit"]["x"]["signal"]


def chosen(config):
    return fit_of(config | {"optimize": {"categories": 4}})["bins"][0]["boundaries"]


def frozen(config, boundaries):
    return fit_of(config | {"fit": {"edges": [-9, *boundaries, 9]}})


def test_boundaries_that_know_the_variations_gain_in_other_events_too():
    knowing, plain = chosen(search(0, variations=VARIATIONS)), chosen(search(0))
    other = search(1, variations=VARIATIONS)
    assert frozen(other, knowing)["significance"] > 1.1 * frozen(other, plain)["significance"]


@pytest.mark.parametrize("side", ["high", "low"])
def test_the_table_the_fit_and_the_same_bins_given_by_hand_agree(side):
    config = search(2, variations=VARIATIONS[1:])
    config["discriminants"] = {"name": "x", "expression": "x" if side == "high" else "-x", "signal_is": side}
    others = {"x": np.random.default_rng(3).normal(0.05, 1.05, SIZE)}
    config["background"]["alternatives"] = {"shower": {"up": {"data": others}}}
    results = results_of(config | {"optimize": {"categories": 4}})
    table, fit = results["discriminants"]["x"]["categories"], results["fit"]["x"]["signal"]
    assert not np.allclose(table["edges"], chosen(search(2, discriminants=config["discriminants"])), atol=0.1)
    assert table["edges"] == fit["bins"][0]["boundaries"]
    scores = config["background"]["data"]["x"] * (1 if side == "high" else -1)
    # An entry at a boundary is on the signal's side of it.
    edges = [-9, *np.nextafter(table["edges"], -9 if side == "high" else 9), 9]
    assert_allclose(table["background"], 0.5 * np.histogram(scores, edges)[0])
    assert_allclose(fit["bins"][0]["background"], table["background"])
    assert frozen(config, edges[1:-1])["significance"] == pytest.approx(fit["significance"], rel=0.02)


def test_alternatives_that_are_only_noise_change_neither_boundaries_nor_significance():
    """Under 1% of them pass for real, so two jobs of ten would be a fault."""
    categories = {"optimize": {"categories": 4}}
    plain, changed = fit_of(search(0, **categories)), []
    for seed in range(1, 11):
        config, rng = search(0, **categories), np.random.default_rng(seed)
        config["background"]["alternatives"] = {name: {"up": {"data": {"x": rng.normal(size=SIZE)}}} for name in "abc"}
        fit = fit_of(config)
        is_as_high = fit["significance"] == pytest.approx(plain["significance"], rel=1e-3)
        if not (is_as_high and fit["bins"][0]["boundaries"] == plain["bins"][0]["boundaries"]):
            changed.append(seed)
    assert len(changed) <= 1, changed


@pytest.mark.parametrize("of_variable", [False, True])
def test_the_error_of_given_bins_has_no_allowance_for_a_choice(of_variable):
    """The reference moves each bin's simulation by its own error, in Cowan's formula for a known background."""
    bins = {"edges": [-9, 0, 1, 2, 9]} | ({"expression": "x + 0"} if of_variable else {})
    options = {"categories": 1, "simulation_uncertainty": False}
    fit = fit_of(search(0, fit=bins, optimize=options))
    signal, background = (np.array(fit["bins"][0][name]) for name in ("signal", "background"))
    by_signal = np.log1p(signal / background)
    by_background = by_signal - signal / background
    variance = by_signal**2 @ (0.03 * signal) + by_background**2 @ (0.5 * background)
    assert fit["significance_error"] == pytest.approx(np.sqrt(variance) / fit["significance"], rel=0.03)


def test_the_approximation_is_exact_for_independent_bins():
    signal, background = np.array([3.0, 40, 10]), np.array([0.2, 1000, 12])
    found = _deviance((signal + background)[None], background[None], np.zeros((1, 3, 3)))
    assert np.sqrt(found[0]) == pytest.approx(discovery(signal, background, np.zeros(3), 0.0), rel=1e-4)
