from functools import partial

import numpy as np
import pytest
from coverage_toys import observed as observed_toys
from coverage_toys import shares
from numpy.testing import assert_allclose
from scipy import stats

from heppr.errors import DataError
from heppr.metrics.agreement import Prediction, agreement
from heppr.metrics.likelihood.model import VariedYields
from heppr.studies.observed.tables import factor_text


def exact(yields, *variations):
    return Prediction(np.array(yields, float), np.zeros(len(yields)), variations)


@pytest.mark.parametrize(
    ("events", "weight", "size"), [(40, 0, 0), (1e4, 0, 0.1), (4, 0.3, 0), (25, 0.3, 0.1), (300, 3, 0), (1e4, 1, 0.1)]
)
def test_data_drawn_from_the_truth_give_a_flat_p_value(events, weight, size):
    """The simulation is drawn too, with a tenth of its weights negative."""
    rng, place = np.random.default_rng(3), np.linspace(0, 1, 30)
    truth = events * np.exp(-6 * place) / np.exp(-6 * place).sum()
    shifts = size * np.array([np.ones(30), place - 0.3])
    p_values = []
    for _ in range(1000):
        yields, squares = truth, np.zeros(30)
        if weight:
            positive, negative = rng.poisson(truth / weight / 0.8 * [[0.9], [0.1]])
            yields, squares = weight * (positive - negative), weight**2 * (positive + negative)
        prediction = Prediction(yields, squares, tuple(VariedYields(up=yields * (1 + each)) for each in shifts))
        observed = rng.poisson(truth * (1 + rng.normal(size=2) @ shifts))
        p_values.append(agreement(observed=observed, prediction=prediction).p_value)
    p_values = np.array(p_values)[np.isfinite(p_values)]
    assert len(p_values) > 990
    assert stats.kstest(p_values, "uniform").statistic < 0.06
    assert 0.03 < np.mean(p_values < 0.05) < 0.075


def test_an_exact_prediction_gives_pearsons_test():
    observed, yields = np.array([90, 61, 20]), [100, 50, 21]
    result = agreement(observed=observed, prediction=exact(yields))
    reference = stats.chisquare(observed, yields, ddof=-1)
    assert (result.chi2, result.ndf, result.p_value) == pytest.approx((reference.statistic, 3, reference.pvalue))


def test_simulation_of_equal_weights_gives_the_binomial_test_of_two_counts():
    observed, entries = np.array([90, 61, 20]), np.array([400, 200, 95])
    result = agreement(observed=observed, prediction=Prediction(entries / 4, entries / 16))
    pairs = np.array([observed, entries])
    assert result.chi2 == pytest.approx(stats.chisquare(pairs, np.outer([0.2, 0.8], pairs.sum(axis=0))).statistic.sum())


def test_a_variation_excuses_only_its_own_shape():
    prediction = exact([1e6] * 4, VariedYields(up=np.full(4, 1.1e6)))
    assert agreement(observed=np.full(4, 1.2e6), prediction=prediction).chi2 == pytest.approx(4, rel=1e-3)
    assert agreement(observed=np.array([1.01e6, 0.99e6] * 2), prediction=prediction).chi2 == pytest.approx(400)


def test_blind_bins_are_not_read():
    blind, prediction = (
        np.array([False, True, False, True]),
        exact([100, 50, 25, 9], VariedYields(down=np.full(4, 20.0))),
    )
    result = agreement(observed=np.array([110, np.nan, 20, 1e9]), prediction=prediction, blind=blind)
    assert result == agreement(
        observed=np.array([110, 20]), prediction=exact([100, 25], VariedYields(down=np.full(2, 20.0)))
    )


def test_data_in_bins_without_prediction_still_count():
    result = agreement(observed=np.array([50, 10, 0, 30]), prediction=exact([50, 10, -1, 0]))
    assert (result.ndf, result.chi2) == (2, pytest.approx(31**2 / 9))


def test_a_single_small_count_gets_its_poisson_probability():
    result = agreement(observed=np.array([0, 1]), prediction=exact([0.006, 0.004]))
    assert result.p_value == pytest.approx(2 * stats.poisson.sf(1, 0.01) + stats.poisson.pmf(1, 0.01))
    assert stats.chi2.sf(result.chi2, result.ndf) == pytest.approx(result.p_value)


@pytest.mark.parametrize(("yields", "blind"), [([0, 0], None), ([5, 5], np.ones(2, bool))])
def test_there_is_no_test_without_a_visible_prediction(yields, blind):
    result = agreement(observed=np.ones(2), prediction=exact(yields), blind=blind)
    assert result.ndf == 0
    assert np.isnan([result.chi2, result.p_value]).all()


def test_bands():
    yields = np.array([100.0, 50])
    variations = (
        VariedYields(up=yields + np.array([4, -12])),
        VariedYields(yields + np.array([12, 0]), yields + np.array([6, 0])),
    )
    prediction = Prediction(yields, np.array([9.0, 25]), variations)
    assert_allclose([prediction.statistical.low, prediction.statistical.high], [[97, 45], [103, 55]])
    assert_allclose([prediction.total.low, prediction.total.high], [[95, 37], [113, 63]])


@pytest.mark.parametrize(("observed", "message"), [([1, 2, 3], "2 bins"), ([1, -2], "not negative")])
def test_mistaken_counts_are_refused(observed, message):
    with pytest.raises(DataError, match=message):
        agreement(observed=np.array(observed), prediction=exact([5, 5]))


def test_an_excess_without_prediction_gets_the_binomial_test_of_two_counts():
    yields = np.array([1e4, 1e4, 0])
    result = agreement(observed=np.array([1e4, 1e4, 12]), prediction=Prediction(yields, yields / 2))
    assert (result.excess.first, result.excess.last, result.excess.observed, result.excess.expected) == (2, 2, 12, 0)
    # One place is searched, with a tenth of the false alarms.
    assert result.p_value == pytest.approx(10 * stats.binomtest(12, 12, 1 / 3, alternative="greater").pvalue)


def test_an_excess_that_is_spread_over_empty_bins_is_found_whole():
    yields, observed = np.repeat([1e5, 0], [4, 20]), np.repeat([1e5, 0, 2, 0], [4, 4, 12, 4])
    excess = agreement(observed=observed, prediction=Prediction(yields, yields)).excess
    assert (excess.first, excess.last, excess.observed) == (8, 19, 24)


def test_a_heavy_sample_without_entries_there_can_explain_an_excess():
    observed, prediction = np.array([1e4, 30]), Prediction(np.array([1e4, 0]), np.array([1e3, 0]))
    assert agreement(observed=observed, prediction=prediction).excess
    assert not agreement(observed=observed, prediction=prediction, unseen=50).excess


def test_a_free_prediction_gives_pearsons_test_of_the_shape():
    observed, prediction = np.array([190, 91, 49]), exact([100, 50, 21])
    result = agreement(observed=observed, prediction=prediction, free={"all": prediction})
    reference = stats.chisquare(observed, prediction.yields * 330 / 171)
    assert (result.chi2, result.ndf, result.p_value) == pytest.approx((reference.statistic, 2, reference.pvalue))
    assert result.free_factors == pytest.approx({"all": 330 / 171})


def test_a_free_part_is_never_negative_and_one_bin_has_no_shape():
    result = agreement(observed=np.array([50]), prediction=exact([120]), free={"top": exact([20])})
    assert (result.chi2, result.ndf, result.free_factors) == (pytest.approx(25), 1, {"top": 0})
    result = agreement(observed=np.array([150]), prediction=exact([120]), free={"top": exact([20])})
    assert (result.ndf, result.free_factors) == (0, pytest.approx({"top": 2.5}))
    assert np.isnan(result.p_value)
    assert agreement(observed=np.zeros(2), prediction=exact([9, 9]), free={"top": exact([9, 9])}).ndf == 0


def test_events_that_are_listed_four_times_are_tested_as_once():
    observed, yields = np.array([90, 61, 20, 0, 9]), np.array([100, 50, 21, 0, 0.0])
    once = agreement(observed=observed, prediction=Prediction(yields, yields / 5))
    four = agreement(
        observed=4 * observed, prediction=Prediction(4 * yields, 4 * yields / 5), widening=np.full(15, 4.0)
    )
    assert (four.chi2, four.p_value) == pytest.approx((once.chi2, once.p_value))


@pytest.mark.parametrize("case", observed_toys.TRUTHS)
def test_false_alarms(case):
    found = shares(partial(observed_toys.histograms, case, distributions=1), 600)
    assert 0.02 < found["One distribution"][0] < 0.08
    assert found["An excess in one distribution"][0] < 0.01


def test_free_factors_have_the_errors_of_least_squares():
    parts = {"large": np.array([9000.0, 3000, 1000]), "small": np.array([30.0, 20, 10])}
    free, total = {name: exact(part) for name, part in parts.items()}, sum(parts.values())
    result = agreement(observed=total, prediction=exact(total), free=free)
    design = np.column_stack(list(parts.values()))
    expected = np.sqrt(np.diag(np.linalg.inv(design.T @ (design / total[:, None]))))
    assert list(result.free_factor_errors.values()) == pytest.approx(expected)
    assert factor_text(result, "small") == "× (1 ± 4)"


def test_one_bin_constrains_neither_of_two_free_factors():
    result = agreement(observed=np.array([150]), prediction=exact([120]), free={"a": exact([20]), "b": exact([100])})
    assert result.free_factor_errors == {"a": np.inf, "b": np.inf}
    assert factor_text(result, "a").endswith("(not constrained)")
