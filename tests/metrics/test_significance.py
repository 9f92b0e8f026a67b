from itertools import combinations, pairwise

import boost_histogram as bh
import by_entry
import numpy as np
import pyhf
import pytest
from scipy.optimize import brentq, minimize
from scipy.stats import norm, poisson

from heppr import CutScan, DataError
from heppr.metrics.counting import discovery, excluded_signal
from heppr.metrics.significance import FIGURES_OF_MERIT, Merit


def textbook(s, b, v=0):
    if not v:
        return np.sqrt(2 * ((s + b) * np.log(1 + s / b) - s))
    return np.sqrt(
        2 * ((s + b) * np.log((s + b) * (b + v) / (b**2 + (s + b) * v)) - b**2 / v * np.log(1 + v * s / (b * (b + v))))
    )


def fitted(s, b, v, uncertainty, observed=None):
    """√(−2 ln λ) of the background alone on data with signal, or the other way round, by a general minimiser."""
    s, b, v = np.atleast_1d(s, b, v)
    data, added = (s + b, 0) if observed is None else (b, s)

    def cost(pulls):
        expected = added + (1 + uncertainty) ** pulls[0] * (b + pulls[1:] * np.sqrt(v))
        return 2 * np.sum(expected - data + data * np.log(data / expected)) + pulls @ pulls

    return np.sqrt(max(minimize(cost, np.zeros(len(b) + 1), bounds=[(-4, 30)] * (len(b) + 1), tol=1e-13).fun, 0))


def workspace(s, b, v, uncertainty):
    modifiers = [{"name": "stat", "type": "staterror", "data": np.sqrt(v).tolist()}]
    modifiers += [{"name": "norm", "type": "normsys", "data": {"hi": 1 + uncertainty, "lo": 1 / (1 + uncertainty)}}]
    samples = [
        {"name": "s", "data": list(s), "modifiers": [{"name": "mu", "type": "normfactor", "data": None}]},
        {"name": "b", "data": list(b), "modifiers": modifiers},
    ]
    return pyhf.Model({"channels": [{"name": "all", "samples": samples}]}, poi_name="mu")


def significance_by_pyhf(*arguments):
    model = workspace(*arguments)
    start, bounds = (
        model.config.suggested_init(),
        [(-30, 30) if low < 0 else (low, 10) for low, _ in model.config.suggested_bounds()],
    )
    fixed = model.config.suggested_fixed()
    return np.sqrt(pyhf.infer.test_statistics.q0(0, model.expected_data(start), model, start, bounds, fixed))


def asimov(s, b, v=0):
    return discovery(*np.atleast_1d(*np.broadcast_arrays(s, b, v)), 0)


def test_asimov_vectors():
    assert asimov(10, 20) == pytest.approx(2.0803621047, abs=1e-10)
    s, b = np.array([3, 12, 30, 55]), np.array([1.2, 25, 400, 9500])
    assert asimov(s, b) == pytest.approx(3.4710086024, abs=1e-9)


@pytest.mark.parametrize("variance", [0, 1e5, 1e10])
def test_asimov_is_smooth_for_small_signals(variance):
    # Without a variance, a series takes over below a signal of about 100.
    assert asimov(99.9, 1e6, variance) / 99.9 == pytest.approx(asimov(100.1, 1e6, variance) / 100.1, rel=1e-7)
    assert asimov(1e-9, 1e6, variance) == pytest.approx(1e-9 / (1e6 + variance) ** 0.5)


@pytest.fixture(scope="module")
def search():
    rng = np.random.default_rng(4)
    return {
        "signal": rng.normal(1.5, 1, 500),
        "background": rng.normal(0, 1, 3000),
        "signal_weight": np.full(500, 0.1),
        "background_weight": rng.lognormal(0, 0.3, 3000),
    }


def median_significance(s, b):
    exact, share = norm.isf(poisson.sf(poisson.ppf(0.498, s + b) - 1, b)), np.interp(b, [50, 100], [1, 0])
    return share * exact + (1 - share) * textbook(s, b)


MERITS = {
    "asimov": lambda s, b, v, S, B: median_significance(s, b),
    "s_over_sqrt_b": lambda s, b, v, S, B: s / np.sqrt(b + v),
    "s_over_sqrt_s_plus_b": lambda s, b, v, S, B: s / np.sqrt(s + b + v),
    "punzi": lambda s, b, v, S, B: s / S / (1.5 + np.sqrt(b + v)),
    "significance_improvement": lambda s, b, v, S, B: s / S / np.sqrt(b / B),
    "f1": lambda s, b, v, S, B: 2 * s / (s + S + b),
    "mcc": lambda s, b, v, S, B: (s * (B - b) - b * (S - s)) / np.sqrt((s + b) * S * B * (S + B - s - b)),
}


@pytest.mark.parametrize(
    ("name", "uncertainty"), [(name, 0) for name in MERITS] + [(name, 0.1) for name in list(MERITS)[1:4]]
)
def test_best_cut_equals_a_loop_over_thresholds(search, name, uncertainty):
    signal, background, signal_weight, weight = search.values()
    found = {}
    for threshold in signal:
        kept = weight[background >= threshold]
        if len(kept) and kept.sum() ** 2 / (kept @ kept) >= 25:
            variance = (uncertainty * kept.sum()) ** 2 + kept @ kept if uncertainty else 0
            found[threshold] = MERITS[name](
                signal_weight @ (signal >= threshold), kept.sum(), variance, 50, weight.sum()
            )
    best = CutScan.from_arrays(**search).best_cut(
        name, background_uncertainty=uncertainty, simulation_uncertainty=bool(uncertainty)
    )
    assert best.figure_of_merit >= max(found.values()) * (1 - 1e-9)
    assert best.figure_of_merit == pytest.approx(found.get(best.threshold, max(found.values())), rel=0.02)
    assert best.effective_background >= 25
    assert best.merit.low < best.figure_of_merit < best.merit.high


def test_the_guard_is_reported():
    rng = np.random.default_rng(0)
    background = rng.normal(0, 1, 20_000)
    assert CutScan.from_arrays(
        signal=rng.normal(4, 1, 2000), background=background
    ).max_significance_improvement.at_guard
    assert not CutScan.from_arrays(
        signal=rng.normal(1, 0.5, 2000), background=background
    ).max_significance_improvement.at_guard
    assert not CutScan.from_arrays(signal=[1, 2], background=background[:24]).best_cut().exists


@pytest.mark.parametrize("uncertainty", [0, 0.1])
def test_categories_equal_brute_force(search, uncertainty):
    histograms = {
        role: bh.Histogram(bh.axis.Regular(20, -2, 3), storage=bh.storage.Weight()).fill(
            search[role], weight=5 * search[f"{role}_weight"]
        )
        for role in ("signal", "background")
    }
    s, b, squares = (
        histograms["signal"].values(True),
        histograms["background"].values(True),
        histograms["background"].variances(True),
    )

    def combined(inner):
        parts = [[each[low:high].sum() for each in (s, b, squares)] for low, high in pairwise([0, *inner, 22])]
        if any(not q or b**2 / q < 25 for _, b, q in parts):
            return 0
        return discovery(*np.array(parts).T, uncertainty)

    found = CutScan.from_histograms(**histograms).categories(4, background_uncertainty=uncertainty)
    best = max(combinations(range(1, 22), 3), key=combined)
    assert found.significance == pytest.approx(combined(best))
    assert found.edges == pytest.approx(histograms["signal"].axes[0].edges[np.array(best) - 1])
    sums = found.signal.weights, found.background.weights, found.background.squares
    assert found.significance == pytest.approx(fitted(*sums, uncertainty), rel=1e-5)
    assert found.known_background == pytest.approx(np.hypot.reduce(textbook(*sums[:2])))


@pytest.mark.parametrize("seed", range(8))
def test_printed_significances_are_pyhfs(seed):
    rng = np.random.default_rng(seed)
    uncertainty, weight = rng.choice([0, 0.03, 0.3]), 10 ** rng.uniform(0.7, 1.5)
    scan = CutScan.from_arrays(
        signal=rng.normal(rng.uniform(1, 3), 1, 2000),
        background=rng.normal(0, 1, 10_000),
        signal_weight=np.sqrt(weight + weight**2) * rng.uniform(0.005, 0.06),
        background_weight=weight * rng.lognormal(0, 0.5, 10_000),
    )
    found = scan.categories(seed % 4 + 2, background_uncertainty=uncertainty)
    sums = found.signal.weights, found.background.weights, found.simulation_variances
    assert found.significance == pytest.approx(significance_by_pyhf(*sums, uncertainty), rel=2e-3)
    best = scan.best_cut(background_uncertainty=uncertainty)
    expected = significance_by_pyhf([best.tp], [best.fp], [best.background_variance], uncertainty)
    assert best.figure_of_merit == pytest.approx(expected, rel=2e-3)
    assert best.known_background == pytest.approx(textbook(best.tp, best.fp))


@pytest.mark.parametrize(("b", "v"), [(0.02, 1e-5), (3, 0), (40, 64), (1e4, 1e5)])
@pytest.mark.parametrize("uncertainty", [0, 0.3])
def test_the_limit_is_where_the_likelihood_ratio_says(b, v, uncertainty):
    expected = brentq(lambda s: fitted(s, b, v, uncertainty, b) - 1.959964, 1, 10 + b / 2, rtol=1e-6)
    assert excluded_signal(np.array(b), np.array(v), uncertainty) == pytest.approx(expected, rel=1e-4)


def test_the_lowest_limit_is_pyhfs(search):
    scan = CutScan.from_arrays(**search)
    best = scan.best_cut("expected_limit", background_uncertainty=0.1)
    model = workspace([best.tp], [best.fp], [best.background_variance], 0.1)
    data = model.expected_data(
        [
            0 if name == "mu" else each
            for name, each in zip(model.config.par_names, model.config.suggested_init(), strict=True)
        ]
    )
    assert pyhf.infer.hypotest(best.figure_of_merit, data, model, return_expected=True)[1] == pytest.approx(
        0.05, rel=5e-3
    )
    assert best.merit.low < best.figure_of_merit < best.merit.high


@pytest.mark.parametrize("model", ["unit", "signed"])
@pytest.mark.parametrize("name", FIGURES_OF_MERIT)
def test_the_search_by_blocks_finds_the_best_of_all_cuts(name, model):
    rng = np.random.default_rng(5)
    scan = CutScan.from_arrays(
        signal=rng.normal(2, 1, 2000),
        background=rng.normal(0, 1, 8000),
        signal_weight=0.1 * by_entry.weights_of(model, 2000, rng),
        background_weight=by_entry.weights_of(model, 8000, rng),
    )
    settings = {"min_entries": 10} | (
        {"background_uncertainty": 0.2} if FIGURES_OF_MERIT[name].takes_uncertainty else {}
    )
    pick = np.nanmin if name == "expected_limit" else np.nanmax
    # The grid over which an uncertain background is averaged depends on which cuts are evaluated together.
    assert scan.best_cut(name, **settings).figure_of_merit == pytest.approx(
        pick(scan.figure_of_merit(name, **settings)), rel=1e-5
    )


def test_categories_give_a_useless_score_nothing():
    rng = np.random.default_rng(6)
    scan = CutScan.from_arrays(
        signal=rng.random(50_000), background=rng.random(200_000), signal_weight=0.01, background_weight=0.05
    )
    one, ten = (scan.categories(count, background_uncertainty=0.1).significance for count in (1, 10))
    assert 1 <= ten / one < 1.15


def test_settings_have_their_effect(search):
    scan = CutScan.from_arrays(**search)
    best = scan.best_cut("punzi", sigma=5, min_entries=400)
    assert best.figure_of_merit == pytest.approx(best.signal_efficiency / (2.5 + best.fp**0.5))
    assert 400 <= best.effective_background < 600
    assert best.at_guard
    assert Merit("punzi", sigma=5).symbol == "ε_s/(5/2+√B)"
    assert scan.categories(3, min_entries=400).background.effective.min() >= 400
    known = scan.categories(3, simulation_uncertainty=False)
    assert known.significance == known.known_background > scan.categories(3).significance
    assert scan.best_cut().figure_of_merit == pytest.approx(scan.best_cut(background_uncertainty=1e-9).figure_of_merit)


def test_passing_everything_is_no_maximum_of_the_significance_improvement():
    scan = CutScan.from_arrays(signal=np.arange(100) < 80, background=np.arange(1000) < 10)
    assert not scan.max_significance_improvement.exists
    assert scan.max_significance_improvement_for(10).figure_of_merit == pytest.approx(8)


def test_impossible_requests_are_refused(search):
    scan = CutScan.from_arrays(**search)
    with pytest.raises(DataError, match="200 categories"):
        scan.categories(200)
    with pytest.raises(DataError, match="Did you mean 'asimov'"):
        scan.best_cut("azimov")
    with pytest.raises(DataError, match="no place for a sigma"):
        scan.best_cut(sigma=5)
    with pytest.raises(DataError, match="min_entries is a number"):
        scan.best_cut(min_entries="many")
    with pytest.raises(DataError, match="no place for a background_uncertainty"):
        scan.best_cut("f1", background_uncertainty=0.1)
