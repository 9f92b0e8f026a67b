"""Weights of either sign, against sums that are written out entry by entry."""

from itertools import permutations

import awkward
import numpy as np
import pytest
import uproot
from sklearn import metrics

from heppr import CutScan, DataError, HepprWarning, ml


@pytest.fixture(params=range(5))
def sample(request):
    rng = np.random.default_rng(request.param)
    is_signal = rng.random(200) < 0.4
    return is_signal, (rng.normal(size=200) + is_signal).round(1), rng.normal(1, 1.2, 200)


def pair_sum(scores, weights, first, second):
    ordered = (1 + np.sign(scores[first, None] - scores[second])) / 2
    return weights[first] @ ordered @ weights[second] / (weights[first].sum() * weights[second].sum())


def test_auc(sample):
    is_signal, scores, weights = sample
    expected = pytest.approx(pair_sum(scores, weights, is_signal, ~is_signal), abs=1e-12)
    assert ml.roc_auc_score(is_signal, scores, sample_weight=weights) == expected
    scan = CutScan.from_arrays(
        signal=scores[is_signal],
        background=scores[~is_signal],
        signal_weight=weights[is_signal],
        background_weight=weights[~is_signal],
    )
    assert scan.auc == expected
    with pytest.warns(HepprWarning, match="turns back"):
        assert ml.auc(*ml.roc_curve(is_signal, scores, sample_weight=weights)[:2]) == expected


def test_average_precision(sample):
    is_signal, scores, weights = sample
    passing = scores >= scores[is_signal, None]
    true, false = (np.maximum(passing @ (weights * mask), 0) for mask in (is_signal, ~is_signal))
    purity = [s / (s + b) if s + b else 1 for s, b in zip(true, false, strict=True)]
    expected = pytest.approx(np.average(purity, weights=weights[is_signal]), abs=1e-12)
    assert ml.average_precision_score(is_signal, scores, sample_weight=weights) == expected
    precision, recall, _ = ml.precision_recall_curve(is_signal, scores, sample_weight=weights)
    assert -np.diff(recall) @ precision[:-1] == expected


def test_multiclass_auc():
    rng = np.random.default_rng(0)
    true, scores, weights = rng.integers(3, size=300), rng.dirichlet([1, 1, 1], 300), rng.normal(1, 1.2, 300)
    expected = {
        "ovr": [pair_sum(scores[:, a], weights, true == a, true != a) for a in range(3)],
        "ovo": [pair_sum(scores[:, a], weights, true == a, true == b) for a, b in permutations(range(3), 2)],
    }
    for scheme, values in expected.items():
        found = ml.roc_auc_score(true, scores, sample_weight=weights, multi_class=scheme)
        assert found == pytest.approx(np.mean(values), abs=1e-12)


# The last two depend on the number of effective entries, which such a pair lowers.
@pytest.mark.parametrize(
    "name",
    sorted({*ml.__all__} - {"auc", "classification_report", "rejection_score", "significance_improvement_score"}),
)
@pytest.mark.filterwarnings("ignore:A background efficiency of")
def test_an_entry_cancels_its_negative(name, sample):
    is_signal, scores, _ = sample
    scores = 1 / (1 + np.exp(-scores))
    second = (
        scores if any(word in name for word in ("curve", "auc", "average", "loss", "error", "r2")) else scores > 0.5
    )
    options = {"fbeta_score": {"beta": 2}, "roc_auc_score": {"max_fpr": 0.3}}.get(name, {})
    function, weights = getattr(ml, name), np.repeat([1.0, 2.0, -2.0], 200)
    found = function(np.r_[is_signal, ~is_signal, ~is_signal], np.tile(second, 3), sample_weight=weights, **options)
    expected = function(is_signal, second, **options)
    for pair in zip(found, expected, strict=True) if "curve" in name else [(found, expected)]:
        np.testing.assert_allclose(*pair, atol=1e-12)


def test_relative_absolute_error(sample):
    _, true, weights = sample
    expected = weights @ np.abs(true / 2 - true) / (weights @ np.abs(true - np.average(true, weights=weights)))
    assert ml.relative_absolute_error(true, true / 2, sample_weight=weights) == pytest.approx(expected, abs=1e-12)


def test_meaningless_results_are_flagged_or_refused():
    with pytest.warns(HepprWarning, match=r"outside \[0, 1\]"):
        assert ml.roc_auc_score([1, 0, 1], [3, 2, 1], sample_weight=[2, 1, -1]) == 2
    with pytest.raises(DataError, match="positive class sum to -1"):
        ml.roc_auc_score([1, 0, 1], [3, 2, 1], sample_weight=[1, 1, -2])
    with pytest.raises(DataError, match="sums to zero"):
        ml.accuracy_score([0, 1], [0, 1], sample_weight=[1, -1])
    for function in (ml.root_mean_squared_error, ml.r2_score, ml.relative_absolute_error):
        with pytest.warns(HepprWarning, match="NaN"):
            assert np.isnan(function([0, 0, 1], [0, 0, 0], sample_weight=[9, 9, -1]))


@pytest.mark.filterwarnings("ignore::heppr.HepprWarning")
@pytest.mark.parametrize(
    ("file", "branch", "flavour", "expected"),
    [
        ("NanoAODv5_sample.root", "Jet_btagCSVV2", 5, (0.886348, 0.887077)),
        ("nanoAOD_2015_CMS_Open_Data_ttbar.root", "Jet_btagCSVV2", 5, (0.764248, 1.189210)),
        ("nano_dy.root", "Jet_btagDeepFlavB", 4, (0.466480, -0.630423)),
    ],
)
def test_real_jets(reference_data, file, branch, flavour, expected):
    with uproot.open(reference_data / file) as opened:
        columns = [opened["Events"][name].array() for name in ("Jet_hadronFlavour", branch, "genWeight")]
    true, scores, weights = map(awkward.flatten, awkward.broadcast_arrays(*columns))
    kept = (true == flavour) | (true == 0)
    found = [ml.roc_auc_score(true[kept], scores[kept], sample_weight=each) for each in (None, weights[kept])]
    assert found == pytest.approx(expected, abs=1e-6)


def test_pairs_of_classes_are_averaged_as_if_each_entry_were_repeated_by_its_weight():
    rng = np.random.default_rng(0)
    true = rng.integers(3, size=200)
    scores = rng.dirichlet(np.ones(3), 200) + 0.5 * np.outer(true == 0, [1, 0, 0])
    scores /= scores.sum(axis=1, keepdims=True)
    weights, options = 1 + 4 * true, {"multi_class": "ovo", "average": "weighted"}
    expected = metrics.roc_auc_score(true.repeat(weights), scores.repeat(weights, axis=0), **options)
    assert ml.roc_auc_score(true, scores, sample_weight=weights, **options) == pytest.approx(expected)
