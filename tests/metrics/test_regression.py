import numpy as np
import pytest

from heppr.metrics.regression import feature_sums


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
