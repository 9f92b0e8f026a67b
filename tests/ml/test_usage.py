"""What heppr.ml takes and refuses, and its place among other libraries."""

import subprocess
import sys

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import cross_val_score

from heppr import DataError, HepprWarning, ml

TRUE, PREDICTED, SCORES = [0, 0, 1, 1, 1], [0, 1, 1, 1, 0], [0.125, 0.75, 0.875, 0.75, 0.25]
THREE = [0, 1, 2], np.full((3, 3), 1 / 3)
CONTAINERS = {
    "tuple": tuple,
    "objects": lambda values: np.array(values, dtype=object),
    "column": lambda values: np.array(values)[:, None],
    "strided": lambda values: np.repeat(values, 2)[::2],
    "big-endian": lambda values: np.array(values).astype(np.array(values).dtype.newbyteorder(">")),
    "masked": np.ma.array,
    "series": lambda values: pd.Series(values, index=[4, 2, 0, 1, 3]),
    "nullable": lambda values: pd.Series(values).convert_dtypes(),
    "categorical": pd.Categorical,
    "frame": pd.DataFrame,
    "awkward": ak.Array,
}


def test_import_is_light():
    code = "import sys, heppr.ml; print(sorted({'sklearn', 'scipy', 'pandas', 'uproot', 'awkward'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_worked_examples():
    cells = [1, 1, 0, 0], [1, 0, 1, 0]
    assert round(ml.precision_score(*cells, sample_weight=[8031, 5991, 1773, 137805]), 4) == 0.8192
    assert round(ml.f1_score(*cells, sample_weight=[8031, 5991, 1773, 137805]), 4) == 0.6741
    true, predicted = (np.repeat(each, [50, 20, 99, 51, 1000]) for each in ([1, 0, 2, 0, 0], [1, 1, 2, 2, 0]))
    assert ml.precision_score(true, predicted, labels=[1, 2], average="micro") == 149 / 220


@pytest.mark.parametrize("names", [(0, 1), (False, True), ("qcd", "top")])
@pytest.mark.parametrize("container", CONTAINERS)
def test_containers(container, names):
    wrap, weights = CONTAINERS[container], [1.0, 2.0, 3.0, 4.0, 5.0]
    true, predicted = (wrap([names[code] for code in codes]) for codes in (TRUE, PREDICTED))
    assert ml.roc_auc_score(true, wrap(SCORES), sample_weight=wrap(weights)) == pytest.approx(22 / 36)
    assert ml.recall_score(true, predicted, pos_label=names[1], sample_weight=wrap(weights)) == 7 / 12
    assert ml.mean_absolute_error(wrap(TRUE), wrap(SCORES)) == 0.4


@pytest.mark.parametrize(
    ("name", "classes", "options"),
    [
        ("roc_auc_score", 2, {"response_method": ("decision_function", "predict_proba")}),
        ("roc_auc_score", 3, {"response_method": "predict_proba", "multi_class": "ovo"}),
        ("average_precision_score", 2, {"response_method": "predict_proba", "pos_label": "a"}),
        ("log_loss", 2, {"response_method": "predict_proba", "greater_is_better": False}),
        ("fbeta_score", 3, {"beta": 2, "average": "macro"}),
        ("matthews_corrcoef", 3, {}),
        ("r2_score", 2, {}),
    ],
)
def test_cross_validation(name, classes, options):
    features, codes = make_classification(90, n_classes=classes, n_informative=4, random_state=0)
    model, true = (
        (LinearRegression(), codes) if name == "r2_score" else (LogisticRegression(), np.array([*"abc"])[codes])
    )
    scorers = [metrics.make_scorer(getattr(module, name), **options) for module in (ml, metrics)]
    found = [cross_val_score(model, features, true, scoring=scorer, cv=3, error_score="raise") for scorer in scorers]
    np.testing.assert_allclose(*found, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "arguments", "options", "message"),
    [
        ("f1_score", (np.eye(3), np.eye(3)), {"average": "samples"}, "multilabel"),
        ("roc_auc_score", (np.eye(3), np.eye(3)), {}, "multilabel"),
        ("accuracy_score", (sparse.eye(3), sparse.eye(3)), {}, "dense array"),
        ("accuracy_score", (ak.Array([[0], [0, 1]]), [0, 1]), {}, "jagged"),
        ("accuracy_score", ([], []), {}, "y_true is empty"),
        ("accuracy_score", (TRUE, [0]), {}, "y_true has 5 and y_pred has 1"),
        ("accuracy_score", (TRUE, SCORES), {}, "continuous.* with a cut"),
        ("roc_auc_score", (SCORES, TRUE), {}, "swapped"),
        ("roc_auc_score", ([0, 1, np.nan, 1, 0], SCORES), {}, "missing value nan. Leave out"),
        ("accuracy_score", ([0, np.nan], [0, 1]), {}, "missing"),
        ("accuracy_score", (["a", None], ["a", "a"]), {}, "missing"),
        ("accuracy_score", (pd.Series(["a", None]), ["a", "a"]), {}, "missing"),
        ("accuracy_score", (pd.array([True, None]), [0, 1]), {}, "missing"),
        ("accuracy_score", (np.ma.array([0, 1], mask=[0, 1]), [0, 1]), {}, "masked"),
        ("accuracy_score", (["0", "1"], [0, 1]), {}, "one kind"),
        ("accuracy_score", (TRUE, TRUE), {"sample_weight": [np.nan] * 5}, "finite"),
        ("precision_score", ([0, 1, 2], [0, 1, 2]), {}, "needs two classes"),
        ("precision_score", (["a", "b"], ["a", "b"]), {}, "pos_label=1"),
        ("precision_score", (TRUE, TRUE), {"zero_division": 2}, "zero_division"),
        ("precision_score", (TRUE, TRUE), {"average": "mean"}, "average is one of"),
        ("fbeta_score", (TRUE, TRUE), {"beta": -1}, "beta"),
        ("confusion_matrix", (TRUE, TRUE), {"labels": [0, 0]}, "twice"),
        ("matthews_corrcoef", (range(10_001), range(10_001)), {}, "at most 10,000"),
        ("classification_report", (TRUE, TRUE), {"target_names": ["a"]}, "1 names for 2"),
        ("roc_curve", (TRUE, SCORES), {"pos_label": "top"}, "not a valid label"),
        ("roc_auc_score", ([0, 1], [0, np.nan]), {}, "nan at position 1"),
        ("roc_auc_score", ([0, 1], ["0", "1"]), {}, "real numbers"),
        ("roc_auc_score", ([0, 1], np.eye(2)), {}, r"y_score\[:, 1\]"),
        ("roc_auc_score", (TRUE, SCORES), {"max_fpr": 0}, "max_fpr"),
        ("roc_auc_score", THREE, {}, "choose multi_class"),
        ("roc_auc_score", THREE, {"multi_class": "ovr", "labels": [2, 1, 0]}, "sorted"),
        ("roc_auc_score", THREE, {"multi_class": "ovr", "labels": [0, 1, 3]}, "labels lacks"),
        ("roc_auc_score", ([0, 1, 2], np.ones((3, 3))), {"multi_class": "ovr"}, "sum to 1"),
        ("auc", ([0.5, 0, 1], [0, 1, 1]), {}, "neither"),
        ("log_loss", ([0, 1], [0, 2]), {}, "probabilities"),
        ("log_loss", ([0, 1],), {}, "once"),
        ("mean_squared_error", ([0, np.inf], [0, np.inf]), {}, "y_true is inf at position 1"),
        ("mean_absolute_error", ([0, 1], [0, np.nan]), {"sample_weight": [1, 0]}, "y_pred is nan"),
        ("r2_score", ([0, 1], [0, 1]), {"sample_weight": [1, np.inf]}, "sample_weight is inf"),
        ("r2_score", ([0, 1], [0, 1, 2]), {}, "shape"),
        ("r2_score", ([0, 1], [0, 1]), {"multioutput": [1, 2]}, "multioutput"),
    ],
)
def test_refusals(name, arguments, options, message):
    with pytest.raises(DataError, match=message):
        getattr(ml, name)(*arguments, **options)


def test_warnings_point_at_the_caller():
    with pytest.warns(HepprWarning, match="zero denominator") as caught:
        assert ml.precision_score([0, 1], [0, 0]) == 0
    assert [warning.filename for warning in caught] == [__file__]


def test_regression_keeps_its_digits():
    rng = np.random.default_rng(0)
    true, predicted = rng.integers(-999, 999, (2, 1000)) / 512
    for function in (ml.r2_score, ml.relative_absolute_error):
        assert function(true + 1e9, predicted + 1e9) == pytest.approx(function(true, predicted), rel=1e-13)
    outlier = [1e9, 0, 1], [1e9, 0, 0]
    assert ml.r2_score(*outlier, sample_weight=[1e-40, 1, 1]) == pytest.approx(-1)
    assert ml.r2_score([0.1] * 3, [0.2] * 3) == 0
    assert ml.mean_squared_error(np.uint8([0, 200]), np.uint8([200, 0])) == 40_000


def test_log_loss_clips_at_the_precision_of_its_input():
    chances = np.float32([1, 0.5, 0])
    assert ml.log_loss([0, 1, 1], y_pred=chances) == pytest.approx(metrics.log_loss([0, 1, 1], chances), rel=1e-6)


@pytest.mark.parametrize("average", [None, "binary", "weighted"])
@pytest.mark.parametrize("weights", [None, SCORES])
def test_precision_recall_fscore_support(average, weights):
    options = {"beta": 2, "average": average, "sample_weight": weights}
    expected = metrics.precision_recall_fscore_support(TRUE, PREDICTED, **options)
    for ours, theirs in zip(ml.precision_recall_fscore_support(TRUE, PREDICTED, **options), expected, strict=True):
        assert ours == pytest.approx(theirs)
