"""Normalising and summing, against the entries themselves."""

import jobs
import numpy as np
import pytest

from heppr.config import Sample
from heppr.store.keys import TRAIN
from heppr.store.processes import processes_of, samples_of
from heppr.store.variations import passing_shifts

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


def analysed(background, max_entries=None, **keys):
    signal = {"name": "sig", "data": ENTRIES["sig"], "expected_yield": 7}
    config = {"weight": "w", "discriminants": "b", "signal": signal, "background": background} | keys
    analysis = jobs.run(config, None, output=False, workers=1, max_entries=max_entries).analysis
    return analysis, analysis.store, analysis.discriminants["b"].axis


def test_negative_weights_are_scaled_as_the_others_are(analysis):
    counts = analysis.store.counts(analysis.processes[2:], analysis.discriminants["b"].axis)
    assert counts.absolute.sum() == pytest.approx(4 * np.abs(ENTRIES["c"]["w"][KEPT["c"]]).sum())


def test_a_split_keeps_the_yields_and_scales_the_training_set_to_the_test_set():
    split = {"test": "event % 4 == 0", "train": "event % 4 != 0"}
    analysis, store, axis = analysed({"data": ENTRIES["a"], "scale": 3}, split=split)
    for processes, expected in ((analysis.signal, 7), (analysis.background, 3 * ENTRIES["a"]["w"].sum())):
        assert store.weight(processes, axis) == pytest.approx(expected)
        assert store.weight(processes, axis, TRAIN) == pytest.approx(expected)


def test_a_scaled_sample_that_is_read_in_part_stands_for_the_whole():
    analysis, store, axis = analysed({"data": ENTRIES["a"], "scale": 3}, max_entries=100)
    assert store.weight(analysis.background, axis) == pytest.approx(3 * 5 * ENTRIES["a"]["w"][:100].sum())


@pytest.mark.parametrize(("labels", "expected"), [(("Top", "Top"), "Top"), (("Top", "Single top"), "ab")])
def test_a_group_takes_only_a_label_that_all_its_samples_have(labels, expected):
    samples = [Sample(name=name, label=label, group="ab") for name, label in zip("ab", labels, strict=True)]
    assert [process.label for process in processes_of(samples)] == [expected]


def test_a_variation_that_scales_all_weights_is_exact_at_every_cut():
    entries = jobs.events(20_000, 0, 5)
    variation = {"name": "more", "up": {"w": "1.25 * w"}}
    analysis, store, axis = analysed({"data": entries, "scale": 3}, variations=variation)
    cuts = np.arange(1, store.bins(axis).real, 37)
    thresholds = store.bins(axis).lowest[cuts - 1]
    passing = 3 * (entries["b"] >= thresholds[:, None]) @ entries["w"]
    (shifts,) = passing_shifts(store, analysis.background[0], axis, cuts, thresholds)
    assert shifts == pytest.approx(0.25 * passing, rel=1e-5)
