"""Each fold's AUC, and the check of overtraining on shared entries."""

import pickle

import awkward as ak
import by_entry
import jobs
import numpy as np
import pytest
from scipy import stats
from scipy.stats import norm

import heppr
from heppr.gather.answers import tables_of
from heppr.metrics.folds import PairedScores, auc_gap_error
from heppr.metrics.intervals import Estimate
from heppr.results.folds import Fold, agreement_of
from heppr.store.keys import FINE, TRAIN
from heppr.studies.folds import STUDY
from heppr.studies.overtraining import findings


def folded(rng, size, shift, *, memory=0.0, shares=(1 / 3,) * 3, offset=0.0, jets=1):
    """Models of their own noise and offset, which move the entries that they trained on by `memory`."""
    fold = rng.choice(len(shares), size, p=shares).repeat(jets)
    latent = rng.normal(shift, 1, size).repeat(jets)
    columns = {"fold": fold, "event": np.arange(size).repeat(jets), "pt": rng.random(size * jets)}
    columns["w"] = by_entry.weights_of("signed", size, rng).repeat(jets)
    for k in range(len(shares)):
        noise = rng.normal(0, 0.3, size).repeat(jets) + rng.normal(0, 0.1, size * jets)
        columns[f"b{k}"] = latent + noise + offset * k + memory * (fold != k)
    return columns


def job(signal, background, **more):
    folds = {"index": "fold", "scores": ["b0", "b1", "b2"]}
    samples = {"signal": {"data": signal}, "background": {"data": background}}
    return samples | {"weight": "w", "discriminants": {"name": "bdt", "folds": folds}} | more


def score(columns, shift=0):
    return np.choose((columns["fold"] + shift) % 3, [columns[f"b{k}"] for k in range(3)])


def auc(*scores_and_weights):
    return by_entry.auc(*by_entry.curve(*scores_and_weights)[1:])


def test_each_fold_and_the_gap_agree_with_the_entries(tmp_path):
    rng = np.random.default_rng(0)
    signal, background = folded(rng, 30_000, 1.5, memory=0.03), folded(rng, 40_000, 0, memory=-0.03)
    results = jobs.run(job(signal, background), tmp_path)
    found = results["discriminants"]["bdt"]
    for k, fold in enumerate(found["folds"]):
        own = [each[name][each["fold"] == k] for name in (f"b{k}", "w") for each in (signal, background)]
        assert list(fold) == ["auc"]
        assert fold["auc"]["value"] == pytest.approx(auc(*own), abs=3e-5)
        assert fold["auc"]["high"] - fold["auc"]["low"] == pytest.approx(
            3**0.5 * (found["auc"]["high"] - found["auc"]["low"]), rel=0.1
        )
    check = found["overtraining"]
    trained = auc(score(signal, 1), score(background, 1), signal["w"], background["w"])
    assert check["train_auc"]["value"] == pytest.approx(trained, abs=1e-4)
    assert check["auc_gap"]["value"] == pytest.approx(trained - found["auc"]["value"], abs=1e-4)
    # Unpaired, the error of the gap would be √2 of the AUC's.
    assert check["auc_gap"]["high"] - check["auc_gap"]["low"] < 0.8 * (found["auc"]["high"] - found["auc"]["low"])
    assert "bdt is overtrained" in next(findings.findings(results.analysis)).text
    assert "3 folds of bdt do not differ" in next(STUDY.of_region.findings(results.analysis)).text
    assert [row["auc"].value for row in tables_of(results.analysis.job)["folds"].rows] == [
        fold["auc"]["value"] for fold in found["folds"]
    ]
    for again in (heppr.load(tmp_path / "out"), pickle.loads(pickle.dumps(results))):
        assert again.discriminant().overtraining == results.discriminant().overtraining


SELECTIONS = {
    "cut": {"cut": "bdt > 1"},
    "alias": {"cut": "tight", "aliases": {"tight": "bdt > 1"}},
    "spelled out": {"cut": "where(fold == 0, b0, where(fold == 1, b1, b2)) > 1"},
    "region": {"regions": {"name": "SR", "cut": "bdt > 1"}},
    "candidate": {"best_candidate": "bdt", "event_id": "event"},
}


def with_candidates(rng, shift, memory):
    """Three rows to an event, which only the models' own noise tells apart."""
    columns = folded(rng, 5000, shift, memory=memory, jets=3)
    return columns | {f"b{k}": columns[f"b{k}"] + rng.normal(0, 0.4, 15_000) for k in range(3)}


def selected_by(columns, shift, how):
    """The scores and weights of the entries that one of the scores selects."""
    values = score(columns, shift)
    kept = values == values.reshape(-1, 3).max(axis=1).repeat(3) if how == "candidate" else values > 1
    return values[kept], columns["w"][kept]


@pytest.mark.parametrize("how", SELECTIONS)
@pytest.mark.parametrize("memory", [0, 0.15])
def test_a_selection_on_the_score_is_made_by_each_model_itself(how, memory):
    rng = np.random.default_rng(3)
    signal, background = with_candidates(rng, 1.5, memory), with_candidates(rng, 0, -memory)
    check = jobs.run(job(signal, background, **SELECTIONS[how]), None, output=False).discriminant("bdt").overtraining
    test, train = ([selected_by(columns, shift, how) for columns in (signal, background)] for shift in (0, 1))
    areas = [auc(own[0], other[0], own[1], other[1]) for own, other in (test, train)]
    assert check.auc_gap.value == pytest.approx(areas[1] - areas[0], abs=2e-3)
    if memory:
        assert check.signal.p_value < 0.01
    else:
        assert min(check.signal.p_value, check.background.p_value) > 0.01


def test_a_cut_on_the_score_may_be_one_samples_alone():
    rng = np.random.default_rng(4)
    config = job(with_candidates(rng, 1.5, 0), with_candidates(rng, 0, 0), event_id="event")
    config["background"] = [
        {"name": "whole", **config["background"]},
        {"name": "tight", "data": with_candidates(rng, 0, 0), "cut": "bdt > 0"},
    ]
    assert jobs.analyse(config).discriminants["bdt"].overtraining.background.p_value > 0.01


def test_a_cut_on_a_classs_score_is_made_by_each_model_itself():
    rng = np.random.default_rng(5)
    parts = [with_candidates(rng, shift, 0) for shift in (1.5, 0)]
    data = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} | {
        "truth": np.repeat([0, 1], 15_000)
    }
    scores = [{"s": f"b{k}", "b": "0"} for k in range(3)]
    config = SELECTIONS["spelled out"] | {
        "data": data,
        "event_id": "event",
        "classes": [{"name": "s", "cut": "truth == 0"}, {"name": "b", "cut": "truth == 1"}],
        "classifiers": {"name": "net", "softmax": True, "folds": {"index": "fold", "scores": scores}},
    }
    checks = [unit.overtraining for unit in jobs.analyse(config).shown if unit.score.role == "class"]
    assert len(checks) == 2
    assert min(side.p_value for check in checks for side in (check.signal, check.background)) > 0.01


def test_the_training_score_does_not_select_blind_entries():
    rng = np.random.default_rng(6)
    signal, data = with_candidates(rng, 1.5, 0), with_candidates(rng, 0, 0)
    config = job(signal, data, cut="bdt > 0", observed={"data": data, "blind": "bdt > 1"})
    results = jobs.run(config, None, output=False)
    visible = (score(data) <= 1) & (score(data, shift=1) > 0)
    store = results.analysis.store
    trained = [
        key for key in store.records.stored if key.kind == FINE and key.variant == TRAIN and key.sample == "background"
    ]
    assert [store.records[key]["entries"].sum() for key in trained] == [visible.sum()]


def paired(columns, edges):
    cells = [columns["event"] % 64, columns["fold"]]
    bins = [np.arange(65), np.arange(4), edges]
    return PairedScores(
        *(np.histogramdd([*cells, -score(columns, shift)], bins, weights=columns["w"])[0] for shift in (0, 1))
    )


@pytest.mark.parametrize("kind", [{}, {"shares": (0.6, 0.3, 0.1), "offset": 0.5}, {"jets": 4}])
def test_false_alarms_are_rare_whatever_the_models_and_folds(kind):
    rng, edges, found = np.random.default_rng(1), np.array([-99, *np.linspace(-4, 2, 25), 99]), []
    for _ in range(100):
        signal, background = (paired(folded(rng, 1000, shift, **kind), edges) for shift in (1.5, 0))
        test, train = (
            by_entry.auc(own[0].cumsum(), other[0].cumsum())
            for own, other in zip(signal.shares, background.shares, strict=True)
        )
        covered = abs(train - test) < auc_gap_error(signal=signal, background=background)
        found.append((signal.p_value < 0.05, background.p_value < 0.05, covered))
    assert np.mean(found, axis=0)[:2].mean() <= 0.08
    assert np.mean(found, axis=0)[2] == pytest.approx(0.69, abs=0.1)


def test_pairing_finds_what_the_unpaired_test_misses():
    rng = np.random.default_rng(2)
    signal, background = (folded(rng, 6000, shift, memory=0.04) for shift in (1.5, 0))
    found = jobs.analyse(job(signal, background, weight="1")).discriminants["bdt"].overtraining
    unpaired = stats.ks_2samp(score(signal), score(signal, 1))
    assert found.signal.ks_distance == pytest.approx(unpaired.statistic, rel=0.05)
    assert found.signal.p_value < 0.01 < unpaired.pvalue


def test_unequal_folds_of_unlike_models_are_not_overtrained():
    rng = np.random.default_rng(13)
    classes = [folded(rng, 8000, shift, shares=(0.6, 0.3, 0.1), offset=1) for shift in (1.5, 0)]
    analysis = jobs.analyse(job(*classes))
    assert analysis.discriminants["bdt"].overtraining.signal.ks_distance < 0.08
    assert stats.ks_2samp(score(classes[0]), score(classes[0], 1)).statistic > 0.2
    assert "no significant overtraining" in next(findings.findings(analysis)).text


def test_one_score_for_all_folds_has_no_gap_and_no_test():
    rng = np.random.default_rng(4)
    config = job(folded(rng, 500, 1), folded(rng, 500, 0), aliases={"b1": "b0", "b2": "b0"})
    found = jobs.analyse(config).discriminants["bdt"].overtraining
    assert (found.auc_gap.value, found.is_copy) == (0, True)
    assert np.isnan([found.signal.p_value, found.background.p_value]).all()


def test_an_empty_fold_is_named_in_its_region():
    rng = np.random.default_rng(5)
    classes = [
        {key: ak.unflatten(each, 4) for key, each in folded(rng, 500, shift, jets=4).items()} for shift in (1, 0)
    ]
    regions = [{"name": "all", "cut": "pt > 0.1"}, {"name": "part", "cut": "fold != 1"}]
    results = jobs.run(job(*classes, regions=regions), None, output=False, max_entries=400)
    whole, part = (results["regions"][name]["discriminants"]["bdt"] for name in ("all", "part"))
    assert "overtraining" in whole
    assert "overtraining" not in part
    assert [each["auc"]["value"] is None for each in part["folds"]] == [False, True, False]
    assert "empty_fold" in jobs.codes(results)


def test_classes_have_folds_with_tables_and_figures(tmp_path):
    rng = np.random.default_rng(6)
    truth, fold = rng.integers(3, size=(2, 6000))
    data, base = {"truth": truth, "fold": fold}, rng.normal(size=(3, 6000))
    for k in range(3):
        scores = np.exp(
            base + rng.normal(0, 0.2, base.shape) + (np.arange(3)[:, None] == truth) * (1 + (fold != k) / 8)
        )
        data |= {f"m{k}_{n}": each for n, each in enumerate(scores / scores.sum(axis=0))}
    config = {
        "data": data,
        "classes": [{"name": f"c{n}", "cut": f"truth == {n}"} for n in range(3)],
        "classifiers": {"name": "net", "folds": {"index": "fold", "scores": [f"m{k}_{{index}}" for k in range(3)]}},
        "plots": {"figures": ["overtraining"], "formats": ["png"]},
    }
    results = jobs.run(config, tmp_path, no_plots=False, workers=1)
    units = [unit for unit in results.analysis.shown if unit.score.role == "class"]
    for n, unit in enumerate(units):
        own = data[f"m1_{n}"]
        assert unit.folds[1].auc.value == pytest.approx(
            auc(own[(fold == 1) & (truth == n)], own[(fold == 1) & (truth != n)]), abs=1e-4
        )
        assert unit.overtraining.auc_gap.low > 0
    assert sum(path.endswith("folds/1/auc/value") for path in jobs.numbers(results.document)) == 3
    assert len(list((tmp_path / "out").rglob("overtraining*.png"))) == 3
    assert len(tables_of(results.analysis.job)["overtraining"].rows) == 3


def test_each_entry_meets_only_two_of_the_models(monkeypatch):
    # The presample, which is a fixed cost, would otherwise be the whole of so small a job.
    monkeypatch.setattr("heppr.workflow.layouts._SMALL", 0)
    monkeypatch.setattr("heppr.workflow.layouts._ENTRIES", 2000)
    monkeypatch.setattr("heppr.fill.presample._SHORT_READ", 0)
    rng, seen = np.random.default_rng(7), []

    def model(inputs):
        seen.append(len(inputs))
        return inputs[:, 0]

    classes = [folded(rng, 50_000, shift, shares=(0.2,) * 5) for shift in (1, 0)]
    config = job(*classes, models={f"m{k}": {"function": model, "inputs": [f"b{k}"]} for k in range(5)})
    config["discriminants"]["folds"]["scores"] = list(config["models"])
    results = jobs.run(config, None, output=False, workers=1)
    assert sum(seen) < 2.5 * 100_000 * results["provenance"]["passes"]


def test_two_folds_agree_as_two_normal_values_do():
    folds = [Fold(Estimate(0.900), 0.003), Fold(Estimate(0.905), 0.003)]
    assert agreement_of(folds) == pytest.approx(2 * norm.sf(0.005 / np.hypot(0.003, 0.003)), rel=0.01)
