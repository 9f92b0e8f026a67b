"""Calibration, against scikit-learn and numpy on the entries."""

import jobs
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import special, stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

import heppr
from heppr.studies.calibration import STUDY
from heppr.workflow.run import replot

pytestmark = pytest.mark.filterwarnings("ignore::heppr.HepprWarning")


def drawn(size, mean, seed):
    """Unit Gaussians at -1 and 1, for which p is calibrated if the classes are equal."""
    rng = np.random.default_rng(seed)
    x, weights = rng.normal(mean, 1, size), rng.lognormal(0, 0.3, size)
    signs = np.where(rng.random(size) < 0.1, -1, 1)
    return {"x": x, "p": special.expit(2 * x), "w": weights, "signed": signs * weights, "n": rng.integers(0, 2, size)}


SIGNAL, BACKGROUND = drawn(3000, 1, 1), drawn(5000, -1, 2)
BOTH = {name: np.append(SIGNAL[name], BACKGROUND[name]) for name in SIGNAL}
TRUTH = np.arange(8000) < 3000


def job(**keys):
    return {
        "signal": {"data": SIGNAL},
        "background": {"data": BACKGROUND},
        "discriminants": "p",
        "calibration": True,
    } | keys


def run(config):
    return jobs.run(config, None, output=False, workers=1)


def equalised(weights):
    return weights / np.where(TRUTH, weights[TRUTH].sum(), weights[~TRUTH].sum())


def assert_as_by_entry(found, truth, chances, weights):
    bins = np.ceil(10 * chances).clip(1).astype(int) - 1
    total, signal, predicted = (np.bincount(bins, weights * factor, 10) for factor in (1, truth, chances))
    with np.errstate(invalid="ignore"):
        assert found.predicted == pytest.approx(predicted / total, nan_ok=True)
        assert found.observed.value == pytest.approx(signal / total, nan_ok=True)
    assert found.ece.value == pytest.approx(np.abs(signal - predicted).sum() / total.sum())
    assert found.signal_share == pytest.approx(signal.sum() / total.sum())
    assert found.brier.value == pytest.approx(np.average((chances - truth) ** 2, weights=weights))
    assert found.log_loss.value == pytest.approx(np.average(-np.log(np.abs(~truth - chances)), weights=weights))


def test_the_numbers_are_scikit_learns():
    results = run(job(discriminants={"name": "p", "expression": "floor(20 * p + 0.5) / 20"}))
    found, chances = results["discriminants"]["p"]["calibration"], np.floor(20 * BOTH["p"] + 0.5) / 20
    observed, predicted = calibration_curve(TRUTH, chances, n_bins=10)
    assert [point["value"] for point in found["observed"]] == pytest.approx(observed)
    assert found["predicted"] == pytest.approx(predicted)
    assert found["brier"]["value"] == pytest.approx(metrics.brier_score_loss(TRUTH, chances))
    assert found["log_loss"]["value"] == pytest.approx(metrics.log_loss(TRUTH, chances))
    first = TRUTH[chances <= 0.1]
    interval = stats.binomtest(int(first.sum()), len(first)).proportion_ci(0.6827)
    assert (found["observed"][0]["low"], found["observed"][0]["high"]) == pytest.approx(interval)
    error = np.std((chances - TRUTH) ** 2) / np.sqrt(8000)
    assert found["brier"]["high"] - found["brier"]["value"] == pytest.approx(error, rel=0.2)


@pytest.mark.parametrize("mix", [True, "equal"])
def test_signed_weights_and_the_mix(mix):
    results = run(job(weight="signed", calibration=mix))
    weights = equalised(BOTH["signed"]) if mix == "equal" else BOTH["signed"]
    found = results.discriminant("p").calibration
    assert_as_by_entry(found, TRUTH, BOTH["p"], weights)
    text = next(STUDY.of_region.findings(results.analysis)).text
    if mix == "equal":
        assert "no significant miscalibration for classes of equal weight (a signal share of 0.5" in text
    else:
        assert "is not calibrated for the classes as they are weighted" in text
    x, y = heppr.plot.calibration(results.discriminant("p"), ax=Figure().subplots()).lines["p"].get_data()
    assert (x.tolist(), y.tolist()) == (found.predicted.tolist(), found.observed.value.tolist())


def test_the_floor_is_the_mean_error_of_calibrated_labels():
    rng, chances = np.random.default_rng(3), BOTH["p"]
    labels, bins = rng.random((300, 8000)) < chances, np.ceil(10 * chances).astype(int) - 1
    errors = [np.abs(np.bincount(bins, drawn - chances)).sum() / 8000 for drawn in labels]
    samples = {"signal": {"data": {"p": chances[labels[0]]}}, "background": {"data": {"p": chances[~labels[0]]}}}
    found = run(job(**samples)).discriminant("p").calibration.ece
    assert found.floor == pytest.approx(np.mean(errors), rel=0.05)
    assert found.p_value == pytest.approx(np.mean(np.array(errors) >= errors[0]), abs=0.08)


def test_a_rare_signal_is_not_calibrated_for_its_yield():
    samples = {"signal": {"data": SIGNAL, "scale": 1e-6}, "background": {"data": BACKGROUND, "scale": 10}}
    found = run(job(**samples)).discriminant("p").calibration.ece
    assert found.p_value < 1e-4
    assert 0.001 < found.floor < 0.01


def test_regions_folds_a_low_signal_and_several_signals():
    signals = [{"name": "first", "data": SIGNAL}, {"name": "second", "data": drawn(500, 2, 4)}]
    score = {"name": "q", "signal_is": "low", "folds": {"index": "n", "scores": ["1 - p", "1 - p * p"]}}
    regions = [{"name": "high", "cut": "x > 0"}, {"name": "low", "cut": "x < -0.5"}]
    results = run(job(signal=signals, discriminants=score, regions=regions, weight="w", calibration="equal"))
    found, kept = results.discriminant("q", region="high").by_signal["first"].calibration, BOTH["x"] > 0
    assert_as_by_entry(found, TRUTH[kept], (BOTH["p"] ** (1 + BOTH["n"]))[kept], equalised(BOTH["w"])[kept])


@pytest.mark.parametrize("mix", [True, "equal"])
def test_classes(mix):
    rng = np.random.default_rng(6)
    truth, weights = rng.choice(3, 4000, p=[0.6, 0.3, 0.1]), rng.lognormal(0, 0.3, 4000)
    logits = rng.normal(np.eye(3)[truth])
    config = {
        "data": {"label": truth, "w": weights} | {f"z{index}": logits[:, index] for index in range(3)},
        "weight": "w",
        "classes": [{"name": name, "cut": f"label == {index}"} for index, name in enumerate("abc")],
        "classifiers": [
            {"name": "net", "scores": "z{index}", "softmax": True},
            {"name": "apart", "scores": "sigmoid(z{index})"},
        ],
        "calibration": mix,
    }
    results, chances = run(config), special.softmax(logits, axis=1)
    if mix == "equal":
        weights = weights / np.bincount(truth, weights)[truth]
    unit = next(unit for unit in results.analysis.shown if unit.score == ("class", "net", "a", ""))
    assert_as_by_entry(unit.calibration, truth == 0, chances[:, 0], weights)
    assert (unit.calibration.ece.p_value > 0.01) == (mix == "equal")
    assert list(results["calibration"]) == ["net"]
    for name, loss in (("brier", metrics.brier_score_loss), ("log_loss", metrics.log_loss)):
        assert results["calibration"]["net"][name]["value"] == pytest.approx(
            loss(truth, chances, sample_weight=weights)
        )


@pytest.mark.parametrize("score", ["x", "p + 0.1", "p * sqrt(x) / sqrt(x)"])
def test_a_score_that_is_no_probability_is_refused(score):
    with pytest.raises(heppr.DataError, match="needs probabilities from 0 to 1"):
        run(job(discriminants={"name": "score", "expression": score}))


def test_another_normalisation_needs_no_files(tmp_path):
    files = [
        jobs.write_root(tmp_path / f"{name}.root", Events=tree) for name, tree in (("s", SIGNAL), ("b", BACKGROUND))
    ]
    config = job(signal={"files": files[0], "scale": 1}, background={"files": files[1], "scale": 1})
    jobs.run(config, tmp_path)
    for file in tmp_path.glob("*.root"):
        file.unlink()
    config["signal"]["scale"] = 3
    results = replot(config | {"plots": {"figures": "calibration", "formats": "png"}}, output=tmp_path / "out")
    assert_as_by_entry(results.discriminant("p").calibration, TRUTH, BOTH["p"], np.where(TRUTH, 3.0, 1))
    assert (tmp_path / "out" / "plots" / "calibration_p.png").exists()
