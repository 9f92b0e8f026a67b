"""Classifiers whose scores are logits."""

import jobs
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import roc_auc_score

from heppr.errors import ConfigError, DataError

RNG = np.random.default_rng(0)
TRUTH = RNG.integers(3, size=3000)
LOGITS = RNG.normal(2 * np.eye(3)[TRUTH]) + RNG.normal(0, 3, (3000, 1))
PROBABILITIES = softmax(LOGITS, axis=1)


def run(logits, **keys):
    config = {
        "data": {"y": TRUTH, "L": LOGITS, "P": PROBABILITIES, "event": np.arange(3000)},
        "classes": [{"name": f"c{index}", "cut": f"y == {index}"} for index in range(3)],
        "classifiers": [{"name": "P", "scores": "P[{index}]"}, {"name": "L"} | logits],
        "reference": "P",
    }
    return jobs.run(config | keys, None, output=False, workers=1)


@pytest.mark.parametrize(
    "scores",
    [
        {"scores": "L[{index}]"},
        {"scores": "L[{index}] + 1000"},
        {"folds": {"index": "event % 2", "scores": ["L[{index}]", "L[{index}] - 7"]}},
    ],
)
def test_the_softmax_of_logits_is_as_good_as_their_probabilities(scores):
    results = run(scores | {"softmax": True})
    found = results.analysis.classifiers
    expected = roc_auc_score(TRUTH, PROBABILITIES, multi_class="ovr")
    assert found["L"].overall["auc_ovr"].value == pytest.approx(expected, abs=1e-4)
    for pair, unit in found["P"].pair_units.items():
        own = found["L"].pair_units[pair].points[0].point
        assert own.background_efficiency == unit.points[0].point.background_efficiency
        assert own.threshold == pytest.approx(unit.points[0].point.threshold, rel=1e-2)
    assert "has a lower" not in " ".join(finding.text for finding in results.findings)


@pytest.mark.parametrize(("scores", "words"), [("L[{index}]", "below 0"), ("L[{index}] + 50", "above 1")])
def test_scores_that_may_be_logits_are_not_guessed_at(scores, words):
    with pytest.raises(DataError, match=f"in 'L' go {words}.*`softmax: true`"):
        run({"scores": scores})


def test_scores_can_be_judged_as_they_are():
    results = run({"scores": "L[{index}]", "softmax": False})
    expected = np.mean([roc_auc_score(index == TRUTH, LOGITS[:, index]) for index in range(3)])
    assert results.analysis.classifiers["L"].overall["auc_ovr"].value == pytest.approx(expected, abs=1e-4)
    assert "negative_scores" in jobs.codes(results)


def test_a_prediction_has_no_softmax():
    with pytest.raises(ConfigError, match="has no softmax"):
        run({"prediction": "y", "softmax": True})
