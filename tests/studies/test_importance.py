import awkward as ak
import jobs
import numpy as np
import pytest
from plot import drawing
from scipy.special import ndtr
from sklearn.metrics import roc_auc_score

import heppr
from heppr.gather.answers import figure_for, findings_of
from heppr.gather.present import possible_sheets
from heppr.metrics.shuffling import PairedAuc, donors
from heppr.workflow.run import replot


def entries(size, shift, seed):
    rng = np.random.default_rng(seed)
    return {name: rng.normal(shift * reach, 1, size) for name, reach in zip("xyz", (1, 0.5, 0), strict=True)} | {
        "event": np.arange(size) + 10**7 * seed
    }


def linear(matrix):
    return matrix[:, 0] + 0.5 * matrix[:, 1]


# A shuffled input adds the same noise to both classes.
EXPECTED = {"x": ndtr(1.25 / 2.5**0.5) - ndtr(0.25 / 2.5**0.5), "y": ndtr(1.25 / 2.5**0.5) - ndtr(1 / 2.5**0.5), "z": 0}


def search(size=30_000, **keys):
    config = {
        "signal": {"data": entries(size, 1, 1), "scale": 1e-4},
        "background": {"data": entries(size, 0, 2), "scale": 1},
    }
    models = {"net": {"function": linear, "inputs": list("xyz")}}
    return config | {"models": models, "discriminants": "net", "importance": True, "variables": []} | keys


def assert_expected(found):
    for name, value in EXPECTED.items():
        assert abs(found[name]["value"] - value) <= 3.5 * (found[name]["high"] - found[name]["value"]) < 0.04


def test_losses_are_those_of_normal_inputs_on_a_bounded_subsample():
    results = jobs.run(search(), None, output=False)
    assert_expected(results["importance"]["net"])
    assert list(results["importance"]["net"]) == list("xyz")
    assert 20_000 <= results.analysis.importance["net"].entries <= 40_000
    assert drawing.inspect(jobs.analyse(search(2000, plots={"figures": "importance"}))) == {"importance": []}
    words = heppr.studies.importance.STUDY.of_region.findings(results.analysis)
    assert [each.text.split("when ")[1][0] for each in words] == ["x", "z"]
    shuffled = [finding for finding in findings_of(results.job) if "is shuffled" in finding.text]
    assert {figure_for(finding, possible_sheets(results.job)).name for finding in shuffled} == {"importance_net"}


def test_a_loss_and_its_interval_match_scikit_learn_and_toys():
    rng, found = np.random.default_rng(0), []
    labels, events = np.arange(1200) < 400, np.arange(1200) // 2
    for _ in range(300):
        x, y = np.repeat(rng.normal(labels[::2], 1), 2), rng.normal(labels, 1).round()
        weights = rng.lognormal(0, 0.5, 1200)
        taken = donors(weights, rng)
        shuffled = x + y[taken]
        found.append(PairedAuc(x + y, weights, labels, events).loss(shuffled, taken))
    before, after = (roc_auc_score(labels, each, sample_weight=weights) for each in (x + y, shuffled))
    assert found[-1].value == pytest.approx(before - after)
    assert np.mean([each.high - each.value for each in found]) == pytest.approx(
        np.std([e.value for e in found]), rel=0.12
    )
    assert sorted(donors(np.full(77, 0.1), rng)) == list(range(77))


@pytest.mark.parametrize(
    "keys",
    [
        {"discriminants": {"expression": "-net * (event >= 0)", "name": "low", "signal_is": "low"}},
        {"discriminants": "x"},
        {"discriminants": {"name": "folded", "folds": {"index": "event % 2", "scores": ["net", "z"]}}},
        {
            "models": {
                "net": {
                    "function": lambda m: np.exp(m[:, :2] * [1, -0.5]),
                    "inputs": list("xyz"),
                    "outputs": list("sb"),
                }
            },
            "discriminants": ["x", "log(net.s / net.b)"],
        },
    ],
)
def test_a_model_is_judged_through_the_score_that_uses_it(keys):
    assert_expected(jobs.run(search(8000, **keys), None, output=False)["importance"]["net"])


def test_only_the_models_own_input_is_shuffled_and_jets_are_entries():
    found = jobs.run(search(3000, discriminants="x + 1e-9 * net"), None, output=False)["importance"]["net"]
    assert found["x"]["value"] == pytest.approx(0, abs=1e-6)
    config = search(discriminants="Max$(net)")
    for side, shift in (("signal", 1), ("background", 0)):
        config[side]["data"] = {name: ak.unflatten(each, 3) for name, each in entries(9000, shift, shift).items()}
    assert_expected(jobs.run(config, None, output=False)["importance"]["net"])
    config["models"]["net"]["outputs"] = ["s", "b"]
    with pytest.raises(heppr.ConfigError, match="none uses it entry by entry"):
        jobs.run(config | {"discriminants": "Max$(net.s)"}, None, output=False)


@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
def test_files_have_no_say_and_the_results_need_no_model(tmp_path):
    xgboost = pytest.importorskip("xgboost")
    data = {"signal": entries(25_000, 1, 1), "background": entries(25_000, 0, 2)}
    matrix = np.concatenate([np.column_stack([each[name][:500] for name in "xyz"]) for each in data.values()])
    trained = xgboost.train(
        {"max_depth": 2, "nthread": 1}, xgboost.DMatrix(matrix, np.arange(1000) < 500, nthread=1), 10
    )
    trained.save_model(tmp_path / "bdt.json")

    def config(parts):
        found = search(1, event_id="event", models={"net": {"file": str(tmp_path / "bdt.json"), "inputs": list("xyz")}})
        for side, own in data.items():
            pieces = [{name: each[at::parts] for name, each in own.items()} for at in range(parts)]
            files = [
                jobs.write_root(tmp_path / f"{side}{parts}{at}.root", Events=each) for at, each in enumerate(pieces)
            ]
            found[side] = {"files": files, "scale": 1}
        return found | {"plots": {"figures": "importance"}}

    divided, whole = jobs.run(config(3), None, output=False, workers=2), config(1)
    first = jobs.run(whole, tmp_path)
    for other in (
        divided,
        jobs.run(whole, tmp_path),
        replot(whole, output=tmp_path / "out"),
        heppr.load(tmp_path / "out"),
    ):
        jobs.assert_same_numbers(first["importance"], other["importance"])
    whole["signal"]["scale"] = 0.01
    scaled = replot(whole, output=tmp_path / "out")["importance"]
    assert scaled != first["importance"]
    jobs.assert_same_numbers(scaled, jobs.run(whole, None, output=False)["importance"])
