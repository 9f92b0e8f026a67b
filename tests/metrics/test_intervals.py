from functools import partial

import by_entry
import numpy as np
import pytest
from coverage_toys import best_cut, gaussians, metrics, shares
from scipy.stats import beta, binomtest, chi2, norm

from heppr import CutScan
from heppr.metrics.intervals import Side, ratio_interval, sum_interval

EXACTLY_ONE_SIGMA = 1 - 2 * norm.sf(1)


def passing(count, weight=1.0):
    background = np.arange(100_000) < count
    return CutScan.from_arrays(signal=[1, 1, 1, 0], background=background, background_weight=weight).at(threshold=1)


@pytest.mark.parametrize(
    ("count", "narrow", "wide"),
    [
        (0, (54_318, np.inf), (27_109, np.inf)),
        (1, (30_308, 578_860), (17_948, 3_949_790)),
        (3, (16_897, 73_137), (11_406, 161_635)),
        (10, (7_009, 14_511), (5_438, 20_853)),
    ],
)
def test_rejection_with_few_entries(count, narrow, wide):
    point = passing(count)
    assert point.interval("inverse_background_efficiency", EXACTLY_ONE_SIGMA) == pytest.approx(narrow, abs=1)
    assert point.interval("inverse_background_efficiency", 0.95) == pytest.approx(wide, abs=1)
    assert np.isnan(point.estimate("inverse_background_efficiency").value) == (count == 0)


@pytest.mark.parametrize(
    ("weight", "squares", "expected"),
    [(0, 0, (0, 7.3638e-5)), (-1, 3, (0, 1.2323e-4)), (4, 10, (2.3612e-5, 2.0556e-4))],
)
def test_signed_vectors(weight, squares, expected):
    sides = Side(*np.array([weight, squares, 2.0])), Side(*np.array([5e4 - weight, 1e5 - squares, 2.0]))
    assert np.array(ratio_interval(*sides, EXACTLY_ONE_SIGMA)) == pytest.approx(expected, rel=5e-5)


@pytest.mark.parametrize("count", [0, 1, 7, 50_000, 99_999, 100_000])
@pytest.mark.parametrize("weight", [1, 1e-3, 37.1])
def test_equal_weights_give_clopper_pearson(count, weight):
    expected = binomtest(count, 100_000).proportion_ci(0.9)
    assert passing(count, weight).interval("false_positive_rate", 0.9) == pytest.approx(expected, rel=1e-6)


def test_purity_is_clopper_pearson_too():
    assert passing(5).interval("purity", 0.9) == pytest.approx(binomtest(3, 8).proportion_ci(0.9))


@pytest.mark.parametrize("count", [0, 1, 20])
def test_yields_are_garwoods(count):
    tail = (1 - 0.6827) / 2
    expected = np.nan_to_num(chi2.ppf(tail, 2 * count)), chi2.isf(tail, 2 * count + 2)
    assert np.array(sum_interval(Side(*np.array([2.0 * count, 4.0 * count, 2.0])))) == pytest.approx(expected)


def test_only_a_target_adds_the_thresholds_fluctuation():
    rng = np.random.default_rng(0)
    scan = CutScan.from_arrays(signal=rng.normal(1.5, 1, 1000), background=rng.normal(0, 1, 100_000))
    target = scan.at(signal_efficiency=0.7)
    given = scan.at(threshold=target.threshold)
    assert np.ptp(target.interval("background_efficiency")) > 4 * np.ptp(given.interval("background_efficiency"))
    low, high = scan.interval("background_efficiency")
    assert (low[given.cut], high[given.cut]) == given.interval("background_efficiency")


def test_a_discrete_threshold_does_not_fluctuate():
    scan = CutScan.from_arrays(signal=np.arange(1000) < 800, background=np.arange(1000) < 100)
    for name in ("inverse_background_efficiency", "significance_improvement", "purity", "mcc"):
        assert scan.at(signal_efficiency=0.5).interval(name) == pytest.approx(scan.at(threshold=1).interval(name))


@pytest.mark.parametrize("model", gaussians.MODELS)
def test_coverage(model):
    covered = shares(partial(metrics.many_entries, model, sizes=(1000, 4000)), 200, seed=1)
    for title, (narrow, wide) in covered.items():
        assert narrow > 0.58, title
        assert wide > 0.89, title
        assert narrow < (0.97 if "3 entries" in title else 0.82), title


@pytest.mark.parametrize("count", [1, 3, 5, 10])
def test_a_few_entries_get_honest_intervals_or_none(count):
    for title, (share,) in shares(partial(metrics.few_entries, count), 120).items():
        assert np.isnan(share) or (share < 0.11 if "alarms" in title else share > 0.58), title


def test_one_signal_entry_proves_nothing():
    scan = CutScan.from_arrays(signal=[1355.5], background=np.arange(1405.0))
    assert scan.auc_p_value > 0.071
    assert scan.interval("auc")[0] < 0.5
    assert np.isnan([*scan.interval("average_precision"), scan.partial_auc(0, 0.5).low]).all()


def test_the_interval_of_an_optimised_significance_covers():
    for title, (share,) in shares(partial(best_cut.search, "one background"), 60).items():
        assert share > 0.55, title


def test_a_useless_score_raises_false_alarms_at_the_stated_rate():
    rng, alarms, covered = np.random.default_rng(2), [], []
    for _ in range(500):
        signal, background = (by_entry.weights_of("signed", 1000, rng) for _ in range(2))
        scan = CutScan.from_arrays(
            signal=rng.random(1000), background=rng.random(1000), signal_weight=signal, background_weight=background
        )
        alarms.append(scan.auc_p_value < 0.05)
        partial = scan.partial_auc(0.1, 0.5)
        covered.append(partial.low <= 0.3 <= partial.high)
    assert np.mean(alarms) == pytest.approx(0.05, abs=0.025)
    assert np.mean(covered) == pytest.approx(0.68, abs=0.06)


def test_a_threshold_from_one_signal_entry_is_very_uncertain():
    scan = CutScan.from_arrays(signal=[2.0], background=np.random.default_rng(0).normal(0, 1, 100_000))
    low, high = scan.at(signal_efficiency=0.8).interval("inverse_background_efficiency")
    assert high / low > 10


@pytest.mark.parametrize("level", [0.6827, 0.95, 0.9973])
def test_large_counts_keep_to_clopper_pearson(level):
    passing, failing = (each.ravel() for each in np.meshgrid(*[np.array([3.0, 499, 501, 2e3, 1e5, 1e8])] * 2))
    low, high = ratio_interval(*(Side(each, each, np.ones(len(each))) for each in (passing, failing)), level)
    exact = beta.ppf((1 - level) / 2, passing, failing + 1), beta.ppf((1 + level) / 2, passing + 1, failing)
    assert (np.abs(np.array([low, high]) - exact) < 3e-7 * (exact[1] - exact[0])).all()
