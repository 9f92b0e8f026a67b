"""Results for few events, against Poisson sums and against plain toys that share no code with them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from random_models import channel, template
from scipy.optimize import brentq
from scipy.stats import norm, poisson

from heppr import CutScan
from heppr.metrics.few_events import median_excluded, median_significance
from heppr.metrics.likelihood.expected import expected
from heppr.metrics.likelihood.model import LogNormal, Model
from heppr.metrics.likelihood.prepare import prepare
from heppr.metrics.significance import Merit

BACKGROUNDS = [0.01, 0.1, 0.5, 1, 3, 10, 30]


def fitted(signal, background, relative=0.0, **options):
    squares = (relative * np.array(background)) ** 2
    return expected(prepare(Model((channel(template("H", signal), template("top", background, squares)),), **options)))


def summed(background, signal, uncertainty=0.0, relative=0.0):
    """The five limits in events and the significance of one bin, with the background averaged over a fine grid."""
    pulls = norm.ppf((np.arange(200) + 0.5) / 200)
    common = (1 + uncertainty) ** pulls if uncertainty else np.ones(1)
    means = background * np.outer(common, 1 + relative * pulls[5::10] if relative else 1).ravel()

    def below(count, added):
        return poisson.cdf(count, means + added).mean()

    def quantile(share, added):
        return next(count for count in range(1000) if below(count, added) >= share)

    counts = [quantile(share, 0) for share in norm.cdf(np.arange(-2, 3))]
    limits = [brentq(lambda s, n=n: below(n, s) / below(n, 0) - 0.05, 1, 300) for n in counts]
    return limits, norm.ppf(below(quantile(0.5, signal) - 1, 0))


def limit_from_plain_toys(signal, background, uncertainty, relative, rng, toys=20_000):
    """The median CLs limit with the LHC's statistic q̃, which profiles the common factor over a grid."""
    grid = np.linspace(-3, 3, 13) if uncertainty else np.zeros(1)

    def counts(strength):
        drawn = (1 + uncertainty) ** rng.normal(size=(toys, 1)) * rng.normal(1, relative, (toys, len(signal)))
        return rng.poisson(strength * signal + background * np.maximum(drawn, 0))

    def profiled(data, strength):
        means = strength * signal + background * (1 + uncertainty) ** grid[:, None]
        return (data @ np.log(means).T - means.sum(axis=1) - grid**2 / 2).max(axis=1)

    def statistic(data, strength):
        fits = [profiled(data, share * strength) for share in np.linspace(0, 1, 5)]
        return np.max(fits, axis=0) - fits[-1]

    without = counts(0)

    def log_cls(strength):
        outcomes = statistic(without, strength)
        median = np.quantile(outcomes, 0.5, method="lower") - 1e-9
        return np.log(np.mean(statistic(counts(strength), strength) >= median) / np.mean(outcomes >= median))

    near = fitted(signal, background, relative, background_uncertainty=uncertainty).limit[2]
    strengths = near * np.array([0.85, 0.95, 1.05, 1.15])
    return np.polyval(np.polyfit([log_cls(strength) for strength in strengths], strengths, 1), np.log(0.05))


@pytest.mark.parametrize(("uncertainty", "relative"), [(0, 0), (0, 0.003), (0.3, 0.1)])
@pytest.mark.parametrize("background", BACKGROUNDS)
def test_one_bin_has_the_results_of_a_poisson_sum(background, uncertainty, relative):
    signal = 2 + np.sqrt(background)
    limits, significance = summed(background, signal, uncertainty, relative)
    result = fitted([signal], [background], relative, background_uncertainty=uncertainty)
    assert result.method == "toys"
    assert signal * result.limit[2] == pytest.approx(limits[2], rel=0.015)
    # A band's quantile can fall between two counts.
    assert_allclose(signal * np.array(result.limit), limits, rtol=0.07)
    assert result.significance == pytest.approx(significance, rel=0.015, abs=0.02)
    sums = np.array([background]), np.array([relative * background]) ** 2, uncertainty
    assert median_excluded(*sums)[0] == pytest.approx(limits[2], rel=0.01)
    assert median_significance(np.array([signal]), *sums)[0] == pytest.approx(significance, rel=0.015, abs=0.02)


@pytest.mark.parametrize(("uncertainty", "relative"), [(0, 0), (0.2, 0.1)])
@pytest.mark.parametrize("total", BACKGROUNDS)
def test_several_bins_have_the_limit_of_plain_toys(total, uncertainty, relative):
    signal, background = np.array([0.8, 1, 1.2]), total * np.array([0.8, 0.17, 0.03])
    result = fitted(signal, background, relative, background_uncertainty=uncertainty)
    reference = limit_from_plain_toys(signal, background, uncertainty, relative, np.random.default_rng(1))
    assert result.limit[2] == pytest.approx(reference, rel=0.05)
    assert min(result.limit) * signal.sum() > 2.99


def test_nothing_jumps_where_toys_give_way_to_the_asymptotic_formulae():
    results = [fitted([20], [background], 0.05) for background in np.arange(40, 111, 2.5)]
    assert [results[0].method, results[-1].method] == ["toys", "asymptotic"]
    ratios = [
        (own.limit[2] / own.asymptotic.limit[2], own.significance / own.asymptotic.significance) for own in results
    ]
    assert np.abs(np.diff(ratios, axis=0)).max() < 0.05
    assert_allclose(ratios[-6:], 1, atol=0.005)


def test_a_normalisation_that_a_full_bin_measures_costs_a_sparse_one_nothing():
    known, measured = (fitted([0, 8], [1e5, 1], background_uncertainty=size) for size in (0, 0.5))
    assert_allclose([measured.significance, measured.limit[2]], [known.significance, known.limit[2]], rtol=0.01)


def test_no_impact_promises_a_limit_below_three_events():
    result = fitted([5], [0.2], 0.2, background_uncertainty=1, normalisations=(LogNormal("lumi", 0.1, ("H",)),))
    assert all(2.99 < 5 * impact.limit_without <= 5 * result.limit[2] for impact in result.impacts)


@pytest.fixture(scope="module")
def long_tail():
    """The simulation reaches down to a thousandth of an event."""
    rng = np.random.default_rng(2)
    scores = rng.exponential(2.5, 50_000)
    weights = np.exp(-0.6 * scores)
    return CutScan.from_arrays(
        signal=rng.normal(8, 1.5, 3000),
        background=scores,
        signal_weight=4 / 3000,
        background_weight=300 * weights / weights.sum(),
    )


def test_the_best_cut_is_the_best_by_poisson_sums(long_tail):
    limit, discovery = (long_tail.best_cut(name, simulation_uncertainty=False) for name in ("expected_limit", "asimov"))
    assert limit.figure_of_merit == pytest.approx(summed(limit.fp, 1)[0][2] / limit.tp, rel=1e-3)
    assert discovery.figure_of_merit == pytest.approx(summed(discovery.fp, discovery.tp)[1], rel=1e-3)
    for point in long_tail.at(threshold=np.linspace(4, 9, 11)):
        limits, significance = summed(point.fp, point.tp)
        assert limits[2] / point.tp > 0.999 * limit.figure_of_merit
        assert significance < 1.001 * discovery.figure_of_merit


@pytest.mark.parametrize("background", [0.001, 0.1, 3])
def test_more_signal_never_gives_less_significance(background):
    signals = np.geomspace(0.01, 60, 3000)
    found = median_significance(signals, np.array(background), np.zeros(1))
    assert (np.diff(found) > -1e-12).all()
    assert found[0] > 0


def gaussians(signal, rng, entries=20_000):
    scores = {"signal": rng.normal(2, 1, 5000), "background": rng.normal(0, 1, entries)}
    return CutScan.from_arrays(**scores, signal_weight=signal / 5000, background_weight=30 / entries)


def test_a_signal_that_the_median_experiment_misses_is_cut_where_the_formula_is_best():
    scan = gaussians(0.5, np.random.default_rng(0))
    best, smooth = scan.best_cut(), scan.best_cut_for(Merit(asymptotic=True))
    assert smooth.figure_of_merit > 0.3
    assert best.threshold == smooth.threshold


@pytest.mark.parametrize("seed", range(4))
def test_the_best_cut_keeps_clear_of_a_step(seed):
    scan = gaussians(3, np.random.default_rng(seed))
    limit, discovery = scan.best_cut("expected_limit"), scan.best_cut()
    assert poisson.median(limit.fp + 0.02) == poisson.median(limit.fp)
    assert poisson.median(discovery.tp + discovery.fp - 0.05) == poisson.median(discovery.tp + discovery.fp)
    assert limit.figure_of_merit == pytest.approx(summed(limit.fp, 1)[0][2] / limit.tp, rel=0.005)
    on_the_edge = scan.best_cut("expected_limit", simulation_uncertainty=False)
    assert limit.figure_of_merit < 1.03 * on_the_edge.figure_of_merit


def test_the_categories_have_the_significance_of_their_fit(long_tail):
    found = long_tail.categories(3, simulation_uncertainty=False)
    result = fitted(found.signal.weights, found.background.weights)
    assert found.significance == pytest.approx(result.significance)
    assert result.method == "toys"


def test_the_errors_are_the_scatter_between_simulations():
    rng, signal, background = np.random.default_rng(3), 100.0, 1000.0
    results = []
    for s, b in zip(rng.poisson(400, 150), rng.poisson(200, 150), strict=True):
        own = template("H", [s * signal / 400], [s * (signal / 400) ** 2])
        top = template("top", [b * background / 200], [b * (background / 200) ** 2])
        results.append(expected(prepare(Model((channel(own, top),))), impacts=False))
    values = np.array([(result.significance, result.limit[2]) for result in results])
    errors = np.array([(result.significance_error, result.limit_error) for result in results])
    assert_allclose(errors.mean(axis=0), values.std(axis=0), rtol=0.15)
