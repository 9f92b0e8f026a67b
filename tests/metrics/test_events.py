import numpy as np
import pytest

from heppr import CutScan
from heppr.binning.counts import Counts
from heppr.metrics.events import FRACTIONS, LENGTH, combined, widening_of
from heppr.metrics.names import CUT_METRICS
from heppr.metrics.shapes import kolmogorov_test
from heppr.metrics.tails import Tails


def test_lone_entries_are_exactly_neutral():
    rng = np.random.default_rng(0)
    assert (widening_of(rng.random(100), rng.random(100), rng.permutation(100)) == 1).all()
    assert (widening_of(np.array([]), np.array([]), np.array([], np.int64)) == 1).all()


def test_correlated_jets_give_the_known_factors_in_any_order():
    rng = np.random.default_rng(1)
    scores, events = (rng.normal(size=(10_000, 1)) + rng.normal(size=(10_000, 4))).ravel(), np.arange(40_000) // 4 * -7
    order = rng.permutation(40_000)
    found = widening_of(scores[order], np.ones(40_000), events[order])
    assert found == pytest.approx(widening_of(scores, np.ones(40_000), events))
    # Sheppard's correlation of the signs, and Spearman's of the ranks, of two normals correlated by ½.
    assert found[:-2][FRACTIONS == 0.5] == pytest.approx(1 + 3 * 2 / np.pi * np.arcsin(0.5), rel=0.03)
    assert found[-2:] == pytest.approx([1 + 3 * 6 / np.pi * np.arcsin(0.25), 4], rel=0.03)


@pytest.mark.parametrize("scores", [[np.nan] * 6, [1, 1, 1, 1, 1, 1], [np.nan, 0, 1, np.inf, np.nan, 1]])
def test_odd_scores_give_finite_factors(scores):
    assert np.isfinite(widening_of(np.array(scores, float), np.ones(6), np.arange(6) // 2)).all()


def test_samples_count_by_their_variances():
    totals = [Counts(np.array(10.0), np.array(squares)) for squares in (1.0, 3.0)]
    assert combined([np.full(LENGTH, 5.0), None], totals) == pytest.approx(np.full(LENGTH, 2))
    assert combined([np.ones(LENGTH), None], totals) is None


def test_entries_listed_three_times_know_no_more_than_once():
    rng = np.random.default_rng(2)
    sample = {"signal": rng.normal(0.08, 1, 1000), "background": rng.normal(0, 1, 2000)}
    once = CutScan.from_arrays(**sample)
    tripled = {role: np.repeat(scores, 3) for role, scores in sample.items()}
    plain = CutScan.from_arrays(**tripled, signal_weight=1 / 3, background_weight=1 / 3)
    tails = {
        role: Tails(getattr(plain, role).counts, widening=widening_of(scores, None, np.arange(len(scores)) // 3))
        for role, scores in tripled.items()
    }
    thrice = CutScan(plain.bins, **tails)

    def widths(scan):
        point = scan.at(signal_efficiency=0.3)
        found = [np.ptp(scan.interval(name)) for name in ("auc", "average_precision", "auc_pr")]
        found += [np.ptp(point.interval(metric.name)) for metric in CUT_METRICS]
        found += [scan.auc_p_value, kolmogorov_test(scan.signal, scan.background).p_value, point.effective_background]
        return [
            *found,
            scan.partial_auc(0, 0.4).low,
        ]

    assert widths(thrice) == pytest.approx(widths(once), rel=0.01)
    # Each entry weighs a third, and three pass together, so the search has a third of the independent counts.
    third = CutScan(once.bins, **{role: Tails(getattr(once, role).counts.scaled(1 / 3)) for role in tails})
    assert thrice.best_cut().merit.value == pytest.approx(third.best_cut().merit.value, rel=0.01)
    assert thrice.categories(3).significance == pytest.approx(third.categories(3).significance, rel=0.01)


@pytest.mark.parametrize("passing", [0, 1, 2, 30])
@pytest.mark.parametrize(
    "name", ["background_efficiency", "inverse_background_efficiency", "significance_improvement", "purity"]
)
def test_shared_events_widen_an_interval_gradually_and_keep_its_value(name, passing):
    background = np.append(np.linspace(-1, 0.095, 700 - passing), np.linspace(0.5, 0.9, passing))
    plain, found = CutScan.from_arrays(signal=np.linspace(0, 1, 200), background=background), []
    for factor in (0.5, 1, 1.001, 1.2, 2, 4):
        shared = Tails(plain.background.counts, widening=np.full(LENGTH, factor))
        point = CutScan(plain.bins, signal=plain.signal, background=shared).at(signal_efficiency=0.9)
        found.append(list(vars(point.estimate(name)).values()))
    values, lows, highs = np.transpose(found)
    np.testing.assert_array_equal(values, values[1])
    np.testing.assert_allclose(found[2], found[1], rtol=0.005)
    assert (lows[1:] <= lows[:-1]).all()
    assert (highs[1:] >= highs[:-1]).all()
