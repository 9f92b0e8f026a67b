"""Each function beside scikit-learn's, on small samples with ties, zero weights and absent classes."""

import inspect
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import calibration, metrics

from heppr import DataError, HepprWarning, ml

pytestmark = pytest.mark.filterwarnings("ignore")

NAMES = [[0, 1, 2, 3], [-1, 1, 5, 70], [0.0, 1.0, 2.0, 4.0], ["b", "c", "light", "tau"]]
# Sums of these are exact, so a denominator that is zero here is zero in scikit-learn too.
WEIGHTS = st.sampled_from([0, 0.25, 0.5, 1, 1, 3.5, 1024])
SCORES = st.sampled_from([-2.0, -0.0, 0.0, 0.5, 1.0, 1 - 2**-53]) | st.floats(-1e6, 1e6)
ZERO_DIVISIONS = st.sampled_from(["warn", 0, 1.0, np.nan])
CHANGED_LATELY = {"log_loss", "cohen_kappa_score", "brier_score_loss", "det_curve"}
OWN_SIGNATURES = {"calibration_curve", "efficiency_score", "rejection_score", "significance_improvement_score"}


def assert_same(ours, theirs):
    if isinstance(theirs, dict):
        assert list(ours) == list(theirs)
        ours, theirs = tuple(ours.values()), tuple(theirs.values())
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
        return
    if isinstance(theirs, np.ndarray):
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    else:
        assert type(ours) is float
    np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-10)


def compare(name, *arguments, **options):
    try:
        theirs = getattr(metrics, name)(*arguments, **options)
    except ValueError:
        with pytest.raises(DataError):
            getattr(ml, name)(*arguments, **options)
    else:
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            warnings.simplefilter("ignore", HepprWarning)
            assert_same(getattr(ml, name)(*arguments, **options), theirs)


def column(elements, size):
    return st.lists(elements, min_size=size, max_size=size)


@st.composite
def predictions(draw, most=4):
    """Truth, prediction, weights, and the names from which both were drawn."""
    names = draw(st.sampled_from(NAMES))[: draw(st.integers(2, most))]
    size = draw(st.integers(1, 25))
    true, predicted = (draw(column(st.sampled_from(names), size)) for _ in range(2))
    return true, predicted, draw(st.none() | column(WEIGHTS, size)), names


def subsets(names):
    return st.none() | st.lists(st.sampled_from(names), min_size=1, unique=True)


@st.composite
def scored(draw):
    true, _, weights, names = draw(predictions(most=2))
    return true, draw(column(SCORES, len(true))), weights, names


@st.composite
def probabilities(draw):
    true, _, weights, names = draw(predictions())
    rows = np.array(draw(column(column(st.integers(0, 3), len(names)).filter(any), len(true))))
    return true, rows / rows.sum(axis=1, keepdims=True), weights, names


@pytest.mark.parametrize("name", sorted({*ml.__all__} - OWN_SIGNATURES))
def test_signature(name):
    def parameters(function):
        return [(each.name, each.kind, repr(each.default)) for each in inspect.signature(function).parameters.values()]

    model = {"specificity_score": "recall_score", "relative_absolute_error": "mean_absolute_error"}.get(name, name)
    ours, theirs = parameters(getattr(ml, name)), parameters(getattr(metrics, model))
    if "y_proba" not in inspect.signature(metrics.log_loss).parameters and name in CHANGED_LATELY:
        pytest.skip("scikit-learn 1.9 changed this signature")
    # Since scikit-learn 1.10, average="warn" stands for None with a warning.
    theirs = [(key, kind, "None" if (key, value) == ("average", "'warn'") else value) for key, kind, value in theirs]
    assert ours == theirs


@given(predictions(), st.data())
def test_confusion_matrix_and_kappa(sample, data):
    true, predicted, weights, names = sample
    options = {"sample_weight": weights, "labels": data.draw(subsets(names))}
    for normalize in (None, "true", "pred", "all"):
        compare("confusion_matrix", true, predicted, normalize=normalize, **options)
    for penalty in (None, "linear", "quadratic"):
        compare("cohen_kappa_score", true, predicted, weights=penalty, **options)


@given(predictions(), st.booleans())
def test_accuracies_and_mcc(sample, flag):
    true, predicted, weights, _ = sample
    compare("accuracy_score", true, predicted, sample_weight=weights, normalize=flag)
    counted = [pair for row, pair in enumerate(zip(true, predicted, strict=True)) if weights is None or weights[row]]
    several = len({label for label, _ in counted}) > 1
    compare("balanced_accuracy_score", true, predicted, sample_weight=weights, adjusted=flag and several)
    if len(set(counted)) == 1:
        assert ml.matthews_corrcoef(true, predicted, sample_weight=weights) == (1 if len(set(counted[0])) == 1 else -1)
    else:
        compare("matthews_corrcoef", true, predicted, sample_weight=weights)


@pytest.mark.parametrize("average", ["binary", "micro", "macro", "weighted", None])
@given(data=st.data())
def test_metrics_of_each_class(average, data):
    true, predicted, weights, names = data.draw(predictions(most=2 if average == "binary" else 4))
    options = {"average": average, "sample_weight": weights, "zero_division": data.draw(ZERO_DIVISIONS)}
    options |= {"labels": data.draw(subsets(names)), "pos_label": data.draw(st.sampled_from(names))}
    for name in ("precision_score", "recall_score", "f1_score"):
        compare(name, true, predicted, **options)
    compare("fbeta_score", true, predicted, beta=data.draw(st.sampled_from([0, 0.5, 2, np.inf])), **options)


@given(predictions().filter(lambda sample: sample[2] is None or any(sample[2])))
def test_specificity_is_the_recall_of_the_rest(sample):
    true, predicted, weights, names = sample
    options = {"sample_weight": weights, "zero_division": np.nan}
    expected = [metrics.recall_score(np.array(true) != n, np.array(predicted) != n, **options) for n in names]
    assert_same(ml.specificity_score(true, predicted, labels=names, average=None, **options), np.array(expected))


@given(predictions(), st.data())
def test_report(sample, data):
    true, predicted, weights, names = sample
    options = {"sample_weight": weights, "labels": data.draw(subsets(names))}
    compare(
        "classification_report", true, predicted, output_dict=True, zero_division=data.draw(ZERO_DIVISIONS), **options
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"labels": [2, 0]},
        {"digits": 4, "target_names": ["b", "c", "light-flavour jets"]},
        {"sample_weight": [0.5] * 6},
    ],
)
def test_report_text(options):
    sample = [0, 1, 2, 2, 2, 1], [0, 0, 2, 2, 1, 2]
    assert ml.classification_report(*sample, **options) == metrics.classification_report(*sample, **options)


@given(scored(), st.booleans(), st.data())
def test_curves(sample, drop, data):
    true, scores, weights, names = sample
    options = {"sample_weight": weights, "pos_label": data.draw(st.sampled_from([None, *names]))}
    compare("roc_curve", true, scores, drop_intermediate=drop, **options)
    compare("precision_recall_curve", true, scores, drop_intermediate=drop, **options)


@given(scored(), st.sampled_from([0.01, 0.25, 0.5, 1]))
def test_binary_areas(sample, max_fpr):
    true, scores, weights, names = sample
    if weights is None or any(weights):
        compare("roc_auc_score", true, scores, sample_weight=weights)
    compare("average_precision_score", true, scores, sample_weight=weights, pos_label=names[1])
    weights = None if weights is None else np.add(weights, 0.1)
    compare("roc_auc_score", true, scores, sample_weight=weights, max_fpr=max_fpr)


@given(probabilities().filter(lambda sample: len(sample[3]) > 2 and (sample[2] is None or any(sample[2]))))
def test_multiclass_areas(sample):
    true, scores, weights, names = sample
    for average in ("macro", "weighted", "micro", None):
        compare("roc_auc_score", true, scores, multi_class="ovr", average=average, labels=names, sample_weight=weights)
        compare("average_precision_score", true, scores, average=average, sample_weight=weights)
    compare("average_precision_score", true, scores, average="samples", sample_weight=weights)
    for average in ("macro", "weighted") if len(set(true)) > 1 else ():
        compare("roc_auc_score", true, scores, multi_class="ovo", average=average, labels=names)


@given(probabilities(), st.booleans())
def test_log_loss(sample, normalize):
    true, chances, weights, names = sample
    for labels in (None, names, names[::-1]):
        compare("log_loss", true, chances, sample_weight=weights, labels=labels, normalize=normalize)
    compare("log_loss", true, chances[:, 1], sample_weight=weights, labels=names)


@given(st.lists(st.tuples(SCORES, st.floats(0, 1)), min_size=1, max_size=8))
def test_auc(points):
    for ordered in (sorted(points), sorted(points, reverse=True)):
        compare("auc", *zip(*ordered, strict=True))


@given(st.integers(1, 12), st.integers(1, 3), st.data())
def test_regression(size, outputs, data):
    values = column(column(st.integers(-3, 3).map(lambda value: value / 4), outputs), size)
    true, predicted = data.draw(values), data.draw(values)
    weights = data.draw(st.none() | column(WEIGHTS, size).filter(any))
    shares = [list(range(1, outputs + 1))] if outputs > 1 else []
    options = {
        "sample_weight": weights,
        "multioutput": data.draw(st.sampled_from(["raw_values", "uniform_average", *shares])),
    }
    for name in ("mean_squared_error", "root_mean_squared_error", "mean_absolute_error", "r2_score"):
        compare(name, true, predicted, **options)
    compare("r2_score", true, predicted, force_finite=False, **options)
    compare("r2_score", true, predicted, sample_weight=weights, multioutput="variance_weighted")


@pytest.mark.parametrize("names", [np.arange(3), np.arange(0, 80, 2), np.arange(-20, 20), np.arange(40).astype(str)])
def test_large_samples_with_many_classes(names):
    rng = np.random.default_rng(0)
    true, predicted = rng.choice(names, (2, 40_000))
    weights, scores = rng.exponential(size=40_000), rng.random(40_000).round(3)
    for name in ("confusion_matrix", "matthews_corrcoef", "cohen_kappa_score", "accuracy_score"):
        compare(name, true, predicted, sample_weight=weights)
    compare("f1_score", true, predicted, average=None, sample_weight=weights)
    compare("roc_curve", true, scores, pos_label=names[1], sample_weight=weights)
    compare("log_loss", true == names[0], scores, sample_weight=weights)
    compare("auc", np.sort(scores), weights)
    compare("r2_score", scores, scores + weights, sample_weight=weights)


@given(scored(), st.booleans())
def test_det_curve(sample, drop):
    true, scores, weights, names = sample
    if len({label for row, label in enumerate(true) if weights is None or weights[row]}) == 2:
        compare("det_curve", true, scores, pos_label=names[1], sample_weight=weights, drop_intermediate=drop)


@given(probabilities(), st.sampled_from(["auto", True, False]))
def test_brier_score(sample, half):
    true, rows, weights, names = sample
    compare("brier_score_loss", true, rows, sample_weight=weights, labels=names, scale_by_half=half)
    compare("brier_score_loss", true, rows[:, 1], sample_weight=weights, scale_by_half=half)
    if len(names) == 2:
        compare("brier_score_loss", true, rows[:, 0], sample_weight=weights, pos_label=names[0])


@given(probabilities(), st.integers(1, 7), st.sampled_from(["uniform", "quantile"]))
def test_calibration_curve(sample, bins, strategy):
    true, rows, _, names = sample
    given = np.array(true) == names[0], rows[:, 0]
    options = {"n_bins": bins, "strategy": strategy}
    assert_same(ml.calibration_curve(*given, **options), calibration.calibration_curve(*given, **options))
