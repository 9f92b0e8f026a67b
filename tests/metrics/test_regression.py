import numpy as np
import pytest

from heppr.binning.counts import Bins, Counts
from heppr.metrics.regression import feature_sums, resolution


@pytest.mark.parametrize("count", [1, 40_000])
def test_each_prediction_gets_the_sums_of_its_own_features(count):
    *residuals, target, weights = np.random.default_rng(0).normal(0.5, 1, (5, count))
    pivots = (0.3, -0.2, 0.0)
    found = feature_sums(list(zip(residuals, pivots, strict=True)), (target, 0.7), weights)
    for error, pivot, sums, products in zip(residuals, pivots, *found, strict=True):
        u, d = error - pivot, target - 0.7
        rows = weights * [np.ones(count), u, u**2, abs(error) - abs(pivot), d, d**2, abs(d)]
        np.testing.assert_allclose(sums, rows.sum(axis=1), rtol=1e-10)
        np.testing.assert_allclose(products, rows @ rows.T, rtol=1e-10)


@pytest.mark.parametrize("relative", [False, True])
def test_the_error_of_a_resolution_is_its_scatter_between_samples(relative):
    samples = np.sort(np.random.default_rng(1).normal(1, 1.5, (400, 3000)))[:, ::-1]
    counts = Counts(np.ones(3000), np.ones(3000))
    found = [resolution(Bins(values, values), counts, relative=relative).resolution for values in samples]
    low, median, high = np.quantile(samples, [0.25, 0.5, 0.75], axis=1)
    expected = (high - low) / 1.349 / (median if relative else 1)
    assert [estimate.value for estimate in found] == pytest.approx(expected, rel=0.01)
    assert np.mean([estimate.high - estimate.value for estimate in found]) == pytest.approx(expected.std(), rel=0.1)
