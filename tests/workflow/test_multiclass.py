from itertools import permutations

import jobs
import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

import heppr


def tagged(size, classes, rng):
    label = rng.choice(classes, size, p=np.arange(classes, 0, -1) / (classes * (classes + 1) / 2))
    scores = softmax(rng.normal(0, 1, (size, classes)) + 1.5 * np.eye(classes)[label], axis=1)
    data = {"label": label, "w": rng.lognormal(0, 0.5, size)} | {f"p{k}": scores[:, k].copy() for k in range(classes)}
    listed = [{"name": f"c{k}", "cut": f"label == {k}", "score": f"p{k}"} for k in range(classes)]
    return {"data": data, "classes": listed}, label, scores


@pytest.mark.parametrize(("size", "classes"), [(3000, 4), (450_000, 3)])
def test_equals_scikit_learn(size, classes, tmp_path):
    config, label, scores = tagged(size, classes, np.random.default_rng(0))
    weight = config["data"]["w"]
    results = jobs.run(config | {"weight": "w", "metrics": {"average_over": ["c1", "c2"]}}, tmp_path)
    found, pair = results["multiclass"], (label, scores.argmax(axis=1))
    np.testing.assert_allclose(found["confusion_matrix"], metrics.confusion_matrix(*pair, sample_weight=weight))
    for name, way in (("by_true", "true"), ("by_predicted", "pred")):
        np.testing.assert_allclose(
            found[f"confusion_matrix_{name}"], metrics.confusion_matrix(*pair, sample_weight=weight, normalize=way)
        )
    peers = {
        "accuracy": "accuracy_score",
        "balanced_accuracy": "balanced_accuracy_score",
        "mcc": "matthews_corrcoef",
        "kappa": "cohen_kappa_score",
    }
    for name, peer in peers.items():
        assert found[name]["value"] == pytest.approx(getattr(metrics, peer)(*pair, sample_weight=weight))
    for average in ("macro", "micro", "weighted"):
        expected = metrics.precision_recall_fscore_support(*pair, labels=[1, 2], average=average, sample_weight=weight)
        assert [each["value"] for each in found[average].values()] == pytest.approx(expected[:3])
    f1 = metrics.f1_score(*pair, average=None, sample_weight=weight)
    assert [each["f1"]["value"] for each in found["per_class"].values()] == pytest.approx(f1)
    assert found["auc_ovr"]["value"] == pytest.approx(
        metrics.roc_auc_score(label, scores, multi_class="ovr", sample_weight=weight), abs=1e-5
    )
    for (own, other), listed in zip(permutations(range(classes), 2), found["pairs"], strict=True):
        point, ratio = listed["working_points"][2], scores[:, own] / (scores[:, own] + scores[:, other])
        assert point["signal_efficiency"]["value"] == pytest.approx(0.7, abs=0.01)
        assert point["confusion_matrix"]["fp"] == pytest.approx(
            weight @ ((label == other) & (ratio >= point["threshold"]))
        )
    assert (
        results.scan("c1", background="c0").at(signal_efficiency=0.7).threshold
        == found["pairs"][classes - 1]["working_points"][2]["threshold"]
    )
    unweighted = jobs.run(config, tmp_path)["multiclass"]["auc_ovo"]["value"]
    assert unweighted == pytest.approx(metrics.roc_auc_score(label, scores, multi_class="ovo"), abs=1e-5)


def test_a_prediction_replaces_the_scores(tmp_path):
    data = {"label": np.array([0, 0, 0, 1, 1, 2.0]), "guess": np.array([0, 1, np.nan, 1, 1, 0])}
    config = {
        "data": data,
        "prediction": "guess",
        "classes": [{"name": f"c{k}", "cut": f"label == {k}"} for k in range(3)],
    }
    results = jobs.run(config, tmp_path)
    assert results["multiclass"]["confusion_matrix"] == [[1, 1, 0], [0, 2, 0], [1, 0, 0]]
    assert results["multiclass"]["accuracy"]["value"] == 0.5
    assert results["multiclass"]["auc_ovr"]["value"] is None
    assert "nan_scores" in jobs.codes(results)
    for expression in ("guess + 5", "guess / 2", "guess - 1"):
        with pytest.raises(heppr.DataError, match="position in the list"):
            jobs.run(config | {"prediction": expression}, tmp_path)


def test_intervals_match_the_spread_of_toys():
    rng, rows = np.random.default_rng(1), []
    for _ in range(120):
        found = jobs.analyse(tagged(1500, 3, rng)[0] | {"weight": "w", "working_points": []}).multiclass
        estimates = [
            *found.overall.values(),
            *found.averages["macro"].values(),
            *found.per_class["c2"].metrics.values(),
        ]
        estimates += found.per_class["c2"].studies.values()
        rows.append([(each.value, (each.high - each.low) / 2) for each in estimates])
    values, widths = np.transpose(rows)
    np.testing.assert_allclose(widths.mean(axis=1), values.std(axis=1), rtol=0.22)


def test_logits_get_no_pairs_and_a_notice(tmp_path):
    config, label, scores = tagged(2000, 3, np.random.default_rng(3))
    for each in config["classes"]:
        each["score"] = f"log({each['score']})"
    results = jobs.run(config, tmp_path)
    assert (results["multiclass"]["pairs"], jobs.codes(results)) == ([], {"negative_scores"})
    assert results["multiclass"]["auc_ovr"]["value"] == pytest.approx(
        metrics.roc_auc_score(label, scores, multi_class="ovr")
    )
