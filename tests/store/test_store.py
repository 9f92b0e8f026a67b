"""Normalising and summing, against the entries themselves."""

import jobs
import numpy as np
import pytest

from heppr.store.processes import samples_of

ENTRIES = {name: jobs.events(500, 0, seed) for seed, name in enumerate(["sig", "a", "b", "c"])}
KEPT = {name: each["pt"] > 30 for name, each in ENTRIES.items()}
FACTORS = {"sig": 7 / ENTRIES["sig"]["w"][KEPT["sig"]].sum(), "a": 2 * 1000 * 3 / 400, "b": 0.5, "c": 4}


@pytest.fixture(scope="module")
def analysis():
    return jobs.analyse(
        {
            "weight": "w",
            "cut": "pt > 30",
            "luminosity": 3,
            "discriminants": "b",
            "signal": {"name": "sig", "data": ENTRIES["sig"], "expected_yield": 7},
            "background": [
                {"name": "a", "data": ENTRIES["a"], "cross_section": 2, "sum_of_weights": 400, "group": "ab"},
                {"name": "b", "data": ENTRIES["b"], "scale": 0.5, "group": "ab"},
                {"name": "c", "data": ENTRIES["c"], "scale": 4},
            ],
        }
    )


@pytest.mark.parametrize("chosen", [slice(0, 1), slice(1, 2), slice(1, 3)])
def test_sums_of_processes(analysis, chosen):
    processes, unit = analysis.processes[chosen], analysis.discriminants["b"]
    names = [sample.name for sample in samples_of(processes)]
    weights = np.concatenate([ENTRIES[name]["w"][KEPT[name]] * FACTORS[name] for name in names])
    scores = np.concatenate([ENTRIES[name]["b"][KEPT[name]] for name in names])
    passes = scores >= analysis.store.bins(unit.axis).lowest[:, None]
    counts = analysis.store.counts(processes, unit.axis)
    assert np.cumsum(counts.weights) == pytest.approx(passes @ weights)
    assert np.cumsum(counts.squares) == pytest.approx(passes @ weights**2)
    assert analysis.store.weight(processes, unit.axis) == pytest.approx(weights.sum())


def test_what_the_cache_forgets_is_made_again(analysis):
    unit = analysis.discriminants["b"]
    before = unit.scan
    for key in range(10):
        analysis.store.cache.get(("large", key), list, 1 << 40)
    assert unit.scan is not before
    assert unit.scan.auc == before.auc
