import copy
import pickle

import numpy as np
import pytest

from heppr import CutScan, DataError
from heppr.metrics.names import CUT_METRICS
from heppr.metrics.thinning import thinned

REQUESTS = [{"signal_efficiency": 0.7}, {"threshold": 0.5}, {"background_efficiency": 0.01}, {"signal_efficiency": 0.2}]
INVERSE = "inverse_background_efficiency"


@pytest.fixture
def scan():
    rng = np.random.default_rng(0)
    return CutScan.from_arrays(signal=rng.normal(2, 1, 2000), background=rng.normal(0, 1, 20_000))


def intervals(point):
    return [point.interval(metric.name, level) for metric in CUT_METRICS for level in (0.6827, 0.8)]


def test_points_together_equal_each_alone(scan):
    other = CutScan(scan.bins, signal=scan.signal, background=scan.signal)
    together = scan.points_at(REQUESTS)
    for request, point, followed in zip(REQUESTS, together, other.follow_all(together), strict=True):
        alone = scan.at(**request)
        assert point == alone
        np.testing.assert_allclose(intervals(point), intervals(alone))
        np.testing.assert_allclose(intervals(followed), intervals(other.follow(alone)))
        assert followed.fp == point.tp


def test_arrays_in_give_arrays_out():
    scan = CutScan.from_arrays(signal=[1, 2, 3, 4], background=[0, 1, 2, 5])
    points = scan.at(background_efficiency=[0.5, 0.1, 1])
    assert points.exists.tolist() == [True, False, True]
    np.testing.assert_array_equal(points.inverse_background_efficiency, [2, np.nan, 1])
    expected = [scan.at(background_efficiency=each).interval("purity") for each in (0.5, 0.1, 1)]
    np.testing.assert_array_equal(np.transpose(points.interval("purity")), expected)
    assert points[-1] == scan.at(background_efficiency=np.float32(1))
    assert len(scan.at(threshold=[]).estimate("mcc")) == 0


@pytest.mark.parametrize(("value", "message"), [([0.5, 70], "not 70"), ("tight", "numbers"), (np.eye(2), "shape")])
def test_bad_targets_are_refused(scan, value, message):
    with pytest.raises(DataError, match=message):
        scan.at(signal_efficiency=value)


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_scans_and_points_copy_after_use(scan, clone):
    point, best, area = scan.at(signal_efficiency=0.7), scan.best_cut(), scan.estimate("auc")
    before = intervals(point)
    assert (clone(point), clone(best), clone(scan).estimate("auc")) == (point, best, area)
    assert intervals(clone(point)) == before == intervals(clone(scan).at(signal_efficiency=0.7))


def test_a_detached_point_is_equal_and_small(scan):
    for point in (scan.at(signal_efficiency=0.7), scan.best_cut()):
        stored = pickle.dumps(point.detached())
        assert len(stored) < 10_000
        assert pickle.loads(stored) == point
        assert intervals(pickle.loads(stored)) == intervals(point)


def test_a_point_shows_itself_briefly():
    point = CutScan.from_arrays(signal=[1, 2, 3, 4], background=[0, 1]).at(signal_efficiency=0.75)
    assert repr(point) == "<WorkingPoint at 2.0: ε_s 0.75, ε_b 0>"
    assert "above 1.66" in point._repr_html_()


def test_intervals_are_for_the_printed_cut_and_only_wider_at_the_target(scan):
    for point in scan.points_at(REQUESTS):
        printed = scan.at(threshold=point.short_threshold)
        for name in (metric.name for metric in CUT_METRICS):
            (low, high), expected = point.interval(name), printed.interval(name)
            assert (low <= expected[0] and high >= expected[1]) if name in point.at_target else (low, high) == expected


@pytest.mark.parametrize("signal_is", ["high", "low"])
def test_a_short_threshold_selects_its_entries_in_both_precisions(signal_is):
    rng = np.random.default_rng(1)
    signal, background = ((1 / (1 + np.exp(-5 * rng.normal(mean, 1, 5000)))).astype("f4") for mean in (2.5, 0))
    scan = CutScan.from_arrays(signal=signal, background=background, signal_is=signal_is)
    for point in scan.at(signal_efficiency=np.linspace(0.02, 0.98, 49)):
        for kind in (np.float32, np.float64):
            passes = np.greater_equal if signal_is == "high" else np.less_equal
            assert passes(signal.astype(kind), kind(point.short_threshold)).sum() == point.tp


def test_a_curve_has_the_numbers_of_the_table():
    rng = np.random.default_rng(2)
    scan = CutScan.from_arrays(signal=rng.normal(3, 1, 300), background=rng.normal(0, 1, 30))
    points = scan.at(signal_efficiency=[0.5, 0.99])
    assert points.fp[0] == 0 < points.fp[1]
    curve = scan.cuts(thinned(scan, [point.cut for point in points]), "signal_efficiency")
    for point in points:
        found = curve.band(INVERSE)[int(np.searchsorted(curve.cuts, point.cut))]
        assert (found.low, found.high) == point.interval(INVERSE)
    assert points[0].interval(INVERSE) == scan.at(threshold=points.threshold[0]).interval(INVERSE)


def test_thinning_follows_the_curve_with_real_cuts():
    rng = np.random.default_rng(3)
    signal = np.append(rng.normal(2, 1, 5000), [np.nan] * 100 + [1.0] * 1000)
    with pytest.warns(UserWarning, match="NaN"):
        scan = CutScan.from_arrays(signal=signal, background=rng.normal(0, 1, 20_000))
    cuts, step = thinned(scan), scan.at(threshold=1).cut
    assert len(cuts) < 300
    assert not np.isnan(scan.thresholds[cuts]).any()
    assert {step - 1, step, scan.max_significance_improvement.cut} <= set(cuts)
    followed = np.interp(scan.tp[1:-1], scan.tp[cuts], scan.fp[cuts])
    assert np.abs(followed - scan.fp[1:-1])[scan.signal_efficiency[1:-1] < 0.95].max() < 200
    assert not scan.is_discrete
    assert CutScan.from_arrays(signal=rng.poisson(20, 5000), background=rng.poisson(15, 5000)).is_discrete
