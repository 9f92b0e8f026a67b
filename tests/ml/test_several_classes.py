"""Scorers and accumulators that are given a column for each class, and probabilities with signed weights."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import calibration, metrics

from heppr import Accumulator, DataError, HepprWarning, ml

NAMES = ["qcd", "higgs", "top"]


def simulate(count):
    rng = np.random.default_rng(1)
    true = rng.integers(3, size=count)
    return true, rng.normal(size=(count, 3)) + 1.5 * np.eye(3)[true], rng.uniform(0.5, 2, count)


def problem(true, chances, weights, signal, background):
    if background is None:
        return true == signal, chances[:, signal], weights
    rows = np.isin(true, (signal, background))
    return (
        true[rows] == signal,
        (chances[:, signal] / chances[:, [signal, background]].sum(axis=1))[rows],
        weights[rows],
    )


@pytest.mark.parametrize(("count", "tolerance"), [(3000, 1e-12), (420_000, 1e-5)])
def test_accumulators_of_classes_merge_into_scikit_learns_auc(count, tolerance):
    true, logits, weights = simulate(count)
    meters = [Accumulator(classes=NAMES, softmax=True) for _ in range(2)]
    meters[0].update(true[:500], logits[:500], weights[:500])
    meters[1].update(np.array(NAMES)[true[500:]], logits[500:], weights[500:])
    meter = pickle.loads(pickle.dumps(sum(meters)))
    assert meter.entries == count
    for signal, background in [(1, 0), (2, None)]:
        is_signal, scores, own = problem(true, softmax(logits, axis=1), weights, signal, background)
        expected = metrics.roc_auc_score(is_signal, scores, sample_weight=own)
        assert meter.scan(signal=NAMES[signal], background=background).auc == pytest.approx(expected, abs=tolerance)


def test_an_accumulator_of_classes_refuses_what_has_no_meaning():
    true, logits, _ = simulate(50)
    chances, meter = softmax(logits, axis=1), Accumulator(classes=3, against=0)
    for batch, cause in [
        ((true, logits), "softmax"),
        ((true + 1, chances), "holds 3"),
        ((true, chances[:, :2]), "3 cl"),
    ]:
        with pytest.raises(DataError, match=cause):
            meter.update(*batch)
    assert meter.entries == 0
    meter.update(true, chances)
    for choice, cause in [({}, "signal must be one of"), ({"signal": 1, "background": 2}, "against")]:
        with pytest.raises(DataError, match=cause):
            meter.scan(**choice)
    with pytest.raises(DataError, match="cannot be added"):
        meter + Accumulator(classes=3)


@pytest.mark.parametrize("background", [None, 0])
def test_scorers_of_classes(background):
    true, logits, weights = simulate(6000)
    is_signal, scores, own = problem(true, softmax(logits, axis=1), weights, 1, background)
    false, passing, _ = metrics.roc_curve(is_signal, scores, sample_weight=own, drop_intermediate=False)
    given = np.array(NAMES)[true], logits
    against = None if background is None else NAMES[background]
    options = {"pos_label": "higgs", "against": against, "labels": NAMES, "softmax": True, "sample_weight": weights}
    assert ml.efficiency_score(*given, **options) == pytest.approx(passing[false <= 0.01].max())
    assert ml.rejection_score(*given, signal_efficiency=0.8, **options) == pytest.approx(1 / false[passing >= 0.8][0])
    expected = ml.significance_improvement_score(is_signal, scores, sample_weight=own)
    assert ml.significance_improvement_score(*given, **options) == pytest.approx(expected)


def test_an_efficiency_that_no_cut_reaches_is_zero():
    with pytest.warns(HepprWarning, match="less than one of the 2 effective"):
        assert ml.efficiency_score([0, 0, 1], [0.9, 0.1, 0.5]) == 0


def test_an_entry_of_negative_weight_takes_its_twin_away():
    true, logits, _ = simulate(300)
    is_signal, chances = true == 1, softmax(logits, axis=1)[:, 1]
    twins = np.r_[:300, :100]
    signed = {"sample_weight": np.r_[np.ones(300), -np.ones(100)]}
    given, rest = (is_signal[twins], chances[twins]), (is_signal[100:], chances[100:])
    assert ml.brier_score_loss(*given, **signed) == pytest.approx(metrics.brier_score_loss(*rest))
    np.testing.assert_allclose(ml.calibration_curve(*given, **signed), calibration.calibration_curve(*rest))
    ours, theirs = (
        set(zip(*curve[:2], strict=True)) for curve in (ml.det_curve(*given, **signed), metrics.det_curve(*rest))
    )
    assert ours == theirs
    equal = ml.calibration_curve(*rest, strategy="quantile", sample_weight=np.full(200, 3.0))
    np.testing.assert_allclose(equal, calibration.calibration_curve(*rest, strategy="quantile"))
