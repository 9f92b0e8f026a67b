"""The two figures of merit: by hand, in a grid search and in XGBoost."""

import warnings

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.datasets import make_classification
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer, roc_curve
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from heppr import DataError, HepprWarning, ml

SCORERS = [ml.rejection_score, ml.significance_improvement_score]


def test_values_follow_from_the_roc_curve():
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(2, size=4000), rng.lognormal(0, 0.5, 4000)
    scores = rng.normal(labels).round(2)
    false, true, thresholds = roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
    found = ml.rejection_score(labels, scores, signal_efficiency=0.7, sample_weight=weights)
    assert found == pytest.approx(1 / false[true.searchsorted(0.7)])
    passing = (scores >= thresholds[1:, None]) * (labels == 0) * weights
    guarded = np.append(False, passing.sum(axis=1) ** 2 > 25 * (passing**2).sum(axis=1))
    found = ml.significance_improvement_score(labels, scores, sample_weight=weights)
    assert found == pytest.approx((true[guarded] / np.sqrt(false[guarded])).max())


def test_no_model_beats_a_perfect_one():
    labels, found = np.repeat([1, 0], 1000), []
    for strays in (0, 1, 2, 10):
        scores = np.append(np.linspace(1, 2, 1000), np.linspace(-1, 0, 1000))
        scores[1000 : 1000 + strays] = 3
        with warnings.catch_warnings(record=True, action="always") as raised:
            found.append(ml.rejection_score(labels, scores))
        assert ["capped" in str(warning.message) for warning in raised] == ([True] if strays < 2 else [])
    # The binomial limit for 0 of 1,000.
    limit = 1 / (1 - norm.cdf(-1) ** (1 / 1000))
    assert found == pytest.approx([limit, limit, 500, 100], rel=0.01)


@pytest.mark.filterwarnings("ignore:Too little background")
@pytest.mark.parametrize("function", SCORERS)
@pytest.mark.parametrize("names", [(0, 1), ("qcd", "top")])
def test_a_grid_search_picks_the_perfect_model(function, names):
    features = np.random.default_rng(1).uniform(-1, 1, (900, 2))
    is_signal = features.sum(axis=1) > 0
    features[is_signal] += 0.1
    scorer = make_scorer(function, response_method="predict_proba")
    model = make_pipeline(SelectKBest(), LogisticRegression())
    search = GridSearchCV(model, {"selectkbest__k": [1, 2]}, scoring=scorer, cv=2, error_score="raise")
    search.fit(features, np.array(names)[is_signal.astype(int)])
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    assert search.best_params_ == {"selectkbest__k": 2}


@pytest.mark.parametrize("function", SCORERS)
def test_xgboost_stops_at_the_best_round(function):
    xgboost = pytest.importorskip("xgboost")
    features, labels = make_classification(1200, n_informative=6, flip_y=0.1, random_state=0)
    held, weights = (features[600:], labels[600:]), np.linspace(0.5, 1.5, 600)
    stopping = xgboost.callback.EarlyStopping(rounds=3, maximize=True)
    model = xgboost.XGBClassifier(n_estimators=12, max_depth=3, n_jobs=1, eval_metric=function, callbacks=[stopping])
    model.fit(features[:600], labels[:600], eval_set=[held], sample_weight_eval_set=[weights], verbose=False)
    best = function(held[1], model.predict_proba(held[0])[:, 1], sample_weight=weights)
    assert best == pytest.approx(max(model.evals_result()["validation_0"][function.__name__]), rel=1e-5)


def test_one_class_against_the_rest():
    labels, scores = ["b", "c", "u"] * 100, np.random.default_rng(2).normal([1, 0, 0] * 100)
    assert ml.rejection_score(labels, scores, pos_label="b") == ml.rejection_score(np.equal(labels, "b"), scores)
    with pytest.raises(DataError, match="pos_label"):
        ml.rejection_score(labels, scores)


def test_undefined_values_warn():
    with pytest.warns(HepprWarning, match="one class"):
        assert np.isnan(ml.rejection_score([1, 1], [0, 1]))
    with pytest.warns(HepprWarning, match="25 effective"):
        assert np.isnan(ml.significance_improvement_score([0, 1], [0, 1]))
