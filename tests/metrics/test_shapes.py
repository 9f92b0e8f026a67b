import by_entry
import numpy as np
import pytest
from scipy import integrate, spatial, stats

from heppr import CutScan
from heppr.binning.counts import Counts
from heppr.metrics.shapes import jensen_shannon, kolmogorov_test, separation


def counts(first, second, first_weight=None, second_weight=None):
    scan = CutScan.from_arrays(
        signal=first, background=second, signal_weight=first_weight, background_weight=second_weight
    )
    return scan.signal.counts, scan.background.counts


def test_ks_equals_scipy_and_repeats():
    rng = np.random.default_rng(0)
    first, second = rng.normal(0.05, 1, 3000), rng.normal(0, 1, 3000)
    found, expected = kolmogorov_test(*counts(first, second)), stats.ks_2samp(first, second)
    assert found.ks_distance == pytest.approx(expected.statistic)
    assert found.p_value == pytest.approx(expected.pvalue, abs=0.08)
    assert found == kolmogorov_test(*counts(first, second))


@pytest.mark.parametrize("model", ["log-normal", "signed", "rising"])
def test_ks_raises_false_alarms_at_the_stated_rate(model):
    rng, p_values = np.random.default_rng(1), []
    for _ in range(250):
        scores = rng.normal(0, 1, (2, 2000))
        weights = np.exp(scores) if model == "rising" else by_entry.weights_of(model, (2, 2000), rng)
        p_values.append(kolmogorov_test(*counts(*scores, *weights)).p_value)
    assert np.mean(np.array(p_values) < 0.1) == pytest.approx(0.1, abs=0.05)


def test_separation_converges_to_its_integral():
    rng, (p, q) = np.random.default_rng(2), (stats.norm(1.5).pdf, stats.norm().pdf)
    expected = integrate.quad(lambda x: (p(x) - q(x)) ** 2 / (p(x) + q(x)) / 2, -8, 10)[0]
    assert separation(*counts(rng.normal(1.5, 1, 200_000), rng.normal(0, 1, 200_000))).value == pytest.approx(
        expected, abs=0.004
    )
    assert separation(*counts([1, 1], [0, 0])).value == 1


def test_jensen_shannon_equals_scipy_squared_and_its_floor_is_the_noise():
    rng, shape = np.random.default_rng(3), np.linspace(1, 3, 40)
    pairs = [[rng.poisson(size * shape) * 1.0 for size in (50, 500)] for _ in range(200)]
    found = [jensen_shannon(*(Counts(each, each) for each in pair)) for pair in pairs]
    assert found[0].value == pytest.approx(spatial.distance.jensenshannon(*pairs[0], base=2) ** 2)
    assert np.mean([each.value for each in found]) == pytest.approx(np.mean([each.floor for each in found]), rel=0.06)


def test_sparse_spectra_get_their_true_floor_and_an_honest_p_value():
    rng, shape = np.random.default_rng(4), np.exp(-np.linspace(0, 5, 40))
    pairs = [[rng.multinomial(size, shape / shape.sum()) * 1.0 for size in (25, 20_000)] for _ in range(150)]
    found = [jensen_shannon(*(Counts(each, each) for each in pair)) for pair in pairs]
    assert np.mean([each.value for each in found]) == pytest.approx(np.mean([each.floor for each in found]), rel=0.06)
    assert np.mean([each.p_value < 0.1 for each in found]) == pytest.approx(0.1, abs=0.06)
    reversed_, spectrum = pairs[0][0][::-1], pairs[0][1]
    assert jensen_shannon(Counts(reversed_, reversed_), Counts(spectrum, spectrum)).p_value < 1e-6


def test_negative_bins_join_their_neighbours():
    first, second = np.array([5.0, -1, 4, 3, -1]), np.array([1.0, 1, 1, 1, 1])
    found = jensen_shannon(Counts(first, first**2), Counts(second, second))
    assert found.value == pytest.approx(spatial.distance.jensenshannon([5, 3, 2], [1, 2, 2], base=2) ** 2)
