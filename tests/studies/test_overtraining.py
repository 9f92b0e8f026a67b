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


def run_folds(*, memory=0.0, **keys):
    """Run two models, which move the entries that they trained on away from the other class by `memory`."""
    rng, config = np.random.default_rng(8), {}
    for name, side in (("signal", 1), ("background", -1)):
        event, latent = np.arange(6000) // 2, rng.normal(side / 2, 1, 6000)
        scores = {f"b{k}": rng.normal(latent + side * memory * (event % 2 != k), 0.2) for k in range(2)}
        config[name] = {"data": {"event": event, **scores}}
    config["discriminants"] = {"name": "bdt", "folds": {"index": "event % 2", "scores": ["b0", "b1"]}}
    return jobs.run(config | keys, None, output=False)


@pytest.mark.parametrize(
    "selection",
    [
        {"cut": "bdt > 0"},
        {"cut": "where(event % 2 == 0, b0, b1) > 0"},
        {"cut": "tight", "aliases": {"tight": "bdt > 0"}},
        {"weight": "1 + (bdt > 0)"},
        {"best_candidate": "bdt", "event_id": "event"},
    ],
)
def test_folds_are_not_tested_on_entries_that_their_score_selects(selection):
    results = run_folds(**selection)
    assert "overtraining" not in results["discriminants"]["bdt"]
    assert len(results["discriminants"]["bdt"]["folds"]) == 2
    assert "selected_by_score" in jobs.codes(results)


def test_folds_are_tested_in_the_regions_that_their_score_does_not_select():
    results = run_folds(memory=0.2, regions=[{"name": "all", "cut": "event > 9"}, {"name": "tight", "cut": "bdt > 0"}])
    whole, tight = (results["regions"][name]["discriminants"]["bdt"] for name in ("all", "tight"))
    gap = stats.norm.cdf(1.4 / np.sqrt(2.08)) - stats.norm.cdf(1 / np.sqrt(2.08))
    assert whole["overtraining"]["auc_gap"]["value"] == pytest.approx(gap, abs=0.005)
    assert "overtraining" not in tight
