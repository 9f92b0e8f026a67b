"""A training set against a test set: for classes, and for the jets of one event."""

import awkward as ak
import jobs
import numpy as np
import pytest
from scipy import stats

from heppr.gather.answers import tables_of
from heppr.studies.overtraining.findings import findings


def classified(rng, memory):
    truth = rng.integers(3, size=4000)
    scores = np.exp(rng.normal(size=(3, 4000)) + (1 + memory) * (np.arange(3)[:, None] == truth))
    return {"truth": truth} | {f"p{n}": each for n, each in enumerate(scores / scores.sum(axis=0))}


@pytest.mark.parametrize("way", ["train", "split"])
def test_classes(way, tmp_path):
    rng = np.random.default_rng(0)
    test, train = classified(rng, 0), classified(rng, 0.4)
    both = {key: np.append(test[key], train[key]) for key in test} | {"seen": np.repeat([0, 1], 4000)}
    config = {
        "files": jobs.write_root(tmp_path / "jets.root", Test=test, Train=train, Both=both),
        "classes": [{"name": f"c{n}", "cut": f"truth == {n}", "score": f"p{n}"} for n in range(3)],
        "plots": {"figures": ["overtraining"], "formats": ["png"]},
    }
    ways = {
        "train": {"tree": "Test", "train": {"tree": "Train"}},
        "split": {"tree": "Both", "split": {"test": "seen == 0", "train": "seen == 1"}},
    }
    results = jobs.run(config | ways[way], tmp_path, no_plots=False, workers=1)
    for n, row in enumerate(tables_of(results.job)["overtraining"].rows):
        expected = stats.ks_2samp(*(each[f"p{n}"][each["truth"] == n] for each in (test, train))).statistic
        assert row["signal_ks_distance"] == pytest.approx(expected)
    assert sum(path.endswith("overtraining/auc_gap/value") for path in jobs.numbers(results.document)) == 3
    assert len(list((tmp_path / "out").rglob("overtraining*.png"))) == 3
    assert ["is overtrained" in each.text for each in findings(results.analysis)] == [True] * 3


def test_correlated_jets_raise_few_false_alarms():
    rng, alarms = np.random.default_rng(1), []

    def jets(shift):
        scores = shift + rng.normal(size=(400, 1)) + 0.5 * rng.normal(size=(400, 4))
        return {"data": {"x": ak.unflatten(scores.ravel(), 4), "event": np.arange(400)}}

    for _ in range(60):
        split = {"test": "event % 2 == 0", "train": "event % 2 == 1"}
        config = {"signal": jets(1), "background": jets(0), "discriminants": "x", "split": split}
        found = jobs.analyse(config).discriminants["x"].overtraining
        alarms += [found.signal.p_value < 0.05, found.background.p_value < 0.05]
    assert np.mean(alarms) <= 0.08
