import boost_histogram as bh
import by_entry
import hist
import numpy as np
import pytest
import uproot
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import quad
from scipy.special import logit
from sklearn import metrics

import heppr
from heppr import ConfusionMatrix, CutScan, DataError
from heppr.metrics.names import CUT_METRICS, read_auc, read_kappa


@st.composite
def classes(draw, signed=False):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    sizes, digits = (draw(st.integers(2, 60)), draw(st.integers(2, 60))), draw(st.integers(0, 3))
    scores = [rng.normal(shift, 1, size).round(digits) for shift, size in zip((1, 0), sizes, strict=True)]
    weights = [by_entry.weights_of("signed" if signed else "log-normal", size, rng) for size in sizes]
    assume(min(each.sum() for each in weights) > 0.5)
    return dict(zip(("signal", "background", "signal_weight", "background_weight"), scores + weights, strict=True))


def pooled(sample):
    truth = np.arange(len(sample["signal"]) + len(sample["background"])) < len(sample["signal"])
    scores = np.append(sample["signal"], sample["background"])
    return truth, scores, np.append(sample["signal_weight"], sample["background_weight"])


@given(classes())
def test_every_metric_equals_scikit_learn(sample):
    scan, (truth, scores, weights) = CutScan.from_arrays(**sample), pooled(sample)
    assert scan.auc == pytest.approx(metrics.roc_auc_score(truth, scores, sample_weight=weights))
    assert scan.average_precision == pytest.approx(
        metrics.average_precision_score(truth, scores, sample_weight=weights)
    )
    point = scan.at(signal_efficiency=0.6)
    arguments = {"y_true": truth, "y_pred": scores >= point.threshold, "sample_weight": weights}
    assert point.recall == pytest.approx(metrics.recall_score(**arguments))
    assert point.precision == pytest.approx(metrics.precision_score(**arguments))
    assert point.specificity == pytest.approx(metrics.recall_score(**arguments, pos_label=False))
    assert point.accuracy == pytest.approx(metrics.accuracy_score(**arguments))
    assert point.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(**arguments))
    assert point.fbeta(2) == pytest.approx(metrics.fbeta_score(**arguments, beta=2))
    assert point.mcc == pytest.approx(metrics.matthews_corrcoef(**arguments), abs=1e-7)
    assert point.kappa == pytest.approx(metrics.cohen_kappa_score(truth, arguments["y_pred"], sample_weight=weights))


@given(classes(signed=True))
def test_signed_auc_is_the_sum_over_pairs_with_delongs_variance(sample):
    scan = CutScan.from_arrays(**sample)
    assert scan.auc == pytest.approx(by_entry.pair_auc(**sample))
    variance = 0
    for placed, weights in zip(by_entry.placements(**sample), list(sample.values())[2:], strict=True):
        effective = max(weights.sum() ** 2 / (weights**2).sum(), 2)
        part = effective / (effective - 1) * (weights**2 @ (placed - scan.auc) ** 2) / weights.sum() ** 2
        useless = (weights**2).sum() / weights.sum() ** 2 / 12
        variance += part if effective > 10.5 else max(part, useless)
    assert scan.auc_sigma == pytest.approx(variance**0.5, abs=1e-12)


@given(classes(signed=True), st.floats(0.01, 1))
def test_a_working_point_is_the_tightest_or_loosest_real_cut(sample, target):
    scan, (thresholds, true, false) = CutScan.from_arrays(**sample), by_entry.curve(**sample)
    assert scan.at(signal_efficiency=target).threshold == thresholds[np.argmax(true / true[-1] >= target - 1e-12)]
    within = thresholds[false / false[-1] <= target + 1e-12]
    found = scan.at(background_efficiency=target)
    assert found.threshold == within[-1] if len(within) else not found.exists
    if found.exists:
        for threshold in (found.threshold, found.short_threshold):
            assert found.tp == pytest.approx(sample["signal_weight"] @ (sample["signal"] >= threshold))
            assert found.fp == pytest.approx(sample["background_weight"] @ (sample["background"] >= threshold))


@given(classes(signed=True))
def test_symmetries(sample):
    signal, background, signal_weight, background_weight = sample.values()
    scan = CutScan.from_arrays(**sample)
    swapped = CutScan.from_arrays(
        signal=background, background=signal, signal_weight=background_weight, background_weight=signal_weight
    )
    assert swapped.auc == pytest.approx(1 - scan.auc)
    mapped = CutScan.from_arrays(
        **sample | {"signal": -np.exp(signal), "background": -np.exp(background)}, signal_is="low"
    )
    scaled = CutScan.from_arrays(
        **sample | {"signal_weight": signal_weight / 1024, "background_weight": background_weight * 64}
    )
    for other in (mapped, scaled):
        np.testing.assert_allclose(other.interval("auc"), scan.interval("auc"))
        for name in ("signal_efficiency", "inverse_background_efficiency", "significance_improvement"):
            np.testing.assert_allclose(getattr(other, name), getattr(scan, name))
            np.testing.assert_allclose(*(each.at(signal_efficiency=0.5).interval(name) for each in (other, scan)))


def test_nan_scores_fail_every_cut_and_infinities_are_scores():
    with pytest.warns(heppr.HepprWarning, match="2 scores are NaN"):
        scan = CutScan.from_arrays(signal=[np.inf, 1, np.nan, -np.inf], background=[0, np.nan])
    assert scan.signal_efficiency.tolist() == [0, 0.25, 0.5, 0.5, 0.75, 1]
    np.testing.assert_array_equal(scan.thresholds, [np.nan, np.inf, 1, 0, -np.inf, np.nan])
    assert scan.auc == (2 + 2 + 0.5 + 1) / 8
    assert scan.at(threshold=-np.inf).signal_efficiency == 0.75
    assert not scan.at(signal_efficiency=0.9).exists
    assert scan.at(background_efficiency=1).threshold == -np.inf


def test_pr_area_integrates_purity_with_cells_linear_between_cuts():
    scan = CutScan.from_arrays(signal=[3] * 5 + [2] * 4 + [1], background=[3] + [2] * 6 + [1] * 30)
    recall = np.array([0, 5, 9, 10])
    area = quad(lambda tp: tp / (tp + np.interp(tp, recall, [0, 1, 7, 37])), 0, 10, points=recall)[0] / 10
    assert scan.auc_pr == pytest.approx(area)


def test_areas_of_many_cuts_equal_their_sums_entry_by_entry():
    rng = np.random.default_rng(7)
    sample = {"signal": rng.normal(1.5, 1, 5000), "background": rng.normal(0, 1, 20_000)}
    scan, (_, true, false) = CutScan.from_arrays(**sample), by_entry.curve(**sample)
    assert scan.average_precision == pytest.approx(by_entry.average_precision(true, false), abs=1e-12)
    # Across a signal entry the purity is 1 − FP/(TP + FP), whose integral is a logarithm.
    own = (np.diff(true, prepend=0) > 0) & (false > 0)
    lost = false[own] @ np.log((true + false)[own] / (true + false - 1)[own])
    assert scan.auc_pr == pytest.approx(1 - lost / 5000, abs=1e-10)


@given(classes(), st.floats(0.05, 0.95))
def test_partial_auc_equals_scikit_learns_before_its_rescaling(sample, limit):
    scan, (truth, scores, weights) = CutScan.from_arrays(**sample), pooled(sample)
    rescaled = metrics.roc_auc_score(truth, scores, sample_weight=weights, max_fpr=limit)
    area = limit**2 / 2 + (2 * rescaled - 1) * (limit - limit**2 / 2)
    assert scan.partial_auc(0, limit).value * limit == pytest.approx(area)
    assert scan.partial_auc(limit, 1).value * (1 - limit) == pytest.approx(scan.auc - area)


@pytest.mark.parametrize("kind", ["boost", "hist", "TH1", "no flow"])
@pytest.mark.parametrize("signal_is", ["high", "low"])
def test_histograms_give_real_cuts_and_bound_their_error(kind, signal_is, tmp_path):
    rng = np.random.default_rng(1)
    arrays = {"signal": rng.normal(0.7, 0.3, 3000).round(2), "background": rng.normal(0.3, 0.3, 3000).round(2)}
    histograms, flow = {}, kind != "no flow"
    for role in arrays:
        arrays[role] = arrays[role] if flow else arrays[role].clip(0, 0.99)
        axis = bh.axis.Variable([0, 0.125, 0.25, 0.5, 0.75, 1], underflow=flow, overflow=flow)
        histograms[role] = bh.Histogram(axis, storage=bh.storage.Weight()).fill(arrays[role])
    if kind == "hist":
        histograms = {role: hist.Hist(each) for role, each in histograms.items()}
    if kind == "TH1":
        with uproot.recreate(tmp_path / "h.root") as file:
            file.update(histograms)
        with uproot.open(tmp_path / "h.root") as file:
            histograms = {role: file[role] for role in arrays}
    scan = CutScan.from_histograms(**histograms, signal_is=signal_is)
    passing = [(scan.sign * arrays["signal"] >= scan.sign * each).mean() for each in scan.thresholds]
    np.testing.assert_allclose(scan.signal_efficiency, passing)
    assert 0 < abs(scan.auc - CutScan.from_arrays(**arrays, signal_is=signal_is).auc) <= scan.binning_error
    assert scan.at(threshold=0.52).threshold == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"signal": []}, "signal is empty"),
        ({"signal_weight": [1, np.nan]}, "nan at position 1"),
        ({"signal_weight": [1]}, "1 values for 2"),
        ({"background_weight": [1, -1]}, "background's weights sum to 0"),
        ({"signal": [np.nan] * 2, "background": [np.nan]}, "NaN for every entry"),
        ({"signal_is": "up"}, "'high' or 'low'"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(DataError, match=message):
        CutScan.from_arrays(**{"signal": [1, 2], "background": [0, 1]} | arguments)


def test_histograms_with_other_bins_are_refused():
    first, second = (bh.Histogram(bh.axis.Regular(4, 0, stop)).fill([0.5]) for stop in (1, 2))
    with pytest.raises(DataError, match="different bins"):
        CutScan.from_histograms(signal=first, background=second)


def test_degenerate_matrices():
    assert ConfusionMatrix(tp=5, fp=0, fn=0, tn=0).mcc == 1
    assert ConfusionMatrix(tp=0, fp=5, fn=0, tn=0).mcc == -1
    assert ConfusionMatrix(tp=5, fp=3, fn=0, tn=0).mcc == 0
    assert np.isnan(ConfusionMatrix(tp=0, fp=0, fn=2, tn=3).purity)
    assert np.isnan(ConfusionMatrix(tp=1, fp=0, fn=2, tn=3).inverse_background_efficiency)


def test_an_alias_is_the_same_object():
    for metric in CUT_METRICS:
        assert all(getattr(CutScan, alias) is getattr(CutScan, metric.name) for alias in metric.aliases)


def test_readings():
    words = ["inverted", "no discrimination", "poor", "acceptable", "excellent", "outstanding"]
    assert [read_auc(each) for each in (0.3, 0.5, 0.6, 0.75, 0.85, 0.95)] == words
    assert [read_kappa(each) for each in (0.2, 0.5, 0.8)] == ["poor", "moderate to good", "excellent"]


def test_a_small_class_gets_students_p_value_and_interval():
    rng = np.random.default_rng(3)
    signal, background = rng.normal(1, 1, 15), rng.normal(0, 1, 400)
    scan, wins = CutScan.from_arrays(signal=signal, background=background), signal[:, None] > background
    auc, sigma = wins.mean(), np.hypot(stats.sem(wins.mean(axis=1)), stats.sem(wins.mean(axis=0)))
    assert scan.auc_p_value == pytest.approx(2 * stats.t.sf((auc - 0.5) / sigma, 14), rel=1e-3)
    low, high = logit(scan.interval("auc", 0.95))
    assert (high - low) / 2 == pytest.approx(stats.t.ppf(0.975, 14) * sigma / (auc * (1 - auc)), rel=0.02)
