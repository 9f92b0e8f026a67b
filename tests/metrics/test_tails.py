import numpy as np
import pytest
from scipy.stats import gamma, norm

from heppr import CutScan
from heppr.binning.counts import Counts
from heppr.metrics.tails import Tails, unseen_weight


def sums(weights):
    return Counts(np.sum(weights), np.sum(np.square(weights)), negative=-np.minimum(weights, 0).sum())


def test_listing_one_sample_as_several_changes_nothing():
    rng = np.random.default_rng(0)
    light, heavy = 0.02 * rng.lognormal(0, 0.5, 5000), 5 * rng.lognormal(0, 0.5, 3000)
    weight, position = unseen_weight([sums(light), sums(heavy)])
    assert (weight, position) == (pytest.approx(heavy @ heavy / heavy.sum()), 1)
    parts = [*np.split(heavy, [10, 2000]), *np.split(light, 5), np.array([])]
    assert unseen_weight([sums(each) for each in parts]) == (pytest.approx(weight), 1)
    assert unseen_weight([sums(each) for each in np.split(heavy, [1, 10, 2000])])[0] == 0


def test_negative_weights_make_no_sample_heavy():
    assert unseen_weight([sums(np.ones(1000)), sums(np.repeat([1.0, -1.0], [600, 400]))])[0] == 0


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(1)
    background = np.append(rng.normal(1, 1, 50_000), rng.normal(0, 1, 2000))
    weights = np.repeat([0.02, 5], [50_000, 2000])
    signal = rng.normal(3.5, 1, 2000)
    return CutScan.from_arrays(signal=signal, background=background, signal_weight=0.02, background_weight=weights)


def test_a_heavy_population_within_one_sample_enters_the_guard_and_the_intervals(mixed):
    assert mixed.background.unseen == pytest.approx(5)
    point = mixed.at(threshold=3.9)
    mean, variance = point.fp + 5, 0.02 * point.fp + 25
    assert point.fp < 5
    assert point.effective_background == pytest.approx(point.fp**2 / variance)
    assert point.low_statistics
    assert point.limited_by_unseen
    assert not mixed.at(threshold=0).limited_by_unseen
    highest = gamma.ppf(0.84135, mean**2 / variance, scale=variance / mean)
    assert point.interval("background_efficiency")[1] * 11_000 == pytest.approx(highest, rel=0.01)
    best = mixed.best_cut(simulation_uncertainty=False)
    assert best.fp >= 25
    assert best.limited_by_unseen
    found = mixed.categories(2)
    assert found.simulation_variances == pytest.approx(found.background.squares + 25)


def test_a_given_unseen_weight_counts_where_the_bins_show_none():
    scan = CutScan.from_arrays(signal=np.arange(900.0, 1100), background=np.arange(1000.0))
    heavy = CutScan(scan.bins, signal=scan.signal, background=Tails(scan.background.counts, unseen=20))
    assert scan.fp[scan.guarded].min() == 25
    assert heavy.fp[heavy.guarded].min() == 114  # the least b with b² ≥ 25(b + 400)
    assert heavy.auc_sigma > scan.auc_sigma


@pytest.mark.parametrize("model", ["log-normal", "falling"])
def test_weights_that_merely_vary_have_no_heavy_entry(model):
    rng = np.random.default_rng(2)
    for _ in range(10):
        scores = rng.normal(0, 1, 5000)
        weights = rng.lognormal(0, 1, 5000) if model == "log-normal" else norm.sf(scores)
        scan = CutScan.from_arrays(signal=[1], background=scores, background_weight=weights)
        assert scan.background.unseen == 0


def test_the_unseen_entry_grows_gradually_with_the_ratio_of_the_weights():
    rng, ratios = np.random.default_rng(3), np.geomspace(1, 40, 400)
    of_samples = [unseen_weight([sums(np.ones(1000)), sums(np.full(1000, ratio))])[0] for ratio in ratios]
    scores, in_bins = np.append(rng.normal(10, 1, 30), rng.normal(0, 1, 1000)), []
    for ratio in ratios:
        weights = np.repeat([1, ratio], [30, 1000])
        in_bins.append(CutScan.from_arrays(signal=[1], background=scores, background_weight=weights).background.unseen)
    for shares in (of_samples / ratios, in_bins / ratios):
        assert (shares[0], shares[-1]) == pytest.approx((0, 1))
        assert np.abs(np.diff(shares)).max() < 0.05
