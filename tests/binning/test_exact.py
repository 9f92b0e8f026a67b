"""The sorting and tie-grouping that heppr.ml and CutScan.from_arrays share."""

import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st

from heppr import ml
from heppr.binning import exact
from heppr.binning.exact import Ranking, count_exactly

SIZE = 70_000
SPECIAL = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 5e-324, -5e-324, 1.0, 1 + 2**-52, -1.0, -1 - 2**-52]
SHAPES = {
    "any bits": lambda rng: rng.integers(0, 2**64, SIZE, np.uint64).view(np.float64),
    "float32": lambda rng: rng.normal(size=SIZE).astype(np.float32).astype(np.float64),
    "special": lambda rng: rng.choice(SPECIAL, SIZE),
    "last bits": lambda rng: rng.choice([-1, 1], SIZE) * (1 + rng.integers(0, 2**20, SIZE) * 2.0**-52),
    "close pairs": lambda rng: rng.normal(size=SIZE // 2).repeat(2) * (1 + rng.integers(0, 4, SIZE) * 2.0**-52),
    "saturated": lambda rng: 1 / (1 + np.exp(rng.normal(0, 30, SIZE))),
    "negative": lambda rng: -rng.random(SIZE).round(2),
    "constant": lambda rng: np.full(SIZE, 0.1),
}


def check(scores, split, signal_weight, background_weight):
    bins, *counts = count_exactly(
        signal=scores[:split],
        background=scores[split:],
        signal_weight=signal_weight,
        background_weight=background_weight,
    )
    negated, position = np.unique(-scores, return_inverse=True)
    np.testing.assert_array_equal(bins.lowest, -negated)
    assert not np.signbit(bins.lowest[bins.lowest == 0]).any()
    for found, rows, weight in zip(
        counts, np.split(position, [split]), (signal_weight, background_weight), strict=True
    ):
        weight = np.ones(len(rows)) if weight is None else weight
        for sums, power in ((found.entries, 0), (found.weights, 1), (found.squares, 2)):
            np.testing.assert_array_equal(sums, np.bincount(rows, weight**power, len(negated)))


@given(st.lists(st.tuples(st.sampled_from(SPECIAL) | st.floats(), st.integers(-3, 3)), min_size=1), st.data())
def test_any_floats(entries, data):
    scores, weights = np.array(entries, dtype=np.float64).T
    split = data.draw(st.integers(0, len(scores)))
    check(scores, split, None, None)
    check(scores, split, weights[:split], None)
    check(scores, split, weights[:split], weights[split:])


@pytest.mark.parametrize("shape", SHAPES)
def test_large_samples(shape):
    rng = np.random.default_rng(0)
    scores, weights = rng.permutation(SHAPES[shape](rng)), rng.integers(-9, 99, SIZE).astype(np.float64)
    scores.flags.writeable = weights.flags.writeable = False
    check(scores, 20_000, None, None)
    check(scores, 20_000, weights[:20_000], weights[20_000:])


def test_a_small_weight_survives_a_large_one():
    scores = np.array([2.0, 2.0, 1.0, 1.0, 1.0])
    check(scores, 4, np.array([1e20, 1e20, 1e-20, 1e-20]), np.array([1e20]))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_parts_of_a_ranking_never_divide_a_score(shape, is_weighted):
    rng = np.random.default_rng(0)
    scores, is_signal = rng.permutation(SHAPES[shape](rng)), rng.random(SIZE) < 0.3
    weights = rng.integers(-9, 99, SIZE).astype(np.float64) if is_weighted else np.ones(SIZE)
    ranking = Ranking(scores, is_signal, weights if is_weighted else None)
    parts = map(ranking.weights_in, ranking.parts())
    _, position = np.unique(-scores, return_inverse=True)
    expected = [np.bincount(position, weights * is_own) for is_own in (is_signal, ~is_signal)]
    np.testing.assert_array_equal(np.hstack(list(parts)), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_an_auc_from_two_threads_is_that_of_scikit_learn(shape, monkeypatch):
    monkeypatch.setattr(exact, "_PARTS_FOR_A_THREAD", 1)
    rng = np.random.default_rng(0)
    scores = np.nan_to_num(rng.permutation(SHAPES[shape](rng)), posinf=1e300, neginf=-1e300)
    is_signal, weights = rng.random(SIZE) < 0.3, rng.random(SIZE)
    ranks = np.unique(scores, return_inverse=True)[1]
    expected = sklearn.metrics.roc_auc_score(is_signal, ranks, sample_weight=weights)
    assert ml.roc_auc_score(is_signal, scores, sample_weight=weights) == pytest.approx(expected, abs=1e-12)
