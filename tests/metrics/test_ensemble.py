import numpy as np
import pytest
from scipy.stats import norm

from heppr import CutScan
from heppr.metrics.ensemble import ensemble_auc, ensemble_curves, spread


@pytest.mark.parametrize("members", [2, 3, 4, 5, 6, 8, 10, 50])
def test_the_range_holds_68_percent_of_further_trainings(members):
    found = spread(np.random.default_rng(0).normal(size=(members, 5000)))
    assert np.mean(norm.cdf(found.high) - norm.cdf(found.low)) == pytest.approx(0.6827, abs=0.035)


def test_curves_are_the_median_and_mark_low_statistics():
    scans = [
        CutScan.from_arrays(signal=np.arange(1000) + shift, background=np.arange(1000))
        for shift in (479.5, 489.5, 494.5)
    ]
    found = ensemble_curves(scans, np.array([0.1, 0.53, 0.9]))
    np.testing.assert_allclose(found.inverse_background_efficiency.value, [np.nan, 1000 / 40, 1000 / 410])
    assert found.low_statistics.tolist() == [True, False, False]
    auc = ensemble_auc(scans)
    assert auc.low < scans[0].auc < auc.value == scans[1].auc < scans[2].auc < auc.high
