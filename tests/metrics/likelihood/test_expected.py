from dataclasses import replace

import numpy as np
import pyhf
import pytest
from numpy.testing import assert_allclose
from random_models import channel, pyhf_cls, pyhf_statistic, random_model, template
from scipy.stats import norm

from heppr.metrics.counting import discovery, excluded_signal
from heppr.metrics.likelihood import minimise
from heppr.metrics.likelihood.expected import expected
from heppr.metrics.likelihood.model import LogNormal, Model
from heppr.metrics.likelihood.prepare import prepare
from heppr.studies.fit.workspace import workspace

CASES = {
    "plain": {},
    "control region": {"bins": (4, 1), "free": 1},
    "two free": {"bins": (3, 4, 1), "free": 2},
    "low counts": {"events": 2.0},
    "large variations": {"size": 0.4, "events": 50.0},
    "small signal": {"signal": 0.02},
    "large signal": {"signal": 30.0, "bins": (4, 1), "free": 1},
}


@pytest.fixture(autouse=True)
def _precise_pyhf():
    """With its default tolerance, pyhf stops early where the test statistic is small."""
    pyhf.set_backend("numpy", pyhf.optimize.scipy_optimizer(tolerance=1e-10))
    yield
    pyhf.set_backend("numpy", "scipy")


def fitted(*channels, **options):
    return expected(prepare(Model(channels, **options)))


def asymptotic(*channels, **options):
    return fitted(*channels, **options).asymptotic


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("case", CASES)
def test_significance_and_limits_are_those_of_pyhf(case, seed):
    model = prepare(random_model(np.random.default_rng([seed, len(case)]), **CASES[case]))
    result = expected(model)
    reference = pyhf.Workspace(workspace(model, result)).model()
    assert not result.failures
    result = result.asymptotic
    # Far from nominal there can be several minima, and pyhf finds the one nearest to its start.
    sides = [[(name, side)] for name in model.variations for side in (-2, 2) if result.significance > 5]
    lowest = min(pyhf_statistic(reference, 1, 0, start=each) for each in [[], *sides])
    assert result.significance == pytest.approx(np.sqrt(lowest), rel=2e-3)
    for band in range(-2 + seed, 3, 2):
        assert pyhf_cls(reference, result.limit[band + 2], band) == pytest.approx(0.05, rel=5e-3)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_each_impact_is_that_of_a_pyhf_fit_with_the_parameter_held():
    model = random_model(np.random.default_rng(5), bins=(3, 1), variations=2, free=1, events=5e3, size=0.03, signal=5.0)
    model = prepare(replace(model, background_uncertainty=0.1, simulation_uncertainty=True))
    result = expected(model)
    assert result.method == "asymptotic"
    reference = pyhf.Workspace(workspace(model, result)).model()
    parameters = {
        "background uncertainty": ["background_uncertainty"],
        "free b0": ["norm_b0"],
        "simulation statistics": ["staterror_region0", "staterror_region1"],
    }
    assert {each.name for each in result.impacts} == {"v0", "v1", "luminosity", "theory", *parameters}
    for each in result.impacts:
        held = parameters.get(each.name, [each.name])
        assert each.significance_without**2 == pytest.approx(pyhf_statistic(reference, 1, 0, held), rel=1e-3)
        assert pyhf_cls(reference, each.limit_without, 0, held) == pytest.approx(0.05, rel=2e-3)
        assert each.limit_cost == pytest.approx(result.limit[2] / each.limit_without - 1)
        assert each.significance_cost == pytest.approx(1 - result.significance / each.significance_without)
    costs = [each.limit_cost for each in result.impacts]
    assert costs == sorted(costs, reverse=True)


@pytest.mark.parametrize(
    ("errors", "options", "significance"),
    [
        ([0, 0, 0, 0], {}, 3.4710086),
        ([0.3, 0.1, 0.03, 0.005], {"simulation_uncertainty": False}, 3.4710086),
        ([0.3, 0.1, 0.03, 0.005], {}, 3.119),
        ([0, 0, 0, 0], {"background_uncertainty": 0.1}, 3.325),
    ],
)
def test_known_significances(errors, options, significance):
    background = np.array([1.2, 25, 400, 9500])
    region = channel(template("H", [3, 12, 30, 55]), template("top", background, (background * errors) ** 2))
    assert asymptotic(region, **options).significance == pytest.approx(significance, abs=2e-3)


@pytest.mark.parametrize("signal", [1e-3, 1.0, 1e3])
def test_many_events_give_the_gaussian_results(signal):
    result = fitted(channel(template("H", [signal]), template("top", [1e8], [2e8]), unseen=np.array([1e8])))
    sigma, bands = 2e4 / signal, np.arange(-2, 3)
    assert result.significance == pytest.approx(1 / sigma, rel=1e-3)
    assert_allclose(result.limit, sigma * (norm.isf(0.05 * norm.cdf(bands)) + bands), rtol=1e-3)


def test_a_variation_with_equal_sides_costs_what_a_mirrored_one_does():
    def significance(down):
        return fitted(channel(template("H", [400]), template("top", [1000], v=([1100], down)))).significance

    assert significance([1100]) == pytest.approx(significance(None), rel=1e-4)


def test_the_lower_of_two_minima_is_found():
    """The way up from zero is at first the steeper, but only the way down has the shape of the signal."""

    def result(up, down):
        top = template("top", [1000, 1000], both=(up, down), other=([1000, 900], None))
        return fitted(channel(template("H", [600, 0]), top)).significance

    assert result([1300, 1100], [1250, 1000]) == pytest.approx(result([1250, 1000], None), rel=1e-4)


def test_the_limit_is_that_of_the_lower_of_two_minima():
    def limit(up, down):
        top = template("top", [1000, 1000], both=(up, down), other=([1000, 900], None))
        return fitted(channel(template("H", [600, 0]), top)).limit[2:]

    assert limit([700, 800], [750, 1000]) == pytest.approx(limit([750, 1000], None), rel=1e-3)


def test_observed_counts_change_nothing():
    region = channel(template("H", [5, 8]), template("top", [50, 9], [4, 1]))
    assert fitted(replace(region, observed=np.array([90.0, 0.0]))) == fitted(region)


def test_a_variation_without_effect_costs_nothing():
    result = fitted(channel(template("H", [5]), template("top", [50], flat=([50], [50]))))
    assert [(each.name, each.limit_cost, each.limit_without) for each in result.impacts] == [
        ("flat", 0, result.limit[2])
    ]


def test_two_free_backgrounds_of_one_shape_act_as_one():
    signal, whole, half = template("H", [1, 9]), template("a", [200, 20]), template("a", [100, 10])
    one = fitted(channel(signal, whole), free=("a",))
    two = fitted(channel(signal, half, replace(half, name="b")), free=("a", "b"))
    assert_allclose([two.significance, *two.limit], [one.significance, *one.limit], rtol=0.04)
    assert two.asymptotic.significance == pytest.approx(one.asymptotic.significance, rel=1e-4)
    assert_allclose(two.asymptotic.limit, one.asymptotic.limit, rtol=1e-4)


@pytest.mark.parametrize(
    ("templates", "free", "reason"),
    [
        ((template("H", [5]), template("top", [50])), ("top",), "cannot be told from"),
        ((template("H", [1, 2]), template("top", [10, 20]), template("W", [9, 1])), ("top",), "cannot be told from"),
        ((template("H", [0, -1]), template("top", [5, 5])), (), "H has no positive yield"),
        ((template("H", [5]), template("top", [0])), (), "No region has a positive background"),
    ],
)
def test_a_degenerate_model_gives_the_reason_and_no_number(templates, free, reason):
    result = fitted(channel(*templates), free=free)
    assert np.isnan([result.significance, *result.limit]).all()
    assert not result.impacts
    assert reason in result.failures[0]


def test_there_is_no_limit_where_a_variation_can_remove_the_signal():
    """The signal is gone at a pull of −2.5, so the deviance stays under 6.25. The +1σ band needs 7.4."""
    result = fitted(channel(template("H", [20], v=([28], None)), template("top", [100])))
    assert np.isfinite(result.limit).tolist() == [True, True, True, False, False]
    assert "There is no limit (+1σ, +2σ)" in result.failures[0]


def test_a_fit_that_does_not_converge_gives_no_number(monkeypatch):
    monkeypatch.setattr(minimise, "_STEPS", 1)
    result = expected(prepare(random_model(np.random.default_rng(0))))
    assert np.isnan([result.significance, *result.limit]).all()
    assert all("did not converge" in each for each in result.failures)
    assert len(result.failures) == 2


def test_a_large_model_has_the_results_of_linear_algebra():
    rng = np.random.default_rng(1)
    background, signal = rng.uniform(1e6, 1e7, 200), rng.uniform(0, 1000, 200)
    shifts = background * rng.normal(0, 2e-4, (100, 200))
    regions = []
    for index, part in enumerate(np.split(np.arange(200), 4)):
        varied = {f"v{number}": ((background + each)[part], None) for number, each in enumerate(shifts)}
        top = template("top", background[part], background[part], **varied)
        regions.append(channel(template("H", signal[part]), top, name=f"region{index}"))
    result = fitted(*regions, normalisations=(LogNormal("xs", 1e-3, ("top",)),))

    def significance(rows):
        return np.sqrt(signal @ np.linalg.solve(np.diag(2 * background) + rows.T @ rows, signal))

    every = np.vstack([shifts, 1e-3 * background])
    assert result.significance == pytest.approx(significance(every), rel=1e-3)
    assert result.limit[2] == pytest.approx(1.96 / significance(every), rel=1e-3)
    without = {each.name: each.significance_without for each in result.impacts}
    assert without["v99"] == pytest.approx(significance(np.delete(every, 99, axis=0)), rel=1e-3)
    assert without["xs"] == pytest.approx(significance(shifts), rel=1e-3)


@pytest.mark.parametrize("uncertainty", [0, 0.1, 1])
@pytest.mark.parametrize("seed", range(4))
def test_the_fit_gives_the_closed_forms_of_cuts_and_categories(seed, uncertainty):
    rng = np.random.default_rng(seed)
    background = 10 ** rng.uniform(-1, 4, 4)
    signal, variance = np.sqrt(background) * rng.uniform(0, 5, 4), background**2 / rng.uniform(25, 1000, 4)

    def result(bins):
        region = channel(template("H", signal[bins]), template("top", background[bins], variance[bins]))
        return asymptotic(region, background_uncertainty=uncertainty)

    assert result(slice(4)).significance == pytest.approx(
        discovery(signal, background, variance, uncertainty), rel=1e-5
    )
    excluded = excluded_signal(background[:1], variance[:1], uncertainty)
    assert_allclose(result(slice(1)).limit[2] * signal[0], excluded, rtol=1e-4)
