"""The promised accuracy, for scores of every awkward shape and in any order."""

import by_entry
import jobs
import numpy as np
import pytest
from scipy.special import expit

from heppr.workflow import layouts


def replaced(x, rng, *values):
    x = x.copy()
    for value in values:
        x[rng.random(len(x)) < 0.05] = value
    return x


SHAPES = {
    "sigmoid": lambda x, rng: expit(x).astype(np.float32),
    "saturated float32": lambda x, rng: expit(9 * x).astype(np.float32),
    "saturated float64": lambda x, rng: expit(14 * x),
    "tanh": lambda x, rng: np.tanh(3 * x).astype(np.float32),
    "long tail": lambda x, rng: np.exp(8 * x),
    "narrow": lambda x, rng: 1000 + 1e-7 * x,
    "sentinels": lambda x, rng: replaced(expit(x), rng, -999, -1),
    "few values": lambda x, rng: np.round(x / 10, 1),
    "integers": lambda x, rng: (300 * x).astype(np.int32),
    "constant": lambda x, rng: np.full(len(x), 0.3),
    "not finite": lambda x, rng: replaced(x, rng, np.nan, np.inf, -np.inf),
}
POINTS = [{"signal_efficiency": each} for each in (0.1, 0.5, 0.9)] + [
    {"background_efficiency": each} for each in (1e-3, 0.1)
]


def check(results, scores, weights, sign=1, points=POINTS):
    found = results["discriminants"]["d"]
    signal, background = (sign * each.astype(np.float64) for each in scores)
    thresholds, true, false = by_entry.curve(signal, background, *weights)
    assert found["auc"]["value"] == pytest.approx(
        by_entry.auc(true, false), abs=min(1e-5, found["auc"]["binning_error"] + 1e-11)
    )
    assert found["average_precision"]["value"] == pytest.approx(by_entry.average_precision(true, false), abs=1e-4)
    real = ~np.isnan(thresholds)
    for asked, point in zip(points, found["working_points"], strict=True):
        if "signal_efficiency" in asked:
            exact = np.flatnonzero(real & (true >= asked["signal_efficiency"] * true[-1] * (1 - 1e-11)))[:1]
        elif "background_efficiency" in asked:
            exact = np.flatnonzero(real & (false <= asked["background_efficiency"] * false[-1] * (1 + 1e-11)))[-1:]
        else:
            assert point["threshold"] == asked["threshold"]
            exact = None
        if point["threshold"] is None:
            assert not len(exact) or thresholds[exact[0]] == -np.inf
            continue
        cells = point["confusion_matrix"]
        assert cells["tp"] == pytest.approx(weights[0] @ (signal >= sign * point["threshold"]), rel=1e-9, abs=1e-9)
        assert cells["fp"] == pytest.approx(weights[1] @ (background >= sign * point["threshold"]), rel=1e-9, abs=1e-9)
        if exact is not None:
            assert cells["tp"] == pytest.approx(true[exact[0]], abs=1e-4 * true[-1] * (1 + 1e-6))
            assert cells["fp"] == pytest.approx(false[exact[0]], rel=5e-3, abs=np.abs(weights[1]).max() * (1 + 1e-6))


def job(scores, weights, **more):
    samples = [{"data": {"d": d, "w": w}, "scale": 1} for d, w in zip(scores, weights, strict=True)]
    return {
        "signal": samples[0],
        "background": samples[1],
        "weight": "w",
        "discriminants": "d",
        "working_points": POINTS,
    } | more


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    """Make the first look see only the start of each sample, as it does in a large job."""
    monkeypatch.setattr(layouts, "_SMALL", 0)


@pytest.mark.parametrize("order", ["shuffled", "sorted"])
@pytest.mark.parametrize("shape", SHAPES)
def test_shapes(shape, order, tmp_path):
    rng = np.random.default_rng(list(SHAPES).index(shape))
    scores = [SHAPES[shape](rng.normal(shift, 1, size), rng) for shift, size in ((1.2, 250_000), (-1.2, 400_000))]
    if order == "sorted":
        scores = [np.sort(each) for each in scores]
    weights = [by_entry.weights_of("unit" if order == "sorted" else "log-normal", len(each), rng) for each in scores]
    results = jobs.run(job(scores, weights), tmp_path)
    check(results, scores, weights)
    assert ("constant" in jobs.codes(results)) == (shape == "constant")
    assert ("nan_scores" in jobs.codes(results)) == (shape == "not finite")


@pytest.mark.parametrize("shape", ["sigmoid", "saturated float32", "not finite"])
def test_low_signal_signed_weights_and_given_thresholds(shape, tmp_path):
    rng = np.random.default_rng(7)
    scores = [SHAPES[shape](rng.normal(shift, 1, 300_000), rng) for shift in (-1, 1)]
    weights = [by_entry.weights_of("signed", 300_000, rng) for _ in scores]
    points = [*POINTS, *({"threshold": each} for each in (0.7, 0.2219, float(scores[0][-1]), 0))]
    config = job(scores, weights, discriminants={"name": "d", "signal_is": "low"}, working_points=points)
    check(jobs.run(config, tmp_path), scores, weights, -1, points)


@pytest.mark.parametrize("shift", [1, 4])
def test_an_ordinary_job_is_read_once_and_finds_the_best_cut(shift, tmp_path):
    rng = np.random.default_rng(shift)
    scores = [expit(rng.normal(mean, 1, size)).astype(np.float32) for mean, size in ((shift, 400_000), (0, 1_000_000))]
    weights = [np.full(400_000, 1e-4), np.full(1_000_000, 0.01)]
    results = jobs.run(job(scores, weights, optimize="s_over_sqrt_b"), tmp_path)
    _, true, false = by_entry.curve(*scores, *weights)
    allowed = false > 0.245
    best = results["discriminants"]["d"]["best_cut"]
    assert best["figure_of_merit"]["value"] == pytest.approx((true[allowed] / np.sqrt(false[allowed])).max(), rel=1e-3)
    assert best["at_guard"] == (shift == 4)
    assert results["provenance"]["passes"] == 1


def test_a_class_that_the_look_never_sees(tmp_path):
    rng = np.random.default_rng(0)
    label = np.arange(3_000_000) % 375_000 > 370_000
    data = {"d": rng.normal(label * 2.0, 1), "label": label}
    config = {
        "data": data,
        "signal": {"cut": "label"},
        "background": {"cut": "!label"},
        "discriminants": "d",
        "working_points": POINTS,
    }
    scores = [data["d"][label], data["d"][~label]]
    check(jobs.run(config, tmp_path), scores, [np.ones(len(each)) for each in scores])


def test_signed_weights_can_meet_the_guard_inside_a_bin():
    for seed in range(6):
        rng = np.random.default_rng(seed)
        scores = [np.sort(expit(rng.normal(shift, 1, size))) for shift, size in ((2.5, 90_000), (-2.5, 300_000))]
        weights = [by_entry.weights_of("signed", len(each), rng) for each in scores]
        _, true, false = by_entry.curve(*scores, *weights)
        squares = by_entry.curve(*scores, weights[0], weights[1] ** 2)[2]
        allowed = (false > 0) & (false**2 >= 25 * squares)
        best = jobs.analyse(job(scores, weights, optimize="s_over_sqrt_b")).discriminants["d"].best_cut
        assert best.figure_of_merit == pytest.approx((true[allowed] / np.sqrt(false[allowed])).max(), rel=1e-3)


@pytest.mark.parametrize("entries", [1500, 9000, 50_000])
def test_a_small_signal_takes_no_second_read_of_a_large_background(entries, tmp_path):
    rng = np.random.default_rng(3)
    scores = [expit(rng.normal(shift, 1, size)) for shift, size in ((1.5, entries), (0, 400_000))]
    weights = [by_entry.weights_of("log-normal", len(each), rng) for each in scores]
    points = [{"signal_efficiency": each / 20} for each in range(2, 19)]
    results = jobs.run(job(scores, weights, working_points=points), tmp_path)
    check(results, scores, weights, points=points)
    assert results["provenance"]["passes"] == 1


def test_many_small_samples_are_refined_without_another_read(tmp_path, caplog):
    rng = np.random.default_rng(4)
    # The samples that are not presampled lie elsewhere than those that are.
    parts = [rng.normal(1.5 * (at % 3), 1 / (1 + 30 * (at % 3)), 3000) for at in range(120)]
    scores = [rng.normal(2, 1, 20_000), np.concatenate(parts)]
    weights = [by_entry.weights_of("log-normal", len(each), rng) for each in scores]
    samples = [
        {"name": f"b{at:03}", "group": "b", "data": {"d": d, "w": w}, "scale": 1}
        for at, (d, w) in enumerate(zip(parts, np.split(weights[1], 120), strict=True))
    ]
    with caplog.at_level("INFO", "heppr"):
        results = jobs.run(job(scores, weights, background=samples), tmp_path)
    check(results, scores, weights)
    assert "Refining" in caplog.text
    assert results["provenance"]["passes"] == 1
