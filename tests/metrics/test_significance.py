from itertools import combinations, pairwise

import boost_histogram as bh
import numpy as np
import pyhf
import pytest

from heppr import CutScan, DataError
from heppr.metrics.significance import asimov


def textbook(s, b, v=0):
    if not v:
        return np.sqrt(2 * ((s + b) * np.log(1 + s / b) - s))
    return np.sqrt(
        2 * ((s + b) * np.log((s + b) * (b + v) / (b**2 + (s + b) * v)) - b**2 / v * np.log(1 + v * s / (b * (b + v))))
    )


def test_asimov_vectors():
    assert asimov(10, 20) == pytest.approx(2.0803621047, abs=1e-10)
    assert asimov(10, 20, 16) == pytest.approx(1.5013760307, abs=1e-10)
    s, b = np.array([3, 12, 30, 55]), np.array([1.2, 25, 400, 9500])
    assert np.hypot.reduce(asimov(s, b)) == pytest.approx(3.4710086024, abs=1e-9)
    assert np.hypot.reduce(asimov(s, b, (b * [0.3, 0.1, 0.03, 0.005]) ** 2)) == pytest.approx(3.0984395169, abs=1e-9)


@pytest.mark.parametrize("variance", [0, 1e5, 1e10])
def test_asimov_is_smooth_for_small_signals(variance):
    assert asimov(9.9999999, 1e6, variance) == pytest.approx(asimov(10.0000001, 1e6, variance), rel=1e-7)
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


MERITS = {
    "asimov": lambda s, b, v, S, B: textbook(s, b, v),
    "s_over_sqrt_b": lambda s, b, v, S, B: s / np.sqrt(b + v),
    "s_over_sqrt_s_plus_b": lambda s, b, v, S, B: s / np.sqrt(s + b + v),
    "punzi": lambda s, b, v, S, B: s / S / (1.5 + np.sqrt(b + v)),
    "significance_improvement": lambda s, b, v, S, B: s / S / np.sqrt(b / B),
    "f1": lambda s, b, v, S, B: 2 * s / (s + S + b),
    "mcc": lambda s, b, v, S, B: (s * (B - b) - b * (S - s)) / np.sqrt((s + b) * S * B * (S + B - s - b)),
}


@pytest.mark.parametrize(
    ("name", "uncertainty"), [(name, 0) for name in MERITS] + [(name, 0.1) for name in list(MERITS)[:4]]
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
    best = CutScan.from_arrays(**search).best_cut(name, background_uncertainty=uncertainty)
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
def test_categories_equal_brute_force_and_pyhf(search, uncertainty):
    histograms = {
        role: bh.Histogram(bh.axis.Regular(20, -2, 3), storage=bh.storage.Weight()).fill(
            search[role], weight=search[f"{role}_weight"]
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
        return np.hypot.reduce(
            [textbook(s, b, (uncertainty * b) ** 2 + q if uncertainty else 0) if s else 0 for s, b, q in parts]
        )

    found = CutScan.from_histograms(**histograms).categories(4, background_uncertainty=uncertainty)
    best = max(combinations(range(1, 22), 3), key=combined)
    assert found.significance == pytest.approx(combined(best))
    assert found.edges == pytest.approx(histograms["signal"].axes[0].edges[np.array(best) - 1])

    errors = np.sqrt(found.variances) if uncertainty else 1e-3 * np.sqrt(found.background.weights)
    model = pyhf.simplemodels.uncorrelated_background(
        *(list(each) for each in (found.signal.weights, found.background.weights, errors))
    )
    data, start, bounds = (
        model.expected_data(model.config.suggested_init()),
        model.config.suggested_init(),
        model.config.suggested_bounds(),
    )
    fixed = [False] + [not uncertainty] * 4
    assert np.sqrt(pyhf.infer.test_statistics.q0(0, data, model, start, bounds, fixed)) == pytest.approx(
        found.significance, rel=1e-4
    )


def test_impossible_requests_are_refused(search):
    scan = CutScan.from_arrays(**search)
    with pytest.raises(DataError, match="200 categories"):
        scan.categories(200)
    with pytest.raises(DataError, match="Did you mean 'asimov'"):
        scan.best_cut("azimov")
    with pytest.raises(DataError, match="no place for a background_uncertainty"):
        scan.best_cut("f1", background_uncertainty=0.1)
