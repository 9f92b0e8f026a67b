import numpy as np
import pytest
from scipy.stats import norm

from heppr import CutScan
from heppr.metrics.jackknife import BLOCKS
from heppr.metrics.paired import Blocked, Comparison


def blocked(signal, background):
    scan, rows = CutScan.from_arrays(signal=signal, background=background), []
    for scores in (signal, background):
        bins, _ = scan.bins.nearest_cuts(scores * 1.0)
        rows.append(np.zeros((BLOCKS, len(scan.bins))))
        np.add.at(rows[-1], (np.arange(len(scores)) % BLOCKS, bins - 1), 1)
    return Blocked(scan, *rows)


def test_a_cut_on_the_same_score_is_compared_only_at_its_point_and_is_equal():
    rng = np.random.default_rng(0)
    signal, background = rng.normal(1.5, 1, 3000).round(2), rng.normal(0, 1, 6000).round(2)
    found = Comparison(blocked(signal, background), blocked(signal > 1.3, background > 1.3))
    assert found.tested_efficiencies == pytest.approx([np.mean(signal > 1.3)])
    ratio = found.ratio(np.array([0.2, *found.tested_efficiencies, 0.9]))
    np.testing.assert_allclose([ratio.low, ratio.value, ratio.high], [[np.nan, 1, np.nan]] * 3)
    assert found.better == found.worse == []


def test_the_ratio_at_a_discrete_cut_covers():
    rng, covered = np.random.default_rng(1), []
    truth = norm.sf(1) / norm.sf(1.5)
    for _ in range(60):
        noise = rng.normal(size=(2, 2, 2000))
        found = Comparison(
            blocked((noise[0, 0] + 1.5).round(2), noise[0, 1].round(2)), blocked(noise[1, 0] > 0, noise[1, 1] > 1)
        )
        ratio = found.ratio(found.tested_efficiencies)[0]
        covered.append(ratio.low < truth < ratio.high)
        assert len(found.better) == 1
    assert np.mean(covered) == pytest.approx(0.7, abs=0.15)


def test_equally_good_scores_are_seldom_called_better_or_worse_anywhere():
    rng, alarms = np.random.default_rng(2), []
    for _ in range(100):
        first, second = (blocked(*rng.normal([[0.5], [0]], 1, (2, 3000)).round(2)) for _ in range(2))
        found = Comparison(first, second)
        alarms.append(bool(found.better or found.worse))
        assert len(found.tested_efficiencies) > 10
    assert np.mean(alarms) <= 0.07
